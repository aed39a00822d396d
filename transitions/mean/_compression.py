"""A mean classifier on fewer points, found by herding, and what is known about the difference.

The target is w = Σ_i share_i a_i, with atoms a_i = z_i ⊗ Φ(x_i) whose z_i all have one length.
After t picks the estimate is their plain mean, and r = Σ (pick − w) is t times its error. The
atoms average to w, so one of them has ⟨r, a − w⟩ ≤ 0 and adds at most D² = max ‖a_i − w‖² to ‖r‖².
Hence ‖r‖² ≤ t D² can be kept for ever, and the error stays within D/√t.

Any pick that keeps it will do. The best of all crowds into the densest class when the kernel is
narrow, which costs accuracy, so the best of the class furthest below its share is tried first.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from lp.numerics.types import Array
from transitions.core import (
    AccuracyWarning,
    Run,
    Shown,
    check_integer,
    check_number,
    frozen,
    html_view,
    refuse_masked,
    warn,
)
from transitions.learning import canonical, check_classes
from transitions.mean._kernel import Kernel, Rows, not_definite, squared_distances
from transitions.mean._rule import ROUNDING, Scorer
from transitions.mean._sample import array_checks, checked_rows


@dataclass(frozen=True)
class Herd:
    multipliers: Array  # [point]: the factor on its coefficients, 0 if it was never picked
    errors: Array  # [step]
    radius: float  # D
    norm: float  # ‖w‖
    rounding: float  # what a squared norm may be off by


def herd(
    kernel: Kernel,
    points: Rows,
    X: Rows,
    coefficients: Array,
    scores: Array,
    groups: Array,
    size: int,
    error: float,
    run: Run,
) -> Herd:
    """Pick until there are ``size`` picks, the error is at most ``error``, or the time is up.

    w is Σ_i coefficients[i] ⊗ Φ(points[i]), with no row of zeros, and ``scores`` holds its values
    at the same points, which the kernel takes as ``X``. ``groups`` numbers their classes.
    """
    lengths = np.linalg.norm(coefficients, axis=1)
    shares = lengths / lengths.sum()
    z = coefficients / shares[:, None]
    quotas = np.bincount(groups, shares)

    with_w = np.einsum("ic,ic->i", z, scores)  # ⟨a_i, w⟩
    ww, aa = shares @ with_w, lengths.sum() ** 2 * kernel.diagonal(points, X)
    spread = aa - 2 * with_w + ww  # ‖a_i − w‖²
    rounding = ROUNDING * np.abs(aa).max()
    floor = -1e-6 * np.abs(aa).max()  # A Gram matrix may have been rounded to single precision.
    if min(ww, aa.min(), spread.min()) < floor:
        raise not_definite()
    DD = max(spread.max(), 0.0)

    counts, taken = np.zeros(len(z)), np.zeros(len(quotas))
    rr, with_r, errors = 0.0, np.zeros(len(z)), []  # ‖r‖² and ⟨r, a_i − w⟩
    for t in range(1, size + 1):
        after = rr + 2 * with_r + spread
        i = np.argmin(np.where(groups == np.argmax(t * quotas - taken), after, np.inf))
        if after[i] > t * DD:
            i = np.argmin(after)
        rr = after[i]
        if rr < t * t * floor:
            raise not_definite()
        counts[i] += 1
        taken[groups[i]] += 1
        errors.append(np.sqrt(max(rr, 0)) / t)
        run.tick(1)
        if errors[-1] <= error or not run.time_left:
            break
        column = np.concatenate([K[:, 0] for _, K in kernel.columns(points, X[[i]])])
        with_r += (z @ z[i]) * column - with_w - with_w[i] + ww

    multipliers = counts / (len(errors) * shares)
    if len(errors) == len(z) and errors[-1] > error:  # As many picks as points: keep them all.
        multipliers, errors[-1] = np.ones(len(z)), 0.0
    return Herd(multipliers, np.array(errors), float(DD**0.5), float(max(ww, 0) ** 0.5), rounding)


@dataclass(frozen=True, eq=False, repr=False)
class Compression(Shown):
    """The result of :meth:`MeanClassifier.compress`.

    With two classes, norms are those of the score function in the kernel's space. With more, they
    are the root of the summed squares over the classes' own functions.

    Attributes
    ----------
    model : MeanClassifier
        Predicts from the kept points alone, with the original's width and thresholds.
    errors : ndarray
        The norm of the difference from the original after 1, 2, ... picks.
    radius : float
        The largest distance D from one labelled point to the mean. The error after t picks is at
        most D/√t.
    norm : float
        The norm of the original, for scale.

    Examples
    --------
    >>> import transitions as tr
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(500, noise=0.2, random_state=0)
    >>> small = tr.MeanClassifier(gamma=2).fit(X, y).compress(size=50)
    >>> small.size <= 50, small.error <= small.bound
    (True, True)
    """

    model: Any
    errors: Array
    radius: float
    norm: float
    _scorer: Scorer  # that of the model
    _pair_errors: Array  # [a, b]: the norm of the change in g_a − g_b, rounded up

    @property
    def error(self) -> float:
        """The norm of the difference between the original and ``model``."""
        return float(self.errors[-1])

    @property
    def bound(self) -> float:
        """The error that herding guarantees for this many picks."""
        return self.radius / len(self.errors) ** 0.5

    @property
    def size(self) -> int:
        """The number of points kept. A point may have been picked several times."""
        return len(self.model.support_)

    def certain(self, X: Any, *, diagonal: Any = None) -> Array:
        """Which rows of ``X`` are sure to get the original's prediction, found without it.

        A score moves by at most its error times √K(x, x), so a larger lead survives. Other rows
        may be unchanged too.

        Parameters
        ----------
        X : array or sparse array
            As for ``model.predict``.
        diagonal : array of shape (n_samples,), optional
            K(x, x) for each row, if the kernel is precomputed.

        Returns
        -------
        array of bool, shape (n_samples,)
            True where the two models must agree.
        """
        model, kernel, rule = self.model, self._scorer.kernel, self._scorer.rule
        X = checked_rows(model, X, kernel.function, reset=False)
        refuse_masked(diagonal, "diagonal")
        if (kernel.function == "precomputed") != (diagonal is not None):
            raise ValueError("Give diagonal, K(x, x) for each row, just when it is precomputed.")
        if diagonal is None:
            diagonal = kernel.diagonal(X, X)
        diagonal = np.asarray(diagonal, dtype=float)
        if diagonal.shape != X.shape[:1] or not (np.isfinite(diagonal) & (diagonal >= 0)).all():
            raise ValueError(
                f"diagonal must hold {X.shape[0]} finite values K(x, x) of at least 0."
            )
        with Run("certain", model.time_limit, model.progress) as run:
            g = self._scorer.class_scores(X, model.n_jobs, run)
        rows, winners = np.arange(len(g)), rule.winners(g)
        leads = g[rows, winners][:, None] - g + rule.handicaps()[winners]
        leads[rows, winners] = np.inf
        return (leads > self._pair_errors[winners] * np.sqrt(diagonal)[:, None]).all(axis=1)

    def _facts(self) -> dict[str, Any]:
        return {"size": self.size, "error": self.error, "bound": self.bound, "norm": self.norm}

    def _text(self) -> str:
        facts = (f"{k}={v if k == 'size' else format(v, '.3g')}" for k, v in self._facts().items())
        return f"Compression({', '.join(facts)})"

    def _repr_html_(self) -> str:
        return html_view("Compression by herding", self._facts())


def _training_queries(scorer: Scorer, gram: Any) -> Rows:
    """The model's own points, in the form that its kernel takes new ones."""
    kernel, sample = scorer.kernel, scorer.sample
    if (kernel.function == "precomputed") != (gram is not None):
        raise ValueError("Give gram, the matrix passed to fit, just when kernel='precomputed'.")
    if gram is None:
        return sample.points
    refuse_masked(gram, "gram")
    gram = canonical(check_array(gram, input_name="gram", **array_checks(kernel.function)))
    if gram.shape != (sample.n_rows,) * 2:
        raise ValueError(f"gram has shape {gram.shape}, but fit had {sample.n_rows} rows.")
    return sample.queries(gram)


