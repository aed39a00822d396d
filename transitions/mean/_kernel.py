"""Kernels, and sums of them taken in blocks so that no large Gram matrix is ever held."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import pairwise

from lp.numerics.lbfgs import reciprocal
from lp.numerics.types import Array, dense
from transitions.core import MAX_ENTRIES, Run, check_choice, check_integer, check_number, check_size

Rows: TypeAlias = Any  # a 2-D array, or a CSR array

_SIDE = 1024  # of a square block of kernel values, which then takes 8 MiB


def _squared_euclidean(A: Rows, B: Rows) -> Array:
    """Like scikit-learn's, in fewer passes over the result, and accurate far from the origin."""
    if sparse.issparse(A) or sparse.issparse(B):
        # Only a column without zeros can be far from the origin, and dense it takes no more room.
        filled = sum(dense((X != 0).sum(axis=0)).ravel() for X in (A, B))
        is_full = filled == A.shape[0] + B.shape[0]
        if not is_full.any():
            return pairwise.euclidean_distances(A, B, squared=True)
        others, full = sparse.diags_array(1.0 - is_full), np.flatnonzero(is_full)
        rest = pairwise.euclidean_distances(A @ others, B @ others, squared=True)
        return rest + _squared_euclidean(dense(A[:, full]), dense(B[:, full]))
    if A[0] @ A[0] > 100 * np.square(A[0] - A[-1]).sum():
        A, B = A - A[0], B - A[0]
    D = A @ (-2 * B).T
    D += np.einsum("ij,ij->i", A, A)[:, None]
    D += np.einsum("ij,ij->i", B, B)
    return np.abs(D, out=D)  # Only rounding is negative.


def _manhattan(A: Rows, B: Rows) -> Array:
    """scikit-learn's, which takes sparse rows only with 32-bit indices."""

    def narrowed(X: Rows) -> Rows:
        if not sparse.issparse(X):
            return X
        return sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), X.shape)

    return pairwise.manhattan_distances(narrowed(A), narrowed(B))


def decayed(distances: Array, gamma: Any, out: Array) -> Array:
    """exp(−gamma · distances), written to ``out``: a fresh block would double the cost."""
    return np.exp(np.multiply(distances, -gamma, out=out), out=out)


# The kernels exp(−gamma · distance), whose gamma is an inverse width.
DISTANCES: dict[str, Callable[[Rows, Rows], Array]] = {
    "rbf": _squared_euclidean,
    "laplacian": _manhattan,
    "chi2": lambda A, B: -pairwise.additive_chi2_kernel(A, B),
}
WITH_GAMMA = (*DISTANCES, "poly", "polynomial", "sigmoid")
DENSE_ONLY = ("chi2", "additive_chi2")


def batches(n: int, size: int = _SIDE) -> Iterator[slice]:
    """Slices that cover 0..n−1."""
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def double(X: Rows) -> Rows:
    """Writable, as the chi-squared kernels demand; the arrays of a DataFrame need not be."""
    return X.astype(float, copy=False) if sparse.issparse(X) else np.require(X, float, "W")


def weighted(values: Array, coefficients: Rows) -> Array:
    """Sums over the points of ``values[point, query]``, as ``[query, class]``."""
    if sparse.issparse(coefficients) and coefficients.nnz > 2 * coefficients.shape[0]:
        coefficients = coefficients.toarray()  # Corrected labels are dense, and BLAS is faster.
    return (coefficients.T @ values).T


def own_entries(block: slice, rows: Array) -> tuple[Array, Array]:
    """Where a point meets itself in ``[point of the block, point in rows]``.

    These are masked, since subtracting them later would leave only rounding of a narrow kernel.
    """
    inside = np.flatnonzero((block.start <= rows) & (rows < block.stop))
    return rows[inside] - block.start, inside


def finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("The kernel gave NaN or infinity. Scale X, or check the kernel's options.")
    return values


def squared_distances(gram: Array) -> Array:
    """Between every two of some vectors, from their inner products."""
    return np.diag(gram)[:, None] + np.diag(gram) - gram - gram.T


def not_definite() -> ValueError:
    return ValueError(
        "kernel is not positive semi-definite, so it has no norm. Use one that is, such as 'rbf'."
    )


