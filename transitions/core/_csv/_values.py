"""From cells to numbers, and how much rounding they have been through."""

import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from lp.types import Array
from transitions.core._csv._sheet import Sheet, along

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
        return float(Fraction(cell) if "/" in cell else cell.translate(_PLAIN[decimal]))

    return _each(number, cells, float)


def read_values(sheet: Sheet) -> Array:
    """The cells as floats. One decimal mark must fit them all."""
    cells = sheet.cells
    sheet.refuse(cells == "", ". Write 0 if that is meant, and keep to one header row.")
    point, comma = (_each(pattern.fullmatch, cells) for pattern in _PATTERNS.values())
    sheet.refuse(
        ~point & ~comma,
        ", which is not a number. Correct it, or delete a row or column of notes. Labels belong "
        "in one header row and the first column, with the top left cell empty or a name.",
    )
    if not (point.all() or comma.all()):
        raise ValueError(
            f"{sheet.first(~comma)} but {sheet.first(~point)}. Use one decimal mark throughout."
        )
    values = _read(cells, "." if point.all() else ",")
    if point.all() and comma.all():
        values = _either(sheet, values, _read(cells, ","))
    sheet.refuse(np.isinf(values) | (values > 1e300), ", which is too large.")
    sheet.refuse(values < -TIGHT, ": a count or probability cannot be negative.")
    if (percent := _each(lambda cell: cell.endswith("%"), cells)).any():
        sheet.refuse(~percent & (values != 0), ", among percentages. Give all a % sign, or none.")
        values = values / 100
    return np.maximum(values, 0.0)


def _either(sheet: Sheet, with_point: Array, with_comma: Array) -> Array:
    """Cells such as 1.250 are thousands or decimals: harmless only if all scale alike."""
    differs = with_point != with_comma
    ratios = with_point[with_comma != 0] / with_comma[with_comma != 0] if differs.any() else []
    if len(ratios) and not np.allclose(ratios, ratios[0]):
        sheet.fail(
            differs,
            ", whose mark may separate thousands or decimals. Save the numbers without "
            "thousands separators; if it is a decimal, add a 0 to its end.",
        )
    return np.minimum(with_point, with_comma)


def read_ratios(cells: Array) -> Array | None:
    """The cells as Fractions, if each is an integer or is written like 1/3."""
    if all(cell.isdigit() or _RATIO.fullmatch(cell) for cell in cells.flat):
        return _each(Fraction, cells, object)
    return None


def is_whole(values: Array) -> bool:
    return bool((values % 1 == 0).all())


def rounding(values: Array, least: int) -> Array:
    """How far each value may have been rounded, to ``least`` or more decimals or digits."""
    positive = np.where(values > 1e-200, values, 1e-200)
    error = np.zeros(values.shape)
    for scale in (1.0, 10.0 ** np.minimum(np.ceil(np.log10(positive)), 0)):
        for digits in range(least, 8):
            units = np.minimum(values / scale, 1e15) * 10**digits
            if np.abs(units - units.round()).max() < 1e-6:
                error = np.maximum(error, scale * 10.0**-digits / 2)
                break
    return error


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
        sides = [s for s in ("rows", "columns") if sums_to(1, values, s, rounded=rounded).all()]
        if sides:
            break
    return sides
