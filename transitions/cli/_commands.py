"""The sub-commands. Each returns the lines to print."""

from argparse import Namespace
from collections.abc import Hashable, Sequence
from pathlib import Path

import transitions as tr
from transitions.cli._arguments import FOR_ANY_FILE, FOR_TABLES
from transitions.cli._report import Entry, as_json, as_text, proof_text
from transitions.core import Transition, check_integer, inputs_of
from transitions.io import read_oriented
from transitions.io.certificate_format import Proof
from transitions.io.certificate_lean import write_lean


def compare_files(arguments: Namespace) -> list[str]:
    check_integer(arguments.seed, "--seed", 0)
    if arguments.plot:
        _check_plot(arguments.plot)
    entries = _tables(arguments) if arguments.truth is None else _predictions(arguments)
    known = arguments.interval == "none"
    comparison = tr.compare(
        {entry.name: entry.table for entry in entries},
        None if arguments.prior == "worst" else arguments.prior,
        confidence=None if known else 0.95,
        interval="guaranteed" if known else arguments.interval,
        rng=arguments.seed,
        time_limit=arguments.time_limit,
    )
    if arguments.plot:
        _save_plot(comparison, arguments.plot)
    if arguments.json:
        return [as_json(comparison, entries, arguments.files, arguments.prior)]
    return as_text(comparison, entries, arguments.prior)


def _check_plot(file: str) -> None:
    """Refuse a picture that cannot be saved, before the work is done."""
    if Path(file).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot needs a name that ends in .png, .pdf or .svg; got {file!r}.")
    if not Path(file).resolve().parent.is_dir():
        raise ValueError(f"cannot write {file}: there is no folder {Path(file).parent}.")


def _save_plot(comparison: tr.Comparison, file: str) -> None:
    """The pairs' intervals and, for two classes, the risk curves beside them."""
    from matplotlib.figure import Figure  # Unlike pyplot, it opens no window.

    results = comparison.to_identity_results
    two, n = len(next(iter(results.values())).prior) == 2, len(results)
    size = (
        7.5 + 5 * two + 2.1 * (two and n > 6) * -(-n // 16),
        max(2 + 2 * two, 1.2 + 0.3 * min(n * n, 30)),
    )
    figure = Figure(size, layout="constrained")
    axes = figure.subplots(1, 1 + two, squeeze=False)[0]
    tr.plot.intervals(comparison, ax=axes[0])
    if two:
        tr.plot.risk_curves({name: d.source for name, d in results.items()}, ax=axes[1])
    figure.savefig(file, dpi=150)


def verify_file(arguments: Namespace) -> list[str]:
    proof, out = Proof.read(arguments.file), arguments.lean
    lines = proof_text(arguments.file, proof)
    if out is not None:
        if Path(out).exists() and Path(out).samefile(arguments.file):
            raise ValueError("--lean names the certificate itself. Give another file.")
        write_lean(proof, out)
        lines.append(f"Wrote {out}, for Lean to check.")
    return lines


def _names(files: Sequence[str]) -> list[str]:
    """The paths, numbered where one is given twice."""
    return [f"{f} ({i + 1})" if files.count(f) > 1 else f for i, f in enumerate(files)]


def _tables(arguments: Namespace) -> list[Entry]:
    options = {name: vars(arguments)[name] for name in FOR_TABLES + FOR_ANY_FILE}
    readings = [read_oriented(file, **options) for file in arguments.files]
    empty = list(dict.fromkeys(label for reading in readings for label in reading.empty))
    return [
        Entry(
            name,
            _without(reading.transition, empty),
            reading.side,
            (*reading.margins, *(f"the class {label!r}" for label in empty)),
        )
        for name, reading in zip(_names(arguments.files), readings, strict=True)
    ]


def _without(table: Transition, classes: list[Hashable]) -> Transition:
    """A class that one table has none of cannot be compared in any."""
    keys = inputs_of(table).keys
    left = [key for key in keys if str(key) not in map(str, classes)]
    if not left:
        raise ValueError("no class has counts in every table. Give --smoothing 1 instead.")
    return table if len(left) == len(keys) else table.restrict(left)


def _predictions(arguments: Namespace) -> list[Entry]:
    names = "truth", "count", "groups", "models", *FOR_ANY_FILE
    options = {name: vars(arguments)[name] for name in names}
    return [
        Entry(f"{name}: {model}" if arguments.files[1:] else model, table)
        for name, file in zip(_names(arguments.files), arguments.files, strict=True)
        for model, table in tr.read_predictions(file, **options).items()
    ]
