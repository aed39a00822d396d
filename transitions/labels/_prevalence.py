"""The shares of the true classes behind a sample of corrupted labels.

Let r be the row of a reconstruction for one class. If that class has the share t, the mean of r
over the labels is t·a + (1 − t)·b, where a is its mean within the class and b that outside it.
The interval holds each t at which the two sides agree to within their sampling errors, as in
Fieller's method. For a known corruption a is 1 and b is 0, with no error.

The error of a mean extends Clopper and Pearson's: give the labels Dirichlet weights, add one
label at the extreme, and take a quantile of the Beta law with the same moments.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Run,
    Shown,
    Transition,
    as_samples,
    check_number,
    html_view,
    inputs_of,
    outputs_of,
    table_text,
    warn,
)
from transitions.labels._inference import check_identifying, impossible_label
from transitions.labels._reconstruction import least_variance
from transitions.learning import as_corruptions, classes_of, source_title, split_by_source
from transitions.learning.counted import trusted_counts

_EM_STEPS, _MOST_NEWTON_STEPS = 50, 200
_MISFIT = 1e-6  # the chance of wrongly finding that the labels do not fit the corruption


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
    observed: Any,
    corruption: Any,
    *,
    sources: Any = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    progress: bool = True,
) -> Prevalence:
    """Estimate how common each true class is, from independent corrupted labels.

    Parameters
    ----------
    observed : sequence of labels
        One for each sample. They may be a classifier's predictions.
    corruption : Transition, or dict of them by source
        From true to observed labels. If it was counted, by ``from_samples`` or ``from_counts``
        on other samples, the intervals include its sampling error. Any other is taken as known.
    sources : sequence, optional
        Each label's key in the dict. All sources must sample the same population.
    confidence : float
        The level of each interval, taken alone.
    time_limit : float, optional
        Seconds to maximise the likelihood. Past them the estimate is rough, with a warning.
    progress : bool
        Whether a long run counts its steps on stderr.

    Returns
    -------
    Prevalence
        ``estimate`` is the distribution of greatest likelihood, as a Series. ``intervals`` is a
        DataFrame of each class's ``lower`` and ``upper`` limit. With two labels and a known
        corruption they are Clopper and Pearson's, and otherwise they are approximate. Labels
        that the corruption cannot explain get intervals of [0, 1], and a warning.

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
    if not (n := len(observed)):
        raise ValueError("observed is empty: the prevalence needs at least one label.")
    places = split_by_source(corruptions, sources, n)
    used = {source: corruptions[source] for source in places}
    counts = np.concatenate([_counts(observed[places[s]], used[s], s) for s in used])
    # The sources together are one corruption, whose labels also name the source.
    parts = [(len(places[s]) / n, S.matrix, _trusted(S, s)) for s, S in used.items()]
    T = np.vstack([share * matrix for share, matrix, _ in parts])
    with Run("prevalence", time_limit, progress) as run:
        check_identifying(used)
        estimate = _most_likely(T, counts / n, run)

    # The added labels keep R moderate on those that only a class not yet seen would give.
    mixture = (n * estimate + 1) / (n + len(estimate))
    lower, upper = _intervals(T, counts, parts, mixture, (1 - confidence) / 2)
    limits = {"lower": np.minimum(lower, estimate), "upper": np.maximum(upper, estimate)}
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


def _trusted(corruption: Transition, source: Any) -> Array | None:
    counts = trusted_counts(corruption, source_title(source))
    if counts is not None and not counts.any(axis=0).all():
        empty = inputs_of(corruption).keys[int(counts.any(axis=0).argmin())]
        raise ValueError(
            f"{source_title(source)} has no counts for class {empty!r}, so nothing is known of its "
            "labels. Count some, or leave the class out with restrict."
        )
    return counts


def _most_likely(T: Array, q: Array, run: Run) -> Array:
    """The distribution p that maximises q · log Tp, by Wang's constrained Newton method.

    With S = T / Tp, the quadratic model is least where ‖√q (S − 2) x‖ is, among distributions x.
    That is a problem of non-negative least squares, which keeps its accuracy when T is nearly
    singular.
    """
    T, q, p = T[q > 0], q[q > 0], np.full(T.shape[1], 1 / T.shape[1])
    T = T / T.max(axis=1, keepdims=True)
    for _ in range(_EM_STEPS):  # These are cheap, and save several of the others.
        p *= q / (T @ p) @ T
    with run.interruptible():
        for _ in run.each(iter(range(_MOST_NEWTON_STEPS))):
            S = T / (T @ p)[:, None]
            if (q @ S).max() <= 1 + 1e-14:  # The excess over 1 bounds the likelihood yet to gain.
                return p
            system = np.vstack([np.sqrt(q)[:, None] * (S - 2), np.ones(len(p))])
            x = optimize.nnls(system, np.r_[np.zeros(len(q)), 1], maxiter=30 * len(p))[0]
            step = x / x.sum() - p
            step *= _best_length(S @ step - step.sum(), q)  # The sum is 0, but for rounding.
            p = p + step
            if np.abs(step).max() < 1e-10:
                return p
    warn(f"{run.cause}: the estimate may not be the most likely one.", AccuracyWarning)
    return p


