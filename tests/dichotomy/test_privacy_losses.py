"""No privacy loss is reported too low, whatever is rounded, underflows or cannot be listed."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import Dichotomy
from transitions import channels as C

mp = mpmath.mp.clone()
mp.dps = 90
normal, laplace = Dichotomy.normal, Dichotomy.laplace


def real(x):
    x = Fraction(x)
    return mp.mpf(x.numerator) / x.denominator


def subsampled_moment(moment, rate, order):
    """Σ P (Q/P)^order after subsampling, by the binomial theorem."""
    weights = (
        mp.binomial(order, j) * rate**j * (1 - rate) ** (order - j) for j in range(order + 1)
    )
    return sum(weight * moment(j) for j, weight in enumerate(weights))


@pytest.mark.parametrize(("shift", "n", "rate"), [(1, 1000, 0.5), (0.01, 50, 1e-6), (3, 2, 0.999)])
def test_a_subsample_of_many_copies_at_whole_orders(shift, n, rate):
    def moment(order):
        step = subsampled_moment(
            lambda j: mp.exp(j * (j - 1) * real(shift) ** 2 / 2), real(0.01), order
        )
        return step**n

    D = normal(shift).subsample(0.01).replicate(n).subsample(rate)
    for order, found in zip((2, 7, 32), D.renyi([2, 7, 32]), strict=True):
        truth = mp.log(subsampled_moment(moment, real(rate), order)) / (order - 1)
        assert truth <= found <= truth * (1 + 1e-8)
    assert shift != 1 or D.renyi(32) == pytest.approx(11_200, rel=0.01)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_subsample_of_many_copies_at_other_orders(swapped):
    copies = normal(0.1).subsample(1 - Fraction(1, 10**30)).replicate(100)  # all but normal(1)
    D, known = (
        x.subsample(0.3).swap() if swapped else x.subsample(0.3) for x in (copies, normal(1))
    )
    orders = [0.2, 0.5, 1, 1.5, 2.5, 40.5, 1e4]
    ratios = D.renyi(orders) / known.renyi(orders)
    assert (ratios >= 1 - 1e-9).all() and (ratios[:5] < 1.002).all() and (ratios < 1.05).all()


@pytest.mark.parametrize("gap", [Fraction(1, 10**30), Fraction(1, 10**9), Fraction(1, 7)])
@pytest.mark.parametrize("rate", [1, Fraction(1, 10**12), 1 - Fraction(1, 10**30)])
def test_divergences_of_tables_keep_their_digits(gap, rate):
    third = Fraction(1, 3)
    rows = [(third, third + gap), (third, third - 2 * gap), (third, third + gap)]
    D = Dichotomy(tr.Transition(rows)).subsample(rate)
    with mp.workdps(200):
        P, Q = [real(p) for p, _ in rows], [real(p + rate * (q - p)) for p, q in rows]
        for order in (1e-20, 0.3, 0.5, 2, 1e9, 1e33):
            a = real(order)
            truth = mp.log(sum(p * (q / p) ** a for p, q in zip(P, Q, strict=True))) / (a - 1)
            assert truth <= D.renyi(order) <= truth * (1 + 1e-8)


LAWS = [
    normal(1),
    normal(1e-100).subsample(0.5),
    normal(1).subsample(0.01),
    normal(1e6).subsample(1e-200),
    laplace(1e6).subsample(0.3),
    laplace(1e-30).subsample(1e-200).subsample(1e-200),
    Dichotomy(C.symmetric(2, 1e-300)).replicate(9).subsample(0.1),
    Dichotomy(C.erasure(2, 0.5)).subsample(5e-324),
    Dichotomy(C.identity(2)).subsample(1 - Fraction(1, 10**30)),
]


@pytest.mark.parametrize("D", LAWS + [D.swap() for D in LAWS])
def test_answers_at_the_ends_of_the_floats(D):
    orders = [0, 1e-300, 0.5, 1, 2, 1e8, 1e17, 1e150, 1e300, 1.7e308, math.inf]
    values = D.renyi(orders)
    assert (values[1:] > 0).all() and (values[1:] >= values[:-1] * (1 - 1e-9)).all()
    assert D.delta(0).upper > 0 and D.epsilon(0).upper > 0
    ends = [0, 5e-324, 0.5, 1]
    for lower, upper in D.delta([*ends, 1e308]), D.epsilon(ends), D.tradeoff(ends):
        assert ((lower >= 0) & (lower <= upper)).all()


def test_high_orders_of_a_subsample():
    assert normal(1).subsample(0.01).renyi(1e300) == pytest.approx(5e299)
    assert normal(1e-20).subsample(0.5).renyi(1e50) == pytest.approx(5e9 - math.log(2), abs=1)


def test_a_rate_is_not_rounded_to_nothing_or_to_everything():
    for D in (
        normal(1).subsample(1e-200).subsample(1e-200),
        normal(1).subsample(Fraction(1, 10**400)),
    ):
        assert D.epsilon(0) == (math.inf, math.inf)
    nearly_all = Dichotomy(C.erasure(2, Fraction(1, 2))).subsample(1 - Fraction(1, 10**30))
    assert nearly_all.swap().renyi(math.inf) == pytest.approx(30 * math.log(10))


def test_rationals_are_rounded_outward():
    third, D = Fraction(1, 3), Dichotomy(C.erasure(2, Fraction(2, 3)))
    lower, upper = D.delta(1)
    assert lower <= third <= upper < lower + 1e-15
    assert D.epsilon(1 / 3).upper == math.inf and D.epsilon(0.334) == (0, 0)
    assert laplace(third).epsilon(0).upper >= third <= laplace(third).renyi(math.inf)
    assert normal(third).renyi(2) >= third**2 and normal(1).renyi(2) == 1
    hair = Fraction(1, 10**30)
    assert laplace(1).delta(1 - hair).upper > 0
    assert Dichotomy(C.erasure(2, 0.5)).epsilon(Fraction(1, 2) - hair).upper == math.inf


def test_singular_masses_in_floats_are_summed_upward():
    parts = [0.1, 0.7, 1e-20]
    D = Dichotomy([[1, 0.2], *([0, x] for x in parts)])
    assert D.delta(math.inf).upper >= sum(map(Fraction, parts))


def test_a_ratio_is_given_only_where_the_bounds_agree():
    many = normal(1).subsample(0.01).replicate(1000).subsample(0.5)
    assert tr.dominance_ratio(many.replicate(3), many.replicate(2)) == 1.5
    flips = Dichotomy(C.symmetric(2, 0.1))  # Its divergences will underflow.
    with pytest.warns(tr.AccuracyWarning, match="cannot single out the ratio"):
        assert tr.dominance_ratio(*(flips.subsample(x) for x in (1e-300, 2e-300))) is None


def test_the_plot_shows_both_directions():
    plt = pytest.importorskip("matplotlib.pyplot")
    ax = tr.plot.tradeoff(normal(2).subsample(0.2))
    (alpha, beta), (_, reverse) = (line.get_data() for line in ax.lines[:2])
    assert np.interp(0.7, alpha, beta) == pytest.approx(0.241, abs=5e-4)
    assert np.interp(0.7, alpha, reverse) == pytest.approx(0.163, abs=5e-4)
    mirrored = 0.2 * stats.norm.cdf(stats.norm.isf(reverse) - 2) + 0.8 * (1 - reverse)
    assert mirrored == pytest.approx(alpha, abs=1e-6)
    assert len(tr.plot.tradeoff(normal(2)).lines) == len(ax.lines) - 1
    plt.close("all")
