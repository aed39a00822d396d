"""The certificate format: from untrusted JSON to rationals, and what they prove.

Version 1 writes finite tables in full. Version 2 lists only the entries that matter, and also
holds polynomial models. ``checker.py`` reads both for a referee, and shares no code with this on
purpose; whatever is refused here must be refused there.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from os import PathLike
from typing import Any, NoReturn

import numpy as np

from lp.deficiency.proof import LEAF, Arithmetic, Columns, OutOfWork
from lp.numerics.types import Array
from transitions.core import TooLargeError, check_size, clipped, describe
from transitions.io.certificate_labels import spelling

FORMAT = "markov-transitions deficiency certificate"
MAX_BYTES = 64_000_000
MAX_NUMBERS = 2_000_000  # that one table lists
MAX_CELLS = 50_000_000  # of the tables that are loaded as dense arrays
MAX_DIGITS = 4000  # Python itself refuses to read an integer of over 4,300.
MAX_WORK = 2 * 10**10
SMALLER = "Merge outcomes first, with reduce() or learn_features."

_MAX_DEGREE, _MAX_SYMBOLS = 1000, 3
_DIGITS = f"[0-9]{{1,{MAX_DIGITS}}}"
_NUMBER = re.compile(rf"{_DIGITS}(/(?!0){_DIGITS}|(\.{_DIGITS})?(e-[0-9]{{1,3}})?)")
AXES = {
    "parameters": ("prior.rows", "witness.columns"),
    "source": ("source.rows", "garbling.columns"),
    "target": ("target.rows", "garbling.rows"),
    "actions": ("witness.rows",),
}


@contextmanager
def failing_as(opening: str) -> Iterator[None]:
    try:
        yield
    except OutOfWork:
        raise TooLargeError(
            f"{opening}: its fractions are so long, or so many, that checking them would pass the "
            f"limit of {MAX_WORK:.0e} products of machine words."
        ) from None
    except RecursionError:
        raise ValueError(f"{opening}: it has lists nested too deeply.") from None
    except TooLargeError:
        raise
    except ValueError as error:
        raise ValueError(f"{opening}: {str(error).rstrip('.')}.") from None


def check_length(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"{what} is past the limit of {MAX_BYTES:,} bytes. {SMALLER}")


def check_shape(n: int, m: int, k: int, actions: int) -> None:
    what = f"A certificate for {n:,} source and {m:,} target outcomes and {k:,} parameters"
    check_size((n + m + actions) * k, what, SMALLER, MAX_CELLS)


def check_count(numbers: int, where: str) -> None:
    check_size(numbers, f"In a certificate, the {where}", SMALLER, MAX_NUMBERS)


def as_array(table: Columns, shape: tuple[int, int], kind: Any = float, unlisted: int = 0) -> Array:
    """A table in full, of floats, or of Fractions if ``kind`` is object."""
    array = np.full(shape, Fraction(unlisted) if kind is object else unlisted, kind)
    for j, column in table.items():
        array[list(column), j] = list(column.values())
    return array


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {clipped(key)!r} is repeated")
    return result


def _unquoted(text: str) -> NoReturn:
    raise ValueError(f'it has a bare {clipped(text)}, and numbers must be text such as "0.25"')


def _parsed(data: bytes) -> dict[str, Any]:
    """The JSON object, if it is of this format and version."""
    try:
        document = json.loads(
            data.decode("utf-8-sig"),
            object_pairs_hook=_unique,
            parse_float=_unquoted,
            parse_constant=_unquoted,
        )
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated, or is not JSON in UTF-8 ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it lacks "format": "{FORMAT}"')
    if type(version := document.get("version")) is not int or version not in (1, 2):
        raise ValueError(
            f"its version is {clipped(spelling(version))}, and only versions 1 and 2 are known. "
            "A newer markov-transitions may read it"
        )
    return document


def field(document: Any, path: str) -> Any:
    for key in path.split("."):
        if not isinstance(document, dict) or key not in document:
            raise ValueError(f"it lacks {path}")
        document = document[key]
    return document


def _list(values: Any, size: int | None, where: str) -> list[Any]:
    if not isinstance(values, list) or size not in (None, len(values)):
        raise ValueError(f"{where} must be a list" + (f" of {size}" if size else ""))
    check_count(len(values), where)
    return values


def _integer(value: Any, start: int, stop: int, what: str) -> int:
    if type(value) is not int or not start <= value < stop:
        raise ValueError(
            f"{what} is {clipped(spelling(value))}, and must be from {start} to {stop - 1}"
        )
    return value


def _number(text: Any, where: str, signed: bool = False) -> Fraction:
    if not isinstance(text, str) or not _NUMBER.fullmatch(text.removeprefix("-" * signed)):
        raise ValueError(
            f'{where} has {clipped(spelling(text))}, and needs text such as "0.25", "1e-300" or '
            f'"1/3": {"" if signed else "not negative, "}with at most {MAX_DIGITS:,} digits, '
            "and 3 in an exponent"
        )
    return Fraction(text)


def _size(document: dict[str, Any], paths: tuple[str, ...]) -> int:
    """The length of an axis, if every table that has it lists the same labels, each once."""
    first = [spelling(label) for label in _list(field(document, paths[0]), None, paths[0])]
    if not first:
        raise ValueError(f"{paths[0]} is empty")
    if len(set(first)) < len(first):
        raise ValueError(f"{paths[0]} repeats {clipped(Counter(first).most_common(1)[0][0])}")
    for path in paths[1:]:
        labels = map(spelling, _list(field(document, path), len(first), path))
        for ours, theirs in zip(first, labels, strict=True):
            if ours != theirs:
                raise ValueError(
                    f"the labels differ: {paths[0]} has {clipped(ours)} where {path} has "
                    f"{clipped(theirs)}"
                )
    return len(first)


class Proof:
    """The tables of a certificate, and the ``lower`` and ``upper`` bounds that follow from them.

    ``source`` and ``target`` hold probabilities by parameter. For models those are the ``points``
    of the prior, and ``polynomials`` holds the two tables of coefficients by monomial.
    """

    def __init__(self, document: dict[str, Any]) -> None:
        self.document, self._work = document, Arithmetic(MAX_WORK)
        self._sparse = document["version"] == 2
        kind = field(document, "kind") if self._sparse else "finite"
        if kind not in ("finite", "polynomial"):
            raise ValueError('kind must be "finite" or "polynomial"')
        self.finite, self.weighted = kind == "finite", field(document, "weighted")
        if not isinstance(self.weighted, bool):
            raise ValueError("weighted must be true or false")
        self.k, self.n, self.m, self.actions = (_size(document, paths) for paths in AXES.values())
        check_shape(self.n, self.m, self.k, self.actions)
        _list(field(document, "prior.columns"), 1, "prior.columns")

        if self.finite:
            _size(document, ("prior.rows", "source.columns", "target.columns"))
            self.source = self._distributions("source", self.n, self.k)
            self.target = self._distributions("target", self.m, self.k)
        else:
            check_size(self.n * self.m, "The garbling between the models", SMALLER, MAX_CELLS)
            self.symbols, self.box, self.points = self._domain()
            self.polynomials = (
                self._polynomials("source", self.n),
                self._polynomials("target", self.m),
            )
            self.source, self.target = map(self._at_points, self.polynomials)
        self.prior = self._distributions("prior", self.k, 1)[0]
        self.witness = self._table("witness", self.actions, self.k, unlisted=1)
        self.garbling = self._table("garbling", self.m, self.n)
        self.lower, self.upper = self._risk_gap(), self._error()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Proof":
        """The proof in a user's file, if it shows the bounds that the file claims."""
        if not isinstance(path, str | PathLike):
            raise ValueError(f"path must be the name of a file; got {path!r:.60}.")
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        check_length(len(data), str(path))
        with failing_as(f"{path} is not a valid certificate"):
            proof = cls(_parsed(data))
            proof.claim()
        return proof

    def claim(self) -> tuple[Fraction, Fraction]:
        """The bounds that the file claims, if they follow from those that it proves."""
        lower, upper = (_number(field(self.document, key), key) for key in ("lower", "upper"))
        if max(lower, upper) > 1:
            raise ValueError("it claims a bound above 1")
        if lower > self.lower:
            raise ValueError(
                f"the witness proves a lower bound of {describe(self.lower, self.lower)}, which is "
                f"{float(lower - self.lower):.2g} short of the one claimed"
            )
        if self.upper > 1:
            raise ValueError("the garbling proves no upper bound of at most 1")
        if upper < self.upper:
            raise ValueError(
                f"the garbling proves an upper bound of {describe(self.upper, self.upper)}, which "
                f"is {float(self.upper - upper):.2g} above the one claimed"
            )
        return lower, upper

    def _cells(self, name: str, height: int, width: int) -> Iterator[tuple[int, int, Any]]:
        where = f"{name}.entries"
        if self._sparse or name == "garbling":
            row, column, seen = f"a row in {where}", f"a column in {where}", set()
            for triple in _list(field(self.document, where), None, where):
                i, j, text = _list(triple, 3, f"each of {where}")
                if (place := (_integer(i, 0, height, row), _integer(j, 0, width, column))) in seen:
                    raise ValueError(f"the position [{i}, {j}] is repeated in {where}")
                seen.add(place)
                yield i, j, text
        else:
            check_count(height * width, name)
            for i, texts in enumerate(_list(field(self.document, where), height, where)):
                for j, text in enumerate(_list(texts, width, f"a row of {where}")):
                    yield i, j, text

    def _table(self, name: str, height: int, width: int, unlisted: int = 0) -> Columns:
        table: Columns = defaultdict(dict)
        for i, j, text in self._cells(name, height, width):
            if text != str(unlisted) and (entry := _number(text, f"{name}.entries")) != unlisted:
                table[j][i] = entry
        return dict(table)

    def _distributions(self, name: str, height: int, width: int) -> Columns:
        """Each column, divided by its sum."""
        table, where = self._table(name, height, width), f"{name}.totals"
        for j, text in enumerate(_list(field(self.document, where), width, where)):
            total = _number(text, where)
            if j not in table or self._work.total(table[j].values()) != total:
                label = clipped(spelling(self.document[name]["columns"][j]))
                raise ValueError(f"column {label} of {name} must sum to its total, above 0")
            table[j] = self._work.divided(table[j], total)
        return table

    def _domain(self) -> tuple[list[str], list[list[Fraction]], list[list[Fraction]]]:
        def rows(name: str, height: int, width: int) -> list[list[Fraction]]:
            return [
                [_number(text, name, signed=True) for text in _list(row, width, f"each of {name}")]
                for row in _list(field(self.document, name), height, name)
            ]

        symbols = _list(field(self.document, "symbols"), None, "symbols")
        d = _integer(len(symbols), 1, _MAX_SYMBOLS + 1, "the number of symbols")
        if len({name for name in symbols if isinstance(name, str)}) < d:
            raise ValueError("symbols must be different names")
        box, points = rows("box", d, 2), rows("points", self.k, d)
        if not all(-1e300 < low <= high < 1e300 for low, high in box):
            raise ValueError("each side of the box must run upward, between -1e300 and 1e300")
        for i, point in enumerate(points):
            if not all(low <= x <= high for x, (low, high) in zip(point, box, strict=True)):
                raise ValueError(f"point {i} is outside the box")
        return symbols, box, points

    def _polynomials(self, name: str, height: int) -> Columns:
        where, d = f"{name}.polynomials", len(self.box)
        rows = _list(field(self.document, where), height, where)
        check_count(sum(len(_list(row, None, f"each of {where}")) for row in rows), where)
        table: Columns = defaultdict(dict)
        for i, row in enumerate(rows):
            for term in row:
                text, *exponents = _list(term, d + 1, f"a term of {where}")
                powers = tuple(_integer(e, 0, _MAX_DEGREE + 1, "an exponent") for e in exponents)
                if i in table[powers]:
                    raise ValueError(f"row {i} of {where} repeats the exponents {exponents}")
                table[powers][i] = _number(text, where, signed=True)
        sums = {powers: self._work.total(column.values()) for powers, column in table.items()}
        if {powers: total for powers, total in sums.items() if total} != {(0,) * d: 1}:
            raise ValueError(f"{where} do not sum to 1")
        return dict(table)

    def _at_points(self, polynomials: Columns) -> Columns:
        table = self._work.values(polynomials, self.points)
        for j, column in table.items():
            if min(column.values()) < 0:
                raise ValueError(f"a probability is negative at point {j}")
        return table

    def _risk_gap(self) -> Fraction:
        if any(entry > 1 for column in self.witness.values() for entry in column.values()):
            raise ValueError("the witness is not a loss in [0, 1]")
        gap = self._work.risk_gap(self.source, self.target, self.witness, self.prior)
        return max(gap, Fraction(0))

    def _error(self) -> Fraction:
        G = self.garbling
        for x in range(self.n):
            if self._work.total(G.get(x, {}).values()) != 1:
                raise ValueError(f"column {x} of the garbling does not sum to 1")
        if self.finite or self.weighted:
            prior = self.prior if self.weighted else None
            return self._work.garbling_error(G, self.source, self.target, prior)
        E, F = self.polynomials
        shape = [*(max(exponents) + 1 for exponents in zip(*E, *F, strict=True)), self.m]
        check_count(math.prod(shape), "table of Bernstein coefficients")
        subdivision = [
            _integer(axis, LEAF, len(self.box), "an entry of subdivision")
            for axis in _list(field(self.document, "subdivision"), None, "subdivision")
        ]
        if (error := self._work.error_on_box(G, E, F, shape, self.box, subdivision)) is None:
            raise ValueError("the subdivision leaves a gap, or goes on after the box is covered")
        return error
