"""The short cut for square tables says yes only where a solver does."""

import numpy as np
import pytest

import transitions as tr
from lp.deficiency.projection import is_quotient
from transitions.comparison._finite import plainly_dominates


@pytest.mark.parametrize("seed", range(30))
def test_near_the_boundary_of_dominance(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 9, 2)
    E = 0.6 * np.eye(n) + 0.4 * rng.dirichlet(np.ones(n), n).T
    G = rng.dirichlet(np.ones(m), n).T
    for entry in (0, -1e-4):
        G[1, 0] += G[0, 0] - entry
        G[0, 0] = entry
        if (F := G @ E).min() < 0:
            continue
        source, target = tr.Transition(E), tr.Transition(F)
        solved = tr.deficiency(source, target, method="highs").upper <= 1e-8
        assert is_quotient(E, F, 1e-8) == tr.dominates(source, target) == solved == (entry == 0)
        assert tr.dominates(E, F) == plainly_dominates(E, F) == solved


def test_singular_and_tiny_sources():
    flat, tiny = tr.Transition(np.full((3, 3), 1 / 3)), tr.Transition([[1, 1], [1e-300, 2e-300]])
    assert tr.dominates(flat, flat) and not tr.dominates(flat, tr.channels.symmetric(3, 0.1))
    assert not tr.dominates(tiny, tr.channels.symmetric(2, 0.1))


def test_labels_are_matched_first():
    M = [[0.9, 0.4], [0.1, 0.6]]
    source = tr.Transition(M, inputs=["a", "b"])
    assert tr.dominates(source, tr.Transition(M, inputs=["a", "b"]))
    assert not tr.dominates(source, tr.Transition(M, inputs=["b", "a"]))


@pytest.mark.parametrize(
    "bad",
    [
        [[0.9, 0.1], [0.4, 0.6]],
        [[1.1, 0.4], [-0.1, 0.6]],
        [[0.9, 0.4], [np.nan, 0.6]],
        [[0.9, np.inf], [0.1, 0.6]],
        [[0.45, 0.2], [0.05, 0.3]],
        [[9.0, 4.0], [1.0, 6.0]],
        np.empty((0, 0)),
        [0.5, 0.5],
    ],
)
def test_bare_arrays_are_still_checked(bad):
    good, bad = np.array([[0.9, 0.4], [0.1, 0.6]]), np.array(bad)
    for source, target, name in [(bad, bad, "source"), (good, bad, "target")]:
        with pytest.raises(ValueError, match=name):
            tr.dominates(source, target)


def test_an_ambiguous_bare_array_still_warns():
    cyclic = 0.7 * np.eye(3) + 0.3 * np.roll(np.eye(3), 1, axis=0)
    for source, target in [(cyclic, np.full((2, 3), 0.5)), (np.eye(3)[:, [0, 2, 1]], cyclic)]:
        with pytest.warns(tr.OrientationWarning):
            assert tr.dominates(source, target)


@pytest.mark.parametrize("outcomes", [3, 40, 1500])
@pytest.mark.parametrize("order", "CF")
def test_a_target_is_checked_through_its_garbling(outcomes, order):
    rng = np.random.default_rng(outcomes)
    E = np.asarray(0.6 * np.eye(8) + 0.4 * rng.dirichlet(np.ones(8), 8).T, order=order)
    F = np.asarray(rng.dirichlet(np.ones(outcomes), 8).T @ E, order=order)
    before = E.copy(), F.copy()
    assert plainly_dominates(E, F)
    assert np.array_equal(E, before[0]) and np.array_equal(F, before[1])

    spoilt = [F * scale for scale in (0, -1, 1 - 2e-8, 1 + 2e-8, 1e50, 1e308)]
    for entry in (np.nan, np.inf, -np.inf, 1e308, -1e-6):
        spoilt.append(F.copy())
        spoilt[-1][-1, 3] = entry
    for bad in spoilt:
        assert not plainly_dominates(E, bad)
        with pytest.raises(ValueError, match="target"):
            tr.dominates(E, bad)
