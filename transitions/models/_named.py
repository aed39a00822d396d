"""The named families, with their curvatures and the garblings that theory gives them."""

import math
from typing import Any

import numpy as np
from scipy import special, stats

from lp.numerics.types import Array
from transitions.core import Interval, Transition, check_integer, check_number, check_size
from transitions.models._model import Model, interval

SCALES = 1e-100, 1e100  # Their squares and ratios are floats.


class Named(Model):
    """A family whose members are ordered by ``_precision``: each dominates those with less."""

    _trusted = True
    _precision: float
    _recipe: str  # what ``_degrade`` does

    def _degrade(self, other: Any, x: Array, rng: np.random.Generator) -> Array:
        """Turn outcomes into those of a less precise member, exactly."""
        raise NotImplementedError

    def _table(self, other: Any) -> Transition | None:
        """The same as a Transition, if the outcomes are finitely many."""
        return None

    def _each(self, method: str, x: Array, thetas: Array) -> Array:
        return getattr(self.family(thetas), method)(x)


class Binomial(Named):
    _discrete = True
    _recipe = "Count the successes in a random subset of the trials"

    def __init__(self, n: int, parameters: Any) -> None:
        self._precision = self._n = check_integer(n, "n", 0)
        check_number(n, "n", 0, 2**53)
        self._interval = interval(parameters, (0, 1))

    def family(self, theta: Any) -> Any:
        # scipy's probabilities overflow where θ is nearly the least float.
        return stats.binom(self._n, np.where(np.abs(theta) < 1e-290, 0, theta)[()])

    def _curvature(self, left: Array, right: Array) -> Array:
        """4n(n − 1), or by Cauchy–Schwarz √E(p″/p)² = √(2n(n − 1)) / θ(1 − θ)."""
        pairs = float(max(self._n * (self._n - 1), 0))
        least = np.minimum(left * (1 - left), right * (1 - right))
        return np.minimum(4 * pairs, math.sqrt(2 * pairs) / np.maximum(least, 1e-100))

    def _replicated(self, n: int) -> Model:
        return Binomial(n * self._n, self._interval)

    def _degrade(self, other: "Binomial", x: Array, rng: np.random.Generator) -> Array:
        successes = _counts(x, self._n)
        return rng.hypergeometric(successes, self._n - successes, other._n)

    def _table(self, other: "Binomial") -> Transition:
        check_size((self._n + 1) * (other._n + 1), "The garbling", "Use simulate.")
        x, y = np.arange(self._n + 1), np.arange(other._n + 1)
        matrix = stats.hypergeom.pmf(y[:, None], max(self._n, 1), x, other._n)
        return Transition(matrix, inputs=x, outputs=y)

    def _name(self) -> str:
        return f"Binomial({self._n}, θ)"


