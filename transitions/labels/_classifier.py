"""A linear classifier that learns the true labels from corrupted ones."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lp.types import Array
from transitions.core import (
    Axis,
    Seed,
    all_or_nothing,
    as_sample_weight,
    as_samples,
    channels,
    check_choice,
    check_integer,
    check_number,
    inputs_of,
    listing,
    outputs_of,
    progress_bar,
    resolution,
    trusted,
    warn,
)
from transitions.labels import _estimation, _folds, _softmax, _sources
from transitions.labels._corrected import corrected_targets
from transitions.labels._reconstruction import check_reconstructible
from transitions.labels._sources import Corruptions

_X = {"accept_sparse": ("csr", "csc"), "dtype": np.float64}


class NoiseCorrectedClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression for the true label, fitted to noisy, missing or partial labels.

    It minimises the summed loss plus ``alpha`` ‖W‖². Without noise it is scikit-learn's
    ``LogisticRegression(C=1 / (2 * alpha))``.

    Parameters
    ----------
    corruption : None, Transition, dict of Transitions, or "estimate"
        From true to observed labels; None is no noise. A dict has one for each source.
        ``"estimate"`` learns a square one from cross-validated probabilities, under the
        assumptions of :func:`estimate_corruption`; with ``sources``, one for each.
    correction : {"forward", "backward"}
        ``"forward"`` maximises the likelihood of the observed labels, and often predicts better.
        ``"backward"`` minimises the corrected cross-entropy, which is unbiased and convex.
    alpha : float
        The weight of the penalty. The intercept has none.
    fit_intercept : bool
    cv : int, splitter or list of splits
        The folds for ``"estimate"``. A number gives stratified folds that keep groups together.
    tol : float
        The largest gradient of the mean loss at convergence, in standardised features.
    max_iter : int
        The most steps of L-BFGS. Stopping short of ``tol`` gives a ConvergenceWarning.
    random_state : int or Generator, optional
        Shuffles a number of folds. By default samples are dealt to them in order.

    Attributes
    ----------
    classes_ : array
        The inputs of the corruption, sorted, whether or not ``y`` has them all.
    corruption_ : Transition, or dict of them by source
        As given or estimated, with its inputs in the order of ``classes_``.
    coef_ : array, shape (classes, features), or (1, features) for two classes
    intercept_ : array
    n_iter_ : int

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> noise = tr.channels.pair_flips(3, 0.4)
    >>> model = tr.NoiseCorrectedClassifier(noise).fit(X, noise.sample(y, rng=0))
    >>> model.score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        corruption: Any = None,
        correction: str = "forward",
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 1000,
        random_state: Seed = None,
    ) -> None:
        self.corruption = corruption
        self.correction = correction
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, sources: Any = None
    ) -> "NoiseCorrectedClassifier":
        """Fit to the observed labels ``y``.

        ``groups`` keeps samples, such as the answers about one item, in one fold of
        ``"estimate"``. ``sources`` says where each label came from.
        """
        self._check_parameters()
        known = not (self.corruption is None or isinstance(self.corruption, str))
        if known:
            X = validate_data(self, X, **_X)
            y = _sources.as_per_label(_flat(y), X.shape[0], "y")
        else:
            X, y = validate_data(self, X, y, **_X)
            check_classification_targets(y)
        weights = as_sample_weight(sample_weight, len(y))
        if known:
            corruptions = _with_sorted_classes(_sources.as_corruptions(self.corruption))
        elif self.corruption is None:
            corruptions = {None: channels.identity(np.unique(y))}
        else:
            corruptions = self._estimate(X, y, weights, groups, sources)
        classes = as_samples(_sources.classes_of(corruptions).keys, "classes")
        classes = _tightened(classes) if known else np.unique(y)

        if self.correction == "backward":
            targets = corrected_targets(y, corruptions, sources=sources).T
            loss = _softmax.backward_loss(targets)
            intercept_alpha = self._brake(targets @ weights, classes)
        else:
            likelihoods = _likelihoods(corruptions, y, sources, weights)
            loss, intercept_alpha = _softmax.forward_loss(likelihoods), 0.0
        fit = self._minimise(X, loss, len(classes), weights, self.tol, intercept_alpha)
        if not fit.gradient <= self.tol:
            warn(
                f"The fit did not converge: after {fit.iterations} steps the gradient is "
                f"{fit.gradient:.2g}, above tol={self.tol:g}. Raise alpha, max_iter or tol.",
                ConvergenceWarning,
            )
        self.classes_, self.corruption_ = classes, corruptions.get(None, corruptions)
        self.coef_, self.intercept_, self.n_iter_ = fit.coef, fit.intercept, fit.iterations
        return self

    def _check_parameters(self) -> None:
        if isinstance(self.corruption, str) and self.corruption != "estimate":
            raise ValueError(
                'corruption must be None, a Transition, a dict of them or "estimate"; '
                f"got {self.corruption!r}."
            )
        check_choice(self.correction, "correction", ("forward", "backward"))
        alpha = check_number(self.alpha, "alpha", 0)
        if not alpha and self.correction == "backward" and self.corruption is not None:
            raise ValueError("alpha must be above 0: the backward loss is not bounded below.")
        check_number(self.tol, "tol", 0, ends="()")
        check_integer(self.max_iter, "max_iter")

    def _minimise(
        self,
        X: Any,
        loss: _softmax.ScoreLoss,
        k: int,
        weights: Array,
        tol: float,
        intercept_alpha: float = 0.0,
    ) -> _softmax.Fit:
        options = float(self.alpha), bool(self.fit_intercept), intercept_alpha
        return _softmax.Objective(X, loss, k, weights, *options).minimise(tol, self.max_iter)

    def _brake(self, counts: Array, classes: Array) -> float:
        """The intercept's penalty. A class of negative corrected count would sink it for ever."""
        negative = counts < -1e-9 * np.abs(counts).sum()
        if not (self.fit_intercept and negative.any()):
            return 0.0
        warn(
            f"The backward loss has no minimum, as the corrected count of class "
            f"{listing(classes[negative].tolist())} is negative, so the intercepts were "
            'penalised too. Add labels, or use correction="forward".',
            ConvergenceWarning,
        )
        return float(self.alpha)

    def _estimate(self, X: Any, y: Array, weights: Array, groups: Any, sources: Any) -> Corruptions:
        classes, codes = np.unique(y, return_inverse=True)
        k = len(classes)
        origin, names = np.zeros(len(y), dtype=int), [None]
        if sources is not None:
            origin, names = _sources.factorized(sources, len(y), "sources")
        splits = _folds.splits(self.cv, X, codes, weights, groups, self.random_state)

        def held_out(likelihoods: Array) -> Array:
            Z = np.zeros((k, len(y)))
            for train, test in splits:
                loss = _softmax.forward_loss(likelihoods[:, train])
                fit = self._minimise(X[train], loss, k, weights[train], max(self.tol, 1e-4))
                Z[:, test] = _softmax.scores(X[test], fit.coef, fit.intercept, k)
                bar.update()
            return Z

        axis = Axis.of(classes, k, "y")
        with progress_bar(description="Estimating the noise", unit=" fits") as bar:
            matrices = _estimation.cross_validated(codes, k, origin, weights, held_out)
        return {name: trusted(T, axis, axis) for name, T in zip(names, matrices, strict=True)}

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, **_X)
        return _softmax.scores(X, self.coef_, self.intercept_, len(self.classes_))

    def decision_function(self, X: Any) -> Array:
        """The score of each class; for two classes, the log-odds of the second."""
        Z = self._scores(X)
        return Z[1] if len(Z) == 2 else Z.T

    def predict(self, X: Any) -> Array:
        """The most probable true label."""
        best = self._scores(X).argmax(axis=0)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each true label, in the order of ``classes_``."""
        return _softmax.softmax(self._scores(X))[1].T

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of ``predict_proba``, without underflow."""
        Z = self._scores(X)
        return (Z - _softmax.softmax(Z)[0]).T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Plain accuracy, for true labels ``y``.

        For observed labels use :func:`clean_accuracy_scorer`. This warns if ``y`` has a missing or
        partial label, or if the corruption makes a wrong label likelier than the right one.
        """
        predicted = self._scores(X).argmax(axis=0)
        y = _sources.as_per_label(_flat(y), len(predicted), "y")
        truth = pd.Index(self.classes_, dtype=object, tupleize_cols=False).get_indexer(y)
        corruptions = _sources.as_corruptions(self.corruption_).values()
        known = {label for T in corruptions for label in (*inputs_of(T).keys, *outputs_of(T).keys)}
        if isinstance(y[0], str) not in {isinstance(label, str) for label in known}:
            raise ValueError(
                f"y has {listing(y[:1].tolist())}, but the classes are "
                f"{listing(self.classes_.tolist())}. Give labels of the same type."
            )
        if not isinstance(self.corruption, str):
            _sources.warn_if_accuracy_misleads(corruptions, y)
        weights = as_sample_weight(sample_weight, len(y))
        return float(np.average(truth == predicted, weights=weights))


def _flat(y: Any) -> Any:
    return column_or_1d(y, warn=True) if getattr(y, "ndim", 1) == 2 else y


def _tightened(labels: Array) -> Array:
    """Strings as a string array, as ``np.unique`` gives them in other classifiers."""
    return labels.astype(str) if all(isinstance(label, str) for label in labels) else labels


def _with_sorted_classes(corruptions: Corruptions) -> Corruptions:
    """scikit-learn's metrics take the columns of predict_proba to be in sorted order."""
    labels: Any = _sources.classes_of(corruptions).labels
    with contextlib.suppress(TypeError):  # There are no labels, or they have no order.
        labels = sorted(labels)
    return (
        corruptions if labels is None else {s: T.restrict(labels) for s, T in corruptions.items()}
    )


def _likelihoods(corruptions: Corruptions, y: Array, sources: Any, weights: Array) -> Array:
    """Each label's row of its corruption, once the sources are seen to identify the classes."""
    rows = _sources.columns(corruptions, y, sources, lambda source: corruptions[source].matrix.T)
    used = _sources.split(corruptions, sources, len(y))
    pooled = np.vstack([corruptions[source].matrix for source in used]) / len(used)
    epsilon = max(resolution(T) for T in corruptions.values())
    together = trusted(pooled, Axis(len(rows)), Axis(len(pooled)), epsilon=epsilon)
    check_reconstructible(together, "corruption")
    impossible = ~rows.any(axis=0)
    if (counted := impossible & (weights > 0)).any():
        raise ValueError(
            f"y has {listing(y[counted][:1].tolist())}, which the corruption gives probability 0 "
            "under every class. Drop those samples, or smooth the corruption."
        )
    return rows + impossible
