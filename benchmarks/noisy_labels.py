"""Learning from noisy labels, beside logistic regression and cleanlab's CleanLearning.

    python benchmarks/noisy_labels.py [PART ...] [--data FOLDER]

Without --data, the CIFAR-10N matrix, LabelMe and the reviews are left out.
"""

import argparse
import itertools
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import print_machine, print_row, timed
from mcf_data import DOMAINS, standard_split
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    cross_val_predict,
    train_test_split,
)
from threadpoolctl import threadpool_limits

import transitions as tr

SEEDS = range(5)


def logistic(alpha=1.0):
    """The same penalty as ours."""
    return LogisticRegression(C=1 / (2 * alpha), max_iter=2000)


def cleanlab(X, y, alpha=1.0, seed=0, learner=None, **known):
    from cleanlab.classification import CleanLearning

    learner = logistic(alpha) if learner is None else clone(learner)
    model = CleanLearning(learner, seed=seed, find_label_issues_kwargs={"n_jobs": 1})
    return model.fit(X, y, **known)


def searched(noise):
    """Backward correction, with its penalty chosen on the noisy training labels."""
    model = tr.NoiseCorrectedClassifier(noise, "backward")
    scorer = tr.labels.clean_accuracy_scorer(noise)
    return GridSearchCV(model, {"alpha": [1, 3, 10, 30, 100]}, scoring=scorer)


def distance(estimate, truth):
    """The mean total variation between matching columns."""
    return np.abs(np.asarray(estimate) - truth.matrix).sum(axis=0).mean() / 2


def read_confusion(path):
    return tr.Transition(tr.read_csv(path, inputs_on="rows").matrix)


def noises(data):
    yield "40% pair flips", tr.channels.pair_flips(10, 0.4)
    if data:
        yield "CIFAR-10N worst", read_confusion(data / "cifar10n" / "confusion_worst.csv")


def digits_split(noise, seed):
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, test_size=0.3, random_state=seed, stratify=y)
    return X, y, noise.sample(y, rng=seed), X_test, y_test


def digits(data):
    for name, noise in noises(data):
        accuracies, distances = defaultdict(list), defaultdict(list)
        for seed in SEEDS:
            X, y, noisy, X_test, y_test = digits_split(noise, seed)
            ours = tr.NoiseCorrectedClassifier
            models = {
                "logistic regression, clean labels": logistic().fit(X, y),
                "logistic regression": logistic().fit(X, noisy),
                "known: forward": ours(noise).fit(X, noisy),
                "known: backward": ours(noise, "backward").fit(X, noisy),
                "known: backward, alpha searched": searched(noise).fit(X, noisy),
                "known: cleanlab": cleanlab(X, noisy, seed=seed, noise_matrix=noise.matrix.copy()),
                "unknown: forward": (estimated := ours("estimate").fit(X, noisy)),
                "unknown: cleanlab": (peer := cleanlab(X, noisy, seed=seed)),
            }
            for method, model in models.items():
                accuracies[method].append(np.mean(model.predict(X_test) == y_test))
            distances["unknown: forward"].append(distance(estimated.corruption_, noise))
            distances["unknown: cleanlab"].append(distance(peer.noise_matrix, noise))
        print_row(name, "accuracy", "standard deviation", "matrix error", header=True)
        for method, values in accuracies.items():
            error = f"{np.mean(distances[method]):.3f}" if method in distances else ""
            print_row(method, f"{np.mean(values):.3f}", f"{np.std(values, ddof=1):.3f}", error)


def reliability(data):
    """How often an estimate goes astray, on seeds that had no part in designing the search."""
    print_row("noise unknown", "method", "mean", "median", "worst", "below 0.87", header=True)
    for name, noise in noises(data):
        accuracies = defaultdict(list)
        for seed in range(200, 220):
            X, _, noisy, X_test, y_test = digits_split(noise, seed)
            ours = tr.NoiseCorrectedClassifier("estimate").fit(X, noisy)
            for method, model in {
                "forward": ours,
                "cleanlab": cleanlab(X, noisy, seed=seed),
            }.items():
                accuracies[method].append(np.mean(model.predict(X_test) == y_test))
        for method, values in accuracies.items():
            summary = (f"{statistic(values):.3f}" for statistic in (np.mean, np.median, min))
            print_row(name, method, *summary, f"{np.less(values, 0.87).sum()} of {len(values)}")


