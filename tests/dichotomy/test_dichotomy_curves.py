"""The bounds on δ(ε), ε(δ) and the trade-off curve, against sums and closed forms in 60 digits."""

import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import transitions as tr
from transitions import Dichotomy
from transitions import channels as C

mp = mpmath.mp.clone()
mp.dps = 60
COARSE = 256  # With so few points, a few copies already go through the FFT.


def rows_of(matrix):
    columns = [[mp.mpf(float(x)) for x in column] for column in np.asarray(matrix).T]
    return list(zip(*([x / total for x in c] for c in columns for total in [sum(c)]), strict=True))


def joint(a, b):
    merged = {}
    for p, q in ((p * r, q * s) for p, q in a for r, s in b):
        if p + q:
            key = round(float(mp.log(q / p)), 10) if p and q else bool(p) * 1j - 2j
            merged[key] = tuple(x + y for x, y in zip(merged.get(key, (0, 0)), (p, q), strict=True))
    return list(merged.values())


def power(rows, n):
    return rows if n == 1 else joint(power(rows, n - 1), rows)


def sampled(rows, rate):
    return [(p, p + (q - p) * rate) for p, q in rows]


def binomial(n, a, b):
    a, b = mp.mpf(a), mp.mpf(b)
    rows = [((1 - a) ** n, (1 - b) ** n)]
    for k in range(n):
        ways = mp.mpf(n - k) / (k + 1)
        rows.append((rows[-1][0] * ways * a / (1 - a), rows[-1][1] * ways * b / (1 - b)))
    return rows


def delta_of(rows, epsilon):
    c = mp.exp(epsilon)
    return max(sum(max(x[i] - c * x[1 - i], 0) for x in rows) for i in (0, 1))


def tradeoff_of(rows, alpha):
    missed, alpha = mp.mpf(0), mp.mpf(alpha)
    for p, q in sorted((x for x in rows if x[0]), key=lambda x: -x[1] / x[0]):
        spent = min(p, alpha)
        missed, alpha = missed + q * (1 - spent / p), alpha - spent
    return missed


def normal_delta(shift, epsilon):
    shift, epsilon = mp.mpf(shift), mp.mpf(epsilon)
    tail = mp.ncdf(shift / 2 - epsilon / shift)
    return tail - mp.exp(epsilon) * mp.ncdf(-shift / 2 - epsilon / shift)


def holds(bounds, truths, width=1.0):
    for lower, upper, truth in zip(*bounds, truths, strict=True):
        assert lower <= truth * (1 + mp.mpf(1e-40)) + mp.mpf(10) ** -55 * (truth == 0)
        assert truth * (1 - mp.mpf(1e-40)) <= upper + mp.mpf(10) ** -55 * (upper == 0)
        assert upper - lower <= width


def check_delta(D, delta, epsilons, width):
    holds(D.delta(epsilons), map(delta, epsilons), width)
    levels = [0.3, 1e-3, 1e-9, 1e-15]
    for level, lower, upper in zip(levels, *D.epsilon(levels), strict=True):
        assert lower <= upper
        assert upper == math.inf or delta(upper) <= level
        assert lower == 0 or delta(min(lower, 1e6)) >= level


def check(D, rows, width, scale=1.0):
    check_delta(D, lambda e: delta_of(rows, e), scale * np.array([0, 0.1, 1, 4, 30]), width)
    alphas = [0, 1e-12, 1e-3, 0.2, 0.9, 1]
    holds(D.tradeoff(alphas), (tradeoff_of(rows, a) for a in alphas), width)


def numerical(shift, points=None):
    """A normal shift, to within rounding, whose copies no closed form adds up."""
    return Dichotomy.normal(shift, points=points).subsample(1 - 2**-53)


def test_the_reference_values():
    assert Dichotomy.normal(1).delta(1) == pytest.approx((0.1269367375,) * 2, abs=5e-11)
    steps = Dichotomy.normal(1).subsample(0.01).replicate(10_000)
    lower, upper = Dichotomy(steps, points=2**17).delta(1)
    assert 0.2391417 <= lower <= upper <= 0.2391455
    assert steps.delta(1).lower <= lower <= upper <= steps.delta(1).upper < lower + 4e-5


