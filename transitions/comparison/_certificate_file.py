"""Saving a deficiency with its proof, and loading one that has been checked in rationals."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from lp.deficiency.proof import OutOfWork
from lp.numerics.types import Array, dense
from transitions.comparison._results import Deficiency
from transitions.core import (
    Loss,
    TooLargeError,
    actions_of,
    check_size,
    describe,
    entries_of,
    from_numbers,
    inputs_of,
    labelled,
    operator_of,
    outputs_of,
    trusted,
    write_whole,
)
from transitions.io import certificate_format as form
from transitions.io.certificate_labels import axis_from, described, encoded

_PLACES = 16  # of a garbling or a witness in floats, which any nearby one can stand in for
_MAX_EXPANDED = 25_000_000  # entries of a factored garbling that are searched for non-zeros
_MAX_DENSE = 5_000_000  # entries of a loaded garbling that are held densely


@contextmanager
def _failing_as(opening: str) -> Iterator[None]:
    try:
        yield
    except OutOfWork:
        raise TooLargeError(
            f"{opening}: its fractions are so long that checking them would pass the limit of "
            f"{form.MAX_WORK:.0e} products of machine words."
        ) from None
    except RecursionError:
        raise ValueError(f"{opening}: it has lists nested too deeply.") from None
    except TooLargeError:
        raise
    except ValueError as error:
        raise ValueError(f"{opening}: {str(error).rstrip('.')}.") from None


def _text(value: Any) -> str:
    """A float as its shortest decimal, and a Fraction as it is."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    if max(value.numerator, value.denominator).bit_length() > form.MAX_DIGITS * math.log2(10):
        raise TooLargeError(
            f"A fraction in this result has over {form.MAX_DIGITS:,} digits, which is the limit of "
            "a certificate. Save a result in floats, from exact=False: it is checked exactly too."
        )
    return str(value)


def _decimal(units: int) -> str:
    whole, rest = divmod(units, 10**_PLACES)
    return f"{whole}.{rest:0{_PLACES}d}".rstrip("0").rstrip(".")


def _units(values: Array) -> Array:
    return np.rint(values * 10.0**_PLACES).astype(np.int64)


def _columns(matrix: Array) -> dict[str, Any]:
    """Floats seldom sum to 1, so each column comes with the exact sum that it is divided by."""
    entries, totals = [list(map(_text, row)) for row in matrix], ["1"] * matrix.shape[1]
    if matrix.dtype != object:
        add = Context(prec=400).add  # A float has no digit beyond the 350th place.
        sums = (reduce(add, map(Decimal, column)) for column in zip(*entries, strict=True))
        totals = ["1" if total == 1 else f"{total:f}" for total in sums]
    return {"entries": entries, "totals": totals}


def _triples(d: Deficiency, exact: bool, k: int) -> list[list[Any]]:
    """The garbling's non-zeros as [row, column, entry], with columns that sum to exactly 1."""
    (m, n), G = d.garbling.shape, operator_of(d.garbling)
    if exact:
        rows, columns = np.nonzero(G := d.garbling.fractions)
        texts = map(_text, G[rows, columns])
    else:
        if hasattr(G, "tocoo"):
            held = G.tocoo().tocsc()
        else:
            if not isinstance(G, np.ndarray):
                check_size(m * n, "Writing out the factored garbling", form.SMALLER, _MAX_EXPANDED)
            G = dense(G)
            kept = G >= 0.5 / 10**_PLACES
            form.check_shape(n, m, k, d.witness.shape[0], int(kept.sum()))
            held = sparse.csc_array((G[kept], np.nonzero(kept)), shape=(m, n))
        units, starts = _units(held.data), held.indptr[:-1]
        columns = np.repeat(np.arange(n), np.diff(held.indptr))
        largest = np.lexsort((-units, columns))[starts]
        units[largest] += 10**_PLACES - np.add.reduceat(units, starts)
        rows, columns = held.indices[units > 0], columns[units > 0]
        texts = map(_decimal, units[units > 0].tolist())
    form.check_shape(n, m, k, d.witness.shape[0], len(rows))
    return sorted(map(list, zip(rows.tolist(), columns.tolist(), texts, strict=True)))