def any_learner(learner):
    """The digits with 40% pair flips. cleanlab gets the same learner and as many folds."""
    noise, accuracies = tr.channels.pair_flips(10, 0.4), defaultdict(list)
    for seed in range(3):
        X, y, noisy, X_test, y_test = digits_split(noise, seed)
        ours = partial(tr.NoiseCorrectedClassifier, estimator=learner)
        held_out = cross_val_predict(learner, X, noisy, method="predict_proba")
        peer = partial(cleanlab, X, noisy, seed=seed, learner=learner, pred_probs=held_out)
        models = {
            "clean labels": clone(learner).fit(X, y),
            "uncorrected": clone(learner).fit(X, noisy),
            "known: ours": ours(noise).fit(X, noisy),
            "known: cleanlab": peer(noise_matrix=noise.matrix.copy()),
            "unknown: ours": ours("estimate").fit(X, noisy),
            "unknown: cleanlab": peer(),
        }
        for method, model in models.items():
            accuracies[method].append(np.mean(model.predict(X_test) == y_test))
            if method.endswith("ours"):
                accuracies[f"{method}, rounds"].append(model.n_iter_)
    print_row(type(learner).__name__, "mean", "least", header=True)
    for method, values in accuracies.items():
        print_row(method, f"{np.mean(values):.3f}", f"{min(values):.3f}")


def boosting(data):
    any_learner(HistGradientBoostingClassifier(learning_rate=0.2, max_iter=30, max_depth=4))


def forest(data):
    any_learner(RandomForestClassifier(random_state=0))


def reviews(data):
    """Unknown noise on tf-idf text, where the default penalty shrinks the scores heavily."""
    if not data:
        return
    runs = []
    for domain, rates, seed in itertools.product(DOMAINS, [(0, 0.4), (0.1, 0.3)], range(3)):
        (X, y), (X_test, y_test) = standard_split(data, domain)
        tfidf, noise = TfidfTransformer().fit(X), tr.channels.binary_flips(*rates)
        X, X_test, noisy = tfidf.transform(X), tfidf.transform(X_test), noise.sample(y, rng=seed)
        with warnings.catch_warnings(record=True, action="always") as caught:
            fits = [tr.NoiseCorrectedClassifier(T).fit(X, noisy) for T in (None, noise, "estimate")]
        found = fits[-1].corruption_.matrix[[1, 0], [0, 1]]
        accuracies = [np.mean(model.predict(X_test) == y_test) for model in fits]
        runs.append(
            [f"{domain} {rates}", *found, np.abs(found - rates).mean(), *accuracies, len(caught)]
        )
    columns = ["rate 0", "rate 1", "rate error", "uncorrected", "known", "estimated", "warnings"]
    table = pd.DataFrame(runs, columns=["reviews", *columns]).groupby("reviews").mean()
    table.loc["mean"] = table.mean()
    table["won back"] = (table.estimated - table.uncorrected) / (table.known - table.uncorrected)
    print_row("reviews", *table, header=True)
    for name, row in table.iterrows():
        print_row(name, *(f"{value:.3f}" for value in row))


def scale(data):
    """How far the estimate moves with the units of separable features, and with the penalty."""
    print_row("classes", "matrix error", "X × 0.01", "X × 100", "alpha × 1000", header=True)
    for k, noise in ((2, tr.channels.binary_flips(0, 0.4)), (5, tr.channels.pair_flips(5, 0.3))):
        rng = np.random.default_rng(k)
        y = rng.integers(k, size=2000)
        X, noisy = 6 * np.eye(k)[y] + rng.normal(size=(2000, k)), noise.sample(y, rng=rng)
        plain, *others = (
            tr.NoiseCorrectedClassifier("estimate", alpha=alpha)
            .fit(unit * X, noisy)
            .corruption_.matrix
            for unit, alpha in ((1, 1), (0.01, 1), (100, 1), (1, 1000))
        )
        print_row(k, distance(plain, noise), *(np.abs(other - plain).max() for other in others))