@pytest.mark.parametrize("shift", [1e-4, 1, 50])
def test_closed_forms_at_any_scale(shift):
    epsilons = np.array([0, shift, shift**2 / 2, shift * (shift / 2 + 20)])
    normal = Dichotomy.normal(shift / 10).replicate(100)
    check_delta(normal, lambda e: normal_delta(shift, e), epsilons, 1e-11)
    assert normal.delta(epsilons[-1]).lower > 0.999 * normal.delta(epsilons[-1]).upper > 0
    alphas = np.array([1e-300, 1e-6, 0.3, 0.99])
    for bound in normal.tradeoff(alphas):
        assert bound == pytest.approx(stats.norm.cdf(stats.norm.isf(alphas) - shift), 1e-8, 1e-300)
    laplace = Dichotomy.laplace(-shift)
    check_delta(laplace, lambda e: max(-mp.expm1((mp.mpf(e) - shift) / 2), 0), epsilons, 1e-11)
    assert laplace.epsilon(0) == (shift, shift) and laplace.delta(shift) == (0, 0)
    for bound in laplace.tradeoff(alphas):
        assert bound == pytest.approx(stats.laplace.cdf(stats.laplace.isf(alphas) - shift), 1e-8)


@pytest.mark.parametrize("rate", [1e-6, 0.3])
def test_a_subsampled_shift_is_a_scaled_curve(rate):
    D, alphas = Dichotomy.normal(2).subsample(rate), np.array([1e-9, 0.1, 0.8])
    truth = rate * stats.norm.cdf(stats.norm.isf(alphas) - 2) + (1 - rate) * (1 - alphas)
    assert np.array(D.tradeoff(alphas)) == pytest.approx(np.array([truth, truth]), abs=1e-12)
    inner = [mp.log1p(mp.expm1(e) / rate) for e in (0, 1e-6, 1)]
    holds(D.delta([0, 1e-6, 1]), (rate * normal_delta(2, e) for e in inner), 1e-12)


@pytest.mark.parametrize(
    ("shift", "n", "points", "width"),
    [
        (0.1, 100, 2**17, 1e-6),
        (0.1, 100, None, 1e-4),
        (1e-4, 10**8, 2**13, 5e-3),
        (0.02, 5003, 2**12, 1e-3),
        (3, 2, COARSE, 0.02),
    ],
)
def test_numerical_composition_holds_the_normal_closed_form(shift, n, points, width):
    total = mp.mpf(shift) * mp.sqrt(n)
    D = numerical(shift, points).replicate(n)
    check_delta(D, lambda e: normal_delta(total, e), [0, 0.5, 2, 7, 12, 40], width)


@pytest.mark.parametrize(
    ("n", "a", "b", "points", "width"),
    [
        (3000, 0.25, 0.75, None, 1e-8),
        (2000, 0.5, 0.515625, None, 1e-8),
        (2000, 0.5, 0.515625, 400, 0.02),
        (1500, 2**-20, 2**-10, 300, 0.03),
    ],
)
def test_binomial_sums(n, a, b, points, width):
    D = Dichotomy([[1 - a, 1 - b], [a, b]], points=points).replicate(n)
    check(D, binomial(n, a, b), width, scale=1 + n * (b - a) ** 2)


def test_tiny_errors_keep_their_digits_where_outcomes_are_few():
    lower, upper = Dichotomy(C.symmetric(2, 0.25)).replicate(1000).tradeoff(1e-60)
    assert (
        lower <= tradeoff_of(binomial(1000, 0.25, 0.75), 1e-60) <= upper < 1.000001 * lower < 1e-60
    )


def random_table(rng, size):
    matrix = rng.dirichlet(np.full(size, rng.choice([0.3, 3, 30])), 2).T
    if rng.random() < 0.6:
        matrix = np.vstack([matrix, np.diag(rng.choice([0, 1e-7, 0.02], 2))])
    return matrix / matrix.sum(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 5))]
)
def test_subsampling_and_composition_nest(seed):
    rng = np.random.default_rng(seed)
    A, B, rate = random_table(rng, 5), random_table(rng, 2), rng.choice([1e-6, 0.1, 0.9])
    D, rows = Dichotomy(A, points=COARSE).replicate(11), power(rows_of(A), 11)
    check(D, rows, 0.05)
    D, rows = D.subsample(rate).joint(B), joint(sampled(rows, rate), rows_of(B))
    check(D, rows, 0.05)
    check(Dichotomy(A).replicate(11).subsample(rate).joint(B), rows, 1e-9)


