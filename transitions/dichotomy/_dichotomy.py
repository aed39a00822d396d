"""An experiment with two parameters, and the questions that can be asked of one."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lp.dichotomy import laws, renyi
from lp.dichotomy.bracket import Bracket
from lp.numerics.clock import Clock
from lp.numerics.types import Array
from transitions.comparison import Kind, kind_for
from transitions.core import (
    AccuracyWarning,
    Axis,
    Interval,
    Run,
    Shown,
    TooLargeError,
    TransitionLike,
    as_transition,
    check_integer,
    check_number,
    clipped,
    inputs_of,
    refuse_masked,
    refuse_symbols,
    shared_axis,
    warn,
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
    _brackets: dict[bool, Bracket]

    def __init__(self, experiment: "TransitionLike | Dichotomy", *, points: int | None = None):
        given = experiment if isinstance(experiment, Dichotomy) else _read(experiment, "experiment")
        vars(self).update(vars(_made(given._law, given._axis, _size(points, given._points))))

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
        return _shifted(laws.Normal, shift, points)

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
        return _shifted(laws.Laplace, shift, points)

    @property
    def inputs(self) -> Sequence[Hashable] | None:
        """The labels of the two parameters, or None."""
        return self._axis.labels

    @property
    def points(self) -> int:
        """The size of its lattice."""
        return self._points or min(max(2 * laws.copies_in(self._law), 2**13), 2**16)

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
        return _made(replicated(self._law, n), self._axis, self._points)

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
        return _made(laws.product([(a._law, 1), (b._law, 1)]), a._axis, points)

    def subsample(self, rate: float) -> "Dichotomy":
        """P against (1 − rate) P + rate Q: the record that makes the difference is seen by chance.

        Parameters
        ----------
        rate : float
            In [0, 1].

        Returns
        -------
        Dichotomy
        """
        law = laws.subsample(self._law, check_number(rate, "rate", 0, 1, "[]"))
        return _made(law, self._axis, self._points)

    def tradeoff(
        self, alpha: Any, *, time_limit: float | None = None, progress: bool = True
    ) -> Interval:
        """The least type II error of a test of P against Q.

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

        Parameters
        ----------
        order : float or array
            In [0, ∞].

        Returns
        -------
        float or array
            A value, not a bound: a subsample of a shift is integrated numerically.
        """
        orders = _numbers(order, "order", math.inf)
        values = np.array([renyi.divergence(self._law, a) for a in orders.flat])
        if renyi.has_stand_in(self._law):
            rough = [renyi.divergence(self._law, a, renyi.SIZE // 4) for a in orders.flat]
            if not np.allclose(rough, values, rtol=1e-3, atol=0):
                warn(
                    "The Rényi divergence of a subsample of many copies is read off a coarser "
                    "experiment, and here it may be too low by more than 0.1%. For proved bounds, "
                    "use delta or epsilon.",
                    AccuracyWarning,
                )
        return values.reshape(orders.shape) if orders.ndim else float(values[0])

    def _bracket(self, clock: Clock, swapped: bool = False) -> Bracket:
        law = self._law.swapped if swapped else self._law
        swapped = law != self._law
        if swapped not in self._brackets:
            self._brackets[swapped] = Bracket.of(law, self.points, clock)
        return self._brackets[swapped]

    def _bounds(
        self,
        question: Callable[[Bracket, Array], tuple[Array, Array]],
        values: Array,
        directions: list[bool],
        time_limit: Any,
        progress: Any,
    ) -> Interval:
        """The largest answer over the directions."""
        flat, bounds = values.ravel(), np.zeros((2, values.size))
        with Run(question.__name__, time_limit, progress) as run:
            with suppress(TimeoutError):
                brackets = {self._bracket(run, swapped) for swapped in directions}
            run.require_time()
            for start in run.each(range(0, len(flat), _BLOCK), whole=True):
                block = slice(start, start + _BLOCK)
                bounds[:, block] = np.max([question(x, flat[block]) for x in brackets], axis=0)
        lower, upper = bounds.reshape(2, *values.shape)
        return Interval(lower, upper) if values.ndim else Interval(float(lower), float(upper))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Dichotomy cannot be changed. Its methods return new ones.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _made, (self._law, self._axis, self._points)

    def _text(self) -> str:
        labels = (
            "" if self.inputs is None else " of {} against {}".format(*map(clipped, self.inputs))
        )
        return f"Dichotomy{labels}: {clipped(_described(self._law), 300)}"


@kind_for.register(Dichotomy)
def _kind(_: Dichotomy) -> type[Kind]:
    from transitions.dichotomy._kind import Dichotomies

    return Dichotomies


def _made(law: laws.Law, axis: Axis, points: int) -> Dichotomy:
    made = object.__new__(Dichotomy)
    vars(made).update(_law=law, _axis=axis, _points=points, _brackets={})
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
    exact = T.is_exact and T.shape[0] <= _MOST_RATIONAL
    return _made(laws.table(T.fractions if exact else T.matrix), inputs_of(T), _BY_COPIES)


def _shifted(family: type[laws.Normal | laws.Laplace], shift: Any, points: Any) -> Dichotomy:
    size = abs(check_number(shift, "shift", -1e6, 1e6, "[]"))
    if 0 < size < 1e-100:
        raise ValueError(f"shift must be 0 or at least 1e-100 in size; got {shift!r}.")
    return _made(family(size) if size else laws.NOTHING, Axis(2), _size(points, _BY_COPIES))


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
        x if x._axis == axis else _made(x._law.swapped if order[0] else x._law, axis, x._points)
        for x, order in zip(parts.values(), orders, strict=True)
    ]


def _numbers(values: Any, name: str, high: float) -> Array:
    """A number or an array of them, from 0 to ``high``."""
    refuse_masked(values, name)
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if array.dtype.kind in "iuf":
        for bad in array[~((array >= 0) & (array <= high))][:1]:
            check_number(bad.item(), name, 0, high, "[]")
        return np.asarray(array, dtype=float) + 0.0
    checked = [check_number(x, name, 0, high, "[]") for x in array.ravel().tolist()]
    return np.reshape(checked, array.shape) + 0.0


def _described(law: laws.Law) -> str:
    match law:
        case laws.Table():
            return "perfect information" if law == laws.PERFECT else f"{len(law.rows):,} outcomes"
        case laws.Subsample():
            inner = _described(law.inner)
            inner = f"({inner})" if isinstance(law.inner, laws.Product) else inner
            return f"{inner} subsampled at {law.rate:g}" + " in reverse" * law.first
        case laws.Product():
            parts = (f"{n:,} × " * (n > 1) + _described(x) for x, n in law.factors)
            return " and ".join(parts) or "no information"
    return f"{'normal' if isinstance(law, laws.Normal) else 'Laplace'} shift {law.shift:g}"
