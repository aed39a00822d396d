"""The bounds against errors that are worked out from scipy and plain arithmetic alone."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import sympy
from scipy import stats

import transitions as tr
from lp.models import bernstein
from lp.models.cells import Bends
from lp.models.coarsening import Stages
from lp.numerics.clock import Clock
from transitions.models import binomial, exponential, laplace, linear_normal, normal, poisson
from transitions.models._certificate import Pair
from transitions.models._family import measured_sags
from transitions.models._grid import Rounded
from transitions.models._model import family_of

p, q = sympy.symbols("p q")
UNIT, SQUARE = {p: (0, 1)}, {p: (0, 1), q: (0, 1)}


def true_errors(source, target, inputs, matrix, outputs, thetas):
    """Round to the nearest input, garble, spread by triangles, and compare with the target."""
    inputs, outputs = np.asarray(inputs, float), np.asarray(outputs, float)
    edges = (inputs[1:] + inputs[:-1])[:, None] / 2
    made = matrix @ np.diff(source.family(thetas).cdf(edges), axis=0, prepend=0, append=1)
    law = target.family(thetas)
    if hasattr(law, "pmf"):
        return 1 - np.minimum(made, law.pmf(outputs[:, None])).sum(axis=0)
    return spread_errors(made, outputs, law.cdf)


def spread_errors(masses, nodes, cdf):
    """By how much triangles on even nodes exceed a distribution. Those at the ends are halves."""
    heights = masses * np.r_[2, np.ones(len(nodes) - 2), 2][:, None]
    h, starts, errors = nodes[1] - nodes[0], nodes[:-1, None], 0
    below = cdf(starts)
    for t in (np.arange(4) + 0.5) / 4:
        above = cdf(starts + (t + 1 / 8) * h)
        errors += (((1 - t) * heights[:-1] + t * heights[1:]) / 4 - (above - below)).clip(0).sum(0)
        below = above
    return errors


def random_named(kind, rng, ends):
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
    source, target = (random_named(kind, rng, ends) for kind in divmod(seed, 4))
    if seed % 5 == 0 and tr.dominates(source, target):
        source, target = target, source
    d = tr.deficiency(source, target, tol=1e-2)
    G, thetas = d.garbling, np.linspace(*ends, 1001)
    errors = true_errors(source, target, G.inputs, G.matrix, G.outputs, thetas)
    assert d.proved and d.lower <= errors.max() <= d.upper
    assert (errors[::20] <= d.error(thetas[::20]) + 1e-12).all()

    some = np.sort(rng.uniform(*ends, 5))
    if seed < 8:  # The source is not binned, so this is at most the true deficiency.
        assert tr.deficiency(source.at(some), target.at(some), tol=1e-5).lower <= d.upper
    assert tr.deficiency(source, target, dict.fromkeys(some, 0.2), tol=1e-2).lower <= d.upper


def random_leaf(rng, symbols):
    """A model on the unit box, and a function from points to the mass of each label."""
    x, y = rng.choice(symbols, 2)
    a, b = (sympy.Rational(int(rng.integers(1, 10)), 10) for _ in range(2))
    shares = [
        a * x + (1 - a) * y**2,
        4 * b * x * (1 - x),
        1 / (1 + sympy.exp(6 * a - 5 * x * y - x)),
        sympy.sin(5 * a * x + y) ** 2,
        b * sympy.sqrt(x),
        sympy.Abs(x - a),
        x / (1 + a + y),
        (1 + sympy.erf(3 * x - 2 * y)) / 2,
    ]
    u, v = (shares[i] for i in rng.choice(len(shares) if rng.random() < 0.6 else 2, 2))
    formulas = [u, (1 - u) * v, (1 - u) * (1 - v)]
    functions = [sympy.lambdify(symbols, formula, "scipy") for formula in formulas]
    model = tr.Model(formulas, dict.fromkeys(symbols, (0, 1)))
    return model, lambda points: {i: f(*points.T) for i, f in enumerate(functions)}


def relabelled(masses, label):
    found = Counter()
    for outcome, mass in masses.items():
        found[label(outcome)] += mass
    return found


def random_chain(rng, symbols, length):
    model, law = random_leaf(rng, symbols)
    for operation in rng.choice(5, length):
        model, law = operated(model, law, operation, rng, symbols)
    return model, law


def operated(model, law, operation, rng, symbols):
    labels = model.outcomes
    numeric = not isinstance(labels[0], tuple)
    if operation == 0 and len(labels) <= 4:
        other, its = random_leaf(rng, symbols)
        return model.joint(other), lambda t: {
            (x, y): a * b for x, a in law(t).items() for y, b in its(t).items()
        }
    if operation == 1 and len(labels) <= 4 and numeric:
        return model.replicate(3), lambda t: relabelled(
            {
                draws: math.prod(masses[x] for x in draws)
                for masses in [law(t)]
                for draws in itertools.product(labels, repeat=3)
            },
            lambda draws: tuple(map(draws.count, labels)),
        )
    if operation == 2 and numeric:
        return model.bin([0.5, 1]), lambda t: relabelled(law(t), lambda x: (x > 0.5) + (x > 1))
    if operation == 3 and numeric:
        return model.censor(high=1), lambda t: relabelled(law(t), lambda x: min(x, 1))
    T = rng.dirichlet(np.full(3, 0.3), len(labels)).T
    garbled = tr.Transition(T, inputs=labels) @ model
    return garbled, lambda t: dict(enumerate(T @ table(law, labels, t)))


def table(law, labels, points):
    masses = law(points)
    return np.array([np.broadcast_to(masses.get(label, 0), len(points)) for label in labels])


@pytest.mark.parametrize(
    "seed", [0, 1, 2, 3, *(pytest.param(x, marks=pytest.mark.slow) for x in range(4, 16))]
)
def test_random_formulas_and_chains_of_operations(seed):
    rng = np.random.default_rng(seed)
    symbols = [p, q] if seed % 4 == 3 else [p]
    chains = [random_chain(rng, symbols, rng.integers(4)) for _ in range(2)]
    d = tr.deficiency(*(model for model, _ in chains), tol=1e-3 * len(symbols) ** 3)
    G = d.garbling

    def tables(count):
        points = np.array(list(itertools.product(np.linspace(0, 1, count), repeat=len(symbols))))
        return [
            table(law, x, points) for (_, law), x in zip(chains, (G.inputs, G.outputs), strict=True)
        ]

    E, F = tables(20_001 if len(symbols) == 1 else 301)
    assert d.proved and np.abs(G.matrix @ E - F).sum(axis=0).max() / 2 <= d.upper
    # The best garbling for a grid errs by at least the deficiency, somewhere.
    coarse = tr.deficiency(*map(tr.Transition, tables(65 if len(symbols) == 1 else 9)), tol=1e-5)
    assert coarse.lower <= d.upper
    assert d.lower <= np.abs(coarse.garbling.matrix @ E - F).sum(axis=0).max() / 2 + 1e-4
    atoms = d.prior.index.to_frame().to_numpy()
    risks = [
        (d.witness.matrix * d.prior.to_numpy() @ table(law, x, atoms).T).min(axis=0).sum()
        for (_, law), x in zip(chains, (G.inputs, G.outputs), strict=True)
    ]
    assert d.lower <= max(risks[0] - risks[1], 0)


@pytest.mark.parametrize("width", [1e-4, 1e-8])
def test_a_narrow_spike_between_grid_points_is_found(width):
    spike = sympy.exp(-(((p - 0.31371) / width) ** 2))
    d = tr.deficiency(binomial(0), tr.Model([spike, 1 - spike], UNIT))
    assert d.converged and d.proved and d.lower <= 0.5 <= d.upper


@pytest.mark.parametrize(
    "kinked", [sympy.Abs(p - q), sympy.Piecewise((p - q, p > q), (q - p, True))]
)
@pytest.mark.slow
def test_a_kink_across_both_parameters(kinked):
    # The source cannot tell the corner (0, 0) from (1, 1), and the target always can.
    d = tr.deficiency(*(tr.Model([x, 1 - x], SQUARE) for x in (kinked, p * q)), tol=0.02)
    assert d.converged and d.lower <= 0.5 <= d.upper


def test_a_narrow_spike_in_two_parameters_is_found():
    spike = sympy.exp(-(((p - 0.31371) / 1e-3) ** 2) - ((q - 0.7123) / 1e-3) ** 2)
    d = tr.deficiency(tr.Model([1], SQUARE), tr.Model([spike, 1 - spike], SQUARE))
    assert d.converged and d.lower <= 0.5 <= d.upper


@pytest.mark.parametrize("roughness", ["ours", "given"])
def test_atoms_and_a_jump_are_within_the_error(roughness):
    ends = 0.5, 3
    lifetime = exponential(ends)
    if roughness == "given":
        lifetime = tr.Model(lambda t: stats.expon(scale=1 / t), ends, curvature=(4.4, 9))
    d = tr.deficiency(lifetime.censor(0.2, 0.7), lifetime.censor(high=1.5), tol=2e-3)
    G, thetas = d.garbling, np.linspace(*ends, 301)
    scale, back = (np.log, np.exp) if roughness == "ours" else (np.array, np.array)
    inputs, nodes = scale(G.inputs[1:-1]), scale(G.outputs[:-1])

    def cdf(x):
        return -np.expm1(-thetas * back(x))

    edges = np.r_[inputs[0], (inputs[1:] + inputs[:-1]) / 2, inputs[-1]][:, None]
    made = G.matrix @ np.diff(cdf(edges), axis=0, prepend=0, append=1)
    errors = spread_errors(made[:-1], nodes, cdf) + (made[-1] - np.exp(-1.5 * thetas)).clip(0)
    assert (G.inputs[0], G.inputs[-1], G.outputs[-1]) == (0.2, 0.7, 1.5)
    assert d.proved and d.converged and d.lower <= errors.max() <= d.upper


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_known_dominance_has_no_lower_bound(seed):
    rng = np.random.default_rng(seed)
    n, scale, X = int(rng.integers(2, 9)), rng.uniform(0.5, 1), rng.normal(size=(9, 4))
    named = [
        (binomial(n + 1), binomial(n)),
        (poisson(n + 1, (0, 1)), poisson(n, (0, 1))),
        (normal(scale, (0, 1)), normal(1.01 * scale, (0, 1))),
        (laplace(scale, (0, 1)), laplace(1.01 * scale, (0, 1))),
        (exponential((1, 2)).replicate(n + 1), exponential((1, 2)).replicate(n)),
    ]
    for source, target in named:
        assert tr.deficiency(source, target).upper == 0
        # As a user's family the theorem is not known, and the search must find it.
        unknown = tr.Model(target.family, target.parameters)
        assert tr.deficiency(source, unknown, tol=5e-3).lower == 0
    d = tr.deficiency(linear_normal(X), linear_normal(X[:n]))
    assert d.lower == 0 and d.upper < 1e-11


INNER = 0.05, 1
LOGISTIC = tr.Model([1 / (1 + sympy.exp(2 - 4 * p)), 1 / (1 + sympy.exp(4 * p - 2))], {p: INNER})


@pytest.mark.parametrize(
    ("model", "least"),
    [
        (binomial(2, INNER), 0.9),
        (binomial(40, INNER), 0.6),
        (poisson(30, INNER), 0.6),
        (normal(0.7, INNER), 0.9),
        (laplace(0.7, INNER), 0.9),
        (exponential(INNER), 0.3),
        (LOGISTIC, 0.7),
        (tr.Model([p**3, 1 - p**3], {p: INNER}), 0.9),
        (tr.Model([p**3, 1 - p**3], {p: INNER}).replicate(30), 0.3),
        (tr.Model([p**40, 1 - p**40], {p: INNER}), 0.7),
        (LOGISTIC.replicate(50), 0.4),
        (binomial(1, INNER).joint(binomial(1, INNER)), 0.9),
        (normal(0.3, INNER).bin([0.5]).replicate(20), 0.15),
        (tr.Model(stats.bernoulli, INNER, curvature=0).replicate(2), 0.4),
        (tr.Model([sympy.sqrt(1 - p), 1 - sympy.sqrt(1 - p)], {p: INNER}), 0.4),
    ],
)
def test_bends_bound_the_true_ones_and_are_not_far_above(model, least):
    family = family_of(model)
    low = np.r_[0.05, np.random.default_rng(0).uniform(0.05, 0.99, 40), 0.99][:, None]
    high = np.minimum(low + 0.01, 1)
    grid, bends = family.grid(low, 1e-3, Clock()), family.bends(low, high)
    assert least < (measured_sags(grid, low, high) / bends.sag).max() <= 1 + 1e-9
    P, Q = grid.masses(low)[0], grid.masses(high)[0]
    assert (np.abs(P - Q).sum(axis=0) / 2 <= bends.step[:, 0] + 1e-12).all()
    chi_squared = np.divide((P - Q) ** 2, P, out=np.zeros(P.shape), where=P > 1e-12).sum(axis=0)
    assert (np.log1p(chi_squared) <= bends.divergence[:, 0] + 1e-9).all()


def test_the_cross_term_of_a_joint_is_needed():
    coin = Bends.smooth(np.ones((1, 1)), 2, 0, np.inf)
    # Two tosses at 1/2 differ from an even mixture of all heads and all tails by 1/2.
    assert coin.sag == 0 and coin.joint(coin).sag == coin.replicated(2).sag == 0.5


def test_bernsteins_coefficients_enclose_a_polynomial():
    x, y = bernstein.variables(2)
    box, rng = np.array([[0.25, 2], [-1, 1]]), np.random.default_rng(0)
    whole = bernstein.coefficients([x**3 * y - 2 * x * y**2 + 1], box, (4, 2))
    low, high = np.sort(rng.random((2, 20, 2)), axis=0)
    local = bernstein.restricted(whole, low, high)[..., 0]
    shares = rng.random((2, 20))
    a, b = box[:, :1] + (low + shares.T * (high - low)).T * np.diff(box)
    basis = [
        stats.binom.pmf(np.arange(n + 1)[:, None], n, t)
        for n, t in zip((4, 2), shares, strict=True)
    ]
    assert np.einsum("cij,ic,jc->c", local, *basis) == pytest.approx(a**3 * b - 2 * a * b**2 + 1)


@pytest.mark.parametrize("model", [normal(0.7, (0, 1)), laplace(0.7, (0, 1))])
def test_the_round_trip_of_a_location_is_nearly_attained(model):
    thetas = np.linspace(0, 1, 14)
    grid = family_of(model).grid(thetas[:, None], 0.01, Clock())
    errors = spread_errors(grid.masses(thetas[:, None])[0], grid.nodes, model.family(thetas).cdf)
    assert 0.9 < (errors / grid.lost).max() <= 1


STANDARD, COUNTS = normal(1, (0, 1)), poisson(4, (0, 1))
LINEAR = tr.Model(stats.bernoulli, (0, 1), curvature=0)


def coarse(step, low, high):
    nodes = np.arange(low, high + step / 2, step)
    return STANDARD, Rounded(family_of(STANDARD).cdf, nodes, 0.968 * step**2 / 16)


def counts(model, size):
    return model, family_of(model).listed(np.arange(float(size)))


def pair_of(source, target):
    return Pair((family_of(source[0]), family_of(target[0])), source[1], target[1])


@pytest.mark.parametrize(
    ("term", "source", "target", "matrix", "points"),
    [
        # By Bernstein's coefficients, and then by curvature.
        ("grid", counts(binomial(1), 2), counts(binomial(2), 3), np.eye(3)[:, ::2], 2),
        ("grid", counts(LINEAR, 2), counts(binomial(2), 3), np.eye(3)[:, ::2], 2),
        ("bins", coarse(0.5, -6, 7), coarse(0.5, -6, 7), np.eye(27), 200),
        ("tails", counts(COUNTS, 6), counts(COUNTS, 6), np.eye(6), 200),
    ],
)
def test_each_term_of_the_upper_bound_is_needed(term, source, target, matrix, points):
    pair, G, knots = pair_of(source, target), Stages((matrix,)), [np.linspace(0, 1, points)]
    terms, _ = pair.worst(G, knots, lambda _: np.inf, Clock(), Clock())
    thetas, (inputs, outputs) = (
        np.linspace(0, 1, 101),
        (x.outcomes.keys for _, x in (source, target)),
    )
    errors = true_errors(source[0], target[0], inputs, matrix, outputs, thetas)
    assert terms._replace(**{term: 0}).total < errors.max() <= terms.total
    if term != "grid":
        terms = pair.on_points(pair.errors(G, thetas[:, None], Clock()), np.full(101, 1 / 101))
        assert terms._replace(**{term: 0}).total < errors.mean() <= terms.total


@pytest.mark.parametrize(
    ("term", "source", "target"),
    [
        ("bins", coarse(1, -7, 8), coarse(1 / 8, -7, 8)),
        ("tails", counts(COUNTS, 40), counts(COUNTS, 4)),
    ],
)
def test_each_term_of_the_lower_bound_is_needed(term, source, target):
    # The two models are equivalent, so no loss may show a gap.
    rng, atoms = np.random.default_rng(0), np.array([[0.1], [0.9]])
    losses = 1 - np.eye(2) * rng.uniform(0.5, 1, (50, 1, 2))
    bounds = [pair_of(source, target).below(loss, atoms, np.full(2, 0.5)) for loss in losses]
    assert max(terms.total for terms in bounds) == 0
    assert max(terms._replace(**{term: 0}).total for terms in bounds) > 0


def test_the_term_for_rounding_is_needed():
    # Counting failures is equivalent to counting successes, so any gap is rounding.
    failures = tr.Model(lambda t: stats.binom(9, 1 - t), (0, 1))
    pair = pair_of(counts(binomial(9), 10), counts(failures, 10))
    rng, prior = np.random.default_rng(0), np.full(3, 1 / 3)
    bounds = [pair.below(rng.random((3, 3)), rng.random((3, 1)), prior) for _ in range(40)]
    assert max(terms.total for terms in bounds) == 0
    assert max(terms._replace(rounding=0).total for terms in bounds) > 0


def test_verify_refuses_a_proof_that_was_changed():
    d = tr.deficiency(binomial(4), normal(0.2, (0, 1)), tol=1e-2)
    assert d.terms.sum().to_dict() == pytest.approx({"lower": d.lower, "upper": d.upper})
    below, above, (lower, upper) = d._proof.below, d._proof.above, d._terms
    merge, G, split = above.garbling.stages
    for change, message in [
        ({"above": above._replace(garbling=Stages((merge, G[::-1], split)))}, "proves"),
        ({"above": above._replace(garbling=Stages((merge, 2 * G, split)))}, "stochastic"),
        ({"below": below._replace(loss=below.loss / 2)}, "proves"),
        ({"below": below._replace(loss=2 * below.loss)}, "loss"),
        ({"below": below._replace(prior=2 * below.prior)}, "prior"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(d, _proof=replace(d._proof, **change)).verify()
    with pytest.raises(ValueError, match="proves"):
        replace(d, _terms=(lower, upper._replace(finite=lower.total / 2))).verify()
