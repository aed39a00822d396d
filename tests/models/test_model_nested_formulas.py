"""Formulas with a kink inside a kink, or that reach the end of a function's domain."""

import numpy as np
import pytest
import sympy
from sympy import Abs, Max, Min, Piecewise

import transitions as tr
from lp.models.balls import Enclosure

p, q = sympy.symbols("p q")


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        (Max(0, 1 - 2 * Abs(p - 0.375)), lambda x: np.maximum(0, 1 - 2 * abs(x - 0.375))),
        (Min(1, Max(0, 3 * p - 1)), lambda x: (3 * x - 1).clip(0, 1)),
        (Abs(2 * Abs(2 * p - 1) - 1), lambda x: abs(2 * abs(2 * x - 1) - 1)),
        (Max(Min(p, 1 - p), Abs(p - 0.25)), lambda x: np.fmax(np.fmin(x, 1 - x), abs(x - 0.25))),
        (
            Piecewise((Abs(p - 0.5), Abs(p - 0.5) < 0.3), (0.3, True)),
            lambda x: np.fmin(abs(x - 0.5), 0.3),
        ),
        (sympy.asin(sympy.sqrt(p)) * 2 / sympy.pi, lambda x: np.arcsin(x**0.5) * 2 / np.pi),
        (sympy.acos(2 * p - 1) / sympy.pi, lambda x: np.arccos(2 * x - 1) / np.pi),
        (sympy.sech(3 * p), lambda x: 1 / np.cosh(3 * x)),
    ],
)
def test_formulas_have_their_values_and_bounds(formula, values):
    model, x = tr.Model([formula, 1 - formula], {p: (0, 1)}), np.linspace(0, 1, 65)
    assert model.at(x).matrix[0] == pytest.approx(values(x))
    d = tr.deficiency(tr.Model([1], {p: (0, 1)}), model)
    half_range = np.ptp(values(np.linspace(0, 1, 2**16 + 1))) / 2
    assert d.proved and d.lower - 1e-4 <= half_range <= d.upper


def test_a_parameter_may_be_the_exponent_of_a_base_that_reaches_zero():
    box = {p: (0, 1), q: (1, 2)}
    d = tr.deficiency(tr.Model([1], box), tr.Model([p**q, 1 - p**q], box))
    assert d.proved and d.converged and d.lower <= 0.5 <= d.upper
    least, most, *_ = Enclosure([p**q], [p, q], True).ranges(*np.array([[[0, 1]], [[0.5, 2]]]))
    assert least <= 0 and 0.5 <= most < 1
    for formula, other in [(p**q, {q: (-1, 1)}), ((p - 0.5) ** q / 2, {})]:
        with pytest.raises(ValueError, match="no distribution"):
            tr.Model([formula, 1 - formula], box | other)


def test_an_arcsine_that_is_undefined_between_the_knots_is_refused():
    formula = sympy.asin(0.5 + sympy.exp(-(((p - 0.31371) * 10**4) ** 2))) / 2
    with pytest.raises(ValueError, match=r"at p = 0.313.* is not defined"):
        tr.Model([formula, 1 - formula], {p: (0, 1)})


def test_a_steep_logistic_converges_as_it_is_usually_written():
    chance = sympy.exp(p * q) / (1 + sympy.exp(p * q))
    item = tr.Model([chance, 1 - chance], {p: (-10, 10), q: (0, 5)})
    d = tr.deficiency(item, item.replicate(2))
    assert d.converged and d.lower <= 0.25 <= d.upper + 1e-9  # as for one toss against two
    odds = [sympy.exp(p), sympy.exp(p * q), 2]
    softmax = tr.Model([x / sum(odds) for x in odds], {p: (-1, 1), q: (0, 2)})
    expected = np.array([np.exp(0.5), np.exp(0.75), 2])
    assert softmax.at([(0.5, 1.5)]).matrix[:, 0] == pytest.approx(expected / expected.sum())
