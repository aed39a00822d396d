from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import logsumexp

from transitions import mcf

X = np.array([[0.0, 1, 2], [2, 0, 0.5], [0, 0, 0], [2, 1, 0]])
WEIGHTS = np.array([1.0, 2.0, 0.5, 1.5])
forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])
problems = pytest.mark.parametrize(
    ("loss", "K"), [(loss, K) for loss in ("quadratic", "exponential", "logistic") for K in (2, 3)]
)


def model(K):
    theta = np.random.default_rng(K).uniform(-0.3, 0.3, (1 if K == 2 else K, 4))
    return np.arange(4) % K, theta[:, :3], theta[:, 3]


def by_quadrature(rule, loss, K):
    """The expected loss and its closed form, summed over a grid of whole corrupted rows."""
    y, coef, intercept = model(K)
    totals = np.zeros(2)
    for row, label, weight in zip(X, y, WEIGHTS, strict=True):
        values, masses = zip(*(rule(x, d) for d, x in enumerate(row)), strict=True)
        grid = np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, 3)
        p, scores = reduce(np.multiply.outer, masses).ravel(), grid @ coef.T + intercept
        truth = np.array([label == 1]) if K == 2 else np.arange(K) == label
        if loss == "quadratic":
            both = p @ ((scores - np.where(truth, 1, -1)) ** 2).sum(axis=1)
        elif loss == "exponential":
            both = p @ np.exp(-scores @ np.where(truth, 1, -1 / (K - 1)))
        else:
            scores = np.c_[0 * scores, scores] if K == 2 else scores
            reference = scores[:, [label]] if K == 2 else p @ scores[:, label]
            exact = p @ (logsumexp(scores, axis=1) - scores[:, label])
            both = np.array([exact, np.log(p @ np.exp(scores - reference).sum(axis=1))])
        totals += weight * both
    return totals


@problems
def test_losses_agree_with_quadrature_and_jensen_lies_above(case, noise, rule, loss, K):
    exact, closed = by_quadrature(rule, loss, K)
    for data in (X, sparse.csr_array(X)):
        value = mcf.expected_loss(data, *model(K), loss=loss, noise=noise, sample_weight=WEIGHTS)
        assert value == pytest.approx(closed, rel=1e-9)
        if loss == "logistic" and case != "none":
            assert value > exact + 1e-4


@problems
def test_explicit_corruption_agrees_with_quadrature(noise, rule, loss, K):
    options = {"loss": loss, "noise": noise, "sample_weight": WEIGHTS}
    value = mcf.explicit_loss(sparse.csr_array(X), *model(K), n_copies=10_000, rng=0, **options)
    assert value == pytest.approx(by_quadrature(rule, loss, K)[0], rel=0.015)


@pytest.mark.parametrize("loss", ["quadratic", "exponential"])
def test_explicit_corruption_converges_as_the_root_of_the_copies(loss):
    closed = mcf.expected_loss(X, *model(3), loss=loss)
    draws = [
        [mcf.explicit_loss(X, *model(3), loss=loss, n_copies=M, rng=seed) for seed in range(20)]
        for M in (1, 100, 10_000)
    ]
    errors = np.sqrt(np.mean((np.array(draws) - closed) ** 2, axis=1))
    assert_allclose(np.log10(errors[:-1] / errors[1:]), 1, atol=0.3)


@forms
@problems
def test_gradients_agree_with_finite_differences(noise, loss, K, form):
    y, coef, intercept = model(K)
    options = {"loss": loss, "noise": noise, "sample_weight": WEIGHTS}
    on_coef, on_b = mcf.expected_loss_gradient(form(X), y, coef, intercept, **options)
    rng = np.random.default_rng(0)
    W, b = rng.normal(size=coef.shape), rng.normal(size=intercept.shape)
    up, down = (
        mcf.expected_loss(form(X), y, coef + h * W, intercept + h * b, **options)
        for h in (1e-6, -1e-6)
    )
    assert np.vdot(on_coef, W) + on_b @ b == pytest.approx((up - down) / 2e-6, rel=1e-6)


@pytest.mark.parametrize("K", [2, 3])
@pytest.mark.parametrize("kind", [mcf.Blankout, mcf.Laplace])
def test_many_terms_with_their_own_levels(kind, K):
    """More terms than are evaluated at a time, against the log-MGF taken entry by entry."""
    rng = np.random.default_rng(0)
    wide, y = rng.poisson(0.7, (6, 13_000)), np.arange(6) % K
    noise, coef = kind(rng.uniform(0.1, 0.8, 13_000)), rng.normal(0, 0.005, (K, 13_000))
    if K == 2:
        coef = coef[:1]
        costs = np.logaddexp(0, noise.log_mgf((1 - 2 * y[:, None]) * coef, wide)[0].sum(axis=1))
    else:
        M = noise.log_mgf(coef, wide[:, None])[0].sum(axis=2)
        costs = logsumexp(M, axis=1) - np.vecdot(wide, coef[y])
    value = mcf.expected_loss(sparse.csr_array(wide), y, coef, noise=noise)
    assert value == pytest.approx(costs.sum(), rel=1e-10)


@problems
def test_duplicate_and_stored_zero_entries_are_read_as_their_sum(noise, loss, K):
    data, columns = [0.0, 1, 0.5, 1.5, 2, 0.5, 1, -1, 1, 2], [0, 1, 2, 2, 0, 2, 1, 1, 1, 0]
    untidy = sparse.csr_array((data, columns, [0, 4, 6, 8, 10]), shape=X.shape)
    values = [mcf.expected_loss(A, *model(K), loss=loss, noise=noise) for A in (untidy, X)]
    assert values[0] == pytest.approx(values[1])
    assert untidy.data.tolist() == data


def test_squared_error_takes_real_targets():
    y, coef = np.array([0.5, -2, 3, 1]), np.array([1, -1, 0.5])
    value = mcf.expected_loss(X, y, coef, 2, loss="squared_error", noise=mcf.Gaussian(3))
    assert value == pytest.approx(((X @ coef + 2 - y) ** 2).sum() + 4 * 9 * coef @ coef)


def test_classes_give_the_order_of_the_rows():
    y, coef, _ = model(3)
    named = mcf.expected_loss(X, np.array(list("cab"))[y], coef, classes=list("cab"))
    assert named == mcf.expected_loss(X, y, coef)


@pytest.mark.parametrize("loss", ["exponential", "logistic"])
def test_laplace_is_infinite_outside_its_domain(loss):
    arguments, options = (X, [0, 1, 0, 1], [0, 0.5, 0]), {"loss": loss, "noise": mcf.Laplace(2)}
    assert mcf.expected_loss(*arguments, **options) == np.inf
    with pytest.raises(ValueError, match="no finite gradient"):
        mcf.expected_loss_gradient(*arguments, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"noise": "blankout"}, "instance of"),
        ({"coef": [1, 2]}, "coef has shape"),
        ({"coef": np.ones((2, 3))}, "two rows"),
        ({"coef": [1, np.nan, 2]}, "coef contains NaN"),
        ({"intercept": [1, 2]}, "intercept has shape"),
        ({"y": [0, 1]}, "y has shape"),
        ({"y": [0, 1, 2, 1]}, "coef is for 2 classes"),
        ({"classes": ["a", "b"]}, "Pass classes"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        mcf.expected_loss(**{"X": X, "y": [0, 1, 0, 1], "coef": [1, 2, 3]} | change)
