"""The method that sees the zeros, against the dense program and against closed forms."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.optimize import linprog

from lp.deficiency import Search
from lp.deficiency import sparse as method
from lp.numerics.clock import Clock


def dense_program(E, F, weights):
    """The deficiency from every entry of G and S. The variables are G, S and t."""
    (n, k), m = E.shape, len(F)
    shortfall = [-sparse.kron(sparse.eye_array(m), E.T), -sparse.eye_array(m * k), None]
    errors = [None, sparse.kron(np.ones((1, m)), sparse.eye_array(k)), -np.ones((k, 1))]
    sums = sparse.kron(np.ones((1, m)), sparse.eye_array(n))
    of_S = np.zeros(m * k) if weights is None else np.tile(weights, m)
    return linprog(
        np.r_[np.zeros(m * n), of_S, weights is None],
        sparse.block_array([shortfall, errors]),
        np.r_[-F.ravel(), np.zeros(k)],
        sparse.hstack([sums, sparse.coo_array((n, m * k + 1))]),
        np.ones(n),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    ).fun


def solved(E, F, weights=None, support=None, **goal):
    """A search whose bounds have been worked out again here, from its certificate."""
    search = Search(E, F, weights, **goal)
    method.solve_from(search, support)
    G, weighted = search.garbling.toarray(), search.loss * search.prior
    errors = np.abs(G @ E - F).sum(axis=0) / 2
    risks = [(weighted @ T.T).min(axis=0).sum() for T in (E, F)]
    assert G.min() >= 0 and np.allclose(G.sum(axis=0), 1, rtol=0, atol=1e-13)
    assert abs(search.upper - (errors.max() if weights is None else errors @ weights)) < 1e-13
    assert search.lower <= max(risks[0] - risks[1], 0) + 1e-13
    return search


def table(rng, outcomes, k, density):
    T = rng.exponential(size=(outcomes, k)) * (rng.random((outcomes, k)) < density)
    T[rng.integers(outcomes, size=k), np.arange(k)] += 1
    return T / T.sum(axis=0)


def with_empty_rows(rng, E, F):
    return (np.insert(T, rng.integers(len(T) + 1, size=3), 0, axis=0) for T in (E, F))


def in_parts_that_do_not_touch(rng, E, F):
    n, m = rng.integers(1, 9, 2)
    pairs = (E, table(rng, n, 3, 0.3)), (F, table(rng, m, 3, 0.3))
    return (sparse.block_diag(pair).toarray() for pair in pairs)


def with_entries_near_the_cut(rng, E, F):
    specks = (T + 10 ** rng.uniform(-14, -8, T.shape) for T in (E, F))
    return (T / T.sum(axis=0) for T in specks)


def with_an_outcome_of_every_parameter(rng, E, F):
    return (np.r_[0.9 * T, np.full((1, T.shape[1]), 0.1)] for T in (E, F))


def in_counts(rng, E, F):
    return (rng.multinomial(6, T.T).T / 6 for T in (E, F))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "changed",
    [
        with_empty_rows,
        in_parts_that_do_not_touch,
        with_entries_near_the_cut,
        with_an_outcome_of_every_parameter,
        in_counts,
    ],
)
def test_it_agrees_with_the_dense_program(changed, weighted):
    rng = np.random.default_rng(weighted)
    for _ in range(4):
        (n, m, k), density = rng.integers(1, 25, 3), rng.uniform(0, 0.4)
        E, F = changed(rng, table(rng, n, k, density), table(rng, m, k, density))
        weights = table(rng, E.shape[1], 1, 0.7)[:, 0] if weighted else None  # with zeros
        search = solved(E, F, weights)
        assert search.gap <= 1e-8
        assert search.upper == pytest.approx(dense_program(E, F, weights), abs=3e-8)


def binomials(n, k):
    chances = np.sin(np.linspace(0, np.pi / 2, k)) ** 2
    return [stats.binom.pmf(np.arange(size + 1)[:, None], size, chances) for size in (n, n + 1)]


@pytest.mark.parametrize("shift", [-9, 6])
def test_a_first_band_that_misses_the_optimum_is_widened(shift):
    E, F = binomials(24, 15)
    band = np.abs(np.arange(26)[:, None] - np.arange(25) - shift) <= 1
    search = solved(E, F, support=band)
    assert search.gap <= 1e-8
    assert search.upper == pytest.approx(dense_program(E, F, None), abs=2e-8)


def test_a_support_serves_a_search_on_other_parameters():
    support = method.solve_from(Search(*binomials(100, 20), None, tol=1e-6))
    search = solved(*binomials(100, 200), support=support, tol=1e-6)
    assert search.gap <= 1e-6
    assert search.lower == pytest.approx(0.004805, abs=1e-5)  # the value on the whole interval
    assert search.garbling.nnz < 102 * 101 / 4


def test_a_garbling_far_wider_than_the_first_band_is_found():
    places = np.arange(90)[:, None]
    E, blur = (
        stats.binom.pmf(places[:60] - 2 * np.arange(28), 5, 0.4),
        stats.binom.pmf(places - np.arange(60), 30, 0.5),
    )
    assert solved(E, blur @ E).upper <= 1e-8


@pytest.mark.parametrize("weighted", [False, True])
def test_the_distance_from_perfect_information_is_the_least_risk(weighted):
    k, kept = 200, np.linspace(0.5, 0.9, 200)
    E = np.r_[np.diag(kept), [1 - kept]]  # an erasure, after which one must guess
    weights = np.full(k, 1 / k) if weighted else None
    erased = 1 - kept
    # At the minimax risk t, a guess is θ with chance 1 − t/erased[θ], where that is positive.
    ranked = np.sort(erased)[::-1]
    minimax = (np.arange(k) / np.cumsum(1 / ranked)).max()
    expected = (erased.sum() - erased.max()) / k if weighted else minimax
    assert solved(E, np.eye(k), weights).upper == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_more_outcomes_than_a_dense_matrix_has_room_for(weighted):
    rng = np.random.default_rng(3)
    E, F = table(rng, 9, 6, 0.3), table(rng, 4, 6, 0.3)
    weights = rng.dirichlet(np.ones(6)) if weighted else None
    split = np.repeat(E / 900, 900, axis=0)  # as informative as E
    assert solved(split, F, weights).upper == pytest.approx(dense_program(E, F, weights), abs=2e-8)


def test_a_true_garbling_is_found_to_within_rounding():
    rng = np.random.default_rng(4)
    E, G = table(rng, 80, 70, 0.03), table(rng, 60, 80, 0.03)
    assert solved(E, G @ E, threshold=4e-13).upper <= 4e-13


def test_a_garbling_that_is_unique_comes_without_specks():
    rng = np.random.default_rng(5)
    E, order = (np.eye(40) + table(rng, 40, 40, 0.1)) / 2, rng.permutation(40)
    assert np.array_equal(solved(E, E[order]).garbling.toarray(), np.eye(40)[order])


def test_bounds_found_before_an_interrupt_are_kept():
    class Impatient(Clock):
        ticks = 0

        def tick(self, steps=0, gap=None):
            self.ticks += 1
            if self.ticks == 6:
                raise KeyboardInterrupt

    search = Search(*binomials(60, 30), None, clock=Impatient())
    with pytest.raises(KeyboardInterrupt):
        method.solve(search)
    assert 1e-8 < search.gap < 1e-2
    assert search.lower <= solved(*binomials(60, 30)).upper <= search.upper
