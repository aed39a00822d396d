"""The searches that optimise: counterexamples that random cases miss, and best constants."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume
from scipy.special import rel_entr

import transitions as tr
from transitions.theorems import find_counterexample, maximise, strategies

OPTIONS = {"rng": 0, "time_limit": None}


def worth_of_a_copy(E):
    return tr.deficiency(E, E.replicate(2)).value


def kl_and_tv(E):
    P, Q = E.matrix.astype(float).T[:2]
    return rel_entr(P, Q).sum(), np.abs(P - Q).sum() / 2


@pytest.mark.slow
def test_a_copy_can_be_worth_more_than_a_quarter():
    found = find_counterexample(lambda E: worth_of_a_copy(E) <= 1 / 4, **OPTIONS)
    E = found.counterexample["E"]
    assert found.exact and tr.deficiency(E, E.replicate(2), exact=True).value > Fraction(1, 4)


def test_extreme_cases_are_tried():
    def claim(E, F):
        return tr.deficiency(E, F).value <= 2 / 3

    found = find_counterexample(claim, max_size=4, cases=150, **OPTIONS)
    assert found.exact
    assert tr.deficiency(*found.counterexample.values(), exact=True).value > Fraction(2, 3)


@pytest.mark.slow
def test_a_violation_that_needs_a_tiny_entry():
    def reverse_pinsker(E):
        kl, tv = kl_and_tv(E)
        assume(kl < math.inf)
        return kl <= 10 * tv

    kl, tv = kl_and_tv(find_counterexample(reverse_pinsker, **OPTIONS).counterexample["E"])
    assert 10 * tv < kl < math.inf


def test_a_premise_keeps_the_confirmation_exact():
    def claim(E, F):
        assume(not tr.dominates(E, F))
        return tr.dominates(F, E)

    assert find_counterexample(claim, **OPTIONS).exact


def pinsker(E):
    kl, tv = kl_and_tv(E)
    return tv**2 / kl


@pytest.mark.parametrize(
    ("function", "options", "constant"),
    [
        (worth_of_a_copy, {"E": strategies.transitions(inputs=2), "cases": 1000}, 3 - 2 * 2**0.5),
        pytest.param(worth_of_a_copy, {}, 2 - 3**0.5, marks=pytest.mark.slow),
        (pinsker, {}, 0.5),
    ],
)
def test_best_constants(function, options, constant):
    found = maximise(function, **OPTIONS, **options)
    assert constant - 1e-3 <= found.value <= constant + 1e-6
    assert function(**found.arguments) == pytest.approx(found.value, abs=1e-7)
    assert found.finished and "lower bound" in repr(found)


def test_a_rational_maximum_is_exact():
    found = maximise(lambda E, F: tr.deficiency(E, F).value, cases=200, **OPTIONS)
    assert found.exact == Fraction(2, 3)  # the Bayes error of guessing among three


def test_out_of_time_it_returns_the_best_so_far():
    found = maximise(lambda E: tr.contraction(E), time_limit=0, rng=0)
    assert not found.finished and found.value == pytest.approx(tr.contraction(found.arguments["E"]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda E: True, "must return a number"),
        (lambda E: math.nan, "No case met"),
        (3, "function"),
    ],
)
def test_bad_input(function, message):
    with pytest.raises(ValueError, match=message):
        maximise(function, cases=20, **OPTIONS)
