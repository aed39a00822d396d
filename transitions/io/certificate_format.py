"""Version 1 of the certificate format: from untrusted JSON to rationals, and what they prove.

``checker.py`` does the same for a referee, and shares no code with this on purpose.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from lp.deficiency.proof import Arithmetic
from lp.numerics.types import Array
from transitions.core import Interval, check_size, clipped
from transitions.io.certificate_labels import spelling

FORMAT, VERSION = "markov-transitions deficiency certificate", 1
MAX_BYTES = 64_000_000
MAX_NUMBERS = 2_000_000
MAX_DIGITS = 4000  # Python itself refuses to read an integer of over 4,300.
MAX_WORK = 2 * 10**10
SMALLER = "Merge outcomes first, with reduce() or learn_features."

_DIGITS = f"[0-9]{{1,{MAX_DIGITS}}}"
_NUMBER = re.compile(rf"{_DIGITS}(/(?!0){_DIGITS}|(\.{_DIGITS})?(e-[0-9]{{1,3}})?)")
AXES = {
    "parameters": ("source.columns", "target.columns", "witness.columns", "prior.rows"),
    "source": ("source.rows", "garbling.columns"),
    "target": ("target.rows", "garbling.rows"),
    "actions": ("witness.rows",),
}


def check_shape(n: int, m: int, k: int, actions: int, nonzeros: int) -> None:
    what = f"A certificate for {n:,} source and {m:,} target outcomes and {k} parameters"
    check_size((n + m + actions) * k + nonzeros, what, SMALLER, MAX_NUMBERS)
    products = (actions * (n + m) + nonzeros) * k
    check_size(products, f"{what}, to be checked,", SMALLER, MAX_WORK // 200)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {clipped(key)!r} is repeated")
    return result


def _unquoted(text: str) -> NoReturn:
    raise ValueError(f'it has a bare {clipped(text)}, and numbers must be text such as "0.25"')


def parsed(data: bytes) -> dict[str, Any]:
    """The JSON object, if it is of this format and version."""
    try:
        document = json.loads(
            data.decode("utf-8"),
            object_pairs_hook=_unique,
            parse_float=_unquoted,
            parse_constant=_unquoted,
        )
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated, or is not JSON in UTF-8 ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it lacks "format": "{FORMAT}"')
    if type(version := document.get("version")) is not int or version != VERSION:
        raise ValueError(
            f"its version is {clipped(spelling(version))}, and only version {VERSION} is known. "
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
    if not isinstance(values, list) or not values or size not in (None, len(values)):
        raise ValueError(f"{where} must be a list of {size or 'one or more'}")
    return values


def number(text: Any, where: str) -> Fraction:
    if not isinstance(text, str) or not _NUMBER.fullmatch(text):
        raise ValueError(
            f'{where} has {clipped(spelling(text))}, and needs text such as "0.25", "1e-300" or '
            f'"1/3": not negative, with at most {MAX_DIGITS:,} digits, and 3 in an exponent'
        )
    return Fraction(text)


def _size(document: dict[str, Any], paths: tuple[str, ...]) -> int:
    """The length of an axis, if every table that has it lists the same labels, each once."""
    first = [spelling(label) for label in _list(field(document, paths[0]), None, paths[0])]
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


def _entries(document: dict[str, Any], name: str, height: int, width: int) -> Array:
    where = f"{name}.entries"
    rows = (
        _list(row, width, f"a row of {where}")
        for row in _list(field(document, where), height, where)
    )
    return np.array([[number(text, where) for text in row] for row in rows], dtype=object)


@dataclass(frozen=True)
class Columns:
    """Distributions: each column of ``entries``, divided by its sum."""

    entries: Array
    totals: list[Fraction]
    probabilities: Array

    @classmethod
    def read(
        cls, document: dict[str, Any], name: str, height: int, width: int, work: Arithmetic
    ) -> "Columns":
        entries, where = _entries(document, name, height, width), f"{name}.totals"
        totals = [number(text, where) for text in _list(field(document, where), width, where)]
        for label, column, total in zip(document[name]["columns"], entries.T, totals, strict=True):
            if not total or work.total(column) != total:
                raise ValueError(
                    f"column {clipped(spelling(label))} of {name} must sum to its total, above 0"
                )
        return cls(entries, totals, np.column_stack(list(map(work.divided, entries.T, totals))))


def _garbling(triples: list[Any], n: int, m: int, work: Arithmetic) -> list[dict[int, Fraction]]:
    rows: list[dict[int, Fraction]] = [{} for _ in range(m)]
    columns: list[list[Fraction]] = [[] for _ in range(n)]
    for triple in triples:
        y, x, text = _list(triple, 3, "each of garbling.entries")
        if not (type(y) is type(x) is int and 0 <= y < m and 0 <= x < n) or x in rows[y]:
            raise ValueError(
                f"the garbling's position {clipped(spelling([y, x]))} is repeated, or is outside "
                f"its {m} rows and {n} columns"
            )
        rows[y][x] = number(text, "garbling.entries")
        columns[x].append(rows[y][x])
    for x, column in enumerate(columns):
        if work.total(column) != 1:
            raise ValueError(f"column {x} of the garbling does not sum to 1")
    return rows


@dataclass(frozen=True)
class Proof:
    """The tables of a certificate, and the bounds that follow from them."""

    source: Columns
    target: Columns
    prior: Columns
    witness: Array
    garbling: list[dict[int, Fraction]]
    weighted: bool
    bounds: Interval

    @classmethod
    def read(cls, document: dict[str, Any]) -> "Proof":
        if not isinstance(weighted := field(document, "weighted"), bool):
            raise ValueError("weighted must be true or false")
        k, n, m, actions = (_size(document, paths) for paths in AXES.values())
        _list(field(document, "prior.columns"), 1, "prior.columns")
        triples = _list(field(document, "garbling.entries"), None, "garbling.entries")
        check_shape(n, m, k, actions, len(triples))

        work = Arithmetic(MAX_WORK)
        source = Columns.read(document, "source", n, k, work)
        target = Columns.read(document, "target", m, k, work)
        prior = Columns.read(document, "prior", k, 1, work)
        L, G = _entries(document, "witness", actions, k), _garbling(triples, n, m, work)
        if any(entry > 1 for entry in L.flat):
            raise ValueError("the witness is not a loss in [0, 1]")
        E, F, weights = source.probabilities, target.probabilities, prior.probabilities[:, 0]
        gap = work.total([work.bayes_risk(E, L, weights), -work.bayes_risk(F, L, weights)])
        error = work.garbling_error(G, E, F, weights if weighted else None)
        return cls(source, target, prior, L, G, weighted, Interval(max(gap, Fraction(0)), error))
