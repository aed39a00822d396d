"""No verdict between models is wrong, and no proof rests on numbers that are."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import stats

import transitions as tr
from transitions.models import binomial, exponential, laplace, linear_normal, normal, poisson
from transitions.models._certificate import Pair, Terms

p, q = sympy.symbols("p q")
UNIT, HALF_LINE = (0, 1), (0, np.inf)
GAPS = [Fraction(1, 10**digits) for digits in (30, 20, 15, 12, 9, 6, 3, 1)]


def three(theta):
    return stats.binom(3, theta)


def wide(theta):
    return stats.norm(theta, 2)


def quietly(*pair, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tr.AccuracyWarning)
        return tr.dominates(*pair, **options)


def test_theory_and_refutations_need_no_tol():
    assert tr.dominates(poisson(3, HALF_LINE), poisson(2, HALF_LINE)) is True
    assert tr.dominates(poisson(2, HALF_LINE), poisson(3, HALF_LINE)) is False
    assert tr.dominates(normal(1.002, (-1, 1)), normal(1, (-1, 1))) is False
    assert tr.dominates(binomial(10**15), binomial(10**15 + 1)) is False
    assert tr.dominates(tr.Model(three, UNIT), binomial(4)) is False
    assert tr.dominates(tr.Model(wide, UNIT), tr.Model(wide, UNIT)) is True


@pytest.mark.slow
def test_tol_makes_the_claim_approximate():
    assert tr.dominates(binomial(3), binomial(4), tol=0.2) is True
    assert tr.dominates(normal(1.002, (-1, 1)), normal(1, (-1, 1)), tol=1e-3) is True
    assert tr.dominates(tr.Model(three, UNIT, curvature=24), binomial(2), tol=1e-6) is True
    assert tr.dominates(normal(1, UNIT), laplace(0.2, UNIT), tol=1e-9) is False


def spike(theta):
    return stats.bernoulli(np.exp(-(((theta - 0.31371) / 1e-4) ** 2)))


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        (binomial(0), tr.Model(spike, UNIT), {}, "upper bound is not proved"),
        (binomial(0), tr.Model(spike, UNIT), {"tol": 0.01}, "upper bound is not proved"),
        (tr.Model(wide, UNIT), binomial(2), {}, "lower bound is not proved"),
        (poisson(1, UNIT).joint(poisson(1, UNIT)), poisson(1.5, UNIT), {}, "Give tol"),
        (binomial(3), poisson(9, UNIT), {"time_limit": 0}, "longer time_limit"),
    ],
)
def test_what_is_not_proved_is_none(source, target, options, message):
    with pytest.warns(tr.AccuracyWarning, match=message):
        assert tr.dominates(source, target, **options) is None


def test_rare_events_are_not_equivalent():
    models = {"events": poisson(1000, (0, 0.003)), "trials": binomial(1000, (0, 0.003))}
    assert tr.compare(models).relation("events", "trials") == "incomparable"
    d = tr.le_cam_distance(*models.values())
    assert (d.forward.value, d.backward.value) == pytest.approx((0.000339, 0.0000398), rel=0.02)


def ordered_pairs(rng, gap):
    """Pairs of which the first is strictly the better, by a margin that shrinks with the gap."""
    scale, n = Fraction(int(rng.integers(1, 30)), 10), int(rng.integers(1, 4))
    yield normal(scale, UNIT), normal(scale * (1 + gap), UNIT)
    yield laplace(scale, UNIT), laplace(scale * (1 + gap), UNIT)
    yield poisson(scale * (1 + gap), UNIT), poisson(scale, UNIT)
    X = rng.integers(-5, 6, (4, 2)).tolist()
    yield linear_normal([*X, [1, 0], [gap, gap]]), linear_normal([*X, [1, 0]])

    def coin(flip):
        heads = flip + (1 - 2 * flip) * (p * q + p) / 2
        return tr.Model([heads, 1 - heads], {p: UNIT, q: UNIT}).replicate(n)

    flip = Fraction(int(rng.integers(3)), 10)
    yield coin(flip), coin(flip + gap)
    erased = tr.channels.erasure(n + 1, gap) @ binomial(n)
    yield binomial(n), erased


@pytest.mark.parametrize("gap", GAPS, ids=float)
def test_rational_input_is_decided_exactly(gap):
    for better, worse in ordered_pairs(np.random.default_rng(gap.denominator % 97), gap):
        assert tr.dominates(better, worse) is True and tr.dominates(worse, better) is False


@pytest.mark.parametrize("gap", GAPS[::2], ids=float)
def test_no_verdict_is_wrong_where_only_bounds_are_known(gap):
    def coin(flip):
        heads = flip + (1 - 2 * flip) * sympy.sin(p) ** 2
        return tr.Model([heads, 1 - heads], {p: (0.2, 1)})

    better, worse = coin(Fraction(1, 10)), coin(Fraction(1, 10) + gap)
    assert quietly(better, worse) is not False
    assert quietly(worse, better) in ([False] if gap >= 1e-9 else [False, None])


def test_true_garblings_in_floats_dominate():
    rng = np.random.default_rng(0)
    G = rng.dirichlet(np.ones(3), 4).T
    formulas = G @ [sympy.binomial(3, k) * p**k * (1 - p) ** (3 - k) for k in range(4)]
    assert tr.dominates(binomial(3), tr.Model(list(formulas), {p: UNIT})) is True
    assert tr.dominates(normal(1, UNIT).replicate(2), normal(0.5**0.5, UNIT)) is True
    X = rng.normal(size=(5, 3))
    turned = linear_normal(np.linalg.qr(rng.normal(size=(5, 5)))[0] @ X)
    assert tr.dominates(turned, linear_normal(X)) and tr.dominates(linear_normal(X), turned)


def test_the_rank_of_a_design_is_exact():
    X = np.vander(2000.0 + np.arange(4), 4)
    assert tr.deficiency(linear_normal(X[:3]), linear_normal(X, 10)).verify() == (1, 1)
    assert tr.dominates(linear_normal(X), linear_normal(X[:3])) is True


@pytest.mark.parametrize(
    "design",
    [np.vander(2000.0 + np.arange(5), 5), np.diag([1e-300, 1e-90, 1, 1e50, 1e99]) + 1e-310],
)
def test_an_ill_conditioned_design(design):
    d = tr.deficiency(linear_normal(design), linear_normal(design, 0.5))
    assert (d.lower, d.upper) == pytest.approx((0.704931, 0.704931), abs=5e-7)


def test_designs_of_extreme_scale():
    faint, sharp = linear_normal([[1e-100]], 1e100), linear_normal([[1e100]], 1e-100)
    assert tr.deficiency(faint, sharp).lower > 1 - 1e-12 and tr.deficiency(sharp, faint).upper == 0
    # One direction must not hide another that is 1e200 times less sharp.
    d = tr.deficiency(linear_normal(np.eye(2)), linear_normal(np.diag([1e100, 2])))
    assert d.lower > 1 - 1e-12


INEXACT = tr.Model(lambda t: stats.betabinom(1, 1e12 * t, 1e12 * (1 - t)), (0.2, 0.8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tr.deficiency(INEXACT, binomial(3, (0.2, 0.8)), {0.2: 0.5, 0.8: 0.5}), "sum of 1"),
        (lambda: INEXACT.bin([0]).at([0.2, 0.8]), "sum of 1"),
        (
            lambda: tr.deficiency(tr.Model(lambda t: stats.vonmises(2, t), UNIT), binomial(1)),
            "cdf fails to rise",
        ),
        (lambda: tr.Model(stats.geom, (1e-5, 1e-4)).at([1e-5]), "too many outcomes"),
        (lambda: tr.Model(stats.zipf, (2, 3)).at([2]), "too many outcomes"),
        (lambda: tr.deficiency(tr.Model(stats.zipf, (1.05, 2)), poisson(1, (1.05, 2))), "censor"),
        (lambda: tr.deficiency(tr.Model(stats.zipf, (1.2, 2)), poisson(1, (1.2, 2))), "censor"),
        (lambda: tr.Model(lambda t: stats.poisson(1, loc=t), UNIT).at([0.1, 0.2]), "whole numbers"),
    ],
)
def test_a_distribution_that_cannot_bear_a_proof_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_bounds_that_cross_are_an_error(monkeypatch):
    monkeypatch.setattr(Pair, "below", lambda *_: Terms(0.9))
    with pytest.raises(ValueError, match="bounds cross"):
        tr.deficiency(binomial(1), binomial(2))


def test_a_heavy_tail_can_be_censored():
    T = tr.Model(stats.zipf, (1.05, 2)).censor(high=4).at([1.05])
    assert T.matrix[:, 0] == pytest.approx(
        [*stats.zipf.pmf([1, 2, 3], 1.05), stats.zipf.sf(3, 1.05)]
    )


@pytest.mark.parametrize("shift", [0.1, 1.1, -2.7])
def test_a_shifted_lattice_keeps_its_masses(shift):
    T = tr.Model(lambda t: stats.poisson(t, loc=shift), (1, 5)).at([4.0])
    assert T.matrix[:12, 0] == pytest.approx(stats.poisson.pmf(np.arange(12), 4))
    assert T.outputs[:12] == pytest.approx(shift + np.arange(12))


@pytest.mark.parametrize("family", [stats.yulesimon, stats.logser])
def test_bins_of_a_discrete_law_do_not_interpolate(family):
    masses = tr.Model(family, (0.3, 0.9)).bin([1.5, 2.5]).at([0.5]).matrix[:2, 0]
    assert masses == pytest.approx(family.pmf([1, 2], 0.5))


def test_a_true_curvature_far_from_zero_is_accepted():
    ends = 1.7e9, 1.7e9 + 0.1
    d = tr.deficiency(tr.Model(stats.norm, ends, curvature=0.968), normal(0.5, ends), tol=5e-3)
    assert (
        d.proved and d.lower <= stats.norm.cdf(0.1) - stats.norm.cdf(0.05) + 1e-4 <= d.upper + 1e-4
    )


def test_waiting_times_are_ordered_by_their_number():
    lifetime = exponential((0.01, np.inf))
    assert tr.dominates(lifetime.replicate(3), lifetime.replicate(2)) is True
    assert tr.dominates(lifetime.replicate(2), lifetime.replicate(3)) is False
