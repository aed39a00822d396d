"""Totals and other summaries at the edges of a table, which must not pass for outcomes."""

import re

import numpy as np

from lp.types import Array
from transitions.core._csv._layout import Layout, names_axis
from transitions.core._csv._sheet import along, other
from transitions.core._csv._values import distribution_sides, is_whole, rounding, sums_to

# pandas calls its margins "All"; "ALL" is a leukaemia.
_TOTAL = re.compile(r"(?i:((grand|row|col|column)[ _.]?)?(totals?|sums?):?)|All|Σ|∑")
_SUMMARY = re.compile(
    r"count|freq(uency)?|support|precision|recall|accuracy|f1(.score)?|class\.error|mean|average"
    r"|overall|marginal|sensitivity|specificity",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(r"missing|erased|erasure|unknown|abstain|\?|-1", re.IGNORECASE)


def without_totals(layout: Layout, values: Array) -> tuple[Layout, Array]:
    """Drop totals that are named as such and add up; refuse anything else that looks like one."""
    for side in layout.labels:
        for i, label in reversed(list(enumerate(layout.labels[side]))):
            if (not label or _TOTAL.fullmatch(label)) and _adds_up(along(side, values), i):
                layout = layout.without(side, i)
                values = along(side, np.delete(along(side, values), i, axis=0))
    for side in layout.labels:
        _refuse_named(layout, side)
    if not distribution_sides(values):
        for side in ("rows", "columns"):
            _refuse_unnamed(layout, along(side, values), side)
            _refuse_derived(layout, along(side, values), side)
    return layout, values


def _adds_up(lines: Array, i: int) -> bool:
    """Whether line i is the sum of the others, to within rounding."""
    counts = is_whole(lines) and not (lines[i] == 100).all()
    slack = 0 if counts else rounding(lines, 0 if lines.max() > 1 else 2).sum(axis=0)
    difference = np.abs(np.delete(lines, i, axis=0).sum(axis=0) - lines[i])
    return len(lines) > 1 and bool((difference <= slack + 1e-9 * lines[i]).all())


def _is_class(layout: Layout, side: str, i: int) -> bool:
    """Whether the label is also on the other side, or is a usual name for no answer."""
    label = layout.labels[side][i] if side in layout.labels else None
    return label is not None and (
        label in layout.labels.get(other(side), ()) or bool(_NO_ANSWER.fullmatch(label))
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
        if _TOTAL.fullmatch(label):
            raise ValueError(
                f"{layout.describe(side, i)} is named like a total, but is not the sum of the "
                f"other {side}. Delete it, or rename it if it is data."
            )
        if _SUMMARY.fullmatch(label) and not _is_class(layout, side, i):
            raise ValueError(
                f"{layout.describe(side, i)} is named like a summary. The table must have inputs "
                "on one side, outputs on the other, and nothing else: delete it, pivot a list "
                "of pairs into such a table, or rename it if it is data."
            )


def _refuse_unnamed(layout: Layout, lines: Array, side: str) -> None:
    if len(lines) < 3:
        return
    for i in (len(lines) - 1, 0):
        rest = np.delete(lines, i, axis=0)
        # Totals on both sides share a label, in whatever language.
        both = _adds_up(lines.T, -1 if i else 0)
        # With one other line that is not all zero, a sum is only a duplicate.
        summed = _adds_up(lines, i) and rest.any(axis=1).sum() > 1
        if summed and (both or not _is_class(layout, side, i)):
            raise ValueError(
                f"{layout.describe(side, i)} is the sum of the other {side}. If it holds totals, "
                f'delete it or label it "Total". If it is data, move it between two other {side}.'
            )
        if is_whole(rest) and rest.max() > 1 and (lines[i] % 1 != 0).mean() >= 0.5:
            raise ValueError(
                f"{layout.describe(side, i)} has decimals, and the other {side} hold counts. "
                'Delete it if it is a summary; if it holds labels, write "label" in the top left '
                f"cell. If it is data, move it between two other {side}."
            )


def _refuse_derived(layout: Layout, lines: Array, side: str) -> None:
    """Refuse a first or last line, of any name, that the others are complete without."""
    if len(lines) < 3 or lines.shape[1] < 2:
        return
    for i in (len(lines) - 1, 0):
        line, rest = lines[i], np.delete(lines, i, axis=0)
        if _is_class(layout, side, i) or not np.ptp(np.r_[line, 0]):
            continue
        if any(
            sums_to(total, rest, "columns").all() and not sums_to(total, lines, "columns").all()
            for total in (1, 100)
        ):
            cause = f"stands beside {side} that are complete shares without it"
        elif len(rest) == len(line) and _scores_the_diagonal(line, rest):
            cause = f"is the number or share of right or wrong answers in the other {side}"
        else:
            continue
        raise ValueError(
            f"{layout.describe(side, i)} {cause}. Delete it if it is a sample size or a summary. "
            f"If it is data, move it between two other {side}."
        )


def _scores_the_diagonal(line: Array, square: Array) -> bool:
    right, totals = np.diag(square), square.sum(axis=0)
    return any(
        np.array_equal(line, part) or (np.abs(line * totals - 100 * part) <= totals / 2).all()
        for part in (right, totals - right)
    )
