"""The weaker orders, and how a deficiency moves with its experiments."""

import numpy as np
from scipy import special

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Transition
from transitions.theorems._theorem import DistributionInput, Sides, experiment, number, theorem

_PAIR = {"source": experiment("source outcomes"), "target": experiment("target outcomes")}


@theorem(
    "Erasure e is less noisy than flips p up to 4p(1 − p), and more capable up to their entropy.",
    "=",
    left="less_noisy and more_capable, just below and just above each threshold",
    right="yes below and no above",
    inputs={"rate": number("1/20 1/10 1/5 3/10", 0.4)},
    mutation="the entropy in nats",
    mutant={"unit": 1},
)
def erasure_thresholds(rate: float, *, unit: float = np.log(2)) -> Sides:
    flips, entropy = tr.channels.symmetric(2, rate), special.entr([rate, 1 - rate]).sum() / unit
    orders = (tr.orders.less_noisy, 4 * rate * (1 - rate)), (tr.orders.more_capable, entropy)
    answers = [
        bool(order(tr.channels.erasure(2, max(threshold + step, 0)), flips))
        for order, threshold in orders
        for step in (-0.005, 0.005)
    ]
    return answers, [True, False, True, False]


@theorem(
    "The KL deficiency is at least 2δ², by Pinsker's inequality.",
    "≤",
    left="deficiency, a linear program",
    right="kl_deficiency, a convex program",
    inputs=_PAIR,
    mutation="2δ in place of 2δ²",
    mutant={"power": 1},
)
def kl_deficiency(source: Transition, target: Transition, *, power: int = 2) -> Sides:
    delta = tr.deficiency(source, target).value
    return 2 * delta**power, tr.orders.kl_deficiency(source, target).value


@theorem(
    "δ_π(E, F) is convex in F, so it lies above the tangent that its gradient gives.",
    "≤",
    left="the tangent from gradient, at another target",
    right="deficiency to that target",
    inputs=_PAIR
    | {"other": experiment("target outcomes"), "prior": DistributionInput("parameters")},
    mutation="the gradient's sign is reversed",
    mutant={"sign": -1},
)
def gradient(
    source: Transition, target: Transition, other: Transition, prior: Array, *, sign: int = 1
) -> Sides:
    d = tr.deficiency(source, target, prior)
    rise = np.vdot(d.gradient()[1], other.matrix - target.matrix)
    return d.value + sign * rise, tr.deficiency(source, other, prior).value
