"""Deficiencies that are known in closed form, and those of real tables."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import transitions as tr
from transitions import channels

METHODS = ["auto", "cvxpy", "highs", "interior_point"]
QUARTERS = [Fraction(1, 4), Fraction(3, 4)]
ENDS = [0, Fraction(1, 2), 1]
BINOMIALS = [
    (QUARTERS, None, ["3/32", "3/32", "27/512", "27/512"]),
    (ENDS, None, ["1/4", "1/6", "1/10", "1/18"]),
    (ENDS, "uniform", ["1/6", "1/12", "1/24", "1/48"]),
]


@pytest.mark.parametrize("method", [*METHODS, "closed_form"])
@pytest.mark.parametrize(("e", "p"), [(0.5, 0.1), (0.2, 0.3), (0.9, 0.45), (0.7, 0.0), (0.0, 0.5)])
def test_erasure_and_symmetric_noise(method, e, p, certified):
    erased, flipped = channels.erasure(2, e), channels.symmetric(2, p)
    there = certified(tr.deficiency(erased, flipped, method=method))
    back = certified(tr.deficiency(flipped, erased, method=method))
    assert (there, back) == pytest.approx((max(0, e / 2 - p), p * (1 - e)), abs=1e-8)
    distance = tr.le_cam_distance(erased, flipped, method=method)
    assert (float(distance), distance.l1) == pytest.approx((max(there, back), 2 * max(there, back)))


@pytest.mark.parametrize("method", METHODS)
def test_deficiency_to_the_identity_is_the_bayes_error(method, random_pair):
    E, prior = random_pair(7, 1, 4)[0], np.array([0.1, 0.2, 0.3, 0.4])
    d = tr.deficiency(E, channels.identity(4), prior, method=method)
    assert d.value == pytest.approx(1 - (E * prior).max(axis=1).sum(), abs=1e-8)


@pytest.mark.parametrize(("p", "prior", "values"), BINOMIALS)
@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_one_more_trial(p, prior, values, n, certified):
    pair, value = (channels.binomial(n, p), channels.binomial(n + 1, p)), Fraction(values[n - 1])
    for method in METHODS:
        d = tr.deficiency(*pair, prior, method=method)
        assert certified(d) == pytest.approx(float(value), abs=1e-8)
    d = tr.deficiency(*pair, prior, exact=True)
    assert isinstance(d.value, Fraction)
    assert d.verify() == (value, value) == (d.lower, d.upper)


def table(path):
    return tr.read_csv(path, inputs_on="rows")


@pytest.mark.parametrize("exact", [False, True])
def test_cifar10n(data, exact, certified):
    worst, aggregate = (table(data / f"cifar10n/confusion_{x}.csv") for x in ("worst", "aggregate"))
    for prior, value in [(None, 0.346587), ("uniform", 0.311980)]:
        d = tr.deficiency(worst, aggregate, prior, exact=exact)
        assert certified(d, gap=0 if exact else 1e-8) == pytest.approx(value, abs=5e-7)
        assert tr.deficiency(aggregate, worst, prior, exact=exact).value == 0
    assert tr.dominates(aggregate, worst, exact=exact)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [None, "uniform"])
def test_all_miller_nicely_pairs(data, prior, certified):
    tables = {path.stem: table(path) for path in (data / "miller_nicely").glob("*.csv")}
    values = {
        (a, b): certified(tr.deficiency(tables[a], tables[b], prior))
        for a, b in itertools.permutations(tables, 2)
    }
    assert len(values) == 30
    if prior is None:
        assert values["snr_minus12db", "snr_0db"] == pytest.approx(0.533500, abs=5e-7)
        assert values["snr_0db", "snr_minus12db"] == pytest.approx(0.020239, abs=5e-7)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize(
    ("name", "side", "noise"),
    [
        ("quantum_readout/ibmq_lima_5q.csv", "columns", 0.2),
        ("cifar100n/confusion_noisy.csv", "rows", 0.4),
    ],
)
def test_large_tables_against_symmetric_noise(data, name, side, noise, prior, certified):
    real = tr.read_csv(data / name, inputs_on=side)
    model = channels.symmetric(real.shape[1], noise)
    assert certified(tr.deficiency(real, model, prior)) > 0
    assert certified(tr.deficiency(model, real, prior)) > 0


def test_closed_form_with_tiny_entries(certified):
    target = [[1 / 3, 1e-131], [1 / 3, 1], [1 / 3, 1e-67]]
    d = tr.deficiency([[1, 1]], target, [0.2, 0.8], method="closed_form")
    assert certified(d, gap=1e-15) == pytest.approx(2 / 15)


def test_closed_form_on_ties_and_tiny_entries():
    rng = np.random.default_rng(0)
    for _ in range(300):
        E, F = (
            rng.choice([0, 1, 1, 2, 1e-17, 1e-67, 1e-300], (n, 2)) for n in rng.integers(1, 6, 2)
        )
        E[0], F[-1] = E[0] + 1e-131, F[-1] + 1e-131
        weight = rng.choice([0.2, 0.5, 0.9, 1e-20])
        d = tr.deficiency(E / E.sum(0), F / F.sum(0), [weight, 1 - weight], method="closed_form")
        assert d.upper - d.lower < 1e-12
