"""Time and memory of marginalized corrupted features, beside plain logistic regression.

Finding how many steps each solver needs takes longer than timing them. To keep those counts
between runs, set TRANSITIONS_CACHE to a folder.
"""

import bisect
import os
import tracemalloc
import warnings
from functools import partial

import numpy as np
from _harness import print_row, timed
from joblib import Memory
from mcf_data import DOMAINS, counts, run, split, standard_split
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

from transitions.mcf import (
    Blankout,
    Gaussian,
    Laplace,
    MCFClassifier,
    Poisson,
    corrupt,
    expected_loss,
)
from transitions.mcf._objectives import objective

ALPHA, GAP = 5.0, 1e-4
NOISES = {
    "blankout": Blankout(0.7),
    "Poisson": Poisson(),
    "Gaussian": Gaussian(0.1),
    "Laplace": Laplace(0.1),
}
PEERS = ("lbfgs", "newton-cg")
SETS = (*DOMAINS, "newsgroups")
cached = Memory(os.environ.get("TRANSITIONS_CACHE"), verbose=0).cache
Fixed = partial(MCFClassifier, alpha=ALPHA, bound="multinomial")  # It searches for nothing.


def plain_objective(X, y, theta):
    """The penalised logistic loss and its gradient, as one would write them by hand."""
    W = theta[:-1]
    scores = X @ W + theta[-1]
    if W.shape[1] == 1:
        value = np.logaddexp(0, scores).sum() - y @ scores[:, 0]
        residuals = expit(scores) - y[:, None]
    else:
        scores -= scores.max(axis=1, keepdims=True)
        residuals, truth = np.exp(scores), (np.arange(len(y)), y)
        totals = residuals.sum(axis=1, keepdims=True)
        value = np.log(totals).sum() - scores[truth].sum()
        residuals /= totals
        residuals[truth] -= 1
    gradient = np.vstack([X.T @ residuals + 2 * ALPHA * W, residuals.sum(axis=0)])
    return value + ALPHA * np.vdot(W, W), gradient


def gradient(options):
    print_row("Objective and gradient", "plain, ms", *(f"{n}, ratio" for n in NOISES), header=True)
    for name in SETS:
        (X, y), _ = standard_split(options.data, name)
        K = len(set(y))
        theta = np.random.default_rng(0).normal(0, 0.02, (X.shape[1] + 1, 1 if K == 2 else K))
        functions = [partial(plain_objective, X, y)]
        for noise in NOISES.values():
            functions.append(objective("logistic", X, y, K, noise, np.ones(len(y))))
            functions[-1].alpha = ALPHA
        rounds = [[timed(partial(f, theta), budget=0.05)[0] for f in functions] for _ in range(5)]
        plain, *ours = np.median(rounds, axis=0)
        print_row(name, 1000 * plain, *(seconds / plain for seconds in ours))


def fitted(method, train, steps):
    if method in PEERS:
        model = LogisticRegression(C=1 / (2 * ALPHA), solver=method, tol=0, max_iter=steps)
    else:
        model = Fixed(noise=NOISES[method], tol=0, max_iter=steps)
    return model.fit(*train)


def value(method, train, model):
    loss = expected_loss(
        *train, model.coef_, model.intercept_, noise=NOISES.get(method, Blankout(0))
    )
    return loss + ALPHA * np.vdot(model.coef_, model.coef_)


@cached
def minimum(noise, train):
    model = Fixed(noise=NOISES.get(noise, Blankout(0))).fit(*train)
    return value(noise, train, model)


def gap(method, train, model):
    return value(method, train, model) / minimum(method if method in NOISES else None, train) - 1


