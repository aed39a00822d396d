"""A family of distributions on an interval of parameters."""

import math
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Shown,
    Transition,
    channels,
    check_integer,
    check_number,
    clipped,
    refuse_masked,
)
from transitions.models._grid import lattice

_BINS = 200
_RENAMED = {"ppf": "icdf", "isf": "iccdf"}  # in scipy's newer distributions


class Model(Shown):
    """An experiment that draws one number from ``family(theta)``, for any θ in an interval.

    :func:`deficiency`, :func:`le_cam_distance`, :func:`dominates` and :func:`compare` take
    Models. :mod:`transitions.models` has named ones, which know their own curvature.

    Parameters
    ----------
    family : callable
        Makes a scipy.stats distribution from θ: discrete or continuous, frozen like
        ``stats.norm(theta)`` or of the newer kind like ``stats.Normal(mu=theta)``.
    parameters : (low, high)
        The interval of θ, with both ends.
    curvature : float or (float, float), optional
        What proved bounds need: bounds, for every θ, on the L1 norm of the second derivative of
        the probabilities or density. The first is for the derivative in θ. The second, which only
        a continuous family needs, is for that in the outcome, over the whole line. Either may be
        None. One number stands for both, unless the density is seen to bend more than that.

    Examples
    --------
    >>> import transitions as tr
    >>> from scipy import stats
    >>> coin = tr.Model(stats.bernoulli, (0, 1), curvature=0)
    >>> d = tr.deficiency(coin, tr.models.binomial(2))
    >>> round(d.value, 3), d.proved
    (0.25, True)
    """

    _discrete: bool
    _trusted = False  # whether the curvature is ours, and needs no check

    def __init__(
        self, family: Callable[[float], Any], parameters: Any, *, curvature: Any = None
    ) -> None:
        if not callable(family):
            raise ValueError(
                "family must make a distribution from a parameter, as scipy.stats.norm or "
                f"lambda theta: scipy.stats.norm(0, theta) does; got a {type(family).__name__}."
            )
        self._family, self._interval = family, interval(parameters)
        self._lone_curvature = not isinstance(curvature, tuple | list | np.ndarray)
        pair = (curvature, curvature) if self._lone_curvature else curvature
        if np.shape(np.asarray(pair, dtype=object)) != (2,):
            raise ValueError(
                "curvature must be a number, or a pair for θ and for the outcome; "
                f"got {curvature!r}."
            )
        self._in_theta, self._in_outcome = (
            None if bound is None else check_number(bound, "curvature", 0) for bound in pair
        )
        low, high = self._interval
        inner = low / 2 + high / 2 if high - low < math.inf else min(max(0, low + 1), high - 1)
        tried = np.array([theta for theta in (inner, low, high) if math.isfinite(theta)])
        median = self._each("ppf", np.array([[0.5]]), tried)[0, 0]
        law = self._law(inner)
        self._discrete = bool(hasattr(law, "pmf") and law.pmf(median) > 0)

    @property
    def parameters(self) -> tuple[float, float]:
        """The interval of θ."""
        return self._interval

    def family(self, theta: Any) -> Any:
        """The distribution of the outcome.

        Parameters
        ----------
        theta : float
            A parameter.

        Returns
        -------
        scipy.stats distribution
            At that parameter.
        """
        return self._family(theta)

    def at(self, parameters: Any, *, edges: Any = None) -> Transition:
        """The finite experiment on chosen parameters.

        Parameters
        ----------
        parameters : sequence of numbers
            Within the model's interval. They label the inputs.
        edges : increasing numbers, optional
            Bin the outcome, as :func:`channels.discretised` does. Without them a continuous
            outcome gets about 200 bins, and a discrete one is kept, out to tails of 1e-12.

        Returns
        -------
        Transition
            Bins lose information, so a deficiency from it is not a bound for the model.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.binomial(2).at([0.5, 0.1]).matrix.T
        array([[0.25, 0.5 , 0.25],
               [0.81, 0.18, 0.01]])
        """
        axis = Axis.of(parameters, None, "parameters")
        thetas = self._within(list(axis.keys), "parameters")
        if not axis.size:
            raise ValueError("parameters must list at least one parameter.")
        if edges is None and self._discrete:
            grid = lattice(self, thetas, 1e-12)
            masses = grid.masses(thetas)[0]
            masses[0] = self._each("cdf", grid.nodes[:1, None], thetas)[0]
            masses[-1] += np.maximum(1 - masses.sum(axis=0), 0)
            return Transition(masses, inputs=axis, outputs=grid.labels())
        if edges is None:
            levels = special.ndtr(np.linspace(-4.5, 4.5, _BINS - 1))[:, None]
            pooled = np.sort(self._each("ppf", levels, thetas), axis=None)
            edges = np.unique(pooled[axis.size // 2 :: axis.size])
        return channels.discretised(lambda theta: self._law(float(theta)), parameters, edges)

    def replicate(self, n: int) -> "Model":
        """Independent observations with the same θ, reduced to a sufficient statistic.

        Parameters
        ----------
        n : int
            How many.

        Returns
        -------
        Model
            Of the sum for binomial and Poisson models, and of the mean for normal ones. Other
            models are refused.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.binomial(2).replicate(3)
        Model: Binomial(6, θ) for θ in [0, 1]
        """
        return self if check_integer(n, "n") == 1 else self._replicated(int(n))

    def _replicated(self, n: int) -> "Model":
        raise ValueError(
            f"No one number is known to be sufficient for {n} draws from {self._name()}. Make a "
            "Model of your own statistic, or use model.at(parameters).replicate(n)."
        )

    def _curvature(self, left: Array, right: Array) -> Any:
        """A bound on the L1 norm of the second derivative in θ on each interval, or None."""
        return self._in_theta

    def _law(self, theta: float) -> Any:
        try:
            law = self.family(theta)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(
                f"family({theta:g}) failed: {error}. It must make a distribution from each one of "
                "the parameters."
            ) from error
        unfrozen = isinstance(law, stats.rv_continuous | stats.rv_discrete) and law.numargs
        if unfrozen or not (hasattr(law, "cdf") and hasattr(law, "support")):
            raise ValueError(
                f"family({theta:g}) must be a scipy.stats distribution of one number, with its "
                f"arguments given, such as scipy.stats.norm({theta:g}); got a {type(law).__name__}."
            )
        if np.ndim(law.support()[0]):
            raise ValueError(f"family({theta:g}) is an array of distributions, and must be one.")
        return law

    def _each(self, method: str, x: Array, thetas: Array) -> Array:
        """A method of the distribution at each θ, on one column of x or on a column for each."""
        columns = np.broadcast_to(x, (len(x), len(thetas))).T
        values = np.empty(columns.shape)
        for i, theta in enumerate(thetas.tolist()):
            with np.errstate(all="ignore"):
                law = self._law(theta)
                name = method if hasattr(law, method) else _RENAMED.get(method)
                if name is None:
                    raise ValueError(
                        f"family({theta:g}) is continuous, and at other parameters it is discrete. "
                        "It must be one or the other."
                    )
                values[i] = getattr(law, name)(columns[i])
            if np.isnan(values[i]).any():
                raise ValueError(
                    f"family({theta:g}) is not a distribution: its {method} is NaN. Give "
                    "parameters that lie within the family's domain, ends included."
                )
        return values.T

    def _within(self, thetas: Any, name: str) -> Array:
        """Users' parameters as floats."""
        refuse_masked(thetas, name)
        values = np.asarray(thetas)
        if values.dtype.kind not in "iuf":
            each = [check_number(x, f"Each of {name}") for x in values.ravel().tolist()]
            values = np.reshape(each, values.shape)
        low, high = self._interval
        slack = 1e-12 * (high - low) if high - low < math.inf else 0  # 3 * 0.1 > 0.3
        out = ~(np.isfinite(values) & (values >= low - slack) & (values <= high + slack))
        if out.any():
            raise ValueError(
                f"{name} must lie in the model's interval [{low:g}, {high:g}]; "
                f"got {values[out].flat[0]}."
            )
        return np.clip(values.astype(float), low, high)

    def _name(self) -> str:
        name = getattr(self._family, "name", getattr(self._family, "__name__", "family"))
        return f"{'family' if name == '<lambda>' else clipped(name)}(θ)"

    def _text(self) -> str:
        low, high = self._interval
        return f"Model: {self._name()} for θ in [{low:.12g}, {high:.12g}]"


def interval(
    parameters: Any, domain: tuple[float, float] = (-math.inf, math.inf)
) -> tuple[float, float]:
    """The ends of an interval that is not empty, and lies in the domain."""
    listed = isinstance(parameters, tuple | list | np.ndarray | pd.Series)
    if not listed or np.shape(np.asarray(parameters, dtype=object)) != (2,):
        finite = " For a finite set of them use model.at(parameters), or a prior."
        raise ValueError(
            f"parameters must be an interval (low, high); got {parameters!r:.60}."
            + finite * (listed or isinstance(parameters, Set | Mapping | range))
        )
    low, high = (check_number(end, "Each end of parameters", *domain, "[]") for end in parameters)
    if not low < high:
        raise ValueError(f"parameters must be (low, high) with low < high; got ({low}, {high}).")
    return low, high
