"""Deficiency, dominance and numbers of copies, against the finite solver and rationals."""

import dataclasses
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import Dichotomy
from transitions import channels as C

normal, laplace = Dichotomy.normal, Dichotomy.laplace


def flips(p):
    return Dichotomy(C.symmetric(2, p))


def random_table(rng, size):
    matrix = rng.dirichlet(np.ones(size), 2).T * (rng.random((size, 2)) > 0.15) + np.eye(size, 2)
    return tr.Transition(matrix / matrix.sum(axis=0))


def test_the_reference_values():
    N, L = normal(1), laplace(1)
    assert tr.deficiency(N, N.replicate(2)).value == pytest.approx(0.0687875, abs=5e-8)
    distance = tr.le_cam_distance(N, L)
    assert distance.forward.value == pytest.approx(0.005272, abs=5e-7)
    assert distance.verify() == pytest.approx((0.034138,) * 2, abs=6e-7)
    assert tr.dominance_ratio(flips(0.1), flips(0.3)) == pytest.approx(math.log(9, 7 / 3))
    assert tr.dominance_ratio(flips(0.1), flips(0.3)) == pytest.approx(2.593215, abs=2e-6)
    assert 1 / tr.dominance_ratio(flips(0.3), flips(0.1)) == pytest.approx(5.859658, abs=5e-7)
    assert [tr.copies_needed(flips(0.3), flips(0.1), n) for n in (5, 20, 40)] == [33, 121, 238]


@pytest.mark.parametrize("seed", range(6))
def test_bounds_hold_the_finite_solvers_answer(seed):
    rng = np.random.default_rng(seed)
    E, F = random_table(rng, 6), random_table(rng, 4)
    source, target = E.replicate(9), F.replicate(seed + 3)
    for prior in (None, rng.dirichlet([1, 1])):
        truth = tr.deficiency(source, target, prior, tol=1e-10)
        for points, tol in [(None, 1e-8), (256, 0.05)]:
            mine = Dichotomy(E, points=points).replicate(9)
            d = tr.deficiency(mine, Dichotomy(F).replicate(seed + 3), prior, tol=tol)
            assert d.lower - 1e-13 <= truth.upper and truth.lower <= d.upper + 1e-13
            assert d.verify() == pytest.approx((d.lower, d.upper))
            risks = [tr.bayes_risk(x, d.witness, d.prior) for x in (source, target)]
            assert risks[0] - risks[1] >= d.lower - 1e-12


def test_the_lattice_is_refined_to_meet_tol():
    composed = normal(0.1, points=256).subsample(1 - 2**-53).replicate(100)
    d = tr.deficiency(composed, normal(2**0.5), tol=1e-5)
    assert (
        d.lower <= stats.norm.cdf(-0.5) - stats.norm.cdf(-(0.5**0.5)) <= d.upper <= d.lower + 1e-5
    )
    assert pickle.loads(pickle.dumps(d)).verify() == (d.lower, d.upper)
    with pytest.raises(ValueError, match="proves"):
        dataclasses.replace(d, upper=d.lower).verify()


def test_a_prior_on_one_parameter_and_weak_experiments():
    for prior in ([1, 0], [0, 1]):
        assert tr.deficiency(normal(1), normal(2), prior).upper < 1e-9
    d = tr.deficiency(normal(1e-4), normal(2e-4))
    assert d.value == pytest.approx(stats.norm.cdf(-5e-5) - stats.norm.cdf(-1e-4), rel=1e-6)


TEN = Dichotomy(np.random.default_rng(0).dirichlet(np.full(10, 5), 2).T)
STEP = normal(1).subsample(0.01)


