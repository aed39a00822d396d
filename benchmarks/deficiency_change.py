"""Deficiency in this checkout beside another, at a gap of 1e-8: for judging a change.

git worktree add --detach OTHER COMMIT
python benchmarks/deficiency_change.py DATA OTHER [--only TEXT] [--turns N]

The two take turns, each time in a fresh process. Their values must agree.
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from _families import laplace, normal
from _harness import isolated, print_machine, print_row, random_pair, timed


def solve(checkout, pair, prior):
    sys.path.insert(0, str(checkout))
    import lp
    import transitions as tr

    assert all(Path(package.__file__).is_relative_to(checkout) for package in (lp, tr))
    tr.deficiency(*random_pair(200, 200, 4))  # Imports are not timed.
    seconds, d = timed(partial(tr.deficiency, *pair, prior, progress=False))
    assert d.converged
    return seconds, d.value


def problems(data):
    from transitions import channels, read_csv

    for size in (300, 1000, 2000):
        yield f"random {size, size, 10}", random_pair(size, size, 10)
    for family in (laplace, normal):
        yield f"{family.__name__} (300, 300, 10)", family(300, 300, 10)
    noisy = read_csv(data / "cifar100n/confusion_noisy.csv", inputs_on="rows")
    yield "CIFAR-100N", (noisy.matrix, channels.symmetric(100, 0.4).matrix)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", default="", help="text in the names of the problems to time")
    options = parser.parse_args()
    checkouts = Path(__file__).resolve().parents[1], options.other.resolve()
    print_machine("highspy")
    print_row("problem", "form", "here, s", "there, s", "there / here", header=True)
    for name, pair in problems(options.data):
        if options.only not in name:
            continue
        for prior in (None, "uniform"):
            runs = [isolated(solve, x, pair, prior)[0] for x in checkouts * options.turns]
            seconds, values = zip(*runs, strict=True)
            assert np.ptp(values) <= 2e-8
            here, there = (statistics.median(seconds[i::2]) for i in (0, 1))
            print_row(name, prior or "worst case", here, there, there / here)
