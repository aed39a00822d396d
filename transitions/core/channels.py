"""Named transitions.

``k`` is a number of classes or a list of their labels. Rational probabilities (integers,
Fractions, sympy rationals) give an exact transition.
"""

import itertools
import math
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from lp.types import Array
from transitions.core import _algebra
from transitions.core._axis import Axis, as_samples, tabulate
from transitions.core._errors import check_integer, check_number, check_size
from transitions.core._loss import classes
from transitions.core._numbers import rational
from transitions.core._transition import Transition, combined, from_numbers, indicator

__all__ = [
    "binary_flips",
    "binomial",
    "complementary_labels",
    "deterministic",
    "discretised",
    "erasure",
    "identity",
    "pair_flips",
    "partial_labels",
    "randomized_response",
    "symmetric",
    "truncated_geometric",
    "uninformative",
]


def _probability(value: Any, name: str) -> Any:
    number = check_number(value, name, 0, 1, "[]")
    exact = rational(value)
    if exact is not None and not 0 <= exact <= 1:  # It may have rounded to 0 or 1.
        raise ValueError(f"{name} must be a number in [0, 1]; got {value!r}.")
    return number if exact is None else exact


def _several(k: Any) -> Axis:
    axis = classes(k)
    if axis.size < 2:
        raise ValueError("k must give at least 2 classes, so that there is a wrong one.")
    return axis


def _numbers(values: Any) -> Array:
    """Fractions if every value is one, else floats."""
    array = np.array(values, dtype=object)
    return array.astype(float) if any(isinstance(x, float) for x in array.flat) else array


def _pattern(values: Sequence[Any], which: Array, inputs: Axis, outputs: Axis) -> Transition:
    """The transition with entries ``values[which]``."""
    table = from_numbers(_numbers(values), Axis(1), Axis(len(values)))
    return combined(np.take, [table], inputs, Axis(outputs.size, outputs.labels), which)


def identity(k: Any) -> Transition:
    """Perfect information."""
    axis = classes(k)
    return indicator(np.arange(axis.size), axis, axis)


def uninformative(k: Any) -> Transition:
    """No information: a single outcome."""
    axis = classes(k)
    return indicator(np.zeros(axis.size, dtype=int), axis, Axis(1))


def deterministic(mapping: Mapping[Any, Any] | Sequence[Any], *, outputs: Any = None) -> Transition:
    """A function, as a dict or as the list of its values at inputs 0, 1, ...

    ``outputs`` lists the output labels; by default they are the values, sorted.

    >>> import transitions as tr
    >>> tr.channels.deterministic({"cat": "animal", "car": "thing", "dog": "animal"}).matrix
    array([[1., 0., 1.],
           [0., 1., 0.]])
    """
    keyed = hasattr(mapping, "items")
    pairs: Any = mapping
    values = [value for _, value in pairs.items()] if keyed else mapping
    out_axis, rows = tabulate(values, outputs, "mapping", "outputs")
    check_size(out_axis.size * len(rows), "The function's matrix", "Use fewer inputs.")
    return indicator(rows, Axis.of(pairs.keys() if keyed else None, len(rows), "mapping"), out_axis)


def symmetric(k: Any, error_rate: Any) -> Transition:
    """A label is wrong with total probability ``error_rate``, every wrong label alike.

    >>> import transitions as tr
    >>> tr.channels.symmetric(3, 0.2).matrix[:, 0]
    array([0.8, 0.1, 0.1])
    """
    axis, p = _several(k), _probability(error_rate, "error_rate")
    return _pattern([p / (axis.size - 1), 1 - p], np.eye(axis.size, dtype=np.int8), axis, axis)


def binary_flips(flip_first: Any, flip_second: Any, *, labels: Any = None) -> Transition:
    """Two classes, of which the first (negative) and second (positive) flip at their own rates."""
    a, b = _probability(flip_first, "flip_first"), _probability(flip_second, "flip_second")
    axis = Axis.of(labels, 2, "labels")
    return _pattern([1 - a, b, a, 1 - b], np.arange(4).reshape(2, 2), axis, axis)