def speed(data):
    """On one thread, where LogisticRegression is fastest at this size, and as installed."""
    print_row("noise", "method", "ms, one thread", "ratio", "ms, default", "ratio", header=True)
    for name, noise in noises(data):
        X, _, noisy, _, _ = digits_split(noise, 0)
        models = {
            "LogisticRegression": logistic(),
            "forward": tr.NoiseCorrectedClassifier(noise),
            "backward": tr.NoiseCorrectedClassifier(noise, "backward"),
            "estimate": tr.NoiseCorrectedClassifier("estimate"),
        }
        cells = defaultdict(list)
        for threads in (1, None):
            with threadpool_limits(threads):
                seconds = {
                    method: timed(partial(m.fit, X, noisy))[0] for method, m in models.items()
                }
            for method, time in seconds.items():
                cells[method] += round(1000 * time), time / seconds["LogisticRegression"]
        for method, row in cells.items():
            print_row(name, method, *row)


def labelme(data, fold_seeds=()):
    """One row for each answer. Every method picks its penalty on the validation split."""
    if not data:
        return
    folder = data / "labelme"
    items, answers = pd.read_csv(folder / "labels.csv"), pd.read_csv(folder / "answers.csv")
    noise, truth = read_confusion(folder / "confusion.csv"), items.label.to_numpy()
    counts = sparse.load_npz(folder / "X.npz").toarray()
    features = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    train, valid, test = (np.flatnonzero(items.split == s) for s in ("train", "valid", "test"))
    item, y = answers["item"].to_numpy(), answers.answer.to_numpy()
    X = features[item]
    votes = pd.crosstab(item, y)
    majority = (votes + np.random.default_rng(0).random(votes.shape) / 2).idxmax(axis=1)

    def ours(alpha, corruption, correction="forward", seed=None, **extra):
        model = tr.NoiseCorrectedClassifier(corruption, correction, alpha, random_state=seed)
        return model.fit(X, y, groups=item, **extra)

    def peer(alpha, **known):  # Its own folds would split the answers about one item.
        folds = {"groups": item, "cv": StratifiedGroupKFold(5), "method": "predict_proba"}
        held_out = cross_val_predict(logistic(alpha), X, y, **folds)
        return cleanlab(X, y, alpha, pred_probs=held_out, **known)

    methods = {
        "logistic regression, clean labels": lambda a: logistic(a).fit(
            features[train], truth[train]
        ),
        "logistic regression": lambda a: logistic(a).fit(X, y),
        "logistic regression, majority vote": lambda a: logistic(a).fit(
            features[votes.index], majority
        ),
        "known: forward": partial(ours, corruption=noise),
        "known: backward": partial(ours, corruption=noise, correction="backward"),
        "known: cleanlab": partial(peer, noise_matrix=noise.matrix.copy()),
        "unknown: forward": partial(ours, corruption="estimate"),
        "unknown: forward, by worker": partial(ours, corruption="estimate", sources=answers.worker),
        "unknown: cleanlab": peer,
    }
    matrices = {"unknown: forward": "corruption_", "unknown: cleanlab": "noise_matrix"}

    def accuracy(model, rows):
        return np.mean(model.predict(features[rows]) == truth[rows])

    def tuned(fit):
        models = {alpha: fit(alpha) for alpha in (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)}
        return max(models.items(), key=lambda pair: accuracy(pair[1], valid))

    if fold_seeds:
        print_row("LabelMe, other folds", "mean on test", "standard deviation", header=True)
        for method in ("unknown: forward", "unknown: forward, by worker"):
            fits = (partial(methods[method], seed=seed) for seed in fold_seeds)
            scores = [accuracy(tuned(fit)[1], test) for fit in fits]
            print_row(method, f"{np.mean(scores):.4f}", f"{np.std(scores, ddof=1):.4f}")
        return
    print_row("LabelMe", "alpha", "validation", "test", "matrix error", header=True)
    for method, fit in methods.items():
        alpha, model = tuned(fit)
        scores = [f"{accuracy(model, rows):.3f}" for rows in (valid, test)]
        matrix = getattr(model, matrices[method]) if method in matrices else None
        print_row(
            method, alpha, *scores, "" if matrix is None else f"{distance(matrix, noise):.3f}"
        )


