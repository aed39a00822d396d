"""Canonical losses: Ψ(v) − v[y] of scores v, where Ψ(v) = max_p (H(p) + p·v) for an entropy H."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lp.labels import conjugates
from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Loss,
    LossLike,
    Shown,
    as_loss,
    as_prior,
    check_choice,
    parameters_of,
    read_table,
)
from transitions.core.entropies import PROPER_LOSSES, MatrixEntropy

_LINKS = {
    "log": lambda scores: softmax(scores, axis=1),
    "brier": conjugates.brier_link,
    "zero_one": conjugates.zero_one_link,
}


def is_tensor(value: Any) -> bool:
    """torch's arrays lose their gradients and their device if they pass through numpy."""
    return hasattr(value, "new_tensor")


def positions(label: Any, axis: Axis, where: str) -> tuple[Array, bool]:
    """Where one label, or each of several, is on the axis; and whether there was only one."""
    given = label.tolist() if is_tensor(label) else label
    given = given[()] if isinstance(given, np.ndarray) and not given.ndim else given
    single = np.isscalar(given) or (isinstance(given, tuple) and given in axis.keys)
    return axis.locate([given] if single else given, "y", where), bool(single)


@dataclass(frozen=True, eq=False, repr=False)
class CanonicalLoss(Shown):
    """A loss ``loss(label, scores)`` that is convex in the scores. See :func:`canonical_loss`.

    ``scores`` has an entry for each class, or a row of them for each of several labels. A Series
    or DataFrame is matched to labelled classes by its labels. A torch tensor keeps its gradient.

    Attributes
    ----------
    classes : tuple or None
        The labels of the classes, in the order of the scores, if they have any.
    """

    _loss: str | Loss
    _classes: Axis | None  # None until they are given, since a named loss takes any number
    _correction: tuple[Array, Axis] | None = None  # R, and the observed labels

    @property
    def classes(self) -> Sequence[Hashable] | None:
        return None if self._classes is None else self._classes.labels

    def __call__(self, label: Any, scores: Any) -> Any:
        """The loss of the scores at the label, or of each row at its label."""
        v, classes, single = self._scores(scores)
        targets, single = self._targets(label, classes, len(v), single)
        p = self._link(v)
        # Ψ is a maximum over p, so its gradient is p, and torch may take p for a constant.
        entropy, slopes = self._entropy(p), p - targets
        if is_tensor(scores):
            floats = scores if scores.is_floating_point() else scores.float()
            values = floats.new_tensor(entropy) + (floats.new_tensor(slopes) * floats).sum(-1)
        else:
            top = v.max(axis=1)  # Taking it out first keeps large scores from cancelling.
            excess = (1 - targets.sum(axis=1)) * top
            values = entropy + (slopes * (v - top[:, None])).sum(axis=1) + excess
        return values[0] if single else values

    def gradient(self, label: Any, scores: Any) -> Array:
        """The derivative of the loss in the scores; at a kink, a subgradient.

        Parameters
        ----------
        label : label or sequence of labels
            As in a call of the loss.
        scores : array, shape (classes,) or (samples, classes)
            As in a call of the loss.

        Returns
        -------
        array
            An entry for each class, or a row of them for each sample.
        """
        v, classes, single = self._scores(scores)
        targets, single = self._targets(label, classes, len(v), single)
        slopes = self._link(v) - targets
        return slopes[0] if single else slopes

    def probabilities(self, scores: Any) -> Array:
        """The distribution of the true class for which these scores have the least expected loss.

        Parameters
        ----------
        scores : array, shape (classes,) or (samples, classes)
            As in a call of the loss.

        Returns
        -------
        array
            Of the same shape. Many distributions share the best scores of a loss matrix or of the
            0-1 loss, so for those it is one such distribution, and no estimate of the posterior.
        """
        v, _, single = self._scores(scores)
        return self._link(v)[0] if single else self._link(v)

    def entropy(self, p: Any) -> float:
        """The least expected loss under a distribution, which is that of the original loss.

        Parameters
        ----------
        p : vector, Series or dict
            Over the classes.

        Returns
        -------
        float
            The entropy. :func:`transitions.bayes_risk` takes this method as a loss.
        """
        return float(self._entropy(as_prior(p, self._classes or Axis(len(p)), "p", over="classes")))

    def _corrected(self, R: Array, classes: Axis, observed: Axis) -> "CanonicalLoss":
        """Σ_y R[y, label] loss(y, scores), where R's rows are ``classes``."""
        own = self._classes or classes
        earlier, taken = self._correction or (np.eye(own.size), own)
        order = taken.order_of(classes, "the labels of loss", "the corruption's inputs")
        own = own if self._correction else own.merged(classes)
        return replace(self, _classes=own, _correction=(earlier @ R[order], observed))

    def _scores(self, scores: Any) -> tuple[Array, Axis, bool]:
        """A row for each sample in the order of the classes, those, and whether it was a vector."""
        scores = scores.detach().cpu().double().numpy() if is_tensor(scores) else scores
        if single := np.ndim(scores) == 1:
            scores = scores.to_frame().T if isinstance(scores, pd.Series) else [scores]
        if isinstance(scores, pd.DataFrame):
            scores = scores.reset_index(drop=True)
        table = read_table(scores, "scores")
        classes = (self._classes or table.columns).merged(table.columns)
        order = classes.order_of(table.columns, "the classes", "the scores of a sample")
        return table.values[:, order], classes, single

    def _targets(self, label: Any, classes: Axis, n: int, single: bool) -> tuple[Array, bool]:
        """Each label's weights on the classes, and whether the answer is for one sample."""
        if self._correction is None:
            found, one = positions(label, classes, "the classes")
            targets = 1.0 * (found[:, None] == np.arange(classes.size))
        else:
            found, one = positions(label, self._correction[1], "the corruption's outputs")
            targets = self._correction[0].T[found]
        if not (one or single or len(found) == n):
            raise ValueError(f"There are {len(found)} labels, but {n} rows of scores.")
        return targets, one and single

    def _link(self, v: Array) -> Array:
        v = v - v.max(axis=1, keepdims=True)
        if isinstance(self._loss, str):
            return _LINKS[self._loss](v)
        return conjugates.matrix_link(self._loss.matrix, v)

    def _entropy(self, p: Array) -> Array:
        if isinstance(self._loss, Loss):
            return MatrixEntropy(self._loss.matrix)(p)
        return 1 - p.max(axis=-1) if self._loss == "zero_one" else PROPER_LOSSES[self._loss](p)

    def _text(self) -> str:
        name = repr(self._loss) if isinstance(self._loss, str) else f"{self._loss.shape[0]} actions"
        return f"CanonicalLoss({name}{', corrected' if self._correction else ''})"


