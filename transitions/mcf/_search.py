"""Choosing the noise and the penalty by cross-validation."""

import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils.multiclass import check_classification_targets

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    Run,
    as_samples,
    check_choice,
    check_integer,
    check_jobs,
    check_number,
    refuse_missing,
)
from transitions.learning import (
    Fold,
    Validation,
    all_or_nothing,
    as_sample_weight,
    check_classes,
    copies,
    validation_folds,
    weighted_rows,
)
from transitions.mcf._distributions import Blankout, as_noise
from transitions.mcf._estimators import LinearClassifier, MCFClassifier
from transitions.mcf._noise import Matrix, Noise
from transitions.mcf._objectives import BOUNDS, LOSSES
from transitions.mcf._training import RATES, Setting, bounds_to_try, unit_penalty


def _trial(
    model: MCFClassifier,
    scorer: Any,
    X: Matrix,
    y: Array,
    weights: Array | None,
    clock: Clock,
    setting: Setting,
    train: Array,
    test: Array,
    last: MCFClassifier | None,
) -> tuple[float, MCFClassifier]:
    """The held-out score of a setting, and its model, from which the next fit starts."""
    model = clone(model) if last is None else last
    fitted, held = (
        {} if weights is None else {"sample_weight": weights[rows]} for rows in (train, test)
    )
    model.set_params(**setting._asdict(), time_limit=clock.time_left)
    model.fit(X[train], y[train], **fitted)
    return scorer(model, X[test], y[test], **held), model


def _splits(cv: Any, X: Matrix, y: Array, groups: Any) -> list[Fold]:
    labels = np.unique(y, return_inverse=True)[1]
    if cv is None and groups is None and np.bincount(labels).min() < 5:
        if not (folds := validation_folds(np.arange(len(y)), labels)):
            raise ValueError(
                "y has 1 sample of each class, so none can be held out. Use MCFClassifier."
            )
        return folds
    if groups is not None and isinstance(cv, numbers.Integral | None):
        refuse_missing(groups := as_samples(groups, "groups"), "groups")
        if len(groups) != len(y):
            raise ValueError(
                f"groups has {len(groups)} entries: give one for each of {len(y)} rows."
            )
        groups, distinct = pd.factorize(groups)
        cv = StratifiedGroupKFold(check_integer(5 if cv is None else cv, "cv", 2))
        if len(distinct) < cv.n_splits:
            raise ValueError(
                f"groups has {len(distinct)} groups for {cv.n_splits} folds. Lower cv."
            )
    return list(check_cv(cv, y, classifier=True).split(X, y, groups))


def _candidates(values: Any, name: str) -> list[Any]:
    if isinstance(values, str) or not np.iterable(values) or not (listed := list(values)):
        raise ValueError(f"{name} must be a list with at least one entry; got {values!r}.")
    return listed


