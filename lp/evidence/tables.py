"""Bets on the deficiency δ between experiments whose outcomes any rule may use.

Item i has the class θ_i, the source's outcome a_i and the target's b_i.

Below: a witness gives the utility U[action, θ] in [0, 1], and the target's action t(b). For a rule
r of the source, Z_i = U[t(b_i), θ_i] − U[r(a_i), θ_i]. At the source's best rule its weighted mean
is at most δ. That rule is unknown, so the bet counts its least gain over all rules, which splits
by outcome.

Above: a garbling G errs in class θ by F_θ(S) − G E_θ(S), for some set S of outcomes. An item's
part in that is at most d_i = 1 − G[b_i, a_i] in size, and their mean is at most G's error on the
sample, whatever S is. The bet is on −δ, and its least gain follows from those two facts.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

import lp.deficiency
from lp.deficiency.certificate import blocks, total_variation
from lp.evidence.bets import Bet, Moments, affordable, best_rate, penalty, stakes
from lp.evidence.samples import SOURCE, TARGET, Outcomes, Tally, frequencies, table_of
from lp.numerics.clock import Clock
from lp.numerics.types import Array, dense

_TOL = 1e-4  # for a certificate from some of the items, whose own error is larger
_LARGEST_GARBLING = 25_000_000  # entries up to which it is looked into
_ERROR_RATES = (0.3, 0.06, 0.01)  # what a bet that has seen no items is prepared for


class TableBets:
    """The bets of one pair, under ``prior`` or in the worst case, that aim at ``level``."""

    def __init__(self, sides: Sequence[Outcomes], prior: Array | None, level: float) -> None:
        self.sides, self.prior, self.level = sides, prior, level

    def _frequencies(self, tallies: Sequence[Tally]) -> list[Array]:
        return [frequencies(table_of(tallies, i, side.size)) for i, side in enumerate(self.sides)]

    def _errors(self, tallies: Sequence[Tally], G: Any) -> Array:
        E, F = self._frequencies(tallies)
        return total_variation(G @ E, F)

    def learnt(
        self, first: Sequence[Tally], held: Sequence[Tally], clock: Clock
    ) -> tuple[Bet, Bet]:
        """The bets on δ and on −δ, by the certificate of the ``first`` part."""
        E, F = self._frequencies(first)
        found = lp.deficiency.solve(E, F, self.prior, tol=_TOL, clock=clock)
        utility = 1 - found.loss
        used, actions = np.unique(_best_actions(F, utility * found.prior), return_inverse=True)
        utility = utility[used]
        rules = _best_actions(E, utility * found.prior), actions
        scores = [
            _utilities(x, TARGET, utility, rules[1]) - _utilities(x, SOURCE, utility, rules[0])
            for x in first
        ]
        expected = [
            Moments.seen(later.totals(), x.totals(), x.totals(z), x.totals(z**2))
            for x, later, z in zip(first, held, scores, strict=True)
        ]
        below = self._below(held, utility, actions, found.prior, expected)

        G = found.garbling
        spreads = [_spreads(x, G, (G @ E, F)) for x in first]
        errors = self._errors(first, G) * (len(first) == 1)
        expected = [
            Moments.seen(later.totals(), x.totals(), -errors * x.totals(), x.totals(d**2))
            for x, later, d in zip(first, held, spreads, strict=True)
        ]
        return below, self._above(held, self._errors(held, G), spreads, expected)

    def plain(self, tallies: Sequence[Tally]) -> tuple[list[Bet], list[Bet]]:
        """The bets that take each outcome for the class that it names.

        Their certificate is fixed beforehand, so all the items can check it. The witness is the
        0-1 loss, and the garbling passes each guess on. And since no target is better than the
        truth, δ is also at most the source's rate of mistakes.
        """
        source, target = (side.guesses for side in self.sides)
        if source is None or target is None:
            return [], []
        k = tallies[0].k
        utility = np.eye(k + 1, k)  # The last action, for the guess −1, is always wrong.
        naming = (target == np.r_[:k, -1][:, None]).argmax(axis=1)  # an outcome for each guess
        shape = len(target), len(source)
        G = sparse.csr_array((np.ones(shape[1]), (naming[source], np.arange(shape[1]))), shape)
        right = (np.arange(len(target))[:, None] == naming[:k]).astype(float)
        spreads = [_spreads(x, G, (right, right)) for x in tallies]
        residuals = self._errors(tallies, G)
        prior = np.full(k, 1 / k) if self.prior is None else self.prior
        below, above = [], []
        [own] = [x for x in tallies if x.outcomes[SOURCE] is not None]
        mistakes = (source[own.outcomes[SOURCE]] != own.classes).astype(float)
        rates = own.totals(mistakes) / np.maximum(own.totals(), 1e-300)

        def expecting(tally: Tally, centre: float, variance: float) -> Moments:
            return Moments(tally.totals(), np.full(k, centre), np.full(k, variance))

        signs = [(x.outcomes[SOURCE] is None) - (x.outcomes[TARGET] is None) for x in tallies]
        for e in _ERROR_RATES:
            expected = [expecting(x, s * (1 - e), e) for x, s in zip(tallies, signs, strict=True)]
            below.append(self._below(tallies, utility, target, prior, expected))
            expected = [expecting(x, -e / 2 * (len(tallies) == 1), e) for x in tallies]
            above.append(self._above(tallies, residuals, spreads, expected))
            above.append(self._above([own], rates, [mistakes], [expecting(own, -e, e)]))
        return below, above

    def _below(
        self,
        held: Sequence[Tally],
        utility: Array,
        actions: Array,
        prior: Array,
        expected: Sequence[Moments],
    ) -> Bet:
        rate = best_rate(prior, expected, self.level)
        # Less weight on a class is a smaller loss in it, which is still a witness.
        weights, gain = affordable(rate, prior, expected), 0.0
        for tally, moments in zip(held, expected, strict=True):
            live = np.flatnonzero(tally.counts)
            classes, counts, source = tally.classes[live], tally.counts[live], tally.outcomes[0]
            stake, centres = stakes(rate, weights, moments)[classes], moments.centres[classes]
            scores = _utilities(tally, TARGET, utility, actions)[live] - centres
            gain += counts @ (stake * centres)
            if source is None:
                gain += counts @ np.log1p(stake * scores)
                continue
            shape = self.sides[SOURCE].size, len(live)
            by_outcome = sparse.csc_array((counts, source[live], np.arange(len(live) + 1)), shape)
            least = np.full(shape[0], np.inf)
            for part in blocks(len(utility), len(live) + 1):
                logs = np.log1p(stake[:, None] * (scores[:, None] - utility[part].T[classes]))
                least = np.minimum(least, (by_outcome @ logs).min(axis=1))
            gain += least.sum()
        return Bet(np.array([gain]), rate)

    def _above(
        self,
        held: Sequence[Tally],
        errors: Array,
        spreads: Sequence[Array],
        expected: Sequence[Moments],
    ) -> Bet:
        # In the worst case each class is an alternative, which has all the weight.
        shape = (-1, 1) if self.prior is None else (1, -1)
        prior = (np.ones(held[0].k) if self.prior is None else self.prior).reshape(shape)
        expected = [Moments(*(x.reshape(shape) for x in moments)) for moments in expected]
        rate, errors = best_rate(prior, expected, self.level), errors.reshape(shape)
        weights = affordable(rate, prior, expected)
        # The weight that a class cannot carry counts as if it were all error.
        gain = -rate * (weights * errors + prior - weights)
        for tally, d, moments in zip(held, spreads, expected, strict=True):
            stake, sizes, c = stakes(rate, weights, moments), moments.sizes, -moments.centres
            squares, psi = tally.totals(d**2).reshape(shape) + sizes * c**2, penalty(stake)
            curvature = sizes * errors * (stake - np.abs(stake - 2 * psi * c)) - psi * squares
            if len(held) == 1:
                # A second bound: a paired item's part mixes −1, 0 and 1, with 1 − d_i or more on 0.
                up, none, down = (np.log1p(stake * (c - w)) + stake * (w - c) for w in (1, 0, -1))
                moving = tally.totals(d).reshape(shape)
                mixed = sizes * none + moving * ((up + down) / 2 - none)
                curvature = np.maximum(curvature, mixed + sizes * errors * (up - down) / 2)
            gain += curvature
        return Bet(gain.sum(axis=1), rate[:, 0])


def _best_actions(T: Array, weighted_utility: Array) -> Array:
    parts = blocks(len(T), len(weighted_utility))
    return np.concatenate([(T[rows] @ weighted_utility.T).argmax(axis=1) for rows in parts])


def _utilities(tally: Tally, side: int, utility: Array, rule: Array) -> Array:
    """What one side earns on each item by its rule, or 0 if the tally is not about that side."""
    outcomes = tally.outcomes[side]
    return 0 * tally.counts if outcomes is None else utility[rule[outcomes], tally.classes]


def _spreads(tally: Tally, G: Any, typical: tuple[Array, Array]) -> Array:
    """d_i: the total variation between the garbled source's outcome and the target's.

    Where the items are not paired, a ``typical`` distribution of the side's own, for each class,
    stands in for the other side. It cancels from the mean.
    """
    a, b = tally.outcomes
    if a is None:
        return 1 - typical[TARGET][b, tally.classes]
    if tally.known or G.shape[0] * G.shape[1] > _LARGEST_GARBLING:
        return np.ones(len(a))
    G = dense(G)
    if b is not None:
        return 1 - G[b, a]
    centres, parts = typical[SOURCE], blocks(len(a), len(G))
    return np.concatenate(
        [total_variation(G[:, a[i]], centres[:, tally.classes[i]]) for i in parts]
    )
