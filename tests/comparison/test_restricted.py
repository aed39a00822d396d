"""Restricted deficiency against enumeration of the target's rules, solved by scipy."""

import dataclasses
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import transitions as tr
from lp.numerics import highs
from lp.restricted import mixed_integer
from lp.restricted.search import LossSearch
from transitions.comparison import restricted_deficiency
from transitions.core import _run


def problem(seed, n=4, m=5, k=4):
    rng = np.random.default_rng(seed)
    E, F = rng.dirichlet(np.full(n, 0.7), k).T, rng.dirichlet(np.full(m, 0.3), k).T
    return E, F, rng.dirichlet(np.full(k, 5))


def gap(E, F, prior, L):
    return sum(s * np.min((L * prior) @ X.T, axis=0).sum() for s, X in ((1, E), (-1, F)))


def brute_force(E, F, prior, vertices, rules, hull):
    """The largest gap over weights on ``vertices[j, action, θ]``: one program for each rule."""
    J, a, _ = vertices.shape
    source, target = (np.einsum("jak,k,xk->axj", vertices, prior, X) for X in (E, F))
    n = len(E)
    A = np.c_[-source.reshape(a * n, J), np.tile(np.eye(n), (a, 1))]
    total = {"A_eq": [[1] * J + [0] * n], "b_eq": [1]} if hull else {}
    bounds = [(0, 1)] * J + [(None, None)] * n
    costs = (np.r_[target[rule, range(len(F))].sum(axis=0), -np.ones(n)] for rule in rules)
    return max(-linprog(c, A, np.zeros(a * n), bounds=bounds, **total).fun for c in costs)


def brute_force_actions(E, F, prior, a):
    rules = itertools.product(range(a), repeat=len(F))
    distinct = {tuple(list(dict.fromkeys(rule)).index(x) for x in rule) for rule in rules}
    entries = np.eye(a * len(prior)).reshape(-1, a, len(prior))
    return brute_force(E, F, prior, entries, distinct, hull=False)


@pytest.fixture(params=["as planned", "own search alone", "mixed-integer alone"])
def route(request, monkeypatch):
    """Ascent usually finds the maximum, and would hide a branch and bound that cannot."""
    if request.param != "as planned":
        monkeypatch.setattr(LossSearch, "ascend", LossSearch.offer)
        monkeypatch.setattr(LossSearch, "reassign", lambda search: None)
        own = request.param.startswith("own")
        monkeypatch.setattr("lp.restricted._suits_branching", lambda search: own)


@pytest.mark.parametrize("a", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_number_of_actions_equals_brute_force(route, seed, a):
    E, F, prior = problem(seed)
    found = restricted_deficiency(E, F, prior, n_actions=a)
    assert_allclose([found.lower, found.upper], brute_force_actions(E, F, prior, a), atol=1e-8)
    L = found.witness.matrix
    assert L.shape == (a, 4)
    assert 0 <= L.min() <= L.max() <= 1
    assert gap(E, F, prior, L) == pytest.approx(found.value)


@pytest.mark.parametrize("seed", range(4))
def test_a_hull_equals_brute_force(route, seed):
    E, F, prior = problem(seed, n=3, m=3)
    losses = np.random.default_rng(seed).normal(size=(4, 3, 4))
    best = brute_force(E, F, prior, losses, itertools.product(range(3), repeat=3), hull=True)
    found = restricted_deficiency(E, F, prior, losses=losses, hull=True)
    assert found.risk_gap == pytest.approx(best, abs=1e-7)
    assert_allclose([found.lower, found.upper], max(best, 0), atol=1e-7)
    assert_allclose(found.witness.matrix, np.tensordot(found.weights, losses, 1))
    assert gap(E, F, prior, found.witness.matrix) == pytest.approx(best, abs=1e-7)


def test_a_small_hull_closes_when_the_experiments_are_nearly_alike():
    """The gap is then flat in the weights, which halving simplices is slow to prove."""
    E, other, prior = problem(4, n=4, m=4, k=6)
    F, losses = 0.8 * E + 0.2 * other, np.random.default_rng(0).random((5, 2, 6))
    best = brute_force(E, F, prior, losses, itertools.product(range(2), repeat=4), hull=True)
    found = restricted_deficiency(E, F, prior, losses=losses, hull=True)
    assert found.method == "mixed_integer"
    assert_allclose([found.lower, found.upper], best, atol=1e-8)


def test_a_failed_mixed_integer_solve_is_tried_again(monkeypatch):
    def load(*program, **options):
        if options.get("presolve") == "on":
            options["mip_max_nodes"] = 0
        tried.append(options.get("presolve"))
        return real(*program, **options)

    real, tried = highs.load, []
    monkeypatch.setattr(highs, "load", load)
    found = restricted_deficiency(*problem(0), n_actions=2)
    assert tried[-2:] == ["on", "off"]
    assert found.upper == pytest.approx(brute_force_actions(*problem(0), 2), abs=1e-8)


def test_it_grows_with_the_actions_up_to_the_full_deficiency():
    E, F, prior = problem(1, n=6, m=5, k=6)
    values = [restricted_deficiency(E, F, prior, n_actions=a).value for a in (1, 2, 3, 4, 5, 10**9)]
    assert values[0] == 0
    assert values[1] < values[2] - 1e-3
    assert np.diff(values).min() >= -1e-8
    assert_allclose(values[-2:], tr.deficiency(E, F, prior).value, atol=1e-8)


@pytest.mark.parametrize("a", [2, 3, 4])
def test_no_information_against_full_information(a):
    """The best loss asks which of a equal groups the parameter is in."""
    k = 2 * a
    found = restricted_deficiency(np.ones((1, k)), tr.channels.identity(k), n_actions=a)
    assert found.value == pytest.approx(1 - 1 / a)


# Under either loss one action is always right, so information is worth nothing.
ONE_SIDED = np.array([[[0, 3], [0, 0]], [[0, 0], [1, 0]]])


def test_the_maximum_over_a_hull_can_be_away_from_every_vertex(route):
    pair = tr.channels.uninformative(2), tr.channels.identity(2)
    assert restricted_deficiency(*pair, losses=ONE_SIDED).value == 0
    found = restricted_deficiency(*pair, losses=ONE_SIDED, hull=True)
    assert found.value == pytest.approx(3 / 8)  # the largest min(3 w, 1 − w) / 2
    assert_allclose(found.weights, [1 / 4, 3 / 4])


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e9, 0), (1, 1e9)])
def test_losses_keep_their_units(scale, offset):
    pair = tr.channels.uninformative(2), tr.channels.identity(2)
    found = restricted_deficiency(*pair, losses=scale * ONE_SIDED + offset, hull=True)
    assert_allclose([found.value, *found.verify()], 3 / 8 * scale, rtol=1e-6)


