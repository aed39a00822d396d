"""The choice between sources of labels, under a budget."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lp.labels import purchase
from transitions.core import (
    AccuracyWarning,
    Bounded,
    LossLike,
    Run,
    TransitionLike,
    check_choice,
    check_number,
    check_size,
    clipped,
    html_view,
    is_sampled,
    warn,
)
from transitions.labels._bounds import by_source
from transitions.labels._contraction import contraction
from transitions.labels._difficulty import relative_variances
from transitions.labels._reconstruction import METHODS, rank
from transitions.labels._ties import Ties, contested, loss_or_zero_one
from transitions.learning import as_corruptions, classes_of, source_title


@dataclass(frozen=True, eq=False, repr=False)
class Purchase(Bounded):
    """The result of :func:`buy_labels`.

    Attributes
    ----------
    counts : dict
        How many labels to buy from each source.
    information : float
        The number of clean labels that they are worth. It is also ``value`` and ``lower``.
    cost : float
        What ``counts`` costs.
    preferred : label or None
        The best source to use alone: of those within the budget, the one of least cost per clean
        label's worth. None if no source that can be undone is within the budget.
    table : DataFrame
        For each source, its cost, contraction, labels per clean label and count.
    upper : float
        No purchase within the budget is worth more clean labels.
    converged : bool
        Whether ``upper`` is within 1% of ``information``.
    sampled : bool
        Whether some corruption came from a sample. It was taken as known all the same.
    """

    counts: dict[Hashable, int]
    information: float
    cost: float
    preferred: Hashable
    table: pd.DataFrame
    upper: float
    converged: bool
    sampled: bool

    @property
    def lower(self) -> float:
        return self.information

    @property
    def value(self) -> float:
        return self.information

    def _text(self) -> str:
        bought = {source: count for source, count in self.counts.items() if count}
        facts = [f"worth {self.information:.6g} clean labels", f"cost={self.cost:.6g}"]
        facts += [] if self.converged else [f"the best may be worth {self.upper:.6g}"]
        facts += ["counted corruptions taken as known"] if self.sampled else []
        return f"Purchase({clipped(bought, 200)}, {', '.join(facts)})"

    def _repr_html_(self) -> str:
        return html_view(self._text(), tables={"": self.table})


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
    """The purchase of labels from several sources that leaves the least regret.

    With many labels, the worst regret of minimising the corrected loss is in proportion to the
    standard error of its mean, where two actions tie. The purchase makes that error least, over
    the mixtures of two classes at which the best action changes. Neither the units nor the zero
    of the loss matter.

    A source that cannot be undone is never bought. Money is left over where it could only buy
    labels that add more noise than information to the mean.

    Parameters
    ----------
    corruptions, costs : dict
        Each source's corruption, and the price of one of its labels.
    budget : float
        At most 1e12 times the least price.
    loss : Loss, optional
        ``loss[action, class]``; by default, or if one action is best at every class, the 0-1 loss.
    method : str, optional
        As for :func:`reconstruction`, but by default each tie has the reconstruction of least
        variance there. Past about 70 classes, one ``"least_variance"`` serves them all.
    time_limit : float, optional
        Seconds, past which the best purchase so far comes with a warning.
    progress : bool
        Whether a long run shows a bar.

    Returns
    -------
    Purchase
        The counts, and what they are worth.

    Examples
    --------
    >>> import transitions as tr
    >>> sources = {"lab": tr.channels.identity(2), "crowd": tr.channels.symmetric(2, 0.2)}
    >>> tr.labels.buy_labels(sources, {"lab": 5, "crowd": 1}, 100)
    Purchase({'crowd': 100}, worth 36 clean labels, cost=100)
    >>> tr.labels.buy_labels(sources, {"lab": 5, "crowd": 2}, 100)
    Purchase({'lab': 20}, worth 20 clean labels, cost=100)
    """
    check_choice(method, "method", METHODS)
    if not isinstance(corruptions, Mapping):
        raise ValueError("corruptions must be a dict with a Transition for each source.")
    sources = as_corruptions(corruptions)
    given = zip(sources, by_source(costs, sources, "costs"), strict=True)
    prices = np.array([check_number(c, f"costs[{s!r}]", 0, ends="()") for s, c in given])
    budget = check_number(budget, "budget", 0, 1e12 * float(prices.min()))
    L = contested(loss_or_zero_one(loss, classes_of(sources)).matrix)
    check_size(L.size * L.shape[1], "The search for ties", "Use fewer classes.", 1_000_000_000)
    usable = np.array([rank(T)[0] == T.shape[1] for T in sources.values()])
    counts, information, upper = np.zeros(len(sources), dtype=np.int64), 0.0, 0.0
    with Run("buy_labels", time_limit, progress) as run:
        ties = Ties.of(L, Run("ties", None, False))  # There is no purchase without all of them.
        if not ties:
            raise ValueError("There is only one class, or nothing to choose: no label is needed.")
        variances = np.full((len(ties), len(sources)), np.inf)
        for i, (source, T) in enumerate(sources.items()):
            if usable[i]:
                variances[:, i] = relative_variances(T, source_title(source), L, ties, method, run)
        if usable.any():
            counts[usable], information, upper = purchase.solve(
                variances[:, usable], prices[usable], budget, run
            )
    if not (converged := upper <= 1.01 * information):
        warn(
            f"{run.cause}: the purchase is worth {information:.6g} clean labels, and another may "
            f"be worth up to {upper:.6g}.",
            AccuracyWarning,
        )
    factors = variances.max(axis=0)
    merits = np.where(prices <= budget, np.log(prices) + np.log(factors), np.inf)
    columns = {
        "cost": prices,
        "contraction": [contraction(T) for T in sources.values()],
        "labels per clean label": factors,
        "count": counts,
    }
    return Purchase(
        counts=dict(zip(sources, counts.tolist(), strict=True)),
        information=information,
        cost=float(prices @ counts),
        preferred=list(sources)[merits.argmin()] if np.isfinite(merits.min()) else None,
        table=pd.DataFrame(columns, pd.Index(list(sources), name="source", tupleize_cols=False)),
        upper=upper,
        converged=converged,
        sampled=any(map(is_sampled, sources.values())),
    )
