"""The steps in sparse form, each solved by HiGHS from the basis of the one before.

With H = TE as variables of their own, a program has about 2znk non-zeros and not n²zk. All are

    min Σ_θ π_θ Σ_x S[x,θ]   over S ≥ 0 with S + (the decoded features) ≥ E.

The decoded features are RH₀ in the decoder step, R₀H in the encoder step, and in the joint step
RH₀ + R₀H − R₀H₀, which is RH to first order about the current point (R₀, H₀).
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from lp.deficiency.certificate import normalised
from lp.numerics import highs
from lp.numerics.clock import Clock
from lp.numerics.types import Array


def _numbered(*shapes: tuple[int, ...]) -> list[Array]:
    """Consecutive numbers for blocks of variables or of rows."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [
        np.arange(end - math.prod(s), end).reshape(s) for s, end in zip(shapes, ends, strict=True)
    ]


def _matrix(*terms: tuple[Array, Array, Array | float]) -> sparse.csc_array:
    """The sparse matrix of terms (rows, columns, values), each broadcast together."""
    flat = [[part.ravel() for part in np.broadcast_arrays(*term)] for term in terms]
    rows, columns, values = map(np.concatenate, zip(*flat, strict=True))
    matrix = sparse.csc_array((values, (rows, columns)))
    matrix.eliminate_zeros()
    return matrix


class Simplex:
    """The three steps for one experiment, prior and number of features."""

    def __init__(self, E: Array, prior: Array, clock: Clock | None = None) -> None:
        self.E, self.prior, self.clock = E, prior, clock
        self._bases: dict[str, Any] = {}

    def decoder(self, T: Array) -> tuple[Array, Array]:
        """The best decoder for T, and a loss in [0, 1] on which T loses that much."""
        E, (n, k), z = self.E, self.E.shape, len(T)
        S, R = _numbered((n, k), (n, z))
        cover, total = _numbered((n, k), (z,))
        matrix = _matrix((cover, S, 1.0), (cover[:, None], R[..., None], T @ E), (total, R, 1.0))
        lower = np.concatenate([E.ravel(), np.ones(z)])
        x, multipliers = self._solve("decoder", matrix, lower, (0.0, np.inf))
        return normalised(x[R]), np.clip(1 - multipliers[cover] / self.prior, 0, 1)

    def encoder(self, R: Array) -> Array:
        """The best encoder for R."""
        return self._encoder("encoder", R, np.zeros((R.shape[1], self.E.shape[1])), np.inf)

    def joint(self, T: Array, R: Array, radius: float) -> Array:
        """The best encoder when R may follow it, to first order, and TE moves by ``radius``."""
        return self._encoder("joint", R, T @ self.E, radius)

    def _encoder(self, name: str, R0: Array, H0: Array, radius: float) -> Array:
        # With H₀ = 0 the variables R drop out of the covering rows, which leaves the encoder step.
        E, (n, k), z = self.E, self.E.shape, len(H0)
        S, R, T, H = _numbered((n, k), (n, z), (z, n), (z, k))
        cover, total_R, total_T, link = _numbered((n, k), (z,), (n,), (z, k))
        matrix = _matrix(
            (cover, S, 1.0),
            (cover[:, None], R[..., None], H0),
            (cover[:, None], H, R0[..., None]),
            (total_R, R, 1.0),
            (total_T, T, 1.0),
            (link, H, -1.0),
            (link[:, None], T[..., None], E),
        )
        lower = np.concatenate([(E + R0 @ H0).ravel(), np.ones(z + n), np.zeros(z * k)])
        least, most = np.zeros(matrix.shape[1]), np.full(matrix.shape[1], np.inf)
        least[H], most[H] = H0 - radius, H0 + radius
        return normalised(self._solve(name, matrix, lower, (least, most))[0][T])

    def _solve(
        self, name: str, matrix: sparse.csc_array, lower: Array, bounds: tuple[Any, Any]
    ) -> tuple[Array, Array]:
        """S comes first among the variables, and its rows first; the other rows are equations."""
        cost, upper = np.zeros(matrix.shape[1]), lower.copy()
        cost[: self.E.size], upper[: self.E.size] = np.tile(self.prior, len(self.E)), np.inf
        # The matrix changes between solves, and HiGHS may give up on a basis that no longer suits.
        attempts = [("simplex", self._bases.pop(name))] if name in self._bases else []
        for solver, basis in [*attempts, ("simplex", None), ("ipm", None)]:
            model = highs.load(cost, matrix, (lower, upper), bounds, presolve="off", solver=solver)
            if basis is not None:
                model.setBasis(basis)
            solution = highs.run(model, self.clock)
            if highs.is_optimal(model):
                self._bases[name] = model.getBasis()
                break
            if self.clock:
                self.clock.check()
        return solution
