"""Learning from noisy labels, beside logistic regression and cleanlab's CleanLearning.

    python benchmarks/noisy_labels.py [PART ...] [--data FOLDER]

Without --data, the parts that need real data are left out.
"""

import argparse
import inspect
import itertools
import time
import warnings
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import print_machine, print_row
from _tables import CLASSIFICATION, halves
from mcf_data import DOMAINS, standard_split
from scipy import sparse, stats
from sklearn import datasets
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    cross_val_predict,
    train_test_split,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, TargetEncoder
from sklearn.utils import all_estimators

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
    X, y = datasets.load_digits(return_X_y=True)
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


def flips(k):
    return tr.channels.pair_flips(k, 0.3) if k > 2 else tr.channels.binary_flips(0.1, 0.3)


def defaults(data):
    """Raw data with known flips. The best fixed penalty is chosen on the test labels themselves."""
    if not data:
        return
    grid, rows = 10.0 ** np.arange(-2, 9), []
    print_row("data", "default", "best fixed", "plain", "time / one fit", "/ plain", header=True)
    for name, load in CLASSIFICATION.items():
        table, runs = load(data), []
        for seed in range(5 if len(table[1]) < 1000 else 1):
            X, X_test, y, y_test = halves(*table, seed)
            noise = flips(y.max() + 1)
            noisy, ours = noise.sample(y, rng=seed), partial(tr.NoiseCorrectedClassifier, noise)
            fixed = (ours(alpha=alpha, tol=1e-4, max_iter=200) for alpha in grid)
            fits = [costed(model, X, noisy) for model in (ours(), LogisticRegression(), *fixed)]
            once = costed(ours(alpha=fits[0][0].alpha_), X, noisy)[1]
            scores = [np.mean(model.predict(X_test) == y_test) for model, _ in fits]
            runs.append([fits[0][1] / once, fits[0][1] / fits[1][1], *scores])
        per_fit, per_plain, default, plain, *fixed = np.mean(runs, axis=0)
        rows.append([default, max(fixed), plain, per_fit, per_plain])
        print_row(name, *rows[-1])
    print_row("mean", *np.mean(rows, axis=0))


def costed(model, X, y):
    """The fitted model, and the CPU seconds that it took."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y), time.process_time() - start


def classifiers():
    """scikit-learn's that have predict_proba, with smaller ensembles, and wrappers around them."""
    small = {"n_estimators": 15, "random_state": 0}
    special = {
        "HistGradientBoostingClassifier": {"max_iter": 15},
        "MLPClassifier": {"hidden_layer_sizes": 8, "solver": "lbfgs", "max_iter": 50},
        "LogisticRegressionCV": {"Cs": 3, "cv": 2},
        "GaussianProcessClassifier": {"optimizer": None},
        "RadiusNeighborsClassifier": {"radius": 4, "outlier_label": "most_frequent"},
        "SGDClassifier": {"loss": "log_loss"},
        "SVC": {"probability": True},
        "NuSVC": {"probability": True},
    }
    for name, kind in all_estimators("classifier"):
        names = inspect.signature(kind).parameters
        if ("estimator" in names or "estimators" in names) and "n_estimators" not in names:
            continue
        model = kind(**{key: small[key] for key in small if key in names}, **special.get(name, {}))
        if name in ("CategoricalNB", "ComplementNB", "MultinomialNB"):  # They take counts.
            model = make_pipeline(KBinsDiscretizer(encode="ordinal", strategy="uniform"), model)
        if hasattr(model, "predict_proba"):
            yield name, model
    linear, rounded = LogisticRegression(), FunctionTransformer(np.round)
    selecting = make_pipeline(SelectKBest(k=3), linear)
    pair = [("linear", linear), ("neighbours", KNeighborsClassifier())]
    yield "SelectKBest", selecting
    yield "TargetEncoder", make_pipeline(rounded, TargetEncoder(cv=2), linear)
    yield "DeficiencyEncoder", make_pipeline(rounded, tr.DeficiencyEncoder(), linear)
    yield "CalibratedClassifierCV", CalibratedClassifierCV(selecting, cv=2)
    yield "GridSearchCV", GridSearchCV(selecting, {"selectkbest__k": [2, 4]}, cv=2)
    yield "OneVsRestClassifier", OneVsRestClassifier(linear)
    yield "VotingClassifier", VotingClassifier(pair, voting="soft")
    yield "StackingClassifier", StackingClassifier(pair, cv=2)


def learners(data):
    """Points gained by correcting 400 labels. Symmetric flips leave least to gain."""
    kinds = tr.channels.symmetric(2, 0.2), tr.channels.binary_flips(0.1, 0.3)
    shape = {"n_features": 6, "n_informative": 3, "n_redundant": 0, "class_sep": 1.5, "flip_y": 0}
    print_row("learner", "symmetric", "lopsided", "time / uncorrected", "ways", header=True)
    with warnings.catch_warnings(action="ignore"):
        for name, learner in classifiers():
            gains, costs, ways = defaultdict(list), [], Counter()
            for noise, seed in itertools.product(kinds, range(3)):
                X, y = datasets.make_classification(1400, **shape, random_state=seed)
                train = X[:400], noise.sample(y[:400], rng=seed)
                plain, base = costed(clone(learner), *train)
                model, cost = costed(tr.NoiseCorrectedClassifier(noise, estimator=learner), *train)
                gains[id(noise)].append(
                    model.score(X[400:], y[400:]) - plain.score(X[400:], y[400:])
                )
                costs.append(cost / base)
                ways[model.correction_] += 1
            means = (f"{100 * np.mean(values):+.1f}" for values in gains.values())
            print_row(name, *means, round(np.median(costs)), dict(ways))


