"""Whether a claim that came out false is false: more runs of it, which watch for rounding."""

import functools
import math
import numbers
import operator
import sysconfig
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Literal

import numpy as np
import pandas as pd
from hypothesis import assume
from hypothesis.errors import UnsatisfiedAssumption

from transitions import comparison, labels
from transitions.core import Loss, Transition, bayes_risk
from transitions.theorems._rewrite import watched

_OPERATORS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
_TESTS_OF_CLOSENESS = (math.isclose, np.isclose, np.allclose, np.array_equal)
_TAKE_EXACT = (
    bayes_risk,
    comparison.compare,
    comparison.deficiency,
    comparison.dominates,
    comparison.le_cam_distance,
    labels.contraction,
)
Claim = Callable[..., Any]
_MOST_REPLAYS = 64
_SMALL = 1e-4  # Sides below this are not worth chasing to 0.
_RESULTS = comparison.Deficiency | comparison.LeCamDistance | comparison.RestrictedDeficiency
_LIBRARIES = (
    str(Path(__file__).parent.parent / "_")[:-1],  # with the final separator
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen",
)


@dataclass(frozen=True)
class Compared:
    """A comparison of two numbers that a claim made."""

    text: str
    left: Any
    right: Any
    outcome: bool


def _leaves(value: Any) -> Iterable[Any]:
    """The parts of nested containers; a numeric array counts as one."""
    if isinstance(value, pd.DataFrame | pd.Series):
        value = value.to_numpy()
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, list | tuple):
        return [leaf for part in value for leaf in _leaves(part)]
    return [value]


def _is_rounded(leaf: Any) -> bool:
    if isinstance(leaf, Transition | Loss):
        return not leaf.is_exact
    if isinstance(leaf, np.ndarray | np.generic):
        return leaf.dtype.kind in "fc"
    return isinstance(leaf, float | complex)


def _has_floats(*values: Any) -> bool:
    return any(map(_is_rounded, _leaves(values)))


def _is_rational(value: Any) -> bool:
    """An integer is not enough: a rank or an argmax may have come from floats."""
    return any(isinstance(leaf, Fraction | Transition | Loss) for leaf in _leaves(value))


def _never_rounds(function: Any) -> bool:
    """Python's own functions and the methods of arrays, which keep the type that they are given."""
    is_builtin = isinstance(function, BuiltinFunctionType | type)
    return (is_builtin and function.__module__ in (None, "builtins")) or any(
        function is f for f in (np.all, np.any)
    )


def _exact_dominance(source: Any, target: Any, **options: Any) -> Any:
    exact = all(isinstance(x, Transition) and x.is_exact for x in (source, target))
    return comparison.dominates(source, target, **options | {"exact": exact})


def _exact_float(value: Any) -> Any:
    number = value.value if isinstance(value, _RESULTS) else value
    return number if isinstance(number, Fraction) else float(value)


