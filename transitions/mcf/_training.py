"""Fitting the weights at one setting, and choosing a setting by validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from lp.numerics.clock import Clock
from lp.numerics.lbfgs import minimise
from lp.numerics.types import Array
from transitions.core import Run, TooLargeError, warn
from transitions.learning import (
    LinearFit,
    Validation,
    columns_to_learn,
    copies,
    fit_linear,
    penalty_units,
    validation_folds,
)
from transitions.mcf._distributions import Blankout, is_silent
from transitions.mcf._noise import Matrix, Noise, at_features
from transitions.mcf._objectives import BOUNDS, class_codes, objective
from transitions.mcf._quadratic import Quadratic

RATES = (0.1, 0.3, 0.5, 0.7, 0.9)  # of blankout, which is the same noise in any units
# Multiples of unit_penalty. Real targets can be free of noise; separable classes need some penalty.
_FOR_CLASSES, _FOR_TARGETS = 10.0 ** np.arange(3, -4, -1), 10.0 ** np.arange(3, -10, -1)
_ROUGH_TOL, _ROUGH_STEPS = 1e-4, 200  # enough for a fit that is only to be ranked


class Setting(NamedTuple):
    noise: Noise
    alpha: float | Array  # one penalty, or one for each feature
    bound: str


def unit_penalty(X: Matrix, weights: Array, groups: Array) -> Array:
    """For each feature, the penalty that is 1 if its unit is 1 and the distinct rows weigh 1."""
    return penalty_units(X, weights) ** 2 * weights.sum() / (groups.max() + 1)


def bounds_to_try(bound: str, loss: str, n_classes: int, noise: Noise) -> Sequence[str]:
    """Both for "auto", unless they are the same function."""
    if bound != "auto":
        return [bound]
    return BOUNDS if loss == "logistic" and n_classes > 2 and not is_silent(noise) else BOUNDS[:1]


def _shifts_zeros(noise: Noise, n_features: int) -> Array:
    """Where it does, an empty column has something to learn."""
    return noise.mean(np.zeros(n_features)) != 0


@dataclass(frozen=True)
class Training:
    """Checked data without rows of weight 0, a loss, and when a solver may stop."""

    loss: str
    X: Matrix
    y: Array  # class numbers, or real targets as columns
    n_classes: int  # 0 for real targets
    weights: Array
    fit_intercept: bool
    tol: float
    max_iter: int
    clock: Clock

    def fit(self, setting: Setting, start: LinearFit | None = None) -> LinearFit:
        """Minimise the penalised loss, from ``start`` if that is better than from zero."""
        y, K, D = self.y, self.n_classes, self.X.shape[1]
        width = (class_codes(self.loss, K) if K else y).shape[1]

        def solve(X: Matrix, columns: Array) -> tuple[Array, int, bool]:
            noise = at_features(setting.noise, columns)
            alpha = np.broadcast_to(setting.alpha, D)[columns]
            if self.loss == "quadratic":
                Y = class_codes(self.loss, K)[y] if K else y
                return Quadratic(X, Y, noise, self.weights).minimise(
                    alpha, self.fit_intercept, self.tol, self.max_iter, self.clock
                )
            function = objective(self.loss, X, y, K, noise, self.weights, setting.bound)
            function.alpha, function.fit_intercept = alpha[:, None], self.fit_intercept
            starts = [np.zeros((len(columns) + 1, width))]
            if start is not None and start.coef.shape == (width, D):
                intercept = start.intercept * self.fit_intercept
                starts.append(np.vstack([start.coef.T[columns], intercept]))
            theta, n_iter, converged = minimise(
                function, starts, self.max_iter, gain=self.tol, clock=self.clock
            )
            if K > 2:
                theta[-1] -= theta[-1].mean()  # A common shift changes nothing.
            return theta, n_iter, converged

        return fit_linear(self.X, width, solve, _shifts_zeros(setting.noise, D))

    def choose(
        self, noise: Noise | None, alpha: float | Array | None, bound: str, run: Run
    ) -> Setting:
        """Fill in what is None or "auto".

        The candidates are no noise with ever smaller penalties, then each rate of blankout under
        each bound with the unit penalty, and if noise wins, ten times that penalty. A noise
        that is given regularises the fit itself, and gets the unit penalty unsearched.
        """
        noises = [Blankout(q) for q in (0.0, *RATES)] if noise is None else [noise]
        bounds = bounds_to_try(bound, self.loss, self.n_classes, noises[-1])
        if noise is not None and alpha is not None and len(bounds) == 1:
            return Setting(noise, alpha, bounds[0])

        # Until the end, the alpha of a setting is a strength, which multiplies this penalty.
        groups = copies(self.X)
        penalty = unit_penalty(self.X, self.weights, groups) if alpha is None else alpha
        strengths = [1.0] if alpha is not None else _FOR_CLASSES if self.n_classes else _FOR_TARGETS
        plain = [Setting(x, s, bounds[0]) for x in noises if is_silent(x) for s in strengths]
        noisy = [[Setting(x, 1.0, b) for x in noises if not is_silent(x)] for b in bounds]
        paths, best = [path for path in (plain, *noisy) if path], Setting(noises[0], 1.0, bounds[0])
        if sum(map(len, paths)) > 1:
            folds = validation_folds(groups, self.y if self.n_classes else None)
            search = Validation(self._trial(noises[0], penalty, run), folds, self.weights, run)
            found = search.best(*paths, patience=2)
            if noise is None and alpha is None and not is_silent(found.noise):
                found = search.best([found._replace(alpha=10.0)])
            best = found if search.tried else best
            if not run.time_left:
                warn(
                    "There was no time to validate every setting, so the best so far was taken. "
                    "Give a longer time_limit.",
                    ConvergenceWarning,
                )
        return best._replace(alpha=best.alpha * penalty)

    def _trial(
        self, noise: Noise, penalty: float | Array, run: Run
    ) -> Callable[[Setting, Array, Array, LinearFit | None], tuple[Array, LinearFit | None]]:
        """Rough fits for a search, without the empty columns that hashed features mostly are."""
        D = self.X.shape[1]
        columns = columns_to_learn(self.X, _shifts_zeros(noise, D))
        tol, max_iter = max(self.tol, _ROUGH_TOL), min(self.max_iter, _ROUGH_STEPS)
        X = self.X if len(columns) == D else self.X[:, columns]
        rough = replace(self, X=X, tol=tol, max_iter=max_iter, clock=run.share(1))
        narrow = np.broadcast_to(penalty, D)[columns]

        def trial(
            setting: Setting, train: Array, test: Array, start: LinearFit | None
        ) -> tuple[Array, LinearFit | None]:
            own = setting._replace(noise=at_features(setting.noise, columns))
            try:
                fit = rough._rows(train).fit(own._replace(alpha=own.alpha * narrow), start)
            except TooLargeError:  # Another candidate may need less memory.
                return np.full(2 if self.n_classes else (), -np.inf), start
            return rough._rows(test)._score(fit), fit

        return trial

    def _rows(self, rows: Array) -> "Training":
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows])

    def _score(self, fit: LinearFit) -> Array:
        """Minus the squared error, or the accuracy.

        Accuracy alone turns on a few rows, and lets a heavy penalty flatten the probabilities. So
        the Brier score is taken from it where there are probabilities, and elsewhere breaks ties.
        """
        Z = self.X @ fit.coef.T + fit.intercept
        if not self.n_classes:
            return -np.average(np.square(Z - self.y).sum(axis=1), weights=self.weights)
        Z = np.hstack([np.zeros_like(Z), Z]) if self.n_classes == 2 else Z
        errors = softmax(Z, axis=1) - (self.y[:, None] == np.arange(self.n_classes))
        accuracy = np.average(Z.argmax(axis=1) == self.y, weights=self.weights)
        brier = np.average(np.square(errors).sum(axis=1) / 2, weights=self.weights)  # in [0, 1]
        return np.array([accuracy - brier * (self.loss == "logistic"), -brier])
