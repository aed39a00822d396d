"""Transitions and losses as values: immutable, comparable, picklable and safe to show."""

import copy
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import transitions as tr

T = tr.Transition.from_counts([[3, 1, 0], [1, 1, 3]], inputs_on="rows", inputs=["a", "b"])
L = tr.Loss([[1, 2], [Fraction(1, 3), 0]], parameters=["a", "b"])
DERIVED = [T, T.joint(T), T.posterior(), T.replicate(2), T.restrict(["b"]), T.reduce(), L]


@pytest.mark.parametrize("original", DERIVED)
def test_copies_are_equal_and_all_are_immutable(original):
    for value in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original), original):
        assert value == original
        assert hash(value) == hash(original)
        for array in (value.matrix, value.fractions):
            with pytest.raises(ValueError, match="read-only"):
                array[0, 0] = 0
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True
        with pytest.raises(AttributeError, match="immutable"):
            value.matrix = None
        with pytest.raises(AttributeError, match="immutable"):
            del value.matrix


@pytest.mark.parametrize("dtype", [int, float])
def test_nothing_is_shared_with_the_caller(dtype):
    given = np.array([[1, 0, 1], [0, 1, 0]], dtype=dtype)
    made = [tr.Transition(given), tr.Transition.from_counts(given, inputs_on="columns")]
    made.append(tr.Loss(given))
    given[0, 0] = 9
    for value in made:
        frame, array = value.to_frame(), np.array(value)
        frame.iloc[0, 0] = array[0, 0] = 9
        assert value.matrix[0, 0] == 1
        assert not value.is_exact or value.fractions[0, 0] == 1


def test_equality_sees_labels_and_rationals():
    assert tr.Transition(T, inputs=["p", "q"]) != T
    assert tr.Transition(T.to_frame()) == T
    half, tiny = Fraction(1, 2), Fraction(1, 10**30)
    assert tr.Transition([[half], [half]]) != tr.Transition([[half + tiny], [half - tiny]])
    assert tr.channels.identity(2300) == tr.channels.identity(2300)


def test_a_long_exact_chain_pickles_and_evaluates():
    step = chain = tr.channels.binary_flips(Fraction(1, 2), 0)
    for _ in range(1499):
        chain = step @ chain
    assert pickle.loads(pickle.dumps(chain)).fractions[0, 0] == Fraction(1, 2**1500)


def test_repeated_squaring_does_no_rational_arithmetic():
    power = tr.channels.binary_flips(Fraction(1, 3), Fraction(1, 7))
    for _ in range(70):
        power = power @ power
    assert pickle.loads(pickle.dumps(power)).is_exact
    np.testing.assert_allclose(power.matrix, [[0.3, 0.3], [0.7, 0.7]])


def test_floats_are_refused_where_rationals_are_needed():
    for value in (tr.Transition([[0.5], [0.5]]), tr.Loss([[0.5]])):
        with pytest.raises(ValueError, match=r"holds floats.*Fraction"):
            _ = value.fractions


def test_labels_and_axis_names_stay_text():
    labels = pd.Index(["<b>x</b>", "\x1b[31m&"], name="<script>")
    experiment = tr.Transition(np.eye(2), inputs=labels, outputs=labels)
    loss = tr.Loss(np.eye(2), actions=labels, parameters=labels)
    for value in (experiment, loss, tr.bayes_rule(experiment, loss)):
        page = value._repr_html_()
        assert "&lt;b&gt;x" in page
        assert "<b>" not in page
        assert "<script" not in page
        assert "\x1b" not in repr(value)


def test_views_are_truncated():
    big = tr.channels.symmetric([f"{i} {'long ' * 100}" for i in range(300)], 0.1)
    for view in (repr(big), big._repr_html_()):
        assert "300 × 300" in view
        assert len(view) < 10_000
