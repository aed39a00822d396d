import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import transitions as tr
from transitions import channels, labels

FLIPS = channels.binary_flips(0.1, 0.3)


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


def spans(space, row):
    space = space.astype(float)
    return np.linalg.matrix_rank(np.vstack([space, row]), tol=1e-9) == len(space)


def test_binary_flips_share_a_loss_only_in_one_ratio():
    def found(*rates):
        return labels.immune_losses([channels.binary_flips(*map(Fraction, x)) for x in rates])

    [space] = found(("0.1", "0.3"), ("0.05", "0.15"))
    assert space.tolist() == [[1, -3]] and isinstance(space[0, 1], Fraction)
    assert found(("0.1", "0.3"), ("0.2", "0.1")) == []
    assert found(("0.1", "0.3"), ("0.3", "0.9")) == []  # The second reverses the order.


def test_faint_noise_gives_each_space_once():
    [space] = labels.immune_losses([channels.binary_flips(s, 3 * s) for s in (1e-6, 2e-5)])
    assert space == pytest.approx(np.array([[1, -3]]))


def test_noise_towards_one_distribution():
    u, s = np.array([Fraction(1, 2), Fraction(1, 3), Fraction(1, 6)]), sp.Symbol("s")

    def noise(s):
        return tr.Transition((1 - s) * np.eye(3, dtype=int) + s * u[:, None])

    for rates in ([s], [sp.exp(-s)], [s / (1 + s)], [sp.sin(s) ** 2], [0.3 * s], [1e-7, 0.6]):
        [space] = labels.immune_losses([noise(rate) for rate in rates])
        assert space.astype(float) == pytest.approx(np.array([[1, 0, -3], [0, 1, -2]]))
        assert labels.immunity(space, [noise(0.2), noise(0.99)])
    assert labels.immune_losses(channels.binary_flips(s, sp.Symbol("t"))) == []


def test_a_reconstruction_and_labels_in_another_order():
    family = [channels.erasure(["a", "b"], Fraction(1, n)) for n in (2, 3)]
    family[1] = tr.Transition(family[1], inputs=["b", "a"], outputs=["missing", "b", "a"])
    assert labels.immune_losses(family)[0].tolist() == [[1, 0], [0, 1]]
    [space] = labels.immune_losses(family, reconstruction=[[1, 0, 1], [0, 1, 1]])
    assert space.tolist() == [[1, -1]]


def test_irrational_losses_stay_exact():
    T = tr.Transition(sp.Matrix([[8, 1, 0], [2, 6, 1], [0, 3, 9]]) / 10)
    spaces = labels.immune_losses(T)
    assert len(spaces) == 2
    for [row] in spaces:
        image = row @ T.fractions
        assert not row[1].is_rational and labels.immunity([row], T)
        assert all(sp.expand(x) == 0 for x in image - image[0] * row)


def small_family(rng):
    """Corruptions with few distinct entries, which often share eigenspaces, or are defective."""
    moves = [np.eye(3, dtype=int)[:, rng.integers(3, size=3)] for _ in range(3)]
    shares = rng.choice([0, 0, 1, 2], (rng.integers(1, 3), 3))
    tables = (np.tensordot(w, moves, 1) + (7 - w.sum()) * np.eye(3, dtype=int) for w in shares)
    return [tr.Transition(table * Fraction(1, 7)) for table in tables]


@pytest.mark.parametrize("seed", range(30))
def test_no_immune_loss_is_missed(seed):
    family = small_family(np.random.default_rng(seed))
    exact = labels.immune_losses(family)
    rounded = labels.immune_losses([tr.Transition(T.matrix) for T in family])
    assert list(map(len, exact)) == list(map(len, rounded))
    assert all(labels.immunity(space + 5, family) for space in exact + rounded)
    rows = np.array([v for v in itertools.product(range(-4, 5), repeat=3) if np.ptp(v)])
    images = np.array([rows @ (7 * T.fractions).astype(int) for T in family])
    kept = (~np.cross(images, rows).any(axis=2) & ((images * rows).sum(axis=2) > 0)).all(axis=0)
    for row in rows[kept][::5]:
        assert all(any(spans(space, row) for space in spaces) for spaces in (exact, rounded))
