"""Transitions in CSV files, as people and spreadsheets save them.

``read_csv`` takes these steps: ``_cells`` splits the text, ``_layout`` tells labels from data,
``_values`` reads the numbers, ``_summaries`` leaves out margins, and ``_reader`` finds the
orientation. Predictions have a row for each item: ``_columns`` splits their file, ``_predictions``
finds the models in it, ``_answers`` matches answers to classes, and ``_items`` counts them.
"""

from transitions.io._items import Items, from_predictions
from transitions.io._predictions import read_predictions
from transitions.io._reader import read_csv, read_oriented

__all__ = ["Items", "from_predictions", "read_csv", "read_oriented", "read_predictions"]
