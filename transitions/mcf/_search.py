"""Choosing the noise and the penalty by cross-validation."""

import itertools
import numbers
from collections.abc import Sequence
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
from transitions.learning import all_or_nothing, as_sample_weight, check_classes
from transitions.mcf._base import LinearClassifier
from transitions.mcf._distributions import Blankout, as_noise
from transitions.mcf._estimators import MCFClassifier
from transitions.mcf._noise import Matrix, Noise
from transitions.mcf._objectives import BOUNDS, LOSSES


def _path(
    model: MCFClassifier,
    alphas: list[float],
    scorer: Any,
    X: Matrix,
    y: Array,
    weights: Array | None,
    split: tuple[Array, Array],
    clock: Clock,
) -> list[float]:
    """The held-out score at each penalty, while there is time. Each fit starts from the last."""
    train, test = (
        ((X[rows], y[rows]), {} if weights is None else {"sample_weight": weights[rows]})
        for rows in split
    )
    scores = []
    for alpha in alphas:
        if clock.time_left:
            model.set_params(alpha=alpha, time_limit=clock.time_left).fit(*train[0], **train[1])
            scores.append(scorer(model, *test[0], **test[1]))
    return scores


def _splits(cv: Any, X: Matrix, y: Array, groups: Any) -> list[tuple[Array, Array]]:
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
    """An :class:`MCFClassifier` whose noise and penalty are chosen by cross-validation.

    For each fold and noise, the penalties are tried from the largest down, each fit starting
    from the last. The best pair is then fitted to all the data. Ties go to the earlier noise
    and the larger penalty.

    Parameters
    ----------
    loss : {"logistic", "exponential", "quadratic"}, default "logistic"
        As in :class:`MCFClassifier`.
    noises : list of Noise, optional
        The candidates, of any kinds. By default, blankout with q = 0, 0.3, 0.5, 0.7 and 0.9.
    alphas : list of float, default (0.01, 0.1, 1, 10, 100)
        The candidate penalties.
    cv : int, splitter or list of splits, default 5
        As in scikit-learn. A number means that many stratified folds, which keep groups whole.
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
    bound : {"multinomial", "pairwise"}, default "multinomial"
        As in :class:`MCFClassifier`.
    time_limit : float, optional
        Seconds. A search that has not ended by then raises TimeoutError.

    Attributes
    ----------
    noise_ : Noise
        The chosen noise.
    alpha_ : float
        The chosen penalty.
    best_score_ : float
        Their mean score over the folds.
    cv_results_ : pandas.DataFrame
        A row for each pair, with the columns ``noise``, ``alpha``, ``mean_test_score``,
        ``std_test_score``, ``split0_test_score`` and so on.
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
        alphas: ArrayLike = (0.01, 0.1, 1.0, 10.0, 100.0),
        cv: Any = 5,
        scoring: Any = None,
        n_jobs: int | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        max_iter: int = 5000,
        progress: bool = True,
        bound: str = "multinomial",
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

    def _grid(self, X: Matrix) -> tuple[list[Noise], list[float]]:
        default = [Blankout(q) for q in (0.0, 0.3, 0.5, 0.7, 0.9)]
        noises = default if self.noises is None else _candidates(self.noises, "noises")
        alphas = _candidates(self.alphas, "alphas")
        return (
            [self._noise_for(as_noise(noise, "Each of noises"), X) for noise in noises],
            sorted({check_number(alpha, "Each of alphas", 0) for alpha in alphas}, reverse=True),
        )

    def _model(self, noise: Noise) -> MCFClassifier:
        shared = {x: getattr(self, x) for x in ("fit_intercept", "tol", "max_iter", "bound")}
        return MCFClassifier(self.loss, clone(noise), warm_start=True, progress=False, **shared)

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
        check_choice(self.bound, "bound", BOUNDS)
        check_jobs(self.n_jobs)
        X, labels = self._training_data(X, y)
        check_classification_targets(labels)
        check_classes(len(labels), len(np.unique(labels)))
        weights = None if sample_weight is None else as_sample_weight(sample_weight, len(labels))
        noises, alphas = self._grid(X)
        splits = _splits(self.cv, X, labels, groups)
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError(f"scoring must be one name or one callable; got {self.scoring!r}.")
        scorer = check_scoring(self._model(noises[0]), self.scoring)

        with Run("MCFClassifierCV", self.time_limit, self.progress) as run:
            jobs = [
                (self._model(noise), alphas, scorer, X, labels, weights, split, run.share(1))
                for noise, split in itertools.product(noises, splits)
            ]
            paths = list(run.map(_path, jobs, self.n_jobs))
            run.require_time()
            self._choose(noises, alphas, np.reshape(paths, (len(noises), len(splits), -1)))
            model = self._model(self.noise_).set_params(
                alpha=self.alpha_, time_limit=run.time_left, progress=True
            )
            model.fit(X, labels, weights)
        self.classes_, self.n_iter_ = model.classes_, model.n_iter_
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        return self

    def _choose(self, noises: list[Noise], alphas: list[float], scores: Array) -> None:
        """Keep the best pair, given the scores by noise, fold and penalty."""
        scores = scores.swapaxes(1, 2).reshape(-1, scores.shape[1])  # a row for each pair
        if not np.isfinite(scores).all():
            raise ValueError(
                "scoring gave a value that is not finite. Choose cv so that each fold has "
                "every class, or another scoring."
            )

        pairs, means = list(itertools.product(noises, alphas)), scores.mean(axis=1)
        self.cv_results_ = pd.DataFrame(pairs, columns=["noise", "alpha"]).assign(
            mean_test_score=means,
            std_test_score=scores.std(axis=1),
            **{f"split{i}_test_score": column for i, column in enumerate(scores.T)},
        )
        best = int(np.isclose(means, means.max(), rtol=1e-12, atol=0).argmax())
        (self.noise_, self.alpha_), self.best_score_ = pairs[best], float(means[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        noises = self.noises if isinstance(self.noises, Sequence) else ()
        tags.input_tags.positive_only = any(getattr(n, "nonnegative", False) for n in noises)
        return tags
