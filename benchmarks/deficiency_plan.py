"""How "auto" compares with the best named method, over shapes, families and both forms.

python benchmarks/deficiency_plan.py [--exchange | --unseen]

A named method is stopped once it has lost. The plan is fitted on other shapes: deficiency_costs.py.
"""

import argparse
import itertools
import statistics
import threading
import time
import warnings
from functools import partial

import numpy as np
from _families import FAMILIES, UNSEEN, binomial
from _harness import print_machine, print_row, timed
from deficiency_peers import highs

import transitions as tr

SHAPES = [
    *[(5, 5, 2), (300, 200, 2), (20_000, 50, 2), (3, 3, 3), (30, 10, 3), (100, 100, 3)],
    *[(2000, 5, 3), (5, 2000, 3), (8, 8, 5), (15, 15, 5), (40, 40, 5), (200, 200, 5)],
    *[(500, 3, 5), (3, 500, 5), (6, 6, 10), (12, 12, 10), (25, 25, 10), (100, 100, 10)],
    *[(1500, 15, 10), (15, 600, 10), (300, 40, 10), (4, 4, 30), (10, 10, 30), (30, 30, 30)],
    *[(100, 10, 30), (10, 100, 30), (80, 80, 30), (3, 3, 100), (8, 8, 100), (20, 20, 100)],
    *[(60, 5, 100), (5, 60, 100), (50, 50, 100), (2, 2, 300), (6, 6, 300), (15, 15, 300)],
    *[(40, 4, 300), (4, 40, 300), (2, 3, 1000), (5, 5, 1000), (11, 12, 1000), (20, 5, 1000)],
]
NAMED = "closed_form", "interior_point", "highs"  # smoothed and cvxpy never win at this gap.


def wait_until_idle():
    """A stopped HiGHS and BLAS's threads keep a core busy for a while, and slow the next call."""
    while True:
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.003 and threading.active_count() == 1:
            return


def seconds(pair, prior, method, limit=None):
    """Infinite if the method refuses, or does not converge in time."""
    call = partial(tr.deficiency, *pair, prior, method=method, time_limit=limit, progress=False)
    wait_until_idle()
    try:
        took, d = timed(call, budget=0.05)
    except ValueError:
        return np.inf
    return took if d.converged else np.inf


def times(pair, prior):
    """The medians of three turns. A method that is stopped in two of them has lost."""
    turns = []
    for _ in range(3):
        turn = [auto := seconds(pair, prior, "auto")]
        for i, method in enumerate(NAMED, 1):
            lost = sum(earlier[i] == np.inf for earlier in turns) == 2
            turn.append(np.inf if lost else seconds(pair, prior, method, 0.01 + auto))
        turns.append(turn)
    return np.median(turns, axis=0)


def grid(families):
    print_row("shape", "family", "form", "auto, s", *NAMED, "auto / best", header=True)
    ratios = []
    for shape, name, prior in itertools.product(SHAPES, families, (None, "uniform")):
        auto, *named = times([tr.Transition(x) for x in families[name](*shape)], prior)
        ratios.append(auto / min(named))
        print_row(shape, name, prior or "worst case", auto, *named, ratios[-1])
    print_row("shapes", "problems", "median", "largest", "above 2", header=True)
    above = sum(ratio > 2 for ratio in ratios)
    print_row(len(SHAPES), len(ratios), statistics.median(ratios), max(ratios), above)


def exchange():
    pair = binomial(11, 12, 1001)
    ours, d = timed(partial(tr.deficiency, *pair))
    print_row("Binomial 10 for 11, 1,001 parameters", "ours, s", "HiGHS, s", "ratio", header=True)
    for method in ("highs-ipm", "highs-ds"):
        theirs, value = highs(*pair, None, method, 90)
        assert d.converged and (value is None or abs(value - d.value) < 1e-5)
        print_row(method, ours, theirs, theirs / ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exchange", action="store_true")
    parser.add_argument("--unseen", action="store_true", help="families that the fit never saw")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tr.AccuracyWarning)
    print_machine("highspy")
    for method in NAMED[1:]:  # Imports are not timed.
        tr.deficiency(*binomial(4, 5, 3), method=method)
    if options.exchange:
        exchange()
    else:
        grid(UNSEEN if options.unseen else FAMILIES)
