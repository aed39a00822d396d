"""From each item's truth and each model's answer, to a table for each model."""

import itertools
import uuid
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from lp.evidence import roc_hull
from lp.numerics.types import Array
from transitions.core import (
    Axis,
    OrientationWarning,
    Seed,
    Transition,
    as_generator,
    as_samples,
    channels,
    check_size,
    from_count_table,
    plain,
    read_table,
    refuse_masked,
    refuse_missing,
    warn,
    with_items,
)
from transitions.io._answers import (
    Column,
    class_blocks,
    meaning,
    named_classes,
    number,
    quoted,
    some,
)

_FEW = 10  # different numbers, up to which whole ones that are no classes count as labels
_BANDS = 4  # of confidence in a top class; more only widen the intervals
_PER_CELL = 25  # items that a cell should have, on average
_RESERVE = 1000  # items, or a tenth of all if that is fewer, on which the bands are fitted


@dataclass(frozen=True, eq=False)
class Items:
    """The items that a table counted, from which comparisons are paired and intervals are made."""

    origin: uuid.UUID  # shared by the tables of one call
    classes: Array  # each item's column of the table, or −1 if that was dropped
    weights: Array | None  # how many items each entry stands for
    groups: Array | None
    reading: str  # "labels", "scores" or "probabilities"
    outcomes: Array  # each item's row of the table or, for scores, the rank of its score
    guesses: Array | None = None  # the class that each row names, or −1
    reserved: Array | None = None  # the items that shaped the rows, and so cannot check them

    @property
    def grouped(self) -> bool:
        return self.groups is not None

    def counts(self, shape: tuple[int, int]) -> Array:
        """How many items had each outcome and class."""
        size, k = shape
        cells = self.outcomes.astype(np.int64) * (k + 1) + self.classes + 1
        return np.bincount(cells, self.weights, size * (k + 1)).reshape(size, k + 1)[:, 1:]

    def select(self, rows: Array | slice, columns: Array | slice) -> "Items":
        """Follow a reordering of the table's outputs and a selection of its inputs."""
        items = self
        if not isinstance(columns, slice):
            moved = np.full(max(self.classes.max(), np.max(columns)) + 2, -1, dtype=np.int32)
            moved[columns] = np.arange(len(columns))
            guesses = self.guesses
            if guesses is not None:
                guesses = moved[np.minimum(guesses, len(moved) - 1)]
            items = replace(self, classes=moved[self.classes], guesses=guesses)
        if isinstance(rows, slice) or items.guesses is None:
            return items
        return replace(items, outcomes=np.argsort(rows)[self.outcomes], guesses=items.guesses[rows])

    def are_those_of(self, other: "Items") -> bool:
        """Whether the two count the same items, in the same order.

        Tables from two calls do if their truths are one sequence, and not just one sorted list.
        """
        if not np.array_equal(self.classes, other.classes):
            return False
        if self.origin == other.origin:
            return True
        shuffled = np.count_nonzero(np.diff(self.classes)) >= len(np.unique(self.classes))
        return bool(shuffled) and self.weights is None and other.weights is None


