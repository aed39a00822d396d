"""Formulas in a symbol, against closed forms and against exact solves at points."""

import math
import pickle
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_poly
from sympy import Rational as R

import transitions as tr
from lp.parametric import Covering
from lp.parametric.functions import VARIABLE
from lp.parametric.roots import Real, Span, negative_cell, real_roots

C, t, x, HALF = tr.channels, sympy.Symbol("t"), sympy.Symbol("x"), R(1, 2)


def binomials(n, chances):
    return C.binomial(n, chances), C.binomial(n + 1, chances)


def exact(source, target, point, prior=None):
    if isinstance(prior, list):
        prior = [sympy.sympify(p).subs(t, point) for p in prior]
    return tr.deficiency(source.subs({t: point}), target.subs({t: point}), prior, exact=True).value


def family(rng, n, k):
    """Small whole numbers, so that ties and zeros are common; lines, or ratios of them."""
    a, b = (rng.integers(0, 4, (n, k)) + (np.arange(n) == rng.integers(n))[:, None] for _ in "ab")
    a, b = a.astype(object), b.astype(object)
    if rng.random() < 0.5:
        return tr.Transition((1 - t) * a / a.sum(axis=0) + t * b / b.sum(axis=0))
    weights = (1 - t) * a + t * b
    return tr.Transition(weights / weights.sum(axis=0))


@pytest.fixture(scope="module")
def cubic():
    return tr.deficiency_formula(*binomials(2, [t, HALF, 1 - t]), (t, 0, HALF))


@pytest.mark.parametrize(
    ("pair", "values", "ends", "zeros"),
    [
        (
            lambda: (C.erasure(3, t), C.symmetric(3, R(1, 5))),
            [0, (10 * t - 3) / 15],
            [R(3, 10), 1],
            sympy.Interval(0, R(3, 10)),
        ),
        (
            lambda: (C.symmetric(3, t), C.erasure(3, HALF)),
            [t / 2, (2 - t) / 4],
            [R(2, 3), 1],
            sympy.FiniteSet(0),
        ),
        (lambda: binomials(1, [0, t, 1]), [t * (1 - t)], [1], sympy.FiniteSet(0, 1)),
        (
            lambda: binomials(3, [t, 1 - t]),
            [3 * t**2 * (1 - t) ** 2 * (1 - 2 * t)],
            [HALF],
            sympy.FiniteSet(0, HALF),
        ),
        (
            lambda: binomials(2, [t, HALF, 1 - t]),
            [(1 - t) ** 2 * (1 - 2 * t) / (2 * (2 * t**2 - 4 * t + 3)), t * (1 - t) * (1 - 2 * t)],
            [sympy.CRootOf(4 * x**3 - 8 * x**2 + 7 * x - 1, 0), HALF],
            sympy.FiniteSet(HALF),
        ),
    ],
)
def test_known_formulas(pair, values, ends, zeros):
    f = tr.deficiency_formula(*pair(), (t, 0, ends[-1]))
    assert [piece.high for piece in f.pieces] == ends and f.dominance == zeros
    assert all(sympy.cancel(p.value - v) == 0 for p, v in zip(f.pieces, values, strict=True))
    assert f.converged and f.verify() and isinstance(f.formula, sympy.Piecewise)
    assert f.formula.subs(t, 2) is sympy.nan


@pytest.mark.parametrize("seed", range(9))
def test_random_families_agree_with_exact_solves(seed):
    rng = np.random.default_rng(seed)
    n, m, k = rng.integers(2, 4, 3)
    source, target = family(rng, n, k), family(rng, m, k)
    prior = [None, "uniform", [t, 1 - t, 0][:k]][seed % 3]
    f = tr.deficiency_formula(source, target, (t, 0, 1), prior)
    assert f.verify()
    breaks = [part.high for piece in f.pieces for part in piece.parts if part.high.is_Rational]
    for point in [0, *breaks, *(R(int(i), 101) for i in rng.integers(1, 101, 3))]:
        assert f.formula.subs(t, point) == exact(source, target, point, prior)
        assert f.at(point).verify() == (f.formula.subs(t, point),) * 2


def test_a_merged_piece_has_one_proof_from_end_to_end(cubic):
    assert max(len(piece.parts) for piece in cubic.pieces) > 1
    for point in (R(i, 24) for i in range(13)):
        piece = next(p for p in cubic.pieces if point <= p.high)
        E, F, G = (T.subs({t: point}) for T in (cubic.source, cubic.target, piece.garbling))
        loss = np.array(piece.witness.subs(t, point)) * [p.subs(t, point) for p in piece.prior]
        risks = [(loss @ T.fractions.T).min(axis=0).sum() for T in (E, F)]
        error = abs((G @ E).fractions - F.fractions).sum(axis=0).max() / 2
        assert error == risks[0] - risks[1] == piece.value.subs(t, point)


