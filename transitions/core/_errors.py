"""Errors, warnings and the checks on plain options."""

import math
import numbers
import os
import sys
import warnings
from collections.abc import Collection
from types import FrameType
from typing import Any

import numpy as np

MAX_ENTRIES = 100_000_000  # 800 MB of floats

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class TooLargeError(ValueError):
    """The problem is past a size limit. Raised before anything large is allocated."""


class OrientationWarning(UserWarning):
    """Part of the input, such as a column or a row of a file, was left out or set aside."""


class AccuracyWarning(UserWarning):
    """A result is valid, but less precise or less stable than was asked for."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_size(entries: int, what: str, remedy: str, limit: int = MAX_ENTRIES) -> None:
    """Refuse to build ``what`` if it has more entries than the limit."""
    if entries > limit:
        size = f"{entries:,}" if entries < 10**15 else f"over 1e{math.floor(math.log10(entries))}"
        raise TooLargeError(f"{what} needs {size} entries, and the limit is {limit:,}. {remedy}")


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    """Refuse a value that is not one of the choices."""
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(value: Any, name: str) -> bool:
    """True or False. Text such as "no" would count as true."""
    if not isinstance(value, numbers.Integral | np.bool_ | None) or value not in (0, 1, None):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_integer(value: Any, name: str, minimum: int = 1) -> int:
    """A whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def check_jobs(n_jobs: Any) -> None:
    """Refuse what joblib would not take for a number of workers."""
    whole = isinstance(n_jobs, numbers.Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (whole and n_jobs):
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")


def as_generator(seed: Any, name: str = "rng") -> np.random.Generator:
    """The source of randomness that a user's argument ``name`` stands for."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be None, a whole number of at least 0 or a Generator; got {seed!r}."
        ) from None


def check_number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, ends: str = "[)"
) -> float:
    """A real number between ``low`` and ``high``; ``ends`` says which are allowed, as in "(]"."""
    try:
        number = math.nan if isinstance(value, str | bytes | bool | complex) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    above = number >= low if ends[0] == "[" else number > low
    below = number <= high if ends[1] == "]" else number < high
    if not (above and below):
        interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")
    return number
