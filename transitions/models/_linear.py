"""Normal linear models, and their deficiency by Hansen and Torgersen's formula."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import stats

from lp.numerics.types import Array
from transitions.core import Axis, check_number, read_table
from transitions.models._certificate import Terms
from transitions.models._formulas import ROUNDING, Formula
from transitions.models._model import Model
from transitions.models._named import SCALES, Normal

_EPSILON = float(np.finfo(float).eps)
_PERIOD = 64  # of the aliases in the trapezoid rule
_MOST_TERMS = 2**22  # frequencies × directions


class LinearNormal(Model):
    _trusted, _discrete, _interval = True, False, (-math.inf, math.inf)

    def __init__(self, design: Array, columns: Axis, sigma: float) -> None:
        self._design, self._columns, self._scale = design, columns, sigma

    def family(self, theta: Any) -> Any:
        return stats.multivariate_normal(self._design @ np.atleast_1d(theta), self._scale**2)

    def at(self, parameters: Any, *, edges: Any = None) -> NoReturn:
        raise ValueError(f"A linear model's outcome is a vector, and is not binned. {ONE_COLUMN}")

    def _replicated(self, n: int) -> Model:
        return LinearNormal(self._design, self._columns, self._scale / math.sqrt(n))

    def _matching(self, other: "LinearNormal", mine: str, theirs: str) -> "LinearNormal":
        """The same, with its columns in the other's order."""
        order = other._columns.order_of(
            self._columns, f"the columns of {theirs}", f"the columns of {mine}"
        )
        return LinearNormal(self._design[:, order], other._columns, self._scale)

    def _text(self) -> str:
        rows, columns = self._design.shape
        return f"Model: Normal(Xθ, σ = {self._scale:g}) for every θ, with X of {rows} × {columns}"


ONE_COLUMN = "With one column x, use models.normal(sigma / norm(x), parameters)."


