"""How many labels to buy from each source.

A label from source i costs c[i], and has the variance v[j,i] in problem j. The mean of n[i] labels
from each source has the variance V / N² in its hardest problem, where N = Σ n and V = max_j (vn)_j.
Maximise the precision N² / V over whole n ≥ 0 with c·n ≤ budget.

The precision is the largest λ(2N − λV) over slopes λ > 0. For one λ, h(λ) = max_n (2N − λV) is a
mixed-integer program. As h is convex, its chords bound it, and λ is found by branch and bound:
first with fractions of labels, and then with whole ones over the slopes that are left.
"""

import heapq
import itertools
import math
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import highspy
import numpy as np

from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime

_TOLERANCE = 1e-5  # on the precision, as a share of it
_CONTINUOUS = 1e6  # labels, past which one more or less is within the tolerance
_MOST_NODES = 100  # of a mixed-integer program; one that needs more is the last
_SLACK = 1 + Fraction(1, 2**50)  # So that three labels at 0.1 + 0.2 fit into 0.9.


class _Slopes(NamedTuple):
    """A range of λ. Sorting puts first the one that may hold the most precision."""

    negated_bound: float
    peak: float
    low: float
    high: float

    @classmethod
    def under_chord(cls, low: float, high: float, heights: dict[float, float]) -> "_Slopes":
        fall = (heights[low] - heights[high]) / (high - low)
        peak = min(max((heights[low] / fall + low) / 2, low), high) if fall > 0 else high
        return cls(-peak * (heights[low] - fall * (peak - low)), peak, low, high)


class _Plans:
    """The best plan so far, a bound on all others, and the programs that improve the two."""

    def __init__(self, v: Array, costs: Array, budget: float, clock: Clock) -> None:
        self.v, self.shares, self.clock = v, costs / budget, clock
        self.prices = np.array([Fraction(repr(cost)) for cost in costs.tolist()])
        self.money = Fraction(repr(budget)) * _SLACK
        self.hard = set(v.argmax(axis=0).tolist())  # the problems that the programs know of
        self.counts, self.precision = np.zeros(len(costs), dtype=np.int64), 0.0
        for source in np.argsort(costs * v.max(axis=0)):
            self.offer((np.arange(len(costs)) == source) * (self.money // self.prices[source]))
        # In any one problem, no plan beats all the money spent on the source that is best for it.
        self.upper = float((1 / (self.shares * v.clip(1e-100))).max(axis=1).min())

    def precision_of(self, n: Array) -> float:
        return float(float(n.sum()) ** 2 / (self.v @ n).max()) if n.any() else 0.0

    def offer(self, counts: Array) -> None:
        while self.prices @ counts.astype(object) > self.money:  # by the solver's tolerance
            counts[counts.argmax()] -= 1
        if (precision := self.precision_of(counts)) > self.precision * (1 + 1e-12):
            self.counts, self.precision = counts, precision

    def search(self, low: float, high: float, whole: bool) -> list[_Slopes]:
        """Try the slopes from low to high. Returns the ranges that may hold a better plan."""
        heights, reached, solved = {}, self.precision, True
        queue = [_Slopes(-math.inf, math.sqrt(low * high), low, high)]
        while solved and min(self.upper, -queue[0].negated_bound) > reached * (1 + _TOLERANCE):
            _, peak, low, high = heapq.heappop(queue)
            ratio = high / low
            peak = min(max(peak, low * ratio**0.1), low * ratio**0.9)
            for slope in (peak, low, high):
                if slope not in heights:
                    heights[slope], n, finished = self._height(slope, whole)
                    self.offer(np.floor(n + 1e-3).astype(np.int64))
                    reached, solved = max(reached, self.precision_of(n)), solved and finished
            for ends in itertools.pairwise((low, peak, high)):
                heapq.heappush(queue, _Slopes.under_chord(*ends, heights))
            self.upper = min(self.upper, -queue[0].negated_bound)
            solved = solved and ratio > 1 + _TOLERANCE / 10
            self.clock.tick(1, gap=self.upper / self.precision - 1)
        return [slopes for slopes in queue if -slopes.negated_bound > self.precision]

    def _height(self, slope: float, whole: bool) -> tuple[float, Array, bool]:
        """An upper bound on h, the best n found, and whether the two agree."""
        units = np.maximum(1 / self.shares / _CONTINUOUS, 1)
        integer = np.r_[units == 1, False] if whole and (units == 1).any() else None
        scale = self.precision / slope / 1e3  # Where it matters, h is about precision / λ.
        while self.clock.time_left:
            # Capping a variance keeps the bound valid, and the program in HiGHS's range.
            rows = np.minimum(slope * self.v[sorted(self.hard)] * units / scale, 1e9)
            spending = self.shares * units * _CONTINUOUS
            model = highs.load(
                np.r_[-2 * units / scale, 1],
                np.block([[rows, -np.ones((len(rows), 1))], [spending, 0]]),
                (-np.inf, np.r_[np.zeros(len(rows)), _CONTINUOUS * (1 + 1e-13)]),
                integer=integer,
                mip_rel_gap=_TOLERANCE / 10,
                mip_max_nodes=_MOST_NODES,
                primal_feasibility_tolerance=1e-7,
            )
            n = highs.run(model, self.clock)[0][:-1].clip(0) * units
            finished = model.getModelStatus() == highspy.HighsModelStatus.kOptimal
            if integer is None and not finished:
                break
            if (hardest := int((self.v @ n).argmax())) in self.hard or not finished:
                info = model.getInfo()
                least = info.objective_function_value if integer is None else info.mip_dual_bound
                return min(-least * scale, 2 / self.shares.min()), n, finished
            self.hard.add(hardest)
        raise OutOfTime


def solve(v: Array, costs: Array, budget: float, clock: Clock) -> tuple[Array, float, float]:
    """Counts within the budget, their precision, and a bound on that of any others."""
    counts = np.zeros(len(costs), dtype=np.int64)
    affordable = costs <= budget * float(_SLACK)
    if not affordable.any():
        return counts, 0.0, 0.0
    v = v[:, affordable]
    plans = _Plans(v, costs[affordable], budget, clock)
    if affordable.sum() == 1:
        plans.upper = plans.precision
    with clock.interruptible(), suppress(OutOfTime):
        # The best slope is N / V of the best plan.
        if left := plans.search(0.99 / v.max(), 1 / v.min(axis=1).max(), whole=False):
            plans.search(min(x.low for x in left), max(x.high for x in left), whole=True)
    counts[affordable] = plans.counts
    return counts, plans.precision, max(plans.upper, plans.precision)
