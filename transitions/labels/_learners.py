"""The models whose held-out scores drive EM: a linear one of our own, or the user's."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn import __version__, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array, get_tags

from lp.numerics.types import Array
from transitions.core import Run
from transitions.labels import _softmax

# From the training positions, and their likelihoods and posteriors: the scores of all samples.
Learner: TypeAlias = Callable[[Array, Array, Array], Array]

_NEGLIGIBLE = 1e-3  # A class less probable than this is not worth a copy of the sample.


def linear(X: Any, weights: Array, run: Run) -> list[Learner]:
    """Forward-corrected logistic regressions to choose among, whatever the units of X.

    Their penalties are multiples of the features' total variance. The last gives each feature an
    equal say, in case a few large ones carry nothing. There are none unless X holds numbers.
    """
    try:
        X = check_array(X, accept_sparse="csr", dtype=np.float64)
    except (TypeError, ValueError):
        return []
    variances = _softmax.moments(X, weights / weights.sum())[1]
    even = np.full_like(variances, variances.sum())
    penalties = 0.03 * even, 0.3 * even, 3 * even, 0.3 * np.count_nonzero(variances) * variances

    def learn(alpha: Array, train: Array, likelihoods: Array, _: Array) -> Array:
        k, loss = len(likelihoods), _softmax.forward_loss(likelihoods)
        fit = _softmax.fit(X[train], loss, k, weights[train], alpha, run, tol=1e-4, max_iter=200)
        return _softmax.scores(X, fit.coef, fit.intercept, k)

    return [partial(learn, alpha) for alpha in penalties]


@dataclass(frozen=True)
class Weighted:
    """A user's classifier, which learns from each sample once for each class that it may have."""

    estimator: Any
    X: Any
    weights: Array
    classes: Array

    def fit(self, rows: Array, posterior: Array) -> Any:
        least = 1 if _bootstraps_blindly(self.estimator) else _NEGLIGIBLE
        kept = np.where(posterior >= least * posterior.max(axis=0), posterior, 0)
        shares = kept / np.maximum(kept.sum(axis=0), 1e-300) * self.weights[rows]
        samples, codes = np.nonzero(shares.T)
        X, y = _safe_indexing(self.X, rows[samples]), _names(self.classes)[codes]
        weighting = {weight_argument(self.estimator): shares[codes, samples]}
        return clone(self.estimator).fit(X, y, **weighting)

    def __call__(self, train: Array, _: Array, posterior: Array) -> Array:
        P = probabilities(self.fit(train, posterior), self.X, self.classes)
        return np.log(P + _NEGLIGIBLE / len(P))  # A tree's 0 is no proof.


def _bootstraps_blindly(estimator: Any) -> bool:
    """Before scikit-learn 1.9, a forest draws its rows without regard to their weights.

    A tree that draws only a sample's unlikely copy then believes it, so only the likeliest is kept.
    """
    return tuple(map(int, __version__.split(".")[:2])) < (1, 9) and any(
        name.rpartition("__")[2] == "bootstrap" and value is True
        for name, value in estimator.get_params().items()
    )


def _names(classes: Array) -> Array:
    """The classes themselves where scikit-learn takes them for such, and otherwise numbers."""
    text = all(isinstance(label, str) for label in classes)
    return classes if text or classes.dtype.kind in "biu" else np.arange(len(classes))


def probabilities(model: Any, X: Any, classes: Array) -> Array:
    """Classes × samples, with 0 for a class that the model never saw."""
    found = np.asarray(model.predict_proba(X)).T
    P = np.zeros((len(classes), found.shape[1]))
    P[pd.Index(_names(classes)).get_indexer(model.classes_)] = found
    return P


def weight_argument(estimator: Any) -> str:
    """What ``fit`` calls the sample weights. An estimator that cannot serve is refused."""
    if isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "estimator takes a precomputed kernel, whose rows cannot be repeated. Name one."
        )
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return inner if get_config()["enable_metadata_routing"] else f"{name}__{inner}"
    if isinstance(estimator, type) or not all(
        hasattr(estimator, m) for m in ("fit", "predict_proba")
    ):
        raise ValueError(
            f"estimator must be a classifier with predict_proba; got {estimator!r:.80}. "
            "CalibratedClassifierCV adds that method."
        )
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError(
            f"estimator must take sample_weight in fit, and {type(estimator).__name__} does not. "
            "Choose another, or wrap it in BaggingClassifier."
        )
    return "sample_weight"
