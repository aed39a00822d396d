"""Totals and scores at the edges of a table, which must not pass for inputs or outcomes.

A margin is known by its arithmetic: it is the sum of the block that it borders, or it scores that
block's diagonal. Labels only say how sure that is. Blank cells are NaN.
"""

import itertools
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lp.numerics.types import Array

Labels: TypeAlias = Sequence[Hashable] | None

SIDES = ("rows", "columns")
# pandas calls its margins "All"; "ALL" is a leukaemia.
TOTAL = re.compile(r"(?i:((grand|row|col|column)[ _.]?)?(totals?|sums?):?)|All|Σ|∑")
_NO_ANSWER = re.compile(r"missing|erased|erasure|unknown|abstain|\?|-1", re.IGNORECASE)
_DEEPEST = 4  # lines of margins after a block
_SURE = np.log(1000)  # the odds against a coincidence, from which a margin is beyond doubt


@dataclass(frozen=True)
class Margin:
    """One of the ``"rows"`` or ``"columns"`` that the others explain."""

    side: str
    position: int
    is_total: bool
    is_sure: bool = True

    @property
    def cause(self) -> str:
        if self.is_total:
            return f"is the sum of the other {self.side}"
        return f"is the number or share of right or wrong answers in the other {self.side}"


def along(side: str, table: Array) -> Array:
    """The table, turned so that its ``"rows"`` or ``"columns"`` come first."""
    return table if side == "rows" else table.T


def other(side: str) -> str:
    return "columns" if side == "rows" else "rows"


def is_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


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


def is_class(label: Hashable, across: Labels) -> bool:
    """Whether a label is also on the other side, or is a usual name for no answer."""
    return label in (across or ()) or bool(_NO_ANSWER.fullmatch(str(label)))


def kept(margins: Sequence[Margin], side: str, size: int) -> Array:
    """The positions on one side that are no margins."""
    return np.delete(np.arange(size), [m.position for m in margins if m.side == side])


def find_margins(values: Array, labels: dict[str, Labels]) -> list[Margin]:
    """Totals that are labelled as such, wherever they are, and the most edges that add up."""
    with np.errstate(all="ignore"):  # A share of nothing is NaN, and matches only a blank or 0.
        filled = np.nan_to_num(values) if np.isnan(values).any() else values
        named = list(_named_totals(filled, labels))
        rows, columns = (kept(named, *side) for side in zip(SIDES, values.shape, strict=True))
        for block in _blocks(rows, columns, _DEEPEST if any(labels.values()) else 1):
            edges = {"rows": np.setdiff1d(rows, block["rows"], assume_unique=True)}
            edges["columns"] = np.setdiff1d(columns, block["columns"], assume_unique=True)
            if found := _explain(values, filled, labels, block, edges):
                return named + found
    return named


def _named_totals(values: Array, labels: dict[str, Labels]) -> Iterator[Margin]:
    for side in SIDES:
        lines = along(side, values)
        for i, label in reversed(list(enumerate(labels[side] or ()))):
            named = isinstance(label, str) and (not label or TOTAL.fullmatch(label))
            if named and len(lines) > 1 and _adds_up(lines[i], rest := np.delete(lines, i, 0)):
                lines = rest
                yield Margin(side, i, is_total=True)


def _blocks(rows: Array, columns: Array, deepest: int) -> Iterator[dict[str, Array]]:
    """What would be left without some last lines, smallest first; then without a first line."""
    cuts = sorted(itertools.product(range(deepest + 1), repeat=2), key=sum, reverse=True)[:-1]
    blocks = [(rows[: max(len(rows) - r, 0)], columns[: max(len(columns) - c, 0)]) for r, c in cuts]
    for r, c in [*blocks, (rows[1:], columns[1:]), (rows[1:], columns), (rows, columns[1:])]:
        if len(r) >= min(len(rows), 2) and len(c) >= min(len(columns), 2):
            yield {"rows": r, "columns": c}


def _adds_up(line: Array, block: Array) -> bool:
    """Whether the line is the sum of the block's rows, to within rounding."""
    excess = np.abs(block.sum(axis=0) - line) - 1e-9 * line
    if (excess <= 0).all() or (excess > (len(block) + 1) / 2).any():
        return bool((excess <= 0).all())
    both = np.vstack([block, line])
    if is_whole(both) and not (line == 100).all():
        return False
    return bool((excess <= rounding(both, 0 if both.max() > 1 else 2).sum(axis=0)).all())


