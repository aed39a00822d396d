"""Minimax risk: min t over decision rules D (a×n) with Σ_a L[a,θ] (DE)[a,θ] ≤ t for every θ."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lp.deficiency.certificate import normalised
from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array


def solve(E: Array, L: Array, solver: str, clock: Clock) -> tuple[Array, Array]:
    """A minimax rule and a least favourable prior, by HiGHS's ``"simplex"`` or ``"ipm"``."""
    L = (L - L.min()) / (np.ptp(L) or 1.0)  # HiGHS's tolerances are absolute.
    return least_excess((E * action for action in L), np.zeros(E.shape[1]), clock, solver=solver)


def least_excess(
    costs: Iterable[Array], allowed: Array, clock: Clock | None = None, **options: Any
) -> tuple[Array, Array]:
    """The rule D with the least max_j (Σ D[a,x] costs[a][x,j] − allowed[j]), and weights on j."""
    k = len(allowed)
    data, rows, lengths = [], [], []
    for cost in costs:  # The column of D[a,x] has its costs, and a 1 in the row that sums D[:,x].
        n = len(cost)
        columns = np.column_stack([cost, np.ones(n)])
        x, j = columns.nonzero()
        data.append(columns[x, j])
        rows.append(np.where(j < k, j, k + x).astype(np.int32))
        lengths.append(np.bincount(x))
    size = len(data) * n
    matrix = highs.CompressedColumns(
        np.concatenate([*data, -np.ones(k)]),
        np.concatenate([*rows, np.arange(k, dtype=np.int32)]),
        np.cumsum(np.concatenate([[0], *lengths, [k]])),
        (k + n, size + 1),
    )
    model = highs.load(
        np.r_[np.zeros(size), 1.0],
        matrix,
        rows=(np.r_[np.full(k, -np.inf), np.ones(n)], np.r_[allowed, np.ones(n)]),
        columns=(np.r_[np.zeros(size), -np.inf], np.inf),
        **options,
    )
    rule, multipliers = highs.run(model, clock)
    return normalised(rule[:-1].reshape(-1, n)), normalised(-multipliers[:k])
