"""Risks against enumeration of the deterministic rules."""

import itertools
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import transitions as tr
from lp import minimax


def problem(seed):
    rng = np.random.default_rng(seed)
    n, k, a = rng.integers(1, 5, size=3)
    return rng.dirichlet(np.full(n, 0.3), size=k).T, rng.normal(size=(a, k)), rng.dirichlet([1] * k)


def risks_of_every_rule(E, L):
    rules = itertools.product(range(len(L)), repeat=len(E))
    return np.array([(L[list(rule)] * E).sum(axis=0) for rule in rules])


@pytest.mark.parametrize("seed", range(20))
def test_bayes_risk_is_the_least_over_rules(seed):
    E, L, prior = problem(seed)
    least = (risks_of_every_rule(E, L) @ prior).min()
    assert tr.bayes_risk(E, L, prior) == pytest.approx(least)
    found = tr.bayes_rule(E, L, prior)
    assert found.risk == pytest.approx(least)
    assert_allclose(found.risks, np.einsum("ax,xk,ak->k", found.rule.matrix, E, L))


@pytest.mark.parametrize("seed", range(20))
def test_minimax_risk_is_the_value_of_the_game(seed):
    E, L, _ = problem(seed)
    game = risks_of_every_rule(E, L)
    k = E.shape[1]
    value = -optimize.linprog(
        np.r_[np.zeros(k), -1],
        A_ub=np.c_[-game, np.ones(len(game))],
        b_ub=np.zeros(len(game)),
        A_eq=[[1] * k + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * k + [(None, None)],
    ).fun
    found = tr.minimax_rule(E, L)
    assert found.risk == pytest.approx(value, abs=1e-7)
    assert (game @ found.prior).min() == pytest.approx(found.risk)
    assert np.einsum("ax,xk,ak->k", found.rule.matrix, E, L).max() == pytest.approx(found.risk)


@pytest.mark.parametrize("scale", [0, 1e-200, 1e200])
def test_minimax_risk_scales_with_the_loss(scale):
    risk = tr.minimax_risk([[1, 0.5], [0, 0.5]], scale * (1 - np.eye(2)))
    assert risk == pytest.approx(scale / 3, rel=1e-9, abs=0)


def test_minimax_risk_with_vanishing_probabilities():
    risk = tr.minimax_risk(tr.channels.binomial(1001, [0.48, 0.52]), tr.Loss.zero_one(2))
    assert risk == pytest.approx(stats.binom.cdf(500, 1001, 0.52), abs=1e-8)


def test_a_failed_minimax_solve_warns_and_keeps_the_better_rule(monkeypatch):
    rules = {"simplex": np.eye(2), "ipm": 1 - np.eye(2)}
    monkeypatch.setattr(minimax, "solve", lambda E, L, solver, _: (rules[solver], np.ones(2) / 2))
    with pytest.warns(tr.AccuracyWarning, match="within 0.25 of minimax"):
        assert tr.minimax_risk([[1, 0.5], [0, 0.5]], tr.Loss.zero_one(2)) == 0.5


def test_exact_bayes_risk():
    E, loss = tr.channels.binomial(3, [Fraction(1, 4), Fraction(3, 4)]), tr.Loss.zero_one(2)
    assert tr.bayes_risk(E, loss, exact=True) == Fraction(5, 32)
    with pytest.raises(ValueError, match="prior holds floats"):
        tr.bayes_risk(E, loss, [0.5, 0.5], exact=True)


def test_the_order_of_labels_does_not_matter():
    E = tr.Transition([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]], inputs=["ill", "well"])
    L = tr.Loss([[1, 1], [0, 10]], actions=["treat", "wait"], parameters=["well", "ill"])
    for loss in (L, L.to_frame(), tr.Loss(L, parameters=["ill", "well"])):
        found = pickle.loads(pickle.dumps(tr.bayes_rule(E, loss, {"well": 0.9, "ill": 0.1})))
        assert found.rule.sample([0, 1, 2]).tolist() == ["treat", "wait", "wait"]
        assert found.risk == pytest.approx(0.16 + 0.2 + 0.1)


def test_a_loss_must_fit_the_experiment():
    E = tr.channels.identity(["a", "b"])
    with pytest.raises(ValueError, match="there are 2 and 3"):
        tr.bayes_risk(E, tr.Loss.zero_one(3))
    with pytest.raises(ValueError, match="'b' and only the columns of loss have 'c'"):
        tr.minimax_risk(E, tr.Loss.zero_one(["a", "c"]))
    with pytest.raises(ValueError, match="loss has inf in row 0, column 1"):
        tr.bayes_risk(E, [[0, math.inf]])


def test_mutual_information_of_an_erasure():
    information = tr.mutual_information(tr.channels.erasure(3, 0.3), [0.2, 0.8, 0])
    assert information == pytest.approx(0.7 * stats.entropy([0.2, 0.8]))
