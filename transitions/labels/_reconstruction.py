"""Left inverses of a corruption."""

from typing import Any

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    as_loss,
    as_prior,
    as_transition,
    check_choice,
    check_flag,
    check_size,
    exact_matrix,
    fractions,
    inputs_of,
    resolution,
    symbolic_prior,
    symbols_in,
    tidied,
    warn,
)
from transitions.labels import _symbolic

METHODS = ("least_bound", "least_variance", "pinv", None)
_ILL_CONDITIONED = 1e4
_MAX_NONZEROS = 500_000
_MAX_EXACT = 40_000  # entries, whose inverse has thousands of digits in each


def reconstruction(
    corruption: TransitionLike,
    *,
    method: str | None = None,
    convex: bool = False,
    loss: LossLike = None,
    prior: Any = "uniform",
    exact: bool = False,
    time_limit: float | None = None,
    progress: bool = True,
) -> Any:
    """A matrix R, of any sign, that undoes the corruption T: ``R @ T.matrix`` is the identity.

    A square T has one R. A tall T, as for missing or partial labels, has many.

    Parameters
    ----------
    corruption : Transition or sympy matrix, shape (observed labels, classes)
        From true to observed labels.
    method : {"least_bound", "least_variance", "pinv"}, optional
        ``"least_bound"`` minimises the largest absolute column sum of R by linear programming,
        so it needs numbers; ties go to the least variance. ``"least_variance"`` minimises the
        variance of every corrected loss at once.
        ``"pinv"`` minimises the sum of squares of R: the pseudo-inverse. The default is
        ``"least_bound"``, or ``"least_variance"`` if there are symbols or the program would have
        over 500,000 entries.
    convex : bool
        Choose only among R whose columns sum to 1. These keep a canonical loss, such as softmax
        cross-entropy, convex.
    loss : Loss, optional
        Makes ``"least_bound"`` minimise the largest absolute entry of ``loss @ R`` instead.
    prior : "uniform" or distribution over the classes
        The frequencies under which the variance is taken.
    exact : bool
        Work in rationals, which the corruption must be. R is then an inverse exactly, although
        its bound is least only to within rounding.
    time_limit : float, optional
        Seconds for the linear program. Past them the result is valid but not least, with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    array, shape (classes, observed labels)
        Of Fractions if ``exact``. A sympy matrix if the corruption is one, or holds symbols.

    Raises
    ------
    ValueError
        If the corruption cannot be undone. One that nearly cannot gives an AccuracyWarning.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.reconstruction(tr.channels.binary_flips(0.1, 0.4))
    array([[ 1.2, -0.8],
           [-0.2,  1.8]])
    >>> from fractions import Fraction
    >>> tr.reconstruction(tr.channels.symmetric(3, Fraction(1, 5)), exact=True)[0]
    array([Fraction(9, 7), Fraction(-1, 7), Fraction(-1, 7)], dtype=object)
    """
    check_choice(method, "method", METHODS)
    convex, exact = check_flag(convex, "convex"), check_flag(exact, "exact")
    T = as_transition(corruption, "corruption")
    classes = inputs_of(T)
    with Run("reconstruction", time_limit, progress) as run:
        if _symbolic.wants_sympy(corruption):
            entries = _symbolic.corruption_entries(corruption, T)
            L = None if loss is None else _symbolic.loss_entries(loss, classes)
            weights = symbolic_prior(prior, classes, "prior", over="classes")
            return _symbolic.as_sympy(
                tidied(_undo_exactly(entries, method, convex, L, weights, run))
            )
        if not exact:
            return undo(T, "corruption", method, convex, loss, prior, run)
        check_size(T.shape[0] * T.shape[1], "An exact inverse", "Use floats.", _MAX_EXACT)
        L = None if loss is None else as_loss(loss, classes).matrix
        weights = as_prior(prior, classes, exact=True, over="classes")
        entries = exact_matrix(T, "corruption")
        return fractions(_undo_exactly(entries, method, convex, L, weights, run))


def undo(
    corruption: Transition,
    name: str,
    method: str | None,
    convex: bool = False,
    loss: LossLike = None,
    prior: Any = "uniform",
    clock: Clock | None = None,
) -> Array:
    """The reconstruction of the user's argument ``name``, in floats."""
    L = None if loss is None else as_loss(loss, inputs_of(corruption)).matrix
    weights = as_prior(prior, inputs_of(corruption), over="classes")
    check_reconstructible(corruption, name)
    T = corruption.matrix
    if T.shape[0] == T.shape[1]:
        return np.linalg.inv(T)
    method = _chosen(method, T, L)
    R = least_variance(T, weights) if method == "least_variance" else np.linalg.pinv(T, rtol=0)
    if method == "least_bound":
        optimal = _least_bound(T, L, convex, weights, clock or Clock())
        R = R if optimal is None else _exactly_inverse(optimal, T, R)
    return _summing_to_one(R) if convex else R


