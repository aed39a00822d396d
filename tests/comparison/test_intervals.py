"""The posterior interval."""

import pickle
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
    scores = tr.from_predictions([0, 1, 1], {"p": [0.2, 0.4, 0.9]})
    with pytest.raises(ValueError, match="not for scores"):
        tr.compare(scores, interval="posterior")
