"""Models at the front doors: from checked input to a rule or a search."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lp.models.cells import distinct
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison import Kind, Verdict, kind_for, kind_of
from transitions.core import (
    Axis,
    Bounded,
    Transition,
    aligned,
    as_prior,
    axis_of,
    describe,
    inputs_of,
    verdict,
)
from transitions.models._certificate import Below, Domain, Terms
from transitions.models._derived import Tabulated
from transitions.models._exchange import FIRST_TOL, LEAST_TOL, Exchange, solve
from transitions.models._family import Family
from transitions.models._linear import ONE_COLUMN, LeastSquares, LinearNormal
from transitions.models._model import Model, family_of, matched, model_of, table_at
from transitions.models._polynomial import deciding_tables
from transitions.models._results import ModelDeficiency, OnGrids
from transitions.models._theory import named_order, recipe, rule_for

_RTOL = 0.02  # to which a small deficiency is refined by default
_FINEST = 1e-10  # the gap at which a relative goal gives up, since the deficiency may be 0
# Multiplications for what was not asked for: to show a deficiency above 0, and then to refine it.
_SEEKING, _REFINING = 5e9, 2e10


class _Unset(float):
    """The tol of a call that gave neither tol nor rtol."""


class Models(Kind):
    """Models with the same parameters, with any Transitions on some of those parameters."""

    name = "models"
    default_tol = _Unset(FIRST_TOL)

    def tolerance(self, tol: Any) -> float:
        return _FINEST if tol is None and self.rtol is not None else super().tolerance(tol)

    def checked(self, named: Mapping[str, Any], prior: Any) -> tuple[list[Model], Any]:
        families = {name: family_of(x) for name, x in named.items() if isinstance(x, Model)}
        if linear := {name: x for name, x in families.items() if isinstance(x, LinearNormal)}:
            first = next(iter(linear))
            if len(linear) < len(named) or prior is not None:
                raise ValueError(
                    f"{first} is a linear model, which is compared only with other linear "
                    f"models and without a prior. {ONE_COLUMN}"
                )
            lead = next((name for name, x in linear.items() if x.columns.labels), first)
            return [
                model_of(x.matching(linear[lead], name, lead)) for name, x in linear.items()
            ], None
        families = dict(zip(families, matched(families), strict=True))
        if len(families) == len(named):
            domain = None if prior is None else _atoms(prior, list(families.values()))
            return [model_of(family) for family in families.values()], domain

        tables = {name: x for name, x in named.items() if name not in families}
        tables = dict(zip(tables, aligned(tables), strict=True))
        (name, table), *_ = tables.items()
        like, axis = next(iter(families.values())), inputs_of(table)
        points = _inputs(name, table, list(families.values()))
        families |= {name: Tabulated(x, points, like) for name, x in tables.items()}
        domain = None if prior is None else Domain(points, as_prior(prior, axis))
        return [model_of(families[name], points) for name in named], domain

    def solve(
        self, source: Model, target: Model, prior: Any, tol: float, clock: Clock
    ) -> ModelDeficiency:
        return _solved(source, target, prior, clock, tol, self.rtol)

    def decide(
        self, source: Model, target: Model, tol: float | None, clock: Clock, known: Any = None
    ) -> Verdict:
        limit = 0.0 if tol is None else self.tolerance(tol)
        if known is not None and (holds := _verdict(known, limit)) is not None:
            return Verdict(holds, known)
        if tol is None and (holds := _exactly(source, target, clock)) is not None:
            return Verdict(holds, known)
        if _needs_bounds(source, target) and known is not None:
            return Verdict(None, known, "On unbounded parameters no formula gives the order.")
        d = known
        # A result under the defaults has had all the work that a refutation would get.
        if tol is not None or known is None or known.weighted or not isinstance(known._tol, _Unset):
            d = _solved(source, target, None, clock, max(limit / 8, _FINEST), threshold=limit)
        if (holds := _verdict(d, limit)) is not None:
            return Verdict(holds, d)
        return Verdict(None, d, _doubt(d, tol, clock))

    def shortfall(self, result: Bounded, tol: float, cause: str) -> str:
        assert isinstance(result, ModelDeficiency)
        message = super().shortfall(result, max(tol, (self.rtol or 0) * result.lower), cause)
        if not result.proved:
            message = message.replace("are valid", "rest on the points that were tried")
        return f"{message} The result's `terms` show what they are made of."


def _verdict(d: ModelDeficiency, limit: float) -> bool | None:
    """From the bounds that are proved. A weighted deficiency can only refute."""
    unproved = d._proof.unproved
    lower = 0.0 if "lower" in unproved else d.lower
    return verdict(lower, d.upper, limit, proved=not (d.weighted or "upper" in unproved))


def _exactly(source: Model, target: Model, clock: Clock) -> bool | None:
    """The order where theory gives it, or where it is that of two finite tables."""
    first, second, points = family_of(source), family_of(target), source._points
    if isinstance(first, LinearNormal):
        return LeastSquares(first, second, Domain()).dominates()
    if recipe(first, second) is not None:
        return True
    if points is None and (holds := named_order(first, second)) is not None:
        return holds
    tables = deciding_tables(first, second) if points is None else _tables(first, second, points)
    if tables is None:
        return None
    return kind_of(tables).decide(tables[0], tables[1], None, clock).holds


def _tables(source: Family, target: Family, points: Array) -> list[Transition] | None:
    """The two families on the inputs of a Transition, if nothing is lost by that."""
    if not (source.finite and target.finite):
        return None
    given = (inputs_of(x.transition) for x in (source, target) if isinstance(x, Tabulated))
    axis = next(given, Axis(len(points)))
    return [
        x.transition if isinstance(x, Tabulated) else table_at(x, points, axis)
        for x in (source, target)
    ]


def _doubt(d: ModelDeficiency, tol: float | None, clock: Clock) -> str:
    said = f"The deficiency is {describe(d.lower, d.upper)}"
    if (bound := "lower" if d.lower > (tol or 0) else "upper") in d._proof.unproved:
        return (
            f"{said} at the points that were tried, but the {bound} bound is not proved, so it "
            "settles nothing. Give each Model its curvature, or write it as formulas."
        )
    if not clock.time_left:
        return f"{said}, which does not settle the order. Give a longer time_limit."
    if tol is None:
        return f"{said}, but is not shown to be 0. Give tol to say which deficiency counts as none."
    return f"{said}, which does not settle whether it is within tol={tol:g}. Give another tol."


def _inputs(name: str, table: Transition, families: list[Family]) -> Array:
    """The inputs of a Transition, as parameters of the Models beside it."""
    if (labels := inputs_of(table).labels or inputs_of(table).stand_for) is None or isinstance(
        labels, range
    ):
        raise ValueError(
            f"{name} is a Transition without inputs, so it cannot be compared with a Model. Give "
            "it inputs that are values of the parameter, or use model.at(parameters)."
        )
    points = _within(list(labels), f"the inputs of {name}", families)
    if len(distinct(points)[0]) < len(points):
        raise ValueError(f"The inputs of {name} must be different values of the parameter.")
    return points


def _within(values: list[Any], name: str, families: list[Family]) -> Array:
    points = families[0].within(values, name)
    if points.ndim != 2:
        raise ValueError(f"Each of {name} must be a value of {families[0].domain()}.")
    for family in families:
        points = points.clip(*family.box.T)
    return points


def _atoms(prior: Any, families: list[Family]) -> Domain:
    """A user's prior, with its atoms in order."""
    if (carried := axis_of(prior)) is not None and carried.labels is not None:
        prior = dict(zip(carried.labels, prior, strict=True))
    if not isinstance(prior, Mapping | pd.Series) or not len(prior):
        raise ValueError(
            "For Models, prior must be a dict or Series from parameters to their masses, such as "
            f"{{0.25: 0.5, 0.75: 0.5}}; got {prior!r:.60}."
        )
    names = families[0].names()
    if isinstance(prior, pd.Series) and len(names) > 1 and set(prior.index.names) == set(names):
        prior = prior.reorder_levels(names)
    atoms, where = distinct(_within(list(prior.keys()), "the prior's parameters", families))
    masses = as_prior([mass for _, mass in prior.items()], Axis(len(where)))
    return Domain(atoms, np.bincount(where, masses))


