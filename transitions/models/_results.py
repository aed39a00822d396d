"""A deficiency between models, and its proof: a certificate on grids, or a rule."""

import math
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, NoReturn, Protocol

import numpy as np
import pandas as pd

from lp.deficiency.certificate import are_distributions
from lp.models.bernstein import PolynomialClaim
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import (
    Certified,
    Interval,
    Loss,
    Seed,
    Transition,
    as_generator,
    refuse_masked,
    trusted,
)
from transitions.io.certificate_writer import save_polynomial_certificate
from transitions.models._certificate import Above, Below, Domain, Terms
from transitions.models._grid import boxed
from transitions.models._linear import LinearNormal
from transitions.models._model import Model, family_of, model_of
from transitions.models._polynomial import check_saveable, claim_of, proof_of
from transitions.models._theory import Recipe

_DENSE_GARBLING = 1_000_000  # entries up to which it is multiplied out


class ModelProof(Protocol):
    """What a result rests on."""

    @property
    def domain(self) -> Domain: ...
    @property
    def garbling(self) -> Any: ...
    @property
    def witness(self) -> Array | None: ...
    @property
    def atoms(self) -> tuple[Array, Array]: ...
    @property
    def unproved(self) -> tuple[str, ...]: ...
    def recomputed(self) -> tuple[Terms, Terms]: ...
    def error(self, thetas: Array) -> Array: ...
    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array: ...


@dataclass(frozen=True, eq=False)
class OnGrids:
    """A garbling between two grids, and a witness."""

    domain: Domain
    below: Below
    above: Above
    claim: PolynomialClaim | None = None  # that it was loaded from

    @cached_property
    def garbling(self) -> Transition:
        _, pair, G, _ = self.above
        matrix = G.toarray() if np.prod(G.shape) <= _DENSE_GARBLING else G
        return trusted(matrix, pair.source.outcomes, pair.target.outcomes)

    @property
    def witness(self) -> Array:
        return self.below.loss

    @property
    def atoms(self) -> tuple[Array, Array]:
        return self.below.atoms, self.below.prior

    @property
    def unproved(self) -> tuple[str, ...]:
        pair = self.above.pair
        between = not self.domain.is_whole or pair.is_bounded_between_points
        proved = {
            "lower": self.below.pair.source.proved or self.below.terms.total == 0,
            "upper": pair.target.proved and between,
        }
        return tuple(bound for bound, holds in proved.items() if not holds)

    def recomputed(self) -> tuple[Terms, Terms]:
        (_, witnessed, loss, atoms, prior), (claimed, pair, G, knots) = self.below, self.above
        slack, (low, high) = pair.rounding, pair.box.T
        if not all(are_distributions(stage, slack).all() for stage in G.stages):
            raise ValueError("The garbling is not stochastic.")
        if loss.min() < 0 or loss.max() > 1:
            raise ValueError("The witness is not a loss in [0, 1].")
        inside = (atoms == atoms.clip(low, high)).all()
        if not (are_distributions(prior, slack).all() and inside):
            raise ValueError("The prior is not a distribution on the parameters.")
        lower = witnessed.below(loss, atoms, prior)
        if not self.domain.is_whole:
            errors = pair.errors(G, self.domain.points, Clock())
            return lower, pair.on_points(errors, self.domain.weights)
        level = sum(claimed[:-1]) + slack / 4
        knots = [np.union1d(*x) for x in zip(knots, pair.box, strict=True)]
        upper = pair.worst(G, knots, lambda x: level if x <= level else math.inf, Clock(), Clock())
        return lower, upper[0]

    def error(self, thetas: Array) -> Array:
        _, pair, G, _ = self.above
        points = pair.families[0].within(thetas, "theta")
        errors = pair.errors(G, points.reshape(-1, points.shape[-1]), Clock())
        return np.asarray(errors.sum(axis=0).clip(max=1).reshape(points.shape[:-1]))

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        _, pair, G, _ = self.above
        drawn = G.draw(pair.source.index(outcomes.ravel()), rng)
        return pair.target.rebuilt(drawn, rng).reshape(outcomes.shape)


