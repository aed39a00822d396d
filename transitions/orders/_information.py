"""The orders by mutual information: less noisy and more capable."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from lp.deficiency.certificate import garbling_error
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from lp.orders import information, pairs, search
from transitions.core import (
    Run,
    Transition,
    TransitionLike,
    aligned,
    check_number,
    check_size,
    inputs_of,
    labelled,
    operator_of,
)
from transitions.orders import precision
from transitions.orders._order import LEAST_TOL, TIME_LIMIT, Order, entries, garbling

_SPARE = 1e-6  # the share of the source's outcomes that an order between rationals must not need
_MOST_ENTRIES = 4_000_000


@dataclass(frozen=True, eq=False, repr=False)
class InformationOrder(Order):
    """An order that Blackwell's implies. ``cells`` counts the parts of the simplex examined."""

    cells: int = 0

    _unit = "nats"
    _curved: ClassVar[bool]  # whether it compares the informations' curvatures
    _search: ClassVar[Callable[..., search.Finding]]

    @staticmethod
    def _witness(joint: Array, source: Transition) -> Any:
        raise NotImplementedError

    def _joint(self) -> Array:
        raise NotImplementedError

    @classmethod
    def _decided(cls, source: Transition, target: Transition, tol: Any, clock: Clock) -> Self:
        (n, k), m = source.shape, target.shape[0]
        check_size(
            search.cell_entries(n, m, k),
            f"Each cell of the search, for {n:,} and {m:,} outcomes and {k:,} parameters,",
            "Merge outcomes or drop parameters, or try dominates, which implies this order.",
            _MOST_ENTRIES,
        )
        if strict := tol is None:
            rounding = information.continuity(precision.rounding(source, target), m)
            tol = max(LEAST_TOL, rounding * (1 + 1e-6))
        else:
            tol = check_number(tol, "tol", LEAST_TOL, 1)
        with clock.interruptible():
            G = garbling(source, target, None if strict else information.harmless(tol, m), clock)
            if G is not None:
                return cls(True, source, target, tol, simulation=G)
            found = cls._search(source.matrix, target.matrix, tol, clock)
            if found.holds and strict and cls._may_fail_by_less(source, target, tol, clock):
                return cls(None, source, target, tol, cells=found.cells)
            witness = None if found.joint is None else cls._witness(found.joint, source)
            return cls(found.holds, source, target, tol, witness, cells=found.cells)
        return cls(None, source, target, tol)

    @classmethod
    def _may_fail_by_less(
        cls, source: Transition, target: Transition, tol: float, clock: Clock
    ) -> bool:
        """Whether an order that holds to within ``tol`` is in doubt."""
        E, F = source.matrix, target.matrix
        errors = precision.rounding(source, target), precision.underflow(source, target)
        if precision.have_underflowed(source, target):
            return True
        if pairs.informs_more(E, F, *errors, curved=cls._curved):
            return True
        if not precision.are_small_and_rational(source, target):
            return False
        # Rationals may differ by less than their floats show, so the order must hold with room.
        erased = np.vstack([(1 - _SPARE) * E, np.full(E.shape[1], _SPARE)])
        return not cls._search(erased, F, tol, clock).holds

    def _gap(self) -> float:
        joint = self._joint()
        if abs(joint.sum() - 1) > 1e-12:
            raise ValueError("The witness does not sum to 1.")
        return information.gap(self.source.matrix, self.target.matrix, joint)

    def _bound(self) -> float:
        E, F = self.source.matrix, self.target.matrix
        if self.simulation is not None:
            error = garbling_error(operator_of(self.simulation), E, F, None)
            return information.continuity(error, len(F))
        repeated = type(self)._search(E, F, self.tol, Clock(), self.cells)
        return self.tol if repeated.holds else math.inf


class LessNoisy(InformationOrder):
    _relation = "Less noisy"
    _search = search.less_noisy
    _curved = True

    @staticmethod
    def _witness(joint: Array, source: Transition) -> pd.DataFrame:
        return pd.DataFrame(joint, pd.RangeIndex(2, name="U"), inputs_of(source).index())

    def _joint(self) -> Array:
        return entries(self.witness, (2, self.source.shape[1]))


