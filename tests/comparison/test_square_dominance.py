"""The short cut for square tables says yes only where a solver does."""

import numpy as np
import pytest

import transitions as tr
from lp.deficiency.projection import is_quotient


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


def test_singular_and_tiny_sources():
    flat, tiny = tr.Transition(np.full((3, 3), 1 / 3)), tr.Transition([[1, 1], [1e-300, 2e-300]])
    assert tr.dominates(flat, flat) and not tr.dominates(flat, tr.channels.symmetric(3, 0.1))
    assert not tr.dominates(tiny, tr.channels.symmetric(2, 0.1))


def test_labels_are_matched_first():
    M = [[0.9, 0.4], [0.1, 0.6]]
    source = tr.Transition(M, inputs=["a", "b"])
    assert tr.dominates(source, tr.Transition(M, inputs=["a", "b"]))
    assert not tr.dominates(source, tr.Transition(M, inputs=["b", "a"]))
