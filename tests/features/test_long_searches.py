"""Feature learning with no time, with too much to hold, in threads, and on awkward columns."""

import datetime
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import transitions as tr

E = tr.Transition(np.random.default_rng(0).dirichlet(np.ones(30), 4).T)


@pytest.mark.parametrize(
    "options", [{}, {"deterministic": True}, {"method": "alternating"}, {"init": "random"}]
)
def test_out_of_time_the_value_is_still_that_of_the_encoder(options):
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        found = tr.learn_features(E, 3, rng=0, time_limit=0, **options)
    true = tr.deficiency(found.encoder @ E, E, "uniform", method="highs").value
    assert found.value == pytest.approx(true, abs=1e-7) and not found.optimal


def test_the_other_searches_out_of_time():
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        assert list(tr.features.feature_curve(E, time_limit=0).n_features) == [1]
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        found = tr.features.information_bottleneck(E, 4, time_limit=0)
    assert found.value == pytest.approx(tr.features.feature_gap(E, found.encoder, "log"))
    with pytest.raises(TimeoutError, match="time_limit"):
        tr.features.fewest_features(E, 0.01, time_limit=0)


def test_a_certificate_that_would_not_fit_is_refused_before_the_search():
    huge = np.random.default_rng(0).dirichlet(np.ones(110_000), 40).T
    with pytest.raises(tr.TooLargeError, match="bin the outcomes"):
        tr.learn_features(huge, 4, deterministic=True)


def test_threads_change_no_filter_of_warnings():
    alike = tr.Transition(np.tile(E.matrix[:3] / E.matrix[:3].sum(axis=0), (4, 1)) / 4)
    nearly = alike.matrix * (1 + 1e-7 * np.random.default_rng(0).random(alike.shape))
    problems = [E, nearly / nearly.sum(axis=0)] * 2
    tr.learn_features(E, 2, n_restarts=0)  # Imports may add filters.
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(4) as pool:
        before = list(warnings.filters)
        list(pool.map(lambda x: tr.learn_features(x, 4, init="clustering", max_rounds=0), problems))
        assert warnings.filters == before


@pytest.mark.slow
def test_the_multiprocessing_backend():
    X, y = np.arange(60).reshape(30, 2) % 5, np.arange(30) % 2
    with parallel_config("multiprocessing"):
        value = tr.learn_features(E, 2, n_restarts=2, n_jobs=2, rng=0).value
        codes = tr.DeficiencyEncoder(2, n_jobs=2, random_state=0).fit_transform(X, y)
    assert value == tr.learn_features(E, 2, n_restarts=2, rng=0).value
    assert (codes == tr.DeficiencyEncoder(2, random_state=0).fit_transform(X, y)).all()


DAYS = np.array(["2020-01-01", "2021-06-01", "NaT"] * 4, "datetime64[D]")[:, None]
HOLDERS = [
    DAYS,
    DAYS.astype("datetime64[ns]"),
    pd.DataFrame(DAYS.astype("datetime64[s]")),
    [list(row) for row in DAYS.astype("datetime64[ns]")],
    [[datetime.date(2020, 1, 1)], [datetime.date(2021, 6, 1)], [None]] * 4,
]


@pytest.mark.parametrize("fitted", HOLDERS)
def test_dates_are_the_same_levels_in_every_holder(fitted):
    encoder = tr.DeficiencyEncoder(3, handle_unknown="error").fit(fitted, [0, 1, 2] * 4)
    for given in HOLDERS:
        assert encoder.transform(given).ravel().tolist() == [0, 1, 2] * 4


def test_masked_and_big_endian_columns():
    X, y = np.array([[1], [2]] * 4), [0, 1] * 4
    assert tr.DeficiencyEncoder().fit(X.astype(">i4"), y).transform(X).ravel().tolist() == y
    with pytest.raises(ValueError, match="masked"):
        tr.DeficiencyEncoder().fit(np.ma.masked_equal(X, 1), y)


def test_pooling_rare_levels_stops_a_random_column_from_misleading():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(20, size=8000), rng.integers(1200, size=8000)]
    y = rng.random(8000) < np.linspace(0.05, 0.95, 20)[X[:, 0]]

    def auc(columns, **options):
        encoder = tr.DeficiencyEncoder(4, n_restarts=0, random_state=0, **options)
        model = make_pipeline(encoder, OneHotEncoder(), LogisticRegression())
        model.fit(X[:4000, columns], y[:4000])
        return roc_auc_score(y[4000:], model.decision_function(X[4000:, columns]))

    with warnings.catch_warnings(action="error", category=UserWarning):
        assert auc([0, 1], min_frequency=10) > auc([0]) - 0.01
