"""The steps and the partition searches in lp.features."""

import itertools

import numpy as np
import pytest

from lp.deficiency.certificate import garbling_error, risk_gap
from lp.features import cuts, descent, interior, partitions, reference
from lp.features.simplex import Simplex
from lp.features.steps import Steps
from lp.numerics import highs
from lp.numerics.clock import Clock


@pytest.mark.parametrize("shape", [(7, 3, 2), (12, 2, 5), (9, 11, 3)])
def test_sparse_steps_match_the_programs_in_cvxpy_and_never_rise(draw, shape):
    n, k, z = shape
    E, prior = draw(n, n, k)
    T, simplex, last = draw(1, z, n)[0], Simplex(E, prior), 1.0

    def error(R, T):
        return garbling_error(R, T @ E, E, prior)

    for _ in range(2):  # The second round starts warm.
        R, loss = simplex.decoder(T)
        decoded = error(R, T)
        assert decoded == pytest.approx(error(reference.best_decoder(T, E, prior), T), abs=1e-6)
        assert risk_gap(T @ E, E, loss, prior) == pytest.approx(decoded, abs=1e-9)
        T = simplex.encoder(R)
        assert error(R, T) == pytest.approx(error(R, reference.best_encoder(R, E, prior)), abs=1e-6)
        assert error(R, T) <= decoded + 1e-9 <= last + 2e-9
        last = error(R, T)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_solve_that_highs_gives_up_is_tried_afresh(draw, plain_deficiency, monkeypatch, failures):
    E, prior = draw(0, 9, 4)
    steps, T = Steps(E, prior, 3), draw(1, 3, 9)[0]
    steps.decode(draw(2, 3, 9)[0])
    limits, load = iter([{"simplex_iteration_limit": 0}] * failures), highs.load
    monkeypatch.setattr(
        highs, "load", lambda *a, **options: load(*a, **options, **next(limits, {}))
    )
    assert steps.decode(T).value == pytest.approx(plain_deficiency(T, E, prior), abs=1e-8)


def test_a_partition_that_was_not_solved_proves_nothing(draw, monkeypatch):
    steps = Steps(*draw(0, 5, 3), 2)
    start = steps.decode(partitions.one_hot(np.arange(5) % 2, 2))
    assert cuts.best_partition(steps, start, np.inf)[1]
    monkeypatch.setattr(steps, "_decoder", lambda T: (np.full((5, 2), 0.2), np.zeros((1, 3))))
    assert not cuts.best_partition(steps, start, np.inf)[1]


@pytest.mark.parametrize("seed", range(6))
def test_interior_encoder_step_matches_simplex(draw, seed):
    E, prior = draw(seed, 40, 2 + seed)
    if seed % 2:  # zeros, repeated outcomes, rare outcomes and an unused feature
        E = np.where(E > 0.01, E, 0) + np.eye(40, len(prior))
        E = np.vstack([E, E[:3], np.full((1, len(prior)), 1e-14)])
        E = E[E.any(axis=1)] / E.sum(axis=0)
    simplex = Simplex(E, prior)
    R, _ = simplex.decoder(partitions.one_hot(E.argmax(axis=1) % 4, 4))
    found, best = interior.best_encoder(R, E, prior), simplex.encoder(R)
    assert found.min() >= 0 and np.allclose(found.sum(axis=0), 1)
    errors = [garbling_error(R, T @ E, E, prior) for T in (found, best)]
    assert errors[0] == pytest.approx(errors[1], abs=1e-6)


def test_joint_steps_leave_a_point_where_alternation_stalls(example):
    steps = Steps(example.matrix, np.array([0.5, 0.5]), 2)
    start = steps.decode(partitions.one_hot(np.array([0, 0, 1]), 2))
    stalled = [start, *steps.alternate(start, 0)][-1]
    assert [*steps.refine(stalled, 0)][-1].value < stalled.value - 1e-4


def test_descent_bounds_the_deficiency_closely(draw, plain_deficiency):
    E, prior = draw(0, 15, 4)
    starts = partitions.one_hot(np.random.default_rng(0).integers(3, size=(3, 15)), 3)
    for start, T, bound in zip(starts, *descent.descend(starts, E, prior, Clock()), strict=True):
        assert bound - 3e-3 < plain_deficiency(T, E, prior) <= bound
        assert bound < plain_deficiency(start, E, prior)


@pytest.mark.parametrize(("n", "z"), [(4, 1), (4, 4), (6, 2), (6, 3), (6, 5)])
def test_every_partition_is_listed_once(every_partition, n, z):
    listed = partitions.AllPartitions(np.ones((n, 2)), z)
    expected = sorted(T.argmax(axis=0).tolist() for T in every_partition(n, z))
    assert sorted(listed.labels(i).tolist() for i in range(len(listed))) == expected
    assert partitions.count(n, z) == len(expected)


@pytest.mark.parametrize("seed", range(5))
def test_greedy_merging_matches_a_search_of_all_pairs(draw, seed):
    P = draw(seed, 18, 3)[0]

    def cost(row, rows):  # Merging can bring a block closer to others than either part was.
        return np.abs(row / row.sum() - rows / rows.sum(axis=1, keepdims=True)).sum(axis=1)

    groups = [[x] for x in range(18)]
    while len(groups) > 3:
        pairs = itertools.combinations(groups, 2)
        a, b = min(pairs, key=lambda ab: cost(P[ab[0]].sum(axis=0), P[ab[1]].sum(axis=0)[None]))
        groups = [g for g in groups if g not in (a, b)] + [sorted(a + b)]
    labels = partitions.merge_greedily(P, 3, cost, Clock())
    assert sorted(np.flatnonzero(labels == i).tolist() for i in range(3)) == sorted(groups)


def test_moving_outcomes_ends_where_no_single_move_helps(draw, plain_deficiency):
    E, prior = draw(3, 10, 4)
    steps = Steps(E, prior, 3)
    *_, last = cuts.move_outcomes(steps, steps.decode(partitions.one_hot(np.arange(10) % 3, 3)), 0)
    for x, block in itertools.product(range(10), range(3)):
        T = last.encoder.copy()
        T[:, x] = np.arange(3) == block
        assert plain_deficiency(T, E, prior) >= last.value - 1e-8


def test_a_spent_budget_proves_nothing(draw):
    E, prior = draw(0, 9, 5)
    steps = Steps(E, prior, 3)
    start = steps.decode(partitions.one_hot(np.arange(9) % 3, 3))
    assert not cuts.best_partition(steps, start, 1)[1]
