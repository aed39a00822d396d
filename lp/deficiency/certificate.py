"""The two bounds on a deficiency, computed from a certificate alone.

E (n×k) is the source, F (m×k) the target and G (m×n) a garbling. The error of G bounds the
deficiency from above; the risk gap of a loss in [0, 1] bounds it from below. The formulas take
floats and object arrays of Fractions alike.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from lp.numerics.types import Array

BLOCK_ENTRIES = 2**17  # A block of floats that stays in the processor's cache.
_SPARSE = 0.03  # the share of non-zeros below which a product is quicker without the zeros


def blocks(n: int, width: int) -> list[slice]:
    """Slices of ``range(n)`` such that one slice by ``width`` is a block."""
    size = max(BLOCK_ENTRIES // width, 32)
    return [slice(start, start + size) for start in range(0, n, size)]


def merge_rows(T: Array, classes: Array, size: int | None = None) -> Array:
    """Add up the rows of each class 0, 1, ..., of which there may be ``size``, some empty."""
    merged = np.zeros((size or classes.max() + 1, *T.shape[1:]), dtype=T.dtype)
    np.add.at(merged, classes, T)
    return merged


def total_variation(P: Array, Q: Array) -> Array:
    """The distance between each column of P and the same column of Q."""
    return np.abs(P - Q).sum(axis=0) / 2


def are_distributions(M: Any, slack: float) -> Array:
    """Which columns of an array or a sparse array have no negative entry, and sum to 1."""
    return np.asarray(((M < 0).sum(axis=0) == 0) & (abs(M.sum(axis=0) - 1) <= slack))


def _is_sparse(T: Array) -> bool:
    is_large = T.size > BLOCK_ENTRIES and T.dtype != object
    return is_large and int(np.count_nonzero(T)) < _SPARSE * T.size


def garbling_error(G: Any, E: Array, F: Array, prior: Array | None) -> Any:
    """The error of G under a prior, or its largest error when there is none."""
    both_sparse = sparse.issparse(G) and _is_sparse(E)
    errors = total_variation((G @ sparse.csr_array(E)).toarray() if both_sparse else G @ E, F)
    return errors.max() if prior is None else errors @ prior


def _whole(M: Array) -> tuple[Array, int]:
    """Fractions as integers over one denominator, whose products need no reducing."""
    denominator = math.lcm(*{int(x.denominator) for x in M.flat})
    numerators = [int(x.numerator) * (denominator // int(x.denominator)) for x in M.flat]
    return np.array(numerators, dtype=object).reshape(M.shape), denominator


def bayes_risk(E: Array, loss: Array, prior: Array) -> Any:
    """Σ_x min_a Σ_θ prior[θ] loss[a,θ] E[x,θ]."""
    weighted, unit = loss * prior, None
    if E.dtype == object and all(isinstance(x, Fraction) for x in (*E.flat, *weighted.flat)):
        (E, first), (weighted, second) = _whole(E), _whole(weighted)
        unit = Fraction(1, first * second)
    parts = blocks(len(E), len(loss))
    if weighted.size > BLOCK_ENTRIES and _is_sparse(E):
        held, turned = sparse.csr_array(E), weighted.T.copy()
        return sum((held[rows] @ turned).min(axis=1).sum() for rows in parts)
    risk = sum((weighted @ E[rows].T).min(axis=0).sum() for rows in parts)
    return risk if unit is None else risk * unit


def risk_gap(E: Array, F: Array, loss: Array, prior: Array) -> Any:
    """How much more the source risks than the target.

    With one action for each of over 10,000 target outcomes, the target plays its own outcome.
    That can only lower the gap, is its best rule at the optimum, and saves an m×m product.
    """
    if len(loss) == len(F) > 10_000:
        return bayes_risk(E, loss, prior) - (loss * F).sum(axis=0) @ prior
    return bayes_risk(E, loss, prior) - bayes_risk(F, loss, prior)


def normalised(weights: Array) -> Array:
    """A solver's output as distributions down axis 0; where nothing is left, the uniform one."""
    clipped = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    totals = clipped.sum(axis=0)
    if not totals.all():
        clipped = clipped + (totals == 0)
        totals = clipped.sum(axis=0)
    return clipped / totals
