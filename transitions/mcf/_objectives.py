"""The expected exponential loss and Jensen's bound on the expected logistic loss.

The variable θ is W, of shape (D, J), with the intercepts b as a last row; J is 1 for two classes
and K otherwise. With M_n the log-MGF of row n and y_n the code of its class, a row costs

    exponential             exp(z_n), where z_n = M_n(−W y_n) − b·y_n
    logistic, two classes   log(1 + exp(z_n))
    logistic, K > 2         log Σ_k exp(M_n(w_k) + b_k) − (w_y·E x̃_n + b_y)
    the same, pairwise      log Σ_k exp(M_n(w_k − w_y) + b_k) − b_y
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from lp.numerics.lbfgs import Point, reciprocal
from lp.numerics.types import Array, Linear
from transitions.mcf._distributions import is_additive
from transitions.mcf._mgf import PairwiseMGF, row_mgf
from transitions.mcf._noise import Matrix, Noise, moment

LOSSES = ("quadratic", "exponential", "logistic")
BOUNDS = ("multinomial", "pairwise")


def class_codes(loss: str, n_classes: int) -> Array:
    """The target vector of each class, as a row."""
    if n_classes == 2:
        return np.array([[-1.0], [1.0]])
    elsewhere = -1 / (n_classes - 1) if loss == "exponential" else -1.0
    return np.where(np.eye(n_classes, dtype=bool), 1.0, elsewhere)


class MarginalisedObjective(ABC):
    """Σ_n weight_n cost(z_n) + linear·θ + α‖W‖², where z = M(V) + c and (V, c) is linear in θ."""

    linear: Array | None = None
    alpha: float | Array = 0.0  # or a column, with a penalty for each feature
    fit_intercept = True

    def __init__(self, mgf: Any, weights: Array) -> None:
        """``mgf`` is a RowMGF or a PairwiseMGF."""
        self.mgf, self.weights = mgf, weights[:, None]

    @abstractmethod
    def arguments(self, theta: Array) -> tuple[Array, Array]:
        """V and c."""

    @abstractmethod
    def pull_back(self, on_V: Array, on_c: Array, power: int = 1) -> Array:
        """The transpose of ``arguments``; with power 2, of its matrix squared entry by entry."""

    @abstractmethod
    def cost(self, z: Array) -> tuple[Array, Array]:
        """Each row's cost and its gradient."""

    def cost_curvature(self, slope: Array) -> Array:
        """The diagonal of the cost's Hessian where it has this gradient; here, if logistic."""
        return slope * (1 - slope)

    def common_curvature(self, bend: Array) -> Array | float:
        """The curvature of the loss when one feature's weight moves in all classes at once."""
        return 0.0

    def __call__(self, theta: Array) -> Point:
        W = theta[:-1]
        (V, c), shrink = self.arguments(theta), self.alpha * W
        with np.errstate(all="ignore"):  # Outside the domain, the value is infinite.
            M, slopes = self.mgf.evaluate(V)
            costs, cost_slope = self.cost(M + c)
            R = self.weights * cost_slope
            value = np.vdot(self.weights, costs) + np.vdot(shrink, W)
            gradient = self.pull_back(self.mgf.gradient(slopes, R), R)
        gradient[:-1] += 2 * shrink
        if self.linear is not None:
            value += np.vdot(self.linear, theta)
            gradient += self.linear
        total = float(value) if np.isfinite(value) else np.inf
        return Point(total, gradient, lambda: self._preconditioner(V, slopes, cost_slope))

    def _preconditioner(self, V: Array, slopes: Array, cost_slope: Array) -> Linear:
        """The inverse of the Hessian's diagonal, taken as if each feature were centred."""
        # A row that costs nothing now can cost much one step on, so each keeps a little weight.
        typical = (self.weights * cost_slope).mean() / self.weights.mean()
        R = self.weights * (cost_slope + 0.05 * typical)
        H = self.weights * self.cost_curvature(cost_slope)
        with np.errstate(all="ignore"):
            bend = self.mgf.curvature(V, slopes, R).clip(0)
        first, second = (self.pull_back(m, H, 2) for m in self.mgf.slope_moments(slopes, H))
        on_b = reciprocal(first[-1]) * self.fit_intercept
        centre = first[:-1] * on_b
        spread = np.maximum(second[:-1] - centre * first[:-1], 1e-12 * second[:-1])
        diagonal = spread + self.pull_back(bend, H, 2)[:-1] + 2 * self.alpha
        on_W, J = reciprocal(diagonal), len(on_b)

        # Moving a feature's weight in all classes together is far flatter than the diagonal says.
        common = self.common_curvature(bend) + 2 * J * np.ravel(self.alpha)
        together = reciprocal(np.where(common > 1e-9 * diagonal.sum(axis=1), common, 0))

        def precondition(gradient: Array) -> Array:
            W = on_W * (gradient[:-1] - centre * gradient[-1])
            b = on_b * gradient[-1] - np.einsum("dj,dj->j", centre, W)
            if J > 1:
                W += (together * (gradient[:-1] @ np.ones(J)))[:, None]
            return np.vstack([W, b])

        return precondition


