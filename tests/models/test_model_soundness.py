"""The bounds against errors that are worked out from scipy alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import transitions as tr
from lp.deficiency import Search
from lp.models import regret
from lp.models.coarsening import Product
from lp.numerics.clock import Clock
from transitions.models import binomial, laplace, linear_normal, normal, poisson
from transitions.models._certificate import Pair
from transitions.models._grid import Grid, grid_for, lattice


def true_errors(source, target, inputs, matrix, outputs, thetas):
    """Round to the nearest input, garble, spread by triangles, and compare with the target."""
    inputs, outputs = np.asarray(inputs, float), np.asarray(outputs, float)
    edges = (inputs[1:] + inputs[:-1])[:, None] / 2
    made = matrix @ np.diff(source.family(thetas).cdf(edges), axis=0, prepend=0, append=1)
    law = target.family(thetas)
    if hasattr(law, "pmf"):
        return 1 - np.minimum(made, law.pmf(outputs[:, None])).sum(axis=0)
    h, heights = outputs[1] - outputs[0], np.pad(made, ((1, 1), (0, 0)))
    starts, errors = np.r_[outputs[0] - h, outputs][:, None], 0
    below = law.cdf(starts)
    for t in (np.arange(4) + 0.5) / 4:
        above = law.cdf(starts + (t + 1 / 8) * h)
        errors += (((1 - t) * heights[:-1] + t * heights[1:]) / 4 - (above - below)).clip(0).sum(0)
        below = above
    return errors


def random_model(kind, rng, ends):
    return [
        binomial(int(rng.integers(1, 12)), ends),
        poisson(rng.uniform(1, 12), ends),
        normal(rng.uniform(0.15, 0.6), ends),
        laplace(rng.uniform(0.15, 0.6), ends),
    ][kind]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_no_parameter_passes_the_upper_bound(seed):
    rng = np.random.default_rng(seed)
    ends = rng.choice([0, 0.1, 0.3]), rng.choice([0.6, 0.9, 1])
    source, target = (random_model(kind, rng, ends) for kind in divmod(seed, 4))
    if seed % 5 == 0 and tr.dominates(source, target, tol=1e-2):
        source, target = target, source
    d = tr.deficiency(source, target, tol=1e-2)
    G, points = d.garbling, d._proof.above.points
    thetas = np.interp(np.arange(100 * len(points) - 99) / 100, np.arange(len(points)), points)
    errors = true_errors(source, target, G.inputs, G.matrix, G.outputs, thetas)
    assert d.proved and d.lower <= errors.max() <= d.upper
    assert (errors[::20] <= d.error(thetas[::20]) + 1e-12).all()

    some = np.sort(rng.uniform(*ends, 5))
    if seed < 8:  # The source is not binned, so this is at most the true deficiency.
        assert tr.deficiency(source.at(some), target.at(some), tol=1e-5).lower <= d.upper
    assert tr.deficiency(source, target, dict.fromkeys(some, 0.2), tol=1e-2).lower <= d.upper


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_known_dominance_has_no_lower_bound(seed):
    rng = np.random.default_rng(seed)
    n, scale, X = int(rng.integers(2, 9)), rng.uniform(0.5, 1), rng.normal(size=(9, 4))
    named = [
        (binomial(n + 1), binomial(n)),
        (poisson(n + 1, (0, 1)), poisson(n, (0, 1))),
        (normal(scale, (0, 1)), normal(1.01 * scale, (0, 1))),
        (laplace(scale, (0, 1)), laplace(1.01 * scale, (0, 1))),
    ]
    for source, target in named:
        assert tr.deficiency(source, target).upper == 0
        # As a user's family the theorem is not known, and the search must find it.
        assert tr.deficiency(source, tr.Model(target.family, (0, 1)), tol=5e-3).lower == 0
    d = tr.deficiency(linear_normal(X), linear_normal(X[:n]))
    assert d.lower == 0 and d.upper < 1e-11


@pytest.mark.parametrize("model", [binomial(2), binomial(3), binomial(40), poisson(30, (0, 1))])
def test_the_sag_bounds_the_true_one(model):
    left = np.r_[0, np.random.default_rng(0).uniform(0, 0.99, 200), 0.99]
    x, right = np.arange(100)[:, None], left + 0.01
    a, b, middle = (model.family(t).pmf(x) for t in (left, right, left + 0.005))
    ratios = np.abs((a + b) / 2 - middle).sum(axis=0) / 2 / lattice(model, left, 0).sag(left, right)
    assert 0.6 < ratios.max() <= 1 + 1e-9


@pytest.mark.parametrize("model", [normal(0.7, (0, 1)), laplace(0.7, (0, 1))])
def test_the_round_trip_and_the_sag_of_a_location_are_nearly_attained(model):
    thetas = np.linspace(0, 1, 14)
    grid = grid_for(model, thetas, 0.01, Clock())
    errors = true_errors(model, model, grid.nodes, np.eye(len(grid.nodes)), grid.nodes, thetas)
    tails = 1 - grid.masses(thetas)[0].sum(axis=0)
    assert 0.9 < ((errors - tails) / grid.bins).max() <= 1
    ends = thetas[:-1], thetas[1:]
    assert 0.9 < (grid.measured_sag(*ends) / grid.sag(*ends)).max() <= 1


def coarse(model, step, low, high):
    return Grid(model, np.arange(low - step, high + 1.5 * step, step), 0.968 * step**2 / 16)


STANDARD, COUNTS = normal(1, (0, 1)), poisson(4, (0, 1))


@pytest.mark.parametrize(
    ("term", "source", "target", "matrix", "points"),
    [
        (
            "grid",
            Grid(binomial(1), np.arange(2.0), 0.0),
            Grid(binomial(2), np.arange(3.0), 0.0),
            np.array([[1.0, 0], [0, 0], [0, 1]]),
            2,
        ),
        ("bins", coarse(STANDARD, 0.5, -6, 7), coarse(STANDARD, 0.5, -6, 7), np.eye(27), 200),
        (
            "tails",
            Grid(COUNTS, np.arange(6.0), 0.0),
            Grid(COUNTS, np.arange(6.0), 0.0),
            np.eye(6),
            200,
        ),
    ],
)
def test_each_term_of_the_upper_bound_is_needed(term, source, target, matrix, points):
    pair, points = Pair(source, target), np.linspace(0, 1, points)
    terms = pair.worst(pair.errors(Product((matrix,)), points), pair.sag(points[:-1], points[1:]))
    thetas = np.linspace(0, 1, 101)
    errors = true_errors(source.model, target.model, source.nodes, matrix, target.nodes, thetas)
    assert terms._replace(**{term: 0}).total < errors.max() <= terms.total
    if term != "grid":
        prior = np.full(101, 1 / 101)
        terms = pair.average(pair.errors(Product((matrix,)), thetas), prior)
        assert terms._replace(**{term: 0}).total < errors.mean() <= terms.total


@pytest.mark.parametrize(
    ("term", "source", "target"),
    [
        ("bins", coarse(STANDARD, 1, -7, 8), coarse(STANDARD, 1 / 8, -7, 8)),
        ("tails", Grid(COUNTS, np.arange(40.0), 0.0), Grid(COUNTS, np.arange(4.0), 0.0)),
    ],
)
def test_each_term_of_the_lower_bound_is_needed(term, source, target):
    # The two models are equivalent, so no loss may show a gap.
    rng, atoms = np.random.default_rng(0), np.array([0.1, 0.9])
    losses = 1 - np.eye(2) * rng.uniform(0.5, 1, (50, 1, 2))
    bounds = [Pair(source, target).below(loss, atoms, np.full(2, 0.5)) for loss in losses]
    assert max(terms.total for terms in bounds) == 0
    assert max(terms._replace(**{term: 0}).total for terms in bounds) > 0


def test_the_term_for_rounding_is_needed():
    # Counting failures is equivalent to counting successes, so any gap is rounding.
    failures = tr.Model(lambda t: stats.binom(9, 1 - t), (0, 1))
    pair = Pair(*(Grid(model, np.arange(10.0), 0.0) for model in (binomial(9), failures)))
    rng, prior = np.random.default_rng(0), np.full(3, 1 / 3)
    bounds = [pair.below(rng.random((3, 3)), rng.random(3), prior) for _ in range(40)]
    assert max(terms.total for terms in bounds) == 0
    assert max(terms._replace(rounding=0).total for terms in bounds) > 0


def test_verify_refuses_a_proof_that_was_changed():
    d = tr.deficiency(binomial(4), normal(0.2, (0, 1)), tol=1e-2)
    assert d.terms.sum().to_dict() == pytest.approx({"lower": d.lower, "upper": d.upper})
    below, above, (lower, upper) = d._proof.below, d._proof.above, d._terms
    merge, G, split = above.garbling.stages
    for change, message in [
        ({"above": above._replace(points=above.points[10:12])}, "proves"),
        ({"above": above._replace(garbling=Product((merge, G[::-1], split)))}, "proves"),
        ({"above": above._replace(garbling=Product((merge, 2 * G, split)))}, "stochastic"),
        ({"below": below._replace(loss=below.loss / 2)}, "proves"),
        ({"below": below._replace(loss=2 * below.loss)}, "loss"),
        ({"below": below._replace(prior=2 * below.prior)}, "prior"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(d, _proof=replace(d._proof, **change)).verify()
    with pytest.raises(ValueError, match="proves"):
        replace(d, _terms=(lower, upper._replace(bins=0))).verify()


@pytest.mark.parametrize("weighted", [False, True])
def test_regret_matching_finds_the_programs_value(weighted):
    rng = np.random.default_rng(0)
    E, F = (rng.dirichlet(np.ones(size), 12).T for size in (7, 9))
    prior = rng.dirichlet(np.ones(12)) if weighted else None
    search = Search(E, F, prior, tol=3e-4)
    regret.solve(search, 5000)
    assert search.converged and search.lower <= tr.deficiency(E, F, prior).value <= search.upper
