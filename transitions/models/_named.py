"""The named families, with their curvatures and the garblings that theory gives them.

By Cauchy–Schwarz the L1 norm of a derivative p′ or p″ is at most √E(p′/p)² or √E(p″/p)².
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import special, stats

from lp.models import normal
from lp.models.cells import Bends
from lp.numerics.types import Array
from transitions.core import Interval, Transition, check_number, check_size, rational
from transitions.models._scalar import Scalar

SCALES = 1e-100, 1e100  # Their squares and ratios are floats.
_MANY_MASSES = 2**15  # from which they are worked out through logarithms, which is quicker


def exact_scale(value: Any, name: str) -> tuple[Fraction, bool]:
    """A user's positive number, and whether it was given as a rational."""
    number, exact = check_number(value, name, *SCALES, "[]"), rational(value)
    return (Fraction(number), False) if exact is None else (exact, True)


class Named(Scalar):
    """A family whose members are ordered by ``precision``: each dominates those with less."""

    finite = False
    recipe: str  # what ``degrade`` does

    def __init__(self, precision: Fraction | int, is_rational: bool, box: Array) -> None:
        self.precision, self.rational, self.box = precision, is_rational, box

    def function(self, theta: Any) -> Any:
        """The scipy distribution, at one parameter or at an array of them."""
        raise NotImplementedError

    def degrade(self, other: Any, x: Array, rng: np.random.Generator) -> Array:
        """Turn outcomes into those of a less precise member, exactly."""
        raise NotImplementedError

    def table(self, other: Any) -> Transition | None:
        """The same as a Transition, if the outcomes are finitely many."""
        return None

    def law(self, theta: Array) -> Any:
        return self.function(theta[0])

    def pmf(self, x: Array, thetas: Array) -> Array:
        return np.asarray(self.function(thetas[:, 0]).pmf(x))

    def cdf(self, x: Array, thetas: Array) -> Array:
        return np.asarray(self.function(thetas[:, 0]).cdf(x))

    def sf(self, x: Array, thetas: Array) -> Array:
        return np.asarray(self.function(thetas[:, 0]).sf(x))

    def quantiles(self, levels: Array, thetas: Array, upper: bool = False) -> Array:
        law = self.function(thetas[:, 0])
        return np.asarray(law.isf(levels) if upper else law.ppf(levels))


class Binomial(Named):
    finite, recipe = True, "Count the successes in a random subset of the trials"

    def __init__(self, n: int, box: Array) -> None:
        super().__init__(n, True, box)
        self.n, self.degrees, self.support = n, (n,), (0, n)

    def name(self) -> str:
        return f"Binomial({self.n}, θ)"

    def function(self, theta: Any) -> Any:
        # scipy's probabilities overflow where θ is nearly the least float.
        return stats.binom(self.n, np.where(np.abs(theta) < 1e-290, 0, theta)[()])

    def pmf(self, x: Array, thetas: Array) -> Array:
        if x.size * len(thetas) < _MANY_MASSES or x.max() < self.n / 2:
            return super().pmf(x, thetas)
        with np.errstate(divide="ignore"):
            logs = np.maximum([np.log(thetas[:, 0]), np.log1p(-thetas[:, 0])], -1e4)
        ways = -math.log1p(self.n) - special.betaln(x + 1, self.n - x + 1)
        exponents = np.hstack([x, self.n - x]) @ logs + ways
        # Subnormal numbers are slow.
        return np.exp(exponents, out=np.zeros(exponents.shape), where=exponents > -600)

    def bends(self, low: Array, high: Array) -> Bends:
        n, sides = float(self.n), high - low
        pairs = max(n * (n - 1), 0)
        variance = np.maximum(np.minimum(low * (1 - low), high * (1 - high)), 1e-200)
        slope = np.minimum(2 * n, np.sqrt(n / variance))
        curvature = np.minimum(4 * pairs, math.sqrt(2 * pairs) / variance)
        divergence = np.where(variance > 1e-200, n * np.log1p(sides**2 / variance), np.inf)
        return Bends.smooth(sides, slope, curvature, divergence)

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        [t], n = variables, self.n
        return [math.comb(n, k) * t**k * (1 - t) ** (n - k) for k in range(n + 1)]

    def replicated(self, n: int) -> "Binomial":
        check_number(n * self.n, "The number of trials", 0, 2**53)
        return Binomial(n * self.n, self.box)

    def degrade(self, other: "Binomial", x: Array, rng: np.random.Generator) -> Array:
        successes = _counts(x, self.n)
        return rng.hypergeometric(successes, self.n - successes, other.n)

    def table(self, other: "Binomial") -> Transition:
        check_size((self.n + 1) * (other.n + 1), "The garbling", "Use simulate.")
        x, y = np.arange(self.n + 1), np.arange(other.n + 1)
        matrix = stats.hypergeom.pmf(y[:, None], max(self.n, 1), x, other.n)
        return Transition(matrix, inputs=x, outputs=y)


