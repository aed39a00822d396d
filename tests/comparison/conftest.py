import numpy as np
import pytest
from scipy.optimize import linprog


@pytest.fixture(scope="session")
def plain_program():
    """The deficiency by scipy, from the two-sided dense program: no code of ours is involved."""

    def solve(E, F, prior=None):
        (n, k), m = E.shape, len(F)
        product, eye = np.kron(np.eye(m), E.T), np.eye(m * k)
        errors = np.tile(np.eye(k), m) / 2
        errors = errors if prior is None else (prior @ errors)[None]
        zeros, t = np.zeros((m * k, 1)), -np.ones((len(errors), 1))
        A = np.block(
            [
                [product, -eye, zeros],
                [-product, -eye, zeros],
                [np.zeros((len(errors), m * n)), errors, t],
            ]
        )
        b = np.r_[F.ravel(), -F.ravel(), np.zeros(len(errors))]
        sums = np.c_[np.tile(np.eye(n), m), np.zeros((n, m * k + 1))]
        return linprog(np.eye(A.shape[1])[-1], A, b, sums, np.ones(n)).fun

    return solve


@pytest.fixture(scope="session")
def certified():
    """Check a result's certificate in plain numpy, and return its value."""

    def check(d, gap=1e-8):
        E, F, G, L = (x.matrix for x in (d.source, d.target, d.garbling, d.witness))
        prior = d.prior.astype(float)
        assert G.min() >= 0 and np.allclose(G.sum(axis=0), 1, rtol=0, atol=1e-12)
        assert L.min() >= 0 and L.max() <= 1
        assert prior.min() >= 0 and prior.sum() == pytest.approx(1, abs=1e-12)
        errors = np.abs(G @ E - F).sum(axis=0) / 2
        upper = errors @ prior if d.weighted else errors.max()
        source_risk, target_risk = (((L * prior) @ X.T).min(axis=0).sum() for X in (E, F))
        assert upper == pytest.approx(float(d.upper), abs=1e-11)
        assert source_risk - target_risk >= float(d.lower) - 1e-11
        assert 0 <= d.lower <= d.value <= d.upper <= d.lower + gap
        d.verify()
        return d.value

    return check


@pytest.fixture(scope="session")
def random_pair():
    def draw(n, m, k, seed=0):
        rng = np.random.default_rng(seed)
        return rng.dirichlet(np.ones(n), k).T, rng.dirichlet(np.ones(m), k).T

    return draw
