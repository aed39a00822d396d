import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_circles
from sklearn.model_selection import GroupKFold, train_test_split

import transitions as tr
from transitions.core import Run
from transitions.labels import _em
from transitions.labels._folds import Folds

T = tr.Transition([[0.6, 0.05, 0.1], [0.3, 0.85, 0.2], [0.1, 0.1, 0.7]])
methods = pytest.mark.parametrize("method", ["confident", "anchor"])


@pytest.fixture(scope="module")
def sample(blobs):
    """Noisy labels, and their true probabilities."""
    X, y = blobs(20_000, spread=5)
    return T.sample(y, rng=1), special.softmax(5 * X, axis=1) @ T.matrix.T


@methods
def test_it_finds_the_corruption(sample, method):
    assert tr.estimate_corruption(*sample, method=method).matrix == pytest.approx(
        T.matrix, abs=0.03
    )


@methods
def test_labels_order_and_weights(sample, method):
    y, P = (part[:200] for part in sample)
    names, repeats = np.array(["z", "x", "y"]), np.arange(200) % 3
    expected = tr.estimate_corruption(y.repeat(repeats), P.repeat(repeats, 0), method=method).matrix
    options = {"method": method, "sample_weight": repeats}
    for estimate in (
        tr.estimate_corruption(names[y], P[:, [1, 2, 0]], **options),
        tr.estimate_corruption(names[y], P, classes=names, **options),
        tr.estimate_corruption(names[y], pd.DataFrame(P, columns=names), **options),
    ):
        assert estimate.to_frame().loc[names, names].to_numpy() == pytest.approx(expected)


@methods
def test_a_class_with_no_labels(method):
    P = [[0.9, 0, 0.1], [0.2, 0, 0.8]]
    with pytest.warns(tr.AccuracyWarning, match="class 1, so no noise is assumed"):
        found = tr.estimate_corruption([0, 2], P, method=method, smoothing=0)
    assert found.matrix.tolist() == np.eye(3).tolist()


def test_an_estimate_is_not_taken_for_the_known_corruption(sample, blobs):
    X, y = blobs(200, spread=6)
    crowd = tr.labels.from_annotators(
        np.tile(np.arange(200), 3), np.arange(600) // 200, np.tile(y, 3)
    )
    for found in tr.estimate_corruption(*sample), estimated(X, y).corruption_, crowd.corruptions[0]:
        with pytest.raises(ValueError, match="take it as known"):
            tr.labels.prevalence(y, found)


@pytest.mark.parametrize(
    ("y", "P", "message"),
    [
        ([0, 1], [[0.9, 0.3], [0.1, 0.7]], "row 0 sums to 1.2"),
        ([0, 1], [[1.5, -0.5], [0, 1]], "negative"),
        ([0, 1, 1], np.eye(2), "3 entries"),
        (["a", "a"], np.eye(2), "classes="),
    ],
)
def test_refusals(y, P, message):
    with pytest.raises(ValueError, match=message):
        tr.estimate_corruption(y, P)


@pytest.mark.parametrize("noise", [T, tr.channels.identity(3)])
def test_the_classifier_finds_the_corruption_when_classes_overlap(blobs, noise):
    X, y = blobs(3000)
    model = tr.NoiseCorrectedClassifier("estimate", random_state=np.random.default_rng(0))
    model.fit(X, noise.sample(y, rng=1))
    assert model.corruption_.matrix == pytest.approx(noise.matrix, abs=0.05)


def test_each_source_gets_an_estimate(blobs):
    X, y = blobs(3000)
    sources = np.array(["careful", "hasty"] * 1500)
    noisy = np.where(sources == "careful", y, T.sample(y, rng=1))
    found = tr.NoiseCorrectedClassifier("estimate").fit(X, noisy, sources=sources).corruption_
    assert found["careful"].matrix == pytest.approx(np.eye(3), abs=0.05)
    assert found["hasty"].matrix == pytest.approx(T.matrix, abs=0.06)


