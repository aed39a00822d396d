"""Pairs of experiments with n and m outcomes on k parameters, from easy to hard."""

import numpy as np
from _harness import random_pair
from scipy import stats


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


FAMILIES = {"random": random_pair} | {
    family.__name__: family for family in (laplace, normal, binomial, peaked, garbled)
}
