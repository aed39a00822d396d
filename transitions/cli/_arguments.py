"""What the command takes."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from transitions import __version__
from transitions.cli._report import as_line

FOR_TABLES = ("inputs_on", "header", "index", "margins")
FOR_ANY_FILE = ("sep", "decimal", "encoding", "smoothing", "drop_empty")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(as_line(message))


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="transitions", description="Compare experiments.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    about = "Le Cam's deficiency, in each direction, between tables or between models' predictions."
    compare = commands.add_parser("compare", help=about, description=about)
    _add_comparison(compare)
    _add_reading(compare)
    about = "Check a certificate that d.save wrote, without a solver."
    verify = commands.add_parser("verify", help=about, description=about)
    verify.add_argument("file", metavar="FILE", help="the certificate")
    verify.add_argument("--lean", metavar="OUT", help="also write the proof as a Lean 4 file")

    arguments = parser.parse_args(argv)
    if arguments.command == "verify":
        return arguments
    if arguments.truth is None and (arguments.count or arguments.groups or arguments.models):
        compare.error("--count, --groups and --model need --truth COLUMN")
    if arguments.truth is None and len(arguments.files) < 2:
        compare.error("compare needs at least two files, or predictions and --truth COLUMN")
    if arguments.truth is not None and any(vars(arguments)[x] is not None for x in FOR_TABLES):
        compare.error("--inputs-on, --header, --index and --margins do not go with --truth")
    arguments.prior = arguments.prior or ("worst" if arguments.truth is None else "observed")
    return arguments


def _add_comparison(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="CSV", help="two or more tables, or predictions with --truth")
    add(
        "--prior",
        choices=["observed", "uniform", "worst"],
        help="how the classes are weighted (default: observed with --truth, and otherwise worst)",
    )
    add(
        "--interval",
        choices=["guaranteed", "posterior", "none"],
        default="guaranteed",
        help="posterior intervals are not guaranteed; none takes the counted shares as exact",
    )
    add("--seed", type=int, default=0, help="for the intervals' random draws (default: 0)")
    add("--time-limit", type=float, metavar="SECONDS", help="stop with the bounds found by then")
    add("--json", action="store_true", help="print JSON")
    add("--plot", metavar="FILE", help="also save a picture, such as gaps.png, .pdf or .svg")


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("predictions: a row for each item").add_argument
    add("--truth", metavar="COLUMN", help="the true classes; models are found among the rest")
    add("--count", metavar="COLUMN", help="how many items each row stands for")
    add("--groups", metavar="COLUMN", help="rows that agree in it need not be independent")
    add("--model", dest="models", action="append", metavar="COLUMN", help="once for each to use")

    add = command.add_argument_group("tables of counts or probabilities").add_argument
    either: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add(
        "--inputs-on",
        choices=["rows", "columns"],
        help="where the true classes (the parameters) are; needed unless just one side sums to 1",
    )
    add("--header", **either, help="whether the first row holds labels")
    add("--index", **either, help="whether the first column holds labels")
    add("--margins", **either, help="whether lines that sum or score the others are left out")

    add = command.add_argument_group("any file").add_argument
    add("--sep", type=_separator, help="the character between cells, or the word tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--smoothing", type=float, default=0, metavar="AMOUNT", help="added to every count")
    add("--drop-empty", action="store_true", help="leave out classes that any table has none of")


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text