class MCFClassifierCV(LinearClassifier):
    """An :class:`MCFClassifier` chosen from a full grid, with your own candidates, folds or score.

    For each fold and noise, the penalties are tried from the largest down, each fit starting
    from the last. The best setting is then fitted to all the data. Ties go to the earlier noise
    and the larger penalty.

    Parameters
    ----------
    loss : {"logistic", "exponential", "quadratic"}, default "logistic"
        As in :class:`MCFClassifier`.
    noises : list of Noise, optional
        The candidates, of any kinds. By default, blankout with q = 0, 0.1, 0.3, ..., 0.9.
    alphas : list of float, optional
        The candidate penalties. By default each feature has a penalty in its own units, as in
        :class:`MCFClassifier`, and the candidates are its strengths 100, 10, 1, 0.1 and 0.01.
    cv : int, splitter or list of splits, optional
        As in scikit-learn. A number means that many stratified folds, which keep groups whole.
        By default there are five, and a class of one member is never held out.
    scoring : str or callable, optional
        A scikit-learn scorer; by default, accuracy. It is given the sample weights, if any.
    n_jobs : int, optional
        How many pairs of a fold and a noise to run at once. It does not change the result.
    fit_intercept : bool, default True
        As in :class:`MCFClassifier`.
    tol : float, default 1e-6
        As in :class:`MCFClassifier`.
    max_iter : int, default 5000
        As in :class:`MCFClassifier`.
    progress : bool, default True
        Show a progress bar once the search has taken two seconds.
    bound : {"auto", "multinomial", "pairwise"}, default "auto"
        As in :class:`MCFClassifier`. ``"auto"`` tries each noise under both, where they differ.
    time_limit : float, optional
        Seconds. A search that has not ended by then raises TimeoutError.

    Attributes
    ----------
    noise_ : Noise
        The chosen noise.
    alpha_ : float or array of shape (n_features,)
        The chosen penalty: one of ``alphas``, or by default a penalty for each feature.
    bound_ : str
        The chosen bound.
    best_score_ : float
        Their mean score over the folds.
    cv_results_ : pandas.DataFrame
        A row for each candidate, with the columns ``noise``, ``alpha`` (by default, the strength),
        ``bound``, ``mean_test_score``, ``std_test_score``, ``split0_test_score`` and so on.
    classes_, coef_, intercept_, n_iter_
        Those of the final :class:`MCFClassifier`.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import load_iris
    >>> noises = [tr.mcf.Gaussian(0.1), tr.mcf.Gaussian(3.0)]
    >>> model = tr.MCFClassifierCV(noises=noises, alphas=[0.1, 100], cv=3)
    >>> model = model.fit(*load_iris(return_X_y=True))
    >>> model.noise_, model.alpha_
    (Gaussian(sigma=0.1), 0.1)
    """

    def __init__(
        self,
        loss: str = "logistic",
        *,
        noises: Sequence[Noise] | None = None,
        alphas: ArrayLike | None = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        max_iter: int = 5000,
        progress: bool = True,
        bound: str = "auto",
        time_limit: float | None = None,
    ) -> None:
        self.loss = loss
        self.noises = noises
        self.alphas = alphas
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.progress = progress
        self.bound = bound
        self.time_limit = time_limit

    def _noises(self, X: Matrix) -> list[Noise]:
        if self.noises is None:
            return [Blankout(q) for q in (0.0, *RATES)]
        noises = _candidates(self.noises, "noises")
        return [self._noise_for(as_noise(noise, "Each of noises"), X) for noise in noises]

    def _penalties(self, X: Matrix, y: Array, weights: Array | None) -> tuple[list[float], Any]:
        """The strengths from the largest down, and the penalty that they multiply."""
        if self.alphas is None:
            X, _, positive = weighted_rows(X, y, weights)
            return [100.0, 10.0, 1.0, 0.1, 0.01], unit_penalty(X, positive, copies(X))
        alphas = _candidates(self.alphas, "alphas")
        return sorted({check_number(a, "Each of alphas", 0) for a in alphas}, reverse=True), 1.0

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, then fit to all the data.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features)
            The clean features.
        y : array of shape (n_samples,)
            The class labels.
        sample_weight : array of shape (n_samples,), optional
            A weight counts as that many samples.
        groups : array of shape (n_samples,), optional
            Samples of one group stay in one fold. A splitter of your own is given them.

        Returns
        -------
        self
            Fitted.
        """
        check_choice(self.loss, "loss", LOSSES)
        check_choice(self.bound, "bound", ("auto", *BOUNDS))
        check_jobs(self.n_jobs)
        X, labels = self._training_data(X, y)
        check_classification_targets(labels)
        check_classes(len(labels), (n_classes := len(np.unique(labels))))
        weights = None if sample_weight is None else as_sample_weight(sample_weight, len(labels))
        strengths, unit = self._penalties(X, labels, weights)
        paths = [
            [Setting(noise, strength * unit, bound) for strength in strengths]
            for noise in self._noises(X)
            for bound in bounds_to_try(self.bound, self.loss, n_classes, noise)
        ]
        splits = _splits(self.cv, X, labels, groups)
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(f"scoring must be one name or one callable; got {self.scoring!r}.")
        shared = {name: getattr(self, name) for name in ("fit_intercept", "tol", "max_iter")}
        model = MCFClassifier(self.loss, warm_start=True, progress=False, **shared)
        scorer = check_scoring(model, self.scoring)

        with Run("MCFClassifierCV", self.time_limit, self.progress) as run:
            trial = partial(_trial, model, scorer, X, labels, weights, run.share(1))
            search = Validation(trial, splits, None, run, self.n_jobs)
            best = search.best(*paths)
            run.require_time()
            self._tabulate(search, strengths * len(paths))
            model.set_params(**best._asdict(), time_limit=run.time_left, progress=True)
            model.fit(X, labels, weights)
        self.noise_, self.alpha_, self.bound_ = best
        self.classes_, self.n_iter_ = model.classes_, model.n_iter_
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        return self

    def _tabulate(self, search: Validation[Setting], strengths: list[float]) -> None:
        scores = np.array([one.by_fold for one in search.tried])
        if not scores.size or not np.isfinite(scores).all():
            raise ValueError(
                "scoring gave a value that is not finite. Choose cv so that each fold has "
                "every class, or another scoring."
            )
        self.cv_results_ = pd.DataFrame([one.setting for one in search.tried]).assign(
            alpha=strengths,
            mean_test_score=scores.mean(axis=1),
            std_test_score=scores.std(axis=1),
            **{f"split{i}_test_score": column for i, column in enumerate(scores.T)},
        )
        self.best_score_ = float(scores.mean(axis=1).max())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        noises = self.noises if isinstance(self.noises, Sequence) else ()
        tags.input_tags.positive_only = any(getattr(n, "nonnegative", False) for n in noises)
        return tags