class _MarginObjective(MarginalisedObjective):
    """A row needs M at its own class's argument only, so the classes are the groups."""

    def __init__(self, X: Matrix, y: Array, codes: Array, noise: Noise, weights: Array) -> None:
        self.on_b = -codes[y]
        if len(codes) == 2 and is_additive(noise):  # The sign can move from w to x: one group.
            X = sparse.diags_array(self.on_b[:, 0]) @ X
            y, codes = np.zeros_like(y), -np.ones((1, 1))
        self.on_W = -codes
        super().__init__(row_mgf(X, noise, y, len(codes), 1), weights)

    def arguments(self, theta: Array) -> tuple[Array, Array]:
        W, b = theta[:-1], theta[-1]
        V = self.on_W * W.T if len(b) == 1 else self.on_W @ W.T  # the same, but faster
        return V.reshape(-1, 1), self.on_b @ b[:, None]

    def pull_back(self, on_V: Array, on_c: Array, power: int = 1) -> Array:
        on_W = np.dot(on_V.reshape(len(self.on_W), -1).T, self.on_W**power)
        return np.vstack([on_W, on_c.T @ self.on_b**power])


class _Exponential(_MarginObjective):
    def cost(self, z: Array) -> tuple[Array, Array]:
        value = np.exp(z)
        return value, value

    def cost_curvature(self, slope: Array) -> Array:
        return slope


class _LogisticObjective(_MarginObjective):
    def cost(self, z: Array) -> tuple[Array, Array]:
        return np.logaddexp(0, z), expit(z)


class _Softmax(MarginalisedObjective):
    def arguments(self, theta: Array) -> tuple[Array, Array]:
        return theta[:-1], theta[-1]

    def pull_back(self, on_V: Array, on_c: Array, power: int = 1) -> Array:
        return np.vstack([on_V, on_c.sum(axis=0)])

    def cost(self, z: Array) -> tuple[Array, Array]:
        top = z.max(axis=1, keepdims=True)
        odds = np.exp(z - top)
        total = odds.sum(axis=1, keepdims=True)
        return top + np.log(total), odds / total


class _Multinomial(_Softmax):
    def __init__(self, X: Matrix, y: Array, codes: Array, noise: Noise, weights: Array) -> None:
        super().__init__(row_mgf(X, noise, np.zeros_like(y), 1, len(codes)), weights)
        truth = self.weights * (codes[y] > 0)
        mean, offset = moment(noise, "mean", X)
        totals = truth.sum(axis=0)
        self.linear = -np.vstack([mean.T @ truth + np.outer(offset, totals), totals])

    def common_curvature(self, bend: Array) -> Array:
        return bend.sum(axis=1)


class _Pairwise(_Softmax):
    def __init__(self, X: Matrix, y: Array, codes: Array, noise: Noise, weights: Array) -> None:
        super().__init__(PairwiseMGF(X, noise, y, len(codes)), weights)
        self.linear = np.zeros((X.shape[1] + 1, len(codes)))
        self.linear[-1] = -np.bincount(y, weights, len(codes))


def objective(
    loss: str,
    X: Matrix,
    y: Array,
    n_classes: int,
    noise: Noise,
    weights: Array,
    bound: str = "multinomial",
) -> MarginalisedObjective:
    """The exponential or logistic loss, not yet penalised, for classes numbered from 0."""
    many = _Pairwise if bound == "pairwise" else _Multinomial
    kind = _Exponential if loss == "exponential" else _LogisticObjective if n_classes == 2 else many
    return kind(X, y, class_codes(loss, n_classes), noise, weights)
