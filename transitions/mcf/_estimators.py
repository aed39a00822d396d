"""The classifier and the regressor, and what they share with the search."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lp.numerics.types import Array, dense
from transitions.core import Run, check_choice, check_flag, check_integer, check_number
from transitions.learning import (
    LinearFit,
    all_or_nothing,
    canonical,
    check_classes,
    refuse_gaps,
    weighted_rows,
)
from transitions.mcf._distributions import as_noise, check_level
from transitions.mcf._noise import Matrix, Noise, by_column, column_names, for_data
from transitions.mcf._objectives import BOUNDS, LOSSES
from transitions.mcf._training import Setting, Training

_LARGEST = 1e100  # of a feature, whose square must be summed without overflow


class LinearModel(BaseEstimator):
    """Linear scores of dense or sparse features."""

    coef_: Array
    intercept_: Any

    def _training_data(self, X: Any, y: Any, **options: Any) -> tuple[Matrix, Matrix]:
        refuse_gaps(X, y)
        self._columns = column_names(X)  # feature_names_in_ has only those that are strings.
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, **options)
        X = canonical(X)
        if (size := abs(X.data if sparse.issparse(X) else X).max(initial=0)) > _LARGEST:
            raise ValueError(f"X has an entry of size {size:g}, past {_LARGEST:g}. Rescale it.")
        return X, y

    def _noise_for(self, noise: Noise, X: Matrix) -> Noise:
        return for_data(noise, X, self._columns)

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self, "coef_")
        refuse_gaps(X)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        return X @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _is_logistic(model: Any) -> bool:
    if model.loss != "logistic":
        raise AttributeError(f'Probabilities need loss="logistic"; got {model.loss!r}.')
    return True


class LinearClassifier(ClassifierMixin, LinearModel):
    """Predictions from fitted weights."""

    classes_: Array

    def decision_function(self, X: Any) -> Array:
        """The score of each class on the features as given; of the second, if there are two.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes) or (n_samples,)
            The scores.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _class_scores(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples,)
            The labels.
        """
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    @available_if(_is_logistic)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of :meth:`predict_proba`.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes)
            A row for each sample.
        """
        return log_softmax(self._class_scores(X), axis=1)

    @available_if(_is_logistic)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``. Logistic loss only.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array of shape (n_samples, n_classes)
            A row for each sample.
        """
        return np.exp(self.predict_log_proba(X))


class _OneNoise(LinearModel):
    """An estimator with one noise and one penalty, which it chooses unless they are given."""

    noise: Noise | None
    alpha: Any
    fit_intercept: bool
    tol: float
    max_iter: int
    time_limit: float | None
    progress: bool

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Without a noise, ``noise__q`` sets the rate of a ``Blankout``.

        Parameters
        ----------
        **params
            New values, by name.

        Returns
        -------
        self
            This estimator.
        """
        if params.get("noise", self.noise) is None and any(p.startswith("noise__") for p in params):
            params["noise"] = as_noise(None)
        return super().set_params(**params)

    def _train(
        self, loss: str, X: Matrix, y: Array, n_classes: int, weights: Array, bound: str, warm: bool
    ) -> Setting:
        """Choose what was not given, and set the attributes that the estimators share."""
        noise = None if self.noise is None else self._noise_for(as_noise(self.noise), X)
        alpha = self._penalty(X)
        stop = check_number(self.tol, "tol", 0), check_integer(self.max_iter, "max_iter")
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        start = LinearFit(self.coef_, self.intercept_, 0, True) if warm else None
        with Run(type(self).__name__, self.time_limit, self.progress) as run:
            training = Training(loss, X, y, n_classes, weights, fit_intercept, *stop, run)
            with Run("Validating", run.time_left / 2, self.progress) as search:
                setting = training.choose(noise, alpha, bound, search)
            fit = training.fit(setting, start)
        self.noise_, self.alpha_ = setting.noise, setting.alpha
        self.coef_, self.intercept_, self.n_iter_ = fit.coef, fit.intercept, fit.iterations
        fit.warn_unless_converged(self, timed_out=not run.time_left)
        return setting

    def _penalty(self, X: Matrix) -> float | Array | None:
        """``alpha`` as a number or as one for each feature; None if it is to be chosen."""
        if isinstance(self.alpha, str):
            if self.alpha != "auto":
                raise ValueError(f'alpha must be "auto" or at least 0; got {self.alpha!r}.')
            return None
        check_level(self.alpha, "alpha")
        if np.ndim(self.alpha) == 0:
            return float(self.alpha)
        if len(self.alpha) != X.shape[1]:
            raise ValueError(
                f"alpha has {len(self.alpha)} entries, but X has {X.shape[1]} features. "
                "Give one number, or one for each feature."
            )
        return np.array(by_column(self.alpha, self._columns, "alpha"), dtype=float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = getattr(self.noise, "nonnegative", False)
        return tags


class MCFClassifier(LinearClassifier, _OneNoise):
    """A linear classifier trained as if on infinitely many corrupted copies of the data.

    It minimises :func:`~transitions.mcf.expected_loss` + ``alpha`` ‖W‖². The intercept is
    neither corrupted nor penalised, and sparse data stays sparse.

    Parameters
    ----------
    loss : {"logistic", "exponential", "quadratic"}, default "logistic"
        For the logistic loss, Jensen's upper bound on the expectation is minimised.
    noise : Noise, optional
        By default, validation chooses between no noise and ``Blankout(q)`` for q = 0.1, 0.3, 0.5,
        0.7 and 0.9.
    alpha : "auto", float or array of shape (n_features,), default "auto"
        The penalty, at least 0. scikit-learn's ``C`` is 1 / (2 alpha). ``"auto"``
        gives each feature a penalty in its own units, whose strength is chosen with the noise.
        Beside a given noise that is not zero, the strength is 1 and there is no search.
    fit_intercept : bool, default True
        Whether to add a constant to the scores.
    tol : float, default 1e-8
        Stop once five steps together lower the objective by less than this fraction of it.
        For the quadratic loss, the relative residual of conjugate gradients, if they are used.
    max_iter : int, default 5000
        The most steps of L-BFGS, or of conjugate gradients for the quadratic loss.
    warm_start : bool, default False
        Start L-BFGS from the last fit, if that is better than starting from zero.
    bound : {"auto", "multinomial", "pairwise"}, default "auto"
        Jensen's bound for the logistic loss with three or more classes. ``"pairwise"`` is taken
        on differences of scores, so the noise that all classes share cancels. Neither is
        always the better, and ``"auto"`` chooses by validation.
    time_limit : float, optional
        Seconds, checked between steps. Then the weights so far are kept, with a warning.
        Validation may take half of the time.
    progress : bool, default True
        Count the steps on stderr once the fit has taken two seconds.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels that have positive weight, sorted.
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
        The weights.
    intercept_ : array of shape (1,) or (n_classes,)
        The intercepts.
    noise_ : Noise
        The noise that was used, given or chosen. No noise is ``Blankout(0.0)``.
    alpha_ : float or array of shape (n_features,)
        The penalty that was used. Give it back as ``alpha`` to refit without a search.
    bound_ : str
        The bound that was used.
    n_iter_ : int
        The steps taken.

    Examples
    --------
    >>> import transitions as tr
    >>> counts = [[3, 0, 1], [2, 1, 0], [0, 2, 1], [0, 3, 0]]
    >>> model = tr.MCFClassifier(noise=tr.mcf.Poisson()).fit(counts, ["a", "a", "b", "b"])
    >>> model.predict([[1, 0, 0], [0, 4, 2]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        loss: str = "logistic",
        noise: Noise | None = None,
        alpha: Any = "auto",
        *,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 5000,
        warm_start: bool = False,
        bound: str = "auto",
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.loss = loss
        self.noise = noise
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.bound = bound
        self.time_limit = time_limit
        self.progress = progress

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The clean features.
        y : array of shape (n_samples,)
            The class labels.
        sample_weight : array of shape (n_samples,), optional
            A weight counts as that many samples.

        Returns
        -------
        self
            Fitted.
        """
        check_choice(self.loss, "loss", LOSSES)
        check_choice(self.bound, "bound", ("auto", *BOUNDS))
        warm = check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_")
        X, labels = self._training_data(X, y)
        check_classification_targets(labels)
        X, labels, weights = weighted_rows(X, labels, sample_weight)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class of positive weight, {classes.tolist()[0]!r}: "
                "at least two classes are needed."
            )
        check_classes(len(numbers), len(classes))
        setting = self._train(self.loss, X, numbers, len(classes), weights, self.bound, warm)
        self.classes_, self.bound_ = classes, setting.bound
        return self