def clean(data):
    """What "estimate" finds in labels that have no noise, and what that costs."""
    rng = np.random.default_rng(0)
    y, moved = rng.integers(2, size=6000), rng.random(6000) < 0.25
    jitter = rng.normal(size=(6000, 2))
    tables = {
        "moved clusters": (np.c_[6 * (y ^ moved), 7 * moved] + jitter, y),
        "exclusive or": (6 * np.c_[y ^ (jitter[::-1, 0] > 0), jitter[::-1, 0] > 0] + jitter, y),
        "moons": datasets.make_moons(1000, noise=0.15, random_state=0),
        "circles": datasets.make_circles(1000, noise=0.08, factor=0.5, random_state=0),
        "a sphere": datasets.make_hastie_10_2(3000, random_state=0),
    }
    for name in ("iris", "wine", "breast cancer", "digits", "digits, lopsided", "MNIST"):
        if data or name != "MNIST":
            tables[name] = CLASSIFICATION[name](data)
    tables["overlap: normal"] = np.c_[jitter[:, 0] + moved, jitter[:, 1]], moved
    X = rng.normal(size=(6000, 8))
    odds = np.tanh(2 * X[:, 0]) + 0.7 * X[:, 1] * X[:, 2] + 0.5 * np.abs(X[:, 3]) - 1.4
    tables["overlap: a plateau"] = X, rng.logistic(size=6000) < odds
    if data:
        tables["overlap: solar flares"] = CLASSIFICATION["solar flares"](data)
    print_row("clean labels", "largest flip rate", "points gained", header=True)
    for name, (X, y) in tables.items():
        rates, gains = [], []
        for seed in range(1 if X.size > 50_000 else 3):
            train, test, y_train, y_test = halves(X, y.astype(int), seed)
            with warnings.catch_warnings(action="ignore", category=tr.AccuracyWarning):
                fits = [
                    tr.NoiseCorrectedClassifier(T).fit(train, y_train) for T in ("estimate", None)
                ]
            rates.append(1 - fits[0].corruption_.matrix.diagonal().min())
            gains.append(fits[0].score(test, y_test) - fits[1].score(test, y_test))
        print_row(name, f"{max(rates):.3f}", f"{100 * np.mean(gains):+.1f}")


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
    print_row(type(learner).__name__, "mean", "least", header=True)
    for method, values in accuracies.items():
        print_row(method, f"{np.mean(values):.3f}", f"{min(values):.3f}")


def boosting(data):
    any_learner(HistGradientBoostingClassifier(learning_rate=0.2, max_iter=30, max_depth=4))


def forest(data):
    any_learner(RandomForestClassifier(random_state=0))


def reviews(data):
    """Unknown noise on tf-idf text, where the best penalty shrinks the scores heavily."""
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


def labelme(data):
    """One row for each answer. The peers pick their penalty on 500 clean images, and we do not."""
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

    def ours(*arguments, sources=None, **options):
        model = tr.NoiseCorrectedClassifier(*arguments, **options)
        return model.fit(X, y, groups=item, sources=sources)

    def peer(alpha, **known):  # Its own folds would split the answers about one item.
        folds = {"groups": item, "cv": StratifiedGroupKFold(5), "method": "predict_proba"}
        held_out = cross_val_predict(logistic(alpha), X, y, **folds)
        return cleanlab(X, y, alpha, pred_probs=held_out, **known)

    def accuracy(model, rows):
        return np.mean(model.predict(features[rows]) == truth[rows])

    def tuned(fit):
        models = map(fit, (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001))
        return max(models, key=lambda model: accuracy(model, valid))

    trees = RandomForestClassifier(50, random_state=0)
    methods = {
        "logistic regression, clean labels": lambda: tuned(
            lambda a: logistic(a).fit(features[train], truth[train])
        ),
        "logistic regression": lambda: tuned(lambda a: logistic(a).fit(X, y)),
        "logistic regression, majority vote": lambda: tuned(
            lambda a: logistic(a).fit(features[votes.index], majority)
        ),
        "known: forward": partial(ours, noise),
        "known: backward": partial(ours, noise, "backward"),
        "known: cleanlab": partial(tuned, partial(peer, noise_matrix=noise.matrix.copy())),
        "unknown: forward": partial(ours, "estimate"),
        "unknown: forward, by worker": partial(ours, "estimate", sources=answers.worker),
        "unknown: cleanlab": partial(tuned, peer),
        "forest": lambda: clone(trees).fit(X, y),
        "known: forest": partial(ours, noise, estimator=trees),
    }
    print_row("LabelMe", "accuracy", "way", "CPU seconds", header=True)
    for method, fit in methods.items():
        start, model = time.process_time(), fit()
        way = getattr(model, "correction_", "")
        print_row(method, f"{accuracy(model, test):.3f}", way, time.process_time() - start)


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
    every = defaults, learners, clean, digits, boosting, forest, reviews, labelme, bounds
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
