"""The orders in which the inputs may be processed too: input-degraded, and Shannon's inclusion."""

from contextlib import suppress
from typing import Any, NamedTuple

import flint
import numpy as np
import pandas as pd

from lp.deficiency.certificate import total_variation
from lp.numerics import rational
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime
from lp.orders import hull, pairs
from transitions.core import (
    Run,
    Transition,
    TransitionLike,
    as_transition,
    check_number,
    check_size,
    indicator,
    inputs_of,
    operator_of,
    outputs_of,
    trusted,
)
from transitions.orders import precision
from transitions.orders._order import (
    LEAST_TOL,
    TIME_LIMIT,
    Order,
    entries,
    garbling,
    on_shared_outputs,
)

_MOST_ENTRIES = 1_000_000  # of a source, a target or a mixing, for input_degraded
_MOST_PRODUCTS = 1_000_000_000  # in trying every code
_MOST_ROWS = 2_500  # of the program over codes


class Code(NamedTuple):
    """With probability ``weight``, use ``after @ source @ before``."""

    weight: float
    before: Transition
    after: Transition


class _MixtureOrder(Order):
    _unit = "in total variation"

    def _best(self, payoff: Array) -> float:
        """The most that the source can earn."""
        raise NotImplementedError

    def _simulated(self) -> Array:
        raise NotImplementedError

    def _gap(self) -> float:
        payoff = entries(self.witness, self.target.shape)
        if payoff.max(axis=0).sum() > 1 + 1e-12:
            raise ValueError("The largest payoffs of the witness's columns sum to more than 1.")
        return float(np.sum(payoff * self.target.matrix) - self._best(payoff))

    def _bound(self) -> float:
        if self.simulation is None:
            raise ValueError("There is no simulation to check.")
        return float(total_variation(self._simulated(), self.target.matrix).max())


class InputDegraded(_MixtureOrder):
    _relation = "Input-degraded"

    def _best(self, payoff: Array) -> float:
        return (self.source.matrix.T @ payoff).max(axis=0).sum()

    def _simulated(self) -> Array:
        return self.source.matrix @ self.simulation.matrix


class Includes(_MixtureOrder):
    _relation = "Includes"

    def _best(self, payoff: Array) -> float:
        return hull.best_code(self.source.matrix, payoff, Clock())[0]

    def _simulated(self) -> Array:
        weights = np.array([code.weight for code in self.simulation])
        if weights.min() < 0 or abs(weights.sum() - 1) > 1e-12:
            raise ValueError("The weights of the simulation are not a distribution.")
        E = self.source.matrix
        return np.asarray(sum(w * (operator_of(B) @ (E @ A.matrix)) for w, A, B in self.simulation))


def _tolerance(tol: Any, source: Transition, target: Transition) -> float:
    if tol is None:
        return precision.rounding(source, target)
    return check_number(tol, "tol", LEAST_TOL, 1)


def _is_wider(source: Transition, target: Transition) -> bool:
    errors = precision.rounding(source, target), precision.underflow(source, target)
    return pairs.is_wider(source.matrix, target.matrix, *errors)


def _is_exact_mixture(atoms: list[Array], target: Array) -> bool:
    """Whether the rational target lies in the convex hull of these few atoms."""
    system = np.array([x.ravel() for x in (*atoms, target)]).T
    entries = list(map(rational.to_flint, system.flat))
    reduced, rank = flint.fmpq_mat(*system.shape, entries).rref()
    rows = reduced.tolist()[:rank]
    # The columns of every atom sum to 1, so the weights do too.
    return all(any(row[:-1]) and row[-1] >= 0 for row in rows)


def _is_beyond_doubt(M: Array, source: Transition, target: Transition) -> bool:
    """Whether a mixing that works to within rounding proves the input order."""
    if precision.are_small_and_rational(source, target):
        E, F = source.fractions, target.fractions
        return all(_is_exact_mixture(list(E.T[w > 0]), f) for w, f in zip(M.T, F.T, strict=True))
    E, F = source.matrix, target.matrix
    share, floor = 1 + precision.rounding(source, target), precision.underflow(source, target)
    above = F.max(axis=1) > share * E.max(axis=1) + floor
    below = E.min(axis=1) > share * F.min(axis=1) + floor
    return not (above | below).any()


def _payoff(values: Array, target: Transition) -> pd.DataFrame:
    return pd.DataFrame(values, outputs_of(target).index(), inputs_of(target).index())