def compress(
    scorer: Scorer,
    model_of: Callable[[Scorer], Any],
    size: Any,
    error: Any,
    gram: Any,
    n_jobs: int | None,
    run: Run,
) -> Compression:
    """``model_of`` puts the smaller scorer into an estimator."""
    if (size is None) == (error is None):
        raise ValueError("Give either size, the most points to keep, or error, the most allowed.")
    kernel, sample = scorer.kernel, scorer.sample
    if kernel.function == "linear":
        raise ValueError(
            "kernel='linear' keeps one vector per class: there is nothing to compress."
        )
    kernel.require_norm()
    size = sample.n_rows if size is None else check_integer(size, "size")
    error = -1.0 if error is None else check_number(error, "error", 0)
    X = _training_queries(scorer, gram)

    # Two classes are herded as their one score function, and more as a function for each class.
    check_classes(*scorer.coefficients.shape)
    k, C = len(sample.classes), scorer.coefficients.toarray()
    basis = np.array([[-1.0], [1.0]]) if k == 2 else np.eye(k)
    used = np.flatnonzero((C @ basis).any(axis=1))
    if not len(used):
        raise ValueError("Every score is 0, so there is nothing to compress. Check class_weight.")
    if len(used) < len(C):
        sample, X, C = sample.take(used), X[used], C[used]
    g = kernel.sums(sample.points, C, X, n_jobs, run)
    size = min(size, len(used))
    result = herd(
        kernel, sample.points, X, C @ basis, g @ basis, C.argmax(axis=1), size, error, run
    )
    if len(result.errors) < size and result.errors[-1] > error:
        warn(f"{run.cause}: herding stopped after {len(result.errors)} picks.", AccuracyWarning)

    kept = np.flatnonzero(result.multipliers)
    H = C[kept] * result.multipliers[kept, None]
    small = replace(
        scorer, sample=sample.take(kept), coefficients=sparse.csr_array(H), compressed=True
    )

    with Run("compress", None, True) as last:  # It takes less time than the picks did.
        h = small.class_scores(X[kept], n_jobs, last)
    cross = H.T @ g[kept]
    change = C.T @ g - cross - cross.T + H.T @ h  # ⟨g_a − h_a, g_b − h_b⟩
    pair_errors = np.sqrt(np.maximum(squared_distances(change), 0) + result.rounding)
    return Compression(
        model_of(small), frozen(result.errors), result.radius, result.norm, small, pair_errors
    )
