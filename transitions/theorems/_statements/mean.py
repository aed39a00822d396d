"""The mean classifier, with the kernel exp(−gamma ‖x − x'‖²) and two classes in ``y``."""

from typing import Any

import numpy as np
from scipy import optimize
from scipy.spatial.distance import cdist

import transitions as tr
from lp.numerics.types import Array
from transitions.core import check_size
from transitions.theorems._theorem import Sides, number, real_table, signs, theorem, whole

_DATA = {
    "X": real_table("samples", "features", 0.25),
    "y": signs("samples"),
    "gamma": number("1/10 1/2 1 2"),
}
_SIZES = {"samples": 16}


def _gram(X: Array, gamma: float) -> Array:
    check_size(len(X) ** 2, "The Gram matrix", "Use a subsample of X.", 25_000_000)
    return np.exp(-gamma * cdist(X, X, "sqeuclidean"))


@theorem(
    "Flipping labels with probability ρ multiplies the expected mean classifier by 1 − 2ρ.",
    "=",
    left="MeanClassifier on both labels of each point, weighted by their probabilities",
    right="1 − 2ρ times the kernel sum over the clean labels",
    inputs=_DATA | {"rate": number("1/20 1/10 1/4 2/5 49/100", 0.5, "[)")},
    sizes=_SIZES,
    mutation="1 − ρ in place of 1 − 2ρ",
    mutant={"factor": 1},
)
def unhinged_immunity(X: Array, y: Array, gamma: float, rate: float, *, factor: int = 2) -> Sides:
    clean, weights = _gram(X, gamma) @ y / len(y), np.repeat([1 - rate, rate], len(y))
    model = tr.MeanClassifier(gamma=gamma).fit(np.vstack([X, X]), np.hstack([y, -y]), weights)
    return model.decision_function(X), (1 - factor * rate) * clean


@theorem(
    "Once its penalty λ is at least sup K(x, x), the SVM without intercept is f/λ, f the mean.",
    "=",
    left="MeanClassifier, over λ",
    right="the SVM's dual program, by L-BFGS-B, at λ = 1",
    inputs=_DATA,
    sizes=_SIZES,
    mutation="the same is claimed at λ = 1/20",
    mutant={"penalty": 0.05},
)
def svm_limit(X: Array, y: Array, gamma: float, *, penalty: float = 1) -> Sides:
    signed = _gram(X, gamma) * y / (len(y) * penalty)  # The scores are signed @ multipliers.

    def dual(multipliers: Array) -> tuple[float, Array]:
        margins = y * (signed @ multipliers)
        return multipliers @ (margins / 2 - 1), margins - 1

    box, options = [(0, 1)] * len(y), {"ftol": 0, "gtol": 1e-12}
    best = optimize.minimize(dual, np.zeros(len(y)), jac=True, bounds=box, options=options)
    scores = tr.MeanClassifier(gamma=gamma).fit(X, y).decision_function(X)
    return scores / penalty, signed @ best.x


@theorem(
    "With balanced classes, the mean classifier's norm is half the MMD between them.",
    "=",
    left="the squared norm from the balanced MeanClassifier's scores, and from mmd",
    right="the distance between the classes' means, from the Gram matrix",
    inputs=_DATA,
    sizes=_SIZES,
    mutation="the whole MMD in place of half",
    mutant={"share": 1},
)
def mean_discrepancy(X: Array, y: Array, gamma: float, *, share: float = 0.5) -> Sides:
    scores = tr.MeanClassifier(gamma=gamma, class_weight="balanced").fit(X, y).decision_function(X)
    square = (scores[y > 0].mean() - scores[y < 0].mean()) / 2
    difference = y / np.where(y > 0, np.sum(y > 0), np.sum(y < 0))
    halved = (tr.mean.mmd(X, y, gamma=gamma).iloc[0, 1] / 2) ** 2
    return [square, halved], share**2 * difference @ _gram(X, gamma) @ difference


@theorem(
    "Herding m points approximates the mean w within D/√m, D the largest ‖y Φ(x) − w‖.",
    "≤",
    left="the squared error of compress's model, from its coefficients",
    right="D²/m, from the Gram matrix",
    inputs=_DATA | {"size": whole(1, lambda case: len(case["X"]) // 2)},
    sizes=_SIZES,
    mutation="D/m in place of D/√m",
    mutant={"power": 2},
)
def herding(X: Array, y: Array, gamma: float, size: int, *, power: int = 1) -> Sides:
    K, mean = _gram(X, gamma), y / len(y)
    small: Any = tr.MeanClassifier(gamma=gamma).fit(X, y).compress(size=size).model
    difference = mean.copy()
    difference[small.support_] -= small.dual_coef_[0]
    radius_squared = (1 - 2 * y * (K @ mean) + mean @ K @ mean).max()
    return difference @ K @ difference, radius_squared / size**power


@theorem(
    "The top r kernel features cost the mean classifier's norm at most √λ_{r+1}, on any labels.",
    "≤",
    left="the norms from the Gram matrix and from MeanFeatures, for y and for the worst labels",
    right="gap_bound_",
    inputs=_DATA | {"n_features": whole(1, lambda case: len(case["X"]) // 2)},
    sizes=_SIZES,
    mutation="the bound for one feature more",
    mutant={"extra": 1},
)
def mean_features(X: Array, y: Array, gamma: float, n_features: int, *, extra: int = 0) -> Sides:
    K, n = _gram(X, gamma), len(X)
    labels = np.c_[y, np.sqrt(n) * np.linalg.eigh(K)[1]] / n
    norms = np.sqrt(np.einsum("ij,ij->j", labels, K @ labels).clip(0))
    fitted = [tr.mean.MeanFeatures(n_features + r, gamma=gamma).fit(X) for r in (0, extra)]
    return norms - np.linalg.norm(labels.T @ fitted[0].transform(X), axis=1), fitted[1].gap_bound_
