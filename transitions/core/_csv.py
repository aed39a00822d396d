"""Reading a transition from a CSV file."""

from os import PathLike

import pandas as pd

from transitions.core._transition import Transition


def read_oriented(path: str | PathLike[str], inputs_on: str | None) -> tuple[Transition, str]:
    """The transition in a file, and whether its inputs were on the "rows" or the "columns"."""
    side = str(inputs_on)
    return Transition.from_counts(pd.read_csv(path, index_col=0), inputs_on=side), side


def read_csv(path: str | PathLike[str], *, inputs_on: str | None = None) -> Transition:
    """Read a labelled table of counts."""
    return read_oriented(path, inputs_on)[0]
