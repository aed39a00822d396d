"""Deficiency in this checkout beside another: for judging a change.

git worktree add --detach OTHER COMMIT
python benchmarks/deficiency_change.py OTHER [grid] [large] [batches] [answers]

Each checkout has a process of its own, and the two take turns. Their bounds must overlap.
"""

import argparse
import itertools
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from _families import FAMILIES, degenerate
from _harness import print_machine, print_row, random_pair, timed

SHAPES = [
    *[(5, 5, 2), (300, 200, 2), (20_000, 50, 2), (3, 3, 3), (30, 10, 3), (100, 100, 3)],
    *[(2000, 5, 3), (5, 2000, 3), (8, 8, 5), (15, 15, 5), (40, 40, 5), (200, 200, 5)],
    *[(500, 3, 5), (3, 500, 5), (6, 6, 10), (12, 12, 10), (25, 25, 10), (100, 100, 10)],
    *[(1500, 15, 10), (15, 600, 10), (300, 40, 10), (4, 4, 30), (10, 10, 30), (30, 30, 30)],
    *[(100, 10, 30), (10, 100, 30), (80, 80, 30), (3, 3, 100), (8, 8, 100), (20, 20, 100)],
    *[(60, 5, 100), (5, 60, 100), (50, 50, 100), (2, 2, 300), (6, 6, 300), (15, 15, 300)],
    *[(40, 4, 300), (4, 40, 300), (2, 3, 1000), (5, 5, 1000), (11, 12, 1000), (20, 5, 1000)],
]
LARGE = [
    ((300, 300, 10), 1e-8),
    ((5000, 20, 10), 1e-8),
    ((1000, 1000, 10), 1e-8),
    ((2000, 2000, 10), 1e-8),
    ((5000, 5000, 10), 1e-3),
    ((100_000, 20, 10), 1e-6),
]
FORMS = None, "uniform"


def enter(checkout):
    sys.path.insert(0, str(checkout))
    import lp
    import transitions as tr

    assert all(Path(package.__file__).is_relative_to(checkout) for package in (lp, tr))
    warnings.simplefilter("ignore")
    for shape in [(4, 4, 3), (200, 200, 4), (4000, 10, 6), (3, 3, 1000)]:  # Imports are not timed.
        tr.deficiency(*random_pair(*shape))


def solved(problems, budget, limit):
    """For each problem its seconds, its two bounds, and the share of them that converged."""
    import transitions as tr

    time.sleep(0.2)  # The other process's threads keep a core busy for a while.
    rows = []
    for E, F, prior, tol in problems:
        if E.ndim > 2:
            call = partial(tr.deficiencies, E, F)
        else:
            call = partial(tr.deficiency, tr.Transition(E), tr.Transition(F))
        seconds, d = timed(
            partial(call, prior, tol=tol, time_limit=limit, progress=False), budget=budget
        )
        rows.append([seconds, *map(np.mean, (d.lower, d.upper, d.converged))])
    return np.array(rows)


def in_turns(workers, problems, budget=0.0, limit=None):
    here, there = (worker.submit(solved, problems, budget, limit).result() for worker in workers)
    assert (
        np.maximum(here[:, 1], there[:, 1]) <= np.minimum(here[:, 2], there[:, 2]) + 1e-12
    ).all()
    return here, there


def grid(workers):
    cases, times = list(itertools.product(FAMILIES, FORMS)), {}
    for shape in SHAPES:
        problems = [(*FAMILIES[name](*shape), prior, 1e-8) for name, prior in cases]
        here, there = in_turns(workers, problems, 0.003)
        assert here[:, 3].all()
        times |= {(shape, *x): (a, b) for x, a, b in zip(cases, here.T[0], there.T[0], strict=True)}
    print_row("problem", "here, s", "there, s", "here / there", header=True)
    total = np.sum(list(times.values()), axis=0)
    print_row(f"all {len(times)}", *total, total[0] / total[1])
    for case in sorted(times, key=lambda x: times[x][1] / times[x][0])[:5]:
        print_row(case, *times[case], times[case][0] / times[case][1])


def one_by_one(workers, named, budget):
    print_row("problem", "form", "here, s", "there, s", "here / there", header=True)
    for (name, pair, tol), prior in itertools.product(named, FORMS):
        here, there = (rows[0] for rows in in_turns(workers, [(*pair, prior, tol)], budget))
        assert here[3] == 1
        print_row(name, prior or "worst case", here[0], there[0], here[0] / there[0])


def large(workers):
    one_by_one(workers, [(shape, random_pair(*shape), tol) for shape, tol in LARGE], 0.6)


def batches(workers):
    rng, named = np.random.default_rng(0), []
    for n, m, k in [(3, 3, 3), (4, 4, 3)]:
        stacks = [rng.dirichlet(np.ones(size), (10_000, k)).mT for size in (n, m)]
        named.append((f"10,000 of {n, m, k}", stacks, 1e-8))
    one_by_one(workers, named, 0.6)


def answers(workers):
    rng = np.random.default_rng(0)
    here, there = in_turns(workers, [(*degenerate(rng), 1e-8) for _ in range(3000)], limit=3)
    both = here[:, 3] * there[:, 3] > 0
    for i in np.flatnonzero(~both):
        print(
            f"Problem {i} has gaps of {np.ptp(here[i, 1:3]):.1e} and {np.ptp(there[i, 1:3]):.1e}."
        )
    change = np.abs(here[both, 1:3] - there[both, 1:3]).max()
    print_row("problems", "converged here", "there", "largest change of a bound", header=True)
    print_row(len(here), int(here[:, 3].sum()), int(there[:, 3].sum()), change)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (grid, large, batches, answers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    print_machine("highspy")
    context = multiprocessing.get_context("spawn")
    checkouts = Path(__file__).resolve().parents[1], options.other.resolve()
    workers = [ProcessPoolExecutor(1, context, enter, (checkout,)) for checkout in checkouts]
    for part in options.parts:
        parts[part](workers)
