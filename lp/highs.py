"""One way to hand a program to HiGHS."""

from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from lp.types import Array

# The least that HiGHS accepts. By default it takes violations of 1e-7 and entries of 1e-9 for 0.
PRECISE = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


class Columns(NamedTuple):
    """A matrix in scipy's compressed-column layout, unchecked, and free to hold Fractions."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


def load(
    cost: Array,
    matrix: Array | sparse.sparray | Columns,
    rows: tuple[Array | float, Array | float],
    columns: tuple[Array | float, Array | float] = (0.0, np.inf),
    *,
    integer: Array | None = None,
    **options: float | str | bool,
) -> highspy.Highs:
    """Load ``min cost·x`` with ``matrix @ x`` within ``rows`` and ``x`` within ``columns``.

    Both are pairs of lower and upper bounds, and ``integer`` marks the integer variables.
    The caller runs the model, and may change it and run it again from the same basis.
    """
    A = matrix if isinstance(matrix, Columns) else sparse.csc_array(matrix)
    n_rows, n_columns = A.shape
    model = highspy.Highs()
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


def run(model: highspy.Highs) -> tuple[Array, Array]:
    """Run a model; return its variables and its rows' multipliers, for the caller to check."""
    model.run()
    solution = model.getSolution()
    return np.array(solution.col_value), np.array(solution.row_dual)
