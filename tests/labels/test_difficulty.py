import itertools
import math
import pickle

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import transitions as tr
from transitions import channels, labels

seeds = st.integers(0, 10**6)
FLIPS = channels.binary_flips(0.1, 0.3)


@settings(max_examples=10)
@given(seeds)
def test_contraction(random_corruption, seed):
    T = random_corruption(seed, 4)
    events = np.array(list(itertools.product([0, 1], repeat=6))) @ T.matrix
    assert tr.contraction(T) == pytest.approx(np.ptp(events, axis=1).max())
    assert 1 / tr.contraction(T) <= np.abs(tr.reconstruction(T)).sum(axis=0).max()


def erm_regret(corruption, loss, p, n, rng):
    """Of minimising the corrected loss, by simulation."""
    counts = rng.multinomial(n, corruption @ p, 20_000)
    chosen = (counts @ tr.corrected_loss(loss, corruption).matrix.T).argmin(axis=1)
    risks = loss @ p
    return risks[chosen].mean() - risks.min()


@pytest.mark.parametrize("T", [FLIPS, channels.erasure(2, 0.6), channels.partial_labels(2, 0.5)])
@pytest.mark.parametrize("n", [3, 30, 300, 3000])
def test_observed_regret_lies_between_the_bounds(T, n):
    loss, rng = np.array([[0, 2], [1, 0]]), np.random.default_rng(n)
    gap = 1 / (2 * tr.contraction(T) * n)
    pair = np.array([[2 / 3 + gap / 2, 2 / 3 - gap / 2], [1 / 3 - gap / 2, 1 / 3 + gap / 2]])
    lower = labels.regret_lower_bound(T, n, loss=loss, experiment=pair)
    worst = max(erm_regret(T, loss, p, n, rng) for p in pair.T)
    assert worst / 4 < lower <= worst <= labels.regret_upper_bound(T, n, loss=loss)
    assert labels.regret_lower_bound(T, n, loss=loss) == pytest.approx(lower)


def test_the_upper_bound_holds_where_regret_is_largest():
    for n in (100, 10_000):
        p = np.array([1 + 1 / n**0.5, 1 - 1 / n**0.5]) / 2
        regret = erm_regret(FLIPS, 1 - np.eye(2), p, n, np.random.default_rng(0))
        assert regret <= labels.regret_upper_bound(FLIPS, n) <= 10 * regret


@settings(max_examples=15)
@given(seeds, st.integers(0, 2), st.integers(0, 2))
def test_no_rule_beats_the_lower_bound(random_corruption, seed, m, n):
    rng = np.random.default_rng(seed)
    sources = {"a": random_corruption(seed, 3, 0), "b": random_corruption(seed + 1, 3, 1)}
    E = tr.Transition(0.3 + 0.1 * rng.dirichlet(np.ones(3) / 4, 3).T)
    loss = 1 - np.eye(3) + rng.random((3, 3)) / 50
    risks = loss @ E.matrix
    seen = (sources["a"] @ E).replicate(m).joint((sources["b"] @ E).replicate(n))
    lower = labels.regret_lower_bound(sources, {"b": n, "a": m}, loss=loss, experiment=E)
    assert 0 <= lower <= tr.minimax_risk(seen, risks - risks.min(axis=0)) + 1e-9


def test_the_default_pair_sits_where_the_best_action_changes():
    assert labels.regret_lower_bound(FLIPS, 50) == pytest.approx(1 / (8 * 0.6 * 50))
    abstain = [[0, 1], [1, 0], [0.2, 0.2]]
    assert labels.regret_lower_bound(FLIPS, 50, loss=abstain) == pytest.approx(1 / (16 * 0.6 * 50))
    assert labels.regret_lower_bound(FLIPS, 50, loss=[[0, 0], [1, 2]]) == 0
    assert labels.regret_lower_bound(channels.uninformative(2), 50) == 0.5


