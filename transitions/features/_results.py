"""What feature learning returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lp.numerics.types import Array
from transitions.core import Loss, Transition, html_view, inputs_of

if TYPE_CHECKING:
    from transitions.comparison import Deficiency


@dataclass(frozen=True, eq=False, repr=False)
class _Encoding:
    encoder: Transition
    value: float
    optimal: bool

    @property
    def n_features(self) -> int:
        """The number of the encoder's outputs."""
        return self.encoder.shape[0]

    @property
    def groups(self) -> tuple[tuple[Hashable, ...], ...]:
        """The outcomes of each feature in use; each outcome is listed under its likeliest."""
        keys, labels = inputs_of(self.encoder).keys, self.encoder.matrix.argmax(axis=0)
        members = (np.flatnonzero(labels == feature).tolist() for feature in np.unique(labels))
        return tuple(tuple(keys[x] for x in group) for group in members)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        optimum = "global" if self.optimal else "local"
        facts = f"n_features={self.n_features}, value={self.value:.6g}, {optimum} optimum"
        return f"{type(self).__name__}({facts})"

    def _repr_html_(self) -> str:
        return html_view(repr(self), tables={"Outcome → feature": self.encoder.to_frame()})


@dataclass(frozen=True, eq=False, repr=False)
class Features(_Encoding):
    """Features of an experiment, and the most that any loss in [0, 1] loses by using them.

    Attributes
    ----------
    encoder : Transition
        From outcomes to features.
    value : float
        The deficiency of ``encoder @ experiment`` for the experiment, under the prior.
    optimal : bool
        Whether the search proved that no other encoder (or partition, if one was asked for) does
        better. Otherwise the optimum is only local.
    history : array
        The best value so far, at the first start and after each improvement. It ends at ``value``.
    certificate : Deficiency
        The bounds on ``value`` and their proofs; ``certificate.verify()`` checks them.
    """

    history: Array
    certificate: "Deficiency"

    @property
    def decoder(self) -> Transition:
        """The transition from features back to outcomes whose error is ``value``."""
        return self.certificate.garbling

    @property
    def witness(self) -> Loss:
        """A loss in [0, 1] for which the features are worst: its risk rises by ``value``."""
        return self.certificate.witness

    @property
    def prior(self) -> Array:
        """The prior, in the order of the experiment's parameters."""
        return self.certificate.prior


@dataclass(frozen=True, eq=False, repr=False)
class LossFeatures(_Encoding):
    """Features of an experiment that were chosen for particular losses.

    Attributes
    ----------
    encoder : Transition
        From outcomes to features.
    value : float
        The largest of ``gaps``.
    optimal : bool
        Whether the search proved that no other partition does better.
    gaps : array
        For each loss, how much its Bayes risk rises when the features replace the outcomes.
    """

    gaps: Array
