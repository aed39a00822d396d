"""Learning from corrupted labels."""

import itertools
from typing import Any

import numpy as np
from scipy import special

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Loss, Transition, check_size
from transitions.theorems._statements.definitions import largest_n, samples, under, worst_minimiser
from transitions.theorems._theorem import (
    DistributionInput,
    Sides,
    corruption,
    loss,
    number,
    real_table,
    theorem,
    transition,
    whole,
)

_NOISY_LOSS = {"corruption": corruption(), "loss": loss("classes")}
_METHODS = ("least_bound", "least_variance", "pinv")
_FLIP = number("0 1/20 1/10 1/5 3/10 2/5", 1, "[)")


@theorem(
    "The corrected loss is unbiased: its mean over the observed label is the loss on the true one.",
    "=",
    left="the mean of corrected_loss, for each reconstruction",
    right="the loss",
    inputs=_NOISY_LOSS,
    mutation="the transpose of the corruption in place of an inverse",
    mutant={"correct": lambda L, T, **options: Loss(L.matrix @ T.matrix.T)},
)
def unbiasedness(corruption: Transition, loss: Loss, *, correct: Any = None) -> Sides:
    corrected = [
        (correct or tr.corrected_loss)(loss, corruption, method=method, convex=convex).matrix
        for method in _METHODS
        for convex in (False, True)
    ]
    return corrected @ corruption.matrix, loss.matrix


@theorem(
    "Softmax cross-entropy stays convex when corrected by an R whose columns sum to 1.",
    "≤",
    left="corrected_loss midway between two score vectors",
    right="the mean at the two ends, from corrected_targets",
    inputs={"corruption": corruption(), "scores": real_table("points", "classes", 0.5)},
    mutation="1 − softmax, which is not canonical, in place of the cross-entropy",
    mutant={"losses": lambda scores: 1 - special.softmax(scores, axis=-1)},
)
def convexity(
    corruption: Transition,
    scores: Array,
    *,
    losses: Any = lambda scores: -special.log_softmax(scores, axis=-1),
) -> Sides:
    if len(scores) < 2:
        raise ValueError("scores has one row. Give at least two score vectors.")
    observed = np.arange(corruption.shape[0])
    corrected = tr.corrected_loss(lambda y, v: losses(v)[y], corruption, method="pinv", convex=True)
    middles = [corrected(observed, v) for v in (scores[:-1] + scores[1:]) / 2]
    ends = losses(scores) @ tr.labels.corrected_targets(observed, corruption, method="pinv").T
    return middles, (ends[:-1] + ends[1:]) / 2


@theorem(
    "The canonical loss Ψ(v) − v_y of a loss has that loss's entropy, and its link attains it.",
    "=",
    left="the mean of canonical_loss under its own probabilities, and Ψ from canonical_loss",
    right="the least expected loss there, and Ψ as the value of the game with payoffs L + v",
    inputs={"loss": loss("classes"), "scores": real_table("points", "classes", 0.125)},
    mutation="softmax in place of the link",
    mutant={"link": lambda canonical, v: special.softmax(v)},
)
def canonical_form(
    loss: Loss, scores: Array, *, link: Any = lambda canonical, v: canonical.probabilities(v)
) -> Sides:
    canonical, k = tr.labels.canonical_loss(loss), loss.shape[1]
    left, right = [], []
    for v in scores:
        p, values = link(canonical, v), canonical(np.arange(k), v)
        left += [values @ p, values[0] + v[0]]
        right += [(loss.matrix @ p).min(), tr.minimax_risk(np.ones((1, k)), loss.matrix + v)]
    return left, right


@theorem(
    "Every canonical loss stays convex once corrected, for any corruption that can be undone.",
    "≤",
    left="corrected_loss of canonical_loss midway between two score vectors",
    right="the mean at the two ends of the uncorrected losses, weighted by corrected_targets",
    inputs=_NOISY_LOSS | {"scores": real_table("points", "classes", 0.25)},
    mutation="each loss is squared, which keeps it convex but not canonical",
    mutant={"wrap": lambda loss: lambda y, v: loss(y, v) ** 2},
)
def canonical_convexity(
    corruption: Transition, loss: Loss, scores: Array, *, wrap: Any = lambda loss: loss
) -> Sides:
    if len(scores) < 2:
        raise ValueError("scores has one row. Give at least two score vectors.")
    observed, classes = map(np.arange, corruption.shape)
    targets = tr.labels.corrected_targets(observed, corruption, method="pinv")
    middles, chords = [], []
    for each in (loss, "log", "brier", "zero_one"):
        canonical = wrap(tr.labels.canonical_loss(each))
        corrected = tr.corrected_loss(canonical, corruption, method="pinv", convex=True)
        middles += [corrected(observed, v) for v in (scores[:-1] + scores[1:]) / 2]
        ends = [targets @ canonical(classes, v) for v in scores]
        chords += [(first + second) / 2 for first, second in itertools.pairwise(ends)]
    return middles, chords


