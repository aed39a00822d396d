"""The common left eigenspaces of square matrices, whose eigenvalues are real.

Each is a basis B in reduced row echelon form, with a number λ for each matrix M such that BM = λB.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from lp.numerics.types import Array

Eigenspace: TypeAlias = tuple[Array, Sequence[Any]]

MOST_DEGREE = 12  # of the algebraic numbers in an exact answer


class DegreeError(ValueError):
    """An exact eigenvalue is a root of too long a polynomial."""


def in_floats(matrices: Sequence[Array], tol: float) -> list[Eigenspace]:
    """Those that the matrices have to within ``tol`` in norm."""
    roots = [np.array(_real_eigenvalues(M, tol)) for M in matrices]

    def nearest(values: Sequence[float]) -> tuple[int, ...]:
        return tuple(int(np.abs(roots[i] - value).argmin()) for i, value in enumerate(values))

    spaces: list[Eigenspace] = [(np.eye(len(matrices[0])), [])]
    for i, M in enumerate(matrices):
        candidates = [
            [*values, root]
            for basis, values in spaces
            for root in roots[i]
            if _least_singular_value(basis @ M - root * basis) <= tol**0.25  # a cheap first test
        ]
        found = (_nearest_space(matrices[: i + 1], values, tol) for values in candidates)
        # Mending may lead a candidate to another's eigenvalues.
        spaces = [
            (basis, mended)
            for (basis, mended), values in zip(found, candidates, strict=True)
            if len(basis) and nearest(mended) == nearest(values)
        ]
    return [(_echelon(basis), values) for basis, values in spaces]


def _least_singular_value(M: Array) -> float:
    return float(np.linalg.svd(M, compute_uv=False)[-1])


def _real_eigenvalues(M: Array, tol: float) -> list[float]:
    """Each once. Rounding scatters a repeated one, but keeps the mean, and M − λ nearly singular
    for every λ in between."""

    def is_eigenvalue(value: float) -> bool:
        return _least_singular_value(M - value * np.eye(len(M))) <= tol

    clusters: list[list[float]] = []
    for value in np.sort(np.linalg.eigvals(M).real):
        last = clusters[-1][-1] if clusters else -np.inf
        if value - last <= tol:
            clusters[-1].append(value)
        elif is_eigenvalue(value):
            # The second point is not the middle, where a third eigenvalue often lies.
            if clusters and is_eigenvalue(value - (value - last) / np.e):
                clusters[-1].append(value)
            else:
                clusters.append([value])
    return [float(np.mean(cluster)) for cluster in clusters]


def _nearest_space(matrices: Sequence[Array], values: Sequence[float], tol: float) -> Eigenspace:
    """The rows v with vM = λv for each pair. An ill-conditioned λ is mended by its best v."""
    identity = np.eye(len(matrices[0]))
    for _ in range(3):
        shifted = np.hstack(
            [M - value * identity for M, value in zip(matrices, values, strict=True)]
        )
        left, sizes, _ = np.linalg.svd(shifted, full_matrices=False)
        if len(basis := left.T[sizes <= tol * len(matrices) ** 0.5]):
            break
        values = [left[:, -1] @ M @ left[:, -1] for M in matrices]
    return basis, values


def _echelon(basis: Array) -> Array:
    """From orthonormal rows, those with the identity in their first independent columns."""
    pivots, rest = [], basis.copy()
    for _ in basis:
        norms = np.linalg.norm(rest, axis=0)
        pivots.append(int(np.argmax(norms > 1e-6)))
        direction = rest[:, pivots[-1]] / norms[pivots[-1]]
        rest -= np.outer(direction, direction @ rest)
    echelon = np.linalg.solve(basis[:, pivots], basis)
    echelon[:, pivots] = np.eye(len(basis))
    return echelon


def exactly(matrices: Sequence[Array]) -> list[Eigenspace]:
    """Those of rational matrices. Bases and eigenvalues hold sympy's algebraic numbers.

    Together the common eigenspaces, complex ones included, span the largest invariant space on
    which the matrices commute and can each be diagonalised. There they are the eigenspaces of all
    but a few combinations of the matrices.
    """
    import sympy
    from sympy.polys.matrices import DomainMatrix

    # Transposed, since sympy's null spaces are of column vectors.
    Ms = [DomainMatrix.from_Matrix(sympy.Matrix(M.T)).convert_to(sympy.QQ) for M in matrices]
    Ms = [M.to_dense() for M in Ms]
    conditions = [M.eval_poly(_polynomial(M).sqf_part().rep.to_list()) for M in Ms]
    conditions += [A * B - B * A for A, B in itertools.combinations(Ms, 2)]
    rank, Z = -1, _independent(conditions)  # The space is the v with Zv = 0.
    while rank < Z.shape[0]:
        rank, Z = Z.shape[0], _independent([Z, *(Z * M for M in Ms)])
    for t in itertools.count(2):
        combination = sum((M * sympy.QQ(t**i) for i, M in enumerate(Ms[1:], 1)), Ms[0])
        spaces = list(_eigenspaces(combination, Z, Ms))
        if all(space is not None for space in spaces):
            break
    return [space for space in spaces if space is not None]


def _polynomial(M: Any) -> Any:
    import sympy

    return sympy.Poly(M.charpoly(), sympy.Symbol("x"), domain=sympy.QQ)


def _independent(rows: Sequence[Any]) -> Any:
    """The reduced echelon form of the stacked rows, without its zeros."""
    echelon, pivots = rows[0].vstack(*rows[1:]).rref()
    return echelon[: len(pivots), :]


def _eigenspaces(C: Any, Z: Any, Ms: Sequence[Any]) -> Iterator[Eigenspace | None]:
    """The real eigenspaces of C within Zv = 0, with None for one that some matrix splits."""
    import sympy

    k = C.shape[0]
    for factor, _ in _polynomial(C).factor_list()[1]:
        if Z.vstack(C.eval_poly(factor.rep.to_list())).rank() == k:
            continue
        if factor.degree() > MOST_DEGREE:
            raise DegreeError(factor.degree())
        if not (roots := factor.real_roots()):
            continue
        # One computation in the field of a root serves all the roots of an irreducible factor.
        linear = factor.degree() == 1
        field = sympy.QQ if linear else sympy.QQ.alg_field_from_poly(factor)
        root = field.from_sympy(roots[0]) if linear else field.new([1, 0])
        shifted = C.convert_to(field) - C.eye(k, field).to_dense() * root
        basis = _independent([Z.convert_to(field).vstack(shifted).nullspace()])
        rows = basis.to_list()
        pivot = next(j for j, entry in enumerate(rows[0]) if entry)
        images = [basis * M.convert_to(field).transpose() for M in Ms]
        values = [image.to_list()[0][pivot] for image in images]
        if any(not (x - basis * y).is_zero_matrix for x, y in zip(images, values, strict=True)):
            yield None
        for real in roots:
            entries = [[_at(entry, real) for entry in row] for row in rows]
            yield np.array(entries, object), [_at(value, real) for value in values]


def _at(element: Any, root: Any) -> Any:
    """A rational, or a polynomial in a root, as a sympy number."""
    import sympy

    terms = element.to_list()[::-1] if hasattr(element, "to_list") else [element]
    return sympy.Add(*(sympy.QQ.to_sympy(c) * root**i for i, c in enumerate(terms))).expand()
