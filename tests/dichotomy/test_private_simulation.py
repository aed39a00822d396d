"""The best private mechanism, against closed forms and a second statement of the program."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

import transitions as tr
from transitions import channels as C


def assert_private(result):
    M = result.mechanism.matrix
    assert M.min() >= 0 and M.sum(axis=0) == pytest.approx(1, abs=1e-14)
    assert (M.max(axis=1) <= math.exp(min(result.epsilon, 700)) * M.min(axis=1)).all()
    assert result.verify() == (result.lower, result.upper)


def test_the_reference_values():
    assert tr.private_simulation(C.identity(3), 1).value == pytest.approx(2 / (math.e + 2))
    F = C.binomial(2, [0.1, 0.5, 0.9])
    assert tr.private_simulation(F, 1).value == pytest.approx(0.210532, abs=5e-7)
    assert tr.deficiency(C.randomized_response(3, 1), F).value == pytest.approx(0.217912, abs=5e-7)


@pytest.mark.parametrize("epsilon", [0, 1e-12, 1e-4, 0.7, 5, 25, 1000])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_mechanism_is_private_as_it_stands(epsilon, weighted):
    F = np.random.default_rng(1).dirichlet(np.full(7, 0.1), 4).T
    F[F < 1e-3] = 0
    F, prior = F / F.sum(axis=0), [0.5, 0.3, 0.2, 0] if weighted else None
    result = tr.private_simulation(F, epsilon, prior)
    assert_private(result)
    assert tr.deficiency(result.mechanism, F, prior).value == pytest.approx(result.value, abs=2e-8)


def test_it_matches_the_program_with_a_constraint_for_each_pair():
    F, prior = np.random.default_rng(2).dirichlet(np.ones(5) / 2, 3).T, np.array([0.6, 0.3, 0.1])
    pairs = [a - math.exp(0.5) * b for a, b in itertools.permutations(np.eye(3), 2)]
    private, one = np.kron(np.eye(5), pairs), np.eye(15)
    truth = linprog(
        np.r_[np.zeros(15), np.tile(prior, 5)],
        np.block([[private, 0 * private], [-one, -one]]),
        np.r_[np.zeros(30), -F.ravel()],
        np.kron(np.repeat([1, 0], 5), np.eye(3)),
        np.ones(3),
    )
    assert tr.private_simulation(F, 0.5, prior).value == pytest.approx(truth.fun)


def test_labels_limits_and_bad_input():
    F = C.erasure(["a", "b", "c"], 0.2)
    result = tr.private_simulation(F, 1, {"c": 0.7, "a": 0.2, "b": 0.1})
    assert (result.mechanism.inputs, result.mechanism.outputs) == (F.inputs, F.outputs)
    assert result.value == pytest.approx(tr.private_simulation(F, 1, [0.2, 0.1, 0.7]).value)
    assert tr.private_simulation(F, math.inf).value == 0
    with pytest.raises(ValueError, match="not private"):
        dataclasses.replace(tr.private_simulation(F, 1), epsilon=0.999).verify()
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        assert_private(tr.private_simulation(C.binomial(9, np.linspace(0, 1, 9)), 1, time_limit=0))
    with pytest.raises(ValueError, match="epsilon must be"):
        tr.private_simulation(F, -1)
    with pytest.raises(tr.TooLargeError):
        tr.private_simulation(C.identity(1000), 1)
