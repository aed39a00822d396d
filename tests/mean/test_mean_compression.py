import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel

import transitions as tr
from transitions import MeanClassifier
from transitions.core import Run
from transitions.mean._compression import herd
from transitions.mean._kernel import Kernel


def spread_out(model, n):
    """The dual coefficients, as [training row, problem]."""
    coefficients = np.zeros((n, len(model.intercept_)))
    coefficients[model.support_] = model.dual_coef_.T
    return coefficients


@given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from([0.01, 0.5, 30]))
def test_the_herding_bound_holds_at_every_step(seed, n, gamma):
    rng = np.random.default_rng(seed)
    X, y, w = rng.normal(size=(n, 2)), rng.permutation(n) % 2, rng.exponential(size=n) ** 3
    model = MeanClassifier(gamma=gamma).fit(X, y, w)
    size = int(rng.integers(1, n + 1))
    result = model.compress(size=size)

    K, signs = rbf_kernel(X, gamma=gamma), 2 * y - 1
    mean = signs * w / w.sum()
    offsets = np.diag(signs) - mean
    radius = np.sqrt(((offsets @ K) * offsets).sum(axis=1).max())
    change = mean - spread_out(result.model, n)[:, 0]
    assert result.radius == pytest.approx(radius)
    assert result.norm == pytest.approx(np.sqrt(mean @ K @ mean))
    assert result.error == pytest.approx(np.sqrt(max(change @ K @ change, 0)), abs=1e-7)
    assert (result.errors <= radius / np.sqrt(np.arange(1, size + 1)) + 1e-9).all()
    assert result.size <= size


def test_the_bound_outranks_the_quotas():
    # Taking the groups in turn would pick +1 twice, an error of 1 against a bound of 1/√2.
    X, mean = np.array([[1.0], [1.0], [-1.0], [-1.0]]), np.zeros((4, 1))
    kernel, run = Kernel.of("linear", 1, 0), Run("herding", None, False)
    result = herd(kernel, X, X, np.full((4, 1), 0.25), mean, np.arange(4), 2, -1, run)
    assert_allclose(result.errors, [1, 0])


def test_the_error_of_many_classes_sums_over_them(blobs):
    X, y, w, _ = blobs(3)
    model = MeanClassifier(gamma=0.2, class_weight="balanced").fit(X, y, w)
    result = model.compress(size=20)
    by_class = np.linalg.inv(2 * np.eye(3) - 1)
    change = (spread_out(model, 120) - spread_out(result.model, 120)) @ by_class
    assert result.error**2 == pytest.approx(np.trace(change.T @ rbf_kernel(X, gamma=0.2) @ change))


def test_it_stops_at_the_first_size_that_meets_the_error(blobs):
    X, y, _, new = blobs(2)
    model = MeanClassifier().fit(X, y)
    result = model.compress(error=0.05)
    assert result.error <= 0.05 < result.errors[:-1].min()
    for whole in (model.compress(error=0), model.compress(size=10**9)):
        assert (whole.size, whole.error) == (120, 0)
        assert_allclose(whole.model.decision_function(new), model.decision_function(new))


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fit_threshold": True},
        {"fit_threshold": True, "multi_class": "ovo"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "fit_threshold": True},
        {"corruption": True, "class_weight": "balanced"},
    ],
)
def test_certain_predictions_are_unchanged(blobs, k, options):
    X, y, w, _ = blobs(k, n=200)
    if "corruption" in options:
        options = {**options, "corruption": tr.channels.erasure(k, 0.2)}
        y = options["corruption"].sample(y, rng=0)
    new = X.repeat(5, axis=0) + np.random.default_rng(0).normal(size=(1000, 4))
    model = MeanClassifier(**options).fit(X, y, w)
    sure = changed = 0
    for size in (3, 15, 60):
        result = model.compress(size=size)
        certain, same = result.certain(new), result.model.predict(new) == model.predict(new)
        assert same[certain].all()
        sure, changed = sure + certain.sum(), changed + (~same).sum()
    assert sure > 100
    assert changed > 10


def test_two_classes_are_certain_beyond_the_error_times_the_length(blobs):
    X, y, _, new = blobs(2)
    result = MeanClassifier("poly", 1, degree=1, fit_threshold=True).fit(X, y).compress(size=6)
    margins = np.abs(result.model.decision_function(new))
    assert_array_equal(result.certain(new), margins > result.error * np.linalg.norm(new, axis=1))
    assert 0 < result.certain(new).sum() < len(new)


def test_precomputed_and_sparse_data_give_the_same_herd(blobs):
    X, y, w, new = blobs(3)
    w[::5] = 0
    gram, across = rbf_kernel(X, X, 0.1), rbf_kernel(new, X, 0.1)
    expected = MeanClassifier(gamma=0.1).fit(X, y, w).compress(size=30)
    result = MeanClassifier("precomputed").fit(gram, y, w).compress(size=30, gram=gram)
    assert_allclose(result.model.decision_function(across), expected.model.decision_function(new))
    assert_array_equal(result.certain(across, diagonal=np.ones(60)), expected.certain(new))
    result = MeanClassifier(gamma=0.1).fit(sparse.csr_array(X), y, w).compress(size=30)
    assert_array_equal(result.model.support_, expected.model.support_)


def test_the_result_is_small_and_leaves_the_model_alone(blobs):
    X, y, _, new = blobs(2, n=1500)
    model = MeanClassifier(gamma="scale").fit(X, y)
    before, result = model.decision_function(new), model.compress(size=10)
    assert len(pickle.dumps(result)) < len(pickle.dumps(model)) / 20
    assert_array_equal(pickle.loads(pickle.dumps(result)).certain(new), result.certain(new))
    assert_array_equal(model.decision_function(new), before)
    assert repr(result).startswith("Compression(size=10, error=")
    assert "size: 10" in result._repr_html_()


def test_a_herded_tenth_beats_a_random_tenth():
    X, y = load_digits(return_X_y=True)
    (X, new), (y, truth) = np.split(X, [1200]), np.split(y, [1200])
    result = MeanClassifier(gamma=0.003).fit(X, y).compress(size=120)
    K = rbf_kernel(X, gamma=0.003) * (y[:, None] == y)
    for seed in range(5):
        kept = np.random.default_rng(seed).choice(1200, 120, replace=False)
        change = np.bincount(kept, minlength=1200) / 120 - 1 / 1200
        assert result.error < np.sqrt(change @ K @ change)
        random = MeanClassifier(gamma=0.003).fit(X[kept], y[kept])
        assert result.model.score(new, truth) > random.score(new, truth)


@pytest.mark.parametrize(
    ("options", "request_", "message"),
    [
        ({}, {}, "either size"),
        ({}, {"size": 3, "error": 0.1}, "either size"),
        ({}, {"size": 0}, "size must be"),
        ({}, {"error": -1}, "error must be"),
        ({}, {"size": 3, "gram": np.eye(120)}, "just when"),
        ({"kernel": "linear"}, {"size": 3}, "nothing to compress"),
        ({"class_weight": {0: 0, 1: 0}}, {"size": 3}, "nothing to compress"),
        ({"kernel": "sigmoid"}, {"size": 3}, "not positive semi-definite"),
        ({"kernel": lambda A, B: -A @ B.T}, {"size": 3}, "not positive semi-definite"),
    ],
)
def test_refusals(blobs, options, request_, message):
    model = MeanClassifier(**options).fit(*blobs(2)[:2])
    with pytest.raises(ValueError, match=message):
        model.compress(**request_)
