"""The mean classifier as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from lp.types import Array, dense
from transitions.core import (
    AccuracyWarning,
    TransitionLike,
    all_or_nothing,
    as_sample_weight,
    as_samples,
    as_transition,
    canonical,
    check_choice,
    check_jobs,
    listing,
    warn,
    warn_if_accuracy_misleads,
)
from transitions.mean._compression import Compression, compress
from transitions.mean._kernel import DENSE_ONLY, Kernel, Rows
from transitions.mean._rule import ROUNDING, Rule, class_weights
from transitions.mean._sample import Sample, array_checks, joined
from transitions.mean._threshold import with_thresholds
from transitions.mean._width import chosen_width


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
    gamma : float, "scale", "auto", "loo" or list of float
        The kernel's coefficient; ``"scale"`` and ``"auto"`` are as in ``SVC``. ``"loo"`` searches
        a wide range, and a list searches its entries, for the best leave-one-out accuracy. Search
        when you can: ``"scale"`` is often too wide for this classifier.
    degree : int
        Of the polynomial kernel.
    coef0 : float
        The constant of the polynomial and sigmoid kernels.
    class_weight : dict, "balanced" or None
        A factor on each class's score. ``"balanced"`` gives all classes the same total weight.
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

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted. With a corruption, its inputs.
    class_prior_ : ndarray of shape (n_classes,)
        The weighted share of each class, corrected for the corruption.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class's score.
    gamma_ : float or None
        The coefficient in use, if the kernel has one.
    gamma_scores_ : Series or None
        The leave-one-out accuracy of each candidate, if there was a search.
    intercept_ : ndarray of shape (n_problems,)
        Of each binary problem, in the order of :meth:`binary_scores`.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(1000, noise=0.1, random_state=0)
    >>> noisy = tr.channels.symmetric(2, 0.3).sample(y, rng=0)
    >>> model = tr.MeanClassifier(gamma="loo").fit(X[:800], noisy[:800])
    >>> model.score(X[800:], y[800:]) > 0.95
    True
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        gamma: Any = "scale",
        *,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        fit_threshold: bool = False,
        multi_class: str = "ovr",
        corruption: TransitionLike = None,
        n_jobs: int | None = None,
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel not in DENSE_ONLY
        tags.input_tags.positive_only = self.kernel in DENSE_ONLY
        tags.input_tags.pairwise = self.kernel == "precomputed"
        # A plane through the origin cannot part every pair of clusters.
        tags.classifier_tags.poor_score = self.kernel == "linear" and not self.fit_threshold
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_sample")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse ``X``, or to its Gram matrix if the kernel is precomputed."""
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
        if not isinstance(self.fit_threshold, bool | np.bool_):
            raise ValueError(f"fit_threshold must be True or False; got {self.fit_threshold!r}.")
        return Kernel.of(self.kernel, self.degree, self.coef0)

    def _checked(self, X: Any, *, reset: bool) -> Rows:
        if not reset:
            check_is_fitted(self)
        kernel = self.kernel if reset else self._kernel.function
        return canonical(validate_data(self, X, reset=reset, **array_checks(kernel)))

    def _extensible(self) -> Sample:
        """The sample, if more can be added to it."""
        if self._compressed:
            raise ValueError("A compressed model cannot grow. Merge or add data, then compress.")
        if (
            self._kernel.function in ("linear", "precomputed")
            and self._kernel.function != self.kernel
        ):
            raise ValueError(f"kernel was {self._kernel.function!r} and kept no data. Call fit.")
        return self._sample

    def _learn(
        self, kernel: Kernel, sample: Sample, gram: Rows = None, closed: bool | None = None
    ) -> Self:
        """Derive the model from its sample."""
        prior = sample.masses / sample.total
        factors = class_weights(self.class_weight, sample.classes, prior)
        if isinstance(self.class_weight, str) and (negative := prior < -ROUNDING).any():
            warn(
                f"The corrected share of {listing(sample.classes[negative].tolist())} is negative, "
                "so balancing gives it no weight. Add data, or check the corruption.",
                AccuracyWarning,
            )
        scale = sparse.diags_array(factors / sample.total, format="csr")
        kernel, gamma_scores = chosen_width(kernel, self.gamma, sample, self.class_weight)
        kept = sample.collapsed() if kernel.function == "linear" else sample
        coefficients, rule = kept.targets @ scale, Rule.of(len(prior), self.multi_class)
        if self.fit_threshold:
            X = sample.points if gram is None else gram
            rule = with_thresholds(rule, kernel, sample, X, factors, self.n_jobs)

        self._kernel, self._sample, self._coefficients = kernel, kept, coefficients
        self._rule, self._compressed = rule, False
        self._closed: bool = self._closed if closed is None else closed
        self.classes_, self.class_prior_, self.class_weight_ = sample.classes, prior, factors
        self.gamma_, self.gamma_scores_ = kernel.gamma, gamma_scores
        self.intercept_ = rule.intercepts
        return self

    def _class_scores(self, X: Rows) -> Array:
        return self._kernel.sums(self._sample.points, self._coefficients, X, self.n_jobs)

    def binary_scores(self, X: Any) -> Array:
        """The score of each binary problem, of shape (n_samples, n_problems).

        Two classes make one problem. Otherwise ``"ovr"`` has one for each class, and ``"ovo"`` has
        the pairs (0, 1), (0, 2), ..., (1, 2), ..., where a positive score favours the second.
        """
        g = self._class_scores(self._checked(X, reset=False))
        return self._rule.binary_scores(g)

    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes, positive for the second; otherwise a column for each class.

        Under ``"ovo"`` a column counts the pairs that the class wins, with a fraction for ties.
        """
        g = self._class_scores(self._checked(X, reset=False))
        return self._rule.decision(g)

    def predict(self, X: Any) -> Array:
        """The class of each row. An exact tie goes to the first."""
        g = self._class_scores(self._checked(X, reset=False))
        return self.classes_[self._rule.winners(g)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Plain accuracy, which warns if it would mislead on the corruption's observed labels.

        For those, use :func:`transitions.labels.clean_accuracy_scorer`.
        """
        predicted = self.predict(X)
        if self.corruption is None:
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        y = as_samples(y, "y").astype(object)
        check_consistent_length(y, predicted)
        warn_if_accuracy_misleads([as_transition(self.corruption, "corruption")], y)
        return float(np.average(y == predicted, weights=as_sample_weight(sample_weight, len(y))))

    def compress(
        self, *, size: int | None = None, error: float | None = None, gram: Any = None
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
        """
        check_is_fitted(self)
        return compress(self, size, error, gram)

    def _terms(self, name: str, *, linear: bool) -> Sample:
        check_is_fitted(self)
        if (self._kernel.function == "linear") != linear:
            raise AttributeError(
                f"{name} exists only {'with' if linear else 'without'} kernel='linear'."
            )
        return self._sample

    @property
    def coef_(self) -> Array:
        """The weight vector of each binary problem, as rows. Linear kernel only."""
        sums = self._terms("coef_", linear=True).points
        return self._rule.contrasts @ (self._coefficients.T @ sums)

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
        return dense(self._rule.contrasts @ self._coefficients.T)
