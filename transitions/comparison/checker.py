"""Check a deficiency certificate in rationals: python checker.py certificate.json"""

import json
import re
import sys
from collections import defaultdict
from fractions import Fraction
from itertools import pairwise
from math import comb, factorial, lcm, prod
from typing import Any

NUMBER = r"[0-9]{1,4000}(/[1-9][0-9]{0,3999}|(\.[0-9]{1,4000})?(e-[0-9]{1,3})?)"
MAX_BYTES, MAX_NUMBERS, MAX_CELLS, MAX_WORK = 64_000_000, 2_000_000, 50_000_000, 2 * 10**10


def need(condition: Any, failure: str) -> None:
    if not condition:
        raise ValueError(failure)


def unique(pairs: list) -> dict:
    need(len(dict(pairs)) == len(pairs), "a key or a position is repeated")
    return dict(pairs)


def items(values: Any, size: int | None = None) -> list:
    need(type(values) is list and size in (None, len(values)), "a list has the wrong shape")
    need(len(values) <= MAX_NUMBERS, "a list is too long")
    return values


def index(i: Any, end: int, start: int = 0) -> int:
    need(type(i) is int and start <= i < end, f"{i!a:.40} is out of range")
    return i


def number(text: Any, sign: str = "") -> Fraction:
    need(type(text) is str and re.fullmatch(sign + NUMBER, text), f"{text!a:.40} is a bad number")
    return Fraction(text)


def columns(cells: Any) -> dict:  # A matrix is {column: {row: entry}}, made from such triples.
    M: dict = defaultdict(dict)
    for i, j, x in cells:
        M[j][i] = x
    return dict(M)


def cells(M: dict) -> list:
    return [(i, j, x) for j in M for i, x in M[j].items()]


def table(t: dict, sparse: bool, default: int = 0) -> dict:
    m, k, listed = len(t["rows"]), len(t["columns"]), items(t["entries"])
    if not sparse:
        need(m * k <= MAX_NUMBERS, "a table is too large")
        listed = [(i, j, x) for i in range(m) for j, x in enumerate(items(items(listed, m)[i], k))]
    found = unique([((index(i, m), index(j, k)), number(x)) for i, j, x in listed])
    return columns((i, j, x) for (i, j), x in found.items() if x != default)


def bits(values: Any) -> int:
    return max(((abs(x.numerator) | x.denominator).bit_length() for x in values), default=0)


