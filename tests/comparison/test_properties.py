"""Laws of deficiency on generated input, much of it hard for a solver."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import transitions as tr

KINDS = ["dense", "sparse", "rank-deficient", "near-identical", "tiny"]


def matrix(rng, kind, n, k):
    M = rng.dirichlet(np.ones(n), k).T
    if kind == "sparse":
        M *= (rng.random((n, k)) < 0.3) | (M.max(axis=0) == M)
    elif kind == "rank-deficient":
        M = M[:, :2] @ rng.dirichlet(np.ones(min(k, 2)), k).T
    elif kind == "near-identical":
        M = M[:, :1] + 10.0 ** rng.uniform(-12, -3) * M
    elif kind == "tiny":
        M *= 10.0 ** -(rng.uniform(0, 300, (n, k)) * (rng.random((n, k)) < 0.6))
    return M / M.sum(axis=0)


@st.composite
def problems(draw, count=2, parameters=(1, 6), most=12):
    """Experiments on the same parameters, then a prior that may have zeros, or None."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    k = draw(st.integers(*parameters))
    kinds = [draw(st.sampled_from(KINDS)) for _ in range(count)]
    tables = [matrix(rng, kind, rng.integers(1, most + 1), k) for kind in kinds]
    if draw(st.integers(0, 3)) == 3:  # all but equal to the first
        step = 10.0 ** rng.uniform(-10, -4)
        tables[-1] = (1 - step) * tables[0] + step * matrix(rng, "dense", *tables[0].shape)
    prior = draw(st.sampled_from([None, "dense", "sparse", "tiny"]))
    return *map(tr.Transition, tables), prior and matrix(rng, prior, k, 1)[:, 0]


@given(problems())
def test_methods_agree_with_each_other_and_with_scipy(certified, plain_program, problem):
    E, F, prior = problem
    value = certified(tr.deficiency(E, F, prior))
    assert value == pytest.approx(plain_program(E.matrix, F.matrix, prior), abs=1e-6)
    for method, tol in {
        "highs": 1e-8,
        "interior_point": 1e-8,
        "cvxpy": 1e-8,
        "smoothed": 1e-4,
    }.items():
        d = tr.deficiency(E, F, prior, method=method, tol=tol)
        assert certified(d, gap=tol) == pytest.approx(value, abs=tol + 1e-8)


@given(problems(parameters=(2, 2), most=40))
def test_closed_form_agrees_with_the_program(certified, problem):
    value = certified(tr.deficiency(*problem, method="closed_form", tol=1e-11), gap=1e-11)
    assert value == pytest.approx(tr.deficiency(*problem, method="highs").value, abs=1e-8)


@given(problems(most=60))
def test_certificate_closes_on_larger_problems(certified, problem):
    certified(tr.deficiency(*problem))


@given(problems(count=1, most=30), st.sampled_from(KINDS), st.integers(1, 30), st.integers(0, 999))
def test_a_garbling_has_no_deficiency(certified, problem, kind, m, seed):
    E, prior = problem
    F = tr.Transition(matrix(np.random.default_rng(seed), kind, m, E.shape[0])) @ E
    assert certified(tr.deficiency(E, F, prior)) == 0
    assert tr.dominates(E, F)


@given(problems(count=3))
def test_triangle_inequality(problem):
    A, B, C, prior = problem
    legs = tr.deficiency(A, B, prior).upper + tr.deficiency(B, C, prior).upper
    assert tr.deficiency(A, C, prior).lower <= legs + 1e-12


@given(problems())
def test_worst_case_is_the_weighted_form_at_its_own_prior(problem):
    E, F, prior = problem
    worst = tr.deficiency(E, F)
    assert tr.deficiency(E, F, worst.prior).value == pytest.approx(worst.value, abs=2e-8)
    assert tr.deficiency(E, F, prior).lower <= worst.upper + 1e-12
    if abs(worst.value - 1e-8) > 1e-8:
        assert not tr.dominates(E, F)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("method", ["auto", "cvxpy", "highs", "interior_point"])
def test_a_deficiency_of_5e_8_is_positive(k, method):
    # The source says nothing, so the best it can do is halfway between the target's columns.
    source, target = np.ones((1, k)), np.array([[1.0] * k, [0.0] * k])
    target[:, -1] = 1 - 1e-7, 1e-7
    d = tr.deficiency(source, target, method=method)
    assert d.lower > 0 and d.value == pytest.approx(5e-8, abs=1e-8)
    assert "cannot simulate" in repr(d)
    assert not tr.dominates(source, target)


def test_dominance_is_not_granted_to_a_near_miss():
    source, target = [[1, 1], [0, 0]], [[1, 1 - 1e-4], [0, 1e-4]]
    assert not tr.dominates(source, target)
    assert tr.dominates(target, source)
    assert tr.dominates(source, target, tol=5.1e-5) and not tr.dominates(source, target, tol=4.9e-5)


def test_dominance_allows_for_single_precision(random_pair):
    E, G = random_pair(4, 1, 4)[0], random_pair(6, 1, 4, seed=1)[0]
    assert tr.dominates(E.astype(np.float32), (G @ E).astype(np.float32))
