"""Losses that need no knowledge of which corruption acted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lp.labels import eigenspaces
from lp.numerics.types import Array
from transitions.core import (
    EPSILON,
    LossLike,
    Shown,
    TooLargeError,
    Transition,
    are_rational,
    check_size,
    entries_of,
    fractions,
    frozen,
    html_view,
    inputs_of,
    is_symbolic,
    outputs_of,
    read_table,
    resolution,
    symbols_in,
)
from transitions.labels import _symbolic
from transitions.labels._ties import loss_or_zero_one
from transitions.learning import as_corruptions, face_value


@dataclass(frozen=True, eq=False, repr=False)
class Immunity(Shown):
    """The result of :func:`immunity`. It is true if the loss is immune.

    Attributes
    ----------
    holds : bool
        Whether every residual is 0, to within rounding, and every scale is positive.
    scales, offsets : array
        For each corruption, the a and b that bring a·L + b nearest to the expected loss.
    residuals : array
        For each corruption, the largest absolute entry of what is left.
    names : tuple
        The corruptions' keys, or their positions in a list.
    """

    holds: bool
    scales: Array
    offsets: Array
    residuals: Array
    names: tuple[Any, ...]

    def __bool__(self) -> bool:
        return self.holds

    def _text(self) -> str:
        return (
            f"Immunity(holds={self.holds}, least scale {self.scales.min():.4g}, "
            f"largest residual {round(float(self.residuals.max()), 12):.2g})"
        )

    def _repr_html_(self) -> str:
        columns = {"scale": self.scales, "offset": self.offsets, "residual": self.residuals}
        table = pd.DataFrame(columns, pd.Index(self.names, tupleize_cols=False))
        return html_view(self._text(), tables={"By corruption": table})


def immunity(loss: LossLike, corruptions: Any, *, reconstruction: Any = None) -> Immunity:
    """Test whether a loss can be minimised without knowing which of some corruptions acted.

    It can if L R T = a L + b for each corruption T, with numbers a > 0 and b that may depend on
    T. Then the noisy risk orders all predictors as the clean risk does.

    Parameters
    ----------
    loss : Loss
        ``loss[action, class]``.
    corruptions : Transition, or a list or dict of them
        With the same classes and observed labels.
    reconstruction : array, shape (classes, observed labels), optional
        The one fixed R, which need not be an inverse. By default nothing is corrected: a label
        that names a class is believed, and any other label is ignored.

    Returns
    -------
    Immunity
        True if the loss is immune.

    Examples
    --------
    >>> import transitions as tr
    >>> family = [tr.channels.symmetric(3, rate) for rate in (0.1, 0.3, 0.5)]
    >>> tr.labels.immunity(tr.Loss.zero_one(3), family)
    Immunity(holds=True, least scale 0.25, largest residual 0)
    >>> bool(tr.labels.immunity(tr.Loss.zero_one(3), tr.channels.pair_flips(3, 0.1)))
    False
    """
    names, family = _family(corruptions)
    L = loss_or_zero_one(loss, inputs_of(family[0])).matrix
    R = _fixed_reconstruction(reconstruction, family[0]).astype(float)
    unit = np.abs(L).max() or 1.0  # Its squares might overflow.
    L = L / unit
    centred, fits = L - L.mean(), []
    for T in family:
        expected = L @ R @ T.matrix[_order(T, family[0])]
        scale = (expected * centred).sum() / (centred**2).sum() if np.ptp(L) else 1.0
        offset = (expected - scale * L).mean()
        fits.append((scale, unit * offset, unit * np.abs(expected - scale * L - offset).max()))
    scales, offsets, residuals = map(frozen, np.array(fits).T)
    rounding = _rounding(R, family)
    holds = (residuals <= rounding * unit).all() and (scales > rounding).all()
    return Immunity(bool(holds), scales, offsets, residuals, names)


def immune_losses(corruptions: Any, *, reconstruction: Any = None) -> list[Array]:
    """Find the losses that can be minimised without knowing which of some corruptions acted.

    They come in spaces: the common left eigenspaces of the products R T whose eigenvalues are
    all positive. A loss whose rows lie in one space passes :func:`immunity`, and adding a constant
    to it changes no decision. In every immune loss, the differences of the rows lie in one space.

    Parameters
    ----------
    corruptions : Transition, or a list or dict of them
        With the same classes and observed labels. A symbol stands for all its values. The
        losses of a space are then immune for those values at which its eigenvalue is positive.
    reconstruction : array, shape (classes, observed labels), optional
        The one fixed R, as in :func:`immunity`.

    Returns
    -------
    list of arrays, shape (dimension, classes)
        The rows of each span one space, and the largest comes first. The list is empty if only
        constants are immune. For exact input the entries are Fractions, or sympy numbers where
        they are irrational.

    Examples
    --------
    >>> import transitions as tr
    >>> flips = tr.channels.binary_flips
    >>> [space.round(9) for space in tr.labels.immune_losses([flips(0.1, 0.3), flips(0.05, 0.15)])]
    [array([[ 1., -3.]])]
    >>> tr.labels.immune_losses([flips(0.1, 0.3), flips(0.2, 0.1)])
    []
    >>> import sympy
    >>> s = sympy.Symbol("s")
    >>> tr.labels.immune_losses(flips(s, 3 * s))
    [array([[Fraction(1, 1), Fraction(-3, 1)]], dtype=object)]
    """
    family = _family(corruptions)[1]
    R = _fixed_reconstruction(reconstruction, family[0])
    tables = [entries_of(T)[_order(T, family[0])] for T in family]
    expansions = [_expansion(R, T) for T in tables]
    matrices = [M for expansion in expansions for M in expansion.values()]
    k, what = len(R), "The search for immune losses"
    if exact := all(M.dtype == object for M in matrices):
        check_size(k * k * len(matrices) ** 2, what, "Give the corruptions as floats.", 40_000)
        spaces, rounding = _exact_eigenspaces(matrices), 0.0
    else:
        check_size(k * k * len(matrices), what, "Use fewer classes or corruptions.", 200_000)
        rounding = _rounding(R.astype(float), family)
        # The entries' own rounding, and that of the arithmetic on them.
        error = k**0.5 * max(map(resolution, family)) + 8 * k * EPSILON
        tol = error * float(np.abs(R).max())
        spaces = eigenspaces.in_floats([M.astype(float) for M in matrices], tol)
    found = []
    for basis, values in spaces:
        each = iter(values)
        scales = [sum(term * next(each) for term in expansion) for expansion in expansions]
        constant = len(basis) == 1 and np.ptp(basis) <= rounding**0.5
        positive = (_may_be_positive(a, T, rounding) for a, T in zip(scales, tables, strict=True))
        if not constant and all(positive):
            found.append(fractions(basis) if exact and are_rational(basis) else basis)
    return sorted(found, key=len, reverse=True)


def _family(corruptions: Any) -> tuple[tuple[Any, ...], list[Transition]]:
    """The keys or positions of the user's corruptions, and those. A nested list is one of them."""
    if isinstance(corruptions, list | tuple) and all(len(_shape(T)) == 2 for T in corruptions):
        if not corruptions:
            raise ValueError("corruptions is empty: it needs at least one Transition.")
        corruptions = dict(enumerate(corruptions))
    named = as_corruptions(corruptions)
    return (0,) if list(named) == [None] else tuple(named), list(named.values())


