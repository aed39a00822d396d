"""The data sets and the command line of the marginalized-corruption benchmarks."""

import argparse
import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
from _harness import print_machine
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from sklearn.cluster import KMeans

DOMAINS = ("books", "dvd", "electronics", "kitchen")
WORDS, PATCH = 200, 6


def run(parts, description):
    """Run the parts named on the command line, or all of them."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("TRANSITIONS_DATA", default))
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    print_machine("scikit-learn")
    for name in options.parts or parts:
        parts[name](options)


def counts(folder, name):
    """The word counts and the table of labels of an Amazon domain, or of "newsgroups"."""
    prefix = f"amazon/{name}_" if name in DOMAINS else "newsgroups20/"
    X = sparse.csr_array(sparse.load_npz(folder / f"{prefix}X.npz"), dtype=float)
    return X, pd.read_csv(folder / f"{prefix}labels.csv")


def split(X, labels, test):
    """Training and test pairs (X, y)."""
    y, test = labels["label"].to_numpy(), np.asarray(test)
    return (X[~test], y[~test]), (X[test], y[test])


def standard_split(folder, name):
    X, labels = counts(folder, name)
    return split(X, labels, labels["split"] == "test")


def _idx(path, header):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def _patches(images):
    """Every patch of every image as a row, normalised for brightness and contrast."""
    patches = sliding_window_view(images, (PATCH, PATCH), axis=(1, 2))
    patches = patches.reshape(-1, PATCH**2).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    return patches / np.sqrt(patches.var(axis=1, keepdims=True) + 10)


def _pyramid(images, vocabulary):
    """Counts of visual words in the whole image and in each quarter."""
    side = images.shape[1] - PATCH + 1
    half = np.arange(side) >= side / 2
    quarter = (2 * half[:, None] + half).ravel()
    words = vocabulary.predict(_patches(images)).reshape(len(images), -1)
    columns = np.hstack([words, (1 + quarter) * WORDS + words])
    return np.array([np.bincount(row, minlength=5 * WORDS) for row in columns], dtype=float)


def fashion_words(folder, n_train):
    """Spatial-pyramid features of the first training images, and of all the test images."""
    pairs, vocabulary = [], None
    for name, n in (("train", n_train), ("t10k", 10_000)):
        images = _idx(folder / f"{name}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:n]
        if vocabulary is None:
            sample = np.random.default_rng(0).choice(_patches(images[:1000]), 50_000, False)
            vocabulary = KMeans(WORDS, max_iter=30, random_state=0).fit(sample)
        X = np.vstack([_pyramid(batch, vocabulary) for batch in np.array_split(images, 20)])
        pairs.append((X, _idx(folder / f"{name}-labels-idx1-ubyte.gz", 8)[:n]))
    return pairs