@pytest.mark.slow
def test_groups_stop_repeated_answers_from_vouching_for_each_other(blobs):
    X, y = blobs(150, spread=6)
    X = np.hstack([X, 5 * np.eye(150)]).repeat(3, axis=0)  # A feature that names each item.
    noisy, items = T.sample(y, rng=1).repeat(3), np.arange(150).repeat(3)
    model = tr.NoiseCorrectedClassifier("estimate", cv=3)
    assert model.fit(X, noisy).corruption_.matrix.diagonal().mean() < 0.85  # Copies are a group.
    X = X + np.random.default_rng(0).normal(0, 0.01, X.shape)
    assert model.fit(X, noisy).corruption_.matrix.diagonal().mean() > 0.95
    assert model.fit(X, noisy, groups=items).corruption_.matrix.diagonal().mean() < 0.85
    model.set_params(cv=GroupKFold(3))
    assert model.fit(X, noisy, groups=items).corruption_.matrix.diagonal().mean() < 0.85


@pytest.mark.slow
def test_a_class_that_its_neighbour_absorbs_is_found_again():
    X, y = load_digits(return_X_y=True)
    X, _, y, _ = train_test_split(X / 16, y, test_size=0.3, random_state=101, stratify=y)
    noisy = tr.channels.pair_flips(10, 0.4).sample(y, rng=101)
    predicted = tr.NoiseCorrectedClassifier("estimate").fit(X, noisy).predict(X)
    assert np.mean(predicted[y == 8] == 8) > 0.8


def test_a_rare_class_stays_rare():
    rng, noise = np.random.default_rng(0), tr.channels.binary_flips(0.3, 0.1)
    y = (rng.random(3000) < 0.05).astype(int)
    X = 5 * y[:, None] + rng.normal(size=(3000, 2))
    model = tr.NoiseCorrectedClassifier("estimate").fit(X, noise.sample(y, rng=1))
    assert model.score(X, y) > 0.99
    assert model.corruption_.matrix == pytest.approx(noise.matrix, abs=0.06)


def test_classes_are_named_so_that_labels_are_mostly_right():
    truth = np.arange(3000) % 3
    y, swapped = T.sample(truth, rng=0), 20 * np.eye(3)[:, np.array([1, 2, 0])[truth]]
    folds = Folds([(np.arange(3000),) * 2], np.ones(3000), Run("", None, False))
    (found,) = _em.noise(folds, [lambda *_: swapped], y, 0 * y, np.arange(3))
    assert found == pytest.approx(T.matrix, abs=0.04)


def test_weights_that_sum_to_one_are_not_swamped_by_smoothing():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 300)
    X, y = 4 * np.eye(3)[truth] + rng.normal(size=(300, 3)), (truth + (rng.random(300) < 0.3)) % 3
    plain = tr.NoiseCorrectedClassifier("estimate").fit(X, y)
    small = tr.NoiseCorrectedClassifier("estimate", alpha=1 / 300).fit(X, y, np.full(300, 1 / 300))
    np.testing.assert_allclose(small.corruption_.matrix, plain.corruption_.matrix, atol=1e-3)
    P = plain.predict_proba(X)
    weighted = tr.estimate_corruption(y, P, sample_weight=np.full(300, 1 / 300))
    np.testing.assert_allclose(weighted.matrix, tr.estimate_corruption(y, P).matrix)


def estimated(X, y, **options):
    return tr.NoiseCorrectedClassifier("estimate", **options).fit(X, y)


def test_small_features_with_one_sided_noise():
    rng, noise = np.random.default_rng(0), tr.channels.binary_flips(0, 0.4)
    y = rng.integers(2, size=2000)
    X = 0.01 * (rng.normal(size=2000) + 6 * y - 3)[:, None]
    model = estimated(X, noise.sample(y, rng=1))
    assert model.corruption_.matrix == pytest.approx(noise.matrix, abs=0.03)
    assert model.score(X, y) > 0.99


@pytest.mark.slow
def test_the_estimate_ignores_units_and_the_penalty(blobs):
    X, y = blobs(900, spread=4)
    noisy = T.sample(y, rng=1)
    plain = estimated(X, noisy).corruption_.matrix
    for unit, alpha in ((1e-6, 1), (1e6, 0)):
        found = estimated(unit * (X + 3), noisy, alpha=alpha).corruption_.matrix
        assert found == pytest.approx(plain, abs=1e-3)
    junk = 1e6 * np.random.default_rng(2).normal(size=900)
    assert estimated(np.c_[X, junk], noisy).corruption_.matrix == pytest.approx(plain, abs=0.03)


