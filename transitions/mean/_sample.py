"""All that a mean classifier remembers of its training data. Two samples join without loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import assert_all_finite, column_or_1d, validate_data

from lp.numerics.types import Array, dense
from transitions.core import Axis, as_samples, as_transition, inputs_of, outputs_of, refuse_missing
from transitions.labels import reconstruction
from transitions.learning import as_sample_weight, canonical, check_classes, refuse_gaps
from transitions.mean._kernel import DENSE_ONLY, Kernel, Rows, batches, double


def array_checks(kernel: Any) -> dict[str, Any]:
    """The options of scikit-learn's ``check_array`` for data given to this kernel."""
    return {
        "accept_sparse": False if kernel in DENSE_ONLY else "csr",
        "dtype": [np.float64, np.float32],
    }


def checked_rows(estimator: Any, X: Any, kernel: Any, *, reset: bool) -> Rows:
    """X for an estimator with this kernel, which with ``reset`` records its columns."""
    refuse_gaps(X)
    return canonical(validate_data(estimator, X, reset=reset, **array_checks(kernel)))


def _targets(y: Any, corruption: Any, classes: Any) -> tuple[Array, Rows]:
    """The sorted classes, and for each label an unbiased estimate of its class's indicator."""
    if y is None:
        raise ValueError("The mean classifier requires y to be passed, but the target y is None.")
    refuse_gaps(None, y)
    if corruption is None:
        y = column_or_1d(y, warn=True)
        refuse_missing(y, "y")
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes = np.unique(y if classes is None else as_samples(classes, "classes"))
        check_classes(0, len(classes))
        codes = Axis.of(classes, None, "classes").locate(y, "y", "the classes")
        return classes, sparse.eye_array(len(classes), format="csr")[codes]

    T = as_transition(corruption, "corruption")
    if classes is not None:
        inputs_of(T).locate(classes, "classes", "the corruption's inputs")
    y = column_or_1d(y, warn=True) if np.ndim(y) == 2 else y
    codes = outputs_of(T).locate(y, "y", "the corruption's outputs")
    ranks, ordered = pd.factorize(as_samples(inputs_of(T).keys, "corruption"), sort=True)
    return ordered, sparse.csr_array(reconstruction(T)[np.argsort(ranks)].T)[codes]


@dataclass(frozen=True)
class Sample:
    """Points with targets: class c has the sum Σ_i targets[i, c] Φ(points[i])."""

    classes: Array
    points: Rows
    targets: Rows  # CSR, [point, class]: the sample weight times the corrected indicator
    weights: Array  # [point]
    rows: Array  # [point]: its place among the n_rows rows that were given
    n_rows: int
    masses: Array  # [class]: the sum of its targets
    total: float  # the sum of the weights

    @classmethod
    def of(
        cls, kernel: Kernel, X: Rows, y: Any, weight: Any, corruption: Any, classes: Any = None
    ) -> "Sample":
        """Check the labels and weights. The points may share memory with ``X``."""
        n = X.shape[0]
        classes, targets = _targets(y, corruption, classes)
        if targets.shape[0] != n:
            raise ValueError(f"X has {n} rows and y has {targets.shape[0]} labels: give one each.")
        weights = as_sample_weight(weight, n)
        targets = sparse.diags_array(weights, format="csr") @ targets
        masses, total = targets.sum(axis=0), float(weights.sum())
        sample = cls(classes, kernel.points(X), targets, weights, np.arange(n), n, masses, total)
        return sample if weights.all() else sample.take(np.flatnonzero(weights))

    def take(self, kept: Array) -> "Sample":
        """Some of the points, with the totals of them all."""
        fields = ("points", "targets", "weights", "rows")
        return replace(self, **{name: getattr(self, name)[kept] for name in fields})

    def queries(self, X: Rows) -> Rows:
        """The rows of the training matrix ``X`` that were kept."""
        return X if len(self.rows) == X.shape[0] else X[self.rows]

    def dense_targets(self) -> Array:
        check_classes(*self.targets.shape)
        return self.targets.toarray()

    def collapsed(self) -> "Sample":
        """The same sums under the linear kernel, with one point for each class."""
        k, blocks = len(self.classes), batches(self.points.shape[0], 16_384)
        sums = sum(dense(self.targets[b].T @ double(self.points[b])) for b in blocks)
        identity = sparse.eye_array(k, format="csr")
        return replace(self, points=sums, targets=identity, weights=self.masses, rows=np.arange(k))

    def over(self, classes: Array) -> "Sample":
        """The same sample, with columns for a longer list of classes."""
        columns = Axis.of(classes, None, "classes").locate(self.classes, "y", "the classes")
        spread = sparse.eye_array(len(classes), format="csr")[columns]
        return replace(
            self, classes=classes, targets=self.targets @ spread, masses=self.masses @ spread
        )


def joined(samples: Sequence[Sample]) -> Sample:
    """The sample of all the rows, in order. Its classes are all those that occur."""
    classes = samples[0].classes
    if not all(np.array_equal(classes, sample.classes) for sample in samples):
        classes = unique_labels(*(sample.classes for sample in samples))
        check_classes(0, len(classes))
        samples = [sample.over(classes) for sample in samples]
    points = [sample.points for sample in samples]
    if any(map(sparse.issparse, points)):
        stacked = sparse.vstack([sparse.csr_array(part) for part in points], format="csr")
    else:
        stacked = np.vstack(points)
    starts = np.cumsum([0, *(sample.n_rows for sample in samples)])
    return Sample(
        classes,
        stacked,
        sparse.vstack([sample.targets for sample in samples], format="csr"),
        np.concatenate([sample.weights for sample in samples]),
        np.concatenate([sample.rows + starts[i] for i, sample in enumerate(samples)]),
        int(starts[-1]),
        np.sum([sample.masses for sample in samples], axis=0),
        sum(sample.total for sample in samples),
    )
