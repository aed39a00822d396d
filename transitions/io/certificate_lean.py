"""A finite certificate as a file that Lean checks.

``Deficiency.lean`` defines the claim, and proves once that a certificate implies it. This module
adds the numbers: the experiments and bounds after the definitions, and the certificate at the end.
"""

from fractions import Fraction
from importlib import resources
from os import PathLike
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import TooLargeError, clipped, write_whole
from transitions.io.certificate_format import SMALLER, Proof, as_array
from transitions.io.certificate_labels import spelling
from transitions.io.certificate_writer import finite_proof

MAX_SIDE, MAX_PRODUCT = 100, 10_000  # The kernel's memory grows with the product, to about 5 GB.
_PIECE = 30
_PLACE = "-- The claim goes here.\n"


def save_lean(d: Any, path: str | PathLike[str]) -> None:
    """Write the claim of a ``Deficiency``, with the numbers that its certificate file has."""
    _check_size(d.source.shape[0], *d.target.shape)
    write_lean(finite_proof(d), path)


def write_lean(proof: Proof, path: str | PathLike[str]) -> None:
    """Write the claim of a certificate that has been checked."""
    if not proof.finite:
        raise ValueError(
            "This certificate is about models, and Lean files are for finite experiments only. "
            "Check it with the stand-alone checker instead."
        )
    _check_size(proof.n, proof.m, proof.k)
    template = resources.files("transitions.io").joinpath("Deficiency.lean").read_text("utf-8")
    E = as_array(proof.source, (proof.n, proof.k), object)
    F = as_array(proof.target, (proof.m, proof.k), object)
    prior = as_array({0: proof.prior}, (proof.k, 1), object)[:, 0]
    opening = template.replace(_PLACE, _claim(proof, E, F, prior))
    write_whole(path, opening + _certificate(proof, E, F, prior))


def _check_size(n: int, m: int, k: int) -> None:
    if max(n, m, k) > MAX_SIDE or n * m * k > MAX_PRODUCT:
        raise TooLargeError(
            f"{n:,} source outcomes, {m:,} target outcomes and {k:,} parameters are too many for "
            f"Lean: the limit is {MAX_SIDE} of each, and {MAX_PRODUCT:,} for their product. "
            f"{SMALLER} Or save a certificate, for the stand-alone checker."
        )


def _claim(proof: Proof, E: Array, F: Array, prior: Array) -> str:
    document = proof.document
    lower, upper = document["lower"], document["upper"]  # Lean reads numbers of this form too.
    if proof.weighted:
        given = f"def prior : Nat → Rat := entry {_list(prior)}\n\n"
        claim = f"WeightedBetween experiments prior ({lower}) ({upper})"
    else:
        given, claim = "", f"WorstCaseBetween experiments ({lower}) ({upper})"
    return f"""/-! ## The claim

Each table has a row for each outcome, and a column for each parameter. -/

-- Parameters: {_labels(document["prior"]["rows"])}
-- Source outcomes: {_labels(document["source"]["rows"])}
-- Target outcomes: {_labels(document["target"]["rows"])}
def experiments : Experiments where
  n := {proof.n}
  m := {proof.m}
  k := {proof.k}
  source := {_table(E)}
  target := {_table(F)}

{given}def Claim : Prop := {claim}
"""


def _certificate(proof: Proof, E: Array, F: Array, prior: Array) -> str:
    payoff = np.zeros(F.shape, object)  # This one shows a lower bound of 0.
    if proof.lower > 0:
        # One action for each target outcome: the best there. Fewer actions cannot help the source.
        payoffs = (1 - as_array(proof.witness, (proof.actions, proof.k), object, 1)) * prior
        payoff = payoffs[(payoffs @ F.T).argmax(axis=0)]
    return f"""
/-! ## The certificate -/

def certificate : Certificate where
  garbling := {_table(as_array(proof.garbling, (proof.m, proof.n), object))}
  payoff := {_table(payoff)}
  prior := {"prior" if proof.weighted else f"entry {_list(prior)}"}
  best := entry {_list((payoff @ E.T).max(axis=0))}

theorem claim : Claim :=
  soundness certificate experiments {str(proof.weighted).lower()} _ _
    ⟨by decide +kernel, by decide +kernel, by decide +kernel, by decide +kernel⟩

#print axioms claim
"""


def _labels(labels: list[Any]) -> str:
    """JSON escapes every line break, so no label can end the comment that it stands in."""
    return ", ".join(clipped(spelling(label), 60) for label in labels)


def _number(value: Fraction) -> str:
    """Python writes no more than 4,300 decimal digits, and any number of hexadecimal ones."""
    if (value.numerator | value.denominator).bit_length() < 14_000:
        return str(value)
    return f"{value.numerator:#x}/{value.denominator:#x}"


def _list(values: Array) -> str:
    return _listed(list(map(_number, values)), " ")


def _table(rows: Array) -> str:
    return "table " + _listed(list(map(_list, rows)), "\n    ")


def _listed(items: list[str], space: str) -> str:
    """A long list is joined from pieces, since Lean loses the type of a long literal's items."""
    if len(items) <= _PIECE:
        return "[" + space.lstrip(" ") + f",{space}".join(items) + "]"
    pieces = (_listed(items[i : i + _PIECE], space) for i in range(0, len(items), _PIECE))
    return f"(List.flatten [{', '.join(pieces)}])"
