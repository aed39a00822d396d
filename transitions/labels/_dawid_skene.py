"""Dawid and Skene's model of annotators, fitted so that no answer vouches for itself.

Each annotator's column for a class is that class's counts, plus ``strength`` labels that follow the
typical annotator, with the odds of a right answer scaled by this one's skill over all classes. In
plain EM an item's own answers are among the counts that judge it, so a rare annotator always looks
right. Here they are taken out first. That also gives the likelihood of each item's answers as if
held out, and the strength is chosen to maximise it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.labels._estimation import pseudo_counts, smoothed, tally
from transitions.labels._softmax import softmax

_BLOCK = 200_000  # answers × classes at a time, and in the sample that chooses the strength
_TYPICAL_ANSWERS = 8.0  # Skill is judged as if each annotator had also given this many.
_MOST_ROUNDS = 500
_SETTLED = 1e-4  # the mean change of an item's posterior in a round, in total variation


@dataclass(frozen=True)
class _Block:
    """All the answers about some items."""

    items: Array
    place: Array  # of each answer's item among those
    annotator: Array
    cell: Array  # annotator × k + answer


@dataclass(frozen=True)
class Fit:
    posterior: Array  # items × classes
    counts: Array  # annotators × answers × classes
    typical: Array  # answers × classes
    strength: float

    def record(self) -> Array:
        """For each annotator: the answers, the right ones, and the typical annotator's on those."""
        totals = self.counts.sum(axis=1)
        right = np.einsum("jyy->j", self.counts)
        return np.array([totals.sum(axis=1), right, totals @ self.typical.diagonal()])

    def matrices(self) -> Array:
        scaled = np.eye(len(self.typical), dtype=bool)
        answers, right, expected = self.record()
        skill = _skill(answers, right, expected, self.typical)
        prior = self.typical * np.where(scaled, skill[:, None, None], 1)
        counts = self.counts + self.strength * prior / prior.sum(axis=1, keepdims=True)
        return counts / counts.sum(axis=1, keepdims=True)


def _skill(answers: Array, right: Array, expected: Array, typical: Array) -> Array:
    """The odds of a right answer, as a multiple of the typical annotator's on the same items."""
    added = (
        _TYPICAL_ANSWERS * np.array([typical.diagonal().mean(), 1 - typical.diagonal().mean()])
        + 1e-9
    )
    own, usual = ((hits + added[0]) / (answers - hits + added[1]) for hits in (right, expected))
    return own / usual


def fit(item: Array, annotator: Array, answer: Array, k: int, clock: Clock) -> tuple[Fit, bool]:
    """The fit, and whether it settled. A lone answer tests no annotator, so it is judged last."""
    several, shape = np.bincount(item) > 1, (annotator.max() + 1, k, k)
    tested, lone = several[item], ~several[item]
    found, settled = Fit(np.empty((0, k)), np.zeros(shape), pseudo_counts(k), 1.0), True
    if several.any():
        place = np.cumsum(several)[item[tested]] - 1
        found, settled = _overlapping(place, annotator[tested], answer[tested], shape, clock)
    sizes = found.posterior.sum(axis=0) + np.bincount(answer[lone], minlength=k) + 1
    joint = sizes * found.matrices()[annotator[lone], answer[lone]]
    posterior = np.empty((len(several), k))
    posterior[several] = found.posterior
    posterior[item[lone]] = joint / joint.sum(axis=1, keepdims=True)
    return replace(found, posterior=posterior), settled


def _overlapping(
    item: Array, annotator: Array, answer: Array, shape: tuple[int, int, int], clock: Clock
) -> tuple[Fit, bool]:
    """EM, from the majority vote onwards."""
    n_items, k = item.max() + 1, shape[1]

    def block(answers: Array) -> _Block:
        items, place = np.unique(item[answers], return_inverse=True)
        return _Block(items, place, annotator[answers], annotator[answers] * k + answer[answers])

    n_blocks = min(-(-len(item) * k // _BLOCK), n_items)
    part = item * n_blocks // n_items
    order = np.argsort(part, kind="stable")
    blocks = list(map(block, np.split(order, np.cumsum(np.bincount(part))[:-1])))
    sample = block(np.flatnonzero(item % n_blocks == 0))
    cells = annotator * k + answer

    def counted(posterior: Array, strength: float) -> Fit:
        counts = np.stack([np.bincount(cells, p[item], shape[0] * k) for p in posterior.T], axis=1)
        counts = counts.reshape(shape)
        # A prolific annotator is one annotator still, and must not set the standard for the rest.
        say = strength / (counts.sum(axis=1) + strength)
        return Fit(posterior, counts, smoothed(np.einsum("joy,jy->oy", counts, say)), strength)

    votes = np.bincount(item * k + answer, minlength=n_items * k).reshape(n_items, k)
    current = counted(votes / votes.sum(axis=1, keepdims=True), float(k))
    with clock.interruptible():
        for _ in range(_MOST_ROUNDS):
            if not clock.time_left:
                break
            held_out = _HeldOut(current)
            strength = held_out.best_strength(sample)
            posterior = np.vstack([softmax(held_out.scores(b)(strength))[1].T for b in blocks])
            # Half steps, since two annotators who disagree would trade places for ever.
            change = np.abs(posterior - current.posterior).sum() / (2 * n_items)
            current = counted((posterior + current.posterior) / 2, strength)
            clock.tick(1)
            if change < _SETTLED:
                return current, True
    return current, False


class _HeldOut:
    """The evidence on each item, from a fit less that item."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.totals = fit, fit.counts.sum(axis=1)
        self.record = fit.record()
        self.sizes = fit.posterior.sum(axis=0) + 1

    def scores(self, block: _Block) -> Callable[[float], Array]:
        """From a strength, log P(class, the item's answers) as classes × items."""
        k, own = len(self.sizes), self.fit.posterior[block.items]
        shares, own = (self.sizes - own) / (self.sizes.sum() - 1), own[block.place]
        same = np.maximum(self.fit.counts.reshape(-1, k)[block.cell] - own, 0)
        total = np.maximum(self.totals[block.annotator] - own, 0)
        typical, given = self.fit.typical, (np.arange(len(own)), block.cell % k)
        answers, right, expected = self.record[:, block.annotator]
        skill = _skill(
            answers - 1, right - own[given], expected - own @ typical.diagonal(), typical
        )
        prior = typical[given[1]]
        prior[given] *= skill
        prior /= 1 + np.outer(skill - 1, typical.diagonal())

        def scores(strength: float) -> Array:
            evidence = np.log((same + strength * prior) / (total + strength))
            return (np.log(shares) + tally(block.place, len(shares), evidence.T)).T

        return scores

    def best_strength(self, block: _Block) -> float:
        scores = self.scores(block)
        found = optimize.minimize_scalar(
            lambda x: -softmax(scores(np.exp(x)))[0].sum(),
            bounds=np.log([0.1, 1000]),
            options={"xatol": 0.01},
        )
        return float(np.exp(found.x))
