"""The estimators with no options, on data as it comes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import estimator_checks_generator

import transitions as tr
from transitions import mcf
from transitions.core import check_size
from transitions.learning import Validation
from transitions.mcf import _mgf

classifiers = pytest.mark.parametrize("kind", [tr.MCFClassifier, tr.MeanClassifier])
WINE = datasets.load_wine(return_X_y=True)


def held_out(model, X, y):
    return model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])


def texts(data, prefix):
    """Word counts, labels, and which rows are for testing."""
    X, labels = sparse.load_npz(data / f"{prefix}X.npz"), pd.read_csv(data / f"{prefix}labels.csv")
    return sparse.csr_array(X), labels["label"].to_numpy(), (labels["split"] == "test").to_numpy()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [tr.MCFClassifier, tr.MCFRegressor])
def test_scikit_learn_checks(kind):
    """But for those that repeat a fit in every sparse format, which fixed settings pass."""
    for estimator, check in estimator_checks_generator(kind()):
        if not check.func.__name__.startswith(("check_estimator_sparse", "check_array_api")):
            check(estimator)


@pytest.mark.parametrize("noise", [None, mcf.Blankout(0)])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (60, 1.7e9)])
def test_the_regressor_finds_a_line(unit, offset, noise):
    x = np.arange(20.0, 31)
    model = tr.MCFRegressor(noise).fit(offset + unit * x[:, None], 2 * x)
    assert model.coef_ * unit == pytest.approx([2], rel=1e-4)
    assert model.noise_.q == 0


def test_the_regressor_on_a_raw_table_on_replicates_and_on_noise():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    assert held_out(tr.MCFRegressor(), X, y) > held_out(Ridge(), X, y) - 0.01
    X = np.tile(np.eye(6), (4, 1))
    assert tr.MCFRegressor().fit(X, X @ np.arange(6)).score(X, X @ np.arange(6)) > 0.999
    rng = np.random.default_rng(0)
    assert held_out(tr.MCFRegressor(), rng.normal(size=(120, 50)), rng.normal(size=120)) > -0.15


def test_mcf_leaves_noise_out_where_it_hurts():
    assert held_out(tr.MCFClassifier(), *WINE) >= 0.955
    assert held_out(tr.MCFClassifierCV("quadratic"), WINE[0] / 1e6, WINE[1]) >= 0.955


@pytest.mark.slow
def test_mcf_on_digits_in_small_units():
    X, y = datasets.load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 1000, y, test_size=0.4, random_state=0)
    assert tr.MCFClassifier().fit(X, y).score(X_test, y_test) >= 0.96


def test_mcf_takes_the_multinomial_bound_on_iris():
    model = tr.MCFClassifier(noise=mcf.Blankout(0.5))
    assert held_out(model, *datasets.load_iris(return_X_y=True)) > 0.93
    assert model.bound_ == "multinomial"


@pytest.mark.slow
def test_mcf_takes_blankout_and_the_pairwise_bound_on_text(data):
    X, y, test = texts(data, "amazon/books_")
    model = tr.MCFClassifier().fit(X[~test], y[~test])
    assert model.noise_.q >= 0.3 and model.score(X[test], y[test]) >= 0.845
    X, y, test = texts(data, "newsgroups20/")
    rows = np.flatnonzero(~test & (y < 5))[::4]
    assert tr.MCFClassifier(noise=mcf.Blankout(0.7)).fit(X[rows], y[rows]).bound_ == "pairwise"


def test_mcf_ignores_units_order_repeats_and_names():
    X, y = WINE[0][::3], WINE[1][::3]
    units, rows = 10.0 ** np.linspace(-6, 6, 13), np.tile(np.arange(len(y))[::-1], 2)
    plain = tr.MCFClassifier().fit(X, y)
    other = tr.MCFClassifier().fit(sparse.csr_array(X[rows] * units), 2 - y[rows])
    assert_allclose(other.predict_proba(X * units)[:, ::-1], plain.predict_proba(X), atol=1e-3)


def test_given_settings_cost_no_search_and_the_chosen_ones_can_be_given(monkeypatch):
    X, y = WINE
    chosen = tr.MCFClassifier("quadratic").fit(X, y)
    monkeypatch.delattr(Validation, "best")
    given = tr.MCFClassifier("quadratic", chosen.noise_, chosen.alpha_).fit(X, y)
    assert_array_equal(given.coef_, chosen.coef_)
    assert tr.MCFClassifier(noise=mcf.Poisson()).fit(X, y > 0).noise_.get_params() == {}
    assert tr.MeanClassifier(gamma=1).fit(X, y).gamma_scores_ is None


def test_a_candidate_that_would_not_fit_in_memory_is_passed_over(monkeypatch):
    monkeypatch.setattr(_mgf, "check_size", partial(check_size, limit=100))
    with pytest.raises(tr.TooLargeError):
        tr.MCFClassifier(noise=mcf.Blankout(0.5)).fit(*WINE)
    assert tr.MCFClassifier(alpha=1).fit(*WINE).noise_.q == 0


def test_a_search_without_time_says_so():
    with pytest.warns(ConvergenceWarning, match="no time to validate"):
        model = tr.MCFRegressor(time_limit=0).fit(*WINE)
    assert model.score(*WINE) > 0.85  # The direct solution needs no steps.


@classifiers
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1]], [0, 1]),
        ([[0], [0.1], [1]], [0, 0, 1]),
        ([[0, 0], [0, 1], [1, 0], [5, 5], [5, 6], [6, 5], [20, -20]], [0, 0, 0, 1, 1, 1, 2]),
        (np.c_[np.arange(20), np.full(20, 0.1), np.zeros(20)], np.arange(20) // 10),
        (np.r_[np.arange(19), 1e7][:, None], np.arange(20) // 10),
        (np.tile(np.eye(8), (3, 1)), np.arange(24) % 8 > 5),
    ],
    ids=["two rows", "three rows", "class of one", "constant columns", "outlier", "categories"],
)
@pytest.mark.filterwarnings("error")
def test_small_and_odd_samples(kind, X, y):
    assert kind().fit(X, y).score(X, y) >= 0.95


def test_the_grid_search_keeps_a_class_of_one_for_training():
    X, y = np.r_[np.arange(8.0), 30][:, None], [0] * 8 + [1]
    assert tr.MCFClassifierCV("quadratic").fit(X, y).classes_.tolist() == [0, 1]


def test_the_mean_classifier_rescales_mixed_units_and_says_how():
    X, y = WINE[0], WINE[1] == 1
    model = tr.MeanClassifier(class_weight=None)
    assert held_out(model, X, y) > 0.93 and model.scaling_ == "columns"
    K = rbf_kernel(X / model.scale_, X[::2] / model.scale_, model.gamma_)
    assert_allclose(model.decision_function(X), K @ (2 * y[::2] - 1) / 89)


def test_the_mean_classifier_balances_only_where_it_helps():
    rng = np.random.default_rng(0)
    y = (rng.random(1600) < 0.15).astype(int)
    X, model = rng.normal(size=(1600, 2)) + y[:, None], tr.MeanClassifier()
    assert held_out(model, X, y) > held_out(tr.MeanClassifier(class_weight="balanced"), X, y) + 0.04
    X = rng.normal(size=(1600, 400)) + 0.3 * y[:, None]
    assert held_out(model, X[:300], y[:300]) > 0.9 and model.balanced_


@pytest.mark.parametrize("kernel", ["cosine", "poly"])
def test_a_kernel_without_a_width_balances_only_for_a_clear_gain(kernel):
    X, y = datasets.load_digits(return_X_y=True)
    kept = np.random.default_rng(0).random(len(y)) < 0.75**y
    X, y, model = X[kept], y[kept], tr.MeanClassifier(kernel)
    plain = held_out(tr.MeanClassifier(kernel, class_weight=None), X, y)
    assert held_out(model, X, y) > max(0.75, plain + 0.2) and model.balanced_
    shards = [tr.MeanClassifier(kernel).fit(X[i:-1:4], y[i:-1:4]) for i in (0, 2)]
    assert tr.mean.merge(shards).balanced_
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert not model.fit(X, X[:, 0] > 0.1).balanced_


def test_a_sparse_column_of_times_is_as_good_as_a_dense_one():
    times = np.arange(80.0)
    X, y = np.c_[1.7e9 + times / 10, np.eye(4)[np.arange(80) // 2 % 4]], times // 20
    dense, thin = (
        tr.MeanClassifier().fit(form(X[::2]), y[::2]) for form in (np.array, sparse.csr_array)
    )
    assert_array_equal(thin.predict(sparse.csr_array(X)), dense.predict(X))
    assert thin.score(X, y) > 0.9


def test_repeated_rows_do_not_narrow_the_kernel():
    X, y = datasets.make_moons(200, noise=0.15, random_state=0)
    y = tr.channels.symmetric(2, 0.3).sample(y, rng=0)
    once, twice = (tr.MeanClassifier().fit(np.tile(X, (m, 1)), np.tile(y, m)) for m in (1, 2))
    assert_allclose(twice.decision_function(X), once.decision_function(X))


@pytest.mark.parametrize("options", [{}, {"gamma": 5}, {"kernel": "laplacian"}])
@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_far_from_the_data_the_nearest_class_wins(options, multi_class):
    X, far = np.array([[0], [0.1], [1], [1.1], [0.5], [0.55]]), [[100], [-100], [1e6]]
    for n in 4, 6:
        model = tr.MeanClassifier(multi_class=multi_class, **options).fit(X[:n], list("aabbcc")[:n])
        assert model.predict(far).tolist() == ["b", "a", "b"]


@pytest.mark.slow
def test_the_mean_classifier_on_images(data):
    digits = np.load(data / "mnist_mcf_demo/mnist.npz")
    model = tr.MeanClassifier().fit(digits["X_train"], digits["y_train"])
    assert model.score(digits["X_test"], digits["y_test"]) >= 0.935


@pytest.mark.slow
@pytest.mark.parametrize(("prefix", "least"), [("amazon/kitchen_", 0.78), ("newsgroups20/", 0.72)])
def test_the_mean_classifier_on_text_with_noisy_labels(data, prefix, least):
    X, y, test = texts(data, prefix)
    X = TfidfTransformer().fit_transform(X)
    noisy = tr.channels.symmetric(y.max() + 1, 0.3).sample(y[~test], rng=0)
    assert tr.MeanClassifier().fit(X[~test], noisy).score(X[test], y[test]) >= least
