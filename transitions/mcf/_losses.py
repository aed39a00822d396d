"""The expected losses as functions, and the explicit corruption of which they are the limit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import logsumexp
from sklearn.utils import check_array

from lp.numerics.types import Array, dense
from transitions.core import (
    Run,
    Seed,
    as_generator,
    check_choice,
    check_integer,
    check_size,
    listing,
    refuse_masked,
)
from transitions.learning import canonical, refuse_gaps, weighted_rows
from transitions.mcf._distributions import as_noise
from transitions.mcf._noise import (
    Matrix,
    Noise,
    at_features,
    by_column,
    column_names,
    for_data,
    moves_zero,
    with_data,
)
from transitions.mcf._objectives import BOUNDS, LOSSES, class_codes, objective
from transitions.mcf._quadratic import Quadratic

_BATCH = 1_000_000  # entries corrupted at a time


def _checked_data(X: Any, noise: Noise | None) -> tuple[Matrix, Noise]:
    refuse_gaps(X)
    names = column_names(X)
    X = canonical(check_array(X, accept_sparse="csr", dtype=float, input_name="X"))
    return X, for_data(as_noise(noise), X, names)


def _finite(values: ArrayLike, name: str) -> Array:
    refuse_masked(values, name)
    return check_array(np.atleast_1d(values), ensure_2d=False, dtype=float, input_name=name)


def _class_numbers(y: Array, classes: ArrayLike | None, n_classes: int) -> Array:
    if y.ndim != 1 or pd.isna(y).any():
        raise ValueError("y must be a vector of class labels with none missing.")
    if classes is None:
        classes = np.unique(y)
        if len(classes) < n_classes:
            classes = [-1, 1] if n_classes == 2 and classes[0] == -1 else range(n_classes)
    index = pd.Index(np.asarray(classes).tolist())
    if len(index) != n_classes or not index.is_unique:
        raise ValueError(
            f"coef is for {n_classes} classes, but the classes are {listing(index)}. Give coef a "
            'row for each (one row for two), or use loss="squared_error" for real targets.'
        )
    numbers = index.get_indexer(y.tolist())
    if (numbers < 0).any():
        raise ValueError(
            f"y has {listing(dict.fromkeys(y[numbers < 0].tolist()))}, but the classes are "
            f"{listing(index)}. Pass classes, in the order of the rows of coef."
        )
    return numbers


@dataclass(frozen=True)
class _LossArguments:
    """Checked arguments, without the rows of weight 0."""

    loss: str
    X: Matrix
    y: Array  # class numbers, or real targets as columns
    n_classes: int
    noise: Noise
    weights: Array
    theta: Array

    @property
    def targets(self) -> Array:
        return self.y if self.y.ndim == 2 else class_codes(self.loss, self.n_classes)[self.y]

    def expected(self, bound: str) -> tuple[float, Array]:
        check_choice(bound, "bound", BOUNDS)
        if self.loss in ("quadratic", "squared_error"):
            return Quadratic(self.X, self.targets, self.noise, self.weights)(self.theta)
        function = objective(
            self.loss, self.X, self.y, self.n_classes, self.noise, self.weights, bound
        )
        point = function(self.theta)
        return point.value, point.gradient


def _checked_problem(
    X: Any, y: Any, coef: Any, intercept: Any, loss: str, noise: Any, weights: Any, classes: Any
) -> _LossArguments:
    check_choice(loss, "loss", (*LOSSES, "squared_error"))
    refuse_gaps(X, y)
    coef = by_column(coef, column_names(X), "coef")
    X, noise = _checked_data(X, noise)
    n, D = X.shape
    W, b, y = np.atleast_2d(_finite(coef, "coef")).T, _finite(intercept, "intercept"), np.asarray(y)
    J = W.shape[1]
    if len(W) != D:
        raise ValueError(f"coef has shape {np.shape(coef)}, but needs a column for each of {D}.")
    if b.shape not in ((1,), (J,)):
        raise ValueError(f"intercept has shape {b.shape}: give one number, or {J} as coef has.")
    if y.shape[:1] != (n,):
        raise ValueError(f"y has shape {y.shape}, but needs an entry for each of {n} rows of X.")
    if loss == "squared_error":
        y = _finite(y, "y").reshape(n, -1)
        if y.shape[1] != J:
            raise ValueError(f"y has {y.shape[1]} targets: coef needs as many rows, not {J}.")
    elif J == 2:
        raise ValueError("coef has two rows, but two classes share one: that of the second class.")
    else:
        y = _class_numbers(y, classes, max(J, 2))
    X, y, weights = weighted_rows(X, y, weights)
    theta = np.vstack([W, np.broadcast_to(b, J)])
    return _LossArguments(loss, X, y, max(J, 2), noise, weights, theta)


def expected_loss(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    loss: str = "logistic",
    noise: Noise | None = None,
    sample_weight: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    bound: str = "multinomial",
) -> float:
    """The loss of a linear model, summed over the samples and averaged over the noise.

    For the logistic loss, which has no closed form, this is Jensen's upper bound. The
    estimators minimise this function plus ``alpha * (coef**2).sum()``.

    Parameters
    ----------
    X : array or sparse array of shape (n_samples, n_features)
        The clean features.
    y : array of shape (n_samples,)
        Class labels. For ``"squared_error"``, real targets, with a column for each row of coef.
    coef : array of shape (n_features,) or (n_rows, n_features)
        One row for two classes, which scores the second; otherwise a row for each class.
    intercept : float or array of shape (n_rows,), default 0
        It is not corrupted.
    loss : {"logistic", "exponential", "quadratic", "squared_error"}, default "logistic"
        The first three are :class:`MCFClassifier`'s, and the last is :class:`MCFRegressor`'s.
    noise : Noise, optional
        By default, ``Blankout(0.5)``.
    sample_weight : array of shape (n_samples,), optional
        By default, ones.
    classes : array, optional
        The labels, in the order of coef. By default those in ``y``, sorted; if some are absent
        there, −1 and 1, or 0, 1, 2 and so on.
    bound : {"multinomial", "pairwise"}, default "multinomial"
        For the logistic loss with three or more classes, as in :class:`MCFClassifier`.

    Returns
    -------
    float
        Infinite outside the domain of the noise's moment-generating function, or on overflow.

    Examples
    --------
    >>> from transitions import mcf
    >>> X, y, coef = [[1, 0], [1, 2]], [1, -1], [1, -1]
    >>> mcf.expected_loss(X, y, coef, loss="quadratic", noise=mcf.Poisson())
    4.0
    """
    return _checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes).expected(
        bound
    )[0]


def expected_loss_gradient(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    loss: str = "logistic",
    noise: Noise | None = None,
    sample_weight: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    bound: str = "multinomial",
) -> tuple[Array, Array]:
    """The gradient of :func:`expected_loss`.

    Parameters
    ----------
    X, y, coef, intercept : array
        As in :func:`expected_loss`.
    loss, noise, sample_weight, classes, bound : optional
        As there.

    Returns
    -------
    coef_gradient : array
        In the shape of ``coef``, with the features in the order of ``X``.
    intercept_gradient : array of shape (n_rows,)
        One entry for each row of ``coef``.

    Examples
    --------
    >>> from transitions import mcf
    >>> X, y, coef = [[1, 0], [1, 2]], [1, -1], [1, -1]
    >>> mcf.expected_loss_gradient(X, y, coef, loss="quadratic", noise=mcf.Poisson())
    (array([ 4., -4.]), array([0.]))
    """
    problem = _checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes)
    value, gradient = problem.expected(bound)
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        raise ValueError(
            f"The expected loss has no finite gradient at coef, whose largest entry is "
            f"{abs(problem.theta[:-1]).max():g} in size. Use a smaller coef or less noise."
        )
    return gradient[:-1].T.reshape(np.shape(coef)), gradient[-1]


def _stays_sparse(X: Matrix, noise: Noise) -> bool:
    return sparse.issparse(X) and not moves_zero(noise, X.shape[1]).any()


def _plain_loss(problem: _LossArguments, copies: Matrix) -> float:
    """The ordinary loss, summed over stacked copies of the data."""
    Y = problem.targets
    scores = (copies @ problem.theta[:-1] + problem.theta[-1]).reshape(-1, *Y.shape)
    if problem.loss == "exponential":
        with np.errstate(over="ignore"):
            costs = np.exp(-np.vecdot(scores, Y))
    elif problem.loss != "logistic":
        costs = ((scores - Y) ** 2).sum(axis=-1)
    elif problem.n_classes == 2:
        costs = np.logaddexp(0, -np.vecdot(scores, Y))
    else:
        costs = logsumexp(scores, axis=-1) - np.vecdot(scores, Y > 0)
    return float(costs.sum(axis=0) @ problem.weights)


def _entries(X: Matrix, noise: Noise) -> int:
    """How many entries a corrupted copy holds, at most."""
    return max(X.nnz, X.shape[0]) if _stays_sparse(X, noise) else X.shape[0] * X.shape[1]


def _copies(X: Matrix, noise: Noise, n_copies: int, rng: Seed) -> Matrix:
    check_size(n_copies * _entries(X, noise), "The corrupted data", "Use fewer rows or copies.")
    if _stays_sparse(X, noise):
        X = X[np.tile(np.arange(X.shape[0]), n_copies)]
        X = with_data(X, at_features(noise, X.indices).sample(X.data, rng=rng))
        X.eliminate_zeros()
        return X
    return noise.sample(np.tile(dense(X), (n_copies, 1)), rng=rng)


def corrupt(X: Any, noise: Noise, *, n_copies: int = 1, rng: Seed = None) -> Any:
    """Corrupted copies of the data, stacked. Their labels are ``np.tile(y, n_copies)``.

    Parameters
    ----------
    X : array or sparse array of shape (n_samples, n_features)
        The clean features.
    noise : Noise
        What corrupts them.
    n_copies : int, default 1
        The result may hold up to 100 million entries.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Returns
    -------
    array of shape (n_copies * n_samples, n_features)
        Sparse if ``X`` is and the noise leaves zeros alone, as blankout and Poisson do.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.corrupt([[1, 2, 3]], mcf.Blankout(0.5), n_copies=2, rng=0)
    array([[2., 0., 0.],
           [0., 4., 6.]])
    """
    n_copies = check_integer(n_copies, "n_copies")
    return _copies(*_checked_data(X, noise), n_copies, as_generator(rng))


def explicit_loss(
    X: Any,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    n_copies: int,
    loss: str = "logistic",
    noise: Noise | None = None,
    sample_weight: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> float:
    """The ordinary summed loss, averaged over ``n_copies`` corrupted copies of the data.

    As the copies grow in number it tends to :func:`expected_loss`; for the logistic loss, to a
    limit below that bound.

    Parameters
    ----------
    X, y, coef, intercept : array
        As in :func:`expected_loss`.
    n_copies : int
        They are drawn a few at a time, so memory does not grow with their number.
    loss, noise, sample_weight, classes : optional
        As in :func:`expected_loss`.
    rng : int or numpy.random.Generator, optional
        The source of randomness.
    time_limit : float, optional
        Seconds, after which it raises TimeoutError.
    progress : bool, default True
        Show a progress bar once the work has taken two seconds.

    Returns
    -------
    float
        The mean over the copies.

    Examples
    --------
    >>> from transitions import mcf
    >>> X, y, coef = [[1, 0], [1, 2]], [1, -1], [1, -1]
    >>> options = dict(loss="quadratic", noise=mcf.Poisson())
    >>> round(mcf.explicit_loss(X, y, coef, n_copies=100_000, rng=0, **options), 1)
    4.0
    """
    n_copies = check_integer(n_copies, "n_copies")
    problem = _checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes)
    generator = as_generator(rng)
    batch = _BATCH // _entries(problem.X, problem.noise) + 1
    total = 0.0
    with Run("explicit_loss", time_limit, progress) as run:
        for done in run.each(range(0, n_copies, batch), whole=True):
            copies = _copies(problem.X, problem.noise, min(batch, n_copies - done), generator)
            total += _plain_loss(problem, copies)
    return total / n_copies