def test_a_list_takes_the_largest_gap():
    E, F, prior = problem(0)
    rng = np.random.default_rng(0)
    losses = [rng.normal(size=(a, 4)) for a in (2, 5, 3)]
    gaps = [gap(E, F, prior, L) for L in losses]
    found = restricted_deficiency(E, F, prior, losses=iter(losses))
    assert_allclose([found.lower, found.upper], max(gaps))
    assert found.witness == tr.Loss(losses[np.argmax(gaps)])
    assert found.weights.argmax() == np.argmax(gaps)


@pytest.mark.parametrize("hull", [False, True])
def test_the_maximising_loss_is_returned_when_its_gap_is_negative(route, hull):
    better, worse = tr.channels.symmetric(2, 0.1), tr.channels.symmetric(2, 0.3)
    losses = [3 * (1 - np.eye(2)), 1 - np.eye(2)]
    found = restricted_deficiency(better, worse, losses=losses, hull=hull)
    assert (found.value, found.upper, found.converged) == (0, 0, True)
    assert found.risk_gap == pytest.approx(-0.2)
    assert_allclose(found.witness.matrix, losses[1])


def test_a_garbling_has_none():
    E, G = problem(0)[0], problem(1)[1]
    found = restricted_deficiency(E, G @ E, n_actions=3)
    assert (found.value, found.converged) == (0, True)


def test_zeros_duplicates_and_vanishing_outcomes_change_nothing(route):
    E, F, prior = problem(2)
    expected = restricted_deficiency(E[:, :3], F[:, :3], prior[:3] / prior[:3].sum(), n_actions=2)
    E = np.vstack([E[:1] / 2, np.zeros(4), [1e-300, 0, 2e-300, 0], E[:1] / 2, E[1:]])
    F = np.vstack([F * [1, 1, 1, 0.5], [0, 0, 0, 0.5], [0, 1e-300, 0, 0]])
    found = restricted_deficiency(E, F, np.r_[expected.prior, 0], n_actions=2)
    assert found.value == pytest.approx(expected.value, abs=1e-8)
    assert restricted_deficiency([[0.5], [0.5]], [[0.2], [0.8]], n_actions=2).value == 0


def test_parameters_and_actions_match_by_label():
    blind = tr.channels.uninformative(["a", "b"])
    perfect = tr.channels.identity(["b", "a"])
    labels = {"actions": ["<go>", "stay"], "parameters": ["a", "b"]}
    first, second = (tr.Loss(L, **labels).to_frame() for L in ONE_SIDED)
    losses, prior = [first, second.iloc[::-1, ::-1]], {"b": 0.25, "a": 0.75}
    for pair in ((blind, perfect), (blind.matrix, perfect.matrix)):
        found = restricted_deficiency(*pair, prior, losses=losses, hull=True)
        assert found.value == pytest.approx(3 / 8)
        assert_allclose(found.weights, [0.5, 0.5])
    assert "&lt;go&gt;" in pickle.loads(pickle.dumps(found))._repr_html_()


