"""What is exact between polynomial models: their order, and the claim that a saved result makes.

A polynomial of degree D in each parameter is fixed by its values at D + 1 points on each axis. So
a garbling that is exact on such a grid is exact everywhere. On Chebyshev's points an error grows
by a factor of at most 1 + (2/π) log(D + 1) for each axis, so rounding stays rounding.
"""

import itertools
import math
from fractions import Fraction

import numpy as np

from lp.models import bernstein
from lp.models.bernstein import PolynomialClaim
from lp.models.coarsening import Product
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

_MOST_DEGREE, _MOST_VALUES = 64, 2**16  # of the tables that decide the order
_MOST_SAVED_DEGREE, _MOST_SAVED = 256, 2**20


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
    nodes = [_nodes(*side, x + 1) for side, x in zip(source.box.tolist(), degrees, strict=True)]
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
    from transitions.models._symbolic import from_monomials  # It loads sympy.

    box, names = np.array(claim.box, dtype=float), claim.symbols
    if len(set(names)) < len(names):
        names = tuple(f"{name}{j + 1}" for j, name in enumerate(names))
    source, target = (
        from_monomials(polynomials, Axis(len(labels), tuple(labels)), names, box)
        for polynomials, labels in [
            (claim.source, claim.source_outcomes),
            (claim.target, claim.target_outcomes),
        ]
    )
    pair = Pair((source, target), source.whole, target.whole)
    atoms, prior = np.asarray(claim.atoms, dtype=float).clip(*box.T), claim.prior
    garbling = Product((np.asarray(claim.garbling, dtype=float),))
    return (
        Domain(atoms, prior) if claim.weighted else Domain(),
        Below(Terms(claim.lower), pair, claim.loss, atoms, prior),
        Above(Terms(claim.upper), pair, garbling, list(box)),
    )
