"""A loss function of the true label, as an unbiased one of the observed label."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.core import Axis, as_samples


def _is_tensor(value: Any) -> bool:
    """torch's arrays lose their gradients and their device if they pass through numpy."""
    return hasattr(value, "new_tensor")


@dataclass(frozen=True, eq=False)
class CorrectedFunction:
    """Σ_y R[y, label] loss(y, ...). The loss gets classes in the form that the label came in."""

    loss: Callable[..., Any]
    R: Array = field(repr=False)
    classes: Axis = field(repr=False)
    observed: Axis = field(repr=False)

    def __call__(self, label: Any, *arguments: Any, **options: Any) -> Any:
        given = label.tolist() if _is_tensor(label) else label
        given = given[()] if isinstance(given, np.ndarray) and not given.ndim else given
        single = np.isscalar(given) or (isinstance(given, tuple) and given in self.observed.keys)
        found = self.observed.locate([given] if single else given, "y", "the corruption's outputs")
        total: Any = 0
        for y, weights in zip(self.classes.keys, self.R[:, found], strict=True):
            if single and not weights.any():
                continue
            if _is_tensor(label):
                truth = label.new_full(label.shape, y)
            else:
                truth = y if single else as_samples([y], "y").repeat(len(found))
            values = self.loss(truth, *arguments, **options)
            term = weights[0] * _finite(values, y) if single else _weighed(values, weights, y)
            total = total + term
        return total


def _weighed(values: Any, weights: Array, y: Hashable) -> Any:
    """The product, in which a weight of 0 cancels an infinite loss."""
    if (shape := tuple(np.shape(values))) != weights.shape:
        raise ValueError(
            f"loss must give one value for each of the {len(weights)} labels, not their mean or "
            f"sum; it gave shape {shape}."
        )
    if _is_tensor(values):
        values = values if values.is_floating_point() else values.float()
        factors = values.new_tensor(weights)
        return factors * _finite(values.where(factors != 0, 0), y)
    library = values.__array_namespace__() if hasattr(values, "__array_namespace__") else np
    return _finite(library.where(weights != 0, values, 0), y) * weights


def _finite(values: Any, y: Hashable) -> Any:
    if _is_tensor(values):
        finite = values.isfinite().all()
    else:
        floats = isinstance(values, float | np.floating | np.ndarray)
        finite = not floats or np.asarray(values).dtype.kind != "f" or np.isfinite(values).all()
    if not finite:
        raise ValueError(
            f"loss is infinite or NaN at class {y!r}, and the correction weighs every class. "
            "Clip the loss, or the probabilities that go into it."
        )
    return values