class Poisson(Named):
    _discrete = True
    _recipe = "Keep each event with a probability that is the ratio of the exposures"

    def __init__(self, exposure: float, parameters: Any) -> None:
        self._precision = check_number(exposure, "exposure", *SCALES, "[]")
        self._interval = interval(parameters, (0, math.inf))

    def family(self, theta: Any) -> Any:
        return stats.poisson(self._precision * theta)

    def _curvature(self, left: Array, right: Array) -> Array:
        """4c², or by Cauchy–Schwarz √E(p″/p)² = √2 c / θ."""
        c = self._precision
        return c * c * np.minimum(4, math.sqrt(2) / np.maximum(c * left, 1e-100))

    def _replicated(self, n: int) -> Model:
        return Poisson(n * self._precision, self._interval)

    def _degrade(self, other: "Poisson", x: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(_counts(x, 2**53), other._precision / self._precision)

    def _name(self) -> str:
        return f"Poisson({self._precision:g}θ)"


def _counts(x: Array, most: int) -> Array:
    if ((x % 1 != 0) | (x < 0) | (x > most)).any():
        raise ValueError(f"outcomes must be whole numbers from 0 to {most}, as the source's are.")
    return x.astype(int)


class Location(Named):
    """θ plus symmetric, unimodal noise."""

    _discrete = False
    _noise: str  # its name in scipy.stats
    _bend: float  # the L1 norm of its density's second derivative, at scale 1

    def __init__(self, scale: float, parameters: Any) -> None:
        self._scale, self._precision = scale, -scale
        self._interval = interval(parameters)
        self._in_theta = self._in_outcome = self._bend / scale**2

    def family(self, theta: Any) -> Any:
        return getattr(stats, self._noise)(theta, self._scale)

    @staticmethod
    def _on_line(ratio: Any) -> Any:
        """The total variation between the noise and one ``ratio`` ≥ 1 times as wide."""
        raise NotImplementedError

    def _against(self, sharper: "Location") -> Interval:
        """The deficiency, as far as the whole line bounds it.

        Passing the outcome on has the error ``_on_line``. The sharper density is the larger on
        some [−c, c], so guess θ to within c under a uniform prior. No rule beats guessing the
        outcome, unless that falls outside the interval, which has probability E|noise| / width.
        """
        upper = float(self._on_line(self._scale / sharper._scale))
        low, high = self._interval
        return Interval(max(upper - self._scale / (high - low), 0.0), upper)


class Normal(Location):
    _noise, _bend = "norm", 0.968  # 4φ(1) = 0.96788
    _recipe = "Add normal noise with the variance that is lacking"

    @staticmethod
    def _on_line(ratio: Any) -> Any:
        crossing = np.sqrt(1 / special.exprel(-2 * np.log(ratio)))
        return 2 * (special.ndtr(crossing) - special.ndtr(crossing / ratio))

    def _against(self, sharper: Location) -> Interval:
        """Under a normal prior the risk gap is the distance between the posteriors' shapes.

        Cutting the prior to the interval changes the gap by at most the mass that is cut.
        """
        lower, upper = super()._against(sharper)
        low, high = self._interval
        cut = np.linspace(1, 8, 71)  # in standard deviations of the prior
        wide, sharp = (np.hypot(1 / x._scale, 2 * cut / (high - low)) for x in (self, sharper))
        gaps = self._on_line(sharp / wide) - 2 * special.ndtr(-cut)
        return Interval(max(lower, float(gaps.max())), upper)

    def _replicated(self, n: int) -> Model:
        return Normal(self._scale / math.sqrt(n), self._interval)

    def _degrade(self, other: "Normal", x: Array, rng: np.random.Generator) -> Array:
        return rng.normal(x, math.sqrt(other._scale**2 - self._scale**2))

    def _name(self) -> str:
        return f"Normal(θ, σ = {self._scale:g})"


class Laplace(Location):
    _noise, _bend = "laplace", 2.0
    _recipe = "Add the target's noise, except with a probability that is the scales' ratio squared"

    @staticmethod
    def _on_line(ratio: Any) -> Any:
        crossing = 1 / special.exprel(-np.log(ratio))
        return np.exp(-crossing / ratio) - np.exp(-crossing)

    def _degrade(self, other: "Laplace", x: Array, rng: np.random.Generator) -> Array:
        spared = rng.random(x.shape) < (self._scale / other._scale) ** 2
        return np.where(spared, x, rng.laplace(x, other._scale))

    def _name(self) -> str:
        return f"Laplace(θ, scale = {self._scale:g})"


def binomial(n: int, parameters: Any = (0, 1)) -> Model:
    """The number of successes in ``n`` trials that each succeed with probability θ.

    Parameters
    ----------
    n : int
        The number of trials.
    parameters : (low, high)
        The interval of θ, within [0, 1].

    Returns
    -------
    Model
        Its deficiencies are proved.

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.models.binomial(5), tr.models.binomial(6), tol=1e-6)
    >>> round(d.value, 5)
    0.08039
    """
    return Binomial(n, parameters)


def poisson(exposure: float, parameters: Any) -> Model:
    """A Poisson count with mean ``exposure`` · θ.

    Parameters
    ----------
    exposure : float
        Positive.
    parameters : (low, high)
        The interval of the rate θ, with ``low`` at least 0.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    return Poisson(exposure, parameters)


def normal(sigma: float, parameters: Any) -> Model:
    """θ plus normal noise.

    Parameters
    ----------
    sigma : float
        The standard deviation.
    parameters : (low, high)
        The interval of θ. Against another normal model its ends may be infinite.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    return Normal(check_number(sigma, "sigma", *SCALES, "[]"), parameters)


def laplace(scale: float, parameters: Any) -> Model:
    """θ plus Laplace noise.

    Parameters
    ----------
    scale : float
        The mean size of the noise.
    parameters : (low, high)
        The interval of θ. Against another Laplace model its ends may be infinite.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    return Laplace(check_number(scale, "scale", *SCALES, "[]"), parameters)
