"""The expected losses and their gradients, as functions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lp.numerics.types import Array
from transitions.mcf._noise import Noise
from transitions.mcf._problem import checked_problem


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
    return checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes).expected(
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
    problem = checked_problem(X, y, coef, intercept, loss, noise, sample_weight, classes)
    value, gradient = problem.expected(bound)
    if not (np.isfinite(value) and np.isfinite(gradient).all()):
        raise ValueError(
            f"The expected loss has no finite gradient at coef, whose largest entry is "
            f"{abs(problem.theta[:-1]).max():g} in size. Use a smaller coef or less noise."
        )
    return gradient[:-1].T.reshape(np.shape(coef)), gradient[-1]
