"""Cells that remember where in the file they stood."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from lp.numerics.types import Array


@dataclass(frozen=True)
class Sheet:
    """A rectangle of strings, with the file's line and column numbers, counted from 1."""

    cells: Array
    lines: Array
    columns: Array

    def __getitem__(self, part: tuple[Array | slice, Array | slice]) -> "Sheet":
        rows, columns = part
        return Sheet(self.cells[rows][:, columns], self.lines[rows], self.columns[columns])

    def place(self, side: str, i: int) -> str:
        """Where one of the ``"rows"`` or ``"columns"`` is."""
        return f"line {self.lines[i]}" if side == "rows" else f"column {self.columns[i]}"

    def first(self, marked: Array) -> str:
        """The place and content of the first marked cell, to start a sentence."""
        i, j = np.argwhere(marked)[0]
        content = f"has {self.cells[i, j]!r:.60}" if self.cells[i, j] else "is empty"
        return f"line {self.lines[i]}, column {self.columns[j]} {content}"

    def refuse(self, marked: Array, problem: str) -> None:
        """Raise at the first marked cell, if there is one."""
        if marked.any():
            self.fail(marked, problem)

    def fail(self, marked: Array, problem: str) -> NoReturn:
        raise ValueError(f"{self.first(marked)}{problem}")
