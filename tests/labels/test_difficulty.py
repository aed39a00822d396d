import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def test_immunity_to_symmetric_noise():
    balanced = [[0, 1, 2], [3, 0, 0], [1, 1, 1]]
    result = labels.immunity(balanced, [channels.symmetric(3, rate) for rate in (0.2, 0.6)])
    assert result and result.scales == pytest.approx([0.7, 0.1])
    assert result.offsets == pytest.approx([0.3, 0.9])
    assert not labels.immunity([[0, 1, 2], [3, 0, 1]], channels.symmetric(3, 0.2))
    assert not labels.immunity(balanced, channels.symmetric(3, 2 / 3))
    assert not labels.immunity(balanced, channels.complementary_labels(3))
    assert not labels.immunity([[0, 1], [1, 0]], FLIPS.matrix.tolist())


def test_every_loss_is_immune_to_partial_labels():
    family, k = [channels.partial_labels(4, p) for p in (0.2, 0.7)], 4
    inside = (family[0].matrix > 0).T
    size = inside.sum(axis=0)
    R = np.where(inside, 1, -(size - 1) / np.maximum(k - size, 1)) * (size < k)
    loss = np.random.default_rng(0).normal(size=(3, k))
    result = labels.immunity(loss, family, reconstruction=R)
    assert result and result.scales == pytest.approx([1 - 0.2**3, 1 - 0.7**3])
    assert labels.immunity(loss, family).scales == pytest.approx([0.8**3, 0.3**3])
    assert not labels.immunity(loss, family, reconstruction=inside)


@settings(max_examples=20)
@given(seeds)
def test_purchase_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    rates, costs, budget = rng.random(3) / 2, rng.uniform(1, 4, 3), rng.uniform(0, 12)
    sources = {i: channels.symmetric(2, rate) for i, rate in enumerate(rates)}
    purchase = labels.buy_labels(sources, dict(enumerate(costs)), budget, method="pinv")
    plans = np.array(list(itertools.product(range(13), repeat=3)))
    assert purchase.information == pytest.approx(
        (plans[plans @ costs <= budget] @ (1 - 2 * rates)).max()
    )
    assert purchase.cost == pytest.approx(costs @ list(purchase.counts.values()))
    assert purchase.cost <= budget


def test_the_two_bounds_can_prefer_different_sources():
    sources = {"lab": channels.identity(2), "crowd": channels.symmetric(2, 0.4)}
    sources["void"] = channels.uninformative(2)
    purchase = labels.buy_labels(sources, {"lab": 6, "crowd": 1, "void": 0.01}, 6e8)
    assert purchase.counts == {"lab": 0, "crowd": 6 * 10**8, "void": 0}
    assert purchase.preferred == "lab"
    assert labels.buy_labels({"a": FLIPS}, {"a": 0.1}, 0.3).counts == {"a": 3}
    assert labels.buy_labels({"a": FLIPS}, {"a": 2}, 1).preferred is None
    with pytest.raises(ValueError, match=r"costs\['a'\]"):
        labels.buy_labels({"a": FLIPS}, {"a": 0}, 1)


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
    assert report.label_factors == pytest.approx((2, 16 / 9))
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


@pytest.mark.parametrize("seed", range(12))
def test_purchases_with_huge_budgets_are_optimal(seed):
    rng = np.random.default_rng(seed)
    cents, budget = rng.integers(100, 400, 3), int(10 ** rng.uniform(11, 13))
    alphas = cents / 500 * (1 - rng.random(3) * 10.0 ** -rng.integers(2, 6))
    sources = {i: channels.erasure(2, 1 - alpha) for i, alpha in enumerate(alphas)}
    purchase = labels.buy_labels(sources, dict(enumerate(cents / 100)), budget / 100, method="pinv")
    # No optimum needs more of another item than the best one's price in cents.
    best, *others = np.argsort(-alphas / cents)
    plans = np.zeros((400 * 400, 3), dtype=np.int64)
    plans[:, others] = np.indices((400, 400)).reshape(2, -1).T
    plans[:, best] = (budget - plans @ cents) // cents[best]
    counts = np.array(list(purchase.counts.values()))
    assert counts @ cents <= budget and purchase.converged
    assert ((plans - counts) @ alphas).max() < 1e-9


def test_a_purchase_cut_short_states_its_gap():
    sources = {"lab": channels.identity(2), "crowd": channels.symmetric(2, 0.2)}
    offer = sources, {"lab": 5, "crowd": 3.1}, 9
    with pytest.warns(tr.AccuracyWarning, match="more information"):
        rushed = labels.buy_labels(*offer, time_limit=0)
    assert rushed.lower < labels.buy_labels(*offer).information <= rushed.upper
    assert not rushed.converged and "gap" in repr(rushed)


def test_extreme_costs():
    sources = {"lab": channels.identity(2), "crowd": FLIPS}
    assert labels.buy_labels(sources, {"lab": 1e30, "crowd": 1}, 7).counts == {"lab": 0, "crowd": 7}
    for unit in (1e-300, 1e300):
        purchase = labels.buy_labels(sources, {"lab": 3 * unit, "crowd": 2 * unit}, 8 * unit)
        assert purchase.counts == {"lab": 2, "crowd": 1}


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
    assert rushed.lower <= whole.lower and whole.upper < rushed.upper and not rushed.converged
    assert R @ T.matrix == pytest.approx(np.eye(3))
    with pytest.raises(TimeoutError):
        labels.bernstein_factor(FLIPS, time_limit=0)