def _needs_bounds(source: Model, target: Model) -> bool:
    """Whether the worst case is over unbounded parameters, and no rule gives it."""
    first, second = family_of(source), family_of(target)
    if first.bounded or source._points is not None or isinstance(first, LinearNormal):
        return False
    return rule_for(first, second, Domain()).is_trivial


def _solved(
    source: Model,
    target: Model,
    prior: Domain | None,
    clock: Clock,
    tol: float,
    rtol: float | None = None,
    threshold: float | None = None,
) -> ModelDeficiency:
    def result(terms: Any, proof: Any) -> ModelDeficiency:
        return ModelDeficiency(source, target, terms, proof, tol, rtol)

    first, second, domain = family_of(source), family_of(target), prior or Domain(source._points)
    if isinstance(first, LinearNormal):
        fit = LeastSquares(first, second, domain)
        return result(fit.recomputed(), fit)
    if prior is None and _needs_bounds(source, target):
        raise ValueError(
            f"No closed form is known for {first.name()} simulating {second.name()} on the "
            f"unbounded {first.domain()}. Give parameters finite ends, or give a prior."
        )
    rule = rule_for(first, second, domain)
    known, refines = result(rule.recomputed(), rule), isinstance(tol, _Unset)
    gap = known.upper - known.lower
    if known.converged and not rule.is_trivial and (not refines or gap <= _RTOL * known.lower):
        return known
    if threshold is not None and not known.lower <= threshold < known.upper:
        return known
    if domain.is_whole and not first.bounded:
        return known

    goal = {"tol": max(tol, LEAST_TOL), "rtol": rtol, "threshold": threshold, "clock": clock}
    exchange = Exchange(first, second, domain, **goal)
    with clock.interruptible():
        if threshold == 0:  # No search can show that, so it has only a fixed amount of work.
            exchange.tol = FIRST_TOL
        exchange.attempt("exchange", solve)
        if (refines or threshold == 0) and exchange.converged:
            exchange.tol, exchange.rtol = _FINEST, _RTOL
            if exchange.lower == 0:
                exchange.attempt("exchange", solve, _SEEKING)
            if exchange.lower > 0:
                exchange.attempt("exchange", solve, _REFINING)
    if (above := exchange.above) is None:
        return known
    below = exchange.below or _no_witness(above.pair, exchange)
    for pair in (above.pair, below.pair):
        pair.source.forget()
        pair.target.forget()
    found = result((below.terms, above.terms), OnGrids(domain, below, above))
    return min(found, known, key=lambda d: d.upper - d.lower)


def _no_witness(pair: Any, exchange: Exchange) -> Below:
    weights = exchange.domain.weights
    atoms, prior = (
        (exchange.probes[:1], np.ones(1)) if weights is None else (exchange.probes, weights)
    )
    return Below(Terms(0.0), pair, np.zeros((1, len(atoms))), atoms, prior)


kind_for.register(Model, lambda _: Models)
