"""The named models."""

import math
from typing import Any

import numpy as np
import pandas as pd

from transitions.core import check_integer, check_number, read_table
from transitions.models._family import interval
from transitions.models._linear import LinearNormal
from transitions.models._model import Model, model_of
from transitions.models._named import (
    SCALES,
    Binomial,
    Gamma,
    LaplaceLocation,
    NormalLocation,
    PoissonCount,
    exact_scale,
)


def binomial(n: int, parameters: Any = (0, 1)) -> Model:
    """The number of successes in ``n`` trials that each succeed with probability θ.

    Parameters
    ----------
    n : int
        The number of trials.
    parameters : (low, high)
        The interval of θ, within [0, 1].

    Returns
    -------
    Model
        Its deficiencies are proved.

    Examples
    --------
    >>> import transitions as tr
    >>> d = tr.deficiency(tr.models.binomial(5), tr.models.binomial(6), tol=1e-6)
    >>> round(d.value, 5)
    0.08039
    """
    check_number(n := check_integer(n, "n", 0), "n", 0, 2**53)
    return model_of(Binomial(n, interval(parameters, (0, 1))))


def poisson(exposure: float, parameters: Any) -> Model:
    """A Poisson count with mean ``exposure`` · θ.

    Parameters
    ----------
    exposure : float
        Positive.
    parameters : (low, high)
        The interval of the rate θ, with ``low`` at least 0.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    return model_of(
        PoissonCount(*exact_scale(exposure, "exposure"), interval(parameters, (0, math.inf)))
    )


def normal(sigma: float, parameters: Any) -> Model:
    """θ plus normal noise.

    Parameters
    ----------
    sigma : float
        The standard deviation.
    parameters : (low, high)
        The interval of θ. Against another normal model its ends may be infinite.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    scale, is_rational = exact_scale(sigma, "sigma")
    return model_of(NormalLocation(scale**-2, is_rational, interval(parameters)))


def laplace(scale: float, parameters: Any) -> Model:
    """θ plus Laplace noise.

    Parameters
    ----------
    scale : float
        The mean size of the noise.
    parameters : (low, high)
        The interval of θ. Against another Laplace model its ends may be infinite.

    Returns
    -------
    Model
        Its deficiencies are proved.
    """
    exact, is_rational = exact_scale(scale, "scale")
    return model_of(LaplaceLocation(1 / exact, is_rational, interval(parameters)))


def exponential(parameters: Any) -> Model:
    """A waiting time with rate θ, and so with mean 1/θ.

    Parameters
    ----------
    parameters : (low, high)
        The interval of θ, with ``low`` above 0.

    Returns
    -------
    Model
        Its deficiencies are proved.

    Examples
    --------
    >>> import transitions as tr
    >>> lifetime = tr.models.exponential((1, 2))
    >>> round(tr.deficiency(lifetime.censor(high=1), lifetime).value, 3)
    0.025
    """
    return model_of(Gamma(1, interval(parameters, (SCALES[0], math.inf))))


def linear_normal(design: Any, sigma: float = 1) -> Model:
    """The observations Xθ plus independent normal noise, for every vector θ.

    The deficiency between two of them compares two experimental designs, in closed form.

    Parameters
    ----------
    design : array or DataFrame, shape (observations, coefficients)
        X. Labelled columns match by label. The entries are taken as exact, so columns count as
        collinear only if they are exactly so.
    sigma : float
        The standard deviation of the noise, which is known.

    Returns
    -------
    Model
        To compare with another of its kind, in the worst case.

    Examples
    --------
    >>> import transitions as tr
    >>> spread = tr.models.linear_normal([[1, -1], [1, 0], [1, 0], [1, 1]])
    >>> ends = tr.models.linear_normal([[1, -1], [1, -1], [1, 1], [1, 1]])
    >>> round(tr.deficiency(spread, ends).value, 6), tr.dominates(ends, spread)
    (0.166064, True)
    """
    if isinstance(design, pd.DataFrame):  # Rows may share a label, and dummies are booleans.
        design = design.reset_index(drop=True).astype(
            dict.fromkeys(design.select_dtypes(bool), int)
        )
    table = read_table(design, "design")
    table.refuse(np.abs(table.values) > SCALES[1], "rescale its column")
    scale, is_rational = exact_scale(sigma, "sigma")
    exact = np.array(table.values) if table.rationals is None else table.rationals.astype(object)
    is_rational &= table.rationals is not None
    return model_of(LinearNormal(exact, table.columns, scale**2, is_rational))
