"""The interior-point method on a candidate support, where the first support is not enough."""

import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_info

import transitions as tr
from lp.deficiency.interior import pricing
from lp.deficiency.interior.points import Dense
from lp.deficiency.search import Search
from lp.numerics.interior import iterate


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
    monkeypatch.setattr(pricing, "_directions", lambda T: rng.random((len(T), 1), np.float32))
    whole, priced, unpriced = (Search(E, F, prior) for _ in range(3))
    iterate(Dense(whole))
    iterate(pricing.Priced(priced))
    monkeypatch.setattr(pricing.Priced, "renewed", lambda self: self)
    iterate(pricing.Priced(unpriced))
    assert whole.converged and priced.converged
    assert priced.upper == pytest.approx(whole.upper, abs=1e-8)
    assert unpriced.upper > whole.upper + 1e-5


def test_the_threads_are_as_they_were(random_pair):
    before = threadpool_info()
    assert tr.deficiency(*random_pair(200, 200, 4)).converged
    after = threadpool_info()
    assert all(pool in after for pool in before)