def test_upper_bound_for_several_sources():
    sources = {"clean": channels.identity(2), "noisy": FLIPS, "void": channels.uninformative(2)}
    bound = labels.regret_upper_bound(
        sources, {"void": 0, "noisy": 75, "clean": 25}, n_hypotheses=9
    )
    assert bound == pytest.approx(math.sqrt((0.25 + 0.75 * 1.5**2) * 2 * math.log(9) / 100))
    assert labels.regret_upper_bound(FLIPS, 0) == math.inf
    with pytest.raises(ValueError, match=r"corruption\['void'\] cannot be undone"):
        labels.regret_upper_bound(sources, dict.fromkeys(sources, 1))
    with pytest.raises(ValueError, match="only the sources have 'void'"):
        labels.regret_upper_bound(sources, {"clean": 1, "noisy": 1})


@given(seeds)
def test_bernstein_factor_is_the_largest_ratio(random_corruption, seed):
    T, L = random_corruption(seed), np.random.default_rng(seed).normal(size=(4, 3))
    R = tr.reconstruction(T, method="pinv")
    ratios = [
        np.average(((L[a] - L[b]) @ R) ** 2, weights=T.matrix[:, y]) / (L[a, y] - L[b, y]) ** 2
        for a, b in itertools.combinations(range(4), 2)
        for y in range(3)
    ]
    assert labels.bernstein_factor(T, loss=L, reconstruction=R) == pytest.approx(max(ratios))


def test_known_bernstein_factors():
    assert labels.bernstein_factor(FLIPS) == pytest.approx(10 / 3)
    assert labels.bernstein_factor(channels.symmetric(3, 0.1)) == math.inf
    assert labels.bernstein_factor(channels.identity(3), loss=[[0, 1, 1]] * 2 + [[1, 0, 1]]) == 1
    assert labels.bernstein_factor(channels.erasure(4, 0.75)) == pytest.approx(4)
    with pytest.raises(ValueError, match="must be the identity"):
        labels.bernstein_factor(FLIPS, reconstruction=np.eye(2))


@given(seeds)
def test_misspecification_bounds_the_bias(random_corruption, seed):
    truth, guess = random_corruption(seed), random_corruption(seed + 1)
    L = np.random.default_rng(seed).normal(size=(4, 3))
    right, wrong = (tr.corrected_loss(L, T, method="least_variance").matrix for T in (truth, guess))
    assert np.abs(right - wrong).max() <= labels.misspecification_bound(truth, guess, loss=L)
    shuffled = tr.Transition(truth.to_frame().iloc[::-1, ::-1].rename(index=str, columns=str))
    named = tr.Transition(truth.to_frame().rename(index=str, columns=str))
    assert labels.misspecification_bound(named, shuffled) == pytest.approx(0, abs=1e-12)


def test_the_report():
    report = labels.difficulty(channels.partial_labels(3, 0.5), n=200, n_hypotheses=50)
    assert (report.contraction, report.reconstruction_norm) == pytest.approx((1 / 2, 9 / 4))
    assert report.label_factors == pytest.approx((2, 2))
    assert report.lower == pytest.approx(1 / 800)
    assert report.upper == pytest.approx(4 / 3 * math.sqrt(2 * math.log(50) / 200))
    singular = labels.difficulty(channels.pair_flips(4, 0.5))
    assert "its rank is 3" in repr(singular) and singular.upper == math.inf


def test_results_pickle_and_escape():
    purchase = labels.buy_labels({"<b>": FLIPS}, {"<b>": 1}, 3)
    for result in (purchase, labels.difficulty(FLIPS), labels.immunity(np.eye(2), FLIPS)):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
        assert "<b>" not in result._repr_html_()


