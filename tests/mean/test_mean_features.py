import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

import transitions as tr
from transitions.mean import MeanFeatures, _features

rng = np.random.default_rng(0)
X = rng.random((150, 4)) * [3, 2, 1, 1]


@pytest.fixture(params=["held", "in blocks"])
def held(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(_features, "_MOST_HELD", 10)
    return request.param == "held"


def gaps(K, F, Y, shares=None):
    """For each column of labels, the least unhinged risk on F less that under K."""
    V = Y / len(K) if shares is None else Y * shares[:, None]
    return np.sqrt(np.einsum("il,il->l", V, K @ V).clip(0)) - np.linalg.norm(F.T @ V, axis=0)


@parametrize_with_checks([MeanFeatures(3), MeanFeatures(2, "linear")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "cosine", "chi2", "linear"])
@pytest.mark.parametrize("r", [1, 3, 12])
def test_the_bound_is_attained_and_never_passed(held, kernel, r):
    weights = 1.0 + np.arange(len(X)) % 3
    model = MeanFeatures(r, kernel, 0.5).fit(X, sample_weight=weights)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.5, coef0=0)
    F, shares = model.transform(X), weights / weights.sum()
    values, Y = linalg.eigh(shares[:, None] * K * shares, np.diag(shares))  # each has E y² = 1
    labellings = np.c_[Y, np.sign(Y), np.random.default_rng(0).choice([-1, 1], (len(X), 500))]
    worst = gaps(K, F, labellings, shares).max()
    assert worst <= model.gap_bound_ <= worst * (1 + (1e-8 if held else 2e-3)) + 1e-6
    assert_allclose(model.eigenvalues_, values[::-1][: r + 1], rtol=1e-5, atol=1e-10)
    assert model.proved_ == held


def test_labels_of_one_sign_or_the_other_can_attain_it():
    signs = linalg.hadamard(8)
    model = MeanFeatures(2, "linear").fit(rows := signs[:, :4] * [4, 3, 2, 1])
    full, few = (
        np.linalg.norm(tr.MeanClassifier("linear").fit(data, signs[:, 2]).coef_)
        for data in (rows, model.transform(rows))
    )
    assert full - few == pytest.approx(model.gap_bound_) == pytest.approx(2)


def test_all_the_features_give_the_mean_classifier_on_new_rows(held):
    y, new = X[:40, 0] > 1, X[40:]
    model = MeanFeatures(60, gamma=2).fit(X[:40])
    linear = tr.MeanClassifier("linear").fit(model.transform(X[:40]), y)
    expected = tr.MeanClassifier(gamma=2).fit(X[:40], y).decision_function(new)
    assert_allclose(linear.decision_function(model.transform(new)), expected, atol=1e-9)
    assert model.gap_bound_ < 1e-6 and not model.transform(new)[:, 40:].any()


def test_every_form_of_one_kernel_gives_the_same_features(held):
    expected = MeanFeatures(5, gamma=0.25).fit(X).transform(X[:9])
    gram = rbf_kernel(X)
    for model, train in (
        (MeanFeatures(5, gamma="auto"), sparse.csr_array(X)),
        (MeanFeatures(5, rbf_kernel), X),
        (MeanFeatures(5, "precomputed"), gram),
        (MeanFeatures(5, gamma=0.25e-12), X * 1e6 + 1e9),
    ):
        assert_allclose(model.fit(train).transform(train[:9]), expected, atol=1e-6)


@pytest.mark.parametrize("gamma", [300, 1e5, 1e-12])
def test_flat_and_steep_spectra(held, gamma):
    model = MeanFeatures(8, gamma=gamma).fit(X)
    F = model.transform(X)
    worst = np.linalg.eigvalsh((rbf_kernel(X, gamma=gamma) - F @ F.T) / len(X))[-1]
    assert worst - 1e-12 <= model.gap_bound_**2 <= worst * 1.002 + 1e-11


def test_refusals():
    for model, data, error, message in (
        (MeanFeatures(0), X, ValueError, "n_features must"),
        (MeanFeatures(2, "sigmoid"), X, ValueError, "semi-definite"),
        (MeanFeatures(1, "precomputed"), np.diag([3.0, 2, -1]), ValueError, "semi-definite"),
        (MeanFeatures(2, gamma="loo"), X, ValueError, "gamma must"),
        (MeanFeatures(2), np.ma.masked_less(X, 0.1), ValueError, "masked"),
        (MeanFeatures(10**6), X, tr.TooLargeError, "Lower n_features"),
        (MeanFeatures(2, time_limit=0), X, TimeoutError, "time_limit"),
    ):
        with pytest.raises(error, match=message):
            model.fit(data)
        assert not hasattr(model, "n_features_in_")


def test_an_iteration_that_is_cut_short_still_bounds_the_loss(monkeypatch):
    monkeypatch.setattr(_features, "_MOST_HELD", 10)
    monkeypatch.setattr(_features, "_MOST_PASSES", 1)
    X = np.random.default_rng(0).normal(size=(200, 4))
    with pytest.warns(tr.AccuracyWarning, match="looser"):
        model = tr.mean.MeanFeatures(5, gamma=1).fit(X)
    F = model.transform(X)
    lost = np.linalg.eigvalsh(np.exp(-np.square(X[:, None] - X).sum(axis=2)) - F @ F.T)[-1] / 200
    assert np.sqrt(lost) <= model.gap_bound_ < 1
