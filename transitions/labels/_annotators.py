"""True labels and each annotator's corruption, from the answers alone."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Axis,
    Run,
    Shown,
    Transition,
    as_samples,
    check_size,
    html_view,
    listing,
    refuse_missing,
    table_text,
    trusted,
    warn,
)
from transitions.labels import _answers, _dawid_skene
from transitions.labels._answers import Answers
from transitions.labels._estimation import refuse_missing_label


@dataclass(frozen=True, eq=False, repr=False)
class Annotators(Shown):
    """The result of :func:`from_annotators`."""

    labels: pd.Series
    posterior: pd.DataFrame
    corruptions: dict[Hashable, Transition]
    ranking: pd.Series
    converged: bool
    strays: pd.Series

    def _title(self) -> str:
        (items, classes), note = self.posterior.shape, "" if self.converged else " (not converged)"
        title = (
            f"{len(self.corruptions):,} annotators of {items:,} items in {classes} classes{note}"
        )
        if len(self.strays):
            title += f"; stray answers left out: {listing(self.strays.index.tolist())}"
        if unranked := [name for name in self.corruptions if name not in self.ranking.index]:
            title += f"; too little overlap to rank {listing(unranked)}"
        return title

    def _text(self) -> str:
        if self.ranking.empty:
            return self._title()
        return f"{self._title()}\n{table_text(self.ranking.round(4).to_frame())}"

    def _repr_html_(self) -> str:
        return html_view(self._title(), tables={"": self.ranking.round(4).to_frame()})


def from_annotators(
    items: Any,
    annotators: Any,
    answers: Any,
    *,
    classes: Any = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Annotators:
    """Infer each item's class and each annotator's corruption from overlapping answers.

    The model is Dawid and Skene's: answers are independent given the true class. Each annotator is
    shrunk towards the typical one, by as much as best predicts held-out items. So one who gave a
    single answer, or never saw a class, is taken to be typical there. An annotator
    has one vote on an item, however many rows repeat it. A rule, which names one class or abstains,
    is judged by the items on which it speaks.

    Parameters
    ----------
    items, annotators, answers : sequence of labels
        With an entry for each answer: what it was about, who gave it, and the class that it named.
    classes : sequence of labels, optional
        Any other answer is a stray, and is left out. By default they are the answers on which two
        annotators agree, or that are the only answer about three items. A variant in case or
        spacing is read as the usual spelling, unless the annotators tell the two apart.
    time_limit : float, optional
        Seconds, past which the fit so far is returned with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Annotators
        ``labels`` is a Series of each item's likeliest class, and ``posterior`` a DataFrame of
        items by classes. ``corruptions`` is a dict of each annotator's Transition. ``ranking`` is
        a Series, with the best annotator first, of the deficiency to the truth under a uniform
        prior: the error rate on balanced classes, once the answers are decoded as well as can be.
        It omits those who overlap too little with others to be judged. ``strays`` counts the
        answers that were left out, and ``converged`` says whether the fit settled.

    Raises
    ------
    ValueError
        If no two annotators share an item, or the answers look like ratings or free text.

    Examples
    --------
    >>> import numpy as np, transitions as tr
    >>> truth = np.arange(600) % 3
    >>> rates = {"ann": 0.3, "bob": 0.05, "cy": 0.5}
    >>> answers = [tr.channels.symmetric(3, rate).sample(truth, rng=i)
    ...            for i, rate in enumerate(rates.values())]
    >>> crowd = tr.labels.from_annotators(
    ...     np.tile(np.arange(600), 3), np.repeat(list(rates), 600), np.concatenate(answers))
    >>> crowd.ranking.index.tolist()
    ['bob', 'ann', 'cy']
    """
    with Run("from_annotators", time_limit, progress) as run:
        item, things = _coded(items, "items")
        annotator, people = _coded(annotators, "annotators")
        answer, values = _coded(answers, "answers")
        if not len(item) == len(annotator) == len(answer):
            raise ValueError(
                "items, annotators and answers need an entry for each answer, but have "
                f"{len(item)}, {len(annotator)} and {len(answer)}."
            )
        rows = _overlapping(Answers.of(item, annotator, answer))
        if classes is None:
            rows, names = _with_classes(rows, values, people)
        else:
            names = _coded(classes, "classes")[1].rename(None)
        code, k = _answers.located(values, names)[rows.answer], len(names)
        stray = rows[code < 0]
        if len(stray.item) == len(rows.item):
            raise ValueError(f"classes has none of the answers, which are {listing(values)}.")
        kept = replace(rows, answer=code)[code >= 0]
        kept = _overlapping(Answers.of(kept.item, kept.annotator, kept.answer))
        remedy = "Check the order of the arguments, or merge rare classes."
        check_size(len(people) * k * k, "A matrix for each annotator", remedy, 25_000_000)
        check_size(len(things) * k, "A posterior for each item", remedy, 25_000_000)
        fit, converged = _dawid_skene.fit(kept, len(things), len(people), k, run)
    if not converged:
        warn(f"{run.cause}: the labels and corruptions have not settled.", AccuracyWarning)
    labels = pd.Series(names[fit.posterior.argmax(axis=1)], things, name="label")
    if len((only := stray[~np.isin(stray.item, kept.item)]).item):
        labels = labels.astype(labels.dtype if names.dtype == values.dtype else object)
        labels.iloc[only.item] = values[only.answer]
    corruptions = dict(zip(people, _corruptions(fit, names), strict=True))
    errors = [max(1 - T.matrix.max(axis=1).sum() / k, 0.0) for T in corruptions.values()]
    ranking = pd.Series(errors, people, name="deficiency")[_answers.judged(kept, len(people))]
    return Annotators(
        labels,
        pd.DataFrame(fit.posterior, things, names),
        corruptions,
        ranking.sort_values(kind="stable"),
        converged,
        values[stray.answer].value_counts(),
    )


def _overlapping(rows: Answers) -> Answers:
    if not rows.shared().any():
        raise ValueError(
            "No item has answers from two annotators, so none of them can be judged. Check the "
            'order of the arguments. With features, use NoiseCorrectedClassifier("estimate") and '
            "its sources."
        )
    return rows


def _with_classes(rows: Answers, values: pd.Index, people: pd.Index) -> tuple[Answers, pd.Index]:
    """The rows in their usual spellings, and the values that are classes."""
    rows = Answers.of(rows.item, rows.annotator, _answers.respelt(rows, values)[rows.answer])
    if _answers.are_ratings(rows, values):
        raise ValueError(
            f"answers has {len(values):,} different values, on which annotators seldom agree, like "
            "ratings or free text. Bin them into a few classes, or confirm them with classes=."
        )
    found = _answers.supported(rows, len(values))
    refuse_missing_label(values[found], "answers", "Give classes=, with it or without.")
    strays = np.bincount(rows.annotator, ~found[rows.answer])
    if (apart := (strays >= 10) & (strays > np.bincount(rows.annotator) / 2)).any():
        theirs = rows.answer[(rows.annotator == apart.argmax()) & ~found[rows.answer]]
        raise ValueError(
            f"Annotator {listing(people[apart][:1].tolist())} mostly gives answers that nobody "
            f"confirms: {listing(values[np.unique(theirs)].tolist())}. Translate them into the "
            "others' terms, or give classes=."
        )
    return rows, values[found].rename(None)


def _corruptions(fit: _dawid_skene.Fit, classes: pd.Index) -> list[Transition]:
    """Each annotator's. A rule's has one more output, for its silence."""
    k, matrices = len(classes), fit.matrices()
    axis = Axis.of(classes, k, "answers")
    found = [trusted(T, axis, axis, sampled=True) for T in matrices]
    silence = "abstains"
    while silence in axis.keys:
        silence = f"({silence})"
    rules, outputs = np.flatnonzero(fit.rules), Axis(k + 1, (*axis.keys, silence))
    for rule, rates in zip(rules, fit.rates(rules), strict=True):
        if rates.max() > 2 * rates.min():  # Otherwise it is someone who was shown a random share.
            T = np.vstack([matrices[rule] * rates, 1 - rates])
            found[rule] = trusted(T, axis, outputs, sampled=True)
    return found


def _coded(values: Any, name: str) -> tuple[Array, pd.Index]:
    """Each entry's position among the distinct ones, and those, sorted."""
    samples = as_samples(values, name)
    if not len(samples):
        raise ValueError(f"{name} is empty: it needs an entry for each answer.")
    refuse_missing(samples, name)
    try:
        codes, distinct = pd.factorize(samples, sort=True)
    except TypeError:
        raise ValueError(f"{name} must hold labels such as numbers, strings or tuples.") from None
    return codes, pd.Index(distinct, name=getattr(values, "name", None), tupleize_cols=False)
