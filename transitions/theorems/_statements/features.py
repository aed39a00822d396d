"""What features lose."""

import itertools
from typing import Any

import numpy as np
from scipy import special

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Loss, Transition, check_size
from transitions.theorems._theorem import (
    DistributionInput,
    Sides,
    experiment,
    loss,
    theorem,
    transition,
    whole,
)

_ENCODER = {"encoder": transition("outcomes", "features")}
_LABELLED = {"experiment": experiment(), **_ENCODER, "prior": DistributionInput("parameters")}
_MARGINAL = {"marginal": DistributionInput("outcomes")}


def _to_identity(encoder: Transition, marginal: Array) -> float:
    return tr.deficiency(encoder, tr.channels.identity(len(marginal)), marginal).value


@theorem(
    "Features raise no Bayes risk by more than δ_π(TE, E) times the range of the loss.",
    "≤",
    left="feature_gap",
    right="deficiency",
    inputs=_LABELLED | {"loss": loss()},
    mutation="the deficiency is taken in the other direction",
    mutant={"order": reversed},
)
def feature_gap(
    experiment: Transition, encoder: Transition, prior: Array, loss: Loss, *, order: Any = tuple
) -> Sides:
    source, target = order([encoder @ experiment, experiment])
    gap = tr.features.feature_gap(experiment, encoder, loss, prior)
    return gap, np.ptp(loss.matrix) * tr.deficiency(source, target, prior).value


@theorem(
    "δ_π(TE, E) is at most the reconstruction error of T under the marginal Eπ, whatever E is.",
    "≤",
    left="deficiency",
    right="reconstruction_error",
    inputs=_LABELLED,
    mutation="half the reconstruction error",
    mutant={"share": 0.5},
)
def generic_features(
    experiment: Transition, encoder: Transition, prior: Array, *, share: float = 1
) -> Sides:
    error = tr.features.reconstruction_error(encoder, experiment @ prior)
    return tr.deficiency(encoder @ experiment, experiment, prior).value, share * error


@theorem(
    "The reconstruction error of T under a marginal q is δ_q(T, identity).",
    "=",
    left="reconstruction_error",
    right="deficiency",
    inputs=_ENCODER | _MARGINAL,
    mutation="the marginal is taken to be uniform",
    mutant={"read": lambda marginal: "uniform"},
)
def reconstruction_error(encoder: Transition, marginal: Array, *, read: Any = np.asarray) -> Sides:
    error = tr.features.reconstruction_error(encoder, read(marginal))
    return error, _to_identity(encoder, marginal)


@theorem(
    "The reconstruction error is at most 1 − exp(−H(X|Z)).",
    "≤",
    left="deficiency to the identity",
    right="entropy_bound",
    inputs=_ENCODER | _MARGINAL,
    mutation="base 2 with an entropy in nats",
    mutant={"base": 2},
)
def entropy_bound(encoder: Transition, marginal: Array, *, base: float = np.e) -> Sides:
    bound = 1 - (1 - tr.features.entropy_bound(encoder, marginal)) ** np.log(base)
    return _to_identity(encoder, marginal), bound


@theorem(
    "The reconstruction errors of stacked encoders add, each under the marginal of its own input.",
    "≤",
    left="deficiency of the composition to the identity",
    right="stacked_bound",
    inputs={
        "first": transition("outcomes", "features"),
        "second": transition("features", "deeper features"),
    }
    | _MARGINAL,
    mutation="the second layer is left out of the sum",
    mutant={"layers": 1},
)
def stacked_encoders(
    first: Transition, second: Transition, marginal: Array, *, layers: int = 2
) -> Sides:
    bound = tr.features.stacked_bound([first, second][:layers], marginal)
    return _to_identity(second @ first, marginal), bound


@theorem(
    "For log loss the feature gap is I(X; Y | Z), the information bottleneck's distortion.",
    "=",
    left="feature_gap",
    right="a sum over the joint distribution of feature, outcome and parameter",
    inputs=_LABELLED,
    mutation="bits in place of nats",
    mutant={"base": 2},
)
def information_bottleneck(
    experiment: Transition, encoder: Transition, prior: Array, *, base: float = np.e
) -> Sides:
    entries = encoder.matrix.size * len(prior)
    check_size(entries, "The joint distribution", "Merge outcomes.", 10_000_000)
    zxy = encoder.matrix[:, :, None] * (experiment.matrix * prior)
    zx, zy = zxy.sum(axis=2, keepdims=True), zxy.sum(axis=1, keepdims=True)
    independent = zx * (zy / zy.sum(axis=2, keepdims=True).clip(1e-300))
    gap = tr.features.feature_gap(experiment, encoder, "log", prior)
    return gap, special.rel_entr(zxy, independent).sum() / np.log(base)


@theorem(
    "No encoder with z features, stochastic or not, has a deficiency below the floor.",
    "≤",
    left="the floor of learn_features",
    right="deficiency of the encoder, and of the best partition that learn_features finds",
    inputs=_LABELLED,
    sizes={"outcomes": 4, "features": 2},
    mutation="the floor for one feature fewer",
    mutant={"fewer": 1},
)
def feature_floor(
    experiment: Transition, encoder: Transition, prior: Array, *, fewer: int = 0
) -> Sides:
    z = encoder.shape[0]
    options: dict[str, Any] = {"deterministic": True, "n_restarts": 0, "rng": 0}
    found = {m: tr.learn_features(experiment, m, prior, **options) for m in {z, max(z - fewer, 1)}}
    rivals = (encoder, found[z].encoder)
    values = [tr.deficiency(T @ experiment, experiment, prior).value for T in rivals]
    return found[min(found)].floor, values


@theorem(
    "With two parameters, the best features for one loss cut the sorted likelihood ratios.",
    "=",
    left="features_for_losses, a dynamic programme over such cuts, for the loss and for log loss",
    right="the least rise in bayes_risk over all maps to the features",
    inputs={
        "experiment": experiment(),
        "loss": loss(),
        "prior": DistributionInput("parameters"),
        "n_features": whole(2, 2),
    },
    sizes={"parameters": 2, "outcomes": 5},
    mutation="the outcomes are cut in their given order",
    mutant={"allowed": lambda labels: list(labels) == sorted(labels)},
)
def likelihood_ratio_features(
    experiment: Transition, loss: Loss, prior: Array, n_features: int, *, allowed: Any = len
) -> Sides:
    n, k = experiment.shape
    if k != 2:
        raise ValueError(f"likelihood_ratio_features needs 2 parameters; got {k}.")
    check_size(min(n_features, 9) ** min(n, 64), "Listing the maps", "Merge outcomes.", 20_000)
    maps = filter(allowed, itertools.product(range(min(n_features, n)), repeat=n))
    merged = [Transition(np.eye(n)[:, labels] @ experiment.matrix) for labels in maps]
    found, least = [], []
    for each in (loss, "log"):
        found.append(tr.features.features_for_losses(experiment, n_features, each, prior).value)
        risk = min(tr.bayes_risk(features, each, prior) for features in merged)
        least.append(risk - tr.bayes_risk(experiment, each, prior))
    return found, least
