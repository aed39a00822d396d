"""A deficiency between models, and its proof: a certificate on grids, or a formula."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import (
    Axis,
    Bounded,
    Interval,
    Loss,
    Seed,
    Transition,
    as_generator,
    refuse_masked,
    trusted,
)
from transitions.models._certificate import Pair, Terms
from transitions.models._exchange import Above, Below
from transitions.models._model import Model

_DENSE_GARBLING = 1_000_000  # entries up to which it is multiplied out


class Proof(Protocol):
    """What a result rests on."""

    @property
    def garbling(self) -> Any: ...
    @property
    def witness(self) -> Loss | None: ...
    @property
    def prior(self) -> pd.Series: ...
    @property
    def unproved(self) -> tuple[str, ...]: ...
    def recomputed(self) -> tuple[Terms, Terms]: ...
    def error(self, thetas: Array) -> Array: ...
    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array: ...


def as_series(atoms: Any, masses: Any) -> pd.Series:
    return pd.Series(masses, pd.Index(atoms, float, name="θ"), float, "prior", copy=True)


@dataclass(frozen=True, eq=False)
class OnGrids:
    """A garbling between the two grids, and a witness."""

    pair: Pair
    below: Below
    above: Above
    weighted: bool

    @cached_property
    def garbling(self) -> Transition:
        G, grids = self.above.garbling, (self.pair.source, self.pair.target)
        inputs, outputs = (Axis(len(grid.nodes), tuple(grid.labels().tolist())) for grid in grids)
        return trusted(G.toarray() if np.prod(G.shape) <= _DENSE_GARBLING else G, inputs, outputs)

    @property
    def witness(self) -> Loss:
        return Loss(self.below.loss, parameters=self.prior.index)

    @property
    def prior(self) -> pd.Series:
        return as_series(self.below.atoms, self.below.prior)

    @property
    def unproved(self) -> tuple[str, ...]:
        source, target, points = self.pair.source, self.pair.target, self.above.points
        curved = all(x.model._curvature(points, points) is not None for x in (source, target))
        proved = {
            "lower": source.bins is not None or self.below.terms.total == 0,
            "upper": target.bins is not None and (curved or self.weighted),
        }
        return tuple(bound for bound, holds in proved.items() if not holds)

    def recomputed(self) -> tuple[Terms, Terms]:
        pair, (_, loss, atoms, prior), (_, G, points, _) = (
            self.pair.afresh(),
            self.below,
            self.above,
        )
        slack = pair.rounding
        if any(x.min() < 0 or np.abs(x.sum(axis=0) - 1).max() > slack for x in G.stages):
            raise ValueError("The garbling is not stochastic.")
        if loss.min() < 0 or loss.max() > 1:
            raise ValueError("The witness is not a loss in [0, 1].")
        low, high = np.clip(pair.source.model.parameters, *pair.target.model.parameters)
        if (
            prior.min() < 0
            or abs(prior.sum() - 1) > slack
            or (atoms != atoms.clip(low, high)).any()
        ):
            raise ValueError("The prior is not a distribution on the interval.")
        lower = pair.below(loss, atoms, prior)
        if self.weighted:
            return lower, pair.average(pair.errors(G, atoms), prior)
        points = np.union1d(points, [low, high])
        return lower, pair.worst(pair.errors(G, points), pair.sag(points[:-1], points[1:]))

    def error(self, thetas: Array) -> Array:
        thetas = self.pair.source.model._within(thetas, "theta")
        errors = self.pair.afresh().errors(self.above.garbling, thetas.ravel())
        return errors.sum(axis=0).clip(max=1).reshape(thetas.shape)

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        drawn = self.above.garbling.draw(self.pair.source.nearest(outcomes.ravel()), rng)
        return self.pair.target.rebuilt(drawn, rng).reshape(outcomes.shape)


@dataclass(frozen=True, eq=False, repr=False)
class ModelDeficiency(Bounded):
    """The error of simulating one model from another, and the proof of it.

    Attributes
    ----------
    lower, upper : float
        Bounds on the deficiency, over every parameter and outcome.
    converged : bool
        Whether they are as close as was asked for.
    weighted : bool
        Whether a prior was given.
    source, target : Model
        The experiments.
    """

    source: Model
    target: Model
    weighted: bool
    _tol: float
    _terms: tuple[Terms, Terms]
    _proof: Proof

    @property
    def lower(self) -> float:
        """A lower bound."""
        return min(self._terms[0].total, self.upper)  # Only bounds that are not proved can cross.

    @property
    def upper(self) -> float:
        """An upper bound."""
        return self._terms[1].total

    @property
    def converged(self) -> bool:
        """Whether the bounds are as close as was asked for."""
        return self.upper - self.lower <= self._tol

    @property
    def l1(self) -> float:
        """The value in the L1 norm: twice that in total variation."""
        return 2 * self.value

    @property
    def proved(self) -> bool:
        """False if a bound rests only on the points that were tried. Printing says which."""
        return not self._proof.unproved

    @property
    def terms(self) -> pd.DataFrame:
        """What each bound is the sum of: a finite part, and the grid, bins, tails and rounding."""
        return pd.DataFrame(np.transpose(self._terms) + 0.0, Terms._fields, Interval._fields)

    @property
    def prior(self) -> pd.Series:
        """The masses by θ of the given prior, or of a least favourable one.

        It is empty where a formula needs no prior with atoms.
        """
        return self._proof.prior

    @property
    def witness(self) -> Loss | None:
        """A loss in [0, 1] that shows ``lower`` under ``prior``, or None for a formula."""
        return self._proof.witness

    @property
    def garbling(self) -> Any:
        """The Transition between grid points that :meth:`simulate` uses, or a formula's rule."""
        return self._proof.garbling

    def error(self, theta: Any) -> Any:
        """A bound on the garbling's error, with the terms for bins and tails.

        Parameters
        ----------
        theta : float or array
            Parameters; for linear models, vectors along the last axis.

        Returns
        -------
        float or array
            The total variation between the simulation and the target at each.
        """
        return self._proof.error(theta)[()]

    def simulate(self, outcomes: Any, rng: Seed = None) -> Any:
        """Turn outcomes of the source into outcomes of the target.

        An outcome goes to the nearest input of ``garbling``, which draws an output. For a
        continuous target that is spread by a triangular density as far as its two neighbours.

        Parameters
        ----------
        outcomes : float or array
            Of the source; for linear models, vectors along the last axis.
        rng : int or Generator, optional
            For the draws.

        Returns
        -------
        float or array
            One draw for each outcome.
        """
        refuse_masked(outcomes, "outcomes")
        x = np.asarray(outcomes)
        if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
            raise ValueError("outcomes must be finite numbers, as the source's are.")
        return np.asarray(self._proof.simulate(x.astype(float), as_generator(rng)))[()]

    def verify(self) -> Interval:
        """Recompute both bounds, with every one of their ``terms``, from the models and the proof.

        Returns
        -------
        Interval
            What the proof shows. A bound that was not ``proved`` is only measured again.

        Raises
        ------
        ValueError
            If the proof is malformed, or does not show ``lower`` and ``upper``.
        """
        below, above = self._proof.recomputed()
        lower, upper, slack = below.total, above.total, above.rounding / 2
        if not (lower >= self.lower - slack and upper <= self.upper + slack):
            raise ValueError(
                f"The certificate proves [{lower}, {upper}], not [{self.lower}, {self.upper}]."
            )
        return Interval(min(lower, upper), upper)

    def _text(self) -> str:
        unproved = self._proof.unproved
        form = "weighted by the prior" if self.weighted else "worst case"
        status = "proved"
        if unproved:
            status = f"{' and '.join(unproved)} bound{'s' * (len(unproved) - 1)} not proved"
        if self.lower > 0:
            verdict = "the source cannot simulate the target with less error"
        else:
            verdict = "the source simulates the target" + " to within this error" * (self.upper > 0)
        return f"{self._headline('Deficiency', form, status)}: {verdict}"

    def _repr_html_(self) -> str:
        tables = {"Terms of the bounds": self.terms}
        if len(self.prior):
            tables["Prior"] = self.prior.rename("{:.6g}".format).to_frame().T
        return self._view(tables, source=self.source, target=self.target)