@cached
def steps_needed(method, train):
    """The fewest steps that close the relative gap to GAP; at most a twelfth more."""

    def enough(steps):
        return gap(method, train, fitted(method, train, steps)) <= GAP

    most = 12
    while not enough(most):
        most *= 2
    candidates = range(most // 2 if most > 12 else 1, most + 1, max(most // 24, 1))
    return candidates[bisect.bisect_left(candidates, True, hi=len(candidates) - 1, key=enough)]


def fit(options):
    methods = (*PEERS, "blankout", "Poisson")
    ratios = (f"{ours} / {peer}" for ours in methods[2:] for peer in PEERS)
    print_row("Fit: seconds (steps)", *methods, *ratios, header=True)
    for name in SETS:
        train, _ = standard_split(options.data, name)
        times, cells = [], []
        for method in methods:
            steps = steps_needed(method, train)
            seconds, model = timed(partial(fitted, method, train, steps), budget=0.4)
            if gap(method, train, model) > GAP:
                raise SystemExit("The cached step counts are out of date: empty the folder.")
            times.append(seconds)
            cells.append(f"{seconds:.3g} ({steps})")
        print_row(name, *cells, *(ours / peer for ours in times[2:] for peer in times[:2]))


def on_copies(n_copies, wrap, X, y):
    copies = corrupt(X, NOISES["blankout"], n_copies=n_copies, rng=0)
    model = LogisticRegression(C=1 / (2 * ALPHA * n_copies), max_iter=1000)
    return wrap(model).fit(copies, np.tile(y, n_copies))


def marginalized(wrap, X, y, **options):
    return wrap(Fixed(noise=NOISES["blankout"], tol=GAP, **options)).fit(X, y)


def time_and_error(learn, folds):
    seconds, wrong = 0, []
    for train, (X, y) in folds:
        spent, model = timed(partial(learn, *train), budget=0)
        seconds += spent
        wrong.extend(model.predict(X) != y)
    return seconds, 100 * np.mean(wrong)


def against_copies(title, folds, forms):
    """Double each form's copies until their error is as low as the best marginalized model's."""
    print_row(title, "form", "test error, %", "seconds", "ratio", header=True)
    results = {
        form: time_and_error(partial(marginalized, wrap), folds) for form, wrap in forms.items()
    }
    ours, target = min(results.values(), key=lambda result: result[1])
    for form, (seconds, error) in results.items():
        print_row("marginalized", form, f"{error:.2f}", seconds, seconds / ours)
    for form, wrap in forms.items():
        for n_copies in 2 ** np.arange(7):
            seconds, error = time_and_error(partial(on_copies, n_copies, wrap), folds)
            print_row(f"M = {n_copies}", form, f"{error:.2f}", seconds, seconds / ours)
            if error <= target:
                break


def explicit(options):
    amazon = [
        split(X, labels, labels["fold"] == fold)
        for X, labels in (counts(options.data, domain) for domain in DOMAINS)
        for fold in range(5)
    ]
    against_copies("Amazon", amazon, {"binary": clone})
    forms = {"multinomial": clone, "one against the rest": OneVsRestClassifier}
    against_copies("20 Newsgroups", [standard_split(options.data, "newsgroups")], forms)


def pairwise(options):
    """The two multiclass bounds, and copies until their error is as low as the pairwise one's."""
    folds = [standard_split(options.data, "newsgroups")]
    ours, target = time_and_error(partial(marginalized, clone, bound="pairwise"), folds)
    print_row("20 Newsgroups", "test error, %", "seconds", "ratio", header=True)
    print_row("pairwise bound", f"{target:.2f}", ours, 1)
    learners = {"multinomial bound": partial(marginalized, clone)}
    learners |= {f"M = {2**i}": partial(on_copies, 2**i, clone) for i in range(7)}
    for name, learn in learners.items():
        seconds, error = time_and_error(learn, folds)
        print_row(name, f"{error:.2f}", seconds, seconds / ours)
        if error <= target:
            break


def peak(model, X, y):
    """The most bytes that a fit holds at once, beyond the data."""
    tracemalloc.start()
    model.fit(X, y)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def memory(options):
    models = {"scikit-learn": LogisticRegression(max_iter=6)}
    models |= {name: Fixed(noise=noise, max_iter=6) for name, noise in NOISES.items()}
    for loss in ("exponential", "quadratic"):
        models[f"blankout, {loss}"] = Fixed(loss, NOISES["blankout"], max_iter=6)
    for name in ("books", "newsgroups"):
        (X, y), _ = standard_split(options.data, name)
        # Poisson copies, since repeated rows would add no new (feature, value) pairs.
        sizes = [(corrupt(X, Poisson(), n_copies=n, rng=0), np.tile(y, n)) for n in (1, 10)]
        titles = (f"{X.nnz:,} non-zeros" for X, _ in sizes)
        print_row(f"Peak MiB, {name}", *titles, "ratio", "bytes per added non-zero", header=True)
        for method, model in models.items():
            small, large = (peak(model, *data) for data in sizes)
            added = (large - small) / (sizes[1][0].nnz - sizes[0][0].nnz)
            print_row(method, small / 2**20, large / 2**20, large / small, added)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # The steps are limited on purpose.
    with threadpool_limits(1):
        run({part.__name__: part for part in (gradient, fit, explicit, pairwise, memory)}, __doc__)