def _shape(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, Transition) else np.shape(value)


def _order(T: Transition, first: Transition) -> Array:
    return outputs_of(first).order_of(
        outputs_of(T), "the first corruption's outputs", "the others'"
    )


def _fixed_reconstruction(value: Any, first: Transition) -> Array:
    """The user's R, or the labels at face value. It holds Fractions if it is rational."""
    if value is None:
        if (believed := face_value(first)) is None:
            raise ValueError(
                "The observed labels do not name the classes, so give a reconstruction."
            )
        return fractions(believed.astype(int))
    table = read_table(value, "reconstruction")
    rows = inputs_of(first).order_of(table.rows, "the classes", "the rows of reconstruction")
    columns = outputs_of(first).order_of(
        table.columns, "the observed labels", "the columns of reconstruction"
    )
    R = table.values if table.rationals is None else fractions(table.rationals)
    return R[np.ix_(rows, columns)]


def _rounding(R: Array, family: list[Transition]) -> float:
    return float(64 * len(R) * max(resolution(T) for T in family) * np.abs(R).max())


def _expansion(R: Array, T: Array) -> dict[Any, Array]:
    """R T as Σ term · matrix, for independent functions of its symbols and matrices of numbers."""
    parts = _symbolic.coefficients(T) if symbols_in(T) else {1: T}
    if R.dtype == object and all(map(are_rational, parts.values())):
        return {term: _symbolic.product(R, fractions(M)) for term, M in parts.items()}
    return {term: R.astype(float) @ M.astype(float) for term, M in parts.items()}


def _exact_eigenspaces(matrices: list[Array]) -> list[eigenspaces.Eigenspace]:
    try:
        return eigenspaces.exactly(matrices)
    except eigenspaces.DegreeError as error:
        raise TooLargeError(
            f"The exact immune losses need roots of degree {error}, and the limit is "
            f"{eigenspaces.MOST_DEGREE}. Give the corruptions as floats: Transition(T.matrix)."
        ) from None


def _may_be_positive(scale: Any, T: Array, rounding: float) -> bool:
    if is_symbolic(scale):
        return not _symbolic.Signs(T).is_nonnegative((-scale).factor())
    return bool(scale > rounding)
