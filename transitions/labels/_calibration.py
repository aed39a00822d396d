"""Held-out scores as probabilities of the true class, fitted to the observed labels.

A penalised model's scores are shrunk and off centre, and its doubt would be taken to explain the
wrong labels. So the class probabilities are softmax(s Z + b), with any scale s and a bias for each
class. These maximise the likelihood of the labels, together with the corruption if that is unknown.
Scores Z and probabilities are classes × samples.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from lp.numerics.lbfgs import Point, minimise
from lp.numerics.types import Array, Linear
from transitions.labels._estimation import tally
from transitions.labels._softmax import softmax

_RIDGE = 1e-3  # on log s and b, which separable classes would send to infinity
_LEAST_CHANCE = 1e-3  # shared among the classes, lest one inexplicable label decide


class Calibrated(NamedTuple):
    T: Array  # sources × labels × classes
    P: Array  # given the features
    posterior: Array  # given the label too
    misfit: float  # the negative log-likelihood


def calibrate(Z: Array, weights: Array, likelihoods: Array) -> Calibrated:
    """Fit s and b under a known corruption, whose rows for the samples are these columns."""
    return calibrate_noise(Z, weights, np.arange(len(weights)), likelihoods.T[None], None)


def calibrate_noise(
    Z: Array, weights: Array, rows: Array, T: Array, prior: Array | None
) -> Calibrated:
    """Fit s and b, and improve T unless ``prior``, the counts added to its own, is None.

    ``rows`` gives each sample's place among the pairs of a source and a label.
    """
    k, Z = len(Z), _standardised(Z, weights)

    def model(x: Array) -> Calibrated:
        noise = T
        if prior is not None:
            noise = softmax(x[k + 1 :].reshape(T.shape).swapaxes(0, 1))[1].swapaxes(0, 1)
        P = softmax(np.exp(min(x[0], 30)) * Z + x[1 : k + 1, None])[1]
        joint = P * noise.reshape(-1, k).T[:, rows]
        evidence = joint.sum(axis=0) + 1e-300
        return Calibrated(noise, P, joint / evidence, -np.log(evidence) @ weights)

    def objective(x: Array) -> Point:
        fit, scale, head = model(x), np.exp(min(x[0], 30)), x[: k + 1]
        slopes = (fit.P - fit.posterior) * weights
        value = fit.misfit + _RIDGE * head @ head
        gradient = np.r_[scale * np.vdot(slopes, Z), slopes.sum(axis=1)] + 2 * _RIDGE * head
        counts = np.empty(0)
        if prior is not None:
            counts = tally(rows, T.size // k, fit.posterior * weights).reshape(T.shape) + prior
            value -= (prior * np.log(fit.T + 1e-300)).sum()
            gradient = np.r_[gradient, (fit.T * counts.sum(axis=1, keepdims=True) - counts).ravel()]

        def preconditioner() -> Linear:
            spread = (fit.P * (Z - (fit.P * Z).sum(axis=0)) ** 2).sum(axis=0) @ weights
            curvature = np.r_[
                scale**2 * spread + 1, fit.P * (1 - fit.P) @ weights + 1, counts.ravel()
            ]
            return lambda g: g / curvature

        return Point(float(value), gradient, preconditioner)

    logits = np.empty(0) if prior is None else np.log(T).ravel()
    starts = [np.r_[np.log(scale), np.zeros(k), logits] for scale in (0.3, 1, 3)]
    return model(minimise(objective, starts, 300, gain=1e-6)[0])


def temper(Z: Array, weights: Array, likelihoods: Array) -> tuple[float, float]:
    """The divisor of the scores that makes the labels likeliest, and their misfit under it.

    Unlike a bias, it changes no prediction. Its logarithm has a standard normal prior.
    """

    def misfit(x: float) -> float:
        P = softmax(Z / np.exp(x))[1] + _LEAST_CHANCE / len(Z)
        return float(x**2 / 2 - np.log((P * likelihoods).sum(axis=0)) @ weights)

    found = optimize.minimize_scalar(misfit, bounds=(-5, 3), options={"xatol": 1e-3})
    return float(np.exp(found.x)), float(found.fun)


def _standardised(Z: Array, weights: Array) -> Array:
    """The scores with no offset for a sample or a class, and a mean square of 1."""
    shares, size = weights / weights.sum(), np.abs(Z).max()
    Z = Z - Z.mean(axis=0)
    Z = Z - (Z @ shares)[:, None]
    spread = np.sqrt((Z**2).mean(axis=0) @ shares)
    return Z / spread if spread > 1e-12 * size else np.zeros_like(Z)
