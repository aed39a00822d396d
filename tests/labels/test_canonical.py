import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import transitions as tr
from transitions import channels, labels

MATRIX = np.array([[0, 2, 5], [1, 0, 3], [4, 1, 0], [1, 1, 1.5]])
ENTROPIES = {
    "log": lambda p: special.entr(p).sum(axis=1),
    "brier": lambda p: 1 - (p**2).sum(axis=1),
    "zero_one": lambda p: 1 - p.max(axis=1),
    "matrix": lambda p: (p @ MATRIX.T).min(axis=1),
}
GRID = np.array([(a, b, 420 - a - b) for a in range(421) for b in range(421 - a)]) / 420


def canonical(name):
    return labels.canonical_loss(MATRIX if name == "matrix" else name)


def test_known_values():
    assert canonical("brier")(1, [1, 0, 0]) == pytest.approx(7 / 6)
    assert canonical("zero_one")(1, [0.5, 0, 0]) == pytest.approx(5 / 6)
    margins = np.linspace(-1, 1, 9)
    linear = canonical("zero_one")(0, np.c_[margins, 0 * margins])
    assert linear == pytest.approx((1 - margins) / 2)
    scores = np.random.default_rng(0).normal(size=(50, 4))
    assert canonical("log")(2, scores) == pytest.approx(-special.log_softmax(scores, axis=1)[:, 2])
    by_program = labels.canonical_loss(tr.Loss.zero_one(4))
    assert by_program(2, scores) == pytest.approx(canonical("zero_one")(2, scores))


@pytest.mark.parametrize("name", ENTROPIES)
def test_against_a_grid_of_distributions(name):
    loss, scores = canonical(name), np.random.default_rng(0).normal(size=(12, 3))
    potential = (ENTROPIES[name](GRID)[:, None] + GRID @ scores.T).max(axis=0)
    found = loss(1, scores) + scores[:, 1]
    assert (found >= potential - 1e-12).all() and found == pytest.approx(potential, abs=4e-3)
    p = loss.probabilities(scores)
    assert ENTROPIES[name](p) + (p * scores).sum(axis=1) == pytest.approx(found)
    assert loss(1, scores + 1e9) == pytest.approx(loss(1, scores), abs=1e-6)
    E, original = [[0.5, 0.1, 0], [0.5, 0.9, 1]], MATRIX if name == "matrix" else name
    assert tr.bayes_risk(E, loss.entropy) == pytest.approx(tr.bayes_risk(E, original))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_matrix_in_any_units(unit):
    scores = np.random.default_rng(0).normal(size=(9, 3))
    scaled = labels.canonical_loss(unit * (MATRIX + 50))(0, unit * scores)
    assert scaled / unit == pytest.approx(canonical("matrix")(0, scores) + 50)


def bulge(loss, T, rng):
    """The most that the corrected loss rises above a chord."""
    corrected = tr.corrected_loss(loss, T)
    ends = 2 * rng.normal(size=(2, 20, T.shape[1]))
    observed = rng.integers(T.shape[0], size=20)
    chords = (corrected(observed, ends[0]) + corrected(observed, ends[1])) / 2
    return (corrected(observed, ends.mean(axis=0)) - chords).max()


@pytest.mark.parametrize("name", ENTROPIES)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), extra=st.integers(0, 3))
def test_corrected_losses_are_convex_and_unbiased(random_corruption, name, seed, extra):
    T, loss, rng = random_corruption(seed, 3, extra), canonical(name), np.random.default_rng(seed)
    assert bulge(loss, T, rng) <= 1e-9
    corrected, scores, observed = tr.corrected_loss(loss, T), rng.normal(size=3), range(3 + extra)
    assert corrected(observed, scores) @ T.matrix == pytest.approx(loss(range(3), scores))
    steps = 1e-7 * np.eye(3)
    slopes = (corrected(0, scores + steps) - corrected(0, scores - steps)) / 2e-7
    assert corrected.gradient(0, scores) == pytest.approx(slopes, abs=1e-6)


def test_the_corrected_hinge_loss_is_not_convex():
    def hinge(y, scores):
        return np.maximum(0, 1 - (2 * y - 1) * (scores[:, 1] - scores[:, 0]))

    flips = channels.binary_flips(0.1, 0.4)
    assert bulge(hinge, flips, np.random.default_rng(0)) > 0.1
    assert bulge(canonical("zero_one"), flips, np.random.default_rng(0)) <= 1e-12


def test_labels():
    T = tr.Transition([[0.9, 0.3], [0.1, 0.7]], inputs=[1, -1], outputs=[1, -1])
    plain = tr.corrected_loss(canonical("brier"), tr.Transition(T.matrix))(0, [0.3, -0.2])
    assert tr.corrected_loss(canonical("brier"), T)(1, [0.3, -0.2]) == pytest.approx(plain)
    own = tr.corrected_loss(labels.canonical_loss("brier", classes=[-1, 1]), T)
    assert own(1, [-0.2, 0.3]) == pytest.approx(plain)
    assert own(1, pd.Series({1: 0.3, -1: -0.2})) == pytest.approx(plain)
    twice, once = tr.corrected_loss(own, T), tr.corrected_loss(canonical("brier"), T @ T)
    assert twice(-1, [-0.2, 0.3]) == pytest.approx(once(-1, [0.3, -0.2]))
    with pytest.raises(ValueError, match="-1, not among the classes"):
        canonical("log")(-1, [0, 1])
    with pytest.raises(ValueError, match="must match"):
        own(1, [0, 1, 2])
    with pytest.raises(ValueError, match="2 labels, but 3 rows"):
        own([1, 1], np.zeros((3, 2)))


@pytest.mark.peer
def test_torch_keeps_the_gradient():
    torch = pytest.importorskip("torch")
    loss = tr.corrected_loss(canonical("brier"), channels.pair_flips(3, 0.2))
    scores, y = np.random.default_rng(0).normal(size=(5, 3)), [0, 1, 2, 0, 1]
    tensor = torch.tensor(scores, requires_grad=True)
    values = loss(torch.tensor(y), tensor)
    values.sum().backward()
    assert values.detach().numpy() == pytest.approx(loss(y, scores))
    assert tensor.grad.numpy() == pytest.approx(loss.gradient(y, scores))
