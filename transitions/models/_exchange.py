"""The search for a certificate on an interval of parameters.

Each round solves a finite program, on a few parameters and on coarse versions of the two grids,
and measures its garbling and witness on the whole problem. What is left of the gap says whether
the next round needs more parameters, a finer source or a finer target.
"""

from typing import NamedTuple

import numpy as np

import lp.deficiency
import lp.models.regret
from lp.deficiency.certificate import bayes_risk, normalised
from lp.models.coarsening import Product, hats, quantile_coupling
from lp.numerics.clock import Clock
from lp.numerics.types import Array, dense
from transitions.models._certificate import Pair, Terms, peaks
from transitions.models._grid import Grid

_MOST_ROUNDS = 40
_MOST_ENTRIES = 2e8  # source outcomes × target outcomes × parameters in one program
_MOST_PLAY = 2e11  # those times the steps of regret matching
_MOST_MASSES = 2**26  # nodes × parameters in one scan
_MOST_POINTS = 2**19
_WIDEST = 512  # probes that one finite program can span
_WINDOW = 96  # probes that it spans when there are more


class Above(NamedTuple):
    """An upper bound and its proof; ``errors`` leaves out the bins."""

    terms: Terms
    garbling: Product
    points: Array
    errors: Array


class Below(NamedTuple):
    """A lower bound and its proof."""

    terms: Terms
    loss: Array
    atoms: Array
    prior: Array


class _Side:
    """One grid's coarse version, fitted to some parameters."""

    def __init__(self, grid: Grid, thetas: Array, size: int, tol: float) -> None:
        self.grid, self.negligible = grid, tol / 1024
        self._fit(thetas)
        self._resize(max(size, 256) if grid.model._discrete else size)

    def _fit(self, thetas: Array) -> None:
        self.mixture = _mixture(self.grid, thetas, np.full(len(thetas), 1 / len(thetas)))
        self.steps = np.zeros(len(self.mixture) - 1)
        for piece in self.grid.pieces(len(thetas)):
            ratios = self.grid.masses(thetas[piece])[0] / np.maximum(self.mixture, 1e-300)[:, None]
            self.steps += np.abs(np.diff(ratios, axis=0)).sum(axis=1)

    def _resize(self, size: float) -> None:
        self.size = min(int(size), len(self.mixture))
        self.merge, self.split = hats(self.mixture, self.steps, self.size, self.negligible)

    def refine(self, excess: float, points: Array) -> None:
        """Grow, if it loses ``excess`` times what it may. The loss falls as the size squared."""
        if excess <= 1:
            return
        if 1.25 * len(self) < self.size and not self.grid.model._discrete:
            self._fit(points)  # Its outcomes crowd on the jumps of too few densities.
        self._resize(self.size * np.clip(1.1 * np.sqrt(excess), 1.25, 2))

    def __len__(self) -> int:
        return self.merge.shape[0]


def _mixture(grid: Grid, thetas: Array, weights: Array) -> Array:
    return np.sum(
        [grid.masses(thetas[x])[0] @ weights[x] for x in grid.pieces(len(thetas))], axis=0
    )


def _arcs(grid: Grid, thetas: Array) -> Array:
    """Hellinger's distance from each θ to the next."""
    arcs = np.empty(len(thetas) - 1)
    for piece in grid.pieces(len(arcs)):
        roots = np.sqrt(grid.masses(thetas[piece.start : piece.stop + 1])[0])
        arcs[piece] = np.linalg.norm(np.diff(roots), axis=0)
    return arcs


def _is_small(n: int, m: int, k: int, tol: float) -> bool:
    """Whether a step of the interior-point method is worth its multiplications."""
    return m * k * (n * min(n, m * k) + n * k + k * k) <= min(1e5 / tol, 3e9)


