"""Polynomial models in the Bernstein basis of a cell.

The basis functions are non-negative and sum to 1, so a vector of polynomials is everywhere an
average of its coefficient vectors, and its norm is at most the largest of theirs. Applied to the
residual GE − F, that bound sees the cancellation between the two models.

Coefficients are arrays with an axis for each parameter, and a last one for the outcome.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import flint
import numpy as np
from scipy import special

from lp.models.cells import Bends, corners
from lp.numerics.rational import to_flint, to_fraction
from lp.numerics.types import Array

Monomials = dict[tuple[int, ...], Fraction]

_BATCH = 2**19  # coefficients of all the cells that are worked on together
LARGEST_NORM = 2**10  # of a coefficient vector. Any larger would magnify rounding.
_DEEPEST = 150  # halvings of one cell


class PolynomialClaim(NamedTuple):
    """Bounds on a deficiency between polynomial models, with all that a rational check needs."""

    symbols: tuple[str, ...]
    box: tuple[tuple[Fraction, Fraction], ...]
    source: list[Monomials]
    target: list[Monomials]
    source_outcomes: tuple[Hashable, ...]
    target_outcomes: tuple[Hashable, ...]
    garbling: Array
    splits: list[int]  # as ``subdivision`` gives them; empty under a prior
    atoms: Array
    prior: Array
    loss: Array
    weighted: bool
    lower: float
    upper: float


def variables(d: int) -> tuple[Any, ...]:
    """The parameters, as polynomials with rational coefficients."""
    return tuple(flint.fmpq_mpoly_ctx.get(("t", d), "lex").gens())


def monomials(polynomial: Any) -> Monomials:
    return {tuple(map(int, key)): to_fraction(x) for key, x in polynomial.to_dict().items()}


def polynomial(terms: Monomials, variables: Sequence[Any]) -> Any:
    """The reverse, in these polynomials for the parameters."""
    products = (to_flint(x) * math.prod(map(pow, variables, key)) for key, x in terms.items())
    return sum(products, 0 * variables[0])


def values(polynomials: Sequence[Any], points: Sequence[Sequence[Fraction]]) -> Array:
    """Fractions, by polynomial and point."""
    exact = [list(map(to_flint, point)) for point in points]
    return np.array([[to_fraction(p(*x)) for x in exact] for p in polynomials], dtype=object)


def coefficients(polynomials: Sequence[Any], box: Array, degrees: Sequence[int]) -> Array:
    """On the whole box. They are worked out in rationals, and rounded once."""
    table = np.zeros((*(degree + 1 for degree in degrees), len(polynomials)), dtype=object)
    for outcome, polynomial in enumerate(polynomials):
        for exponents, coefficient in polynomial.to_dict().items():
            table[(*map(int, exponents), outcome)] = coefficient
    for axis, (degree, ends) in enumerate(zip(degrees, box.tolist(), strict=True)):
        rows = np.moveaxis(table, axis, 0)
        held = flint.fmpq_mat(degree + 1, rows.size // (degree + 1), rows.ravel().tolist())
        changed = np.array((_of_powers(degree, *ends) * held).entries(), dtype=object)
        table = np.moveaxis(changed.reshape(rows.shape), 0, axis)
    return np.reshape([_rounded(x) for x in table.flat], table.shape)


def _rounded(x: Any) -> float:
    numerator, denominator = int(x.p), int(x.q)
    return numerator / denominator if abs(numerator) >> 900 < denominator else math.inf


def _of_powers(degree: int, low: float, high: float) -> Any:
    """Coefficient i of θᵏ is the mean product of k numbers from i highs and the rest lows."""
    a, b = (flint.fmpq_poly([1, to_flint(Fraction(end))]) for end in (low, high))
    products = [a ** (degree - i) * b**i for i in range(degree + 1)]
    return flint.fmpq_mat(
        [[row[k] / math.comb(degree, k) for k in range(degree + 1)] for row in products]
    )


def largest_norm(whole: Array) -> float:
    return float(np.abs(whole).sum(axis=-1).max())


def _in_unit_box(points: Array, box: Array) -> Array:
    return np.asarray((points - box[:, 0]) / (box[:, 1] - box[:, 0]))


def evaluated(whole: Array, box: Array, points: Array) -> Array:
    """In floats, by outcome and point."""
    # Measured from its own end, a point near the top of the box keeps its digits.
    ups, downs = _in_unit_box(points, box), _in_unit_box(points, box[:, ::-1])
    found = whole.reshape(1, -1)
    for size, up, down in zip(whole.shape, ups.T, downs.T, strict=False):
        k = np.arange(size)
        basis = special.binom(size - 1, k) * up[:, None] ** k * down[:, None] ** k[::-1]
        found = (basis[:, None] @ found.reshape(len(found), size, -1))[:, 0]
    return found.T


def _batches(whole: Array, low: Array, high: Array) -> Iterator[Array]:
    """The coefficients on a few cells of the unit box at a time."""
    size = max(_BATCH // (whole.size + max(whole.shape[:-1]) ** 2), 1)
    for start in range(0, len(low), size):
        yield restricted(whole, low[start : start + size], high[start : start + size])


def bends(whole: Array, box: Array, low: Array, high: Array) -> Bends:
    """For polynomials that are probabilities. The coefficients of a derivative are differences."""
    found = []
    for local in _batches(whole, _in_unit_box(low, box), _in_unit_box(high, box)):
        by_axis, grid = [], tuple(range(1, local.ndim - 1))
        least = local.min(axis=grid).clip(0)
        for axis in grid:
            degree = local.shape[axis] - 1
            slopes = degree * np.abs(np.diff(local, 1, axis))
            curvatures = degree * (degree - 1) * np.abs(np.diff(local, 2, axis))
            step, sag = (x.sum(axis=-1).max(axis=grid, initial=0) for x in (slopes, curvatures))
            steps = slopes.max(axis=grid, initial=0)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                chi_squared = np.where(steps > 0, steps**2 / least, 0).sum(axis=1)
            by_axis.append([step / 2, sag / 16, np.log1p(chi_squared)])
        found.append(np.moveaxis(np.array(by_axis), 0, -1))
    step, sag, divergence = np.concatenate(found, axis=1)
    return Bends(np.minimum(step, 1), np.minimum(sag, 1), divergence)


def _up_to(degree: int, t: Array) -> Array:
    """For each t, de Casteljau's matrix from the coefficients on [0, 1] to those on [0, t]."""
    k = np.arange(degree + 1)
    taken, left = t[:, None] ** k, (1 - t[:, None]) ** k
    return special.binom(k[:, None], k) * taken[:, None] * left[:, (k[:, None] - k).clip(0)]