def linear_normal(design: Any, sigma: float = 1) -> Model:
    """The observations Xθ plus independent normal noise, for every vector θ.

    The deficiency between two of them compares two experimental designs, in closed form.

    Parameters
    ----------
    design : array or DataFrame, shape (observations, coefficients)
        X. Labelled columns match by label. Columns that are collinear to within rounding count as
        collinear.
    sigma : float
        The standard deviation of the noise, which is known.

    Returns
    -------
    Model
        To compare with another of its kind, in the worst case.

    Examples
    --------
    >>> import transitions as tr
    >>> spread = tr.models.linear_normal([[1, -1], [1, 0], [1, 0], [1, 1]])
    >>> ends = tr.models.linear_normal([[1, -1], [1, -1], [1, 1], [1, 1]])
    >>> round(tr.deficiency(spread, ends).value, 6), tr.dominates(ends, spread)
    (0.166064, True)
    """
    if isinstance(design, pd.DataFrame):  # Rows may share a label, and dummies are booleans.
        design = design.reset_index(drop=True).astype(
            dict.fromkeys(design.select_dtypes(bool), int)
        )
    table = read_table(design, "design")
    sigma = check_number(sigma, "sigma", *SCALES, "[]")
    table.refuse(np.abs(table.values) > SCALES[1], "rescale its column")
    return LinearNormal(np.array(table.values), table.columns, sigma)


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Formula):
    """Fit θ to the source, predict the target, and add whatever noise is lacking.

    In units of the two noises, the source's design is U S Vᵀ, and the target's is M S Vᵀ on the
    directions that the source sees. The squares of M's singular values are the λ of the formula.
    """

    @cached_property
    def _factors(self) -> tuple[Array, Array, float, bool]:
        """U, M, M's relative error, and whether the target sees a direction that U does not."""
        A, B = self.source._design, self.target._design
        sizes = np.abs(A).max(axis=0)
        used = sizes > 0
        blind = bool(B[:, ~used].any())
        A, B = A[:, used] / sizes[used], B[:, used] / sizes[used]
        U, S, Vt = np.linalg.svd(A, full_matrices=False)
        noise = 4 * _EPSILON * (math.sqrt(len(A) + len(B)) + A.shape[1])
        seen = noise * S.max(initial=0) < S
        U, S, Vt = U[:, seen], S[seen], Vt[seen]
        error = 4 * noise * (S[0] / S[-1] if len(S) else 1)
        if len(S) < A.shape[1]:
            unseen = np.abs(B - B @ Vt.T @ Vt).max(axis=1)
            blind |= bool((unseen > error * np.abs(B).sum(axis=1)).any())
        return U, B @ Vt.T / S * (self.source._scale / self.target._scale), error, blind

    def recomputed(self) -> tuple[Terms, Terms]:
        _, M, error, blind = self._factors
        if blind:
            return Terms(1.0), Terms(1.0)
        ratios = np.linalg.svd(M, compute_uv=False)
        least, most = (np.maximum(ratios + x * ratios.max(initial=0), 1) for x in (-error, error))
        lower, upper = _total_variation(least[least > 1])
        # Widening one direction by a factor r moves a normal by at most log(r) / 2.
        slack = ROUNDING * (least > 1).sum()
        return Terms(lower, rounding=-slack), Terms(
            upper, rounding=slack + np.log(most / least).sum() / 2
        )

    def error(self, thetas: Array) -> Array:
        shape = _vectors(np.asarray(thetas), self.source._design.shape[1], "theta").shape
        return np.full(shape[:-1], self.recomputed()[1].total)

    def simulate(self, outcomes: Array, rng: np.random.Generator) -> Array:
        U, M, _, _ = self._factors
        predicted = _vectors(outcomes, len(U), "outcomes") / self.source._scale @ U @ M.T
        P, ratios, _ = np.linalg.svd(M, full_matrices=False)
        noise = rng.normal(size=predicted.shape)
        noise -= noise @ P * (1 - np.sqrt(1 - ratios.clip(max=1) ** 2)) @ P.T
        return self.target._scale * (predicted + noise)

    def _text(self) -> str:
        return "Predict the target by least squares, and add normal noise where it has too little"


def _vectors(x: Array, length: int, name: str) -> Array:
    if x.shape[-1:] != (length,):
        raise ValueError(f"The last axis of {name} must have length {length}; got shape {x.shape}.")
    return x


def _total_variation(ratios: Array) -> tuple[float, float]:
    """Bounds on the distance between N(0, I) and N(0, diag ratios²).

    With H(s) = ∫pˢq¹⁻ˢ, the overlap ∫min(p, q) is ∫H(½ + it) / (¼ + t²) dt / 2π. By Poisson's
    summation the trapezoid rule of step 2π/T is too high by less than 3 exp(−T/2). And |H| falls
    with t, so stopping at t leaves out at most |H| / πt.
    """
    each = Normal._on_line(ratios)
    lower, upper = float(each.max(initial=0)), min(float(each.sum()), 1)
    if upper - lower <= 1e-10:
        return lower, upper
    step, logs = 2 * math.pi / _PERIOD, np.log(ratios)
    size = max(2**16 // len(ratios), 64)
    overlap = 0.0
    for start in range(0, max(_MOST_TERMS // len(ratios), size), size):
        t = step * np.arange(start, start + size)
        s = 0.5 + 1j * t[:, None]
        H = np.exp(((s - 1) * logs - np.log(s + (1 - s) * np.exp(-2 * logs)) / 2).sum(axis=1))
        overlap += step / math.pi * (np.where(t, 1, 0.5) * H.real / (0.25 + t * t)).sum()
        if (left_out := abs(H[-1]) / math.pi / t[-1]) < 1e-10:
            break
    left_out += 3 * math.exp(-_PERIOD / 2) + ROUNDING * (len(logs) + logs.sum())
    return max(lower, 1 - overlap - left_out), min(upper, 1 - overlap + left_out)
