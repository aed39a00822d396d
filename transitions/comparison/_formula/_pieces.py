"""The pieces of a formula, and the parts of their proofs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from lp.numerics.types import Array
from lp.parametric.proof import Proof
from transitions.comparison._formula import _display
from transitions.comparison._formula._sympy import expression, number
from transitions.core import (
    Shown,
    Transition,
    axis_of,
    entries_of,
    from_numbers,
    inputs_of,
    labelled,
    outputs_of,
)


@dataclass(frozen=True, eq=False, repr=False)
class Part(Shown):
    """A stretch of a piece, on which one rational garbling, witness and prior prove its value.

    Each is written in sympy when it is first used, which takes longer than finding it did.
    """

    symbol: Any
    _proof: Proof
    _source: Transition
    _target: Transition

    def _written(self, table: Array) -> Array:
        point = self._proof.span.inner()
        return np.frompyfunc(cache(lambda f: expression(f, self.symbol, point)), 1, 1)(table)

    @cached_property
    def low(self) -> Any:
        return number(self._proof.span.low)

    @cached_property
    def high(self) -> Any:
        return number(self._proof.span.high)

    @cached_property
    def garbling(self) -> Transition:
        entries = self._written(self._proof.garbling)
        return from_numbers(entries, outputs_of(self._source), outputs_of(self._target))

    @cached_property
    def witness(self) -> Any:
        return sympy.ImmutableMatrix(self._written(self._proof.loss))

    @cached_property
    def prior(self) -> Array:
        return labelled(self._written(self._proof.prior), inputs_of(self._source))

    def __getstate__(self) -> dict[str, Any]:
        """FLINT's polynomials stay behind."""
        names = "symbol", "low", "high", "garbling", "witness", "prior"
        return {name: getattr(self, name) for name in names}

    def _text(self) -> str:
        return f"Part for {_display.brief(self.low)} ≤ {self.symbol} ≤ {_display.brief(self.high)}"


@dataclass(frozen=True, eq=False, repr=False)
class Piece(Shown):
    """A longest interval on which the deficiency is one rational function."""

    symbol: Any
    low: Any
    high: Any
    value: Any
    parts: tuple[Part, ...]

    def _joined(self, table: Callable[[Part], Array]) -> Array:
        """The parts' tables as one, whose entries are Piecewise where they differ."""

        def join(*entries: Any) -> Any:
            ends = [self.symbol <= part.high for part in self.parts[:-1]]
            cases = list(zip(entries, [*ends, True], strict=True))
            kept = [*(a for a, b in pairwise(cases) if a[0] != b[0]), cases[-1]]
            return sympy.Piecewise(*kept, evaluate=len(kept) == 1)

        tables = np.stack([table(part) for part in self.parts], axis=-1)
        joined = [join(*entries) for entries in tables.reshape(-1, len(self.parts))]
        return np.array(joined, dtype=object).reshape(tables.shape[:-1])

    @cached_property
    def garbling(self) -> Transition:
        """From the source's outcomes to the target's. Its error is ``value``."""
        first = self.parts[0].garbling
        entries = self._joined(lambda part: entries_of(part.garbling))
        return from_numbers(entries, inputs_of(first), outputs_of(first))

    @cached_property
    def witness(self) -> Any:
        """A loss in [0, 1] for which, under ``prior``, the source risks ``value`` more."""
        return sympy.ImmutableMatrix(self._joined(lambda part: np.array(part.witness)))

    @cached_property
    def prior(self) -> Array:
        """The prior that was given or, in the worst case, a least favourable one."""
        return labelled(self._joined(lambda part: part.prior), axis_of(self.parts[0].prior))

    def _text(self) -> str:
        return _display.text("Piece", self.symbol, [(self.value, self.low, self.high)], [])


def merged(
    proofs: Sequence[Proof], t: Any, source: Transition, target: Transition
) -> tuple[Piece, ...]:
    """A piece for each run of neighbours that have one value."""
    runs = [[proof] for proof in proofs[:1]]
    for last, proof in pairwise(proofs):
        if last.value != proof.value or last.span.high != proof.span.low:
            runs.append([])
        runs[-1].append(proof)
    pieces = []
    for run in runs:
        parts = tuple(Part(t, proof, source, target) for proof in run)
        value = expression(run[0].value, t, run[0].span.inner())
        pieces.append(Piece(t, parts[0].low, parts[-1].high, value, parts))
    return tuple(pieces)
