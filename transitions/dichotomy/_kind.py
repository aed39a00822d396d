"""Dichotomies at the front doors: their deficiency, and Blackwell's order."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lp.dichotomy import gap
from lp.dichotomy.bracket import Bracket
from lp.dichotomy.laws import rounding_in
from lp.dichotomy.order import SIZES, DominanceTest
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison import Kind, Verdict, kind_for
from transitions.core import Certified, Loss, as_prior, channels, describe, labelled, verdict
from transitions.dichotomy._dichotomy import MOST_POINTS, Dichotomy, matched

_ROUGH = 2**11  # the points of a first answer, in case time runs out


@dataclass(frozen=True, eq=False, repr=False)
class DichotomyDeficiency(Certified):
    """The error of simulating one dichotomy from another.

    Attributes
    ----------
    lower, upper : float
        Proved bounds.
    witness : Loss
        A loss in [0, 1] for which, under ``prior``, the source risks at least ``lower`` more.
    prior : array
        The prior that was given or, in the worst case, a least favourable one.
    weighted, converged : bool
        Whether a prior was given, and whether the bounds are as close as was asked for.
    source, target : Dichotomy
        With their parameters in the order of ``prior``.
    """

    lower: float
    upper: float
    witness: Loss
    prior: Array
    weighted: bool
    converged: bool
    source: Dichotomy
    target: Dichotomy
    _proof: tuple[Array, int, int] | None  # priors, and the two lattices

    @property
    def l1(self) -> float:
        """The value in the L1 norm: twice that in total variation."""
        return 2 * self.value

    def _recomputed(self) -> tuple[float, float, float]:
        """From the two Bayes errors, at the priors that gave the bounds."""
        lower, upper = 0.0, _evident(self.source, self.target, Clock())
        if self._proof is not None:
            grid, *sizes = self._proof
            brackets = _brackets((self.source, self.target), sizes, Clock())
            lower, upper, *_ = gap.proved(*brackets, grid, self.prior[0] if self.weighted else None)
        return lower, upper, 1e-12

    def _text(self) -> str:
        meaning = "the source simulates the target" + " to within this error" * (self.upper > 0)
        if self.lower > 0:
            meaning = "the source cannot simulate the target with less error"
        form = "weighted by the prior" if self.weighted else "worst case"
        return f"{self._headline('Deficiency', form)}: {meaning}"

    def _repr_html_(self) -> str:
        return self._view({"Witness loss (action by parameter)": self.witness.to_frame()})


def _evident(source: Dichotomy, target: Dichotomy, clock: Clock) -> float:
    """An upper bound that needs no lattice: rounding, if the source is built to dominate."""
    if source._law == target._law:
        return 0.0
    if DominanceTest(SIZES[0], clock).built_above(source._law, target._law) is None:
        return 0.5
    return _rounding(source, target)


def _rounding(source: Dichotomy, target: Dichotomy) -> float:
    """The deficiency that the rounding of what was given may explain."""
    return min(rounding_in(source._law) + rounding_in(target._law), 0.5)


def _brackets(pair: Any, sizes: Any, clock: Clock) -> tuple[Bracket, Bracket]:
    mine, theirs = (
        x._bracket(clock) if size == x.points else Bracket.of(x._law, size, clock)
        for x, size in zip(pair, sizes, strict=True)
    )
    return mine, theirs


def _witness(found: gap.Gap, prior: Array | None) -> list[list[float]]:
    """The 0-1 loss, and under a given prior a third action that is best between the contacts."""
    low, high = found.contacts
    if not found.lower:
        return [[0, 0]]
    if prior is None or not low < prior[0] < high:
        return [[0, 1], [1, 0]]
    s = (high - prior[0]) / (high - low)
    return [[0, 1], [min(s * low / prior[0], 1), min((1 - s) * (1 - high) / prior[1], 1)], [1, 0]]


class Dichotomies(Kind):
    """Dichotomies, and Transitions on two parameters among them."""

    name = "dichotomies"
    default_tol = 1e-5

    def checked(self, named: Mapping[str, Any], prior: Any) -> tuple[list[Any], Any]:
        parts = matched(named)
        return parts, None if prior is None else as_prior(prior, parts[0]._axis)

    def perfect(self, experiment: Dichotomy) -> Dichotomy:
        return Dichotomy(channels.identity(experiment._axis))

    def solve(
        self, source: Dichotomy, target: Dichotomy, prior: Any, tol: float, clock: Clock
    ) -> DichotomyDeficiency:
        best, proof = gap.Gap(0.0, 0.5, np.empty(0), (0.5, 0.5)), None
        with clock.interruptible(), suppress(TimeoutError):
            best = best._replace(upper=_evident(source, target, clock))
            for found, sizes in (
                self._attempts((source, target), prior, clock) if best.upper > tol else ()
            ):
                if found.upper - found.lower < best.upper - best.lower:
                    best, proof = found, (found.grid, sizes[0], sizes[1])
                if self._is_close(best, tol) and sizes[0] >= source.points:
                    break
        at = best.contacts[0]
        return DichotomyDeficiency(
            lower=best.lower,
            upper=best.upper,
            witness=Loss(_witness(best, prior), parameters=source._axis),
            prior=labelled(np.array([at, 1 - at]) if prior is None else prior, source._axis),
            weighted=prior is not None,
            converged=self._is_close(best, tol),
            source=source,
            target=target,
            _proof=proof,
        )

    def _is_close(self, found: gap.Gap, tol: float) -> bool:
        return found.upper - found.lower <= max(tol, (self.rtol or 0) * found.lower)

    def _attempts(self, pair: Any, prior: Any, clock: Clock) -> Iterator[tuple[gap.Gap, Any]]:
        """Bounds on the dichotomies' own lattices, and then on ever finer ones."""
        ladder = [tuple(min(x.points * 4**i, MOST_POINTS) for x in pair) for i in range(8)]
        if clock.time_left < math.inf:
            ladder.insert(0, tuple(min(x.points, _ROUGH) for x in pair))
        for sizes in dict.fromkeys(ladder):
            at = None if prior is None else prior[0]
            yield gap.solve(*_brackets(pair, sizes, clock), at, clock), sizes

    def decide(
        self,
        source: Dichotomy,
        target: Dichotomy,
        tol: float | None,
        clock: Clock,
        known: Any = None,
    ) -> Verdict:
        if tol is not None:
            return self._within(source, target, self.tolerance(tol), clock)
        limit = _rounding(source, target)
        if known is not None and known.lower > limit:
            return Verdict(False, known)
        with clock.interruptible(), suppress(TimeoutError):
            for size in SIZES:
                holds = DominanceTest(size, clock).dominates(source._law, target._law)
                if holds is not None:
                    return Verdict(holds, known)
                known = self.solve(source, target, None, 1e-3, clock) if known is None else known
                if known.lower > limit:
                    return Verdict(False, known)
        if not clock.time_left:
            return Verdict(None, known, "Time ran out before dominance was decided.")
        caveat = (
            "The bounds cannot decide whether the source dominates the target: their curves come "
            "too close, or the question lies in unbounded tails. The deficiency is "
            f"{describe(known.lower, known.upper)}. Give tol to accept one that small."
        )
        return Verdict(None, known, caveat)

    def _within(self, source: Dichotomy, target: Dichotomy, tol: float, clock: Clock) -> Verdict:
        for goal in (max(tol, 1e-3), tol, tol / 100):
            found = self.solve(source, target, None, goal, clock)
            if (holds := verdict(found.lower, found.upper, tol)) is not None:
                return Verdict(holds, found)
            if not found.converged:
                break
        remedy = "another tol" if clock.time_left else "a longer time_limit"
        caveat = (
            f"The deficiency is {describe(found.lower, found.upper)}, which does not settle "
            f"whether it is within tol={tol:g}. Give {remedy}."
        )
        return Verdict(None, found, caveat)


@kind_for.register(Dichotomy)
def _kind(_: Dichotomy) -> type[Kind]:
    return Dichotomies
