"""A loss on observed labels that bounds the clean loss, for a corruption known only within limits.

Column y of the corruption is any distribution t with low[:, y] ≤ t ≤ high[:, y]. For an action
with clean losses ℓ we seek values v on the labels with v·t ≥ ℓ[y] for every y and every such t.
By duality the least v·t is the largest, over μ, of

    v·low + μ (1 − Σ low) − Σ (high − low) max(μ − v, 0),

so the best v solves a linear program. Whatever that returns is then shifted until it is valid.
"""

import numpy as np
from scipy import optimize, sparse

from lp.numerics.clock import Clock
from lp.numerics.types import Array

_MOST_CELLS, _FEWEST_FREE = 1000, 10  # Past these, an action's least telling labels share a value.


def least_means(values: Array, low: Array, high: Array) -> Array:
    """For each class, the least mean of the values: its spare mass goes to the smallest first."""
    order = np.argsort(values)
    room = high[order] - low[order]
    added = np.clip(1 - low.sum(axis=0) - (room.cumsum(axis=0) - room), 0, room)
    return values @ low + values[order] @ added


def shifted(table: Array, L: Array, low: Array, high: Array) -> Array:
    """Each row of the table, plus the least constant that makes it bound that row of L."""
    return np.array(
        [v + (row - least_means(v, low, high)).max() for v, row in zip(table, L, strict=True)]
    )


def bounding_loss(
    L: Array, T: Array, low: Array, high: Array, range_cost: float, clock: Clock
) -> Array:
    """The valid table of least mean for a good classifier, plus ``range_cost`` times its range.

    T is a guess at the corruption. Once the time is up, the remaining rows are valid but looser.
    """
    (c, k), scale = T.shape, np.ptp(L) or 1.0
    unit = (L - L.min()) / scale
    table, regrets = unit @ np.linalg.pinv(T, rtol=1e-2), unit - unit.min(axis=0)
    for a, row in enumerate(unit):
        suited = regrets[a] == regrets[a].min()
        frequencies = T @ (0.9 * suited / suited.sum() + 0.1 / k)
        telling = np.argsort(-np.abs(table[a] - np.median(table[a])), kind="stable")
        free = telling[: max(_MOST_CELLS // k, _FEWEST_FREE)]
        groups = np.full(c, len(free))
        groups[free] = range(len(free))
        limits = low[free], high[free]
        if len(free) < c:
            limits = np.vstack([low[free], np.zeros(k)]), np.vstack([high[free], np.ones(k)])
        found = _solve(row, *limits, np.bincount(groups, frequencies), range_cost, clock)
        table[a] = shifted(
            table[[a]] if found is None else found[None, groups], row[None], low, high
        )
        clock.tick(1)
    return L.min() + scale * table


def _solve(
    loss: Array, low: Array, high: Array, frequencies: Array, range_cost: float, clock: Clock
) -> Array | None:
    """The variables are v, its least and largest entry, each class's μ, and each max(μ − v, 0)."""
    if not clock.time_left:
        return None
    distinct = np.unique(np.vstack([loss, low, high]), axis=1)
    loss, (low, high) = distinct[0], np.split(distinct[1:], 2)
    c, k = low.shape
    each, ones = sparse.eye_array(c), np.ones((c, 1))
    by_class = sparse.kron(sparse.eye_array(k), ones)
    room = by_class.T @ sparse.diags_array((high - low).T.ravel())
    constraints = sparse.block_array(
        [
            [-low.T, None, None, sparse.diags_array(low.sum(axis=0) - 1), room],
            [-sparse.vstack([each] * k), None, None, by_class, -sparse.eye_array(c * k)],
            [-each, ones, None, None, None],
            [each, None, -ones, None, None],
        ]
    )
    result = optimize.linprog(
        np.r_[frequencies, -range_cost, range_cost, np.zeros(k + c * k)],
        constraints,
        np.r_[-loss, np.zeros(c * k + 2 * c)],
        bounds=[(None, None)] * (c + 2 + k) + [(0, None)] * (c * k),
        options={"time_limit": clock.time_left},
    )
    return result.x[:c] if result.success else None
