"""Features for given losses, log loss among them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lp.deficiency.certificate import merge_rows
from lp.features import partitions
from lp.features.partitions import Risk, one_hot
from lp.numerics.clock import Clock
from lp.numerics.types import Array, OutOfTime
from transitions.core import (
    Loss,
    LossLike,
    Run,
    Seed,
    TransitionLike,
    as_generator,
    check_integer,
    check_number,
    frozen,
    inputs_of,
)
from transitions.core.entropies import as_entropy
from transitions.features import _starts
from transitions.features._learn import warn_of_early_end
from transitions.features._problem import FeatureProblem
from transitions.features._results import LossFeatures

_FEW_PARTITIONS = 200_000
_MOST_ITERATIONS = 10_000


def _risk(problem: FeatureProblem, losses: dict[str, LossLike]) -> Risk:
    """The Bayes risks of a user's losses, which are keyed by their names as arguments."""
    parameters = inputs_of(problem.experiment)
    entropies = [as_entropy(loss, parameters, name) for name, loss in losses.items()]

    def risk(H: Array) -> Array:
        if not problem.parameters.all():  # A loss also knows those that the prior rules out.
            H, kept = np.zeros((*H.shape[:-1], parameters.size)), H
            H[..., problem.parameters] = kept
        return np.stack([entropy.shares(H) for entropy in entropies], axis=-1)

    return risk


def _gaps(risk: Risk, P: Array, T: Array) -> Array:
    return np.maximum(risk(T @ P).sum(axis=0) - risk(P).sum(axis=0), 0.0)


def feature_gap(
    experiment: TransitionLike, encoder: TransitionLike, loss: LossLike, prior: Any = "uniform"
) -> float:
    """How much the Bayes risk of a loss rises when the features replace the outcomes.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    encoder : Transition, shape (features, outcomes)
    loss : Loss, str or callable
        As in :func:`transitions.bayes_risk`. The gap of log loss is I(X;Y|Z) in nats.
    prior : "uniform", "observed", vector, Series or dict

    Returns
    -------
    float

    Examples
    --------
    >>> import transitions as tr
    >>> E = [[0.3, 0], [0.5, 0.4], [0.2, 0.6]]
    >>> round(tr.features.feature_gap(E, [[1, 0, 0], [0, 1, 1]], tr.Loss.zero_one(2)), 6)
    0.05
    """
    problem = FeatureProblem(experiment, prior)
    risk = _risk(problem, {"loss": loss})
    return float(_gaps(risk, problem.joint, problem.read_encoder(encoder, "encoder"))[0])


