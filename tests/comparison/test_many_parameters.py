"""Hundreds of parameters: the exchange method, and Newton systems with blocks of order n."""

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from lp.deficiency import Search, exchange


def binomials(n, k):
    return [tr.channels.binomial(trials, np.linspace(0, 1, k)).matrix for trials in (n, n + 1)]


def test_exchange_agrees_with_the_whole_program(plain_program):
    E, F = binomials(3, 90)
    search = Search(E, F, None)
    exchange.rounds(search, budget=np.inf)
    assert search.converged and search.upper == pytest.approx(plain_program(E, F), abs=1e-7)
    assert np.count_nonzero(search.prior) < 30


@pytest.mark.parametrize("seed", [0, 1])
def test_the_order_of_the_parameters_does_not_matter(seed, certified):
    E, F = binomials(10, 1001)
    order = np.random.default_rng(seed).permutation(1001)
    d = tr.deficiency(E[:, order], F[:, order])
    # The value is that of HiGHS on the whole program.
    assert d.method == "exchange" and certified(d) == pytest.approx(0.04518135, abs=2e-8)


def test_dominance_over_many_parameters():
    fewer, more = binomials(12, 800)
    assert tr.dominates(more, fewer) and not tr.dominates(fewer, more)
    spoilt = fewer.copy()
    spoilt[:, 333] = 0.999 * fewer[:, 333] + 0.001 * fewer[:, 0]
    assert not tr.dominates(more, spoilt)


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("shape", [(1, 3, 20), (4, 5, 40), (9, 2, 60)])
def test_more_parameters_than_outcomes(shape, prior, random_pair, plain_program, certified):
    E, F = random_pair(*shape)
    weights = prior and np.full(shape[2], 1 / shape[2])
    d = tr.deficiency(E, F, prior, method="interior_point")
    assert certified(d) == pytest.approx(plain_program(E, F, weights), abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [None, "uniform"])
def test_a_family_of_low_numerical_rank(prior, certified):
    edges = np.r_[-np.inf, np.linspace(-5, 5, 39), np.inf][:, None]
    E, F = (
        np.diff(x.cdf(edges - np.linspace(-2, 2, 150)), axis=0) for x in (stats.laplace, stats.norm)
    )
    assert certified(tr.deficiency(E, F, prior, method="interior_point")) > 0.05
