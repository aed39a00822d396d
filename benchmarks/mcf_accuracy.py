"""Test errors of marginalized corrupted features, in per cent, beside the published ones.

Every noise level and penalty is chosen by cross-validation on the training rows alone. The
baseline is the same loss without noise, and gets a wider and finer grid of penalties.
"""

from functools import cache, partial

import numpy as np
import pandas as pd
from _harness import print_row
from mcf_data import DOMAINS, counts, fashion_words, run, split, standard_split
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.multiclass import OneVsRestClassifier

from transitions.mcf import Blankout, MCFClassifier, MCFClassifierCV, Poisson, corrupt

LOSSES = ("quadratic", "exponential", "logistic")
ALPHAS = (0.3, 3, 30, 300)
NOISES = {
    "none": [Blankout(0)],
    "Poisson": [Poisson()],
    "blankout": [Blankout(q) for q in (0.3, 0.5, 0.7, 0.9)],
}
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
HOLD_OUT = StratifiedShuffleSplit(1, test_size=0.25, random_state=0)


def penalties(loss, noises):
    if noises is not NOISES["none"]:
        return ALPHAS
    return np.logspace(0, 5, 11) if loss == "quadratic" else np.logspace(-1.5, 3.5, 11)


def tuned(loss, noises, train, **options):
    alphas = penalties(loss, noises)
    search = MCFClassifierCV(loss, noises=noises, alphas=alphas, tol=1e-4, bound="multinomial")
    return search.set_params(progress=False, **options).fit(*train)


def mistakes(model, test):
    """100 for each wrong prediction, so that the mean is in per cent."""
    return 100.0 * (model.predict(test[0]) != test[1])


def gain(baseline, blankout):
    """The mean difference on the same test rows, and its standard error."""
    gains = np.ravel(baseline - blankout)
    return f"{gains.mean():.2f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.2f}"


@cache
def over_folds(folder, domain, loss, name, scoring, shuffle=0):
    """The mistakes on each of a domain's five folds, by a model tuned on the other four."""
    X, labels = counts(folder, domain)
    if shuffle:  # Deal the reviews of each class to the folds anew.
        rng = np.random.default_rng(shuffle)
        labels = labels.assign(fold=labels.groupby("label")["fold"].transform(rng.permutation))
    folds = (split(X, labels, labels["fold"] == fold) for fold in range(5))
    tune = partial(tuned, loss, NOISES[name], cv=FOLDS, scoring=scoring)
    return np.concatenate([mistakes(tune(train), test) for train, test in folds])


def amazon(options):
    published = pd.read_csv(options.data / "mcf_published" / "figure1.csv")
    published = published[published["data"].isin(DOMAINS)]
    published["name"] = published["noise"].where(published["q"] != 0, "none")
    best = 100 * published.groupby(["loss", "name", "data"])["error"].min()
    print_row("Amazon: ours (published)", "loss", *NOISES, header=True)
    for loss in LOSSES:
        for title, domains in (*((d, [d]) for d in DOMAINS), ("**mean**", DOMAINS)):
            cells = []
            for name in NOISES:
                ours = [over_folds(options.data, d, loss, name, "accuracy") for d in domains]
                theirs = [best[loss, name.lower(), d] for d in domains]
                cells.append(f"{np.mean(ours):.1f} ({np.mean(theirs):.1f})")
            print_row(title, loss, *cells)


def amazon_gain(options):
    pair = "none", "blankout"
    columns = "gain", "gains on five new shuffles", "their mean"
    print_row("Amazon, logistic loss, tuned for", *pair, *columns, header=True)

    def wrong(scoring, shuffle):
        errors = partial(
            over_folds, options.data, loss="logistic", scoring=scoring, shuffle=shuffle
        )
        return np.array([[errors(domain, name=name) for domain in DOMAINS] for name in pair])

    for scoring in ("accuracy", "roc_auc"):
        given = wrong(scoring, 0)
        gains = [np.subtract(*wrong(scoring, shuffle)).mean() for shuffle in range(1, 6)]
        again = ", ".join(f"{x:.2f}" for x in gains), f"{np.mean(gains):.2f}"
        print_row(scoring, *(f"{errors.mean():.2f}" for errors in given), gain(*given), *again)


def mnist(options):
    published = pd.read_csv(options.data / "mcf_published" / "figure4_mnist.csv")
    published = 100 * published.set_index(["method", "deleted_percent"])["error"]
    digits = np.load(options.data / "mnist_mcf_demo" / "mnist.npz")
    train = digits["X_train"] / 255, digits["y_train"]
    names = [f"{loss}, {noise}" for loss in LOSSES for noise in ("none", "blankout")]
    print_row("MNIST, deleted: ours (published)", *names, header=True)
    for percent in range(0, 100, 10):
        deletion = Blankout(percent / 100, rescale=False)
        test = corrupt(digits["X_test"] / 255, deletion, rng=1), digits["y_test"]

        def after_deletion(model, X, y, deletion=deletion):
            return model.score(corrupt(X, deletion, n_copies=2, rng=0), np.tile(y, 2))

        cells = []
        for loss in LOSSES:
            for method, noises in ("l2", NOISES["none"]), ("mcf", [deletion]):
                model = tuned(loss, noises, train, cv=HOLD_OUT, scoring=after_deletion)
                theirs = published.get((f"{method}_{loss}", percent))
                theirs = ">50" if theirs is None else f"{theirs:.1f}"
                cells.append(f"{mistakes(model, test).mean():.1f} ({theirs})")
        print_row(f"{percent}%", *cells)


def described(wrong, name, noise, alpha):
    level = f"q = {noise.q}, " if name == "blankout" else ""
    return f"{wrong.mean():.1f} ({level}α = {alpha:.4g})"


def three_by_three(title, train, test):
    wrong = {}
    print_row(title, *LOSSES, header=True)
    for name, noises in NOISES.items():
        cells = []
        for loss in LOSSES:
            model = tuned(loss, noises, train, cv=HOLD_OUT)
            wrong[loss, name] = mistakes(model, test)
            cells.append(described(wrong[loss, name], name, model.noise_, model.alpha_))
        print_row(name, *cells)
    print_row("gain from blankout", *(gain(wrong[l, "none"], wrong[l, "blankout"]) for l in LOSSES))


def newsgroups(options):
    three_by_three("20 Newsgroups", *standard_split(options.data, "newsgroups"))


def one_against_rest(options):
    train, test = standard_split(options.data, "newsgroups")
    print_row("20 Newsgroups, one against the rest", "logistic", header=True)
    for name, noises in NOISES.items():
        grid = {"estimator__noise": noises, "estimator__alpha": penalties("logistic", noises)}
        model = OneVsRestClassifier(MCFClassifier(tol=1e-4))
        search = GridSearchCV(model, grid, cv=HOLD_OUT).fit(*train)
        best = search.best_estimator_.estimator
        print_row(name, described(mistakes(search, test), name, best.noise, best.alpha))


def fashion(options):
    three_by_three("Fashion-MNIST", *fashion_words(options.fashion, n_train=6000))


if __name__ == "__main__":
    parts = amazon, amazon_gain, mnist, newsgroups, one_against_rest, fashion
    run({part.__name__: part for part in parts}, __doc__)
