"""PAC-Bayes. Expectations and probabilities are sums over every possible sample.

The hypotheses are the actions of ``loss[action, outcome]``, and the posterior is Gibbs's. The two
bounds with a ``loss`` and a ``delta`` rescale the loss to [0, 1]. They are loose, so their checks
catch only large mistakes. So is ``fast_rate``, which is also compared with a direct search over β.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special, stats

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Loss, Transition, check_size
from transitions.theorems._statements.definitions import largest_n, samples, under, worst_minimiser
from transitions.theorems._theorem import (
    Case,
    DistributionInput,
    Sides,
    loss,
    number,
    theorem,
    transition,
    whole,
)


def _small_n(case: Case) -> int:
    return largest_n(case["loss"].shape[1], 40)


_PROBLEM = {
    "loss": loss("outcomes"),
    "distribution": DistributionInput("outcomes"),
    "n": whole(1, _small_n),
}
_GIBBS = _PROBLEM | {"prior": DistributionInput("actions"), "beta": number("1/4 1 2 5")}
_DELTA = {"delta": number("1/20 1/5 1/2", 1)}


@dataclass(frozen=True)
class _Gibbs:
    """For each possible sample: its probability, the posterior, and what the bounds take."""

    probability: Array
    posterior: Array
    empirical: Array
    risk: Array
    kl: Array

    @classmethod
    def of(cls, L: Array, distribution: Array, n: int, prior: Array, beta: float) -> "_Gibbs":
        counts, probability = samples(distribution, n)
        empirical = counts @ L.T / n
        Q = special.softmax(special.xlogy(1, prior) - beta * n * empirical, axis=1)
        kl = special.rel_entr(Q, prior).sum(axis=1).clip(0)
        return cls(probability, Q, (Q * empirical).sum(axis=1), Q @ L @ distribution, kl)

    def failure(self, bound: Callable[..., float], **options: Any) -> float:
        """The probability of a sample on which the risk is above the bound."""
        pairs = zip(self.empirical, self.kl, strict=True)
        bounds = np.array([bound(empirical, kl=kl, **options) for empirical, kl in pairs])
        return float(self.probability @ (self.risk > bounds + 1e-12))


def _in_unit_interval(loss: Loss) -> Array:
    return (loss.matrix - loss.matrix.min()) / (np.ptp(loss.matrix) or 1)


@theorem(
    "In expectation, the annealed risk is at most the empirical risk plus KL/(βn).",
    "≤",
    left="annealed_risk of the mean posterior",
    right="annealed_bound at the means over every possible sample",
    inputs=_GIBBS,
    mutation="the KL term is left out",
    mutant={"share": 0},
)
def pac_bayes_annealed(
    loss: Loss, distribution: Array, n: int, prior: Array, beta: float, *, share: float = 1
) -> Sides:
    gibbs = _Gibbs.of(loss.matrix, distribution, n, prior, beta)
    p = gibbs.probability
    annealed = tr.pacbayes.annealed_risk(loss, distribution, p @ gibbs.posterior, beta=beta)
    empirical, kl = float(p @ gibbs.empirical), share * float(p @ gibbs.kl)
    return annealed, tr.pacbayes.annealed_bound(empirical, kl=kl, n=n, beta=beta)


@theorem(
    "The expected gap between risk and empirical risk is at most ‖ℓ‖ √(2 E[KL] / n).",
    "≤",
    left="the gap, averaged over every possible sample",
    right="expected_gap_bound",
    inputs=_GIBBS,
    mutation="the square root is left out",
    mutant={"power": 2},
)
def pac_bayes_gap(
    loss: Loss, distribution: Array, n: int, prior: Array, beta: float, *, power: int = 1
) -> Sides:
    L = loss.matrix - (loss.matrix.min() + loss.matrix.max()) / 2  # The same gap, a lower bound.
    gibbs = _Gibbs.of(L, distribution, n, prior, beta)
    kl, size = float(gibbs.probability @ gibbs.kl), np.abs(L).max() or 1
    bound = tr.pacbayes.expected_gap_bound(kl=kl, n=n, loss_bound=size)
    return gibbs.probability @ (gibbs.risk - gibbs.empirical), size * (bound / size) ** power


@theorem(
    "But for probability δ, the gap is at most (KL + ln(1/δ))/(βn) + βr²/8, r the loss's range.",
    "≤",
    left="the probability of the samples on which bounded_loss_bound fails",
    right="δ",
    inputs=_GIBBS | _DELTA,
    mutation="the annealed bound is taken for a bound on the risk",
    mutant={"bound": "annealed_bound"},
)
def pac_bayes_bounded_loss(
    loss: Loss,
    distribution: Array,
    n: int,
    prior: Array,
    beta: float,
    delta: float,
    *,
    bound: str = "bounded_loss_bound",
) -> Sides:
    gibbs = _Gibbs.of(_in_unit_interval(loss), distribution, n, prior, beta)
    return gibbs.failure(getattr(tr.pacbayes, bound), n=n, beta=beta, delta=delta), delta


@theorem(
    "But for probability δ, kl(empirical risk ‖ risk) ≤ (KL + ln(2√n/δ))/n for a loss in [0, 1].",
    "≤",
    left="the probability of the samples on which kl_bound fails",
    right="δ",
    inputs=_GIBBS | _DELTA,
    mutation="each sample is counted a hundred times",
    mutant={"copies": 100},
)
def pac_bayes_kl(
    loss: Loss,
    distribution: Array,
    n: int,
    prior: Array,
    beta: float,
    delta: float,
    *,
    copies: int = 1,
) -> Sides:
    gibbs = _Gibbs.of(_in_unit_interval(loss), distribution, n, prior, beta)
    return gibbs.failure(tr.pacbayes.kl_bound, n=copies * n, delta=delta), delta


@theorem(
    "But for probability δ, one model's clean risk is below its certificate from noisy labels.",
    "≤",
    left="the probability of the samples on which certify fails, at the worst risk",
    right="δ",
    inputs={"rate": number("0 1/10 1/4", 0.5, "[)"), "n": whole(2, 8)} | _DELTA,
    mutation="the noisy labels are counted four times",
    mutant={"copies": 4},
)
def held_out_certificate(rate: float, n: int, delta: float, *, copies: int = 1) -> Sides:
    check_size(n, "A certificate for every sample", "Lower n.", 1000)
    noise, y = tr.channels.symmetric(2, rate), np.zeros(copies * n, dtype=int)
    guesses = np.tile(np.tri(n + 1, n, -1, dtype=int), copies)  # with 0 to n disagreements
    bounds = np.array([tr.pacbayes.certify(y, row, noise, delta=delta).bound for row in guesses])
    risks = np.minimum(bounds + 1e-9, 1)  # Failure is likeliest just above a bound.
    chances = stats.binom.pmf(np.arange(n + 1)[:, None], n, rate + (1 - 2 * rate) * risks)
    return (chances * (bounds[:, None] < risks)).sum(axis=0).max(), delta


@theorem(
    "Under a Bernstein constant K, ERM has (1 − gK) E[excess risk] ≤ b ln|A| / (βn).",
    "≤",
    left="the excess risk of the worst minimiser, averaged over every possible sample",
    right="fast_rate_bound at the least K, which must agree with a search over β",
    inputs=_PROBLEM,
    # One hypothesis is never wrong, and each of the others is wrong on one rare outcome.
    tight={
        "loss": Loss(np.eye(5, 5) * [0, 1, 1, 1, 1]),
        "distribution": [0.68] + 4 * [0.08],
        "n": 20,
    },
    mutation="each sample is counted five times",
    mutant={"copies": 5},
)
def fast_rate(loss: Loss, distribution: Array, n: int, *, copies: int = 1) -> Sides:
    L = loss.matrix
    excess = L - L[np.argmin(L @ distribution)]
    mean, square = excess @ distribution, excess**2 @ distribution
    ratios = np.divide(square, mean, out=np.full(len(L), np.inf), where=mean > 0)
    counts, probability = samples(distribution, n)
    K, b = ratios[square > 0].max(initial=0) or 1, np.abs(excess).max() or 1
    bound = tr.pacbayes.fast_rate_bound(
        n_hypotheses=len(L), n=copies * n, bernstein=K, excess_bound=b
    )

    def shortfall(log_beta: float) -> float:
        beta = np.exp(log_beta)
        return K / b * (np.expm1(beta) - beta) - beta  # −β (1 − gK)

    formula = bound
    if b / K > 1e-6:
        margin = -optimize.minimize_scalar(shortfall, bounds=(-15, 5), method="bounded").fun
        formula = b * np.log(len(L)) / (copies * n * margin)
    return under(float(probability @ worst_minimiser(counts @ L.T, mean)), bound, formula)


@theorem(
    "The Gibbs posterior attains the least annealed bound, −ln E_P exp(−βn empirical risk) / (βn).",
    "=",
    left="annealed_bound at gibbs_posterior",
    right="the closed form",
    inputs=_GIBBS,
    mutation="the posterior leaves out the factor n",
    mutant={"power": 0},
)
def gibbs_posterior(
    loss: Loss, distribution: Array, n: int, prior: Array, beta: float, *, power: int = 1
) -> Sides:
    empirical = loss.matrix @ distribution
    Q = tr.pacbayes.gibbs_posterior(empirical, n=n**power, beta=beta, prior=prior)
    kl = tr.pacbayes.kl_divergence(Q, prior)
    least = -special.logsumexp(-beta * n * empirical, b=prior) / (beta * n)
    return tr.pacbayes.annealed_bound(Q @ empirical, kl=kl, n=n, beta=beta), least


@theorem(
    "No rule has less expected loss than the best action against the Bayesian predictive.",
    "=",
    left="the loss of predictive_decision, averaged over every parameter and sample",
    right="bayes_risk of the replicated model",
    inputs={
        "model": transition("parameters", "outcomes"),
        "loss": loss("outcomes"),
        "prior": DistributionInput("parameters"),
        "n": whole(1, lambda case: largest_n(case["loss"].shape[1], 10)),
    },
    mutation="the decision ignores the sample",
    mutant={"used": 0},
)
def predictive_decision(
    model: Transition, loss: Loss, prior: Array, n: int, *, used: int | None = None
) -> Sides:
    counts = samples(model @ prior, n)[0]
    orders = special.gammaln(n + 1) - special.gammaln(counts + 1).sum(axis=1)
    risks, total = loss.matrix @ model.matrix, 0.0
    for sample, log_orders in zip(counts, orders, strict=True):
        likelihood = np.exp(log_orders + special.xlogy(sample[:, None], model.matrix).sum(axis=0))
        if likelihood @ prior > 0:
            seen = np.repeat(np.arange(len(sample)), sample)[:used]
            action: Any = tr.pacbayes.predictive_decision(model, seen, loss, prior=prior).action
            total += (likelihood * prior) @ risks[action]
    return total, tr.bayes_risk(model.replicate(n), risks, prior)
