"""Left inverses of a corruption."""

from typing import Any

import numpy as np

from lp.types import Array
from transitions.core import (
    AccuracyWarning,
    LossLike,
    Transition,
    TransitionLike,
    as_loss,
    as_prior,
    as_transition,
    check_choice,
    check_size,
    inputs_of,
    outputs_of,
    read_table,
    resolution,
    warn,
)
from transitions.labels import _symbolic

METHODS = ("least_bound", "least_variance", "pinv")
_ILL_CONDITIONED = 1e4
_MAX_NONZEROS = 500_000


def reconstruction(
    corruption: TransitionLike,
    *,
    method: str = "least_bound",
    convex: bool = False,
    loss: LossLike = None,
    prior: Any = "uniform",
) -> Any:
    """A matrix R, of any sign, that undoes the corruption T: ``R @ T.matrix`` is the identity.

    A square T has one R. A tall T, as for missing or partial labels, has many.

    Parameters
    ----------
    corruption : Transition or sympy matrix, shape (observed labels, classes)
        From true to observed labels.
    method : {"least_bound", "least_variance", "pinv"}
        ``"least_bound"`` minimises the largest absolute column sum of R by linear programming,
        so it needs numbers; ties go to the least variance. ``"least_variance"`` minimises the
        variance of every corrected loss at once.
        ``"pinv"`` minimises the sum of squares of R: the pseudo-inverse.
    convex : bool
        Choose only among R whose columns sum to 1. These keep a canonical loss, such as softmax
        cross-entropy, convex.
    loss : Loss, optional
        Makes ``"least_bound"`` minimise the largest absolute entry of ``loss @ R`` instead.
    prior : "uniform" or distribution over the classes
        The frequencies under which the variance is taken.

    Returns
    -------
    array, shape (classes, observed labels)
        A sympy matrix if the corruption has sympy entries.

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
    """
    check_choice(method, "method", METHODS)
    if _symbolic.is_symbolic(corruption):
        T = _symbolic.as_stochastic(corruption, "corruption")
        return _symbolic_reconstruction(T, method, convex, loss, prior)
    return undo(as_transition(corruption, "corruption"), "corruption", method, convex, loss, prior)


def undo(
    corruption: Transition,
    name: str,
    method: str,
    convex: bool = False,
    loss: LossLike = None,
    prior: Any = "uniform",
) -> Array:
    """The reconstruction of the user's argument ``name``."""
    L = None if loss is None else as_loss(loss, inputs_of(corruption)).matrix
    weights = as_prior(prior, inputs_of(corruption), over="classes")
    check_reconstructible(corruption, name)
    T = corruption.matrix
    if T.shape[0] == T.shape[1]:
        return np.linalg.inv(T)
    R = _least_variance(T, weights) if method == "least_variance" else np.linalg.pinv(T, rtol=0)
    if method == "least_bound":
        optimal = _least_bound(T, L, convex, weights)
        R = R if optimal is None else _exactly_inverse(optimal, T, R)
    return _summing_to_one(R) if convex else R


def as_reconstruction(value: Any, corruption: Transition, *, inverse: bool) -> Array:
    """A user's own R, in the corruption's order; if ``inverse``, it must undo the corruption."""
    table = read_table(value, "reconstruction")
    rows = inputs_of(corruption).order_of(table.rows, "the classes", "the rows of reconstruction")
    columns = outputs_of(corruption).order_of(
        table.columns, "the observed labels", "the columns of reconstruction"
    )
    R = table.values[np.ix_(rows, columns)]
    residual = np.abs(R @ corruption.matrix - np.eye(len(R))).max()
    if inverse and residual > max(table.epsilon, resolution(corruption)) ** 0.5:
        raise ValueError(
            f"reconstruction @ corruption must be the identity, but is off by {residual:.2g}. "
            "Use reconstruction(corruption)."
        )
    return R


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


def _least_variance(T: Array, prior: Array) -> Array:
    # The floor takes the limit at a class of probability zero, which R must still recover.
    frequencies = T @ np.maximum(prior, 1e-12)
    scale = np.divide(1, np.sqrt(frequencies), out=np.zeros(len(T)), where=frequencies > 0)
    R = np.linalg.pinv(scale[:, None] * T, rtol=0) * scale
    return _exactly_inverse(R, T, R)


def _least_bound(T: Array, L: Array | None, convex: bool, prior: Array) -> Array | None:
    from lp import reconstruction as program

    remedy = 'Use method="least_variance".'
    check_size(program.nonzeros(T, L), "The least-bound program", remedy, _MAX_NONZEROS)
    scaled = None if L is None else L / (np.abs(L).max() or 1)
    R = program.least_bound(T, scaled, convex, T @ prior + 1e-6 / len(T))
    if R is None:
        warn("The least-bound program failed, so R is valid but not least.", AccuracyWarning)
    return R


def _exactly_inverse(R: Any, T: Any, inverse: Any) -> Any:
    """R less its residual, given any left inverse."""
    return R + (inverse - R @ T @ inverse)


def _summing_to_one(R: Any) -> Any:
    """The nearest left inverse whose columns sum to 1: the shift vanishes on T, as 1ᵀT = 1ᵀ."""
    k, c = R.shape
    return R + (np.ones((k, c), dtype=int) - np.ones((k, k), dtype=int) @ R) / k


def _symbolic_reconstruction(T: Any, method: str, convex: bool, loss: Any, prior: Any) -> Any:
    import sympy

    if (found := T.rank(simplify=True)) < T.cols:
        raise _singular("corruption", found, T.cols)
    if T.is_square:
        return _symbolic.tidy(T.inv())
    weighted, tiny = T.T, sympy.Dummy()
    if method == "least_variance":
        frequencies = T @ _symbolic.as_distribution(prior, T.cols).applyfunc(lambda p: p or tiny)
        weighted = T.T @ sympy.diag(*(1 / d if d else 0 for d in frequencies))
    R = _symbolic.tidy(_symbolic.tidy(weighted @ T).inv() @ weighted).subs(tiny, 0)
    if method == "least_bound":
        if T.free_symbols or getattr(loss, "free_symbols", None):
            raise ValueError(
                'method="least_bound" solves a linear program, which needs numbers. With symbols '
                'use method="least_variance" or "pinv".'
            )
        numeric = as_transition(T, "corruption")
        optimal = reconstruction(numeric, convex=convex, loss=loss, prior=prior)
        R = _exactly_inverse(_symbolic.rounded(optimal), T, R)
    return _symbolic.tidy(_summing_to_one(R) if convex else R)
