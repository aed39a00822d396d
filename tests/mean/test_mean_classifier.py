import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_moons
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

import transitions as tr
from transitions import MeanClassifier


def known_differences(model):
    if model.kernel == "precomputed":
        return {"check_class_weight_classifiers": "its kernel is too narrow for weights to matter"}
    reason = "a row is left out whole, but a repeated row leaves its copies in"
    names = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if model.fit_threshold else {}


@parametrize_with_checks(
    [
        MeanClassifier(),
        MeanClassifier(kernel="linear"),
        MeanClassifier(multi_class="ovo", fit_threshold=True, class_weight="balanced"),
        MeanClassifier(kernel="precomputed"),
    ],
    expected_failed_checks=known_differences,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", sorted(kernel_metrics()))
def test_score_is_the_weighted_mean_of_signed_kernels(blobs, kernel):
    X, y, w, new = blobs(2)
    options = {"gamma": 0.3, "degree": 2, "coef0": 0.5}
    K = pairwise_kernels(new, X, metric=kernel, filter_params=True, **options)
    model = MeanClassifier(kernel, **options).fit(X, y, w)
    assert_allclose(model.decision_function(new), K @ (w * (2 * y - 1)) / w.sum())


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_blocks_add_up(n_jobs):
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(2100, 2)), rng.integers(3, size=2100), rng.normal(size=(1100, 2))
    expected = np.exp(-0.5 * cdist(new, X, "sqeuclidean")) @ (2 * np.eye(3)[y] - 1) / len(X)
    model = MeanClassifier(gamma=0.5, n_jobs=n_jobs).fit(X, y)
    assert_allclose(model.decision_function(new), expected)


def test_callable_and_precomputed_kernels_equal_the_named_one(blobs):
    X, y, w, new = blobs(3)
    w[::7] = 0
    expected = MeanClassifier(gamma=0.5, fit_threshold=True).fit(X, y, w).decision_function(new)
    for kernel in (RBF(1.0), lambda A, B: rbf_kernel(A, B, 0.5)):
        model = MeanClassifier(kernel, fit_threshold=True).fit(X, y, w)
        assert_allclose(model.decision_function(new), expected)
    model = MeanClassifier("precomputed", fit_threshold=True).fit(rbf_kernel(X, X, 0.5), y, w)
    assert_allclose(model.decision_function(rbf_kernel(new, X, 0.5)), expected)
    assert_array_equal(
        cross_val_predict(MeanClassifier("precomputed"), rbf_kernel(X, X, 0.5), y),
        cross_val_predict(MeanClassifier(gamma=0.5), X, y),
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear", "laplacian", "cosine", "poly"])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_equals_dense(blobs, kernel, form):
    X, y, w, new = blobs(3)
    X[X < 1] = 0
    expected = MeanClassifier(kernel).fit(X, y, w).decision_function(new)
    model = MeanClassifier(kernel).fit(form(X), y, w)
    assert_allclose(model.decision_function(form(new)), expected)
    assert_allclose(model.decision_function(new), expected)


def test_repeated_sparse_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2.0, 1.0], [0, 0, 1], [0, 2, 3]), shape=(2, 2))
    scores = MeanClassifier(gamma=1).fit(X, [0, 1]).decision_function(X)
    assert_allclose(scores, np.array([-1, 1]) * (1 - np.exp(-10)) / 2)
    assert X.nnz == 3


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_neither_sparse_data_nor_the_gram_matrix_is_made_dense(kernel):
    X = sparse.random_array((4000, 100_000), density=1e-4, format="csr", rng=0)
    tracemalloc.start()
    MeanClassifier(kernel, 1).fit(X, np.arange(4000) % 3).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 2


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_gamma_means_what_it_does_in_svc(blobs, gamma):
    X, y, _, new = blobs(2)
    model = MeanClassifier(gamma=gamma).fit(X, y)
    assert_allclose(
        SVC(gamma=model.gamma_).fit(X, y).decision_function(new),
        SVC(gamma=gamma).fit(X, y).decision_function(new),
    )


def test_a_large_offset_costs_no_accuracy(blobs):
    X, y, _, new = blobs(2)
    assert_allclose(
        MeanClassifier().fit(X + 1e9, y).decision_function(new + 1e9),
        MeanClassifier().fit(X, y).decision_function(new),
        atol=1e-6,
    )


def test_constant_data_has_a_finite_width():
    assert MeanClassifier(gamma="scale").fit(np.full((7, 3), 0.1), np.arange(7) % 2).gamma_ == 1


def test_linear_kernel_keeps_no_data(blobs):
    small, large = (MeanClassifier("linear").fit(*blobs(3, n)[:2]) for n in (300, 30_000))
    assert len(pickle.dumps(large)) == len(pickle.dumps(small))
    assert not hasattr(large, "support_vectors_")


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_attributes_reproduce_the_scores(blobs, multi_class):
    X, y, w, new = blobs(4)
    w[:5] = 0
    options = {"multi_class": multi_class, "fit_threshold": True, "class_weight": "balanced"}
    model = MeanClassifier("linear", **options).fit(X, y, w)
    assert_allclose(new @ model.coef_.T + model.intercept_, model.binary_scores(new))
    model = MeanClassifier(**options).fit(X, y, w)
    K = rbf_kernel(new, model.support_vectors_, model.gamma_)
    assert_allclose(K @ model.dual_coef_.T + model.intercept_, model.binary_scores(new))
    assert_array_equal(X[model.support_], model.support_vectors_)


