"""A short cut for problems whose best garbling gives each outcome one label.

That is so where the target is perfect, and often where both experiments share a symmetry. Each
outcome starts with the label whose row is most like its own. The entries that then fall short make
a witness, and the labels are optimal if they are a best reply to it. If not, the best reply gets a
turn. Nothing is offered unless it settles the problem.
"""

import numpy as np

from lp.deficiency.certificate import blocks
from lp.deficiency.garblings import Entries
from lp.deficiency.search import Search
from lp.numerics.bounds import Ending
from lp.numerics.types import Array

_TURNS = 2


def _best_reply(search: Search, U: Array) -> tuple[Array, float]:
    """The label that scores most for each source outcome, and the sum of those scores."""
    labels, total = np.empty(len(search.E), dtype=int), 0.0
    for rows in blocks(len(search.E), len(U)):
        search.clock.check()
        scores = search.E[rows] @ U.T
        best = labels[rows] = scores.argmax(axis=1)
        total += scores[np.arange(len(best)), best].sum()
    return labels, total


def solve(search: Search, budget: float) -> Ending:
    E, F, worst, prior = search.E, search.F, search.problem.worst, search.problem.prior
    n, m = len(E), len(F)
    weighted = F * prior
    lengths = np.sqrt(np.einsum("yt,yt->y", weighted, F)) + 1e-300
    labels, _ = _best_reply(search, weighted / lengths[:, None])
    for _ in range(_TURNS):
        garbling = Entries(labels, np.arange(n), np.ones(n), (m, n))
        shortfall = F - garbling @ E
        errors = np.maximum(shortfall, 0).sum(axis=0)
        error = errors @ prior
        if worst and errors.max() - error > search.tol:
            break  # The witness has a uniform prior, which proves no more than the mean.
        U = ((shortfall >= 0) & (F > 0)) * prior
        labels, score = _best_reply(search, U)
        if error - max(np.vdot(U, F) - score, 0) <= search.tol:
            search.offer_multipliers(U)
            search.offer_garbling(garbling)
            break
    return Ending.FINISHED
