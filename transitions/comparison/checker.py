"""Check a deficiency certificate in rationals: python checker.py certificate.json"""

import json
import math
import re
import sys
from fractions import Fraction
from operator import mul
from typing import Any

NUMBER = r"[0-9]{1,4000}(/[1-9][0-9]{0,3999}|(\.[0-9]{1,4000})?(e-[0-9]{1,3})?)"


def need(condition: bool, failure: str) -> None:
    if not condition:
        raise ValueError(failure)


def unique(pairs: list) -> dict:
    need(len(dict(pairs)) == len(pairs), "a key or a position is repeated")
    return dict(pairs)


def items(values: Any, size: int | None = None) -> list:
    need(type(values) is list and size in (None, len(values)), "a list has the wrong shape")
    return values


def number(text: Any) -> Fraction:
    need(type(text) is str and bool(re.fullmatch(NUMBER, text)), f"{text!a:.40} is a bad number")
    return Fraction(text)


def matrix(table: dict, stochastic: bool = True) -> list:
    m, k = len(table["rows"]), len(table["columns"])
    M = [[number(x) for x in items(row, k)] for row in items(table["entries"], m)]
    totals: list = [number(x) for x in items(table["totals"], k)] if stochastic else [1] * k
    need(not stochastic or totals == [sum(c) for c in zip(*M, strict=True)], "a total is wrong")
    return [[x / total for x, total in zip(row, totals, strict=True)] for row in M]


def integers(values: Any) -> tuple[list[int], int]:  # numerators over one denominator, for speed
    d = math.lcm(*(x.denominator for x in values))
    return [x.numerator * (d // x.denominator) for x in values], d


def bayes_risk(E: list, loss: list, prior: list) -> Any:
    flat, d = integers([p * x for action in loss for p, x in zip(prior, action, strict=True)])
    W = [flat[i : i + len(prior)] for i in range(0, len(flat), len(prior))]
    return sum(Fraction(min(sum(map(mul, w, e)) for w in W), d * q) for e, q in map(integers, E))


def check(text: str) -> str:
    c = json.loads(text, object_pairs_hook=unique, parse_float=int, parse_constant=int)
    need(c["format"] == "markov-transitions deficiency certificate", "this is another format")
    need(type(c["version"]) is int and c["version"] == 1, "the version is unknown")
    need(type(c["weighted"]) is bool, "weighted must be true or false")
    for axis in (  # Tables that share an axis must list the same labels, each once.
        [c[name]["columns"] for name in ("source", "target", "witness")] + [c["prior"]["rows"]],
        [c["source"]["rows"], c["garbling"]["columns"]],
        [c["target"]["rows"], c["garbling"]["rows"]],
        [c["witness"]["rows"]],
        [items(c["prior"]["columns"], 1)],
    ):
        first, *others = ([json.dumps(x, sort_keys=True) for x in items(side)] for side in axis)
        need(0 < len(first) == len(set(first)) and all(x == first for x in others), "bad labels")
    E, F, L = matrix(c["source"]), matrix(c["target"]), matrix(c["witness"], stochastic=False)
    prior, lower, upper = [p for [p] in matrix(c["prior"])], number(c["lower"]), number(c["upper"])

    # No garbling errs by less than the gap between the Bayes risks of a loss in [0, 1].
    need(max(map(max, L)) <= 1, "the witness is not a loss in [0, 1]")
    gap = bayes_risk(E, L, prior) - bayes_risk(F, L, prior)
    need(lower <= max(gap, 0), "the witness does not prove the lower bound")

    # The best garbling errs by no more than this one does, in total variation.
    G, sums = [dict[int, Any]() for _ in F], [0] * len(E)
    for (y, x), g in unique([((y, x), g) for y, x, g in items(c["garbling"]["entries"])]).items():
        need(type(y) is type(x) is int and 0 <= y < len(F) and 0 <= x < len(E), "a bad position")
        G[y][x] = number(g)
        sums[x] += G[y][x]
    need(set(sums) == {1}, "a column of the garbling does not sum to 1")
    columns, errors = [integers(column) for column in zip(*E, strict=True)], [0] * len(prior)
    for row, f in zip(G, F, strict=True):
        w, d = integers(row.values())
        for j, (e, q) in enumerate(columns):
            errors[j] += abs(Fraction(sum(map(mul, w, (e[x] for x in row))), d * q) - f[j])
    error = (sum(map(mul, prior, errors)) if c["weighted"] else max(errors)) / 2
    need(error <= upper <= 1, "the garbling does not prove the upper bound")
    return f"Proved: {c['lower']} <= {'weighted ' * c['weighted']}deficiency <= {c['upper']}"


if __name__ == "__main__":
    try:
        with open(sys.argv[1], encoding="utf-8") as file:
            print(check(file.read()))
    except Exception as failure:
        sys.exit(f"Not proved: {type(failure).__name__}: {failure}")
