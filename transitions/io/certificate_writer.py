"""Writing a deficiency with its proof, which is first checked as a reader will check it."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from lp.numerics.types import Array, dense
from transitions.core import (
    TooLargeError,
    Transition,
    actions_of,
    check_size,
    entries_of,
    inputs_of,
    is_sampled,
    operator_of,
    outputs_of,
    write_whole,
)
from transitions.io import certificate_format as form
from transitions.io.certificate_labels import described, encoded

_PLACES = 16  # of a garbling or a witness in floats, which any nearby one can stand in for
_MAX_EXPANDED = 25_000_000  # entries of a factored garbling that are searched for non-zeros
_MAX_FULL_WORK = 100_000_000  # products × parameters, up to which version 1 is quick to check
_NEGLIGIBLE = 1e-24  # Over every cell of the largest witness, it adds up to less than rounding.
_DECIMALS = Context(prec=400)  # A float has no digit beyond the 350th place.
_CANNOT = "This result cannot be saved"


def save_certificate(d: Any, path: str | PathLike[str]) -> None:
    """Write a ``Deficiency``."""
    _write(finite_proof(d), path)


def save_polynomial_certificate(claim: Any, path: str | PathLike[str]) -> None:
    """Write a ``PolynomialClaim`` that was verified, so that only rounding moves its bounds."""
    with form.failing_as(_CANNOT):
        proof = _with_bounds(_polynomial_document(claim), claim.lower, claim.upper)
    _write(proof, path)


def finite_proof(d: Any) -> form.Proof:
    """A ``Deficiency`` in rationals."""
    with form.failing_as(_CANNOT):
        document = _finite_document(d)
        if not isinstance(d.upper, Fraction):
            d.verify()  # So that the bounds move by rounding alone.
        return _with_bounds(document, d.lower, d.upper)


def outward(bound: Fraction, direction: int) -> float:
    """The nearest float on that side of the bound, whose shortest decimal is on that side too."""
    value = float(bound)
    while min(direction * (Fraction(x) - bound) for x in (value, repr(value))) < 0:
        value = math.nextafter(value, direction * math.inf)
    return value


def _with_bounds(document: dict[str, Any], lower: Any, upper: Any) -> form.Proof:
    proof = form.Proof(document)
    if not isinstance(upper, Fraction):
        lower = min(float(lower), outward(proof.lower, -1))
        upper = min(max(float(upper), outward(proof.upper, 1)), 1.0)
    document.update(lower=_text(lower), upper=_text(upper))
    proof.claim()
    return proof


def _write(proof: form.Proof, path: str | PathLike[str]) -> None:
    text = _laid_out(proof.document) + "\n"
    form.check_length(len(text), "The certificate")
    write_whole(path, text)


def _laid_out(value: Any, indent: str = "", key: str = "") -> str:
    """JSON with a line for each key, and for each row of a table."""
    inner = indent + " "
    if isinstance(value, dict):
        lines = (f'{inner}"{name}": {_laid_out(x, inner, name)}' for name, x in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if key in ("entries", "polynomials") and value:
        return "[\n" + ",\n".join(inner + json.dumps(row) for row in value) + f"\n{indent}]"
    return json.dumps(value)


def _opening(kind: str | None, weighted: bool) -> dict[str, Any]:
    """The first keys. Version 1 has no ``kind``, and the bounds are filled in last."""
    version = {"version": 1} if kind is None else {"version": 2, "kind": kind}
    return {"format": form.FORMAT, **version, "weighted": bool(weighted), "lower": 0, "upper": 1}


def _finite_document(d: Any) -> dict[str, Any]:
    exact = isinstance(d.upper, Fraction)
    axes = inputs_of(d.source), outputs_of(d.source), outputs_of(d.target), actions_of(d.witness)
    k, n, m, actions = (axis.size for axis in axes)
    form.check_shape(n, m, k, actions)
    form.check_count(max(n, m), "list of outcomes")
    check_size(
        sum(axis.size * len(json.dumps(encoded(axis.keys[0]))) for axis in axes),
        "The text of the labels",
        "Give shorter ones, with Transition(T, outputs=range(n)).",
        form.MAX_BYTES // 2,
    )
    garbling = _garbling(d.garbling.fractions if exact else operator_of(d.garbling))
    prior = np.asarray(d.prior)[:, None]
    full = exact or actions * (n + m) * k * k <= _MAX_FULL_WORK
    if full:
        form.check_count(max(n, m, actions) * k, "largest table")
        E, F = entries_of(d.source), entries_of(d.target)
        L = d.witness.fractions if exact else d.witness.matrix
        texts = [list(map(_text, row) if exact else _decimals(row)) for row in L]
    else:
        E, F = _weights(d.source), _weights(d.target)
        texts = _witness(_pruned(d.witness.matrix, prior[:, 0].astype(float), d.target.matrix))
    table = _full_table if full else _sparse_table
    parameters, xs, ys, acts = ([encoded(label) for label in axis.keys] for axis in axes)
    floats = [name for name, T in (("source", E), ("target", F)) if T.dtype.kind == "f"]
    sampled = [name for name in ("source", "target") if is_sampled(getattr(d, name))]
    return {
        **_opening(None if full else "finite", d.weighted),
        "source": {"rows": xs, "columns": parameters, **table(E)},
        "target": {"rows": ys, "columns": parameters, **table(F)},
        "prior": {"rows": parameters, "columns": ["prior"], **table(prior)},
        "witness": {"rows": acts, "columns": parameters, "entries": texts},
        "garbling": {"rows": ys, "columns": xs, "entries": garbling},
        "notes": {
            "method": d.method,
            "converged": bool(d.converged),
            "floats": floats + ["proof"] * (not exact),
            **({"sampled": sampled} if sampled else {}),
            **dict(zip(form.AXES, map(described, axes), strict=True)),
        },
    }


def _polynomial_document(claim: Any) -> dict[str, Any]:
    def model(labels: list[Any], polynomials: list[dict[Any, Fraction]]) -> dict[str, Any]:
        terms = [[[_text(p[powers]), *powers] for powers in sorted(p)] for p in polynomials]
        return {"rows": labels, "polynomials": terms}

    xs, ys = (list(map(encoded, side)) for side in (claim.source_outcomes, claim.target_outcomes))
    actions, points = (list(range(size)) for size in claim.loss.shape)
    return {
        **_opening("polynomial", claim.weighted),
        "symbols": list(claim.symbols),
        "box": [list(map(_coordinate, side)) for side in claim.box],
        "source": model(xs, claim.source),
        "target": model(ys, claim.target),
        "points": [list(map(_coordinate, point)) for point in claim.atoms.tolist()],
        "prior": {"rows": points, "columns": ["prior"], **_sparse_table(claim.prior[:, None])},
        "witness": {"rows": actions, "columns": points, "entries": _witness(claim.loss)},
        "garbling": {"rows": ys, "columns": xs, "entries": _garbling(claim.garbling)},
        **({} if claim.weighted else {"subdivision": list(map(int, claim.splits))}),
        "notes": {"floats": ["proof"] * (claim.garbling.dtype != object)},
    }


def _text(value: Any) -> str:
    """A float as its shortest decimal, and a rational as it is."""
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    if (abs(value.numerator) | value.denominator).bit_length() > form.MAX_DIGITS * math.log2(10):
        raise TooLargeError(
            f"A fraction in this result has over {form.MAX_DIGITS:,} digits, which is the limit of "
            "a certificate. Save a result in floats, from exact=False: it is checked exactly too."
        )
    return str(value)


def _coordinate(value: Any) -> str:
    """A simple rational that rounds to the float, so that 0.2 is 1/5. Its powers stay short."""
    x = float(value)
    near = Fraction(x), Fraction(repr(x)), Fraction(x).limit_denominator(10_000)
    return _text(min((q for q in near if float(q) == x), key=lambda q: q.denominator))


def _units(values: Array) -> Array:
    return np.rint(values * 10.0**_PLACES).astype(np.int64)


def _decimal(units: int) -> str:
    whole, rest = divmod(units, 10**_PLACES)
    return f"{whole}.{rest:0{_PLACES}d}".rstrip("0").rstrip(".")


def _decimals(values: Array) -> Iterable[str]:
    return map(_decimal, _units(values).tolist())


def _sum(texts: Iterable[str]) -> Decimal:
    return reduce(_DECIMALS.add, map(Decimal, texts))


def _triples(rows: Array, columns: Array, texts: Iterable[str]) -> list[list[Any]]:
    return sorted(map(list, zip(rows.tolist(), columns.tolist(), texts, strict=True)))


def _full_table(matrix: Array) -> dict[str, Any]:
    """Floats seldom sum to 1, so each column comes with the exact sum that it is divided by."""
    entries, totals = [list(map(_text, row)) for row in matrix], ["1"] * matrix.shape[1]
    if matrix.dtype != object:
        sums = map(_sum, zip(*entries, strict=True))
        totals = ["1" if total == 1 else f"{total:f}" for total in sums]
    return {"entries": entries, "totals": totals}


def _sparse_table(matrix: Array) -> dict[str, Any]:
    """The non-zeros. In floats, the largest entry of a column makes it sum to exactly 1.

    Dividing by many different sums would give a common denominator too long to work with.
    """
    rows, columns = np.nonzero(matrix)
    form.check_count(len(rows), "largest table")
    values = matrix[rows, columns].tolist()
    texts, members = list(map(_text, values)), defaultdict(list)
    for i, column in enumerate(columns.tolist()):
        members[column].append(i)
    totals = ["1"] * matrix.shape[1]
    for column, places in members.items():
        if matrix.dtype.kind == "f":
            largest, total = max(places, key=values.__getitem__), _sum(texts[i] for i in places)
            rest = _DECIMALS.subtract(total, Decimal(texts[largest]))
            texts[largest] = f"{_DECIMALS.subtract(1, rest):f}"
        else:
            totals[column] = _text(sum(values[i] for i in places))
    return {"entries": _triples(rows, columns, texts), "totals": totals}


def _weights(T: Transition) -> Array:
    """Numbers in proportion to the entries. Counts save making a Fraction of every zero."""
    counts = T.counts
    unsmoothed = counts is not None and ((counts == 0) & (T.matrix == 0)).any()
    if counts is not None and unsmoothed and T.is_exact and counts.dtype.kind == "i":
        return counts
    return entries_of(T)


def _pruned(loss: Array, prior: Array, F: Array) -> Array:
    """The loss raised to 1 wherever the target's best rule does not incur it.

    The target's risk stays as it was, and the source's cannot fall.
    """
    joint = sparse.csr_array(F * prior)
    incurred = np.zeros(loss.shape)
    np.add.at(incurred, (joint @ loss.T).argmin(axis=1), F * prior)
    return np.where(incurred > _NEGLIGIBLE, loss, 1.0)


def _witness(loss: Array) -> list[list[Any]]:
    rows, columns = np.nonzero(loss < 1)
    form.check_count(len(rows), "witness")
    return _triples(rows, columns, _decimals(loss[rows, columns]))


def _garbling(G: Any) -> list[list[Any]]:
    """The non-zeros as [row, column, entry], with columns that sum to exactly 1."""
    if isinstance(G, np.ndarray) and G.dtype == object:
        rows, columns = np.nonzero(G)
        return _triples(rows, columns, map(_text, G[rows, columns]))
    if not hasattr(G, "tocoo"):
        if not isinstance(G, np.ndarray):
            what = "Writing out the factored garbling"
            check_size(math.prod(G.shape), what, form.SMALLER, _MAX_EXPANDED)
        G = dense(G)
        kept = G >= 0.5 / 10**_PLACES
        form.check_count(int(kept.sum()), "garbling")
        G = sparse.coo_array((G[kept], np.nonzero(kept)), shape=G.shape)
    held = G.tocoo().tocsc()
    units, starts = _units(held.data), held.indptr[:-1]
    columns = np.repeat(np.arange(held.shape[1]), np.diff(held.indptr))
    largest = np.lexsort((-units, columns))[starts]
    units[largest] += 10**_PLACES - np.add.reduceat(units, starts)
    kept = units > 0
    form.check_count(int(kept.sum()), "garbling")
    return _triples(held.indices[kept], columns[kept], map(_decimal, units[kept].tolist()))
