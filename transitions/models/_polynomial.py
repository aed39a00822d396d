"""Polynomial models: their exact order, and the claim that a saved result makes.

A polynomial of degree D in each parameter is fixed by its values at D + 1 points on each axis. So
a garbling that is exact on such a grid is exact everywhere. On Chebyshev's points an error grows
by a factor of at most 1 + (2/π) log(D + 1) for each axis, so rounding stays rounding.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from lp.models import bernstein
from lp.models.bernstein import PolynomialClaim
from lp.models.cells import Bends
from lp.models.coarsening import Stages
from lp.numerics.types import Array
from transitions.comparison import deficiency
from transitions.core import Axis, TooLargeError, Transition, check_size, from_numbers
from transitions.models._certificate import (
    Above,
    Below,
    Domain,
    Pair,
    Terms,
    residual,
    shared_degrees,
)
from transitions.models._family import Family
from transitions.models._grid import ULPS, Grid, Listed

_MOST_DEGREE, _MOST_VALUES = 64, 2**16  # of the tables that decide the order
_LOCAL = 32  # coefficients along an axis, up to which each cell gets bounds of its own
_MOST_SAVED_DEGREE, _MOST_SAVED = 256, 2**20


class Polynomials(Family):
    """Finitely many outcomes, whose probabilities are worked out in the Bernstein basis."""

    def __init__(
        self,
        terms: Sequence[bernstein.Monomials],
        outcomes: Axis,
        symbols: Sequence[str],
        box: Array,
        text: str = "polynomials",
    ) -> None:
        self.terms, self._outcomes, self._text = list(terms), outcomes, text
        self.symbols, self.box, self.rational = tuple(symbols), box, True
        exponents = [(0,) * len(box), *(key for one in terms for key in one)]
        self.degrees = tuple(map(max, zip(*exponents, strict=True)))
        exact = self.polynomials(bernstein.variables(len(box)))
        self.coefficients = bernstein.coefficients(exact, box, self.degrees)

    def name(self) -> str:
        return self._text

    @cached_property
    def whole(self) -> Grid:
        rounding = ULPS * sum(self.coefficients.shape) * bernstein.largest_norm(self.coefficients)
        return Listed(self._outcomes, self._masses, rounding, slow=False)

    def _masses(self, thetas: Array) -> Array:
        return bernstein.evaluated(self.coefficients, self.box, thetas).clip(0)

    def bends(self, low: Array, high: Array) -> Bends:
        if max(self.coefficients.shape[:-1]) <= _LOCAL:
            return bernstein.bends(self.coefficients, self.box, low, high)
        return Bends.smooth(high - low, *self._slope_and_curvature, math.inf)

    @cached_property
    def _slope_and_curvature(self) -> tuple[Array, Array]:
        """On the whole box."""
        sides, whole = self.box[:, 1] - self.box[:, 0], self.coefficients
        slopes, curvatures = (
            [
                math.perm(size - 1, order)
                * np.abs(np.diff(whole, order, axis)).sum(-1).max(initial=0)
                for axis, size in enumerate(whole.shape[:-1])
            ]
            for order in (1, 2)
        )
        return slopes / sides, curvatures / sides**2

    def polynomials(self, variables: Sequence[Any]) -> list[Any]:
        return [bernstein.polynomial(one, variables) for one in self.terms]


def deciding_tables(source: Family, target: Family) -> list[Transition] | None:
    """Two Transitions that are ordered as the families are, if those are small polynomials."""
    if (tables := _exact_tables(source, target)) is None:
        return None
    if not (source.rational and target.rational):
        tables = [x.astype(float).clip(0) for x in tables]
    return list(map(_transition, tables))


def _transition(table: Array) -> Transition:
    return from_numbers(table, Axis(table.shape[1]), Axis(len(table)))


def _exact_tables(source: Family, target: Family) -> list[Array] | None:
    degrees = shared_degrees(source, target)
    if degrees is None or max(degrees) > _MOST_DEGREE:
        return None
    if _entries(source, target, degrees) > _MOST_VALUES:
        return None
    nodes = [_nodes(a, b, x + 1) for (a, b), x in zip(source.box.tolist(), degrees, strict=True)]
    grid, variables = list(itertools.product(*nodes)), bernstein.variables(len(degrees))
    return [bernstein.values(x.polynomials(variables), grid) for x in (source, target)]


def _entries(source: Family, target: Family, degrees: list[int]) -> int:
    return math.prod(x + 1 for x in degrees) * (source.outcomes.size + target.outcomes.size)


def _nodes(low: float, high: float, count: int) -> list[Fraction]:
    """Simple fractions near Chebyshev's points of an interval."""
    shares = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count) ** 2
    start, length = Fraction(low), Fraction(high) - Fraction(low)
    unit = Fraction(2) ** math.floor(math.log2(high - low)) / (16 * count**2)
    return [unit * round((start + length * Fraction(share)) / unit) for share in shares.tolist()]


