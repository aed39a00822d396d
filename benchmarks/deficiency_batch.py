"""Stacks of small deficiencies beside a loop over dit, at a gap of 1e-8, with certificates.

python benchmarks/deficiency_batch.py [dit] [sweep] [million] [sizes]
"""

import argparse
import statistics
import time

import numpy as np
from _harness import isolated, print_machine, print_row, timed

import transitions as tr

COUNT = 10_000
SAMPLE = 100  # problems for dit in each round
ROUNDS = 5


def random_stacks(count, n, m, k):
    rng = np.random.default_rng(0)
    return tuple(rng.dirichlet(np.ones(size), (count, k)).mT for size in (n, m))


def solved(E, F, prior=None):
    b = tr.deficiencies(E, F, prior, progress=False)
    assert b.converged.all()
    return b


def beside_dit(name, E, F, prior=None):
    """The whole batch and a fresh sample of it for dit take turns. Medians over the rounds."""
    from dit.channelorder import le_cam_deficiency, weighted_le_cam_deficiency

    def peer(e, f):
        if prior is None:
            return le_cam_deficiency(e.T, f.T)
        return weighted_le_cam_deficiency(e.T, f.T, prior)

    shape = np.broadcast_shapes(E.shape[:-2], F.shape[:-2])
    sides = [np.broadcast_to(X, shape + X.shape[-2:]).reshape(-1, *X.shape[-2:]) for X in (E, F)]
    peer(sides[0][0], sides[1][0])
    ours, theirs = [], []
    for sample in (
        np.random.default_rng(1).permutation(COUNT)[: ROUNDS * SAMPLE].reshape(ROUNDS, -1)
    ):
        seconds, b = timed(lambda: solved(E, F, prior), most=1)
        start = time.perf_counter()
        values = [peer(sides[0][i], sides[1][i]) for i in sample]
        theirs.append((time.perf_counter() - start) * COUNT / SAMPLE)
        ours.append(seconds)
        assert np.abs(values - b.value.ravel()[sample]).max() < 1e-6
    b.verify()
    a, z = statistics.median(ours), statistics.median(theirs)
    print_row(name, "worst case" if prior is None else "uniform", a, z, round(z / a))


def header():
    print_row("10,000 problems", "form", "ours, s", "dit, s (scaled)", "dit / ours", header=True)


def against_dit():
    header()
    for sizes in [(3, 3, 3), (4, 4, 3)]:
        for prior in (None, np.full(3, 1 / 3)):
            beside_dit(sizes, *random_stacks(COUNT, *sizes), prior)


def sweep():
    header()
    for k in (2, 3):
        erased = np.array([tr.channels.erasure(k, e).matrix for e in np.linspace(0, 1, 100)])
        noises = np.linspace(0, 1 - 1 / k, 100)
        flipped = np.array([tr.channels.symmetric(k, p).matrix for p in noises])
        beside_dit(f"erasure for symmetric, {k} classes", erased[:, None], flipped)
        beside_dit(f"symmetric for erasure, {k} classes", flipped, erased[:, None])


def a_million():
    E, F = random_stacks(1_000_000, 3, 3, 3)
    seconds, b = timed(lambda: solved(E, F), most=1)
    return seconds, timed(b.verify, most=1)[0]


def million():
    seconds, peak = isolated(a_million)
    print_row("problems", "solve, s", "verify, s", "peak MiB", header=True)
    print_row("1,000,000 of (3, 3, 3)", *seconds, round(peak))


def by_size():
    print_row("size", "batch, µs each", "loop over deficiency, µs each", "ratio", header=True)
    for sizes in [(2, 2, 2), (4, 4, 3), (6, 6, 4), (8, 8, 5), (10, 10, 4), (12, 12, 5)]:
        E, F = random_stacks(500, *sizes)
        batch = timed(lambda E=E, F=F: solved(E, F), budget=0.3)[0] / len(E)
        loop = timed(lambda E=E, F=F: list(map(tr.deficiency, E[:100], F)), budget=0.3)[0] / 100
        print_row(sizes, round(1e6 * batch), round(1e6 * loop), loop / batch)


if __name__ == "__main__":
    parts = {"dit": against_dit, "sweep": sweep, "million": million, "sizes": by_size}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    print_machine("dit")
    for count in (1, 10):  # Imports are not timed.
        solved(*random_stacks(count, 3, 3, 3))
    for part in arguments.parts:
        parts[part]()
