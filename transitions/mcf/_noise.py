"""What a noise must provide, and how one is applied to a dense or sparse data matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from lp.numerics.types import Array
from transitions.core import Seed, is_default_index, listing

Matrix: TypeAlias = Any  # a float array, or a CSR array without duplicate entries


@dataclass(frozen=True, kw_only=True)
class Law:
    """The definition of a noise, and the closed forms claimed for it, for :func:`verify`.

    The corrupted feature is ``value``, a function of the clean feature ``x`` and of a random
    ``t`` that has ``density`` on ``support``. Each field is a string in sympy's syntax, which
    sympy evaluates as Python code. The noise's parameters appear under their own names.

    Parameters
    ----------
    value : str
        The corrupted feature.
    density : str
        The density of ``t``, or its probability if the support is discrete.
    support : str
        ``"Reals"``, ``"Interval(a, b)"``, ``"Naturals0"`` or a finite set such as ``"{0, 1}"``.
    mean, variance, mgf : str, optional
        Closed forms to prove. The moment-generating function has the argument ``v``.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.Law(value="x + width*t", density="1/2", support="Interval(-1, 1)", mean="x").mean
    'x'
    """

    value: str
    density: str
    support: str
    mean: str | None = None
    variance: str | None = None
    mgf: str | None = None


class Noise(BaseEstimator, ABC):
    """The base class of noises, which corrupt each feature independently.

    A subclass stores its constructor's arguments under their own names, as a dataclass does,
    and writes four methods that work entry by entry, with numpy's broadcasting. A parameter
    that is a vector has one entry for each feature, and features lie along the last axis.
    ``get_params`` and ``set_params`` are inherited.

    Attributes
    ----------
    nonnegative : bool
        Set it to True in a subclass to have negative features refused.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from transitions import mcf
    >>> @dataclass
    ... class Jitter(mcf.Noise):
    ...     step: float
    ...     def mean(self, x):
    ...         return x
    ...     def variance(self, x):
    ...         return self.step**2
    ...     def log_mgf(self, v, x):
    ...         t = self.step * v
    ...         return v * x + np.logaddexp(t, -t) - np.log(2), x + self.step * np.tanh(t)
    ...     def sample(self, x, *, rng=None):
    ...         return x + self.step * np.random.default_rng(rng).choice([-1, 1], np.shape(x))
    >>> mcf.expected_loss([[1.0]], [1], [1.0], loss="quadratic", noise=Jitter(0.5))
    0.25
    """

    nonnegative: ClassVar[bool] = False

    @abstractmethod
    def mean(self, x: ArrayLike) -> Array:
        """The mean of the corrupted feature, given the clean feature ``x``.

        Parameters
        ----------
        x : array
            The clean features.

        Returns
        -------
        array
            One for each entry.
        """

    @abstractmethod
    def variance(self, x: ArrayLike) -> Array:
        """The variance of the corrupted feature, given the clean feature ``x``.

        Parameters
        ----------
        x : array
            The clean features.

        Returns
        -------
        array
            One for each entry.
        """

    @abstractmethod
    def log_mgf(self, v: ArrayLike, x: ArrayLike) -> tuple[Array, Array]:
        """log E exp(v x̃), infinite where the expectation is, and its derivative in ``v``.

        Parameters
        ----------
        v : array
            The arguments.
        x : array
            The clean features.

        Returns
        -------
        value, derivative : array
            One of each for each entry.
        """

    @abstractmethod
    def sample(self, x: ArrayLike, *, rng: Seed = None) -> Array:
        """One corrupted copy of the dense array ``x``.

        Parameters
        ----------
        x : array
            The clean features.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        array
            The corrupted features.
        """

    def law(self) -> Law:
        """The symbolic definition. Only :func:`derive` and :func:`verify` need it.

        Returns
        -------
        Law
            The definition, and any closed forms to prove.
        """
        raise ValueError(
            f"noise {type(self).__name__} has no symbolic definition. "
            "Give it a method law() that returns a transitions.mcf.Law."
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters, unless the constructor would refuse them.

        Parameters
        ----------
        **params
            New values, by name.

        Returns
        -------
        self
            This noise.
        """
        type(self)(**{name: params.get(name, old) for name, old in parameters(self).items()})
        return super().set_params(**params)


def parameters(noise: Noise) -> dict[str, Any]:
    return noise.get_params(deep=False)


def at_features(noise: Noise, features: Array) -> Noise:
    """The noise for a list of entries, of which the i-th belongs to ``features[i]``."""
    given = parameters(noise)
    vectors = {name: np.asarray(p)[features] for name, p in given.items() if np.ndim(p) == 1}
    return type(noise)(**given | vectors) if vectors else noise


def column_names(X: Any) -> list[Any] | None:
    """Those of a DataFrame, unless they are its default numbers."""
    names = getattr(X, "columns", None)
    return None if names is None or is_default_index(names) else list(names)


def by_column(values: Any, names: list[Any] | None, what: str) -> Any:
    """A Series, or the columns of a DataFrame, in the order of X's; anything else as it is.

    Columns without names are 0, 1, ..., and so is a default index. Either matches by position
    only what has other labels than those.
    """
    if not isinstance(values, pd.Series | pd.DataFrame):
        return values
    index = values.axes[-1]
    columns = range(len(index)) if names is None else names
    if (names is None or is_default_index(index)) and set(index) != set(columns):
        return values
    if not index.is_unique:
        raise ValueError(f"{what} repeats {listing(index[index.duplicated()])}. Give each once.")
    if missing := [column for column in columns if column not in index]:
        raise ValueError(
            f"{what} has nothing for the features {listing(missing)}. Index it by the columns of X."
        )
    return values.take(index.get_indexer(columns), axis=values.ndim - 1)


def for_data(noise: Noise, X: Matrix, names: Any = None) -> Noise:
    """A copy of the noise, checked against ``X``, whose columns may have ``names``."""
    given = parameters(noise)
    for name, value in given.items():
        if np.ndim(value) == 0:
            continue
        if np.shape(value) != (X.shape[1],):
            raise ValueError(
                f"noise has {name} of shape {np.shape(value)}, but X has {X.shape[1]} features. "
                "Give one number, or one for each feature."
            )
        given[name] = np.array(by_column(value, names, f"The {name} of noise"))
    if noise.nonnegative and X.min() < 0:
        i, j = divmod(int(X.argmin()), X.shape[1])
        raise ValueError(
            f"Negative values in data: X has {X[i, j]:g} in row {i}, column {j}, and "
            f"{type(noise).__name__} noise needs features of at least 0. Use another noise."
        )
    return type(noise)(**given)


def with_data(X: Matrix, data: Array) -> Matrix:
    """Other values in the places where a sparse X has its own."""
    return sparse.csr_array((data, X.indices, X.indptr), shape=X.shape)


def moves_zero(noise: Noise, n_features: int) -> Array:
    """For each feature, whether the noise can make something of a 0."""
    zero = np.zeros(n_features)
    return (noise.mean(zero) + zero != 0) | (noise.variance(zero) != 0)


def moment(noise: Noise, name: str, X: Matrix) -> tuple[Matrix, Array]:
    """Each entry's "mean" or "variance", as a matrix as sparse as X plus a row to add to it."""
    zero = np.zeros(X.shape[1])
    if not sparse.issparse(X):
        return np.broadcast_to(getattr(noise, name)(X), X.shape), zero
    row = getattr(noise, name)(zero) + zero
    stored = getattr(at_features(noise, X.indices), name)(X.data)
    return with_data(X, stored - row[X.indices]), row
