"""The posterior interval, and dominance that only the tolerance gives."""

import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from transitions import channels as C

EXAMPLES = Path(__file__).parents[2] / "examples"


def counted(table):
    return tr.Transition.from_counts(table, inputs_on="columns")


def test_the_radius_is_a_quantile_of_the_posterior():
    """With one uncertain column of two outcomes, the posterior is a beta distribution."""
    d = tr.deficiency(counted([[70, 10**9], [30, 10**9]]), C.identity(2))
    interval = d.confidence_interval(0.9, method="posterior", rng=0)
    radius = interval.upper - d.value
    assert np.diff(stats.beta(71, 31).cdf([0.7 - radius, 0.7 + radius])) == pytest.approx(0.9, 0.02)
    assert "not guaranteed" in repr(pickle.loads(pickle.dumps(interval)))
    assert interval == d.confidence_interval(0.9, method="posterior", rng=0)


def test_the_readmes_example_is_narrow():
    names = "naive_bayes", "neighbours"
    tables = {name: tr.read_csv(EXAMPLES / f"{name}.csv", inputs_on="rows") for name in names}
    c = tr.compare(tables, interval="posterior", rng=0)
    lower, upper = c.intervals.loc[names]
    assert lower < 0.28 < upper < lower + 0.3 and "not guaranteed" in repr(c)
    assert tr.compare(tables).intervals.loc[names].diff().iloc[1] > 0.6


@pytest.mark.parametrize("prior", [None, "uniform"])
def test_coverage_under_true_dominance_with_sparse_tables(prior):
    rng = np.random.default_rng(0)
    E = rng.dirichlet(np.full(6, 0.2), 3).T
    F = rng.dirichlet(np.full(4, 0.2), 6).T @ E
    covered = 0
    for _ in range(40):
        d = tr.deficiency(*(counted(rng.multinomial(20, T.T).T) for T in (E, F)), prior)
        covered += d.confidence_interval(method="posterior", rng=rng).lower == 0
    assert covered >= 38


def test_bad_requests():
    d = tr.deficiency(counted([[3, 1], [1, 2]]), C.identity(2))
    with pytest.raises(ValueError, match="method must be"):
        d.confidence_interval(method="bootstrap")
    with pytest.raises(tr.TooLargeError, match="guaranteed"):
        d.confidence_interval(1 - 1e-12, method="posterior")


@pytest.mark.parametrize("n", [181, 500, 3000])
def test_dominance_that_is_false_exactly(n):
    noisy, clean = (C.symmetric(2, p).replicate(n) for p in (0.3, 0.1))
    with pytest.warns(tr.AccuracyWarning, match="false exactly"):
        assert tr.dominates(noisy, clean)
    with pytest.warns(tr.AccuracyWarning, match="false exactly"):
        tr.compare({"noisy": noisy, "clean": clean})
    assert tr.dominates(clean, noisy) and tr.dominates(noisy, clean, tol=1e-8)
    assert ("to within" if n > 181 else "cannot simulate") in repr(tr.deficiency(noisy, clean))


def test_the_same_with_more_parameters():
    with pytest.warns(tr.AccuracyWarning, match="tells 'a' from 'b'"):
        assert tr.dominates(*(C.symmetric(list("abc"), p) for p in (1e-10, 1e-14)))


@pytest.mark.parametrize("copies", [232, 237, 238])
def test_the_warning_agrees_with_the_exact_answer(copies, recwarn):
    pair = C.symmetric(2, Fraction(3, 10)).replicate(copies), C.symmetric(2, Fraction(1, 10))
    pair = pair[0], pair[1].replicate(40)
    assert tr.dominates(*pair)
    assert tr.dominates(*pair, exact=True) == (not recwarn.list) == (copies == 238)