def restricted(whole: Array, low: Array, high: Array) -> Array:
    """The coefficients on each cell of the unit box, along a new first axis."""
    found = whole[None]
    for axis, (start, end) in enumerate(zip(low.T, high.T, strict=True), 1):
        degree = found.shape[axis] - 1
        kept = np.divide(end - start, end, out=np.zeros(len(end)), where=end > 0)
        matrices = _up_to(degree, kept)[:, ::-1, ::-1] @ _up_to(degree, end)
        rows = np.moveaxis(found, axis, 1)
        changed = matrices @ rows.reshape(len(rows), degree + 1, -1)
        found = np.moveaxis(changed.reshape(len(low), *rows.shape[1:]), 1, axis)
    return found


def _measured(residual: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """On each cell: the bound, the largest error at a corner, and how far each axis bends."""
    d, found = low.shape[1], []
    ends = corners(np.zeros((1, d), int), np.full((1, d), -1))[0].T
    for local in _batches(residual, low, high):
        norms = np.abs(local).sum(axis=-1) / 2
        bent = [
            np.abs(np.diff(local, 2, axis)).sum(axis=-1).reshape(len(local), -1).max(1, initial=0)
            * local.shape[axis] ** 2
            for axis in range(1, d + 1)
        ]
        tops = norms.reshape(len(local), -1).max(axis=1), norms[:, *ends].max(axis=1)
        found.append(np.column_stack([*tops, *bent]))
    table = np.concatenate(found)
    return table[:, 0], table[:, 1], table[:, 2:]


def excess(residual: Array, box: Array, low: Array, high: Array) -> Array:
    """How far the error can pass its largest corner, put on the axis that bends the most."""
    bound, corner, bent = _measured(residual, _in_unit_box(low, box), _in_unit_box(high, box))
    return (bound - corner)[:, None] * (np.arange(len(box)) == bent.argmax(axis=1)[:, None])


def subdivision(residual: Array, level: float) -> list[int]:
    """Halve the box until no cell's bound passes the level.

    The tree is listed in preorder: the axis that is halved, then the lower half, then the upper.
    A cell that is not halved is −1.
    """
    d = residual.ndim - 1
    splits, waiting = [], [(np.zeros((1, d)), np.ones((1, d)), 0)]
    while waiting:
        low, high, depth = waiting.pop()
        [bound], [corner], [bent] = _measured(residual, low, high)
        if bound <= level:
            splits.append(-1)
            continue
        if corner > level or depth == _DEEPEST:
            raise ValueError(f"The garbling's error is not shown to be at most {level}.")
        splits.append(int(bent.argmax()))
        cut_low, cut_high = (
            np.where(np.arange(d) == splits[-1], (low + high) / 2, x) for x in (low, high)
        )
        waiting += [(cut_low, high, depth + 1), (low, cut_high, depth + 1)]
    return splits
