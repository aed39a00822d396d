"""From a list of samples, with the truth and each model's answer, to a table for each model."""

import itertools
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import Axis, Transition, check_size, from_count_table, listing, read_table
from transitions.io._cells import SEPARATORS, read_rows, tidy
from transitions.io._layout import label_number
from transitions.io._options import Options, Source, option, read_file
from transitions.io._sheet import Sheet
from transitions.io._values import is_number, read_values

_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?")
_COUNT = re.compile(r"n|counts?|freq(uency)?|(sample.)?weights?", re.IGNORECASE)
_WHOLE = re.compile(r"(-?\d+)(?:\.0*|,00?)|(-?\d(?:\.\d+)?[eE]\+0\d)")  # 1.0, 1,0 or 1.000e+00
_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_CHOOSE = "To choose the columns, give models=[...] (--model NAME)."


def read_predictions(
    path: Source,
    *,
    truth: str,
    count: str | None = None,
    models: Sequence[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    smoothing: Any = 0,
    drop_empty: bool = False,
) -> dict[str, Transition]:
    """Count each model's answers against the truth, in a file with a row for each sample.

    Parameters
    ----------
    path : path or open text file
        Its header names the columns.
    truth : str
        The column of true classes. Rows in which it is blank are left out, with a warning.
    count : str, optional
        The column that says how many samples each row stands for.
    models : list of str, optional
        The columns of answers. By default all the others, but for a saved index, identifiers
        and scores, which a warning names. A blank answer is the outcome ``"missing"``.
    sep, decimal, encoding : str, optional
        As in :func:`read_csv`.
    smoothing : float
        Added to every count.
    drop_empty : bool
        Leave out the classes whose counts are all 0.

    Returns
    -------
    dict of str to Transition
        By column name, with their ``counts``. All have the same inputs and the same outputs.

    Examples
    --------
    >>> import io
    >>> import transitions as tr
    >>> file = io.StringIO("y,first,second\\ncat,cat,cat\\ncat,cat,dog\\ndog,dog,dog")
    >>> tr.read_predictions(file, truth="y")["second"].counts
    array([[1, 0],
           [1, 1]])
    """
    options = Options(None, None, sep, decimal, encoding, None, smoothing, drop_empty)
    truth, count = _name(truth, "truth"), None if count is None else _name(count, "count")
    if models is not None:
        if isinstance(models, str) or not isinstance(models, Iterable):
            raise ValueError(f"models must be a list of column names; got {models!r}.")
        models = [_name(model, "each of models") for model in models]
    if len(set(asked := [truth, *filter(None, [count]), *(models or ())])) < len(asked):
        raise ValueError(f"truth, count and models must name different columns; got {asked}.")

    def read(text: str, doubts: list[str]) -> dict[str, Transition]:
        names, sheet = _columns(text, sep, asked)
        sheet = _with_truth(sheet, names.index(truth), truth, doubts)
        weights = None if count is None else _weights(sheet, names.index(count), decimal)
        actual = _labels(sheet.cells[:, names.index(truth)])
        answers = {
            name: _labels(sheet.cells[:, j])
            for j, name in enumerate(names)
            if (name in models if models is not None else name not in asked)
        }
        if models is None:
            answers = _models(answers, actual, count, doubts)
        if not answers:
            raise ValueError(f"no column of answers is left among {listing(names)}. {_CHOOSE}")
        ordered = {name: answers[name] for name in models or answers}
        return _tables(truth, actual, _with_missing(ordered, actual, doubts), weights, options)

    return read_file(path, encoding, read)


def _name(value: Any, argument: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{argument} must be the name of a column, as text; got {value!r}.")
    return unicodedata.normalize("NFC", value.strip())


def _columns(text: str, sep: str | None, asked: list[str]) -> tuple[list[str], Sheet]:
    """The header, which is the first row that names the truth, and the rows below it."""
    text, sep = tidy(text, sep)
    starts = {
        x: [*itertools.islice(read_rows(text, x, strict=False), 20)] for x in sep or SEPARATORS
    }
    headers = (
        (separator, row)
        for separator, rows in starts.items()
        for row in rows
        if asked[0] in row.cells and sum(map(bool, row.cells)) > 1
    )
    first_rows = [rows[0].cells for x, rows in starts.items() if rows and (sep or x != " ")]
    first = max(first_rows, key=len) if first_rows else []
    separator, header = next(headers, ("", None))
    # Split at spaces, a line such as "true label,model" has a cell "true" too.
    if header is None or (not sep and separator == " " and len(first) > 1):
        raise ValueError(
            f"there is no column {asked[0]!r}; the first row has "
            f"{listing(first, 30) or 'nothing'}. Name one of the "
            f"header's columns as the truth, or give {option('sep', '|')} or the like."
        )
    rows = [row for row in read_rows(text, separator, strict=True) if row.line > header.line]
    if not rows:
        raise ValueError(f"there are no rows below the header, which is line {header.line}.")
    names = header.cells
    longer = all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in rows)
    if longer and len({row.cells[0] for row in rows}) == len(rows):
        names = ["", *names]  # R's write.table gives the index no cell in the header.
    for row in rows:
        if len(row.cells) < len(names) or any(row.cells[len(names) :]):
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cell(s), but the header has {len(names)}. "
                "Delete notes, and put quotes around any cell that holds the separator."
            )
        if row.cells == names:
            raise ValueError(f"line {row.line} repeats the header. Delete it.")
    cells = np.array([row.cells[: len(names)] for row in rows], dtype=object)
    used = np.flatnonzero([bool(name or cells[:, j].any()) for j, name in enumerate(names)])
    names = [names[j] or f"Unnamed: {j}" for j in used]
    if absent := [name for name in asked if name not in names]:
        raise ValueError(f"there is no column {listing(absent)} among {listing(names, 30)}.")
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"the header repeats {listing(sorted(repeated))}. Rename the columns.")
    return names, Sheet(cells[:, used], np.array([row.line for row in rows]), used + 1)


