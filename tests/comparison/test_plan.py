"""The plan as a pure function, and the driver that follows it."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import transitions as tr
from lp.deficiency import Search, interior, linear_program, run
from lp.deficiency.plan import METHODS, Shape, planned
from lp.deficiency.sparse import Demand
from lp.numerics.bounds import Bounds, Ending
from transitions.core import operator_of

SHORT_CUTS = {"relabelling", "projection"}
SIZES = 1, 2, 3, 30, 1000, 10**5, 10**8
SHAPES = [
    Shape(*sizes, worst, exact, tol, deciding=not tol)
    for sizes in itertools.product(SIZES, repeat=3)
    for worst, exact, tol in itertools.product((True, False), (True, False), (0, 1e-8, 1e-3))
]


def names(shape):
    return [attempt.method for attempt in planned(shape)]


def test_every_plan_fits_and_repeats_nothing():
    for shape in SHAPES:
        assert len(set(names(shape))) == len(names(shape))
        assert all(METHODS[name].fits(shape) and budget > 0 for name, budget in planned(shape))


def test_no_plan_rests_on_methods_that_may_give_up():
    for shape in SHAPES:
        assert not planned(shape) or set(names(shape)) - SHORT_CUTS - {"aggregated", "polish"}


def test_each_method_gets_only_the_problems_that_it_can_take():
    for shape in SHAPES:
        used = set(names(shape))
        assert used <= {"closed_form", "exact"} if shape.exact else "exact" not in used
        assert shape.k == 2 or "closed_form" not in used
        assert shape.worst or "exchange" not in used


def test_the_goal_does_not_decide_what_is_too_large():
    for shape in SHAPES:
        assert bool(planned(shape)) == bool(planned(shape._replace(tol=1e-8, deciding=False)))


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        (Shape(10**6, 10**6, 2), "closed_form"),
        (Shape(10, 10, 10, exact=True), "exact"),
        (Shape(4, 4, 3), "highs"),
        (Shape(107, 2, 4), "highs"),
        (Shape(300, 300, 10), "interior_point"),
        (Shape(100, 100, 100), "interior_point"),
        (Shape(11, 12, 1001), "exchange"),
        (Shape(11, 12, 1001, worst=False), "interior_point"),
        (Shape(100_000, 20, 10), "aggregated"),
        (Shape(5000, 5000, 10, tol=1e-3), "smoothed"),
        (Shape(30, 30, 10, tol=1e-3), "interior_point"),
        (Shape(10_000, 10_000, 10), "smoothed"),
        (Shape(100, 100, 100, demand=Demand(10**5, 10**7, density=0.05)), "sparse"),
        (Shape(100, 100, 100, demand=Demand(10**6, 10**8, density=0.9)), "interior_point"),
        (Shape(100, 100, 100, demand=Demand(10**6, 3 * 10**8, density=0.4)), "interior_point"),
        (Shape(1000, 1000, 1000, demand=Demand(5 * 10**6, 10**9, density=0.01)), "sparse"),
        (Shape(100, 100, 10**4, demand=Demand(10**7, 10**11, density=0.4)), "exchange"),
    ],
)
def test_the_first_method_after_the_short_cuts(shape, first):
    assert next(name for name in names(shape) if name not in SHORT_CUTS) == first


@pytest.mark.parametrize("shape", [Shape(4, 4, 3), Shape(11, 12, 1001)])
def test_a_favourite_is_rationed_and_the_interior_point_method_follows(shape):
    at = names(shape).index("interior_point")
    assert planned(shape)[at - 1].budget < math.inf


def test_a_method_that_ran_out_of_work_goes_on_if_the_others_fail(monkeypatch, random_pair):
    budgets, solve = [], linear_program.solve

    def slow(search, budget):
        budgets.append(budget)
        return solve(search, budget) if budget == math.inf else Ending.OUT_OF_WORK

    monkeypatch.setattr(linear_program, "solve", slow)
    run(search := Search(*random_pair(4, 4, 3), None))
    assert search.converged and search.method == "interior_point" and len(budgets) == 1
    monkeypatch.setattr(interior, "solve", lambda *_: Ending.FINISHED)
    run(search := Search(*random_pair(4, 4, 3), None))
    assert search.converged and search.method == "highs"


@pytest.mark.parametrize(
    ("goal", "converged"),
    [
        ({}, False),
        ({"tol": 0.11}, True),
        ({"rtol": 0.4}, False),
        ({"rtol": 0.6}, True),
        ({"threshold": 0.1}, True),
        ({"threshold": 0.2}, False),
        ({"threshold": 0.3}, True),
    ],
)
def test_the_holder_keeps_the_best_and_knows_when_it_is_enough(goal, converged):
    bounds = Bounds((0.3, "upper"), (0.2, "lower"), **{"tol": 1e-8} | goal)
    bounds.offer_upper(0.4, "worse")
    bounds.offer_upper(math.nan, "broken")
    bounds.offer_lower(0.1, "worse")
    assert (bounds.above, bounds.below, bounds.converged) == ("upper", "lower", converged)


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("k", [2, 4])
def test_outcomes_of_no_mass_change_nothing(k, exact, prior):
    rng = np.random.default_rng(0)
    counts = [rng.integers(1, 30, (size, k)) for size in (4, 5)]
    padded = [np.insert(x, [0, 2, 2, len(x)], 0, axis=0) for x in counts]
    plain, d = (
        tr.deficiency(*(tr.Transition(x / x.sum(axis=0)) for x in tables), prior, exact=exact)
        for tables in ([x * Fraction(1) if exact else x for x in pair] for pair in (counts, padded))
    )
    assert d.garbling.shape == (9, 8) and d.lower > 0
    assert d.verify() == pytest.approx((plain.lower, plain.upper), abs=1e-12)


def test_the_size_limit_counts_only_what_is_held():
    k = 450  # No dense method takes as many classes.
    shifted = np.roll(np.eye(k), 1, axis=0)
    source, target = (tr.Transition((1 - p) * np.eye(k) + p * shifted) for p in (0.3, 0.1))
    d = tr.deficiency(source, target, "uniform")
    assert d.method == "sparse" and d.verify() == pytest.approx((0.2, 0.2), abs=1e-8)
    assert sparse.issparse(operator_of(d.garbling))
    with pytest.raises(tr.TooLargeError, match="450 parameters"):
        tr.deficiency(*(tr.channels.symmetric(k, p) for p in (0.3, 0.1)), "uniform")