def test_the_bernstein_factor_is_that_of_the_corrected_loss():
    T, L = np.array([[0.7, 0.6], [0.3, 0], [0, 0.4]]), np.array([[0, 5], [1, 0]])
    gap = np.subtract(*tr.corrected_loss(L, T).matrix)
    least = (gap**2 @ T / (L[0] - L[1]) ** 2).max()
    assert tr.labels.bernstein_factor(T, loss=L) == pytest.approx(least)
    assert tr.labels.difficulty(T, loss=L).bernstein_factor == pytest.approx(least)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_losses_in_any_units(unit):
    T, L = channels.erasure(2, 0.3), np.array([[0, 2.0], [1, 0]])
    plain, scaled = (labels.difficulty(T, loss=scale * L) for scale in (1, unit))
    assert (scaled.lower / unit, scaled.upper / unit) == pytest.approx((plain.lower, plain.upper))
    assert scaled.bernstein_factor == pytest.approx(plain.bernstein_factor)
    assert scaled.immune and not labels.immunity(unit * L, FLIPS)
    offer = {"noisy": FLIPS, "clean": channels.identity(2)}, {"noisy": 1, "clean": 1}, 5
    assert labels.buy_labels(*offer, loss=unit * L).preferred == "clean"


def test_bounds_stay_valid_without_time():
    T = channels.partial_labels(3, 0.5)
    with pytest.warns(tr.AccuracyWarning, match="ran out"):
        rushed = labels.difficulty(T, time_limit=0)
        R = tr.reconstruction(T, time_limit=0)
    whole = labels.difficulty(T)
    assert rushed.lower <= whole.lower and whole.upper < rushed.upper
    assert R @ T.matrix == pytest.approx(np.eye(3))
    with pytest.raises(TimeoutError):
        labels.bernstein_factor(FLIPS, time_limit=0)


@pytest.mark.parametrize("T", [FLIPS, channels.erasure(2, 0.5), channels.partial_labels(3, 0.5)])
def test_the_report_does_not_depend_on_the_zero_of_the_loss(T):
    k = T.shape[1]
    L = (1 - np.eye(k)) * np.arange(1, k + 1)
    reports = {repr(labels.difficulty(T, loss=L + shift)) for shift in (0, 7, -0.5, np.arange(k))}
    assert len(reports) == 1


@pytest.mark.parametrize("T", [FLIPS, channels.erasure(2, 0.5), channels.symmetric(2, 0.4)])
def test_that_many_labels_leave_the_regret_of_a_clean_one(T):
    def worst(T, n):
        shares = np.linspace(0.45, 0.55, 21)
        return max(erm_regret(T, 1 - np.eye(2), np.array([p, 1 - p]), n, rng) for p in shares)

    rng, factor = np.random.default_rng(0), labels.difficulty(T).label_factors[1]
    clean = worst(channels.identity(2), 201)
    assert worst(T, round(201 * factor)) == pytest.approx(clean, rel=0.07)


def test_every_tie_counts_in_the_lower_bound():
    steps = np.array([[0, 1], [0.001, 0.99], [0.99, 0.001], [1, 0]])
    assert labels.regret_lower_bound(FLIPS, 50, loss=steps) == pytest.approx(0.989 / 240)
    pair = np.array([[1, 0], [0, 1]])
    blind = channels.uninformative(2)
    assert labels.regret_lower_bound(blind, 1, loss=steps) == pytest.approx(
        labels.regret_lower_bound(blind, 1, loss=steps, experiment=pair)
    )


@pytest.mark.parametrize(
    "family",
    [
        lambda s: channels.binary_flips(s, s / 3),
        pytest.param(lambda s: channels.erasure(2, s), marks=pytest.mark.slow),
        lambda s: channels.symmetric(3, s),
    ],
)
def test_formulas_agree_with_numbers(family):
    s, k = sp.Symbol("s"), family(0).shape[1]
    options = {"loss": [[0, 3], [2, 0], [1, 1]] if k == 2 else None, "method": "least_variance"}
    formulas = labels.difficulty(family(s), n=30, **options)
    for rate in (sp.Rational(1, 5), sp.Rational(9, 10)):
        for name, value in vars(labels.difficulty(family(rate), n=30, **options)).items():
            if value is not None:
                found = sp.sympify(getattr(formulas, name)).subs(s, rate)
                found = bool(found) if isinstance(value, bool) else np.array(found, float)
                assert found == pytest.approx(value), name


