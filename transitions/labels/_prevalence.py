"""The shares of the true classes behind a sample of corrupted labels.

For a reconstruction R, the share of class y is the mean of R[y, label] over the labels. The
interval for such a mean extends Clopper and Pearson's: give the labels Dirichlet weights by their
counts, add one label at the extreme, and take a quantile of the Beta law with the same moments.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from lp.numerics.types import Array
from transitions.core import (
    Shown,
    Transition,
    as_samples,
    check_number,
    html_view,
    is_sampled,
    outputs_of,
    table_text,
)
from transitions.labels._inference import check_identifying, impossible_label
from transitions.labels._reconstruction import least_variance
from transitions.learning import as_corruptions, classes_of, source_title, split_by_source

_FLOOR = 1e-12  # of a share during the search, so that every label keeps a likelihood


@dataclass(frozen=True, eq=False, repr=False)
class Prevalence(Shown):
    """The result of :func:`prevalence`."""

    estimate: pd.Series
    intervals: pd.DataFrame
    confidence: float

    def _title(self) -> str:
        return f"Prevalence, with {100 * self.confidence:g}% intervals"

    def _table(self) -> pd.DataFrame:
        return pd.concat([self.estimate, self.intervals], axis=1).round(4)

    def _text(self) -> str:
        return f"{self._title()}\n{table_text(self._table())}"

    def _repr_html_(self) -> str:
        return html_view(self._title(), tables={"": self._table()})


def prevalence(
    observed: Any, corruption: Any, *, sources: Any = None, confidence: float = 0.95
) -> Prevalence:
    """Estimate how common each true class is, from independent corrupted labels.

    Parameters
    ----------
    observed : sequence of labels
        One for each sample. They may be a classifier's predictions.
    corruption : Transition, or dict of them by source
        From true to observed labels. If it has whole ``counts``, as from ``from_samples`` on
        other samples, the intervals include their sampling error. Otherwise it is taken as known.
    sources : sequence, optional
        Each label's key in the dict. All sources must sample the same population.
    confidence : float
        The level of each interval, taken alone.

    Returns
    -------
    Prevalence
        ``estimate`` is the distribution of greatest likelihood, as a Series. ``intervals`` is a
        DataFrame of each class's ``lower`` and ``upper`` limit. With two labels and a known
        corruption they are Clopper and Pearson's, and otherwise they are approximate.

    Examples
    --------
    >>> import transitions as tr
    >>> test = tr.channels.binary_flips(0.05, 0.2, labels=["well", "ill"])
    >>> tr.labels.prevalence(["well"] * 800 + ["ill"] * 200, test)
    Prevalence, with 95% intervals
         estimate   lower   upper
    well      0.8  0.7651  0.8325
    ill       0.2  0.1675  0.2349
    """
    confidence = check_number(confidence, "confidence", 0, 1, "()")
    corruptions, observed = as_corruptions(corruption), as_samples(observed, "observed")
    if not len(observed):
        raise ValueError("observed is empty: the prevalence needs at least one label.")
    places = split_by_source(corruptions, sources, len(observed))
    used = {source: corruptions[source] for source in places}
    check_identifying(used)
    # The sources together are one corruption, whose labels also name the source.
    shares = [len(where) / len(observed) for where in places.values()]
    T = np.vstack([share * S.matrix for share, S in zip(shares, used.values(), strict=True)])
    counts = np.concatenate([_counts(observed[places[s]], used[s], s) for s in used])

    estimate = _most_likely(T, counts / len(observed))
    k, tail = len(estimate), (1 - confidence) / 2
    # The added labels keep R moderate on those that only a class not yet seen would give.
    R = least_variance(T, (len(observed) * estimate + 1) / (len(observed) + k))
    possible = T.any(axis=1)
    squares = _margins(R[:, possible], counts[possible], tail) ** 2
    blocks = np.split(R, np.cumsum([S.shape[0] for S in used.values()])[:-1], axis=1)
    for share, S, block in zip(shares, used.values(), blocks, strict=True):
        if S.counts is not None and is_sampled(S):
            for size, column in zip(share * estimate, S.counts.T, strict=True):
                squares += (size * _margins(-block, column, tail)) ** 2
    centre, (below, above) = R @ counts / len(observed), np.sqrt(squares)
    limits = {
        "lower": np.clip(centre - below, 0, estimate),
        "upper": np.clip(centre + above, estimate, 1),
    }
    index = classes_of(corruptions).index()
    return Prevalence(
        pd.Series(estimate, index, name="estimate"), pd.DataFrame(limits, index), confidence
    )


def _counts(labels: Array, corruption: Transition, source: Any) -> Array:
    outputs = outputs_of(corruption)
    found = outputs.locate(labels, "observed", f"the outputs of {source_title(source)}")
    counts = np.bincount(found, minlength=outputs.size)
    if (impossible := (counts > 0) & ~corruption.matrix.any(axis=1)).any():
        raise impossible_label(outputs.keys[int(impossible.argmax())], "observed")
    return counts


def _most_likely(T: Array, q: Array) -> Array:
    """The p that maximises q · log Tp. Less Σp, the maximum over p ≥ 0 is a distribution."""
    start = np.maximum(np.linalg.lstsq(T, q)[0], 0)
    if not np.abs(T @ start - q).max() > 1e-14:
        return start / start.sum()
    T, q = T[q > 0], q[q > 0]

    def objective(p: Array) -> tuple[float, Array]:
        fitted = T @ p
        return p.sum() - q @ np.log(fitted / q), 1 - (q / fitted) @ T

    options = {"ftol": 0, "gtol": 1e-10, "maxiter": 10_000}
    search = {
        "jac": True,
        "bounds": optimize.Bounds(_FLOOR),
        "method": "L-BFGS-B",
        "options": options,
    }
    p = optimize.minimize(objective, start + 0.01 / len(start), **search).x
    p[p <= _FLOOR] = 0
    return p / p.sum()


def _margins(values: Array, counts: Array, tail: float) -> Array:
    """How far below and above its sample mean the true mean of each row of values may be."""

    def above(values: Array) -> Array:
        low, width, n = values.min(axis=1, keepdims=True), np.ptp(values, axis=1), counts.sum()
        unit = (values - low) / np.where(width > 0, width, 1)[:, None]
        mean = (unit @ counts + 1) / (n + 1)
        variance = ((unit - mean[:, None]) ** 2 @ counts + (1 - mean) ** 2) / ((n + 1) * (n + 2))
        spread = variance > 1e-24
        size = mean * (1 - mean) / np.where(spread, variance, 1) - 1
        limit = np.where(spread, special.betaincinv(mean * size, (1 - mean) * size, 1 - tail), 1)
        return width * (limit - unit @ counts / max(n, 1))

    return np.array([above(-values), above(values)])
