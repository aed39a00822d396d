"""The integer knapsack: maximise values·n over whole n ≥ 0 with costs·n ≤ budget.

At the best rate of value to cost, the budget would buy rate · budget. A plan loses on that in two
ways: each other item loses rate · cost − value, and the change that is left once the best item has
filled the rest buys nothing. So the search takes sets of other items in order of their loss, and
ends when that alone is no better than the best plan. Of two sets that leave the same change, the
later matters only if it spends less. Money is counted in whole numbers, so the size of the budget
costs neither time nor precision.
"""

import heapq
import math
from fractions import Fraction

import numpy as np

from lp.numerics.clock import Clock
from lp.numerics.types import Array

_MOST_SETS = 1_000_000
_SLACK = 1 + Fraction(1, 2**50)  # So that three labels at 0.1 + 0.2 fit into 0.9.


def solve(values: Array, costs: Array, budget: float, clock: Clock) -> tuple[Array, float]:
    """Counts within the budget, and the most value that other counts might add."""
    counts = np.zeros(len(costs), dtype=np.int64)
    money = Fraction(repr(budget)) * _SLACK
    decimals = {i: Fraction(repr(cost)) for i, cost in enumerate(costs.tolist())}
    offers = {i: cost for i, cost in decimals.items() if cost <= money and values[i] > 0}
    if not offers:
        return counts, 0.0
    unit = math.lcm(*(cost.denominator for cost in offers.values()))
    prices, funds = {i: int(cost * unit) for i, cost in offers.items()}, int(money * unit)
    best = max(prices, key=lambda i: (Fraction(float(values[i])) / prices[i], -prices[i]))
    price, value = prices.pop(best), float(values[best])
    losses = {i: max(value * (p / price) - float(values[i]), 0.0) for i, p in prices.items()}
    items, gap = _search(prices, losses, price, value, funds, clock)
    np.add.at(counts, np.array(items, dtype=int), 1)
    counts[best] = (funds - sum(prices[i] for i in items)) // price
    return counts, gap


def _search(
    prices: dict[int, int],
    losses: dict[int, float],
    price: int,
    value: float,
    funds: int,
    clock: Clock,
) -> tuple[list[int], float]:
    """The other items to buy beside the one of this price and value, and the gap."""
    tolerance = 1e-9 * value
    least, chosen = value * (funds % price / price), 0
    made = [(0, 0)]  # Each set is an earlier one and one more item.
    queue, cheapest = [(0.0, 0, 0)], dict[int, int]()
    while queue and queue[0][0] < least - tolerance and len(made) < _MOST_SETS and clock.time_left:
        loss, spent, current = heapq.heappop(queue)
        if cheapest.get(spent % price, math.inf) <= spent:
            continue
        cheapest[spent % price] = spent
        for item, cost in prices.items():
            more, left = loss + losses[item], funds - spent - cost
            if left >= 0 and more < least:
                heapq.heappush(queue, (more, spent + cost, len(made)))
                if (total := more + value * (left % price / price)) < least:
                    least, chosen = total, len(made)
                made.append((current, item))
        clock.tick(gap=least - loss)
    items = []
    while chosen:
        chosen, item = made[chosen]
        items.append(item)
    gap = least - queue[0][0] if queue else 0.0
    return items, gap if gap > tolerance else 0.0
