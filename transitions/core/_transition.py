"""The Markov transition."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lp.certificate import merge_rows
from lp.types import Array, Operator
from transitions.core import _algebra, _exact, _stochastic
from transitions.core._axis import Axis, as_samples, plain, shared_axis, tabulate
from transitions.core._display import clipped, html_view, table_text
from transitions.core._errors import (
    OrientationWarning,
    as_generator,
    check_choice,
    check_integer,
    check_number,
    check_size,
    warn,
)
from transitions.core._exact import Deferred, defer
from transitions.core._numbers import (
    EPSILON,
    Table,
    dimensions,
    fractions,
    frozen,
    rational,
    read_table,
)

Seed: TypeAlias = int | np.random.Generator | None
TransitionLike: TypeAlias = Any  # a Transition, nested lists, an array, a sparse array, a DataFrame

_ALL = slice(None)


class Transition:
    """An immutable column-stochastic matrix: ``matrix[output, input]`` is P(output | input).

    An experiment is a transition from parameters to outcomes, and a corruption is one from true
    to observed labels. ``S @ T`` is T, then S; ``T @ p`` is the distribution of the output.

    Parameters
    ----------
    matrix : nested lists, array, sparse array or DataFrame, shape (outputs, inputs)
        Each column sums to 1. Integers, Fractions and sympy rationals are also kept exactly.
    inputs, outputs : sequence of labels, optional
        By default a DataFrame's own. Two labelled axes match by label, others by position.
        The name of a pandas Index names the axis. If ``matrix`` is a Transition, new labels
        rename it, and its own labels in another order reorder it.

    Examples
    --------
    >>> import transitions as tr
    >>> test = tr.Transition([[0.9, 0.2], [0.1, 0.8]], inputs=["ill", "well"], outputs=["+", "-"])
    >>> test @ {"ill": 0.1, "well": 0.9}
    array([0.27, 0.73])
    """

    __array_ufunc__ = None  # So that numpy leaves `array @ T` to __rmatmul__.

    _operator: Array | Operator
    _in: Axis
    _out: Axis
    _exact: Deferred | None
    _counts: Array | None
    _epsilon: float  # of the coarsest dtype that went into it
    _sampled: bool  # whether whole counts went into it

    def __init__(self, matrix: TransitionLike, *, inputs: Any = None, outputs: Any = None) -> None:
        if isinstance(matrix, Transition):
            if inputs is not None or outputs is not None:
                in_axis, columns = matrix._in.relabelled(inputs, "inputs")
                out_axis, rows = matrix._out.relabelled(outputs, "outputs")
                matrix = matrix._select(rows, columns, in_axis, out_axis)
        else:
            table = read_table(matrix, "matrix", ("outputs", outputs), ("inputs", inputs))
            matrix = _from_table(table, "columns")
        self.__dict__.update(matrix.__dict__)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Transition is immutable. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    @classmethod
    def from_rows(cls, matrix: Any, *, inputs: Any = None, outputs: Any = None) -> "Transition":
        """Read a row-stochastic ``matrix[input, output]``, as scikit-learn and dit have it."""
        return _from_table(
            read_table(matrix, "matrix", ("inputs", inputs), ("outputs", outputs)), "rows"
        )

    @classmethod
    def from_counts(
        cls,
        counts: Any,
        *,
        inputs_on: str,
        smoothing: Any = 0,
        inputs: Any = None,
        outputs: Any = None,
    ) -> "Transition":
        """Normalise a table of counts, or of any weights such as percentages.

        ``inputs_on`` is ``"rows"`` (as in a scikit-learn confusion matrix) or ``"columns"``, and
        ``smoothing`` is added to every cell. Whole numbers give an exact transition.

        >>> import transitions as tr
        >>> tr.Transition.from_counts([[3, 1, 0], [1, 1, 3]], inputs_on="rows").fractions[0]
        array([Fraction(3, 4), Fraction(1, 5)], dtype=object)
        """
        check_choice(inputs_on, "inputs_on", ("rows", "columns"))
        sides = [("outputs", outputs), ("inputs", inputs)]
        table = read_table(counts, "counts", *(sides[::-1] if inputs_on == "rows" else sides))
        return from_count_table(table, inputs_on, smoothing)

    @classmethod
    def from_samples(
        cls, x: Any, y: Any, *, inputs: Any = None, outputs: Any = None, smoothing: Any = 0
    ) -> "Transition":
        """Count the pairs of input ``x[i]`` and output ``y[i]``.

        ``inputs`` and ``outputs`` list the labels; by default they are those seen, sorted.
        """
        (in_axis, columns), (out_axis, rows) = (
            tabulate(x, inputs, "x", "inputs"),
            tabulate(y, outputs, "y", "outputs"),
        )
        if len(rows) != len(columns):
            raise ValueError(
                f"x and y must pair up, but have {len(columns)} and {len(rows)} entries."
            )
        check_size(out_axis.size * in_axis.size, "The table of x against y", "Bin the values.")
        counts = np.zeros((out_axis.size, in_axis.size), dtype=np.int64)
        np.add.at(counts, (rows, columns), 1)
        table = read_table(counts, "The sample", ("outputs", out_axis), ("inputs", in_axis))
        return from_count_table(table, "columns", smoothing)

    @property
    def matrix(self) -> Array:
        """The probabilities as a dense read-only array, ``[output, input]``."""
        if isinstance(self._operator, np.ndarray):
            return frozen(self._operator)
        check_size(
            math.prod(self.shape), "The dense matrix", "Apply the transition with @ instead."
        )
        return frozen(self._operator.toarray())

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of outputs and of inputs."""
        return self._out.size, self._in.size

    @property
    def inputs(self) -> tuple[Hashable, ...] | None:
        """The labels of the columns, or None."""
        return self._in.labels

    @property
    def outputs(self) -> tuple[Hashable, ...] | None:
        """The labels of the rows, or None."""
        return self._out.labels

    @property
    def counts(self) -> Array | None:
        """The counts it was made from, ``[output, input]`` and before smoothing, or None."""
        return None if self._counts is None else frozen(self._counts)

    @property
    def is_exact(self) -> bool:
        """Whether the entries are known as rationals."""
        return self._exact is not None

    @property
    def fractions(self) -> Array:
        """The entries as a read-only array of Fractions. Refused unless ``is_exact``."""
        return exact_matrix(self, "This transition")

    def to_frame(self) -> pd.DataFrame:
        """The matrix as a DataFrame, with outputs on the rows."""
        return pd.DataFrame(self.matrix, self._out.index(), self._in.index(), copy=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Transition) and dimensions(other) < 2:
            return self._operator @ _stochastic.as_prior(
                other, self._in, "the distribution", over="inputs"
            )
        first = as_transition(other, "the right side of @")
        check_size(self._out.size * first._in.size, "The composition", "Reduce the factors first.")
        if self.inputs is not None and first.outputs is not None:
            columns = self._in.locate(first.outputs, "In S @ T, T", "the inputs of S")
        else:
            columns = self._in.order_of(first._out, "In S @ T, the inputs of S", "the outputs of T")
        check_size(self._in.size * first._in.size, "The composition", "Restrict S first.")
        spread = np.zeros((self._in.size, first._in.size))
        spread[columns] = first.matrix
        exact = defer(_exact.product, self._exactly(_ALL, columns), first._exact)
        epsilon = max(self._epsilon, first._epsilon)
        product = self._operator @ spread
        product /= product.sum(axis=0)  # Or repeated squaring doubles the rounding each time.
        return trusted(product, first._in, self._out, exact, epsilon, parts=(self, first))

    def __rmatmul__(self, other: Any) -> "Transition":
        try:
            second = as_transition(other, "the left side of @")
        except ValueError as error:
            raise ValueError(f"{error} For a plain matrix product use T.matrix.") from None
        return second @ self

    def joint(self, other: TransitionLike) -> "Transition":
        """Observe both on one input, independently given it. Outputs are pairs."""
        first, second = aligned({"this transition": self, "other": other}, "inputs")
        check_size(
            math.prod(self.shape) * second._out.size, "The joint", "Reduce the factors first."
        )
        return combined(_algebra.joint, [first, second], first._in, first._out.times(second._out))

    def tensor(self, other: TransitionLike) -> "Transition":
        """Apply each to its own half of a pair of inputs: the Kronecker product."""
        other = as_transition(other, "other")
        check_size(
            math.prod(self.shape + other.shape), "The tensor product", "Use smaller factors."
        )
        return combined(
            np.kron, [self, other], self._in.times(other._in), self._out.times(other._out)
        )

    def replicate(self, n: int) -> "Transition":
        """Observe ``n`` independent outputs. Each outcome is the tuple of the outputs' counts.

        >>> import transitions as tr
        >>> tr.Transition([[0.5, 0.1], [0.5, 0.9]]).replicate(2).outputs
        ((2, 0), (1, 1), (0, 2))
        """
        n = check_integer(n, "n", 0)
        c, k = self.shape
        outcomes = _algebra.count_compositions(n, c)
        # Every outcome holds k probabilities and a label of c counts, several times over at peak.
        what = f"replicate({n}) of {c} outcomes"
        check_size(outcomes * (k + c), what, "Use fewer replications or outcomes.", 20_000_000)
        counts = _algebra.compositions(n, c)
        outputs = Axis(outcomes, tuple(map(tuple, counts.tolist())))
        return combined(_algebra.multinomial, [self], self._in, outputs, counts)

    def posterior(self, prior: Any = "uniform") -> "Transition":
        """Bayes' rule, as a transition from outputs to inputs.

        An output of probability zero is sent to the prior.
        """
        weights, exact = _stochastic.prior_both_ways(prior, self._in)
        matrix = _algebra.posterior(self.matrix, weights)
        return trusted(
            matrix,
            self._out,
            self._in,
            defer(_algebra.posterior, self._exact, exact),
            self._epsilon,
            parts=[self],
        )

    def restrict(self, inputs: Any) -> "Transition":
        """Keep only these inputs, in this order; positions if the inputs have no labels."""
        columns = self._in.locate(inputs, "inputs", "the transition's inputs")
        if len(set(columns)) != len(columns) or not len(columns):
            raise ValueError("inputs must list at least one input, and none twice.")
        return self._select(_ALL, columns, self._in.take(columns), self._out)

    def sufficient_statistic(self) -> "Transition":
        """The deterministic transition that merges outputs whose rows are proportional.

        Rationals are compared exactly, and floats to within rounding.
        """
        classes = self._classes()
        check_size(int(classes.max() + 1) * len(classes), "The statistic", "Use reduce() instead.")
        return indicator(classes, self._out, self._merged(classes))

    def reduce(self) -> "Transition":
        """The minimal sufficient experiment, which has the same deficiencies as this one.

        Outputs whose rows are proportional are merged, under the label of the first, and those
        that never occur disappear.

        >>> import transitions as tr
        >>> tr.Transition([[0.1, 0.2], [0.2, 0.4], [0.7, 0.4]]).reduce().matrix
        array([[0.3, 0.6],
               [0.7, 0.4]])
        """
        classes = self._classes()
        # Rows that were matched as floats may differ as rationals.
        exact = defer(merge_rows, self._exact, classes) if self._has_fractions() else None
        merged = merge_rows(self.matrix, classes)
        return trusted(merged, self._in, self._merged(classes), exact, self._epsilon, parts=[self])

    def sample(self, x: Any, *, rng: Seed = None) -> Any:
        """Draw one output for each input in the sequence ``x``, or for a single input."""
        single = (
            isinstance(x, str) or np.isscalar(x) or (isinstance(x, tuple) and x in self._in.keys)
        )
        columns = self._in.locate([x] if single else x, "x", "the transition's inputs")
        uniform = as_generator(rng).random(len(columns))
        rows = np.empty(len(columns), dtype=np.intp)
        for column, where in pd.Series(columns).groupby(columns).indices.items():
            cumulative = np.cumsum(self._column(column))
            rows[where] = np.searchsorted(cumulative / cumulative[-1], uniform[where], side="right")
        drawn = rows if self.outputs is None else as_samples(self.outputs, "outputs")[rows]
        return plain(drawn[0]) if single else drawn

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Transition):
            return NotImplemented
        if (self.shape, self.inputs, self.outputs) != (other.shape, other.inputs, other.outputs):
            return False
        if self._has_fractions() and other._has_fractions():
            return np.allclose(self, other) and np.array_equal(self.fractions, other.fractions)
        return np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash((self.shape, self.inputs, self.outputs))

    def __repr__(self) -> str:
        dense = isinstance(self._operator, np.ndarray)
        return self._title() + (f"\n{table_text(self.to_frame())}" if dense else "")

    def _repr_html_(self) -> str:
        dense = isinstance(self._operator, np.ndarray)
        return html_view(self._title(), tables={"": self.to_frame()} if dense else None)

    def _title(self) -> str:
        names = f"{clipped(self._in.name or 'input')} → {clipped(self._out.name or 'output')}"
        held = "" if isinstance(self._operator, np.ndarray) else ", held in factors"
        sizes = f"{self._in.size} inputs on columns, {self._out.size} outputs"
        return f"Transition {names} ({sizes}{held})"

    def _column(self, column: int) -> Array:
        if isinstance(self._operator, np.ndarray):
            return self._operator[:, column]
        return self._operator @ (np.arange(self._in.size) == column).astype(float)

    def _exactly(self, rows: Array | slice, columns: Array | slice) -> Deferred | None:
        return defer(_algebra.select, self._exact, rows, columns)

    def _select(
        self, rows: Array | slice, columns: Array | slice, inputs: Axis, outputs: Axis
    ) -> "Transition":
        counts = None if self._counts is None else _algebra.select(self._counts, rows, columns)
        matrix = _algebra.select(self.matrix, rows, columns)
        exact = self._exactly(rows, columns)
        return trusted(matrix, inputs, outputs, exact, self._epsilon, counts, parts=[self])

    def _has_fractions(self) -> bool:
        return self._exact is not None and math.prod(self.shape) <= _exact.most_entries(self._exact)

    def _classes(self) -> Array:
        matrix = self.fractions if self._has_fractions() else self.matrix
        return _algebra.proportional_classes(matrix, max(1e-12, 8 * self._epsilon))

    def _merged(self, classes: Array) -> Axis:
        # A row of zeros is in the first class, but should not give it its label.
        order = np.argsort(~self.matrix.any(axis=1), kind="stable")
        return self._out.take(order[np.unique(classes[order], return_index=True)[1]])


