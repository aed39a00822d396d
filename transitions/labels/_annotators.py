"""True labels and each annotator's corruption, from the answers alone."""

from collections.abc import Hashable
from dataclasses import dataclass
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
    refuse_missing,
    table_text,
    trusted,
    warn,
)
from transitions.labels import _dawid_skene
from transitions.labels._estimation import warn_of_missing_label


@dataclass(frozen=True, eq=False, repr=False)
class Annotators(Shown):
    """The result of :func:`from_annotators`."""

    labels: pd.Series
    posterior: pd.DataFrame
    corruptions: dict[Hashable, Transition]
    ranking: pd.Series
    converged: bool

    def _title(self) -> str:
        (items, classes), note = self.posterior.shape, "" if self.converged else " (not converged)"
        return f"{len(self.ranking):,} annotators of {items:,} items in {classes} classes{note}"

    def _text(self) -> str:
        return f"{self._title()}\n{table_text(self.ranking.round(4).to_frame())}"

    def _repr_html_(self) -> str:
        return html_view(self._title(), tables={"": self.ranking.round(4).to_frame()})


def from_annotators(
    items: Any,
    annotators: Any,
    answers: Any,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> Annotators:
    """Infer each item's class and each annotator's corruption from overlapping answers.

    The model is Dawid and Skene's: answers are independent given the true class. Each annotator is
    shrunk towards the typical one, by as much as best predicts held-out items. So one who gave a
    single answer, or never saw a class, is taken to be typical there.

    Parameters
    ----------
    items, annotators, answers : sequence of labels
        With an entry for each answer: what it was about, who gave it, and the class that it named.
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
        ``converged`` says whether the fit settled.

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
        answer, classes = _coded(answers, "answers")
        if not len(item) == len(annotator) == len(answer):
            raise ValueError(
                "items, annotators and answers need an entry for each answer, but have "
                f"{len(item)}, {len(annotator)} and {len(answer)}."
            )
        k, remedy = len(classes), "Check the order of the arguments, or merge rare classes."
        check_size(len(people) * k * k, "A matrix for each annotator", remedy, 25_000_000)
        check_size(len(things) * k, "A posterior for each item", remedy, 25_000_000)
        warn_of_missing_label(classes, "answers")
        if len(np.unique(item * len(people) + annotator)) == len(things):
            warn(
                "No item has answers from two annotators, so their noise cannot be identified. "
                'With features, use NoiseCorrectedClassifier("estimate") and its sources.',
                AccuracyWarning,
            )
        fit, converged = _dawid_skene.fit(item, annotator, answer, k, run)
    if not converged:
        warn(f"{run.cause}: the labels and corruptions have not settled.", AccuracyWarning)
    axis, matrices = Axis.of(classes.rename(None), k, "answers"), fit.matrices()
    deficiencies = np.maximum(1 - matrices.max(axis=2).sum(axis=1) / k, 0)
    return Annotators(
        pd.Series(classes[fit.posterior.argmax(axis=1)], things, name="label"),
        pd.DataFrame(fit.posterior, things, classes.rename(None)),
        {name: trusted(T, axis, axis) for name, T in zip(people, matrices, strict=True)},
        pd.Series(deficiencies, people, name="deficiency").sort_values(kind="stable"),
        converged,
    )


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
