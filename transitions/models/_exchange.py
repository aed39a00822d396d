"""The search for a certificate between two models.

Each round solves a finite program, on a few parameters and on coarse versions of the two grids,
and measures its garbling and witness on the whole problem. What is left of the gap says whether
the next round needs more parameters, a finer source or a finer target. The grids are made for
some accuracy, and made again once the rounds have reached it and more is wanted.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import spatial
from scipy.sparse import issparse

import lp.deficiency
from lp.deficiency import plan, sparse
from lp.deficiency.certificate import bayes_risk, normalised
from lp.deficiency.problem import Problem
from lp.models.cells import distinct, mesh
from lp.models.coarsening import Stages, hats, quantile_coupling
from lp.numerics.bounds import Bounds, Ending
from lp.numerics.clock import Clock
from lp.numerics.types import Array, dense
from transitions.core import TooLargeError
from transitions.models._certificate import Above, Below, Domain, Pair, Terms, shared_box
from transitions.models._family import Family, knots_for
from transitions.models._grid import Grid

FIRST_TOL = 1e-3
LEAST_TOL = 1e-11  # below which rounding decides
_MOST_ROUNDS = 40
_MOST_WORK = 3e11  # multiplications in one finite program
_MOST_MASSES = 2**23  # outcomes × parameters in one finite program
_MOST_CANDIDATES = 2**16  # points among which peaks are sought
_BANDED = 32  # outcomes on each side, from which a band is much less than the whole garbling


class Exchange(Bounds[Above | None, Below | None]):
    """Bounds on the deficiency of one family for another, and the parameters found to matter."""

    def __init__(self, source: Family, target: Family, domain: Domain, **goal: Any) -> None:
        super().__init__((1.0, None), (0.0, None), **goal)
        self.families, self.domain = (source, target), domain
        # A program that is cut short still needs time to be measured on the grids.
        self.deadline = Clock(1.5 * self.clock.time_left)
        self.thetas: Array | None = None
        self.sizes = 0, 0  # of the coarse grids

    @cached_property
    def knots(self) -> list[Array]:
        if not self.domain.is_whole:
            return []
        knots = knots_for(self.families, shared_box(*self.families), self.deadline)
        for family in self.families:
            family.check(knots, self.deadline)
        return knots

    @cached_property
    def probes(self) -> Array:
        return mesh(self.knots) if self.domain.is_whole else np.asarray(self.domain.points)

    def wanted(self) -> float:
        """The gap to aim at next."""
        if self.above is None:
            return max(self.tol, FIRST_TOL) if self.rtol or self.threshold is not None else self.tol
        if self.threshold is not None:
            return float(max(self.tol, self.gap / 16))
        return float(max(self.tol, (self.rtol or 0) * max(self.lower, self.upper / 4)))

    def offer_witness(
        self, pair: Pair, loss: Array, atoms: Array, prior: Array, tol: float
    ) -> Terms:
        below = Below(pair.below(loss, atoms, prior), pair, loss, atoms, prior)
        # An interior point leaves a little mass everywhere, which is no part of the answer.
        for least in (1e-2, 1e-3, 1e-4, 1e-6, 1e-12) if self.domain.weights is None else ():
            kept = prior > least * prior.max()
            witness = loss[:, kept], atoms[kept], prior[kept] / prior[kept].sum()
            if (terms := pair.below(*witness)).total >= below.terms.total - tol / 16:
                below = Below(terms, pair, *witness)
                break
        self.offer_lower(below.terms.total, below)
        self._refuse_crossing()
        return below.terms

    def offer_garbling(
        self, pair: Pair, garbling: Stages, tol: float, budget: float
    ) -> tuple[Terms, Array, Array]:
        """The bound, with the parameters that were tried and the errors there."""

        def allowed(seen: float) -> float:
            return seen + max(tol, (seen - self.lower) / 2) / 8

        if self.domain.is_whole:
            terms, found = pair.worst(
                garbling, self.knots, allowed, self.clock, self.deadline, budget
            )
            points, values = found.points, found.values
        else:
            errors = pair.errors(garbling, self.probes, self.deadline)
            terms = pair.on_points(errors, self.domain.weights)
            points, values = self.probes, errors.sum(axis=0)
        above = Above(terms, pair, garbling, self.knots)
        if self.above is None:
            self._upper = self.upper, above  # Even an error of 1 needs its garbling.
        self.offer_upper(terms.total, above)
        self._refuse_crossing()
        return terms, points, values

    def _refuse_crossing(self) -> None:
        if self.below is not None and self.below.terms.total > self.upper:
            names = " or ".join(family.name() for family in self.families)
            raise ValueError(
                f"The bounds cross: a loss shows a deficiency of {self.below.terms.total:.6g}, and "
                f"a garbling seems to err by only {self.upper:.6g}. So {names} changes faster "
                "than its curvature, or the points that were tried, suggest, or its probabilities "
                "are inaccurate. Give a true curvature, or write the model as formulas."
            )


def solve(exchange: Exchange, budget: float) -> Ending:
    """Make grids and play rounds on them, for as long as each set of grids does what it should."""
    tol = np.inf
    while not exchange.done and tol > LEAST_TOL:
        tol = max(min(exchange.wanted(), tol / 2), LEAST_TOL)
        try:
            rounds = _Rounds(exchange, tol, budget)
        except TooLargeError:
            if exchange.above is None:
                raise
            return Ending.OUT_OF_WORK  # The bounds from the coarser grids stand.
        ending, budget = rounds.play(), rounds.budget
        if not rounds.done:
            return ending
    return Ending.FINISHED


class _Side:
    """One grid's coarse version, fitted to some parameters."""

    def __init__(self, grid: Grid, thetas: Array, weights: Array, size: int, tol: float) -> None:
        self.grid, self.negligible = grid, tol / 1024
        self.order = _order(grid, thetas, weights)
        self.size = size if grid.continuous else max(size, 256)
        self._fit(thetas)
        self._resize(self.size)

    def _fit(self, thetas: Array) -> None:
        even = np.full(len(thetas), 1 / len(thetas))
        self.mixture = _mixture(self.grid, thetas, even)[self.order]
        self.steps = np.zeros(len(self.mixture) - 1)
        for piece in self.grid.pieces(len(thetas)):
            masses = self.grid.masses(thetas[piece])[0][self.order]
            ratios = masses / np.maximum(self.mixture, 1e-300)[:, None]
            self.steps += np.abs(np.diff(ratios, axis=0)).sum(axis=1)

    def _resize(self, size: float) -> None:
        self.size = min(int(size), len(self.mixture))
        merge, split = hats(self.mixture, self.steps, self.size, self.negligible)
        back = np.argsort(self.order)
        self.merge, self.split = merge[:, back], split[back]

    def refine(self, excess: float, thetas: Array, tried: Array) -> None:
        """Grow, if it loses ``excess`` times what it may. The loss falls as the size squared."""
        if excess <= 1:
            return
        if not self.grid.continuous:
            self._fit(thetas)  # An outcome may have mass only where no probe lay.
        elif 1.25 * len(self) < self.size:
            self._fit(tried[:: len(tried) // 2048 + 1])  # Too few densities' jumps crowd it.
        self._resize(self.size * np.clip(1.1 * np.sqrt(excess), 1.25, 2))

    def table(self, thetas: Array) -> Array:
        pieces = self.grid.pieces(len(thetas))
        return normalised(np.hstack([self.merge @ self.grid.masses(thetas[x])[0] for x in pieces]))

    def __len__(self) -> int:
        return int(self.merge.shape[0])


def _mixture(grid: Grid, thetas: Array, weights: Array) -> Array:
    pieces = grid.pieces(len(thetas))
    return np.asarray(np.sum([grid.masses(thetas[x])[0] @ weights[x] for x in pieces], axis=0))


def _order(grid: Grid, thetas: Array, weights: Array) -> Array:
    """Outcomes such that neighbours say much the same of θ: by the posterior's mean rank of θ."""
    if grid.continuous or thetas.shape[1] > 1:
        return np.arange(grid.size)
    ranked = _mixture(grid, thetas, weights * np.arange(len(thetas)))
    mixture = _mixture(grid, thetas, weights)
    means = np.divide(ranked, mixture, out=np.full(grid.size, np.inf), where=mixture > 0)
    return np.argsort(means.round(9), kind="stable")


def _arcs(grid: Grid, thetas: Array) -> Array:
    """Hellinger's distance from each θ to the next."""
    arcs = np.empty(len(thetas) - 1)
    for piece in grid.pieces(len(arcs)):
        roots = np.sqrt(grid.masses(thetas[piece.start : piece.stop + 1])[0])
        arcs[piece] = np.linalg.norm(np.diff(roots), axis=0)
    return arcs


def _compact(garbling: Any) -> Any:
    """A solver's garbling as a dense or a sparse matrix."""
    return garbling if issparse(garbling) else normalised(dense(garbling))


class _Rounds:
    """The rounds on one pair of grids, which are made for a gap of ``tol``."""

    def __init__(self, exchange: Exchange, tol: float, budget: float) -> None:
        self.budget, self.support = budget, None
        self.exchange, self._tol, self.probes = exchange, tol, exchange.probes
        self.grids = [x.grid(self.probes, tol, exchange.deadline) for x in exchange.families]
        self.pair = Pair(exchange.families, *self.grids)

    @property
    def tol(self) -> float:
        return float(max(self._tol, (self.exchange.rtol or 0) * self.exchange.lower))

    @property
    def done(self) -> bool:
        return self.exchange.done or self.exchange.gap <= self.tol

    def play(self) -> Ending:
        self.budget -= 8 * len(self.probes) * self.pair.work  # for the grids, fine and coarse
        if self.budget < 0:
            return Ending.OUT_OF_WORK
        exchange, weights = self.exchange, self._weights()
        size = 16 + min(len(self.probes), 240 if exchange.domain.is_whole else 48)
        source, target = (
            _Side(grid, self.probes, weights, max(size, known), self.tol)
            for grid, known in zip(self.grids, exchange.sizes, strict=True)
        )
        if exchange.above is None and self.probes.shape[1] == 1:
            exchange.offer_garbling(
                self.pair, self._coupling(source, target, weights), self.tol, self.budget
            )
        thetas, gaps = self._first() if exchange.thetas is None else exchange.thetas, [1.0]
        while not self.done and len(gaps) <= _MOST_ROUNDS:
            sizes = len(source), len(target), len(thetas)
            if (search := self._solved(source, target, thetas)) is None:
                return Ending.OUT_OF_WORK
            exchange.thetas, exchange.sizes = thetas, (source.size, target.size)
            thetas, gap = self._measured(search, source, target, thetas)
            gaps.append(gap)
            stalled = len(gaps) > 6 and min(gaps[-5:]) > 0.9 * min(gaps[:-5])
            unchanged = sizes == (len(source), len(target), len(thetas))
            if stalled or (unchanged and gaps[-1] > 0.9 * gaps[-2]):
                break
        return Ending.FINISHED

    def _first(self) -> Array:
        """The parameters of the first round."""
        if not self.exchange.domain.is_whole:
            return self.probes
        stride = 4 if len(self.exchange.knots) == 1 else 2
        return mesh([np.union1d(x[::stride], x[-1]) for x in self.exchange.knots])

    def _weights(self) -> Array:
        """The user's prior on the probes or, along one parameter, Jeffreys's."""
        if self.exchange.domain.weights is not None:
            return np.asarray(self.exchange.domain.weights)
        if self.probes.shape[1] > 1 or len(self.probes) == 1:
            return np.full(len(self.probes), 1 / len(self.probes))
        arcs = np.sum([_arcs(grid, self.probes) for grid in self.grids], axis=0)
        weights = np.convolve(arcs + 1e-12, [1, 1])
        return np.asarray(weights / weights.sum())

    def _coupling(self, source: _Side, target: _Side, weights: Array) -> Stages:
        """Match quantiles, which is nearly best between similar models."""
        p, q = (_mixture(x.grid, self.probes, weights)[x.order] + 1e-300 for x in (source, target))
        return Stages(
            (quantile_coupling(p, q)[np.argsort(target.order)][:, np.argsort(source.order)],)
        )

    def _solved(self, source: _Side, target: _Side, thetas: Array) -> lp.deficiency.Search | None:
        """The finite program, no more closely than the gap so far deserves, if it can be paid."""
        exchange = self.exchange
        if (len(source) + len(target)) * len(thetas) > _MOST_MASSES:
            return None
        E, F, weights = source.table(thetas), target.table(thetas), exchange.domain.weights
        tol = max(self.tol / 16, min(exchange.gap, 0.01) / 64)
        work = plan.work(plan.shape_of(Problem(E, F, weights), tol))
        if work > min(self.budget, _MOST_WORK):
            return None
        self.budget -= work
        search = lp.deficiency.Search(E, F, weights, tol=tol, clock=exchange.clock)
        # Heavy tails spread the garbling so far that a band only delays the whole of it.
        is_spread = self.support is not None and 2 * self.support.nnz > np.prod(self.support.shape)
        if len(exchange.knots) == 1 and min(len(E), len(F)) >= _BANDED and not is_spread:
            search.attempt("sparse", self._from_last_support)
        else:
            lp.deficiency.run(search)
        return search

    def _from_last_support(self, search: lp.deficiency.Search, budget: float) -> Ending:
        """Along one parameter the garbling is a band, and much the same from round to round."""
        fits = self.support is not None and self.support.shape == (len(search.F), len(search.E))
        self.support = sparse.solve_from(search, self.support if fits else None)
        return Ending.FINISHED

    def _measured(
        self, search: lp.deficiency.Search, source: _Side, target: _Side, thetas: Array
    ) -> tuple[Array, float]:
        """Offer a solution, and refine. Returns the next parameters, and this round's own gap."""
        exchange, pair, weights = self.exchange, self.pair, self.exchange.domain.weights
        below = exchange.offer_witness(pair, search.loss, thetas, search.prior, self.tol)
        if exchange.converged:
            return thetas, exchange.gap
        garbling = Stages((source.merge, _compact(search.garbling), target.split))
        above, points, values = exchange.offer_garbling(pair, garbling, self.tol, self.budget)
        self.budget -= len(points) * pair.work

        gap = above.total - below.total
        fixed = sum(above[2:]) - sum(below[2:])  # which no round can reduce
        if self.done or (fixed > self.tol and exchange.gap < 1.5 * fixed):
            return thetas, np.inf
        errors = pair.errors(garbling, thetas, exchange.deadline)[0]
        reached = errors.max() if weights is None else errors @ weights
        E = pair.source.masses(thetas)[0]
        risks = [bayes_risk(x, search.loss, search.prior) for x in (source.merge @ E, E)]
        by_source = risks[0] - risks[1]
        by_target = reached - below.finite - by_source - search.gap
        # No cause is cut far below the largest, which would make the next rounds dear.
        goal = max((self.tol - fixed) / 6, fixed / 16, (above.finite - reached) / 4, search.gap / 4)
        if exchange.domain.is_whole:
            high = values > reached + above.tails + above.bins + goal / 4
            thetas = self._exchanged(thetas, points[high], values[high])
        known = np.r_[self.probes, thetas]
        source.refine(by_source / goal, known, points)
        target.refine(by_target / goal, known, points)
        return thetas, gap

    def _exchanged(self, thetas: Array, points: Array, errors: Array) -> Array:
        """Add the points at which the error peaks, and at most double the parameters.

        Two peaks are told apart if a parameter is nearer to one than the other is.
        """

        def ranks(x: Array) -> Array:
            axes = zip(x.T, self.exchange.knots, strict=True)
            return np.column_stack([np.interp(a, knots, range(len(knots))) for a, knots in axes])

        if not len(points):
            return thetas
        points = points[np.argsort(-errors)[:_MOST_CANDIDATES]]
        places = ranks(points)
        distances, neighbours = spatial.KDTree(places).query(places, 4 * points.shape[1] + 1)
        is_near = distances <= spatial.KDTree(ranks(thetas)).query(places)[0][:, None]
        is_higher = neighbours < np.arange(len(points))[:, None]
        peaks = points[~(is_near & is_higher).any(axis=1)]
        return distinct(np.r_[thetas, peaks[: len(thetas)]])[0]