def trusted(
    operator: Array | Operator,
    inputs: Axis,
    outputs: Axis,
    exact: Deferred | None = None,
    epsilon: float = EPSILON,
    counts: Array | None = None,
    *,
    parts: Sequence[Transition] = (),
) -> Transition:
    """Wrap a matrix that is known to be column-stochastic, without a check or a copy."""
    transition = object.__new__(Transition)
    whole = counts is not None and bool((counts % 1 == 0).all())
    transition.__dict__.update(
        _operator=operator,
        _in=inputs,
        _out=outputs,
        _exact=exact,
        _epsilon=epsilon,
        _counts=counts,
        _sampled=whole or any(part._sampled for part in parts),
    )
    return transition


def from_numbers(matrix: Array, inputs: Axis, outputs: Axis) -> Transition:
    """As ``trusted``, but a matrix of Fractions or integers is also kept exactly."""
    exact = None if matrix.dtype.kind == "f" else Deferred(fractions, matrix)
    return trusted(np.asarray(matrix, dtype=float), inputs, outputs, exact)


def indicator(rows: Array, inputs: Axis, outputs: Axis) -> Transition:
    """The deterministic transition that sends input i to output ``rows[i]``."""
    return from_numbers((np.arange(outputs.size)[:, None] == rows).astype(np.int8), inputs, outputs)


