"""What the command prints."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from transitions.comparison import Comparison, Deficiency
from transitions.core import Transition, describe, printable

_SENTENCES = {
    "dominates": "{a} dominates {b}",
    "dominated": "{b} dominates {a}",
    "equivalent": "{a} and {b} are equivalent",
    "incomparable": "{a} and {b} are incomparable: each is better for some loss",
    "undecided": "{a} and {b} are undecided: the bounds are too wide to give their order",
}
_OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # by a terminal


class Entry(NamedTuple):
    """An experiment, the side of its file that held the inputs, and what was left out."""

    name: str
    table: Transition
    side: str | None = None
    left_out: tuple[str, ...] = ()


def as_line(text: str) -> str:
    """One line, in which whatever a label or a file's name holds is shown and not obeyed."""
    return printable(_OBEYED.sub(lambda found: ascii(found[0])[1:-1], text))


def as_json(c: Comparison, entries: Sequence[Entry], files: Sequence[str]) -> str:
    names = [entry.name for entry in entries]

    def table(cell: Any, diagonal: Any) -> list[list[Any]]:
        return [[diagonal if a == b else cell((a, b)) for b in names] for a in names]

    intervals = dict(zip(c.intervals.index, c.intervals.to_numpy().tolist(), strict=True))
    report = {
        "files": files,
        "names": names,
        "inputs_on": [entry.side for entry in entries],
        "prior": "uniform" if c.weighted else None,
        "deficiencies": c.deficiencies.to_numpy().tolist(),
        "lower": table(lambda pair: c.results[pair].lower, 0.0),
        "upper": table(lambda pair: c.results[pair].upper, 0.0),
        "dominates": c.dominance.to_numpy().tolist(),
        "undecided": table(c.undecided.__contains__, False),
        "to_identity": c.to_identity.tolist(),
        "confidence": c.confidence,
        "intervals": table(intervals.get, None),
        "interval": c.interval,
        "guaranteed": c.interval == "guaranteed",
    }
    return json.dumps(report)


def as_text(c: Comparison, entries: Sequence[Entry]) -> list[str]:
    lines = [*map(_as_read, entries), "", f"Deficiency ({_form(c.weighted, 'uniform prior')})"]
    for (a, b), d in c.results.items():
        line = f"  {a} simulates {b} with error {_amount(d)}"
        if (a, b) in c.intervals.index:
            low, high = c.intervals.loc[[(a, b)]].iloc[0]
            line += f"  [{math.floor(1000 * low) / 1000:.3f}, {math.ceil(1000 * high) / 1000:.3f}]"
        lines.append(line)
    if len(c.intervals):
        kind = "confidence intervals"
        if c.interval == "posterior":
            kind = "posterior intervals (not guaranteed)"
        lines.append(f"  In brackets: {c.confidence:.0%} {kind}, taking the numbers as counts.")
    lines += ["", "Blackwell order of the tables as given"]
    for a, b in itertools.combinations((entry.name for entry in entries), 2):
        lines.append("  " + _SENTENCES[c.relation(a, b)].format(a=a, b=b))
    return lines


def proof_text(file: str, d: Deficiency) -> list[str]:
    (n, k), m = d.source.shape, d.target.shape[0]
    return [
        f"{file}: verified",
        f"  Source: {n} outcomes. Target: {m} outcomes. Both on {k} parameters.",
        f"  Deficiency ({_form(d.weighted, 'weighted by its prior')}):",
        f"  at least {d.lower} and at most {d.upper}",
    ]


def _form(weighted: bool, prior: str) -> str:
    return f"{prior if weighted else 'worst case'}, total variation"


def _as_read(entry: Entry) -> str:
    outcomes, inputs = entry.table.shape
    where = f" on {entry.side}" if entry.side else ""
    left_out = f"; left out {', '.join(entry.left_out)}" if entry.left_out else ""
    return f"{entry.name}: {inputs} inputs{where}, {outcomes} outcomes{left_out}"


def _amount(d: Deficiency) -> str:
    bounds = describe(d.lower, d.upper).replace("≤", "at most")
    if not d.converged:
        return bounds
    if d.value == 0:
        return "0" if d.upper == 0 else f"0 ({bounds})"
    return f"{d.value:.6f}" if d.value >= 1e-4 else f"{d.value:.2e}"
