"""MeanFeatures: its bound, and its accuracy beside Nystroem and random Fourier features.

All share one kernel, whose width the mean classifier chooses on the training rows. The random
methods are averaged over five seeds.

python benchmarks/mean_features.py [PART ...] [--data FOLDER]
"""

from functools import partial

import numpy as np
from _harness import print_row, timed
from mcf_data import run
from mean_classifier import load_mnist
from scipy import linalg
from sklearn.datasets import load_digits
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split

import transitions as tr
from transitions.mean import MeanFeatures

SIZES = 10, 30, 100, 300
RANDOM = {"Nystroem": Nystroem, "Fourier": RBFSampler}


def split_digits():
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, test_size=0.3, random_state=0, stratify=y)
    return X, y, X_test, y_test


def bound(_):
    """The gap ‖w‖ − ‖Pw‖, recomputed from the kernel matrix and the transformed rows."""
    X, y, *_ = split_digits()
    n, K = len(X), rbf_kernel(X, gamma=0.1)
    vectors = linalg.eigh(K)[1] * np.sqrt(n)
    labellings = {
        "worst of 10,000 random signs": np.random.default_rng(0).choice([-1, 1], (n, 10_000)),
        "worst digit against the rest": 2 * np.eye(10)[y] - 1,
        "worst signs of an eigenvector": np.sign(vectors),
        "worst eigenvector": vectors,
    }
    norms = {name: np.sqrt((Y * (K @ Y)).sum(axis=0)) / n for name, Y in labellings.items()}
    print_row("Digits: features", "gap_bound_", *labellings, header=True)
    for size in SIZES:
        model = MeanFeatures(size, gamma=0.1).fit(X)
        F = model.transform(X)
        gaps = (norms[k] - np.linalg.norm(F.T @ Y, axis=0) / n for k, Y in labellings.items())
        print_row(size, f"{model.gap_bound_:.6f}", *(f"{gap.max():.6f}" for gap in gaps))


def accuracies(title, X, y, X_test, y_test):
    def scores(features):
        F, F_test = features.fit_transform(X), features.transform(X_test)
        learners = tr.MeanClassifier("linear"), RidgeClassifierCV(np.logspace(-6, 2, 9))
        return [learner.fit(F, y).score(F_test, y_test) for learner in learners]

    names = [f"{name}: mean / ridge" for name in ("MeanFeatures", *RANDOM)]
    print_row(f"{title}: gamma (full kernel)", "features", *names, header=True)
    for width in ("loo", "scale"):
        full = tr.MeanClassifier(gamma=width, class_weight=None).fit(X, y)
        gamma, name = full.gamma_, f"{width}, {full.gamma_:.3g} ({full.score(X_test, y_test):.3f})"
        for size in SIZES:
            cells = [scores(MeanFeatures(size, gamma=gamma))]
            for kind in RANDOM.values():
                draws = (kind(gamma=gamma, n_components=size, random_state=s) for s in range(5))
                cells.append(np.mean([scores(features) for features in draws], axis=0))
            print_row(name, size, *("{:.3f} / {:.3f}".format(*cell) for cell in cells))


def digits(_):
    accuracies("Digits", *split_digits())


def mnist(options):
    accuracies("MNIST", *load_mnist(options.data))


def speed(options):
    X, _, X_test, _ = load_mnist(options.data)
    makers = {"MeanFeatures": partial(MeanFeatures, 100)}
    makers |= {name: partial(kind, n_components=100) for name, kind in RANDOM.items()}
    print_row("MNIST, 100 features", "fit, s", "transform, s", header=True)
    for name, make in makers.items():
        seconds, model = timed(partial(make(gamma=0.02).fit, X))
        print_row(name, seconds, timed(partial(model.transform, X_test))[0])


if __name__ == "__main__":
    run({part.__name__: part for part in (bound, digits, mnist, speed)}, __doc__)