def _labels(cells: Array) -> Array:
    """The cells, with whole numbers written in one way: a blank makes pandas write 1 as 1.0."""

    def label(cell: str) -> str:
        whole = _WHOLE.fullmatch(cell)
        if whole and whole[2]:
            return repr(float(cell)).removesuffix(".0")
        return whole[1] if whole else cell

    codes, distinct = pd.factorize(cells)
    return np.array([label(cell) for cell in distinct], dtype=object)[codes]


def _with_truth(sheet: Sheet, column: int, truth: str, doubts: list[str]) -> Sheet:
    """The rows whose truth is known. Among words, NA may be a class."""
    cells = sheet.cells[:, column]
    words = {x for x in set(cells) - _GAPS if not (is_number(x) or re.fullmatch("[0-9]+", x))}
    known = ~pd.Series(cells).isin({""} if words else _GAPS).to_numpy()
    if not known.any():
        raise ValueError(f"the column {truth!r} is empty.")
    if not known.all():
        doubts.append(
            f"{np.sum(~known)} row(s) have no {truth!r}, and were left out; the first is line "
            f"{sheet.lines[np.argmin(known)]}."
        )
    if gaps := sorted(set(cells[known]) & _GAPS):
        doubts.append(f"{listing(gaps)} in {truth!r} was taken as a class. Blank it if it is none.")
    classes = set(_labels(cells[known]))
    if 0 < pd.Series(cells).isin(words).sum() < known.sum() / 2:
        doubts.append(
            f"{listing(sorted(words))}, among numbers in {truth!r}, was taken as a class."
        )
    if len(classes) > max(known.sum() / 2, 20):
        doubts.append(
            f"{truth!r} has {len(classes)} classes in {known.sum()} rows. Is it the truth?"
        )
    return sheet[known, :]


def _weights(sheet: Sheet, column: int, decimal: str | None) -> Array:
    counts = sheet[:, column : column + 1]
    counts.refuse(~np.vectorize(is_number)(counts.cells), ", but a count must be a number.")
    return read_values(counts, decimal)[:, 0]


