"""What label noise does to the mean classifier, and what it is equal to."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

import transitions as tr
from transitions import MeanClassifier


def population(X, y, T):
    """Every row under every observed label, weighted by its probability."""
    observed = list(T.outputs or range(T.shape[0]))
    return np.repeat(X, len(observed), axis=0), observed * len(X), T.matrix[:, y].T.ravel()


@pytest.mark.parametrize("rho", [0.1, 0.4, 0.7])
def test_noise_scales_the_expected_score(blobs, rho):
    X, _, _, new = blobs(2, n=6)
    y = np.array([0, 1, 1, 0, 1, 1])
    expected = 0
    for flips in itertools.product([0, 1], repeat=6):
        model = MeanClassifier(gamma=0.1).partial_fit(X, y ^ flips, classes=[0, 1])
        expected += np.prod(np.where(flips, rho, 1 - rho)) * model.decision_function(new)
    clean = MeanClassifier(gamma=0.1).fit(X, y).decision_function(new)
    assert_allclose(expected, (1 - 2 * rho) * clean)


def test_every_pair_is_immune_to_symmetric_noise(blobs):
    X, y, _, new = blobs(4)
    model = MeanClassifier(gamma=0.1, multi_class="ovo")
    clean = model.fit(X, y).binary_scores(new)
    noisy = model.fit(*population(X, y, tr.channels.symmetric(4, 0.6))).binary_scores(new)
    assert_allclose(noisy, (1 - 0.6 * 4 / 3) * clean)


@pytest.mark.parametrize(("multi_class", "immune"), [("ovo", True), ("ovr", False)])
def test_only_the_thresholds_of_pairs_are_immune(blobs, multi_class, immune):
    X, y, _, _ = blobs(4, n=3000)
    X -= X.mean(axis=0)
    model = MeanClassifier("linear", multi_class=multi_class, fit_threshold=True)
    clean = model.fit(X, y).score(X, y)
    noisy = model.fit(*population(X, y, tr.channels.symmetric(4, 0.6))).score(X, y)
    assert abs(clean - noisy) < 0.01 if immune else clean - noisy > 0.2


def test_against_the_rest_keeps_its_winner_but_not_its_signs(blobs):
    X, y, _, new = blobs(4)
    noisy = population(X, y, tr.channels.symmetric(4, 0.6))
    before, after = (MeanClassifier(gamma=0.5).fit(*data) for data in [(X, y), noisy])
    assert_array_equal(before.predict(new), after.predict(new))
    assert (before.binary_scores(new) > 0).any()
    assert (after.binary_scores(new) < 0).all()


def test_two_balanced_classes_are_immune_to_unequal_flips(blobs):
    X, y, _, new = blobs(2)
    model = MeanClassifier(gamma="scale", class_weight="balanced")
    clean = model.fit(X, y).decision_function(new)
    noisy = model.fit(*population(X, y, tr.channels.binary_flips(0.05, 0.6)))
    ratio = noisy.decision_function(new) / clean
    assert ratio.min() > 0
    assert_allclose(ratio, ratio[0])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    "T",
    [
        tr.Transition([[0.5, 0.1, 0.0], [0.4, 0.6, 0.2], [0.1, 0.3, 0.8]]),
        tr.channels.erasure(3, 0.4) @ tr.channels.pair_flips(3, 0.3),
        tr.channels.partial_labels(3, 0.4),
    ],
    ids=["flips", "missing", "partial"],
)
def test_a_known_corruption_is_undone(blobs, kernel, class_weight, T):
    X, y, _, new = blobs(3)
    clean = MeanClassifier(kernel, class_weight=class_weight).fit(X, y)
    model = MeanClassifier(kernel, class_weight=class_weight, corruption=T)
    model.fit(*population(X, y, T))
    assert_allclose(model.decision_function(new), clean.decision_function(new))
    assert_allclose(model.class_prior_, np.bincount(y) / len(y))


def test_a_corruption_is_matched_by_label(blobs):
    X, y, _, new = blobs(2)
    names = np.array(["well", "ill"])
    T = tr.Transition([[0.6, 0.1], [0.1, 0.7], [0.3, 0.2]], inputs=names, outputs=["-", "+", 0])
    model = MeanClassifier(corruption=T).fit(*population(X, y, T))
    assert list(model.classes_) == ["ill", "well"]
    clean = MeanClassifier().fit(X, names[y])
    assert_allclose(model.decision_function(new), clean.decision_function(new))


def test_score_warns_where_observed_labels_mislead(blobs, recwarn):
    X, y, _, _ = blobs(3)
    T = tr.channels.erasure(3, 0.6)
    observed = T.sample(y, rng=0)
    model = MeanClassifier(corruption=T).fit(X, observed)
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    assert not recwarn
    with pytest.warns(UserWarning, match="clean_accuracy_scorer"):
        model.score(X, observed)
    with pytest.warns(UserWarning, match="clean_accuracy_scorer"):
        MeanClassifier(corruption=tr.channels.pair_flips(3, 0.7)).fit(X, y).score(X, y)


def test_a_negative_share_is_not_balanced():
    model = MeanClassifier(corruption=tr.channels.symmetric(2, 0.3), class_weight="balanced")
    with pytest.warns(tr.AccuracyWarning, match="share of 1 is negative"):
        model.fit(np.arange(10.0)[:, None], [0] * 9 + [1])
    assert model.class_weight_[1] == 0


@pytest.mark.parametrize(("penalty", "equal"), [(1, True), (7, True), (0.01, False)])
def test_it_is_the_heavily_regularised_svm(blobs, penalty, equal):
    X, y, _, _ = blobs(2, n=60)
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=0.2))  # K(x, x) = 1
    features = vectors * np.sqrt(values.clip(0))
    svm = LinearSVC(loss="hinge", C=1 / (60 * penalty), fit_intercept=False, random_state=0)
    scores = svm.fit(features, y).decision_function(features)
    mean = MeanClassifier(gamma=0.2).fit(X, y).decision_function(X)
    assert np.allclose(scores, mean / penalty, rtol=1e-8, atol=1e-12) == equal


def test_it_minimises_the_penalised_unhinged_loss(blobs):
    X, y, w, _ = blobs(2)
    found = minimize(lambda v: tr.mean.unhinged_loss(y, X @ v, sample_weight=w) + v @ v / 2, X[0])
    assert_allclose(MeanClassifier("linear").fit(X, y, w).coef_[0], found.x, atol=1e-5)


@pytest.mark.parametrize("rho", [0.1, 0.4])
def test_long_and_servedios_example_defeats_logistic_regression_only(rho):
    atoms = np.array([[60, 0], [1, 5], [1, -1], [1, -1]]) / 60
    rng = np.random.default_rng(0)

    def error(model):
        signs = rng.choice([-1, 1], 800)  # Mirroring rows changes no fit through the origin.
        X = atoms[rng.integers(4, size=800)] * signs[:, None]
        model.fit(X, np.where(rng.random(800) < rho, -signs, signs))
        return np.mean(model.predict(atoms) != 1)

    assert np.mean([error(MeanClassifier("linear")) for _ in range(125)]) <= 0.01
    logistic = LogisticRegression(C=1e9, fit_intercept=False, solver="newton-cholesky")
    assert np.mean([error(logistic) for _ in range(25)]) > 0.2