def _outward(bound: Fraction, direction: int) -> float:
    """The nearest float on that side of the bound, whose shortest decimal is on that side too."""
    value = float(bound)
    while min(direction * (Fraction(x) - bound) for x in (value, repr(value))) < 0:
        value = math.nextafter(value, direction * math.inf)
    return value


def _laid_out(value: Any, indent: str = "", key: str = "") -> str:
    """JSON with a line for each key, and for each row of a table."""
    inner = indent + " "
    if isinstance(value, dict):
        lines = (f'{inner}"{name}": {_laid_out(x, inner, name)}' for name, x in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if key == "entries":
        return "[\n" + ",\n".join(inner + json.dumps(row) for row in value) + f"\n{indent}]"
    return json.dumps(value)


def _document(d: Deficiency) -> dict[str, Any]:
    exact = isinstance(d.upper, Fraction)
    axes = inputs_of(d.source), outputs_of(d.source), outputs_of(d.target), actions_of(d.witness)
    k, n, m, actions = (axis.size for axis in axes)
    form.check_shape(n, m, k, actions, n)
    check_size(
        sum(axis.size * len(json.dumps(encoded(axis.keys[0]))) for axis in axes),
        "The text of the labels",
        "Give shorter ones, with Transition(T, outputs=range(n)).",
        form.MAX_BYTES // 2,
    )
    triples = _triples(d, exact, k)
    parameters, xs, ys, acts = ([encoded(label) for label in axis.keys] for axis in axes)
    E, F, prior = entries_of(d.source), entries_of(d.target), np.asarray(d.prior)[:, None]
    if exact:
        witness = [list(map(_text, row)) for row in d.witness.fractions]
    else:
        witness = [list(map(_decimal, row)) for row in _units(d.witness.matrix).tolist()]
    parts = {"source": E, "target": F, "proof": prior}
    return {
        "format": form.FORMAT,
        "version": form.VERSION,
        "weighted": bool(d.weighted),
        "lower": _text(d.lower),
        "upper": _text(d.upper),
        "source": {"rows": xs, "columns": parameters, **_columns(E)},
        "target": {"rows": ys, "columns": parameters, **_columns(F)},
        "prior": {"rows": parameters, "columns": ["prior"], **_columns(prior)},
        "witness": {"rows": acts, "columns": parameters, "entries": witness},
        "garbling": {"rows": ys, "columns": xs, "entries": triples},
        "notes": {
            "method": d.method,
            "converged": bool(d.converged),
            "floats": [name for name, part in parts.items() if part.dtype != object],
            **dict(zip(form.AXES, map(described, axes), strict=True)),
        },
    }


def save(d: Deficiency, path: str | PathLike[str]) -> None:
    """Write the file, having checked it as ``load_certificate`` will."""
    with _failing_as("This result cannot be saved"):
        document = _document(d)
        for name, paths in form.AXES.items():  # Labels of unknown kinds may clash as text.
            axis_from(form.field(document, paths[0]), None, f"As text, the axis of the {name}")
        lower, upper = form.Proof.read(document).bounds
        if not isinstance(d.upper, Fraction):
            d.verify()  # So that the bounds move by rounding alone.
            document["lower"] = _text(min(d.lower, _outward(lower, -1)))
            document["upper"] = _text(min(max(d.upper, _outward(upper, 1)), 1.0))
        _claim(document, lower, upper)
    text = _laid_out(document) + "\n"
    _check_length(len(text), "The certificate")
    write_whole(path, text)


def _check_length(size: int, what: str) -> None:
    if size > form.MAX_BYTES:
        raise TooLargeError(f"{what} is past the limit of {form.MAX_BYTES:,} bytes. {form.SMALLER}")


def _claim(document: dict[str, Any], gap: Fraction, error: Fraction) -> tuple[Fraction, Fraction]:
    """The bounds that the file claims, if they follow from those that it proves."""
    lower, upper = (form.number(form.field(document, key), key) for key in ("lower", "upper"))
    if max(lower, upper) > 1:
        raise ValueError("it claims a bound above 1")
    if lower > gap:
        raise ValueError(
            f"the witness proves a lower bound of {describe(gap, gap)}, which is "
            f"{float(lower - gap):.2g} short of the one claimed"
        )
    if upper < error:
        raise ValueError(
            f"the garbling proves an upper bound of {describe(error, error)}, which is "
            f"{float(error - upper):.2g} above the one claimed"
        )
    return lower, upper


def _numbers(columns: form.Columns, floats: bool) -> Array:
    if floats and all(abs(total - 1) < 1e-13 for total in columns.totals):
        return columns.entries.astype(float)  # the very floats that were saved
    return columns.probabilities.astype(float if floats else object)


def _result(document: dict[str, Any]) -> Deficiency:
    proof = form.Proof.read(document)
    lower, upper = _claim(document, *proof.bounds)
    notes = document["notes"] if isinstance(document.get("notes"), dict) else {}
    floats = notes["floats"] if isinstance(notes.get("floats"), list) else []
    exact = "proof" not in floats
    parameters, xs, ys, actions = (
        axis_from(form.field(document, paths[0]), notes.get(name), paths[0])
        for name, paths in form.AXES.items()
    )
    E = _numbers(proof.source, not exact and "source" in floats)
    F = _numbers(proof.target, not exact and "target" in floats)
    rows, columns, entries = zip(
        *((y, x, g) for y, row in enumerate(proof.garbling) for x, g in row.items()), strict=True
    )
    if exact:
        check_size(ys.size * xs.size, "The exact garbling", "Save a result in floats.", _MAX_DENSE)
        G = np.full((ys.size, xs.size), Fraction(0))
        G[rows, columns] = entries
        garbling = from_numbers(G, xs, ys)
    else:
        held = sparse.csr_array((np.array(entries, float), (rows, columns)), (ys.size, xs.size))
        garbling = trusted(held.toarray() if ys.size * xs.size <= _MAX_DENSE else held, xs, ys)
    return Deficiency(
        lower=lower if exact else _outward(lower, -1),
        upper=upper if exact else _outward(upper, 1),
        garbling=garbling,
        witness=Loss(
            proof.witness.astype(object if exact else float), actions=actions, parameters=parameters
        ),
        prior=labelled(_numbers(proof.prior, not exact)[:, 0], parameters),
        weighted=proof.weighted,
        converged=notes.get("converged") is True or lower == upper,
        method=notes["method"] if isinstance(notes.get("method"), str) else "unknown",
        source=from_numbers(E, parameters, xs),
        target=from_numbers(F, parameters, ys),
    )


def load_certificate(path: str | PathLike[str]) -> Deficiency:
    """Read a file from :meth:`Deficiency.save`, and check its proof in rational arithmetic.

    The file need not be trusted: no code is run, and its size and the work are limited.

    Parameters
    ----------
    path : str or Path
        The JSON file.

    Returns
    -------
    Deficiency
        With the file's bounds, which hold exactly for the experiments in the file. It is in
        Fractions if the saved result was.

    Raises
    ------
    ValueError
        If the file is malformed, of an unknown version, too large, or does not prove its bounds.

    Examples
    --------
    >>> import tempfile, transitions as tr
    >>> d = tr.deficiency([[1, 1]], [[1, 0], [0, 1]], exact=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     d.save(f"{folder}/proof.json")
    ...     tr.load_certificate(f"{folder}/proof.json").value
    Fraction(1, 2)
    """
    if not isinstance(path, str | PathLike):
        raise ValueError(f"path must be the name of a file; got {path!r:.60}.")
    with open(path, "rb") as file:
        data = file.read(form.MAX_BYTES + 1)
    _check_length(len(data), str(path))
    with _failing_as(f"{path} is not a valid certificate"):
        return _result(form.parsed(data))
