"""The sub-commands. Each returns the lines to print."""

from argparse import Namespace
from collections.abc import Hashable, Sequence

import transitions as tr
from transitions.cli._arguments import FOR_ANY_FILE, FOR_TABLES
from transitions.cli._report import Entry, as_json, as_text, proof_text
from transitions.core import Transition, check_integer, inputs_of, listing
from transitions.io import read_oriented


def compare_files(arguments: Namespace) -> list[str]:
    check_integer(arguments.seed, "--seed", 0)
    entries = _tables(arguments) if arguments.truth is None else _predictions(arguments)
    comparison = tr.compare(
        {entry.name: entry.table for entry in entries},
        arguments.prior,
        interval=arguments.interval,
        rng=arguments.seed,
        time_limit=arguments.time_limit,
    )
    if arguments.json:
        return [as_json(comparison, entries, arguments.files)]
    return as_text(comparison, entries)


def verify_file(arguments: Namespace) -> list[str]:
    return proof_text(arguments.file, tr.load_certificate(arguments.file))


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
    options = {name: vars(arguments)[name] for name in ("truth", "count", "models", *FOR_ANY_FILE)}
    entries = [
        Entry(f"{name}: {model}" if arguments.files[1:] else model, table)
        for name, file in zip(_names(arguments.files), arguments.files, strict=True)
        for model, table in tr.read_predictions(file, **options).items()
    ]
    if len(entries) < 2:
        raise ValueError(
            f"compare needs two models, and found only {listing(x.name for x in entries)}. "
            "Add a column, or a second file."
        )
    return entries
