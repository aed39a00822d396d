"""The classifier's own model, logistic regression, and the ways in which its fit can mislead."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lp.numerics.types import Array
from transitions.core import Run, listing, warn
from transitions.labels import _softmax
from transitions.labels._corrected import corrected_targets
from transitions.labels._inference import identifying_rows
from transitions.learning import Corruptions, LinearFit


def fit(
    model: Any,
    X: Any,
    y: Array,
    weights: Array,
    corruptions: Corruptions,
    sources: Any,
    classes: Array,
    run: Run,
) -> LinearFit:
    """Fit with the checked parameters of ``model``, a NoiseCorrectedClassifier."""
    k, alpha = len(classes), float(model.alpha)
    options = {"tol": model.tol, "max_iter": model.max_iter, "fit_intercept": model.fit_intercept}
    if model.correction == "backward":
        targets = corrected_targets(y, corruptions, sources=sources).T
        loss = _softmax.backward_loss(targets)
        if model.fit_intercept and _needs_brake(targets @ weights, classes):
            options["intercept_alpha"] = alpha
    else:
        loss = _softmax.forward_loss(identifying_rows(corruptions, y, sources, weights))
    found = _softmax.fit(X, loss, k, weights, alpha, run, **options)
    found.warn_unless_converged(model)
    if model.corruption is not None:
        _warn_if_swamped(X, weights, alpha, found, k)
    return found


def _needs_brake(counts: Array, classes: Array) -> bool:
    """A class of negative corrected count would sink its intercept for ever."""
    negative = counts < -1e-9 * np.abs(counts).sum()
    if negative.any():
        warn(
            f"The backward loss has no minimum, as the corrected count of class "
            f"{listing(classes[negative].tolist())} is negative, so the intercepts were "
            'penalised too. Add labels, or use correction="forward".',
            ConvergenceWarning,
        )
    return bool(negative.any())


def _warn_if_swamped(X: Any, weights: Array, alpha: float, found: LinearFit, k: int) -> None:
    squares = weights.sum() * _softmax.moments(X, weights / weights.sum())[1].sum()
    if 0 < squares < alpha:
        predicted = _softmax.scores(X, found.coef, found.intercept, k).argmax(axis=0)
        if unused := k - len(np.unique(predicted)):
            warn(
                f"alpha={alpha:g} outweighs the features, whose squares about their means sum to "
                f"{squares:.2g}, and {unused} of {k} classes are never predicted. "
                "Lower alpha, or scale X up.",
                UserWarning,
            )