class Exact:
    """Arithmetic over common denominators. ``spend`` only limits the work: it proves nothing."""

    work = 0

    def spend(self, steps: int, a: int, b: int) -> None:  # on integers of a and b bits
        self.work += steps * (50 + (1 + a // 30) * (1 + b // 30))
        need(self.work <= MAX_WORK, "the check would take too long")

    def integers(self, v: dict) -> tuple[dict, int]:  # numerators, and their one denominator
        d = 1
        for q in sorted({x.denominator for x in v.values()}):
            self.spend(3, d.bit_length(), q.bit_length())
            d = lcm(d, q)
        self.spend(len(v), d.bit_length(), bits(v.values()) + 3000)
        return {i: x.numerator * (d // x.denominator) for i, x in v.items()}, d

    def ratio(self, a: int, b: int) -> Fraction:
        self.spend(4, a.bit_length() + 300, b.bit_length() + 300)
        return Fraction(a, b)

    def total(self, values: Any) -> Fraction:
        v, d = self.integers(dict(enumerate(values)))
        return self.ratio(sum(v.values()), d)

    def times(self, A: dict, B: dict) -> Any:  # for A in integers: AB by columns, over denominators
        longest, B = bits(x for *_, x in cells(A)), {j: self.integers(B[j]) for j in B}
        for v, _ in B.values():
            self.spend(sum(len(A.get(i, ())) for i in v), longest, bits(v.values()))
        for j, (v, d) in B.items():
            sums: dict = defaultdict(int)
            for i, b in v.items():
                for row, a in A.get(i, {}).items():
                    sums[row] += a * b
            yield j, sums, d

    def product(self, A: dict, B: dict) -> dict:
        rows = {i: self.integers(v) for i, v in columns((j, i, x) for i, j, x in cells(A)).items()}
        made = self.times(columns((i, j, x) for i in rows for j, x in rows[i][0].items()), B)
        return {j: {i: self.ratio(x, rows[i][1] * d) for i, x in v.items()} for j, v, d in made}

    def distributions(self, t: dict, sparse: bool) -> dict:  # each column over its total
        M = table(t, sparse)
        for j, total in enumerate(map(number, items(t["totals"], len(t["columns"])))):
            need(j in M and self.total(M[j].values()) == total, "a total is wrong")
            if total != 1:
                self.spend(2 * len(M[j]), bits([total]), bits(M[j].values()) + 3000)
                M[j] = {i: x / total for i, x in M[j].items()}
        return M

    def polynomials(self, t: dict, points: list) -> tuple[dict, dict]:  # by monomial; by point
        rows, d = enumerate(items(t["polynomials"], len(t["rows"]))), len(points[0])
        terms = items([(y, items(term, d + 1)) for y, row in rows for term in items(row)])
        found = unique([((y, tuple(index(e, 1001) for e in es)), x) for y, (x, *es) in terms])
        P = columns((y, es, number(x, "-?")) for (y, es), x in found.items())
        sums = {es: self.total(v.values()) for es, v in P.items()}
        need({es: x for es, x in sums.items() if x} == {(0,) * d: 1}, "polynomials must sum to 1")
        degrees = [max(es) for es in zip(*P, strict=True)]
        for size in (sum(e * bits([x]) for e, x in zip(degrees, p, strict=True)) for p in points):
            self.spend(len(P), size + 3000, size)
        powers = [{es: prod(map(pow, p, es)) for es in P} for p in points]
        M = self.product(P, dict(enumerate(powers)))
        need(all(x >= 0 for *_, x in cells(M)), "a probability is negative")
        return P, M

    def gap(self, E: dict, F: dict, L: dict, prior: dict) -> Fraction:
        """The Bayes risk of E less that of F. Each is 1 − Σ_x max_a Σ_θ prior (1 − L) E."""
        p, d = self.integers(prior)
        gain, q = self.integers({(a, j): 1 - x for a, j, x in cells(L) if j in prior})
        self.spend(len(gain), bits(p.values()), bits(gain.values()) + 3000)
        U = columns((a, j, p[j] * x) for (a, j), x in gain.items())
        sums = [self.times(U, columns((j, x, e) for x, j, e in cells(M))) for M in (E, F)]
        e, f = (self.total(self.ratio(max([0, *v.values()]), r) for _, v, r in s) for s in sums)
        return (f - e) / (d * q)

    def residual(self, G: dict, E: dict, F: dict) -> dict:  # GE − F
        R = self.product(G, E)
        for y, j, x in cells(F):
            R.setdefault(j, {})[y] = R.get(j, {}).get(y, 0) - x
        return R

    def on_box(self, R: dict, m: int, box: list, subdivision: list) -> Fraction:
        """On each box, R is a convex combination of its vectors of Bernstein coefficients."""
        shape = [max(es) + 1 for es in zip(*R, strict=True)] + [m]
        need(prod(shape) <= MAX_NUMBERS, "the degrees are too high")
        steps, C = [prod(shape[j + 1 :]) for j in range(len(shape))], [0] * prod(shape)
        v, scale = self.integers({(*es, y): x for y, es, x in cells(R)})
        for place, x in v.items():
            C[sum(map(prod, zip(place, steps, strict=True)))] = x

        def lines(j: int) -> list:  # of the flat array C, along parameter j
            size, starts = steps[j] * shape[j], range(steps[j])
            return [
                slice(i + s, i + size, steps[j]) for i in range(0, len(C), size) for s in starts
            ]

        for j, side in enumerate(box):  # Horner's rule, for θ = (a u + b v) / q and u + v = 1
            (ends, q), d = self.integers(dict(enumerate(side))), shape[j] - 1
            a, b, size = ends[0], ends[1], bits([*ends.values(), q])
            self.spend(len(C) * (d + 20), bits(C) + d * (size + 12), size + d)
            for line in lines(j):
                h: list = []
                for n, x in enumerate(x * q**n for n, x in enumerate(C[line][::-1])):
                    pairs = enumerate(pairwise([0, *h, 0]))
                    h = [b * s + a * t + x * comb(n, i) for i, (s, t) in pairs]
                C[line] = [x * factorial(i) * factorial(d - i) for i, x in enumerate(h)]
            scale *= q**d * factorial(d)
        waiting, error = [(C, scale)], Fraction(0)
        for j in subdivision:
            need(waiting, "the subdivision is too long")
            C, scale = waiting.pop()
            if index(j, len(box), -1) == -1:
                norm = max(sum(map(abs, C[i : i + m])) for i in range(0, len(C), m))
                error = max(error, self.ratio(norm, 2 * scale))
                continue
            d, low, high = shape[j] - 1, C[:], C[:]  # De Casteljau's rule gives the two halves.
            self.spend(len(C) * (d + 20) // 2, bits(C) + d, 0)
            for line in lines(j):
                sums = [C[line]]
                for _ in range(d):
                    sums.append([s + t for s, t in pairwise(sums[-1])])
                low[line] = [row[0] << (d - i) for i, row in enumerate(sums)]
                high[line] = [row[-1] << i for i, row in enumerate(sums[::-1])]
            waiting += [(high, scale << d), (low, scale << d)]
        need(not waiting, "the subdivision leaves a gap")
        return error


def check(text: str) -> str:
    need(len(text.encode()) <= MAX_BYTES, "the file is too large")
    text, exact = text.removeprefix("\ufeff"), Exact()
    c = json.loads(text, object_pairs_hook=unique, parse_float=int, parse_constant=int)
    need(c["format"] == "markov-transitions deficiency certificate", "this is another format")
    sparse, weighted = index(c["version"], 3, 1) == 2, c["weighted"]
    finite = not sparse or c["kind"] == "finite"
    need(type(weighted) is bool and (finite or c["kind"] == "polynomial"), "the kind is unknown")
    pair, lower, upper = (c["source"], c["target"]), number(c["lower"]), number(c["upper"])
    for axis in (  # Tables that share an axis must list the same labels, each once.
        [c["prior"]["rows"], c["witness"]["columns"], *(t["columns"] for t in pair if finite)],
        [c["source"]["rows"], c["garbling"]["columns"]],
        [c["target"]["rows"], c["garbling"]["rows"]],
        [c["witness"]["rows"]],
        [items(c["prior"]["columns"], 1)],
    ):
        first, *others = ([json.dumps(x, sort_keys=True) for x in items(side)] for side in axis)
        need(0 < len(first) == len(set(first)) and all(x == first for x in others), "bad labels")
    n, m, actions, k = (len(c[name]["rows"]) for name in ("source", "target", "witness", "prior"))
    need(
        max((n + m + actions) * k, 0 if finite else n * m) <= MAX_CELLS, "the tables are too large"
    )
    if finite:
        E, F = (exact.distributions(t, sparse) for t in pair)
    else:  # The prior has its mass at points of the box.
        box = [[number(x, "-?") for x in items(side, 2)] for side in items(c["box"])]
        names = {x for x in items(c["symbols"], index(len(box), 4, 1)) if type(x) is str}
        need(len(names) == len(box), "each side of the box needs a name")
        need(all(max(-a, b) < 1e300 and a <= b for a, b in box), "the box is empty or too wide")
        points = [[number(x, "-?") for x in items(p, len(box))] for p in items(c["points"], k)]
        inside = (a <= x <= b for p in points for x, (a, b) in zip(p, box, strict=True))
        need(all(inside), "a point is outside the box")
        (P, E), (Q, F) = (exact.polynomials(t, points) for t in pair)

    # No garbling errs by less than the gap between the Bayes risks of a loss in [0, 1].
    prior, L = exact.distributions(c["prior"], sparse)[0], table(c["witness"], sparse, default=1)
    need(all(x <= 1 for *_, x in cells(L)), "the witness is not a loss in [0, 1]")
    need(lower <= exact.gap(E, F, L, prior) or not lower, "the witness does not prove the bound")

    # The best garbling errs by no more than this one does, in total variation.
    G = table(c["garbling"], sparse=True)
    need(all(exact.total(G.get(x, {}).values()) == 1 for x in range(n)), "a garbling must sum to 1")
    if finite or weighted:
        tv = {j: exact.total(map(abs, v.values())) / 2 for j, v in exact.residual(G, E, F).items()}
        error = exact.total(p * tv[j] for j, p in prior.items()) if weighted else max(tv.values())
    else:
        error = exact.on_box(exact.residual(G, P, Q), m, box, items(c["subdivision"]))
    need(error <= upper <= 1, "the garbling does not prove the upper bound")
    where = "" if finite or weighted else " on " + " x ".join(f"[{a}, {b}]" for a, b in c["box"])
    return f"Proved: {c['lower']} <= {'weighted ' * weighted}deficiency{where} <= {c['upper']}"


if __name__ == "__main__":
    try:
        with open(sys.argv[1], encoding="utf-8", newline="") as file:
            print(check(file.read(MAX_BYTES + 1)))
    except Exception as failure:
        sys.exit(f"Not proved: {type(failure).__name__}: {failure}")