def canonical_loss(loss: str | LossLike, *, classes: Any = None) -> CanonicalLoss:
    """The convex loss of scores that has the same entropy as ``loss``.

    The entropy H(p) of a loss is its least expected value when the class has the distribution p.
    With Ψ(v) = max_p (H(p) + p·v), the canonical loss of the scores v at the class y is
    Ψ(v) − v[y]. It has the Bayes risks of ``loss``, and :func:`corrected_loss` keeps it convex
    under every corruption that can be undone.

    Parameters
    ----------
    loss : {"log", "brier", "zero_one"} or Loss
        Log loss gives softmax cross-entropy. A matrix ``loss[action, class]`` costs a small linear
        program for each vector of scores.
    classes : sequence of labels, optional
        In the order of the scores. By default they are a matrix's own, or those of the corruption
        once the loss is corrected, or else 0, 1, ...

    Returns
    -------
    CanonicalLoss
        A function ``loss(label, scores)``, with its ``gradient`` and ``probabilities``.

    Examples
    --------
    >>> import transitions as tr
    >>> loss = tr.labels.canonical_loss("brier")
    >>> print(loss([0, 1], [1, 0, 0]).round(4), loss.probabilities([1, 0, 0]).round(4))
    [0.1667 1.1667] [0.6667 0.1667 0.1667]
    >>> corrected = tr.corrected_loss(loss, tr.channels.binary_flips(0.1, 0.4))
    >>> corrected.gradient(1, [0, 0])
    array([ 1.3, -1.3])
    """
    axis = None if classes is None else Axis.of(classes, None, "classes")
    if isinstance(loss, str):
        check_choice(loss, "loss", _LINKS)
        return CanonicalLoss(loss, axis)
    if callable(loss):
        raise ValueError('loss must be "log", "brier", "zero_one" or a matrix, not a function.')
    own = parameters_of(loss) if isinstance(loss, Loss) else read_table(loss, "loss").columns
    matrix = as_loss(loss, axis or own)
    return CanonicalLoss(matrix, parameters_of(matrix))
