"""The interior-point method where a smooth family, of low numerical rank, dominates another."""

import numpy as np
import pytest

import transitions as tr
from lp.deficiency import Search, run
from lp.deficiency.interior.points import Dense
from lp.deficiency.interior.systems import OnGarblingSide, OnSourceSide, precise


def binomial(trials, k):
    return tr.channels.binomial(trials, np.linspace(0, 1, k)).matrix


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize(
    "more, fewer, k", [(88, 8, 499), (61, 2, 145), (45, 5, 85), (82, 3, 66), (106, 1, 74)]
)
def test_more_trials_dominate_fewer(more, fewer, k, prior, certified):
    d = tr.deficiency(binomial(more, k), binomial(fewer, k), prior, method="interior_point")
    assert d.converged and certified(d) <= 1e-8


@pytest.mark.parametrize(
    "more, fewer, k, prior",
    [(91, 6, 87, None), (68, 11, 111, None), (78, 15, 47, "uniform"), (53, 10, 32, "uniform")],
)
def test_blocks_are_inverted_accurately_enough(more, fewer, k, prior, certified):
    d = tr.deficiency(binomial(more, k), binomial(fewer, k), prior, method="interior_point")
    assert d.converged and certified(d) <= 1e-8


@pytest.mark.parametrize(
    "more, fewer, k, prior",
    [(53, 43, 22, None), (49, 43, 21, None), (38, 33, 52, None), (47, 40, 21, "uniform")],
)
def test_nearly_as_many_trials(more, fewer, k, prior, certified):
    d = tr.deficiency(binomial(more, k), binomial(fewer, k), prior, method="interior_point")
    assert d.converged and certified(d) <= 1e-8


def test_a_failed_factor_leaves_the_bounds_that_were_reached(monkeypatch):
    factor = Dense.factor

    def failing(point):
        if point.gap < 1e-4:
            raise np.linalg.LinAlgError
        factor(point)

    monkeypatch.setattr(Dense, "factor", failing)
    search = Search(binomial(8, 12), binomial(5, 12), None)
    run(search, "interior_point")
    assert 1e-8 < search.upper < 1e-4


@pytest.mark.parametrize("more, fewer, k", [(39, 1, 55), (46, 6, 83), (30, 4, 200)])
def test_a_prior_whose_weights_span_many_scales(more, fewer, k, certified):
    prior = 10 ** np.random.default_rng(0).uniform(-20, 0, k)
    E, F = binomial(more, k), binomial(fewer, k)
    d = tr.deficiency(E, F, prior / prior.sum(), method="interior_point")
    assert d.converged and certified(d) <= 1e-8


@pytest.mark.parametrize("worst", [False, True])
@pytest.mark.parametrize(
    "side, n, k", [(OnSourceSide, 7, 5), (OnSourceSide, 4, 6), (OnGarblingSide, 4, 20)]
)
def test_a_precise_system_gives_the_least_change(side, n, k, worst):
    rng, m = np.random.default_rng(0), 3
    E = rng.dirichlet(np.ones(n), k).T
    E[:, 0], E[0] = E[:, 1], E[1]  # of less than full rank
    N = n + k * worst
    D, f, g = rng.uniform(0.1, 3, (m, n + 2 * k)), rng.normal(size=(m, k)), rng.normal(size=N)
    e = (np.arange(N) >= n).astype(float) if worst else None
    stand_in = precise(side, E, rng.dirichlet(np.ones(k)))
    assert stand_in is not side

    products = np.kron(np.eye(m), np.vstack([E, np.eye(k), -np.eye(k)]).T)
    A, b = np.vstack([products, np.tile(np.eye(N, n + 2 * k), m)]), np.r_[f.ravel(), g]
    if worst:  # t is free, so only the differences between the sums of S count.
        A[-k:], b[-k:] = A[-k:] - A[-1], b[-k:] - b[-1]
    roots = np.sqrt(D.ravel())
    least = roots * np.linalg.lstsq(A * roots, b)[0]
    assert stand_in(E, D, e, lambda: None).change(f, g).ravel() == pytest.approx(least, abs=1e-9)


def test_a_well_conditioned_source_keeps_its_side():
    assert precise(OnSourceSide, np.eye(4), np.full(4, 0.25)) is OnSourceSide


@pytest.mark.parametrize("more, fewer, k", [(29, 14, 30), (60, 59, 5), (15, 7, 30), (40, 20, 100)])
def test_more_trials_dominate_fewer_to_within_rounding(more, fewer, k):
    assert tr.dominates(tr.Transition(binomial(more, k)), tr.Transition(binomial(fewer, k))) is True


@pytest.mark.parametrize("spread", [0.05, 1])
def test_polishing_takes_a_rough_garbling_to_rounding(spread):
    rng, E = np.random.default_rng(0), binomial(19, 20)
    G = rng.dirichlet(np.full(12, spread), 20).T
    search = Search(E, G @ E, None, threshold=1e-14)
    search.offer_garbling((1 - 1e-7) * G + 1e-7 * rng.dirichlet(np.ones(12), 20).T)
    run(search, "polish")
    assert search.garbling.min() >= 0
    assert np.abs(search.garbling @ E - G @ E).sum(axis=0).max() < 2e-14


def test_polishing_gives_up_where_there_is_no_dominance():
    E = binomial(5, 4)
    search = Search((1 - 1e-6) * E + 1e-6 / 6, E, None, threshold=1e-14)
    search.offer_garbling(np.eye(6))
    run(search, "polish")
    assert 1e-8 < search.upper < 1e-6