class Replay:
    """Runs a claim in floats or, if ``exact``, in rationals wherever they are on offer.

    A close call is a comparison of floats that are within ``tol``. If there is a ``script``, the
    close calls get its outcomes in turn, and True once it has run out. A run in floats that is
    ``strict`` still decides dominance in rationals, since its tolerance is a close call unseen.
    """

    def __init__(
        self, exact: bool, tol: float, script: tuple[bool, ...] | None = None, strict: bool = False
    ) -> None:
        self.exact, self.tol, self.script, self.strict = exact, tol, script, strict
        # For each inequality and its outcome: minus the distance to the other outcome.
        self.margins: dict[tuple[str, bool, str], float] = {}
        self.close_calls = 0
        self.ended_close = self.missed_premise = False
        self.rounded = not exact  # whether floats may have had a part
        self.steps: list[Compared] = []

    def followed(self, function: Any, *, anywhere: bool = False) -> Callable[..., Any] | None:
        """A watched copy of a function of the user's. ``anywhere`` includes installed ones."""
        if isinstance(function, functools.partial):
            inner = self.followed(function.func, anywhere=anywhere) or self.callee(function.func)
            return functools.partial(inner, *function.args, **function.keywords)
        if isinstance(function, MethodType):
            method = self.followed(function.__func__, anywhere=anywhere)
            return method and MethodType(method, function.__self__)
        if isinstance(function, FunctionType):
            is_theirs = anywhere or not function.__code__.co_filename.startswith(_LIBRARIES)
            return watched(function, self) if is_theirs else None
        if hasattr(function, "cache_clear"):
            return self.followed(function.__wrapped__, anywhere=anywhere)
        if isinstance(type(function).__call__, FunctionType):
            return self.followed(function.__call__, anywhere=anywhere)
        return None

    def callee(self, function: Any) -> Callable[..., Any]:
        if function is assume:
            return self._premise
        if self.strict and function is comparison.dominates:
            return _exact_dominance
        if self.exact:
            if any(function is f for f in _TAKE_EXACT):
                return lambda *args, **options: function(*args, **options | {"exact": True})
            function = _exact_float if function is float else function
        if any(function is f for f in _TESTS_OF_CLOSENESS):
            return functools.partial(self._closeness, function)
        for name, test in _OPERATORS.items():
            if function is test:
                return functools.partial(self.compare, f"operator.{test.__name__}", name)
        return self.followed(function) or functools.partial(self._unwatched, function)

    def _premise(self, condition: Any) -> bool:
        self.margins.clear()  # Breaking a premise refutes nothing.
        if not condition:
            self.missed_premise = True
            raise UnsatisfiedAssumption
        return True

    def _unwatched(self, function: Any, /, *args: Any, **options: Any) -> Any:
        if any(function is f for f in (map, filter)) and callable(args[0]):
            args = (self.callee(args[0]), *args[1:])
        if callable(options.get("key")):
            options["key"] = self.callee(options["key"])
        result = function(*args, **options)
        self.rounded = (
            self.rounded
            or _has_floats(result, args, [*options.values()], getattr(function, "__self__", None))
            or not (_never_rounds(function) or _is_rational(result))
        )
        return result

    def _closeness(self, function: Any, a: Any, b: Any, *args: Any, **options: Any) -> Any:
        """A yes is within the user's own tolerance, but a no may still be within rounding."""
        self.rounded = True
        a, b = np.asarray(a, dtype=float)[()], np.asarray(b, dtype=float)[()]
        outcome = function(a, b, *args, **options)
        outcome = outcome if np.all(outcome) else self._unless_close(outcome, a, b)
        return self._noted(function.__name__, a, b, outcome)

    def compare(self, text: str, name: str, left: Any, right: Any) -> Any:
        if isinstance(left, _RESULTS) or isinstance(right, _RESULTS):
            raise ValueError(f"claim compares result objects in `{text}`. Compare their .value.")
        outcome = _OPERATORS[name](left, right)
        if not self.exact and "Eq" not in name:
            self._measure(text, left, right, outcome)
        if _has_floats(left, right):
            self.rounded = True
            outcome = self._unless_close(outcome, left, right)
        return self._noted(text, left, right, outcome)

    def _measure(self, text: str, left: Any, right: Any, outcome: Any) -> None:
        """Both ways: an absolute distance shrinks with the sides, a relative one misses signs."""
        if all(isinstance(side, numbers.Integral) for side in (left, right)):
            return
        with suppress(TypeError, ValueError), np.errstate(invalid="ignore"):  # They are no numbers.
            a, b, outcomes = np.broadcast_arrays(
                np.asarray(left, float), np.asarray(right, float), outcome
            )
            distance = np.abs(a - b)
            relative = distance / (np.abs(a) + np.abs(b) + _SMALL)
            for measure, distances in (("absolute", distance), ("relative", relative)):
                for side in (True, False):
                    chosen = distances[
                        (outcomes == side) & (distance > self.tol) & (distance < np.inf)
                    ]
                    if chosen.size:
                        key = text, side, measure
                        self.margins[key] = max(self.margins.get(key, -np.inf), -chosen.min())

    def _unless_close(self, outcome: Any, left: Any, right: Any) -> Any:
        try:
            a, b = np.broadcast_arrays(np.asarray(left, float), np.asarray(right, float))
        except (TypeError, ValueError):  # They differ in more than their values.
            return outcome
        near = np.isclose(a, b, rtol=self.tol, atol=self.tol) & np.isfinite(a)
        close = near | np.isnan(a) | np.isnan(b)
        close = close if np.ndim(outcome) else close.all()
        self.ended_close = bool(close.any() and (close | np.asarray(outcome)).all())
        if not close.any():
            return outcome
        self.close_calls += 1
        if self.script is None:
            return outcome
        scripted = all(self.script[self.close_calls - 1 : self.close_calls])
        return outcome | close if scripted else outcome & ~close

    def _noted(self, text: str, left: Any, right: Any, outcome: Any) -> Any:
        sides = (left, right)
        is_count = all(isinstance(side, numbers.Integral) for side in sides)
        if not is_count and all(isinstance(side, numbers.Real) for side in sides):
            self.steps.append(Compared(text, left, right, bool(outcome)))
        return outcome

    def divide(self, left: Any, right: Any) -> Any:
        whole = isinstance(left, numbers.Integral) and isinstance(right, numbers.Integral)
        return Fraction(int(left), int(right)) if self.exact and whole else left / right

    def literal(self, value: float) -> Any:
        return Fraction(repr(value)) if self.exact else value

    def matrix(self, owner: Any) -> Any:
        is_exact = self.exact and isinstance(owner, Transition | Loss) and owner.is_exact
        return owner.fractions if is_exact else owner.matrix


