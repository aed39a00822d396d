import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from transitions.core import Run
from transitions.learning import Validation, copies, first_best, spreads, validation_folds

forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


@forms
def test_spreads_have_their_closed_forms(form):
    rng, n = np.random.default_rng(0), 20_000
    X = np.c_[rng.normal(1e6, 3, n), 7 * (np.arange(n) == 1), np.full(n, 0.1), np.zeros(n)]
    X[0, 0] = 1e12
    assert_allclose(spreads(form(X), np.ones(n)), [3 * norm.ppf(0.875), 7, 0, 0], rtol=0.04)


@forms
def test_a_weight_counts_as_copies_in_the_spreads(form):
    rng = np.random.default_rng(0)
    X, weights = rng.poisson(1, (12, 200)) * rng.normal(size=200), rng.integers(1, 4, 12)
    expected = []
    for column in np.repeat(X, weights, axis=0).T:
        apart = abs(column - np.quantile(column, 0.5, method="inverted_cdf"))
        expected.append(np.quantile(apart[apart > 0], 0.75, method="inverted_cdf"))
    assert_allclose(spreads(form(X), weights / 7), expected)


@forms
def test_folds_ignore_order_units_and_names_and_keep_copies_together(form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3)), np.arange(40) % 3
    rows = rng.permutation(np.r_[:40, :15])
    plain = validation_folds(copies(X), y)
    other = validation_folds(copies(form(X[rows] * [1e-6, 1, 1e6] + 1)), 2 - y[rows])
    assert [set(rows[test]) for _, test in other] == [set(test) for _, test in plain]
    assert sorted(np.concatenate([test for _, test in plain])) == list(range(40))


def test_the_values_of_a_discrete_feature_reach_every_fold():
    X = (np.arange(100) % 2)[:, None]
    assert [X[test].mean() for _, test in validation_folds(copies(X))] == [0.5] * 5
    X = np.tile(np.eye(8), (5, 1))
    assert all((X[test].sum(axis=0) == 1).all() for _, test in validation_folds(copies(X)))


def test_a_class_of_one_is_never_held_out():
    folds = validation_folds(np.arange(4), np.array([0, 0, 1, 0]))
    assert sorted(test.item() for _, test in folds) == [0, 1, 3]
    assert validation_folds(np.arange(2), np.arange(2)) == []


def test_later_scores_break_ties():
    assert first_best([(0.5, 9), (0.7, 1), (0.7, 2), (0.7, 2), (np.nan, 9)]) == 2


def test_the_search_agrees_with_grid_search_and_can_stop_early():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 25))
    y, alphas = X[:, 0] + rng.normal(size=40), list(10.0 ** np.arange(4, -5, -1))
    folds = validation_folds(copies(X))

    def trial(alpha, train, test, start):
        assert start == (None if alpha == alphas[0] else alphas[alphas.index(alpha) - 1])
        return Ridge(alpha).fit(X[train], y[train]).score(X[test], y[test]), alpha

    peer = GridSearchCV(Ridge(), {"alpha": alphas}, cv=folds).fit(X, y)
    search = Validation(trial, folds, None, Run("search", None, False))
    assert search.best(alphas, patience=2) == peer.best_params_["alpha"]
    scores = peer.cv_results_["mean_test_score"][: peer.best_index_ + 3]
    assert_allclose([one.score for one in search.tried], scores)
    assert Validation(trial, folds, None, Run("search", 0, False)).best(alphas) == alphas[0]


def test_no_fit_starts_once_the_time_is_up():
    run, started = Run("search", None, False), []

    def trial(setting, train, test, start):
        started.append(setting)
        if setting == "a2":
            run.stop()
        return float(setting in ("b1", "a2")), None

    search = Validation(trial, validation_folds(np.arange(10)), None, run)
    assert search.best(["a1", "a2"], ["b1", "b2"]) == "b1"
    assert started == ["a1"] * 5 + ["b1"] * 5 + ["a2"]
