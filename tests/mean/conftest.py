import numpy as np
import pytest


@pytest.fixture
def blobs():
    """Draw overlapping classes of unequal size: training rows, labels, weights and test rows."""

    def draw(k, n=120, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.choice(k, n + 60, p=np.arange(2, k + 2) / np.arange(2, k + 2).sum())
        X = np.abs(rng.normal(size=(n + 60, 4)) + 2 * rng.normal(size=(k, 4))[y])
        return X[:n], y[:n], rng.uniform(0.2, 3, n), X[n:]

    return draw
