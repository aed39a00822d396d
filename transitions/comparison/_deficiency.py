"""Deficiency, Le Cam's distance and dominance between two experiments."""

import math
from collections.abc import Mapping
from typing import Any

from transitions.comparison import _solve
from transitions.comparison._results import TOLERANCE, Deficiency, LeCamDistance, describe
from transitions.core import (
    AccuracyWarning,
    TransitionLike,
    aligned,
    as_prior,
    check_choice,
    check_number,
    warn,
)

_METHODS = ("auto", "closed_form", "cvxpy", "highs", "interior_point", "smoothed")


def _solver_options(
    method: str, solver: str | None, options: Mapping[str, Any] | None
) -> dict[str, Any]:
    if solver is None and options is None:
        return {}
    if method != "cvxpy":
        raise ValueError('solver and solver_options are for method="cvxpy" alone.')
    if solver is not None:
        import cvxpy

        check_choice(str(solver).upper(), "solver", cvxpy.installed_solvers())
    return {"solver": solver, **(options or {})}


def deficiency(
    source: TransitionLike,
    target: TransitionLike,
    prior: Any = None,
    *,
    method: str = "auto",
    tol: float = TOLERANCE,
    exact: bool = False,
    time_limit: float | None = None,
    solver: str | None = None,
    solver_options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Deficiency:
    r"""The least error with which ``source`` can simulate ``target``.

    .. math:: \delta(E, F) = \min_G \max_\theta \mathrm{TV}(G E_\theta, F_\theta)

    over garblings G, or the average over θ if a prior is given. It is also the most by which the
    source's Bayes risk can exceed the target's, over losses in [0, 1].

    Parameters
    ----------
    source, target : Transition, shapes (n, k) and (m, k)
        Experiments on the same k parameters.
    prior : None, "uniform", vector, Series or dict
        None is the worst case.
    method : {"auto", "closed_form", "cvxpy", "highs", "interior_point", "smoothed"}
        "auto" picks by shape and ``tol``, and tries another method if the bounds do not meet.
    tol : float
        The absolute gap between the bounds at which to stop.
    exact : bool
        Return Fractions, with a certificate checked in rationals. The input must be rational.
    time_limit : float, optional
        Seconds, checked between iterations. When they run out, or on Ctrl-C, the bounds so far
        are returned with ``converged=False`` and an :class:`AccuracyWarning`.
    solver, solver_options : optional
        For ``method="cvxpy"``: the name of any installed solver, and a dict of its options.
    progress : bool
        Show the gap on stderr during a long solve.

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    >>> d
    Deficiency 0.15 (worst case): the source cannot simulate the target with less error
    >>> [round(bound, 9) for bound in d.verify()]
    [0.15, 0.15]
    """
    source, target = aligned({"source": source, "target": target})
    weights = None if prior is None else as_prior(prior, source._in, exact=exact)
    check_choice(method, "method", _METHODS[:2] if exact else _METHODS)
    if method == "closed_form" and (k := source.shape[1]) != 2:
        raise ValueError(f'method="closed_form" needs 2 parameters, not {k}. Use method="auto".')
    options = _solver_options(method, solver, solver_options)
    tol = check_number(tol, "tol", 0, ends="[)" if exact else "()")
    if time_limit is not None:
        time_limit = check_number(time_limit, "time_limit", 0, math.inf, "[]")

    bar = _solve.GapBar()
    search = _solve.start(
        source,
        target,
        weights,
        exact,
        tol=tol,
        time_limit=time_limit,
        report=bar if progress else None,
    )
    try:
        _solve.run(search, method, **options)
        cause = "The solver could get no closer" if search.time_left else "Time ran out"
    except KeyboardInterrupt:
        if _solve.just_started(search.started):
            raise
        cause = "Interrupted"
    finally:
        bar.close()
    if not search.converged:
        warn(
            f"{cause}: the deficiency is {describe(search.lower, search.upper)}, a gap of "
            f"{float(search.gap):.2g} where {search.tol:g} was asked for. The bounds are valid.",
            AccuracyWarning,
        )
    return _solve.result(search, source, target)


def le_cam_distance(
    a: TransitionLike, b: TransitionLike, prior: Any = None, **options: Any
) -> LeCamDistance:
    """The larger of the deficiencies in the two directions.

    ``options`` are those of :func:`deficiency`, and apply to each direction.

    >>> import transitions as tr
    >>> tr.le_cam_distance(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    Le Cam distance 0.15: a simulates b with error 0.15, and b simulates a with error 0.05
    """
    a, b = aligned({"a": a, "b": b})
    return LeCamDistance(deficiency(a, b, prior, **options), deficiency(b, a, prior, **options))


def dominates(
    source: TransitionLike, target: TransitionLike, *, tol: float | None = None, exact: bool = False
) -> bool:
    """Whether ``target`` is a garbling of ``source``: Blackwell's order.

    True once a garbling has error at most ``tol``, and false once a loss shows a risk gap above
    it. The default is 1e-8, or 8 times the epsilon of a coarser dtype; with ``exact`` it is 0.

    >>> import transitions as tr
    >>> tr.dominates(tr.channels.erasure(2, 0.2), tr.channels.symmetric(2, 0.1))
    True
    """
    source, target = aligned({"source": source, "target": target})
    limit = _solve.threshold(tol, exact, source, target)
    search = _solve.start(source, target, None, exact, threshold=limit)
    _solve.run(search)
    return _solve.verdict(search.lower, search.upper, limit)