def input_degraded(
    source: TransitionLike,
    target: TransitionLike,
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> InputDegraded:
    """Whether ``target`` is ``source @ M`` for some transition M.

    That is, whether every column of the target is a mixture of the source's columns.

    Parameters
    ----------
    source, target : Transition
        With the same outputs; their inputs may differ. Each, and M, may have 1,000,000 entries.
    tol : float, optional
        A total variation that you accept as none. By default only rounding is accepted, and an
        order that may fail by less is undecided.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the order is undecided, with an
        :class:`AccuracyWarning`.
    progress : bool
        Count the columns on stderr during a long run.

    Returns
    -------
    Order
        ``holds`` is True, False or None, and ``bool()`` of None is an error. If True,
        ``simulation`` is M. If False, ``witness`` is a DataFrame of payoffs in [0, 1], in the
        target's shape and zero but for one input. That input earns ``gap`` more than any of the
        source's would. ``verify()`` checks the evidence.

    Examples
    --------
    >>> import transitions as tr
    >>> answer = tr.orders.input_degraded([[0.9, 0.1], [0.1, 0.9]], [[0.7], [0.3]])
    >>> answer.holds, answer.simulation.matrix.ravel().round(6)
    (True, array([0.75, 0.25]))
    """
    with Run("input-degraded", time_limit, progress) as run:
        source, target = on_shared_outputs(source, target)
        (n, k), j = source.shape, target.shape[1]
        what = f"The input order, for {n:,} outputs and {k:,} and {j:,} inputs,"
        check_size(max(n * k, n * j, k * j), what, "Merge outputs or drop inputs.", _MOST_ENTRIES)
        strict, tol, run.total = tol is None, _tolerance(tol, source, target), j
        answer = InputDegraded(None, source, target, tol)
        with run.interruptible(), suppress(OutOfTime):
            holds, table = hull.input_degraded(source.matrix, target.matrix, tol, run)
            if holds and (not strict or _is_beyond_doubt(table, source, target)):
                M = trusted(table, inputs_of(target), inputs_of(source))
                answer = InputDegraded(True, source, target, tol, simulation=M)
            elif holds is False:
                answer = InputDegraded(False, source, target, tol, _payoff(table, target))
        return answer._reported(run)


def includes(
    source: TransitionLike,
    target: TransitionLike,
    *,
    tol: float | None = None,
    time_limit: float | None = TIME_LIMIT,
    progress: bool = True,
) -> Includes:
    """Whether ``target`` is a mixture of transitions ``after @ source @ before``: Shannon's order.

    Parameters
    ----------
    source, target : Transition
        Of any shapes (n, k) and (m, j), and with any labels. The target may have 2,500 entries,
        and the smaller of kʲ·nmj and mⁿ·nkj may be up to 10⁹, which allows two 7 × 7 tables.
    tol : float, optional
        A total variation that you accept as none. By default only rounding is accepted, and an
        order that may fail by less is undecided.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the order is undecided, with an
        :class:`AccuracyWarning`.
    progress : bool
        Show the distance on stderr during a long search.

    Returns
    -------
    Order
        ``holds`` is True, False or None, and ``bool()`` of None is an error. If True,
        ``simulation`` is a tuple of ``(weight, before, after)``. If False, ``witness`` is a
        DataFrame of payoffs in the target's shape, whose columns' largest entries sum to 1. On it
        the target earns ``gap`` more than any ``after @ source @ before``. ``verify()`` checks
        the evidence.

    Examples
    --------
    >>> import transitions as tr
    >>> a, b = tr.channels.binary_flips(0, 0.3), tr.channels.binary_flips(0.3, 0)
    >>> tr.dominates(a, b), tr.orders.includes(a, b).holds
    (False, True)
    """
    with Run("includes", time_limit, progress) as run:
        source, target = as_transition(source, "source"), as_transition(target, "target")
        remedy = "Merge outputs or drop inputs, or try dominates, which implies this order."
        what = f"Trying every code, for the shapes {source.shape} and {target.shape},"
        check_size(min(hull.code_work(source.shape, target.shape)), what, remedy, _MOST_PRODUCTS)
        check_size(target.shape[0] * target.shape[1], "The target", remedy, _MOST_ROWS)
        answer = Includes(None, source, target, _tolerance(tol, source, target))
        with run.interruptible(), suppress(OutOfTime):
            answer = _by_garbling(source, target, tol, run) or _by_codes(source, target, tol, run)
        return answer._reported(run)


def _by_garbling(source: Transition, target: Transition, tol: Any, clock: Clock) -> Includes | None:
    """Blackwell's order, with the inputs paired by label if they can be, and else by position."""
    mine, theirs = inputs_of(source), inputs_of(target)
    if mine.size != theirs.size:
        return None
    position = {key: i for i, key in enumerate(mine.keys)}
    order = np.arange(mine.size)
    if position.keys() == set(theirs.keys):
        order = np.array([position[key] for key in theirs.keys])
    paired = source @ (before := indicator(order, theirs, mine))
    if (G := garbling(paired, target, tol, clock)) is None:
        return None
    limit = _tolerance(tol, source, target)
    return Includes(True, source, target, limit, simulation=(Code(1.0, before, G),))


def _by_codes(source: Transition, target: Transition, tol: Any, clock: Clock) -> Includes:
    def code(maps: Any, weight: float) -> Code:
        encoder, decoder = map(np.array, maps)
        before = indicator(encoder, inputs_of(target), inputs_of(source))
        return Code(weight, before, indicator(decoder, outputs_of(source), outputs_of(target)))

    limit, rivals = _tolerance(tol, source, target), hull.Codes(source.matrix, clock)
    holds, weights, payoff = hull.contains(target.matrix, rivals, limit, clock)
    if weights is None:
        witness = None if payoff is None else _payoff(payoff, target)
        return Includes(holds, source, target, limit, witness)
    simulation = tuple(code(*x) for x in weights.items())
    if tol is None and precision.are_small_and_rational(source, target):
        atoms = [(after @ source @ before).fractions for _, before, after in simulation]
        holds = _is_exact_mixture(atoms, target.fractions)
    elif tol is None:
        holds = not _is_wider(source, target)
    return Includes(holds or None, source, target, limit, None, simulation if holds else None)
