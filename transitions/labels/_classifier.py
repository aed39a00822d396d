"""A classifier that learns the true labels from corrupted ones."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, check_array, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Run,
    Seed,
    as_samples,
    channels,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_size,
    inputs_of,
    listing,
    outputs_of,
    refuse_missing,
    trusted,
)
from transitions.labels import _em, _learners, _softmax
from transitions.labels._corrected import corrected_targets
from transitions.labels._estimation import as_counts, refuse_missing_label
from transitions.labels._folds import Folds, Learner, splits
from transitions.labels._inference import believed, identifying_rows, pooled_targets
from transitions.labels._logistic import Logistic
from transitions.learning import (
    Corruptions,
    all_or_nothing,
    as_corruptions,
    as_per_label,
    as_sample_weight,
    canonical,
    check_classes,
    classes_of,
    factorized,
    refuse_gaps,
    warn_if_accuracy_misleads,
)

_X = {"accept_sparse": ("csr", "csc"), "dtype": np.float64}


class NoiseCorrectedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of the true label, fitted to noisy, missing or partial labels.

    By default it is logistic regression, and minimises the summed loss plus ``alpha`` ‖W‖².
    With ``alpha`` given and no noise, that is ``LogisticRegression(C=1 / (2 * alpha))``.

    Parameters
    ----------
    corruption : None, Transition, dict of Transitions, or "estimate"
        From true to observed labels; None is no noise. A dict has one for each source.
        ``"estimate"`` learns a square one from cross-validated scores, under the assumptions of
        :func:`estimate_corruption`; with ``sources``, one for each. It finds no more noise than a
        flexible model's purest samples show, and none where it cannot tell noise from overlap.
    correction : {"forward", "backward", "reweight", "relabel"}
        ``"forward"`` maximises the likelihood of the observed labels, and often predicts better.
        ``"backward"`` minimises the corrected cross-entropy, which is unbiased and convex.
        With an ``estimator``, ``"forward"`` takes whichever does best on held-out labels of
        ``"reweight"``, which fits it to each sample under each class weighted by that class's
        posterior, ``"relabel"``, which gives each sample its likeliest class, and no correction.
    alpha : float or array, optional
        The weight of the penalty, or one for each feature. The intercept has none. By default it is
        chosen by the likelihood of held-out labels, whatever the units of X.
    fit_intercept : bool
        Whether the scores have one.
    cv : int, splitter or list of splits
        The folds for ``alpha``, ``"estimate"`` and ``estimator``. A number gives stratified folds
        that keep groups together or, without groups, identical rows.
    tol : float
        The largest gradient of the mean loss at convergence, in standardised features.
    max_iter : int
        The most steps of L-BFGS. Stopping short of ``tol`` gives a ConvergenceWarning.
    random_state : int or Generator, optional
        Shuffles a number of folds. By default they are the same on every call.
    estimator : classifier or Pipeline, optional
        Any model with ``predict_proba``, to correct in place of logistic regression. ``alpha``,
        ``fit_intercept``, ``tol`` and ``max_iter`` are then unused.
    time_limit : float, optional
        Seconds, past which ``fit`` raises TimeoutError. A fit of ``estimator`` is not cut short.
    progress : bool
        Whether a long fit shows a bar.

    Attributes
    ----------
    classes_ : array
        The inputs of the corruption, sorted, whether or not ``y`` has them all.
    corruption_ : Transition, or dict of them by source
        As given or estimated, with its inputs in the order of ``classes_``.
    correction_ : {"forward", "backward", "reweight", "relabel", "none"}
        The way that was taken.
    alpha_ : float or array
        The penalty of logistic regression, which can be given back as ``alpha``.
    coef_, intercept_ : array
        Of logistic regression, with a row for each class, or one for two classes.
    estimator_ : classifier
        The fitted copy of ``estimator``, if there is one.
    temperature_ : float or None
        What the scores were divided by to make held-out labels likeliest, which changes no
        prediction. ``coef_`` includes it. It is None for a given ``alpha`` and for ``"reweight"``.
    n_iter_ : int
        The steps of L-BFGS or, with an ``estimator``, the rounds of EM.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> noise = tr.channels.pair_flips(3, 0.3)
    >>> model = tr.NoiseCorrectedClassifier(noise).fit(X[::2], noise.sample(y[::2], rng=0))
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        corruption: Any = None,
        correction: str = "forward",
        alpha: Any = None,
        *,
        fit_intercept: bool = True,
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 1000,
        random_state: Seed = None,
        estimator: Any = None,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.corruption = corruption
        self.correction = correction
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.estimator = estimator
        self.time_limit = time_limit
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, sources: Any = None
    ) -> "NoiseCorrectedClassifier":
        """Fit to the observed labels ``y``.

        Parameters
        ----------
        X : array or sparse array, shape (samples, features)
            Or whatever ``estimator`` takes, such as a list of texts.
        y : sequence of labels
            As observed.
        sample_weight : array, optional
            The weight of each label.
        groups : sequence, optional
            Keeps samples, such as the answers about one item, in one fold.
        sources : sequence, optional
            Where each label came from.

        Returns
        -------
        NoiseCorrectedClassifier
            Itself.
        """
        self._check_parameters()
        X, y = self._training_data(X, y)
        weights = as_sample_weight(sample_weight, len(y))
        classes, corruptions = self._classes(y)
        for name in ("alpha_", "coef_", "intercept_", "estimator_"):
            self.__dict__.pop(name, None)
        self.temperature_: float | None = None
        wrapped, numbers = _learners.Wrapped(self.estimator, X, weights, classes), _numbers(X)

        @cache
        def folds() -> Folds:
            found = splits(self.cv, X, numbers, y, weights, groups, self.random_state)
            return Folds(found, as_counts(weights), run)

        with Run("NoiseCorrectedClassifier", self.time_limit, self.progress) as run:
            if isinstance(self.corruption, str):
                corruptions = _estimate(folds(), numbers, wrapped, y, sources)
            rows = identifying_rows(corruptions, y, sources, weights)
            if self.estimator is None:
                model = Logistic(numbers, weights, run, self.fit_intercept)
                if self.correction == "backward":
                    targets = corrected_targets(y, corruptions, sources=sources).T
                    model = replace(model, targets=targets)
                    model.warn_if_unbounded(classes)
                self._fit_logistic(model, rows, folds)
            elif np.count_nonzero(rows, axis=0).max() == 1:  # Each label names its class.
                self._fit_estimator(wrapped, _learners.Choice("none", rows))
            else:
                ways = _learners.WAYS if self.correction == "forward" else (self.correction,)
                labels = believed(corruptions, y, sources)
                targets = pooled_targets(corruptions, y, sources, rows)
                teacher = _linear(numbers, rows, folds())
                choice = _learners.choose(wrapped, ways, folds(), teacher, rows, labels, targets)
                self._fit_estimator(wrapped, choice)
        self.classes_, self.corruption_ = classes, corruptions.get(None, corruptions)
        return self

    def _fit_estimator(self, wrapped: _learners.Wrapped, choice: _learners.Choice) -> None:
        self.estimator_ = wrapped.fit(choice.way, np.arange(len(wrapped.weights)), choice.posterior)
        self.correction_, self.temperature_ = choice.way, choice.temperature
        self.n_iter_ = choice.rounds

    def _fit_logistic(self, model: Logistic, rows: Array, folds: Callable[[], Folds]) -> None:
        if self.alpha is None:
            self.alpha_, self.temperature_ = model.penalty(rows, folds())
        elif np.ndim(self.alpha):
            self.alpha_ = np.array(self.alpha, dtype=float)
            if self.alpha_.shape != model.X.shape[1:]:
                raise ValueError(
                    f"alpha has shape {self.alpha_.shape}, but X has {model.X.shape[1]} features."
                )
        else:
            self.alpha_ = float(self.alpha)
        fit = model.fit(slice(None), rows, self.alpha_, tol=self.tol, max_iter=self.max_iter)
        fit.warn_unless_converged(self)
        self.coef_, self.intercept_ = (
            a / (self.temperature_ or 1) for a in (fit.coef, fit.intercept)
        )
        self.correction_, self.n_iter_ = self.correction, fit.iterations

    def _is_known(self) -> bool:
        return not (self.corruption is None or isinstance(self.corruption, str))

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Array]:
        refuse_gaps(X, y)
        if self.estimator is None and not self._is_known():
            return validate_data(self, X, y, **_X)
        if self.estimator is None:
            X = validate_data(self, X, **_X)
            return X, as_per_label(_flat(y), X.shape[0], "y")
        validate_data(self, X, y, skip_check_array=True)
        X, y = indexable(_rows(X))[0], as_samples(_flat(_rows(y)), "y")
        check_consistent_length(X, y)
        if not len(y):
            raise ValueError("X and y are empty: at least 1 sample is needed.")
        return X, y

    def _classes(self, y: Array) -> tuple[Array, Corruptions]:
        """The classes, and the corruptions as far as they are known."""
        if self._is_known():
            corruptions = _with_sorted_classes(as_corruptions(self.corruption))
            classes = _tightened(as_samples(classes_of(corruptions).keys, "classes"))
            check_classes(len(y), len(classes))
            return classes, corruptions
        refuse_missing(y, "y")
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes = np.unique(y)
        check_classes(len(y), len(classes))
        return classes, {None: channels.identity(classes)}

    def _check_parameters(self) -> None:
        if isinstance(self.corruption, str) and self.corruption != "estimate":
            raise ValueError(
                'corruption must be None, a Transition, a dict of them or "estimate"; '
                f"got {self.corruption!r}."
            )
        check_choice(self.correction, "correction", ("forward", "backward", "reweight", "relabel"))
        check_flag(self.fit_intercept, "fit_intercept")
        if self.estimator is not None:
            _learners.check_estimator(self.estimator)
            if self.correction == "reweight":
                _learners.weight_argument(self.estimator)
            if self.correction == "backward":
                raise ValueError(
                    'An estimator needs correction="forward": the backward weights can be negative.'
                )
        elif self.correction in _learners.WAYS:
            raise ValueError(f"correction={self.correction!r} needs an estimator.")
        given = [] if self.alpha is None else np.ravel(self.alpha).tolist()
        alphas = [check_number(alpha, "alpha", 0) for alpha in given]
        if 0 in alphas and self.correction == "backward" and self.corruption is not None:
            raise ValueError("alpha must be above 0: the backward loss is not bounded below.")
        check_number(self.tol, "tol", 0, ends="()")
        check_integer(self.max_iter, "max_iter")

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "classes_")
        refuse_gaps(X)
        if hasattr(self, "estimator_"):
            P = _learners.probabilities(self.estimator_, X, self.classes_)
            if self.temperature_ is not None:
                return _learners.cautious_log(P) / self.temperature_
            return np.log(np.maximum(P, np.finfo(float).tiny))
        X = validate_data(self, X, reset=False, **_X)
        return _softmax.scores(X, self.coef_, self.intercept_, len(self.classes_))

    def decision_function(self, X: Any) -> Array:
        """The score of each class.

        Parameters
        ----------
        X : array or sparse array
            As in ``fit``.

        Returns
        -------
        array
            A column for each class; for two classes, the log-odds of the second.
        """
        Z = self._scores(X)
        return Z[1] - Z[0] if len(Z) == 2 else Z.T

    def predict(self, X: Any) -> Array:
        """The most probable true label.

        Parameters
        ----------
        X : array or sparse array
            As in ``fit``.

        Returns
        -------
        array
            One for each sample.
        """
        best = self._scores(X).argmax(axis=0)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each true label.

        Parameters
        ----------
        X : array or sparse array
            As in ``fit``.

        Returns
        -------
        array
            Its columns follow ``classes_``.
        """
        return _softmax.softmax(self._scores(X))[1].T

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of ``predict_proba``, without underflow.

        Parameters
        ----------
        X : array or sparse array
            As in ``fit``.

        Returns
        -------
        array
            Its columns follow ``classes_``.
        """
        Z = self._scores(X)
        return (Z - _softmax.softmax(Z)[0]).T

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Plain accuracy. For observed labels use :func:`clean_accuracy_scorer`.

        It warns if ``y`` has a missing or partial label, or if the corruption makes a wrong label
        likelier than the right one.

        Parameters
        ----------
        X : array or sparse array
            As in ``fit``.
        y : sequence of labels
            The true ones.
        sample_weight : array, optional
            The weight of each sample.

        Returns
        -------
        float
            The share of the predictions that are right.
        """
        predicted = self._scores(X).argmax(axis=0)
        y = as_per_label(_flat(y), len(predicted), "y")
        refuse_missing(y, "y")
        truth = pd.Index(self.classes_, dtype=object, tupleize_cols=False).get_indexer(y)
        corruptions = as_corruptions(self.corruption_).values()
        known = {label for T in corruptions for label in (*inputs_of(T).keys, *outputs_of(T).keys)}
        if isinstance(y[0], str) not in {isinstance(label, str) for label in known}:
            raise ValueError(
                f"y has {listing(y[:1].tolist())}, but the classes are "
                f"{listing(self.classes_.tolist())}. Give labels of the same type."
            )
        if not isinstance(self.corruption, str):
            warn_if_accuracy_misleads(corruptions, y)
        weights = as_sample_weight(sample_weight, len(y))
        return float(np.average(truth == predicted, weights=weights))


