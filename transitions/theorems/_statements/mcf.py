"""Marginalized corrupted features, against quadrature over the corrupted features.

``noise`` is one of the four built-in noises; for your own, use ``tr.mcf.verify``. The losses are
taken at the intercept ¼. For all but ``mcf_logistic``, sympy also proves the formulas, for two
features and every level of each noise that the cases used.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats

import transitions as tr
from lp.numerics.types import Array
from transitions.core import check_size, read_table
from transitions.theorems._draws import RandomDraws
from transitions.theorems._theorem import (
    Case,
    Sides,
    ValueInput,
    number,
    real_table,
    signs,
    theorem,
)

_ORDERS = 30, 40


def _read_noise(noise: Any, name: str) -> Any:
    if not isinstance(noise, tr.mcf.Blankout | tr.mcf.Gaussian | tr.mcf.Laplace | tr.mcf.Poisson):
        raise ValueError(
            f"{name} must be Blankout, Gaussian, Laplace or Poisson from transitions.mcf; got "
            f"{noise!r:.60}. For a noise of your own, use mcf.verify."
        )
    return noise


def _levels(noise: Any) -> int | None:
    """The number of features, if the noise has a level for each."""
    return next((len(level) for level in noise.get_params().values() if np.ndim(level)), None)


def _generate_noise(draws: RandomDraws, case: Case) -> Any:
    level, mcf = draws.integer(1, 6) / 10, tr.mcf
    noises = [mcf.Blankout(level), mcf.Blankout(level, False), mcf.Gaussian(level)]
    noises += [mcf.Laplace(level), *[mcf.Poisson()] * int(case["X"].min() >= 0)]
    return noises[draws.integer(0, len(noises) - 1)]


def _read_coef(coef: Any, name: str) -> Array:
    return read_table(np.atleast_2d(coef), name).values.ravel()


def _generate_coef(draws: RandomDraws, case: Case) -> Array:
    """Small enough for every moment-generating function to be finite."""
    X, noise = case["X"], case["noise"]
    size = max(1, np.abs(X).max() / 2, np.sqrt(noise.variance(np.abs(X)).max()))
    return draws.rng.integers(-9, 10, X.shape[1]) / (10 * math.ceil(size))


_X = {"X": real_table("samples", "features", 0.25, low=0)}
_NOISE = {"noise": ValueInput(_read_noise, _generate_noise, "features", _levels)}
_COEF = {"coef": ValueInput(_read_coef, _generate_coef, "features")}
_DATA = _X | {"y": signs("samples")}
_MODEL = _DATA | _NOISE | _COEF
_ALPHA = {"alpha": number("1/10 1 5")}
_SIZES = {"features": 2}
_INTERCEPT = 0.25


@functools.cache
def _standard_rule(is_normal: bool, order: int) -> tuple[Array, Array]:
    if is_normal:
        nodes, weights = special.roots_hermitenorm(order)
        return nodes, weights / weights.sum()
    nodes, weights = special.roots_laguerre(order)
    return np.hstack([nodes, -nodes]), np.hstack([weights, weights]) / 2


def _rule(noise: Any, x: Array, d: int, order: int) -> tuple[Array, Array]:
    """Values that feature d of x may take under the noise, and their weights."""

    def own(level: Any) -> float:
        return np.broadcast_to(level, x.shape)[d]

    if isinstance(noise, tr.mcf.Blankout):
        q = own(noise.q)
        return np.array([0, x[d] / (1 - q) if noise.rescale else x[d]]), np.array([q, 1 - q])
    if isinstance(noise, tr.mcf.Poisson):
        reach = order * (1 + np.sqrt(x[d]) / 2)
        counts = np.arange(max(0, int(x[d] - reach)), int(x[d] + reach))
        return counts, stats.poisson.pmf(counts, x[d])
    is_normal = isinstance(noise, tr.mcf.Gaussian)
    nodes, weights = _standard_rule(is_normal, order)
    return x[d] + own(noise.sigma if is_normal else noise.scale) * nodes, weights


def _settled(integral: Callable[[int], Any]) -> Any:
    """The value of a quadrature, if a finer one agrees."""
    with np.errstate(over="ignore", invalid="ignore"):
        coarse, fine = map(integral, _ORDERS)
    if not (np.isfinite(fine).all() and np.allclose(coarse, fine, rtol=1e-8, atol=1e-8)):
        raise ValueError("The quadrature does not settle. Use a smaller coef or less noise.")
    return fine


def _total(cost: Any, X: Array, y: Array, noise: Any, coef: Array) -> float:
    """Σ E cost(margin), on a grid over all the features at once."""

    def integral(order: int) -> float:
        total, points = 0.0, 0
        for x, label in zip(X, y, strict=True):
            rules = [_rule(noise, x, d, order) for d in range(len(x))]
            points += math.prod(len(nodes) for nodes, _ in rules)
            remedy = "Use fewer features or rows, or sample with mcf.explicit_loss."
            check_size(points, "The quadrature", remedy, 20_000_000)
            terms = (w * nodes for w, (nodes, _) in zip(coef, rules, strict=True))
            scores = functools.reduce(lambda a, b: np.add.outer(a, b).ravel(), terms)
            weights = functools.reduce(np.kron, (weights for _, weights in rules))
            total += weights @ cost(label * (scores + _INTERCEPT))
        return total

    return _settled(integral)


def _moments(X: Array, noise: Any, function: Callable[[Array, int], Any]) -> Array:
    """E function(corrupted feature, d), for each entry of X."""

    def entry(x: Array, d: int, order: int) -> Array:
        nodes, weights = _rule(noise, x, d, order)
        return np.asarray(function(nodes, d)) @ weights

    check_size(X.size, "A quadrature for each entry of X", "Use fewer rows.", 20_000)
    features = range(X.shape[1])
    return _settled(lambda order: np.array([[entry(x, d, order) for d in features] for x in X]))


def _expected(loss: str, X: Array, y: Array, noise: Any, coef: Array) -> float:
    return tr.mcf.expected_loss(X, y, coef, _INTERCEPT, loss=loss, noise=noise)


def _at_the_mean(loss: str, X: Array, y: Array, noise: Any, coef: Array) -> float:
    return _expected(loss, noise.mean(X), y, tr.mcf.Gaussian(0), coef)


@functools.cache
def _is_proved(kind: Any, *options: Any) -> bool:
    return all(c.holds for c in tr.mcf.verify(kind(*options)).checks if c.kind == "symbolic")


def _proof(case: Case) -> bool:
    """The proofs are for every level of the noise, so one level stands for all."""
    noise = case["noise"]
    kind: Any = type(noise)
    given = noise.get_params().values()
    return _is_proved(kind, *(v if isinstance(v, bool | np.bool_) else 0.5 for v in given))


@theorem(
    "Each noise has the closed-form mean, variance and moment-generating function that MCF uses.",
    "=",
    left="the noise's mean, variance and log_mgf",
    right="quadrature",
    inputs=_X | _NOISE | _COEF,
    proof=_proof,
    mutation="the second moment is taken for the variance",
    mutant={"centring": 0},
)
def mcf_moments(X: Array, noise: Any, coef: Array, *, centring: int = 1) -> Sides:
    closed = np.broadcast_arrays(noise.mean(X), noise.variance(X), noise.log_mgf(coef, X)[0])
    moments = _moments(X, noise, lambda t, d: [t, t**2, np.exp(coef[d] * t)])
    mean, square, mgf = np.moveaxis(moments, -1, 0)
    return closed, [mean, square - centring * mean**2, np.log(mgf)]


@theorem(
    "The expected quadratic loss is the loss at the mean features plus Σ w² Var[x̃].",
    "=",
    left="expected_loss",
    right="quadrature over all features at once",
    inputs=_MODEL,
    sizes=_SIZES,
    proof=_proof,
    mutation="the variance term is left out",
    mutant={"expected": _at_the_mean},
)
def mcf_quadratic(
    X: Array, y: Array, noise: Any, coef: Array, *, expected: Any = _expected
) -> Sides:
    problem = X, y, noise, coef
    return expected("quadratic", *problem), _total(lambda margin: (1 - margin) ** 2, *problem)


@theorem(
    "The expected exponential loss is a product of the features' moment-generating functions.",
    "=",
    left="expected_loss",
    right="quadrature over all features at once",
    inputs=_MODEL,
    sizes=_SIZES,
    proof=_proof,
    mutation="the loss at the mean features is taken for its expectation",
    mutant={"expected": _at_the_mean},
)
def mcf_exponential(
    X: Array, y: Array, noise: Any, coef: Array, *, expected: Any = _expected
) -> Sides:
    problem = X, y, noise, coef
    return expected("exponential", *problem), _total(lambda margin: np.exp(-margin), *problem)


@theorem(
    "A sample's expected logistic loss is at most log(1 + its expected exponential loss).",
    "≤",
    left="quadrature over all features at once",
    right="expected_loss, which is Jensen's bound",
    inputs=_MODEL,
    sizes=_SIZES,
    mutation="the loss at the mean features is taken for the bound",
    mutant={"expected": _at_the_mean},
)
def mcf_logistic(
    X: Array, y: Array, noise: Any, coef: Array, *, expected: Any = _expected
) -> Sides:
    problem = X, y, noise, coef
    bound = expected("logistic", *problem)
    return _total(lambda margin: np.logaddexp(0, -margin), *problem), bound


@theorem(
    "Quadratic MCF is ridge regression on the mean features, with the penalties α + Σ Var[x̃].",
    "=",
    left="MCFRegressor's weights and intercept",
    right="least squares, with the moments from quadrature",
    inputs=_DATA | _NOISE | _ALPHA,
    proof=_proof,
    mutation="the variances are left out of the penalty",
    mutant={"share": 0},
)
def mcf_ridge(X: Array, y: Array, noise: Any, alpha: float, *, share: float = 1) -> Sides:
    model = tr.MCFRegressor(noise, alpha).fit(X, y)
    mean, square = np.moveaxis(_moments(X, noise, lambda t, d: [t, t**2]), -1, 0)
    penalty = np.diag(np.sqrt(alpha + share * (square - mean**2).sum(axis=0)))
    design = np.block([[mean, np.ones((len(X), 1))], [penalty, np.zeros((len(penalty), 1))]])
    solution = np.linalg.lstsq(design, np.hstack([y, np.zeros(len(penalty))]))[0]
    return np.append(model.coef_, model.intercept_), solution
