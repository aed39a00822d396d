"""Blackwell's order between dichotomies, on a relative scale. None means that nothing decided it.

The source dominates when its curve H is nowhere below the target's. That is tried by how the two
were built, by how their ratios end, by their curves on a log scale, and last in rationals.
Laws that were given in rationals are ordered exactly. Others tie if rounding can explain the rest.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from lp.dichotomy import enclose, rational
from lp.dichotomy.atoms import Atoms, quiet
from lp.dichotomy.bracket import Bracket, closed
from lp.dichotomy.laws import (
    NOTHING,
    PERFECT,
    UNDERFLOW,
    End,
    FiniteLaw,
    LaplaceShift,
    Law,
    NormalShift,
    Subsample,
    factors_of,
    floored,
    product,
    rounding_in,
    subsample,
)
from lp.numerics.clock import Clock

SIZES = (2**14, 2**17, 2**20)  # of the finite experiments that are tried in turn


def _compared(a: Fraction, b: Fraction, resolution: float) -> int | None:
    """1 if a is the larger, 0 if they differ by no more than rounding, and otherwise None."""
    if abs(a - b) <= Fraction(8 * resolution) * b:
        return 0
    return 1 if a > b else None


def _without_common(source: Law, target: Law) -> tuple[Law, Law]:
    """What is left of each when the observations that both make are taken away."""
    mine, theirs = Counter(dict(factors_of(source))), Counter(dict(factors_of(target)))
    mine, theirs = mine - theirs, theirs - mine
    for a in [x for x in mine if isinstance(x, NormalShift)]:
        for b in [x for x in theirs if isinstance(x, NormalShift)]:
            resolution = a.resolution + b.resolution
            if (larger := _compared(a.size, b.size, resolution)) is not None:
                del mine[a], theirs[b]
                mine[NormalShift(a.size - b.size, resolution)] += larger
    return product(mine.items()), product(theirs.items())


def _without_common_rate(source: Law, target: Law) -> tuple[Law, Law]:
    """Subsampling both alike rescales their curves alike, so it changes no verdict."""
    while isinstance(source, Subsample) and isinstance(target, Subsample):
        if source.first != target.first:
            break
        rate = max(source.rate, target.rate)
        resolution = (source.resolution + target.resolution) * (source.rate != target.rate)
        source, target = (
            subsample(x.inner, x.rate / rate, x.first, resolution) for x in (source, target)
        )
    return source, target


def _unsampled(law: Law) -> Law:
    return product((x.inner if isinstance(x, Subsample) else x, n) for x, n in factors_of(law))


def _directions(source: Law, target: Law) -> list[tuple[Law, Law]]:
    return [(source, target), (source.swapped, target.swapped)]


def never(source: Law, target: Law) -> bool:
    """Whether the target has something that no number of copies of the source has."""
    target = floored(target)
    if NOTHING in (source, target) or PERFECT in (source, target):
        return target != NOTHING and source != PERFECT
    return any(
        not s.end.sure and (t.end.sure or (t.end.growth and not s.end.growth))
        for s, t in _directions(source, target)
    )


def _ends_short(source: Law, target: Law) -> bool:
    """Whether the target's curve is the higher at the far end."""
    s, t, slack = source.end, target.end, rounding_in(source) + rounding_in(target)
    if s.sure or t.sure:
        return t.shared < s.shared * (1 + 1e-9 + slack) - UNDERFLOW
    return t.growth > s.growth * (1 + 1e-14) or t.reach - t.blur > s.reach + s.blur + slack


def _spans(source: Law, target: Law) -> bool:
    """Whether the source has two outcomes, whose ratios enclose all of the target's."""
    if (
        not isinstance(source, FiniteLaw)
        or len(source.rows) != 2
        or enclose.outcomes(target) < math.inf
    ):
        return False
    slack = rounding_in(source) + rounding_in(target)

    def encloses(s: End, t: End) -> bool:
        spare = slack * (1 + s.reach) if slack else -s.blur - t.blur
        return bool(s.sure or (not t.sure and t.reach <= s.reach + spare))

    return all(encloses(s.end, t.end) for s, t in _directions(source, target))