def folds(data):
    """An estimate depends on how its folds are dealt, so one deal cannot judge a change."""
    labelme(data, range(100, 120))


def regrets(noise):
    """Guess the likelier of two classes by the corrected loss, over many draws of the labels."""
    corrected, rng = tr.corrected_loss(tr.Loss.zero_one(2), noise).matrix, np.random.default_rng(0)

    def pair(gap):
        return np.array([[1 + gap, 1 - gap], [1 - gap, 1 + gap]]) / 2

    def worst(gap, n):
        guesses = (rng.multinomial(n, noise @ p, 100_000) @ corrected.T for p in pair(gap).T)
        return max(gap * np.mean(g.argmin(axis=1) != best) for best, g in enumerate(guesses))

    print_row("n", "lower bound", "at its pair", "at the worst pair", "upper bound", header=True)
    for n in (10, 100, 1000, 10_000, 100_000):
        gap = 1 / (2 * tr.contraction(noise) * n)
        lower = tr.labels.regret_lower_bound(noise, n, experiment=pair(gap))
        hardest = max(worst(c / n**0.5, n) for c in np.linspace(0.25, 3, 12))
        print_row(f"{n:,}", lower, worst(gap, n), hardest, tr.labels.regret_upper_bound(noise, n))


def failure_rates(noise, n=200, beta=0.2):
    """The exact chance that a bound fails, at the worst of some Bernoulli losses."""
    risks, counts, bayes = np.linspace(0.01, 0.99, 99), np.arange(n + 1), tr.pacbayes
    annealed = np.array([bayes.annealed_risk([[0, 1]], [1 - r, r], [1], beta=beta) for r in risks])

    def rate(limits, truth, chance, m):  # The least of m binomial counts has a known law.
        law = -np.diff(stats.binom.sf(np.arange(-1, n + 1), n, chance[:, None]) ** m)
        return (law * (np.array(limits) < truth[:, None])).sum(axis=1).max()

    checks = (
        (bayes.kl_bound, risks),
        (bayes.bounded_loss_bound, risks),
        (partial(bayes.annealed_bound, beta=beta), annealed),
    )
    print_row("δ", "hypotheses", "kl", "bounded loss", "annealed", "certificate", header=True)
    for delta, m in itertools.product((0.5, 0.05), (1, 100)):
        rates = [
            rate([bound(c / n, kl=np.log(m), n=n, delta=delta) for c in counts], truth, risks, m)
            for bound, truth in checks
        ]
        # The chosen hypothesis says 0 throughout, and c of its observed labels disagree.
        chosen = {"delta": delta, "posterior": np.eye(m)[0]}
        limits = [
            bayes.certify(np.arange(n) < c, np.zeros((n, m), int), noise, **chosen).bound
            for c in counts
        ]
        print_row(delta, m, *rates, rate(limits, risks, noise.matrix[1] @ [1 - risks, risks], m))


def bounds(data):
    regrets(tr.channels.binary_flips(0.1, 0.3))
    failure_rates(tr.channels.symmetric(2, 0.2))


if __name__ == "__main__":
    every = digits, reliability, boosting, forest, reviews, scale, speed, labelme, folds, bounds
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    warnings.filterwarnings("ignore", "When X and pred_probs are both provided")
    print_machine("scikit-learn", "cleanlab")
    for part in arguments.parts or parts:
        parts[part](arguments.data)