def pair_flips(k: Any, error_rate: Any) -> Transition:
    """A label becomes the next one with probability ``error_rate``; the last becomes the first."""
    axis, p = _several(k), _probability(error_rate, "error_rate")
    same = np.eye(axis.size, dtype=np.int8)
    return _pattern([0, 1 - p, p], same + 2 * np.roll(same, 1, axis=0), axis, axis)


def erasure(k: Any, p: Any, *, missing: Hashable = None) -> Transition:
    """A label is lost with probability ``p``.

    The outputs are the classes, then ``missing``: by default -1 if the classes are integers, as
    in scikit-learn, and ``"missing"`` otherwise.

    >>> import transitions as tr
    >>> tr.channels.erasure(2, 0.3).outputs, tr.channels.erasure(["a", "b"], 0.3).outputs
    ((0, 1, -1), ('a', 'b', 'missing'))
    """
    axis, p = classes(k), _probability(p, "p")
    if missing is None:
        missing = -1 if all(isinstance(key, numbers.Integral) for key in axis.keys) else "missing"
    if missing in axis.keys:
        raise ValueError(f"{missing!r} is a class. Name the lost label otherwise, with missing=.")
    which = np.vstack([np.eye(axis.size, dtype=np.int8), np.full(axis.size, 2, dtype=np.int8)])
    return _pattern([0, 1 - p, p], which, axis, Axis.of((*axis.keys, missing), None, "missing"))


def partial_labels(k: Any, p: Any) -> Transition:
    """A set that holds the true label, and each wrong one independently with probability ``p``.

    A set is named by its members in the order of the classes, joined by ``|``.

    >>> import transitions as tr
    >>> tr.channels.partial_labels(3, 0.5).outputs
    ('0', '1', '2', '0|1', '0|2', '1|2', '0|1|2')
    """
    axis, p = classes(k), _probability(p, "p")
    n = axis.size
    check_size(2**n * n, f"Partial labels over {n} classes", "Use at most 20 classes.", 2**20 * 20)
    sets = [s for size in range(1, n + 1) for s in itertools.combinations(range(n), size)]
    which = np.zeros((len(sets), n), dtype=np.int8)
    for row, members in zip(which, sets, strict=True):
        row[list(members)] = len(members)
    names = ["|".join(str(axis.keys[i]) for i in members) for members in sets]
    values = [0, *(p ** (size - 1) * (1 - p) ** (n - size) for size in range(1, n + 1))]
    return _pattern(values, which, axis, Axis.of(names, None, "The list of label sets"))


def complementary_labels(k: Any) -> Transition:
    """The output names a class that the input is not, chosen uniformly."""
    return symmetric(k, 1)


def binomial(n: int, p: Sequence[Any]) -> Transition:
    """The number of successes, 0..n, in ``n`` trials; one parameter for each probability in ``p``.

    >>> import transitions as tr
    >>> tr.channels.binomial(2, [0.5, 0.1]).matrix.T
    array([[0.25, 0.5 , 0.25],
           [0.81, 0.18, 0.01]])
    """
    n = check_integer(n, "n", 0)
    if np.ndim(p) != 1 or not len(p):
        raise ValueError(f"p must list a success probability for each parameter; got {p!r}.")
    chances = [_probability(value, f"p[{i}]") for i, value in enumerate(p)]
    check_size((n + 1) * len(chances), f"binomial({n}, ...)", "Use fewer trials.")
    trial = from_numbers(_numbers([[1 - q for q in chances], chances]), Axis(len(p)), Axis(2))
    successes = np.arange(n + 1)
    counts = np.column_stack([n - successes, successes])
    return combined(_algebra.multinomial, [trial], trial._in, Axis(n + 1), counts)