def features_for_losses(
    experiment: TransitionLike,
    n_features: int,
    losses: LossLike | list[LossLike],
    prior: Any = "uniform",
    *,
    n_restarts: int = 16,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> LossFeatures:
    """Find a partition of the outcomes whose largest feature gap over ``losses`` is least.

    For one loss no stochastic encoder beats the best partition. With two parameters as well, that
    partition is found exactly, at any size. Otherwise up to 200,000 partitions are all tried, and
    past that the optimum is local.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    n_features : int
    losses : loss or list of losses
        Each is a loss matrix, a name such as ``"log"`` or an entropy, as in
        :func:`transitions.bayes_risk`.
    prior, n_restarts, rng, time_limit, progress
        As in :func:`learn_features`.

    Returns
    -------
    LossFeatures

    Examples
    --------
    >>> import transitions as tr
    >>> E = [[0.3, 0], [0.5, 0.4], [0.2, 0.6]]
    >>> cautious = tr.Loss([[0, 9], [1, 0]])
    >>> tr.features.features_for_losses(E, 2, cautious).groups
    ((0,), (1, 2))
    >>> tr.features.features_for_losses(E, 2, [cautious, tr.Loss.zero_one(2)]).gaps.round(6)
    array([0.  , 0.05])
    """
    problem = FeatureProblem(experiment, prior)
    z = problem.n_features(n_features)
    several = isinstance(losses, list | tuple) and any(map(_is_loss, losses))
    named = {f"losses[{i}]": each for i, each in enumerate(losses)} if several else None
    risk = _risk(problem, named or {"losses": losses})
    with Run("learning features", time_limit, progress) as run:
        labels, optimal = _partition(problem, z, risk, n_restarts, rng, run)
    if not (optimal or run.time_left):
        warn_of_early_end(run)
    return _result(problem, z, risk, one_hot(labels, z), optimal)


def _is_loss(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(hasattr(row, "__len__") for row in value)
    return isinstance(value, Loss | pd.DataFrame | str) or callable(value) or np.ndim(value) == 2


def information_bottleneck(
    experiment: TransitionLike,
    n_features: int,
    prior: Any = "uniform",
    *,
    beta: float | None = None,
    n_restarts: int = 16,
    rng: Seed = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> LossFeatures:
    """Find features Z of the outcome X that keep the most information on the parameter Y.

    These are the features for log loss, and the result's value is I(X;Y|Z) in nats. By default
    they are a partition, found as in :func:`features_for_losses`: exactly, if there are two
    parameters.

    Parameters
    ----------
    experiment : Transition, shape (outcomes, parameters)
    n_features : int
    prior : "uniform", "observed", vector, Series or dict
    beta : float, optional
        Soften the partition to a local minimum of I(X;Z) + beta · I(X;Y|Z).
    n_restarts, rng, time_limit, progress
        As in :func:`learn_features`.

    Returns
    -------
    LossFeatures

    Examples
    --------
    >>> import transitions as tr
    >>> tr.features.information_bottleneck([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], 2).groups
    ((0,), (1, 2))
    """
    problem = FeatureProblem(experiment, prior)
    z = problem.n_features(n_features)
    beta = None if beta is None else check_number(beta, "beta", 0, 1e12)
    risk = _risk(problem, {"loss": "log"})
    with Run("information bottleneck", time_limit, progress) as run:
        labels, optimal = _partition(problem, z, risk, n_restarts, rng, run)
        T = one_hot(labels, z)
        if beta is not None:
            T, optimal = _softened(problem.joint, T, beta, run), False
    if not (optimal or run.time_left):
        warn_of_early_end(run)
    return _result(problem, z, risk, T, optimal)


def _result(problem: FeatureProblem, z: int, risk: Risk, T: Array, optimal: bool) -> LossFeatures:
    gaps = _gaps(risk, problem.joint, T)
    return LossFeatures(problem.encoder(T, z), optimal, float(gaps.max()), frozen(gaps))


def _softened(P: Array, T: Array, beta: float, run: Run) -> Array:
    """Iterate the bottleneck's equation T[z,x] ∝ p(z) exp(−β KL(p(·|x) ‖ p(·|z)))."""
    q = P.sum(axis=1)
    posteriors = P / q[:, None]
    T = 0.99 * T + 0.01 / len(T)  # The iteration could never leave a zero of a posterior.
    with run.interruptible():
        for _ in run.each(range(_MOST_ITERATIONS)):
            H = np.maximum(T @ P, 1e-300)
            mass = H.sum(axis=1, keepdims=True)
            before, T = T, softmax(np.log(mass) + beta * np.log(H / mass) @ posteriors.T, axis=0)
            if np.abs(T - before).sum(axis=0) @ q < 1e-10:
                break
    return T


def _partition(
    problem: FeatureProblem, z: int, risk: Risk, n_restarts: int, rng: Seed, run: Run
) -> tuple[Array, bool]:
    """The partition with the least largest gap that was found, and whether it is the best."""
    P, rng = problem.joint, as_generator(rng)
    n_restarts = check_integer(n_restarts, "n_restarts", 0)
    if z == 1:
        return np.zeros(len(P), dtype=np.intp), True
    if problem.sufficient.max() < z:
        return problem.sufficient, True
    if P.shape[1] == 2 and risk(P[:1]).size == 1:
        with run.interruptible(), suppress(OutOfTime):
            return partitions.best_intervals(P, z, lambda H: risk(H)[:, 0], run), True
    if partitions.count(len(P), z) <= _FEW_PARTITIONS:
        rivals = partitions.AllPartitions(P, z)
        gaps = rivals.risks(risk) - risk(P).sum(axis=0)
        return rivals.labels(int(gaps.max(axis=1).argmin())), True

    def rise(row: Array, rows: Array) -> Array:
        return (risk(row + rows) - risk(row) - risk(rows)).sum(axis=1)

    negligible = 1e-12 * np.abs(risk(P)).sum()
    gap, best = np.inf, np.arange(len(P)) % z
    with run.interruptible():
        start = _starts.merging(P, z, rng, run.share(0.5), rise)
        gap, best = _descended(risk, P, start, z, negligible, run)
        for i in run.each(range(2 * n_restarts)):
            if gap <= negligible:
                break
            if i < n_restarts:
                start = _starts.scattered(P, z, rng)
            else:
                start = _starts.reseeded(P, one_hot(best, z), rng)
            new_gap, labels = _descended(risk, P, start, z, negligible, run)
            if new_gap < gap:
                gap, best = new_gap, labels
    return best, bool(gap <= negligible)


def _descended(
    risk: Risk, P: Array, labels: Array, z: int, tol: float, clock: Clock
) -> tuple[float, Array]:
    """Move outcomes until no single move lowers the largest gap. That gap, and the labels."""
    floor = risk(P).sum(axis=0)

    def gap(labels: Array) -> float:
        return float((risk(merge_rows(P, labels, z)).sum(axis=0) - floor).max())

    while clock.time_left:
        now = gap(labels)
        after = partitions.risks_after_moves(risk, merge_rows(P, labels, z), P, labels) - floor
        largest = after.max(axis=2)
        targets, promised = largest.argmin(axis=1), largest.min(axis=1)
        movers = np.argsort(promised)[: np.count_nonzero(promised < now - tol)]
        # Moves that each help may not help together, so fall back on the better half of them.
        while len(movers):
            moved = labels.copy()
            moved[movers] = targets[movers]
            if gap(moved) < now - tol:
                break
            movers = movers[: len(movers) // 2]
        else:
            return now, labels
        labels = moved
    return gap(labels), labels