class MCFRegressor(RegressorMixin, _OneNoise):
    """Least squares as if on infinitely many corrupted copies of the data.

    It minimises the expected sum of squared errors + ``alpha`` ‖W‖², which is ridge regression
    with the noise's summed variance added to each feature's penalty.

    Parameters
    ----------
    noise : Noise, optional
        By default, validation chooses between no noise and ``Blankout(q)`` for q = 0.1, 0.3, 0.5,
        0.7 and 0.9.
    alpha : "auto", float or array of shape (n_features,), default "auto"
        The penalty, at least 0, as in scikit-learn's ``Ridge``. ``"auto"``
        gives each feature a penalty in its own units, whose strength is chosen with the noise.
        Beside a given noise that is not zero, the strength is 1 and there is no search.
    fit_intercept : bool, default True
        Whether to add a constant, which is neither corrupted nor penalised.
    tol : float, default 1e-8
        The relative residual of conjugate gradients, which solve problems too large to factorise.
    max_iter : int, default 5000
        The most conjugate-gradient steps.
    time_limit : float, optional
        Seconds, checked between steps. Then the weights so far are kept, with a warning.
        Validation may take half of the time.
    progress : bool, default True
        Count the steps on stderr once the fit has taken two seconds.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
        The weights.
    intercept_ : float or array of shape (n_targets,)
        The intercepts.
    noise_ : Noise
        The noise that was used, given or chosen. No noise is ``Blankout(0.0)``.
    alpha_ : float or array of shape (n_features,)
        The penalty that was used. Give it back as ``alpha`` to refit without a search.
    n_iter_ : int
        The steps taken; 1 for a direct solution.

    Examples
    --------
    >>> import transitions as tr
    >>> model = tr.MCFRegressor(tr.mcf.Gaussian(1.0), alpha=0).fit([[-1], [1]], [-2, 2])
    >>> model.coef_.round(6)
    array([1.])
    """

    def __init__(
        self,
        noise: Noise | None = None,
        alpha: Any = "auto",
        *,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 5000,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.noise = noise
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.progress = progress

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The clean features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        sample_weight : array of shape (n_samples,), optional
            A weight counts as that many samples.

        Returns
        -------
        self
            Fitted.
        """
        X, Y = self._training_data(X, y, multi_output=True, y_numeric=True)
        X, Y, weights = weighted_rows(X, dense(Y), sample_weight)
        targets = Y.reshape(len(Y), -1).astype(float)
        self._train("quadratic", X, targets, 0, weights, "auto", warm=False)
        if Y.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])
        return self

    def predict(self, X: Any) -> Array:
        """The predicted targets, from the features as given.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The features, which are not corrupted.

        Returns
        -------
        array
            With as many columns as ``y`` had.
        """
        return self._scores(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
