"""Named channels against their definitions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from transitions import channels

P, Q = Fraction(1, 5), Fraction(4, 5)


@pytest.mark.parametrize("number", [Fraction, float])
@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda p: channels.symmetric(3, p), [[8, 1, 1], [1, 8, 1], [1, 1, 8]]),
        (lambda p: channels.binary_flips(p, 2 * p), [[8, 4], [2, 6]]),
        (lambda p: channels.pair_flips(3, p), [[8, 0, 2], [2, 8, 0], [0, 2, 8]]),
        (lambda p: channels.pair_flips(2, p), [[8, 2], [2, 8]]),
        (lambda p: channels.erasure(2, p), [[8, 0], [0, 8], [2, 2]]),
        (lambda p: channels.partial_labels(2, p), [[8, 0], [0, 8], [2, 2]]),
        (lambda p: channels.binomial(1, [p, 0, 1]), [[8, 10, 0], [2, 0, 10]]),
        (lambda p: channels.randomized_response(3, ratio=15 * p), 2 + 4 * np.eye(3, dtype=int)),
        (lambda p: channels.truncated_geometric(2, ratio=20 * p), [[8, 2], [2, 8]]),
    ],
)
def test_entries_in_tenths(build, expected, number):
    T = build(number(P))
    assert_allclose(10 * T.matrix, expected)
    assert T.is_exact == (number is Fraction)
    assert not T.is_exact or np.array_equal(10 * T.fractions, expected)


def test_channels_without_a_probability():
    assert channels.identity(["a", "b"]).fractions.tolist() == [[1, 0], [0, 1]]
    assert channels.uninformative(3).fractions.tolist() == [[1, 1, 1]]
    assert np.array_equal(2 * channels.complementary_labels(3).fractions, 1 - np.eye(3))
    T = channels.deterministic([2, 0, 2], outputs=[2, 1, 0])
    assert T.fractions.tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
    assert channels.deterministic({1: "b", 0: "a"}).sample([0, 1]).tolist() == ["a", "b"]


def test_partial_labels_by_name():
    T = channels.partial_labels(["a", "b", "c"], P)
    column = dict(zip(T.outputs, T.fractions[:, 1], strict=True))
    expected = {"b": Q * Q, "a|b": P * Q, "b|c": P * Q, "a|b|c": P * P}
    assert {name: chance for name, chance in column.items() if chance} == expected


def test_binomial_agrees_with_scipy():
    p = [0, 1e-9, 0.3, 1]
    expected = stats.binom.pmf(np.arange(201)[:, None], 200, p)
    assert_allclose(channels.binomial(200, p).matrix, expected, rtol=1e-10, atol=1e-290)
    assert channels.binomial(7, [P]).fractions[3, 0] == math.comb(7, 3) * P**3 * Q**4


def test_discretised_keeps_both_tails():
    T = channels.discretised(stats.norm, [0, 1], [-30, 0, 30])
    tail = math.erfc(30 / math.sqrt(2)) / 2
    assert_allclose(T.matrix[:, 0], [tail, 0.5, 0.5, tail], rtol=1e-10)
    assert T.inputs == (0, 1)


def test_discretised_bins_are_closed_on_the_right():
    T = channels.discretised(stats.poisson, [2], [0, 1])
    assert_allclose(T.matrix[:, 0], np.array([1, 2, math.e**2 - 3]) / math.e**2)


def test_epsilon_covers_the_inputs_that_the_docstrings_say():
    def largest_loss(T, i, j):
        return np.abs(np.log(T.matrix[:, i] / T.matrix[:, j])).max()

    response, geometric = channels.randomized_response(5, 0.7), channels.truncated_geometric(5, 0.7)
    for i, j in zip(*np.triu_indices(5, 1), strict=True):
        assert largest_loss(response, i, j) == pytest.approx(0.7)
        assert largest_loss(geometric, i, j) == pytest.approx(0.7 * (j - i))


def test_truncated_geometric_is_clamped_noise():
    steps = np.arange(-200, 201)
    weights = stats.dlaplace.pmf(steps, 0.7)
    expected = [np.bincount(np.clip(x + steps, 0, 4), weights) for x in range(5)]
    assert_allclose(channels.truncated_geometric(5, 0.7).matrix.T, expected)


@pytest.mark.parametrize("mechanism", [channels.randomized_response, channels.truncated_geometric])
def test_the_ends_of_epsilon(mechanism):
    assert_allclose(mechanism(3, math.inf).matrix, np.eye(3))
    assert mechanism(3, 0).reduce().fractions.tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: channels.symmetric(3, 1.2), r"error_rate must be a number in \[0, 1\]"),
        (lambda: channels.symmetric(3, math.nan), "error_rate"),
        (lambda: channels.symmetric(3, 1 + P**50), "error_rate"),
        (lambda: channels.symmetric(1, 0.1), "at least 2"),
        (lambda: channels.identity(2.5), "k must be a whole number"),
        (lambda: channels.identity([]), "k is empty"),
        (lambda: channels.erasure([-1, 1], 0.1), "missing="),
        (lambda: channels.erasure(2, 0.1, missing=math.nan), "missing label"),
        (lambda: channels.partial_labels(["a", "b", "a|b"], 0.1), "repeats"),
        (lambda: channels.binomial(3, 0.5), "p must list"),
        (lambda: channels.binomial(3, [0.5, 2]), r"p\[1\]"),
        (lambda: channels.discretised(stats.norm, [0], [1, 0]), "increasing"),
        (lambda: channels.discretised(stats.norm, [0], ["low"]), "edges"),
        (lambda: channels.discretised(stats.norm(), [0], [1]), "family must make"),
        (lambda: channels.discretised(stats.poisson, [-1], [1]), r"family\(-1\)"),
        (lambda: channels.randomized_response(3), "either epsilon or ratio"),
        (lambda: channels.randomized_response(3, -1), "epsilon must be"),
        (lambda: channels.truncated_geometric(3, ratio=0.5), "ratio must be"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("family", [stats.norm, stats.beta])
def test_tuples_of_arguments_are_not_broadcast(family):
    with pytest.raises(ValueError, match="lambda p"):
        channels.discretised(family, [(1, 1), (1, 2)], [0.2, 0.7])
    T = channels.discretised(lambda p: family(*p), [(1, 1), (1, 2)], [0.2, 0.7])
    assert T.matrix[0, 1] == pytest.approx(family(1, 2).cdf(0.2))
