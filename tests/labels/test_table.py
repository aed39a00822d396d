"""The closed forms for the standard corruptions, symbolically where there is a formula."""

import numpy as np
import pytest
import sympy as sp

import transitions as tr

a, b, u = sp.symbols("a b u", positive=True)


def column_norm(R):
    return sp.Max(*(sp.factor(sum(abs(sp.factor(x)) for x in R[:, j])) for j in range(R.cols)))


def entry_norm(L):
    return sp.Max(*(abs(sp.factor(x)) for x in L))


def same(first, second):
    return sp.simplify(first - second) == 0


@pytest.mark.parametrize("larger", [0, 1])
def test_binary_flips(larger):
    # As a, b and u range over the positive numbers, these are all unequal rates with D > 0.
    rates = [a / (2 * a + b + u)] * 2
    rates[larger] += b / (2 * a + b + u)
    minus, plus = rates
    T, D = sp.Matrix([[1 - minus, plus], [minus, 1 - plus]]), 1 - minus - plus
    assert same(tr.contraction(T), D)
    sums = [sum(map(abs, column)) for column in tr.reconstruction(T).T.tolist()]
    assert same(sums[larger], (1 + abs(sp.factor(minus - plus))) / D)
    assert sp.factor(sums[larger] - sums[1 - larger]).is_positive
    entries = {sp.factor(abs(x)) for x in tr.corrected_loss(tr.Loss.zero_one(2), T)}
    assert entries == {sp.factor(x / D) for x in (1 - minus, 1 - plus, minus, plus)}


def test_missing_labels():
    kept = u / (1 + u)
    T = sp.Matrix([[kept, 0], [0, kept], [1 - kept, 1 - kept]])
    assert same(tr.contraction(T), kept)

    R = tr.reconstruction(T, method="pinv")
    sums = [sum(abs(sp.factor(x)) for x in R[:, j]) for j in range(3)]
    assert same(sums[0], 1 / kept) and same(sums[1], 1 / kept)
    slack = sp.factor((1 / kept - sums[2]) * u * (u**2 + 2) / (u + 1))
    assert same(slack, (u - 1) ** 2 + 1)

    largest = (1 - 2 * kept + 2 * kept**2) / (2 * kept - 4 * kept**2 + 3 * kept**3)
    L = tr.corrected_loss(tr.Loss.zero_one(2), T, method="pinv")
    assert same(L[0, 1], largest) and same(L[1, 0], largest)
    for entry in L:
        ratio = sp.factor(abs(entry) / largest)
        assert sp.solveset(ratio > 1, u, sp.Interval.open(0, sp.oo)) == sp.EmptySet


def test_three_classes_symmetric():
    s = sp.Rational(2, 3) * u / (1 + u)
    T = sp.Matrix(3, 3, lambda i, j: 1 - s if i == j else s / 2)
    assert same(tr.contraction(T), 1 - 3 * s / 2)
    assert same(column_norm(tr.reconstruction(T)), (2 + s) / (2 - 3 * s))
    entries = {sp.factor(abs(x)) for x in tr.corrected_loss(tr.Loss.zero_one(3), T)}
    assert entries == {sp.factor(2 * x / (2 - 3 * s)) for x in (s, 1 - s)}


@pytest.mark.parametrize(
    ("options", "norm", "bound"),
    [
        ({"method": "pinv"}, 3, 2),
        ({}, sp.Rational(9, 4), sp.Rational(4, 3)),
        ({"convex": True}, sp.Rational(8, 3), sp.Rational(14, 9)),
    ],
)
def test_three_classes_partial(options, norm, bound):
    numeric, loss = tr.channels.partial_labels(3, sp.Rational(1, 2)), tr.Loss.zero_one(3)
    T = sp.Matrix(numeric.fractions)
    assert tr.contraction(T) == sp.Rational(1, 2)
    assert tr.contraction(numeric) == 0.5
    assert column_norm(tr.reconstruction(T, **options)) == norm
    assert entry_norm(tr.corrected_loss(loss, T, **options)) == bound
    R, L = tr.reconstruction(numeric, **options), tr.corrected_loss(loss, numeric, **options)
    assert np.abs(R).sum(axis=0).max() == pytest.approx(float(norm), abs=1e-10)
    assert np.abs(L.matrix).max() == pytest.approx(float(bound), abs=1e-10)
