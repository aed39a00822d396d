"""A deficiency with its certificate, and Le Cam's distance."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp import certificate
from lp.types import Array
from transitions.comparison import _sampling
from transitions.core import Loss, Transition, check_number, html_view

TOLERANCE = 1e-8
_SLACK = 1e-10  # between a bound and its recomputation, for rounding over millions of terms


class Interval(NamedTuple):
    """A lower and an upper bound."""

    lower: Any
    upper: Any


def _fraction(value: Fraction) -> str:
    return str(value) if value.denominator < 10**12 else f"{float(value):.6g}"


def _outward(bound: Any, digits: int, rounding: str) -> str:
    return f"{float(Context(digits, rounding).create_decimal(repr(float(bound)))):.{digits}g}"


def describe(lower: Any, upper: Any) -> str:
    """Bounds in as few words as keep rounding from being read as a value."""
    if lower == upper and isinstance(upper, Fraction):
        return _fraction(upper)
    if lower == 0:
        return f"≤ {_outward(upper, 2, ROUND_CEILING)}" if upper else "0"
    if upper - lower <= 1e-6 * upper:
        return f"{float(lower + upper) / 2:.6g}"
    return f"between {_outward(lower, 6, ROUND_FLOOR)} and {_outward(upper, 6, ROUND_CEILING)}"


@dataclass(frozen=True, eq=False, repr=False)
class Deficiency:
    """The error of simulating ``target`` from ``source``, and the proof of it.

    Numbers are floats, or Fractions if the call was exact. ``float(d)`` is ``d.value``.

    Attributes
    ----------
    lower, upper : float
        Bounds on the deficiency, computed from the certificate and not by the solver.
    garbling : Transition
        From the source's outcomes to the target's. Its error is ``upper``.
    witness : Loss
        A loss in [0, 1] for which, under ``prior``, the source risks ``lower`` more.
    prior : array
        The prior that was given or, in the worst case, a least favourable one.
    weighted : bool
        Whether a prior was given.
    converged : bool
        Whether the bounds are as close as was asked for.
    method : str
        The last method to improve a bound.
    source, target : Transition
        The experiments, with their parameters in the order of ``prior``.
    """

    lower: Any
    upper: Any
    garbling: Transition
    witness: Loss
    prior: Array
    weighted: bool
    converged: bool
    method: str
    source: Transition
    target: Transition

    @property
    def value(self) -> Any:
        """The middle of the bounds, or 0 if they are 0 and at most 1e-8."""
        if self.lower == 0 and self.upper <= TOLERANCE:
            return self.lower
        return (self.lower + self.upper) / 2

    @property
    def l1(self) -> Any:
        """The value in the L1 norm: twice that in total variation."""
        return 2 * self.value

    def __float__(self) -> float:
        return float(self.value)

    def verify(self) -> Interval:
        """Recompute both bounds from the certificate alone, and return them.

        Raises a ValueError if the certificate is malformed or does not prove ``lower`` and
        ``upper``. An exact result is checked in rationals.
        """
        exact, slack = (True, 0) if isinstance(self.upper, Fraction) else (False, _SLACK)
        E, F, L = (
            x.fractions if exact else x.matrix for x in (self.source, self.target, self.witness)
        )
        G = self.garbling.fractions if exact else self.garbling._operator
        if L.min() < 0 or L.max() > 1:
            raise ValueError("The witness is not a loss in [0, 1].")
        if self.prior.min() < 0 or abs(self.prior.sum() - 1) > slack:
            raise ValueError("The prior is not a distribution.")
        lower = max(certificate.risk_gap(E, F, L, self.prior), 0 * self.lower)
        upper = certificate.garbling_error(G, E, F, self.prior if self.weighted else None)
        if not (lower >= self.lower - slack and upper <= self.upper + slack):
            raise ValueError(
                f"The certificate proves [{float(lower)}, {float(upper)}], "
                f"not [{float(self.lower)}, {float(self.upper)}]."
            )
        return Interval(lower, upper) if exact else Interval(float(min(lower, upper)), float(upper))

    def confidence_interval(self, confidence: float = 0.95) -> Interval:
        """Bounds on the deficiency of the experiments that the counts were drawn from.

        They hold with probability at least ``confidence`` at every sample size. An experiment
        that was not made from whole counts is taken as known; at least one must have been.

        >>> import transitions as tr
        >>> few = tr.Transition.from_counts([[5, 0], [0, 6]], inputs_on="rows")
        >>> d = tr.deficiency(few, tr.channels.identity(2))
        >>> d.value, round(d.confidence_interval().upper, 2)
        (0.0, 0.66)
        """
        failure = 1 - check_number(confidence, "confidence", 0, 1, "()")
        tables = [x for x in (self.source, self.target) if _sampling.is_estimated(x)]
        if not tables:
            raise ValueError(
                "Neither experiment has whole counts. Make them with Transition.from_counts, "
                "Transition.from_samples or read_csv."
            )
        return self._widened(failure / len(tables))

    def _widened(self, failure: float) -> Interval:
        """The confidence interval if each table may fail with this probability."""
        weights = self.prior.astype(float) if self.weighted else None
        slack = sum(_sampling.radius(x, weights, failure) for x in (self.source, self.target))
        return Interval(max(float(self.lower) - slack, 0.0), min(float(self.upper) + slack, 1.0))

    def __repr__(self) -> str:
        form = "weighted by the prior" if self.weighted else "worst case"
        amount = describe(self.lower, self.upper)
        if self.value == 0 and (self.upper == 0 or not isinstance(self.upper, Fraction)):
            verdict = "the source simulates the target"
        elif self.lower > 0:
            verdict = "the source cannot simulate the target with less error"
        else:
            verdict = "the source simulates the target to within this error"
        return (
            f"Deficiency {amount} ({form}{'' if self.converged else ', not converged'}): {verdict}"
        )

    def _repr_html_(self) -> str:
        facts = {
            "lower bound": float(self.lower),
            "upper bound": float(self.upper),
            "method": self.method,
        }
        tables = {
            "Witness loss (action by parameter)": self.witness.to_frame(),
            "Prior": pd.DataFrame([self.prior.astype(float)], ["prior"], self.source._in.index()),
        }
        if np.prod(self.garbling.shape) <= 1_000_000:
            tables = {"Garbling (source outcomes on columns)": self.garbling.to_frame(), **tables}
        return html_view(repr(self), facts, tables)


@dataclass(frozen=True, eq=False, repr=False)
class LeCamDistance:
    """The larger of the two deficiencies between experiments ``a`` and ``b``.

    Attributes
    ----------
    forward, backward : Deficiency
        Of ``a`` simulating ``b``, and of ``b`` simulating ``a``.
    """

    forward: Deficiency
    backward: Deficiency

    @property
    def value(self) -> Any:
        """The distance."""
        return max(self.forward.value, self.backward.value)

    @property
    def lower(self) -> Any:
        """A lower bound on it."""
        return max(self.forward.lower, self.backward.lower)

    @property
    def upper(self) -> Any:
        """An upper bound on it."""
        return max(self.forward.upper, self.backward.upper)

    @property
    def l1(self) -> Any:
        """The distance in the L1 norm."""
        return 2 * self.value

    @property
    def converged(self) -> bool:
        """Whether both directions converged."""
        return self.forward.converged and self.backward.converged

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        whole, there, back = (
            describe(d.lower, d.upper) for d in (self, self.forward, self.backward)
        )
        return (
            f"Le Cam distance {whole}: a simulates b with error {there}, "
            f"and b simulates a with error {back}"
        )

    def _repr_html_(self) -> str:
        return html_view(repr(self))
