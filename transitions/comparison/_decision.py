"""The decision problem behind a deficiency, in one sentence.

A witness is a whole matrix of losses. A simpler problem often gains nearly as much: naming the
class, or telling some classes from some others at two costs. One of those is described if it
accounts for the gap that was shown, and the witness is summed up if none does.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from lp.numerics.types import Array
from transitions.comparison._results import Deficiency
from transitions.core import clipped, inputs_of

_LEADING = 4  # classes, from which the simple problems are made
_LESSER = np.array([1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.15])
_LESSER = np.r_[_LESSER, _LESSER / 10, _LESSER / 100]
_COSTS = np.array([pair for cost in _LESSER for pair in ((1, cost), (cost, 1))][1:])


def decision(d: Deficiency, shown: float) -> str:
    """What the target saves over the source, and on what, for a gap of ``shown`` or more."""
    E, F, k = d.source.matrix, d.target.matrix, len(d.prior)
    loss, least_favourable = d.witness.matrix, np.asarray(d.prior, dtype=float)
    by_class = _risks(E, loss * least_favourable) - _risks(F, loss * least_favourable)
    leading = np.argsort(-np.abs(by_class), kind="stable")[:_LEADING]
    prior, labels = least_favourable if d.weighted else np.full(k, 1 / k), inputs_of(d.source).keys

    naming = (F * prior).max(axis=1).sum() - (E * prior).max(axis=1).sum()
    evenly = "" if d.weighted else "all are equally common and "
    problems = [(naming, f"in naming the class, when {evenly}every mistake costs 1")]
    for sets in _splits(sorted(leading), k):
        masks = np.array([np.isin(np.arange(k), classes) for classes in sets]) * prior
        costs = _COSTS
        if not d.weighted:  # The worst case chooses how common each set is, in place of its cost.
            masks, costs = masks / masks.sum(axis=1)[:, None], costs / costs.sum(axis=1)[:, None]
        source, target = (((T @ masks.T)[:, None] * costs).min(axis=2).sum(axis=0) for T in (E, F))
        best = (source - target).round(12).argmax()
        problems.append(((source - target)[best], _telling(sets, costs[best], labels, d.weighted)))
    most = max(gain for gain, _ in problems)
    if most < min(shown, by_class.sum()) and k > 2:
        chief = np.argsort(-by_class)[:2]
        names, stakes = _names(chief, labels, "and"), np.ptp(loss[:, chief], axis=0)
        return (
            f"saves {by_class.sum():#.3g} per item in a choice with graded costs, most of all on "
            f"{names}, where a mistake costs up to {stakes.max():.2g}"
        )
    enough = min(max(0.9 * most, shown), most)
    gain, words = next(problem for problem in problems if problem[0] >= enough)
    return f"saves {gain:#.3g} per item {words}"


def _risks(T: Array, weighted_loss: Array) -> Array:
    """Each class's part of the Bayes risk."""
    return (T * weighted_loss[(T @ weighted_loss.T).argmin(axis=1)]).sum(axis=0)


def _splits(leading: Sequence[int], k: int) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """Pairs of disjoint sets of classes, the simplest first."""
    sets = [x for size in (1, 2, 3) for x in itertools.combinations(leading, size) if size < k]
    for i, first in enumerate(sets):
        yield first, [j for j in range(k) if j not in first]
        for second in sets[:i]:
            if set(first).isdisjoint(second) and len(first) + len(second) < k:
                yield second, first


def _names(classes: Sequence[int] | Array, labels: Sequence[Hashable], word: str) -> str:
    return f" {word} ".join(f"'{clipped(labels[j], 20)}'" for j in classes[:_LEADING])


def _telling(
    sets: Sequence[Sequence[int]], costs: Array, labels: Sequence[Hashable], weighted: bool
) -> str:
    first, second = (_names(classes, labels, "or") for classes in sets)
    if len(sets[1]) > 1 and len(sets[0]) + len(sets[1]) == len(labels):
        second = "the rest"
    task = f"in telling {first} from {second}, when"
    if not weighted:
        return f"{task} {100 * costs[0]:.3g}% are {first} and a mistake costs 1"
    if costs[0] == costs[1]:
        return f"{task} either mistake costs 1"
    return f"{task} missing {first} costs {costs[0]:.2g} and a false alarm {costs[1]:.2g}"
