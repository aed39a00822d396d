"""From cells to numbers, and how much rounding they have been through."""

import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from lp.numerics.types import Array
from transitions.core.margins import SIDES, along, is_whole, rounding
from transitions.io._options import option
from transitions.io._sheet import Sheet

_SPACES = " \u00a0\u202f\u2009'’"  # These group thousands under either decimal mark.
_RATIO = re.compile(r"\d{1,100}/[1-9]\d{0,99}")
TIGHT = 1e-6  # Sums of float32 are this close to 1.


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    # 007 is no number: it is a label, or the tail of a number that was split at its comma.
    whole = rf"(?:0|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+|[1-9]\d*)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+]?{digits}(?:[eE][-+]?\d+)?(?:\s?%)?|{_RATIO.pattern}", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", ",%" + _SPACES),
    ",": str.maketrans(",", ".", ".%" + _SPACES),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def _each(function: Callable[[str], object], cells: Array, dtype: type = bool) -> Array:
    return np.asarray(np.frompyfunc(function, 1, 1)(cells), dtype=dtype)


def _read(cells: Array, decimal: str) -> Array:
    def number(cell: str) -> float:
        return float(Fraction(cell) if "/" in cell else cell.translate(_PLAIN[decimal]) or "nan")

    return _each(number, cells, float)


def read_values(sheet: Sheet, decimal: str | None = None) -> Array:
    """The cells as floats, with NaN for a blank. One decimal mark must fit them all."""
    cells = sheet.cells
    fits = {mark: _each(x.fullmatch, cells) | (cells == "") for mark, x in _PATTERNS.items()}
    sheet.refuse(
        ~fits["."] & ~fits[","],
        ", which is not a number. Correct it, or delete a row or column of notes. Labels belong "
        "in one header row and the first column, with the top left cell empty or a name.",
    )
    if decimal:
        sheet.refuse(~fits[decimal], f", which is no number with {option('decimal', decimal)}.")
    marks = [decimal] if decimal else [mark for mark in fits if fits[mark].all()]
    if not marks:
        raise ValueError(
            f"{sheet.first(~fits[','])} but {sheet.first(~fits['.'])}. "
            "Use one decimal mark throughout."
        )
    readings = [_read(cells, mark) for mark in marks]
    values = _either(sheet, *readings) if readings[1:] else readings[0]
    sheet.refuse(values > 1e300, ", which is too large.")
    sheet.refuse(values < -TIGHT, ": a count or probability cannot be negative.")
    return np.maximum(np.where(_is_percentage(cells), values / 100, values), 0.0)


def _is_percentage(cells: Array) -> Array:
    return _each(lambda cell: cell.endswith("%"), cells)


def refuse_mixed_percentages(sheet: Sheet, values: Array) -> None:
    if (percent := _is_percentage(sheet.cells)).any():
        sheet.refuse(~percent & (values > 0), ", among percentages. Give all a % sign, or none.")


def _either(sheet: Sheet, with_point: Array, with_comma: Array) -> Array:
    """Cells such as 1.250 are thousands or decimals: harmless only if all scale alike."""
    filled = (with_comma > 0) & (with_comma < np.inf)
    differs = filled & (with_point != with_comma)
    ratios = with_point[filled] / with_comma[filled]
    if differs.any() and not np.allclose(ratios, ratios[0]):
        sheet.fail(
            differs,
            ", whose mark may separate thousands or decimals. Say which is the decimal mark: "
            f"{option('decimal', '.')} or {option('decimal', ',')}.",
        )
    return np.minimum(with_point, with_comma)


def read_ratios(cells: Array) -> Array | None:
    """The cells as Fractions, if each is an integer or is written like 1/3."""
    cells = np.where(cells == "", "0", cells)
    if all(cell.isdigit() or _RATIO.fullmatch(cell) for cell in cells.flat):
        return _each(Fraction, cells, object)
    return None


def sums_to(total: float, values: Array, side: str, *, rounded: bool = True) -> Array:
    """Which of the ``"rows"`` or ``"columns"`` sum to ``total``, 1 or 100.

    Shares are taken to have two decimals at least: 0.5 and 0.4 are a slip, not rounding.
    """
    shares = along(side, values) / total
    slack = rounding(shares, 2).sum(axis=1) if rounded and not is_whole(values) else 0
    return np.abs(shares.sum(axis=1) - 1) <= TIGHT + slack


def distribution_sides(values: Array) -> list[str]:
    """The sides that sum to 1: those that do so closely if any, else those within rounding."""
    for rounded in (False, True):
        sides = [s for s in SIDES if sums_to(1, values, s, rounded=rounded).all()]
        if sides:
            break
    return sides


def are_shares(values: Array) -> bool:
    """Whether the rows, or the columns, sum to 1 or to 100."""
    return any(sums_to(total, values, side).all() for total in (1, 100) for side in SIDES)
