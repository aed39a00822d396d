import itertools

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import channels, labels

CLEAN, FLIPS = channels.identity(2), channels.binary_flips(0.1, 0.3)


def worst_regret(rate, n):
    """Of the majority of n labels with symmetric flips."""
    p = np.linspace(0.5, 1, 2001)
    votes = stats.binom(n, p + rate * (1 - 2 * p))
    return ((votes.cdf(n / 2) - votes.pmf(n / 2) / 2) * (2 * p - 1)).max()


@pytest.mark.parametrize(("rate", "price"), [(0.4, 6), (0.4, 30), (0.2, 2), (0.2, 3), (0.1, 1.5)])
def test_it_buys_the_labels_that_leave_less_regret(rate, price):
    sources = {"clean": CLEAN, "noisy": channels.symmetric(2, rate)}
    purchase = labels.buy_labels(sources, {"clean": price, "noisy": 1}, 600)
    counts = {"clean": int(600 / price), "noisy": 600}
    better = "clean" if worst_regret(0, counts["clean"]) < worst_regret(rate, 600) else "noisy"
    assert purchase.preferred == better
    assert purchase.counts == dict.fromkeys(sources, 0) | {better: counts[better]}


@pytest.mark.parametrize("shift", [0, -0.5, 100, np.array([3, -2]), np.array([[0, 8], [0, 0]])])
def test_missing_labels_are_worth_those_that_are_kept(shift):
    sources, loss = {"clean": CLEAN, "erased": channels.erasure(2, 0.5)}, 1 - np.eye(2) + shift
    dear, cheap = (
        labels.buy_labels(sources, {"clean": 10, "erased": price}, 1000, loss=loss)
        for price in (9, 4)
    )
    assert dear.counts == {"clean": 100, "erased": 0} and dear.information == pytest.approx(100)
    assert cheap.counts == {"clean": 0, "erased": 250} and cheap.information == pytest.approx(125)


def test_a_very_lopsided_loss():
    sources, costs = {"clean": CLEAN, "erased": channels.erasure(2, 0.5)}, {"clean": 3, "erased": 1}
    purchase = labels.buy_labels(sources, costs, 30, loss=[[0, 1e9], [1, 0]])
    assert purchase.information == pytest.approx(15, rel=1e-3)


def test_what_cannot_be_undone_is_never_bought():
    merged = tr.Transition([[1, 0, 0], [0, 1, 1]])
    sources = {"merged": merged, "clean": channels.identity(3)}
    purchase = labels.buy_labels(sources, {"merged": 0.01, "clean": 7}, 20)
    assert purchase.counts == {"merged": 0, "clean": 2}
    nothing = labels.buy_labels(sources, {"merged": 0.01, "clean": 7}, 6)
    assert (nothing.cost, nothing.information, nothing.preferred) == (0, 0, None)


def variances(T):
    """Of the corrected difference of two guesses, where their classes are equally likely."""
    R = np.linalg.inv(T.matrix)
    pairs = itertools.combinations(range(len(R)), 2)
    return [(R[a] - R[b]) ** 2 @ T.matrix[:, [a, b]].mean(axis=1) for a, b in pairs]


@pytest.mark.parametrize("seed", range(12))
def test_purchase_matches_enumeration(random_corruption, seed):
    rng = np.random.default_rng(seed)
    sources = {i: random_corruption(3 * seed + i, 2 + seed % 2, 0) for i in range(3)}
    v, budget = np.array([variances(T) for T in sources.values()]), rng.uniform(3, 20)
    costs = rng.uniform(1, 1.3, 3) * v.max() / v.max(axis=1)
    purchase = labels.buy_labels(sources, dict(enumerate(costs)), budget)
    plans = np.array(list(itertools.product(range(21), repeat=3)))[1:]
    plans = plans[plans @ costs <= budget]
    best = (plans.sum(axis=1) ** 2 / (plans @ v).max(axis=1)).max()
    assert (purchase.information, purchase.upper) == pytest.approx((best, best), rel=1e-4)
    assert purchase.cost == pytest.approx(costs @ list(purchase.counts.values()))
    assert purchase.cost <= budget


@pytest.mark.parametrize("budget", [300, 3e11])
def test_sources_that_confuse_different_classes_are_mixed(budget):
    first = np.array([[0.7, 0.3, 0], [0.3, 0.7, 0], [0, 0, 1]])
    sources = {"a": tr.Transition(first), "b": tr.Transition(first[::-1, ::-1])}
    purchase = labels.buy_labels(sources, {"a": 1, "b": 1}, budget)
    assert list(purchase.counts.values()) == pytest.approx([budget / 2] * 2, rel=1e-5)
    assert purchase.converged and purchase.cost <= budget


def test_change_is_spent_only_where_it_helps():
    def bought(rate):
        sources = {"lab": CLEAN, "crowd": channels.symmetric(2, rate)}
        return labels.buy_labels(sources, {"lab": 6, "crowd": 5}, 605).counts

    assert bought(0.4) == {"lab": 100, "crowd": 0}
    assert bought(0.08) == {"lab": 100, "crowd": 1}


def test_a_purchase_cut_short_states_its_bound():
    offer = {"lab": CLEAN, "crowd": channels.symmetric(2, 0.1)}, {"lab": 5, "crowd": 3.1}, 9
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        rushed = labels.buy_labels(*offer, time_limit=0)
    assert rushed.lower < labels.buy_labels(*offer).information <= rushed.upper
    assert not rushed.converged and "may be worth" in repr(rushed)


def test_extreme_costs():
    sources = {"lab": CLEAN, "crowd": FLIPS}
    assert labels.buy_labels(sources, {"lab": 1e30, "crowd": 1}, 7).counts == {"lab": 0, "crowd": 7}
    for unit in (1e-300, 1e300):
        purchase = labels.buy_labels(sources, {"lab": 3 * unit, "crowd": unit}, 8 * unit)
        assert purchase.counts == {"lab": 0, "crowd": 8}
    sources["faint"] = channels.symmetric(2, 0.4999)
    purchase = labels.buy_labels(sources, {"lab": 1e6, "crowd": 5e5, "faint": 1}, 1.0007e9)
    assert purchase.counts == {"lab": 1000, "crowd": 0, "faint": 0}
    assert labels.buy_labels({"a": FLIPS}, {"a": 0.1}, 0.3).counts == {"a": 3}
    with pytest.raises(ValueError, match=r"costs\['a'\]"):
        labels.buy_labels({"a": FLIPS}, {"a": 0}, 1)
