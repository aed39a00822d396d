"""Correcting a user's classifier, in whichever way held-out labels show to be best.

A signature does not tell whether weights are honoured, and steps that ignore them see a repeated
sample under every class. So each way is tried, and none is trusted.

reweight   Each sample is repeated under each class, weighted by its posterior. This is EM.
relabel    Each sample gets its likeliest class. No weights are needed.
none       The labels that name a class are believed.

The posteriors come from folds that did not see the sample, so a learner that memorises its labels
cannot vouch for them.
"""

import inspect
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import __version__, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from lp.numerics.types import Array
from transitions.labels._calibration import calibrate, temper
from transitions.labels._folds import Folds, Learner
from transitions.learning import first_best

WAYS = "reweight", "relabel", "none"
_NEGLIGIBLE = 1e-3  # A class less probable than this is not worth a copy of the sample.
_MOST_ROUNDS = 8
_SETTLED = 0.01  # Rounds end with one that adds this share to the likelihood that is explained.


@dataclass(frozen=True)
class Wrapped:
    """A user's classifier, and its data."""

    estimator: Any
    X: Any
    weights: Array
    classes: Array

    def fit(self, way: str, rows: Array, posterior: Array) -> Any:
        """A copy fitted to these rows. One whose posterior is all 0 is left out."""
        if way == "reweight" and not _bootstraps_blindly(self.estimator):
            kept = np.where(posterior >= _NEGLIGIBLE * posterior.max(axis=0), posterior, 0)
        else:
            kept = np.eye(len(posterior))[:, posterior.argmax(axis=0)] * posterior.any(axis=0)
        shares = kept / np.maximum(kept.sum(axis=0), 1e-300) * self.weights[rows]
        samples, codes = np.nonzero(shares.T)
        X, y = _safe_indexing(self.X, rows[samples]), _names(self.classes)[codes]
        weights = shares[codes, samples]
        weighting = {} if (weights == 1).all() else {weight_argument(self.estimator): weights}
        model = clone(self.estimator).fit(X, y, **weighting)
        if not hasattr(model, "predict_proba"):
            raise _without_probabilities(model)
        return model

    def learner(self, way: str) -> Learner:
        return partial(self._scores, way)

    def _scores(self, way: str, train: Array, _: Array, posterior: Array) -> Array:
        return cautious_log(probabilities(self.fit(way, train, posterior), self.X, self.classes))


def cautious_log(P: Array) -> Array:
    """A tree's 0 is no proof."""
    return np.log(P + _NEGLIGIBLE / len(P))


class Choice(NamedTuple):
    way: str
    posterior: Array  # to train on
    temperature: float | None = None
    rounds: int = 1


def choose(
    wrapped: Wrapped,
    ways: tuple[str, ...],
    folds: Folds,
    teacher: Learner | None,
    likelihoods: Array,
    believed: Array,
    targets: Array,
) -> Choice:
    """The way whose held-out predictions are best, by the unbiased ``targets``.

    The ways share the likeliest posterior so far, which may be the ``teacher``'s. Each goes on for
    as long as it improves on that.
    """
    weights, failure = folds.weights, None
    found: dict[str, list[tuple[float, Array, Array]]] = {}  # misfit, posterior trained on, scores
    featureless = best = calibrate(np.zeros(likelihoods.shape), weights, likelihoods)
    if teacher is not None:
        scores = folds.held_out(teacher, likelihoods, likelihoods)
        best = calibrate(scores.centred, weights, likelihoods)
    for way in sorted(ways, key=lambda way: way != "none"):
        for _ in range(1 if way == "none" else _MOST_ROUNDS):
            posterior = believed if way == "none" else best.posterior
            try:
                scores = folds.held_out(wrapped.learner(way), likelihoods, posterior)
            except TimeoutError:
                raise
            except Exception as error:  # It takes no weights, or a fold lacks something it needs.
                failure = failure or error
                break
            latest = calibrate(scores.centred, weights, likelihoods)
            found.setdefault(way, []).append((latest.misfit, posterior, scores.raw))
            gain, explained = best.misfit - latest.misfit, abs(featureless.misfit - best.misfit)
            best = latest if gain > 0 else best
            if gain <= _SETTLED * explained:
                break
    if failure and not found:
        if "none" not in ways or not believed.any():
            raise failure
        return Choice("none", believed)  # The folds may be too small for it, and the whole not.
    likeliest = [(way, *min(found[way], key=itemgetter(0))[1:]) for way in ways if way in found]
    hits = [targets[Z.argmax(axis=0), np.arange(len(weights))] @ weights for *_, Z in likeliest]
    way, posterior, Z = likeliest[first_best(hits)]
    # A learner is too sure after relabelling, and too unsure without correction.
    temperature = None if way == "reweight" else temper(Z, weights, likelihoods)[0]
    return Choice(way, posterior, temperature, len(found[way]))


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


def check_estimator(estimator: Any) -> None:
    """Refuse one that cannot serve. A stack has ``predict_proba`` only once it is fitted."""
    possible = hasattr(estimator, "predict_proba") or hasattr(type(estimator), "predict_proba")
    if isinstance(estimator, type) or not (possible and hasattr(estimator, "fit")):
        raise _without_probabilities(estimator)
    if isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "estimator takes a precomputed kernel, whose rows cannot be repeated. Name one."
        )


def _without_probabilities(estimator: Any) -> ValueError:
    return ValueError(
        f"estimator must be a classifier with predict_proba; got {estimator!r:.80}. "
        "CalibratedClassifierCV adds that method."
    )


def weight_argument(estimator: Any) -> str:
    """What ``fit`` calls the sample weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return inner if get_config()["enable_metadata_routing"] else f"{name}__{inner}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight in fit, so neither weights nor "
            'correction="reweight" can be used. Wrap it in BaggingClassifier.'
        )
    return "sample_weight"
