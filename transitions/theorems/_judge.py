"""Whether a claim that came out false is false, or only looks so for rounding."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from transitions.theorems._replay import Replay, Step

Claim = Callable[..., Any]
_MOST_REPLAYS = 64


@dataclass(frozen=True)
class Verdict:
    """On one case. It is "rounding" if the claim is false in floats and true in rationals."""

    kind: Literal["true", "false", "rounding", "undecided"]
    exact: bool = False
    steps: tuple[Step, ...] = ()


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


def judge(claim: Claim, case: Mapping[str, Any], tol: float, confirm: bool) -> Verdict:
    if _truth(claim(**case)):
        return Verdict("true")
    if not confirm:
        return Verdict("false")
    if replayed(claim, case, Replay(False, tol)):
        raise ValueError(
            "claim was false, and then true on the same case. Seed any randomness in it, and if "
            "its file was edited, import it again."
        )
    replay = Replay(True, tol)
    try:
        if replayed(claim, case, replay):
            return Verdict("undecided" if replay.close_calls else "rounding")
    except Exception:  # Whatever it does to floats, it cannot do to Fractions.
        replay = Replay(False, tol, strict=True)
        if replayed(claim, case, replay):
            return Verdict("undecided")
    if replay.close_calls and not _false_either_way(claim, case, replay.exact, tol):
        return Verdict("undecided")
    return Verdict("false", not replay.rounded, tuple(replay.steps))
