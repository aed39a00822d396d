"""Deficiency and the Blackwell order."""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

import transitions as tr
from lp.numerics.types import Array
from transitions.core import Loss, Transition, check_size
from transitions.theorems._draws import RandomDraws
from transitions.theorems._statements.definitions import risk
from transitions.theorems._theorem import (
    Case,
    DistributionInput,
    MatrixInput,
    Sides,
    experiment,
    loss,
    theorem,
    transition,
    whole,
)

_PAIR = {"source": experiment("source outcomes"), "target": experiment("target outcomes")}
_GARBLED = {"experiment": experiment(), "garbling": transition("outcomes", "garbled outcomes")}
_PRIOR = {"prior": DistributionInput("parameters")}
_NO_GAP = 1e-7


def _largest_gap(source: Transition, target: Transition, prior: Array) -> float:
    """The largest risk gap over losses in [0, 1], by a program in the loss and no garbling.

    The target may as well play its own outcome as the action. The variables are the loss and,
    for each source outcome, a cost that is at most that of every action.
    """
    E, F = source.matrix, target.matrix
    (n, k), m = E.shape, len(F)
    check_size(n * m * k, "The program over losses", "Merge outcomes, or use d.verify().", 300_000)
    costs = sparse.kron(sparse.eye(m), E * prior)
    found = optimize.linprog(
        np.concatenate([(F * prior).ravel(), -np.ones(n)]),
        sparse.hstack([-costs, sparse.vstack([sparse.eye(n)] * m)]),
        np.zeros(m * n),
        bounds=(0, 1),
        method="highs-ipm",
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    L = found.x[: m * k].reshape(m, k).clip(0, 1)
    return risk(E, L, prior) - risk(F, L, prior)


def _zero_one_gap(source: Transition, target: Transition, prior: Array) -> float:
    L = 1 - np.eye(len(prior))
    return risk(source.matrix, L, prior) - risk(target.matrix, L, prior)


def _replications(case: Case) -> int:
    return 3 if case["experiment"].shape[0] <= 10 else 2


def _often_garbled(draws: RandomDraws, case: Case) -> Transition:
    if draws.integer(0, 1):
        return draws.transition("parameters", "target outcomes")
    return draws.transition("source outcomes", "target outcomes") @ case["source"]


@theorem(
    "The target is a garbling of the source if and only if no loss gives it a lower Bayes risk.",
    "=",
    left="1 if dominates finds a garbling",
    right="1 if a linear program over losses finds no risk gap",
    inputs=_PAIR
    | {"target": MatrixInput(Transition, "target outcomes", "parameters", _often_garbled)},
    mutation="only the 0-1 loss is tried",
    mutant={"gap": _zero_one_gap},
)
def blackwell(source: Transition, target: Transition, *, gap: Any = _largest_gap) -> Sides:
    k = source.shape[1]
    no_gap = gap(source, target, np.full(k, 1 / k)) <= _NO_GAP
    # The worst-case deficiency is between this gap and k times it: leave the band to neither side.
    return tr.dominates(source, target, tol=2 * k * _NO_GAP if no_gap else _NO_GAP / 2), no_gap


@theorem(
    "δ_π(E, F) is the largest Risk(L, π, E) − Risk(L, π, F) over losses L in [0, 1].",
    "=",
    left="deficiency, a minimum over garblings",
    right="a linear program over losses",
    inputs=_PAIR | _PRIOR,
    mutation="the L1 norm in place of total variation",
    mutant={"norm": "l1"},
)
def randomization(
    source: Transition, target: Transition, prior: Array, *, norm: str = "value"
) -> Sides:
    return getattr(tr.deficiency(source, target, prior), norm), _largest_gap(source, target, prior)


@theorem(
    "The worst-case deficiency δ(E, F) is δ_π(E, F) at a least favourable prior π.",
    "=",
    left="the worst error of deficiency's garbling",
    right="a linear program over losses, at deficiency's prior",
    inputs=_PAIR,
    mutation="the uniform prior is taken for least favourable",
    mutant={"choose": lambda prior: np.full(len(prior), 1 / len(prior))},
)
def least_favourable_prior(
    source: Transition, target: Transition, *, choose: Any = np.asarray
) -> Sides:
    d = tr.deficiency(source, target)
    errors = np.abs((d.garbling @ source).matrix - target.matrix).sum(axis=0) / 2
    return errors.max(), _largest_gap(source, target, choose(d.prior))


@theorem(
    "δ(E, H) ≤ δ(E, F) + δ(F, H).",
    "≤",
    left="deficiency, by its default method",
    right="the risk gaps of two witness losses from HiGHS",
    inputs={name: experiment(f"{name} outcomes") for name in ("first", "second", "third")},
    mutation="the larger term in place of the sum",
    mutant={"combine": max},
)
def triangle_inequality(
    first: Transition, second: Transition, third: Transition, *, combine: Any = operator.add
) -> Sides:
    def gap(E: Transition, F: Transition) -> float:
        d = tr.deficiency(E, F, method="highs")
        return risk(E.matrix, d.witness.matrix, d.prior) - risk(F.matrix, d.witness.matrix, d.prior)

    return tr.deficiency(first, third).value, combine(gap(first, second), gap(second, third))


@theorem(
    "With two parameters, δ(E, F) is the largest gap in Bayes error over all priors.",
    "=",
    left="deficiency, as a linear program",
    right="the Bayes errors at every prior where a decision changes",
    inputs=_PAIR,
    sizes={"parameters": 2},
    mutation="only the uniform prior is tried",
    mutant={"priors": lambda rows: [0.5]},
)
def two_parameters(
    source: Transition,
    target: Transition,
    *,
    priors: Callable[[Array], Any] = lambda rows: rows[:, 1] / rows.sum(axis=1),
) -> Sides:
    E, F = source.matrix, target.matrix
    if E.shape[1] != 2:
        raise ValueError(f"two_parameters needs 2 parameters, not {E.shape[1]}. Use restrict.")
    rows = np.vstack([E, F])
    gaps = [
        (E * [p, 1 - p]).min(axis=1).sum() - (F * [p, 1 - p]).min(axis=1).sum()
        for p in priors(rows[rows.any(axis=1)])
    ]
    return tr.deficiency(source, target, method="highs").value, max(0, *gaps)


@theorem(
    "For losses with a actions, the deficiency is the largest δ_π(E, dF) over maps d to them.",
    "=",
    left="restricted_deficiency",
    right="deficiency to every coarsening of the target",
    inputs=_PAIR | _PRIOR | {"n_actions": whole(2, 2)},
    mutation="one action too few",
    mutant={"lost": 1},
)
def restricted_deficiency(
    source: Transition, target: Transition, prior: Array, n_actions: int, *, lost: int = 0
) -> Sides:
    m = target.shape[0]
    a = min(n_actions, m)
    check_size(a ** (m - 1), "Listing the maps to actions", "Merge the target's outcomes.", 2000)
    maps = ((0, *rest) for rest in itertools.product(range(a), repeat=m - 1))
    coarse = np.array([np.eye(a)[:, d] @ target.matrix for d in maps])
    found = tr.restricted_deficiency(source, target, prior, n_actions=n_actions - lost)
    return found.value, tr.deficiencies(source.matrix, coarse, prior).value.max()


@theorem(
    "The counts of the outcomes of n replications are sufficient: they change no Bayes risk.",
    "=",
    left="bayes_risk of replicate",
    right="the risk over all ordered samples",
    inputs={"experiment": experiment(), "loss": loss(), **_PRIOR, "n": whole(2, _replications)},
    mutation="one replication is lost",
    mutant={"lost": 1},
)
def replication(
    experiment: Transition, loss: Loss, prior: Array, n: int, *, lost: int = 0
) -> Sides:
    E = ordered = experiment.matrix
    entries = len(E) ** min(n, 64) * max(loss.shape)
    check_size(entries, "Listing the ordered samples", "Lower n.", 10_000_000)
    counted = experiment.replicate(n - lost)
    for _ in range(n - 1):
        ordered = (ordered[:, None] * E).reshape(-1, E.shape[1])
    return tr.bayes_risk(counted, loss, prior), risk(ordered, loss.matrix, prior)


@theorem(
    "A garbling lowers no Bayes risk: Risk(L, π, E) ≤ Risk(L, π, GE).",
    "≤",
    left="bayes_risk",
    right="the cheapest action at each garbled outcome",
    inputs=_GARBLED | {"loss": loss()} | _PRIOR,
    mutation="the garbling's rows are normalised in place of its columns",
    mutant={"read": lambda G: G / G.sum(axis=1, keepdims=True).clip(1e-300)},
)
def data_processing(
    experiment: Transition,
    garbling: Transition,
    loss: Loss,
    prior: Array,
    *,
    read: Any = np.asarray,
) -> Sides:
    garbled = read(garbling.matrix) @ experiment.matrix
    return tr.bayes_risk(experiment, loss, prior), risk(garbled, loss.matrix, prior)


@theorem(
    "A garbling T keeps at most α(T) of the mutual information: I(θ; TX) ≤ α(T) I(θ; X).",
    "≤",
    left="mutual_information, a difference of entropies",
    right="contraction times the mean divergence from the marginal",
    inputs=_GARBLED | _PRIOR,
    mutation="α³ in place of α",
    mutant={"power": 3},
)
def information_processing(
    experiment: Transition, garbling: Transition, prior: Array, *, power: int = 1
) -> Sides:
    joint = experiment.matrix * prior
    information = special.rel_entr(joint, np.outer(joint.sum(axis=1), prior)).sum()
    kept = tr.mutual_information(garbling @ experiment, prior)
    return kept, tr.contraction(garbling) ** power * information


def _divergences(E: Array) -> Array:
    """Total variation, squared Hellinger distance and KL, between every two columns."""
    check_size(E.size * E.shape[1], "The table of divergences", "Use fewer parameters.", 10**7)
    P, Q = E[:, :, None], E[:, None, :]
    terms = np.abs(P - Q) / 2, (np.sqrt(P) - np.sqrt(Q)) ** 2, special.rel_entr(P, Q)
    return np.sum(terms, axis=1)


@theorem(
    "A garbling T shrinks every f-divergence by at least the factor α(T).",
    "≤",
    left="total variation, Hellinger and KL between the garbled columns",
    right="contraction times the same before the garbling",
    inputs=_GARBLED,
    mutation="α² in place of α",
    mutant={"power": 2},
)
def contraction(experiment: Transition, garbling: Transition, *, power: int = 1) -> Sides:
    before, after = _divergences(experiment.matrix), _divergences((garbling @ experiment).matrix)
    finite = np.isfinite(before)
    return after[finite], tr.contraction(garbling) ** power * before[finite]


@theorem(
    "α(ST) ≤ α(S) α(T).",
    "≤",
    left="1 less the least overlap of two columns of the composition",
    right="contraction of each factor",
    inputs={"first": transition("inputs", "middle"), "second": transition("middle", "outputs")},
    mutation="the second factor is counted twice",
    mutant={"power": 2},
)
def contraction_of_composition(first: Transition, second: Transition, *, power: int = 1) -> Sides:
    ST = second.matrix @ first.matrix
    overlap = min(np.minimum(column[:, None], ST).sum(axis=0).min() for column in ST.T)
    return 1 - overlap, tr.contraction(second) ** power * tr.contraction(first)
