"""Hundreds of parameters: the exchange method, and Newton systems with blocks of order n."""

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from lp.deficiency import Search, costs, exchange, interior_point, methods, plan, run, simplex
from lp.deficiency.growing import Growing
from lp.deficiency.many_parameters import Folded, OnGarblingSide
from lp.deficiency.program import Dense
from lp.numerics import highs
from lp.numerics.clock import Clock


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


def test_a_round_that_stalls_hands_back_the_whole_problem(monkeypatch):
    tried = []
    monkeypatch.setattr(interior_point, "solve", lambda part: tried.append("interior_point"))
    monkeypatch.setattr(simplex, "solve", lambda part: tried.append("highs"))
    monkeypatch.setattr(Growing, "solve", lambda *_: 0)
    search = Search(*binomials(40, 300), None)
    exchange.rounds(search, budget=1.0)
    assert not search.converged and tried[-1] == "interior_point"
    exchange.rounds(search, budget=np.inf)  # There is no whole problem to fall back on.
    assert tried[-1] == "highs"


def test_highs_gives_way_in_one_round_at_most(monkeypatch, plain_program):
    tried = []
    monkeypatch.setattr(Growing, "solve", lambda _, part, pivots: tried.append(part) or pivots)
    E, F = binomials(3, 90)
    search = Search(E, F, None)
    exchange.rounds(search, budget=1.0)
    assert len(tried) == 1 and search.upper == pytest.approx(plain_program(E, F), abs=1e-7)


def test_a_round_with_nothing_to_add_is_not_solved_again(monkeypatch, plain_program):
    sizes, unwatched = [], interior_point.solve

    def watched(part):
        sizes.append(part.E.shape[1])
        unwatched(part)

    monkeypatch.setattr(interior_point, "solve", watched)
    monkeypatch.setattr(Growing, "solve", lambda *_: 0)
    E, F = (np.tile(T, 12) for T in binomials(3, 7))  # The first round has every column.
    search = Search(E, F, None)
    exchange.rounds(search, budget=1.0)
    assert search.converged and search.upper == pytest.approx(plain_program(E, F), abs=1e-7)
    assert len(sizes) == 1


def test_an_exchange_stops_once_no_method_suits_a_round(monkeypatch):
    tried = []
    monkeypatch.setattr(methods, "ranked", lambda _: ("smoothed",))
    monkeypatch.setattr("lp.deficiency.ranked", methods.ranked)
    monkeypatch.setattr("lp.deficiency.smoothed.solve", tried.append)
    E, F = binomials(3, 90)
    search = Search(E, 0.999 * F.mean(axis=1, keepdims=True) + 0.001 * F, None)
    exchange.rounds(search, budget=np.inf)  # Its gap calls for more than smoothing can give.
    assert not tried and not search.converged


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


@pytest.mark.parametrize("folded", [1, 7, 12])
def test_a_folded_system_has_the_solution_of_the_whole(folded):
    rng = np.random.default_rng(0)
    e = np.r_[np.zeros(3), np.ones(12)]
    s, Y, g = e * rng.uniform(0.1, 5, 15), rng.normal(size=(6, 15)), rng.normal(size=15)
    whole = np.block([[np.diag(s) + Y.T @ Y, -e[:, None]], [e, 0]])
    found = Folded(s, Y, e, np.arange(15) >= 15 - folded).solve(g)
    assert found == pytest.approx(np.linalg.solve(whole, np.r_[g, 0])[:-1], abs=1e-10)


def test_a_small_garbling_for_many_parameters(random_pair, plain_program, certified):
    assert costs.has_small_garbling(3, 4, 130)
    E, F = random_pair(3, 4, 130)
    d = tr.deficiency(E, F, method="interior_point")
    assert certified(d) == pytest.approx(plain_program(E, F), abs=1e-7)


@pytest.mark.parametrize("shape", [(6, 24, 683), (39, 8, 895), (3, 17, 856)])
def test_small_blocks_reach_the_full_accuracy_unaided(shape, random_pair):
    search = Search(*random_pair(*shape), None)
    interior_point.iterate(Dense(search, OnGarblingSide))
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


