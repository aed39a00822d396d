"""The primal-dual interior-point method: Mehrotra's steps, with Gondzio's correctors.

The program has X ≥ 0 with image(X) = b. Its dual slack Z starts feasible and stays so.
A subclass of ``Iterate`` states a program, and ``iterate`` drives it.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from lp.numerics.bounds import Bounds
from lp.numerics.types import Array

_MOST_ITERATIONS = 200
_TO_BOUNDARY = 0.9995  # the largest share of the way that a step goes


def room(changes: Array) -> float:
    """How much of these relative changes keeps their variables non-negative."""
    return 1 / max(-changes.min(), 1e-9)


class Step(NamedTuple):
    """Relative changes dX/X and dZ/Z, and how much of each keeps X and Z non-negative."""

    x: Array
    z: Array
    primal: float
    dual: float

    @property
    def reach(self) -> float:
        return min(self.primal, 1) + min(self.dual, 1)

    def products(self, primal: float, dual: float) -> Array:
        """The factor by which each product X∘Z changes."""
        return (1 + min(primal, 1) * self.x) * (1 + min(dual, 1) * self.z)


class Iterate(ABC):
    """A point inside the orthant. A subclass lays out the variables and solves the systems."""

    search: Bounds[Any, Any]
    X: Array
    Z: Array
    b: Array
    shares: Array  # The central path gives each product X∘Z this share of the gap.
    gap: float
    correctors: int
    most_centring = 0.1  # The correctors centre a point, so even a short step aims well ahead.
    most_residual = 0.01  # the infeasibility that a step may leave, as a share of the gap
    most_curvature = np.inf  # a limit on Mehrotra's second-order term, relative to X∘Z

    @abstractmethod
    def factor(self) -> None:
        """Prepare ``correction`` for the scaling X / Z."""

    @abstractmethod
    def image(self, X: Array) -> Array:
        """The left sides of the constraints, as one vector."""

    @abstractmethod
    def correction(self, residual: Array) -> Array:
        """The least change in X, as the scaling measures it, whose image is the residual."""

    @abstractmethod
    def offer(self) -> None:
        """Give the search what this point proves."""

    def renewed(self) -> "Iterate":
        """The point from which to take the next step."""
        return self

    @property
    def is_spent(self) -> bool:
        """Whether rounding has stopped the certificate from following the iterates."""
        return bool(self.gap < max(1e-4 * self.search.gap, 1e-17))

    def _refine(self, X: Array) -> bool:
        """Restore X's feasibility by conjugate residuals, with the factor as the preconditioner.

        Near-identical experiments need differences that the normal equations square away.
        Returns whether X was feasible already.
        """
        residual = self.b - self.image(X)
        basis: list[tuple[Array, Array]] = []
        for _ in range(min(max(2**26 // X.size, 2), 30)):
            if np.abs(residual).sum() < max(self.most_residual * self.gap, 1e-13):
                return not basis
            change = self.correction(residual)
            image = self.image(change)
            for old_change, old_image in basis:
                overlap = image @ old_image
                change -= overlap * old_change
                image -= overlap * old_image
            if not (norm := np.linalg.norm(image)) > 0:
                break
            basis.append((change / norm, image / norm))
            amount = residual @ image / norm**2
            X += amount * change
            residual -= amount * image
        return False

    def predictor(self) -> Step:
        """The Newton step that takes each product X∘Z to 0. It shows how accurate the factor is."""
        X = self.correction(self.b)
        self._is_accurate = self.gap >= 1e-4 or self._refine(X)
        return self._step(X, 0.0)

    def direction(self, aim: Array) -> Step:
        """The Newton step that multiplies each product X∘Z by ``aim``."""
        X = self.X * aim
        X += self.correction(self.b - self.image(X))
        if not self._is_accurate:
            self._refine(X)
        return self._step(X, aim)

    def _step(self, X: Array, aim: Array | float) -> Step:
        x = np.divide(X, self.X, out=X)
        z = aim - x
        x -= 1
        return Step(x, z, room(x), room(z))

    def move(self, step: Step, sigma: float, share: float) -> None:
        """Go this share of the way to the boundary, on a step that aims at sigma times the gap."""
        self.X *= 1 + min(share * step.primal, 1) * step.x
        self.Z *= 1 + min(share * step.dual, 1) * step.z

    def advance(self) -> None:
        self.factor()
        products = self.X * self.Z
        step = self.predictor()
        sigma = min(np.vdot(products, step.products(step.primal, step.dual)) / self.gap, 1) ** 3
        sigma = min(float(sigma), self.most_centring)
        centre = np.divide(self.shares, products, out=products)
        centre *= max(sigma, 1e-12) * self.gap
        aim = step.x * step.z
        if self.most_curvature < np.inf:
            np.clip(aim, -self.most_curvature, self.most_curvature, out=aim)
        aim = np.subtract(centre, aim, out=aim)
        step = self.direction(aim)
        for _ in range(self.correctors):
            if step.reach > 1.8:
                break
            # Look further than the step can go, and pull the outlying products back.
            ahead = step.products(1.3 * step.primal + 0.2, 1.3 * step.dual + 0.2)
            ahead /= centre
            pull = ahead.clip(0.3, 10)
            pull -= ahead
            aim += np.multiply(np.maximum(pull, -10, out=pull), centre, out=pull)
            trial = self.direction(aim)
            if not trial.reach > 1.01 * step.reach:
                break
            step = trial
        self.move(step, sigma, min(1 - sigma, _TO_BOUNDARY))
        self.gap = float(np.vdot(self.X, self.Z))


def iterate(point: Iterate, patience: int = 30) -> None:
    """Until the search is done, or a small gap has not halved in ``patience`` steps."""
    search, gaps = point.search, [np.inf] * patience
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ITERATIONS):
            try:
                point.advance()
            except np.linalg.LinAlgError:
                point.offer()  # It has not moved, and may never have been due.
                raise
            if not np.isfinite(gap := point.gap):
                return
            gaps.append(gap)
            stalled = gaps[-1 - patience] / 2 < gap < 1e-6
            if due := stalled or search.is_due(gap):
                point.offer()
                if stalled or search.done:
                    return
            point = point.renewed()
            if due and point.is_spent:
                return
