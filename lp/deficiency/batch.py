"""Many small deficiencies of one shape, by the primal simplex method on all of them at once.

Every array has the problems on its last axis, so that numpy's inner loops run over them.

    min Σ π_θ ε_θ, or max ε_θ    with S − W = F − GE,  1ᵀG = 1ᵀ,  ε = ½ 1ᵀ(S + W),  G, S, W ≥ 0

In a tableau T, row i says that basic variable i is T[i,−1] − Σ_j T[i,j] x_j, over the non-basic
x_j ≥ 0. The last row says the same of the objective.

The first vertex sends each source outcome to one target outcome, its *home*. The rows are then
whichever of S and W is positive in each cell, the home entries of G and, in the worst case, the
lead of the largest error over each other one. The columns are the other entries of G, the other
one of S and W in each cell and, in the worst case, the objective's lead over that largest error.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from lp.deficiency.certificate import are_distributions, normalised, total_variation
from lp.deficiency.search import ROUNDING
from lp.numerics.types import Array

_NOTHING = 1e-12  # of the objective, or of its slope
_OVERSHOOT = 1e-11  # A variable may pass 0 by this much, so that ties go to the largest pivot.
_CACHED = 2**15  # entries
_LIVE_SHARE = 0.6  # Below this, finished problems are worth the copy that removes them.
_CHUNK_ENTRIES = 2**19  # of tableaux
_LARGEST_TABLEAU = 8000  # entries, past which the single solver is nearly as quick


class _Tableaux:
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
    stack = _Tableaux(T)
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


def tableau_shape(n: int, m: int, k: int, worst: bool) -> tuple[int, int]:
    return m * k + n + (k if worst else 1), (m - 1) * n + m * k + worst + 1


def _greedy(E: Array, F: Array) -> tuple[Array, Array]:
    """Each outcome's home, where it best meets what is still lacking, and F − GE for that G."""
    homes, lacking = np.empty(E.shape[::2], dtype=int), F.copy()
    for x, outcome in enumerate(E):
        homes[x] = np.einsum("ytb,tb->yb", lacking, outcome).argmax(axis=0)
        lacking -= (np.arange(len(F))[:, None] == homes[x])[:, None] * outcome
    return homes, lacking


def _tableau(E: Array, weights: Array | None, places: Array, lacking: Array) -> Array:
    """``places[:, x]`` lists the target's outcomes, from the home of x on."""
    (n, k, count), m = E.shape, len(lacking)
    cells, moves = m * k, (m - 1) * n
    T = np.zeros((*tableau_shape(n, m, k, weights is None), count))

    # Moving x away from home takes E[x] from one row of GE, and gives it to another.
    chosen = (np.arange(m)[:, None, None, None] == places).view(np.int8)
    moved = (chosen[:, 1:] - chosen[:, :1]).astype(float)  # [y, place, x]
    signed = np.where(lacking > 0, 1.0, -1.0)[:, :, None] * E.swapaxes(0, 1)  # [y, θ, x]
    residuals = T[:cells].reshape(m, k, -1, count)
    by_place = residuals[:, :, :moves].reshape(m, k, m - 1, n, count)
    np.multiply(moved[:, None], signed[:, :, None], out=by_place)
    residuals[:, :, -1] = np.abs(lacking)
    T[range(cells), range(moves, moves + cells)] = -1

    T[cells : cells + n, :moves] = np.tile(np.eye(n), m - 1)[..., None]
    T[cells : cells + n, -1] = 1

    errors = residuals.sum(axis=0) / 2
    errors[:, moves : moves + cells] *= 2  # S and W rise together.
    if weights is not None:
        T[-1] = np.einsum("tjb,tb->jb", errors, weights)
        return T
    # The largest error changes places with the last.
    largest = errors[:, -1].argmax(axis=0) == np.arange(k)[:, None]
    T[-1] = np.einsum("tjb,tb->jb", errors, largest.astype(float))
    T[cells + n : -1] = T[-1] - np.where(largest[:-1, None], errors[-1], errors[:-1])
    T[cells + n :, -2] = -1
    return T


def solution(E: Array, F: Array, weights: Array | None) -> tuple[Array, Array]:
    """The garblings G and the multipliers U of S ≥ F − GE, as the simplex method leaves them."""
    (n, k, count), m = E.shape, len(F)
    homes, lacking = _greedy(E, F)
    places = (homes + np.arange(m)[:, None, None]) % m
    T = _tableau(E, weights, places, lacking)
    values, costs = minimise(T)

    cells, columns = m * k, len(T) - 1
    mirrors = columns + (m - 1) * n
    shares = np.concatenate([values[cells : cells + n], values[columns:mirrors]])
    G = np.empty((m, n, count))
    np.put_along_axis(G, places, shares.reshape(G.shape), axis=0)
    # U is the reduced cost of W.
    U = np.where(lacking.reshape(cells, -1) > 0, costs[mirrors : mirrors + cells], costs[:cells])
    return G, U.reshape(F.shape)


def _bayes_risks(E: Array, weighted_loss: Array) -> Array:
    return np.einsum("atb,xtb->axb", weighted_loss, E).min(axis=0).sum(axis=0)


class Certificates(NamedTuple):
    """For each problem a garbling (m×n), a loss in [0, 1] (m×k) and a prior."""

    garbling: Array
    loss: Array
    prior: Array

    @classmethod
    def of(cls, G: Array, U: Array, weights: Array | None) -> Self:
        """From a solver's garblings and multipliers, however inexact. The loss is 1 − U/π."""
        U = np.where((U > 0) & (U < 2), U, 0.0)  # No prior is that large, and NaN fails too.
        scale = U.max(axis=0) if weights is None else weights
        loss = (1 - np.minimum(U, scale) / np.where(scale > 0, scale, 1)) * (scale > 0)
        return cls(normalised(G), loss, normalised(scale) if weights is None else weights)

    def bounds(self, E: Array, F: Array, weighted: bool) -> tuple[Array, Array]:
        """The risk gaps, and the errors of the garblings."""
        errors = total_variation(np.einsum("yxb,xtb->ytb", self.garbling, E), F)
        upper = (errors * self.prior).sum(axis=0) if weighted else errors.max(axis=0)
        weighted_loss = self.loss * self.prior
        gaps = _bayes_risks(E, weighted_loss) - _bayes_risks(F, weighted_loss)
        return np.minimum(np.where(gaps > ROUNDING, gaps, 0.0), upper), upper

    def well_formed(self, slack: float) -> Array:
        """Which of them hold distributions and a loss in [0, 1]."""
        G, L, prior = self
        losses = ((L >= 0) & (L <= 1)).all(axis=(0, 1))
        return losses & are_distributions(G, slack).all(axis=0) & are_distributions(prior, slack)


def pays(count: int, n: int, m: int, k: int) -> bool:
    """Whether this many problems are solved sooner together than one by one."""
    entries = math.prod(tableau_shape(n, m, k, True))
    # Each round of pivots has a fixed cost to share, and larger problems need more rounds.
    return entries <= _LARGEST_TABLEAU and count >= 4 + entries // 400


def chunk_size(n: int, m: int, k: int) -> int:
    """How many problems to give ``solve`` at a time."""
    return _CHUNK_ENTRIES // max(math.prod(tableau_shape(n, m, k, True)), 128)


def solve(E: Array, F: Array, weights: Array | None) -> tuple[Certificates, Array, Array]:
    """Certificates, and the lower and upper bounds that they prove, which may not meet."""
    found = Certificates.of(*solution(E, F, weights), weights)
    return found, *found.bounds(E, F, weights is not None)
