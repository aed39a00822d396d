"""Features for the mean classifier, learned without labels.

A large kernel matrix is known only by its products, each of which costs a pass over every kernel
value, for one vector or for a hundred. So ARPACK, which takes one at a time, is too slow, and
scipy's LOBPCG gives up when its residuals lose rank, as they do for smooth kernels. ``_leading``
is the block Lanczos method with restarts, around LAPACK.
"""

from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lp.numerics.types import Array, Linear
from transitions.core import (
    MAX_ENTRIES,
    AccuracyWarning,
    Run,
    check_integer,
    check_jobs,
    check_size,
    warn,
)
from transitions.learning import all_or_nothing
from transitions.mean._kernel import DENSE_ONLY, Kernel, Rows, double, finite, not_definite
from transitions.mean._rule import ROUNDING
from transitions.mean._sample import Sample, checked_rows
from transitions.mean._width import fixed_width

_MOST_HELD = 3000  # rows of a kernel matrix, which then takes 72 MB
_SINGLE = 1e-6  # A user's Gram matrix may have been rounded to single precision.
_TOLERANCE = 1e-3  # of a residual, relative to the last eigenvalue wanted
_MOST_PASSES = 60


class MeanFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The few kernel features that cost the mean classifier least, whatever the labels.

    They are the top r eigenvectors of the uncentred second moment of Φ(x). For any labels of the
    sample with mean square at most 1, they raise the least unhinged risk over ‖f‖ ≤ 1 by at most
    the root of the next eigenvalue. No other r directions guarantee less. Follow them with
    ``MeanClassifier("linear")``.

    Parameters
    ----------
    n_features : int
        Their number, r. Any past the rank of the kernel matrix are 0.
    kernel : str or callable
        As in :class:`~transitions.MeanClassifier`, and positive semi-definite.
    gamma : float, "scale" or "auto"
        The kernel's coefficient.
    degree, coef0, n_jobs, time_limit, progress : optional
        As in :class:`~transitions.MeanClassifier`.

    Attributes
    ----------
    gap_bound_ : float
        The most that the features cost on any labelling of the training sample.
    proved_ : bool
        True up to 3,000 rows. Past that no kernel matrix is held, and the bound rests on an
        iteration from a random start having missed no larger eigenvalue.
    eigenvalues_ : ndarray of shape (n_features + 1,)
        From the largest down. The root of entry j is the bound for the first j features.
    gamma_ : float or None
        The coefficient in use, if the kernel has one.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(500, noise=0.1, random_state=0)
    >>> features = tr.mean.MeanFeatures(20, gamma=2).fit(X)
    >>> features.transform(X).shape, round(features.gap_bound_, 2)
    ((500, 20), 0.03)
    """

    def __init__(
        self,
        n_features: int = 100,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        *,
        degree: int = 3,
        coef0: float = 0.0,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: bool = True,
    ) -> None:
        self.n_features = n_features
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel not in DENSE_ONLY
        tags.input_tags.positive_only = self.kernel in DENSE_ONLY
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the features.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features_in_)
            For a precomputed kernel, the Gram matrix.
        y : optional
            It is not used.
        sample_weight : array of shape (n_samples,), optional
            The weights of the risk that is bounded.

        Returns
        -------
        self
            Fitted.
        """
        r = check_integer(self.n_features, "n_features")
        check_jobs(self.n_jobs)
        kernel = Kernel.of(self.kernel, self.degree, self.coef0)
        kernel.require_norm()
        X = checked_rows(self, X, self.kernel, reset=True)
        n, what = X.shape[0], f"Finding {r:,} features of {X.shape[0]:,} rows"
        check_size(
            n * _basis_size(r), what, "Lower n_features, or fit on fewer rows.", MAX_ENTRIES // 2
        )
        sample = Sample.of(kernel, X, np.zeros(n), sample_weight, None)
        kernel, X = fixed_width(kernel, self.gamma, sample), sample.queries(X)
        root = np.sqrt(sample.weights / sample.total)[:, None]
        count, self.proved_ = min(r + 1, len(root)), len(root) <= _MOST_HELD

        with Run("MeanFeatures", self.time_limit, self.progress) as run:
            if self.proved_:
                (values, U), slack = _held(kernel, sample.points, X, root, count, run), 0.0
            else:
                values, U, slack = self._in_blocks(kernel, sample.points, X, root, count, run)

        values, U = np.pad(values.clip(0), (0, r + 1 - count)), U[:, :r]
        rank = int(np.sum(values[:r] > ROUNDING * values[0]))  # Past it, rounding rules.
        U = U[:, :rank]
        signs = np.sign(U[abs(U / root).argmax(axis=0), np.arange(rank)])
        coefficients = np.pad(root * U * signs / np.sqrt(values[:rank]), ((0, 0), (0, r - rank)))
        self._terms = _terms(kernel, sample.points.copy(), coefficients)
        self._kernel, self._n_features_out = kernel, r
        self.eigenvalues_, self.gamma_ = values, kernel.gamma
        self.gap_bound_ = float(np.sqrt(values[rank] + slack + 1e-14 * values[0]))
        return self

    def _in_blocks(
        self, kernel: Kernel, points: Rows, X: Rows, root: Array, count: int, run: Run
    ) -> tuple[Array, Array, float]:
        """The eigenpairs, and how far the last eigenvalue may be from its estimate."""

        def product(V: Array) -> Array:
            return root * kernel.sums(*_terms(kernel, points, root * V), X, self.n_jobs, run)

        values, U, residuals, converged = _leading(product, len(root), count)
        if values[-1] < -_SINGLE * abs(values[0]):
            raise not_definite()
        if converged:
            return values, U, float(residuals[-1])
        # Each feature keeps at least its estimate, so the rest of the trace bounds the loss.
        warn("The eigenvalues did not settle, so gap_bound_ is looser than usual.", AccuracyWarning)
        trace = root[:, 0] ** 2 @ kernel.diagonal(points, X)
        return values, U, max(float(trace - values.sum()), 0.0)

    def transform(self, X: Any) -> Array:
        """The features of new rows.

        Parameters
        ----------
        X : array or sparse array of shape (n_samples, n_features_in_)
            For a precomputed kernel, its values against the training rows.

        Returns
        -------
        array of shape (n_samples, n_features)
            The coordinates of Φ(x) along the eigenvectors.
        """
        check_is_fitted(self, "gap_bound_")
        X = checked_rows(self, X, self._kernel.function, reset=False)
        with Run("MeanFeatures", self.time_limit, self.progress) as run:
            return self._kernel.sums(*self._terms, X, self.n_jobs, run)


