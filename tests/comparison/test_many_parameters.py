"""Hundreds of parameters: the exchange method, and Newton systems with blocks of order n."""

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from lp.deficiency import Search, exchange, run
from lp.deficiency.interior.points import Dense
from lp.deficiency.interior.systems import OnGarblingSide
from lp.numerics.bounds import Ending
from lp.numerics.interior import iterate


def binomials(n, k):
    return [tr.channels.binomial(trials, np.linspace(0, 1, k)).matrix for trials in (n, n + 1)]


def test_exchange_agrees_with_the_whole_program(plain_program):
    E, F = binomials(3, 90)
    search = Search(E, F, None)
    run(search, "exchange")
    assert search.converged and search.upper == pytest.approx(plain_program(E, F), abs=1e-7)
    assert np.count_nonzero(search.prior) < 30


@pytest.mark.parametrize("seed", [0, 1])
def test_the_order_of_the_parameters_does_not_matter(seed, certified):
    E, F = binomials(10, 1001)
    order = np.random.default_rng(seed).permutation(1001)
    d = tr.deficiency(E[:, order], F[:, order])
    # The value is that of HiGHS on the whole program.
    assert d.method == "exchange" and certified(d) == pytest.approx(0.04518135, abs=2e-8)


def test_an_exchange_stops_when_its_budget_is_spent_or_a_round_is_too_large():
    def charging(part):
        run(part)
        return 1.0

    E, F = binomials(10, 300)
    spent, blocked = Search(E, F, None), Search(E, F, None)
    assert exchange.solve(spent, 2.0, charging) is Ending.OUT_OF_WORK
    assert exchange.solve(blocked, np.inf, lambda _: np.inf) is Ending.FINISHED
    assert blocked.lower == 0 < spent.lower < 0.0452 < spent.upper < blocked.upper


def test_many_trials_dominate_fewer_over_many_parameters(certified):
    E, F = (tr.channels.binomial(trials, np.linspace(0, 1, 510)) for trials in (58, 31))
    d = tr.deficiency(E, F)
    assert d.converged and certified(d) <= 1e-8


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


@pytest.mark.parametrize("shape", [(6, 24, 283), (39, 8, 295), (3, 17, 256)])
def test_small_blocks_reach_the_full_accuracy_unaided(shape, random_pair):
    search = Search(*random_pair(*shape), None)
    iterate(Dense(search, OnGarblingSide))
    assert search.gap <= 1e-8


def awkward(kind, E, F):
    half = E.shape[1] // 2
    if kind == "repeated":
        E[:, half:], F[:, half:] = E[:, :half], F[:, :half]
    elif kind == "blind":
        E[:] = E[:, :1]
    elif kind == "both blind":
        E[:], F[:] = E[:, :1], F[:, :1]
    elif kind == "certain":
        E, F = (np.eye(len(T))[:, T.argmax(axis=0)] for T in (E, F))
    elif kind == "tiny":
        E[0], F[0] = 1e-300, 0
    elif kind == "garbled":
        F = F[:, : len(E)] @ E
    return E / E.sum(axis=0), F / F.sum(axis=0)


KINDS = ["plain", "repeated", "blind", "both blind", "certain", "tiny", "garbled"]


@pytest.mark.parametrize("kind", KINDS)
def test_an_exchange_on_awkward_tables(kind, random_pair, plain_program):
    E, F = awkward(kind, *random_pair(4, 5, 120))
    run(search := Search(E, F, None), "exchange")
    assert search.converged and search.upper == pytest.approx(plain_program(E, F), abs=1e-7)


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_tables(kind, prior, random_pair, plain_program, certified):
    E, F = awkward(kind, *random_pair(5, 6, 60))
    weights = prior and np.full(60, 1 / 60)
    expected = plain_program(E, F, weights)
    assert certified(tr.deficiency(E, F, prior)) == pytest.approx(expected, abs=1e-7)


def test_more_parameters_than_the_interior_point_method_takes(certified):
    d = tr.deficiency(*binomials(10, 100_001))
    assert d.method == "exchange" and certified(d) == pytest.approx(0.0451818, abs=2e-7)


def test_more_parameters_than_any_method_takes_whole(certified):
    E, F = binomials(20, 50_001)
    d = tr.deficiency(E, F)
    assert d.converged and certified(d) == pytest.approx(0.0232674, abs=1e-6)
    assert tr.dominates(F, E) and not tr.dominates(E, F)


@pytest.mark.parametrize("solve", [tr.deficiency, tr.le_cam_distance, tr.deficiencies])
def test_a_prior_on_so_many_parameters_is_refused(solve):
    with pytest.raises(tr.TooLargeError, match=r"50,001 parameters.*Keep fewer"):
        solve(*binomials(20, 50_001), "uniform")


def test_a_comparison_on_so_many_parameters_names_its_limit():
    fewer, more = binomials(3, 50_001)
    with pytest.raises(tr.TooLargeError, match=r"Perfect information on 50,001 .*call deficiency"):
        tr.compare({"fewer": fewer, "more": more})
