"""Less noisy and more capable on random pairs: the share decided in 10 s, and dit's answers.

python benchmarks/orders.py [--parameters 2 3 4 5 6] [--pairs 10] [--no-dit]

Independent random tables nearly always fail both orders at once, so they are one family in four.
In the others one table is erased until the pair lies between two thresholds.
"""

import argparse
import statistics
import time
import warnings

import numpy as np
from _harness import print_machine, print_row
from scipy.special import entr

import transitions as tr

LIMIT = 10
FAMILIES = ["independent", "less noisy", "more capable", "just past"]


def erased(T, kept):
    return T if kept >= 1 else np.vstack([kept * T, np.full(T.shape[1], 1 - kept)])


def scaled(E, F, t):
    """The pair in which the target's information is t times as large, relative to the source's."""
    return erased(E, 1 / t), erased(F, t)


def thresholds(E, F, rng):
    """The largest t for each order: Blackwell's by bisection, and the others at sampled priors."""
    k = E.shape[1]
    q = np.vstack([rng.dirichlet(np.full(k, c), 1500) for c in (0.2, 1)]) + 1e-6
    q /= q.sum(axis=1, keepdims=True)
    IE, IF = (entr(q @ T.T).sum(axis=1) - q @ entr(T).sum(axis=0) for T in (E, F))
    DE, DF = (T[:, 1:] - T[:, :1] for T in (E, F))
    HE, HF = (D.T @ (D / (q @ T.T)[..., None]) for D, T in ((DE, E), (DF, F)))
    quieter = 1 / np.linalg.eigvals(np.linalg.solve(HE, HF)).real.max()
    low, high = 0, quieter
    for _ in range(8):
        t = (low + high) / 2
        low, high = (t, high) if tr.dominates(*scaled(E, F, t), tol=1e-8) else (low, t)
    return high, quieter, max((IE / IF).min(), quieter)


def draw(family, k, rng):
    """Tables of k + 1 to 2k + 1 outcomes, whose columns are Dirichlet(1) or Dirichlet(0.3)."""
    while True:
        c = rng.choice([1, 0.3])
        E, F = (rng.dirichlet(np.full(n, c), k).T for n in rng.integers(k + 1, 2 * k + 2, 2))
        if family == "independent":
            return E, F
        ends = thresholds(E, F, rng)
        low, high = [*ends, 1.05 * ends[2]][FAMILIES.index(family) - 1 :][:2]
        if high > 1.001 * low:
            return scaled(E, F, rng.uniform(low, high))


def clocked(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def measure(name, k, pairs, with_dit):
    answers, seconds, peer_seconds, wrong = [], [], [], {True: 0, False: 0}
    for E, F in pairs:
        answer, took = clocked(getattr(tr.orders, name), E, F, time_limit=LIMIT, progress=False)
        answers.append(answer)
        seconds.append(took)
        if answer.holds is False:
            answer.verify()
        if with_dit:
            from dit import channelorder

            theirs, took = clocked(getattr(channelorder, f"is_{name}"), E.T, F.T)
            peer_seconds.append(took)
            wrong[bool(theirs)] += answer.holds is not None and answer.holds != theirs
    print_row(
        name.replace("_", " "),
        k,
        f"{sum(a.holds is not None for a in answers)}/{len(pairs)}",
        sum(a.holds is True and a.simulation is None for a in answers),
        statistics.median(seconds),
        max(seconds),
        *([statistics.median(peer_seconds), wrong[True], wrong[False]] if with_dit else []),
    )
    return answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parameters", type=int, nargs="+", default=[2, 3, 4, 5, 6])
    parser.add_argument("--pairs", type=int, default=10, help="in each family")
    parser.add_argument("--no-dit", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tr.AccuracyWarning)
    print_machine("dit")
    peer = [] if options.no_dit else ["dit median s", "dit True, ours False", "The reverse"]
    columns = ["Decided", "True without Blackwell", "Median s", "Longest s", *peer]
    print_row("Order", "Parameters", *columns, header=True)
    for k in options.parameters:
        rng = np.random.default_rng(k)
        pairs = [draw(family, k, rng) for _ in range(options.pairs) for family in FAMILIES]
        for name in ("less_noisy", "more_capable"):
            measure(name, k, pairs, not options.no_dit)


if __name__ == "__main__":
    main()
