"""The classifier and the regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from lp.numerics.lbfgs import minimise
from lp.numerics.types import Array, dense
from transitions.core import Run, check_choice, check_flag, check_integer, check_number
from transitions.learning import Solver, all_or_nothing, as_sample_weight, check_classes, fit_linear
from transitions.mcf._base import LinearClassifier, LinearModel
from transitions.mcf._distributions import as_noise
from transitions.mcf._noise import Matrix, Noise, at_features
from transitions.mcf._objectives import BOUNDS, LOSSES, class_codes, objective
from transitions.mcf._quadratic import Quadratic


class _OneNoise(LinearModel):
    """An estimator that is given its noise and its penalty."""

    noise: Noise | None
    alpha: float
    fit_intercept: bool
    tol: float
    max_iter: int

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the default noise can be set too, as in ``noise__q``.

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

    def _prepare(self, X: Matrix, y: Array, sample_weight: Any) -> tuple[Matrix, Array, Array]:
        """Set ``noise_``, and drop the rows of weight 0."""
        self.noise_ = self._noise_for(as_noise(self.noise), X)
        weights = as_sample_weight(sample_weight, len(y))
        used = weights > 0
        return (X, y, weights) if used.all() else (X[used], y[used], weights[used])

    def _settings(self) -> tuple[float, bool, float, int]:
        fit_intercept = check_flag(self.fit_intercept, "fit_intercept")
        alpha, tol = check_number(self.alpha, "alpha", 0), check_number(self.tol, "tol", 0)
        return alpha, fit_intercept, tol, check_integer(self.max_iter, "max_iter")

    def _fit(self, X: Matrix, width: int, solver: Solver, run: Run) -> None:
        # A noise that shifts zeros gives an empty column something to learn.
        fit = fit_linear(X, width, solver, self.noise_.mean(np.zeros(X.shape[1])) != 0)
        self.coef_, self.intercept_, self.n_iter_ = fit.coef, fit.intercept, fit.iterations
        fit.warn_unless_converged(self, timed_out=not run.time_left)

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
        By default, ``Blankout(0.5)``.
    alpha : float, default 1
        The penalty, at least 0. scikit-learn's ``C`` is 1 / (2 alpha).
    fit_intercept : bool, default True
        Whether to add a constant to the scores.
    tol : float, default 1e-8
        Stop once five steps together lower the objective by less than this fraction of it.
        For the quadratic loss, the relative residual of conjugate gradients, if they are used.
    max_iter : int, default 5000
        The most steps of L-BFGS, or of conjugate gradients for the quadratic loss.
    warm_start : bool, default False
        Start L-BFGS from the last fit, if that is better than starting from zero.
    bound : {"multinomial", "pairwise"}, default "multinomial"
        Jensen's bound for the logistic loss with three or more classes. ``"pairwise"`` is taken
        on differences of scores, so the noise that all classes share cancels.
    time_limit : float, optional
        Seconds, checked between steps. Then the weights so far are kept, with a warning.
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
        A copy of the noise that was used.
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
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 5000,
        warm_start: bool = False,
        bound: str = "multinomial",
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
        check_choice(self.bound, "bound", BOUNDS)
        alpha, fit_intercept, tol, max_iter = self._settings()
        X, labels = self._training_data(X, y)
        check_classification_targets(labels)
        X, labels, weights = self._prepare(X, labels, sample_weight)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class of positive weight, {classes.tolist()[0]!r}: "
                "at least two classes are needed."
            )
        check_classes(len(numbers), len(classes))
        codes = class_codes(self.loss, len(classes))
        shape = codes.shape[1], X.shape[1]
        warm = check_flag(self.warm_start, "warm_start") and hasattr(self, "coef_")

        def solve(X: Matrix, columns: Array) -> tuple[Array, int, bool]:
            noise = at_features(self.noise_, columns)
            if self.loss == "quadratic":
                quadratic = Quadratic(X, codes[numbers], noise, weights)
                return quadratic.minimise(alpha, fit_intercept, tol, max_iter, run)
            function = objective(self.loss, X, numbers, len(classes), noise, weights, self.bound)
            function.alpha, function.fit_intercept = alpha, fit_intercept
            starts = [np.zeros((len(columns) + 1, shape[0]))]
            if warm and self.coef_.shape == shape:
                starts.append(np.vstack([self.coef_.T[columns], self.intercept_ * fit_intercept]))
            theta, n_iter, converged = minimise(function, starts, max_iter, gain=tol, clock=run)
            if len(classes) > 2:
                theta[-1] -= theta[-1].mean()  # A common shift changes nothing.
            return theta, n_iter, converged

        with Run("MCFClassifier", self.time_limit, self.progress) as run:
            self._fit(X, shape[0], solve, run)
        self.classes_ = classes
        return self


class MCFRegressor(RegressorMixin, _OneNoise):
    """Least squares as if on infinitely many corrupted copies of the data.

    It minimises the expected sum of squared errors + ``alpha`` ‖W‖², which is ridge regression
    with the noise's summed variance added to each feature's penalty.

    Parameters
    ----------
    noise : Noise, optional
        By default, ``Blankout(0.5)``.
    alpha : float, default 1
        The penalty, at least 0, as in scikit-learn's ``Ridge``.
    fit_intercept : bool, default True
        Whether to add a constant, which is neither corrupted nor penalised.
    tol : float, default 1e-8
        The relative residual of conjugate gradients, which solve problems too large to factorise.
    max_iter : int, default 5000
        The most conjugate-gradient steps.
    time_limit : float, optional
        Seconds, checked between steps. Then the weights so far are kept, with a warning.
    progress : bool, default True
        Count the steps on stderr once the fit has taken two seconds.

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
        The weights.
    intercept_ : float or array of shape (n_targets,)
        The intercepts.
    noise_ : Noise
        A copy of the noise that was used.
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
        alpha: float = 1.0,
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
        settings = self._settings()
        X, Y = self._training_data(X, y, multi_output=True, y_numeric=True)
        X, Y, weights = self._prepare(X, dense(Y), sample_weight)
        targets = Y.reshape(len(Y), -1).astype(float)

        def solve(X: Matrix, columns: Array) -> tuple[Array, int, bool]:
            noise = at_features(self.noise_, columns)
            return Quadratic(X, targets, noise, weights).minimise(*settings, run)

        with Run("MCFRegressor", self.time_limit, self.progress) as run:
            self._fit(X, targets.shape[1], solve, run)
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
