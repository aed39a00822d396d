"""Where the truth is known exactly, no verdict on dichotomies is wrong."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import Dichotomy
from transitions import channels as C

normal, laplace = Dichotomy.normal, Dichotomy.laplace
GAPS = [Fraction(1, 10**power) for power in (30, 17, 13, 8, 1)]
HALF = Fraction(1, 2)


def rational(rng, size):
    counts = rng.integers(0, 9, (size, 2)) + 9 * np.eye(size, 2, dtype=int)
    return np.array(
        [[Fraction(int(x), int(column.sum())) for x in column] for column in counts.T]
    ).T


def copies(rows, n):
    return [tuple(map(math.prod, zip(*draw, strict=True))) for draw in product(rows, repeat=n)]


def truly_dominates(source, target):
    """By the Bayes errors at every prior where either has a corner."""

    def error(rows, a, b):
        return sum(min(a * p, b * q) for p, q in rows)

    return all(error(source, q, p) <= error(target, q, p) for p, q in [*source, *target])


@pytest.mark.parametrize("gap", GAPS)
def test_rational_tables_are_decided_exactly(gap):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(8):
        E, other = rational(rng, 3), rational(rng, 3)
        F = E + gap * (other - E)  # better, worse or neither
        n, rate = int(rng.integers(1, 4)), Fraction(1, 10 ** int(rng.choice([0, 1, 25])))
        tables = [copies([(p, p + rate * (q - p)) for p, q in T], n) for T in (E, F)]
        pair = [Dichotomy(tr.Transition(T)).subsample(rate).replicate(n) for T in (E, F)]
        for step in (1, -1):
            seen.add(truth := truly_dominates(*tables[::step]))
            assert tr.dominates(*pair[::step]) is truth
    assert seen == {True, False}


def ordered_pairs(gap):
    """The first of each is strictly the more informative."""
    flips = [Dichotomy(C.symmetric(2, Fraction(1, 10) + x)) for x in (0, gap)]
    yield flips
    yield [D.subsample(0.5) for D in flips]
    yield [Dichotomy(C.symmetric(2, HALF - x)) for x in (2 * gap, gap)]
    for noise in normal, laplace:
        yield noise(1 + gap), noise(1)
        yield noise(float(2 * gap)), noise(float(gap))
        yield noise(1), noise(1).subsample(1 - gap)
        yield noise(1).subsample(HALF + gap), noise(1).subsample(HALF)
        yield noise(1).subsample(float(2 * gap)), noise(1).subsample(float(gap))
        yield noise(1).joint(noise(gap)), noise(1)
        yield noise(float(gap)), noise(0)
    yield [Dichotomy(C.symmetric(2, float(x))) for x in (gap, 2 * gap)]
    yield [Dichotomy(tr.Transition(C.erasure(2, 1 - x).matrix)) for x in (2 * gap, gap)]
    yield Dichotomy(C.identity(2)), Dichotomy(C.erasure(2, float(gap)))
    yield normal(1).subsample(gap**20), normal(1).subsample(gap**20).subsample(HALF)


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("n", [1, 1000])
def test_the_better_of_two_dominates_however_small_the_gap(gap, n):
    for better, worse in ordered_pairs(gap):
        assert tr.dominates(better.replicate(n), worse.replicate(n)) is True
        assert tr.dominates(worse.replicate(n), better.replicate(n)) is False


@pytest.mark.filterwarnings("ignore::transitions.AccuracyWarning")
@pytest.mark.parametrize("gap", GAPS)
def test_a_weak_law_is_not_taken_for_rounding(gap):
    strong, weak = (Dichotomy(C.symmetric(2, p)) for p in (0.1, 0.2))
    assert tr.dominates(strong.subsample(float(gap)), weak.subsample(float(9 * gap))) is False
    nearly_blind = Dichotomy(C.symmetric(2, HALF - gap / 10))  # with ratios of 0.4 gap
    assert tr.dominates(nearly_blind, laplace(float(gap))) is False
    assert tr.dominates(nearly_blind, laplace(float(gap / 3))) is True


@pytest.mark.parametrize("gap", GAPS)
def test_copies_and_ratios_see_the_gap(gap):
    assert tr.copies_needed(normal(1), normal(1 + gap / 100), 3) == 4
    assert tr.copies_needed(normal(1 + gap / 100), normal(1), 3) == 3
    erased = C.erasure(2, HALF)
    assert tr.copies_needed(erased, C.erasure(2, Fraction(1, 4) - gap / 100), 3) == 7
    assert tr.copies_needed(erased, C.erasure(2, Fraction(1, 4) + gap / 100), 3) == 6
    small = gap / 10**4
    weak, weaker = (C.symmetric(2, HALF - x) for x in (2 * small, small))
    assert tr.dominance_ratio(weak, weaker) == pytest.approx(2, rel=1e-6)  # at order ∞
    assert tr.dominance_ratio(weaker, weak) == pytest.approx(1 / 4, rel=1e-6)  # at low orders


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", ["dense", "sparse", "tails"])
def test_true_garblings_in_floats_dominate(kind, dtype):
    rng = np.random.default_rng(1)
    for n, m in [(2, 2), (5, 4), (9, 14), (150, 60)]:
        E = rng.dirichlet(np.ones(n), 2).T
        if kind == "sparse":
            E = E * (rng.random(E.shape) < 0.6) + np.eye(n, 2)
        if kind == "tails":
            E = stats.binom.pmf(np.arange(n)[:, None], n - 1, [0.3, 0.6])
        E = (E / E.sum(axis=0)).astype(dtype)
        merging, splitting = (
            np.eye(m)[:, rng.integers(m, size=n)],
            np.kron(np.eye(n), [[0.3], [0.7]]),
        )
        for G in rng.dirichlet(np.full(m, 0.3), n).T, merging, splitting:
            source, target = (Dichotomy(tr.Transition(T)) for T in (E, G.astype(dtype) @ E))
            assert tr.dominates(source, target) is True
            assert tr.dominates(source.replicate(50), target.replicate(50)) is True
            assert tr.deficiency(source, target).lower < 1e-5


def test_masses_that_underflowed_refute_nothing():
    toss, tosses = Dichotomy(C.binomial(1, [0.1, 0.9])), C.binomial(500, [0.1, 0.9])
    assert tosses.matrix.min() == 0
    assert tr.dominates(toss.replicate(510), tosses) is True
    assert tr.dominates(toss.replicate(490), tosses) is False
    with pytest.raises(ValueError, match="replicate"):
        Dichotomy(C.binomial(3000, [0.1, 0.9]))


def test_rtol_and_sampling_reach_dichotomies():
    composed = normal(0.1, points=256).subsample(0.9).replicate(100)
    d = tr.deficiency(composed, normal(2), tol=1e-12, rtol=0.05)
    assert d.converged and d.lower + 1e-9 < d.upper <= 1.05 * d.lower
    counted = Dichotomy(tr.Transition.from_counts([[73, 27], [26, 74]], inputs_on="rows"))
    assert normal(1).joint(counted.subsample(0.5).swap()).replicate(3).sampled
    assert not composed.sampled
