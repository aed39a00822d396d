"""Problems whose best garbling gives each outcome one label."""

import numpy as np
import pytest
from scipy import special

import transitions as tr
from lp.deficiency import Search, relabelling


def symmetric(k, flip):
    return (1 - flip) * np.eye(k) + flip * (1 - np.eye(k)) / (k - 1)


def direction(size, k, sharpness):
    angles = 2 * np.pi * np.subtract.outer(np.arange(size) / size, np.arange(k) / k)
    return special.softmax(sharpness * np.cos(angles), axis=0)


@pytest.mark.parametrize("unweighted", [0, 3])
def test_a_perfect_target_costs_the_bayes_error(unweighted, random_pair, certified):
    E, _ = random_pair(60, 2, 12)
    prior = np.r_[np.zeros(unweighted), np.arange(1, 13 - unweighted)]
    prior /= prior.sum()
    d = tr.deficiency(E, np.eye(12), prior)
    assert d.method == "relabelling"
    assert certified(d) == pytest.approx(1 - (E * prior).max(axis=1).sum(), abs=1e-12)


@pytest.mark.parametrize("prior", [None, "uniform"])
def test_symmetric_noise_in_any_order_costs_the_extra_flips(prior, certified):
    rng = np.random.default_rng(0)
    pair = (tr.Transition(rng.permutation(symmetric(20, flip))) for flip in (0.4, 0.1))
    d = tr.deficiency(*pair, prior)
    assert d.method == "relabelling"
    assert certified(d) == pytest.approx(0.3, abs=1e-12)


def test_reordered_outcomes_cost_nothing(random_pair, certified):
    E, _ = random_pair(30, 2, 10)
    d = tr.deficiency(E, E[::-1])
    assert d.method == "relabelling" and certified(d) < 1e-12


def test_a_direction_on_a_fine_grid(plain_program, certified):
    E, F, prior = direction(5, 200, 2), direction(5, 200, 4), np.full(200, 1 / 200)
    d = tr.deficiency(E, F, prior)
    assert d.method == "relabelling"
    assert certified(d) == pytest.approx(plain_program(E, F, prior), abs=1e-7)


@pytest.mark.parametrize("prior", [None, np.full(10, 0.1)])
def test_other_problems_are_left_as_they_were(prior, random_pair):
    search = Search(*random_pair(12, 12, 10), prior)
    before = search.lower, search.upper
    relabelling.solve(search, np.inf)
    assert (search.lower, search.upper) == before
