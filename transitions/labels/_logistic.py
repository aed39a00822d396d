"""The classifier's own model, logistic regression, and the choice of its penalty."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lp.numerics.types import Array
from transitions.core import Run, listing, warn
from transitions.labels import _softmax
from transitions.labels._calibration import temper
from transitions.labels._folds import Folds, Learner
from transitions.learning import LinearFit, Validation, penalty_units

# Multiples of the features' total variance. The last leaves separable classes all but unpenalised.
_PENALTIES = 10 * 4.0 ** -np.arange(10)
_ENOUGH = 2000  # held-out samples to choose a penalty on
_ROUGHLY: dict[str, Any] = {"tol": 1e-4, "max_iter": 200}  # for the fits that are only scored


@dataclass(frozen=True)
class Logistic:
    """Logistic regression on X, forward corrected unless there are backward ``targets``."""

    X: Any
    weights: Array
    run: Run
    fit_intercept: bool = True
    targets: Array | None = None  # classes × samples

    def fit(self, rows: Any, likelihoods: Array, alpha: float | Array, **options: Any) -> LinearFit:
        """Fit to these rows, whose labels have these likelihoods."""
        weights, loss = self.weights[rows], _softmax.forward_loss(likelihoods)
        if self.targets is not None:
            loss = _softmax.backward_loss(self.targets[:, rows])
            options["intercept_alpha"] = float(self._sinking(rows).any())
        options["fit_intercept"] = self.fit_intercept
        return _softmax.fit(
            self.X[rows], loss, len(likelihoods), weights, alpha, self.run, **options
        )

    def _sinking(self, rows: Any) -> Array:
        """The classes of negative corrected count, whose intercepts would sink for ever."""
        counts = np.zeros(1) if self.targets is None else self.targets[:, rows] @ self.weights[rows]
        return (counts < -1e-9 * np.abs(counts).sum()) & self.fit_intercept

    def warn_if_unbounded(self, classes: Array) -> None:
        if (sinking := self._sinking(slice(None))).any():
            warn(
                f"The backward loss has no minimum, as the corrected count of class "
                f"{listing(classes[sinking].tolist())} is negative, so the intercepts were "
                'penalised too. Add labels, or use correction="forward".',
                ConvergenceWarning,
            )

    def penalty(self, likelihoods: Array, folds: Folds) -> tuple[float | Array, float]:
        """The penalty and the temperature under which held-out labels are likeliest.

        Without a temperature the likelihood would buy confidence with accuracy: on text the best
        classifiers are heavily penalised, and so unsure. One path of penalties takes the features
        to share a unit, and the other gives each its own.
        """
        k, shares = len(likelihoods), self.weights / self.weights.sum()
        variances = _softmax.moments(self.X, shares, self.fit_intercept)[1]
        own = penalty_units(self.X, self.weights) ** 2
        # A weight counts as that many samples, unless the weights are all small.
        count = self.weights.sum() / folds.weights.sum()
        units = [count * unit * ((variances / unit).sum() or 1) for unit in (own, 1.0)]
        paths = [[(path, step) for step in range(len(_PENALTIES))] for path in range(len(units))]
        scores: dict[tuple[int, int], list[Array]] = defaultdict(list)  # held out, by fold

        def trial(setting: tuple[int, int], train: Array, test: Array, start: Any) -> Any:
            alpha = units[setting[0]] * _PENALTIES[setting[1]]
            found = self.fit(train, likelihoods[:, train], alpha, start=start, **_ROUGHLY)
            Z = _softmax.scores(self.X[test], found.coef, found.intercept, k)
            scores[setting].append(Z)
            weights = folds.weights[test]
            return -temper(Z, weights, likelihoods[:, test])[1] / weights.sum(), found.coef

        splits = [split for split in folds.splits if self.weights[split[1]].any()]
        held = np.cumsum([np.count_nonzero(self.weights[test]) for _, test in splits])
        splits = splits[: np.searchsorted(held, _ENOUGH) + 1]
        best = Validation(trial, splits, self.weights, self.run, 1).best(*paths, patience=2)
        self.run.require_time()
        temperature = 1.0
        if splits:
            tested = np.concatenate([test for _, test in splits])
            Z = np.hstack(scores[best])
            temperature = temper(Z, folds.weights[tested], likelihoods[:, tested])[0]
        return units[best[0]] * _PENALTIES[best[1]], temperature

    def learner(self, likelihoods: Array, folds: Folds) -> Learner:
        """This model under the penalty that suits these labels."""
        alpha = self.penalty(likelihoods, folds)[0]

        def learn(train: Array, likelihoods: Array, _: Array) -> Array:
            found = self.fit(train, likelihoods, alpha, **_ROUGHLY)
            return _softmax.scores(self.X, found.coef, found.intercept, len(likelihoods))

        return learn
