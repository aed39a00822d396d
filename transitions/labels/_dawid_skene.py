"""Dawid and Skene's model of annotators, fitted so that no answer vouches for itself.

Each annotator's column for a class is that class's counts, plus ``strength`` labels that follow the
typical annotator, with the odds of a right answer scaled by this one's skill over all classes. In
plain EM an item's own answers are among the counts that judge it, so a rare annotator always looks
right. Here they are taken out first. That also gives the likelihood of each item's answers as if
held out, and the strength is chosen to maximise it.

A rule, which names one class or abstains, tells nothing by what it says and all by when it speaks.
So a rule also has a rate of answering for each class, and its silence is evidence too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.labels._answers import Answers, selective
from transitions.labels._estimation import smoothed, tally
from transitions.labels._softmax import softmax

_BLOCK = 200_000  # answers × classes at a time, and in the sample that chooses the strength
_TYPICAL_ANSWERS = 8.0  # Skill is judged as if each annotator had also given this many.
_RARE = 10  # A class is rare with fewer items than this, and this many times fewer than another.
_MOST_ROUNDS = 500
_SETTLED = 1e-4  # the mean change of an item's posterior in a round, in total variation


@dataclass(frozen=True)
class _Block:
    """All the answers about some items."""

    items: Array
    place: Array  # of each answer's item among those
    annotator: Array
    cell: Array  # annotator × k + answer
    weight: Array
    barred: Array  # items × classes: a rare class that none of the item's answers names


@dataclass(frozen=True)
class Fit:
    posterior: Array  # items × classes
    counts: Array  # annotators × answers × classes
    typical: Array  # answers × classes
    strength: float
    rules: Array  # whether each annotator is one
    sizes: Array  # of the classes, with the items that are absent because no rule spoke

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

    def rates(self, annotators: Array, own: Array | float = 0.0) -> Array:
        """The chance that each answers about an item of each class, leaving out one that it did.

        It is shrunk towards a rate that is higher for the classes that the annotator names.
        """
        counts, shares = self.counts[annotators], self.sizes / self.sizes.sum()
        totals, given = counts.sum(axis=1), counts.sum(axis=(1, 2))[:, None]
        spoken = _TYPICAL_ANSWERS * (counts.sum(axis=2) / given + shares) / 2
        silent = _TYPICAL_ANSWERS * shares * (self.sizes.sum() / given - 1)
        return (np.maximum(totals - own, 0) + spoken) / (self.sizes - own + spoken + silent)

    def silence(self) -> Array:
        """For each class, the log of the chance that no rule speaks."""
        return np.log1p(-self.rates(np.flatnonzero(self.rules))).sum(axis=0)


def _skill(answers: Array, right: Array, expected: Array, typical: Array) -> Array:
    """The odds of a right answer, as a multiple of the typical annotator's on the same items."""
    added = (
        _TYPICAL_ANSWERS * np.array([typical.diagonal().mean(), 1 - typical.diagonal().mean()])
        + 1e-9
    )
    own, usual = ((hits + added[0]) / (answers - hits + added[1]) for hits in (right, expected))
    return own / usual


def fit(
    answers: Answers, n_items: int, n_annotators: int, k: int, clock: Clock
) -> tuple[Fit, bool]:
    """The fit, and whether it settled. A lone answer tests no annotator, so it is judged last."""
    rules = selective(answers, n_annotators, k)
    counted = answers.shared() | rules[answers.annotator]
    tested, lone = answers[counted], answers[~counted]
    items, place = np.unique(tested.item, return_inverse=True)
    found, settled = _overlapping(replace(tested, item=place), rules, k, clock)
    sizes = found.posterior.sum(axis=0) + np.bincount(lone.answer, lone.weight, k) + 1
    evidence = np.log(found.matrices()[lone.annotator, lone.answer]).T * lone.weight
    posterior = softmax((np.log(sizes) + tally(lone.item, n_items, evidence)).T)[1].T
    posterior[items] = found.posterior
    return replace(found, posterior=posterior), settled


