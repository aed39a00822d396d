"""Rational and symbolic input stays so."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import transitions as tr
from transitions import channels

FIFTH = channels.symmetric(3, Fraction(1, 5))
TALL = tr.Transition.from_counts([[7, 1], [2, 9], [3, 1], [1, 6]], inputs_on="columns")
t = sp.Symbol("t", positive=True)


def test_fractions_are_kept():
    assert tr.contraction(FIFTH, exact=True) == Fraction(7, 10)
    assert tr.contraction(channels.identity(1), exact=True) == 0
    corrected = tr.corrected_loss(tr.Loss.zero_one(3), FIFTH)
    assert corrected.fractions[0].tolist() == [Fraction(-2, 7), Fraction(8, 7), Fraction(8, 7)]
    assert "8/7" in repr(corrected)
    wrong = tr.corrected_loss(lambda y, guess: int(y != guess), FIFTH, exact=True)
    assert wrong(1, 0) == Fraction(8, 7)


def test_floats_stay_the_default():
    assert type(tr.contraction(FIFTH)) is float and tr.reconstruction(FIFTH).dtype == float
    assert tr.corrected_loss(tr.Loss.zero_one(3), FIFTH).matrix.dtype == float
    assert not tr.corrected_loss(tr.Loss.zero_one(3), FIFTH, exact=False).is_exact
    assert not tr.corrected_loss(tr.Loss.zero_one(2), TALL, prior=[0.3, 0.7]).is_exact
    many = tr.Loss.zero_one(40), channels.symmetric(40, Fraction(1, 5))
    assert not tr.corrected_loss(*many).is_exact and tr.corrected_loss(*many, exact=True).is_exact
    for call in (tr.contraction, tr.reconstruction):
        with pytest.raises(ValueError, match="holds floats"):
            call(channels.symmetric(3, 0.2), exact=True)


@pytest.mark.parametrize("method", ["least_bound", "least_variance", "pinv"])
@pytest.mark.parametrize(("convex", "prior"), [(False, "uniform"), (True, [1, 0])])
def test_exact_inverses_agree_with_floats(method, convex, prior):
    options = {"method": method, "convex": convex, "prior": prior}
    R = tr.reconstruction(TALL, exact=True, **options)
    assert all(type(entry) is Fraction for entry in R.flat)
    assert (R @ TALL.fractions).tolist() == [[1, 0], [0, 1]]
    assert R.astype(float) == pytest.approx(tr.reconstruction(TALL, **options), abs=1e-6)
    L = [[0, 3], [1, 0]]
    assert (tr.corrected_loss(L, TALL, **options).fractions @ TALL.fractions).tolist() == L


def test_exact_work_sees_what_floats_cannot():
    close = channels.symmetric(2, Fraction(1, 2) - Fraction(1, 10**30))
    assert tr.contraction(close, exact=True) == Fraction(2, 10**30)
    assert (tr.reconstruction(close, exact=True) @ close.fractions).tolist() == [[1, 0], [0, 1]]


def test_a_transition_with_symbols():
    T = channels.erasure(["b", "a"], t)
    entries = sp.Matrix(T.to_frame().to_numpy())
    assert (tr.reconstruction(T) @ entries).applyfunc(sp.cancel) == sp.eye(2)
    assert tr.contraction(T) == abs(t - 1)
    for cost in (5, sp.Symbol("cost")):
        loss = pd.DataFrame({"a": [cost, 0], "b": [0, 1]})
        corrected = tr.corrected_loss(loss, T, prior={"a": Fraction(1, 4), "b": Fraction(3, 4)})
        assert (corrected @ entries).applyfunc(sp.cancel) == sp.Matrix([[0, cost], [1, 0]])
    is_a = tr.corrected_loss(lambda y: int(y == "a"), T)
    assert sp.cancel(is_a("a") * (1 - t) + is_a("missing") * t) == 1
    with pytest.raises(ValueError, match="subs"):
        tr.labels.regret_upper_bound(T, 10)


def test_irrational_numbers_are_not_rounded():
    r = 1 / sp.sqrt(2)
    assert sp.simplify(tr.contraction(sp.Matrix([[r, 0], [1 - r, 1]])) - r) == 0


def test_a_program_too_large_for_the_default_gives_the_least_variance():
    T = channels.partial_labels(12, 0.1)
    assert np.array_equal(tr.reconstruction(T), tr.reconstruction(T, method="least_variance"))
    y = np.arange(600) % 12
    observed, X = T.sample(y, rng=0), np.eye(12)[y]
    assert tr.MeanClassifier("linear", corruption=T).fit(X, observed).predict(X).tolist() == list(y)
