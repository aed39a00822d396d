"""Blackwell's order between small finite laws, in rationals: for ties that floats cannot call."""

from collections import defaultdict
from fractions import Fraction
from functools import reduce

from flint import fmpq

from lp.dichotomy.enclose import outcomes
from lp.dichotomy.laws import FiniteLaw, Law, Product, Subsample, copies_in, rounding_in
from lp.numerics.clock import Clock

_MOST_WORK = 100_000  # outcomes times copies

Rows = list[tuple[fmpq, fmpq]]


def _number(x: float | Fraction) -> fmpq:
    return fmpq(*x.as_integer_ratio())


def _reduced(rows: Rows) -> Rows:
    """One row for each ratio, in ascending order."""
    groups = defaultdict(list)
    for p, q in rows:
        if p + q:
            groups[q / (p + q)].append((p, q))
    return [(sum(p for p, _ in x), sum(q for _, q in x)) for _, x in sorted(groups.items())]


def _rows(law: Law, clock: Clock) -> Rows:
    def times(a: Rows, b: Rows) -> Rows:
        clock.check()
        return _reduced([(p * r, q * s) for p, q in a for r, s in b])

    if isinstance(law, FiniteLaw):
        p, q = ([_number(x) for x in column] for column in law.rows.T)
        whole_p, whole_q = sum(p), sum(q)
        return _reduced([(a / whole_p, b / whole_q) for a, b in zip(p, q, strict=True)])
    if isinstance(law, Subsample):
        r, inner = _number(law.rate), _rows(law.inner, clock)
        return [(q + r * (p - q), q) if law.first else (p, p + r * (q - p)) for p, q in inner]
    assert isinstance(law, Product)
    copies = [rows for x, n in law.factors for rows in [_rows(x, clock)] * n]
    return reduce(times, copies, [(fmpq(1), fmpq(1))])


def dominates(source: Law, target: Law, clock: Clock) -> bool | None:
    """None if they are too large. Floats that differ by their own rounding count as equal."""
    if any(outcomes(x) * copies_in(x) > _MOST_WORK for x in (source, target)):
        return None
    allowed = 1 + _number(rounding_in(source) + rounding_in(target))
    mine, theirs = _rows(source, clock), _rows(target, clock)

    def bayes_errors(rows: Rows) -> list[fmpq]:
        """At the priors where the source's has a corner, in ascending order."""
        errors, i, alpha, beta = [], 0, fmpq(1), fmpq(0)
        for p, q in mine:
            while i < len(rows) and rows[i][1] * p <= rows[i][0] * q:
                i, alpha, beta = i + 1, alpha - rows[i][0], beta + rows[i][1]
            errors.append(q * alpha + p * beta)
        return errors

    pairs = zip(bayes_errors(mine), bayes_errors(theirs), strict=True)
    return all(a <= allowed * b for a, b in pairs)