def _numbers(X: Any) -> Any:
    """X as a dense or CSR array of floats, or None if it holds anything else."""
    try:
        return canonical(check_array(X, accept_sparse="csr", dtype=np.float64))
    except (TypeError, ValueError):
        return None


def _linear(numbers: Any, rows: Array, folds: Folds) -> Learner | None:
    if numbers is None:
        return None
    return Logistic(numbers, folds.weights, folds.run).learner(rows, folds)


def _estimate(
    folds: Folds, numbers: Any, wrapped: _learners.Wrapped, y: Array, sources: Any
) -> Corruptions:
    classes = wrapped.classes
    refuse_missing_label(classes.tolist(), "y", "Drop those samples, or rename the class.")
    origin, names = np.zeros(len(y), dtype=int), [None]
    if sources is not None:
        origin, names = factorized(sources, len(y), "sources")
    remedy = "Merge rare sources or classes."
    check_size(len(names) * len(classes) ** 2, "A matrix for each source", remedy, 5_000_000)
    codes = np.searchsorted(classes, y)
    labels = np.eye(len(classes))[:, codes]
    learners = [] if wrapped.estimator is None else [wrapped.learner("relabel")]
    if linear := _linear(numbers, labels, folds):
        learners = [linear, *learners, _em.trees(numbers, folds.weights, labels)]
    found = _em.noise(folds, learners, codes, origin, classes)
    axis = Axis.of(classes, len(classes), "y")
    matrices = (trusted(T.copy(), axis, axis, sampled=True) for T in found)
    return dict(zip(names, matrices, strict=True))


def _rows(values: Any) -> Any:
    """As it is if it has rows to take, and otherwise as an array."""
    return (
        values if hasattr(values, "__getitem__") or hasattr(values, "tocsr") else np.asarray(values)
    )


def _flat(y: Any) -> Any:
    return column_or_1d(y, warn=True) if getattr(y, "ndim", 1) == 2 else y


def _tightened(labels: Array) -> Array:
    """Strings as a string array, as ``np.unique`` gives them in other classifiers."""
    return labels.astype(str) if all(isinstance(label, str) for label in labels) else labels


def _with_sorted_classes(corruptions: Corruptions) -> Corruptions:
    """scikit-learn's metrics take the columns of predict_proba to be in sorted order."""
    labels: Any = classes_of(corruptions).labels
    with contextlib.suppress(TypeError):  # There are no labels, or they have no order.
        labels = sorted(labels)
    return (
        corruptions if labels is None else {s: T.restrict(labels) for s, T in corruptions.items()}
    )