class MoreCapable(InformationOrder):
    _relation = "More capable"
    _search = search.more_capable
    _curved = False

    @staticmethod
    def _witness(joint: Array, source: Transition) -> Array:
        return labelled(joint.sum(axis=0), inputs_of(source))

    def _joint(self) -> Array:
        return np.diag(entries(self.witness, self.source.shape[1:]))


def less_noisy(
    source: TransitionLike,
    target: TransitionLike,
    *,
    tol: float | None = None,
    time_limit: float | None = TIME_LIMIT,
    progress: bool = True,
) -> LessNoisy:
    """Whether the source tells at least as much as the target about anything behind the parameter.

    That is, I(U; X) ≥ I(U; Y) for every joint law of a variable U and the parameter, where X is
    the source's outcome and Y the target's. Blackwell's order implies it, and is tried first.

    Parameters
    ----------
    source, target : Transition
        With n and m outcomes, on the same k parameters. k²(n + m + k) may be up to 4,000,000.
    tol : float, optional
        In nats: True proves I(U; Y) ≤ I(U; X) + tol for every U and every prior. By default only
        rounding is accepted, and an order that may fail by less than 1e-10 is undecided.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the order is undecided, with an
        :class:`AccuracyWarning`. The search can take time exponential in k.
    progress : bool
        Count the cells on stderr during a long search.

    Returns
    -------
    Order
        ``holds`` is True, False or None, and ``bool()`` of None is an error. If False, ``witness``
        is a DataFrame with the joint law of a binary U (rows) and the parameter, under which
        I(U; Y) − I(U; X) is ``gap``. If Blackwell's order holds, ``simulation`` is the garbling.
        ``verify()`` checks the evidence.

    Examples
    --------
    >>> import transitions as tr
    >>> flipped = tr.channels.symmetric(2, 0.1)
    >>> tr.orders.less_noisy(tr.channels.erasure(2, 0.35), flipped)
    Less noisy: True, to within 1e-10 nats
    >>> tr.orders.less_noisy(tr.channels.erasure(2, 0.37), flipped).holds
    False
    """
    with Run("less noisy", time_limit, progress) as run:
        source, target = aligned({"source": source, "target": target})
        return LessNoisy._decided(source, target, tol, run)._reported(run)


def more_capable(
    source: TransitionLike,
    target: TransitionLike,
    *,
    tol: float | None = None,
    time_limit: float | None = TIME_LIMIT,
    progress: bool = True,
) -> MoreCapable:
    """Whether the source tells at least as much as the target about the parameter, under any prior.

    That is, I(θ; X) ≥ I(θ; Y) for every prior. :func:`less_noisy` implies it, and so does
    Blackwell's order, which is tried first.

    Parameters
    ----------
    source, target : Transition
        With n and m outcomes, on the same k parameters. k²(n + m + k) may be up to 4,000,000.
    tol : float, optional
        In nats: True proves I(θ; Y) ≤ I(θ; X) + tol for every prior. By default only rounding is
        accepted, as in :func:`less_noisy`.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the order is undecided, with an
        :class:`AccuracyWarning`. The search can take time exponential in k.
    progress : bool
        Count the cells on stderr during a long search.

    Returns
    -------
    Order
        As from :func:`less_noisy`, but ``witness`` is a prior, with the parameters' labels, under
        which the target's :func:`~transitions.mutual_information` is larger by ``gap``.

    Examples
    --------
    >>> import transitions as tr
    >>> answer = tr.orders.more_capable(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    >>> answer
    More capable: False, the target does better by 0.0215 nats on the witness
    >>> answer.witness.round(3)
    array([0.5, 0.5])
    """
    with Run("more capable", time_limit, progress) as run:
        source, target = aligned({"source": source, "target": target})
        return MoreCapable._decided(source, target, tol, run)._reported(run)