class PoissonCount(Named):
    """Its precision is the exposure."""

    support = 0, math.inf
    recipe = "Keep each event with a probability that is the ratio of the exposures"

    def name(self) -> str:
        return f"Poisson({float(self.precision):g}θ)"

    def function(self, theta: Any) -> Any:
        return stats.poisson(float(self.precision) * theta)

    def bends(self, low: Array, high: Array) -> Bends:
        """In units of the mean."""
        sides, mean = float(self.precision) * (high - low), float(self.precision) * low
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            slope, curvature = np.minimum(2, mean**-0.5), np.minimum(4, math.sqrt(2) / mean)
            return Bends.smooth(sides, slope, curvature, np.fmin(sides**2 / mean, np.inf))

    def replicated(self, n: int) -> "PoissonCount":
        return PoissonCount(n * self.precision, self.rational, self.box)

    def degrade(self, other: "PoissonCount", x: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(_counts(x, 2**53), float(other.precision / self.precision))


def _counts(x: Array, most: int) -> Array:
    if ((x % 1 != 0) | (x < 0) | (x > most)).any():
        raise ValueError(f"outcomes must be whole numbers from 0 to {most}, as the source's are.")
    return x.astype(int)


class Gamma(Named):
    """The sum of n waiting times of rate θ. In its logarithm the density has no jump at 0, and θ
    only shifts it, so one even grid serves rates of any size."""

    continuous, logarithmic, support = True, True, (0, math.inf)
    recipe = "Take the share of the total that falls to the first few waiting times"

    def __init__(self, n: int, box: Array) -> None:
        super().__init__(n, True, box)
        self.n = n

    def name(self) -> str:
        return "Exponential(rate θ)" if self.n == 1 else f"Gamma({self.n}, rate θ)"

    def function(self, theta: Any) -> Any:
        return stats.expon(scale=1 / theta) if self.n == 1 else stats.gamma(self.n, scale=1 / theta)

    def roughness(self, probes: Array) -> float:
        return math.sqrt(2 * self.n**2 + 3 * self.n)

    def bends(self, low: Array, high: Array) -> Bends:
        """In units of the rate."""
        sides, n = np.minimum((high - low) / low, 1e100), float(self.n)
        with np.errstate(divide="ignore"):
            divergence = -n * np.log1p(-np.minimum(sides**2, 1))
        return Bends.smooth(sides, math.sqrt(n), math.sqrt(2 * n**2 + 6 * n), divergence)

    def replicated(self, n: int) -> "Gamma":
        return Gamma(n * self.n, self.box)

    def degrade(self, other: "Gamma", x: Array, rng: np.random.Generator) -> Array:
        return x * rng.beta(other.n, self.n - other.n, x.shape) if other.n < self.n else x


class Location(Named):
    """θ plus symmetric, unimodal noise."""

    continuous = True
    _noise: str  # its name in scipy.stats
    _slope: float  # the L1 norms of its density's two derivatives, at scale 1
    _curvature: float

    @property
    def scale(self) -> float:
        raise NotImplementedError

    def function(self, theta: Any) -> Any:
        return getattr(stats, self._noise)(theta, self.scale)

    def roughness(self, probes: Array) -> float:
        return self._curvature / self.scale**2

    def bends(self, low: Array, high: Array) -> Bends:
        """In units of the scale. For both noises, log(1 + χ²) is at most the shift squared."""
        sides = np.minimum(high - low, 1e100 * self.scale) / self.scale
        return Bends.smooth(sides, self._slope, self._curvature, sides**2)

    @staticmethod
    def on_line(ratio: Any) -> Any:
        """The total variation between the noise and one ``ratio`` ≥ 1 times as wide."""
        raise NotImplementedError

    def against(self, sharper: "Location") -> Interval:
        """The deficiency, as far as the whole line bounds it.

        Passing the outcome on has the error ``on_line``. The sharper density is the larger on
        some [−c, c], so guess θ to within c under a uniform prior. No rule beats guessing the
        outcome, unless that falls outside the interval, which has probability E|noise| / width.
        """
        upper = float(self.on_line(self.scale / sharper.scale))
        [[low, high]] = self.box.tolist()
        return Interval(max(upper - self.scale / (high - low), 0.0), upper)


class NormalLocation(Location):
    """Its precision is 1/σ²."""

    _noise, _slope, _curvature = "norm", 0.798, 0.968  # 2φ(0) = 0.79788, and 4φ(1) = 0.96788
    recipe = "Add normal noise with the variance that is lacking"

    @property
    def scale(self) -> float:
        return math.sqrt(1 / self.precision)

    def name(self) -> str:
        return f"Normal(θ, σ = {self.scale:g})"

    @staticmethod
    def on_line(ratio: Any) -> Any:
        return normal.distance_of_one(ratio)

    def against(self, sharper: Location) -> Interval:
        """Under a normal prior the risk gap is the distance between the posteriors' shapes.

        Cutting the prior to the interval changes the gap by at most the mass that is cut.
        """
        lower, upper = super().against(sharper)
        [[low, high]] = self.box.tolist()
        cut = np.linspace(1, 8, 71)  # in standard deviations of the prior
        wide, sharp = (np.hypot(1 / x.scale, 2 * cut / (high - low)) for x in (self, sharper))
        gaps = self.on_line(sharp / wide) - 2 * special.ndtr(-cut)
        return Interval(max(lower, float(gaps.max())), upper)

    def replicated(self, n: int) -> "NormalLocation":
        return NormalLocation(n * self.precision, self.rational, self.box)

    def degrade(self, other: "NormalLocation", x: Array, rng: np.random.Generator) -> Array:
        return rng.normal(x, math.sqrt(1 / other.precision - 1 / self.precision))


class LaplaceLocation(Location):
    """Its precision is one over the scale."""

    _noise, _slope, _curvature = "laplace", 1.0, 2.0
    recipe = "Add the target's noise, except with a probability that is the scales' ratio squared"

    @property
    def scale(self) -> float:
        return float(1 / self.precision)

    def name(self) -> str:
        return f"Laplace(θ, scale = {self.scale:g})"

    @staticmethod
    def on_line(ratio: Any) -> Any:
        crossing = 1 / special.exprel(-np.log(ratio))
        return np.exp(-crossing / ratio) - np.exp(-crossing)

    def degrade(self, other: "LaplaceLocation", x: Array, rng: np.random.Generator) -> Array:
        spared = rng.random(x.shape) < (self.scale / other.scale) ** 2
        return np.where(spared, x, rng.laplace(x, other.scale))
