"""EM on held-out scores: the posterior of each true label, and the corruption if it is unknown.

A round fits a learner in each fold, under the latest posteriors and corruption, and calibrates its
scores on the rest. A learner that memorises its labels cannot then vouch for them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from lp.numerics.types import Array
from transitions.core import AccuracyWarning, Run, listing, warn
from transitions.labels._calibration import Calibrated, calibrate, calibrate_noise
from transitions.labels._estimation import first_guess, pseudo_counts, smoothed, tally
from transitions.labels._learners import Learner

_MOST_ROUNDS = 8
# Rounds end with one that adds less than this share to the likelihood that the features explain.
_POSTERIOR_SETTLED = 0.01
_NOISE_SETTLED = 0.03
_ENOUGH = 0.5  # of the likelihood that the best kind of learner explains
_LOST = 0.25  # A class with fewer members than this share of its labels may have been absorbed.
_POOLED_LABELS = 5.0  # Each source starts with this many labels a class from the pooled estimate.


@dataclass(frozen=True)
class Search:
    splits: list[tuple[Array, Array]]
    weights: Array  # as counts
    run: Run

    def _held_out(self, learner: Learner, likelihoods: Array, posterior: Array) -> Array:
        Z, shares = np.zeros(likelihoods.shape), self.weights / self.weights.sum()
        for train, test in self.run.each(self.splits, whole=True):
            scores = learner(train, likelihoods[:, train], posterior[:, train])
            # The folds' intercepts differ, by more than a heavily penalised model's scores do.
            Z[:, test] = scores[:, test] - (scores @ shares)[:, None]
        return Z

    def posterior(self, learner: Learner, likelihoods: Array) -> tuple[Array, int]:
        """The posteriors under a known corruption, and the number of rounds."""

        def step(fit: Calibrated) -> tuple[Calibrated, Array]:
            Z = self._held_out(learner, likelihoods, fit.posterior)
            return calibrate(Z, self.weights, likelihoods), Z

        start = calibrate(np.zeros(likelihoods.shape), self.weights, likelihoods)
        best, _, rounds = _iterate(step, start, start.misfit, _POSTERIOR_SETTLED)
        return best.posterior, rounds

    def noise(self, kinds: list[list[Learner]], y: Array, sources: Array, classes: Array) -> Array:
        """A square corruption for each source, by the first kind of learner that explains enough.

        A flexible learner is often likelier because it imitates the noise, so it comes last.
        """
        labels = np.eye(len(classes))[:, y]
        featureless = calibrate(np.zeros(labels.shape), self.weights, labels).misfit
        fits = [self._noise(kind, labels, y, sources, featureless) for kind in kinds if kind]
        least = min(fit.misfit for fit, _ in fits)
        enough = least + (1 - _ENOUGH) * abs(featureless - least)
        best, Z = next((pair for pair in fits if pair[0].misfit <= enough), fits[0])
        if doubt := _doubt(best, calibrate(Z, self.weights, labels), labels, self.weights, classes):
            warn(
                f"The noise cannot be identified from these data: {doubt}. Do not rely on "
                "corruption_. Add samples or better features, or count the noise on some true "
                "labels with Transition.from_samples.",
                AccuracyWarning,
            )
        return best.T

    def _noise(
        self, learners: list[Learner], labels: Array, y: Array, sources: Array, featureless: float
    ) -> tuple[Calibrated, Array]:
        """The fit and the scores of the learner that predicts the labels best."""
        k, weights = len(labels), self.weights
        tried = (
            (calibrate(self._held_out(f, labels, labels), weights, labels), f) for f in learners
        )
        plain, learner = min(tried, key=lambda pair: pair[0].misfit)

        def counted(fit: Calibrated) -> Array:
            return tally(y, k, fit.posterior * weights)

        def step(fit: Calibrated) -> tuple[Calibrated, Array]:
            Z = self._held_out(learner, fit.T[sources, y].T, fit.posterior)
            fit = calibrate_noise(Z, weights, y, smoothed(counted(fit))[None], pseudo_counts(k))
            if sources.any():
                T = fit.T.repeat(sources.max() + 1, axis=0)
                fit = calibrate_noise(Z, weights, sources * k + y, T, _POOLED_LABELS * fit.T)
            return fit, Z

        def refined(T: Array) -> tuple[Calibrated, Array]:
            joint = plain.P * T[y].T + 1e-300
            start = plain._replace(
                T=np.tile(T, (sources.max() + 1, 1, 1)), posterior=joint / joint.sum(axis=0)
            )
            return _iterate(step, start, featureless, _NOISE_SETTLED)[:2]

        best, Z = refined(first_guess(y, plain.P, weights))
        counts = counted(best)
        if (lost := counts.sum(axis=0) < _LOST * counts.sum(axis=1)).any():
            # A local optimum, unless the class is rare: start again with its labels handed back.
            again = smoothed(np.where(lost[:, None] | lost, np.diag(counts.sum(axis=1)), counts))
            best, Z = min((best, Z), refined(again), key=lambda pair: pair[0].misfit)
        # Renaming the classes leaves the likelihood as it is. Labels are taken to be mostly right.
        order = optimize.linear_sum_assignment(smoothed(counted(best)), maximize=True)[1]
        best = Calibrated(best.T[:, :, order], best.P[order], best.posterior[order], best.misfit)
        return best, Z[order]


def _iterate(
    step: Callable[[Calibrated], tuple[Calibrated, Array]],
    start: Calibrated,
    featureless: float,
    least: float,
) -> tuple[Calibrated, Array, int]:
    """The likeliest fit that the rounds reach, its scores, and the number of rounds."""
    best, rounds, settled = step(start), 1, False
    while not settled and rounds < _MOST_ROUNDS:
        last, latest = best[0].misfit, step(best[0])
        best, rounds = latest if latest[0].misfit < last else best, rounds + 1
        settled = last - latest[0].misfit <= least * abs(featureless - last)
    return *best, rounds


def _doubt(
    fit: Calibrated, noiseless: Calibrated, labels: Array, weights: Array, classes: Array
) -> str:
    """Why the fit does not determine the corruption, or nothing if it seems to."""
    if len(classes) == 1:
        return ""
    total = weights.sum()
    p, o = (A - (A @ weights / total)[:, None] for A in (fit.P, labels))
    # A correlation within three standard errors of 0.
    blind = (p * o) @ weights <= 3 * np.sqrt((p**2 @ weights) * (o**2 @ weights) / total) + 1e-9
    if blind.any():
        return f"the features hardly predict the label {listing(classes[blind].tolist())}"
    if (unsure := (fit.P > 0.8) @ weights < np.maximum(3, 0.1 * fit.P @ weights)).any():
        return f"few samples are clearly of class {listing(classes[unsure].tolist())}"
    wrong = 1 - (fit.posterior * labels).sum(axis=0) @ weights / total
    if wrong > 0.1 and noiseless.misfit - fit.misfit < 2:
        return "classes that overlap would explain the labels as well as the noise does"
    return ""
