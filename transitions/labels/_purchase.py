"""The choice between sources of labels, under a budget."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from transitions.core import (
    AccuracyWarning,
    Bounded,
    Loss,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    check_choice,
    check_number,
    clipped,
    html_view,
    warn,
)
from transitions.labels import _sources
from transitions.labels._bounds import contraction, loss_bound
from transitions.labels._reconstruction import METHODS, rank
from transitions.learning import as_corruptions, classes_of, source_title


@dataclass(frozen=True, eq=False, repr=False)
class Purchase(Bounded):
    """The result of :func:`buy_labels`.

    Attributes
    ----------
    counts : dict
        How many labels to buy from each source for the most ``information``.
    information : float
        Σ α n, the sum that the lower bound depends on.
    cost : float
        What ``counts`` costs.
    preferred : label or None
        The source that the upper bound prefers: of those within the budget that can be undone,
        the one of least cost × (loss bound)². None if there is no such source.
    table : DataFrame
        For each source, its cost, contraction, loss bound and count.
    gap : float
        The most information that another purchase might add: 0 if this one was proved best.
        ``lower``, ``upper`` and ``converged`` say the same.
    """

    counts: dict[Hashable, int]
    information: float
    cost: float
    preferred: Hashable
    table: pd.DataFrame
    gap: float = 0.0

    @property
    def lower(self) -> float:
        return self.information

    @property
    def upper(self) -> float:
        return self.information + self.gap

    @property
    def converged(self) -> bool:
        return not self.gap

    def _text(self) -> str:
        bought = {source: count for source, count in self.counts.items() if count}
        gap = f", gap={self.gap:.2g}" if self.gap else ""
        return (
            f"Purchase({clipped(bought, 200)}, information={self.information:.6g}{gap}, "
            f"cost={self.cost:.6g}, preferred={clipped(repr(self.preferred))})"
        )

    def _repr_html_(self) -> str:
        facts = {
            "information": self.information,
            "gap to the best": self.gap,
            "cost": self.cost,
            "the upper bound prefers": self.preferred,
        }
        return html_view("Purchase of labels", facts, {"": self.table})


def buy_labels(
    corruptions: Mapping[Hashable, TransitionLike],
    costs: Mapping[Hashable, float],
    budget: float,
    *,
    loss: LossLike = None,
    method: str | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Purchase:
    """The best way to spend a budget on labels from several sources, by each of the two bounds.

    The lower bound asks for the largest Σ α n with Σ cost · n ≤ budget, an integer knapsack. The
    upper bound asks for all labels from one source. The two need not agree.

    Parameters
    ----------
    corruptions, costs : dict
        Each source's corruption, and the price of one of its labels.
    budget : float
        At most 1e12 times the least price.
    loss : Loss, optional
        ``loss[action, class]``; by default the 0-1 loss.
    method : str, optional
        As for :func:`reconstruction`.
    time_limit : float, optional
        Seconds, past which the purchase comes with its gap and a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Purchase
        What each bound would buy.

    Examples
    --------
    >>> import transitions as tr
    >>> sources = {"lab": tr.channels.identity(2), "crowd": tr.channels.symmetric(2, 0.2)}
    >>> tr.labels.buy_labels(sources, {"lab": 5, "crowd": 2}, 101)
    Purchase({'crowd': 50}, information=30, cost=100, preferred='crowd')
    """
    from lp.numerics import knapsack

    check_choice(method, "method", METHODS)
    if not isinstance(corruptions, Mapping):
        raise ValueError("corruptions must be a dict with a Transition for each source.")
    sources = as_corruptions(corruptions)
    given = zip(sources, _sources.by_source(costs, sources, "costs"), strict=True)
    prices = np.array([check_number(c, f"costs[{s!r}]", 0, ends="()") for s, c in given])
    budget = check_number(budget, "budget", 0, 1e12 * float(prices.min()))
    loss = _sources.loss_or_zero_one(loss, classes_of(sources))
    alphas = np.array([contraction(T) for T in sources.values()])
    with Run("buy_labels", time_limit, progress) as run:
        counts, gap = knapsack.solve(alphas, prices, budget, run.share(0.5))
        bounds = [
            _bound_or_infinity(T, source_title(source), loss, method, run)
            for source, T in sources.items()
        ]
    if gap:
        warn(
            f"The purchase is within the budget, but another may buy {gap:.2g} more information. "
            "Round the costs to fewer digits, or allow more time.",
            AccuracyWarning,
        )
    merits = np.where(prices <= budget, np.sqrt(prices) * bounds, np.inf)
    table = pd.DataFrame(
        {"cost": prices, "contraction": alphas, "loss bound": bounds, "count": counts},
        pd.Index(list(sources), name="source", tupleize_cols=False),
    )
    return Purchase(
        counts=dict(zip(sources, counts.tolist(), strict=True)),
        information=float(alphas @ counts),
        cost=float(prices @ counts),
        preferred=list(sources)[merits.argmin()] if np.isfinite(merits.min()) else None,
        table=table,
        gap=gap,
    )


def _bound_or_infinity(
    corruption: Transition, name: str, loss: Loss, method: str | None, run: Run
) -> float:
    singular = rank(corruption)[0] < corruption.shape[1]
    return math.inf if singular else loss_bound(corruption, name, loss, method, run)