def combined(
    function: Any, parts: Sequence[Transition], inputs: Axis, outputs: Axis, *more: Any
) -> Transition:
    """Apply ``function`` to the parts' floats now, and to their Fractions when asked."""
    matrix = function(*(part.matrix for part in parts), *more)
    exact = defer(function, *(part._exact for part in parts), *more)
    return trusted(
        matrix, inputs, outputs, exact, max(part._epsilon for part in parts), parts=parts
    )


def _from_table(table: Table, side: str) -> Transition:
    matrix = _stochastic.distributions(table, side)
    table = table.transposed() if side == "rows" else table
    exact = defer(fractions, table.rationals)
    return trusted(matrix, table.columns, table.rows, exact, table.epsilon)


def from_count_table(table: Table, inputs_on: str, smoothing: Any) -> Transition:
    amount = check_number(smoothing, "smoothing", 0)
    table.refuse(table.values < 0, "a count cannot be negative")
    _stochastic.refuse_margins(table)
    table = table.transposed() if inputs_on == "rows" else table
    whole = bool((table.values % 1 == 0).all() and table.values.max() < 2**53)
    counts = table.values.astype(np.int64) if whole else table.values
    exact = defer(
        _exact.frequencies,
        counts if whole and table.rationals is None else table.rationals,
        rational(int(amount) if amount.is_integer() else smoothing),
    )
    matrix = _stochastic.frequencies(table, amount)
    return trusted(
        matrix, table.columns, table.rows, exact, EPSILON if whole else table.epsilon, counts
    )


