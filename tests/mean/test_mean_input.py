import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, make_blobs, make_moons

import transitions as tr
from transitions.mean import _compression

X, Y = make_moons(200, noise=0.1, random_state=0)


@pytest.mark.parametrize("kernel", ["chi2", "additive_chi2"])
def test_read_only_data(kernel):
    frame, y = load_iris(return_X_y=True, as_frame=True)
    locked = frame.to_numpy().copy()
    expected = tr.MeanClassifier(kernel).fit(locked, y).score(locked, y)
    locked.flags.writeable = False
    for data in frame, locked:
        assert tr.MeanClassifier(kernel).fit(data, y).score(data, y) == expected > 0.9


def test_gaps_and_flags():
    model = tr.MeanClassifier(gamma=2).fit(X, Y)
    masked, text = np.ma.masked_less(X, 0), [*map(str, Y[:-1]), np.nan]
    for call, message in (
        (lambda: model.fit(X, text), "missing"),
        (lambda: model.partial_fit(X, np.ma.masked_equal(Y, 1)), "masked"),
        (lambda: model.fit(masked, Y), "masked"),
        (lambda: model.predict(masked), "masked"),
        (lambda: model.score(X, np.ma.masked_equal(Y, 1)), "masked"),
        (lambda: tr.mean.mmd(X, text), "missing"),
        (lambda: tr.mean.mmd(masked, Y), "masked"),
        (lambda: tr.mean.unhinged_loss(Y, masked[:, 0]), "masked"),
        (lambda: tr.mean.mmd(X, Y, squared="no"), "squared must"),
        (lambda: tr.MeanClassifier(progress="no").fit(X, Y), "progress must"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_label_for_every_sample_is_refused():
    for call in tr.MeanClassifier().fit, tr.mean.mmd:
        with pytest.raises(tr.TooLargeError, match="30,000 classes"):
            call(np.ones((30_000, 1)), np.arange(30_000))


def test_many_partial_labels():
    rows, y = make_blobs(1200, 12, centers=12, random_state=0)
    T = tr.channels.partial_labels(12, 0.1)
    assert tr.MeanClassifier(corruption=T).fit(rows, T.sample(y, rng=0)).score(rows, y) > 0.95


def test_the_multiprocessing_backend():
    model, new = tr.MeanClassifier(gamma=2, n_jobs=2).fit(X, Y), np.tile(X, (6, 1))
    with parallel_config("multiprocessing"):
        scores = model.decision_function(new)
    assert_allclose(scores, np.tile(model.decision_function(X), 6))


def test_time_limits(monkeypatch):
    model = tr.MeanClassifier(gamma=2).fit(X, Y)
    for call in (
        lambda: tr.MeanClassifier(gamma="loo", time_limit=0).fit(X, Y),
        lambda: tr.MeanClassifier(gamma=2, time_limit=0).fit(X, Y).predict(X),
        lambda: tr.mean.mmd(X, Y, time_limit=0),
        lambda: model.compress(size=5, time_limit=0),
    ):
        with pytest.raises(TimeoutError):
            call()
    seven = model.compress(size=7)
    monkeypatch.setattr(
        _compression.Run, "tick", lambda run, steps: next(picks) == 7 and run.stop()
    )
    picks = iter(range(1, 100))
    with pytest.warns(tr.AccuracyWarning, match="after 7 picks"):
        assert model.compress(size=50).error == seven.error
