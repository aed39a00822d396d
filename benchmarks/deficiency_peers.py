"""Deficiency and dominance beside HiGHS, cvxpy, dit and qif, at a gap of 1e-8.

python benchmarks/deficiency_peers.py DATA [highs] [cvxpy] [dit] [qif]
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from _families import binomial
from _harness import isolated, print_machine, print_row, random_pair, timed
from scipy import sparse
from scipy.optimize import linprog

import transitions as tr

LIMIT = 90  # seconds for one run of a peer


def highs(E, F, prior, method, limit):
    """The one-sided sparse program in G, S and t, at HiGHS's default tolerances."""
    (n, k), m = E.shape, len(F)
    errors = sparse.kron(np.ones((1, m)), np.eye(k) if prior is None else prior[None])
    A = sparse.block_array(
        [
            [-sparse.kron(sparse.eye_array(m), E.T), -sparse.eye_array(m * k), None],
            [None, errors, -np.ones((errors.shape[0], 1))],
        ]
    )
    b = np.r_[-F.ravel(), np.zeros(errors.shape[0])]
    sums = sparse.kron(np.ones((1, m)), sparse.eye_array(n), format="csr")
    sums.resize(n, A.shape[1])
    cost = np.r_[np.zeros(A.shape[1] - 1), 1]
    if prior is not None:  # The weighted form needs no t.
        cost = np.r_[np.zeros(m * n), np.tile(prior, m)]
        A, b, sums = A.tocsr()[:-1, :-1], b[:-1], sums[:, :-1]
    start = time.perf_counter()
    result = linprog(cost, A, b, sums, np.ones(n), method=method, options={"time_limit": limit})
    return time.perf_counter() - start, result.fun if result.status == 0 else None


def as_written(E, F, prior):
    import cvxpy as cp

    start = time.perf_counter()
    G = cp.Variable((len(F), len(E)), nonneg=True)
    errors = cp.sum(cp.abs(G @ E - F), axis=0)
    objective = cp.max(errors) if prior is None else errors @ prior
    value = cp.Problem(cp.Minimize(objective / 2), [cp.sum(G, axis=0) == 1]).solve()
    return time.perf_counter() - start, value


def priors(k):
    return {"worst case": None, "uniform": np.full(k, 1 / k)}


def in_turns(*functions, rounds=5):
    """Each one's median seconds and result. Taking turns evens out a machine's changing pace."""
    runs = [[timed(function, budget=0.2) for function in functions] for _ in range(rounds)]
    return [sorted(own, key=lambda run: run[0])[rounds // 2] for own in zip(*runs, strict=True)]


def forms(pair):
    """For the worst case and the uniform prior: a name, the prior, our seconds and our value."""
    for name, prior in priors(pair[0].shape[1]).items():
        seconds, d = timed(partial(tr.deficiency, *pair, prior, progress=False), budget=2)
        assert d.converged
        yield name, prior, seconds, d.value


def cell(seconds, value, ours):
    """A peer's time, as a bound if it did not finish."""
    assert value is None or abs(value - ours) < 1e-5, (value, ours)
    return f"{'> ' if value is None else ''}{seconds:.3g}"


def against_highs(data):
    noisy = tr.read_csv(data / "cifar100n/confusion_noisy.csv", inputs_on="rows")
    problems = {
        "(300, 300, 10)": random_pair(300, 300, 10),
        "(5000, 20, 10)": random_pair(5000, 20, 10),
        "Binomial 10 for 11, 1,001 parameters": binomial(11, 12, 1001),
        "CIFAR-100N": (noisy.matrix, tr.channels.symmetric(100, 0.4).matrix),
    }
    columns = "ours, s", "HiGHS interior point, s", "HiGHS simplex, s", "better / ours"
    print_row("problem", "form", *columns, header=True)
    for size, pair in problems.items():
        for name, prior, seconds, value in forms(pair):
            interior = highs(*pair, prior, "highs-ipm", LIMIT)
            simplex = highs(*pair, prior, "highs-ds", interior[0])  # Only the better one counts.
            best = interior if simplex[1] is None else simplex
            ratio = cell(best[0] / seconds, best[1], value)
            print_row(size, name, seconds, cell(*interior, value), cell(*simplex, value), ratio)


def against_cvxpy(_):
    pair = random_pair(300, 300, 10)
    print_row("problem", "form", "ours, s", "cvxpy, s", "cvxpy / ours", header=True)
    for name, prior, seconds, value in forms(pair):
        theirs, found = isolated(as_written, *pair, prior, limit=LIMIT)[0] or (LIMIT, None)
        cells = cell(theirs, found, value), cell(theirs / seconds, found, value)
        print_row("(300, 300, 10)", name, seconds, *cells)


def against_dit(_):
    from dit.channelorder import le_cam_deficiency, weighted_le_cam_deficiency

    print_row("problem", "form", "ours, ms", "dit, ms", "dit / ours", header=True)
    for shape in [(100, 100, 10), (4, 4, 3)]:
        E, F = random_pair(*shape)
        for name, prior in priors(shape[2]).items():
            if prior is None:
                peer = partial(le_cam_deficiency, E.T, F.T)
            else:
                peer = partial(weighted_le_cam_deficiency, E.T, F.T, prior)
            (ours, d), (theirs, found) = in_turns(partial(tr.deficiency, E, F, prior), peer)
            print_row(shape, name, 1e3 * ours, 1e3 * theirs, cell(theirs / ours, found, d.value))


def against_qif(_):
    from qif import refinement

    columns = "ours, ms", "from arrays, ms", "qif, ms", "qif / ours", "qif / from arrays"
    print_row("problem", "garbling", *columns, header=True)
    for n, m, k in [(60, 60, 20), (200, 200, 10), (40, 40, 40)]:
        for concentration in (1, 0.3, 0.1):
            E = random_pair(n, m, k)[0]
            F = np.random.default_rng(1).dirichlet(np.full(m, concentration), n).T @ E
            runs = in_turns(
                partial(tr.dominates, tr.Transition(E), tr.Transition(F)),
                partial(tr.dominates, E, F),
                partial(refinement.refined_by, E.T.copy(), F.T.copy()),
            )
            assert all(answer for _, answer in runs)
            ours, bare, theirs = (1e3 * seconds for seconds, _ in runs)
            kind = f"Dirichlet({concentration})"
            print_row((n, m, k), kind, ours, bare, theirs, theirs / ours, theirs / bare)
    E, F = np.array([[1.0, 1.0], [0, 0]]), np.array([[1, 1 - 1e-4], [0, 1e-4]])
    print(f"\nNot a garbling: we say {tr.dominates(E, F)}, qif {refinement.refined_by(E.T, F.T)}.")


if __name__ == "__main__":
    parts = {"highs": against_highs, "cvxpy": against_cvxpy, "dit": against_dit, "qif": against_qif}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    print_machine("highspy", "cvxpy", "dit", "qif")
    for shape in [(4, 4, 3), (30, 30, 5), (4000, 10, 6)]:  # Imports are not timed.
        tr.deficiency(*random_pair(*shape))
    for part in arguments.parts:
        parts[part](arguments.data)