def _best_length(changes: Array, q: Array) -> float:
    """The t in [0, 1] that maximises q · log(1 + t · changes)."""

    def slope(t: float) -> float:
        return float(q @ (changes / np.maximum(1 + t * changes, 1e-100)))

    if slope(1) >= 0:
        return 1.0
    return optimize.brentq(slope, 0, 1, disp=False) if slope(0) > 0 else 0.0


class _Mean(NamedTuple):
    """For each class, a weighted mean of its row of values, over independent labels."""

    mean: Array
    variance: Array
    heaviest: Array  # the largest weight of one label
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array, counts: Array, weights: Array) -> "_Mean":
        """Row j mixes the samples in the columns of ``counts``, in the shares ``weights[j]``."""
        low, high, sizes = values.min(axis=1), values.max(axis=1), counts.sum(axis=0)
        above, shares = values - low[:, None], counts / sizes
        means, each = above @ shares, weights / sizes
        variances = np.maximum(above**2 @ shares - means**2, 0)
        mean = low + (weights * means).sum(axis=1)
        return cls(mean, (weights * each * variances).sum(axis=1), each.max(axis=1), low, high)

    def error(self, sign: int, tail: float) -> Array:
        """How far the true mean may lie above this one, or below it if ``sign`` is −1."""
        width, w = self.high - self.low, self.heaviest
        scale = np.where(width > 0, width, 1)
        seen = (self.mean - self.low if sign > 0 else self.high - self.mean) / scale
        mean = (seen + w) / (1 + w)
        variance = self.variance / scale**2 + w * (mean - seen) ** 2 + (w * (1 - mean)) ** 2
        spread = (variance > 0) & (mean < 1 - 1e-14)
        size = mean * (1 - mean) * (1 + w) * (1 + 2 * w) / np.where(spread, variance, 1) - 1
        size = np.maximum(size, 1e-3)
        limit = np.where(spread, special.betainccinv(mean * size, (1 - mean) * size, tail), 1)
        return width * np.maximum(limit - seen, 0)


def _intervals(
    T: Array, counts: Array, parts: list[Any], mixture: Array, tail: float
) -> tuple[Array, Array]:
    """Each of ``parts`` is a source's share of the labels, its matrix, and its counts or None."""
    if (k := len(mixture)) == 1:
        return np.ones(1), np.ones(1)
    R, possible, own = least_variance(T, mixture), T.any(axis=1), np.eye(k)
    others = (1 - own) * mixture / (1 - mixture[:, None])
    seen = _Mean.of(R[:, possible], counts[possible, None], np.ones((k, 1)))
    a, b, counted = np.zeros(k), np.zeros(k), []
    blocks = np.split(R, np.cumsum([len(matrix) for _, matrix, _ in parts])[:-1], axis=1)
    for (share, matrix, trusted), block in zip(parts, blocks, strict=True):
        means = share * block @ (matrix if trusted is None else trusted / trusted.sum(axis=0))
        a, b = a + means.diagonal(), b + (others * means).sum(axis=1)
        if trusted is not None:
            counted.append([_Mean.of(share * block, trusted, w) for w in (own, others)])

    def errors(sign: int, tail: float) -> list[Array]:
        """Of the labels' mean, a and b. Sources may share trusted items, so their errors add."""
        tables = (sum((x[i].error(-sign, tail) for x in counted), np.zeros(k)) for i in (0, 1))
        return [seen.error(sign, tail), *tables]

    on_labels, _, on_b = errors(1, _MISFIT / k)
    if (seen.mean - b + np.hypot(on_labels, on_b) < 0).any():
        warn(
            "The labels do not fit the corruption: they call for a negative share of some class. "
            "So the intervals are [0, 1]. Check that it is the corruption of these labels.",
            AccuracyWarning,
        )
        return np.zeros(k), np.ones(k)
    on_labels, on_a, on_b = errors(-1, tail)
    lower = 1 - _largest_share(a - seen.mean, a - b, on_labels, on_b, on_a)
    return lower, _largest_share(seen.mean - b, a - b, *errors(1, tail))


def _largest_share(
    excess: Array, slope: Array, on_labels: Array, on_class: Array, on_rest: Array
) -> Array:
    """The largest t in [0, 1] at which t · slope passes the excess by no more than the errors.

    A negative excess counts as 0: unlucky labels are no reason for a narrower interval.
    """

    def allowed(t: Array) -> Array:
        error = np.sqrt(on_labels**2 + (t * on_class) ** 2 + ((1 - t) * on_rest) ** 2)
        return t * slope - np.maximum(excess, 0) <= error

    high = np.ones(len(slope))
    low = np.where(allowed(high), 1.0, 0.0)
    for _ in range(60):  # The error is convex in t, so there is one crossing.
        middle = (low + high) / 2
        low, high = np.where(allowed(middle), [middle, high], [low, middle])
    return high
