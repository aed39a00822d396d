"""Families whose outcome is one number, and the choice of their grids."""

import math
from functools import cached_property, partial

import numpy as np
from scipy import ndimage, special

from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.core import Axis, check_size
from transitions.models._family import Family
from transitions.models._grid import Grid, Listed, Rounded, pmf_rounding

LINE = -math.inf, math.inf
MOST_NODES = 2**18
_MOST_MASSES = 2**24  # nodes × probes
_KEPT_WHOLE = 2048  # outcomes, up to which no tail of a finite model is left out
_QUARTILES = np.array([[0.25], [0.5], [0.75]])


class Scalar(Family):
    """A discrete one gives ``atoms`` and ``pmf``, and a continuous one its ``roughness``."""

    numeric = True
    slow = False  # whether it is worked out one parameter at a time
    noise = 0.0  # how far its values may be off, beyond ordinary rounding
    support: tuple[float, float] = LINE  # ends that no outcome passes, and that θ does not move
    logarithmic = False  # whether ``roughness`` is that of the outcome's logarithm

    def quantiles(self, levels: Array, thetas: Array, upper: bool = False) -> Array:
        """By level and θ, the outcome with that mass below it or, if ``upper``, above."""
        raise NotImplementedError

    def atoms(self, low: float, high: float, probes: Array) -> Array:
        """The outcomes from ``low`` to ``high``."""
        low, high = max(low, self.support[0]), min(high, self.support[1])
        return np.arange(math.ceil(low), math.floor(high) + 1, dtype=float)

    def pmf(self, x: Array, thetas: Array) -> Array:
        raise NotImplementedError

    def roughness(self, probes: Array) -> float | None:
        """A bound on ‖f″‖₁ at every θ that is used, with the slopes at the ends of the support."""
        raise NotImplementedError

    def confirmed(self, grid: Rounded, probes: Array) -> bool:
        """Whether ``roughness`` stands, once a grid that rests on it has been tried."""
        return True

    def moved(self, left: Array, right: Array) -> Array:
        """The most that crosses a quartile."""
        if self.finite and np.ptp(self.support) <= _KEPT_WHOLE:
            return super().moved(left, right)
        if not self.continuous:  # The quantiles of huge counts are slow to find.
            self._check_span(self.quantiles(_QUARTILES[1:2], left)[0])
        x = self.quantiles(_QUARTILES, left)
        return np.asarray(np.abs(self.cdf(x, right) - self.cdf(x, left)).max(axis=0))

    @cached_property
    def whole(self) -> Grid:
        remedy = "Bin or censor it first."
        check_size(
            int(np.ptp(self.support)), f"The list of outcomes of {self.name()}", remedy, 2**20
        )
        return self.listed(self.atoms(*self.support, self.box.T))

    def grid(self, probes: Array, tol: float, clock: Clock) -> Grid:
        if self.continuous:
            return self.rounded(probes, tol, clock, LINE)
        if self.finite and np.ptp(self.support) <= _KEPT_WHOLE:
            return self.whole
        return self.listed(self.lattice(probes, tol / 256, clock))

    def listed(self, atoms: Array) -> Grid:
        largest = float(np.abs(atoms).max())
        rounding = pmf_rounding(len(atoms), largest) + self.noise
        labels = atoms if (atoms % 1).any() or largest > 2**62 else atoms.astype(int)
        outcomes = Axis(len(atoms), tuple(labels.tolist()))
        return Listed(outcomes, partial(self.pmf, atoms[:, None]), rounding, self.slow)

    def lattice(self, probes: Array, tail: float, clock: Clock) -> Array:
        """The atoms that hold all but ``tail`` at each probe, or as much as the limits allow."""
        medians = self.quantiles(_QUARTILES[1:2], probes)[0]
        self._check_span(medians)
        most, reach, worst = min(MOST_NODES, _MOST_MASSES // len(probes)), 16, probes[:1]
        while True:
            atoms = self.atoms(medians.min() - reach, medians.max() + reach, probes)
            grid, reach = self.listed(atoms), 2 * reach
            enough, is_last = max(tail, grid.rounding), 2 * max(len(atoms), reach / 2) > most
            # The probe that lost the most last time is tried alone first.
            lost = 1 - grid.masses(worst)[0].sum()
            if lost > enough and not is_last:
                continue
            if lost > max(tail, 0.05):
                raise self.too_heavy(worst[0], lost, len(atoms))
            below, above, losses = np.zeros(len(atoms)), np.zeros(len(atoms)), []
            for piece in grid.pieces(len(probes)):
                clock.check()
                masses = grid.masses(probes[piece])[0]
                below = np.maximum(below, masses.cumsum(axis=0).max(axis=1))
                above = np.maximum(above, masses[::-1].cumsum(axis=0)[::-1].max(axis=1))
                losses.append(1 - masses.sum(axis=0))
            lost, worst = np.concatenate(losses).max(), probes[[np.concatenate(losses).argmax()]]
            if lost <= enough or is_last:
                return np.asarray(atoms[np.minimum(below, above) > min(tail, 0.1) / 8])

    def _check_span(self, medians: Array) -> None:
        remedy = "Narrow the interval, or use a normal approximation."
        span = int(min(np.ptp(medians), 1e300)) + 1
        check_size(span * max(len(medians), 128), f"The grid of {self.name()}", remedy, 2**25)

    def rounded(self, probes: Array, tol: float, clock: Clock, window: tuple[float, float]) -> Grid:
        """The grid of a continuous outcome that is censored to a window."""
        most = min(MOST_NODES, _MOST_MASSES // len(probes))
        if (roughness := self.roughness(probes)) is not None:
            grid = self._even(max(roughness, 1e-300), probes, tol, most, window)
            if self.confirmed(grid, probes):
                return grid
        return self._adaptive(probes, tol, min(most, 2**14), clock, window)

    def _on(self, nodes: Array, lost: float | None, window: tuple[float, float]) -> Rounded:
        options = {"logarithmic": self.logarithmic, "slow": self.slow}
        return Rounded(self.cdf, nodes, lost, window=window, noise=self.noise, **options)

    def _scaled(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(x.clip(0)) if self.logarithmic else x

    def _covered(self, low: Array, high: Array, window: tuple[float, float]) -> tuple[Array, Array]:
        """Ranges of the outcome on the grid's scale, moved into the window and the support."""
        low, high = self._scaled(low), self._scaled(high)
        first, last = self._scaled(np.clip(window, *self.support))
        span = np.minimum(high - low, last - first) / 2
        return low.clip(first, last - span), high.clip(first + span, last)

    def _even(
        self, roughness: float, probes: Array, tol: float, most: int, window: tuple[float, float]
    ) -> Rounded:
        """Nodes at the multiples of a power of 2, so that they and their midpoints are exact."""
        tails = np.minimum(tol * 2.0 ** np.arange(8, -11, -1), 0.25)
        low, high = self._covered(
            self.quantiles(tails[:, None], probes).min(axis=1),
            self.quantiles(tails[:, None], probes, upper=True).max(axis=1),
            window,
        )
        spacing = np.spacing(np.maximum(np.abs(low), np.abs(high)) + self.logarithmic)
        wanted = np.minimum(math.sqrt(tol / 4 / roughness), (high - low) / 256)
        least = np.maximum((high - low) / most, 8 * spacing)
        steps = 2 ** np.maximum(
            np.floor(np.log2(np.maximum(wanted, least))), np.ceil(np.log2(least))
        )
        lost = np.minimum(steps * math.sqrt(roughness) / 4, 1) ** 2
        best = np.argmin(np.maximum(lost + 4 * tails, tol / 32))
        step = steps[best]
        exact = step * np.array([math.floor(low[best] / step), math.ceil(high[best] / step)])
        ends = exact.clip(*self._scaled(np.clip(window, *self.support)))
        nodes = np.linspace(ends[0], ends[1], math.ceil((ends[1] - ends[0]) / step) + 1)
        # An end that is held in place, or a logarithm, moves every node by its rounding.
        is_exact = (ends == exact).all() and not self.logarithmic
        jitter = 0 if is_exact else 8 * spacing[best] / (nodes[1] - nodes[0])
        return self._on(nodes, float(lost[best] + jitter), window)

    def moving_ends(self, probes: Array) -> list[Array]:
        """Each finite end of the support that θ moves, at the probes."""
        return []

    def _adaptive(
        self, probes: Array, tol: float, most: int, clock: Clock, window: tuple[float, float]
    ) -> Rounded:
        """Start from quantiles, and split the gaps that lose the most."""
        levels = special.ndtr(np.linspace(special.ndtri(min(tol, 1) / 1024), 0, 12))[:, None]
        quantiles = np.vstack([self.quantiles(levels, probes, upper) for upper in (False, True)])
        pooled = np.unique(quantiles.clip(-1e300, 1e300))
        nodes = np.union1d(pooled[:: len(pooled) // (32 + len(probes)) + 1], pooled[-1])
        if len(nodes) < 4:
            raise ValueError(
                f"The spread of {self.name()} is below the spacing of floats at {nodes[0]:g}. "
                "Subtract a constant from the outcome."
            )
        # Where an end of the support moves, the density may jump at any point that it passes.
        for end in self.moving_ends(probes):
            path = np.linspace(0, len(end) - 1, int(min(4 / tol, most / 4)) + 2)
            nodes = np.union1d(nodes, np.interp(path, np.arange(len(end)), np.sort(end)))
        ends = np.concatenate(self._covered(nodes[:1], nodes[-1:], window))
        nodes = np.union1d(nodes.clip(*ends), ends)
        for _ in range(16):
            grid, worst, loss = self._on(nodes, None, window), np.zeros(len(nodes) - 1), 0.0
            for piece in grid.pieces(len(probes)):
                clock.check()
                misses = grid.round_trip(probes[piece])[1]
                worst = np.maximum(worst, misses.max(axis=1))
                loss = max(loss, misses.sum(axis=0).max())
            if loss <= tol / 64 or len(nodes) >= most:
                break
            # A gap loses as its length cubed, and more where its neighbours' lengths differ.
            roots, gaps = np.cbrt(worst), np.diff(nodes)
            wanted = roots * np.sqrt(roots.sum() / (worst.sum() * tol / 128 / loss))
            lengths = ndimage.gaussian_filter1d(np.log(gaps / wanted.clip(1, 3)), 2, mode="nearest")
            position = np.r_[0, np.cumsum((gaps / np.exp(lengths)).clip(0.5, 4))]
            count = min(math.ceil(position[-1]) + 1, most)
            nodes = np.unique(np.interp(np.linspace(0, position[-1], count), position, nodes))
        return grid
