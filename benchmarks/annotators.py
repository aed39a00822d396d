"""Annotators, wrong labels and prevalence, beside crowd-kit and cleanlab.

    python benchmarks/annotators.py [PART ...] [--data FOLDER]

Without --data, LabelMe is left out.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import isolated, print_machine, print_row
from scipy import sparse, stats

import transitions as tr


def dawid_skene(items, workers, answers):
    from crowdkit.aggregation import DawidSkene

    return DawidSkene().fit(pd.DataFrame({"task": items, "worker": workers, "label": answers}))


def majority_accuracy(items, answers, truth):
    """With ties split evenly."""
    votes = pd.crosstab(items, answers)
    top = votes.eq(votes.max(axis=1), axis=0)
    right = top.columns.to_numpy() == truth[top.index][:, None]
    return ((top & right).sum(axis=1) / top.sum(axis=1)).mean()


def accuracy(labels, truth):
    return np.mean(labels == truth[labels.index])


def labelme(data):
    """The true labels only score the results. The penalty is the one that best predicts answers."""
    if not data:
        return
    from cleanlab.multiannotator import get_label_quality_multiannotator
    from cleanlab.rank import get_label_quality_scores
    from sklearn.metrics import log_loss, roc_auc_score
    from sklearn.model_selection import GroupKFold

    folder = data / "labelme"
    truth = pd.read_csv(folder / "labels.csv").label.to_numpy()
    table = pd.read_csv(folder / "answers.csv")
    item, worker, y = (table[name].to_numpy() for name in ("item", "worker", "answer"))
    crowd, peer = tr.labels.from_annotators(item, worker, y), dawid_skene(item, worker, y)
    print_row("LabelMe", "accuracy", header=True)
    print_row("majority vote", f"{majority_accuracy(item, y, truth):.3f}")
    print_row("crowd-kit's Dawid-Skene", f"{accuracy(peer.labels_, truth):.3f}")
    print_row("from_annotators", f"{accuracy(crowd.labels, truth):.3f}")

    counts = sparse.load_npz(folder / "X.npz").toarray()
    X = np.sqrt(counts / counts.sum(axis=1, keepdims=True))[item]

    def held_out(corruption, alpha):
        P = np.zeros((len(y), y.max() + 1))
        for train, test in GroupKFold(5).split(X, y, item):
            sources = worker[train] if isinstance(corruption, dict) else None
            model = tr.NoiseCorrectedClassifier(corruption, alpha=alpha)
            P[test] = model.fit(X[train], y[train], sources=sources).predict_proba(X[test])
        return P

    plain = {alpha: held_out(None, alpha) for alpha in (1, 0.3, 0.1, 0.03, 0.01)}
    alpha = min(plain, key=lambda alpha: log_loss(y, plain[alpha]))
    noise = tr.NoiseCorrectedClassifier("estimate").fit(X, y, groups=item).corruption_
    P, rows = held_out(noise, alpha), np.arange(len(y))
    wide = table.pivot(index="item", columns="worker", values="answer")
    _, first, place = np.unique(item, return_index=True, return_inverse=True)
    crowdlab = get_label_quality_multiannotator(wide, plain[alpha][first], verbose=False)
    by_worker = held_out(crowd.corruptions, alpha), crowd.corruptions
    trust = {
        "each answer alone: cleanlab": get_label_quality_scores(y, plain[alpha]),
        "each answer alone: posterior": tr.labels.posterior(y, P, noise)[rows, y],
        "pooled: cleanlab's multiannotator": crowdlab["detailed_label_quality"].to_numpy()[
            place, wide.columns.get_indexer(worker)
        ],
        "pooled: posterior": tr.labels.posterior(y, P, noise, groups=item)[rows, y],
        "pooled: posterior, by worker": tr.labels.posterior(
            y, *by_worker, sources=worker, groups=item
        )[rows, y],
        "pooled: from_annotators, no features": crowd.posterior.to_numpy()[place, y],
    }
    print_row(f"wrong answers, alpha {alpha}", "AUC", header=True)
    for method, scores in trust.items():
        print_row(method, f"{roc_auc_score(y == truth[item], scores):.3f}")


def crowd_of(n_items, n_workers, k, rng):
    """Three answers an item. Each worker errs in their own way; skill is unrelated to output."""
    skill, output = rng.uniform(0.3, 0.95, n_workers), rng.lognormal(0, 1.2, n_workers)
    guesses = rng.dirichlet(np.ones(k), (n_workers, k))
    rows = skill[:, None, None] * np.eye(k) + (1 - skill[:, None, None]) * guesses
    truth, items = rng.integers(k, size=n_items), np.arange(n_items).repeat(3)
    workers = rng.choice(n_workers, len(items), p=output / output.sum())
    draws = rng.random(len(items))
    answers = sum(
        edge[workers, truth[items]] < draws for edge in rows.cumsum(axis=2).T.swapaxes(1, 2)[:-1]
    )
    return (items, workers, answers), truth, skill


def simulated(data):
    """Rank correlations of each ranking with skill and with the number of answers; 10 crowds."""
    found = defaultdict(list)
    for seed in range(10):
        table, truth, skill = crowd_of(2000, 60, 6, np.random.default_rng(seed))
        ours, peer = tr.labels.from_annotators(*table), dawid_skene(*table)
        decoded = peer.errors_.max(axis=1).groupby("worker").sum()
        counts = np.bincount(table[1])
        for method, labels, merit in (
            ("from_annotators", ours.labels, -ours.ranking),
            ("crowd-kit", peer.labels_, decoded),
        ):
            correlations = (stats.spearmanr(merit, x[merit.index])[0] for x in (skill, counts))
            found[method].append([accuracy(labels, truth), *correlations])
        found["majority vote"].append([majority_accuracy(table[0], table[2], truth)])
    print_row("simulated", "accuracy", "with skill", "with answers", header=True)
    for method, rows in found.items():
        print_row(method, *(f"{value:.3f}" for value in np.mean(rows, axis=0)))


def _million():
    table, truth, _ = crowd_of(333_334, 1000, 10, np.random.default_rng(0))
    start = time.perf_counter()
    crowd = tr.labels.from_annotators(*table)
    return time.perf_counter() - start, accuracy(crowd.labels, truth), crowd.converged


def million(data):
    """A million answers from 1,000 workers, in 10 classes."""
    result, memory = isolated(_million)
    print_row("seconds", "accuracy", "converged", "peak MiB", header=True)
    print_row(*result, round(memory))


def prevalence(data, draws=1000):
    """Coverage of 95% intervals, for the class where it is least."""
    C, rng = tr.channels, np.random.default_rng(0)
    cases = {
        "flips (0.1, 0.3)": (C.binary_flips(0.1, 0.3), [0.7, 0.3], 0),
        "flips (0.1, 0.3), a rare class": (C.binary_flips(0.1, 0.3), [0.99, 0.01], 0),
        "40% pair flips, a class absent": (C.pair_flips(5, 0.4), [0.5, 0.3, 0.15, 0.05, 0], 0),
        "partial labels": (C.partial_labels(4, 0.4), [0.6, 0.3, 0.08, 0.02], 0),
        "80% missing": (C.erasure(3, 0.8), [0.85, 0.1, 0.05], 0),
        "30% symmetric, counted on 100 a class": (C.symmetric(3, 0.3), [0.6, 0.3, 0.1], 100),
    }
    print_row(
        "corruption", "labels", "least coverage", "mean width", "error", "error of Rq", header=True
    )
    for name, (T, shares, trusted) in cases.items():
        for n in (50, 2000):
            rows = []
            for _ in range(draws):
                observed, known = T.sample(rng.choice(len(shares), n, p=shares), rng=rng), T
                if trusted:
                    counts = rng.multinomial(trusted, T.matrix.T)
                    known = tr.Transition.from_counts(counts, inputs_on="rows", margins=False)
                result = tr.labels.prevalence(observed, known)
                lower, upper = result.intervals.to_numpy().T
                unbiased = tr.labels.corrected_targets(observed, known).mean(axis=0)
                errors = (np.abs(p - np.array(shares)) for p in (result.estimate, unbiased))
                rows.append([(lower <= shares) & (shares <= upper), upper - lower, *errors])
            covered, width, *errors = np.mean(rows, axis=0)
            print_row(
                name,
                n,
                *(f"{x:.3f}" for x in (covered.min(), width.mean(), *np.sum(errors, axis=1) / 2)),
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labelme, simulated, million, prevalence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    print_machine("crowd-kit", "cleanlab")
    for part in arguments.parts or parts:
        parts[part](arguments.data)
