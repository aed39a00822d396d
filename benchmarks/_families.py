"""Pairs of experiments with n and m outcomes on k parameters, from easy to hard."""

import numpy as np
from _harness import random_pair
from scipy import special, stats


def _located(law, size, k):
    edges = np.r_[-np.inf, np.linspace(-6, 6, size - 1), np.inf][:, None]
    return np.diff(law.cdf(edges - np.linspace(-2, 2, k)), axis=0)


def laplace(n, m, k):
    """A Laplace location family, binned, for a normal one."""
    return _located(stats.laplace, n, k), _located(stats.norm, m, k)


def normal(n, m, k):
    """A normal location family, binned, for a narrower one."""
    return _located(stats.norm(scale=1.2), n, k), _located(stats.norm, m, k)


def binomial(n, m, k):
    chances = np.linspace(0, 1, k)
    return tuple(stats.binom.pmf(np.arange(size)[:, None], size - 1, chances) for size in (n, m))


def peaked(n, m, k):
    """Random columns with most of their mass on a few outcomes."""
    rng = np.random.default_rng(0)
    return tuple(rng.dirichlet(np.full(size, 0.1), k).T.copy() for size in (n, m))


def garbled(n, m, k, concentration=0.1):
    """A random source, and a garbling of it whose columns are Dirichlet."""
    E = random_pair(n, m, k)[0]
    return E, np.random.default_rng(1).dirichlet(np.full(m, concentration), n).T @ E


def confusion(n, m, k):
    """Two classifiers, which mostly name a class's own outcome and sometimes a few others."""
    rights = (np.eye(size)[:, np.arange(k) * size // k] for size in (n, m))
    return tuple(
        a * x + (1 - a) * y for a, x, y in zip((0.7, 0.8), rights, peaked(n, m, k), strict=True)
    )


def poisson(n, m, k):
    """Counts over a shorter and a longer time, with the tail as the last outcome."""
    rates = np.linspace(0.05, 0.7, k)
    edges = (np.r_[-1 : size - 1, np.inf][:, None] for size in (n, m))
    return tuple(
        np.diff(stats.poisson.cdf(x, (len(x) - 1) * rates * a), axis=0)
        for x, a in zip(edges, (0.7, 1), strict=True)
    )


def logit(n, m, k):
    """Two softmax models of parameters that are scattered in three dimensions."""
    rng = np.random.default_rng(0)
    thetas = rng.normal(size=(3, k))
    return tuple(special.softmax(rng.normal(size=(size, 3)) @ thetas, axis=0) for size in (n, m))


FAMILIES = {"random": random_pair} | {
    family.__name__: family
    for family in (laplace, normal, binomial, peaked, garbled, confusion, poisson, logit)
}


def _spoiled(T, rng):
    """The table as it is, or with ties, zeros, repeats or entries of very different sizes."""
    match rng.integers(8):
        case 0:  # frequencies in a small sample
            T = rng.multinomial(rng.integers(1, 30), (T / T.sum(axis=0)).T).T
        case 1:  # outcomes that never occur
            T = np.insert(T, rng.integers(len(T) + 1, size=3), 0, axis=0)
        case 2:  # repeated parameters
            T = T[:, rng.integers(T.shape[1], size=T.shape[1])]
        case 3:  # repeated outcomes
            T = np.vstack([T, T[: len(T) // 2]])
        case 4:
            T = T * 10.0 ** rng.integers(-30, 1, T.shape)
    return T / T.sum(axis=0)


def degenerate(rng):
    """A source, a target and a prior or None, of any family and a small size."""
    n, m = np.exp(rng.uniform(0.7, 4, 2)).astype(int)
    k = int(np.exp(rng.uniform(0, 5)))
    family = list(FAMILIES.values())[rng.integers(len(FAMILIES))]
    E, F = (_spoiled(T, rng) for T in family(n, m, k))
    if rng.random() < 0.15:  # all but identical
        share = 10.0 ** rng.uniform(-12, -2)
        F = (1 - share) * E + share * random_pair(len(E), 1, k)[0]
    prior = rng.dirichlet(np.full(k, rng.choice([0.05, 1]))) if rng.random() < 0.5 else None
    return (E, F, prior) if rng.random() < 0.7 else (F, E, prior)
