"""A crowd's answers as they are exported, made into what the model of annotators assumes.

That is one answer at most from an annotator about an item, and each answer a class. Items,
annotators and answers are numbered from 0.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from lp.numerics.types import Array

_LONE_ANSWERS = 3  # So many make a class of an answer on which no two annotators agree.
_SCALE = 11  # A scale with more points than 0 to 10 is too fine to be taken for classes.
_SLIPS = 0.1  # An annotator who gives a class this share of its usual use still avoids it.


@dataclass(frozen=True)
class Answers:
    """Different answers by one annotator about one item share a weight of 1."""

    item: Array
    annotator: Array
    answer: Array
    weight: Array

    @classmethod
    def of(cls, item: Array, annotator: Array, answer: Array) -> "Answers":
        """Each distinct row once, in the order of the items."""
        pair = pd.factorize(item * (annotator.max() + 1) + annotator, sort=True)[0]
        rows = np.unique(pair * (answer.max() + 1) + answer, return_index=True)[1]
        weight = 1 / np.bincount(pair[rows])[pair[rows]]
        return cls(item[rows], annotator[rows], answer[rows], weight)

    def __getitem__(self, rows: Array) -> "Answers":
        return Answers(self.item[rows], self.annotator[rows], self.answer[rows], self.weight[rows])

    def shared(self) -> Array:
        """Whether another annotator answered each row's item."""
        return np.bincount(self.item, self.weight)[self.item] > 1.5

    def votes(self, k: int) -> sparse.csr_array:
        """Items × answers."""
        shape = self.item.max() + 1, k
        return sparse.csr_array((self.weight, (self.item, self.answer)), shape)

    def pairs(self) -> tuple["Answers", "Answers"]:
        """Each answer, and the next about its item by someone else."""
        first = np.flatnonzero((np.diff(self.item) == 0) & (np.diff(self.annotator) != 0))
        return self[first], self[first + 1]


def respelt(answers: Answers, values: pd.Index) -> Array:
    """For each value, the one that it stands for: ``"Yes"`` and ``"yes "`` are ``"yes"``.

    A spelling stays apart if annotators tell it from the usual one, as they would a capital letter.
    """
    votes = answers.votes(len(values))
    counts, together = votes.sum(axis=0), sparse.csr_array(votes.T @ votes)
    usual = pd.Series(counts).groupby(_plain(values)).transform("idxmax").to_numpy(dtype=int)
    own = np.arange(len(values))
    agreements = together.diagonal() - np.bincount(answers.answer, answers.weight**2)
    return np.where(agreements > together[own, usual] + 1e-9, own, usual)


def located(values: pd.Index, classes: pd.Index) -> Array:
    """Each value's place among the classes, or else that of the one class spelt like it, or −1."""
    exact = {label: place for place, label in enumerate(classes)}
    plain = pd.Series(range(len(classes)), _plain(classes))
    alike = plain[~plain.index.duplicated(keep=False)].to_dict()
    spellings = zip(values, _plain(values), strict=True)
    return np.array([exact.get(value, alike.get(text, -1)) for value, text in spellings])


def _plain(values: pd.Index) -> list[str]:
    return [str(value).strip().casefold() for value in values]


def supported(answers: Answers, k: int) -> Array:
    """Which values are classes: two annotators agree on one, or it is often the only answer."""
    votes = answers.votes(k).tocoo()
    top = votes.max(axis=1).toarray().ravel()[votes.row]
    agreed = np.bincount(votes.col, votes.data >= np.maximum(top, 2), k) > 0
    found = agreed | (np.bincount(answers.answer, ~answers.shared(), k) >= _LONE_ANSWERS)
    return found if found.sum() > 1 else np.bincount(answers.answer, minlength=k) > 0


def are_ratings(answers: Answers, values: pd.Index) -> bool:
    """Whether there are many values, and annotators hardly ever agree or mostly miss narrowly."""
    if len(np.unique(answers.answer)) <= _SCALE:
        return False
    one, other = (side.answer for side in answers.pairs())
    agreement = np.mean(one == other)
    numbers = np.asarray(pd.to_numeric(values.map(str), errors="coerce"), dtype=float)
    gaps = np.abs(numbers[one] - numbers[other])[one != other]
    gaps = gaps[np.isfinite(gaps)]
    narrow = len(gaps) and gaps.mean() < np.nanstd(numbers[answers.answer]) * 0.75
    return bool(agreement < (0.4 if narrow else 0.1))


def selective(answers: Answers, n_annotators: int, k: int) -> Array:
    """Which annotators may be rules: they keep to one class, or off one, more than chance would.

    That shows in an annotator's own answers or, if those are few, in how many others do the same.
    People overlook a class too, so only in a crowd mostly of rules is every such hint believed.
    """
    cells = answers.annotator * k + answers.answer
    counts = np.bincount(cells, minlength=n_annotators * k).reshape(-1, k)
    given, shares = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()

    def avoid(uses: Array, share: Array) -> tuple[Array, Array]:
        avoids, chance = uses < _SLIPS * share * given, (1 - share) ** given
        widespread = stats.poisson.sf(avoids.sum(axis=0) - 1, 2 * chance.sum(axis=0)) < 0.01
        return (avoids & (chance < 0.01 / k)).any(axis=1), (avoids & widespread).any(axis=1)

    one_sided, *hints = *avoid(given - counts, 1 - shares), *avoid(counts, shares)
    hinted = one_sided | np.any(hints, axis=0)
    found = hinted if given[hinted].sum() > given.sum() / 2 else one_sided
    return found & (given[:, 0] < len(np.unique(answers.item)))


def judged(answers: Answers, n_annotators: int) -> Array:
    """Whose skill shows: not one who shares no item, nor two who differ with no third to decide."""
    one, other = answers.pairs()
    links = np.ones(len(one.item)), (one.annotator, other.annotator)
    circle = connected_components(sparse.csr_array(links, (n_annotators,) * 2), directed=False)[1]
    size = np.bincount(circle)
    disputes = np.bincount(circle[one.annotator], one.answer != other.answer, len(size))
    return ((size > 2) | ((size == 2) & (disputes == 0)))[circle]
