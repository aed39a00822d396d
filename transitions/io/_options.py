"""What both readers are given: a file, and the options that say how to read it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeAlias, TypeVar

import numpy as np

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    OrientationWarning,
    check_choice,
    check_flag,
    check_number,
    warn,
)

Source: TypeAlias = str | os.PathLike[str] | TextIO
_Result = TypeVar("_Result")

LABELS_OF = {"rows": "index", "columns": "header"}
FOR_LISTS = (
    "If each line is a sample or a count, with a column for the truth, use read_predictions "
    "(--truth COLUMN)."
)


def option(name: str, value: str | bool) -> str:
    """An option as Python and the command spell it."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} (--{'' if value else 'no-'}{flag})"
    quoted = f'"{value}"'
    return f"{name}={quoted} (--{flag} {value if value.isalpha() else quoted})"


@dataclass(frozen=True)
class Options:
    """The keywords of ``read_csv``, checked."""

    header: bool | None = None
    index: bool | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    margins: bool | None = None
    smoothing: Any = 0
    drop_empty: bool = False

    def __post_init__(self) -> None:
        for name in ("header", "index", "margins"):
            # To pandas header=0 means that there is one, so no number stands for a flag here.
            if not isinstance(value := getattr(self, name), bool | np.bool_ | None):
                raise ValueError(f"{name} must be True, False or None; got {value!r}.")
            object.__setattr__(self, name, None if value is None else bool(value))
        one_character = isinstance(self.sep, str) and len(self.sep) == 1
        if self.sep is not None and not (one_character and self.sep not in '"\r\n'):
            raise ValueError(f'sep must be one character, such as ";"; got {self.sep!r}.')
        check_choice(self.decimal, "decimal", (".", ",", None))
        if not isinstance(self.encoding, str):
            raise ValueError(f'encoding must be a name, such as "cp1252"; got {self.encoding!r}.')
        amount = check_number(self.smoothing, "smoothing", 0)
        if check_flag(self.drop_empty, "drop_empty") and amount:
            raise ValueError("Give drop_empty or smoothing, not both.")

    def live(self, lines: Array, inputs: Axis) -> tuple[Array, Axis]:
        """Which inputs to keep, of lines that may be all zero, and their axis."""
        live = lines.sum(axis=1) + float(self.smoothing) > 0
        if live.all():
            return live, inputs
        if not live.any():
            raise ValueError("the table is all zero.")
        if not self.drop_empty:
            empty = [repr(key) for key, kept in zip(inputs.keys, live, strict=True) if not kept]
            raise ValueError(
                f"the counts of input {', '.join(empty)} are all zero, which is no distribution. "
                f"Give {option('drop_empty', True)} to leave such classes out, or smoothing=1 "
                "(--smoothing 1) to add that much to every count."
            )
        # Positions become labels, or what is left of two tables could be matched wrongly.
        return live, Axis(inputs.size, tuple(inputs.keys), inputs.name).take(np.flatnonzero(live))


def read_file(path: Source, encoding: str, read: Callable[[str, list[str]], _Result]) -> _Result:
    """``read(text, notes)``. Its errors, and the notes it lists, go under the file's name."""
    if not (isinstance(path, str | os.PathLike) or hasattr(path, "read")):
        raise ValueError(f"path must be a path or an open text file; got a {type(path).__name__}.")
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else getattr(path, "name", "CSV")
    notes: list[str] = []
    try:
        result = read(_text(path, encoding), notes)
    except ValueError as error:
        error.args = (f"{name}: {error}",)
        raise
    for note in notes:
        warn(f"{name}: {note}", OrientationWarning)
    return result


def _text(path: Source, encoding: str) -> str:
    other_text = (
        f'is not {encoding.upper()} text. Save the file as "CSV UTF-8", or name its encoding, '
        f"as in {option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}."
    )
    try:
        text = (
            Path(path).read_text(encoding) if isinstance(path, str | os.PathLike) else path.read()
        )
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise ValueError(f"line {line} {other_text}") from None
    except UnicodeError:
        raise ValueError(f"line 1 {other_text}") from None
    except LookupError:
        raise ValueError(f'encoding {encoding!r} is unknown. Try "utf-8" or "cp1252".') from None
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror or error}).") from error
    if not isinstance(text, str):
        raise ValueError("the file is open in binary mode. Open it as text, or give its path.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} has a NUL character, so it {other_text}")
    return text
