"""The public face of a family of distributions, and the operations on it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Shown,
    Transition,
    as_samples,
    as_transition,
    check_integer,
    check_number,
    check_size,
    inputs_of,
)
from transitions.models._derived import Binned, Censored, Embedded, Garbled, Joint, replicated
from transitions.models._family import Family, box_of, check_dimension, interval, is_listed
from transitions.models._linear import ONE_COLUMN, LinearNormal
from transitions.models._scalar import Scalar
from transitions.models._scipy import FromScipy

_BINS = 200
_TAILS = 1e-12  # that ``at`` aims to leave out


class Model(Shown):
    """An experiment whose parameter θ is anywhere in an interval, or a box of up to 3 dimensions.

    :func:`deficiency`, :func:`le_cam_distance`, :func:`dominates` and :func:`compare` take
    Models. :mod:`transitions.models` has named ones. ``T @ model`` passes the outcome through a
    Transition.

    Parameters
    ----------
    family : dict or list of sympy formulas, or callable
        The probability of each outcome, by its label or for the outcomes 0, 1, .... Bounds from
        formulas are always proved. Or a function of the parameters that makes a scipy.stats
        distribution: discrete or continuous, frozen like ``stats.norm(theta)`` or of the newer
        kind like ``stats.Normal(mu=theta)``.
    parameters : dict, (low, high), or list of those pairs
        For formulas, the interval of each symbol. For a function, that of each argument. Both
        ends are included.
    curvature : float or sequence, optional
        What a function needs for proved bounds: bounds, for every θ, on the L1 norm of the second
        derivative of the probabilities or density. Give one for each parameter, and then one for
        the outcome, which only a continuous family needs. The density may jump at an end of its
        support that θ does not move. Any may be None. One number stands for all, unless the
        density is seen to bend more than that.

    Examples
    --------
    >>> import sympy, transitions as tr
    >>> p = sympy.Symbol("p")
    >>> coin = tr.Model({"heads": p, "tails": 1 - p}, {p: (0, 1)})
    >>> d = tr.deficiency(coin, coin.replicate(2))
    >>> round(d.value, 3), d.proved
    (0.25, True)
    """

    __array_ufunc__ = None  # So that numpy leaves `array @ model` to __rmatmul__.
    follows_transitions = True  # So that a Transition does.

    _family: Family
    _points: Array | None = None  # the only parameters that count, beside a Transition

    def __init__(self, family: Any, parameters: Any, *, curvature: Any = None) -> None:
        if callable(family) and not hasattr(family, "free_symbols"):
            if isinstance(parameters, Mapping):
                raise ValueError(
                    "For a function, parameters must be an interval (low, high), or a list with "
                    "one for each of its arguments. A dict of symbols goes with formulas."
                )
            several = is_listed(parameters) and len(parameters) and all(map(is_listed, parameters))
            box = box_of(list(parameters)) if several else interval(parameters)
            self._family = FromScipy(family, box, curvature)
        elif (
            isinstance(family, Mapping) or is_listed(family) or getattr(family, "is_Matrix", False)
        ):
            from transitions.models._symbolic import from_formulas  # It loads sympy.

            if curvature is not None:
                raise ValueError("Formulas need no curvature: it is worked out from them.")
            self._family = from_formulas(family, parameters)
        else:
            raise ValueError(
                "family must make a distribution from a parameter, as scipy.stats.norm or "
                "lambda theta: scipy.stats.norm(0, theta) does, or be a dict or list of sympy "
                f"formulas; got a {type(family).__name__}."
            )

    @property
    def parameters(self) -> Any:
        """The interval of θ or, if there are several parameters, a tuple of their intervals."""
        sides = tuple(map(tuple, self._family.box.tolist()))
        return sides[0] if len(sides) == 1 else sides

    @property
    def outcomes(self) -> Sequence[Any] | None:
        """The labels of the outcomes, or None if they are infinitely many."""
        return self._family.outcomes.labels if self._family.finite else None

    @property
    def sampled(self) -> bool:
        """Whether a Transition that was counted from a sample went into it."""
        return self._family.sampled

    def family(self, *theta: Any) -> Any:
        """The distribution of the outcome, if that is one number.

        Parameters
        ----------
        *theta : float
            A value of each parameter.

        Returns
        -------
        scipy.stats distribution
            At that parameter.
        """
        if (function := getattr(self._family, "function", None)) is not None:
            return function(*theta)
        return self._family.law(self._family.within(theta, "theta").reshape(-1))

    def at(self, parameters: Any, *, edges: Any = None) -> Transition:
        """The finite experiment on chosen parameters.

        Parameters
        ----------
        parameters : sequence of numbers, or of tuples for several parameters
            Within the model's interval or box. They label the inputs.
        edges : increasing numbers, optional
            Bin the outcome, as :meth:`bin` does. Without them a continuous outcome gets about
            200 bins, and a discrete one is kept, out to tails of 1e-12.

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
        family = self._not_linear("binned")
        if len(family.box) > 1 and is_listed(parameters):
            rows = parameters.tolist() if isinstance(parameters, np.ndarray) else parameters
            parameters = [tuple(x) if is_listed(x) else x for x in rows]
        axis = Axis.of(parameters, None, "parameters")
        if not axis.size:
            raise ValueError("parameters must list at least one parameter.")
        thetas = family.within(list(axis.keys), "parameters").reshape(axis.size, -1)
        if edges is None and family.continuous:
            edges = _even_edges(self._numeric("binned"), thetas)
        return table_at(family if edges is None else self.bin(edges)._family, thetas, axis)

    def bin(self, edges: Any) -> "Model":
        """Observe only which bin the outcome falls in.

        Parameters
        ----------
        edges : increasing numbers
            They cut the whole line into ``len(edges) + 1`` bins, each closed on the right.

        Returns
        -------
        Model
            Its outcomes are the bins' numbers, from 0.

        Examples
        --------
        >>> import transitions as tr
        >>> x = tr.models.normal(1, (-1, 1))
        >>> round(tr.deficiency(x.bin([0]), x).value, 2), tr.dominates(x, x.bin([0]))
        (0.13, True)
        """
        cuts = np.asarray(pd.to_numeric(as_samples(edges, "edges"), errors="coerce"), dtype=float)
        if not (len(cuts) and np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
            raise ValueError(f"edges must be finite, increasing and not empty; got {edges!r:.60}.")
        return model_of(Binned(self._numeric("binned"), cuts))

    def censor(self, low: float | None = None, high: float | None = None) -> "Model":
        """Observe ``low`` for any outcome below it, and ``high`` for any above.

        Parameters
        ----------
        low, high : float, optional
            At least one of them.

        Returns
        -------
        Model
            It has an atom at each of them.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.poisson(1, (0, 5)).censor(high=3).outcomes
        (0, 1, 2, 3)
        """
        family = self._numeric("censored")
        if low is None and high is None:
            raise ValueError("censor needs low, high or both.")
        low = -math.inf if low is None else check_number(low, "low")
        high = math.inf if high is None else check_number(high, "high", ends="(]")
        if isinstance(family, Censored):
            low, high, family = max(low, family.window[0]), min(high, family.window[1]), family.base
        if not low < high:
            raise ValueError(
                f"Censoring below at {low:g} and above at {high:g} leaves nothing to observe: "
                "low must be less than high."
            )
        if isinstance(family, Scalar) and family.continuous:
            first, last = family.support
            if not max(low, first) < min(high, last):
                raise ValueError(
                    f"Every outcome of {family.name()} lies in [{first:g}, {last:g}], so censoring "
                    f"it to [{low:g}, {high:g}] leaves nothing to observe."
                )
        return model_of(Censored(family, (low, high)))

    def joint(self, other: "Model") -> "Model":
        """Observe both at the same θ, independently given it.

        Parameters
        ----------
        other : Model
            With the same parameters. At most one of the two may be continuous.

        Returns
        -------
        Model
            Its outcomes are pairs.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.binomial(1).joint(tr.models.binomial(1)).outcomes
        ((0, 0), (0, 1), (1, 0), (1, 1))
        """
        first, second = self._with(other, "joint")
        return model_of(Joint(*matched({"this model": first, "other": second})))

    def tensor(self, other: "Model") -> "Model":
        """Observe both, each with parameters of its own.

        Parameters
        ----------
        other : Model
            Its parameters come last. At most one of the two may be continuous.

        Returns
        -------
        Model
            Its outcomes are pairs, and its box is the product of the two.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.binomial(2).tensor(tr.models.poisson(1, (0, 5))).parameters
        ((0.0, 1.0), (0.0, 5.0))
        """
        first, second = self._with(other, "tensor")
        box, symbols = np.vstack([first.box, second.box]), first.symbols + second.symbols
        check_dimension(len(box))
        symbols = tuple(name if symbols.count(name) == 1 else None for name in symbols)
        columns = np.split(np.arange(len(box)), [len(first.box)])
        parts = zip((first, second), columns, strict=True)
        return model_of(Joint(*(Embedded(part, own, box, symbols) for part, own in parts)))

    def replicate(self, n: int) -> "Model":
        """Independent observations with the same θ, reduced to a sufficient statistic.

        Parameters
        ----------
        n : int
            How many.

        Returns
        -------
        Model
            Of the sum for binomial, Poisson and exponential models, and of the mean for normal
            ones. A joint or tensor has each part replicated. For any other discrete model an
            outcome is the tuple of the outcomes' counts or, if those are infinitely many, of the
            draws in increasing order. Other continuous models are refused.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.models.binomial(2).replicate(3)
        Model: Binomial(6, θ) for θ in [0, 1]
        """
        n = check_integer(n, "n")
        return self if n == 1 else model_of(replicated(self._family, n))

    def __rmatmul__(self, other: Any) -> "Model":
        transition, family = as_transition(other, "the left side of @"), self._not_linear("garbled")
        if not family.finite:
            raise ValueError(
                f"In T @ model, the model needs finitely many outcomes, and {family.name()} has "
                "infinitely many. Use model.bin(edges) first or, for counts, model.censor."
            )
        inputs, outcomes = inputs_of(transition), family.outcomes
        if inputs.binds:
            columns = inputs.locate(
                list(outcomes.keys), "In T @ model, the model", "the inputs of T"
            )
        else:
            columns = np.argsort(
                inputs.order_of(outcomes, "In T @ model, the inputs of T", "the model's outcomes")
            )
        return model_of(Garbled(family, transition, columns))

    def _not_linear(self, done: str) -> Family:
        if isinstance(self._family, LinearNormal):
            raise ValueError(
                f"A linear model's outcome is a vector, and is not {done}. {ONE_COLUMN}"
            )
        return self._family

    def _numeric(self, done: str) -> Family:
        if not (family := self._not_linear(done)).numeric:
            remedy = "Merge outcomes with T @ model." if family.finite else "Do so to its parts."
            raise ValueError(
                f"The outcome of {family.name()} is not a number, so it cannot be {done}. {remedy}"
            )
        return family

    def _with(self, other: Any, operation: str) -> tuple[Family, Family]:
        if not isinstance(other, Model):
            raise ValueError(
                f"other must be a Model; got a {type(other).__name__}. For a Transition use "
                f"model.at(parameters).{operation}(other)."
            )
        first, second = (x._not_linear("paired with another") for x in (self, other))
        if first.continuous and second.continuous:
            raise ValueError(
                f"The {operation} of {first.name()} and {second.name()} has two continuous "
                "outcomes, and a Model can have only one. Make one of them discrete with "
                "model.bin(edges), or use replicate for copies of a named model."
            )
        return first, second

    def _text(self) -> str:
        return f"Model: {self._family.name()} for {self._family.domain()}"


def model_of(family: Family, points: Array | None = None) -> Model:
    model = object.__new__(Model)
    model._family, model._points = family, points
    return model


def family_of(model: Model) -> Family:
    return model._family


def matched(named: Mapping[str, Family]) -> list[Family]:
    """The families with the same parameters in the same order: by symbol, or else by position."""
    lead_name = next((name for name, x in named.items() if all(x.symbols)), next(iter(named)))
    lead, found = named[lead_name], []
    for name, family in named.items():
        said = (
            f"The parameters of {lead_name} are {lead.domain()}, and those of {name} are "
            f"{family.domain()}."
        )
        if len(family.box) != len(lead.box):
            raise ValueError(f"{said} Give both the same box, or use tensor to add a parameter.")
        if all(family.symbols) and set(family.symbols) == set(lead.symbols):
            family = _in_order(family, lead.symbols)
        elif _conflict(family.symbols, lead.symbols):
            raise ValueError(f"{said} Write both with the same symbols.")
        if not np.isclose(family.box, lead.box, rtol=0, atol=lead.slack()[:, None]).all():
            shape = "box" if len(lead.box) > 1 else "interval"
            raise ValueError(f"{said} Give both the same {shape}.")
        found.append(family)
    return found


def _in_order(family: Family, symbols: tuple[str | None, ...]) -> Family:
    if family.symbols == symbols:
        return family
    columns = np.array([symbols.index(symbol) for symbol in family.symbols])
    return Embedded(family, columns, family.box[np.argsort(columns)], symbols)


def _conflict(first: Sequence[str | None], second: Sequence[str | None]) -> bool:
    """Whether one position has two names, or one name has two positions."""
    named = {(j, name) for names in (first, second) for j, name in enumerate(names) if name}
    return any(len(set(side)) < len(named) for side in zip(*named, strict=True))


def table_at(family: Family, thetas: Array, axis: Axis) -> Transition:
    """A discrete family at some parameters. Its tails go to the outcomes at the two ends."""
    grid = family.grid(thetas, 256 * _TAILS, Clock())
    check_size(grid.size * len(thetas), f"The table of {family.name()}", "Use fewer parameters.")
    masses = np.array(grid.masses(thetas)[0])
    grid.forget()
    if (lost := 1 - masses.sum(axis=0)).max() > 1e-9 + grid.rounding:
        raise family.too_heavy(thetas[lost.argmax()], lost.max(), grid.size)
    if family.numeric and lost.max() > 0 and (isinstance(family, Scalar) or not family.finite):
        masses[0] = family.cdf(np.array([[grid.outcomes.keys[0]]], dtype=float), thetas)[0]
        masses[-1] += np.maximum(1 - masses.sum(axis=0), 0)
    return Transition(masses / masses.sum(axis=0), inputs=axis, outputs=grid.outcomes)


def _even_edges(family: Family, thetas: Array) -> Array:
    """Quantiles of the mixture over the parameters, and edges that set any atom apart."""
    base = family.base if isinstance(family, Censored) else family
    assert isinstance(base, Scalar)
    levels = special.ndtr(np.linspace(-4.5, 4.5, _BINS - 1))[:, None]
    edges = np.sort(base.quantiles(levels, thetas), axis=None)[len(thetas) // 2 :: len(thetas)]
    if isinstance(family, Censored):
        low, high = family.window
        ends = np.array([low, np.nextafter(high, low) if high < math.inf else high])
        edges = np.r_[edges.clip(*ends), ends[np.isfinite(ends)]]
    return np.unique(edges)