@dataclass
class DominanceTest:
    """Decides dominance with finite experiments of at most ``size`` outcomes."""

    size: int
    clock: Clock
    _known: dict[tuple[Law, Law], bool | None] = field(default_factory=dict)

    def dominates(self, source: Law, target: Law) -> bool | None:
        if never(source, target):
            return False
        if self.built_above(source, target) is not None:
            return True
        if self.built_above(target, source):
            return False
        verdict = self._measured(source, target)
        if verdict is None and self._measured(*_without_common(source, target)):
            return True
        return verdict

    def built_above(self, source: Law, target: Law) -> int | None:
        """Whether the source dominates part by part: 1 if it is known to be better, else 0."""
        self.clock.check()
        if source == PERFECT or target == PERFECT:
            return None if source != PERFECT else int(target != PERFECT)
        source, target = _without_common(source, target)
        if NOTHING in (source, target):
            return None if target != NOTHING else int(source != NOTHING)
        spare, strict = dict(factors_of(source)), 0
        for wanted, n in factors_of(target):
            for law in spare:
                if n and spare[law] and (found := self._factor_above(law, wanted)) is not None:
                    used = min(n, spare[law])
                    n, spare[law], strict = n - used, spare[law] - used, strict | found
            if n:
                whole = _unsampled(target)
                return None if whole == target or self.built_above(source, whole) is None else 1
        return strict | any(spare.values())

    def _factor_above(self, a: Law, b: Law) -> int | None:
        if isinstance(a, NormalShift | LaplaceShift) and isinstance(b, type(a)):
            return _compared(a.size, b.size, a.resolution + b.resolution)
        if isinstance(a, Subsample) and isinstance(b, Subsample) and a.first == b.first:
            rates = _compared(a.rate, b.rate, a.resolution + b.resolution)
            if rates is not None and (inner := self.built_above(a.inner, b.inner)) is not None:
                return rates | inner
        if isinstance(b, Subsample) and self.built_above(a, b.inner) is not None:
            return 1
        return int(self._measured(b, a) is False) if self._measured(a, b) else None

    def _measured(self, source: Law, target: Law) -> bool | None:
        if (source, target) not in self._known:
            pair = _without_common_rate(source, floored(target))
            self._known[source, target] = self._measure(*pair)
        return self._known[source, target]

    def _measure(self, source: Law, target: Law) -> bool | None:
        if never(source, target) or any(_ends_short(*x) for x in _directions(source, target)):
            return False
        verdicts = [True] if _spans(source, target) else self._curves(source, target)
        if None in verdicts and False not in verdicts:
            return rational.dominates(source, target, self.clock)
        return all(verdicts)

    def _curves(self, source: Law, target: Law) -> list[bool | None]:
        """The verdict on the curves for t ≥ 0, in each direction."""
        reaches = [x.end.reach for x in (target, target.swapped)]
        span = 1.01 * max([x for x in reaches if x < math.inf], default=0.0)
        sides = []
        for law in (source, target):
            below = enclose.relative(law, False, self.size, self.clock, span)
            exact = enclose.outcomes(law) <= self.size
            sides += [
                below,
                below if exact else enclose.relative(law, True, self.size, self.clock, span),
            ]
        verdicts = [_above(source, target, *sides)]
        if verdicts[0] is not False:
            self.clock.check()
            swapped = {x: Atoms(x.q, x.p, x.rounding) for x in sides}
            verdicts.append(_above(source.swapped, target.swapped, *(swapped[x] for x in sides)))
        return verdicts


@quiet
def _above(source: Law, target: Law, *sides: Atoms) -> bool | None:
    """Whether the source's H is the higher for all t ≥ 0, from atoms below and above each."""
    mine, theirs = (
        Bracket(law, closed(law) or below, closed(law) or above)
        for law, (below, above) in ((source, sides[:2]), (target, sides[2:]))
    )
    # In eᵗ, the curve of the atoms is straight between their ratios, and the target's is convex.
    corners = sides[0].finite.ratios
    blur, atoms = 4 * sides[0].rounding, Bracket(source, sides[0], sides[0])
    t = np.r_[0.0, np.sort(corners[corners > -blur])]
    holds = atoms.hockey(t + blur, False) >= theirs.hockey(t - blur, True)
    t = t[~holds]
    if (atoms.bayes(t + blur, True) <= theirs.bayes(t - blur, False)).all():
        return True
    t = np.r_[t, np.geomspace(1e-9, 1e9, 2000)]
    slack = rounding_in(source) + rounding_in(target)
    lower = mine.hockey(t - slack, True) + slack < theirs.hockey(t, False)
    return False if (lower | (mine.bayes(t, False) > theirs.bayes(t, True) + slack)).any() else None


@dataclass
class Copies:
    """The search for the fewest copies of ``source`` that dominate ``target``."""

    source: Law
    target: Law
    too_few: int = 0
    enough: float = math.inf

    def narrow(self, guess: int, most: int, order: DominanceTest) -> None:
        """Move both bounds as far as this order can, from a guess at or below the answer."""
        open_: list[int] = []

        def ask(n: int) -> None:
            verdict = order.dominates(product([(self.source, n)]), self.target)
            order.clock.tick(1)
            if verdict is None:
                open_.append(n)
            elif verdict:
                self.enough = n
            else:
                self.too_few = n
            open_[:] = [x for x in open_ if self.too_few < x < self.enough]

        n, stride = max(guess, self.too_few + 1), 1 + guess // 64
        while self.enough == math.inf and n <= most and len(open_) < 6:
            ask(n)
            n, stride = n + stride, 4 * stride
        while True:
            ends = [self.too_few, *sorted(open_), self.enough]
            gaps = [(a, b) for a, b in (ends[:2], ends[-2:]) if a + 1 < b < math.inf]
            if not gaps:
                return
            ask(int(sum(gaps[0])) // 2)
