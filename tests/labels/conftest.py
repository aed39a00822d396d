import numpy as np
import pytest

import transitions as tr


@pytest.fixture(scope="session")
def random_corruption():
    """A well-conditioned, asymmetric corruption of k classes, with ``extra`` more labels."""

    def make(seed, k=3, extra=2):
        noise = np.random.default_rng(seed).dirichlet(np.ones(k + extra), k).T
        return tr.Transition(0.55 * np.eye(k + extra, k) + 0.45 * noise)

    return make


@pytest.fixture(scope="session")
def blobs():
    """Gaussian classes, whose posterior a softmax model can match."""

    def make(n, k=3, seed=0, spread=2.5):
        rng = np.random.default_rng(seed)
        y = rng.integers(k, size=n)
        return spread * np.eye(k)[y] + rng.normal(size=(n, k)), y

    return make
