import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import transitions as tr


@pytest.fixture
def example():
    return tr.Transition([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], outputs=[1, 2, 3])


@pytest.fixture(scope="session")
def draw():
    """A random experiment and prior."""

    def draw(seed, n, k):
        rng = np.random.default_rng(seed)
        return rng.dirichlet(np.full(n, 0.7), size=k).T, rng.dirichlet(np.full(k, 3.0))

    return draw


@pytest.fixture(scope="session")
def every_partition():
    """The encoders of all partitions into z blocks, listed without the library's help."""

    def every_partition(n, z):
        for labels in itertools.product(range(z), repeat=n):
            if list(dict.fromkeys(labels)) == list(range(z)):
                yield np.eye(z)[:, labels]

    return every_partition


@pytest.fixture(scope="session")
def plain_deficiency():
    """The deficiency of an encoder's features, as a dense two-sided program in scipy."""

    def plain_deficiency(T, E, prior):
        (n, k), z = E.shape, len(T)
        decoded, slack = np.kron(np.eye(n), (T @ E).T), np.eye(n * k)
        return linprog(
            np.r_[np.zeros(n * z), np.tile(prior, n) / 2],
            A_ub=np.block([[decoded, -slack], [-decoded, -slack]]),
            b_ub=np.r_[E.ravel(), -E.ravel()],
            A_eq=np.c_[np.tile(np.eye(z), n), np.zeros((z, n * k))],
            b_eq=np.ones(z),
        ).fun

    return plain_deficiency
