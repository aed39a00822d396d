"""A user's function from parameters to scipy distributions, and the checks on what it returns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from lp.models.cells import Bends, mesh, middles
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import TooLargeError, check_number, clipped
from transitions.models._family import is_listed, measured_sags
from transitions.models._grid import Rounded, pmf_rounding
from transitions.models._scalar import Scalar

_RENAMED = {"ppf": "icdf", "isf": "iccdf", "sf": "ccdf"}  # in scipy's newer distributions
_PMF_NOISE, _CDF_NOISE = 2.0**-30, 2.0**-24  # A cdf may come from quadrature.
_NEAR = 2**14  # outcomes, within which a distribution with no mean must have its quartiles


class FromScipy(Scalar):
    """``function(*theta)`` is a distribution, frozen or of the newer kind."""

    slow = True

    def __init__(self, function: Callable[..., Any], box: Array, curvature: Any) -> None:
        self.function, self.box, self.symbols = function, box, (None,) * len(box)
        self._lone_curvature = not is_listed(curvature)
        *in_theta, self._in_outcome = _curvatures(curvature, len(box))
        self._in_theta = None if None in in_theta else np.array(in_theta)

        tried = mesh([_tried(*side) for side in box.tolist()])
        laws = [self.law(theta) for theta in tried]
        self.continuous = not _is_discrete(laws[0])
        self.noise = _CDF_NOISE if self.continuous else _PMF_NOISE
        ends = np.array([law.support() for law in laws], dtype=float)
        for theta, law, own in zip(tried, laws, ends, strict=True):
            if np.isnan(own).any() or (self.continuous and np.isnan(law.cdf(0))):
                raise self._undefined(theta, "cdf")
            if _is_discrete(law) == self.continuous:
                raise self._mixed(theta)
        fixed = (ends == ends[0]).all(axis=0)
        self.support = tuple(np.where(fixed, ends[0], [-math.inf, math.inf]).tolist())
        listed = [_listed_atoms(law) for law in laws]
        self._is_listed = listed[0] is not None
        self._offset = 0.0 if self._is_listed else _unshifted(laws[0])[1] % 1
        self.finite = (
            not self.continuous
            and bool(np.isfinite(self.support).all())
            and all(np.array_equal(atoms, listed[0]) for atoms in listed)
        )
        self._inner = tried[:1]

    def name(self) -> str:
        name = getattr(self.function, "name", getattr(self.function, "__name__", "family"))
        return f"{'family' if name == '<lambda>' else clipped(name)}({', '.join(self.names())})"

    def _call(self, theta: Array) -> str:
        return f"family({', '.join(f'{x:g}' for x in theta)})"

    def law(self, theta: Array) -> Any:
        try:
            with np.errstate(all="ignore"):
                law = self.function(*theta.tolist())
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(
                f"{self._call(theta)} failed: {error}. It must make a distribution from each one "
                "of the parameters."
            ) from error
        unfrozen = isinstance(law, stats.rv_continuous | stats.rv_discrete) and law.numargs
        if unfrozen or not (hasattr(law, "cdf") and hasattr(law, "support")):
            raise ValueError(
                f"{self._call(theta)} must be a scipy.stats distribution of one number, with its "
                f"arguments given, such as scipy.stats.norm({theta[0]:g}); "
                f"got a {type(law).__name__}."
            )
        if np.ndim(law.support()[0]):
            raise ValueError(f"{self._call(theta)} is an array of distributions, and must be one.")
        return law

    def _undefined(self, theta: Array, method: str) -> ValueError:
        return ValueError(
            f"{self._call(theta)} is not a distribution: its {method} is NaN. Give parameters "
            "that lie within the family's domain, ends included."
        )

    def _mixed(self, theta: Array) -> ValueError:
        kinds = ("discrete", "continuous")[:: 1 if self.continuous else -1]
        return ValueError(
            f"{self._call(theta)} is {kinds[0]}, and at other parameters it is {kinds[1]}. "
            "It must be one or the other."
        )

    def _each(self, method: str, x: Array, thetas: Array) -> Array:
        """A method of the distribution at each θ, on one column of x or on a column for each."""
        columns = np.broadcast_to(x, (len(x), len(thetas))).T
        values = np.empty(columns.shape)
        for i, theta in enumerate(thetas):
            law = self.law(theta)
            with np.errstate(all="ignore"):
                if self.continuous:
                    values[i] = _method(law, method)(columns[i])
                else:
                    values[i] = self._of_discrete(law, method, columns[i], theta)
            if np.isnan(values[i]).any():
                raise self._undefined(theta, method)
        return values.T

    def _of_discrete(self, law: Any, method: str, x: Array, theta: Array) -> Any:
        """scipy misses the atoms of a shifted law by rounding, and some of its cdfs interpolate."""
        if not hasattr(law, "pmf"):
            raise self._mixed(theta)
        if self._is_listed:
            return _method(law, method)(x)
        if method in ("ppf", "isf"):
            # Without a mean, scipy's search may sum the masses of more outcomes than memory holds.
            far = law.support()[0] + _NEAR
            if not np.isfinite(law.mean()) and (lost := _method(law, "sf")(far)) > 0.25:
                raise self.too_heavy(theta, lost, _NEAR)
            return _method(law, method)(x)
        law, shift = _unshifted(law)
        nearest = np.round(x - shift)
        is_atom = np.abs(x - shift - nearest) <= 4 * np.spacing(np.abs(x) + abs(shift)) * (
            shift != 0
        )
        if method == "pmf":
            return np.where(is_atom, law.pmf(nearest), 0)
        return _method(law, method)(np.where(is_atom, nearest, np.floor(x - shift)))

    def _refuse(self, thetas: Array, defects: Array, allowed: float, what: str) -> None:
        if defects.max() > allowed:
            raise ValueError(
                f"{self._call(thetas[defects.argmax()])} is not accurate enough to rest a proof "
                f"on, or is no distribution on the line: {what} by {defects.max():.2g}."
            )

    def pmf(self, x: Array, thetas: Array) -> Array:
        masses = self._each("pmf", x, thetas)
        largest, over = float(np.abs(x).max()), masses.sum(axis=0) - 1
        allowed = self.noise / 2 + pmf_rounding(len(x), largest)
        is_whole = self.finite and (x.min(), x.max()) == self.support
        self._refuse(
            thetas, np.abs(over) if is_whole else over, allowed, "its masses miss a sum of 1"
        )
        self._refuse(thetas, -masses.clip(max=0).sum(axis=0), allowed, "its masses fall below 0")
        return masses.clip(0)

    def cdf(self, x: Array, thetas: Array) -> Array:
        return self._tail("cdf", x, thetas)

    def sf(self, x: Array, thetas: Array) -> Array:
        return self._tail("sf", x, thetas)

    def _tail(self, method: str, x: Array, thetas: Array) -> Array:
        if self.finite and np.ptp(self.support) <= _NEAR and x.shape[1] == 1:
            return np.asarray(getattr(super(), method)(x, thetas))  # The masses can be checked.
        values = self._each(method, x, thetas)
        rising = np.take_along_axis(values, np.argsort(x, axis=0), 0)[
            :: 1 if method == "cdf" else -1
        ]
        falls = -np.diff(rising, axis=0, prepend=0, append=1).clip(max=0).sum(axis=0)
        self._refuse(thetas, falls, self.noise / 2, "its cdf fails to rise from 0 to 1")
        return values.clip(0, 1)

    def quantiles(self, levels: Array, thetas: Array, upper: bool = False) -> Array:
        return self._each("isf" if upper else "ppf", levels, thetas)

    def atoms(self, low: float, high: float, probes: Array) -> Array:
        if self._is_listed:
            chosen = self._inner if self.finite else probes
            atoms = np.unique(np.concatenate([_listed_atoms(self.law(x)) for x in chosen]))
            return np.asarray(atoms[(atoms >= low) & (atoms <= high)], dtype=float)
        low, high = max(low, self.support[0]), min(high, self.support[1])
        steps = np.arange(math.floor(low - self._offset), math.ceil(high - self._offset) + 1)
        atoms = self._offset + steps
        slack = 4 * np.spacing(np.abs(atoms)) * (self._offset != 0)
        return np.asarray(atoms[(atoms >= low - slack) & (atoms <= high + slack)])

    def lattice(self, probes: Array, tail: float, clock: Clock) -> Array:
        if self._is_listed:
            return self.atoms(-math.inf, math.inf, probes)
        for theta in probes:
            if abs((_unshifted(self.law(theta))[1] - self._offset + 0.5) % 1 - 0.5) > 1e-9:
                raise ValueError(
                    f"The outcomes of {self._call(theta)} lie between those at other parameters. "
                    "A discrete family may be shifted with θ only by whole numbers."
                )
        return super().lattice(probes, tail, clock)

    def moving_ends(self, probes: Array) -> list[Array]:
        ends = np.array([self.law(theta).support() for theta in probes], dtype=float).T
        return [end for end in ends if np.isfinite(end).all() and np.ptp(end) > 0]

    def roughness(self, probes: Array) -> float | None:
        """The user bounds ‖f″‖₁ within the support. The slopes at its ends add as much again.

        That is so because a density has a slope of at most 2/L² somewhere in a length L.
        """
        if self._in_outcome is None or np.isinf(self.support).all():
            return self._in_outcome
        return 2 * self._in_outcome + 4 / (self.support[1] - self.support[0]) ** 2

    def confirmed(self, grid: Rounded, probes: Array) -> bool:
        assert grid.lost is not None and self._in_outcome is not None
        misses = grid.round_trip(probes[np.linspace(0, len(probes) - 1, 5).astype(int)])[1]
        loss = misses.sum(axis=0).max() - grid.rounding
        if loss <= grid.lost or self._lone_curvature:
            return bool(loss <= grid.lost)
        raise ValueError(
            f"curvature gives {self._in_outcome:g} for the outcome, but it is at least "
            f"{self._in_outcome * loss / grid.lost:.4g}. If the density jumps, other than at a "
            "fixed end of its support, it has no bound: give None in its place."
        )

    def bends(self, low: Array, high: Array) -> Bends | None:
        if self._in_theta is None:
            return None
        # Over any length L the norm of the slope is at most 2/L + curvature · L/2.
        with np.errstate(divide="ignore"):
            length = np.minimum(self.box[:, 1] - self.box[:, 0], 2 / np.sqrt(self._in_theta))
        slope = 2 / length + self._in_theta * length / 2
        return Bends.smooth(high - low, slope, self._in_theta, math.inf)

    def check(self, knots: Sequence[Array], clock: Clock) -> None:
        if self._in_theta is None:
            return
        low, high = mesh([x[:-1] for x in knots]), mesh([x[1:] for x in knots])
        stride = len(low) // 256 + 1
        low, high = low[::stride], high[::stride]
        try:
            grid = self.grid(np.r_[low, high], 0.1, clock)
        except TooLargeError:  # Only a part of it will be used.
            return
        seen = measured_sags(grid, low, high) - grid.rounding
        least = 16 * seen / (high - low) ** 2
        if (wrong := least > 1.001 * self._in_theta).any():
            cell, axis = np.unravel_index(np.where(wrong, least, 0).argmax(), least.shape)
            raise ValueError(
                f"curvature gives {self._in_theta[axis]:g} for {self.names()[axis]}, but near "
                f"{self.place(low[cell])} it is at least {least[cell, axis]:.4g}. Give a true "
                "bound, or None."
            )


def _curvatures(curvature: Any, d: int) -> list[float | None]:
    """A bound for each parameter, and one for the outcome."""
    bounds = list(curvature) if is_listed(curvature) else [curvature] * (d + 1)
    if len(bounds) == d > 1:
        bounds.append(None)
    if len(bounds) != d + 1:
        raise ValueError(
            "curvature must be a number, or one for each parameter and then one for the outcome; "
            f"got {curvature!r}."
        )
    return [None if bound is None else check_number(bound, "curvature", 0) for bound in bounds]


def _tried(low: float, high: float) -> Array:
    """A value inside the interval, and its finite ends."""
    inner = (
        middles(*np.array([low, high])) if high - low < math.inf else min(max(0, low + 1), high - 1)
    )
    return np.array([x for x in (inner, low, high) if math.isfinite(x)])


def _method(law: Any, name: str) -> Any:
    return getattr(law, name if hasattr(law, name) else _RENAMED[name])


def _is_discrete(law: Any) -> bool:
    """The newer distributions all have a pmf."""
    if hasattr(law, "icdf"):
        return bool(hasattr(law, "pmf") and law.pmf(law.icdf(0.5)) > 0)
    return hasattr(law, "pmf")


def _listed_atoms(law: Any) -> Any:
    """Those of ``rv_discrete(values=...)``, which may be any numbers, or else None."""
    atoms = getattr(getattr(law, "dist", law), "xk", None)
    return None if atoms is None else atoms + (law.support()[0] - atoms[0])


def _unshifted(law: Any) -> tuple[Any, float]:
    """A discrete distribution on whole numbers, and what is added to them."""
    if not isinstance(getattr(law, "dist", None), stats.rv_discrete):
        return law, 0.0
    shift = float(law.kwds.get("loc", (*law.args[law.dist.numargs :], 0)[0]))
    named = {name: x for name, x in law.kwds.items() if name != "loc"}
    return (law.dist(*law.args[: law.dist.numargs], **named) if shift else law), shift
