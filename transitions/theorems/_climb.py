"""Local search over the entries of a case, from extreme starts.

Inequalities are tight at vertices and on faces, which random small rationals seldom reach. A point
holds the choices that the strategies made: its sizes, and a matrix of real weights for each
object. Any weights give a valid case, and rounding them to a common denominator makes it exact.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import optimize

from lp.numerics.types import Array
from transitions.theorems._arguments import Arguments
from transitions.theorems._draws import Draws
from transitions.theorems._theorem import Case

SMOOTH = 27_720  # Every denominator up to 12 divides it.
_DENOMINATORS = (*range(1, 13), 16, 20, 25, 32, 50, 64, *(10**i for i in range(2, 11)))
_RIVALS = 16  # starts that are climbed; each round keeps the better half


@dataclass(frozen=True)
class Position:
    sizes: dict[str, int]  # those that were named before the builders ran
    held: Case  # the arguments that no builder makes
    integers: list[int]
    weights: list[Array]


Score: TypeAlias = Callable[[Position], float]  # −∞ where there is none
Scored: TypeAlias = tuple[float, Position]


def _column(rows: int, earlier: list[Array], rng: np.random.Generator) -> Array:
    """A vertex, the centre, a point of a face or of the inside, or an earlier column again."""
    vertex = 1.0 * (np.arange(rows) == rng.integers(rows))
    face = np.maximum(vertex, rng.random(rows) < 0.5)
    kinds = [vertex, np.ones(rows), face, face * rng.random(rows), rng.random(rows)]
    kinds.append(earlier[-1] if earlier else vertex)
    return kinds[rng.choice(6, p=[0.35, 0.2, 0.1, 0.1, 0.2, 0.05])]


def _extreme(rows: int, columns: int, rng: np.random.Generator) -> Array:
    """Perfect information, none, or columns that are extreme each in its own way."""
    if (style := rng.random()) < 0.15:
        return np.eye(rows)[:, np.arange(columns) % rows]
    chosen: list[Array] = []
    for _ in range(columns):
        chosen.append(chosen[0] if chosen and style < 0.3 else _column(rows, chosen, rng))
    return np.transpose(chosen)


class _Replayed(Draws):
    """A point's choices in turn. Past their end it makes new ones, which the point keeps."""

    def __init__(self, point: Position, denominator: int, space: "Space") -> None:
        super().__init__(dict(point.sizes), space.arguments.max_size)
        self.point, self.denominator, self.rng = point, denominator, space.rng
        self.integers = self.matrices = 0  # used so far

    def integer(self, low: int, high: int) -> int:
        if self.integers == len(self.point.integers):  # Larger objects include the smaller ones.
            self.point.integers.append(min(int(self.rng.integers(low, 2 * high - low + 2)), high))
        self.integers += 1
        return self.point.integers[self.integers - 1]

    def _next(self, rows: int, columns: int) -> Array:
        if self.matrices == len(self.point.weights):
            self.point.weights.append(_extreme(rows, columns, self.rng))
        self.matrices += 1
        return self.point.weights[self.matrices - 1]

    def weights(self, rows: int, columns: int) -> Array:
        W = self._next(rows, columns)
        return np.rint(W * (self.denominator / (W.max() or 1))).astype(np.int64)

    def _counts(self, inputs: int, outputs: int) -> Array:
        W = self._next(outputs, inputs)
        W = W + ~W.any(axis=0)
        totals = W.cumsum(axis=0)
        ends = np.rint(totals / totals[-1] * self.denominator).astype(np.int64)
        return np.diff(ends, axis=0, prepend=0)


