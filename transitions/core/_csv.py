"""Reading a transition from a CSV file."""

from os import PathLike

import pandas as pd

from transitions.core._transition import Transition


def read_csv(path: str | PathLike[str], *, inputs_on: str | None = None) -> Transition:
    """Read a labelled table of counts."""
    return Transition.from_counts(pd.read_csv(path, index_col=0), inputs_on=str(inputs_on))
