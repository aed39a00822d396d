"""Penalised softmax regression under a corrected loss.

Scores Z are classes × samples. With two classes the first score is 0, as in logistic regression.
A loss maps Z to its value at each sample and its gradient in Z.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from lp.numerics.lbfgs import Point, minimise
from lp.numerics.types import Array
from transitions.core import Run
from transitions.learning import LinearFit, fit_linear

ScoreLoss: TypeAlias = Callable[[Array], tuple[Array, Array]]


def softmax(Z: Array) -> tuple[Array, Array]:
    """log Σ exp down each column, and its gradient: the probabilities."""
    top = Z.max(axis=0)
    P = np.exp(Z - top)
    total = P.sum(axis=0)
    return top + np.log(total), P / total


def backward_loss(targets: Array) -> ScoreLoss:
    """Cross-entropy against targets of any sign, each column of which sums to 1."""
    targets = np.ascontiguousarray(targets)

    def loss(Z: Array) -> tuple[Array, Array]:
        normaliser, P = softmax(Z)
        return normaliser - (targets * Z).sum(axis=0), P - targets

    return loss


def forward_loss(likelihoods: Array) -> ScoreLoss:
    """−log Σ_y likelihoods[y] p[y], where a sample's likelihoods are its label's row of T."""
    with np.errstate(divide="ignore"):
        log_likelihoods = np.log(likelihoods, order="C")

    def loss(Z: Array) -> tuple[Array, Array]:
        (normaliser, P), (evidence, posterior) = softmax(Z), softmax(Z + log_likelihoods)
        return normaliser - evidence, P - posterior

    return loss


def scores(X: Any, coef: Array, intercept: Array, n_classes: int) -> Array:
    Z = np.add(coef @ X.T, intercept[:, None], order="C")
    return Z if len(Z) == n_classes else np.vstack([np.zeros_like(Z), Z])


def moments(X: Any, shares: Array, centred: bool = True) -> tuple[Array, Array]:
    """Each feature's mean, or 0 unless ``centred``, and its mean square about that."""
    centre = X.T @ shares if centred else np.zeros(X.shape[1])
    if sparse.issparse(X):
        squares = X.multiply(X).T @ shares
    else:
        squares = np.einsum("ij,ij,i->j", X, X, shares)
    if not np.isfinite(squares).all():
        raise ValueError("X has entries whose squares overflow. Rescale its features.")
    return centre, np.maximum(squares - centre**2, 1e-14 * squares)


class Objective:
    """(Σ weights · loss + alpha ‖W‖² + intercept_alpha ‖b‖²) / Σ weights.

    Its variables are those of centred and scaled features, so that L-BFGS and its tolerance see
    the same problem whatever the units of X. X itself is left as it is, and may be sparse.
    """

    def __init__(
        self,
        X: Any,
        loss: ScoreLoss,
        n_classes: int,
        weights: Array,
        alpha: float | Array,
        fit_intercept: bool,
        intercept_alpha: float = 0.0,
    ) -> None:
        self.X, self.loss, self.n_classes = X, loss, n_classes
        total = weights.sum()
        self.shares = weights / total
        self.alpha, self.intercept_alpha = alpha / total, intercept_alpha / total
        self.shape = (1 if n_classes == 2 else n_classes, X.shape[1] + 1)
        self.centre, variance = moments(X, self.shares, fit_intercept)
        curvature = variance + 100 * self.alpha  # A fitted loss curves by about 0.02 of variance.
        self.scale = 1 / np.sqrt(np.where(curvature > 0, curvature, 1))
        self.intercept_scale = float(bool(fit_intercept))

    def model(self, variables: Array) -> tuple[Array, Array]:
        V = variables.reshape(self.shape)
        W = V[:, :-1] * self.scale
        return W, V[:, -1] * self.intercept_scale - W @ self.centre

    def __call__(self, variables: Array) -> tuple[float, Array]:
        W, b = self.model(variables)
        losses, slopes = self.loss(scores(self.X, W, b, self.n_classes))
        slopes = slopes[-len(W) :] * self.shares
        value = losses @ self.shares + (self.alpha * W**2).sum() + self.intercept_alpha * b @ b
        db = slopes.sum(axis=1) + 2 * self.intercept_alpha * b
        dW = slopes @ self.X + 2 * self.alpha * W - np.outer(db, self.centre)
        return value, np.column_stack([dW * self.scale, db * self.intercept_scale]).ravel()


def fit(
    X: Any,
    loss: ScoreLoss,
    n_classes: int,
    weights: Array,
    alpha: float | Array,
    run: Run,
    *,
    tol: float,
    max_iter: int,
    fit_intercept: bool = True,
    intercept_alpha: float = 0.0,
    start: Array | None = None,
) -> LinearFit:
    """Minimise the ``Objective``, from the ``coef`` of an earlier fit if that is the ``start``.

    ``alpha`` is one penalty, or one for each feature. The intercepts always start afresh: the
    forward loss is flat where a class has vanished, and would not bring it back.
    """
    penalties = np.broadcast_to(alpha, X.shape[1])

    def solve(X: Any, columns: Array) -> tuple[Array, int, bool]:
        options = penalties[columns], fit_intercept, intercept_alpha
        objective = Objective(X, loss, n_classes, weights, *options)

        def point(variables: Array) -> Point:
            run.require_time()
            run.tick()
            return Point(*objective(variables))

        first = np.zeros(objective.shape)
        if start is not None:
            first[:, :-1] = start[:, columns] / objective.scale
        found, steps, converged = minimise(point, [first.ravel()], max_iter, slope=tol)
        W, b = objective.model(found)
        return np.vstack([W.T, b]), steps, converged

    return fit_linear(X, 1 if n_classes == 2 else n_classes, solve)
