"""The gradient of a deficiency, against finite differences."""

from fractions import Fraction

import numpy as np
import pytest

import transitions as tr
from transitions import channels
from transitions.core import operator_of


def check_against_differences(d, solve, step=1e-5, tol=1e-6):
    """Along a random direction in each experiment, which keeps the columns' sums."""
    rng, pair = np.random.default_rng(1), [d.source.matrix, d.target.matrix]
    prior = np.array(d.prior, dtype=float) if d.weighted else None
    for side, found in enumerate(d.gradient()):
        X = pair[side]
        uphill = np.sign((found - (X * found).sum(axis=0)).astype(float))
        change = rng.normal(size=X.shape) + 3 * uphill  # So that the slope is not near 0.
        direction = X * (change - (X * change).sum(axis=0))
        up, down = (
            solve(*pair[:side], X + h * direction, *pair[side + 1 :], prior) for h in (step, -step)
        )
        slope = (up - down) / (2 * step)
        assert found.shape == X.shape and abs(slope) > 100 * tol
        assert float((found * direction).sum()) == pytest.approx(slope, abs=tol)


def ours(E, F, prior):
    return tr.deficiency(E, F, prior, tol=1e-11).value


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sizes", [(3, 5, 2), (2, 3, 2), (4, 5, 3), (6, 7, 5)])
def test_every_solver_gives_the_gradient(sizes, weighted, random_pair, plain_program):
    E, F = random_pair(*sizes, seed=3)
    F = F**3 / (F**3).sum(axis=0)
    prior = np.arange(2, sizes[2] + 2) / np.arange(2, sizes[2] + 2).sum() if weighted else None
    results = [tr.deficiency(E, F, prior, method=x) for x in ("auto", "highs", "interior_point")]
    for d in [*results, tr.deficiencies([E] * 20, F, prior)[0]]:
        check_against_differences(d, plain_program)


@pytest.mark.parametrize("prior", [None, {"c": 0.5, "a": 0.2, "b": 0.3}])
def test_the_order_of_labels_only_orders_the_gradient(prior, random_pair, plain_program):
    E, F = random_pair(3, 4, 3)
    plain = tr.deficiency(E, F, prior and [prior[x] for x in "abc"]).gradient()
    source = tr.Transition(E[:, [1, 2, 0]], inputs=list("bca"))
    d = tr.deficiency(source, tr.Transition(F[::-1, ::-1], inputs=list("cba")), prior)
    check_against_differences(d, plain_program)
    by_source, by_target = d.gradient()
    for found, expected in zip((by_source, by_target[::-1]), plain, strict=True):
        difference = found - expected[:, [1, 2, 0]]
        np.testing.assert_allclose(difference - difference[0], 0, atol=1e-7)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("prior", [None, "uniform"])
def test_an_exact_result_has_an_exact_gradient(k, prior, plain_program):
    counts = np.random.default_rng(0).integers(1, 30, (2, 4, k))
    E, F = (tr.Transition.from_counts(x, inputs_on="columns") for x in (counts[0], counts[1] ** 3))
    d = tr.deficiency(E, F, prior, exact=True)
    check_against_differences(d, plain_program)
    by_source, by_target = d.gradient()
    assert all(isinstance(x, Fraction) for x in [*by_source.flat, *by_target.flat])
    assert (by_source * E.fractions).sum() + (by_target * F.fractions).sum() == d.value


@pytest.mark.parametrize("prior", [None, "uniform"])
def test_two_parameters_need_no_dense_garbling(prior, random_pair):
    E, F = random_pair(11_000, 10_000, 2)
    d = tr.deficiency(E, F**2 / (F**2).sum(axis=0), prior)
    assert not isinstance(operator_of(d.garbling), np.ndarray)
    check_against_differences(d, ours, step=1e-8, tol=1e-5)  # So many outcomes make close kinks.


def test_a_factored_garbling_gives_the_gradient(random_pair, monkeypatch):
    monkeypatch.setattr("transitions.comparison._finite._DENSE_GARBLING", 0)
    E, F = random_pair(12, 4, 3, seed=1)
    d = tr.deficiency(E, F**6 / (F**6).sum(axis=0), "uniform", method="smoothed", tol=1e-5)
    assert not isinstance(operator_of(d.garbling), np.ndarray)
    check_against_differences(d, ours, tol=2e-4)


def test_dominance_is_flat():
    E, F = channels.erasure(3, Fraction(1, 5)), channels.symmetric(3, Fraction(1, 2))
    results = [tr.deficiency(E, F), tr.deficiency(E, F, exact=True), tr.deficiencies([E] * 9, F)[0]]
    for d in results:
        assert [x.tolist() for x in d.gradient()] == [[[0] * 3] * 4, [[0] * 3] * 3]


def test_a_result_that_has_not_converged_is_refused(random_pair):
    with pytest.warns(tr.AccuracyWarning):
        d = tr.deficiency(*random_pair(4, 4, 3), time_limit=0)
    with pytest.raises(ValueError, match="does not fix its gradient"):
        d.gradient()
