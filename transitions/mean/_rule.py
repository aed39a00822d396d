"""From a score g_c for each class to a decision, through binary problems.

A binary problem has the score ``contrast · g + intercept``. A pair a < b has the contrast
g_b − g_a, and class c against the rest has g_c − Σ_{j ≠ c} g_j. Two classes make one pair.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from lp.numerics.types import Array, dense
from transitions.core import MAX_ENTRIES, Axis, Run, check_number, check_size, listing
from transitions.mean._kernel import DISTANCES, Kernel, Rows, batches
from transitions.mean._sample import Sample

ROUNDING = 1e-12  # of a long sum, relative to the size of its terms
_FAINT = 1e-280  # a score that is about to underflow


def class_weights(class_weight: Any, classes: Array, masses: Array) -> Array:
    """The factor of each class, given their shares ``masses[..., class]`` of the sample."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        present = masses > ROUNDING * np.abs(masses).sum(axis=-1, keepdims=True)
        parts = masses * present.sum(axis=-1, keepdims=True)
        return np.divide(1, parts, out=np.zeros_like(parts), where=present)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be 'auto', None, 'balanced' or a dict by class; "
            f"got {class_weight!r}."
        )
    keys = Axis.of(classes, None, "classes").keys
    unknown = [key for key in class_weight if key not in keys]
    if unknown and any(key not in class_weight for key in keys):
        raise ValueError(
            f"class_weight has {listing(unknown)}, not among the classes ({listing(keys)}). "
            "If a shard or batch may lack a class, give every class a weight."
        )
    return np.array([check_number(class_weight.get(c, 1), f"class_weight[{c!r}]", 0) for c in keys])


@dataclass(frozen=True)
class Rule:
    """The binary problems of k classes, and how their scores decide."""

    pairwise: bool
    contrasts: Rows  # [problem, class]
    intercepts: Array  # [problem]

    @classmethod
    def of(cls, k: int, multi_class: str) -> "Rule":
        if k == 1 or (k > 2 and multi_class == "ovr"):
            return cls(False, 2 * np.eye(k) - 1, np.zeros(k))
        (first, second), unit = np.triu_indices(k, 1), sparse.eye_array(k, format="csr")
        return cls(True, unit[second] - unit[first], np.zeros(len(first)))

    def binary_scores(self, g: Array) -> Array:
        size = len(g) * len(self.intercepts)
        check_size(size, "Scoring every binary problem", "Take fewer rows.", 5 * MAX_ENTRIES)
        return g @ self.contrasts.T + self.intercepts

    def decision(self, g: Array) -> Array:
        """One score for two classes. Otherwise one for each class, of which the largest wins."""
        if not self.pairwise:
            return self.binary_scores(g)
        if g.shape[1] == 2:
            return self.binary_scores(g)[:, 0]
        size = max(1, 2**20 // len(self.intercepts))
        return np.vstack([self._votes(g[rows]) for rows in batches(len(g), size)])

    def _votes(self, g: Array) -> Array:
        """The duels that each class wins, plus at most a third for its summed margins."""
        scores, k = self.binary_scores(g), g.shape[1]
        wins = (k - 1 + np.where(scores > 0, 1.0, -1.0) @ self.contrasts) / 2
        margins = scores @ self.contrasts
        largest = np.abs(margins).max(axis=1, keepdims=True)
        return wins + margins / np.where(largest > 0, 3 * largest, 1)

    def winners(self, g: Array) -> Array:
        decision = self.decision(g)
        return (decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)

    def handicaps(self) -> Array:
        """H such that class a wins whenever g_a − g_b + H[a, b] > 0 for every other b."""
        if not self.pairwise:
            return (self.intercepts[:, None] - self.intercepts) / 2
        k = self.contrasts.shape[1]
        upper = np.zeros((k, k))
        upper[np.triu_indices(k, 1)] = self.intercepts
        return upper.T - upper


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


@dataclass(frozen=True)
class Scorer:
    """Class c has the score g_c(x) = Σ_i coefficients[i, c] K(sample.points[i], x)."""

    kernel: Kernel
    sample: Sample
    coefficients: Rows
    rule: Rule
    compressed: bool = False

    def class_scores(self, X: Rows, n_jobs: int | None, run: Run) -> Array:
        """Far from every point, where they would underflow, the scores keep their ratios."""
        g = self.kernel.sums(self.sample.points, self.coefficients, X, n_jobs, run)
        far = np.flatnonzero(np.abs(g).max(axis=1) < _FAINT)
        if len(far) and self.kernel.function in tuple(DISTANCES):
            used = np.flatnonzero(abs(self.coefficients).sum(axis=1))
            terms, gammas = (self.sample.points[used], self.coefficients[used]), [self.kernel.gamma]
            for rows in (far[batch] for batch in batches(len(far))):
                g[rows] = _FAINT * self.kernel.relative_sums(*terms, X[rows], gammas, run)[0]
        return g
