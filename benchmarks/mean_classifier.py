"""The mean classifier: its immunity to label noise, its accuracy, herding, and its cost.

python benchmarks/mean_classifier.py [PART ...] [--data FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from _harness import isolated, print_machine, print_row, timed
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import transitions as tr

TRIALS = 125


def flipped(y, rho, rng):
    return np.where(rng.random(len(y)) < rho, -y, y)


def hinge(X, y):
    """The exact minimiser of the hinge loss, by a linear program over the distinct rows y·x."""
    Z, counts = np.unique(X * y[:, None], axis=0, return_counts=True)
    bounds = [(None, None)] * 2 + [(0, None)] * len(Z)
    margins = -np.hstack([Z, np.eye(len(Z))])
    return linprog([0, 0, *counts], margins, -np.ones(len(Z)), bounds=bounds).x[:2]


def logistic(X, y):
    model = LogisticRegression(C=1e9, fit_intercept=False, solver="newton-cholesky")
    return model.fit(X, y).coef_[0]


def mean(X, y):
    return tr.MeanClassifier("linear").fit(X, y).coef_[0]


def whitened(X, y):
    """The mean classifier on rows scaled to unit second moments, which needs no labels."""
    W = np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X)))
    return mean(X @ W.T, y) @ W


def linear_table(draw, rates):
    """``draw`` gives clean rows of the positive class. Errors are on 10,000 fresh ones."""
    rng = np.random.default_rng(0)
    fits = {"Hinge": hinge, "Logistic": logistic, "Mean": mean, "Mean, whitened": whitened}
    print_row("Noise", *fits, header=True)
    for rho in rates:
        errors = []
        for _ in range(TRIALS):
            y = rng.choice([-1, 1], 800)  # Mirroring rows changes no fit through the origin.
            X, noisy, test = draw(800, rng) * y[:, None], flipped(y, rho, rng), draw(10_000, rng)
            errors.append([np.mean(test @ fit(X, noisy) <= 0) for fit in fits.values()])
        print_row(rho, *(f"{error:.3f}" for error in np.mean(errors, axis=0)))


def servedio(_):
    atoms = np.array([[60, 0], [1, 5], [1, -1], [1, -1]]) / 60
    rates = (0, 0.1, 0.2, 0.3, 0.4, 0.49)
    linear_table(lambda n, rng: atoms[rng.integers(4, size=n)], rates)


def correlated(_):
    def draw(n, rng):
        return rng.multivariate_normal([0.5, 0], [[1, 0.98], [0.98, 1]], n)

    linear_table(draw, (0, 0.2))


def load_mnist(folder):
    with np.load(folder / "mnist_mcf_demo" / "mnist.npz") as file:
        return file["X_train"] / 255, file["y_train"], file["X_test"] / 255, file["y_test"]


def mnist(folder):
    X, y, X_test, y_test = load_mnist(folder)
    columns = ("Accuracy", "Fit (s)", "Predict (s)")
    print_row("Noise", "Model", "gamma", *columns, header=True)
    for rho in (0, 0.2, 0.4, 0.6):
        noisy = tr.channels.symmetric(10, rho).sample(y, rng=0)
        models = {
            "Mean": tr.MeanClassifier(),
            "SVC": SVC(),
        }
        for name, model in models.items():
            fit, _ = timed(lambda: model.fit(X, noisy), budget=0.2)  # noqa: B023
            predict, accuracy = timed(lambda: model.score(X_test, y_test), budget=0.2)  # noqa: B023
            gamma = getattr(model, "gamma_", 1 / (X.shape[1] * X.var()))
            print_row(f"{rho:.0%}", name, gamma, f"{accuracy:.3f}", fit, predict)


def herding(folder):
    X, y, X_test, y_test = load_mnist(folder)
    n, size = len(X), len(X) // 10
    columns = ("Herded error", "Random error (least)", "Herded accuracy", "Random accuracy (best)")
    print_row("gamma", "Norm", *columns, "Certain", header=True)
    for gamma in ("loo", 0.2, 0.05):
        model = tr.MeanClassifier(gamma=gamma, class_weight=None).fit(X, y)
        herd = model.compress(size=size)
        gram = rbf_kernel(X, gamma=model.gamma_) * (y[:, None] == y)
        errors, accuracies = [], []
        for seed in range(20):
            kept = np.random.default_rng(seed).choice(n, size, replace=False)
            change = np.bincount(kept, minlength=n) / size - 1 / n
            errors.append(np.sqrt(change @ gram @ change))
            random = tr.MeanClassifier(gamma=model.gamma_).fit(X[kept], y[kept])
            accuracies.append(random.score(X_test, y_test))
        print_row(
            model.gamma_,
            f"{herd.norm:.4f}",
            f"{herd.error:.5f}",
            f"{np.mean(errors):.5f} ({min(errors):.5f})",
            f"{herd.model.score(X_test, y_test):.3f}",
            f"{np.mean(accuracies):.3f} ({max(accuracies):.3f})",
            f"{herd.certain(X_test).mean():.0%}",
        )


def bare_products(X, y, X_test, gamma, side=1024):
    """The same scores from numpy alone, in place and with no checks."""
    norms, scores = np.einsum("ij,ij->i", X, X), np.zeros(len(X_test))
    for i in range(0, len(X_test), side):
        rows = X_test[i : i + side]
        own = np.einsum("ij,ij->i", rows, rows)[:, None]
        for j in range(0, len(X), side):
            K = (2 * rows) @ X[j : j + side].T
            K -= own
            K -= norms[j : j + side]
            K *= gamma
            scores[i : i + side] += np.exp(K, out=K) @ y[j : j + side]
    return scores / len(X)


def library_products(X, y, X_test, gamma, side=1024):
    def scores(rows):
        blocks = (slice(j, j + side) for j in range(0, len(X), side))
        return sum(rbf_kernel(rows, X[block], gamma) @ y[block] for block in blocks)

    starts = range(0, len(X_test), side)
    return np.concatenate([scores(X_test[i : i + side]) for i in starts]) / len(X)


def estimator(X, y, X_test, gamma):
    return tr.MeanClassifier(gamma=gamma).fit(X, y).decision_function(X_test)


def run_large(function):
    rng = np.random.default_rng(0)
    X, X_test = rng.normal(size=(100_000, 50)), rng.normal(size=(10_000, 50))
    y = np.sign(X[:, 0])
    function(X[:100], y[:100], X_test[:100], 0.02)  # Imports are not part of the cost.
    return timed(lambda: function(X, y, X_test, 0.02))


def large(_):
    print_row("100,000 × 10,000", "Seconds", "Ratio", "Peak MiB", header=True)
    ways = {
        "Blocks in numpy, in place": bare_products,
        "Blocks of `rbf_kernel`": library_products,
        "`MeanClassifier`, fit and score": estimator,
    }
    results = {name: isolated(run_large, function) for name, function in ways.items()}
    (bare, expected), _ = next(iter(results.values()))
    for name, ((seconds, scores), peak) in results.items():
        np.testing.assert_allclose(scores, expected, atol=1e-12)
        print_row(name, seconds, f"{seconds / bare:.2f}", round(peak))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (servedio, correlated, mnist, herding, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder that holds mnist_mcf_demo")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    print_machine("scikit-learn")
    for name in arguments.parts or parts:
        if name in ("mnist", "herding") and arguments.data is None:
            print(f"\n{name} needs --data.")
        else:
            parts[name](arguments.data)
