"""Transitions in CSV files, as people and spreadsheets save them.

``read_csv`` takes these steps: ``_cells`` splits the text, ``_layout`` tells labels from data,
``_values`` reads the numbers, ``_summaries`` leaves out margins, and ``_reader`` finds the
orientation. ``_predictions`` counts a list of samples.
"""

from transitions.io._predictions import read_predictions
from transitions.io._reader import read_csv, read_oriented

__all__ = ["read_csv", "read_oriented", "read_predictions"]
