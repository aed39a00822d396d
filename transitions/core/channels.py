"""Named transitions.

Rational probabilities (integers, Fractions, sympy rationals) give an exact transition, and sympy
expressions give one that holds symbols.
"""

import itertools
import math
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from lp.numerics.types import Array
from transitions.core import _algebra
from transitions.core._axis import Axis, as_samples, listing, tabulate
from transitions.core._errors import check_integer, check_number, check_size
from transitions.core._loss import classes
from transitions.core._numbers import rational
from transitions.core._symbols import is_symbolic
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
    if is_symbolic(value):
        return value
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


def _pattern(values: Sequence[Any], which: Array, inputs: Axis, outputs: Axis) -> Transition:
    """The transition with entries ``values[which]``."""
    table = from_numbers(np.array(values, dtype=object), Axis(1), Axis(len(values)))
    return combined(np.take, [table], inputs, Axis(outputs.size, outputs.labels), which)


def identity(k: Any) -> Transition:
    """Perfect information.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.

    Returns
    -------
    Transition
        The output is the input.
    """
    axis = classes(k)
    return indicator(np.arange(axis.size), axis, axis)


def uninformative(k: Any) -> Transition:
    """No information: a single outcome.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.

    Returns
    -------
    Transition
        One row of ones.
    """
    axis = classes(k)
    return indicator(np.zeros(axis.size, dtype=int), axis, Axis(1))


def deterministic(mapping: Mapping[Any, Any] | Sequence[Any], *, outputs: Any = None) -> Transition:
    """A function.

    Parameters
    ----------
    mapping : dict or list
        The value at each input. A list gives those at 0, 1, ...
    outputs : sequence of labels, optional
        By default the values, sorted.

    Returns
    -------
    Transition
        Of zeros and ones.

    Examples
    --------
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
    """Label noise under which every wrong label is alike.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    error_rate : number
        The total probability of a wrong label.

    Returns
    -------
    Transition
        From true to observed labels.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.channels.symmetric(3, 0.2).matrix[:, 0]
    array([0.8, 0.1, 0.1])
    """
    axis, p = _several(k), _probability(error_rate, "error_rate")
    return _pattern([p / (axis.size - 1), 1 - p], np.eye(axis.size, dtype=np.int8), axis, axis)


def binary_flips(flip_first: Any, flip_second: Any, *, labels: Any = None) -> Transition:
    """Two classes that flip at their own rates.

    Parameters
    ----------
    flip_first, flip_second : number
        The rates of the first (negative) and second (positive) class.
    labels : two labels, optional
        The classes.

    Returns
    -------
    Transition
        From true to observed labels.
    """
    a, b = _probability(flip_first, "flip_first"), _probability(flip_second, "flip_second")
    axis = Axis.of(labels, 2, "labels")
    return _pattern([1 - a, b, a, 1 - b], np.arange(4).reshape(2, 2), axis, axis)


def pair_flips(k: Any, error_rate: Any) -> Transition:
    """A label may become the next one, and the last the first.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    error_rate : number
        The probability that it does.

    Returns
    -------
    Transition
        From true to observed labels.
    """
    axis, p = _several(k), _probability(error_rate, "error_rate")
    same = np.eye(axis.size, dtype=np.int8)
    return _pattern([0, 1 - p, p], same + 2 * np.roll(same, 1, axis=0), axis, axis)


def erasure(k: Any, p: Any, *, missing: Hashable = None) -> Transition:
    """A label may be lost.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    p : number
        The probability that it is.
    missing : label, optional
        By default -1 if the classes are integers, as in scikit-learn, and ``"missing"`` otherwise.

    Returns
    -------
    Transition
        Its outputs are the classes, then ``missing``.

    Examples
    --------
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
    """A set that holds the true label, and may hold wrong ones.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    p : number
        The probability that each wrong label joins, independently.

    Returns
    -------
    Transition
        A set is named by its members in the order of the classes, joined by ``|``.

    Examples
    --------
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
    """The output names a class that the input is not, chosen uniformly.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.

    Returns
    -------
    Transition
        From true to observed labels.
    """
    return symmetric(k, 1)


def binomial(n: int, p: Sequence[Any] | Array) -> Transition:
    """The number of successes in independent trials, at a few probabilities.

    Parameters
    ----------
    n : int
        The number of trials.
    p : sequence of numbers
        One for each parameter. They match by position, unless ``p`` is a labelled Series.
        Matching them with the same numbers in another order is refused.

    Returns
    -------
    Transition
        Its outputs are 0..n. For a whole interval of p, see :func:`transitions.models.binomial`.

    Examples
    --------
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
    axis = Axis.of(p.index if isinstance(p, pd.Series) else None, len(p), "p's index")
    if axis.labels is None:
        axis = Axis(len(p), stand_for=tuple(q if is_symbolic(q) else float(q) for q in chances))
    trial = from_numbers(np.array([[1 - q for q in chances], chances], dtype=object), axis, Axis(2))
    successes = np.arange(n + 1)
    counts = np.column_stack([n - successes, successes])
    return combined(_algebra.multinomial, [trial], trial._in, Axis(n + 1), counts)


