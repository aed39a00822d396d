"""A file of predictions: which rows are items, and which columns are models."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import Transition
from transitions.io._answers import (
    Column,
    class_blocks,
    meaning,
    named_classes,
    number,
    quoted,
    some,
)
from transitions.io._columns import Records, split_columns
from transitions.io._items import Truth, are_probabilities, classes_of
from transitions.io._options import Options, Source, option, read_file

_GAPS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_CHOOSE = "To choose the columns, give models=[...] (--model NAME)."
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([,.' \u00a0\u202f]\d{3})+")
_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?( ?%)?")

# What a column's name says about it, where its cells cannot.
_COUNT = re.compile(r"n|counts?|freq(uency)?|(sample.)?weights?", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"Unnamed: \d+(\.\d+)?|(.*[ _.-])?(fold|split|seed|epoch|batch|group|id|idx|index)",
    re.IGNORECASE,
)
_MARKING = re.compile(r"correct|right|wrong|error|hit|match|mistake", re.IGNORECASE)
_OUTCOME = re.compile(r"(is.?)?(correct|wrong)|(abs.?)?error|loss|residual", re.IGNORECASE)
_CONFIDENCE = re.compile(r"(.*[ _.-])?conf(idence)?([ _.-].*)?", re.IGNORECASE)
_WHO = re.compile(r"(model|classifier|system|method|judge|rater|annotator)(.?(name|id))?", re.I)


def read_predictions(
    path: Source,
    *,
    truth: str,
    count: str | None = None,
    groups: str | None = None,
    models: Sequence[str] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    smoothing: Any = 0,
    drop_empty: bool = False,
) -> dict[str, Transition]:
    """Read a file with a row for each item, as :func:`from_predictions` would take it.

    Parameters
    ----------
    path : path or open text file
        Its header names the columns.
    truth : str
        The column of true classes. Rows in which it is blank are left out, with a warning.
    count : str, optional
        The column that says how many items each row stands for.
    groups : str, optional
        The column whose equal entries mark items that need not be independent.
    models : list of str, optional
        The columns to take, whatever they hold. Probabilities in columns such as ``net_cat`` and
        ``net_dog`` go by the name ``net``. By default a column is taken if its answers are nearly
        all classes or are probabilities, and a warning lists the others.
    sep, decimal, encoding : str, optional
        As in :func:`read_csv`.
    smoothing : float
        Added to every count.
    drop_empty : bool
        Leave out the classes whose counts are all 0.

    Returns
    -------
    dict of str to Transition
        By name. All have the same inputs, and those that hold labels have the same outputs.

    Examples
    --------
    >>> import io
    >>> import transitions as tr
    >>> file = io.StringIO("y,first,second\\ncat,cat,cat\\ncat,cat,dog\\ndog,dog,dog")
    >>> tr.read_predictions(file, truth="y")["second"].counts
    array([[1, 0],
           [1, 1]])
    """
    options = Options(
        sep=sep, decimal=decimal, encoding=encoding, smoothing=smoothing, drop_empty=drop_empty
    )
    truth = _name(truth, "truth")
    count, groups = (
        None if x is None else _name(x, role) for x, role in ((count, "count"), (groups, "groups"))
    )
    if models is not None:
        if isinstance(models, str) or not isinstance(models, Iterable):
            raise ValueError(f"models must be a list of column names; got {models!r}.")
        models = [_name(model, "each of models") for model in models]
    roles = [name for name in (truth, count, groups) if name]
    if len(set(asked := [*roles, *(models or ())])) < len(asked):
        raise ValueError(f"truth, count, groups and models must name different columns: {asked}.")

    def read(text: str, notes: list[str]) -> dict[str, Transition]:
        sheet = split_columns(text, sep, truth, roles)
        _refuse_absent(roles, list(sheet.named))
        sheet = _with_truth(sheet, truth, decimal, notes)
        if count:
            sheet = _with_counts(sheet, truth, count, options)
        actual = sheet.named[truth]
        inputs = classes_of(actual, truth)
        others = {
            name: _answers(column, inputs.keys, decimal)
            for name, column in sheet.named.items()
            if name not in roles
        }
        _check_classes(sheet, truth, others, notes)
        columns = _with_blocks(others, inputs.keys, models or ())
        if models is None:
            chosen = _models(columns, actual, counted=bool(count), notes=notes)
        else:
            _refuse_absent(models, list(columns))
            chosen = {name: columns[name] for name in models}
        if not chosen:
            raise ValueError(
                f"none of the columns {some(list(others), 30)} holds the classes of {truth!r} "
                f"({some(inputs.keys)}), or probabilities for them. {_CHOOSE}"
            )
        scorer = Truth(actual.codes, inputs, sheet.place, smoothing=smoothing, notes=notes)
        if count:
            scorer.weights = sheet.named[count].numbers[sheet.named[count].codes]
        if groups:
            scorer.groups = _filled(sheet, groups)
        return scorer.tables(chosen)

    return read_file(path, encoding, read)


def _name(value: Any, argument: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{argument} must be the name of a column, as text; got {value!r}.")
    return unicodedata.normalize("NFC", value.strip())


def _refuse_absent(asked: Sequence[str], names: Sequence[str]) -> None:
    if absent := [name for name in asked if name not in names]:
        raise ValueError(f"there is no column {some(absent)} among {some(names, 30)}.")


def _filled(sheet: Records, name: str) -> Array:
    """The codes of a column that may have no blank."""
    if (column := sheet.named[name]).codes.min() < 0:
        raise ValueError(f"{name!r} is empty at {sheet.place(column.first(-1))}. Fill it in.")
    return column.codes


def _typed(texts: Array, decimal: str | None) -> list[Any]:
    """The cells, as numbers where they spell one. 007 stays text, and so does a doubtful 1,250."""
    commas = decimal == "," or (
        decimal is None and any(_COMMA.fullmatch(x) and not _THOUSANDS.fullmatch(x) for x in texts)
    )

    def typed(text: str) -> Any:
        digits = text.replace(",", ".") if commas else text
        value = number(digits.removesuffix("%").rstrip())
        if value is None or re.match(r"0\d", text):
            return {"inf": np.inf, "-inf": -np.inf}.get(text.lower(), text)
        return value / 100 if text.endswith("%") else value

    return list(map(typed, texts))


def _with_truth(sheet: Records, truth: str, decimal: str | None, notes: list[str]) -> Records:
    """The rows whose truth is known, with its classes sorted. Among words, NA may be a class."""
    column = sheet.named[truth]
    if truth in (values := _typed(column.values, decimal)):
        row = column.first(values.index(truth))
        if (
            sum(x.values[x.codes[row]] == name for name, x in sheet.named.items() if len(x.values))
            > 1
        ):
            raise ValueError(f"{sheet.place(row)} repeats the header. Delete it.")
    words = {x for x in values if isinstance(x, str) and x not in _GAPS}
    if all(x.lower() in ("true", "false") for x in words):
        values = [None if x in _GAPS else x.lower() == "true" if x in words else x for x in values]
    else:
        values = [
            str(x) if isinstance(x, int) else y for x, y in zip(values, column.values, strict=True)
        ]
        if gaps := sorted(_GAPS.intersection(values)):
            notes.append(f"{some(gaps)} in {truth!r} was taken as a class. Blank it if it is none.")
    column = column.mapped(values, sort=True)
    if not (known := column.codes >= 0).any():
        raise ValueError(f"the column {truth!r} is empty.")
    if not known.all():
        notes.append(
            f"{np.sum(~known)} row(s) have no {truth!r}, and were left out; the first is "
            f"{sheet.place(column.first(-1))}."
        )
    return Records(sheet.named | {truth: column}, sheet.lines).rows(known)


def _with_counts(sheet: Records, truth: str, count: str, options: Options) -> Records:
    """The counts as numbers, without the classes that ``drop_empty`` leaves out."""
    column, codes = sheet.named[count], _filled(sheet, count)
    values = _typed(column.values, options.decimal)
    for code, text in enumerate(column.values):
        where = f"{count!r} has {quoted(text)} at"
        if _THOUSANDS.fullmatch(text) and (options.decimal or ".") not in text:
            values[code] = int(re.sub(r"[^-\d]", "", text))
        if _THOUSANDS.fullmatch(text) and options.decimal is None and text[-4] in ".,":
            raise ValueError(
                f"{where} {sheet.place(column.first(code))}, whose mark may separate thousands or "
                f"decimals. Give {option('decimal', '.')} or {option('decimal', ',')}."
            )
        if not (isinstance(values[code], int) and 0 <= values[code] < 10**15):
            raise ValueError(
                f"{where} {sheet.place(column.first(code))}, but a count of items must be a whole "
                "number that is not negative. For other weights use Transition.from_counts."
            )
    actual = sheet.named[truth]
    totals = np.bincount(actual.codes, np.array(values, dtype=float)[codes])
    live, _ = options.live(totals[:, None], classes_of(actual, truth))
    return Records(sheet.named | {count: column.mapped(values)}, sheet.lines).rows(
        live[actual.codes]
    )


def _answers(column: Column, classes: Sequence[Hashable], decimal: str | None) -> Column:
    """The column with numbers as numbers, and with NA and its like as blanks."""
    if column.values.dtype == float:
        return column
    known = set(classes)
    values = zip(column.values, _typed(column.values, decimal), strict=True)
    return column.mapped([x if x in known else None if x in _GAPS else y for x, y in values])


def _check_classes(sheet: Records, truth: str, others: dict[str, Column], notes: list[str]) -> None:
    """Look into the classes that no column ever answers: slips of the pen, and footers."""
    actual, rows = sheet.named[truth], len(sheet.lines)
    classes, sizes = list(actual.values), actual.sizes
    if len(classes) > max(rows / 2, 20):
        notes.append(f"{truth!r} has {len(classes)} classes in {rows} rows. Is it the truth?")
    named = {name: np.append(named_classes(x.values, classes), -1) for name, x in others.items()}
    answered = np.isin(np.arange(len(classes)), np.concatenate([[-1], *named.values()]))
    spellings = pd.Series(sizes).groupby([repr(meaning(x)) for x in classes])
    words = [isinstance(meaning(x), str) for x in classes]
    commonest, lone = spellings.transform("idxmax").to_numpy(), []
    for j in np.flatnonzero(~answered | (commonest != np.arange(len(classes)))).tolist():
        row, twin = actual.first(j), quoted(classes[commonest[j]])
        cell = f"{quoted(classes[j])} at {sheet.place(row)}"
        if commonest[j] != j and (sizes[j] == 1 or not answered[j]):
            raise ValueError(f"{truth!r} has {cell}, but elsewhere {twin}. Spell them alike.")
        if commonest[j] != j:
            notes.append(f"{truth!r} has {cell} and also {twin}, which were kept apart.")
        elif sizes[j] == 1:
            answers = [named[name][x.codes[row]] for name, x in others.items()]
            footer = row >= rows - 5 and max(answers, default=-1) < 0 and np.median(sizes) > 1
            if len(classes) > 2 and (footer or list(np.flatnonzero(words)) == [j]):
                raise ValueError(
                    f"{truth!r} has {cell}, which does not look like a class. Delete the row if it "
                    "is a total or a note, or correct it."
                )
            lone.append(cell)
    if lone:
        notes.append(
            f"{truth!r} has {', '.join(lone[:5])}{' and more' * bool(lone[5:])}: a class of one "
            "item, which no model answers. Correct it if it is a slip."
        )


def _with_blocks(
    columns: dict[str, Column], classes: Sequence[Hashable], apart: Sequence[str]
) -> dict[str, Column | pd.DataFrame]:
    """The columns, with each set that holds a probability for every class as one DataFrame."""
    found: dict[str, tuple[str, pd.DataFrame]] = {}
    numeric = [name for name, x in columns.items() if np.nanmin(np.append(x.numbers, 2)) <= 1]

    def stacked(names: list[str]) -> Array:
        return np.column_stack(
            [np.append(columns[x].numbers, np.nan)[columns[x].codes] for x in names]
        )

    for title, names in class_blocks(numeric, classes).items():
        fit = are_probabilities(P := stacked(names)).mean()
        # The model may also know classes that no item has.
        alike = [x for x in numeric if x in names or (title in x and _is_graded(columns[x]))]
        if fit < 1 and set(names) < set(alike) and are_probabilities(wider := stacked(alike)).all():
            names, P, fit = alike, wider, 1
        if fit > 0.9 and set(apart).isdisjoint(names):
            title = f"{title} probabilities" if title in columns else title
            found |= dict.fromkeys(names, (title, pd.DataFrame(P, columns=names, copy=False)))
    return dict(found.get(name, (name, column)) for name, column in columns.items())


def _is_graded(column: Column) -> bool:
    """Whether it holds fractions, and so is no column of labels."""
    return bool((np.nan_to_num(column.numbers) % 1 > 0).any())


def _models(
    columns: dict[str, Column | pd.DataFrame], actual: Column, *, counted: bool, notes: list[str]
) -> dict[str, Column | pd.DataFrame]:
    """The columns that look like a model's: nearly all classes, or probabilities."""
    classes, guesses, skipped = list(actual.values), {}, {}
    for name, column in columns.items():
        if isinstance(column, pd.DataFrame):
            continue
        named, numbers, sizes = named_classes(column.values, classes), column.numbers, column.sizes
        share = sizes[named >= 0].sum() / max(sizes.sum(), 1)
        if not counted and _COUNT.fullmatch(name) and share < 1 and not np.isnan(numbers).all():
            raise ValueError(
                f"the column {name!r} is named like a count. Give {option('count', name)} if each "
                f"row stands for that many items. {_CHOOSE}"
            )
        # Numbers match classes by chance, as words do not.
        are_labels = share >= (0.5 if np.isnan(numbers[named < 0]).all() else 0.9)
        within = sizes[(numbers >= 0) & (numbers <= 1)].sum() / max(sizes.sum(), 1)
        are_scores = len(classes) == 2 and within >= 0.9 and (numbers != np.round(numbers)).any()
        if not are_labels and _names_models(name, column, actual):
            raise ValueError(
                f"the column {name!r} seems to say whose answer each row holds "
                f"({some(column.values)}), as if there were a row for each model and item. Give "
                "each model a column or a file of its own. To pool the rows, name the column of "
                "answers in models=[...] (--model NAME)."
            )
        if _BOOKKEEPING.fullmatch(name):
            skipped[name] = "a saved index" if name.startswith("Unnamed") else "by its name"
        elif are_labels:
            guesses[name] = np.append(named, -1)[column.codes]
        elif not are_scores:
            skipped[name] = "not classes or probabilities" if sizes.any() else "empty"
        elif _CONFIDENCE.fullmatch(name) and np.nanmin(numbers) >= 0.5:
            skipped[name] = "confidence in whichever class was answered"
    # With two classes a model and its marks determine each other, so the name or the order tells.
    for name in sorted(guesses, key=lambda name: bool(_MARKING.search(name)))[::-1]:
        varied = [x for x in guesses if x != name and x not in skipped and np.ptp(guesses[x])]
        others = {x: guesses[x] == actual.codes for x in varied}
        if marked := _marked(name, columns[name], others):
            skipped[name] = f"whether {quoted(marked)} is right"
    skipped |= {x: "by its name" for x in columns if x not in skipped and _OUTCOME.fullmatch(x)}
    if skipped:
        reasons = {x: [name for name in skipped if skipped[name] == x] for x in skipped.values()}
        listed = "; ".join(f"{some(names, 12)} ({reason})" for reason, names in reasons.items())
        notes.append(f"left out {listed}. {_CHOOSE}")
    return {name: column for name, column in columns.items() if name not in skipped}


def _names_models(name: str, column: Column, actual: Column) -> bool:
    """Whether each of the column's few values has rows of its own for all the same items."""
    if not 1 < len(column.values) <= len(column.codes) / 4 or column.codes.min() < 0:
        return False
    if _WHO.fullmatch(name):
        return bool(np.ptp(column.sizes) <= column.sizes.max() / 10)
    if np.ptp(column.sizes) or _BOOKKEEPING.fullmatch(name):
        return False
    truths = actual.codes[np.argsort(column.codes, kind="stable")].reshape(len(column.values), -1)
    shuffled = np.count_nonzero(np.diff(truths[0])) >= 2 * len(actual.values)
    return bool(shuffled and (truths == truths[0]).all())


def _marked(name: str, column: Any, right: dict[str, Array]) -> str | None:
    """The model, if any, of which the column is just a record of right and wrong."""
    if len(column.values) != 2 or {meaning(x) for x in column.values} != {0, 1}:
        return None
    if not _MARKING.search(name) and len(column.codes) < 20:  # It may be chance.
        return None
    marks = column.codes == 0
    return next((x for x, y in right.items() if (marks == y).all() or (marks != y).all()), None)
