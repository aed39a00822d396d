"""Models at the front doors: from checked input to a formula or a search."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.clock import Clock
from transitions.comparison import Kind, Verdict, kind_for
from transitions.core import Axis, Bounded, as_prior, axis_of, describe
from transitions.models._certificate import Pair
from transitions.models._exchange import Exchange
from transitions.models._formulas import falls_short, formula_for
from transitions.models._grid import Grid, OutOfTimeError, grid_for, probes_for
from transitions.models._linear import ONE_COLUMN, LeastSquares, LinearNormal
from transitions.models._model import Model
from transitions.models._results import ModelDeficiency, OnGrids, as_series

_LEAST_TOL = 1e-11  # below which rounding decides


class Models(Kind):
    """Models on one interval, or normal linear models with the same coefficients."""

    name = "models"
    default_tol = 1e-3

    def checked(self, named: Mapping[str, Any], prior: Any) -> tuple[list[Model], Any]:
        for name, x in named.items():
            if not isinstance(x, Model):
                raise ValueError(
                    f"{name} is a {type(x).__name__}, and cannot be compared with a Model. Use "
                    "model.at(parameters) for the Model's Transition on the same parameters."
                )
        (first_name, first), *_ = named.items()
        if linear := [name for name, x in named.items() if isinstance(x, LinearNormal)]:
            if len(linear) < len(named) or prior is not None:
                raise ValueError(
                    f"{linear[0]} is a linear model, which is compared only with other linear "
                    f"models and without a prior. {ONE_COLUMN}"
                )
            lead = next((name for name, x in named.items() if x._columns.labels), first_name)
            return [x._matching(named[lead], name, lead) for name, x in named.items()], None
        low, high = first.parameters
        slack = 1e-12 * (high - low) if high - low < math.inf else 0
        for name, x in named.items():
            if not np.allclose(x.parameters, first.parameters, rtol=0, atol=slack):
                raise ValueError(
                    f"The parameters of {first_name} are the interval {first.parameters}, and "
                    f"those of {name} are {x.parameters}. Give both the same interval."
                )
        models = list(named.values())
        return models, None if prior is None else _atoms(prior, models)

    def solve(
        self, source: Model, target: Model, prior: Any, tol: float, clock: Clock
    ) -> ModelDeficiency:
        return _solved(source, target, prior, tol, None, clock)

    def decide(
        self, source: Model, target: Model, tol: float | None, clock: Clock, known: Any = None
    ) -> Verdict:
        limit = self.tolerance(tol)
        # A weighted deficiency is below the worst case, so it can only refute dominance.
        d = known if known is not None and (known.lower > limit or not known.weighted) else None
        if d is None and known is not None and _needs_interval(source, target):
            return Verdict(None, known, "On an unbounded interval no formula gives the order.")
        gaps = [limit, limit / 8]
        if d is None:
            d = _solved(source, target, None, gaps.pop(0), limit, clock)
        for gap in gaps:
            if d.lower <= limit < d.upper and clock.time_left:
                d = _solved(source, target, None, gap, limit, clock)
        said = f"The deficiency is {describe(d.lower, d.upper)}"
        if d.lower <= limit < d.upper:
            remedy = "another tol" if clock.time_left else "a longer time_limit"
            caveat = f"{said}, which does not settle whether it is within tol={limit:g}."
            return Verdict(None, d, f"{caveat} Give {remedy}.")
        holds = d.upper <= limit
        if (bound := "upper" if holds else "lower") in d._proof.unproved:
            caveat = f"{said}, but the {bound} bound is not proved, and so neither is the answer."
            return Verdict(holds, d, f"{caveat} Give each Model its curvature.")
        if holds and tol is None and (d.lower > 0 or falls_short(source, target)):
            caveat = f"{said}, so dominance holds to within tol={limit:g}, but is false exactly."
            return Verdict(True, d, f"{caveat} Give tol to say which deficiency counts as none.")
        return Verdict(holds, d)

    def shortfall(self, result: Bounded, tol: float, cause: str) -> str:
        assert isinstance(result, ModelDeficiency)
        message = super().shortfall(result, tol, cause)
        if not result.proved:
            message = message.replace("are valid", "rest on the points that were tried")
        return f"{message} The result's `terms` show what they are made of."


def _atoms(prior: Any, models: list[Model]) -> pd.Series:
    """A prior as masses by θ, in order."""
    if (carried := axis_of(prior)) is not None and carried.labels is not None:
        prior = dict(zip(carried.labels, prior, strict=True))
    if not isinstance(prior, Mapping | pd.Series) or not len(prior):
        raise ValueError(
            "For Models, prior must be a dict or Series from parameters to their masses, such as "
            f"{{0.25: 0.5, 0.75: 0.5}}; got {prior!r:.60}."
        )
    atoms = np.fromiter(prior.keys(), object)
    for model in models:
        atoms = model._within(atoms, "the prior's parameters")
    masses = as_prior([mass for _, mass in prior.items()], Axis(len(atoms)))
    return as_series(atoms, masses).groupby(level=0).sum()


def _needs_interval(source: Model, target: Model) -> bool:
    """Whether the worst case is over an unbounded interval, and no formula gives it."""
    low, high = source.parameters
    return high - low == math.inf and formula_for(source, target, None).is_trivial


def _solved(
    source: Model, target: Model, prior: Any, tol: float, threshold: float | None, clock: Clock
) -> ModelDeficiency:
    def result(terms: Any, proof: Any) -> ModelDeficiency:
        return ModelDeficiency(source, target, prior is not None, tol, terms, proof)

    if isinstance(source, LinearNormal):
        fit = LeastSquares(source, target)
        return result(fit.recomputed(), fit)
    if prior is None and _needs_interval(source, target):
        raise ValueError(
            f"No closed form is known for {source._name()} simulating {target._name()} on the "
            f"unbounded interval {source.parameters}. Give parameters finite ends, or give a prior."
        )
    formula = formula_for(source, target, prior)
    known = result(formula.recomputed(), formula)
    if known.converged and not formula.is_trivial:
        return known
    if threshold is not None and not known.lower <= threshold < known.upper:
        return known
    if prior is None and source.parameters[1] - source.parameters[0] == math.inf:
        return known
    search = None
    with clock.interruptible(), suppress(OutOfTimeError):
        search = _search(source, target, prior, max(tol, _LEAST_TOL), threshold, clock)
        search.run()
    if search is None or search.above is None:
        return known
    proof = OnGrids(search.pair.afresh(), search.below, search.above, prior is not None)
    found = result((search.below.terms, search.above.terms), proof)
    return min(found, known, key=lambda d: d.upper - d.lower)


def _search(
    source: Model, target: Model, prior: Any, tol: float, threshold: float | None, clock: Clock
) -> Exchange:
    # A program that is cut short still needs time to be measured on the grids.
    deadline = Clock(1.5 * clock.time_left)
    if prior is None:
        low, high = np.clip(source.parameters, *target.parameters)
        probes, weights = probes_for([source, target], low, high, deadline), None
    else:
        probes, weights = prior.index.to_numpy(), prior.to_numpy()
    grids = [grid_for(model, probes, tol, deadline) for model in (source, target)]
    for grid in grids:
        _check_curvature(grid, probes)
    return Exchange(Pair(*grids), probes, weights, tol, threshold, clock)


def _check_curvature(grid: Grid, probes: Any) -> None:
    """Refuse a user's bound that the probes disprove."""
    model, left, right = grid.model, probes[:-1], probes[1:]
    if model._trusted or model._in_theta is None:
        return
    seen = grid.measured_sag(left, right) - grid.rounding
    if (wrong := seen > 1.001 * grid.sag(left, right)).any():
        least = 16 * seen[wrong] / (right - left)[wrong] ** 2
        raise ValueError(
            f"curvature gives {model._in_theta:g} for θ, but near θ = "
            f"{left[wrong][least.argmax()]:g} it is at least {least.max():.4g}. Give a true bound, "
            "or None."
        )


kind_for.register(Model, lambda _: Models)
