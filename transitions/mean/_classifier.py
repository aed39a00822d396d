"""The mean classifier as a scikit-learn estimator, and one model from those of separate shards."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from lp.numerics.types import Array, dense
from transitions.core import (
    AccuracyWarning,
    Run,
    TransitionLike,
    as_samples,
    as_transition,
    check_choice,
    check_flag,
    check_jobs,
    listing,
    warn,
)
from transitions.learning import (
    all_or_nothing,
    as_sample_weight,
    refuse_gaps,
    warn_if_accuracy_misleads,
)
from transitions.mean._compression import Compression, compress
from transitions.mean._kernel import DENSE_ONLY, Kernel, Rows
from transitions.mean._rule import ROUNDING, Rule, Scorer, class_weights, with_thresholds
from transitions.mean._sample import Sample, checked_rows, joined
from transitions.mean._width import choose

_FEATURES = ("n_features_in_", "feature_names_in_")


class MeanClassifier(ClassifierMixin, BaseEstimator):
    """Classify by the sign of f(x) = (1/n) Σ y_i K(x_i, x), with labels y_i = ±1.

    f minimises the mean unhinged loss 1 − y f(x) plus ½‖f‖², and needs no solver. Flipping labels
    with probability ρ < ½ multiplies its expectation by 1 − 2ρ, so no expected sign changes. With
    more classes, each has the score g_c(x) = (1/n) Σ_{y_i = c} K(x_i, x), and the largest wins.

    Parameters
    ----------
    kernel : str or callable
        A name from :func:`sklearn.metrics.pairwise.kernel_metrics`, ``"precomputed"``, or a
        function of two matrices that returns the kernel between their rows.
    gamma : float, "scale", "auto", "loo" or list of float, optional
        The kernel's coefficient; ``"scale"`` and ``"auto"`` are as in ``SVC``. ``"loo"`` searches
        a wide range, and a list searches its entries, for the best leave-one-out accuracy. The
        default searches that range on X as it is and rescaled (see ``scaling_``). For the
        polynomial and sigmoid kernels, which have no width, it is ``"scale"``.
    degree : int
        Of the polynomial kernel.
    coef0 : float
        The constant of the polynomial and sigmoid kernels.
    class_weight : "auto", "balanced", dict or None
        A factor on each class's score. ``"balanced"`` gives all classes the same total weight.
        ``"auto"`` lets a search for ``gamma`` choose between that and None. Under the cosine,
        polynomial, sigmoid and additive chi-squared kernels with no ``gamma``, it balances if that
        is clearly more accurate. Otherwise, and with ``fit_threshold``, it is None.
    fit_threshold : bool
        Give each binary problem the intercept of least weighted error on the training data,
        where no row votes for its own label.
    multi_class : "ovr" or "ovo"
        The binary problems: each class against the rest, or each pair. The predictions differ
        only with ``fit_threshold``, where ``"ovo"`` alone stays immune to symmetric noise.
    corruption : Transition or None
        The known channel from true to observed labels. Each label is replaced by its column of
        the reconstruction, which makes the scores unbiased for those of the true labels.
    n_jobs : int or None
        Threads that share the blocks of a prediction.
    time_limit : float or None
        Seconds for each call, after which it raises TimeoutError.
    progress : bool
        Show a progress bar once a call has taken two seconds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted. With a corruption, its inputs.
    class_prior_ : ndarray of shape (n_classes,)
        The weighted share of each class, corrected for the corruption.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class's score.
    balanced_ : bool
        Whether the classes were balanced, on request or by the search.
    gamma_ : float or None
        The coefficient in use, if the kernel has one.
    gamma_scores_ : Series or None
        The leave-one-out accuracy of each candidate, if there was a search, under the scaling and
        class weights that won it.
    scaling_ : None, "columns" or "rows"
        What the default chose to do to X inside the kernel: nothing, divide each column by its
        spread, or give each row length 1. With any other ``gamma`` it is None.
    scale_ : ndarray of shape (n_features,) or None
        Those spreads, if ``scaling_`` is ``"columns"``. A constant column is ignored, and has inf.
    intercept_ : ndarray of shape (n_problems,)
        Of each binary problem, in the order of :meth:`binary_scores`.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> noisy = tr.channels.symmetric(2, 0.3).sample(y, rng=0)
    >>> model = tr.MeanClassifier().fit(X[:800], noisy[:800])
    >>> model.score(X[800:], y[800:]) > 0.95
    True
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        gamma: Any = None,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = "auto",
        fit_threshold: bool = False,
        multi_class: str = "ovr",
        corruption: TransitionLike = None,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.fit_threshold = fit_threshold
        self.multi_class = multi_class
        self.corruption = corruption
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel not in DENSE_ONLY
        tags.input_tags.positive_only = self.kernel in DENSE_ONLY
        tags.input_tags.pairwise = self.kernel == "precomputed"
        # A plane through the origin cannot part every pair of clusters.
        tags.classifier_tags.poor_score = self.kernel == "linear" and not self.fit_threshold
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take the mean of each class.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            For a precomputed kernel, the Gram matrix.
        y : array of shape (n_samples,)
            The observed labels.
        sample_weight : array of shape (n_samples,), optional
            The weights of the mean.

        Returns
        -------
        self
            Fitted.
        """
        return self._start(X, y, sample_weight, None)

    def _can_grow(self) -> bool:
        if self.kernel == "precomputed":
            raise AttributeError("A precomputed kernel cannot be extended. Give a callable.")
        if self.kernel == "linear" and self.fit_threshold:
            raise AttributeError(
                "kernel='linear' keeps no data to refit its threshold on. Use fit_threshold=False, "
                "or the same kernel with its data: kernel='poly', degree=1, gamma=1."
            )
        return True

    @available_if(_can_grow)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, and become the model that one fit on all the rows so far would give.

        A batch may bring new classes, unless the first call listed them all in ``classes``. The
        width and the thresholds are found again on all the rows at each call.

        Parameters
        ----------
        X, y : array
            As in :meth:`fit`.
        classes : array, optional
            All the labels that will occur.
        sample_weight : array of shape (n_samples,), optional
            The weights of the mean.

        Returns
        -------
        self
            Fitted.
        """
        if not self.__sklearn_is_fitted__():
            return self._start(X, y, sample_weight, classes)
        kernel, past = self._unfitted_kernel(), self._extensible()
        if classes is None and self._closed:
            classes = self.classes_
        X = self._checked(X, reset=False)
        batch = Sample.of(kernel, X, y, sample_weight, self.corruption, classes)
        return self._learn(kernel, joined([past, batch]))

    @all_or_nothing
    def _start(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        kernel, X = self._unfitted_kernel(), self._checked(X, reset=True)
        sample = Sample.of(kernel, X, y, sample_weight, self.corruption, classes)
        if sample.points is X and self.kernel != "linear":
            sample = replace(sample, points=X.copy())
        gram = sample.queries(X) if self.kernel == "precomputed" else None
        return self._learn(kernel, sample, gram, closed=classes is not None)

    def _unfitted_kernel(self) -> Kernel:
        check_jobs(self.n_jobs)
        check_choice(self.multi_class, "multi_class", ("ovr", "ovo"))
        check_flag(self.fit_threshold, "fit_threshold")
        return Kernel.of(self.kernel, self.degree, self.coef0)

    def _checked(self, X: Any, *, reset: bool) -> Rows:
        if not reset:
            check_is_fitted(self)
        kernel = self.kernel if reset else self._scorer.kernel.function
        return checked_rows(self, X, kernel, reset=reset)

    def _extensible(self) -> Sample:
        """The sample, if more can be added to it."""
        if self._scorer.compressed:
            raise ValueError("A compressed model cannot grow. Merge or add data, then compress.")
        fitted = self._scorer.kernel.function
        if fitted in ("linear", "precomputed") and fitted != self.kernel:
            raise ValueError(f"kernel was {fitted!r} and kept no data. Call fit.")
        return self._scorer.sample

    def _learn(
        self, kernel: Kernel, sample: Sample, gram: Rows = None, closed: bool | None = None
    ) -> Self:
        """Derive the model from its sample."""
        prior = sample.masses / sample.total
        negative, options = prior < -ROUNDING, [self.class_weight]
        if isinstance(self.class_weight, str) and self.class_weight == "auto":
            # Thresholds already move the balance, and to where the error is least.
            options = [None] if self.fit_threshold or negative.any() else [None, "balanced"]
        rule = Rule.of(len(prior), self.multi_class)
        with Run("MeanClassifier", self.time_limit, self.progress) as run:
            kernel, class_weight, gamma_scores = choose(kernel, self.gamma, sample, options, run)
            factors = class_weights(class_weight, sample.classes, prior)
            if self.fit_threshold:
                X = sample.points if gram is None else gram
                rule = with_thresholds(rule, kernel, sample, X, factors, self.n_jobs, run)
        if class_weight == "balanced" and negative.any():
            warn(
                f"The corrected share of {listing(sample.classes[negative].tolist())} is negative, "
                "so balancing gives it no weight. Add data, or check the corruption.",
                AccuracyWarning,
            )

        scale = sparse.diags_array(factors / sample.total, format="csr")
        kept = sample.collapsed() if kernel.function == "linear" else sample
        self._scorer = Scorer(kernel, kept, kept.targets @ scale, rule)
        self._closed: bool = self._closed if closed is None else closed
        self.classes_, self.class_prior_, self.class_weight_ = sample.classes, prior, factors
        self.gamma_, self.gamma_scores_ = kernel.gamma, gamma_scores
        self.scaling_, self.scale_ = kernel.scaling, kernel.units
        self.balanced_, self.intercept_ = class_weight == "balanced", rule.intercepts
        return self

    def _class_scores(self, X: Any) -> Array:
        X = self._checked(X, reset=False)
        with Run("MeanClassifier", self.time_limit, self.progress) as run:
            return self._scorer.class_scores(X, self.n_jobs, run)

    def binary_scores(self, X: Any) -> Array:
        """The score of each binary problem.

        Two classes make one problem. Otherwise ``"ovr"`` has one for each class, and ``"ovo"`` has
        the pairs (0, 1), (0, 2), ..., (1, 2), ..., where a positive score favours the second.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            For a precomputed kernel, its values against the training rows.

        Returns
        -------
        array of shape (n_samples, n_problems)
            With the intercepts added.
        """
        g = self._class_scores(X)
        return self._scorer.rule.binary_scores(g)

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes, positive for the second; otherwise a column for each class.

        Under ``"ovo"`` a column counts the pairs that the class wins, with a fraction for ties.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            For a precomputed kernel, its values against the training rows.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
            The scores.
        """
        g = self._class_scores(X)
        return self._scorer.rule.decision(g)

    def predict(self, X: Any) -> Array:
        """The class of each row. An exact tie goes to the first.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            For a precomputed kernel, its values against the training rows.

        Returns
        -------
        array of shape (n_samples,)
            The labels.
        """
        g = self._class_scores(X)
        return self.classes_[self._scorer.rule.winners(g)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Plain accuracy, which warns if it would mislead on the corruption's observed labels.

        For those, use :func:`transitions.labels.clean_accuracy_scorer`.

        Parameters
        ----------
        X, y : array
            Rows as in :meth:`predict`, and their true labels.
        sample_weight : array of shape (n_samples,), optional
            The weights of the mean.

        Returns
        -------
        float
            The share of right predictions.
        """
        refuse_gaps(X, y)
        predicted = self.predict(X)
        weights = as_sample_weight(sample_weight, len(predicted))
        if self.corruption is None:
            return float(accuracy_score(y, predicted, sample_weight=weights))
        y = as_samples(y, "y").astype(object)
        check_consistent_length(y, predicted)
        warn_if_accuracy_misleads([as_transition(self.corruption, "corruption")], y)
        return float(np.average(y == predicted, weights=weights))

    def compress(
        self,
        *,
        size: int | None = None,
        error: float | None = None,
        gram: Any = None,
        time_limit: float | None = None,
        progress: bool | None = None,
    ) -> Compression:
        """Approximate this model by herding, on fewer points. It is left as it is.

        Parameters
        ----------
        size : int, optional
            The number of picks, and so the most points kept.
        error : float, optional
            Instead of a size: pick until the error in the kernel's norm is at most this. If that
            takes as many picks as there are points, all are kept and the error is 0.
        gram : array-like, optional
            The matrix given to ``fit``, if the kernel is precomputed.
        time_limit : float, optional
            Seconds. Then the picks so far are kept, with a warning; before the first, it raises
            TimeoutError. By default the model's own limit.
        progress : bool, optional
            Whether a long run shows a bar. By default as the model does.

        Returns
        -------
        Compression
            The smaller ``model``, and its ``error``.
        """
        check_is_fitted(self)
        time_limit = self.time_limit if time_limit is None else time_limit
        with Run("compress", time_limit, self.progress if progress is None else progress) as run:
            return compress(self._scorer, self._with, size, error, gram, self.n_jobs, run)

    def _with(self, scorer: Scorer) -> Self:
        model = copy.copy(self)
        model._scorer = scorer
        return model

    def _terms(self, name: str, *, linear: bool) -> Sample:
        check_is_fitted(self)
        if (self._scorer.kernel.function == "linear") != linear:
            raise AttributeError(
                f"{name} exists only {'with' if linear else 'without'} kernel='linear'."
            )
        return self._scorer.sample

    @property
    def coef_(self) -> Array:
        """The weight vector of each binary problem, as rows. Linear kernel only."""
        sums = self._terms("coef_", linear=True).points
        return self._scorer.rule.contrasts @ (self._scorer.coefficients.T @ sums)

    @property
    def support_(self) -> Array:
        """The positions of the training rows that are kept. The linear kernel keeps none."""
        return self._terms("support_", linear=False).rows

    @property
    def support_vectors_(self) -> Rows:
        """The training rows that are kept; for a precomputed kernel, their positions."""
        return self._terms("support_vectors_", linear=False).points

    @property
    def dual_coef_(self) -> Array:
        """The coefficient of each kept row in each binary problem, as (n_problems, n_kept)."""
        self._terms("dual_coef_", linear=False)
        return dense(self._scorer.rule.contrasts @ self._scorer.coefficients.T)


def _agree(name: str, first: MeanClassifier, other: MeanClassifier) -> bool:
    a, b = getattr(first, name, None), getattr(other, name, None)
    if name == "corruption" and a is not None and b is not None:
        return as_transition(a, name) == as_transition(b, name)
    if callable(a) and callable(b):
        # A function that comes back from another process is a new object, so compare its values.
        few = first._scorer.sample.points[:16]
        ours, theirs = (model._scorer.kernel(few, few) for model in (first, other))
        return np.allclose(ours, theirs, rtol=1e-9, atol=0)
    return np.asarray(a).tolist() == np.asarray(b).tolist()


def merge(models: Iterable[MeanClassifier]) -> MeanClassifier:
    """Combine models fitted on separate shards into the one that a fit on all the rows gives.

    The models must have the same parameters and features, and are left as they are. A shard may
    lack classes. Class weights, the width and the thresholds are found again on the whole.

    Parameters
    ----------
    models : list of MeanClassifier
        Fitted, and not compressed.

    Returns
    -------
    MeanClassifier
        A new model, with the parameters of the first.

    Examples
    --------
    >>> import transitions as tr
    >>> left = tr.MeanClassifier(kernel="linear").fit([[-1.0], [-3.0]], ["a", "a"])
    >>> right = tr.MeanClassifier(kernel="linear").fit([[2.0], [4.0]], ["b", "b"])
    >>> tr.mean.merge([left, right]).coef_
    array([[2.5]])
    """
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, MeanClassifier) for model in models):
        raise ValueError("models must be a non-empty list of fitted MeanClassifiers.")
    first = models[0]
    for i, model in enumerate(models):
        check_is_fitted(model)
        for name in [*_FEATURES, *first.get_params(deep=False)]:
            if name not in ("n_jobs", "time_limit", "progress") and not _agree(name, first, model):
                a, b = getattr(first, name, None), getattr(model, name, None)
                raise ValueError(
                    f"models[{i}] has {name}={b!r}, but models[0] has {a!r}. Fit the shards alike."
                )
    try:
        first._can_grow()
    except AttributeError as reason:
        raise ValueError(f"These models cannot be merged. {reason}") from None
    merged = clone(first)
    for name in vars(first).keys() & _FEATURES:
        setattr(merged, name, getattr(first, name))
    sample = joined([model._extensible() for model in models])
    return merged._learn(merged._unfitted_kernel(), sample, closed=False)
