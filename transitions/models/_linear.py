"""Normal linear models, and their deficiency by Hansen and Torgersen's formula."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from lp.models.normal import Designs
from lp.numerics.types import Array
from transitions.core import Axis
from transitions.models._certificate import Terms
from transitions.models._family import Family
from transitions.models._theory import ROUNDING, KnownRule

ONE_COLUMN = "With one column x, use models.normal(sigma / norm(x), parameters)."


class LinearNormal(Family):
    """The design holds floats, or integers and Fractions."""

    continuous, finite, numeric = True, False, False
    box = np.array([[-math.inf, math.inf]])

    def __init__(self, design: Array, columns: Axis, variance: Fraction, is_rational: bool) -> None:
        self.design, self.columns = design, columns
        self.variance, self.rational = variance, is_rational

    def name(self) -> str:
        return f"Normal(Xθ, σ = {math.sqrt(self.variance):g})"

    def domain(self) -> str:
        rows, columns = self.design.shape
        return f"every θ, with X of {rows} × {columns}"

    def function(self, theta: Any) -> Any:
        mean = self.design.astype(float) @ np.atleast_1d(theta)
        return stats.multivariate_normal(mean, float(self.variance))

    def replicated(self, n: int) -> "LinearNormal":
        return LinearNormal(self.design, self.columns, self.variance / n, self.rational)

    def matching(self, other: "LinearNormal", mine: str, theirs: str) -> "LinearNormal":
        """The same, with its columns in the other's order."""
        order = other.columns.order_of(
            self.columns, f"the columns of {theirs}", f"the columns of {mine}"
        )
        return LinearNormal(self.design[:, order], other.columns, self.variance, self.rational)


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(KnownRule):
    """Fit θ to the source, predict the target, and add whatever noise is lacking."""

    @cached_property
    def _designs(self) -> Designs:
        ratio = self.source.variance / self.target.variance
        return Designs(self.source.design, self.target.design, ratio)

    def __reduce__(self) -> tuple[Any, ...]:
        return LeastSquares, (self.source, self.target, self.domain)

    def recomputed(self) -> tuple[Terms, Terms]:
        lower, upper = self._designs.distance()
        if self._designs.blind:
            return Terms(lower), Terms(upper)
        slack = ROUNDING * (self._designs.ratios[1] > 1).sum()
        return Terms(lower, rounding=-slack), Terms(upper, rounding=slack)

    def dominates(self) -> bool:
        """Exactly for rational input, and otherwise to within the rounding of the ratios."""
        if self._designs.blind or (self._designs.ratios[0] > 1).any():
            return False
        is_close = (self._designs.ratios[1] > 1).any()
        return not (is_close and self.source.rational and self.target.rational) or (
            self._designs.dominates()
        )

    def error(self, thetas: Array) -> Array:
        shape = _vectors(np.asarray(thetas), self.source.design.shape[1], "theta").shape
        return np.full(shape[:-1], self.recomputed()[1].total)

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        U, V = self._designs.factors
        predicted = _vectors(outcomes, len(U), "outcomes") @ U @ V.T
        own, wanted = math.sqrt(self.source.variance), math.sqrt(self.target.variance)
        P, sizes, _ = np.linalg.svd(V, full_matrices=False)
        noise = rng.normal(size=predicted.shape)
        noise -= noise @ P * (1 - np.sqrt(1 - (sizes * (own / wanted)).clip(max=1) ** 2)) @ P.T
        return np.asarray(predicted + wanted * noise)

    def _text(self) -> str:
        return "Predict the target by least squares, and add normal noise where it has too little"


def _vectors(x: Array, length: int, name: str) -> Array:
    if x.shape[-1:] != (length,):
        raise ValueError(f"The last axis of {name} must have length {length}; got shape {x.shape}.")
    return x
