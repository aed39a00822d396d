"""From a certificate file, once it is checked, back to the result that was saved."""

from fractions import Fraction
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from lp.deficiency.proof import Columns, transposed
from lp.models.bernstein import PolynomialClaim
from transitions import models
from transitions.comparison import Deficiency
from transitions.core import Axis, Loss, Transition, defer, from_numbers, labelled, trusted
from transitions.io.certificate_format import AXES, Proof, as_array, field
from transitions.io.certificate_labels import axis_from
from transitions.io.certificate_writer import outward

__all__ = ["load_certificate"]

_MAX_DENSE = 5_000_000  # entries of a table of Fractions, or of a garbling that is held densely


def load_certificate(path: str | PathLike[str]) -> Any:
    """Read a file that a deficiency's ``save`` wrote, and check its proof in rational arithmetic.

    The file need not be trusted: no code is run, and its size and the work are limited.

    Parameters
    ----------
    path : str or Path
        The JSON file.

    Returns
    -------
    Deficiency or ModelDeficiency
        With the file's bounds, which hold exactly for the experiments in the file. A finite
        result is in Fractions if the saved one was.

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
    proof = Proof.read(path)
    notes = proof.document["notes"] if isinstance(proof.document.get("notes"), dict) else {}
    floats = notes["floats"] if isinstance(notes.get("floats"), list) else []
    largest = max(proof.n * proof.m, max(proof.n, proof.m, proof.actions) * proof.k)
    counted = notes["sampled"] if isinstance(notes.get("sampled"), list) else []
    exact = "proof" not in floats and largest <= _MAX_DENSE
    axes = [axis_from(field(proof.document, at[0]), notes.get(name)) for name, at in AXES.items()]
    if not proof.finite:
        return _between_models(proof, axes[1], axes[2], exact)

    parameters, xs, ys, actions = axes
    lower, upper = proof.claim()
    kind = object if exact else float
    prior = {0: proof.prior} if exact else _as_saved(proof, "prior", {0: proof.prior})

    def experiment(name: str, table: Columns, outcomes: Axis) -> Transition:
        shape, sampled = (outcomes.size, proof.k), name in counted
        if not exact and name in floats:
            matrix = as_array(_as_saved(proof, name, table), shape)
            return trusted(matrix, parameters, outcomes, sampled=sampled)
        rationals = defer(as_array, table, shape, object)
        return trusted(as_array(table, shape), parameters, outcomes, rationals, sampled=sampled)

    return Deficiency(
        lower=lower if exact else outward(lower, -1),
        upper=upper if exact else outward(upper, 1),
        garbling=_garbling(proof.garbling, xs, ys, exact),
        witness=Loss(
            as_array(proof.witness, (proof.actions, proof.k), kind, unlisted=1),
            actions=actions,
            parameters=parameters,
        ),
        prior=labelled(as_array(prior, (proof.k, 1), kind)[:, 0], parameters),
        weighted=proof.weighted,
        converged=notes.get("converged") is True or lower == upper,
        method=notes["method"] if isinstance(notes.get("method"), str) else "unknown",
        source=experiment("source", proof.source, xs),
        target=experiment("target", proof.target, ys),
    )


def _as_saved(proof: Proof, name: str, table: Columns) -> Columns:
    """The very floats that were saved, if their sums were 1 but for rounding."""
    totals = list(map(Fraction, proof.document[name]["totals"]))
    if any(abs(total - 1) > 1e-13 for total in totals):
        return table
    return {j: {i: x * totals[j] for i, x in column.items()} for j, column in table.items()}


def _garbling(G: Columns, xs: Axis, ys: Axis, exact: bool) -> Transition:
    shape = ys.size, xs.size
    if ys.size * xs.size <= _MAX_DENSE:
        return from_numbers(as_array(G, shape, object if exact else float), xs, ys)
    rows, columns, entries = zip(*((y, x, g) for x in G for y, g in G[x].items()), strict=True)
    return trusted(sparse.csr_array((np.array(entries, float), (rows, columns)), shape), xs, ys)


def _between_models(proof: Proof, xs: Axis, ys: Axis, exact: bool) -> Any:
    E, F = map(transposed, proof.polynomials)
    lower, upper = proof.claim()
    claim = PolynomialClaim(
        symbols=tuple(proof.symbols),
        box=tuple((low, high) for low, high in proof.box),
        source=[E.get(x, {}) for x in range(proof.n)],
        target=[F.get(y, {}) for y in range(proof.m)],
        source_outcomes=tuple(xs.keys),
        target_outcomes=tuple(ys.keys),
        garbling=as_array(proof.garbling, (proof.m, proof.n), object if exact else float),
        splits=[] if proof.weighted else proof.document["subdivision"],
        atoms=np.array(proof.points, float),
        prior=as_array({0: proof.prior}, (proof.k, 1))[:, 0],
        loss=as_array(proof.witness, (proof.actions, proof.k), unlisted=1),
        weighted=proof.weighted,
        lower=outward(lower, -1),
        upper=outward(upper, 1),
    )
    return models.from_claim(claim)
