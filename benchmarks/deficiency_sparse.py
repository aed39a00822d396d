"""Confusion tables of many classes, beside the plain sparse program in HiGHS.

python benchmarks/deficiency_sparse.py DATA [imagenet] [300] [3000]

A number stands for simulated tables of so many classes. Each solve runs in a fresh process, and
its time includes the certificate. HiGHS gets its program ready built, and its default tolerances.
Its interior-point method goes first, and on up to 1,000 classes its simplex method then gets as
long to beat that.
"""

import argparse
import statistics
import time
from pathlib import Path

import highspy
import numpy as np
import pandas as pd
from _harness import isolated, print_machine, print_row
from scipy import sparse

import transitions as tr
from lp.deficiency import Search
from lp.numerics import highs

ITEMS = 50  # of each class, as in ImageNet's validation set
LIMIT = 100  # seconds for HiGHS
DEFAULTS = {name: highspy.Highs().getOptionValue(name)[1] for name in highs.PRECISE}


def confusions(truth, answers):
    k = truth.max() + 1
    return sparse.csr_array((np.full(len(truth), 1 / ITEMS), (answers, truth)), (k, k))


def imagenet(data):
    rows = pd.read_csv(data / "imagenet_predictions/predictions.csv")
    return {name: confusions(rows.truth, rows[name]) for name in ("network", "improved")}


def simulated(k):
    """Classes of unequal difficulty. Seven errors in ten go to one of eight neighbours."""
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(k), ITEMS)
    accuracy, size = rng.beta(5, 2, k), len(truth)
    steps = rng.geometric(0.15, (k, 8)) * rng.choice([-1, 1], (k, 8))

    def table(accuracy):
        near = (truth + steps[truth, np.minimum(rng.geometric(0.4, size) - 1, 7)]) % k
        wrong = np.where(rng.random(size) < 0.7, near, rng.integers(k, size=size))
        return confusions(truth, np.where(rng.random(size) < accuracy[truth], truth, wrong))

    return {"weaker": table(accuracy), "stronger": table(0.8 * accuracy + 0.2)}


def ours(E, F, prior):
    source, target = tr.Transition(E.toarray()), tr.Transition(F.toarray())
    tr.deficiency(tr.channels.symmetric(3, 0.2), tr.channels.symmetric(3, 0.1))
    start = time.perf_counter()
    d = tr.deficiency(source, target, prior, progress=False)
    seconds = time.perf_counter() - start
    lower, upper = d.verify()
    assert upper - lower <= 1e-8
    return seconds, lower, upper


def plain(E, F, prior, solver, limit):
    """G only where it can help, with columns that sum to at most 1, and S only where F > 0."""
    (n, k), m = E.shape, F.shape[0]
    cells, entries = F.tocoo(), (F @ E.T).tocoo()
    sources = E.T.tocsr()[cells.col].tocoo()  # for each cell, the outcomes that can fill it
    numbers = sparse.csr_array((np.arange(entries.nnz), entries.coords), (m, n))
    A = sparse.coo_array(
        (sources.data, (sources.row, numbers[cells.row[sources.row], sources.col]))
    )
    of_G, of_S = (
        -sparse.eye_array(size).tocsc()[:, x.col] for size, x in [(n, entries), (k, cells)]
    )
    blocks, b = [[A, sparse.eye_array(cells.nnz)], [of_G, None]], np.r_[cells.data, -np.ones(n)]
    cost = np.r_[np.zeros(entries.nnz), np.full(cells.nnz, 1 / k)]
    if prior is None:
        blocks = [[*row, None] for row in blocks] + [[None, of_S, np.ones((k, 1))]]
        b, cost = np.r_[b, np.zeros(k)], np.r_[0 * cost, 1]
    options = DEFAULTS | {"solver": solver, "time_limit": float(limit)}
    model = highs.load(cost, sparse.block_array(blocks), (b, np.inf), **options)
    search = Search(E.toarray(), F.toarray(), prior and np.full(k, 1 / k))

    start = time.perf_counter()
    x, U = highs.run(model)
    if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return np.inf, 0, 1
    G = sparse.csr_array((x[: entries.nnz].clip(0), entries.coords), (m, n))
    G = sparse.csr_array(G + sparse.diags_array((1 - G.sum(axis=0)).clip(0)))
    search.offer_garbling(G)
    search.offer_multipliers(sparse.coo_array((U[: cells.nnz], cells.coords), (m, k)).toarray())
    return time.perf_counter() - start, search.lower, search.upper


def report(name, E, F, prior):
    """Prints a row, and returns HiGHS's time over ours."""
    (seconds, lower, upper), peak = isolated(ours, E, F, prior)
    (took, low, high), their_peak = isolated(plain, E, F, prior, "ipm", LIMIT)
    assert low <= upper + 1e-9 and lower <= high + 1e-9
    took, method = min(took, LIMIT), "interior point" if took < LIMIT else "unfinished"
    if E.shape[1] <= 1000:
        took, method = min(
            (took, method), (isolated(plain, E, F, prior, "simplex", took)[0][0], "simplex")
        )
    mine = f"{upper:.6f}", upper - lower, seconds, round(peak)
    print_row(name, prior or "worst", *mine, method, took, round(their_peak), took / seconds)
    return took / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=["imagenet", "300", "3000"])
    arguments = parser.parse_args()
    print_machine("highspy")
    for case in arguments.cases:
        tables = imagenet(arguments.data) if case == "imagenet" else simulated(int(case))
        pairs = [list(tables), list(tables)[::-1]][: 2 if case == "imagenet" else 1]
        columns = "value", "gap", "ours, s", "MiB", "HiGHS", "s", "MiB", "HiGHS / ours"
        print_row(case, "prior", *columns, header=True)
        ratios = [
            report(f"{a} for {b}", tables[a], tables[b], prior)
            for a, b in pairs
            for prior in (None, "uniform")
        ]
        print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.3g}")