@dataclass(frozen=True)
class Judgement:
    """On one case. It is "rounding" if the claim is false in floats and true in rationals."""

    kind: Literal["true", "false", "rounding", "undecided"]
    exact: bool = False
    steps: tuple[Compared, ...] = ()


def check_source(claim: Claim) -> None:
    """Refuse a claim whose source cannot be read, since rounding would pass for a refutation."""
    if Replay(False, 0).followed(claim, anywhere=True) is None:
        raise ValueError(
            "The source of claim cannot be read, and it is needed to tell a counterexample from "
            "rounding. Define claim in a file, a notebook or IPython: Python keeps no source for "
            "piped scripts or, before 3.13, its own prompt. Or pass confirm=False, and write the "
            "claim with a tolerance."
        )


def _truth(answer: Any) -> bool:
    if not isinstance(answer, bool | np.bool_):
        raise ValueError(
            f"claim must return True or False; got {answer!r:.60}. Return the comparison itself, "
            "with .all() if it is between arrays."
        )
    return bool(answer)


def replayed(claim: Claim, case: Mapping[str, Any], replay: Replay) -> bool:
    """Whether the case leaves the claim standing."""
    copy = replay.followed(claim, anywhere=True) or claim
    try:
        with warnings.catch_warnings(action="ignore"):  # The claim has given them once already.
            return _truth(copy(**case))
    except UnsatisfiedAssumption:
        return True


def _false_either_way(claim: Claim, case: Mapping[str, Any], exact: bool, tol: float) -> bool:
    """Whether the claim is false however its close calls go."""
    scripts: list[tuple[bool, ...]] = [()]
    for _ in range(_MOST_REPLAYS):
        script = scripts.pop()
        replay = Replay(exact, tol, script, strict=not exact)
        try:
            if replayed(claim, case, replay):
                return False
        except (ArithmeticError, ValueError):  # The close call guarded against this.
            return False
        scripts += [(*script, *[True] * i, False) for i in range(replay.close_calls - len(script))]
        if not scripts:
            return True
    return False


def judge(claim: Claim, case: Mapping[str, Any], tol: float, confirm: bool) -> Judgement:
    if _truth(claim(**case)):
        return Judgement("true")
    if not confirm:
        return Judgement("false")
    if replayed(claim, case, Replay(False, tol)):
        raise ValueError(
            "claim was false, and then true on the same case. Seed any randomness in it, and if "
            "its file was edited, import it again."
        )
    replay = Replay(True, tol)
    try:
        if replayed(claim, case, replay):
            return Judgement("undecided" if replay.close_calls else "rounding")
    except Exception:  # Whatever it does to floats, it cannot do to Fractions.
        replay = Replay(False, tol, strict=True)
        if replayed(claim, case, replay):
            return Judgement("undecided")
    if replay.close_calls and not _false_either_way(claim, case, replay.exact, tol):
        return Judgement("undecided")
    return Judgement("false", not replay.rounded, tuple(replay.steps))