class Exchange:
    """The best bounds so far. With ``weights`` the probes are a prior's atoms, and stay so.

    It is done when the bounds are within ``tol``, or on one side of the ``threshold``.
    """

    def __init__(
        self,
        pair: Pair,
        probes: Array,
        weights: Array | None,
        tol: float,
        threshold: float | None,
        clock: Clock,
    ) -> None:
        self.pair, self.probes, self.weights = pair, probes, weights
        self.tol, self.threshold, self.clock = tol, threshold, clock
        self.above: Above | None = None
        atoms, prior = (probes[:1], np.ones(1)) if weights is None else (probes, weights)
        self.below = Below(Terms(0.0), np.zeros((1, len(atoms))), atoms, prior)

    @property
    def gap(self) -> float:
        return (1.0 if self.above is None else self.above.terms.total) - self.below.terms.total

    @property
    def done(self) -> bool:
        if self.above is not None and self.threshold is not None:
            lower, upper = self.below.terms.total, self.above.terms.total
            if not lower <= self.threshold < upper:
                return True
        return self.gap <= self.tol or not self.clock.time_left

    def run(self) -> None:
        first = self._offer_garbling(self._coupling())
        if self.weights is not None:
            self._rounds(self.probes, min(16 + len(self.probes), 64))
        elif len(self.probes) <= _WIDEST:
            self._rounds(np.union1d(self.probes[::4], self.probes[-1]), len(self.probes))
        elif not self.done:
            # Too wide for one program. A witness on a part is a witness on the whole.
            worst = np.searchsorted(self.probes, first.points[first.errors.argmax()])
            start = np.clip(worst - _WINDOW // 2, 0, len(self.probes) - _WINDOW)
            window = self.probes[start : start + _WINDOW]
            part = Exchange(self.pair, window, None, max(self.tol, 0.01), None, self.clock)
            try:
                part.run()
            finally:
                self.below = part.below

    def _coupling(self) -> Product:
        """Match quantiles under Jeffreys's prior, which is nearly best between similar models."""
        grids, weights = (self.pair.source, self.pair.target), self.weights
        if weights is None:
            arcs = np.sum([_arcs(grid, self.probes) for grid in grids], axis=0)
            weights = np.convolve(arcs + 1e-12, [1, 1])
        p, q = (_mixture(grid, self.probes, weights / weights.sum()) + 1e-300 for grid in grids)
        return Product((quantile_coupling(p, q),))

    def _rounds(self, thetas: Array, size: int) -> None:
        if self.done:
            return
        grids = self.pair.source, self.pair.target
        source, target = (_Side(grid, self.probes, size, self.tol) for grid in grids)
        gaps = [1.0]
        for _ in range(_MOST_ROUNDS):
            if not (small := _is_small(len(source), len(target), len(thetas), self.tol)):
                thetas = np.union1d(thetas, self.probes)  # A parameter now costs little.
            E, F = (grid.masses(thetas)[0] for grid in grids)
            coarse = source.merge @ E, target.merge @ F
            search = self._solved(normalised(coarse[0]), normalised(coarse[1]), small)
            below = self._offer_witness(search.loss, thetas, search.prior)
            if self.done and self.clock.time_left:
                return
            garbling = Product((source.merge, normalised(dense(search.garbling)), target.split))
            above = self._offer_garbling(garbling)
            gaps.append(above.terms.total - below.terms.total)

            fixed = sum(above.terms[2:]) - sum(below.terms[2:])  # which no round can reduce
            stalled = len(gaps) > 6 and min(gaps[-5:]) > 0.9 * min(gaps[:-5])
            if self.done or stalled or (fixed > self.tol and self.gap < 1.5 * fixed):
                return
            errors = self.pair.errors(garbling, thetas)[0]
            reached = errors.max() if self.weights is None else errors @ self.weights
            risks = [bayes_risk(x, search.loss, search.prior) for x in (coarse[0], E)]
            by_source = risks[0] - risks[1]
            by_target = reached - below.terms.finite - by_source - search.gap
            by_parameters = above.terms.finite - reached
            # No cause is cut far below the largest, which would make the next rounds dear.
            goal = max((self.tol - fixed) / 6, fixed / 16, by_parameters / 4, search.gap / 4)
            before = len(source), len(target), len(thetas)
            thetas = self._exchanged(thetas, above, reached + above.terms.tails + goal / 4, small)
            source.refine(by_source / goal, above.points)
            target.refine(by_target / goal, above.points)
            sizes = len(source), len(target), len(thetas)
            if np.prod(sizes) > _MOST_ENTRIES or (sizes == before and gaps[-1] > 0.9 * gaps[-2]):
                return

    def _solved(self, E: Array, F: Array, small: bool) -> lp.deficiency.Search:
        """The finite program, no more closely than the gap so far deserves."""
        if small:
            tol = max(self.tol / 16, min(self.gap, 0.01) / 256)
            return lp.deficiency.solve(E, F, self.weights, tol=tol, clock=self.clock)
        tol = max(self.tol / 3, min(self.gap, 0.02) / 5)
        search = lp.deficiency.Search(E, F, self.weights, tol=tol, clock=self.clock)
        lp.models.regret.solve(search, int(min(_MOST_PLAY / E.size / len(F), 5000)))
        return search

    def _exchanged(self, thetas: Array, above: Above, level: float, sparing: bool) -> Array:
        """Add where the error passes the level: its local maxima and, unless sparing, the rest."""
        if self.weights is not None:
            return thetas
        high, padded = above.errors > level, np.r_[-1, above.errors, -1]
        tops = high & (above.errors > padded[:-2]) & (above.errors >= padded[2:])
        worst = above.points[tops][np.argsort(-above.errors[tops])[: len(thetas)]]
        rest = np.empty(0) if sparing else above.points[high][:: high.sum() // len(thetas) + 1]
        return np.unique(np.r_[thetas, worst, rest])

    def _offer_witness(self, loss: Array, atoms: Array, prior: Array) -> Below:
        below = Below(self.pair.below(loss, atoms, prior), loss, atoms, prior)
        # An interior point leaves a little mass everywhere, which is no part of the answer.
        for least in (1e-2, 1e-3, 1e-4, 1e-6, 1e-12) if self.weights is None else ():
            kept = prior > least * prior.max()
            witness = loss[:, kept], atoms[kept], prior[kept] / prior[kept].sum()
            if (terms := self.pair.below(*witness)).total >= below.terms.total - self.tol / 16:
                below = Below(terms, *witness)
                break
        self.below = max(self.below, below, key=lambda x: x.terms.total)
        return below

    def _offer_garbling(self, garbling: Product) -> Above:
        errors = self.pair.errors(garbling, self.probes)
        if self.weights is None:
            points, errors, sags = self._scanned(garbling, errors)
            terms = self.pair.worst(errors, sags)
        else:
            points, terms = self.probes, self.pair.average(errors, self.weights)
        above = Above(terms, garbling, points, errors[0] + errors[1])
        self.above = min(self.above or above, above, key=lambda x: x.terms.total)
        self.clock.tick(gap=self.gap)
        return above

    def _scanned(self, garbling: Product, errors: Array) -> tuple[Array, Array, Array]:
        """Bisect wherever the error may be well above the largest that was seen."""
        points = self.probes
        sags = self.pair.sag(points[:-1], points[1:])
        nodes = len(self.pair.source.knots) + len(self.pair.target.knots)
        most = max(min(_MOST_MASSES // nodes, _MOST_POINTS), 2 * len(points))
        while self.clock.time_left:
            seen = errors[0] + errors[1]
            allowed = seen.max() + max(self.tol, (seen.max() - self.below.terms.total) / 2) / 8
            middles = points[:-1] / 2 + points[1:] / 2
            divisible = (points[:-1] < middles) & (middles < points[1:])
            split = np.flatnonzero((peaks(seen, sags) > allowed) & divisible)
            if not 0 < len(split) <= most - len(points):
                break
            new = middles[split]
            errors = np.insert(errors, split + 1, self.pair.errors(garbling, new), axis=1)
            sags[split] = self.pair.sag(points[split], new)
            sags = np.insert(sags, split + 1, self.pair.sag(new, points[split + 1]))
            points = np.insert(points, split + 1, new)
        return points, errors, sags