def test_verify_needs_no_solver_and_survives_pickling(cubic, monkeypatch):
    monkeypatch.delattr("lp.parametric.vertex.optimum")
    copy = pickle.loads(pickle.dumps(cubic))
    assert copy.verify() and copy.formula == cubic.formula


def test_verify_refuses_false_proofs(cubic):
    first, second = cubic.pieces
    head, *rest = first.parts
    G = head.garbling.to_frame().to_numpy()
    # Negative only within 1e-15 of a point, where no sample would look.
    dip = (t - R(1, 997)) ** 2 - R(1, 10**30)
    late = R(1, 5)

    def changed(part, **changes):
        return SimpleNamespace(**part.__getstate__() | changes)

    def with_head(**changes):
        return replace(first, parts=(changed(head, **changes), *rest)), second

    def with_column(*entries):
        column = np.array([*entries, 1 - sum(entries), 0, 0], dtype=object)[:, None]
        return with_head(garbling=tr.Transition(np.hstack([column, G[:, 1:]])))

    moved = replace(first, high=late, parts=(*first.parts[:-1], changed(rest[-1], high=late)))
    for pieces, message in [
        ((replace(first, value=first.value - t / 10**30), second), "errs by more"),
        ((replace(first, value=first.value + t / 10**30), second), "witness does not show"),
        ((first,), "do not cover the interval"),
        ((first, first, second), "overlap"),
        ((replace(first, parts=tuple(rest)), second), "parts do not cover"),
        ((moved, replace(second, low=late)), "Piece 0 is not proved"),
        (with_column(dip), "not stochastic"),
        (with_column(1 / (10**30 * t)), "not stochastic"),
        (with_head(witness=2 * head.witness), r"loss in \[0, 1\]"),
        (with_head(witness=head.witness / 2), "witness does not show"),
        (with_head(witness=head.witness[:2, :]), "wrong shape"),
        (with_head(prior=np.array([1, 0, 0])), "witness does not show"),
        (with_head(prior=np.array([1, 1, 1])), "not a distribution"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(cubic, pieces=pieces).verify()
    with pytest.raises(ValueError, match="not the one that was given"):
        replace(cubic, prior=np.array([1, 0, 0])).verify()


def test_labels_are_matched_and_kept():
    source = tr.Transition([[t, R(1, 4), 1], [1 - t, R(3, 4), 0]], inputs=["a", "b", "c"])
    target = tr.Transition([[1, 0, t], [0, 1, 1 - t]], inputs=["a", "b", "c"], outputs=["x", "y"])
    prior = {"b": R(1, 6), "c": R(1, 3), "a": HALF}
    f = tr.deficiency_formula(source, target.restrict(["c", "a", "b"]), (t, 0, 1), prior)
    assert f.at(Fraction(2, 7)).value == exact(source, target, R(2, 7), prior)
    assert f.pieces[0].garbling.outputs == ("x", "y")
    assert f.pieces[0].prior.labels == ("a", "b", "c")


def test_a_prior_with_zeros_does_not_show_dominance():
    f = tr.deficiency_formula(C.symmetric(2, R(1, 5)), C.identity(2), (t, 0, 1), [t, 1 - t])
    assert [piece.value for piece in f.pieces] == [t, R(1, 5), 1 - t]
    assert str(f).endswith("at t = 0, 1, on the parameters of positive weight.")


def test_a_value_for_x_leaves_the_breakpoints_alone(cubic):
    f = tr.deficiency_formula(cubic.source.subs({t: x}), cubic.target.subs({t: x}), (x, 0, HALF))
    assert f.pieces[0].garbling.subs({x: R(1, 7)}) == cubic.at(R(1, 7)).garbling


def test_irrational_ends_and_a_double_zero():
    source = tr.Transition([[HALF, HALF], [HALF, HALF]])
    target = tr.Transition([[HALF, HALF + (2 * t**2 - 1) ** 2 / 2], [HALF, 2 * t**2 * (1 - t**2)]])
    f = tr.deficiency_formula(source, target, (t, -sympy.sqrt(3) / 2, sympy.cbrt(HALF)))
    assert f.verify() and len(f.pieces) == 1
    assert f.dominance == sympy.FiniteSet(-sympy.sqrt(2) / 2, sympy.sqrt(2) / 2)


def test_a_piece_too_narrow_for_floats_is_found():
    source, target = C.binary_flips(t, t), C.symmetric(2, HALF - R(1, 10**25))
    f = tr.deficiency_formula(source, target, (t, 0, 1))
    assert f.verify() and [p.high - p.low for p in f.pieces[1:3]] == [R(1, 10**25)] * 2


@pytest.mark.parametrize("point", [fmpq(3, 10), fmpq(1, 10)])
def test_a_sample_on_a_breakpoint(monkeypatch, point):
    inner = Span.inner
    monkeypatch.setattr(
        Span, "inner", lambda s: point if s.low < Real(point) < s.high else inner(s)
    )
    f = tr.deficiency_formula(C.erasure(3, t), C.symmetric(3, R(1, 5)), (t, 0, 1))
    assert f.verify() and [piece.high for piece in f.pieces] == [R(3, 10), 1]


def test_a_poor_starting_basis_is_repaired(monkeypatch, cubic):
    monkeypatch.setattr("lp.parametric.vertex.guessed_basis", lambda *_: [0])
    f = tr.deficiency_formula(cubic.source, cubic.target, (t, 0, HALF))
    assert f.verify() and f.formula == cubic.formula


@pytest.mark.parametrize("bases", [0, 1])
def test_out_of_time_names_the_rest(monkeypatch, cubic, bases):
    fill = Covering._fill
    monkeypatch.setattr(Covering, "_fill", lambda c, point: (fill(c, point), c._clock.stop()))
    with pytest.warns(tr.AccuracyWarning, match=r"Time ran out: .* t in \(0, "):
        f = tr.deficiency_formula(cubic.source, cubic.target, (t, 0, HALF), time_limit=60 * bases)
    assert len(f.pieces) == bases and not f.converged and f.verify()
    assert f.formula.subs(t, 0) is sympy.nan and "not found" in str(f) and "not" in f.to_latex()
    with pytest.raises(ValueError, match="do not cover"):
        replace(f, remaining=()).verify()
    with pytest.raises(ValueError, match="within a piece"):
        f.at(0)


def test_display(cubic):
    assert "t_1 = 0.174685... is a root of 4*t**3 - 8*t**2 + 7*t - 1" in str(cubic)
    assert r"t_{1} \le t \le \frac{1}{2}" in cubic.to_latex() == sympy.latex(cubic)
    assert cubic.to_latex() in cubic._repr_latex_()


@pytest.mark.parametrize(
    ("rate", "interval", "prior", "message"),
    [
        (t, (t, 0, 2), None, "source is not stochastic for t between 1 and 2"),
        ((2 * t - 1) ** 2 - R(1, 10**20), (t, 0, 1), None, "not stochastic"),
        (1 / (100 * t**2), (t, 0, 1), None, "between 0 and 1/10"),
        (t, (t, 0, 1), [2 * t, 1 - 2 * t], "prior is not stochastic"),
        (t * x, (t, 0, 1), None, "one symbol, here t, but source holds 'x'"),
        (t, (sympy.Symbol("t", positive=True), 0, 1), None, "other assumptions"),
        (sympy.exp(-t), (t, 0, 1), None, "not a ratio of polynomials"),
        (sympy.sqrt(2) * t / 2, (t, 0, 1), None, "rational coefficients"),
        (0.25 * t, (t, 0, 1), None, r"float .*sympy.Rational\("),
        (0.25, (t, 0, 1), None, "source holds floats"),
        (t, (t, 0, 1), [0.5, 0.5], "prior holds the float 0.5"),
        (t, (t, 0, 0.3), None, r'sympy.Rational\("0.3"\)'),
        (t, (t, 0, sympy.oo), None, "must be a finite"),
        (t, (t, 0, sympy.pi / 4), None, "algebraic"),
        (t, (t, 0, "1"), None, "must be a finite"),
        (t, (t, 1, 1), None, "low < high"),
        (t, ("t", 0, 1), None, "one sympy Symbol"),
        (t**501, (t, 0, 1), None, "degree 501"),
    ],
)
def test_refusals(rate, interval, prior, message):
    source = tr.Transition([[rate, 0], [1 - rate, 1]])
    with pytest.raises(ValueError, match=message):
        tr.deficiency_formula(source, C.identity(2), interval, prior)


def test_too_large():
    with pytest.raises(tr.TooLargeError):
        tr.deficiency_formula(C.symmetric(50, t), C.identity(50), (t, 0, 1))


def test_roots_and_signs_against_sympy():
    rng = np.random.default_rng(0)
    for _ in range(10):
        a, b = (fmpq_poly([*rng.integers(-5, 6, 4).tolist(), 1]) for _ in "ab")
        p = a * a * b
        expected = sympy.Poly([int(c) for c in p.numer().coeffs()[::-1]], x).intervals(eps=1e-9)
        found = [float(Fraction(str(root.approximately()))) for root in real_roots(p)]
        assert found == pytest.approx([float(low) for (low, _), _ in expected], abs=1e-8)
    span, f = Span(Real(fmpq(0)), Real(fmpq(2))), VARIABLE**2 - 2
    assert negative_cell(f * f, span) is None
    assert negative_cell(f**-1, span) == (span.low, real_roots(f.top)[1])


@pytest.mark.parametrize("roots", [[1, 2], [-(10**9), 3], [R(1, 10**9), R(-1, 7), 5], [-4, 4]])
def test_roots_of_any_size_are_found(roots):
    p = math.prod(((VARIABLE * r.q - r.p) ** 2 * 10**30 - 2 for r in map(R, roots)), start=1)
    found = [float(Fraction(str(x.approximately()))) for x in real_roots(p.top)]
    assert found == pytest.approx(sorted(2 * [float(r) for r in roots]))
