"""The unhinged loss, the MMD and the choice of width."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics import hinge_loss
from sklearn.metrics.pairwise import pairwise_kernels

import transitions as tr
from transitions import MeanClassifier
from transitions.mean import mmd, unhinged_loss


def test_unhinged_is_hinge_within_the_margin_and_linear_beyond():
    y, v, w = ["b", "a", "b"], np.array([0.3, 0.9, -1.0]), [1, 2, 5]
    assert unhinged_loss(y, v, sample_weight=w) == pytest.approx(hinge_loss(y, v, sample_weight=w))
    assert unhinged_loss([1], [4.0], labels=[-1, 1]) == -3
    assert unhinged_loss([1], [4.0], labels=[1, -1]) == 5
    assert unhinged_loss([2], [[1.0, 2.0, 6.0]], labels=[0, 1, 2]) == pytest.approx((2 + 3 - 5) / 3)


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([1, 1], [0.0, 1.0], "List them all"),
        ([0, 1, 2], [0.0, 1.0, 2.0], "a column for each"),
        ([0, 1], [0.0], "give one each"),
        ([0, 1], [0.0, np.nan], "NaN"),
        ([0, None], [0.0, 1.0], "missing"),
    ],
)
def test_unhinged_refusals(y, scores, message):
    with pytest.raises(ValueError, match=message):
        unhinged_loss(y, scores)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("unbiased", [False, True])
def test_mmd_equals_the_means_of_gram_blocks(blobs, kernel, unbiased):
    X, y, w, _ = blobs(3)
    w[::9] = 0
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.3)
    W = np.outer(w, w) * (1 - unbiased * np.eye(120))
    options = {"sample_weight": w, "squared": True, "unbiased": unbiased}
    table = mmd(X, y, kernel=kernel, gamma=0.3, **options)

    def mean(a, b):
        block = np.ix_(y == a, y == b)
        return np.average(K[block], weights=W[block])

    for a, b in itertools.product(range(3), repeat=2):
        assert table.loc[a, b] == pytest.approx(mean(a, a) + mean(b, b) - 2 * mean(a, b))
    assert_allclose(mmd(K, y, kernel="precomputed", **options), table)
    assert_allclose(mmd(sparse.csr_array(X), y, kernel=kernel, gamma=0.3, **options), table)


def test_the_balanced_norm_is_half_the_mmd(blobs):
    X, y, _, _ = blobs(2)
    norm = MeanClassifier(gamma="scale", class_weight="balanced").fit(X, y).compress(size=1).norm
    assert mmd(X, y).loc[0, 1] == pytest.approx(2 * norm)


def test_mmd_sees_through_a_known_corruption():
    X, y = make_moons(1500, noise=0.1, random_state=0)
    T = tr.channels.binary_flips(0.1, 0.3)
    noisy, clean = T.sample(y, rng=0), mmd(X, y).loc[0, 1]
    assert mmd(X, noisy, corruption=T).loc[0, 1] == pytest.approx(clean, rel=0.1)
    assert mmd(X, noisy).loc[0, 1] < 0.7 * clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unbiased": True}, "add squared=True"),
        ({"unbiased": True, "squared": True}, "weight on 'b' to"),
        ({"sample_weight": [1, 1, 0]}, "weight on 'b' to"),
        ({"kernel": "sigmoid"}, "semi-definite"),
        ({"kernel": lambda A, B: -A @ B.T}, "semi-definite"),
    ],
)
def test_mmd_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        mmd([[0.0], [1.0], [3.0]], ["a", "a", "b"], **options)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "class_weight": None},
        {"kernel": "laplacian", "class_weight": "balanced"},
        {"kernel": "chi2", "class_weight": {0: 2}, "corruption": tr.channels.pair_flips(3, 0.2)},
    ],
)
def test_width_scores_equal_refitting_without_each_row(blobs, options):
    X, y, w, _ = blobs(3, n=30)
    model = MeanClassifier(gamma=[30, 0.01, 1], **options).fit(X, y, w)
    R = tr.reconstruction(options.get("corruption", np.eye(3)))
    credit = w[:, None] * R.T[y] * model.class_weight_
    for gamma, score in model.gamma_scores_.items():
        refit, earned = MeanClassifier(gamma=gamma, **options), 0
        for i in range(30):
            refit.fit(X, y, w * (np.arange(30) != i))
            earned += credit[i, refit.predict(X[[i]])[0]]
        assert score == pytest.approx(earned / credit.sum())
    assert model.gamma_scores_[model.gamma_] == pytest.approx(model.gamma_scores_.max())


def test_the_width_chosen_from_noisy_labels_is_good_for_clean_ones():
    X, y = make_moons(2200, noise=0.15, random_state=0)
    X *= 1000  # The candidates follow the units.
    noisy = tr.channels.symmetric(2, 0.3).sample(y[:1200], rng=0)
    searched, fixed = (MeanClassifier(gamma=g).fit(X[:1200], noisy) for g in ("loo", "scale"))
    assert searched.score(X[1200:], y[1200:]) > 0.97 > fixed.score(X[1200:], y[1200:])
    assert searched.gamma_scores_.max() == pytest.approx(0.7, abs=0.04)
