"""The interior-point method under a prior on a fine grid, where straight steps are short."""

import numpy as np
import pytest
from scipy import stats

from lp.deficiency import Search
from lp.deficiency.interior.points import LongSteps
from lp.numerics.interior import iterate


def located(law, size, k):
    edges = np.r_[-np.inf, np.linspace(-6, 6, size - 1), np.inf][:, None]
    return np.diff(law.cdf(edges - np.linspace(-2, 2, k)), axis=0)


def smooth(n, m, k):
    return located(stats.laplace, n, k), located(stats.norm, m, k)


PRIORS = {
    "uniform": np.ones,
    "bell": lambda k: np.exp(-(np.linspace(-9, 9, k) ** 2) / 2),
    "atom": lambda k: np.r_[100 * k, np.ones(k - 1)],
    "gaps": lambda k: np.arange(k) % 3,
}


def steps_taken(search):
    gaps = []

    class Counted(LongSteps):
        def offer(self):
            gaps.append(self.gap)
            super().offer()

    search.is_due = lambda _: True
    iterate(Counted(search))
    return len(gaps)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("shape", [(2, 9, 300), (9, 15, 180), (5, 4, 400)])
def test_few_steps_reach_the_value_of_the_plain_program(shape, prior, plain_program):
    (E, F), weights = smooth(*shape), PRIORS[prior](shape[2])
    search = Search(E, F, weights := weights / weights.sum())
    assert steps_taken(search) <= 25 and search.converged
    assert search.upper == pytest.approx(plain_program(E, F, weights), abs=2e-7)


def test_a_finer_grid_takes_few_more_steps():
    coarse, fine = (Search(*smooth(4, 6, k), np.full(k, 1 / k)) for k in (100, 10_000))
    assert steps_taken(fine) <= steps_taken(coarse) + 8 and fine.converged


def test_every_iterate_is_inside_and_feasible_on_both_sides():
    E, F = smooth(6, 7, 200)
    prior = np.random.default_rng(0).dirichlet(np.ones(200))
    point = LongSteps(Search(E, F, prior))
    for _ in range(8):
        point.advance()
        assert point.X.min() > 0 and point.Z.min() > 0
        (G, S, W), (Z, rest, U) = (np.split(x, [6, 206], axis=1) for x in (point.X, point.Z))
        assert pytest.approx(F, abs=1e-11) == G @ E + S - W
        assert G.sum(axis=0) == pytest.approx(1, abs=1e-11)
        assert np.abs(U + rest - prior).max() < 1e-15
        levels = Z + U @ E.T
        assert np.ptp(levels, axis=0).max() < 1e-11
        assert point.gap == pytest.approx((S @ prior).sum() - np.vdot(U, F) + levels[0].sum())
