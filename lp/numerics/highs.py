"""One way to hand a program to HiGHS."""

import os
from threading import Event
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from lp.numerics.clock import Clock
from lp.numerics.threads import awaited
from lp.numerics.types import Array

# The least that HiGHS accepts. By default it takes violations of 1e-7 and entries of 1e-9 for 0.
PRECISE = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
_QUICK = 20_000  # non-zeros, up to which a linear program is over before Ctrl-C is missed

# A forked process inherits HiGHS's pool of threads without the threads, and would wait for them.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: highspy.Highs.resetGlobalScheduler(True))


class LoadedProgram(highspy.Highs):
    has_integers = False


class CompressedColumns(NamedTuple):
    """A matrix in scipy's compressed-column layout, unchecked, and free to hold Fractions."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


def load(
    cost: Array,
    matrix: Array | sparse.sparray | CompressedColumns,
    rows: tuple[Array | float, Array | float],
    columns: tuple[Array | float, Array | float] = (0.0, np.inf),
    *,
    integer: Array | None = None,
    **options: float | str | bool,
) -> LoadedProgram:
    """Load ``min cost·x`` with ``matrix @ x`` within ``rows`` and ``x`` within ``columns``.

    Both are pairs of lower and upper bounds, and ``integer`` marks the integer variables.
    The caller runs the model, and may change it and run it again from the same basis.
    """
    A = matrix if isinstance(matrix, CompressedColumns) else sparse.csc_array(matrix)
    n_rows, n_columns = A.shape
    model = LoadedProgram()
    model.has_integers = integer is not None
    for name, value in {"output_flag": False, **PRECISE, **options}.items():
        if model.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name}={value!r}")
    status = model.passModel(
        n_columns,
        n_rows,
        len(A.data),
        int(highspy.MatrixFormat.kColwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        np.asarray(cost, dtype=float),
        *(np.full(n_columns, bound, dtype=float) for bound in columns),
        *(np.full(n_rows, bound, dtype=float) for bound in rows),
        A.indptr.astype(np.int32),
        A.indices.astype(np.int32),
        A.data.astype(float),
        np.zeros(n_columns, np.int32) if integer is None else integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the program")
    return model


def _run_aside(model: LoadedProgram, clock: Clock) -> None:
    """Leave this thread free for Ctrl-C and the clock. A new thread also gets a new pool."""
    abandoned, ended = Event(), Event()

    def poll(event: Any) -> None:
        if abandoned.is_set():
            event.interrupt()

    def work() -> None:
        hooks = model.cbSimplexInterrupt, model.cbIpmInterrupt, model.cbMipInterrupt
        for hook in hooks:
            hook.subscribe(poll)
        model.run()
        for hook in hooks:
            hook.unsubscribe(poll)
        model.resetGlobalScheduler(False)  # Ending a thread that has a pool can hang on Windows.
        ended.set()

    try:
        awaited(work, clock)
    except BaseException:
        abandoned.set()
        ended.wait(0.2)  # The simplex method stops at once, so its model can be used again.
        raise


def run(model: LoadedProgram, clock: Clock | None = None) -> tuple[Array, Array]:
    """Run a model; return its variables and its rows' multipliers, for the caller to check.

    A clock sets the time limit. Raises OutOfTime if HiGHS overruns that by far.
    """
    if clock is not None:
        model.setOptionValue("time_limit", model.getRunTime() + clock.time_left)
    if model.has_integers or model.getNumNz() > _QUICK:
        _run_aside(model, clock or Clock())
    else:
        model.run()
    solution = model.getSolution()
    return np.array(solution.col_value), np.array(solution.row_dual)


def is_optimal(model: LoadedProgram) -> bool:
    return bool(model.getModelStatus() == highspy.HighsModelStatus.kOptimal)


def basis(model: LoadedProgram) -> list[int]:
    """The basic variables after a run. The rows' slacks are numbered after the columns."""
    found = model.getBasis()
    statuses = enumerate([*found.col_status, *found.row_status])
    return [j for j, status in statuses if status == highspy.HighsBasisStatus.kBasic]
