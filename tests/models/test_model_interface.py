"""Models at the front doors: what is proved, what is refused, and what is shown."""

import joblib
import numpy as np
import pytest
from matplotlib import pyplot as plt
from scipy import stats

import transitions as tr
from transitions.models import binomial, laplace, linear_normal, normal, poisson

UNIT, HALF_LINE = (0, 1), (0, np.inf)


def three(theta):
    return stats.binom(3, theta)


def wide(theta):
    return stats.norm(theta, 2)


def waiting(theta):
    return stats.expon(scale=1 + theta)


def steps(theta):
    return stats.rv_histogram(([1 + theta, 2 - theta], [0, 0.3, 1]), density=False)()


@pytest.mark.parametrize(
    ("source", "target", "prior", "said"),
    [
        (tr.Model(three, UNIT), binomial(4), None, "upper bound not proved"),
        (tr.Model(three, UNIT, curvature=24), binomial(4), None, ", proved"),
        (tr.Model(three, UNIT), binomial(4), {0.2: 0.5, 0.6: 0.5}, ", proved"),
        (tr.Model(wide, UNIT), normal(1, UNIT), None, "lower and upper bounds not proved"),
        (tr.Model(wide, UNIT, curvature=0.25), normal(1, UNIT), None, ", proved"),
        (tr.Model(wide, UNIT, curvature=(0.25, None)), binomial(1), None, ", lower bound not"),
        (tr.Model(wide, UNIT, curvature=(None, 0.25)), binomial(1), None, ", upper bound not"),
        # A jump at a fixed end of the support is allowed for.
        (tr.Model(waiting, UNIT, curvature=2), binomial(1), None, ", proved"),
        # One inside it is not, so one number cannot stand for the outcome too.
        pytest.param(
            tr.Model(steps, UNIT, curvature=0),
            binomial(1),
            None,
            ", lower bound not",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_result_says_what_is_proved(source, target, prior, said):
    d = tr.deficiency(source, target, prior, tol=0.01)
    assert said in repr(d) and said in d._repr_html_() and d.proved == (said == ", proved")
    assert d.verify() == pytest.approx((d.lower, d.upper), abs=1e-12)


@pytest.mark.slow
def test_heavy_tails_are_proved_with_their_curvature():
    def cauchy(scale):
        return tr.Model(lambda t: stats.cauchy(t, scale), (-1, 1), curvature=0.83 / scale**2)

    d = tr.deficiency(cauchy(2), cauchy(1), tol=0.03)
    # At θ = ±1 alone, the best tests err with probability 1/2 − arctan(1 / scale) / π.
    assert d.proved and d.lower <= 0.103 and (np.arctan(1) - np.arctan(0.5)) / np.pi <= d.upper


@pytest.mark.parametrize("prior", [None, {0.0: 0.3, 0.1: 0.3, 0.2: 0.4}])
def test_compare(prior):
    ends = (0, 0.2)
    models = {"few": binomial(5, ends), "many": binomial(20, ends), "events": poisson(20, ends)}
    with joblib.parallel_config(backend="threading"):
        c = tr.compare(models, prior, n_jobs=2)
    assert c.relation("many", "few") == "dominates"
    assert c.relation("many", "events") == "incomparable"
    assert "events" in repr(c) and c.to_identity.empty


def test_le_cam_distance():
    d = tr.le_cam_distance(poisson(20, (0, 0.2)), binomial(20, (0, 0.2)))
    assert d.verify().lower <= 0.025119 <= d.verify().upper and d.backward.upper < 0.004


def test_bounds_stay_valid_when_tol_or_time_is_too_short():
    with pytest.warns(tr.AccuracyWarning, match="no closer"):
        d = tr.deficiency(binomial(2), binomial(3), tol=1e-15)
    assert d.lower <= 1 / 6 <= d.upper < d.lower + 1e-8 and "not converged" in repr(d)
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        d = tr.deficiency(binomial(2), binomial(3), time_limit=0)
    assert d.verify() == (0, 1)


def test_a_transition_on_chosen_parameters():
    T = poisson(3, HALF_LINE).at([2, 0.5])
    assert T.inputs == (2, 0.5) and T.outputs[:3] == (0, 1, 2)
    assert T.matrix[:9] == pytest.approx(stats.poisson.pmf(np.arange(9)[:, None], [6, 1.5]))
    assert normal(1, UNIT).at([0, 1], edges=[0]).matrix[0] == pytest.approx(stats.norm.cdf([0, -1]))
    fine = [normal(sigma, UNIT).at([0, 1]) for sigma in (2, 1)]
    assert tr.deficiency(*fine).value == pytest.approx(0.0927561, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: binomial(3, (0.5, 0.5)), "low < high"),
        (lambda: binomial(3, (0, 1.5)), r"in \[0, 1\]"),
        (lambda: binomial(2.5), "whole number"),
        (lambda: poisson(1, (-1, 1)), r"in \[0, inf\]"),
        (lambda: normal(0, UNIT), "sigma"),
        (lambda: laplace(1, (0, np.nan)), "end of parameters"),
        (lambda: normal(1, {0, 1}), "model.at"),
        (lambda: normal(1, [0, 1, 2]), "model.at"),
        (lambda: linear_normal([[1, np.nan]]), "design"),
        (lambda: tr.Model(stats.norm(), UNIT), "family must make"),
        (lambda: tr.Model(lambda t: t, UNIT), "scipy.stats distribution"),
        (lambda: tr.Model(lambda t: stats.norm([t, t]), UNIT), "array of distributions"),
        (lambda: tr.Model(lambda t: stats.norm(1 / t), UNIT), r"family\(0\) failed"),
        (lambda: tr.Model(three, (0, 2)), "domain"),
        (lambda: tr.Model(three, UNIT, curvature=-1), "curvature"),
        (lambda: tr.Model(three, UNIT, curvature=(1, 2, 3)), "curvature"),
        (lambda: tr.deficiency(tr.Model(three, UNIT, curvature=10), binomial(4)), "at least 2"),
        (
            lambda: tr.deficiency(tr.Model(wide, UNIT, curvature=(1, 0.2)), binomial(1)),
            "at least 0.2",
        ),
        (lambda: tr.deficiency(binomial(3), binomial(3, (0, 0.5))), "same interval"),
        (lambda: tr.deficiency(poisson(1, HALF_LINE), poisson(2, HALF_LINE)), "No closed form"),
        (lambda: tr.deficiency(binomial(3), np.eye(2)), r"model\.at"),
        (lambda: tr.deficiency(binomial(3), binomial(4), "uniform"), "dict or Series"),
        (lambda: tr.deficiency(binomial(3), binomial(4), {2: 1}), "interval"),
        (lambda: tr.deficiency(binomial(3), binomial(4), {"a": 1}), "must be a number"),
        (lambda: tr.deficiency(binomial(3), binomial(4), {0.5: 2}), "sum to 1"),
        (lambda: tr.deficiency(binomial(3), binomial(4), exact=True), "finite experiments"),
        (lambda: tr.deficiency(binomial(10**8), binomial(10**9)), "limit"),
        (lambda: tr.deficiency(linear_normal([[1]]), linear_normal([[1, 2]])), "columns"),
        (lambda: tr.deficiency(linear_normal([[1]]), binomial(1)), "linear model"),
        (lambda: laplace(1, UNIT).replicate(2), "sufficient"),
        (lambda: binomial(3, (0, 0.5)).at([0.6]), "interval"),
        (lambda: tr.deficiency(binomial(3), binomial(2)).simulate([4]), "from 0 to 3"),
        (lambda: tr.deficiency(binomial(1), binomial(2)).simulate([np.nan]), "finite"),
        (lambda: tr.deficiency(binomial(1), binomial(2)).error(2), "interval"),
        (lambda: tr.plot.error_curve(tr.deficiency(np.eye(2), np.eye(2))), "two Models"),
        (
            lambda: tr.plot.error_curve(tr.deficiency(normal(2, HALF_LINE), normal(1, HALF_LINE))),
            "unbounded",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_atoms_lie_on_the_error_curve():
    d = tr.deficiency(binomial(5), binomial(6), tol=1e-6)
    ax = tr.plot.error_curve(d)
    thetas, errors = ax.lines[0].get_data()
    E, F = (tr.channels.binomial(n, thetas).matrix for n in (5, 6))
    assert errors == pytest.approx(np.abs(d.garbling.matrix @ E - F).sum(axis=0) / 2)
    atoms, heights = np.array(ax.collections[0].get_offsets()).T
    assert list(atoms) == list(d.prior.index) and heights == pytest.approx(0.0803925, abs=1e-6)
    plt.close(ax.figure)
