"""The interior-point method on a candidate support, where the first support is not enough."""

import numpy as np
import pytest
from scipy import stats

from lp.deficiency import candidates, interior_point
from lp.deficiency.program import Dense
from lp.deficiency.search import Search


def located(law, size, k):
    edges = np.r_[-np.inf, np.linspace(-6, 6, size - 1), np.inf][:, None]
    return np.diff(law.cdf(edges - np.linspace(-2, 2, k)), axis=0)


def pair(family, seed):
    rng, (n, m, k) = np.random.default_rng(seed), (90, 70, 4)
    if family == "location":
        return located(stats.laplace, n, k), located(stats.norm(scale=1 + seed / 4), m, k)
    concentration = {"flat": 1, "peaked": 0.2}[family]
    return [rng.dirichlet(np.full(size, concentration), k).T.copy() for size in (n, m)]


@pytest.mark.parametrize("prior", [None, np.array([0.1, 0.2, 0.3, 0.4])])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["flat", "peaked", "location"])
def test_pricing_finds_what_the_first_support_lacks(family, seed, prior, monkeypatch):
    E, F = pair(family, seed)
    # A first support that is chosen at random.
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(candidates, "_directions", lambda T: rng.random((len(T), 1), np.float32))
    whole, priced, unpriced = (Search(E, F, prior) for _ in range(3))
    interior_point.iterate(Dense(whole))
    interior_point.iterate(candidates.Sparse(priced))
    monkeypatch.setattr(candidates.Sparse, "renewed", lambda self: self)
    interior_point.iterate(candidates.Sparse(unpriced))
    assert whole.converged and priced.converged
    assert priced.upper == pytest.approx(whole.upper, abs=1e-8)
    assert unpriced.upper > whole.upper + 1e-5
