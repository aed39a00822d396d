"""The labels of a replicated experiment's outcomes."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from scipy import sparse

from lp.numerics.types import Array, dense

_WRITTEN_OUT = 20_000_000  # counts, over all of the labels


class CountLabels(Sequence[Hashable]):
    """The rows of a sparse matrix as tuples, each made when it is asked for.

    Two draws from 1,000 outcomes have half a million outcomes, and their labels in full would
    take a thousand times the memory of their probabilities.
    """

    def __init__(self, counts: sparse.csr_array) -> None:
        self._counts = counts

    def __len__(self) -> int:
        return int(self._counts.shape[0])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return count_labels(self._counts[index])
        row, (start, end) = (
            [0] * self._counts.shape[1],
            self._counts.indptr[index % len(self) :][:2],
        )
        if not -len(self) <= index < len(self):
            raise IndexError(index)
        for outcome, count in zip(*(x[start:end].tolist() for x in self._parts), strict=True):
            row[outcome] = count
        return tuple(row)

    @property
    def _parts(self) -> tuple[Array, Array]:
        return self._counts.indices, self._counts.data

    def __iter__(self) -> Iterator[Hashable]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, CountLabels):
            a, b = self._counts, other._counts
            return bool(a.shape == b.shape and not (a != b).nnz)
        return (
            isinstance(other, tuple)
            and len(self) == len(other)
            and all(a == b for a, b in zip(self, other, strict=True))
        )

    def __hash__(self) -> int:
        return hash(self._counts.shape)


def count_labels(counts: Array | sparse.csr_array) -> Sequence[Hashable]:
    """Each row of counts as a tuple."""
    if sparse.issparse(counts) and counts.shape[0] * counts.shape[1] > _WRITTEN_OUT:
        return CountLabels(counts)
    return tuple(map(tuple, dense(counts).tolist()))