def discretised(family: Callable[[Any], Any], parameters: Any, edges: Any) -> Transition:
    """Which bin a draw falls in.

    Binning loses information on both sides of a comparison, so the deficiency between binned
    families may be above or below that between the families. :class:`transitions.Model` bounds
    the latter.

    Parameters
    ----------
    family : callable
        Makes a scipy.stats distribution from a parameter.
    parameters : sequence
        They label the inputs.
    edges : increasing numbers
        They cut the whole line into ``len(edges) + 1`` bins, each closed on the right.

    Returns
    -------
    Transition
        Its outputs are the bins' numbers, from 0.

    Examples
    --------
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
        points = _on_support(law, cuts)
        below = np.r_[0.0, law.cdf(points), 1.0]
        above = np.r_[1.0, (law.sf if hasattr(law, "sf") else law.ccdf)(points), 0.0]
        if not (np.diff(below) > -1e-9).all():
            raise ValueError(
                f"family({parameter!r}) is not a distribution on the line: at the edges its cdf is "
                f"{listing(below[1:-1].round(6).tolist())}, which does not rise from 0 to 1."
            )
        # Differences of the cdf near 1 would lose the upper tail.
        columns.append(np.where(below[1:] <= 0.5, np.diff(below), -np.diff(above)))
    bins = Axis(len(cuts) + 1, tuple(range(len(cuts) + 1)), "bin")
    return Transition(np.column_stack(columns), inputs=axis, outputs=bins)


def _on_support(law: Any, cuts: Array) -> Array:
    """Each cut, lowered to the lattice of a discrete law, between whose points scipy's cdf may
    interpolate."""
    if not hasattr(law, "pmf") or hasattr(getattr(law, "dist", law), "xk"):  # or listed atoms
        return cuts
    first = float(law.support()[0])
    origin = first if math.isfinite(first) else float(law.median())
    if not (math.isfinite(origin) and law.pmf(np.r_[origin, law.median()]).any()):
        return cuts
    # Off the integers, taking the shift away again may round a point to just below itself.
    nudge = 4 * np.spacing(np.abs(cuts) + abs(origin) + 1) * bool(origin % 1)
    return origin + np.floor(cuts - origin + nudge) + nudge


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
    if is_symbolic(ratio):
        return 1 / ratio
    if is_symbolic(epsilon):
        import sympy

        return sympy.exp(-epsilon)
    if ratio is None:
        number = check_number(epsilon, "epsilon", 0, math.inf, "[]")
        return Fraction(1) if rational(epsilon) == 0 else math.exp(-number)
    number = check_number(ratio, "ratio", 1)
    return 1 / (rational(ratio) or number)


def randomized_response(k: Any, epsilon: Any = None, *, ratio: Any = None) -> Transition:
    """Report the true class exp(epsilon) times as often as any other.

    Epsilon covers **every pair** of inputs (local differential privacy).

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    epsilon : float
        The privacy level.
    ratio : number, optional
        exp(epsilon), in its place. A rational one gives an exact transition.

    Returns
    -------
    Transition
        From true to reported classes.
    """
    axis, decay = classes(k), _decay(epsilon, ratio)
    total = 1 + (axis.size - 1) * decay
    return _pattern([decay / total, 1 / total], np.eye(axis.size, dtype=np.int8), axis, axis)


def truncated_geometric(k: Any, epsilon: Any = None, *, ratio: Any = None) -> Transition:
    """Add two-sided geometric noise to a position in 0..k−1, and clamp it to that range.

    Epsilon covers **adjacent** inputs; inputs d apart get d·epsilon.

    Parameters
    ----------
    k : int or sequence of labels
        The classes, or their number.
    epsilon : float
        The privacy level.
    ratio : number, optional
        exp(epsilon), in its place. A rational one gives an exact transition.

    Returns
    -------
    Transition
        From true to reported positions.
    """
    axis, decay = _several(k), _decay(epsilon, ratio)
    n = axis.size
    ends = [decay**d / (1 + decay) for d in range(n)]
    which = np.abs(np.arange(n)[:, None] - np.arange(n))
    which[1:-1] += n
    return _pattern([*ends, *(value * (1 - decay) for value in ends)], which, axis, axis)
