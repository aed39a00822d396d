"""Many small deficiencies of one shape at once. Every array has the problems on its last axis."""

import math

from lp.deficiency.batch.certificates import Certificates
from lp.deficiency.batch.program import solution, tableau_shape
from lp.numerics.types import Array

_CHUNK_ENTRIES = 2**19  # of tableaux
_LARGEST_TABLEAU = 8000  # entries, past which the single solver is nearly as quick


def pays(count: int, n: int, m: int, k: int) -> bool:
    """Whether this many problems are solved sooner together than one by one."""
    entries = math.prod(tableau_shape(n, m, k, True))
    # Each round of pivots has a fixed cost to share, and larger problems need more rounds.
    return entries <= _LARGEST_TABLEAU and count >= 4 + entries // 400


def chunk_size(n: int, m: int, k: int) -> int:
    """How many problems to give ``solve`` at a time."""
    return _CHUNK_ENTRIES // max(math.prod(tableau_shape(n, m, k, True)), 128)


def solve(E: Array, F: Array, weights: Array | None) -> tuple[Certificates, Array, Array]:
    """Certificates, and the lower and upper bounds that they prove, which may not meet."""
    found = Certificates.of(*solution(E, F, weights), weights)
    return found, *found.bounds(E, F, weights is not None)
