import pickle

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, special

import transitions as tr
from lp.labels import reconstruction as program
from transitions.labels import _softmax

METHODS = ["least_bound", "least_variance", "pinv"]
seeds, methods = st.integers(0, 10**6), st.sampled_from(METHODS)


def cross_entropy(y, scores):
    return special.logsumexp(scores) - scores[y]


@settings(max_examples=20)
@given(seeds, st.integers(1, 4), st.integers(0, 3), methods, st.booleans())
def test_corrected_losses_are_unbiased(random_corruption, seed, k, extra, method, convex):
    T, rng = random_corruption(seed, k, extra), np.random.default_rng(seed)
    L, scores = rng.normal(size=(5, k)), rng.normal(size=k)
    options = {"method": method, "convex": convex}
    assert np.allclose(tr.corrected_loss(L, T, **options).matrix @ T.matrix, L, atol=1e-11, rtol=0)
    corrected = tr.corrected_loss(cross_entropy, T, **options)
    values = [corrected(label, scores) for label in range(k + extra)]
    assert values @ T.matrix == pytest.approx(-special.log_softmax(scores), abs=1e-11)
    targets = tr.labels.corrected_targets(range(k + extra), T, **options)
    assert T.matrix.T @ targets == pytest.approx(np.eye(k), abs=1e-11)


@settings(max_examples=12)
@given(seeds, methods)
def test_convex_correction_keeps_cross_entropy_convex(random_corruption, seed, method):
    T = random_corruption(seed)
    assert tr.reconstruction(T, method=method, convex=True).sum(axis=0) == pytest.approx(1)
    loss = tr.corrected_loss(cross_entropy, T, method=method, convex=True)
    u, v = np.random.default_rng(seed).normal(size=(2, 3)) * 3
    assert all(2 * loss(o, (u + v) / 2) <= loss(o, u) + loss(o, v) + 1e-10 for o in range(5))


@given(seeds, st.integers(2, 4), st.booleans(), st.booleans())
def test_gradients_match_finite_differences(random_corruption, seed, k, forward, intercept):
    rng, T = np.random.default_rng(seed), random_corruption(seed, k)
    X, y = rng.normal(2, 3, size=(12, 3)), rng.integers(k + 2, size=12)
    loss = (
        _softmax.forward_loss(T.matrix[y].T)
        if forward
        else _softmax.backward_loss(tr.labels.corrected_targets(y, T).T)
    )
    objective = _softmax.Objective(X, loss, k, rng.random(12), 0.3, intercept, 0.2)
    point = rng.normal(size=objective.shape).ravel()
    steps = 1e-5 * np.eye(len(point))
    slopes = [(objective(point + h)[0] - objective(point - h)[0]) / 2e-5 for h in steps]
    assert objective(point)[1] == pytest.approx(slopes, abs=1e-7)


@settings(max_examples=8)
@given(seeds, st.booleans())
def test_least_bound_matches_a_search_of_the_null_space(random_corruption, seed, with_loss):
    T = random_corruption(seed, 2, 1)
    L = np.random.default_rng(seed).normal(size=(3, 2)) if with_loss else None
    base, null = np.linalg.pinv(T.matrix), linalg.null_space(T.matrix.T)[:, 0]

    def bound(R):
        return (np.abs(L @ R) if with_loss else np.abs(R).sum(axis=0)).max()

    def least(function):
        return optimize.minimize_scalar(function, method="golden", tol=1e-7).fun

    best = least(lambda s: least(lambda t: bound(base + np.outer([s, t], null))))
    assert bound(tr.reconstruction(T, loss=L)) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("prior", [[0.2, 0.7, 0.1], [1, 0, 0]])
def test_least_variance_is_stationary(prior):
    T = tr.channels.partial_labels(3, 0.3)
    R = tr.reconstruction(T, method="least_variance", prior=prior)
    assert R @ T.matrix == pytest.approx(np.eye(3), abs=1e-9)
    assert (R * (T @ prior)) @ linalg.null_space(T.matrix.T) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("convex", [False, True])
