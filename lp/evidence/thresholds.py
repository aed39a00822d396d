"""Bets on the deficiency between experiments on two classes, of which one or both are scores.

Let b(λ) be an experiment's least error when class 0 weighs λ and class 1 weighs 1 − λ, over
thresholds if it is a score and over all rules if not. With g = b_source − b_target, the deficiency
is the largest g or, under a prior, the least concave majorant of g at λ = π₀.

Both ends come from one kind of bet, on the advantage of one side at some λ. That side plays the
test that the first items chose for it, and the bet counts its least gain over the other side's
tests. The target's advantage bounds g from below, and the source's bounds it from above.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lp.deficiency.certificate import blocks
from lp.evidence.bets import Bet, Moments, affordable, best_rate, stakes
from lp.evidence.roc import roc_hull
from lp.evidence.samples import SOURCE, TARGET, Outcomes, Tally, frequencies, table_of
from lp.numerics.types import Array

_RUNS = 1500  # into which the ranks of a long score are gathered, in the search over thresholds


class BestTests(NamedTuple):
    """The tests that are best on some counts. Outcomes of one level are treated alike by all."""

    levels: Array  # [outcome]
    wrong: Array  # [class, test, level]
    errors: Array  # [test, class], on those counts

    @classmethod
    def of(cls, counts: Array, ordered: bool) -> "BestTests":
        ranks = np.arange(len(counts))
        if not ordered:
            order = np.argsort((counts[:, 1] + 1e-9) / (counts.sum(axis=1) + 2e-9), kind="stable")
            ranks, counts = np.argsort(order), counts[order]
        cuts, rising, said = roc_hull(counts)
        starts = np.unique(np.r_[0, cuts[cuts < len(counts)]])
        says = (starts >= cuts[:, None]) == rising[:, None]
        levels = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(counts)))
        errors = np.abs(said / np.maximum(said[-1], 1e-300) - [0, 1])
        return cls(levels[ranks], np.array([says, ~says], dtype=float), errors)

    def risks(self, odds: Array) -> Array:
        """Each test's error, on a new last axis, where class 0 has the weights ``odds``."""
        return _weights(odds) @ self.errors.T


