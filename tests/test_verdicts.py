"""Where the truth is known exactly, no verdict on finite experiments is wrong."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import transitions as tr

C, T, orders = tr.channels, tr.Transition, tr.orders
GAPS = [Fraction(1, 10**power) for power in (30, 18, 13, 9, 5, 1)]
ORDERS = [orders.less_noisy, orders.more_capable, orders.includes]

pytestmark = pytest.mark.filterwarnings("ignore::transitions.AccuracyWarning")


def rational(rng, outputs, inputs):
    counts = rng.integers(1, 9, (outputs, inputs))
    return T(T.from_counts(counts, inputs_on="columns", margins=False).fractions)


def floats(experiment):
    return T(experiment.matrix)


def erased(experiment, rate):
    """Strictly less informative than the experiment, in every order."""
    return C.erasure(experiment.shape[0], rate) @ experiment


def test_fewer_tosses_do_not_dominate_more():
    for chances in ([0.1, 0.9], [0.1, 0.5, 0.9]):
        few, many = C.binomial(100, chances), C.binomial(1000, chances)
        assert tr.dominates(few, many) is False and tr.dominates(many, few) is True
    few, many = C.binomial(100, [0.1, 0.9]), C.binomial(1000, [0.1, 0.9])
    assert tr.compare({"few": few, "many": many}).relation("few", "many") == "dominated"
    assert tr.dominates(few, many, tol=1e-8) is True
    assert tr.dominates(C.binomial(3000, [0.1, 0.9]), C.binomial(4000, [0.1, 0.9])) is None


@pytest.mark.parametrize("order", ORDERS[:2])
@pytest.mark.parametrize("quarter", [0.25, Fraction(1, 4)])
def test_nor_are_they_above_them_in_a_weaker_order(order, quarter):
    few, many = (C.binomial(n, [quarter, 1 - quarter]) for n in (150, 151))
    assert order(few, many).holds is not True and order(many, few).holds is True


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("k", [2, 3, 4])
def test_rationals_are_decided_exactly(gap, k):
    E = rational(np.random.default_rng(k), 3, k)
    assert tr.dominates(E, erased(E, gap)) is True
    assert tr.dominates(erased(E, gap), E) is False


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("k", [2, 3, 5])
def test_floats_that_differ_only_in_tiny_entries(gap, k):
    E = rational(np.random.default_rng(k), 3, k)
    nearly_blind = erased(E, 1 - 2 * gap), erased(E, 1 - gap)
    nearly_perfect = C.symmetric(k, gap), C.symmetric(k, 2 * gap)
    for better, worse in (map(floats, pair) for pair in (nearly_blind, nearly_perfect)):
        assert tr.dominates(better, worse) is True
        assert tr.dominates(worse, better) is False


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("order", ORDERS)
def test_no_weaker_order_holds_backwards(gap, order):
    E = rational(np.random.default_rng(0), 3, 2)
    pairs = [
        (E, erased(E, gap)),
        map(floats, (C.symmetric(2, gap), C.symmetric(2, 2 * gap))),
        map(floats, (erased(E, 1 - gap), C.uninformative(2))),
    ]
    for better, worse in pairs:
        assert order(better, worse).holds is True
        assert order(worse, better).holds in ((False,) if gap > 1e-6 else (False, None))


@pytest.mark.parametrize("gap", GAPS)
def test_nor_does_the_input_order(gap):
    quarter = Fraction(1, 4)
    exact = C.symmetric(3, quarter), C.symmetric(3, quarter + gap)
    for better, worse in (exact, map(floats, (C.symmetric(3, gap), C.symmetric(3, 2 * gap)))):
        found = orders.input_degraded(better, worse).holds
        assert found in ((True,) if gap > 1e-10 else (True, None))
        assert orders.input_degraded(worse, better).holds is not True


@pytest.mark.parametrize("gap", GAPS)
def test_the_threshold_of_less_noisy(gap):
    flipped, threshold = C.symmetric(2, Fraction(1, 10)), Fraction(9, 25)
    assert orders.less_noisy(C.erasure(2, threshold + gap), flipped).holds is not True
    inside = orders.less_noisy(C.erasure(2, threshold - gap), flipped).holds
    assert inside in ((True,) if gap > 1e-6 else (True, None))


def _source(rng, kind, n, k):
    if kind == "tails":
        return stats.binom.pmf(np.arange(n)[:, None], n - 1, np.linspace(0.05, 0.95, k))
    E = rng.dirichlet(np.full(n, 1 if kind == "dense" else 0.2), k).T
    return E * ((E.max(axis=0) / 20 if kind == "sparse" else 0) < E)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", ["dense", "sparse", "skewed", "tails"])
@pytest.mark.parametrize("shape", [(4, 3, 2), (5, 5, 5), (12, 6, 4), (6, 9, 15), (30, 20, 8)])
def test_true_garblings_in_floats_dominate(shape, kind, dtype):
    n, m, k = shape
    rng = np.random.default_rng(n)
    E = _source(rng, kind, n, k)
    E = (E / E.sum(axis=0)).astype(dtype)
    for G in (rng.dirichlet(np.full(m, 0.3), n).T, np.eye(m)[:, rng.integers(m, size=n)]):
        assert tr.dominates(T(E), T(G.astype(dtype) @ E)) is True
