"""What the scikit-learn estimators share and scikit-learn has no public helper for."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy import sparse

from lp.numerics.types import Array
from transitions.core import refuse_masked

_Fit = TypeVar("_Fit", bound=Callable[..., Any])


def all_or_nothing(fit: _Fit) -> _Fit:
    """Leave the estimator as it was if ``fit`` fails: reading X already records its columns."""

    @functools.wraps(fit)
    def guarded(self: Any, *arguments: Any, **options: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *arguments, **options)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(_Fit, guarded)


def refuse_gaps(X: Any, y: Any = None) -> None:
    """Call this before scikit-learn's checks, which drop a mask and make NaN the text "nan"."""
    refuse_masked(X, "X")
    refuse_masked(y, "y")
    text = isinstance(y, list | tuple) and any(isinstance(label, str) for label in y)
    if text and (gaps := pd.Series(y, dtype=object).isna()).any():
        raise ValueError(f"y[{gaps.argmax()}] is missing (NaN). Drop it, or give it a label.")


def canonical(X: Any) -> Any:
    """A sparse X as a CSR array without repeated entries, which noises and norms would misread."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X, copy=not X.has_canonical_format)
    X.sum_duplicates()
    return X


def as_sample_weight(sample_weight: Any, n_samples: int) -> Array:
    """One finite, non-negative weight for each sample, not all zero; ones by default."""
    refuse_masked(sample_weight, "sample_weight")
    weights = np.array(1.0 if sample_weight is None else sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but ({n_samples},) is needed.")
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        i = np.argmax(bad)
        raise ValueError(
            f"sample_weight[{i}] is {weights[i]}: weights must be finite and at least 0."
        )
    if not weights.any():
        raise ValueError("sample_weight is all zero: at least one weight must be non-zero.")
    return weights


def weighted_rows(X: Any, y: Array, sample_weight: Any) -> tuple[Any, Array, Array]:
    """The rows of positive weight, and their weights."""
    weights = as_sample_weight(sample_weight, len(y))
    used = weights > 0
    return (X, y, weights) if used.all() else (X[used], y[used], weights[used])