def test_outcomes_that_only_one_side_gives_are_exact():
    leaky = Dichotomy([[0.75, 0.25], [0.25, 0.5], [0, 0.25]])
    assert leaky.delta(math.inf) == leaky.delta(5) == (0.25, 0.25)
    assert leaky.epsilon(0.2) == (math.inf, math.inf)
    assert leaky.epsilon(0.25) == pytest.approx((math.log(2),) * 2)
    many = leaky.subsample(2**-70).joint(Dichotomy.laplace(1e-3)).replicate(1000)
    holds(many.delta([math.inf, 2]), [1 - (1 - mp.mpf(2) ** -72) ** 1000] * 2, 1e-32)
    assert many.epsilon(1e-19) == (math.inf, math.inf) and many.epsilon(1e-18).upper < 1.01
    assert many.renyi(1) == math.inf > many.renyi(0.9)


def test_identical_and_disjoint_distributions():
    N = Dichotomy.normal(1)
    for D in (
        N.replicate(0),
        N.subsample(0),
        Dichotomy.normal(0),
        Dichotomy([[0.3] * 2, [0.7] * 2]),
    ):
        D = D.replicate(10**9).subsample(0.5)
        assert D.delta(0) == D.epsilon(0) == (0, 0) and D.renyi(2) == 0
        assert D.tradeoff(0.3) == pytest.approx((0.7, 0.7))
    D = Dichotomy(C.identity(2)).joint(N).replicate(7)
    assert D.delta(9) == (1, 1) and D.tradeoff(0) == D.epsilon(1) == (0, 0)
    assert D.epsilon(0.99).lower == D.renyi(0.5) == math.inf
    check(D.subsample(0.25).replicate(3), power(sampled(rows_of(np.eye(2)), 0.25), 3), 1e-12)


def test_bounds_widen_where_the_fft_cannot_resolve():
    D = numerical(0.1, 2**17).replicate(100)
    widths = np.diff(D.epsilon([1e-5, 1e-15]), axis=0)[0]
    assert widths[0] < 1e-4 < widths[1] < 3


def test_more_points_give_closer_bounds():
    widths = [np.ptp(numerical(0.1, n).replicate(100).delta(1)) for n in (2**10, 2**12)]
    assert 8 < widths[0] / widths[1] < 32


@pytest.mark.peer
def test_the_bounds_overlap_those_of_dp_accounting():
    peer = pytest.importorskip("dp_accounting.pld.privacy_loss_distribution")
    low, high = (
        peer.from_laplace_mechanism(
            1,
            sampling_prob=0.1,
            value_discretization_interval=1e-3,
            pessimistic_estimate=x,
            use_connect_dots=x,
        )
        .self_compose(100)
        .get_delta_for_epsilon(1)
        for x in (False, True)
    )
    lower, upper = Dichotomy.laplace(1).subsample(0.1).replicate(100).delta(1)
    assert low <= lower <= high == pytest.approx(upper, abs=1e-4)


@pytest.mark.parametrize("order", [0.3, 0.5, 1, 2, 7.5])
@pytest.mark.parametrize("name", ["normal", "laplace"])
def test_renyi_against_quadrature(name, order):
    density = {"normal": lambda x: math.exp(-x * x / 2) / math.sqrt(2 * math.pi)}.get(
        name, lambda x: math.exp(-abs(x)) / 2
    )
    for rate, swapped in [(1, False), (0.2, False), (0.2, True)]:

        def term(x, rate=rate, swapped=swapped):
            p, q = density(x), (1 - rate) * density(x) + rate * density(x - 1.5)
            p, q = (q, p) if swapped else (p, q)
            return q * math.log(q / p) if order == 1 else p * (q / p) ** order

        total = integrate.quad(term, -30, 30, points=[0, 1.5], epsabs=1e-13, limit=200)[0]
        D = getattr(Dichotomy, name)(1.5).joint(C.uninformative(["a", "b"])).subsample(rate)
        D = Dichotomy(C.uninformative(["b", "a"] if swapped else ["a", "b"])).joint(D)
        truth = total if order == 1 else math.log(total) / (order - 1)
        assert D.replicate(3).renyi(order) == pytest.approx(3 * truth, rel=1e-8)


