"""A user's data, noise and linear model, checked against each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lp.numerics.types import Array
from transitions.core import check_choice, listing, refuse_masked
from transitions.learning import as_sample_weight, canonical, refuse_gaps
from transitions.mcf._distributions import as_noise
from transitions.mcf._noise import Matrix, Noise, by_column, column_names, for_data
from transitions.mcf._objectives import BOUNDS, LOSSES, class_codes, objective
from transitions.mcf._quadratic import Quadratic


def checked_data(X: Any, noise: Noise | None) -> tuple[Matrix, Noise]:
    refuse_gaps(X)
    names = column_names(X)
    X = canonical(check_array(X, accept_sparse="csr", dtype=float, input_name="X"))
    return X, for_data(as_noise(noise), X, names)


def _finite(values: ArrayLike, name: str) -> Array:
    refuse_masked(values, name)
    return check_array(np.atleast_1d(values), ensure_2d=False, dtype=float, input_name=name)


def _class_numbers(y: Array, classes: ArrayLike | None, n_classes: int) -> Array:
    if y.ndim != 1 or pd.isna(y).any():
        raise ValueError("y must be a vector of class labels with none missing.")
    if classes is None:
        classes = np.unique(y)
        if len(classes) < n_classes:
            classes = [-1, 1] if n_classes == 2 and classes[0] == -1 else range(n_classes)
    index = pd.Index(np.asarray(classes).tolist())
    if len(index) != n_classes or not index.is_unique:
        raise ValueError(
            f"coef is for {n_classes} classes, but the classes are {listing(index)}. Give coef a "
            'row for each (one row for two), or use loss="squared_error" for real targets.'
        )
    numbers = index.get_indexer(y.tolist())
    if (numbers < 0).any():
        raise ValueError(
            f"y has {listing(dict.fromkeys(y[numbers < 0].tolist()))}, but the classes are "
            f"{listing(index)}. Pass classes, in the order of the rows of coef."
        )
    return numbers


@dataclass(frozen=True)
class Problem:
    """Checked arguments, without the rows of weight 0."""

    loss: str
    X: Matrix
    y: Array  # class numbers, or real targets as columns
    n_classes: int
    noise: Noise
    weights: Array
    theta: Array

    @property
    def targets(self) -> Array:
        return self.y if self.y.ndim == 2 else class_codes(self.loss, self.n_classes)[self.y]

    def expected(self, bound: str) -> tuple[float, Array]:
        check_choice(bound, "bound", BOUNDS)
        if self.loss in ("quadratic", "squared_error"):
            return Quadratic(self.X, self.targets, self.noise, self.weights)(self.theta)
        function = objective(
            self.loss, self.X, self.y, self.n_classes, self.noise, self.weights, bound
        )
        point = function(self.theta)
        return point.value, point.gradient


def checked_problem(
    X: Any, y: Any, coef: Any, intercept: Any, loss: str, noise: Any, weights: Any, classes: Any
) -> Problem:
    check_choice(loss, "loss", (*LOSSES, "squared_error"))
    refuse_gaps(X, y)
    coef = by_column(coef, column_names(X), "coef")
    X, noise = checked_data(X, noise)
    n, D = X.shape
    W, b, y = np.atleast_2d(_finite(coef, "coef")).T, _finite(intercept, "intercept"), np.asarray(y)
    J = W.shape[1]
    if len(W) != D:
        raise ValueError(f"coef has shape {np.shape(coef)}, but needs a column for each of {D}.")
    if b.shape not in ((1,), (J,)):
        raise ValueError(f"intercept has shape {b.shape}: give one number, or {J} as coef has.")
    if y.shape[:1] != (n,):
        raise ValueError(f"y has shape {y.shape}, but needs an entry for each of {n} rows of X.")
    if loss == "squared_error":
        y = _finite(y, "y").reshape(n, -1)
        if y.shape[1] != J:
            raise ValueError(f"y has {y.shape[1]} targets: coef needs as many rows, not {J}.")
    elif J == 2:
        raise ValueError("coef has two rows, but two classes share one: that of the second class.")
    else:
        y = _class_numbers(y, classes, max(J, 2))
    weights = as_sample_weight(weights, n)
    used = weights > 0
    theta = np.vstack([W, np.broadcast_to(b, J)])
    return Problem(loss, X[used], y[used], max(J, 2), noise, weights[used], theta)