@pytest.mark.parametrize("shape", [(4, 5, 40), (2, 3, 604)])  # The second starts coarsely.
@pytest.mark.parametrize("kind", KINDS)
def test_the_dual_program_alone_gives_both_bounds(kind, shape, random_pair, plain_program):
    E, F = awkward(kind, *random_pair(*shape))
    prior = np.arange(shape[2]) % 4 / (1.5 * shape[2])  # with zeros
    search = Search(E, F, prior)
    solution = simplex._by_dual(search, simplex.program(E, F, prior), np.inf)
    search.offer_solution(*simplex.unpack(*solution, E, F))
    assert search.converged and search.upper == pytest.approx(plain_program(E, F, prior), abs=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_growing_program_solves_each_size(kind, random_pair, plain_program):
    E, F = awkward(kind, *random_pair(4, 5, 40))
    growing = Growing(4, 5)
    for k in (1, 8, 9, 9, 40):
        search = Search(E[:, :k], F[:, :k], None)
        growing.solve(search, 10_000)
        assert search.converged
        assert search.upper == pytest.approx(plain_program(search.E, search.F), abs=1e-7)


def test_a_growing_program_goes_on_from_its_basis(random_pair):
    E, F = random_pair(6, 7, 21)
    growing = Growing(6, 7)
    growing.solve(Search(E[:, :20], F[:, :20], None), 10_000)
    warm, cold = (x.solve(Search(E, F, None), 10_000) for x in (growing, Growing(6, 7)))
    assert warm < cold / 3


@pytest.mark.parametrize(("pivots", "seconds"), [(0, None), (3, None), (10_000, 0)])
def test_a_growing_program_that_is_stopped_can_go_on(pivots, seconds, random_pair, plain_program):
    E, F = random_pair(6, 7, 20)
    growing, truth = Growing(6, 7), plain_program(E, F)
    growing.solve(Search(E[:, :5], F[:, :5], None), 10_000)
    growing.solve(stopped := Search(E, F, None, clock=Clock(seconds)), pivots)
    assert not stopped.converged and stopped.lower <= truth <= stopped.upper
    growing.solve(search := Search(E, F, None), 10_000)
    assert search.converged and search.upper == pytest.approx(truth, abs=1e-7)


def test_a_growing_program_survives_a_run_with_no_solution(monkeypatch, random_pair):
    monkeypatch.setattr(highs, "run", lambda *_: (np.empty(0), np.empty(0)))
    search = Search(*random_pair(6, 7, 20), None)
    before = search.lower, search.upper
    Growing(6, 7).solve(search, 10_000)
    assert (search.lower, search.upper) == before


def test_thin_tails_cost_the_dual_program_few_pivots():
    thetas, prior = np.linspace(-2, 2, 1000), np.full(1000, 1e-3)
    E, F = (
        np.diff(stats.norm.cdf(np.r_[-np.inf, edges, np.inf][:, None] - thetas), axis=0)
        for edges in ([-5], [-6, 6])
    )
    search = Search(E, F, prior)
    solution = simplex._by_dual(search, simplex.program(E, F, prior), most=100)
    search.offer_solution(*simplex.unpack(*solution, E, F))
    assert search.converged


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_plan_reads_awkward_tables(kind, prior, random_pair, plain_program, certified):
    E, F = awkward(kind, *random_pair(5, 6, 60))
    weights = prior and np.full(60, 1 / 60)
    assert np.isfinite(costs.features(Search(E, F, weights).shape)).all()
    expected = plain_program(E, F, weights)
    assert certified(tr.deficiency(E, F, prior)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("weights", [None, np.full(200, 1 / 200)])
def test_highs_gives_way_when_it_was_wrongly_put_first(weights, random_pair, monkeypatch):
    monkeypatch.setattr(costs, "interior_point", lambda _: 1e-4)
    monkeypatch.setattr(costs, "_multiple", lambda _, name: 1 if name == "exchange" else 0.1)
    fields = vars(methods.METHODS["interior_point"]) | {"cost": costs.interior_point}
    monkeypatch.setitem(methods.METHODS, "interior_point", methods.Method(**fields))
    pivots, unwatched = [], highs.run

    def watched(model, clock):
        solution = unwatched(model, clock)
        pivots.append(model.getInfo().simplex_iteration_count)
        return solution

    monkeypatch.setattr(highs, "run", watched)
    search = Search(*random_pair(6, 7, 200, seed=41), weights)
    assert plan(search)[-3:] == ["highs", "interior_point", "highs"]
    run(search, plan(search))
    assert search.converged and search.method == "interior_point"
    assert len(pivots) == 1 and pivots[0] < 20


def test_more_parameters_than_the_interior_point_method_takes(certified):
    d = tr.deficiency(*binomials(10, 100_001))
    assert d.method == "exchange" and certified(d) == pytest.approx(0.0451818, abs=2e-7)


def test_more_parameters_than_any_method_takes_whole(certified):
    E, F = binomials(20, 50_001)
    assert plan(Search(E, F, None))[-1] == "exchange"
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