@pytest.mark.parametrize(("shift", "rate"), [(1e-4, 1e-6), (1, 1e-6), (50, 0.01), (0.01, 0.5)])
def test_renyi_of_a_subsampled_normal_at_whole_orders(shift, rate):
    for order in (2, 5, 300):
        weights = (p for p, _ in binomial(order, rate, 0.5))
        total = sum(w * mp.exp(k * (k - 1) * mp.mpf(shift) ** 2 / 2) for k, w in enumerate(weights))
        found = Dichotomy.normal(shift).subsample(rate).renyi(order)
        assert found == pytest.approx(float(mp.log(total) / (order - 1)), rel=1e-5, abs=0)


def test_renyi_of_tables():
    D = Dichotomy([[0.5, 0.2], [0.3, 0.8], [0.2, 0]])
    root = math.sqrt(0.1) + math.sqrt(0.24)
    kl = 0.2 * math.log(0.4) + 0.8 * math.log(8 / 3)
    truth = [-math.log(0.8), -2 * math.log(root), kl, math.log(0.08 + 0.64 / 0.3), math.log(8 / 3)]
    assert D.replicate(10).renyi([0, 0.5, 1, 2, math.inf]) == pytest.approx(10 * np.array(truth))
    assert Dichotomy([[1, 0.99], [0, 0.01]]).renyi(0.5) == pytest.approx(-math.log(0.99))


def test_numbers_arrays_pickles_and_text():
    D = Dichotomy(C.binary_flips(Fraction(1, 10), Fraction(1, 3), labels=["<b>", "sick"]))
    D = D.replicate(3).joint(Dichotomy.laplace(1).subsample(0.5))
    assert repr(D) == (
        "Dichotomy of <b> against sick: 3 × 2 outcomes and Laplace shift 1 subsampled at 0.5"
    )
    assert "<b>" not in D._repr_html_() and D.inputs == ("<b>", "sick")
    D = Dichotomy(D, points=COARSE)
    assert type(D.delta(Fraction(1, 2)).lower) is float and D.delta([]).lower.shape == (0,)
    assert D.tradeoff(np.full((2, 3), 0.1)).upper.shape == (2, 3)
    assert D.epsilon(pd.Series([0.1, 0.2])).upper[1] == D.epsilon(0.2).upper
    assert pickle.loads(pickle.dumps(D)).delta(1) == D.delta(1)


N = Dichotomy.normal(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dichotomy(C.symmetric(3, 0.1)), "2 parameters, and experiment has 3"),
        (lambda: N.joint(C.symmetric(3, 0.1)), "other has 3"),
        (lambda: N.delta(-1), "epsilon must be"),
        (lambda: N.delta(np.array([1, np.nan])), "epsilon must be"),
        (lambda: N.delta("1"), "epsilon must be"),
        (lambda: N.epsilon([0.1, 2]), "delta must be"),
        (lambda: N.tradeoff(1.5), "alpha must be"),
        (lambda: N.renyi(-1), "order must be"),
        (lambda: N.subsample(1.01), "rate must be"),
        (lambda: N.replicate(2.5), "n must be"),
        (lambda: N.replicate(10**30), "1e30 copies"),
        (lambda: N.subsample(0.1).replicate(10**7).replicate(10**7), "1e14 copies"),
        (lambda: tr.copies_needed(N, N, 10**30), "1e30 copies"),
        (lambda: Dichotomy.laplace(math.inf), "shift must be"),
        (lambda: Dichotomy.normal(1, points=10**9), "points must be"),
        (lambda: tr.deficiency(N, N, exact=True), "not for dichotomies"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_composition_has_no_partial_answer():
    with pytest.raises(TimeoutError, match="delta ran out of time"):
        N.subsample(0.1).replicate(10).delta(1, time_limit=0)
