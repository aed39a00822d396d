"""Finite experiments: from checked input to a search, and from a search to a result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

import lp.deficiency
from lp.deficiency.garblings import Constant
from lp.deficiency.plan import METHODS, Shape, planned, shape_of
from lp.deficiency.problem import Problem
from lp.deficiency.search import Search
from lp.numerics.clock import Clock
from lp.numerics.types import Array, Operator
from transitions.comparison._dominance import bounded, decide
from transitions.comparison._kind import Kind, Verdict
from transitions.comparison._results import Deficiency
from transitions.core import (
    TOLERANCE,
    Loss,
    Transition,
    aligned,
    as_prior,
    channels,
    check_choice,
    check_flag,
    check_number,
    check_size,
    exact_matrix,
    from_numbers,
    inputs_of,
    labelled,
    outputs_of,
    rational,
    refuse_symbols,
    trusted,
)

_LARGEST_TABLES = 100_000_000  # entries, up to which they are searched for zeros
_DENSE_GARBLING = 1_000_000  # entries up to which a factored garbling is multiplied out
_DENSE_SPARSE = 10_000  # the same for a sparse or constant one, which loses nothing by its form


class Finite(Kind):
    """Transitions, and whatever can be read as one."""

    name = "finite experiments"
    default_tol = TOLERANCE
    accepts = frozenset({"method", "exact", "solver", "solver_options"})

    def __init__(
        self,
        method: str = "auto",
        exact: bool = False,
        solver: str | None = None,
        solver_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method, self.exact = method, check_flag(exact, "exact")
        if method != "auto":
            named = ["closed_form"] if exact else [name for name, x in METHODS.items() if x.public]
            check_choice(method, "method", ["auto", *sorted(named)])
        super().__init__(**_solver_options(method, solver, solver_options))

    def tolerance(self, tol: Any) -> float:
        number = check_number(tol, "tol", 0) if self.exact and tol is not None else None
        return super().tolerance(tol) if number is None else number

    def checked(self, named: Mapping[str, Any], prior: Any) -> tuple[list[Transition], Any]:
        tables = aligned(dict(named))
        if symbols := frozenset().union(*(table.free_symbols for table in tables)):
            refuse_symbols(symbols)
        axis = inputs_of(tables[0])
        weights = None if prior is None else as_prior(prior, axis, exact=self.exact)
        if self.method == "closed_form" and axis.size != 2:
            raise ValueError(
                f'method="closed_form" needs 2 parameters, not {axis.size}. Use method="auto".'
            )
        floats = [name for name, table in zip(named, tables, strict=True) if not table.is_exact]
        if self.exact and floats:
            raise ValueError(
                f"{', '.join(floats[:8])} holds floats, and an exact answer needs rationals. Give "
                'Fractions, such as Fraction("0.1"), sympy rationals, or integer counts through '
                "Transition.from_counts."
            )
        return tables, weights

    def admit(self, source: Transition, target: Transition, prior: Any) -> None:
        (n, k), m = source.shape, target.shape[0]
        shape = Shape(n, m, k, prior is None, self.exact)
        if not self._has_room(shape) and not self.exact and (n + m) * k <= _LARGEST_TABLES:
            whole = Problem(source.matrix, target.matrix, prior)  # Its zeros take no room.
            xs, ys = whole.occurring()
            shape = shape_of(Problem(whole.E[xs], whole.F[ys], prior))
        if not self._has_room(shape):
            self._refuse(shape)
        if self.exact:
            check_size(n * m, "The exact garbling", "Work in floating point.")

    def _has_room(self, shape: Shape) -> bool:
        return bool(planned(shape)) if self.method == "auto" else METHODS[self.method].fits(shape)

    def _refuse(self, shape: Shape) -> None:
        n, m, k = shape[:3]
        if self.method != "auto":
            name, remedy = self.method, 'Use method="auto".'
        elif self.exact:
            name, remedy = "closed_form" if k == 2 else "exact", "Work in floating point."
        else:
            roomy = ["closed_form"] if k == 2 else ["smoothed", "sparse"]
            name = min(roomy, key=lambda x: METHODS[x].size(shape) / METHODS[x].limit)
            remedy = "Keep fewer parameters." if k > max(n, m) else "Merge outcomes first."
        sizes = f"{n:,} source and {m:,} target outcomes and {k:,} parameters"
        what = f"The {name} method, for {sizes},"
        check_size(METHODS[name].size(shape), what, remedy, METHODS[name].limit)

    def perfect(self, experiment: Transition) -> Transition:
        k = experiment.shape[1]
        what = f"Perfect information on {k:,} parameters, which every comparison includes,"
        check_size(k * k, what, "Keep fewer parameters, or call deficiency on each pair.")
        return channels.identity(inputs_of(experiment))

    def solve(
        self, source: Transition, target: Transition, prior: Any, tol: float, clock: Clock
    ) -> Deficiency:
        search = self._searched(source, target, prior, clock, tol=tol, rtol=self.rtol)
        return result(search, source, target)

    def decide(
        self,
        source: Transition,
        target: Transition,
        tol: float | None,
        clock: Clock,
        known: Any = None,
    ) -> Verdict:
        def solve(threshold: Any, exact: bool) -> Deficiency:
            kind = Finite(exact=True) if exact else self
            search = kind._searched(source, target, None, clock, threshold=threshold)
            return result(search, source, target)

        limit = None if tol is None else self.tolerance(tol)
        if not self.exact:
            return decide(source, target, limit, clock, known, solve)
        exactly = rational(tol or 0) or limit or 0
        return bounded(exactly, clock, known, lambda: solve(exactly, True))

    def _searched(
        self, source: Transition, target: Transition, weights: Any, clock: Clock, **goal: Any
    ) -> Search:
        if self.exact:
            E, F = exact_matrix(source, "source"), exact_matrix(target, "target")
            goal["tol"] = 0
        else:
            E, F = source.matrix, target.matrix
        search = Search(E, F, weights, clock=clock, **goal)
        with clock.interruptible():
            lp.deficiency.run(search, self.method, **self.options)
        return search


def _solver_options(
    method: str, solver: str | None, options: Mapping[str, Any] | None
) -> dict[str, Any]:
    if solver is None and options is None:
        return {}
    if method != "cvxpy":
        raise ValueError('solver and solver_options are for method="cvxpy" alone.')
    if not isinstance(options, Mapping | None):
        raise ValueError(f"solver_options must be a dict; got a {type(options).__name__}.")
    if solver is not None:
        import cvxpy

        check_choice(str(solver).upper(), "solver", cvxpy.installed_solvers())
    return {"solver": solver, **(options or {})}


def _garbling(
    G: Array | Operator, source: Transition, target: Transition, exact: bool
) -> Transition:
    most = _DENSE_SPARSE if isinstance(G, Constant) or sparse.issparse(G) else _DENSE_GARBLING
    if not isinstance(G, np.ndarray) and (exact or G.shape[0] * G.shape[1] <= most):
        G = G.toarray()
    if isinstance(G, np.ndarray):
        return from_numbers(G, outputs_of(source), outputs_of(target))
    return trusted(G, outputs_of(source), outputs_of(target))


def result(search: Search, source: Transition, target: Transition) -> Deficiency:
    number: Any = rational if search.problem.exact else float
    parameters = inputs_of(source)
    # With two parameters the witness has actions of its own; otherwise they are the outcomes.
    guesses = len(search.loss) == len(search.F) and parameters.size > 2
    actions = outputs_of(target) if guesses else None
    return Deficiency(
        lower=number(search.lower),
        upper=number(search.upper),
        garbling=_garbling(search.garbling, source, target, search.problem.exact),
        witness=Loss(search.loss, actions=actions, parameters=parameters),
        prior=labelled(search.prior, parameters),
        weighted=search.weights is not None,
        converged=search.converged,
        method=search.method,
        source=source,
        target=target,
    )
