"""Entropies and divergences."""

import itertools
from typing import Any

import numpy as np
from scipy import special

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Transition, check_size
from transitions.theorems._statements.definitions import risk
from transitions.theorems._theorem import DistributionInput, Sides, experiment, theorem, transition


@theorem(
    "Under log or Brier loss, the Bayes risk is the mean entropy of the posterior.",
    "=",
    left="bayes_risk, from the entropy",
    right="the Bayes risk of a matrix that scores the posteriors and other forecasts",
    inputs={"experiment": experiment(), "prior": DistributionInput("parameters")},
    mutation="the posterior leaves out the prior",
    mutant={"read": lambda prior: "uniform"},
)
def proper_losses(experiment: Transition, prior: Array, *, read: Any = np.asarray) -> Sides:
    E, k = experiment.matrix, len(prior)
    check_size(len(E) * (len(E) + k) * k, "The table of forecasts", "Merge outcomes.", 10**7)
    forecasts = np.vstack([experiment.posterior(prior).matrix.T, experiment.posterior().matrix.T])
    scores = -np.log(forecasts.clip(1e-300)), ((forecasts[:, None] - np.eye(k)) ** 2).sum(axis=2)
    found = [tr.bayes_risk(experiment, name, read(prior)) for name in ("log", "brier")]
    return found, [risk(E, L, prior) for L in scores]


@theorem(
    "An f-divergence is the fall in Bayes risk under the entropy −p₁ f(p₀/p₁), at equal priors.",
    "=",
    left="divergence, for total variation and the squared Hellinger distance",
    right="twice the fall in bayes_risk, for each pair of parameters",
    inputs={"experiment": experiment()},
    mutation="the fall is not doubled",
    mutant={"factor": 1},
)
def divergence_as_risk(experiment: Transition, *, factor: int = 2) -> Sides:
    k = experiment.shape[1]
    check_size(experiment.matrix.size * k, "The table of pairs", "Use fewer parameters.", 10**5)
    entropies = {
        "tv": lambda p: -abs(p[0] - p[1]) / 2,
        "hellinger": lambda p: -((p[0] ** 0.5 - p[1] ** 0.5) ** 2),
    }
    pairs = [Transition(experiment.matrix[:, [i, j]]) for i, j in np.ndindex(k, k)]
    falls = [[-factor * tr.bayes_risk(pair, H) for pair in pairs] for H in entropies.values()]
    return [tr.divergence(experiment, name).to_numpy().ravel() for name in entropies], falls


@theorem(
    "A garbling T shrinks KL by at least its KL contraction η(T), which is at most α(T).",
    "≤",
    left="KL between the garbled columns, by its definition; and contraction for KL",
    right="that contraction times divergence before the garbling; and α",
    inputs={"experiment": experiment(), "garbling": transition("outcomes", "garbled outcomes")},
    mutation="η² in place of η",
    mutant={"power": 2},
)
def kl_contraction(experiment: Transition, garbling: Transition, *, power: int = 1) -> Sides:
    before, F = tr.divergence(experiment, "kl").to_numpy(), garbling.matrix @ experiment.matrix
    after = np.array([special.rel_entr(p[:, None], F).sum(axis=0) for p in F.T])
    eta, finite = tr.contraction(garbling, divergence="kl"), np.isfinite(before)
    return [*after[finite], eta], [*(eta**power * before[finite]), tr.contraction(garbling)]


@theorem(
    "The KL contraction η(T) is the least 1 − e for which erasure e is less noisy than T.",
    "=",
    left="less_noisy on each pair of inputs, just below and just above 1 less contraction",
    right="yes for all pairs below, and no for some pair above",
    inputs={"channel": transition("inputs", "outputs")},
    mutation="α in place of η",
    mutant={"divergence": "tv"},
)
def erasure_contraction(channel: Transition, *, divergence: str = "kl") -> Sides:
    k = channel.shape[1]
    check_size(channel.matrix.size * k, "The table of pairs", "Use fewer inputs.", 10**4)
    pairs = [Transition(channel.matrix[:, list(x)]) for x in itertools.combinations(range(k), 2)]
    rate = 1 - tr.contraction(channel, divergence=divergence)

    def holds(e: float) -> bool:
        erased = tr.channels.erasure(2, min(max(e, 0), 1))
        return all(tr.orders.less_noisy(erased, pair, tol=1e-9).holds for pair in pairs)

    return [holds(rate - 0.01), holds(rate + 0.01)], [True, rate > 1 - 1e-9]