def check_saveable(source: Family, target: Family) -> None:
    """Refuse families that no file can hold."""
    for family in source, target:
        if family.degrees is None:
            raise ValueError(
                f"This result cannot be saved, because the probabilities of {family.name()} are "
                "not given as polynomials with rational coefficients, and only those can be "
                "checked in rational arithmetic. A deficiency between model.at(parameters) can be."
            )
    degrees, remedy = shared_degrees(source, target), "Smaller models can be saved."
    assert degrees is not None
    check_size(max(degrees), "A saved polynomial", remedy, _MOST_SAVED_DEGREE)
    check_size(_entries(source, target, degrees), "The table of coefficients", remedy, _MOST_SAVED)


def claim_of(
    source: Family, target: Family, domain: Domain, proof: tuple[Below, Above] | None
) -> PolynomialClaim:
    """From a proof on grids or, with None, for a source that is known to dominate."""
    pair = Pair((source, target), source.whole, target.whole)
    if proof is None:
        if (tables := _exact_tables(source, target)) is None:
            raise TooLargeError("The exact garbling of these models is too large to be saved.")
        garbling = deficiency(*map(_transition, tables), exact=True).garbling.fractions
        atoms, prior = (pair.box.T[:1], np.ones(1)) if domain.is_whole else domain
        loss, bounds, splits = np.zeros((1, len(atoms))), (0.0, 0.0), [-1]
    else:
        (below, _, loss, atoms, prior), (above, _, stages, _) = proof
        garbling, bounds, splits = stages.toarray(), (below.total, above.total), []
        if domain.is_whole:
            level = sum(above) - above.rounding / 2
            splits = bernstein.subdivision(residual(garbling, *pair.coefficients()), level)
    variables = bernstein.variables(len(pair.box))
    E, F = ([bernstein.monomials(p) for p in x.polynomials(variables)] for x in (source, target))
    return PolynomialClaim(
        symbols=tuple(source.names()),
        box=tuple((Fraction(low), Fraction(high)) for low, high in pair.box.tolist()),
        source=E,
        target=F,
        source_outcomes=tuple(source.outcomes.keys),
        target_outcomes=tuple(target.outcomes.keys),
        garbling=garbling,
        splits=splits if domain.is_whole else [],
        atoms=atoms,
        prior=prior,
        loss=loss,
        weighted=not domain.is_whole,
        lower=bounds[0],
        upper=bounds[1],
    )


def proof_of(claim: PolynomialClaim) -> tuple[Domain, Below, Above]:
    """The reverse, for a claim that has been checked."""
    box = np.array(claim.box, dtype=float)
    source, target = (
        Polynomials(polynomials, Axis(len(labels), tuple(labels)), claim.symbols, box)
        for polynomials, labels in [
            (claim.source, claim.source_outcomes),
            (claim.target, claim.target_outcomes),
        ]
    )
    pair = Pair((source, target), source.whole, target.whole)
    atoms, prior = np.asarray(claim.atoms, dtype=float).clip(*box.T), claim.prior
    garbling = Stages((np.asarray(claim.garbling, dtype=float),))
    return (
        Domain(atoms, prior) if claim.weighted else Domain(),
        Below(Terms(claim.lower), pair, claim.loss, atoms, prior),
        Above(Terms(claim.upper), pair, garbling, list(box)),
    )