@pytest.mark.slow
def test_tf_idf_reviews(data):
    from sklearn.feature_extraction.text import TfidfTransformer

    X = TfidfTransformer().fit_transform(sparse.load_npz(data / "amazon/kitchen_X.npz"))
    y = pd.read_csv(data / "amazon/kitchen_labels.csv").label.to_numpy()
    noise = tr.channels.binary_flips(0, 0.4)
    found = estimated(X, noise.sample(y, rng=7)).corruption_
    assert found.matrix == pytest.approx(noise.matrix, abs=0.07)


def moved_clusters(n, rng):
    """Each class has a quarter of its points on the other's side, where a line cannot follow."""
    y, moved = rng.integers(2, size=n), rng.random(n) < 0.25
    return np.c_[6 * (y ^ moved), 7 * moved] + rng.normal(size=(n, 2)), y


@pytest.mark.parametrize(
    "clean",
    [
        moved_clusters(3000, np.random.default_rng(0)),
        make_circles(400, noise=0.08, factor=0.5, random_state=0),
        load_wine(return_X_y=True),
        load_breast_cancer(return_X_y=True),
    ],
    ids=["clusters", "circles", "wine", "breast cancer"],
)
def test_clean_labels_have_no_noise(clean):
    assert estimated(*clean).corruption_.matrix.diagonal().min() > 0.97


@pytest.mark.slow
def test_real_flips_are_found_where_a_line_does_not_fit():
    (X, y), noise = (
        moved_clusters(3000, np.random.default_rng(0)),
        tr.channels.binary_flips(0.1, 0.3),
    )
    found = estimated(X, noise.sample(y, rng=1)).corruption_
    assert found.matrix == pytest.approx(noise.matrix, abs=0.04)


def test_flips_are_found_between_tight_clusters(blobs):
    (X, y), noise = blobs(400, 2, spread=20), tr.channels.binary_flips(0.1, 0.3)
    found = estimated(X, noise.sample(y, rng=1)).corruption_
    assert found.matrix == pytest.approx(noise.matrix, abs=0.07)


@methods
def test_overlap_beside_pure_samples_is_not_noise(method):
    rng = np.random.default_rng(0)
    p = np.r_[np.zeros(200), rng.uniform(0.2, 0.8, 1200), np.ones(200)]
    found = tr.estimate_corruption(rng.random(1600) < p, np.c_[1 - p, p], method=method)
    assert found.matrix.diagonal().min() > 0.97


@pytest.mark.parametrize("spread", [0, 0.5])
def test_overlap_does_not_make_the_classifier_worse(spread):
    rng = np.random.default_rng(0)
    y = (rng.random(1000) < 0.2).astype(int)
    X = rng.normal(size=(1000, 3)) + spread * y[:, None] * [1, 0, 0]
    with pytest.warns(tr.AccuracyWarning, match="none is assumed"):
        model = estimated(X, y)
    assert model.corruption_.matrix.tolist() == np.eye(2).tolist()
    assert model.coef_ == pytest.approx(tr.NoiseCorrectedClassifier().fit(X, y).coef_)


def test_constant_features_show_no_noise():
    with pytest.warns(tr.AccuracyWarning, match="none is assumed"):
        model = estimated(np.zeros((60, 2)), np.arange(60) % 3)
    assert model.corruption_.matrix.tolist() == np.eye(3).tolist()


def test_the_missing_label_is_not_taken_for_a_class(blobs):
    X, y = blobs(200, 2, spread=5)
    with pytest.raises(ValueError, match="-1, which may be a class"):
        estimated(X, tr.channels.erasure(2, 0.3).sample(y, rng=1))
    assert estimated(X, 2 * y - 1).classes_.tolist() == [-1, 1]
    with pytest.raises(ValueError, match=r"'missing', which may be.*classes="):
        tr.estimate_corruption(["a", "missing"], np.eye(2))
    named = tr.estimate_corruption(["a", "missing"], np.eye(2), classes=["a", "missing"])
    assert named.inputs == ("a", "missing")
