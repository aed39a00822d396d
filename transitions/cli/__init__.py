"""The ``transitions`` command."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from transitions.cli._arguments import parse
from transitions.cli._commands import compare_files, verify_file
from transitions.cli._report import as_line


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    argv : list of str, optional
        The arguments. By default the process's own.

    Returns
    -------
    int
        The exit status. Bad input gets one message on stderr and the status 2.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A file's name may be beyond its encoding.
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            return _run(argv)
        finally:
            print(end="", flush=True)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        # Python flushes once more as it exits, and would print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        _say(f"the output cannot be written ({error.strerror}).")
        return 2


def _run(argv: Sequence[str] | None) -> int:
    arguments = parse(argv)
    command = compare_files if arguments.command == "compare" else verify_file
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            lines, mistake = command(arguments), None
        except (ValueError, OSError) as error:
            lines, mistake = [], str(error)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        _say(f"warning: {message}")
    if mistake is not None:
        _say(mistake)
        return 2
    print("\n".join(map(as_line, lines)))
    return 0


def _say(message: str) -> None:
    print(as_line(f"transitions: {message}"), file=sys.stderr)