def as_transition(value: TransitionLike, name: str) -> Transition:
    """Check a user's argument ``name`` where a transition is taken."""
    if isinstance(value, Transition):
        return value
    transition = _from_table(read_table(value, name), "columns")
    M, slack = transition.matrix, transition._epsilon**0.5
    square = M.shape[0] == M.shape[1]
    if square and np.abs(M.sum(axis=1) - 1).max() <= slack and np.abs(M - M.T).max() > slack:
        warn(
            f"Both the rows and the columns of {name} sum to 1; it was read by columns. "
            "State which you mean with Transition(...) or Transition.from_rows(...).",
            OrientationWarning,
        )
    return transition


def aligned(values: dict[str, TransitionLike], what: str = "parameters") -> list[Transition]:
    """Check the named arguments, and give them the same inputs in the same order."""
    parts = {name: as_transition(value, name) for name, value in values.items()}
    shared, orders = shared_axis({name: part._in for name, part in parts.items()}, what)
    return [
        part if part._in == shared else part._select(_ALL, order, shared, part._out)
        for part, order in zip(parts.values(), orders, strict=True)
    ]


def exact_matrix(transition: Transition, name: str) -> Array:
    """The Fractions of a user's argument ``name``, or advice on how to give some."""
    if transition._exact is None:
        raise _stochastic.not_rational(name)
    what, limit = f"An exact copy of {name}", _exact.most_entries(transition._exact)
    check_size(math.prod(transition.shape), what, "Work in floating point.", limit)
    return transition._exact.get()
