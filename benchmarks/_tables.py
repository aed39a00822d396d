"""Data sets for judging defaults: raw as they come, and small enough to fit many times."""

import numpy as np
import pandas as pd
from mcf_data import counts
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split


def _bundled(name):
    return lambda folder: getattr(datasets, f"load_{name}")(return_X_y=True)


def _mixed(load):
    """The same table, with each column in a unit of its own between 0.001 and 1,000."""

    def mixed(folder):
        X, y = load(folder)
        return X * 10 ** np.random.default_rng(0).uniform(-3, 3, X.shape[1]), y

    return mixed


def _lopsided(load):
    """The same table, where the classes keep from all down to a tenth of their rows."""

    def lopsided(folder):
        X, y = load(folder)
        kept = np.random.default_rng(0).random(len(y)) < 0.1 ** (y / y.max())
        return X[kept], y[kept]

    return lopsided


def _mnist(folder):
    pixels = np.load(folder / "mnist_mcf_demo/mnist.npz")
    return pixels["X_train"][:2000].astype(float), pixels["y_train"][:2000].ravel()


def _words(name, *, tfidf=False, classes=20):
    """Up to 2,000 texts, with the words that at least three of them use."""

    def words(folder):
        X, labels = counts(folder, name)
        y = labels["label"].to_numpy()
        rows = np.random.default_rng(0).permutation(np.flatnonzero(y < classes))[:2000]
        X = X[rows][:, X[rows].count_nonzero(axis=0) >= 3]
        return sparse.csr_array(TfidfTransformer().fit_transform(X)) if tfidf else X, y[rows]

    return words


def _labelme(folder):
    X, labels = sparse.load_npz(folder / "labelme/X.npz"), folder / "labelme/labels.csv"
    rows = np.random.default_rng(0).permutation(X.shape[0])[:1200]
    return X.toarray()[rows].astype(float), pd.read_csv(labels)["label"].to_numpy()[rows]


def _flares(folder):
    table = pd.read_csv(folder / "solar_flares/c1.csv").select_dtypes("number")
    return table.drop(columns="y").to_numpy(), table["y"].to_numpy()


CLASSIFICATION = {
    "iris": _bundled("iris"),
    "wine": _bundled("wine"),
    "breast cancer": _bundled("breast_cancer"),
    "digits": _bundled("digits"),
    "digits, mixed units": _mixed(_bundled("digits")),
    "digits, lopsided": _lopsided(_bundled("digits")),
    "solar flares": _flares,
    "MNIST": _mnist,
    "LabelMe": _labelme,
    "books, counts": _words("books"),
    "kitchen, tf-idf": _words("kitchen", tfidf=True),
    "DVD, lopsided tf-idf": _lopsided(_words("dvd", tfidf=True)),
    "newsgroups, counts": _words("newsgroups", classes=8),
    "newsgroups, tf-idf": _words("newsgroups", tfidf=True, classes=8),
}


def halves(X, y, seed=0):
    """X, X_test, y, y_test. Classes are split evenly, and real targets at random."""
    strata = y if y.dtype.kind in "iu" else None
    return train_test_split(X, y, test_size=0.5, random_state=seed, stratify=strata)
