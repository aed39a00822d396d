"""From the samples of a pair to its interval."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from lp.evidence.bets import Bet, lower_bound
from lp.evidence.samples import Outcomes, Tally, design_effect, table_of
from lp.evidence.tables import TableBets
from lp.evidence.thresholds import BestTests, ThresholdBets
from lp.numerics.clock import Clock
from lp.numerics.types import Array

# The share of the items on which each deal finds its certificate. A simple certificate needs few,
# which leaves more to check it; an intricate one needs half.
_DEALS = (1 / 4, 1 / 2, 1 / 8, 1 / 4) * 2
_LARGE = 100_000  # cells of a tally, or coefficients of a program, from which two deals must do
_PLAIN = 1 / 3  # the share of the bets whose certificate is fixed beforehand


def interval(
    tallies: Sequence[Tally],
    sides: Sequence[Outcomes],
    prior: Array | None,
    failure: float,
    seed: int,
    clock: Clock,
) -> tuple[float, float]:
    """Bounds on the deficiency that miss it with probability at most ``failure``.

    With groups that probability is approximate. A deal for which there is no time left bets
    nothing, which widens the bounds and keeps them valid.
    """
    if tallies[0].k == 1 or (prior is not None and np.count_nonzero(prior) == 1):
        return 0.0, 0.0
    level, rng = math.log(2 / failure), np.random.default_rng(seed)
    worth = [_worth(tally, sides, failure) for tally in tallies]

    def discounted(parts: Sequence[Tally]) -> list[Tally]:
        return [replace(x, counts=x.counts * w) for x, w in zip(parts, worth, strict=True)]

    below: list[Bet] = []
    above: list[Bet] = []
    method: TableBets | ThresholdBets
    if any(side.ordered for side in sides):
        method = ThresholdBets(discounted(tallies), sides, prior, level)
        work = max(len(tally.counts) for tally in tallies)
    else:
        method, work = TableBets(sides, prior, level), sides[0].size * sides[1].size * tallies[0].k
        if clock.time_left:
            below, above = (_shared(x, _PLAIN) for x in method.plain(discounted(tallies)))
    deals = _DEALS if work < _LARGE else _DEALS[:2]
    share = (1 - _PLAIN * bool(below)) / len(deals)
    for fraction in deals:
        if clock.time_left:
            parts = zip(*(tally.split(fraction, rng) for tally in tallies), strict=True)
            first, held = map(discounted, parts)
            low, high = method.learnt(first, held, clock)
            below.append(low._replace(share=share))
            above.append(high._replace(share=share))
    if not below:
        return 0.0, 1.0
    if isinstance(method, ThresholdBets):
        upper = method.upper(-lower_bound(above, method.level_above))
    else:
        upper = -float(lower_bound(above, level))
    # No gap exceeds that from a blind guess to the truth. The ends cross only if one has missed.
    blind = 1 - (1 / tallies[0].k if prior is None else prior.max())
    lower, upper = np.sort(np.clip([lower_bound(below, level), upper], 0, blind)).tolist()
    return lower, upper


def _shared(bets: Sequence[Bet], share: float) -> list[Bet]:
    return [bet._replace(share=share / len(bets)) for bet in bets]


def _worth(tally: Tally, sides: Sequence[Outcomes], failure: float) -> float:
    """How much of an independent item each item is worth.

    With groups, that is estimated from which items one side gets right and the other wrong.
    Student's quantile in place of the normal one allows for an estimate from few groups.
    """
    if tally.groups is None:
        return 1.0
    right = []
    for i, (side, outcomes) in enumerate(zip(sides, tally.outcomes, strict=True)):
        if outcomes is not None:
            table = table_of([tally], i, side.size)
            guesses = (table / np.maximum(table.sum(axis=0), 1)).argmax(axis=1)
            if side.ordered:
                tests = BestTests.of(table, ordered=True)
                guesses = tests.wrong[0, tests.errors.sum(axis=1).argmin()][tests.levels]
            right.append((guesses[outcomes] == tally.classes).astype(float))
    statistic = right[0] - right[1] if right[1:] else right[0]
    sizes = np.bincount(tally.groups, tally.counts)
    freedom = max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1)
    caution = (special.stdtrit(freedom, failure / 2) / special.ndtri(failure / 2)) ** 2
    # No group is worth less than one item.
    return float(1 / min(caution * design_effect(tally, statistic), sizes.max()))
