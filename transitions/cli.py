"""The ``transitions`` command."""

import argparse
import io
import itertools
import json
import math
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from transitions.comparison import Comparison, compare
from transitions.core import Transition, describe, read_oriented

_SENTENCES = {
    "dominates": "{a} dominates {b}",
    "dominated": "{b} dominates {a}",
    "equivalent": "{a} and {b} are equivalent",
    "incomparable": "{a} and {b} are incomparable: each is better for some loss",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="transitions", description="Compare experiments.")
    parser.add_argument("--version", action="version", version=version("markov-transitions"))
    about = "Le Cam's deficiency between tables of counts or probabilities, in each direction."
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "compare", help=about, description=about
    )
    command.add_argument("files", nargs="+", metavar="CSV", help="two or more tables")
    command.add_argument(
        "--inputs-on",
        choices=["rows", "columns"],
        help="where the true classes (the parameters) are; needed unless just one side sums to 1",
    )
    command.add_argument(
        "--prior", choices=["uniform"], help="average over the classes, not take the worst"
    )
    command.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _names(files: Sequence[str]) -> list[str]:
    """The paths, numbered where one is given twice."""
    return [f"{f} ({i + 1})" if files.count(f) > 1 else f for i, f in enumerate(files)]


def _as_json(c: Comparison, files: Sequence[str], sides: Sequence[str]) -> str:
    names = list(c.deficiencies.index)

    def table(cell: Any, diagonal: Any) -> list[list[Any]]:
        return [[diagonal if a == b else cell((a, b)) for b in names] for a in names]

    intervals = dict(zip(c.intervals.index, c.intervals.to_numpy().tolist(), strict=True))
    report = {
        "files": files,
        "inputs_on": sides,
        "prior": "uniform" if c.weighted else None,
        "deficiencies": c.deficiencies.to_numpy().tolist(),
        "lower": table(lambda pair: c.results[pair].lower, 0.0),
        "upper": table(lambda pair: c.results[pair].upper, 0.0),
        "dominates": c.dominance.to_numpy().tolist(),
        "to_identity": c.to_identity.tolist(),
        "confidence": c.confidence,
        "intervals": table(intervals.get, None),
    }
    return json.dumps(report)


def _as_text(c: Comparison, tables: Sequence[Transition], sides: Sequence[str]) -> str:
    names = list(c.deficiencies.index)
    lines = [
        f"{name}: {table.shape[1]} inputs on {side}, {table.shape[0]} outcomes"
        for name, table, side in zip(names, tables, sides, strict=True)
    ]
    lines += [
        "",
        f"Deficiency ({'uniform prior' if c.weighted else 'worst case'}, total variation)",
    ]
    for (a, b), d in c.results.items():
        if d.value == 0:
            amount = "0" if d.upper == 0 else f"0 ({describe(0, d.upper).replace('≤', 'at most')})"
        else:
            amount = f"{d.value:.6f}" if d.value >= 1e-4 else f"{d.value:.2e}"
        line = f"  {a} simulates {b} with error {amount}"
        if (a, b) in c.intervals.index:
            low, high = c.intervals.loc[[(a, b)]].iloc[0]
            line += f"  [{math.floor(1000 * low) / 1000:.3f}, {math.ceil(1000 * high) / 1000:.3f}]"
        lines.append(line)
    if len(c.intervals):
        lines.append(
            f"  In brackets: {c.confidence:.0%} confidence intervals, taking the numbers as counts."
        )
    lines += ["", "Blackwell order of the tables as given"]
    for a, b in itertools.combinations(names, 2):
        lines.append("  " + _SENTENCES[c.relation(a, b)].format(a=a, b=b))
    return "\n".join(lines)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Bad input gets one message on stderr and the status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may be beyond its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    arguments = parser.parse_args(argv)
    files = arguments.files
    if len(files) < 2:
        parser.error("compare needs at least two files")
    try:
        tables, sides = zip(*(read_oriented(f, arguments.inputs_on) for f in files), strict=True)
        c = compare(dict(zip(_names(files), tables, strict=True)), arguments.prior)
    except (ValueError, OSError) as error:
        print(f"transitions: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print(_as_json(c, files, sides) if arguments.json else _as_text(c, tables, sides))
    return 0