@theorem(
    "The losses immune to all noise (1 − s)I + s u1ᵀ are those whose rows v have v·u = 0.",
    "=",
    left="the projection on the space that immune_losses finds, from two rates",
    right="the projection orthogonal to u",
    inputs={"distribution": DistributionInput("classes"), "rate": number("1/10 1/4 1/2 9/10", 1)},
    mutation="rows that sum to 0, as for symmetric noise",
    mutant={"read": np.ones_like},
)
def immune_losses(distribution: Array, rate: float, *, read: Any = np.asarray) -> Sides:
    identity, u = np.eye(len(distribution)), read(distribution)
    family = [Transition((1 - s) * identity + s * distribution[:, None]) for s in (rate, rate / 2)]
    rows = np.vstack([0 * u, *tr.labels.immune_losses(family)])
    return np.linalg.pinv(rows) @ rows, identity - np.outer(u, u) / (u @ u)


@theorem(
    "Correction multiplies the variance where two actions tie by at least 1/η(T), η as for KL.",
    "≤",
    left="1 over contraction for KL",
    right="the labels per clean label of difficulty",
    inputs=_NOISY_LOSS,
    mutation="1/η² in place of 1/η",
    mutant={"power": 2},
)
def label_variance(corruption: Transition, loss: Loss, *, power: int = 1) -> Sides:
    if corruption.shape[1] < 2:
        raise ValueError("label_variance needs a corruption of at least two classes.")
    factor = tr.labels.difficulty(corruption, loss=loss).label_factors[1]
    return tr.contraction(corruption, divergence="kl") ** -power, factor


@theorem(
    "Minimising the corrected loss L̃ on n labels has expected regret at most ‖L̃‖ √(2 ln|A| / n).",
    "≤",
    left="the regret of the worst minimiser, averaged over every possible sample",
    right="regret_upper_bound, which must agree with the formula",
    inputs=_NOISY_LOSS
    | {
        "distribution": DistributionInput("classes"),
        "n": whole(1, lambda case: largest_n(case["corruption"].shape[0], 2000)),
    },
    tight={
        "corruption": tr.channels.symmetric(2, 0.02),
        "loss": Loss([[-1, 1], [1, -1]]),
        "distribution": [0.2, 0.8],
        "n": 2,
    },
    mutation="a quarter of the bound",
    mutant={"share": 0.25},
)
def upper_bound(
    corruption: Transition, loss: Loss, distribution: Array, n: int, *, share: float = 1
) -> Sides:
    counts, probabilities = samples(corruption @ distribution, n)
    corrected, risks = tr.corrected_loss(loss, corruption).matrix, loss.matrix @ distribution
    regret = probabilities @ worst_minimiser(counts @ corrected.T, risks) - risks.min()
    formula = np.abs(corrected).max() * np.sqrt(2 * np.log(len(risks)) / n)
    bound = tr.labels.regret_upper_bound(corruption, n, loss=loss)
    return under(regret, share * bound, share * formula)


@theorem(
    "With n corrupted labels, the minimax regret is at least ½ ρ (1 − n α(T) TV) for every pair.",
    "≤",
    left="regret_lower_bound",
    right="minimax_risk of the regrets, a linear program",
    inputs={
        "corruption": transition("classes", "observed labels"),
        "loss": loss("classes"),
        "experiment": transition("parameters", "classes"),
        "n": whole(1, lambda case: min(2, largest_n(case["corruption"].shape[0], 200))),
    },
    mutation="1 in place of ½",
    mutant={"factor": 2},
)
def lower_bound(
    corruption: Transition, loss: Loss, experiment: Transition, n: int, *, factor: float = 1
) -> Sides:
    risks = loss.matrix @ experiment.matrix
    minimax = tr.minimax_risk((corruption @ experiment).replicate(n), risks - risks.min(axis=0))
    bound = tr.labels.regret_lower_bound(corruption, n, loss=loss, experiment=experiment)
    return factor * bound, minimax


