"""The answer to whether an order holds, and what the orders share."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

import lp.deficiency
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from lp.orders.information import ROUNDING
from transitions.core import (
    AccuracyWarning,
    Interval,
    Run,
    Shown,
    Transition,
    TransitionLike,
    as_transition,
    html_view,
    inputs_of,
    outputs_of,
    shared_axis,
    trusted,
    warn,
    with_outputs,
)
from transitions.orders import precision

TIME_LIMIT = 60.0  # seconds, by default, where a search may be exponential
LEAST_TOL = 1e-10  # as near to rounding as a search over priors gets


@dataclass(frozen=True, eq=False, repr=False)
class Order(Shown):
    """Whether ``source`` is above ``target``, with the evidence.

    Attributes
    ----------
    holds : bool or None
        None is undecided, and then ``bool()`` of this result is an error.
    witness : optional
        If the order fails, a problem on which the target does better.
    gap : float
        By how much it does better there, or 0 without a witness.
    simulation : optional
        If the order holds because the source can simulate the target, the means to do so.
    tol : float
        If the order holds, no witness has a gap above this.
    source, target : Transition
        With their labels in the order of the evidence.
    """

    holds: bool | None
    source: Transition
    target: Transition
    tol: float
    witness: Any = None
    simulation: Any = None

    _relation: ClassVar[str]
    _unit: ClassVar[str]

    @property
    def gap(self) -> float:
        return 0.0 if self.witness is None else self._gap()

    def _gap(self) -> float:
        """The gap of the witness, or a ValueError if it is malformed."""
        raise NotImplementedError

    def _bound(self) -> float:
        """The largest gap that the evidence for the order leaves possible."""
        raise NotImplementedError

    def __bool__(self) -> bool:
        if self.holds is None:
            raise ValueError(
                "The order is undecided, so it is neither true nor false. Test .holds for None, "
                "or give a longer time_limit or a tol."
            )
        return self.holds

    def verify(self) -> Interval:
        """Check the evidence again. A proof by cells is repeated, and takes as long as it did.

        Returns
        -------
        Interval
            What it proves about the largest gap of any witness.

        Raises
        ------
        ValueError
            If it does not prove ``holds``.
        """
        if self.holds is None:
            return Interval(0.0, math.inf)
        if self.holds:
            if not (bound := self._bound()) <= self.tol * (1 + 1e-4):
                raise ValueError(f"The evidence bounds the gap by {bound:g}, not {self.tol:g}.")
            return Interval(0.0, bound)
        if not (gap := self.gap) > ROUNDING:
            raise ValueError(f"The witness has a gap of {gap:g}, which refutes nothing.")
        return Interval(gap, math.inf)

    def _reported(self, run: Run) -> Self:
        if self.holds is None:
            remedy = "a tol that you accept as no gap" if run.time_left else "a longer time_limit"
            warn(f"{run.cause}: the order is undecided. Give {remedy}.", AccuracyWarning)
        return self

    def _text(self) -> str:
        name, unit = self._relation, self._unit
        if self.holds is None:
            return f"{name}: undecided"
        if self.holds:
            return f"{name}: True, to within {self.tol:.2g} {unit}"
        return f"{name}: False, the target does better by {self.gap:.3g} {unit} on the witness"

    def _repr_html_(self) -> str:
        table = self.witness
        if isinstance(table, np.ndarray):
            table = pd.DataFrame([table], ["prior"], inputs_of(self.source).index())
        return html_view(self._text(), tables=None if table is None else {"Witness": table})


def garbling(
    source: Transition, target: Transition, limit: float | None, clock: Clock
) -> Transition | None:
    """A garbling that errs by at most ``limit``, if half of the time is enough to find one.

    Without a limit it must be as good as ``dominates`` asks.
    """
    E, F = source.matrix, target.matrix
    doubts = precision.is_plainly_refuted, precision.have_underflowed
    if limit is None and any(doubt(source, target) for doubt in doubts):
        return None
    threshold = precision.rounding(source, target) if limit is None else limit
    found = lp.deficiency.solve(E, F, None, threshold=threshold, clock=(clock := clock.share(0.5)))
    if found.lower > threshold:
        return None
    if limit is None and precision.is_finely_refuted(source, target, found.garbling):
        return None
    if limit is None and precision.are_small_and_rational(source, target):
        tables, threshold = (source.fractions, target.fractions), 0
        found = lp.deficiency.solve(*tables, None, threshold=0, clock=clock)
    if found.upper > threshold:
        return None
    G = found.garbling
    held = G if isinstance(found.upper, float) else (G @ np.eye(len(E), dtype=int)).astype(float)
    return trusted(held, outputs_of(source), outputs_of(target))


def on_shared_outputs(source: TransitionLike, target: TransitionLike) -> list[Transition]:
    """Both arguments, checked, with the same outputs in the same order."""
    parts = {"source": as_transition(source, "source"), "target": as_transition(target, "target")}
    shared, orders = shared_axis({name: outputs_of(x) for name, x in parts.items()}, "outputs")
    return [with_outputs(x, order, shared) for x, order in zip(parts.values(), orders, strict=True)]


def entries(witness: Any, shape: tuple[int, ...]) -> Array:
    """The numbers of a witness, none of which may be negative."""
    values = np.asarray(witness, dtype=float)
    if values.shape != shape or not (values >= 0).all():
        raise ValueError(f"The witness must have the shape {shape}, and no negative entry.")
    return values
