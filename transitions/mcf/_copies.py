"""Explicit corruption, of which the expected losses are the limit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import logsumexp

from lp.numerics.types import dense
from transitions.core import Run, Seed, as_generator, check_integer, check_size
from transitions.mcf._noise import Matrix, Noise, at_features, moves_zero, with_data
from transitions.mcf._problem import Problem, checked_data, checked_problem

_BATCH = 1_000_000  # entries corrupted at a time


def _stays_sparse(X: Matrix, noise: Noise) -> bool:
    return sparse.issparse(X) and not moves_zero(noise, X.shape[1]).any()


def _plain_loss(problem: Problem, copies: Matrix) -> float:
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
    return _copies(*checked_data(X, noise), n_copies, as_generator(rng))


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
    problem = checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes)
    generator = as_generator(rng)
    batch = _BATCH // _entries(problem.X, problem.noise) + 1
    total = 0.0
    with Run("explicit_loss", time_limit, progress) as run:
        for done in run.each(range(0, n_copies, batch), whole=True):
            copies = _copies(problem.X, problem.noise, min(batch, n_copies - done), generator)
            total += _plain_loss(problem, copies)
    return total / n_copies
