"""Transitions that hold symbols, against the same operations on numbers."""

import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy

import transitions as tr
from transitions import channels as C

t, s = sympy.symbols("t s")
AT = {t: Fraction(1, 5), s: Fraction(2, 7)}


@pytest.mark.parametrize(
    "make",
    [
        lambda t, s: C.erasure(list("abc"), t) @ C.symmetric(list("cab"), s),
        lambda t, s: C.binary_flips(t, s).joint(C.symmetric(2, Fraction(1, 3))),
        lambda t, s: C.pair_flips(3, t).tensor(C.binary_flips(s, 0)),
        lambda t, s: C.binomial(2, [0, t, s]).replicate(2),
        lambda t, s: C.binary_flips(t, s).joint(C.binary_flips(t, s)).reduce(),
        lambda t, s: C.erasure(2, t).posterior([s, 1 - s]),
        lambda t, s: C.partial_labels(3, t).restrict([2, 0]),
        lambda t, s: C.randomized_response(3, ratio=1 / t),
        lambda t, s: C.truncated_geometric(3, ratio=1 / s),
        lambda t, s: tr.mixture([C.identity(2), C.binary_flips(t, 0)], [s, 1 - s]),
        lambda t, s: tr.mixture([C.identity(2), C.erasure(2, t)], revealed=True),
        lambda t, s: tr.Transition.from_rows([[t, 1 - t], [s * t, 1 - s * t], [0, 1]]),
    ],
)
def test_substitution_commutes_with_every_operation(make):
    symbolic = pickle.loads(pickle.dumps(make(t, s)))
    assert symbolic.free_symbols and symbolic == make(t, s)
    assert symbolic.subs(AT).is_exact and symbolic.subs(AT) == make(*AT.values())


def test_application_and_partial_substitution():
    T = C.binary_flips(t, s)
    assert sympy.expand((T @ [t, 1 - t])[0] - (t * (1 - t) + s * (1 - t))) == 0
    assert T.subs({"t": s}) == C.symmetric(2, s) != C.symmetric(2, t)
    assert T.subs({t: s, s: t}) == C.binary_flips(s, t)
    assert not T.subs({t: 0.25, s: 0}).is_exact
    assert C.randomized_response(2, t).subs({t: 1}).matrix[0, 0] == pytest.approx(0.7310585786)


@pytest.mark.parametrize(
    "call",
    [
        lambda T: T.matrix,
        lambda T: T.fractions,
        lambda T: T.sample(0),
        lambda T: tr.deficiency(T, C.identity(2), exact=True),
        lambda T: tr.dominates(C.identity(2), T),
        lambda T: tr.compare({"a": T, "b": T}),
        lambda T: tr.bayes_risk(T, tr.Loss.zero_one(2)),
        tr.mutual_information,
    ],
)
def test_a_numerical_call_asks_for_subs(call):
    with pytest.raises(ValueError, match=r"subs\(\{t: "):
        call(C.erasure(2, t))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: C.erasure(2, t).subs({t: 2}), "cannot be negative"),
        (lambda: C.erasure(2, t).subs({s: 0.5}), "it holds 't'"),
        (lambda: C.erasure(2, t).subs({sympy.Symbol("t", positive=True): 0.5}), "assumptions"),
        (lambda: C.erasure(2, t).subs({t: "1/2"}), "a number or an expression"),
        (lambda: C.randomized_response(2, ratio=t).subs({t: -1}), "finite real"),
        (lambda: tr.Transition([[t, 0], [t, 1]]), r"sums to 2\*t"),
        (lambda: C.symmetric(3, t).replicate(400), "limit"),
        (lambda: tr.Loss([[t, 0]]), "subs"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_display():
    assert "4/5" in repr(C.symmetric(3, Fraction(1, 5)))
    assert "1/10" in C.symmetric(3, Fraction(1, 5))._repr_html_()
    assert "1/3" in repr(tr.Loss([[Fraction(1, 3), 0]]))
    latex = C.symmetric(["a", r"}\input{x", "$"], t)._repr_latex_()
    assert r"\frac{t}{2}" in latex and r"\input" not in latex and latex.count("$") == 2


@pytest.mark.parametrize("value", [Decimal("0.1"), np.float32(0.1), np.float16(0.1), np.int64(1)])
def test_subs_takes_a_number_as_a_channel_would(value):
    t = sympy.Symbol("t")
    given, direct = tr.channels.symmetric(3, t).subs({t: value}), tr.channels.symmetric(3, value)
    assert given.is_exact == direct.is_exact
    np.testing.assert_allclose(given.matrix, direct.matrix, rtol=1e-15)