@dataclass(frozen=True)
class Kernel:
    """A kernel with its options. When it is precomputed, a point is the number of a column."""

    function: str | Callable[[Rows, Rows], Any]
    gamma: float | None
    degree: int
    coef0: float
    scaling: str | None = None  # "columns" divides them by ``units``, and "rows" by their lengths
    units: Array | None = None

    @classmethod
    def of(cls, function: Any, degree: Any, coef0: Any) -> "Kernel":
        """Check a user's options. The width is filled in once there is data."""
        if not callable(function):
            check_choice(function, "kernel", [*sorted(pairwise.kernel_metrics()), "precomputed"])
        degree, coef0 = check_integer(degree, "degree"), check_number(coef0, "coef0", ends="()")
        return cls(function, None, degree, coef0)

    def points(self, X: Rows) -> Rows:
        """What stands for the training rows ``X`` in later calls."""
        if self.function != "precomputed":
            return X
        if X.shape[0] != X.shape[1]:
            raise ValueError(
                f"X must be the square Gram matrix when kernel='precomputed'; got shape {X.shape}."
            )
        return np.arange(X.shape[0])[:, None]

    def require_norm(self) -> None:
        """Refuse the named kernels that are not inner products."""
        polynomial = self.function in ("poly", "polynomial")
        if self.function in ("sigmoid", "additive_chi2") or (polynomial and self.coef0 < 0):
            raise not_definite()

    def __call__(self, points: Rows, X: Rows) -> Array:
        """The values ``[point, row of X]``."""
        if self.function == "precomputed":
            return double(dense(X[:, points[:, 0]])).T
        if self.function in tuple(DISTANCES):
            distances = self.distances(points, X)
            return decayed(distances, self.gamma, out=distances)
        points, X = double(points), double(X)
        if callable(self.function):
            values, shape = dense(self.function(points, X)), (points.shape[0], X.shape[0])
            if values.shape != shape:
                raise ValueError(
                    f"kernel(A, B) must return a matrix with an entry for each row of A and each "
                    f"row of B, here of shape {shape}; got shape {values.shape}."
                )
            return values.astype(float)  # A copy: the function may keep the array it handed out.
        options = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return pairwise.pairwise_kernels(
                points, X, metric=self.function, filter_params=True, **options
            )

    def distances(self, points: Rows, X: Rows) -> Array:
        """``[point, row of X]``, for a kernel that is exp(−gamma · distance)."""
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return DISTANCES[str(self.function)](self._scaled(points), self._scaled(X))

    def _scaled(self, X: Rows) -> Rows:
        X = double(X)
        if self.units is not None:
            return X @ sparse.diags_array(1 / self.units) if sparse.issparse(X) else X / self.units
        if self.scaling == "rows":
            power = 2 if self.function == "rbf" else 1
            lengths = (abs(X) ** power).sum(axis=1) ** (1 / power)
            return sparse.diags_array(reciprocal(lengths)) @ X
        return X

    def diagonal(self, points: Rows, X: Rows) -> Array:
        """K(x, x) for each row of ``X``, where ``points`` stands for the same rows."""
        return finite(
            np.concatenate([np.diag(self(points[b], X[b])) for b in batches(X.shape[0], 128)])
        )

    def columns(self, points: Rows, X: Rows) -> Iterator[tuple[slice, Array]]:
        """The values against a few rows ``X``, for one slice of the points after another."""
        features = 1 if sparse.issparse(points) else min(points.shape[1], _SIDE)
        for block in batches(points.shape[0], _SIDE**2 // max(X.shape[0], features)):
            yield block, self(points[block], X)

    def sums(
        self,
        points: Rows,
        coefficients: Rows,
        X: Rows,
        n_jobs: int | None,
        run: Run,
        *,
        leave_out: bool = False,
    ) -> Array:
        """Σ_i coefficients[i, c] K(points[i], x), as ``[row x of X, c]``.

        With ``leave_out``, ``X`` is the points themselves and each sum lacks its own term.
        """
        size = X.shape[0] * coefficients.shape[1]
        check_size(size, "Scoring every row for every class", "Take fewer rows.", 5 * MAX_ENTRIES)

        def over_points(rows: slice) -> Array:
            total = np.zeros((rows.stop - rows.start, coefficients.shape[1]))
            with np.errstate(over="ignore", invalid="ignore"):
                for block, K in self.columns(points, X[rows]):
                    run.require_time()
                    if leave_out:
                        K[own_entries(block, np.arange(rows.start, rows.stop))] = 0
                    total += weighted(K, coefficients[block])
            return finite(total)

        slices = list(batches(X.shape[0]))
        if len(slices) == 1:
            return over_points(slices[0])
        workers = min(effective_n_jobs(n_jobs), len(slices))
        parts = run.map(over_points, [(rows,) for rows in slices], workers, require="sharedmem")
        return np.vstack(list(parts))

    def relative_sums(
        self,
        points: Rows,
        coefficients: Rows,
        X: Rows,
        gammas: Any,
        run: Run,
        groups: tuple[Array, Array] | None = None,
    ) -> Array:
        """``[gamma, row of X, c]``: the sums of a few rows, each over its largest kernel value.

        So they cannot underflow. ``groups`` numbers the points and the rows of ``X``, and a row
        does not see the points of its own group.
        """
        sums = np.zeros((len(gammas), X.shape[0], coefficients.shape[1]))
        nearest = np.full(X.shape[0], np.finfo(float).max)
        for block in batches(points.shape[0]):
            run.require_time()
            with np.errstate(over="ignore", invalid="ignore"):
                D, own = finite(self.distances(points[block], X)), coefficients[block]
                if groups is not None:
                    D[groups[0][block, None] == groups[1]] = np.inf
                before, nearest = nearest, np.minimum(nearest, D.min(axis=0))
                sums *= np.exp(np.outer(gammas, nearest - before))[..., None]
                D -= nearest
                K = np.empty_like(D)
                for total, gamma, last in zip(sums, gammas, [0, *gammas], strict=False):
                    doubled = gamma == 2 * last  # A square is far quicker than an exponential.
                    total += weighted(np.square(K, out=K) if doubled else decayed(D, gamma, K), own)
        return sums
