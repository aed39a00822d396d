"""f-divergences between the columns of a transition: Σ_x q[x] f(p[x] / q[x]) for a convex f."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core._errors import check_size
from transitions.core._transition import TransitionLike, as_transition

_FAR = 2.0 ** (48 * np.arange(1, 5))  # ratios, from which a function's limits are read


def _kl(p: Array, q: Array) -> Array:
    from scipy.special import rel_entr

    # The differences sum to 0. Taking them off leaves no negative terms to cancel.
    return np.maximum(rel_entr(p, q) - (p - q), 0)


def _chi2(p: Array, q: Array) -> Array:
    return np.where(p == q, 0, (p - q) * ((p - q) / q))


def _hellinger(p: Array, q: Array) -> Array:
    return np.where(p == q, 0, (p - q) / (np.sqrt(p) + np.sqrt(q))) ** 2


_TERMS = {"kl": _kl, "tv": lambda p, q: np.abs(p - q) / 2, "hellinger": _hellinger, "chi2": _chi2}


def _value(f: Callable[[float], Any], t: float) -> float:
    try:
        return float(f(t))
    except OverflowError:
        return math.inf


def _limit(values: list[float], what: str) -> float:
    """The limit of a rising sequence whose steps vanish, shrink by one ratio, or do not shrink."""
    finite = [value for value in values if math.isfinite(value)]  # The last may overflow.
    steps = np.diff(finite)
    if len(steps) and steps[-1] <= 1e-12 * max(map(abs, finite)):
        return finite[-1]
    ratios = steps[1:] / steps[:-1]
    if math.inf in values or (len(ratios) and ratios[-1] >= 1 - 1e-9):
        return math.inf
    if len(ratios) == 2:
        first, second = finite[2:] + steps[1:] * ratios / (1 - ratios)
        if math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12 * abs(finite[0])):
            return float(second)
    raise ValueError(
        f"An outcome has probability 0, so the divergence needs the limit of {what}, and the "
        "values of f do not settle it. Smooth the experiment, so that it has no zeros."
    )


def _terms_of(f: Callable[[float], Any]) -> Callable[[Array, Array], Array]:
    """A user's f as a function of two probabilities, with its limits where one of them is 0."""
    grid = 2.0 ** np.arange(-8, 8.1, 0.5)
    slopes = np.diff([_value(f, t) for t in grid.tolist()]) / np.diff(grid)
    if (np.diff(slopes) < -1e-9 * (np.abs(slopes[1:]) + 1e-3)).any():
        raise ValueError("f is not convex, so it defines no divergence. Check its sign.")

    def terms(p: Array, q: Array) -> Array:
        p, q = np.broadcast_arrays(p, q)
        result, both = np.zeros(p.shape), (p > 0) & (q > 0)
        ratios, where = np.unique(p[both] / q[both], return_inverse=True)
        values = np.array([_value(f, t) for t in ratios.tolist()])
        if (bad := np.isnan(values) | (values == -np.inf)).any():
            raise ValueError(f"f gives {values[bad][0]} at the ratio {ratios[bad][0]:.6g}.")
        result[both] = q[both] * values[where]
        if (only := (q > 0) & ~both).any():
            result[only] = q[only] * _limit([_value(f, 1 / t) for t in _FAR], "f(t) at 0")
        if (only := (p > 0) & ~both).any():
            result[only] = p[only] * _limit([_value(f, t) / t for t in _FAR], "f(t)/t at ∞")
        return result

    return terms


def divergence(experiment: TransitionLike, f: str | Callable[[float], float]) -> pd.DataFrame:
    """The f-divergence of each parameter's distribution p from each other's, q: Σ q f(p / q).

    No garbling raises it. An outcome with p = 0 adds q f(0), and one with q = 0 adds p times the
    limit of f(t) / t. Either may be infinite.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
        What is observed.
    f : {"kl", "tv", "hellinger", "chi2"} or callable
        The Kullback–Leibler divergence Σ p ln(p / q), total variation ½ Σ abs(p − q), the squared
        Hellinger distance Σ (√p − √q)², or Σ (p − q)² / q. Or a convex function of one positive
        number, whose limits are read from its values at very small and very large ratios.

    Returns
    -------
    DataFrame, shape (parameters, parameters)
        The row gives p, and the column q.

    Examples
    --------
    >>> import transitions as tr
    >>> E = tr.Transition([[0.5, 1], [0.5, 0]], inputs=["fair", "two heads"])
    >>> tr.divergence(E, "kl")
                   fair  two heads
    fair       0.000000        inf
    two heads  0.693147        0.0
    >>> float(tr.divergence(E, lambda t: abs(t - 1) / 2).loc["fair", "two heads"].round(9))
    0.5
    """
    experiment = as_transition(experiment, "experiment")
    if not callable(f) and not (isinstance(f, str) and f in _TERMS):
        names = ", ".join(f'"{name}"' for name in _TERMS)
        raise ValueError(f"f must be one of {names}, or a convex function; got {f!r:.60}.")
    n, k = experiment.shape
    limit = 20_000_000 if callable(f) else 2_000_000_000
    check_size(max(n, 20) * k * k, "The table of divergences", "Use fewer parameters.", limit)
    columns = np.ascontiguousarray(experiment.matrix.T)
    with np.errstate(all="ignore"):
        terms = _terms_of(f) if callable(f) else _TERMS[f]
        table = np.array([terms(p, columns).sum(axis=1) for p in columns])
    return pd.DataFrame(table, experiment._in.index(), experiment._in.index())
