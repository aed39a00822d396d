"""An intercept for each binary problem, of least weighted error on the training rows."""

from dataclasses import replace

import numpy as np

from lp.numerics.types import Array, dense
from transitions.core import Run
from transitions.mean._kernel import Kernel, Rows
from transitions.mean._rule import ROUNDING, Rule
from transitions.mean._sample import Sample


def with_thresholds(
    rule: Rule,
    kernel: Kernel,
    sample: Sample,
    X: Rows,
    factors: Array,
    n_jobs: int | None,
    run: Run,
) -> Rule:
    """``X`` is the sample's own points as the kernel takes new ones; ``factors`` weigh classes."""
    sums = _sums_as_if_new(kernel, sample, X, n_jobs, run)
    problems = run.each(range(len(rule.intercepts)), whole=True)
    contrasts = (dense(rule.contrasts[[p]])[0] * factors for p in problems)
    cuts = np.array([_best_cut(sums @ c, sample.targets @ c) for c in contrasts])
    return replace(rule, intercepts=0 - cuts / sample.total)


def _sums_as_if_new(kernel: Kernel, sample: Sample, X: Rows, n_jobs: int | None, run: Run) -> Array:
    """The class sums at each training point, with a stand-in for its own term K(x, x).

    That term lets a point vote for its own label, which is all a narrow kernel would see. Just
    dropping it would unbalance the classes, which is all a wide kernel would see. The stand-in is
    what centring the kernel takes from K(x, x): twice the mean of its row less the mean of all.
    """
    targets = sample.dense_targets()
    if kernel.function == "linear":
        terms = sample.collapsed()
        own = targets * kernel.diagonal(X, X)[:, None]
        others = kernel.sums(terms.points, terms.targets, X, n_jobs, run) - own
    else:
        others = kernel.sums(sample.points, sample.targets, X, n_jobs, run, leave_out=True)
    rest = sample.masses.sum() - targets.sum(axis=1)
    means = np.divide(others.sum(axis=1), rest, out=np.zeros_like(rest), where=rest > 0)
    stand_in = 2 * means - np.average(means, weights=sample.weights)
    # Under a positive kernel, an outlier must not vote against its own label either.
    return others + targets * np.maximum(stand_in, min(0, means.min()))[:, None]


def _best_cut(scores: Array, gains: Array) -> float:
    """The θ nearest 0, among 0 and the middles of gaps, that maximises Σ gains · [scores > θ]."""
    if not gains.any():
        return 0.0
    scores, gains = scores[gains != 0], gains[gains != 0]
    order = np.argsort(scores)
    scores, above = scores[order], np.append(np.cumsum(gains[order][::-1])[::-1], 0)
    sizes = np.abs(scores)
    # Equal points have scores that differ by rounding, and no cut may part them.
    gaps = np.diff(scores) > ROUNDING * (sizes[1:] + sizes[:-1])
    beyond = sizes.max() or 1.0
    middles = (scores[1:] + scores[:-1])[gaps] / 2
    cuts = np.concatenate([[0, scores[0] - beyond, scores[-1] + beyond], middles])
    values = above[np.searchsorted(scores, cuts, side="right")]
    best = cuts[values >= values.max() - ROUNDING * np.abs(gains).sum()]
    return float(best[np.argmin(np.abs(best))])
