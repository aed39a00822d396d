"""The primal simplex method on a stack of dense tableaux, which all pivot at once.

In a tableau T, row i says that basic variable i is T[i,−1] − Σ_j T[i,j] x_j, over the non-basic
x_j ≥ 0. The last row says the same of the objective. The stack is on the last axis, so that
numpy's inner loops run over the problems.
"""

import numpy as np

from lp.numerics.types import Array

_NOTHING = 1e-12  # of the objective, or of its slope
_OVERSHOOT = 1e-11  # A variable may pass 0 by this much, so that ties go to the largest pivot.
_CACHED = 2**15  # entries
_LIVE_SHARE = 0.6  # Below this, finished problems are worth the copy that removes them.


class _Stack:
    """Tableaux, the variable at each of their rows and columns, and each one's number."""

    def __init__(self, T: Array) -> None:
        self.T, self.members = T, np.arange(T.shape[2])
        variables = np.arange(sum(T.shape[:2]) - 2)
        self.variables = np.repeat(variables[:, None], T.shape[2], axis=1)  # rows, then columns

    def entering(self) -> tuple[Array, Array]:
        """The column of steepest descent, and whether there is any descent to be had."""
        body, slopes = self.T[:-1, :-1], self.T[-1, :-1]
        steepness = np.maximum(slopes - _NOTHING, 0) ** 2
        steepness /= 1 + np.einsum("ijb,ijb->jb", body, body)
        live = (steepness.max(axis=0) > 0) & (self.T[-1, -1] > _NOTHING)
        return steepness.argmax(axis=0), live

    def pivot(self, c: Array, live: Array) -> None:
        """Bring in column ``c`` of each tableau that is ``live``."""
        T, (height, width, count) = self.T, self.T.shape
        each = np.arange(count)
        at_c = c * count + each
        column = T.reshape(height, -1).take(at_c, axis=1)
        r = (column[:-1] / (np.maximum(T[:-1, -1], 0) + _OVERSHOOT)).argmax(axis=0)
        at_r = r * count + each
        row = T.take(r * width * count + each + count * np.arange(width)[:, None])
        scale = np.where(live, 1 / row.take(at_c), 0)
        # With these two entries changed, one outer product also rewrites the row and the column.
        column.ravel()[at_r] -= 1
        row.ravel()[at_c] += 1
        row *= scale
        step = max(_CACHED // row.size, 1)
        for i in range(0, height, step):
            T[i : i + step] -= column[i : i + step, None] * row
        names, left, entered = self.variables.ravel(), at_r[live], at_c[live] + (height - 1) * count
        names[left], names[entered] = names[entered], names[left]

    def retire(self, done: Array, values: Array, costs: Array) -> None:
        """Write out the solutions of the problems that are ``done``, and go on without them."""
        basic, others = np.split(self.variables[:, done], [len(self.T) - 1])
        values[basic, self.members[done]] = self.T[:-1, -1][:, done]
        costs[others, self.members[done]] = -self.T[-1, :-1][:, done]
        kept = np.flatnonzero(~done)
        self.variables, self.members = self.variables.take(kept, axis=1), self.members[kept]
        # The rest move up within the same memory, since fresh pages cost more than a pivot.
        height, width, _ = self.T.shape
        packed = self.T.ravel()[: height * width * len(kept)].reshape(height, width, len(kept))
        for i, row in enumerate(self.T):
            packed[i] = row.take(kept, axis=1)
        self.T = packed


def minimise(T: Array) -> tuple[Array, Array]:
    """Each variable's value and reduced cost: first those of the rows, then those of the columns.

    The tableaux must be feasible, with objectives that cannot be negative; they are overwritten.
    A problem that cycles or overflows gets a wrong answer, and changes no other.
    """
    stack = _Stack(T)
    values, costs = np.zeros((2, *stack.variables.shape))
    with np.errstate(all="ignore"):
        np.setbufsize(256)  # For this block alone. Longer buffers make copies of broadcast rows.
        for _ in range(4 * len(values)):
            c, live = stack.entering()
            if not live.any():
                break
            if live.mean() < _LIVE_SHARE:
                stack.retire(~live, values, costs)
                c, live = c[live], live[live]
            stack.pivot(c, live)
    stack.retire(np.full(len(stack.members), True), values, costs)
    return values, costs
