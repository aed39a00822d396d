"""The built-in noises."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lp.numerics.types import Array
from transitions.core import Seed, as_generator, check_flag, check_number, refuse_masked
from transitions.mcf._noise import Law, Noise

Writer: TypeAlias = Callable[[Array, Array, Array], None]

_EXP_RANGE = 700.0  # exp does not overflow below this


def _floats(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=float)


def check_level(level: Any, name: str, high: float = np.inf) -> None:
    """Refuse anything but a number in [0, high), or a vector of them."""
    refuse_masked(level, name)
    if np.ndim(level) == 0:
        check_number(level, name, 0, high)
        return
    levels = np.asarray(level)
    if levels.ndim > 1 or levels.dtype.kind not in "iuf":
        raise ValueError(
            f"{name} must be a number, or a vector with one for each feature; "
            f"got shape {levels.shape} and dtype {levels.dtype}."
        )
    for i in np.flatnonzero(~((levels >= 0) & (levels < high))):
        check_number(levels[i].item(), f"{name}[{i}]", 0, high)


class Blankout(Noise):
    """Set each feature to zero with probability ``q``: dropout on the inputs.

    Parameters
    ----------
    q : float or array of shape (n_features,)
        The probability of deletion, in [0, 1).
    rescale : bool, default True
        Divide the surviving features by 1 − q, which keeps the mean and suits clean test data.
        False suits test data whose features are themselves deleted at random.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.Blankout([0.5, 0.75]).variance([2, 2])
    array([ 4., 12.])
    >>> mcf.Blankout([0.5, 0.75], rescale=False).mean([2, 2])
    array([1. , 0.5])
    """

    def __init__(self, q: ArrayLike, rescale: bool = True) -> None:
        check_level(q, "q", 1)
        check_flag(rescale, "rescale")
        self.q = q
        self.rescale = rescale

    def _survivor(self, x: ArrayLike) -> Array:
        return _floats(x) / (1 - _floats(self.q) * bool(self.rescale))

    def mean(self, x: ArrayLike) -> Array:
        return (1 - _floats(self.q)) * self._survivor(x)

    def variance(self, x: ArrayLike) -> Array:
        q = _floats(self.q)
        return q * (1 - q) * self._survivor(x) ** 2

    def _writer(self, x: ArrayLike) -> Writer:
        """The log-MGF at a fixed x, in place: this is the estimators' inner loop."""
        q, survivor = _floats(self.q), self._survivor(x)
        p, none, some_zero = 1 - q, not q.any(), not q.all()

        def write(v: Array, value: Array, slope: Array) -> None:
            t = np.multiply(v, survivor, out=slope)
            if none:
                value[...], slope[...] = t, survivor
            elif some_zero or t.max(initial=0) > _EXP_RANGE:
                log_kept = np.log(p) + t
                with np.errstate(divide="ignore"):
                    np.logaddexp(np.log(q), log_kept, out=value)
                np.multiply(np.exp(log_kept - value), survivor, out=slope)
            else:  # the same, with one exponential and one logarithm
                np.exp(t, out=slope)
                slope *= p
                slope /= np.add(slope, q, out=value)
                slope *= survivor
                np.log(value, out=value)

        return write

    def log_mgf(self, v: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
        v, x = _floats(v), _floats(x)
        like = np.broadcast_arrays(v, x, _floats(self.q))[0]
        value, slope = np.empty_like(like), np.empty_like(like)
        self._writer(x)(v, value, slope)
        return value[()], slope[()]

    def sample(self, x: ArrayLike, *, rng: Seed = None) -> Array:
        shape = np.broadcast_shapes(np.shape(x), np.shape(self.q))
        deleted = as_generator(rng).random(shape) < _floats(self.q)
        return np.where(deleted, 0.0, self._survivor(x))

    def law(self) -> Law:
        if self.rescale:
            value, mean, variance = "x/(1 - q)", "x", "x**2*q/(1 - q)"
        else:
            value, mean, variance = "x", "(1 - q)*x", "x**2*q*(1 - q)"
        return Law(
            value=f"t*{value}",
            density="q**(1 - t) * (1 - q)**t",
            support="{0, 1}",
            mean=mean,
            variance=variance,
            mgf=f"q + (1 - q)*exp(v*{value})",
        )


class Gaussian(Noise):
    """Add normal noise. With the quadratic loss this is ridge regression.

    Parameters
    ----------
    sigma : float or array of shape (n_features,)
        The standard deviation, at least 0.

    Examples
    --------
    >>> from transitions import mcf
    >>> value, derivative = mcf.Gaussian(2.0).log_mgf(0.5, 3.0)
    >>> float(value), float(derivative)
    (2.0, 5.0)
    """

    def __init__(self, sigma: ArrayLike) -> None:
        check_level(sigma, "sigma")
        self.sigma = sigma

    def mean(self, x: ArrayLike) -> Array:
        return _floats(x) + np.zeros(np.shape(self.sigma))

    def variance(self, x: ArrayLike) -> Array:
        return _floats(self.sigma) ** 2 + np.zeros(np.shape(x))

    def log_mgf(self, v: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
        v, x = _floats(v), _floats(x)
        shift = _floats(self.sigma) ** 2 * v
        return v * (x + shift / 2), x + shift

    def sample(self, x: ArrayLike, *, rng: Seed = None) -> Array:
        return as_generator(rng).normal(_floats(x), _floats(self.sigma))

    def law(self) -> Law:
        return Law(
            value="x + sigma*t",
            density="exp(-t**2/2) / sqrt(2*pi)",
            support="Reals",
            mean="x",
            variance="sigma**2",
            mgf="exp(v*x + sigma**2*v**2/2)",
        )


class Laplace(Noise):
    """Add Laplace noise.

    Its moment-generating function is finite only for ``abs(scale * v) < 1``, so with the
    exponential and logistic losses it confines the weights. The estimators stay in that domain.

    Parameters
    ----------
    scale : float or array of shape (n_features,)
        The mean absolute size of the noise, at least 0.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.Laplace(2.0).log_mgf([0.0, 0.25, 0.5], 0.0)[0].round(3)
    array([0.   , 0.288,   inf])
    """

    def __init__(self, scale: ArrayLike) -> None:
        check_level(scale, "scale")
        self.scale = scale

    def mean(self, x: ArrayLike) -> Array:
        return _floats(x) + np.zeros(np.shape(self.scale))

    def variance(self, x: ArrayLike) -> Array:
        return 2 * _floats(self.scale) ** 2 + np.zeros(np.shape(x))

    def log_mgf(self, v: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
        v, x, scale = _floats(v), _floats(x), _floats(self.scale)
        t = (scale * v).clip(-1, 1)
        minus_square = -t * t
        with np.errstate(divide="ignore"):  # infinite from the edge of the domain outwards
            return v * x - np.log1p(minus_square), x + 2 * scale * t / (1 + minus_square)

    def sample(self, x: ArrayLike, *, rng: Seed = None) -> Array:
        return as_generator(rng).laplace(_floats(x), _floats(self.scale))

    def law(self) -> Law:
        return Law(
            value="x + scale*t",
            density="exp(-Abs(t)) / 2",
            support="Reals",
            mean="x",
            variance="2*scale**2",
            mgf="exp(v*x) / (1 - scale**2*v**2)",
        )


class Poisson(Noise):
    """Replace each feature by a Poisson count with that mean. It has no parameter to tune.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.Poisson().variance([0, 3])
    array([0., 3.])
    """

    nonnegative = True

    def mean(self, x: ArrayLike) -> Array:
        x = np.array(x, dtype=float)
        if (x < 0).any():
            raise ValueError(
                f"x has {x.min():g}, and Poisson noise needs features of at least 0. "
                "Use another noise."
            )
        return x

    def variance(self, x: ArrayLike) -> Array:
        return self.mean(x)

    def log_mgf(self, v: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
        x = self.mean(x)
        with np.errstate(over="ignore"):
            growth = np.expm1(v if x.all() else np.where(x > 0, v, 0.0))  # 0 × overflow is 0 here
            value = x * growth
        return value, value + x

    def sample(self, x: ArrayLike, *, rng: Seed = None) -> Array:
        return _floats(as_generator(rng).poisson(self.mean(x)))

    def law(self) -> Law:
        return Law(
            value="t",
            density="x**t * exp(-x) / factorial(t)",
            support="Naturals0",
            mean="x",
            variance="x",
            mgf="exp(x*(exp(v) - 1))",
        )


def as_noise(noise: Any, name: str = "noise") -> Noise:
    """The noise itself, or the default for None."""
    if noise is None:
        return Blankout(0.5)
    if not isinstance(noise, Noise):
        raise ValueError(
            f"{name} must be an instance of transitions.mcf.Noise, such as Blankout(0.5) or "
            f"Poisson(); got {noise!r}."
        )
    return noise


def is_silent(noise: Noise) -> bool:
    """Whether it is known to change nothing: a built-in noise at level 0."""
    return type(noise) in (Blankout, Gaussian, Laplace) and not noise.variance(1.0).any()


def is_additive(noise: Noise) -> bool:
    """Whether x̃ is known to be x plus a symmetric noise. A subclass may have changed that."""
    return type(noise) in (Gaussian, Laplace)


def is_proportional(noise: Noise) -> bool:
    """Whether the log-MGF is known to be proportional to x."""
    return type(noise) is Poisson or (type(noise) is Blankout and not np.any(noise.q))


def log_mgf_writer(noise: Noise, x: Array) -> Writer:
    """A function of (v, value, slope) that writes ``noise.log_mgf(v, x)`` into the last two."""
    if type(noise) is Blankout:
        return noise._writer(x)

    def write(v: Array, value: Array, slope: Array) -> None:
        value[...], slope[...] = noise.log_mgf(v, x)

    return write
