"""Many deficiencies in one call."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lp.numerics.types import Array
from transitions.comparison._batch_input import read_problems, subscript
from transitions.comparison._batch_solver import SLACK, BatchSolver
from transitions.comparison._finite import Finite
from transitions.core import (
    TOLERANCE,
    AccuracyWarning,
    Interval,
    Run,
    Shown,
    check_jobs,
    describe,
    frozen,
    warn,
)


@dataclass(frozen=True, eq=False, repr=False)
class Deficiencies(Shown):
    """An array of deficiencies, each with its certificate. It is indexed as numpy's arrays are."""

    _solver: BatchSolver
    _numbers: Array  # of the solver's problems, in this array's shape

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape to which the stacks were broadcast."""
        return self._numbers.shape

    @cached_property
    def lower(self) -> Array:
        """The risk gap of each witness."""
        return frozen(np.asarray(self._solver.lower[self._numbers]))

    @cached_property
    def upper(self) -> Array:
        """The error of each garbling."""
        return frozen(np.asarray(self._solver.upper[self._numbers]))

    @cached_property
    def value(self) -> Array:
        """The middle of the bounds, or 0 where they are 0 and at most 1e-8.

        If the work stopped short, it is a masked array, with no value where the bounds are wide.
        """
        nothing = (self.lower == 0) & (self.upper <= TOLERANCE)
        values = frozen(np.where(nothing, 0.0, (self.lower + self.upper) / 2))
        wide = self.upper - self.lower > max(self._solver.tol, TOLERANCE)
        return np.ma.masked_array(values, frozen(np.asarray(wide))) if wide.any() else values

    @cached_property
    def converged(self) -> Array:
        """Where the bounds are as close as was asked for."""
        return frozen(np.asarray(self.upper - self.lower <= self._solver.tol))

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return self._at(self._numbers[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._at, self._numbers)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if np.ma.is_masked(self.value):
            raise ValueError("Some problems have only bounds, and no value. Use lower and upper.")
        return np.array(self.value, dtype=dtype, copy=copy)

    def _at(self, numbers: Any) -> Any:
        if np.ndim(numbers):
            return Deficiencies(self._solver, numbers)
        return self._solver.result(int(numbers))

    def verify(self) -> Interval:
        """Recompute all the bounds from the certificates alone.

        Returns
        -------
        Interval
            Two arrays: what the certificates prove.

        Raises
        ------
        ValueError
            If a certificate is malformed or does not prove its ``lower`` and ``upper``.
        """
        lower, upper = self._solver.proved(self._numbers)
        proved = (lower >= self.lower - SLACK) & (upper <= self.upper + SLACK)
        if not proved.all():
            where = subscript(int(np.argmin(proved)), self.shape)
            raise ValueError(f"The certificate of problem {where} does not prove its bounds.")
        return Interval(lower, upper)

    def _text(self) -> str:
        title = f"Deficiencies of shape {self.shape}"
        if not self._numbers.size:
            return title
        if not (unmet := np.count_nonzero(~self.converged)):
            return f"{title}, from {self.value.min():.6g} to {self.value.max():.6g}"
        least, most = (describe(end(self.lower), end(self.upper)) for end in (np.min, np.max))
        return f"{title}: the least is {least}, the greatest {most} ({unmet:,} not converged)"


def deficiencies(
    sources: Any,
    targets: Any,
    prior: Any = None,
    *,
    tol: float | None = None,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Deficiencies:
    """The :func:`deficiency` of each source for its target, with small problems solved together.

    Parameters
    ----------
    sources, targets : arrays (..., n, k) and (..., m, k), or lists of Transitions
        The leading axes broadcast, so either may be one Transition. Lists may be nested, and
        their tables may differ in size. Each pair's parameters are matched by label.
    prior : None, "uniform", vector, Series, dict, or a stack of them
        None is the worst case. An array (..., k), a list of priors or the rows of a DataFrame
        broadcast with the tables.
    tol : float, optional
        The absolute gap between each problem's bounds: 1e-8 by default.
    n_jobs : int, optional
        As in joblib. Under ``joblib.parallel_config(backend="dask")`` chunks run on a cluster.
    time_limit : float, optional
        Seconds for them all. When they run out, or on Ctrl-C, problems not yet reached have the
        bounds 0 and 1 and a masked ``value``, and there is an :class:`AccuracyWarning`.
    progress : bool
        Show a bar on stderr during a long run.

    Returns
    -------
    Deficiencies
        ``value``, ``lower``, ``upper`` and ``converged`` are arrays of the broadcast ``shape``.
        ``b[i]`` or ``b[i, j]`` is one :class:`Deficiency`, with its certificate; a slice or a
        mask gives a smaller batch. ``verify()`` checks every certificate.

    Examples
    --------
    >>> import transitions as tr
    >>> erased = [tr.channels.erasure(2, e) for e in (0.1, 0.3, 0.5, 0.7)]
    >>> b = tr.deficiencies(erased, tr.channels.symmetric(2, 0.1))
    >>> b.value.round(6)
    array([0.  , 0.05, 0.15, 0.25])
    >>> b[2]
    Deficiency 0.15 (worst case): the source cannot simulate the target with less error
    """
    tol = Finite().tolerance(tol)
    check_jobs(n_jobs)
    with Run("deficiencies", time_limit, progress) as run:
        solver = BatchSolver(read_problems(sources, targets, prior), tol)
        run.total = count = len(solver.lower)
        solver.together(run, n_jobs)
        solver.one_by_one(run, n_jobs)
    shape = solver.problems.shape
    if len(unmet := np.flatnonzero(~solver.converged)):
        warn(
            f"{run.cause}: the bounds are valid but wider than tol for {len(unmet):,} of "
            f"{count:,} problems, the first at {subscript(unmet[0], shape) or '[()]'}. "
            "See converged.",
            AccuracyWarning,
        )
    return Deficiencies(solver, np.arange(count).reshape(shape))
