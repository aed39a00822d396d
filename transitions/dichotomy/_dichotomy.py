"""An experiment with two parameters, and the questions that can be asked of one."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from lp.dichotomy import laws, renyi
from lp.dichotomy.bracket import Bracket
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison import kind_for
from transitions.core import (
    EPSILON,
    Axis,
    Interval,
    Run,
    Shown,
    TooLargeError,
    Transition,
    TransitionLike,
    as_transition,
    check_integer,
    check_number,
    clipped,
    inputs_of,
    is_sampled,
    rational,
    refuse_masked,
    refuse_symbols,
    resolution,
    shared_axis,
    smallest_normal,
)

_BY_COPIES = 0  # in place of a number of points
MOST_POINTS = 2**21
MOST_COPIES = 10**12
_MOST_RATIONAL = 4096  # outcomes whose Fractions are kept
_BLOCK = 2048  # arguments that are answered at once


class Dichotomy(Shown):
    """An experiment with two parameters, which can be replicated any number of times.

    Its distributions are P, under the first parameter, and Q. It remembers how it was built, and
    is worked out when first asked a question: in closed form, outcome by outcome, or failing
    those between an experiment that dominates it and one that it dominates.

    Parameters
    ----------
    experiment : Transition or Dichotomy
        With two parameters.
    points : int, optional
        The size of the lattice that holds those two experiments, from 256 to 2,097,152. Twice as
        many take twice the time, and make the bounds about four times as close. What is built from
        this dichotomy keeps the number. By default it is 2 a copy, from 8,192 to 65,536.

    Examples
    --------
    >>> import transitions as tr
    >>> steps = tr.Dichotomy.normal(1).subsample(0.01).replicate(10_000)
    >>> [round(bound, 4) for bound in steps.delta(1)]
    [0.2391, 0.2392]
    """

    _law: laws.Law
    _axis: Axis
    _points: int
    _sampled: bool
    _brackets: dict[bool, Bracket]

    def __init__(self, experiment: "TransitionLike | Dichotomy", *, points: int | None = None):
        given = experiment if isinstance(experiment, Dichotomy) else _read(experiment, "experiment")
        size = _size(points, given._points)
        vars(self).update(vars(_made(given._law, given._axis, size, given._sampled)))

    @classmethod
    def normal(cls, shift: float, *, points: int | None = None) -> "Dichotomy":
        """N(0, 1) against N(shift, 1): the Gaussian mechanism.

        Parameters
        ----------
        shift : float
            The sensitivity divided by the noise's standard deviation.
        points : int, optional
            As for the class.

        Returns
        -------
        Dichotomy
        """
        return _shifted(laws.NormalShift, shift, points)

    @classmethod
    def laplace(cls, shift: float, *, points: int | None = None) -> "Dichotomy":
        """Laplace distributions of scale 1, at 0 and at ``shift``: the Laplace mechanism.

        Parameters
        ----------
        shift : float
            The sensitivity divided by the noise's scale, which is its ε at δ = 0.
        points : int, optional
            As for the class.

        Returns
        -------
        Dichotomy
        """
        return _shifted(laws.LaplaceShift, shift, points)

    @property
    def inputs(self) -> Sequence[Hashable] | None:
        """The labels of the two parameters, or None."""
        return self._axis.labels

    @property
    def points(self) -> int:
        """The size of its lattice."""
        return self._points or min(max(2 * laws.copies_in(self._law), 2**13), 2**16)

    @property
    def sampled(self) -> bool:
        """Whether a table of counts went into it. Its own methods take that table as known."""
        return self._sampled

    def replicate(self, n: int) -> "Dichotomy":
        """Independent copies.

        Parameters
        ----------
        n : int
            From 0, which tells nothing, to 10¹² observations in all.

        Returns
        -------
        Dichotomy
        """
        return self._with(replicated(self._law, n))

    def joint(self, other: "Dichotomy | TransitionLike") -> "Dichotomy":
        """This observation and an independent one.

        Parameters
        ----------
        other : Dichotomy or Transition
            On the same two parameters, which are matched by label if both have labels.

        Returns
        -------
        Dichotomy
            With the larger number of points.
        """
        a, b = matched({"this dichotomy": self, "other": other})
        _check_copies(laws.copies_in(a._law) + laws.copies_in(b._law))
        points = max(a._points, b._points) if isinstance(other, Dichotomy) else a._points
        return _made(
            laws.product([(a._law, 1), (b._law, 1)]), a._axis, points, a._sampled or b._sampled
        )

    def subsample(self, rate: float) -> "Dichotomy":
        """P against (1 − rate) P + rate Q: the record that makes the difference is seen by chance.

        So P is the output on the data without the record, and Q that on the data with it.

        Parameters
        ----------
        rate : float
            In [0, 1].

        Returns
        -------
        Dichotomy
        """
        exact, rounding = _given(rate, "rate", 0, 1)
        return self._with(laws.subsample(self._law, exact, resolution=rounding))

    def swap(self) -> "Dichotomy":
        """Q against P: the other direction of :meth:`tradeoff` and :meth:`renyi`.

        Returns
        -------
        Dichotomy
            Labels, if any, change places along with their distributions.

        Examples
        --------
        >>> import transitions as tr
        >>> step = tr.Dichotomy.normal(2).subsample(0.2)
        >>> [round(D.tradeoff(0.7).lower, 3) for D in (step, step.swap())]
        [0.241, 0.163]
        """
        return self._with(self._law.swapped, self._axis.take([1, 0]))

    def tradeoff(
        self, alpha: Any, *, time_limit: float | None = None, progress: bool = True
    ) -> Interval:
        """The least type II error of a test of P against Q.

        That is one direction. A privacy guarantee needs the curve of :meth:`swap` as well.

        Parameters
        ----------
        alpha : float or array
            The type I error that is allowed, in [0, 1].
        time_limit, progress : optional
            As in :meth:`delta`.

        Returns
        -------
        Interval
            Of floats, or of arrays in the shape of ``alpha``.
        """
        values = _numbers(alpha, "alpha", 1)
        return self._bounds(Bracket.tradeoff, values, [False], time_limit, progress)

    def delta(
        self, epsilon: Any, *, time_limit: float | None = None, progress: bool = True
    ) -> Interval:
        r"""The δ of privacy: :math:`\sum \max(0, Q - e^ε P)`, or the reverse if larger.

        Parameters
        ----------
        epsilon : float or array
            In [0, ∞].
        time_limit : float, optional
            Seconds, after which it raises TimeoutError.
        progress : bool
            Show on stderr that a long composition goes on.

        Returns
        -------
        Interval
            Of floats, or of arrays in the shape of ``epsilon``. The upper bound is the guarantee.

        Examples
        --------
        >>> import transitions as tr
        >>> round(tr.Dichotomy.normal(1).delta(1).upper, 10)
        0.1269367375
        """
        values = _numbers(epsilon, "epsilon", math.inf)
        return self._bounds(Bracket.delta, values, [False, True], time_limit, progress)

    def epsilon(
        self, delta: Any, *, time_limit: float | None = None, progress: bool = True
    ) -> Interval:
        """The least ε at which :meth:`delta` is no more than this.

        Parameters
        ----------
        delta : float or array
            In [0, 1].
        time_limit, progress : optional
            As in :meth:`delta`.

        Returns
        -------
        Interval
            Of floats, or of arrays in the shape of ``delta``. Both ends are ∞ if no ε will do.
        """
        values = _numbers(delta, "delta", 1)
        return self._bounds(Bracket.epsilon, values, [False, True], time_limit, progress)

    def renyi(self, order: Any) -> Any:
        """The Rényi divergence of Q from P, in nats. Order 1 is Kullback and Leibler's.

        That is one direction. A privacy guarantee needs that of :meth:`swap` as well.

        Parameters
        ----------
        order : float or array
            In [0, ∞].

        Returns
        -------
        float or array
            Rounded upward, and right to about nine digits. The exception is a subsample of many
            copies, for which it is an upper bound that is exact at whole orders from 2 to 512.
        """
        orders, divergences = _numbers(order, "order", math.inf)[1], renyi.Divergences(Clock())
        values = np.array([divergences.upper_bound(self._law, float(a)) for a in orders.flat])
        return values.reshape(orders.shape) if orders.ndim else float(values[0])

    def _with(self, law: laws.Law, axis: Axis | None = None) -> "Dichotomy":
        return _made(law, self._axis if axis is None else axis, self._points, self._sampled)

    def _bracket(self, clock: Clock, swapped: bool = False) -> Bracket:
        law = self._law.swapped if swapped else self._law
        swapped = law != self._law
        if swapped not in self._brackets:
            self._brackets[swapped] = Bracket.of(law, self.points, clock)
        return self._brackets[swapped]

    def _bounds(
        self,
        question: Callable[[Bracket, Array], tuple[Array, Array]],
        given: tuple[Array, Array],
        directions: list[bool],
        time_limit: Any,
        progress: Any,
    ) -> Interval:
        """The largest answer over the directions. Every answer falls as its argument grows."""
        down, up = given
        flat = down.ravel() if np.array_equal(down, up) else np.concatenate([up, down], axis=None)
        bounds = np.zeros((2, len(flat)))
        with Run(question.__name__, time_limit, progress) as run:
            with suppress(TimeoutError):
                brackets = {self._bracket(run, swapped) for swapped in directions}
            run.require_time()
            for start in run.each(range(0, len(flat), _BLOCK), whole=True):
                block = slice(start, start + _BLOCK)
                bounds[:, block] = np.max([question(x, flat[block]) for x in brackets], axis=0)
        ends = bounds[0, : up.size], bounds[1, len(flat) - up.size :]
        lower, upper = (x.reshape(up.shape) for x in ends)
        return Interval(lower, upper) if up.ndim else Interval(float(lower), float(upper))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Dichotomy cannot be changed. Its methods return new ones.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (self._law, self._axis, self._points, self._sampled)

    def _text(self) -> str:
        labels = (
            "" if self.inputs is None else " of {} against {}".format(*map(clipped, self.inputs))
        )
        return f"Dichotomy{labels}: {clipped(_described(self._law), 300)}"


def _made(law: laws.Law, axis: Axis, points: int, sampled: bool = False) -> Dichotomy:
    made = object.__new__(Dichotomy)
    vars(made).update(_law=law, _axis=axis, _points=points, _sampled=sampled, _brackets={})
    return made


def _read(experiment: Any, name: str) -> Dichotomy:
    if kind_for(experiment) is not None:
        raise ValueError(
            f"{name} must be a Dichotomy or a Transition; got a {type(experiment).__name__}."
        )
    T = as_transition(experiment, name)
    if T.free_symbols:
        refuse_symbols(T.free_symbols)
    if T.shape[1] != 2:
        remedy = " Pick two with restrict." * (T.shape[1] > 2)
        raise ValueError(f"A dichotomy has 2 parameters, and {name} has {T.shape[1]}.{remedy}")
    return _made(_table(T, name), inputs_of(T), _BY_COPIES, is_sampled(T))


def _table(T: Transition, name: str) -> laws.Law:
    if T.is_exact and T.shape[0] <= _MOST_RATIONAL:
        return laws.table(T.fractions)
    floor = smallest_normal(T)
    # Masses this near the floor show that those which are 0 may have fallen through it.
    M, near = T.matrix, floor**0.9
    has_underflowed = M.min() < floor and M.min(where=M > 0, initial=1) < near
    if has_underflowed and M.min(axis=1).sum() < floor:
        raise ValueError(
            f"{name} is nearer to perfect than floats can hold: no outcome is left that both "
            "parameters can give. Make a Dichotomy of one observation, and replicate that."
        )
    return laws.table(M, resolution(T) + len(M) * EPSILON, floor * has_underflowed)


def _given(value: Any, name: str, low: float, high: float) -> tuple[Fraction, float]:
    """A number as it was given, and the relative rounding that it may have had by then."""
    number, exact = check_number(value, name, low, high, "[]"), rational(value)
    if exact is None:
        return Fraction(number), EPSILON
    if not low <= exact <= high:
        raise ValueError(f"{name} must be a number in [{low:g}, {high:g}]; got {value!r}.")
    return exact, 0.0


def _shifted(
    family: type[laws.NormalShift | laws.LaplaceShift], shift: Any, points: Any
) -> Dichotomy:
    exact, rounding = _given(shift, "shift", -1e6, 1e6)
    if 0 < abs(exact) < 1e-100:
        raise ValueError(f"shift must be 0 or at least 1e-100 in size; got {shift!r}.")
    law = family(exact**2 if family is laws.NormalShift else abs(exact), rounding)
    return _made(law if exact else laws.NOTHING, Axis(2), _size(points, _BY_COPIES))


def _size(points: Any, default: int) -> int:
    points = default if points is None else check_integer(points, "points", 256)
    if points > MOST_POINTS:
        raise TooLargeError(f"points must be at most {MOST_POINTS:,}; got {points:,}.")
    return points


def _check_copies(copies: int) -> None:
    if copies > MOST_COPIES:
        raise TooLargeError(
            f"That makes about 1e{math.log10(copies):.0f} copies, and the limit is 1e12, by which "
            "rounding has swamped the bounds. For the limit of many copies, use dominance_ratio."
        )


def replicated(law: laws.Law, n: Any) -> laws.Law:
    """A user's number of copies."""
    n = check_integer(n, "n", 0)
    _check_copies(n * max(laws.copies_in(law), 1))
    return laws.product([(law, n)])