@dataclass(frozen=True)
class Space:
    """The points of some arguments."""

    arguments: Arguments
    rng: np.random.Generator

    def case(self, point: Position, denominator: int) -> Case:
        draws = _Replayed(point, denominator, self)
        return point.held | {name: build(draws) for name, build in self.arguments.builders.items()}

    def start(self) -> Position:
        sizes, held = self.arguments.sizes, self.arguments.given
        if self.arguments.foreign:
            sizes, held = self.arguments.drawn[self.rng.integers(len(self.arguments.drawn))]
        point = Position(sizes, held, [], [])
        self.case(point, 1)
        return point

    def roundings(self, point: Position, finest: int) -> Iterator[Case]:
        """Its cases, from the smallest denominator to the finest."""
        for denominator in (*(d for d in _DENOMINATORS if d < finest), finest):
            yield self.case(point, denominator)

    def _neighbour(self, point: Position) -> Position:
        rng = self.rng
        if self.arguments.foreign and (not point.weights or rng.random() < 0.2):
            fitting = [case for sizes, case in self.arguments.drawn if sizes == point.sizes]
            return replace(point, held=fitting[rng.integers(len(fitting))])
        which = rng.integers(len(point.weights))
        W = point.weights[which].copy()
        (i, j), step = rng.integers(W.shape), 10 ** rng.uniform(-2.5, -0.2)
        match rng.choice(7, p=[0.25, 0.2, 0.15, 0.15, 0.1, 0.1, 0.05]):
            case 0:
                W[:, j] += step * rng.normal(size=len(W))
            case 1:  # within the face
                W *= np.exp(step * rng.normal(size=W.shape))
            case 2:
                W[i, j] += step * rng.normal()
            case 3:  # towards a face, but never on to it
                W[i, j] = (W[i, j] or 1e-3) * np.exp(3 * rng.normal())
            case 4:
                W[i, j] = 0
            case 5:  # towards another column, of this object or of one like it
                others = [c for V in point.weights if len(V) == len(W) for c in V.T if c.any()]
                other = others[rng.integers(len(others))] if others else np.ones(len(W))
                W[:, j] += rng.random() * (other * (W[:, j].sum() / other.sum()) - W[:, j])
            case _:
                W[:, j] = _column(len(W), [], rng)
        weights = list(point.weights)
        weights[which] = W.clip(0) / (W.max() if W.max() > 0 else 1)
        return replace(point, weights=weights)

    def ascend(self, starts: list[Scored], score: Score, budget: int) -> Scored:
        """The best point that ``budget`` moves reach from the best few starts."""
        # Starts of the same score are mostly the same case, relabelled.
        distinct = {round(value, 9): (value, point) for value, point in starts}
        rivals = [distinct[key] for key in sorted(distinct, reverse=True)[:_RIVALS]]
        rounds = len(rivals).bit_length()
        for _ in range(rounds):
            for i in range(len(rivals)):
                for _ in range(budget // rounds // len(rivals)):
                    point = self._neighbour(rivals[i][1])
                    if (value := score(point)) >= rivals[i][0]:
                        rivals[i] = value, point
            rivals = sorted(rivals, key=lambda x: -x[0])[: max(len(rivals) // 2, 1)]
        return rivals[0]


def polished(best: Scored, score: Score, budget: int) -> Scored:
    """Nelder and Mead's method within the face, which follows ridges that single moves fall off."""
    value, point = best
    if not math.isfinite(value) or not any(W.any() for W in point.weights):
        return best
    flat = np.concatenate([W.ravel() for W in point.weights])
    cuts, free = np.cumsum([W.size for W in point.weights])[:-1], flat > 0

    def moved(logs: Array) -> Position:
        entries = flat.copy()
        entries[free] *= np.exp(logs.clip(-30, 30))
        parts = zip(np.split(entries, cuts), point.weights, strict=True)
        return replace(point, weights=[part.reshape(W.shape) for part, W in parts])

    simplex = 0.2 * np.eye(free.sum() + 1, free.sum(), -1)
    found = optimize.minimize(
        lambda logs: -np.clip(score(moved(logs)), -1e300, 1e300),
        simplex[0],
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "maxfev": budget, "adaptive": True, "fatol": 1e-9},
    )
    return max(best, (-found.fun, moved(found.x)), key=lambda x: x[0])
