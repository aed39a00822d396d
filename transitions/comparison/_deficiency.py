"""Deficiency, Le Cam's distance and dominance between two experiments."""

from collections.abc import Iterable, Mapping
from typing import Any

from transitions.comparison._finite import Finite
from transitions.comparison._kind import Kind, kind_for
from transitions.comparison._results import LeCamDistance
from transitions.core import AccuracyWarning, Bounded, Run, check_number, warn
from transitions.core.observed import observed_prior


def kind_of(experiments: Iterable[Any], *, rtol: Any = None, **options: Any) -> Kind:
    """The kind that takes these experiments, with those of the options that were given.

    Any other kind takes precedence over the finite one, and must read or refuse the tables.
    """
    kinds = {kind for x in experiments if (kind := kind_for(x)) is not None} or {Finite}
    if len(kinds) > 1:
        first, second = sorted(kind.name for kind in kinds)[:2]
        raise ValueError(f"{first.capitalize()} cannot be compared with {second}.")
    [kind] = kinds
    unset = {"method": "auto", "exact": False, "solver": None, "solver_options": None}
    if unknown := options.keys() - unset.keys():
        raise TypeError(f"There is no option {min(unknown)!r}.")
    given = {name: x for name, x in options.items() if x != unset[name]}
    if foreign := sorted(given.keys() - kind.accepts):
        raise ValueError(f"{foreign[0]} is an option for finite experiments, not for {kind.name}.")
    chosen = kind(**given)
    if rtol is not None:
        chosen.rtol = check_number(rtol, "rtol", 0, ends="()")
    return chosen


def checked(kind: Kind, named: Mapping[str, Any], prior: Any) -> tuple[list[Any], Any]:
    """As ``kind.checked``, but the prior may also be "observed"."""
    if isinstance(prior, str) and prior == "observed":
        prior = observed_prior(kind.checked(named, None)[0])
    return kind.checked(named, prior)


def _report(kind: Kind, results: list[Bounded], tol: float, run: Run) -> None:
    for result in results:
        if not result.converged:
            warn(kind.shortfall(result, tol, run.cause), AccuracyWarning)


def deficiency(
    source: Any,
    target: Any,
    prior: Any = None,
    *,
    method: str = "auto",
    tol: float | None = None,
    rtol: float | None = None,
    exact: bool = False,
    time_limit: float | None = None,
    solver: str | None = None,
    solver_options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Any:
    r"""The least error with which ``source`` can simulate ``target``.

    .. math:: \delta(E, F) = \min_G \max_\theta \mathrm{TV}(G E_\theta, F_\theta)

    over garblings G, or the average over θ if a prior is given. It is also the most by which the
    source's Bayes risk can exceed the target's, over losses in [0, 1].

    Parameters
    ----------
    source, target : Transition, Model or Dichotomy
        On the same parameters. ``method``, ``exact`` and ``solver`` are for Transitions.
    prior : None, "uniform", "observed", vector, Series or dict
        None is the worst case, and "observed" is the classes' shares of the counted items.
    method : {"auto", "closed_form", "cvxpy", "highs", "interior_point", "smoothed"}
        "auto" picks by shape and ``tol``, and tries another method if the bounds do not meet.
    tol : float, optional
        The absolute gap between the bounds at which to stop: 1e-8, or 1e-3 for Models.
    rtol : float, optional
        Stop once ``upper <= (1 + rtol) * lower``.
    exact : bool
        Return Fractions, with a certificate checked in rationals. The input must be rational.
    time_limit : float, optional
        Seconds, checked between iterations. When they run out, or on Ctrl-C, the bounds so far
        are returned with ``converged=False`` and an :class:`AccuracyWarning`.
    solver, solver_options : optional
        For ``method="cvxpy"``: the name of any installed solver, and a dict of its options.
    progress : bool
        Show the gap on stderr during a long solve.

    Returns
    -------
    Deficiency
        Or its like for Models and Dichotomies: ``value``, ``lower``, ``upper`` and their proof.

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    >>> d
    Deficiency 0.15 (worst case): the source cannot simulate the target with less error
    >>> [round(bound, 9) for bound in d.verify()]
    [0.15, 0.15]
    """
    options = {"method": method, "exact": exact, "solver": solver, "solver_options": solver_options}
    kind = kind_of([source, target], rtol=rtol, **options)
    with Run("deficiency", time_limit, progress) as run:
        (source, target), prior = checked(kind, {"source": source, "target": target}, prior)
        tol = kind.tolerance(tol)
        kind.admit(source, target, prior)
        result = kind.solve(source, target, prior, tol, run)
    _report(kind, [result], tol, run)
    return result


def le_cam_distance(
    a: Any,
    b: Any,
    prior: Any = None,
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: bool = True,
    **options: Any,
) -> LeCamDistance:
    """The larger of the deficiencies in the two directions.

    Parameters
    ----------
    a, b : Transition, Model or Dichotomy
        Experiments on the same parameters.
    prior, tol, time_limit, progress
        As in :func:`deficiency`. The two directions share the time.
    **options
        The other options of :func:`deficiency`.

    Returns
    -------
    LeCamDistance
        With both deficiencies.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.le_cam_distance(tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1))
    Le Cam distance 0.15: a simulates b with error 0.15, and b simulates a with error 0.05
    """
    kind = kind_of([a, b], **options)
    with Run("Le Cam distance", time_limit, progress) as run:
        (a, b), prior = checked(kind, {"a": a, "b": b}, prior)
        tol = kind.tolerance(tol)
        kind.admit(a, b, prior)
        kind.admit(b, a, prior)
        forward = kind.solve(a, b, prior, tol, run.share(0.5))
        backward = kind.solve(b, a, prior, tol, run)
    _report(kind, [forward, backward], tol, run)
    return LeCamDistance(forward, backward)


def dominates(
    source: Any,
    target: Any,
    *,
    tol: float | None = None,
    exact: bool = False,
    time_limit: float | None = None,
    progress: bool = True,
) -> bool | None:
    """Whether ``target`` is a garbling of ``source``: Blackwell's order.

    Parameters
    ----------
    source, target : Transition, Model or Dichotomy
        Experiments on the same parameters.
    tol : float, optional
        A deficiency that you accept as none. By default only rounding is accepted, and small
        rational tables are decided exactly.
    exact, time_limit, progress
        As in :func:`deficiency`.

    Returns
    -------
    bool or None
        False once some decision problem favours the target, and True once a garbling is proved
        to work. None, with a warning, if time or accuracy runs out before either.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.dominates(tr.channels.erasure(2, 0.2), tr.channels.symmetric(2, 0.1))
    True
    """
    with Run("dominates", time_limit, progress) as run:
        kind = kind_of([source, target], exact=exact)
        (source, target), _ = kind.checked({"source": source, "target": target}, None)
        kind.tolerance(tol)
        kind.admit(source, target, None)
        verdict = kind.decide(source, target, tol, run)
    if verdict.caveat:
        warn(verdict.caveat, AccuracyWarning)
    return verdict.holds
