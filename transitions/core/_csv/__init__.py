"""Reading a transition from a CSV file, as people and spreadsheets save one.

``_cells`` splits the text, ``_layout`` tells labels from data, ``_values`` reads the numbers,
``_margins`` deals with totals, and ``_reader`` finds the orientation. A file that can be read
in two ways is refused, with an edit that settles it.
"""

from transitions.core._csv._reader import read_csv, read_oriented

__all__ = ["read_csv", "read_oriented"]
