"""Deficiency in rationals."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import transitions as tr
from transitions import channels


@given(st.integers(0, 2**32), st.integers(1, 4), st.booleans())
def test_exact_value_has_an_exact_certificate(plain_program, seed, k, weighted):
    rng = np.random.default_rng(seed)
    E, F = (
        tr.Transition.from_counts(
            rng.integers(0, 4, (n, k)) + np.eye(n, 1), inputs_on="columns", margins=False
        )
        for n in rng.integers(1, 7, 2)
    )
    weights = rng.integers(0, 4, k) + np.eye(k, dtype=int)[0]
    prior = np.array([Fraction(int(w), int(weights.sum())) for w in weights]) if weighted else None
    d = tr.deficiency(E, F, prior, exact=True)

    G, L = d.garbling.fractions, d.witness.fractions
    assert G.min() >= 0 and (G.sum(axis=0) == 1).all() and 0 <= L.min() <= L.max() <= 1
    errors = abs(G @ E.fractions - F.fractions).sum(axis=0) / 2
    risks = [((L * d.prior) @ X.fractions.T).min(axis=0).sum() for X in (E, F)]
    assert d.value == (errors @ prior if weighted else errors.max()) == risks[0] - risks[1]
    floats = prior.astype(float) if weighted else None
    assert float(d) == pytest.approx(plain_program(E.matrix, F.matrix, floats), abs=1e-7)


@pytest.mark.parametrize("k", [2, 3])
def test_1e_30_is_told_from_zero(k):
    tiny = Fraction(1, 10**30)
    source, target = (channels.symmetric(k, Fraction(1, 5) + shift) for shift in (tiny, 0))
    assert tr.deficiency(source, target, exact=True).value == tiny
    assert tr.deficiency(target, source, exact=True).value == 0
    assert not tr.dominates(source, target, exact=True)
    assert tr.dominates(target, source, exact=True)
    assert not tr.dominates(source, target) and tr.dominates(source, target, tol=1e-8)


def test_150_trials_do_not_dominate_151():
    fewer, more = (channels.binomial(n, [Fraction(1, 4), Fraction(3, 4)]) for n in (150, 151))
    assert not tr.dominates(fewer, more, exact=True)
    assert tr.dominates(more, fewer, exact=True)
    assert 0 < tr.deficiency(fewer, more, exact=True).value < 1e-8


def test_sympy_rationals_and_operations_stay_exact():
    coin = tr.Transition(sympy.Matrix([[3, 1], [1, 3]]) / 4)
    assert tr.deficiency(coin, coin.replicate(2), exact=True).value == Fraction(3, 32)
    assert tr.le_cam_distance(coin.joint(coin), coin.replicate(2), exact=True).value == 0
    assert repr(tr.deficiency(coin @ coin, coin, exact=True)).startswith("Deficiency 1/8 ")


def test_floats_are_refused_with_advice():
    exact, rounded = channels.symmetric(2, Fraction(1, 4)), channels.symmetric(2, 0.25)
    for call in (
        lambda: tr.deficiency(exact, rounded, exact=True),
        lambda: tr.deficiency(exact, exact, [0.25, 0.75], exact=True),
        lambda: tr.dominates(rounded, exact, exact=True),
        lambda: tr.compare({"a": exact, "b": rounded}, exact=True),
    ):
        with pytest.raises(ValueError, match="Fraction"):
            call()


def test_a_problem_too_large_for_rationals_is_refused():
    with pytest.raises(tr.TooLargeError, match="floating point"):
        tr.deficiency(channels.symmetric(100, Fraction(1, 3)), channels.identity(100), exact=True)
