"""The Markov transition."""

import math
from collections.abc import Hashable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lp.deficiency.certificate import merge_rows
from lp.numerics.types import Array, Operator
from transitions.core import _algebra, _counts, _csv, _exact, _stochastic, _symbols
from transitions.core._axis import Axis, as_samples, plain, shared_axis
from transitions.core._count_labels import count_labels
from transitions.core._display import Corner, Shown, clipped, html_view, latex_view, table_text
from transitions.core._distribution import axis_of, labelled
from transitions.core._errors import (
    as_generator,
    check_choice,
    check_integer,
    check_number,
    check_size,
)
from transitions.core._exact import Deferred, defer
from transitions.core._files import write_whole
from transitions.core._numbers import (
    EPSILON,
    Table,
    dimensions,
    fractions,
    frozen,
    rational,
    read_table,
)
from transitions.core._symbols import Symbolic

Seed: TypeAlias = int | np.random.Generator | None
TransitionLike: TypeAlias = Any  # a Transition, nested lists, an array, a sparse array, a DataFrame

_ALL = slice(None)
_SHOWN_EXACTLY = 10_000  # entries × replications, up to which a display waits for Fractions


class Transition(Shown):
    """An immutable column-stochastic matrix: ``matrix[output, input]`` is P(output | input).

    An experiment is a transition from parameters to outcomes, and a corruption is one from true
    to observed labels. ``S @ T`` is T, then S; ``T @ p`` is the distribution of the output: a numpy
    array that carries its ``labels``, so that it is matched by them when it is passed on.

    Parameters
    ----------
    matrix : nested lists, array, sparse array or DataFrame, shape (outputs, inputs)
        Each column sums to 1. Integers, Fractions and sympy rationals are also kept exactly.
        Entries may hold sympy symbols, which :meth:`subs` replaces before any numerical call.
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
    _smoothing: Any = 0  # what was added to each of its counts
    _items: Any = None  # the record of each item that was counted, which makes comparisons paired

    def __init__(self, matrix: TransitionLike, *, inputs: Any = None, outputs: Any = None) -> None:
        if isinstance(matrix, Transition):
            if inputs is not None or outputs is not None:
                in_axis, columns = matrix._in.relabelled(inputs, "inputs")
                out_axis, rows = matrix._out.relabelled(outputs, "outputs")
                matrix = matrix._select(rows, columns, in_axis, out_axis)
        else:
            sides = ("outputs", outputs), ("inputs", inputs)
            matrix = _from_table(read_table(matrix, "matrix", *sides, symbols=True), "columns")
        self.__dict__.update(matrix.__dict__)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Transition is immutable. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    @classmethod
    def from_rows(cls, matrix: Any, *, inputs: Any = None, outputs: Any = None) -> "Transition":
        """Read a row-stochastic matrix, as scikit-learn and dit have it.

        Parameters
        ----------
        matrix : nested lists, array or DataFrame, shape (inputs, outputs)
            Each row sums to 1.
        inputs, outputs : sequence of labels, optional
            By default a DataFrame's own.

        Returns
        -------
        Transition
            With the inputs on its columns.
        """
        sides = ("inputs", inputs), ("outputs", outputs)
        return _from_table(read_table(matrix, "matrix", *sides, symbols=True), "rows")

    @classmethod
    def from_counts(
        cls,
        counts: Any,
        *,
        inputs_on: str,
        smoothing: Any = 0,
        inputs: Any = None,
        outputs: Any = None,
        margins: bool | None = None,
    ) -> "Transition":
        """Normalise a table of counts, or of any weights such as percentages.

        Parameters
        ----------
        counts : nested lists, array or DataFrame
            Whole numbers give an exact transition.
        inputs_on : {"rows", "columns"}
            A scikit-learn confusion matrix has them on its rows.
        smoothing : float
            Added to every cell.
        inputs, outputs : sequence of labels, optional
            By default a DataFrame's own.
        margins : bool, optional
            True leaves out all first or last lines that are the sum of the others or score the
            diagonal, and False none. By default they are left out where that is beyond doubt,
            and a doubt is refused.

        Returns
        -------
        Transition
            It remembers the ``counts``.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.Transition.from_counts([[3, 1, 0], [1, 1, 3]], inputs_on="rows").fractions[0]
        array([Fraction(3, 4), Fraction(1, 5)], dtype=object)
        """
        check_choice(inputs_on, "inputs_on", ("rows", "columns"))
        sides = [("outputs", outputs), ("inputs", inputs)]
        table = read_table(counts, "counts", *(sides[::-1] if inputs_on == "rows" else sides))
        return from_count_table(_counts.without_margins(table, margins), inputs_on, smoothing)

    @classmethod
    def from_samples(
        cls, x: Any, y: Any, *, inputs: Any = None, outputs: Any = None, smoothing: Any = 0
    ) -> "Transition":
        """Count the pairs of input ``x[i]`` and output ``y[i]``.

        Parameters
        ----------
        x, y : sequence of labels
            Of one length.
        inputs, outputs : sequence of labels, optional
            By default those seen, sorted. Floats that seldom repeat are refused unless they are
            listed: for scores, see :func:`from_predictions`.
        smoothing : float
            Added to every count.

        Returns
        -------
        Transition
            It remembers the ``counts``.
        """
        return from_count_table(_counts.count_pairs(x, y, inputs, outputs), "columns", smoothing)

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
    def inputs(self) -> Sequence[Hashable] | None:
        """The labels of the columns, or None."""
        return self._in.labels

    @property
    def outputs(self) -> Sequence[Hashable] | None:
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

    @property
    def free_symbols(self) -> frozenset[Any]:
        """The sympy symbols that the entries hold."""
        return self._operator.symbols if isinstance(self._operator, Symbolic) else frozenset()

    def subs(self, values: Mapping[Any, Any]) -> "Transition":
        """Give symbols values.

        Parameters
        ----------
        values : dict
            From symbols, or their names, to numbers or expressions.

        Returns
        -------
        Transition
            Exact if the entries become rational. Values that make it not stochastic are refused.

        Examples
        --------
        >>> import sympy, transitions as tr
        >>> t = sympy.Symbol("t")
        >>> tr.channels.symmetric(2, t).subs({t: 0.25}).matrix[0]
        array([0.75, 0.25])
        """
        if not self.free_symbols:
            return self
        entries = _symbols.substituted(entries_of(self), self.free_symbols, values)
        name, sides = f"The transition at {values}", (("outputs", self._out), ("inputs", self._in))
        at_values = _from_table(read_table(entries, name, *sides, symbols=True), "columns")
        return noted(at_values, _sampled=self._sampled)

    def to_frame(self) -> pd.DataFrame:
        """The matrix as a DataFrame.

        Returns
        -------
        DataFrame
            With outputs on the rows. It holds floats, or expressions if there are symbols.
        """
        entries = entries_of(self) if self.free_symbols else self.matrix
        return pd.DataFrame(entries, self._out.index(), self._in.index(), copy=True)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write a file from which :func:`read_csv` gives this back, exactly if it is exact.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all.
        """
        if not isinstance(path, str | PathLike):
            raise ValueError(f"path must be the path of a file; got a {type(path).__name__}.")
        if self.free_symbols:
            raise ValueError("A CSV file cannot hold symbols. Give them values with subs first.")
        # Counts without their groups would pass for independent items.
        counted = self._sampled and not getattr(self._items, "grouped", False)
        if counted and self._counts is not None and self._counts.dtype.kind == "i":
            kind, entries = "counts", self._counts
        elif self.is_exact:
            kind, entries = "fractions", self.fractions
        else:
            kind, entries = "floats", np.abs(self.matrix)  # There is no -0.0.
        facts = self._epsilon, self._sampled, self._smoothing if kind == "counts" else 0
        write_whole(path, _csv.text_of(_csv.Saved(kind, entries, self._in, self._out, *facts)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __matmul__(self, other: Any) -> Any:
        if getattr(other, "follows_transitions", False):  # as a Model does, in its __rmatmul__
            return NotImplemented
        if not isinstance(other, Transition) and dimensions(other) < 2:
            return labelled(self._applied(other), self._out, writeable=True)
        first = as_transition(other, "the right side of @")
        check_size(self._out.size * first._in.size, "The composition", "Reduce the factors first.")
        if self._in.binds and first._out.binds:
            columns = self._in.locate(first.outputs, "In S @ T, T", "the inputs of S")
        else:
            columns = self._in.order_of(first._out, "In S @ T, the inputs of S", "the outputs of T")
        if self.free_symbols or first.free_symbols:
            _symbols.check_symbolic_size(self._out.size * max(first.shape))
            return combined(_algebra.compose, [self, first], first._in, self._out, columns)
        check_size(self._in.size * first._in.size, "The composition", "Restrict S first.")
        spread = np.zeros((self._in.size, first._in.size))
        spread[columns] = first.matrix
        exact = defer(_exact.product, self._exactly(_ALL, columns), first._exact)
        epsilon = max(self._epsilon, first._epsilon)
        product = self._operator @ spread
        product /= product.sum(axis=0)  # Or repeated squaring doubles the rounding each time.
        return trusted(product, first._in, self._out, exact, epsilon, parts=(self, first))

    def _applied(self, p: Any) -> Array:
        """T @ p. As in S @ T, a distribution from the library may lack some of the inputs."""
        carried, axis, columns = axis_of(p), self._in, np.arange(self._in.size)
        if carried is not None and carried.binds and axis.binds and carried.size < axis.size:
            columns = axis.locate(carried.keys, "In T @ p, p", "the inputs of T")
            axis = carried
        read = p, axis, "the distribution"
        if self.free_symbols or _symbols.holds_symbols(p):
            weights = _stochastic.symbolic_prior(*read, over="inputs")
            return _symbols.tidied(_symbols.expressions(entries_of(self))[:, columns] @ weights)
        spread = np.zeros(self._in.size)
        spread[columns] = _stochastic.as_prior(*read, over="inputs")
        return self._operator @ spread

    def __rmatmul__(self, other: Any) -> "Transition":
        try:
            second = as_transition(other, "the left side of @")
        except ValueError as error:
            raise ValueError(f"{error} For a plain matrix product use T.matrix.") from None
        return second @ self

    def joint(self, other: TransitionLike) -> "Transition":
        """Observe both on one input, independently given it.

        Parameters
        ----------
        other : Transition
            With the same inputs.

        Returns
        -------
        Transition
            Its outputs are pairs.
        """
        first, second = aligned({"this transition": self, "other": other}, "inputs")
        check_size(
            math.prod(self.shape) * second._out.size, "The joint", "Reduce the factors first."
        )
        return combined(_algebra.joint, [first, second], first._in, first._out.times(second._out))

    def tensor(self, other: TransitionLike) -> "Transition":
        """Apply each to its own half of a pair of inputs: the Kronecker product.

        Parameters
        ----------
        other : Transition
            It takes the second half.

        Returns
        -------
        Transition
            Its inputs and outputs are pairs.
        """
        other = as_transition(other, "other")
        check_size(
            math.prod(self.shape + other.shape), "The tensor product", "Use smaller factors."
        )
        return combined(
            np.kron, [self, other], self._in.times(other._in), self._out.times(other._out)
        )

    def replicate(self, n: int) -> "Transition":
        """Observe ``n`` independent outputs.

        Parameters
        ----------
        n : int
            The number of copies. For thousands on two parameters, see :class:`Dichotomy`.

        Returns
        -------
        Transition
            Each outcome is the tuple of the outputs' counts.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.Transition([[0.5, 0.1], [0.5, 0.9]]).replicate(2).outputs
        ((2, 0), (1, 1), (0, 2))
        """
        n = check_integer(n, "n", 0)
        c, k = self.shape
        outcomes = _algebra.count_compositions(n, c)
        # An outcome holds k probabilities and its counts other than 0, several times over at peak.
        what = f"replicate({n}) of {c} outcomes"
        remedy = "Use fewer replications or outcomes or, with two parameters, tr.Dichotomy."
        check_size(outcomes * (k + min(c, n)), what, remedy, 20_000_000)
        counts = _algebra.compositions(n, c)
        outputs = Axis(outcomes, count_labels(counts))
        return combined(_algebra.multinomial, [self], self._in, outputs, counts)

    def posterior(self, prior: Any = "uniform") -> "Transition":
        """Bayes' rule.

        Parameters
        ----------
        prior : "uniform", vector, Series or dict
            Over the inputs.

        Returns
        -------
        Transition
            From outputs to inputs. An output of probability zero is sent to the prior.
        """
        if self.free_symbols or _symbols.holds_symbols(prior):
            shares = _stochastic.symbolic_prior(prior, self._in, "prior")
            entries = _algebra.posterior(_symbols.expressions(entries_of(self)), shares)
            return from_numbers(_symbols.tidied(entries), self._out, self._in, parts=[self])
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
        """Keep only some of the inputs.

        Parameters
        ----------
        inputs : sequence of labels
            Or of positions, if the inputs have no labels.

        Returns
        -------
        Transition
            With those inputs, in that order.
        """
        columns = self._in.locate(inputs, "inputs", "the transition's inputs")
        if len(set(columns)) != len(columns) or not len(columns):
            raise ValueError("inputs must list at least one input, and none twice.")
        return self._select(_ALL, columns, self._in.take(columns), self._out)

    def sufficient_statistic(self) -> "Transition":
        """The function that merges outputs whose rows are proportional.

        Returns
        -------
        Transition
            It is deterministic. Rationals are compared exactly, and floats to within rounding.
        """
        classes = self._classes()
        check_size(int(classes.max() + 1) * len(classes), "The statistic", "Use reduce() instead.")
        return indicator(classes, self._out, self._merged(classes))

    def reduce(self) -> "Transition":
        """The minimal sufficient experiment, which has the same deficiencies as this one.

        Returns
        -------
        Transition
            Outputs whose rows are proportional are merged, under the label of the first, and
            those that never occur disappear.

        Examples
        --------
        >>> import transitions as tr
        >>> tr.Transition([[0.1, 0.2], [0.2, 0.4], [0.7, 0.4]]).reduce().matrix
        array([[0.3, 0.6],
               [0.7, 0.4]])
        """
        classes = self._classes()
        if self.free_symbols:
            return combined(_algebra.merged, [self], self._in, self._merged(classes), classes)
        # Rows that were matched as floats may differ as rationals.
        exact = defer(merge_rows, self._exact, classes) if self._has_fractions() else None
        merged = _algebra.merged(self.matrix, classes)
        return trusted(merged, self._in, self._merged(classes), exact, self._epsilon, parts=[self])

    def sample(self, x: Any, *, rng: Seed = None) -> Any:
        """Draw outputs.

        Parameters
        ----------
        x : label or sequence of labels
            The inputs.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        label or array
            One output for each input.
        """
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
        if self.free_symbols or other.free_symbols:
            mine, theirs = (_symbols.expressions(entries_of(x)) for x in (self, other))
            return all(map(_symbols.vanishes, (mine - theirs).flat))
        if self._has_fractions() and other._has_fractions():
            return np.allclose(self, other) and np.array_equal(self.fractions, other.fractions)
        return np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash((self.shape, self.inputs, self.outputs))

    def _text(self) -> str:
        corner = self._corner()
        return self._title() + ("" if corner is None else f"\n{table_text(corner)}")

    def _repr_html_(self) -> Any:
        if self.free_symbols:
            return None  # Jupyter prefers HTML to LaTeX.
        corner = self._corner()
        return html_view(self._title(), tables=None if corner is None else {"": corner})

    def _repr_latex_(self) -> str | None:
        corner = self._corner() if self.free_symbols else None
        return None if corner is None else latex_view(corner)

    def _corner(self) -> Corner | None:
        """What is shown. Ratios of counts read better as decimals, and factors not at all."""
        if not isinstance(self._operator, np.ndarray | Symbolic):
            return None
        exact = self._exact is not None and self._counts is None and not self._sampled
        quick = self._exact and math.prod(self.shape) * self._exact.replications <= _SHOWN_EXACTLY
        entries = entries_of(self) if self.free_symbols or (exact and quick) else self.matrix
        return Corner.of(entries, self._out, self._in)

    def _title(self) -> str:
        names = f"{clipped(self._in.name or 'input')} → {clipped(self._out.name or 'output')}"
        held = "" if isinstance(self._operator, np.ndarray | Symbolic) else ", held in factors"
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
        if self.free_symbols:
            entries = _algebra.select(entries_of(self), rows, columns)
            return from_numbers(entries, inputs, outputs, parts=[self])
        counts = None if self._counts is None else _algebra.select(self._counts, rows, columns)
        matrix = _algebra.select(self.matrix, rows, columns)
        exact = self._exactly(rows, columns)
        selected = trusted(matrix, inputs, outputs, exact, self._epsilon, counts, parts=[self])
        items = None if self._items is None else self._items.select(rows, columns)
        return noted(selected, _items=items, _smoothing=self._smoothing)

    def _has_fractions(self) -> bool:
        return self._exact is not None and math.prod(self.shape) <= _exact.most_entries(self._exact)

    def _classes(self) -> Array:
        return _algebra.proportional_classes(entries_of(self), max(1e-12, 8 * self._epsilon))

    def _merged(self, classes: Array) -> Axis:
        # A row of zeros is in the first class, but should not give it its label.
        entries = entries_of(self) if self.free_symbols else self.matrix
        order = np.argsort((entries == 0).all(axis=1), kind="stable")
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
    sampled: bool = False,
) -> Transition:
    """Wrap a matrix that is known to be column-stochastic, without a check or a copy.

    It counts as ``sampled`` also if it has whole counts, or if one of its ``parts`` does.
    """
    transition = object.__new__(Transition)
    whole = counts is not None and bool((counts % 1 == 0).all())
    transition.__dict__.update(
        _operator=operator,
        _in=inputs,
        _out=outputs,
        _exact=exact,
        _epsilon=epsilon,
        _counts=counts,
        _sampled=sampled or whole or any(part._sampled for part in parts),
    )
    return transition


def noted(transition: Transition, **facts: Any) -> Transition:
    """Complete a transition that was just made, before anyone else holds it."""
    transition.__dict__.update(facts)
    return transition


def from_numbers(
    matrix: Array, inputs: Axis, outputs: Axis, *, parts: Sequence[Transition] = ()
) -> Transition:
    """As ``trusted``, but a matrix of Fractions or integers is also kept exactly, and one with
    symbols is kept as it is."""
    if symbols := _symbols.symbols_in(matrix):
        symbolic = Symbolic(frozen(_symbols.expressions(matrix)), symbols)
        return trusted(symbolic, inputs, outputs, parts=parts)
    if matrix.dtype == object and not _symbols.are_rational(matrix):
        matrix = matrix.astype(float)
    exact = None if matrix.dtype.kind == "f" else Deferred(fractions, matrix)
    return trusted(np.asarray(matrix, dtype=float), inputs, outputs, exact, parts=parts)


def from_count_table(table: Table, inputs_on: str, smoothing: Any) -> Transition:
    """Normalise counts or other weights, which the result remembers."""
    amount = check_number(smoothing, "smoothing", 0)
    table.refuse(table.values < 0, "a count cannot be negative")
    table = table.transposed() if inputs_on == "rows" else table
    whole = bool((table.values % 1 == 0).all() and table.values.max() < 2**53)
    counts = table.values.astype(np.int64) if whole else table.values
    added = rational(int(amount) if amount.is_integer() else smoothing)
    rationals = counts if whole and table.rationals is None else table.rationals
    exact = defer(_exact.frequencies, rationals, added)
    matrix, epsilon = _counts.frequencies(table, amount), EPSILON if whole else table.epsilon
    transition = trusted(matrix, table.columns, table.rows, exact, epsilon, counts)
    return noted(transition, _smoothing=amount if added is None else added)


def from_saved(text: str, sep: str | None, smoothing: Any) -> Transition:
    """What ``to_csv`` wrote. ``smoothing`` adds to any that it had."""
    saved = _csv.parsed(text, sep or ",")
    sides = ("outputs", saved.outputs), ("inputs", saved.inputs)
    table = read_table(saved.entries, "the table", *sides)
    if saved.kind == "counts":
        return from_count_table(
            table, "columns", saved.smoothing + (rational(smoothing) or smoothing)
        )
    if smoothing:
        raise ValueError(
            f"smoothing is added to counts, but the table has {saved.kind}. Leave it out."
        )
    matrix = _stochastic.distributions(table, "columns")
    if np.allclose(matrix, table.values, rtol=1e-12, atol=0):
        matrix = table.values  # Normalising again would move the last bits.
    exact = defer(fractions, table.rationals)
    return trusted(matrix, saved.inputs, saved.outputs, exact, saved.epsilon, sampled=saved.sampled)


def indicator(rows: Array, inputs: Axis, outputs: Axis) -> Transition:
    """The deterministic transition that sends input i to output ``rows[i]``."""
    return from_numbers((np.arange(outputs.size)[:, None] == rows).astype(np.int8), inputs, outputs)


def combined(
    function: Any, parts: Sequence[Transition], inputs: Axis, outputs: Axis, *more: Any
) -> Transition:
    """Apply ``function`` to the parts' floats now, and to their Fractions when asked."""
    if any(part.free_symbols for part in parts):
        _symbols.check_symbolic_size(inputs.size * outputs.size)
        entries = function(*(_symbols.expressions(entries_of(part)) for part in parts), *more)
        return from_numbers(_symbols.tidied(entries), inputs, outputs, parts=parts)
    matrix = function(*(part.matrix for part in parts), *more)
    exact = defer(function, *(part._exact for part in parts), *more)
    return trusted(
        matrix, inputs, outputs, exact, max(part._epsilon for part in parts), parts=parts
    )


def _from_table(table: Table, side: str) -> Transition:
    if table.symbolic is not None:
        table = table.transposed() if side == "rows" else table
        assert table.symbolic is not None
        _symbols.check_distributions(table.symbolic, table.columns, table.name, side[:-1])
        return from_numbers(table.symbolic, table.columns, table.rows)
    matrix = _stochastic.distributions(table, side)
    table = table.transposed() if side == "rows" else table
    exact = defer(fractions, table.rationals)
    return trusted(matrix, table.columns, table.rows, exact, table.epsilon)


def as_transition(value: TransitionLike, name: str) -> Transition:
    """Check a user's argument ``name`` where a transition is taken."""
    if isinstance(value, Transition):
        return value
    transition = _from_table(read_table(value, name, symbols=True), "columns")
    if transition.free_symbols:
        return transition
    M, slack = transition.matrix, transition._epsilon**0.5
    square = M.shape[0] == M.shape[1]
    if square and np.abs(M.sum(axis=1) - 1).max() <= slack and np.abs(M - M.T).max() > slack:
        raise ValueError(
            f"Both the rows and the columns of {name} sum to 1, so it can be read in two ways. "
            "Give Transition(matrix) if the inputs (the true classes) are on its columns, or "
            "Transition.from_rows(matrix) if they are on its rows."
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


def entries_of(transition: Transition) -> Array:
    """The most exact entries to be had: expressions, else Fractions, else floats."""
    if isinstance(transition._operator, Symbolic):
        return transition._operator.entries
    return transition.fractions if transition._has_fractions() else transition.matrix


def exact_matrix(transition: Transition, name: str) -> Array:
    """The Fractions of a user's argument ``name``, or advice on how to give some."""
    if transition.free_symbols:
        _symbols.refuse_symbols(transition.free_symbols)
    if transition._exact is None:
        raise _stochastic.not_rational(name)
    what, limit = f"An exact copy of {name}", _exact.most_entries(transition._exact)
    check_size(math.prod(transition.shape), what, "Work in floating point.", limit)
    return transition._exact.get()