def _explain(
    values: Array,
    filled: Array,
    labels: dict[str, Labels],
    block: dict[str, Array],
    edges: dict[str, Array],
) -> list[Margin]:
    """The edges as margins of the block, or none unless all of them are."""
    found, odds, titled = [], 0.0, True
    two_sided = all(map(len, edges.values()))
    for side in SIDES:
        lines, own, across = along(side, filled), block[side], block[other(side)]
        names, opposite = labels[side], labels[other(side)]
        for i in edges[side]:
            label = names[i] if names else None
            is_shared = bool(names) and is_class(label, opposite)
            has_title = _is_title(label)
            if is_shared and not two_sided:
                return []
            core, line = lines[_run(own)][:, _run(across)], lines[i, across]
            # Beside one other line that is not all zero, a sum is only a duplicate.
            if is_total := _adds_up(line, core) and core.any(axis=1).sum() > 1:
                weight = np.log1p(line if two_sided or np.ptp(line) else 0).sum()
            elif len(own) == len(across) > 1 and (has_title or not is_whole(line)):
                square = core[_diagonal(names, opposite, own, across)]
                # In a square table, a line that repeats the others' errors is just its symmetry.
                may_count = len(lines) != lines.shape[1] and not is_shared
                weight = _scores(along(side, values)[i], across, square, may_count)
            else:
                weight = None
            if weight is None:
                return []
            found.append((side, int(i), bool(is_total)))
            odds, titled = odds + weight, titled and has_title
    return [Margin(*margin, is_sure=titled and bool(odds >= _SURE)) for margin in found]


def _is_title(label: Hashable) -> bool:
    """Whether a label is text, or pandas' ("All", "") among the tuples of a MultiIndex."""
    text = label[-1] if isinstance(label, tuple) and label[-1:] == ("",) else label
    return isinstance(text, str) and not re.fullmatch(r"[-\d.]+", text)


def _run(positions: Array) -> Array | slice:
    """A slice if the positions have no gap, so that a large table is not copied."""
    first, last = positions[0], positions[-1]
    return slice(first, last + 1) if last - first < len(positions) else positions


def _diagonal(names: Labels, opposite: Labels, own: Array, across: Array) -> Array:
    """The order of a square block's rows that brings equal labels onto its diagonal."""
    if names and opposite:
        position = {names[i]: k for k, i in enumerate(own)}
        if len(position) == len(own) and set(position) == {opposite[j] for j in across}:
            return np.array([position[opposite[j]] for j in across])
    return np.arange(len(own))


def _scores(cells: Array, across: Array, square: Array, may_count: bool) -> float | None:
    """The log odds against a coincidence, if a line scores the square's diagonal."""
    right, totals, answers = np.diag(square), square.sum(axis=0), square.sum(axis=1)
    written, line = cells[~np.isnan(cells)], np.nan_to_num(cells[across])
    if len(written) == 1 and written[0] > 0:  # a footer
        accuracy, chance = right.sum() / totals.sum(), totals @ answers / totals.sum() ** 2
        overall = [accuracy, 1 - accuracy, (accuracy - chance) / (1 - chance)]
        if written[0] == totals.sum() or any(_is_share(written, x, (1, 100)) for x in overall):
            return np.inf
    if is_whole(line):
        parts = [right, totals - right] if may_count else [right]
        fits = any(_is_share(line, x / totals, (100,)) for x in parts)
        fits |= may_count and any(np.array_equal(line, x) for x in parts)
        odds = np.log1p(np.unique(line)).sum() - np.log(100)  # Many scores are tried.
        return float(odds if np.ptp(line) else 0) if fits and line.any() else None
    shares = [right / totals, right / answers, 2 * right / (totals + answers)]
    fits = any(_is_share(line, x, (1, 100)) for share in shares for x in (share, 1 - share))
    return np.inf if fits and is_whole(square) else None


def _is_share(line: Array, shares: Array, scales: Sequence[int]) -> bool:
    """Whether the line is these shares, rounded; a share of nothing may be written as 0."""
    return any(
        (np.abs(line - scale * np.nan_to_num(shares)) <= slack + 1e-6 * scale).all()
        for scale in scales
        for slack in [rounding(line, 2 if scale == 1 else 0)]
    )