def test_later_changes_to_the_data_do_not_reach_the_model(blobs):
    X, y, w, new = blobs(2)
    model = MeanClassifier().fit(X, y, w)
    before = model.decision_function(new)
    X[:], w[:] = 0, 1
    assert_array_equal(model.decision_function(new), before)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weights_act_as_sample_weights(blobs, class_weight):
    X, y, _, new = blobs(3)
    w = compute_sample_weight(class_weight, y)
    assert_allclose(
        MeanClassifier(gamma=1, class_weight=class_weight).fit(X, y).decision_function(new),
        MeanClassifier(gamma=1).fit(X, y, w).decision_function(new) * w.mean(),
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_threshold_has_the_least_weighted_error(blobs, kernel, seed):
    X, y, w, _ = blobs(2, seed=seed)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.1)
    means = np.array([np.average(np.delete(K[i], i), weights=np.delete(w, i)) for i in range(120)])
    np.fill_diagonal(K, (2 * means - np.average(means, weights=w)).clip(0))
    scores = K @ (w * (2 * y - 1)) / w.sum()
    best = max(np.average((scores > cut) == y, weights=w) for cut in [-np.inf, *scores])
    model = MeanClassifier(kernel, 0.1, fit_threshold=True).fit(X, y, w)
    assert np.average((scores + model.intercept_ > 0) == y, weights=w) == pytest.approx(best)


@pytest.mark.parametrize(
    "options",
    [{"gamma": 1e-4}, {"gamma": 0.007}, {"gamma": 0.05}, {"kernel": "linear"}],
    ids=["wide", "narrow", "tiny", "linear"],
)
def test_threshold_suits_new_rows_at_any_width(options):
    X, digit = load_digits(return_X_y=True)
    X, y = X + 1000, (digit == 8).astype(int)
    noisy = tr.channels.symmetric(2, 0.05).sample(y[:1100], rng=0)
    model = MeanClassifier(fit_threshold=True, class_weight="balanced", **options)
    assert balanced_accuracy_score(y[1100:], model.fit(X[:1100], noisy).predict(X[1100:])) > 0.75


def test_threshold_stays_at_zero_when_nothing_is_better():
    model = MeanClassifier("linear", fit_threshold=True).fit([[-1.0], [9.0]], [0, 1])
    assert model.intercept_ == [0]


@pytest.mark.parametrize("fit_threshold", [False, True])
def test_many_classes_equal_scikit_learns_reductions(blobs, fit_threshold):
    X, y, _, new = blobs(4)
    binary = MeanClassifier(gamma=0.1, fit_threshold=fit_threshold)
    rest = MeanClassifier(gamma=0.1, fit_threshold=fit_threshold).fit(X, y)
    expected = OneVsRestClassifier(binary).fit(X, y).decision_function(new)
    assert_allclose(rest.decision_function(new), expected)

    pairs = MeanClassifier(gamma=0.1, fit_threshold=fit_threshold, multi_class="ovo").fit(X, y)
    votes = OneVsOneClassifier(binary).fit(X, y).decision_function(new).round()
    # A stand-in for K(x, x) is taken from all the classes here, and from the pair there.
    assert np.mean(pairs.decision_function(new).round() == votes) >= (0.9 if fit_threshold else 1)
    assert np.array_equal(pairs.predict(new), rest.predict(new)) != fit_threshold


def test_string_labels_and_frames(blobs):
    X, y, _, new = blobs(3)
    names, columns = np.array(["c", "a", "b"]), list("wxyz")
    model = MeanClassifier().fit(pd.DataFrame(X, columns=columns), pd.Series(names[y]))
    expected = names[MeanClassifier().fit(X, y).predict(new)]
    assert_array_equal(model.predict(pd.DataFrame(new, columns=columns)), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"kernel": "precomputed"}, "square Gram matrix"),
        ({"kernel": lambda a, b: 1.0}, "must return a matrix"),
        ({"kernel": lambda A, B: np.full((len(A), len(B)), np.nan)}, "NaN or infinity"),
        ({"kernel": "poly", "degree": 900, "gamma": 9}, "NaN or infinity"),
        ({"gamma": 0}, "gamma must be a number"),
        ({"gamma": "median"}, "gamma must be a positive number"),
        ({"gamma": []}, "non-empty list"),
        ({"gamma": [1, -1]}, "Each gamma"),
        ({"gamma": "loo", "kernel": "poly"}, "GridSearchCV"),
        ({"degree": 1.5}, "degree"),
        ({"coef0": np.inf}, "coef0"),
        ({"multi_class": "all"}, "multi_class"),
        ({"fit_threshold": "no"}, "fit_threshold"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": np.ones(3)}, "class_weight must be"),
        ({"class_weight": {"0": 2}}, "class_weight has '0'"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\]"),
        ({"corruption": tr.channels.symmetric(2, 0.1)}, "y has 2, not among"),
        ({"corruption": tr.channels.symmetric(4, 0.75)}, "rank"),
    ],
)
def test_bad_options_are_named(blobs, options, message):
    X, y, _, new = blobs(3)
    with pytest.raises(ValueError, match=message):
        MeanClassifier(**options).fit(X, y).predict(new)


def test_one_outlier_does_not_spoil_the_search_for_a_width():
    X, y = make_moons(1000, noise=0.15, random_state=0)
    X[0, 0] = 9999
    assert tr.MeanClassifier(gamma="loo").fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


def test_the_laplacian_kernel_takes_64_bit_indices():
    X = sparse.csr_array(([1.0, 2.0], (np.int64([0, 1]), np.int64([0, 1]))))
    scores = tr.MeanClassifier("laplacian", 1).fit(X, [0, 1]).decision_function(X)
    np.testing.assert_allclose(scores, np.array([-1, 1]) * (1 - np.exp(-3)) / 2)
