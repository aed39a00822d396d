"""The exact deficiency as a function of one symbol."""

from typing import Any

import numpy as np
import sympy

from lp.numerics.types import Array
from lp.parametric import Covering
from lp.parametric.roots import Span, negative_cell
from transitions.comparison._formula._display import brief
from transitions.comparison._formula._results import DeficiencyFormula, merged
from transitions.comparison._formula._sympy import number, read_number, read_table
from transitions.core import (
    AccuracyWarning,
    Axis,
    Run,
    Transition,
    TransitionLike,
    aligned,
    check_size,
    clipped,
    entries_of,
    exact_matrix,
    expressions,
    inputs_of,
    labelled,
    listing,
    outputs_of,
    symbolic_prior,
    symbols_in,
    warn,
)

_MAX_ROWS, _MAX_NONZEROS = 1000, 100_000  # of the linear program
_WRITING = 1.2  # the multiple of the time limit up to which pieces are still written out


def _checked_interval(interval: Any) -> tuple[Any, Span]:
    if not (
        isinstance(interval, tuple | list | sympy.Tuple)
        and len(interval) == 3
        and isinstance(interval[0], sympy.Symbol)
    ):
        raise ValueError(
            f"interval must be (symbol, low, high), with one sympy Symbol; got {interval!r:.60}."
        )
    t, low, high = interval
    span = Span(read_number(low, "The interval's low"), read_number(high, "The interval's high"))
    if not span.low < span.high:
        raise ValueError(
            f"The interval needs low < high; got {low} and {high}. At one point, use subs and "
            "deficiency(..., exact=True)."
        )
    if sympy.false in (t > low, t < high):
        raise ValueError(f"The assumptions on {t} rule out the interval. Use a plain Symbol.")
    return t, span


def _distributions(
    entries: Array, rows: Axis, columns: Axis, name: str, t: Any, span: Span
) -> Array:
    """The entries as functions of t, if none is negative anywhere on the span."""
    if others := sorted(map(str, symbols_in(entries) - {t})):
        if str(t) in others:
            raise ValueError(
                f"The {t} in {name} has other assumptions than the interval's {t}. Use one Symbol."
            )
        raise ValueError(
            f"A formula is in one symbol, here {t}, but {name} holds {listing(others)}. "
            "Give the others values with subs."
        )
    table = read_table(entries, t, name)
    for f, (i, j) in {f: place for place, f in np.ndenumerate(table)}.items():
        if cell := negative_cell(f, span):
            low, high = (brief(number(end)) for end in cell)
            raise ValueError(
                f"{name} is not stochastic for {t} between {low} and {high}, where its entry "
                f"{clipped(entries[i, j], 60)} in row {rows.keys[i]!r}, column "
                f"{columns.keys[j]!r} is negative. Narrow the interval."
            )
    return table


def _experiment(T: Transition, name: str, t: Any, span: Span) -> Array:
    entries = entries_of(T) if T.free_symbols else exact_matrix(T, name)
    return _distributions(entries, outputs_of(T), inputs_of(T), name, t, span)


def deficiency_formula(
    source: TransitionLike,
    target: TransitionLike,
    interval: tuple[Any, Any, Any],
    prior: Any = None,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> DeficiencyFormula:
    """The exact deficiency as a piecewise rational function of one symbol, with its proof.

    Parameters
    ----------
    source, target : Transition
        On the same parameters. Entries are rationals, or ratios of polynomials in the symbol with
        rational coefficients, and must be probabilities on the whole interval.
    interval : (Symbol, low, high)
        The ends are included. They are rationals or real algebraic numbers, not floats.
    prior : None, "uniform", vector, Series or dict
        None is the worst case. It may hold the symbol.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the pieces so far are returned with an
        :class:`AccuracyWarning`.
    progress : bool
        Count the bases on stderr during a long search.

    Returns
    -------
    DeficiencyFormula
        ``formula`` is a sympy Piecewise, and ``dominance`` the sympy set on which it is 0.
        Each of ``pieces`` has ``low``, ``high``, ``value``, ``garbling``, ``witness``, ``prior``
        and ``parts``. ``remaining`` lists the (low, high) that time left unsolved, and
        ``converged`` says that there are none. ``verify()`` proves the pieces, ``at(value)`` gives
        the :class:`Deficiency` at a rational, and ``to_latex()`` the formula for a paper. It also
        keeps ``symbol``, ``low``, ``high``, ``source``, ``target`` and ``prior``.

    Examples
    --------
    >>> import sympy, transitions as tr
    >>> t = sympy.Symbol("t")
    >>> one, two = (tr.channels.binomial(n, [0, t, 1]) for n in (1, 2))
    >>> f = tr.deficiency_formula(one, two, (t, 0, 1))
    >>> f
    Deficiency in t (worst case)
      t*(1 - t)  for 0 ≤ t ≤ 1
    The source dominates at t = 0, 1.
    >>> f.verify()
    True
    """
    with Run("deficiency_formula", time_limit, progress) as run:
        t, span = _checked_interval(interval)
        source, target = aligned({"source": source, "target": target})
        (n, k), m, axis = source.shape, target.shape[0], inputs_of(source)
        what = f"A formula for {n:,} source and {m:,} target outcomes and {k} parameters"
        remedy = "Merge outcomes with reduce(), or use deficiency at values of the symbol."
        check_size(n * m * k, what, remedy, _MAX_NONZEROS)
        check_size(n + m * k, f"{what}, in each column of its basis,", remedy, _MAX_ROWS)
        E, F = _experiment(source, "source", t, span), _experiment(target, "target", t, span)
        weights = None
        if prior is not None:
            prior = labelled(expressions(symbolic_prior(prior, axis, "prior")), axis)
            weights = _distributions(prior[:, None], axis, Axis(1), "prior", t, span)[:, 0]
        cover = Covering(E, F, weights, span, run)
        with run.interruptible():
            cover.search()
        pieces, gaps = [], [span]
        for proved, piece in merged(cover.proofs(), t, source, target):
            pieces.append(piece)
            gaps[-1:] = gaps[-1].without(proved)
            # Pieces of high degree take longer to write in sympy than to find.
            if time_limit is not None and run.elapsed > _WRITING * time_limit + 1:
                break
        remaining = tuple((number(low), number(high)) for low, high in gaps)
    if remaining:
        shown = ", ".join(f"({brief(low)}, {brief(high)})" for low, high in remaining[:4])
        warn(
            f"{run.cause}: there is no formula yet for {t} in {shown}"
            f"{', ...' * (len(remaining) > 4)}. The pieces are valid, and the result's "
            "`remaining` lists the rest.",
            AccuracyWarning,
        )
    low, high = (number(end) for end in span)
    return DeficiencyFormula(t, low, high, tuple(pieces), remaining, source, target, prior)
