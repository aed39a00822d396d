"""Noises, each beside a quadrature rule that is written from its definition."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from transitions import mcf

Q, SCALE = np.array([0.2, 0.0, 0.7]), np.array([0.3, 0.0, 0.6])


@dataclass
class Jitter(mcf.Noise):
    """A user's noise that moves zeros, has a bias, and is not additive: x ± step (1 + x)."""

    step: float

    def mean(self, x):
        return x + self.step * (1 + x) / 2

    def variance(self, x):
        return 0.75 * (self.step * (1 + x)) ** 2

    def log_mgf(self, v, x):
        jump = self.step * (1 + x)
        up, down = np.log(0.75) + v * jump, np.log(0.25) - v * jump
        return v * x + np.logaddexp(up, down), x + jump * np.tanh((up - down) / 2)

    def sample(self, x, *, rng=None):
        signs = np.random.default_rng(rng).choice([-1, 1, 1, 1], np.shape(x))
        return x + self.step * (1 + x) * signs

    def law(self):
        return mcf.Law(value="x + step*(1 + x)*t", density="(2 + t)/4", support="{-1, 1}")


def _gaussian(x, d):
    t, p = np.polynomial.hermite_e.hermegauss(16)
    return x + SCALE[d] * t, p / p.sum()


def _laplace(x, d):
    t, p = np.polynomial.laguerre.laggauss(14)
    return x + SCALE[d] * np.r_[t, -t], np.r_[p, p] / 2


CASES = {
    "blankout": (mcf.Blankout(0.3), lambda x, d: ([0, x / 0.7], [0.3, 0.7])),
    "blankout by feature": (mcf.Blankout(Q), lambda x, d: ([0, x / (1 - Q[d])], [Q[d], 1 - Q[d]])),
    "deletion": (mcf.Blankout(Q, rescale=False), lambda x, d: ([0, x], [Q[d], 1 - Q[d]])),
    "none": (mcf.Blankout(0), lambda x, d: ([x], [1])),
    "gaussian": (mcf.Gaussian(SCALE), _gaussian),
    "laplace": (mcf.Laplace(SCALE), _laplace),
    "poisson": (mcf.Poisson(), lambda x, d: (range(32), stats.poisson.pmf(range(32), x))),
    "jitter": (Jitter(0.2), lambda x, d: (x + 0.2 * (1 + x) * np.array([-1, 1]), [0.25, 0.75])),
}


@pytest.fixture(params=CASES)
def case(request):
    return request.param


@pytest.fixture
def noise(case):
    return CASES[case][0]


@pytest.fixture
def rule(case):
    """For a clean value and its feature: the corrupted values and their probabilities."""
    return lambda x, d: np.array(CASES[case][1](x, d), dtype=float)


@pytest.fixture
def jitter():
    return Jitter


@pytest.fixture
def counts():
    """A maker of count data with overlapping classes."""

    def make(n_classes, n=60, D=3):
        rng = np.random.default_rng(0)
        y = np.arange(n) % n_classes
        return rng.poisson(rng.uniform(0.1, 2, (n_classes, D))[y]).astype(float), y

    return make
