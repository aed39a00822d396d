"""One model from models fitted on separate shards."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from transitions.core import as_transition
from transitions.mean._classifier import MeanClassifier
from transitions.mean._sample import joined

_FEATURES = ("n_features_in_", "feature_names_in_")


def _agree(name: str, first: MeanClassifier, other: MeanClassifier) -> bool:
    a, b = getattr(first, name, None), getattr(other, name, None)
    if name == "corruption" and a is not None and b is not None:
        return as_transition(a, name) == as_transition(b, name)
    if callable(a) and callable(b):
        # A function that comes back from another process is a new object, so compare its values.
        few = first._scorer.sample.points[:16]
        ours, theirs = (model._scorer.kernel(few, few) for model in (first, other))
        return np.allclose(ours, theirs, rtol=1e-9, atol=0)
    return np.asarray(a).tolist() == np.asarray(b).tolist()


def merge(models: Iterable[MeanClassifier]) -> MeanClassifier:
    """Combine models fitted on separate shards into the one that a fit on all the rows gives.

    The models must have the same parameters and features, and are left as they are. A shard may
    lack classes. Class weights, the width and the thresholds are found again on the whole.

    Parameters
    ----------
    models : list of MeanClassifier
        Fitted, and not compressed.

    Returns
    -------
    MeanClassifier
        A new model, with the parameters of the first.

    Examples
    --------
    >>> import transitions as tr
    >>> left = tr.MeanClassifier(kernel="linear").fit([[-1.0], [-3.0]], ["a", "a"])
    >>> right = tr.MeanClassifier(kernel="linear").fit([[2.0], [4.0]], ["b", "b"])
    >>> tr.mean.merge([left, right]).coef_
    array([[2.5]])
    """
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, MeanClassifier) for model in models):
        raise ValueError("models must be a non-empty list of fitted MeanClassifiers.")
    first = models[0]
    for i, model in enumerate(models):
        check_is_fitted(model)
        for name in [*_FEATURES, *first.get_params(deep=False)]:
            if name not in ("n_jobs", "time_limit", "progress") and not _agree(name, first, model):
                a, b = getattr(first, name, None), getattr(model, name, None)
                raise ValueError(
                    f"models[{i}] has {name}={b!r}, but models[0] has {a!r}. Fit the shards alike."
                )
    try:
        first._can_grow()
    except AttributeError as reason:
        raise ValueError(f"These models cannot be merged. {reason}") from None
    merged = clone(first)
    for name in vars(first).keys() & _FEATURES:
        setattr(merged, name, getattr(first, name))
    sample = joined([model._extensible() for model in models])
    return merged._learn(merged._unfitted_kernel(), sample, closed=False)
