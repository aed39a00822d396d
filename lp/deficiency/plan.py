"""Which methods to try on a problem, in what order, and on what budgets.

``planned`` is a pure function of a problem's ``Shape``. The interior-point method does most of the
problems. Before it come the methods that are either quick or give up, and after it those that are
slow but sure. Work is counted in multiplications.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from lp.deficiency import interior, sparse
from lp.deficiency.problem import Problem

_STEP = 10**7  # multiplications that take as long as the interpreter's share of a Newton step
_FEW_PIVOTS = 400_000  # rows times non-zeros, up to which the simplex method is over sooner
_COUNTED = 20_000  # nmk, from which it pays to look for zeros
_TINY = 800  # nmk, below which no short cut pays
_ROUNDS, _ATOMS = 6, 40  # of a typical exchange, and the parameters in each
_THIN = 0.5  # the density up to which the zeros repay the indexing
_LOOSE = 1e-4  # the least gap that smoothing reaches quickly


class Shape(NamedTuple):
    """All that the plan knows of a problem with n source and m target outcomes and k parameters."""

    n: int
    m: int
    k: int
    worst: bool = True
    exact: bool = False
    tol: float = 1e-8
    deciding: bool = False  # whether only the side of a threshold is wanted
    demand: sparse.Demand | None = None  # of the sparse method, if the zeros were counted

    @property
    def coefficients(self) -> int:
        """Of G, in the dense program."""
        return self.n * self.m * self.k


def shape_of(problem: Problem, tol: float = 1e-8, deciding: bool = False) -> Shape:
    shape = Shape(*problem.sizes, problem.worst, problem.exact, tol, deciding)
    if shape.exact or shape.k == 2 or shape.coefficients < _COUNTED:
        return shape
    return shape._replace(demand=sparse.demand(problem.E, problem.F, shape.worst, tol))


class Method(NamedTuple):
    """A module of this package, whose ``solve`` keeps the contract of ``lp.numerics.bounds``."""

    module: str
    size: Callable[[Shape], int]  # the entries of its largest arrays
    limit: int  # on the size, which keeps it within a few GiB
    public: bool = False  # whether users may ask for it by name
    reduces: bool = False  # whether it takes a ``Solver``, for smaller problems

    def fits(self, shape: Shape) -> bool:
        return self.size(shape) <= self.limit


class Attempt(NamedTuple):
    method: str
    budget: float = math.inf


def _smoothed_size(s: Shape) -> int:
    return s.m * (s.n + 8 * s.k**2)


def _sparse_size(s: Shape) -> int:
    """Where the zeros were not counted, each table is taken to be full."""
    return s.demand.entries if s.demand else s.m * (s.n + s.k) ** 2


def _polish_size(s: Shape) -> int:
    """A long side counts for more, since a step cannot be cut short and takes its cube."""
    side = s.n + min(s.n, s.k)
    return s.m * side**2 * (1 + side // 400)


METHODS = {
    "closed_form": Method("two_parameters", lambda s: s.n + s.m, 50_000_000, public=True),
    "exact": Method("exact", lambda s: (s.n + s.m * s.k) ** 2, 3000**2),
    "relabelling": Method("relabelling", lambda s: s.coefficients, 10**9),
    "projection": Method("projection", lambda s: max(s.m * s.n, min(s.n, s.k) ** 2), 30_000_000),
    "exchange": Method("exchange", lambda s: (s.n + s.m) * s.k, 100_000_000, reduces=True),
    "aggregated": Method("aggregated", _smoothed_size, 400_000_000, reduces=True),
    "interior_point": Method("interior", lambda s: interior.entries(*s[:3]), 30_000_000, True),
    "sparse": Method("sparse", _sparse_size, 100_000_000, public=True),
    "polish": Method("polish", _polish_size, 30_000_000),
    "highs": Method("linear_program", lambda s: s.coefficients, 20_000_000, public=True),
    "smoothed": Method("smoothed", _smoothed_size, 400_000_000, public=True),
    "cvxpy": Method("reference", lambda s: s.coefficients, 20_000_000, public=True),
}


def _dense_step(s: Shape) -> float:
    fits = METHODS["interior_point"].fits(s)
    return interior.multiplications(s.n, s.m, s.k, s.worst) if fits else math.inf


def _is_thin(s: Shape) -> bool:
    return s.demand is not None and s.demand.density <= _THIN


def _sparse_step(s: Shape) -> float:
    return s.demand.multiplications if s.demand and METHODS["sparse"].fits(s) else math.inf


def work(s: Shape) -> float:
    """The multiplications of an interior-point method, by which the others are rationed."""
    step = _dense_step(s)
    if _is_thin(s) or step == math.inf:
        step = min(step, _sparse_step(s))
    return interior.STEPS * (_STEP + step)


def _short_cuts(s: Shape) -> list[Attempt]:
    """Guesses at a garbling, which settle some problems for the price of a few products."""
    attempts = []
    if not s.deciding and s.coefficients >= _TINY:
        attempts.append(Attempt("relabelling"))
    if s.deciding:
        attempts.append(Attempt("projection", work(s)))
    elif s.coefficients >= _TINY and (s.n <= s.k or s.m * s.n <= 250_000):
        attempts.append(Attempt("projection", work(s) / 200))
    return attempts


def _is_worth_exchanging(s: Shape) -> bool:
    """A least favourable prior has at most mn atoms, and on a smooth family far fewer."""
    return s.worst and _ROUNDS * work(Shape(s.n, s.m, min(s.k, _ATOMS))) < work(s)


def _favourites(s: Shape) -> list[Attempt]:
    """The methods that beat the interior-point method on a shape like this."""
    n, m, k = s[:3]
    attempts = []
    if s.coefficients < _TINY or (m * k + n) * s.coefficients < _FEW_PIVOTS:
        return [Attempt("highs", 10 * _FEW_PIVOTS)]
    if _is_worth_exchanging(s):
        attempts.append(Attempt("exchange", work(s)))
    # At equal counts the dense method wins, since its products are larger.
    if _is_thin(s) and 2 * _sparse_step(s) < _dense_step(s):
        attempts.append(Attempt("sparse"))
    # Smoothing takes some 50 passes over the garbling for each step of the other method.
    if s.tol >= _LOOSE and interior.multiplications(n, m, k, s.worst) > 50 * m * k * (n + k * k):
        attempts.append(Attempt("smoothed"))
    # An optimal garbling splits at most mk of the source's outcomes.
    if not s.deciding and n >= 8 * m * k and m * n >= 50_000:
        attempts.append(Attempt("aggregated"))
    return attempts


def _mainstays(s: Shape) -> list[Attempt]:
    """The methods that can finish the problem, of which one at least must fit."""
    if s.exact:
        return [Attempt("closed_form" if s.k == 2 else "exact")]
    attempts = [Attempt("closed_form")] if s.k == 2 else []
    attempts.append(Attempt("interior_point", work(s)))
    if s.demand:
        attempts.append(Attempt("sparse"))
    # What those leave of a verdict is below HiGHS's tolerances, and it would take long to fail.
    if not (s.deciding and _sparse_step(s) < math.inf):
        attempts.append(Attempt("highs"))
    if _dense_step(s) == math.inf:
        attempts += [Attempt("exchange")] * _is_worth_exchanging(s) + [Attempt("smoothed")]
    return attempts


@lru_cache(maxsize=1024)
def planned(s: Shape) -> tuple[Attempt, ...]:
    """The attempts to make until one succeeds. There are none if the problem is too large."""
    attempts = _mainstays(s)
    if not any(METHODS[x.method].fits(s) for x in attempts):
        return ()
    if not s.exact and s.k != 2:
        # A short cut takes some dense products, which on sparse tables can outweigh a whole solve.
        is_dear = not s.deciding and 100 * s.coefficients > work(s)
        quick, cuts = _favourites(s), _short_cuts(s)
        attempts = (quick + cuts if is_dear else cuts + quick) + attempts
    first: dict[str, Attempt] = {}
    for attempt in attempts:
        if METHODS[attempt.method].fits(s):
            first.setdefault(attempt.method, attempt)
            # These stall near a dominance, where they are followed by a method that does not.
            if attempt.method in ("interior_point", "sparse") and METHODS["polish"].fits(s):
                first.setdefault("polish", Attempt("polish"))
    return tuple(first.values())


def planned_part(s: Shape) -> list[Attempt]:
    """For a problem to which another was reduced: no further reduction, and no last resort."""
    return [x for x in planned(s) if not METHODS[x.method].reduces and x != Attempt("highs")]