def test_verify_checks_the_witness():
    found = restricted_deficiency(*problem(0), n_actions=2)
    assert_allclose(found.verify(), float(found), atol=1e-8)
    with pytest.raises(ValueError, match="The certificate proves"):
        dataclasses.replace(found, lower=found.lower + 1e-6).verify()


@pytest.mark.parametrize("time_limit", [0, 0.2])
def test_running_out_of_time_leaves_valid_bounds(route, time_limit):
    E, F, prior = problem(0, n=30, m=30, k=12)
    with pytest.warns(tr.AccuracyWarning, match="time_limit"):
        found = restricted_deficiency(E, F, prior, n_actions=4, time_limit=time_limit)
    assert not found.converged
    assert "not converged" in repr(found)
    assert gap(E, F, prior, found.witness.matrix) == pytest.approx(found.lower)
    entries, rule = np.eye(48).reshape(-1, 4, 12), F.argmax(axis=1) % 4
    assert 0.05 < brute_force(E, F, prior, entries, [rule], hull=False) <= found.upper


def test_an_interrupt_leaves_valid_bounds_unless_it_comes_at_once(monkeypatch):
    def interrupt(search, budget):
        raise KeyboardInterrupt

    E, F, prior = problem(0)
    monkeypatch.setattr(mixed_integer, "over_actions", interrupt)
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", 0)
    with pytest.warns(tr.AccuracyWarning):
        found = restricted_deficiency(E, F, prior, n_actions=2)
    assert 0 < found.lower - 1e-9 < brute_force_actions(E, F, prior, 2) < found.upper
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", np.inf)
    with pytest.raises(KeyboardInterrupt):
        restricted_deficiency(E, F, prior, n_actions=2)


@pytest.mark.filterwarnings("ignore::transitions.AccuracyWarning")
@pytest.mark.parametrize(
    "scope",
    [{"n_actions": 5}, {"losses": np.random.default_rng(1).random((3, 3, 4)), "hull": True}],
)
def test_a_tolerance_below_rounding_still_ends(scope):
    found = restricted_deficiency(*problem(1), tol=1e-300, time_limit=None, **scope)
    assert found.value == pytest.approx(restricted_deficiency(*problem(1), **scope).value, abs=1e-8)
    assert found.converged == (found.upper == found.lower)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either losses or n_actions"),
        ({"n_actions": 2, "losses": [np.eye(4)]}, "either losses or n_actions"),
        ({"n_actions": 2, "hull": True}, "needs losses"),
        ({"n_actions": 0}, "n_actions must be"),
        ({"n_actions": 2, "prior": None}, "no worst-case form"),
        ({"n_actions": 2, "time_limit": -1}, "time_limit must be"),
        ({"n_actions": 2, "tol": 0}, "tol must be"),
        ({"losses": []}, "losses is empty"),
        ({"losses": tr.Loss.zero_one(4)}, "a list of losses"),
        ({"losses": np.eye(4)}, r"losses\[0\] must be a two-dimensional"),
        ({"losses": [np.eye(4), np.eye(3)]}, r"columns of losses\[1\]"),
        ({"losses": [np.eye(4), np.eye(2, 4)], "hull": True}, r"actions of losses\[1\]"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        restricted_deficiency(*problem(0)[:2], **options)


def test_a_huge_search_is_refused():
    with pytest.raises(tr.TooLargeError, match="6,000 and 6,000 outcomes"):
        restricted_deficiency(*problem(0, 6000, 6000), n_actions=2)


def test_cifar10n_by_number_of_actions(data):
    worst, aggregate = (
        tr.read_csv(data / "cifar10n" / f"confusion_{name}.csv", inputs_on="rows")
        for name in ("worst", "aggregate")
    )
    two, ten = (restricted_deficiency(worst, aggregate, n_actions=a) for a in (2, 10))
    assert 0 < two.value < ten.value == pytest.approx(0.311980, abs=1e-6)


def test_proper_losses_may_be_listed():
    E, F, prior = problem(2)
    E = (E + E.mean(axis=1, keepdims=True)) / 2

    def information(T):
        joint = T * prior
        return (joint * np.log(T / joint.sum(axis=1, keepdims=True))).sum()

    found = restricted_deficiency(E, F, prior, losses=[np.zeros((2, 4)), "log"])
    assert found.witness == "log" and found.weights.tolist() == [0, 1]
    assert found.verify() == pytest.approx([information(F) - information(E)] * 2)
    assert "listed loss" in found._repr_html_()
    doubled = restricted_deficiency(E, F, prior, losses=[lambda p: 2 * (1 - p @ p)])
    brier = restricted_deficiency(E, F, prior, losses=["brier"])
    assert doubled.value == pytest.approx(2 * brier.value) and brier.value > 0
    assert restricted_deficiency(F, E, prior, losses=["log"]).value == 0
    with pytest.raises(ValueError, match="hull=False"):
        restricted_deficiency(E, F, prior, losses=["log", "brier"], hull=True)
