"""Labels travel with what the library returns, and are never matched by a guess."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import transitions as tr
from transitions import channels as C

T = tr.Transition([[0.9, 0.2], [0.1, 0.8]], outputs=["x", "y"])
S = tr.Transition([[1, 0.5], [0, 0.5]], inputs=["y", "x"])
SOURCE = tr.Transition([[0.6, 0.3, 0.5], [0.4, 0.7, 0.5]], inputs=list("abc"))
TARGET = tr.Transition([[0.1, 0.9, 0.2], [0.9, 0.1, 0.8]], inputs=list("cab"))


@pytest.mark.parametrize(
    "passed", [lambda p: p, copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_application_is_associative(passed):
    assert_allclose(S @ passed(T @ [1, 0]), [0.55, 0.45])
    assert_allclose((S @ T) @ [1, 0], [0.55, 0.45])


def test_a_distribution_may_lack_some_inputs_as_a_transition_may():
    wide = tr.Transition([[1, 0.3, 0.5], [0, 0.7, 0.5]], inputs=["y", "z", "x"])
    assert_allclose(wide @ (T @ [1, 0]), [0.55, 0.45])


def test_it_is_a_numpy_array_and_what_is_derived_from_it_has_no_labels():
    p = T @ [1, 0]
    assert isinstance(p, np.ndarray) and p.labels == ("x", "y") and repr(p) == "array([0.9, 0.1])"
    for derived in (p[::-1], p * 1, p.copy(), np.flip(p), np.roll(p, 1), np.sort(p), p[[1, 0]]):
        assert getattr(derived, "labels", None) is None
    assert type(p.sum()) is np.float64 and type(p @ p) is np.float64


def test_sorting_in_place_drops_the_labels():
    p = T @ [1, 0]
    p.sort()
    assert p.labels is None


@pytest.mark.parametrize(
    "solve",
    [
        tr.deficiency,
        lambda E, F: tr.deficiency(E, F, {"a": 0.5, "b": 0.3, "c": 0.2}),
        lambda E, F: tr.restricted_deficiency(E, F, {"a": 0.5, "b": 0.3, "c": 0.2}, n_actions=2),
    ],
)
def test_the_witness_and_prior_give_the_value_on_the_experiments_as_given(solve):
    d = solve(SOURCE, TARGET)
    gap = tr.bayes_risk(SOURCE, d.witness, d.prior) - tr.bayes_risk(TARGET, d.witness, d.prior)
    assert gap == pytest.approx(d.value, abs=1e-8) and gap > 0.1
    assert tr.deficiency(SOURCE, TARGET).value == pytest.approx(0.3545, abs=1e-4)


def test_a_least_favourable_prior_can_be_passed_on():
    loss = tr.Loss([[0, 1, 3], [2, 0, 1]], parameters=list("abc"))
    rule = tr.minimax_rule(TARGET, loss)
    assert tr.bayes_risk(TARGET.restrict(list("abc")), loss, rule.prior) == pytest.approx(rule.risk)


def test_the_same_probabilities_in_another_order():
    first, second = [0.1, 0.5, 0.8], [0.5, 0.1, 0.8]
    with pytest.raises(ValueError, match="List them in one order"):
        tr.deficiency(C.binomial(3, first), C.binomial(3, second).replicate(2))
    named = (C.binomial(3, pd.Series(p, index=p)) for p in (first, second))
    assert tr.deficiency(*named).value == 0


def test_labels_that_differ_by_rounding_match():
    grids = np.arange(4) * 0.1, [0.3, 0.1, 0.2, 0]
    E, F = (C.discretised(stats.norm, grid, [0, 1]) for grid in grids)
    assert tr.le_cam_distance(E, F).value == 0
    with pytest.raises(ValueError, match=r"0\.3001"):
        tr.deficiency(E, C.discretised(stats.norm, [0, 0.1, 0.2, 0.3001], [0, 1]))


def test_a_distribution_over_other_labels_is_refused():
    with pytest.raises(ValueError, match="must match"):
        tr.Transition(np.eye(2), inputs=["u", "v"]) @ (T @ [1, 0])


def test_bins_are_numbered():
    binned = C.discretised(stats.norm, [0, 1], [0, 1.5])
    assert_allclose(binned.to_frame().loc[2], stats.norm.sf([1.5, 0.5]))


@pytest.mark.parametrize(
    ("family", "atoms"),
    [
        (stats.yulesimon, [1, 2]),
        (stats.logser, [1, 2]),
        (stats.dlaplace, [-1, 0]),
        (lambda p: stats.poisson(p, loc=0.1), [3.1, 4.1]),
        (lambda p: stats.rv_discrete(values=([0.25, 0.5, 3], [p / 2, p / 2, 1 - p])), [0.25, 0.5]),
        (lambda p: stats.Binomial(n=2, p=p), [0, 1]),
    ],
)
@pytest.mark.parametrize("past", [0, 0.2])
def test_a_bin_holds_whole_atoms(family, atoms, past):
    law = family(0.5)
    mass = stats.poisson.pmf(4, 0.5) if atoms[0] == 3.1 else law.pmf(atoms[1])
    assert C.discretised(family, [0.5], np.add(atoms, past)).matrix[1, 0] == pytest.approx(mass)


def test_a_cdf_that_passes_one_is_refused():
    with pytest.raises(ValueError, match="does not rise from 0 to 1"):
        C.discretised(stats.vonmises, [1.0], [0, 4])


def test_masked_samples_are_refused():
    y = np.ma.array([0, 0, 1, 0, 0], mask=[0, 0, 0, 1, 1])
    with pytest.raises(ValueError, match="masked"):
        tr.Transition.from_samples([0, 0, 1, 1, 1], y)
    with pytest.raises(ValueError, match="masked"):
        T @ np.ma.array([0.5, 0.5], mask=[0, 1])


def test_big_endian_labels():
    x = np.array([0, 0, 1], dtype=">i4")
    assert tr.Transition.from_samples(x, x.astype(">f8")).counts.tolist() == [[2, 0], [0, 1]]


@pytest.mark.peer
def test_a_dit_distribution_gets_a_remedy():
    dit = pytest.importorskip("dit")
    rows = [dit.Distribution(["0", "1"], pmf) for pmf in ([0.9, 0.1], [0.2, 0.8])]
    for given in (rows[0], rows):
        with pytest.raises(ValueError, match="dit Distribution"):
            tr.Transition.from_rows(given)


def test_repeated_joints_stay_small():
    E = tr.Transition([[0.9, 0.2], [0.1, 0.8]])
    for _ in range(10):
        E = E.joint(E).reduce()
    assert E.shape[0] <= 1025
    counts = C.binomial(1024, [0.1, 0.8])
    error = [np.minimum(*x.matrix.T).sum() for x in (E, counts)]
    assert error[0] == pytest.approx(error[1], rel=1e-9, abs=0)


def test_two_copies_of_many_outcomes():
    twice = C.binomial(400, [0.4, 0.6]).replicate(2)
    assert twice.matrix.size == 161_202 and twice.outputs[1][:3] == (1, 1, 0)
    assert twice.outputs[-1][-1] == 2 and "80601" in repr(twice)
    overlap = np.minimum(*stats.binom.pmf(np.arange(801), 800, [[0.4], [0.6]])).sum()
    assert np.minimum(*twice.matrix.T).sum() == pytest.approx(overlap, rel=1e-9)
