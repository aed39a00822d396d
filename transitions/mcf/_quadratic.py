"""The expected quadratic loss, and its minimiser.

With A = E x̃, the weights s and r = Σ_n s_n Var x̃_n, the expected loss is

    Σ_n s_n ‖A_n W + b − Y_n‖² + Σ_d r_d ‖W_d‖²:

ridge regression on the means, with its own penalty for each feature.
"""

from functools import partial

import numpy as np
from scipy import linalg, sparse

from lp.numerics import conjugate_gradients
from lp.numerics.clock import Clock
from lp.numerics.lbfgs import reciprocal
from lp.numerics.types import Array, dense
from transitions.mcf._noise import Matrix, Noise, moment

# The longest side of a Gram matrix. Conjugate gradients are cheap on sparse data.
_MOST_DENSE, _MOST_SPARSE = 3000, 500


def _solve(gram: Array, right: Array) -> Array:
    """A solution of a positive semi-definite system; the shortest, in its own units, if many."""
    scale = reciprocal(np.sqrt(gram.diagonal().clip(0)))[:, None]
    gram, right = scale * gram * scale.T, scale * right
    try:
        factor = linalg.cho_factor(gram)
        if factor[0].diagonal().min() > 1e-6:
            return scale * linalg.cho_solve(factor, right)
    except linalg.LinAlgError:
        pass
    return scale * (linalg.pinvh(gram) @ right)


class _Design:
    """The matrix diag(root) (A − 1 centreᵀ), which is formed only where A is dense."""

    def __init__(self, A: Matrix, centre: Array, root: Array) -> None:
        if not sparse.issparse(A):
            A, centre = A - centre, np.zeros_like(centre)
        elif (full := A.count_nonzero(axis=0) > 0.9 * len(root)).any():
            # Such a column can be far from 0 with little spread, which later centring would lose.
            ones = sparse.csr_array(np.ones((len(root), 1)))
            A, centre = A - ones @ sparse.csr_array([centre * full]), centre * ~full
        self.B, self.centre, self.root = sparse.diags_array(root) @ A, centre, root
        self.sums = self.B.T @ root

    def times(self, W: Array) -> Array:
        return self.B @ W - np.outer(self.root, self.centre @ W)

    def transpose_times(self, R: Array) -> Array:
        return self.B.T @ R - np.outer(self.centre, self.root @ R)

    def primal(self, ridge: Array, Y: Array) -> Array:
        cross = np.outer(self.centre, self.sums - self.root @ self.root / 2 * self.centre)
        gram = dense(self.B.T @ self.B) - cross - cross.T + np.diag(ridge)
        return _solve(gram, self.transpose_times(Y))

    def dual(self, ridge: Array, Y: Array) -> Array:
        scaled, centre = self.B @ sparse.diags_array(1 / ridge), self.centre
        cross = np.outer(self.root, scaled @ centre - centre @ (centre / ridge) / 2 * self.root)
        gram = dense(scaled @ self.B.T) - cross - cross.T + np.eye(len(Y))
        return self.transpose_times(_solve(gram, Y)) / ridge[:, None]

    def squared_norms(self) -> Array:
        shift = self.centre * (2 * self.sums - self.root @ self.root * self.centre)
        return ((self.B**2).sum(axis=0) - shift).clip(0)

    def iterative(
        self, ridge: Array, Y: Array, diagonal: Array, tol: float, most: int, clock: Clock
    ) -> tuple[Array, int, bool]:
        def product(W: Array) -> Array:
            clock.tick(1)
            if not clock.time_left:
                return np.zeros_like(W)  # Conjugate gradients stop where there is no curvature.
            return self.transpose_times(self.times(W)) + ridge[:, None] * W

        units = np.where(Y.any(axis=0), abs(Y).max(axis=0), 1)  # for the same accuracy in each
        W, count, converged = conjugate_gradients.solve(
            product,
            partial(np.multiply, reciprocal(diagonal)[:, None]),
            self.transpose_times(Y / units),
            tol,
            most,
        )
        return W * units, count, converged


class Quadratic:
    """The loss as a function of θ, which is W with the intercepts as a last row."""

    def __init__(self, X: Matrix, Y: Array, noise: Noise, weights: Array) -> None:
        self.Y, self.weights = Y, weights
        self.mean, self.offset = moment(noise, "mean", X)
        variance, at_zero = moment(noise, "variance", X)
        self.ridge = (weights @ variance + weights.sum() * at_zero).clip(0)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The value and the gradient."""
        W, b = theta[:-1], theta[-1]
        errors = self.mean @ W + (self.offset @ W + b) - self.Y
        R, shrink = self.weights[:, None] * errors, self.ridge[:, None] * W
        totals = R.sum(axis=0)
        on_W = self.mean.T @ R + np.outer(self.offset, totals) + shrink
        return float(np.vdot(R, errors) + np.vdot(shrink, W)), 2 * np.vstack([on_W, totals])

    def minimise(
        self, alpha: Array, fit_intercept: bool, tol: float, max_iter: int, clock: Clock
    ) -> tuple[Array, int, bool]:
        """With the penalty Σ α_d ‖W_d‖²: the minimiser, the steps taken, and if they converged."""
        n, D = self.mean.shape
        shares = self.weights / self.weights.sum()
        centre = shares @ self.mean if fit_intercept else -self.offset
        level = shares @ self.Y * fit_intercept
        root, ridge = np.sqrt(self.weights), self.ridge + alpha
        design, Y = _Design(self.mean, centre, root), root[:, None] * (self.Y - level)

        most = _MOST_SPARSE if sparse.issparse(self.mean) else _MOST_DENSE
        count, converged = 1, True
        norms = design.squared_norms()
        wide = n < D and (ridge > 1e-8 * norms).all()  # The dual divides by the penalties.
        if wide and n <= most:
            W = design.dual(ridge, Y)
        elif most >= D:
            W = design.primal(ridge, Y)
        else:
            # In units of the penalties, D − n eigenvalues are 1. Jacobi's units would scatter them.
            diagonal = ridge if wide else ridge + norms
            W, count, converged = design.iterative(ridge, Y, diagonal, tol, max_iter, clock)
        return np.vstack([W, level - (centre + self.offset) @ W]), count, converged
