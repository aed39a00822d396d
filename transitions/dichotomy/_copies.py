"""How many copies of one dichotomy are worth so many of another."""

import math
from contextlib import suppress
from typing import Any

from lp.dichotomy import laws, renyi
from lp.dichotomy.order import SIZES, Copies, DominanceTest, never
from transitions.core import AccuracyWarning, Run, TooLargeError, describe, warn
from transitions.dichotomy._dichotomy import MOST_COPIES, matched, replicated


def copies_needed(
    source: Any, target: Any, n: int = 1, *, time_limit: float | None = None, progress: bool = True
) -> int | float | None:
    """The fewest copies of ``source`` that dominate ``n`` copies of ``target``.

    Parameters
    ----------
    source, target : Dichotomy or Transition
        On the same two parameters.
    n : int
        The copies of the target.
    time_limit : float, optional
        Seconds, after which it raises TimeoutError with what it knows of the number.
    progress : bool
        Show the search on stderr if it is long.

    Returns
    -------
    int, math.inf or None
        ∞ if no number of copies is enough. None if the bounds cannot single out the number, with
        an :class:`AccuracyWarning` that says between which it lies.

    Examples
    --------
    >>> import transitions as tr
    >>> noisy, clean = tr.channels.symmetric(2, 0.3), tr.channels.symmetric(2, 0.1)
    >>> tr.copies_needed(noisy, clean, 40)
    238
    >>> tr.copies_needed(noisy, tr.channels.erasure(2, 0.9), 1)
    inf
    """
    with Run("copies_needed", time_limit, progress) as run:
        mine, one = (x._law for x in matched({"source": source, "target": target}))
        wanted = replicated(one, n)
        if wanted == laws.NOTHING:
            return 0
        if never(mine, wanted):
            return math.inf
        search, most = Copies(mine, wanted), MOST_COPIES // laws.copies_in(mine)
        with suppress(TimeoutError):
            guess = int(n) / max(renyi.dominance_ratio(mine, laws.floored(one), run).high, 1e-100)
            if guess > most:
                raise TooLargeError(
                    f"It takes over {most:.0e} copies of the source, which is the limit. "
                    "dominance_ratio gives the rate."
                )
            for size in SIZES:
                search.narrow(int(guess), most, DominanceTest(size, run))
                if search.enough == search.too_few + 1:
                    return int(search.enough)
    known = f"at least {search.too_few + 1:,}"
    if search.enough < math.inf:
        known += f" and at most {search.enough:,}"
    if not run.time_left:
        raise TimeoutError(
            f"copies_needed ran out of time. The number is {known}. Give a longer time_limit."
        )
    warn(f"The bounds cannot single out the number of copies. It is {known}.", AccuracyWarning)
    return None


def dominance_ratio(
    source: Any, target: Any, *, time_limit: float | None = None, progress: bool = True
) -> float | None:
    """The copies of ``target`` that one copy of ``source`` is worth, in the limit of many.

    It is the least ratio of their Rényi divergences, over the orders from ½ to ∞ and both
    directions (Mu, Pomatto, Strack and Tamuz, 2021), found by a search over the orders.

    Parameters
    ----------
    source, target : Dichotomy or Transition
        On the same two parameters.
    time_limit : float, optional
        Seconds, after which it raises TimeoutError.
    progress : bool
        Show on stderr that a long search goes on.

    Returns
    -------
    float or None
        0 if no number of copies of the source dominates one of the target, and ∞ if one copy
        dominates any number. The divergences of a subsample of many copies are known only between
        bounds. If those do not give the ratio to three digits, it is None, with an
        :class:`AccuracyWarning` that says between which it lies.

    Examples
    --------
    >>> import transitions as tr
    >>> round(tr.dominance_ratio(tr.channels.symmetric(2, 0.1), tr.channels.symmetric(2, 0.3)), 6)
    2.593214
    """
    with Run("dominance_ratio", time_limit, progress) as run:
        mine, theirs = (x._law for x in matched({"source": source, "target": target}))
        with suppress(TimeoutError):
            low, high = renyi.dominance_ratio(mine, theirs, run)
        run.require_time()
    if high <= low * (1 + 1e-9):
        return high
    if high <= low * (1 + 1e-3):
        return float(f"{(low + high) / 2:.3g}")
    warn(
        "The bounds on the Rényi divergences cannot single out the ratio. It is "
        f"{describe(low, high)}.",
        AccuracyWarning,
    )
    return None
