import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import transitions as tr
from transitions import mcf

classifiers = pytest.mark.parametrize("kind", [tr.MCFClassifier, tr.MCFClassifierCV])


@pytest.mark.parametrize("columns", [None, pd.RangeIndex(3), [2, 0, 1], pd.RangeIndex(2, -1, -1)])
@pytest.mark.parametrize("index", [[2, 0, 1], pd.RangeIndex(3), pd.RangeIndex(2, -1, -1)])
def test_levels_and_weights_follow_their_labels(counts, columns, index):
    (X, y), levels = counts(3), np.array([0.0, 0.5, 3.0])
    order = [0, 1, 2] if columns is None else list(columns)
    data = X if columns is None else pd.DataFrame(X[:, order], columns=columns)
    noise = mcf.Gaussian(pd.Series(levels[index], index))
    expected = tr.MCFRegressor(mcf.Gaussian(levels)).fit(X, y).coef_
    assert_allclose(tr.MCFRegressor(noise).fit(data, y).coef_, expected[order])
    W = np.random.default_rng(0).normal(0, 0.1, (3, 3))
    value = mcf.expected_loss(data, y, pd.DataFrame(W[:, index], columns=index), noise=noise)
    assert value == pytest.approx(mcf.expected_loss(X, y, W, noise=mcf.Gaussian(levels)))


def test_levels_without_labels_match_named_columns_by_position(counts):
    X, y = counts(2)
    model = tr.MCFRegressor(mcf.Gaussian(pd.Series([3.0, 0, 1])))
    assert model.fit(pd.DataFrame(X, columns=list("cab")), y).noise_.sigma.tolist() == [3, 0, 1]


@classifiers
def test_gaps_are_not_data(counts, kind):
    X, y = counts(2)
    with pytest.raises(ValueError, match=r"y\[59\] is missing"):
        kind().fit(X, [*map(str, y[:-1]), np.nan])
    with pytest.raises(ValueError, match="y has masked"):
        kind().fit(X, np.ma.masked_equal(y, 1))
    with pytest.raises(ValueError, match="X has masked"):
        kind().fit(np.ma.masked_equal(X, 1), y)


def test_masks_are_refused_everywhere(counts):
    X, y = counts(2)
    masked, vector = np.ma.masked_equal(X, 1), np.ma.masked_equal([0.1, 0.2, 0.3], 0.2)
    for call in (
        lambda: tr.MCFRegressor().fit(X, y).predict(masked),
        lambda: mcf.corrupt(masked, mcf.Poisson()),
        lambda: mcf.expected_loss(X, y, vector),
        lambda: mcf.Gaussian(vector),
    ):
        with pytest.raises(ValueError, match="masked"):
            call()


@classifiers
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_label_for_every_sample_is_refused(kind):
    with pytest.raises(tr.TooLargeError, match="30,000 classes"):
        kind().fit(np.ones((30_000, 1)), np.arange(30_000))


def test_a_number_of_folds_keeps_groups_whole():
    """Each group has its own feature and an arbitrary label, which only a leak can reveal."""
    groups = np.arange(120) % 20
    X, y = np.eye(20)[groups], groups % 2
    search = tr.MCFClassifierCV("quadratic", noises=[mcf.Blankout(0)], alphas=[1], cv=5)
    assert search.fit(X, y).best_score_ == 1
    assert search.fit(X, y, groups=[f"g{g}" for g in groups]).best_score_ == 0.5
    with pytest.raises(ValueError, match="2 groups for 5 folds"):
        search.fit(X, y, groups=y)


def test_the_search_runs_on_the_multiprocessing_backend(counts):
    search = tr.MCFClassifierCV("quadratic", alphas=[1], cv=2)
    alone = search.fit(*counts(3)).cv_results_["mean_test_score"]
    with parallel_config("multiprocessing"):
        shared = search.set_params(n_jobs=2).fit(*counts(3)).cv_results_["mean_test_score"]
    assert_allclose(shared, alone)


def test_time_limits(counts):
    X, y = counts(3, 520, 520)
    for model in tr.MCFClassifier(time_limit=0), tr.MCFRegressor(time_limit=0):
        with pytest.warns(ConvergenceWarning, match="longer time_limit"):
            assert not model.fit(sparse.csr_array(X), y).coef_.any()
    for call in (
        lambda: tr.MCFClassifierCV(time_limit=0).fit(X, y),
        lambda: mcf.explicit_loss(X, y, np.zeros((3, 520)), n_copies=10**9, time_limit=0.01),
        lambda: mcf.verify(mcf.Poisson(), time_limit=0),
        lambda: mcf.derive(mcf.Poisson(), time_limit=0),
    ):
        with pytest.raises(TimeoutError):
            call()
