"""How often the searches succeed with their default numbers of cases, over seeds.

python benchmarks/search.py [--seeds 10]
"""

import argparse
import math
import statistics
import time

import numpy as np
from _harness import print_machine, print_row
from hypothesis import assume
from scipy.special import rel_entr

import transitions as tr
from transitions.theorems import find_counterexample, maximise, strategies, verify_all


def delta(E, F):
    return tr.deficiency(E, F).value


def worth_of_a_copy(E):
    return delta(E, E.replicate(2))


def kl_and_tv(E):
    P, Q = E.matrix.astype(float).T[:2]
    return rel_entr(P, Q).sum(), np.abs(P - Q).sum() / 2


def reverse_pinsker(E):
    kl, tv = kl_and_tv(E)
    assume(kl < math.inf)
    return kl <= 10 * tv


def pinsker(E):
    kl, tv = kl_and_tv(E)
    return tv**2 / kl


CLAIMS = {
    "δ(E, two copies) ≤ 1/4": (lambda E: worth_of_a_copy(E) <= 1 / 4, {}),
    "δ ≤ 2/3, up to size 4": (lambda E, F: delta(E, F) <= 2 / 3, {"max_size": 4}),
    "KL ≤ 10 TV, where KL is finite": (reverse_pinsker, {}),
    "The triangle inequality": (lambda E, F, H: delta(E, H) <= delta(E, F) + delta(F, H), {}),
}
CONSTANTS = {
    "3 − 2√2": (worth_of_a_copy, {"E": strategies.transitions(inputs=2)}, 3 - 2 * 2**0.5),
    "2 − √3": (worth_of_a_copy, {}, 2 - 3**0.5),
    "Pinsker's ½": (pinsker, {}, 0.5),
}


def runs(search, function, options, seeds):
    """Each seed's result, and the median seconds."""
    results, seconds = [], []
    for seed in range(seeds):
        start = time.process_time()
        results.append(search(function, rng=seed, time_limit=None, progress=False, **options))
        seconds.append(time.process_time() - start)
    return results, statistics.median(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    print_machine("hypothesis")
    print_row("claim", "refuted", "exactly", "seconds", header=True)
    for name, (claim, options) in CLAIMS.items():
        found, seconds = runs(find_counterexample, claim, options, seeds)
        refuted = f"{sum(not x.holds for x in found)} of {seeds}"
        print_row(name, refuted, sum(x.exact for x in found), seconds)
    print_row("constant", "least shortfall", "largest", "seconds", header=True)
    for name, (function, options, constant) in CONSTANTS.items():
        found, seconds = runs(maximise, function, options, seeds)
        short = [constant - x.value for x in found]
        print_row(name, min(short), max(short), seconds)
    tables = [verify_all(rng=seed, progress=False) for seed in range(seeds)]
    print_row("theorems in the catalogue", "runs", "that do not hold", header=True)
    failed = [name for table in tables for name in table.index[~table["holds"]]]
    print_row(len(tables[0]), sum(map(len, tables)), ", ".join(failed) or "none")
