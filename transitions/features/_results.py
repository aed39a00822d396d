"""What feature learning returns."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from lp.features import floor as floors
from lp.numerics.types import Array
from transitions.comparison import Deficiency
from transitions.core import Certified, Loss, Shown, Transition, html_view, inputs_of

CERTIFIED = 1e-8  # the gap of a certificate


@dataclass(frozen=True, eq=False, repr=False)
class _Encoding(Shown):
    encoder: Transition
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

    def _summary(self, **numbers: float) -> str:
        facts = "".join(f"{name}={number:.6g}, " for name, number in numbers.items())
        optimum = "global" if self.optimal else "local"
        return f"{type(self).__name__}(n_features={self.n_features}, {facts}{optimum} optimum)"

    def _repr_html_(self) -> str:
        return html_view(self._text(), tables={"Outcome → feature": self.encoder.to_frame()})


@dataclass(frozen=True, eq=False, repr=False)
class Features(_Encoding, Certified):
    """Features of an experiment, and the most that any loss in [0, 1] loses by using them.

    The least deficiency of any encoder with as many features lies between ``floor`` and ``value``,
    which are also ``lower`` and ``upper``. ``verify()`` recomputes both.

    Attributes
    ----------
    encoder : Transition
        From outcomes to features.
    optimal : bool
        Whether no other encoder (or partition, if one was asked for) does better: ``floor`` meets
        ``value``, or all partitions were searched. Otherwise the optimum is only local.
    upper : float
        The same as ``value``.
    floor : float
        No encoder with as many features, stochastic or not, has a lower deficiency.
    floor_witness : Loss
        A loss in [0, 1] whose Bayes risk rises by at least ``floor`` when only ``n_features`` of
        its actions may be used, whichever those are.
    floor_multipliers : array or None
        A number for each outcome, which proves that rise by Lagrangian duality. None if the sets
        of actions are few enough to try them all.
    history : array
        The best value so far, at the first start and after each improvement. It ends at ``value``.
    certificate : Deficiency
        The bounds on ``value`` and their proofs.
    """

    upper: float
    floor: float
    floor_witness: Loss
    floor_multipliers: Array | None
    history: Array
    certificate: Deficiency

    @property
    def value(self) -> float:
        """The deficiency of ``encoder @ experiment`` for the experiment, under the prior."""
        return self.upper

    @property
    def lower(self) -> float:
        """The same as ``floor``."""
        return self.floor

    @property
    def converged(self) -> bool:
        """Whether ``value`` is known to within 1e-8. If not, it is an upper bound."""
        return self.certificate.converged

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

    def _recomputed(self) -> tuple[float, float, float]:
        E, L = self.certificate.target.matrix, self.floor_witness.matrix
        if L.min() < 0 or L.max() > 1:
            raise ValueError("floor_witness must be a loss in [0, 1].")
        if not np.allclose(self.encoder.matrix @ E, self.certificate.source.matrix, 0, 1e-12):
            raise ValueError("The certificate is not that of the encoder.")
        floor = floors.proved(E * self.prior, self.n_features, 1 - L, self.floor_multipliers)
        return floor.value, self.certificate.verify().upper, CERTIFIED

    def _text(self) -> str:
        return self._summary(value=self.value, floor=self.floor)


@dataclass(frozen=True, eq=False, repr=False)
class LossFeatures(_Encoding):
    """Features of an experiment that were chosen for particular losses.

    Attributes
    ----------
    encoder : Transition
        From outcomes to features.
    optimal : bool
        Whether the search proved that no other partition does better.
    value : float
        The largest of ``gaps``.
    gaps : array
        For each loss, how much its Bayes risk rises when the features replace the outcomes.
    """

    value: float
    gaps: Array

    def __float__(self) -> float:
        return self.value

    def _text(self) -> str:
        return self._summary(value=self.value)
