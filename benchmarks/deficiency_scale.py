"""Time and memory of deficiency on large problems, and the time to import.

python benchmarks/deficiency_scale.py DATA [sizes] [growth] [exact] [import]
"""

import argparse
import resource
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from _harness import isolated, print_machine, print_row, random_pair, timed

import transitions as tr

FORMS = {"worst case": None, "uniform": "uniform"}


def solve(shape, prior, tol, seed=0):
    """Seconds, the method, and the resident MiB before the input was made."""
    tr.deficiency(*random_pair(30, 30, shape[2]))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    pair = random_pair(*shape, seed)
    seconds, d = timed(partial(tr.deficiency, *pair, prior, tol=tol, progress=False), budget=0.5)
    assert d.converged
    return seconds, d.method, before


def sizes(_):
    print_row("problem", "gap", "form", "method", "seconds", "peak MiB", header=True)
    for shape, tol in [
        ((1000, 1000, 10), 1e-8),
        ((2000, 2000, 10), 1e-8),
        ((2000, 2000, 10), 1e-3),
        ((5000, 5000, 10), 1e-3),
        ((100_000, 20, 10), 1e-6),
    ]:
        for name, prior in FORMS.items():
            (seconds, method, _), peak = isolated(solve, shape, prior, tol)
            print_row(shape, f"{tol:.0e}", name, method, seconds, round(peak))


def growth(_):
    def median(shape, prior, tol):
        runs = [isolated(solve, shape, prior, tol, seed) for seed in range(3)]
        seconds = statistics.median(result[0] for result, _ in runs)
        return seconds, statistics.median(peak - result[2] for result, peak in runs)

    print_row("from", "to", "gap", "form", "seconds", "ratio", "added MiB", "ratio", header=True)
    for small, large, tol in [
        ((10_000, 20, 10), (100_000, 20, 10), 1e-6),
        ((10_000, 200, 10), (100_000, 200, 10), 1e-3),
        ((100_000, 100_000, 2), (1_000_000, 1_000_000, 2), 1e-8),
    ]:
        for name, prior in FORMS.items():
            pairs = zip(median(small, prior, tol), median(large, prior, tol), strict=True)
            cells = [x for a, b in pairs for x in (f"{a:.3g} to {b:.3g}", b / a)]
            print_row(small, large, f"{tol:.0e}", name, *cells)


def exact(data):
    files = (data / f"cifar10n/confusion_{name}.csv" for name in ("worst", "aggregate"))
    pair = [tr.read_csv(file, inputs_on="rows") for file in files]
    print_row("CIFAR-10N counts", "exact, s", "floating point, s", header=True)
    for name, prior in FORMS.items():
        calls = (partial(tr.deficiency, *pair, prior, exact=x) for x in (True, False))
        print_row(name, *(timed(call)[0] for call in calls))


def importing(_):
    statements = [
        "import numpy, scipy.linalg, pandas",
        "import transitions",
        "from transitions import deficiency",
    ]
    print_row("statement", "seconds", "ratio", header=True)
    times = [
        timed(partial(subprocess.run, [sys.executable, "-c", code], check=True), budget=4)[0]
        for code in statements
    ]
    for code, seconds in zip(statements, times, strict=True):
        print_row(f"`{code}`", seconds, seconds / times[0])


if __name__ == "__main__":
    parts = {"sizes": sizes, "growth": growth, "exact": exact, "import": importing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    print_machine("highspy")
    for part in arguments.parts:
        parts[part](arguments.data)