def test_each_tie_has_its_own_reconstruction():
    s, loss = sp.Symbol("s"), [[0, 9, 2], [1, 0, 5], [3, 3, 0]]
    assert labels.difficulty(channels.erasure(3, s), loss=loss).label_factors[1] == 1 / (1 - s)
    report = labels.difficulty(channels.erasure(3, 0.75), loss=loss)
    assert report.label_factors == pytest.approx((4, 4))
    T = sp.Matrix([[4, 1, 0], [1, 3, 1], [1, 2, 0], [0, 0, 5]]) / 6
    exact, rounded = (labels.difficulty(x, loss=loss) for x in (T, np.array(T, float)))
    assert rounded.label_factors == pytest.approx(np.array(exact.label_factors, float))


def test_bounds_pay_for_a_counted_corruption():
    rng, truth, p = np.random.default_rng(0), channels.symmetric(2, 0.2), np.array([0.45, 0.55])
    failures = {0.95: 0, None: 0}
    for _ in range(40):
        y = np.arange(100) % 2
        counted = tr.Transition.from_samples(y, truth.sample(y, rng=rng))
        # With so many labels, the corrected loss picks by its expectation.
        chosen = (tr.corrected_loss(1 - np.eye(2), counted).matrix @ (truth @ p)).argmin()
        for confidence in failures:
            upper = labels.regret_upper_bound(counted, 10**9, confidence=confidence)
            failures[confidence] += upper < 0.1 * (chosen == 0)
        assert labels.regret_lower_bound(counted, 50) <= labels.regret_lower_bound(truth, 50)
    assert failures[0.95] == 0 and failures[None] > 4
    report = labels.difficulty(counted)
    assert report.upper == pytest.approx(labels.regret_upper_bound(counted, 1000))
    assert report.lower == pytest.approx(labels.regret_lower_bound(counted, 1000))
    derived = channels.symmetric(2, 0.1) @ counted
    with pytest.raises(ValueError, match="confidence=None"):
        labels.regret_upper_bound(derived, 10)
    assert repr(labels.difficulty(derived)).endswith("taken as known")
    assert "taken as known" in repr(labels.buy_labels({"a": counted}, {"a": 1}, 5))


def test_known_kl_contractions():
    s = sp.Symbol("s", positive=True)
    for family, formula in {
        lambda s: channels.symmetric(2, s): (1 - 2 * s) ** 2,
        lambda s: channels.erasure(3, s): 1 - s,
        lambda s: channels.binary_flips(0, s): 1 - s,
    }.items():
        assert sp.expand(tr.contraction(family(s), divergence="kl") - formula) == 0
        found = tr.contraction(family(0.3), divergence="kl")
        assert found == pytest.approx(float(formula.subs(s, 0.3)), abs=1e-12)
    assert tr.contraction(channels.uninformative(3), divergence="kl") == 0
    with pytest.raises(ValueError, match="no closed form"):
        tr.contraction(channels.pair_flips(3, s), divergence="kl")


@pytest.mark.parametrize("seed", range(5))
def test_kl_contraction_is_the_largest_ratio(seed):
    rng = np.random.default_rng(seed)
    T = rng.dirichlet(np.ones(4), 3).T
    edge = np.linspace(0.002, 0.998, 300)[:, None]
    Q = np.vstack([edge * a + (1 - edge) * b for a, b in itertools.combinations(np.eye(3), 2)])
    Q, P = (np.vstack([x, rng.dirichlet(np.ones(3), 2000)]) for x in (Q, Q**1.001))
    P /= P.sum(axis=1, keepdims=True)
    ratios = stats.entropy(P @ T.T, Q @ T.T, axis=1) / stats.entropy(P, Q, axis=1)
    factor = tr.contraction(T, divergence="kl")
    assert ratios.max() == pytest.approx(factor, rel=1e-4) and factor < tr.contraction(T)