@dataclass(frozen=True, eq=False, repr=False)
class ModelDeficiency(Certified):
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
    _terms: tuple[Terms, Terms]
    _proof: ModelProof
    _tol: float
    _rtol: float | None = None

    @property
    def lower(self) -> float:
        """A lower bound."""
        return self._terms[0].total

    @property
    def upper(self) -> float:
        """An upper bound."""
        return self._terms[1].total

    @property
    def converged(self) -> bool:
        """Whether the bounds are as close as was asked for."""
        return self.upper - self.lower <= max(self._tol, (self._rtol or 0) * self.lower)

    @property
    def weighted(self) -> bool:
        """Whether a prior was given."""
        return self._proof.domain.weights is not None

    @property
    def points(self) -> Array | None:
        """Beside a Transition, the only parameters that count, one in each row. Otherwise None."""
        points = self.source._points
        return None if points is None else points.copy()

    @property
    def l1(self) -> float:
        """The value in the L1 norm: twice that in total variation."""
        return float(2 * self.value)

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

        Its index has a level for each parameter. It is empty where a rule needs no prior.
        """
        (atoms, masses), names = self._proof.atoms, family_of(self.source).names()
        index = pd.MultiIndex.from_arrays(list(atoms.T), names=names)
        index = index if len(names) > 1 else index.get_level_values(0)
        return pd.Series(masses, index, float, "prior", copy=True)

    @property
    def witness(self) -> Loss | None:
        """A loss in [0, 1] that shows ``lower`` under ``prior``, or None for a rule."""
        loss = self._proof.witness
        return None if loss is None else Loss(loss, parameters=self.prior.index)

    @property
    def garbling(self) -> Any:
        """The Transition between grid points that :meth:`simulate` uses, or a rule in words."""
        return self._proof.garbling

    def error(self, theta: Any) -> Any:
        """A bound on the garbling's error, with the terms for bins and tails.

        Parameters
        ----------
        theta : float or array
            Parameters. Where a model has several, they lie along the last axis.

        Returns
        -------
        float or array
            The total variation between the simulation and the target at each.
        """
        return self._proof.error(theta)[()]

    def simulate(self, outcomes: Any, rng: Seed = None) -> Any:
        """Turn outcomes of the source into outcomes of the target.

        An outcome goes to the nearest input of ``garbling``, which draws an output. For a
        continuous target that is spread by a triangular density as far as its two neighbours,
        which for waiting times is done in the logarithm.

        Parameters
        ----------
        outcomes : outcome, or list or array of them
            Of the source. A tuple is one outcome of a joint or replicated model. For linear
            models, vectors lie along the last axis.
        rng : int or Generator, optional
            For the draws.

        Returns
        -------
        outcome or array
            One draw for each outcome.
        """
        refuse_masked(outcomes, "outcomes")
        family = family_of(self.source)
        if family.numeric or isinstance(family, LinearNormal):
            x = np.asarray(outcomes)
            if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
                raise ValueError("outcomes must be finite numbers, as the source's are.")
            x = x.astype(float)
        elif isinstance(outcomes, list | np.ndarray | pd.Series | pd.Index):
            x = boxed([tuple(y) if isinstance(y, list) else y for y in _as_list(outcomes)])
        else:
            x = boxed([outcomes]).reshape(())
        return np.asarray(self._proof.simulate(x, as_generator(rng)))[()]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a certificate that proves both bounds, for every θ, in rational arithmetic.

        The probabilities of both models must be polynomials with rational coefficients.
        :func:`transitions.load_certificate` checks the file and gives the result back.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all.
        """
        save_polynomial_certificate(self._claim(), path)

    def to_lean(self, path: str | PathLike[str]) -> NoReturn:
        """Refused: Lean files are for finite experiments.

        Parameters
        ----------
        path : str or Path
            It is not written.
        """
        raise ValueError(
            "Lean files are for finite experiments. Use save for polynomial models, or take "
            "finite ones with model.at(parameters)."
        )

    def _claim(self) -> PolynomialClaim:
        proof, families = self._proof, (family_of(self.source), family_of(self.target))
        if isinstance(proof, OnGrids) and proof.claim is not None:
            return proof.claim
        check_saveable(*families)
        if not (self.weighted or proof.domain.is_whole):
            raise ValueError(
                "This result cannot be saved, because it is about the inputs of a Transition and "
                "not the whole box. Save the deficiency between model.at(parameters) instead."
            )
        self.verify()
        if isinstance(proof, OnGrids):
            return claim_of(*families, proof.domain, (proof.below, proof.above))
        if isinstance(proof, Recipe):
            return claim_of(*families, proof.domain, None)
        raise ValueError("This result cannot be saved: time ran out before it had a garbling.")

    def _recomputed(self) -> tuple[float, float, float]:
        """A bound that was not ``proved`` is only measured again."""
        below, above = self._proof.recomputed()
        return below.total, above.total, 2 * above.rounding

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
        if ("lower" if self.lower > 0 else "upper") in unproved:
            verdict = f"at the points that were tried, {verdict}"
        return f"{self._headline('Deficiency', form, status)}: {verdict}"

    def _repr_html_(self) -> str:
        tables = {"Terms of the bounds": self.terms}
        if len(self.prior):
            tables["Prior"] = self.prior.rename("{:.6g}".format).to_frame().T
        return self._view(tables, source=self.source, target=self.target)


def _as_list(values: Any) -> list[Any]:
    return values if isinstance(values, list) else list(values.tolist())


def from_claim(claim: PolynomialClaim) -> ModelDeficiency:
    """The result that a certificate file holds, once it has been checked.

    Parameters
    ----------
    claim : PolynomialClaim
        What the file says, in floats.

    Returns
    -------
    ModelDeficiency
        Between Models of the file's polynomials.
    """
    domain, below, above = proof_of(claim)
    source, target = map(model_of, above.pair.families)
    proof = OnGrids(domain, below, above, claim)
    return ModelDeficiency(source, target, (below.terms, above.terms), proof, 1.0)