@pytest.mark.slow
@pytest.mark.parametrize("D", [TEN, STEP, normal(0.3), laplace(50), flips(0.3), TEN.joint(STEP)])
def test_what_is_built_from_more_dominates(D):
    many = D.replicate(5000)
    assert tr.dominates(many, pickle.loads(pickle.dumps(many))) is True
    assert tr.le_cam_distance(many, D.replicate(50).replicate(100)).value == 0
    for less in (D.replicate(4999), many.subsample(0.999), D.subsample(0.5).replicate(5000)):
        assert tr.dominates(many, less) is True
        assert tr.dominates(less, many) is False
    assert tr.copies_needed(D, D, 1234) == 1234


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (normal(50), normal(49.999)),
        (normal(1.0001e-4), normal(1e-4)),
        (normal(2).subsample(1e-6).replicate(99), normal(1).subsample(1e-7).replicate(99)),
        (normal(3), normal(1).joint(laplace(1))),
        (normal(60), flips(0.3).replicate(1000)),
        (flips(0.1).replicate(5000), flips(0.1 + 1e-13).replicate(5000)),
        (flips(0.3).replicate(5864), flips(0.1).replicate(1000)),
        (TEN.replicate(1000), flips(0.3).replicate(400)),
        (Dichotomy(C.randomized_response(2, 1)).replicate(100), laplace(1).replicate(100)),
        (Dichotomy(C.erasure(2, 0.2)), flips(0.1)),
        (Dichotomy(C.erasure(2, 0.5)).replicate(3000), flips(0.1).replicate(1000)),
        (Dichotomy(C.erasure(2, 0.5)), normal(1)),
        (Dichotomy(C.identity(2)), normal(50)),
        (normal(1e-4).subsample(1e-20), normal(0)),
    ],
)
def test_strict_dominance(better, worse):
    assert tr.dominates(better, worse) is True
    assert tr.dominates(worse, better) is False


def test_ties():
    T = C.binary_flips(0.1, 0.3)
    for a, b in [
        (Dichotomy(T).replicate(4), T.replicate(4)),
        (normal(0.1).replicate(3), normal(0.03**0.5)),
    ]:
        assert tr.dominates(a, b) is True and tr.dominates(b, a) is True
    for nudge, holds in [(0, True), (Fraction(1, 10**30), False)]:
        assert tr.dominates(C.erasure(2, Fraction(1, 5) + nudge), flips(Fraction(1, 10))) is holds


@pytest.mark.parametrize("seed", range(6))
def test_copies_against_the_exact_finite_solver(seed):
    counts = np.random.default_rng(seed).integers(1, 6, (2, 2, 2)) + 4 * np.eye(2, dtype=int)
    E, F = (
        tr.Transition(
            [
                [Fraction(x, s) for x, s in zip(r, c.sum(0).tolist(), strict=True)]
                for r in c.tolist()
            ]
        )
        for c in counts
    )
    n = tr.copies_needed(E, F, 3)
    assert tr.dominates(E.replicate(n), F.replicate(3), exact=True)
    assert n == 1 or not tr.dominates(E.replicate(n - 1), F.replicate(3), exact=True)


def test_copies_and_ratios_at_the_extremes():
    nothing, perfect, erased = normal(0), C.identity(2), C.erasure(2, 0.5)
    for source, target in [
        (nothing, STEP),
        (erased, perfect),
        (laplace(9), STEP),
        (STEP, normal(1)),
        (normal(9), erased),
    ]:
        assert tr.copies_needed(source, target, 1) == math.inf
        assert tr.dominance_ratio(source, target) == 0
    assert tr.copies_needed(nothing, STEP, 0) == tr.copies_needed(STEP, nothing, 5) == 0
    assert tr.copies_needed(perfect, STEP, 10**6) == 1
    assert tr.dominance_ratio(perfect, STEP) == tr.dominance_ratio(STEP, nothing) == math.inf
    assert tr.copies_needed(normal(1e-4), normal(1), 3) == 3 * 10**8
    assert tr.dominance_ratio(normal(2), normal(0.5)) == pytest.approx(16)
    assert tr.copies_needed(erased, C.erasure(2, 0.25), 3) == 6
    assert tr.dominance_ratio(erased, C.erasure(2, 0.25)) == pytest.approx(0.5)
    with pytest.raises(tr.TooLargeError):
        tr.copies_needed(normal(1e-9), normal(1), 1)


