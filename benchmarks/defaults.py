"""Each estimator with no options, beside the best fixed setting of a grid and a plain linear model.

    python benchmarks/defaults.py [mcf] [mean] [regressor] [search] --data DATA

Half of each data set is for testing. Sets of under 1,000 rows are split five times. The best fixed
setting is picked by its test score, which flatters it. Fitting times are CPU time over that of
the estimator at the best fixed setting; for the mean classifier they include the predictions,
which are all its work when it does not search.
"""

import time
import warnings

import numpy as np
from _harness import print_row
from _tables import CLASSIFICATION, halves
from mcf_data import run
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import euclidean_distances

import transitions as tr
from transitions.mcf import Blankout

RATES, ALPHAS = (0, 0.3, 0.7), (0.01, 1, 100)


def measured(model, splits):
    """The mean test score in per cent, and the CPU seconds."""
    start = time.process_time()
    scores = [clone(model).fit(X, y).score(X_test, y_test) for X, X_test, y, y_test in splits]
    return 100 * np.mean(scores), time.process_time() - start


def table(title, default, grid, plain, sets):
    print_row(title, "Default", "Best fixed", "Plain", "Time ratio", header=True)
    gaps = []
    for name, (X, y) in sets:
        splits = [halves(X, y, seed) for seed in range(5 if len(y) < 1000 else 1)]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            best = max(grid(X, y), key=lambda model: measured(rough(model), splits)[0])
            fixed, simple = measured(best, splits), measured(plain, splits)
        own = measured(default, splits)
        gaps.append(fixed[0] - own[0])
        print_row(name, own[0], fixed[0], simple[0], own[1] / fixed[1])
    near = sum(gap <= 3 for gap in gaps)
    print(f"\nWithin 3 points on {near} of {len(gaps)}, and at worst {max(gaps):.1f} behind.")


def rough(model):
    """The same setting with a loose tolerance, which is enough to rank it."""
    return clone(model).set_params(tol=1e-4, max_iter=200) if hasattr(model, "tol") else model


def loaded(options):
    return ((name, load(options.data)) for name, load in CLASSIFICATION.items())


def mcf_grid(X, y):
    return [
        tr.MCFClassifier(noise=Blankout(q), alpha=alpha, bound=bound, max_iter=500)
        for q in RATES
        for alpha in ALPHAS
        for bound in ("multinomial", "pairwise")[: 2 if q and y.max() > 1 else 1]
    ]


def mcf(options):
    plain = LogisticRegression(max_iter=1000)
    table("MCFClassifier", tr.MCFClassifier(), mcf_grid, plain, loaded(options))


def search(options):
    """Without the four wide sets of many classes, on which the full grid takes minutes each."""
    sets = [(name, (X, y)) for name, (X, y) in loaded(options) if X.shape[1] < 100 or y.max() == 1]
    plain = LogisticRegression(max_iter=1000)
    table("MCFClassifierCV", tr.MCFClassifierCV(), mcf_grid, plain, sets)


def mean(options):
    def grid(X, y):
        median = np.median(euclidean_distances(X[:200], squared=True))
        return [
            tr.MeanClassifier(gamma=2.0**octave / median, class_weight=class_weight)
            for octave in range(-2, 11, 2)
            for class_weight in (None, "balanced")
        ]

    plain = LogisticRegression(max_iter=1000)
    table("MeanClassifier", tr.MeanClassifier(), grid, plain, loaded(options))


def regressor(options):
    """R² in per cent: of the diabetes target, and of each class's indicator in the other sets."""

    def grid(X, y):
        return [tr.MCFRegressor(Blankout(q), alpha) for q in RATES for alpha in ALPHAS]

    sets = [("diabetes", load_diabetes(return_X_y=True, scaled=False))]
    sets += [(name, (X, np.eye(y.max() + 1)[y])) for name, (X, y) in loaded(options)]
    table("MCFRegressor", tr.MCFRegressor(), grid, Ridge(), sets)


if __name__ == "__main__":
    run({"mcf": mcf, "mean": mean, "regressor": regressor, "search": search}, __doc__)
