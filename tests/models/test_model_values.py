"""Deficiencies between models against published values, closed forms and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import integrate, stats

import transitions as tr
from transitions.models import binomial, exponential, laplace, linear_normal, normal, poisson

LINE, UNIT, RARE = (-np.inf, np.inf), (-1, 1), (0, 0.2)
p, q = sympy.symbols("p q")
SQUARE = {p: (0, 1), q: (0, 1)}
RANDOM_ARM = tr.Model([p / 2, (1 - p) / 2, q / 2, (1 - q) / 2], SQUARE)
STAGES = tr.Model([p, (1 - p) * q, (1 - p) * (1 - q)], SQUARE)
LIFETIME = exponential((1, 2))


def both_arms(n):
    return binomial(n).tensor(binomial(n))


def brackets(d, value, digits):
    return d.lower - digits <= value <= d.upper + digits


@pytest.mark.parametrize(
    ("source", "target", "tol", "value", "digits"),
    [
        (binomial(1), binomial(2), 1e-6, 1 / 4, 0),
        (binomial(2), binomial(3), 1e-6, 1 / 6, 0),
        (binomial(5), binomial(6), 1e-6, 0.0803926, 5e-8),
        (binomial(10), binomial(11), 1e-6, 0.0451817, 5e-8),
        (binomial(20), binomial(21), 1e-6, 0.0232670, 5e-8),
        pytest.param(binomial(100), binomial(101), 1e-5, 0.004805, 5e-7, marks=pytest.mark.slow),
        (poisson(20, RARE), binomial(20, RARE), 1e-5, 0.025119, 5e-7),
        (binomial(20, RARE), poisson(20, RARE), 1e-5, 0.002260, 5e-7),
        (normal(2, UNIT), normal(1, UNIT), 1e-3, 0.1499, 5e-5),
        (normal(2, (-3, 3)), normal(1, (-3, 3)), 1e-3, 0.231, 5e-4),
        (normal(1, UNIT).bin([0]), normal(1, UNIT), 1e-3, 0.1266, 5e-5),
        (LIFETIME.censor(high=1), LIFETIME, 1e-3, 0.02475, 5e-5),
        (both_arms(2), RANDOM_ARM.replicate(4), 1e-4, 0.103982, 5e-7),
        (RANDOM_ARM.replicate(4), both_arms(2), 1e-4, 0.091449, 5e-7),
        (both_arms(1), RANDOM_ARM.replicate(2), 1e-4, 0.125, 0),
        (STAGES.replicate(2), STAGES.replicate(3), 1e-4, 0.231066, 5e-7),
        pytest.param(
            STAGES.replicate(5), STAGES.replicate(6), 1e-4, 0.114758, 5e-7, marks=pytest.mark.slow
        ),
        (normal(2, LINE), normal(1, LINE), 1e-9, 0.3226746, 5e-8),
        (normal(2, (0, np.inf)), normal(1, (0, np.inf)), 1e-9, 0.3226746, 5e-8),
        (laplace(2, LINE), laplace(1, LINE), 1e-9, 1 / 4, 0),
        (linear_normal(np.eye(1), 2), linear_normal(np.eye(1)), 1e-9, 0.3226746, 5e-8),
        (linear_normal(np.eye(2), 2), linear_normal(np.eye(2)), 1e-9, 0.4724704, 5e-8),
        (linear_normal(np.eye(3), 2), linear_normal(np.eye(3)), 1e-9, 0.5727892, 5e-8),
    ],
)
def test_reference_values(source, target, tol, value, digits):
    d = tr.deficiency(source, target, tol=tol)
    assert brackets(d, value, digits) and d.upper - d.lower <= tol and d.proved
    assert pickle.loads(pickle.dumps(d)).verify() == pytest.approx((d.lower, d.upper), abs=1e-12)


@pytest.mark.parametrize("prior", [{0: 0.5, 1: 0.5}, pd.Series([0.5, 0.5], [1.0, 0.0])])
def test_two_normal_parameters(prior):
    d = tr.deficiency(normal(2, LINE), normal(1, LINE), prior, tol=1e-5)
    assert brackets(d, stats.norm.cdf(0.5) - stats.norm.cdf(0.25), 0) and d.weighted
    assert d.verify() == pytest.approx((d.lower, d.upper), abs=1e-12)


def test_a_prior_matches_by_parameter():
    finite = [tr.channels.binomial(n, [0.1, 0.5, 0.7]) for n in (3, 5)]
    d = tr.deficiency(binomial(3), binomial(5), {0.7: 0.1, 0.1: 0.6, 0.5: 0.3}, tol=1e-7)
    assert brackets(d, tr.deficiency(*finite, [0.6, 0.3, 0.1]).value, 1e-8)
    assert d.prior.to_dict() == pytest.approx({0.1: 0.6, 0.5: 0.3, 0.7: 0.1})


def test_the_least_favourable_prior_attains_the_deficiency():
    d = tr.deficiency(binomial(5), binomial(6), tol=1e-6)
    source, target = (binomial(n).at(d.prior.index) for n in (5, 6))
    risks = [tr.bayes_risk(x, d.witness, d.prior) for x in (source, target)]
    assert risks[0] - risks[1] == pytest.approx(0.0803925, abs=1e-6)


@pytest.mark.parametrize(("scale", "centre"), [(1e-3, 0), (1e4, 0), (1e-3, 1e6), (1e-60, 0)])
def test_units_change_nothing(scale, centre):
    ends = centre - scale, centre + scale
    assert brackets(tr.deficiency(normal(2 * scale, ends), normal(scale, ends)), 0.1499, 5e-5)


@pytest.mark.parametrize("family", [normal, laplace])
def test_the_bounds_from_the_line_hold_on_an_interval(family):
    source, target = family(2, (-6, 6)), family(1, (-6, 6))
    rough, close = (tr.deficiency(source, target, tol=tol) for tol in (0.2, 0.01))
    assert rough.witness is None and 0 < rough.lower < close.lower < close.upper < rough.upper
    assert tr.deficiency(family(2e-4, UNIT), family(1e-4, UNIT)).converged


@pytest.mark.parametrize(
    ("source", "target", "value"),
    [
        # Newer distributions, and a monotone function of the outcome, of N(θ, 4) and N(θ, 1).
        (lambda t: stats.Normal(mu=t, sigma=2), lambda t: stats.lognorm(1, scale=np.e**t), 0.1499),
        # Two exponential draws dominate one.
        (lambda t: stats.gamma(2, scale=2**t), lambda t: stats.expon(scale=2**t), 0),
    ],
)
def test_users_families(source, target, value):
    d = tr.deficiency(tr.Model(source, UNIT), tr.Model(target, UNIT), tol=3e-3)
    assert brackets(d, value, 5e-5) and not d.proved and "not proved" in repr(d)


@pytest.mark.slow
def test_a_support_that_moves():
    # One uniform draw against the larger of two, at θ = 1 and 2: b(λ) differs by at most 1/6.
    one = tr.Model(lambda t: stats.uniform(0, t), (1, 2))
    two = tr.Model(lambda t: stats.beta(2, 1, scale=t), (1, 2))
    assert brackets(tr.deficiency(one, two, tol=0.02), 1 / 6, 0)


def test_any_atoms_and_large_counts():
    coin = tr.Model(lambda t: stats.rv_discrete(values=([-0.5, 0.25], [1 - t, t]))(), (0, 1))
    assert brackets(tr.deficiency(coin, binomial(2)), 1 / 4, 0)
    # So many events are normal: variances in the ratio 4, on ±1 of the sharper one's deviation.
    ends = 1 - 1 / 2000, 1 + 1 / 2000
    assert brackets(tr.deficiency(poisson(1e6, ends), poisson(4e6, ends)), 0.1499, 3e-4)


def test_a_banded_garbling_holds_between_its_parameters():
    d = tr.deficiency(binomial(40), binomial(80), tol=3e-3)
    thetas = np.sin(np.linspace(0, np.pi / 2, 3001)) ** 2
    E, F = (tr.channels.binomial(n, thetas).matrix for n in (40, 80))
    assert d.lower <= np.abs(d.garbling.matrix @ E - F).sum(axis=0).max() / 2 <= d.upper
    assert brackets(tr.deficiency(binomial(1000), binomial(1001), tol=1e-3), 0.484e-3, 0)


@pytest.mark.parametrize("n", [100, 200, 400, 1000])
def test_a_small_deficiency_is_refined_by_default(n):
    d = tr.deficiency(binomial(n, (0, 3 / n)), poisson(n, (0, 3 / n)))
    assert 0.038 < n * d.lower <= n * d.upper < 0.042 and d.upper <= 1.02 * d.lower


def test_rtol_and_tol_each_stop_the_work():
    pair = binomial(100, (0, 0.03)), poisson(100, (0, 0.03))
    close, either = tr.deficiency(*pair, rtol=1e-3), tr.deficiency(*pair, rtol=1e-3, tol=1e-3)
    assert close.converged and close.upper <= 1.001 * close.lower
    assert either.converged and either.upper > 1.001 * either.lower
    # A deficiency of 0 has no relative accuracy, and ends at rounding.
    assert tr.deficiency(binomial(2), binomial(1).joint(binomial(1)), rtol=0.01).upper < 1e-9


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (binomial(7), binomial(3)),
        (poisson(9, (0, 1)), poisson(2, (0, 1))),
        (normal(1, (0, 1)), normal(1.5, (0, 1))),
        (laplace(1, (0, 1)), laplace(1.5, (0, 1))),
        (binomial(3), binomial(7)),
        (normal(0.4, (0, 1)), binomial(4)),
        (poisson(5, (0, 1)), laplace(0.7, (0, 1))),
    ],
)
def test_simulation_is_within_the_error(source, target):
    d, rng = tr.deficiency(source, target, tol=0.01), np.random.default_rng(0)
    drawn = np.sort(d.simulate(source.family(0.3).rvs(40_000, random_state=rng), rng))
    seen = np.searchsorted(drawn, drawn, "right") / len(drawn)
    assert np.abs(seen - target.family(0.3).cdf(drawn)).max() <= d.error(0.3) + 0.01
    assert np.ndim(d.simulate(1, rng=0)) == 0


def test_simulation_follows_the_garbling():
    d = tr.deficiency(binomial(3), binomial(5))
    drawn = d.simulate(np.tile(np.arange(4), (20_000, 1)), rng=0)
    shares = (drawn == np.arange(6)[:, None, None]).mean(axis=1)
    assert shares == pytest.approx(d.garbling.matrix, abs=0.015)


def test_thinning_is_an_exact_transition():
    d, thetas = tr.deficiency(binomial(7), binomial(3)), [0, 0.2, 0.9]
    simulated = d.garbling @ binomial(7).at(thetas)
    assert d.upper == 0 and simulated.matrix == pytest.approx(binomial(3).at(thetas).matrix)


def test_replicates():
    for many, one in [
        (binomial(2).replicate(3), binomial(6)),
        (poisson(0.1, RARE).replicate(3), poisson(0.3, RARE)),
        (normal(3, UNIT).replicate(9), normal(1, UNIT)),
        (linear_normal([[1, 2], [0, 1]]).replicate(2), linear_normal([[1, 2], [0, 1]] * 2)),
    ]:
        assert tr.dominates(many, one) and tr.dominates(one, many)


def test_unequal_variances_by_quadrature():
    def inside(weights, c):
        def slice_(x):
            rest = (c - weights[0] * x * x) / weights[1]
            return 2 * stats.norm.pdf(x) * stats.chi2.cdf(rest, 1)

        return integrate.quad(slice_, 0, np.sqrt(c / weights[0]))[0]

    ratios = np.array([1.3, 25.0])
    value = inside(1 - 1 / ratios, np.log(ratios).sum()) - inside(ratios - 1, np.log(ratios).sum())
    basis = np.random.default_rng(0).normal(size=(3, 3)) * [1e-8, 1, 1e8]
    target = np.sqrt([*ratios, 0.5])[:, None] * basis
    assert brackets(
        tr.deficiency(linear_normal(basis), linear_normal(target), tol=1e-8), value, 1e-9
    )


def test_directions_that_a_design_does_not_see():
    x = np.array([0.1, 0.7, 0.3])
    collinear = linear_normal(np.c_[x, x / 4])
    assert tr.deficiency(collinear, linear_normal([[1, 0]])).lower == 1
    assert tr.deficiency(linear_normal([[1, 0]]), linear_normal([[1, 1e-30]])).lower == 1
    assert tr.deficiency(linear_normal([[0, 0]]), collinear).lower == 1
    assert tr.dominates(collinear, linear_normal([[0, 0]]))
    assert brackets(tr.deficiency(collinear, collinear.replicate(4)), 0.3226746, 5e-8)


def test_columns_match_by_label():
    design = pd.DataFrame({"a": [1.0, 2, 3], "b": [True, False, False]}, index=["x", "x", "y"])
    assert tr.le_cam_distance(linear_normal(design), linear_normal(design[["b", "a"]])).value == 0


def test_least_squares_simulates_a_smaller_design():
    rng, theta = np.random.default_rng(0), np.array([3.0, -2.0])
    X = rng.normal(size=(6, 2))
    d = tr.deficiency(linear_normal(X, 0.5), linear_normal(X[:3], 0.6))
    drawn = d.simulate(X @ theta + 0.5 * rng.normal(size=(50_000, 6)), rng)
    assert drawn.mean(axis=0) == pytest.approx(X[:3] @ theta, abs=0.01)
    assert np.cov(drawn.T) == pytest.approx(0.36 * np.eye(3), abs=0.01)
    assert d.error(theta) < 1e-12