@pytest.mark.slow
def test_it_does_not_guess():
    a, b = normal(3).subsample(0.5).replicate(2), normal(1).subsample(0.6)
    with pytest.warns(tr.AccuracyWarning, match="cannot decide"):
        assert tr.dominates(a, b) is None
    assert tr.dominates(a, b, tol=1e-9) is True and tr.dominates(b, a, tol=1e-9) is False
    with pytest.warns(tr.AccuracyWarning, match="cannot single out.*at least 1"):
        assert tr.copies_needed(a, b, 1) is None


def test_time_limits():
    a, b = TEN.replicate(100), flips(0.3).replicate(50)
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        assert tr.deficiency(a, b, time_limit=0).verify()[0] == 0
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        assert tr.dominates(a, b, time_limit=0) is None
    for function in (tr.copies_needed, tr.dominance_ratio):
        with pytest.raises(TimeoutError, match="time_limit"):
            function(a, b, time_limit=0)


def test_parameters_match_by_label():
    T = tr.Transition([[0.9, 0.4], [0.1, 0.6]], inputs=["well", "ill"])
    turned = T.restrict(["ill", "well"])
    D, other = Dichotomy(T), Dichotomy(turned)
    assert tr.le_cam_distance(D.replicate(3), other.replicate(3)).upper == 0
    assert tr.copies_needed(T, turned, 7) == 7 and tr.dominance_ratio(D, other) == 1
    assert D.joint(turned).tradeoff(0.1) == D.replicate(2).tradeoff(0.1)
    mixed = tr.Transition([[0.4, 0.65], [0.6, 0.35]], inputs=["ill", "well"])
    prior = {"ill": 0.3, "well": 0.7}
    found = tr.deficiency(D.subsample(0.1), other.subsample(0.5), prior)
    weak = tr.Transition([[0.9, 0.85], [0.1, 0.15]], inputs=["well", "ill"])
    assert found.value == pytest.approx(tr.deficiency(weak, mixed, prior).value, abs=1e-9)
    with pytest.raises(ValueError, match="must match"):
        D.joint(C.identity(["a", "b"]))


def test_compare_takes_transitions_among_them():
    counts = tr.Transition.from_counts([[73, 27], [26, 74]], inputs_on="rows")
    named = {"normal": normal(1), "Laplace": laplace(0.9), "counts": counts, "step": STEP}
    c = tr.compare(named, confidence=None)
    assert set(c.hasse) >= {("counts", "Laplace"), ("normal", "step")} and not c.undecided
    assert c.relation("normal", "counts") == "incomparable"
    assert c.to_identity["normal"] == pytest.approx(stats.norm.cdf(-0.5))
    assert "Witness" in c.results["Laplace", "normal"]._repr_html_()


def test_the_plot_shows_each_band():
    plt = pytest.importorskip("matplotlib.pyplot")
    rough = laplace(0.1, points=256).replicate(100)
    ax = tr.plot.tradeoff({"$a": normal(1), "_b": rough, "c": C.erasure(["x", "y"], 0.5)}, log=True)
    alpha, beta = ax.lines[0].get_data()
    assert beta == pytest.approx(stats.norm.cdf(stats.norm.isf(alpha) - 1))
    band = ax.collections[1].get_paths()[0].vertices
    assert set(band[band[:, 0] == alpha[200], 1]) == set(rough.tradeoff(alpha[200]))
    assert [x.get_text() for x in ax.get_legend().get_texts()] == ["$a", "_b", "c"]
    assert "P(say y | x)" in ax.get_xlabel()
    plt.close(ax.figure)
