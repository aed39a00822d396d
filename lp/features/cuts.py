"""Searching partitions for the least deficiency, with few linear programs.

The loss that one decoder step returns bounds the deficiency of every other partition from below,
by its risk gap. So only the partition with the least bound is solved, and its loss joins the rest.
"""

from collections.abc import Iterator

import numpy as np

from lp.deficiency.certificate import risk_gap
from lp.features.partitions import AllPartitions, one_hot, risk_of, risks_after_moves
from lp.features.steps import TIE, Solution, Steps

_MOST_MOVABLE = 128
_SOLVED = 1e-7  # A partition whose loss comes this close to its error has no better decoder.


def best_partition(steps: Steps, best: Solution, budget: float) -> tuple[Solution, bool]:
    """The better of ``best`` and all partitions, and whether ``budget`` programs settled it."""
    rivals = AllPartitions(steps.E, steps.z)
    bounds, latest, proved = np.zeros(len(rivals)), best, True
    while True:
        risk = risk_of(latest.loss * steps.prior)
        bounds = np.maximum(bounds, rivals.risks(risk)[:, 0] - risk(steps.E).sum())
        hopeful = bounds < best.value - TIE
        if not hopeful.any() or budget <= 0 or not steps.clock.time_left:
            return best, proved and not hopeful.any()
        rivals.keep(hopeful)
        bounds = bounds[hopeful]
        i = int(bounds.argmin())
        latest = steps.decode(one_hot(rivals.labels(i), steps.z))
        bounds[i], budget = np.inf, budget - 1
        gap = risk_gap(latest.encoder @ steps.E, steps.E, latest.loss, steps.prior)
        proved &= bool(latest.value - gap <= _SOLVED)
        if latest.value < best.value - TIE:
            best = latest
        steps.clock.tick(1)


def move_outcomes(steps: Steps, now: Solution, tol: float) -> Iterator[Solution]:
    """Move one of the likeliest outcomes to another block, for as long as that gains ``tol``."""
    E, z = steps.E, steps.z
    movable = np.argsort(-E @ steps.prior, kind="stable")[:_MOST_MOVABLE]
    budget = 400 if steps.small else 20
    latest = now
    for _ in range(budget):
        if latest is now:
            labels, bounds = now.encoder.argmax(axis=0), np.zeros((len(movable), z))
            bounds[np.arange(len(movable)), labels[movable]] = np.inf
        risk = risk_of(latest.loss * steps.prior)
        risks = risks_after_moves(risk, now.encoder @ E, E[movable], labels[movable])
        bounds = np.maximum(bounds, risks[..., 0] - risk(E).sum())
        goal = now.value - max(tol, TIE)
        if bounds.min() >= goal or not steps.clock.time_left:
            return
        i, block = np.unravel_index(bounds.argmin(), bounds.shape)
        moved = labels.copy()
        moved[movable[i]], bounds[i, block] = block, np.inf
        latest = steps.decode(one_hot(moved, z))
        if latest.value < goal:
            yield (now := latest)
