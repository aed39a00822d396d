"""Leaving out a file's margins, and refusing summaries that no arithmetic accounts for."""

import itertools
import re

import numpy as np

from lp.numerics.types import Array
from transitions.core.margins import (
    SIDES,
    TOTAL,
    Margin,
    along,
    find_margins,
    is_class,
    is_whole,
    kept,
    other,
)
from transitions.io._layout import Layout, names_axis
from transitions.io._options import option
from transitions.io._values import are_shares, distribution_sides, sums_to

_SUMMARY = re.compile(
    r"count|freq(uency)?|support|precision|recall|accuracy|f1(.score)?|class\.error|mean|average"
    r"|overall|marginal|sensitivity|specificity|kappa",
    re.IGNORECASE,
)
_IF_DATA = f"give {option('margins', False)} if it is data."
_DELETE = f"Delete every summary row and column, or {_IF_DATA}"


def without_margins(
    layout: Layout, values: Array, margins: bool | None
) -> tuple[Layout, Array, list[str]]:
    """The table proper, with 0 for its blanks, and the places of the lines that were left out."""
    found = [] if margins is False else _settled(layout, values, margins)
    left_out = [layout.describe(margin.side, margin.position) for margin in found]
    layout, values = _without(found, layout, values)
    blank, values = np.isnan(values), np.nan_to_num(values)
    if blank.any() and not (any(margin.is_total for margin in found) or are_shares(values)):
        _refuse_footer(layout, blank)
        layout.body.fail(
            blank, ". Write 0 if that is meant, keep to one header row, and delete notes."
        )
    if margins is not False:
        for side in layout.labels:
            _refuse_named(layout, side)
        if not distribution_sides(values):
            for side in SIDES:
                _refuse_unlike(layout, along(side, values), side)
            _refuse_inexact(layout, values)
    return layout, values, left_out


def _without(margins: list[Margin], layout: Layout, values: Array) -> tuple[Layout, Array]:
    rows, columns = (kept(margins, *side) for side in zip(SIDES, values.shape, strict=True))
    return layout.take(rows, columns), values[np.ix_(rows, columns)]


def _settled(layout: Layout, values: Array, margins: bool | None) -> list[Margin]:
    """The margins to leave out. An outcome may well have half of every input's probability."""
    found = find_margins(values, {side: layout.labels.get(side) for side in SIDES})
    sure = [margin for margin in found if margin.is_sure]
    doubtful = found[len(sure) :]
    if margins or not doubtful:
        return found
    if not distribution_sides(np.nan_to_num(_without(sure, layout, values)[1])):
        first = doubtful[0]
        raise ValueError(
            f"{layout.describe(first.side, first.position)} {first.cause}. "
            f"Give {option('margins', True)} to leave it out, or {_IF_DATA}"
        )
    return sure


def _is_class(layout: Layout, side: str, i: int) -> bool:
    return side in layout.labels and is_class(
        layout.labels[side][i], layout.labels.get(other(side))
    )


def _refuse_footer(layout: Layout, blank: Array) -> None:
    """Refuse last lines that hold one number each, and are no classes."""
    lines = itertools.takewhile(
        lambda i: (~blank[i]).sum() <= 1 and not _is_class(layout, "rows", i),
        range(len(blank) - 1, 0, -1),
    )
    if "rows" in layout.labels and (footer := [layout.describe("rows", i) for i in lines]):
        raise ValueError(
            f"the footer in {' and '.join(footer[:3][::-1])} has a number that does not follow "
            "from the table. Check the counts above it, and delete it."
        )


def _refuse_named(layout: Layout, side: str) -> None:
    first, *others = layout.labels[side]
    is_answer = _is_class(layout, side, 0) or "false" in map(str.lower, others)
    if others and names_axis(first) and not is_answer:
        raise ValueError(
            f"{layout.describe(side, 0)} is named like labels, but comes after others. Keep one "
            "header row and one label column, without row numbers; rename it if it is data."
        )
    for i, label in enumerate(layout.labels[side]):
        if TOTAL.fullmatch(label):
            cause = f"is named like a total, but is not the sum of the other {side}"
        elif _SUMMARY.fullmatch(label) and not _is_class(layout, side, i):
            cause = f"is named like a summary, but does not follow from the other {side}"
        else:
            continue
        raise ValueError(f"{layout.describe(side, i)} {cause}. {_DELETE}")


def _refuse_unlike(layout: Layout, lines: Array, side: str) -> None:
    """Refuse a first or last line that holds another kind of number than the others."""
    for i in (len(lines) - 1, 0) if len(lines) > 2 else ():
        line, rest = lines[i], np.delete(lines, i, axis=0)
        may_be_summary = len(line) > 1 and line.any() and not _is_class(layout, side, i)
        if is_whole(rest) and rest.max() > 1 and (line % 1 != 0).mean() >= 0.5:
            cause = f"has decimals, and the other {side} hold counts"
        elif may_be_summary and any(
            sums_to(total, rest, "columns").all() and not sums_to(total, lines, "columns").all()
            for total in (1, 100)
        ):
            cause = f"stands beside {side} that are complete shares without it"
        else:
            continue
        raise ValueError(f"{layout.describe(side, i)} {cause}. {_DELETE}")


def _refuse_inexact(layout: Layout, values: Array) -> None:
    """Refuse last lines that would be margins but for a slip, or are unknown scores."""
    if min(values.shape) < 3:
        return
    for side in SIDES:
        *rest, last = along(side, values)
        adds_up = (np.sum(rest, axis=0) == last) & (last > np.max(rest, axis=0))
        if adds_up.sum() > len(last) / 2:
            cause = f"is, in most cells, the sum of the other {side}"
            raise ValueError(f"{layout.describe(side, -1)} {cause}. {_DELETE}")
    corners = (values[:-k, :-k] for k in (1, 2, 3) if min(values.shape) > k + 1)
    if (values[-1] % 1).any() and any(is_whole(x) and x.max() > 1 for x in corners):
        cause = "has decimals, and borders a block of counts"
        raise ValueError(f"{layout.describe('rows', -1)} {cause}. {_DELETE}")