class ThresholdBets:
    """The bets of one pair, under ``prior`` or in the worst case."""

    def __init__(
        self, tallies: Sequence[Tally], sides: Sequence[Outcomes], prior: Array | None, level: float
    ) -> None:
        self.sides, self.prior, self.level = sides, prior, level
        # A majorant rests on two values of g, so under a prior each gets half of α.
        self.level_above = level + np.log(2) * (prior is not None)
        self.runs = [_runs(table_of(tallies, i, x.size), x.ordered) for i, x in enumerate(sides)]
        self.size = min(x.counts.sum() for x in tallies)
        grid = np.sin(np.linspace(0, np.pi / 2, int(np.clip(self.size**0.5, 33, 100)))) ** 2
        tilted = grid if prior is None else frequencies((_weights(grid) * prior).T)[0]
        self.grid = np.unique(np.r_[grid, tilted].round(12))

    def learnt(self, first: Sequence[Tally], held: Sequence[Tally], _: object) -> tuple[Bet, Bet]:
        """The bet on δ, and those on −g throughout each step of the grid."""
        tests = [
            BestTests.of(table_of(first, i, x.size), x.ordered) for i, x in enumerate(self.sides)
        ]
        seen = [_joint(tally, tests[0].levels, tests[1].levels) for tally in first]

        odds, shares = self._witness(tests)
        gains, rate, _ = self._advantage(TARGET, odds, odds, tests, seen, held, self.level)
        below = Bet(gains @ shares / shares.sum(), rate[:, 0] / shares.sum())

        # With one test and one rate for a step, the gain is concave in λ, and least at an end.
        ends = np.column_stack([self.grid[:-1], self.grid[1:]])
        middles = ends.mean(axis=1, keepdims=True) + 0 * ends
        gains, rates, uncarried = self._advantage(
            SOURCE, ends, middles, tests, seen, held, self.level_above
        )
        return below, Bet(gains - rates * uncarried, rates + 0 * ends)

    def upper(self, heights: Array) -> float:
        """The bound on δ that follows from one on g in each step of the grid."""
        left, right = self.grid[:-1], self.grid[1:]
        # No g is above min(λ, 1 − λ), the error of a test that sees nothing.
        heights = np.clip(heights, 0, np.minimum(np.minimum(right, 1 - left), 0.5))
        if self.prior is None:
            return float(heights.max())
        points = np.r_[0, np.maximum(left, heights), np.minimum(right, 1 - heights), 1]
        values = np.r_[0, heights, heights, 0]
        pair, shares = _bridge(points, values, self.prior[0])
        return float(values[pair] @ shares)

    def _witness(self, tests: Sequence[BestTests]) -> tuple[Array, Array]:
        """One or two values of λ, and shares with which their g add up to at most δ."""
        source, target = (side.risks(self.grid).min(axis=1) for side in tests)
        g = source - target
        if self.prior is None:
            return self.grid[None, [g.argmax()]], np.ones(1)
        scales = 1 / (_weights(self.grid) / np.maximum(self.prior, 1e-300)).max(axis=1)
        best = [(scales * g)[1:-1].argmax() + 1]
        pair, shares = _bridge(self.grid, g, self.prior[0])
        # A second λ adds its own noise, so it must add more than that to the gap.
        if g[pair] @ shares > (scales * g)[best[0]] + 0.5 / self.size**0.5:
            return self.grid[None, pair], shares
        return self.grid[None, best], scales[best]

    def _advantage(
        self,
        side: int,
        odds: Array,
        chosen_at: Array,
        tests: Sequence[BestTests],
        seen: Sequence[Array],
        held: Sequence[Tally],
        level: float,
    ) -> tuple[Array, Array, Array]:
        """The gain at each of ``odds[row, column]``, each row's rate, and the weight left out."""
        other = 1 - side
        mine, theirs = (
            tests[i].wrong[:, tests[i].risks(chosen_at).argmin(axis=-1)] for i in (side, other)
        )
        expected = []
        for tally, joint in zip(held, seen, strict=True):
            e, f = (
                wrong if tally.outcomes[i] is not None else 0 * wrong[..., :1]
                for i, wrong in ((side, mine), (other, theirs))
            )
            joint = joint if side == SOURCE else joint.transpose(0, 2, 1)
            erring = e @ joint[:, None]
            own, rival = erring.sum(axis=-1), (f @ joint.sum(axis=1)[:, None, :, None])[..., 0]
            squares = own + rival - 2 * (erring * f).sum(axis=-1)
            sums, squares = (np.moveaxis(x, 0, -1) for x in (rival - own, squares))
            expected.append(Moments.seen(tally.totals(), joint.sum(axis=(1, 2)), sums, squares))
        weights = _weights(odds)
        rates = best_rate(weights, expected, level).min(axis=1, keepdims=True)
        carried = affordable(rates, weights, expected)
        gains = np.zeros(odds.size)
        for tally, moments in zip(held, expected, strict=True):
            stake, centres = (
                x.reshape(-1, 2).T[..., None]
                for x in (stakes(rates, carried, moments), moments.centres)
            )
            gains += self._least(side, tally, tests[side].levels, mine, stake, centres)
        return gains.reshape(odds.shape), rates[..., 0], (weights - carried).sum(axis=-1)

    def _least(
        self, side: int, tally: Tally, levels: Array, wrong: Array, stake: Array, centres: Array
    ) -> Array:
        """The gain of each bet on the tally, against the other side's best test for that bet."""
        runs, mixed = self.runs[1 - side]
        if side == SOURCE:
            joint = _joint(tally, levels, runs)
        else:
            joint = _joint(tally, runs, levels).transpose(0, 2, 1)
        wrong = wrong.reshape(2, stake.shape[1], -1)[..., : joint.shape[1]]
        wrong = wrong * (tally.outcomes[side] is not None)
        logs = {z: np.log1p(stake * (z - centres)) + stake * centres for z in (-1, 0, 1)}
        gains = np.empty(stake.shape[1])
        for part in blocks(len(gains), joint.shape[2]):
            erring = wrong[:, part] @ joint
            right = joint.sum(axis=1, keepdims=True) - erring
            # By class, bet and run: the gain if the other side is right there, and if it is wrong.
            low, high = (erring * logs[z - 1][:, part] + right * logs[z][:, part] for z in (0, 1))
            says = low[0] + high[1], high[0] + low[1]
            if tally.outcomes[1 - side] is None:
                gains[part] = low.sum(axis=(0, 2))
            elif self.sides[1 - side].ordered:
                within = np.where(mixed, low[0] + low[1], np.minimum(*says))
                gains[part] = np.minimum(_cut(*says, within), _cut(*says[::-1], within))
            else:
                gains[part] = np.minimum(*says).sum(axis=1)
        return gains


def _weights(odds: Array) -> Array:
    return np.stack([odds, 1 - odds], axis=-1)


def _cut(before: Array, after: Array, within: Array) -> Array:
    """The least total, over the runs in which a threshold can fall."""
    return after.sum(axis=1) + (np.cumsum(before - after, axis=1) - before + within).min(axis=1)


def _runs(counts: Array, ordered: bool) -> tuple[Array, Array]:
    """Each outcome's run of neighbouring ranks, and which runs have several.

    A threshold within such a run is credited with getting all of it right.
    """
    runs = np.arange(len(counts))
    if ordered and len(counts) > _RUNS:
        shares = frequencies(counts).mean(axis=1) * _RUNS
        heavy = shares > 1  # A common score keeps a run to itself.
        starts = (np.diff(np.cumsum(shares).astype(int)) > 0) | heavy[1:] | heavy[:-1]
        runs = np.r_[0, np.cumsum(starts)]
    return runs, np.bincount(runs) > 1


def _joint(tally: Tally, *merged: Array) -> Array:
    """The counts ``[class, source, target]`` of merged outcomes. An absent side has just one."""
    cells, shape = tally.classes.astype(np.int64), [2]
    for outcomes, codes in zip(tally.outcomes, merged, strict=True):
        shape.append(1 if outcomes is None else codes.max() + 1)
        if outcomes is not None:
            cells = cells * shape[-1] + codes[outcomes]
    return np.bincount(cells, tally.counts, np.prod(shape)).reshape(shape)


def _bridge(points: Array, values: Array, at: float) -> tuple[Array, Array]:
    """The two points, and their shares, that give the least concave majorant at ``at``."""
    left, right = np.flatnonzero(points <= at)[:, None], np.flatnonzero(points >= at)
    shares = (points[right] - at) / np.maximum(points[right] - points[left], 1e-300)
    heights = shares * values[left] + (1 - shares) * values[right]
    i, j = np.unravel_index(heights.argmax(), heights.shape)
    return np.array([left[i, 0], right[j]]), np.array([shares[i, j], 1 - shares[i, j]])