def matched(named: Mapping[str, Any]) -> list[Dichotomy]:
    """The named arguments as Dichotomies, with the same parameters in the same order."""
    parts = {name: x if isinstance(x, Dichotomy) else _read(x, name) for name, x in named.items()}
    axis, orders = shared_axis({name: x._axis for name, x in parts.items()}, "parameters")
    return [
        x if x._axis == axis else x._with(x._law.swapped if order[0] else x._law, axis)
        for x, order in zip(parts.values(), orders, strict=True)
    ]


def _numbers(values: Any, name: str, high: float) -> tuple[Array, Array]:
    """A number or an array of them, from 0 to ``high``, rounded down and up to floats."""
    refuse_masked(values, name)
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if array.dtype.kind in "iuf":
        for bad in array[~((array >= 0) & (array <= high))][:1]:
            check_number(bad.item(), name, 0, high, "[]")
        near = np.asarray(array, dtype=float) + 0.0
    else:
        given = array.ravel().tolist()
        near = np.reshape([check_number(x, name, 0, high, "[]") for x in given], array.shape) + 0.0
        array = np.reshape(np.array([rational(x) or float(x) for x in given], object), array.shape)
    down, up = (np.nextafter(near, end) for end in (0, high))
    return np.where(array < near, down, near), np.where(array > near, up, near)


def _described(law: laws.Law) -> str:
    match law:
        case laws.FiniteLaw():
            return "perfect information" if law == laws.PERFECT else f"{len(law.rows):,} outcomes"
        case laws.Subsample():
            inner = _described(law.inner)
            inner = f"({inner})" if isinstance(law.inner, laws.Product) else inner
            return f"{inner} subsampled at {float(law.rate):g}" + " in reverse" * law.first
        case laws.Product():
            parts = (f"{n:,} × " * (n > 1) + _described(x) for x, n in law.factors)
            return " and ".join(parts) or "no information"
    name = "normal" if isinstance(law, laws.NormalShift) else "Laplace"
    return f"{name} shift {law.shift:g}"