def _terms(kernel: Kernel, points: Rows, coefficients: Array) -> tuple[Rows, Array]:
    """Points and coefficients with the same sums; fewer, if the kernel is linear and X tall."""
    if kernel.function == "linear" and points.shape[1] < points.shape[0]:
        return (double(points).T @ coefficients).T, np.eye(coefficients.shape[1])
    return points, coefficients


def _held(
    kernel: Kernel, points: Rows, X: Rows, root: Array, count: int, run: Run
) -> tuple[Array, Array]:
    """The largest eigenpairs of the weighted kernel matrix, by LAPACK."""
    with np.errstate(over="ignore", invalid="ignore"):
        blocks = run.each(kernel.columns(points, X), whole=True)
        K = finite(np.vstack([block for _, block in blocks])) * root * root.T
    if callable(kernel.function) or kernel.function == "precomputed":
        rounding = _SINGLE * abs(K.diagonal()).sum() + 1e-300
        _, indefinite = linalg.lapack.dpotrf(K + rounding * np.eye(len(K)))
        if indefinite or abs(K - K.T).max() > rounding:
            raise not_definite()
    values, U = linalg.eigh(K, subset_by_index=[len(K) - count, len(K) - 1])
    if len(values) < count:  # LAPACK's search by index can lose eigenvalues that are all but equal.
        values, U = linalg.eigh(K, driver="evd")
    return values[::-1][:count], U[:, ::-1][:, :count]


def _basis_size(count: int) -> int:
    """The most vectors held at once."""
    return 3 * (count + max(count // 2, 20))


def _leading(product: Linear, n: int, count: int) -> tuple[Array, Array, Array, bool]:
    """Values from the largest down, their vectors, residual norms, and whether those are small."""
    size = _basis_size(count) // 3
    U, KU = np.empty((2, n, 0))
    residuals = np.random.default_rng(0).normal(size=(n, size))
    for _ in range(_MOST_PASSES):
        new = np.linalg.qr(np.hstack([U, residuals]))[0][:, U.shape[1] :]
        U, KU = np.hstack([U, new]), np.hstack([KU, product(new)])
        values, rotation = (part[..., ::-1][..., : 2 * size] for part in linalg.eigh(U.T @ KU))
        U, KU = U @ rotation, KU @ rotation
        residuals = KU[:, :size] - U[:, :size] * values[:size]
        norms = np.linalg.norm(residuals[:, :count], axis=0)
        converged = bool(norms.max() <= _TOLERANCE * abs(values[count - 1]) + ROUNDING * values[0])
        if converged:
            break
    return values[:count], U[:, :count], norms, converged