def _overlapping(answers: Answers, rules: Array, k: int, clock: Clock) -> tuple[Fit, bool]:
    """EM, from the majority vote onwards."""
    item, cells, weight = answers.item, answers.annotator * k + answers.answer, answers.weight
    n_items, votes = item.max() + 1, answers.votes(k).toarray()
    votes /= votes.sum(axis=1, keepdims=True)
    # Little is known of how a rare class is answered, so it would adopt every disputed item.
    rare = votes.sum(axis=0) < min(_RARE, votes.sum(axis=0).max() / _RARE)

    def block(rows: Array) -> _Block:
        items, place = np.unique(item[rows], return_inverse=True)
        barred = rare & (votes[items] == 0)
        return _Block(items, place, answers.annotator[rows], cells[rows], weight[rows], barred)

    n_blocks = min(-(-len(item) * k // _BLOCK), n_items)
    ends = np.cumsum(np.bincount(item * n_blocks // n_items))
    blocks = list(map(block, np.split(np.arange(len(item)), ends[:-1])))
    sample = block(np.flatnonzero(item % n_blocks == 0))

    def counted(posterior: Array, strength: float, absent: Array | float) -> Fit:
        columns = [np.bincount(cells, p[item] * weight, len(rules) * k) for p in posterior.T]
        counts = np.stack(columns, axis=1).reshape(-1, k, k)
        # A prolific annotator is one annotator still, and must not set the standard for the rest.
        say = strength / (counts.sum(axis=1) + strength)
        typical = smoothed(np.einsum("joy,jy->oy", counts, say))
        return Fit(posterior, counts, typical, strength, rules, posterior.sum(axis=0) + absent + 1)

    only_if_spoken = len(np.unique(item[rules[answers.annotator]])) == n_items
    current = counted(votes, float(k), 0.0)
    with clock.interruptible():
        for _ in range(_MOST_ROUNDS):
            if not clock.time_left:
                break
            held_out = _HeldOut(current)
            strength = held_out.best_strength(sample)
            posterior = np.vstack([softmax(held_out.scores(b)(strength))[1].T for b in blocks])
            # Half steps, since two annotators who disagree would trade places for ever.
            change = np.abs(posterior - current.posterior).sum() / (2 * n_items)
            absent = only_if_spoken * (current.sizes - 1) * np.exp(held_out.silence)
            current = counted((posterior + current.posterior) / 2, strength, absent)
            clock.tick(1)
            if change < _SETTLED:
                return current, True
    return current, False


class _HeldOut:
    """The evidence on each item, from a fit less that item."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.totals = fit, fit.counts.sum(axis=1)
        self.record = fit.record()
        self.silence = fit.silence()

    def _before_answers(self, block: _Block) -> Array:
        """log P(class, which rules speak) as items × classes."""
        fit, own = self.fit, self.fit.posterior[block.items]
        shares = np.log((fit.sizes - own) / (fit.sizes.sum() - 1))
        spoke = fit.rules[block.annotator]
        rules, place = block.annotator[spoke], block.place[spoke]
        odds = np.log(fit.rates(rules, own[place]) / (1 - fit.rates(rules)))
        speech = tally(place, len(own), odds.T * block.weight[spoke])
        return np.where(block.barred, -np.inf, shares + self.silence + speech)

    def scores(self, block: _Block) -> Callable[[float], Array]:
        """From a strength, log P(class, the item's answers) as classes × items."""
        k, before = len(self.silence), self._before_answers(block)
        own = self.fit.posterior[block.items][block.place] * block.weight[:, None]
        same = np.maximum(self.fit.counts.reshape(-1, k)[block.cell] - own, 0)
        total = np.maximum(self.totals[block.annotator] - own, 0)
        typical, given = self.fit.typical, (np.arange(len(own)), block.cell % k)
        answers, right, expected = self.record[:, block.annotator]
        skill = _skill(
            answers - block.weight, right - own[given], expected - own @ typical.diagonal(), typical
        )
        prior = typical[given[1]]
        prior[given] *= skill
        prior /= 1 + np.outer(skill - 1, typical.diagonal())

        def scores(strength: float) -> Array:
            evidence = np.log((same + strength * prior) / (total + strength))
            return (before + tally(block.place, len(before), evidence.T * block.weight)).T

        return scores

    def best_strength(self, block: _Block) -> float:
        scores = self.scores(block)
        found = optimize.minimize_scalar(
            lambda x: -softmax(scores(np.exp(x)))[0].sum(),
            bounds=np.log([0.1, 1000]),
            options={"xatol": 0.01},
        )
        return float(np.exp(found.x))