def test_the_order_of_labels_does_not_matter(method, convex):
    T = tr.channels.partial_labels(list("abc"), 0.4)
    rows, columns = [4, 0, 6, 2, 1, 5, 3], [2, 0, 1]
    shuffled = tr.Transition(T.to_frame().iloc[rows, columns])
    R, S = (tr.reconstruction(U, method=method, convex=convex) for U in (T, shuffled))
    assert R[columns][:, rows] == pytest.approx(S, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_label_that_never_occurs(method):
    T = np.array([[0.8, 0.1], [0, 0], [0.2, 0.9]])
    R = tr.reconstruction(T, method=method, convex=True)
    assert pytest.approx(np.eye(2)) == R @ T and R.sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("method", "prior"),
    [("pinv", "uniform"), ("least_variance", "uniform"), ("least_variance", [1, 0])],
)
def test_symbols_agree_with_numbers(method, prior):
    s = sp.Symbol("s")
    T = [[s, 0], [(1 - s) / 3, s], [2 * (1 - s) / 3, (1 - s) / 2], [0, (1 - s) / 2]]
    options = {"method": method, "convex": True, "prior": prior}
    R = tr.reconstruction(T, **options)
    assert (R @ sp.Matrix(T)).applyfunc(sp.cancel) == sp.eye(2)
    numeric = tr.reconstruction(np.array(sp.Matrix(T).subs(s, 0.3), dtype=float), **options)
    assert np.array(R.subs(s, 0.3), dtype=float) == pytest.approx(numeric, abs=1e-10)


def test_symbolic_losses():
    s, v, cost = sp.symbols("s v cost")
    unhinged = tr.corrected_loss(
        lambda y, v: 1 - (2 * y - 1) * v, sp.Matrix([[1 - s, s], [s, 1 - s]])
    )
    assert sp.simplify(unhinged(1, v) - (1 - v / (1 - 2 * s))) == 0
    T = tr.channels.binary_flips(sp.Rational(1, 10), sp.Rational(2, 5))
    L = sp.Matrix([[0, cost], [1, 0]])
    assert sp.simplify(tr.corrected_loss(L, T) @ sp.Matrix(T.fractions)) == L


def test_functions_take_arrays_of_labels_and_pickle():
    T = tr.channels.erasure([1, 2], 0.5)
    product = pickle.loads(pickle.dumps(tr.corrected_loss(np.multiply, T, method="least_variance")))
    assert product(np.array([1, 2, -1]), np.array([1, 10, 100])) == pytest.approx([0.5, 25, 150])
    with pytest.raises(ValueError, match="one value for each"):
        tr.corrected_loss(lambda y, v: np.mean(y - v), T)([1, 2], np.zeros(2))
    with pytest.raises(ValueError, match="infinite"):
        tr.corrected_loss(lambda y: np.inf, T)(1)


def test_losses_and_sources_match_by_label():
    T = tr.channels.binary_flips(0.1, 0.4, labels=["no", "yes"])
    loss = pd.DataFrame({"yes": [5, 0], "no": [0, 1]}, ["wait", "act"])
    corrected = tr.corrected_loss(loss, T)
    assert (corrected.actions, corrected.parameters) == (("wait", "act"), ("no", "yes"))
    assert corrected.matrix @ T.matrix == pytest.approx(np.array([[0, 5], [1, 0]]))
    sources = {"noisy": T, "clean": tr.channels.identity(["yes", "no"])}
    targets = tr.labels.corrected_targets(["yes", "yes"], sources, sources=["clean", "noisy"])
    assert targets == pytest.approx(np.array([[0, 1], [-0.8, 1.8]]))


def test_a_failed_solver_still_gives_an_inverse(monkeypatch, random_corruption):
    monkeypatch.setattr(program, "_vertex", lambda *arguments: None)
    with pytest.warns(tr.AccuracyWarning, match="not least"):
        R = tr.reconstruction(T := random_corruption(0))
    assert R @ T.matrix == pytest.approx(np.eye(3))


def test_nearly_singular_warns():
    with pytest.warns(tr.AccuracyWarning, match="nearly singular"):
        tr.reconstruction(tr.channels.symmetric(2, 0.5 - 1e-7))


p = sp.Symbol("p")


@pytest.mark.parametrize(
    ("corruption", "options", "message"),
    [
        (tr.channels.pair_flips(4, 0.5), {}, "rank 3 but 4"),
        (tr.channels.uninformative(3), {"method": "pinv"}, "rank 1 but 3"),
        (np.float32([[0.1, 0.7, 0.4], [0.2, 0.2, 0.2], [0.7, 0.1, 0.4]]), {}, "rank 2"),
        (sp.Matrix([[p, p], [1 - p, 1 - p]]), {}, "rank 1"),
        (sp.Matrix([[p, 1 - p], [0, 1]]), {}, "column 0 sums to p"),
        (sp.Matrix([[p, 0], [0, p], [1 - p, 1 - p]]), {"method": "least_bound"}, "needs numbers"),
        ([[p, "1 - p"], [1 - p, p]], {}, "finite real number"),
        ([[0.9, 0.1], [0.3, 0.7]], {}, "from_rows"),
        (np.eye(2), {"method": "best"}, "method must be"),
        (tr.channels.partial_labels(14, 0.1), {"method": "least_bound"}, "least_variance"),
    ],
)
def test_refusals(corruption, options, message):
    with pytest.raises(ValueError, match=message):
        tr.reconstruction(corruption, **options)
