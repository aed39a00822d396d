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


def frequencies(pair, samples, rng):
    return tuple(rng.multinomial(samples, x.T).T / samples for x in pair)


def counted(n, m, k):
    """Frequencies in 30 samples for each parameter, with their zeros and ties."""
    return frequencies(normal(n, m, k), 30, np.random.default_rng(0))


def lifetimes(n, m, k):
    """Exponential lifetimes of unknown scale, binned: censored early, and censored late."""
    scales = np.geomspace(0.3, 3, k)
    edges = (np.r_[np.linspace(0, end, size), np.inf][:, None] for size, end in ((n, 1), (m, 5)))
    return tuple(np.diff(stats.expon.cdf(x / scales), axis=0) for x in edges)


def circular(n, m, k):
    """A direction, read roughly and read well."""
    angles = (2 * np.pi * np.subtract.outer(np.arange(x) / x, np.arange(k) / k) for x in (n, m))
    return tuple(
        special.softmax(a * np.cos(x), axis=0) for x, a in zip(angles, (2, 4), strict=True)
    )


def backwards(family, n, m, k):
    """The family's target for its source. That is often near a dominance, and ill-conditioned."""
    return family(m, n, k)[::-1]


# The plan's fit leaves these out, though it holds other tables of counts.
UNSEEN = {family.__name__: family for family in (counted, lifetimes, circular)}
FAMILIES = {"random": random_pair} | {
    family.__name__: family
    for family in (laplace, normal, binomial, peaked, garbled, confusion, poisson, logit)
}