@theorem(
    "Every reconstruction has a column whose absolute sum is at least 1/α(T).",
    "≤",
    left="1 over contraction",
    right="the norm of the least reconstruction, from a linear program",
    inputs={"corruption": corruption()},
    mutation="1/α² in place of 1/α",
    mutant={"power": 2},
)
def reconstruction_norm(corruption: Transition, *, power: int = 1) -> Sides:
    if corruption.shape[1] < 2:
        raise ValueError("reconstruction_norm needs a corruption of at least two classes.")
    norm = np.abs(tr.reconstruction(corruption)).sum(axis=0).max()
    return tr.contraction(corruption) ** -power, norm


@theorem(
    "Correcting for an estimate of T biases the loss by at most ‖L‖ times the norm of R − R̂.",
    "≤",
    left="the bias of corrected_loss under the true corruption",
    right="misspecification_bound",
    inputs=_NOISY_LOSS | {"estimate": corruption()},
    mutation="a quarter of the bound",
    mutant={"share": 0.25},
)
def misspecification(
    corruption: Transition, loss: Loss, estimate: Transition, *, share: float = 1
) -> Sides:
    corrected = tr.corrected_loss(loss, estimate, method="least_variance").matrix
    bound = tr.labels.misspecification_bound(corruption, estimate, loss=loss)
    return np.abs(corrected @ corruption.matrix - loss.matrix).max(), share * bound


@theorem(
    "Binary noise multiplies a Bernstein constant by at most ((1 + |σ₋ − σ₊|) / (1 − σ₋ − σ₊))².",
    "≤",
    left="bernstein_factor of the 0-1 loss",
    right="the closed form",
    inputs={"flip_first": _FLIP, "flip_second": _FLIP},
    mutation="the square is left out",
    mutant={"power": 1},
)
def bernstein_factor(flip_first: float, flip_second: float, *, power: int = 2) -> Sides:
    factor = tr.labels.bernstein_factor(tr.channels.binary_flips(flip_first, flip_second))
    ratio = (1 + abs(flip_first - flip_second)) / abs(1 - flip_first - flip_second)
    return factor, ratio**power


@theorem(
    "One fixed R₀ undoes partial labels of every rate σ, up to the factor 1 − σ^(k−1).",
    "=",
    left="the scale and residual that immunity fits",
    right="the closed form, and no residual",
    inputs={"n_classes": whole(2, 5), "rate": number("1/10 1/4 1/2 3/4 9/10", 1, "[)")},
    mutation="σ^k in place of σ^(k−1)",
    mutant={"extra": 1},
)
def partial_label_immunity(n_classes: int, rate: float, *, extra: int = 0) -> Sides:
    k = n_classes
    check_size(2 ** min(k, 64), "Listing the label sets", "Lower n_classes.", 2**14)
    T = tr.channels.partial_labels(k, rate)
    member = np.array([[str(y) in str(S).split("|") for S in T.outputs or ()] for y in range(k)])
    size = member.sum(axis=0)
    R = np.where(member, 1, (1 - size) / np.maximum(k - size, 1)) * (size < k)
    fit = tr.labels.immunity(Loss.zero_one(k), T, reconstruction=R)
    return [fit.scales[0], fit.residuals[0]], [1 - rate ** (k - 1 + extra), 0]


@theorem(
    "Weighting by the true label's posterior gives the gradient of the forward loss, as EM needs.",
    "=",
    left="the model's probabilities less labels.posterior",
    right="differences of −log Σ T[o, y] p(y), from labels.likelihoods",
    inputs={"corruption": corruption(), "scores": real_table("points", "classes", 0.25)},
    mutation="the posterior leaves out the model's probabilities",
    mutant={"power": 0},
)
def forward_correction(corruption: Transition, scores: Array, *, power: int = 1) -> Sides:
    y = np.resize(np.flatnonzero(corruption.matrix.any(axis=1)), len(scores))
    weights = tr.labels.posterior(y, special.softmax(power * scores, axis=1), corruption)
    likelihoods, steps = tr.labels.likelihoods(y, corruption), 1e-5 * np.eye(scores.shape[1])
    ahead, behind = (
        -np.log((special.softmax(scores + s[:, None], axis=2) * likelihoods).sum(axis=2))
        for s in (steps, -steps)
    )
    return special.softmax(scores, axis=1) - weights, (ahead - behind).T / 2e-5
