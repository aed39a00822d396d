"""An unknown corruption, by EM on held-out scores and under the ceiling of a flexible model.

A round fits a learner in each fold, under the latest posteriors and corruption, and calibrates its
scores on the rest. A learner that memorises its labels cannot then vouch for them.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse, stats
from sklearn.ensemble import ExtraTreesClassifier

from lp.numerics.types import Array
from transitions.core import AccuracyWarning, listing, warn
from transitions.labels import _softmax
from transitions.labels._calibration import Calibrated, calibrate, calibrate_noise
from transitions.labels._estimation import (
    LIGHT,
    capped,
    ceilings,
    first_guess,
    pseudo_counts,
    purest,
    smoothed,
    tally,
)
from transitions.labels._folds import Folds, Learner
from transitions.labels._learners import Wrapped

_MOST_ROUNDS = 8
_SETTLED = 0.03  # Rounds end with one that adds this share to the likelihood that is explained.
_ENOUGH = 0.5  # of the likelihood that the best learner explains
_LOST = 0.25  # A class with fewer members than this share of its labels may have been absorbed.
_POOLED_LABELS = 5.0  # Each source starts with this many labels a class from the pooled estimate.
_LEVEL = 0.01  # of the test for noise
# In a cluster, few samples are a quarter of the way to another. In half a normal law, 0.31 are.
_BETWEEN = 0.18
_TREES = 30
_LEAF = 0.25  # of the root of the number of samples, so that a leaf averages over many labels


def trees(X: Any, weights: Array, labels: Array) -> Learner:
    """Extra trees, which need no tuning. They work in float32, so X is standardised first.

    They learn the ``labels`` as observed, so that nothing of a sample's own label is in its score.
    """
    centre, variances = _softmax.moments(X, weights / weights.sum())
    scale = 1 / np.sqrt(np.where(variances > 0, variances, 1))
    X = X @ sparse.diags_array(scale) if sparse.issparse(X) else (X - centre) * scale
    if sparse.issparse(X):  # Trees take only 32-bit indices.
        X = sparse.csr_array((X.data, *sparse.safely_cast_index_arrays(X)), X.shape)
    leaf = _LEAF / np.sqrt(weights.sum())
    model = ExtraTreesClassifier(_TREES, min_weight_fraction_leaf=leaf, random_state=0)
    learn = Wrapped(model, X, weights, np.arange(len(labels))).learner("none")
    return lambda train, likelihoods, _: learn(train, likelihoods, labels[:, train])


def noise(folds: Folds, learners: list[Learner], y: Array, sources: Array, classes: Array) -> Array:
    """A square corruption for each source, by the first learner that explains enough.

    A flexible learner is often likelier because it imitates the noise, so it comes last. But a
    rigid one takes its own misfit for noise, so the purest samples of the likeliest
    learner, or of all together, set a ceiling. Noise that is no likelier than overlap is dropped.
    """
    k, weights, labels = len(classes), folds.weights, np.eye(len(classes))[:, y]
    featureless = calibrate(np.zeros(labels.shape), weights, labels).misfit
    plain = [
        calibrate(folds.held_out(learner, labels, labels).centred, weights, labels)
        for learner in learners
    ]
    least = min(fit.misfit for fit in plain)
    enough = least + (1 - _ENOUGH) * abs(featureless - least)
    first = next(i for i, fit in enumerate(plain) if fit.misfit <= enough)
    best = _search(folds, learners[first], plain[first], y, sources, featureless)
    Z = np.sum([np.log(fit.P + 1e-300) for fit in plain], axis=0)
    together = calibrate(Z, weights, labels)

    rival = min(*plain, together, key=lambda fit: fit.misfit)
    counts = purest(y, rival.P, weights)
    if not _is_likelier(rival, best) and ceilings(counts).max() >= LIGHT:
        counts = purest(y, best.P, weights)
    T = capped(best.T, smoothed(tally(y, k, best.posterior * weights)), counts)

    shown = np.full(k, _is_likelier(best, plain[first]))
    if _is_likelier(together, best):  # The learner misses something, which it may take for noise.
        noisy = calibrate_noise(Z, weights, y, smoothed(counts)[None], pseudo_counts(k))
        shown[:] = _is_likelier(noisy, together)
        if k == 2:  # One plateau is then all the evidence, so it must be on its own class's side.
            shown &= _mostly_right(purest(y, noisy.P, weights, share=1))
    # Between tight clusters the likelihood cannot tell a gentle slope from a step with noise.
    if not shown.all() and _are_apart(np.log(plain[first].P + 1e-300), best.P, weights):
        shown |= counts.argmax(axis=0) == np.arange(k)
    unknown = _unpredicted(best, labels, weights) | ~shown
    if (doubtful := unknown & (T.diagonal(0, 1, 2).min(axis=0) < 1 - LIGHT)).any():
        warn(
            "The noise cannot be identified from these data, so none is assumed for class "
            f"{listing(classes[doubtful].tolist())}: overlap explains the labels as well. Add "
            "samples or better features, or count the noise on some true labels with "
            "Transition.from_samples.",
            AccuracyWarning,
        )
    return np.where(unknown, np.eye(k), T)


def _search(
    folds: Folds, learner: Learner, plain: Calibrated, y: Array, sources: Array, featureless: float
) -> Calibrated:
    """The likeliest fit, starting from the ``plain`` fit that assumes no noise."""
    k, weights = len(plain.P), folds.weights

    def counted(fit: Calibrated) -> Array:
        return tally(y, k, fit.posterior * weights)

    def step(fit: Calibrated) -> Calibrated:
        Z = folds.held_out(learner, fit.T[sources, y].T, fit.posterior).centred
        fit = calibrate_noise(Z, weights, y, smoothed(counted(fit))[None], pseudo_counts(k))
        if sources.any():
            T = fit.T.repeat(sources.max() + 1, axis=0)
            fit = calibrate_noise(Z, weights, sources * k + y, T, _POOLED_LABELS * fit.T)
        return fit

    def refined(T: Array) -> Calibrated:
        joint = plain.P * T[y].T + 1e-300
        stack = np.tile(T, (sources.max() + 1, 1, 1))
        best = step(plain._replace(T=stack, posterior=joint / joint.sum(axis=0)))
        for _ in range(_MOST_ROUNDS - 1):
            last, latest = best.misfit, step(best)
            best = latest if latest.misfit < last else best
            if last - latest.misfit <= _SETTLED * abs(featureless - last):
                break
        return best

    best = refined(first_guess(y, plain.P, weights))
    counts = counted(best)
    if (lost := counts.sum(axis=0) < _LOST * counts.sum(axis=1)).any():
        # A local optimum, unless the class is rare: start again with its labels handed back.
        again = smoothed(np.where(lost[:, None] | lost, np.diag(counts.sum(axis=1)), counts))
        best = min(best, refined(again), key=lambda fit: fit.misfit)
    # Renaming the classes leaves the likelihood as it is. Labels are taken to be mostly right.
    order = optimize.linear_sum_assignment(smoothed(counted(best)), maximize=True)[1]
    return Calibrated(best.T[:, :, order], best.P[order], best.posterior[order], best.misfit)


def _is_likelier(fit: Calibrated, other: Calibrated) -> bool:
    """A likelihood ratio test, with a degree of freedom for each class."""
    return bool(2 * (other.misfit - fit.misfit) > stats.chi2.isf(_LEVEL, len(fit.P)))


def _are_apart(Z: Array, P: Array, weights: Array) -> bool:
    """Whether the scores Z form a cluster for each class, with few samples in between."""
    members = np.eye(len(P))[:, P.argmax(axis=0)] * weights
    if not members.any(axis=1).all():
        return False
    Z = Z - Z.mean(axis=0)
    centres = members @ Z.T / members.sum(axis=1, keepdims=True)
    for centre, member in zip(centres, members, strict=True):
        ways, own = centres - centre, member > 0
        astray = ways @ (Z[:, own] - centre[:, None]) > (ways**2).sum(axis=1, keepdims=True) / 4
        if np.average(astray.any(axis=0), weights=member[own]) > _BETWEEN:
            return False
    return True


def _mostly_right(counts: Array) -> Array:
    """Which of two classes get their own label more often than not, by a standard error."""
    sizes = counts.sum(axis=0)
    return 2 * counts.diagonal() - sizes > np.sqrt(sizes)


def _unpredicted(fit: Calibrated, labels: Array, weights: Array) -> Array:
    """The classes whose correlation with their own label is within three standard errors of 0."""
    total = weights.sum()
    p, o = (A - (A @ weights / total)[:, None] for A in (fit.P, labels))
    return (p * o) @ weights <= 3 * np.sqrt((p**2 @ weights) * (o**2 @ weights) / total) + 1e-9
