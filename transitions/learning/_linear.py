"""Fitting a linear model, whatever its loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import MAX_ENTRIES, check_size, warn

# From some columns of X and their numbers: θ, the steps taken, and whether they converged.
# θ has a row of weights for each of those columns, and the intercepts as a last row.
Solver: TypeAlias = Callable[[Any, Array], tuple[Array, int, bool]]


@dataclass(frozen=True)
class LinearFit:
    """Weights in scikit-learn's layout, and how the solver ended."""

    coef: Array  # (scores, features)
    intercept: Array
    iterations: int
    converged: bool

    def warn_unless_converged(self, estimator: Any, timed_out: bool = False) -> None:
        from sklearn.exceptions import ConvergenceWarning

        if not self.converged:
            remedy = "Give a longer time_limit" if timed_out else "Raise alpha, max_iter or tol"
            warn(
                f"{type(estimator).__name__} did not converge: it stopped after {self.iterations} "
                f"iterations, short of tol={estimator.tol:g}. {remedy}.",
                ConvergenceWarning,
            )


def check_classes(n_samples: int, n_classes: int) -> None:
    """Refuse so many classes that the samples' scores would not fit. Call it before coding y."""
    check_size(
        max(n_samples, n_classes) * n_classes,
        f"Scoring {n_samples:,} samples for each of {n_classes:,} classes",
        "Merge rare classes, and check that y holds classes and not numbers or identifiers.",
    )


def columns_to_learn(X: Any, needed: Array | bool = False) -> Array:
    """All the columns of a dense X. Of a sparse one, those that have an entry or are ``needed``."""
    if not sparse.issparse(X):
        return np.arange(X.shape[1])
    used = (sparse.csr_array(X).count_nonzero(axis=0) > 0) | needed
    used[0] |= not used.any()
    return np.flatnonzero(used)


def fit_linear(X: Any, width: int, solver: Solver, needed: Array | bool = False) -> LinearFit:
    """Learn ``width`` scores from X, which is dense, CSR or CSC.

    An empty column has no weight to learn, so the solver sees those of a sparse X only if they
    are marked as ``needed``.
    """
    D, remedy = X.shape[1], "Use fewer features or classes."
    check_size(D * width, "coef_", remedy, 5 * MAX_ENTRIES)  # Only its used rows are written.
    columns = columns_to_learn(X, needed)
    # L-BFGS holds some thirty arrays of this size.
    check_size(len(columns) * width, "The matrix of weights to learn", remedy, MAX_ENTRIES // 4)
    theta, iterations, converged = solver(X if len(columns) == D else X[:, columns], columns)
    W = np.zeros((D, width))  # In this order X @ coef.T copies nothing.
    W[columns] = theta[:-1]
    return LinearFit(W.T, theta[-1].copy(), iterations, converged)