def _models(
    columns: dict[str, Array], actual: Array, count: str | None, doubts: list[str]
) -> dict[str, Array]:
    """The columns that hold answers."""
    classes, models, skipped = set(actual), {}, []
    for name, cells in columns.items():
        seen = set(cells) - (_GAPS - classes)
        foreign = seen - classes
        numbers = [cell for cell in foreign if is_number(cell)]
        if count is None and numbers and _COUNT.fullmatch(name):
            raise ValueError(
                f"the column {name!r} is named like a count. Give {option('count', name)} if each "
                f"row stands for that many samples. {_CHOOSE}"
            )
        if _INDEX.fullmatch(name):
            skipped.append(f"{name!r} (a saved index, or another column without a name)")
        elif not seen:
            skipped.append(f"{name!r} (empty)")
        elif any(not cell.lstrip("-").isdigit() for cell in numbers):
            skipped.append(f"{name!r} (scores or probabilities)")
        elif len(foreign) > 1 and len(seen) > max(len(cells) / 2, len(classes)):
            or_counts = "; if counts, give count= (--count)" if numbers and not count else ""
            skipped.append(f"{name!r} (identifiers{or_counts})")
        else:
            models[name] = cells
            if pd.Series(cells).isin(foreign).mean() > 0.5:
                doubts.append(
                    f"most of {name!r} is no class of the truth ({listing(sorted(foreign))}), "
                    f"but it was taken as a model's answers. {_CHOOSE}"
                )
    if skipped:
        doubts.append(f"skipped the column {', '.join(skipped)}. {_CHOOSE}")
    return models


def _with_missing(answers: dict[str, Array], actual: Array, doubts: list[str]) -> dict[str, Array]:
    """The answers, with an outcome of its own for no answer."""
    classes = set(actual)
    labels = classes.union(*answers.values())
    missing = next(x for n in itertools.count() if (x := "missing" + "_" * n) not in classes)
    gaps = {name: pd.Series(x).isin(_GAPS - classes).to_numpy() for name, x in answers.items()}
    if blanks := [f"{name!r} in {gap.sum()} row(s)" for name, gap in gaps.items() if gap.any()]:
        doubts.append(f"no answer from {', '.join(blanks)}: that is the outcome {missing!r}.")
    folded = pd.Series(sorted(labels - _GAPS), dtype=object)
    if alike := folded[folded.map(str.casefold).duplicated(keep=False)].tolist():
        doubts.append(f"{listing(alike)} differ only in case, and were kept apart.")
    return {name: np.where(gaps[name], missing, x) for name, x in answers.items()}


def _tables(
    truth: str, actual: Array, answers: dict[str, Array], weights: Array | None, options: Options
) -> dict[str, Transition]:
    numeric = all(label_number(text) is not None for text in set(actual))

    def label(text: str) -> Hashable:
        return label_number(text) if numeric and label_number(text) is not None else text

    classes = sorted(set(actual), key=label)  # type: ignore[arg-type]
    outcomes = classes + sorted(set().union(*answers.values()) - set(classes))
    entries = len(answers) * len(classes) * len(outcomes)
    check_size(entries, "Counting the answers", f"Is {truth!r} the truth? {_CHOOSE}")
    rows = pd.Index(classes, dtype=object).get_indexer(actual)
    inputs = Axis(len(classes), tuple(map(label, classes)), truth)
    live, inputs = options.live(np.bincount(rows, weights)[:, None], inputs)
    tables = {}
    for name, cells in answers.items():
        pairs = rows * len(outcomes) + pd.Index(outcomes, dtype=object).get_indexer(cells)
        counts = np.bincount(pairs, weights, len(classes) * len(outcomes)).reshape(len(classes), -1)
        outputs = Axis(len(outcomes), tuple(map(label, outcomes)), name)
        table = read_table(counts[live], name, ("inputs", inputs), ("outputs", outputs))
        tables[name] = from_count_table(table, "rows", options.smoothing)
    return tables
