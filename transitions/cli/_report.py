"""What the command prints."""

import itertools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from transitions.comparison import Comparison
from transitions.core import CONTROL, Transition, describe, printable
from transitions.io.certificate_format import Proof


class Entry(NamedTuple):
    """An experiment, the side of its file that held the inputs, and what was left out."""

    name: str
    table: Transition
    side: str | None = None
    left_out: tuple[str, ...] = ()


def as_line(text: str) -> str:
    """One line, in which whatever a label or a file's name holds is shown and not obeyed."""
    return printable(CONTROL.sub(lambda found: ascii(found[0])[1:-1], text))


def as_json(c: Comparison, entries: Sequence[Entry], files: Sequence[str], prior: str) -> str:
    names = [entry.name for entry in entries]

    def table(cell: Any, diagonal: Any) -> list[list[Any]]:
        return [[diagonal if a == b else cell((a, b)) for b in names] for a in names]

    intervals, distances = (
        dict(zip(frame.index, frame.to_numpy().tolist(), strict=True))
        for frame in (c.intervals, c.to_identity_intervals)
    )
    explanations = {frozenset(pair): c.explain(*pair) for pair in itertools.combinations(names, 2)}
    basis = None if c.confidence is None else c.interval
    report = {
        "files": files,
        "names": names,
        "inputs_on": [entry.side for entry in entries],
        "prior": None if prior == "worst" else prior,
        "deficiencies": c.deficiencies.to_numpy().tolist(),
        "lower": table(lambda pair: c.results[pair].lower, 0.0),
        "upper": table(lambda pair: c.results[pair].upper, 0.0),
        "dominates": c.dominance.to_numpy().tolist(),
        "undecided": table(c.undecided.__contains__, False),
        "to_identity": c.to_identity.tolist(),
        "confidence": c.confidence,
        "intervals": table(intervals.get, None),
        "interval": basis,
        "guaranteed": basis == "guaranteed",
        "to_identity_intervals": list(map(distances.get, names)),
        "ranking": list(c.ranking.index),
        **{key: c.ranking.loc[names, key].tolist() for key in ("items", "accuracy", "reading")},
        "relations": table(lambda pair: c.relation(*pair), None),
        "explanations": table(lambda pair: explanations[frozenset(pair)], None),
    }
    return json.dumps(report)


def as_text(c: Comparison, entries: Sequence[Entry], prior: str) -> list[str]:
    lines = [_as_read(entry) for entry in entries if entry.side]
    lines += [""] * bool(lines)
    if len(c.to_identity_intervals) or len(entries) == 1:
        return lines + repr(c).split("\n")
    lines.append(f"Deficiency ({_form(c.weighted, f'{prior} prior')})")
    for (a, b), d in c.results.items():
        error = "0" if c.dominance.at[a, b] else describe(d.lower, d.upper).replace("≤", "at most")
        lines.append(f"  {a} simulates {b} with error {error}")
    pairs = itertools.combinations((entry.name for entry in entries), 2)
    return [
        *lines,
        "",
        "Blackwell order of the tables as given",
        *(f"  {c.explain(*x)}" for x in pairs),
    ]


def proof_text(file: str, proof: Proof) -> list[str]:
    """The claim in the file's own numbers."""
    document, domain = proof.document, f"on {proof.k} parameters"
    if not proof.finite:
        sides = zip(proof.symbols, document["box"], strict=True)
        domain = "polynomials of " + ", ".join(f"{x} in [{a}, {b}]" for x, (a, b) in sides)
    return [
        f"{file}: verified",
        f"  Source: {proof.n} outcomes. Target: {proof.m} outcomes. Both {domain}.",
        f"  Deficiency ({_form(proof.weighted, 'weighted by its prior')}):",
        f"  at least {document['lower']} and at most {document['upper']}",
    ]


def _form(weighted: bool, prior: str) -> str:
    return f"{prior if weighted else 'worst case'}, total variation"


def _as_read(entry: Entry) -> str:
    outcomes, inputs = entry.table.shape
    left_out = f"; left out {', '.join(entry.left_out)}" if entry.left_out else ""
    return f"{entry.name}: {inputs} inputs on {entry.side}, {outcomes} outcomes{left_out}"