@dataclass
class Truth:
    """The truth about some items, against which it counts each model's answers."""

    classes: Array
    inputs: Axis
    place: Callable[[int], str]  # where a row is, for messages
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    weights: Array | None = None
    groups: Array | None = None
    smoothing: Any = 0
    notes: list[str] = field(default_factory=list)
    origin: uuid.UUID = field(default_factory=uuid.uuid4)

    def tables(self, answers: Mapping[Any, Column | pd.DataFrame]) -> dict[Any, Transition]:
        """A Column holds labels or scores, and a DataFrame holds probabilities."""
        if self.groups is not None and self.groups.max() == 0:
            raise ValueError("groups puts all the items in one group, and needs at least two.")
        tables, labels = {}, {}
        for name, column in answers.items():
            if isinstance(column, pd.DataFrame):
                tables[name] = self._probabilities(name, column)
            elif self._holds_scores(name, column):
                tables[name] = self._scores(name, np.append(column.numbers, 0)[column.codes])
            else:
                labels[name] = column
        tables |= self._labels(labels)
        return {name: tables[name] for name in answers}

    def _counts(self, outcomes: Array, size: int) -> Array:
        k = self.inputs.size
        check_size(size * k, "Counting the answers", "Is the truth a column of classes?")
        cells = outcomes.astype(np.int64) * k + self.classes
        return np.bincount(cells, self.weights, size * k).reshape(size, k)

    def _table(self, name: Any, counts: Array, labels: Any, *record: Any) -> Transition:
        outputs = Axis(len(counts), tuple(labels), str(name))
        sides = ("outputs", outputs), ("inputs", self.inputs)
        table = from_count_table(read_table(counts, repr(name), *sides), "columns", self.smoothing)
        items = Items(self.origin, self.classes, self.weights, self.groups, *record)
        if items.reading == "scores" or items.reserved is not None:
            # Outcomes that were fitted to the items must not pass for plain counts.
            table = channels.identity(outputs) @ table
        return with_items(table, items)

    def _holds_scores(self, name: Any, column: Column) -> bool:
        numbers = column.numbers
        foreign = ~np.isnan(numbers) & (named_classes(column.values, self.inputs.keys) < 0)
        fractional = column.sizes[foreign & (numbers != np.round(numbers))].sum()
        if self.inputs.size != 2:
            if fractional > len(self.classes) / 10:
                raise ValueError(
                    f"{name!r} holds scores, but one score serves only two classes, and the truth "
                    f"has {self.inputs.size} ({some(self.inputs.keys)}). "
                    "Give a probability for each class, or the predicted classes."
                )
            return False
        if not fractional and foreign.sum() <= _FEW:
            return False
        if (unranked := np.append(np.isnan(numbers), True)[column.codes]).any():
            if column.sizes[foreign].sum() <= len(self.classes) / 10:  # Strays among labels.
                return False
            row = int(unranked.argmax())
            cell = "nothing" if column.codes[row] < 0 else quoted(column.values[column.codes[row]])
            raise ValueError(
                f"{name!r} holds scores, but has {cell} at {self.place(row)}. "
                "Give that item a score, or leave it out."
            )
        return True

    def _scores(self, name: Any, scores: Array) -> Transition:
        values, ranks = np.unique(scores, return_inverse=True)
        hull = roc_hull(self._counts(ranks, len(values)))
        # Each outcome is what one more corner of the hull takes in, and is named by its threshold.
        corners = list(zip(hull.cuts[1:-1], hull.rising[1:-1], strict=True))
        for digits in range(4, 18):
            labels = [
                f">= {values[cut]:.{digits}g}" if rising else f"<= {values[cut - 1]:.{digits}g}"
                for cut, rising in corners
            ]
            if len(set(labels)) == len(labels):
                break
        counts = np.diff(hull.said, axis=0)[::-1]
        return self._table(name, counts, ["rest", *labels[::-1]], "scores", ranks.astype(np.int32))

    def _probabilities(self, name: Any, frame: pd.DataFrame) -> Transition:
        P, k = frame.to_numpy(), self.inputs.size
        if (gaps := np.isnan(P).any(axis=1)).any():
            raise ValueError(
                f"{name!r} lacks a number at {self.place(int(gaps.argmax()))}. Give that item its "
                "probabilities, or leave it out."
            )
        if not (fits := are_probabilities(P)).all():
            raise ValueError(
                f"{name!r} has {P.shape[1]} columns, but at {self.place(int(fits.argmin()))} they "
                "are not probabilities that sum to 1. Divide votes by their sum, and take the "
                "softmax of logits. An embedding must be turned into probabilities first: see "
                '"Embeddings" in docs/comparing.md.'
            )
        guesses = self._column_classes(name, frame.columns)
        if P.shape[1] == k == 2:
            return self._scores(name, P[:, guesses.argmax()].astype(float))
        top = P.argmax(axis=1)
        self._note_order(name, self._counts(top, P.shape[1]), guesses)
        tops = [self.inputs.keys[j] if j >= 0 else x for j, x in zip(guesses, frame, strict=True)]
        bands = min(_BANDS, len(P) // (_PER_CELL * len(tops)))
        if bands < 2:
            counts = self._counts(top, len(tops))
            return self._table(name, counts, tops, "probabilities", top, guesses)
        second, first = np.partition(P, -2, axis=1)[:, -2:].T
        doubt, reserved = second / first, self._reserved
        # Mistakes get half of the weight, since it is among them that confidence tells most.
        wrong = (guesses[top] != self.classes)[reserved]
        shares = 1 / len(wrong) + wrong / max(wrong.sum(), 1)
        levels = np.arange(1, bands) / bands
        edges = np.unique(
            np.quantile(doubt[reserved], levels, weights=shares, method="inverted_cdf")
        )
        bands = len(edges) + 1
        cells = (top * bands + len(edges) - np.searchsorted(edges, doubt)).astype(np.int32)
        counts = self._counts(cells, len(tops) * bands)
        labels = itertools.product(tops, range(bands))
        record = "probabilities", cells, np.repeat(guesses, bands), reserved
        return self._table(name, counts, labels, *record)

    def _column_classes(self, name: Any, columns: pd.Index) -> Array:
        """The class of each column of probabilities: by its name, or else in sorted order."""
        k, classes, names = self.inputs.size, self.inputs.keys, list(map(str, columns))
        found = named_classes(list(columns), classes)
        # Columns that are just numbered from 0 may stand for classes that are numbered from 1.
        numbered = columns.equals(pd.RangeIndex(len(columns)))
        if sorted(found[found >= 0]) == list(range(k)) and (found[0] >= 0 or not numbered):
            return found
        surplus = len(columns) > k
        blocks = class_blocks(names, classes, by_position=not surplus)
        if blocks and not (numbered and surplus):
            position = {column: j for j, column in enumerate(next(iter(blocks.values())))}
            return np.array([position.get(column, -1) for column in names])
        if len(columns) != k or ((found >= 0) & (found != np.arange(k))).any():
            raise ValueError(
                f"{name!r} has probabilities for {len(columns)} classes ({some(columns)}), but the "
                f"truth has {k} ({some(classes)}). Name the columns by the classes, in a "
                "DataFrame or the file's header."
            )
        return np.arange(k)

    def _note_order(self, name: Any, counts: Array, guesses: Array) -> None:
        """Say if the top columns match the classes far better in another order."""
        n, k = counts.sum(), self.inputs.size
        right = counts[guesses[:, None] == np.arange(k)].sum()
        best = counts[linear_sum_assignment(counts, maximize=True)].sum()
        if best - max(right, counts.sum(axis=0).max()) > max(n / 10, (n * k) ** 0.5):
            self.notes.append(
                f"the top class of {name!r} is right for {right / n:.0%} of the items, and would "
                f"be for {best / n:.0%} with its columns in another order. Unless they are named "
                f"by the classes, they are taken in the order {some(self.inputs.keys)}."
            )

    @cached_property
    def _reserved(self) -> Array:
        """The same few items for every model, in whole groups."""
        groups = np.arange(len(self.classes)) if self.groups is None else self.groups
        order = self.rng.permutation(groups.max() + 1)
        return order[groups] < len(order) * min(0.1, _RESERVE / len(groups))

    def _labels(self, columns: Mapping[Any, Column]) -> dict[Any, Transition]:
        """Tables that share their outcomes: the classes, then any other answers."""
        classes, k = list(self.inputs.keys), self.inputs.size
        named = {name: named_classes(x.values, classes) for name, x in columns.items()}
        foreign = {plain(x) for name, j in named.items() for x in columns[name].values[j < 0]}
        outputs: list[Hashable] = [*classes, *sorted(foreign, key=str)]
        missing = next(x for n in itertools.count() if (x := "missing" + "_" * n) not in classes)
        if any(x.codes.min() < 0 for x in columns.values()) and missing not in foreign:
            outputs.append(missing)
        entries = len(columns) * len(outputs) * k
        check_size(entries, "Counting the answers", "Are the truth and the answers classes?")
        self._note_oddities(columns, named, missing)
        position = {label: j for j, label in enumerate(outputs)}
        guesses, tables = np.r_[:k, [-1] * (len(outputs) - k)].astype(int), {}
        for name, column in columns.items():
            rows = [
                j if j >= 0 else position[x]
                for j, x in zip(named[name], column.values, strict=True)
            ]
            outcomes = np.array([*rows, position.get(missing, 0)], dtype=np.int32)[column.codes]
            counts = self._counts(outcomes, len(outputs))
            if (lone := np.sum(counts[k:].sum(axis=1) == 1)) > max(counts.sum() / 2, _FEW):
                raise ValueError(
                    f"{name!r} has {lone:,} answers that are no class and occur once, such as "
                    f"{quoted(column.values[named[name].argmin()])}. As outcomes they would make "
                    "noise look perfect. Give the predicted classes, or a probability for each."
                )
            tables[name] = self._table(name, counts, outputs, "labels", outcomes, guesses)
        return tables

    def _note_oddities(
        self, columns: Mapping[Any, Column], named: Mapping[Any, Array], missing: str
    ) -> None:
        """Name the first few answers that were respelled, that are strays, and that are blank."""
        respelled, strays, blanks, classes = [], [], [], self.inputs.keys
        for name, column in columns.items():
            rare = (named[name] < 0) & (column.sizes <= max(1, len(self.classes) / 100))
            strays += [self._cell(name, column, code) for code in np.flatnonzero(rare)[:6]]
            differing = [
                (code, classes[j])
                for code, (j, x) in enumerate(zip(named[name], column.values, strict=True))
                if j >= 0 and x != classes[j] and isinstance(meaning(x), str)
            ]
            respelled += [f"{self._cell(name, column, i)} as {quoted(x)}" for i, x in differing[:6]]
            if gaps := np.count_nonzero(column.codes < 0):
                blanks.append(f"{name!r} in {gaps} row(s), first at {self.place(column.first(-1))}")
        for found, before, after in (
            (respelled, "read", ""),
            (strays, "kept answers that are no class as outcomes of their own:", ""),
            (blanks, "no answer from", f": that is the outcome {missing!r}"),
        ):
            if found:
                listed = "; ".join(found[:5]) + "; and more" * bool(found[5:])
                self.notes.append(f"{before} {listed}{after}.")

    def _cell(self, name: Any, column: Column, code: Any) -> str:
        return f"{quoted(column.values[code])} from {name!r} at {self.place(column.first(code))}"


def are_probabilities(P: Array) -> Array:
    """Which rows are distributions, but for rounding to two decimals."""
    slack = min(0.005 * P.shape[1], 0.1) + 1e-6
    return (P.min(axis=1) >= 0) & (np.abs(P.sum(axis=1) - 1) <= slack)


def classes_of(truth: Column, name: str | None) -> Axis:
    """The axis of a column of true classes, whose values are sorted."""
    fractional = np.nan_to_num(truth.numbers) % 1 > 0
    if fractional.any() and len(truth.values) > max(2 * _FEW, len(truth.codes) ** 0.5):
        raise ValueError(
            f"the truth has {len(truth.values):,} different values, such as "
            f"{quoted(truth.values[fractional.argmax()])}, but must hold classes. Bin it first."
        )
    return Axis(len(truth.values), tuple(map(plain, truth.values)), name)


def from_predictions(
    truth: Any, predictions: Mapping[Any, Any], *, groups: Any = None, rng: Seed = 0
) -> dict[Any, Transition]:
    """Turn each model's predictions on the same items into an experiment.

    The experiments remember their items, so :func:`compare` pairs them item by item. No model may
    have been fitted or tuned on these items.

    Parameters
    ----------
    truth : sequence of labels
        Each item's true class.
    predictions : dict of name to array, or DataFrame
        Each model's predictions, in the order of ``truth``, in one of three forms.

        - Labels. A missing one is the outcome ``"missing"``.
        - For two classes, a score on any scale. It is read by thresholds, in either direction.
        - A probability for each class, of shape (items, classes). The columns are in the classes'
          sorted order, or are named by them. With more than two classes a row is read as its top
          class and one of up to four bands of confidence.
    groups : sequence of labels, optional
        Items with the same label, such as the images of one patient, need not be independent.
        The intervals are then approximate.
    rng : int or Generator
        Picks the few items on which the bands are fitted, and which the intervals then leave out.

    Returns
    -------
    dict of name to Transition
        From the sorted classes to each model's outcomes.

    Examples
    --------
    >>> import transitions as tr
    >>> truth = ["ill", "ill", "well", "well", "well"]
    >>> doctor, test = ["ill", "well", "well", "well", "ill"], [0.1, 0.6, 0.4, 0.8, 0.9]
    >>> models = tr.from_predictions(truth, {"doctor": doctor, "test": test})
    >>> models["doctor"].counts
    array([[1, 1],
           [1, 2]])
    >>> models["test"].outputs
    ('rest', '>= 0.4', '>= 0.8')
    """
    if not isinstance(predictions, Mapping | pd.DataFrame) or not len(predictions.keys()):
        raise ValueError('predictions must be a dict with at least one entry, {"name": answers}.')
    if len(set(predictions)) < len(predictions.keys()):
        raise ValueError("predictions has two columns of one name. Rename them.")
    actual = _complete(truth, "truth")
    title = getattr(truth, "name", None)
    inputs = classes_of(actual, None if title is None else str(title))
    answers = {name: _answers(x, repr(name), inputs) for name, x in predictions.items()}
    sizes = {
        repr(name): len(x.codes if isinstance(x, Column) else x) for name, x in answers.items()
    }
    members = None if groups is None else _complete(groups, "groups").codes
    for name, size in (sizes | ({} if members is None else {"groups": len(members)})).items():
        if size != len(actual.codes):
            raise ValueError(f"{name} has {size} entries, but truth has {len(actual.codes)}.")
    given = {repr(name): x for name, x in predictions.items()}
    _refuse_other_order({"truth": truth, **given, "groups": groups})
    scorer = Truth(actual.codes, inputs, "position {}".format, as_generator(rng), groups=members)
    tables = scorer.tables(answers)
    for note in scorer.notes:
        warn(note[0].upper() + note[1:], OrientationWarning)
    return tables


def _column(values: Any, name: str, *, sort: bool = False) -> Column:
    try:
        return Column.of(as_samples(values, name), sort=sort)
    except TypeError:
        raise ValueError(f"{name} must hold labels such as numbers or strings.") from None


def _complete(values: Any, name: str) -> Column:
    """Labels of which none may be missing."""
    _refuse_unordered(values, name)
    if not len(samples := as_samples(values, name)):
        raise ValueError(f"{name} is empty.")
    refuse_missing(samples, name)
    return _column(samples, name, sort=True)


def _refuse_unordered(values: Any, name: str) -> None:
    if isinstance(values, Mapping | set | frozenset):
        raise ValueError(
            f"{name} is a {type(values).__name__}, but must be a sequence with an entry for each "
            "item, in the order of the items."
        )


def _with_numbers(column: Column, inputs: Axis) -> Column:
    """Decimals as floats, and likewise text if it spells a score, as the csv module gives."""
    if column.values.dtype.kind not in "OU":
        return column
    read = [number(str(x).strip()) if isinstance(x, str | Decimal) else None for x in column.values]
    classes = named_classes(column.values, inputs.keys)
    foreign = [x for x, j in zip(read, classes, strict=True) if x is not None and j < 0]
    if len(foreign) <= _FEW and all(isinstance(x, int) for x in foreign):
        return column
    values = zip(column.values, read, strict=True)
    return column.mapped([x if y is None or x in inputs.keys else y for x, y in values])


def _answers(values: Any, name: str, inputs: Axis) -> Column | pd.DataFrame:
    refuse_masked(values, name)
    _refuse_unordered(values, name)
    if hasattr(values, "__array__") and not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
    if getattr(values, "ndim", 1) == 1:
        first = next(iter(values), None) if hasattr(values, "__len__") else None
        shares = isinstance(first, tuple) and any(isinstance(x, float | np.floating) for x in first)
        if not isinstance(first, list | np.ndarray) and not (shares and first not in inputs.keys):
            return _with_numbers(_column(values, name), inputs)
        values = list(values)
    try:
        frame = pd.DataFrame(values)
        if frame.shape[1] == 1:
            return _with_numbers(_column(frame.iloc[:, 0], name), inputs)
        return frame.astype(float)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must hold a label, a score or a row of probabilities for each item."
        ) from None


def _refuse_other_order(columns: Mapping[str, Any]) -> None:
    """Rows are matched by position, which is in doubt if pandas would match them otherwise."""
    seen: dict[str, pd.Index] = {}
    for name, values in columns.items():
        if isinstance(values, pd.Series | pd.DataFrame):
            if any(values.index.equals(index) for index in seen.values()):
                continue
            for other, index in seen.items():
                if index.isin(values.index).all():
                    raise ValueError(
                        f"{name} has the index of {other} in another order. Match them by it with "
                        ".loc[index], or by position with .to_numpy()."
                    )
            seen[name] = values.index
