from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given

import transitions as tr
from transitions.theorems import find_counterexample, strategies


@given(strategies.transitions(), strategies.losses(), strategies.priors())
def test_objects_of_a_case_are_exact_and_fit_together(E, L, prior):
    assert E.shape[1] == L.shape[1] == len(prior) <= 3
    assert (E.fractions.sum(axis=0) == 1).all() and prior.sum() == 1
    assert L.fractions.min() >= 0 and L.fractions.max() <= 1
    assert max(entry.denominator for entry in E.fractions.flat) <= 27
    assert isinstance(tr.bayes_risk(E, L, prior, exact=True), Fraction)


@given(
    strategies.transitions(inputs=4, outputs="x"),
    strategies.transitions(inputs="x", outputs=(5, 6)),
)
def test_sizes_by_number_name_and_range(T, S):
    assert (S @ T).shape in ((5, 4), (6, 4))


@given(strategies.garbled_pairs(parameters=3))
def test_garbled_pairs_are_ordered(pair):
    assert tr.dominates(*pair, exact=True)


@given(strategies.corruptions(classes=(1, 4), observed=(1, 5)))
def test_corruptions_can_be_undone(T):
    assert sympy.Matrix(T.fractions).rank() == T.shape[1]
    assert np.linalg.cond(T.matrix) <= 200


@given(strategies.priors(size=5, positive=True))
def test_positive_priors(prior):
    assert len(prior) == 5 and prior.min() > 0


def test_strategies_reach_beyond_the_simple_cases():
    for claim in (
        lambda T: T.shape[0] == T.shape[1],
        lambda T: T.matrix.min() == 0,
        lambda T: T.matrix.min() > 0,
    ):
        assert not find_counterexample(
            claim, T=strategies.corruptions(), confirm=False, rng=0
        ).holds


@pytest.mark.parametrize("size", [0, 2.5, (3, 2), (1, 2, 3), (), 1000, [2, 3]])
def test_bad_sizes(size):
    with pytest.raises(ValueError, match="outputs must be"):
        strategies.transitions(outputs=size)


def test_a_corruption_needs_enough_labels():
    with pytest.raises(ValueError, match="at least 3 observed labels"):
        find_counterexample(lambda T: True, T=strategies.corruptions(classes=3, observed=2))
