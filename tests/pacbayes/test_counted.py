"""Certificates from a corruption that was counted on trusted labels."""

import numpy as np
import pytest
from scipy import optimize, special

import transitions as tr
from lp.labels.robust_loss import bounding_loss
from lp.numerics.clock import Clock
from transitions.pacbayes import certify, certify_linear

C = tr.channels


def counted(T, size, rng, **options):
    counts = rng.multinomial(size, T.matrix.T)
    return tr.Transition.from_counts(
        counts, inputs_on="rows", outputs=T.outputs, margins=False, **options
    )


@pytest.mark.parametrize(
    ("T", "trusted", "runs", "median"),
    [
        (C.symmetric(2, 0.2), 20, 40, 0.4),
        (C.symmetric(2, 0.2), 50, 40, 0.31),
        (C.binary_flips(0.05, 0.3), 1000, 40, 0.25),
        (C.erasure(2, 0.5), 50, 15, 0.4),
        (C.pair_flips(3, 0.3), 200, 15, 0.34),
    ],
)
def test_certify_holds_its_level(T, trusted, runs, median):
    """The clean risk is 0.2. Taking the counts as known fails in about a third of the runs."""
    rng, k, bounds = np.random.default_rng(0), T.shape[1], []
    for _ in range(runs):
        y = rng.integers(k, size=10_000)
        guesses = (y + (rng.random(len(y)) < 0.2)) % k
        noise = counted(T, trusted, rng, smoothing=1)
        bounds.append(certify(T.sample(y, rng=rng), guesses, noise, delta=0.1).bound)
    assert np.mean(np.less(bounds, 0.2)) <= 0.1 and np.median(bounds) < median


@pytest.mark.parametrize(("trusted", "median"), [(20, 0.6), (1000, 0.27)])
def test_certify_linear_holds_its_level(trusted, median):
    rng, T, bounds = np.random.default_rng(0), C.binary_flips(0.1, 0.2), []
    for _ in range(8):
        y = (rng.random(8000) < 0.3).astype(int)
        X = rng.normal(size=(len(y), 2)) + np.outer(y, [3, 0])
        c = certify_linear(X[:4000], T.sample(y[:4000], rng=rng), counted(T, trusted, rng))
        margins = (X @ c.coef + c.intercept) / np.hypot(np.hypot(*X.T), c.intercept_scale)
        assert special.ndtr((1 - 2 * y) * margins)[4000:].mean() < c.bound
        bounds.append(c.bound)
    assert np.median(bounds) < median


@pytest.mark.parametrize("T", [C.binary_flips(0.1, 0.3), C.pair_flips(4, 0.3)])
def test_many_counts_cost_only_their_share_of_delta(T):
    rng = np.random.default_rng(0)
    y = rng.integers(T.shape[1], size=5000)
    guesses = np.where(rng.random((5000, 3)) < [0.1, 0.3, 0.5], 0, y[:, None])
    noisy, sources = T.sample(y, rng=rng), np.arange(5000) % 2
    known = certify(noisy, guesses, T).bound
    mixed = {0: T, 1: counted(T, 10**9, rng)}
    for found in certify(noisy, guesses, mixed[1]), certify(noisy, guesses, mixed, sources=sources):
        assert known < found.bound < known + 0.02 and found.posterior.argmax() == 0


@pytest.mark.parametrize(("k", "seconds"), [(3, None), (3, 0), (120, 0.05)])
def test_the_loss_is_valid_throughout_the_limits(k, seconds):
    rng = np.random.default_rng(k)
    T, L = (
        0.7 * np.eye(k + 1, k) + 0.3 * rng.dirichlet(np.ones(k + 1), k).T,
        rng.normal(size=(2, k)),
    )
    low, high = 0.8 * T, np.minimum(1.1 * T + 0.01, 1)
    table = bounding_loss(L, T, low, high, 0.01, Clock(seconds))
    for v, losses in zip(table, L, strict=True):
        for y in np.argsort(v @ T - losses)[:3]:
            limits = np.c_[low[:, y], high[:, y]]
            least = optimize.linprog(v, A_eq=np.ones((1, k + 1)), b_eq=[1], bounds=limits).fun
            assert least >= losses[y] - 1e-9


def test_too_few_counts_certify_nothing():
    y = np.arange(2000) % 2
    for counts in [[1, 0], [0, 1]], [[3, 3], [3, 3]], [[50, 0], [0, 0]]:
        noise = tr.Transition.from_counts(counts, inputs_on="rows", smoothing=1, margins=False)
        assert certify(y, y, noise).bound >= 0.5


def test_a_corruption_that_lost_its_counts_is_refused():
    y, rng = np.arange(100) % 2, np.random.default_rng(0)
    noise = C.symmetric(2, 0.1) @ counted(C.symmetric(2, 0.1), 50, rng)
    for call in (lambda T: certify(y, y, T)), (lambda T: certify_linear(y[:, None], y, T)):
        with pytest.raises(ValueError, match="sampling error cannot be bounded"):
            call(noise)
        assert call(tr.Transition(noise.to_frame())).bound < 0.5
