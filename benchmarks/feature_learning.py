"""Feature learning: the quality of the optimum, the speed of a round, and a large problem.

python benchmarks/feature_learning.py [--data FOLDER] [PART ...]
"""

import argparse
import itertools
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from _harness import isolated, print_machine, print_row, timed

import transitions as tr
from lp.features.steps import ReferenceSteps, Steps
from transitions.features import _learn

TABLES = {
    "Miller–Nicely −6 dB": ("miller_nicely/snr_minus6db.csv", 4),
    "Miller–Nicely 0 dB": ("miller_nicely/snr_0db.csv", 6),
    "CIFAR-10N worst": ("cifar10n/confusion_worst.csv", 4),
}


def random_experiment(rng, n, k):
    return rng.dirichlet(np.ones(n), size=k).T


def learned(E, z, prior="uniform", **options):
    return tr.learn_features(E, z, prior, progress=False, **options).value


def lost(encoder, E, prior="uniform"):
    return tr.deficiency(encoder @ E, E, prior).value


def tables(arguments):
    """Deficiencies on real confusion tables."""
    if arguments.data is None:
        print("\nThe real tables need --data.")
        return
    plain = {"method": "alternating", "rng": 0}
    rivals = {
        "default, best / median / worst of 20 seeds": lambda E, z: np.quantile(
            [learned(E, z, rng=seed) for seed in range(20)], [0, 0.5, 1]
        ),
        "floor": lambda E, z: tr.learn_features(E, z, rng=0).floor,
        "`deterministic=True`": lambda E, z: learned(E, z, deterministic=True, rng=0),
        "alternation, median of 20 single random starts": lambda E, z: np.median(
            [
                learned(E, z, method="alternating", init="random", n_restarts=1, rng=s)
                for s in range(20)
            ]
        ),
        "alternation, best of 80 random starts": lambda E, z: learned(
            E, z, init="random", n_restarts=80, **plain
        ),
        "greedy merging, then alternation": lambda E, z: learned(E, z, init="merging", **plain),
        "k-means on the posteriors": lambda E, z: learned(
            E, z, init="clustering", max_rounds=0, **plain
        ),
        "information bottleneck": lambda E, z: lost(
            tr.features.information_bottleneck(E, z, rng=0).encoder, E
        ),
    }
    cases = [(tr.read_csv(arguments.data / f, inputs_on="rows"), z) for f, z in TABLES.values()]
    print_row("Method", *(f"{name}, {z} features" for name, (_, z) in TABLES.items()), header=True)
    for name, rival in rivals.items():
        print_row(name, *(" / ".join(f"{v:.4f}" for v in np.ravel(rival(*c))) for c in cases))


def floors(arguments):
    """The time that the floor adds to the default call on the real tables."""
    if arguments.data is None:
        return
    search, spent = _learn._floor, []

    def clocked(function, *parts, **options):
        start = time.process_time()
        result = function(*parts, **options)
        return time.process_time() - start, result

    def watched(*parts):
        seconds, found = clocked(search, *parts)
        spent.append(seconds)
        return found

    print_row("Table", "Floor", "CPU seconds in all", "Share added by the floor", header=True)
    for name, (file, z) in TABLES.items():
        E = tr.read_csv(arguments.data / file, inputs_on="rows")
        with patch.object(_learn, "_floor", watched):
            runs = [clocked(tr.learn_features, E, z, rng=0) for _ in range(5)]
        whole, part = np.median([seconds for seconds, _ in runs]), np.median(spent[-5:])
        print_row(name, f"{runs[0][1].floor:.4f}", whole, f"{part / (whole - part):.0%}")


def planted(arguments):
    """A sufficient statistic with 5 values, split over 40 to 500 shuffled outcomes."""
    values = []
    for seed, n in enumerate(np.linspace(40, 500, 20).astype(int)):
        rng = np.random.default_rng(seed)
        split = np.eye(5)[rng.permutation(n) % 5] * rng.random((n, 1))
        E = split / split.sum(axis=0) @ random_experiment(rng, 5, 4)
        # Rows that are not quite proportional make the search itself find the statistic.
        blurred = E * (1 + 1e-7 * rng.random(E.shape))
        values.append([learned(each / each.sum(axis=0), 5, rng=seed) for each in (E, blurred)])
    print_row("Planted statistic", "Seeds at most 1e-7, of 20", "Largest value", header=True)
    for name, column in zip(("exact", "blurred by 1e-7"), np.transpose(values), strict=True):
        print_row(name, int((column <= 1e-7).sum()), column.max())


def small(arguments):
    """50 random cases, against the deficiency of every partition."""
    excess = []
    for seed in range(50):
        rng = np.random.default_rng(seed)
        n, k, z = rng.integers([4, 2, 2], [8, 6, 4])
        E, prior = tr.Transition(random_experiment(rng, n, k)), rng.dirichlet(np.full(k, 3.0))
        best = min(
            lost(tr.Transition(np.eye(z)[:, labels]), E, prior)
            for labels in itertools.product(range(z), repeat=n)
            if list(dict.fromkeys(labels)) == list(range(z))
        )
        excess.append(
            [learned(E, z, prior, deterministic=d, rng=seed) - best for d in (False, True)]
        )
    print_row("Against the best partition", "Worse", "Equal", "Better", header=True)
    for name, column in zip(("default", "`deterministic=True`"), np.transpose(excess), strict=True):
        print_row(name, sum(column > 1e-7), sum(abs(column) <= 1e-7), sum(column < -1e-7))


def one_round(kind):
    """The seconds of a decoder step and an encoder step from cold, and the error after them."""
    rng = np.random.default_rng(0)
    E, prior = random_experiment(rng, 200, 10), np.full(10, 0.1)
    T = np.eye(8)[:, rng.permutation(200) % 8]

    def both_steps(E, T):
        steps = kind(E, prior, len(T))
        R = steps.decode(T).decoder
        return np.abs(R @ steps.encode(R) @ E - E).sum(axis=0) @ prior / 2

    both_steps(random_experiment(rng, 4, 10), np.eye(2)[:, [0, 1, 0, 1]])  # for the imports
    return timed(lambda: both_steps(E, T))


def speed(arguments):
    """One round at 200 outcomes, 8 features and 10 labels."""
    print_row("One round", "Seconds", "Ratio", "Error after it", header=True)
    (ours, error), _ = isolated(one_round, Steps)
    print_row("default", ours, 1, f"{error:.6f}")
    result, _ = isolated(one_round, ReferenceSteps, limit=arguments.limit)
    if result is None:
        least = arguments.limit - 10  # allowing for the start of the process
        print_row("as written, in cvxpy", f"> {least:g}", f"> {least / ours:.0f}", "stopped")
    else:
        print_row("as written, in cvxpy", result[0], f"{result[0] / ours:.0f}", f"{result[1]:.6f}")


def large_run():
    E = random_experiment(np.random.default_rng(0), 2000, 10)
    start = time.perf_counter()
    features = tr.learn_features(E, 16, rng=0)
    return time.perf_counter() - start, features.history


def large(arguments):
    """The default call from 2,000 outcomes to 16 features, with 10 labels."""
    (seconds, history), memory = isolated(large_run)
    print_row("Default call", "Seconds", "Peak MiB", "First start", "Result", header=True)
    print_row("2,000 outcomes, 16 features", seconds, round(memory), history[0], history[-1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, floors, planted, small, speed, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    parser.add_argument("--limit", type=float, default=600, help="seconds allowed to cvxpy")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    print_machine("highspy", "cvxpy", "scikit-learn")
    for name in arguments.parts or parts:
        parts[name](arguments)