def _undo_exactly(
    T: Array, method: str | None, convex: bool, L: Array | None, prior: Array, clock: Clock
) -> Array:
    """As ``undo``, for Fractions or expressions."""
    if (found := _symbolic.rank(T)) < T.shape[1]:
        raise _singular("corruption", found, T.shape[1])
    if T.shape[0] == T.shape[1]:
        return _symbolic.inverse(T)
    method = _chosen(method, T, L, prior)
    if method == "least_variance":
        R = _symbolic.least_variance(T, prior)
    else:
        R = _symbolic.weighted_inverse(T, fractions(np.ones(len(T), dtype=int)))
    if method == "least_bound":
        L = None if L is None else L.astype(float)
        optimal = _least_bound(T.astype(float), L, convex, prior.astype(float), clock)
        R = R if optimal is None else _symbolic.nearest_inverse(optimal, T, R)
    return _summing_to_one(R) if convex else R


def _chosen(method: str | None, T: Array, L: Array | None, *others: Array) -> str:
    """The method. The linear program is refused if it was asked for and cannot be had."""
    if method not in (None, "least_bound"):
        return str(method)
    from lp.labels.reconstruction import nonzeros

    symbolic = any(symbols_in(M) for M in (T, L, *others) if M is not None)
    if method is None:
        return "least_variance" if symbolic or nonzeros(T, L) > _MAX_NONZEROS else "least_bound"
    remedy = 'Use method="least_variance".'
    if symbolic:
        raise ValueError(f'method="least_bound" is a linear program, which needs numbers. {remedy}')
    check_size(nonzeros(T, L), "The least-bound program", remedy, _MAX_NONZEROS)
    return method


def rank(corruption: Transition) -> tuple[int, float]:
    """The rank, as far as the corruption's dtype resolves it, and the condition number."""
    s = np.linalg.svd(corruption.matrix, compute_uv=False)
    kept = s[s > s[0] * resolution(corruption) * max(8, len(s))]
    return len(kept), float(kept[0] / kept[-1])


def check_reconstructible(corruption: Transition, name: str) -> None:
    """Refuse a corruption that cannot be undone, and warn of one that nearly cannot."""
    found, condition = rank(corruption)
    if found < corruption.shape[1]:
        raise _singular(name, found, corruption.shape[1])
    if condition > _ILL_CONDITIONED:
        warn(
            f"{name} is nearly singular (condition number {condition:.2g}): undoing it magnifies "
            "sampling noise and any error in its entries about that much.",
            AccuracyWarning,
        )


def _singular(name: str, found: int, classes: int) -> ValueError:
    return ValueError(
        f"{name} cannot be undone: it has rank {found} but {classes} classes, so different "
        "mixtures of classes give the same labels. Merge the classes that it confuses, or add "
        "labels that tell them apart."
    )


def least_variance(T: Array, prior: Array) -> Array:
    # The floor takes the limit at a class of probability zero, which R must still recover.
    frequencies = T @ np.maximum(prior, 1e-12)
    scale = np.divide(1, np.sqrt(frequencies), out=np.zeros(len(T)), where=frequencies > 0)
    R = np.linalg.pinv(scale[:, None] * T, rtol=0) * scale
    return _exactly_inverse(R, T, R)


def _least_bound(
    T: Array, L: Array | None, convex: bool, prior: Array, clock: Clock
) -> Array | None:
    from lp.labels import reconstruction as program

    scaled = None if L is None else L / (np.abs(L).max() or 1)
    R = program.least_bound(T, scaled, convex, T @ prior + 1e-6 / len(T), clock)
    if R is None:
        cause = "failed" if clock.time_left else "ran out of time"
        warn(f"The least-bound program {cause}, so R is valid but not least.", AccuracyWarning)
    return R


def _exactly_inverse(R: Array, T: Array, inverse: Array) -> Array:
    """R less its residual, given any left inverse."""
    return R + (inverse - R @ T @ inverse)


def _summing_to_one(R: Array) -> Array:
    """The nearest left inverse whose columns sum to 1: the shift vanishes on T, as 1ᵀT = 1ᵀ."""
    return R + (1 - R.sum(axis=0)) / len(R)
