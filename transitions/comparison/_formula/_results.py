"""A deficiency as a piecewise function of one symbol: its pieces, and their proofs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import sympy

from lp.numerics.rational import to_fraction
from lp.numerics.types import Array
from lp.parametric.proof import SpanProof, flaw, is_stochastic
from lp.parametric.roots import Span, real_roots
from transitions.comparison._formula import _display
from transitions.comparison._formula._sympy import (
    expression,
    number,
    read_number,
    read_table,
    reader,
)
from transitions.comparison._results import Deficiency
from transitions.core import (
    Loss,
    Shown,
    Transition,
    axis_of,
    entries_of,
    from_numbers,
    inputs_of,
    labelled,
    outputs_of,
    rational,
)


@dataclass(frozen=True, eq=False, repr=False)
class Part(Shown):
    """A stretch of a piece, on which one rational garbling, witness and prior prove its value.

    Each is written in sympy when it is first used, which takes longer than finding it did.
    """

    symbol: Any
    _proof: SpanProof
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
    proofs: Sequence[SpanProof], t: Any, source: Transition, target: Transition
) -> Iterator[tuple[Span, Piece]]:
    """A piece for each run of neighbours that have one value, written as it is asked for."""
    runs = [[proof] for proof in proofs[:1]]
    for last, proof in pairwise(proofs):
        if last.value != proof.value or last.span.high != proof.span.low:
            runs.append([])
        runs[-1].append(proof)
    for run in runs:
        parts = tuple(Part(t, proof, source, target) for proof in run)
        value = expression(run[0].value, t, run[0].span.inner())
        span = Span(run[0].span.low, run[-1].span.high)
        yield span, Piece(t, parts[0].low, parts[-1].high, value, parts)


def _span(low: Any, high: Any) -> Span:
    return Span(read_number(low, "An end"), read_number(high, "An end"))


def _tile(spans: Sequence[Span], whole: Span) -> bool:
    ends = [whole.low, *(end for span in spans for end in span), whole.high]
    return all(low < high for low, high in spans) and ends[::2] == ends[1::2]


@dataclass(frozen=True, eq=False, repr=False)
class DeficiencyFormula(Shown):
    """The result of :func:`deficiency_formula`, which describes its attributes."""

    symbol: Any
    low: Any
    high: Any
    pieces: tuple[Piece, ...]
    remaining: tuple[tuple[Any, Any], ...]
    source: Transition
    target: Transition
    prior: Array | None

    @property
    def converged(self) -> bool:
        """Whether the pieces cover the whole interval."""
        return not self.remaining

    @cached_property
    def formula(self) -> Any:
        """The deficiency as a sympy Piecewise, which is nan where there is no piece."""
        t = self.symbol
        cases = [(piece.value, (t >= piece.low) & (t <= piece.high)) for piece in self.pieces]
        return sympy.Piecewise(*cases or [(sympy.nan, True)], evaluate=False)

    @cached_property
    def dominance(self) -> Any:
        """The sympy set, within the pieces, on which the deficiency is 0.

        There the source dominates the target, on the parameters to which any prior gives weight.
        """
        read, sets = reader(self.symbol, "A value"), []
        for piece in self.pieces:
            if value := read(piece.value):
                low, high = _span(piece.low, piece.high)
                zeros = (x for x in real_roots(value.top) if low <= x <= high)
                sets.append(sympy.FiniteSet(*(number(x) for x in zeros)))
            else:
                sets.append(sympy.Interval(piece.low, piece.high))
        return sympy.Union(*sets)

    def verify(self) -> bool:
        """Prove every piece for all values in its interval, exactly and without a solver.

        It also checks that the pieces cover the whole interval, but for ``remaining``.

        Returns
        -------
        bool
            True.

        Raises
        ------
        ValueError
            If anything is not proved.
        """
        t, whole = self.symbol, _span(self.low, self.high)
        E, F = (read_table(entries_of(T), t, "An experiment") for T in (self.source, self.target))
        weights = None if self.prior is None else read_table(self.prior, t, "The prior")
        if not (is_stochastic(E, whole) and is_stochastic(F, whole)):
            raise ValueError("An experiment is not stochastic on the whole interval.")
        spans = [_span(piece.low, piece.high) for piece in self.pieces]
        if not _tile(sorted([*spans, *(_span(*gap) for gap in self.remaining)]), whole):
            raise ValueError("The pieces overlap, or do not cover the interval.")
        for i, (piece, span) in enumerate(zip(self.pieces, spans, strict=True)):
            value, proofs = reader(t, "A value")(piece.value), []
            for part in piece.parts:
                tables = entries_of(part.garbling), part.witness, part.prior
                parts = (read_table(table, t, "A proof") for table in tables)
                proofs.append(SpanProof(_span(part.low, part.high), value, *parts))
            if not _tile([proof.span for proof in proofs], span):
                raise ValueError(f"Piece {i} is not proved: its parts do not cover it.")
            for proof in proofs:
                if fault := flaw(proof, E, F, weights):
                    raise ValueError(f"Piece {i} is not proved: {fault}.")
        return True

    def at(self, value: Any) -> Deficiency:
        """The exact deficiency at one value of the symbol, read off the formula and its proof.

        Parameters
        ----------
        value : int, Fraction or sympy rational
            Within a piece.

        Returns
        -------
        Deficiency
            With labels, and a certificate that can be saved.
        """
        exact = rational(value)
        point = read_number(value if exact is None else exact, "value")
        if point.polynomial is not None:
            raise ValueError(f"value must be rational. For {value}, use formula.subs.")

        def evaluated(table: Any) -> Array:
            entries = read_table(table, self.symbol, "An entry")
            return np.frompyfunc(lambda f: to_fraction(f(point.below)), 1, 1)(entries)

        def transition(T: Transition) -> Transition:
            return from_numbers(evaluated(entries_of(T)), inputs_of(T), outputs_of(T))

        def holding(stretches: Sequence[Any]) -> Any:
            for stretch in stretches:
                low, high = _span(stretch.low, stretch.high)
                if low <= point <= high:
                    return stretch
            raise ValueError(f"value must lie within a piece of the formula; got {value}.")

        piece = holding(self.pieces)
        part, [delta] = holding(piece.parts), evaluated([piece.value])
        axis, actions = inputs_of(self.source), outputs_of(self.target)
        return Deficiency(
            lower=delta,
            upper=delta,
            garbling=transition(part.garbling),
            witness=Loss(evaluated(part.witness), actions=actions, parameters=axis),
            prior=labelled(evaluated(part.prior), axis),
            weighted=self.prior is not None,
            converged=True,
            method="formula",
            source=transition(self.source),
            target=transition(self.target),
        )

    def to_latex(self) -> str:
        """The formula for a paper.

        Returns
        -------
        str
            LaTeX for math mode. It needs amsmath.
        """
        return _display.latex(self.symbol, self._cases(), self.remaining)

    def _cases(self) -> list[tuple[Any, Any, Any]]:
        return [(piece.value, piece.low, piece.high) for piece in self.pieces]

    def _text(self) -> str:
        form = "worst case" if self.prior is None else "weighted by the prior"
        title = f"Deficiency in {self.symbol} ({form}{'' if self.converged else ', incomplete'})"
        table = _display.text(title, self.symbol, self._cases(), self.remaining)
        where = _display.where(self.symbol, self.dominance)
        if self.dominance and self.prior is not None and not all(p.is_positive for p in self.prior):
            where += ", on the parameters of positive weight"
        return f"{table}\nThe source dominates {where}{'' if self.converged else ', so far'}."

    def _latex(self, printer: Any) -> str:  # for sympy.latex
        return self.to_latex()

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.to_latex()}$"

    def _repr_html_(self) -> Any:
        return None  # Jupyter prefers HTML to LaTeX.