def discretised(family: Callable[[Any], Any], parameters: Any, edges: Any) -> Transition:
    """Which bin a draw from ``family(parameter)``, a scipy.stats distribution, falls in.

    The increasing ``edges`` cut the whole line into ``len(edges) + 1`` bins, each closed on the
    right, so no mass is lost.

    >>> import transitions as tr
    >>> from scipy import stats
    >>> tr.channels.discretised(stats.norm, [0, 1], [0, 1]).matrix.round(3)
    array([[0.5  , 0.159],
           [0.341, 0.341],
           [0.159, 0.5  ]])
    """
    if not callable(family):
        raise ValueError(
            "family must make a distribution from a parameter, as scipy.stats.norm or "
            f"lambda scale: scipy.stats.norm(0, scale) does; got a {type(family).__name__}."
        )
    axis = Axis.of(parameters, None, "parameters")
    cuts = np.asarray(pd.to_numeric(as_samples(edges, "edges"), errors="coerce"), dtype=float)
    if not (axis.size and len(cuts) and np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
        raise ValueError(
            "edges must be finite and increasing, and neither they nor parameters empty."
        )
    check_size((len(cuts) + 1) * axis.size, "The discretised family", "Use fewer edges.")
    columns = []
    for parameter in axis.keys:
        law = _law(family, parameter)
        below = np.r_[0.0, law.cdf(cuts), 1.0]
        above = np.r_[1.0, (law.sf if hasattr(law, "sf") else law.ccdf)(cuts), 0.0]
        if np.isnan(below).any():
            raise ValueError(f"family({parameter!r}) is not a distribution: its cdf is NaN.")
        # Differences of the cdf near 1 would lose the upper tail.
        columns.append(np.where(below[1:] <= 0.5, np.diff(below), -np.diff(above)))
    return Transition(np.column_stack(columns), inputs=axis)


def _law(family: Callable[[Any], Any], parameter: Any) -> Any:
    """scipy takes a tuple for many values of its first argument, and not for its arguments."""
    remedy = "For tuples of arguments use a family such as lambda p: scipy.stats.norm(*p)."
    try:
        law = family(parameter)
    except TypeError as error:
        raise ValueError(f"family({parameter!r}) failed: {error}. {remedy}") from error
    if np.ndim(law.cdf(0.0)):
        raise ValueError(f"family({parameter!r}) is several distributions, not one. {remedy}")
    return law


def _decay(epsilon: Any, ratio: Any) -> Any:
    """exp(−epsilon), which is rational if given as a rational ``ratio`` = exp(epsilon)."""
    if (epsilon is None) == (ratio is None):
        raise ValueError("Give either epsilon or ratio, which is exp(epsilon).")
    if ratio is None:
        number = check_number(epsilon, "epsilon", 0, math.inf, "[]")
        return Fraction(1) if rational(epsilon) == 0 else math.exp(-number)
    number = check_number(ratio, "ratio", 1)
    return 1 / (rational(ratio) or number)


def randomized_response(k: Any, epsilon: Any = None, *, ratio: Any = None) -> Transition:
    """Report the true class exp(epsilon) times as often as any other.

    Epsilon covers **every pair** of inputs (local differential privacy). For an exact
    transition give the rational ``ratio`` = exp(epsilon) in its place.
    """
    axis, decay = classes(k), _decay(epsilon, ratio)
    total = 1 + (axis.size - 1) * decay
    return _pattern([decay / total, 1 / total], np.eye(axis.size, dtype=np.int8), axis, axis)


def truncated_geometric(k: Any, epsilon: Any = None, *, ratio: Any = None) -> Transition:
    """Add two-sided geometric noise to a position in 0..k−1, and clamp it to that range.

    Epsilon covers **adjacent** inputs; inputs d apart get d·epsilon. For an exact transition
    give the rational ``ratio`` = exp(epsilon) in its place.
    """
    axis, decay = _several(k), _decay(epsilon, ratio)
    n = axis.size
    ends = [decay**d / (1 + decay) for d in range(n)]
    which = np.abs(np.arange(n)[:, None] - np.arange(n))
    which[1:-1] += n
    return _pattern([*ends, *(value * (1 - decay) for value in ends)], which, axis, axis)
