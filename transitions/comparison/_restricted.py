"""Deficiency for a restricted class of losses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lp import restricted
from lp.deficiency import certificate
from lp.deficiency.problem import Problem
from lp.deficiency.search import ROUNDING
from lp.numerics.types import Array
from transitions.core import (
    TOLERANCE,
    AccuracyWarning,
    Axis,
    Certified,
    Loss,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    actions_of,
    aligned,
    as_prior,
    check_integer,
    check_number,
    check_size,
    describe,
    frozen,
    inputs_of,
    labelled,
    parameters_of,
    shared_axis,
    warn,
)
from transitions.core.entropies import ProperLoss, read_loss

_LARGEST_PROGRAM = 5_000_000  # non-zero coefficients
_LARGEST_PAIR = 30_000_000  # source outcomes times target outcomes


@dataclass(frozen=True, eq=False, repr=False)
class RestrictedDeficiency(Certified):
    """The most that the source risks beyond the target, over a class of losses.

    ``float(d)`` is ``d.value``.

    Attributes
    ----------
    lower, upper : float
        Bounds on the restricted deficiency. The witness proves ``lower``; ``upper`` is what the
        search left open.
    witness : Loss, str or callable
        The maximising loss, or the best one found if the search did not converge. A proper loss
        is as it was listed.
    risk_gap : float
        The source's Bayes risk for the witness minus the target's. It is negative if the source
        is better for every loss of the class.
    weights : array or None
        The share of each listed loss in the witness; None with ``n_actions``.
    prior : array
        The prior.
    converged : bool
        Whether the search ended within ``tol`` of the largest gap.
    method : str
        The last stage of the search to improve a bound.
    scope : str
        The class of losses, in words.
    source, target : Transition
        The experiments, with their parameters in the order of ``prior``.
    """

    lower: float
    upper: float
    witness: Any
    risk_gap: float
    weights: Array | None
    prior: Array
    converged: bool
    method: str
    scope: str
    source: Transition
    target: Transition

    @property
    def value(self) -> float:
        """The gap that the witness attains, or 0 if that is not positive: ``lower``."""
        return self.lower

    def _recomputed(self) -> tuple[float, float, float]:
        """``upper`` stays as it is, since there is no short proof of it to check."""
        loss = read_loss(self.witness, inputs_of(self.source), "witness")
        gap, scale = _gap(self.source, self.target, loss, np.asarray(self.prior))
        return max(gap, 0.0), self.upper, 1e-10 * scale

    def _text(self) -> str:
        return self._headline("Restricted deficiency", f"over {self.scope}")

    def _repr_html_(self) -> str:
        tables = {}
        if isinstance(self.witness, Loss):
            tables["Witness loss (action by parameter)"] = self.witness.to_frame()
        if self.weights is not None:
            tables["Share of each listed loss"] = pd.DataFrame([self.weights], ["weight"])
        return self._view(tables, method=self.method)


def restricted_deficiency(
    source: TransitionLike,
    target: TransitionLike,
    prior: Any = "uniform",
    *,
    losses: Iterable[LossLike] | None = None,
    hull: bool = False,
    n_actions: int | None = None,
    tol: float = TOLERANCE,
    time_limit: float | None = 60.0,
    progress: bool = True,
) -> RestrictedDeficiency:
    """The largest Risk(L, prior, source) − Risk(L, prior, target) over a class of losses L.

    It is 0 if no gap is positive. Over all losses in [0, 1] it would be the weighted deficiency.
    Give either ``losses`` or ``n_actions``.

    Parameters
    ----------
    source, target : Transition or matrix, shape (outcomes, parameters)
        Experiments on the same parameters.
    prior : "uniform", vector, Series or dict
        The prior of both risks.
    losses : list, optional
        The class is these losses, in their own units. Each is a Loss, a matrix of shape (actions,
        parameters), or a name or an entropy function as :func:`bayes_risk` takes them.
    hull : bool
        The class is every mixture of ``losses``, which must be matrices with the same actions.
    n_actions : int, optional
        The class is every loss in [0, 1] with at most this many actions.
    tol : float
        How close the bounds must come, as a share of the range of the losses.
    time_limit : float or None
        Seconds. The search is exponential at worst; when time runs out, or on Ctrl-C, the bounds
        so far are returned with a warning.
    progress : bool
        Show the gap on stderr during a long search.

    Returns
    -------
    RestrictedDeficiency
        The value, both bounds and the maximising loss.

    Examples
    --------
    >>> import transitions as tr
    >>> blind, perfect = tr.channels.uninformative(3), tr.channels.identity(3)
    >>> tr.restricted_deficiency(blind, perfect, "uniform", n_actions=2)
    Restricted deficiency 0.333333 (over losses in [0, 1] with 2 actions)
    >>> tr.restricted_deficiency(blind, perfect, "uniform", losses=[tr.Loss.zero_one(3)])
    Restricted deficiency 0.666667 (over 1 listed loss)
    """
    if (losses is None) == (n_actions is None):
        raise ValueError("Give either losses or n_actions. For all losses, use deficiency.")
    if hull not in (False, True) or (hull and losses is None):
        raise ValueError("hull must be True or False, and hull=True needs losses.")
    if prior is None:
        raise ValueError('prior must be "uniform" or a distribution: there is no worst-case form.')
    tol = check_number(tol, "tol", 0, ends="()")
    run = Run("restricted deficiency", time_limit, progress)
    source, target = aligned({"source": source, "target": target})
    parameters, listed = (
        (inputs_of(source), []) if losses is None else _checked(losses, inputs_of(source))
    )
    pair = _PairWithPrior(source, target, as_prior(prior, parameters), parameters)
    if listed and not hull:
        return _over_list(pair, listed)
    with run:
        if hull:
            found = _over_hull(pair, listed, tol, run)
        else:
            found = _over_actions(pair, check_integer(n_actions, "n_actions"), tol, run)
    if not found.converged:
        warn(
            f"{run.cause}: the restricted deficiency is {describe(found.lower, found.upper)}. "
            "Give a longer time_limit or a looser tol.",
            AccuracyWarning,
        )
    return found


@dataclass(frozen=True)
class _PairWithPrior:
    source: Transition
    target: Transition
    prior: Array
    parameters: Axis  # with the losses' labels if the experiments have none

    def reduced(self, per_outcome: int) -> Problem:
        """The smallest equivalent problem, unless its program would be too large."""
        E, F = (Transition(x.matrix).reduce().matrix for x in (self.source, self.target))
        what, remedy = f"A search over {len(E):,} and {len(F):,} outcomes", "Merge outcomes first."
        check_size((len(E) + len(F)) * per_outcome, what, remedy, _LARGEST_PROGRAM)
        check_size(len(E) * len(F), what, remedy, _LARGEST_PAIR)
        return Problem(E, F, self.prior)

    def result(
        self, bounds: tuple[float, float], scale: float, witness: Any, **fields: Any
    ) -> RestrictedDeficiency:
        """``bounds`` on the largest gap are in units of ``scale``, and may be negative."""
        gap, upper = bounds
        return RestrictedDeficiency(
            lower=gap * scale if gap > ROUNDING else 0.0,
            upper=max(upper * scale, 0.0),
            witness=witness,
            risk_gap=gap * scale,
            prior=labelled(self.prior, self.parameters),
            source=self.source,
            target=self.target,
            **fields,
        )


class _ListedLoss(NamedTuple):
    loss: Loss | ProperLoss
    given: Any


def _checked(losses: Any, parameters: Axis) -> tuple[Axis, list[_ListedLoss]]:
    if isinstance(losses, str | Mapping | pd.DataFrame) or not isinstance(losses, Iterable):
        raise ValueError(f"losses must be a list of losses; got a {type(losses).__name__}.")
    listed = []
    for i, given in enumerate(losses):
        loss = read_loss(given, parameters, f"losses[{i}]")
        listed.append(_ListedLoss(loss, given))
        if isinstance(loss, Loss):
            parameters = parameters_of(loss)
    if not listed:
        raise ValueError("losses is empty: it needs at least one loss.")
    return parameters, listed


def _shifted(L: Array) -> Array:
    """With 0 as the least loss at each parameter, which changes no gap and spares rounding."""
    return L - L.min(axis=-2, keepdims=True)


def _listing(count: int) -> str:
    return f"{count} listed {'loss' if count == 1 else 'losses'}"


def _gap(
    source: Transition, target: Transition, loss: Loss | ProperLoss, prior: Array
) -> tuple[float, float]:
    """How much more the source risks, and the scale of the rounding in that."""
    E, F = source.matrix, target.matrix
    if isinstance(loss, Loss):
        L = _shifted(loss.matrix)
        return float(certificate.risk_gap(E, F, L, prior)), float(L.max()) or 1.0
    shares = [loss.shares(T * prior) for T in (E, F)]
    scale = max(float(np.abs(x).sum()) for x in shares)
    return float(shares[0].sum() - shares[1].sum()), scale or 1.0


def _over_list(pair: _PairWithPrior, losses: list[_ListedLoss]) -> RestrictedDeficiency:
    gaps = [_gap(pair.source, pair.target, x.loss, pair.prior) for x in losses]
    best = int(np.argmax([gap for gap, _ in gaps]))
    (gap, scale), (loss, given) = gaps[best], losses[best]
    return pair.result(
        (gap / scale, gap / scale),
        scale,
        loss if isinstance(loss, Loss) else given,
        weights=frozen((np.arange(len(losses)) == best).astype(float)),
        converged=True,
        method="list",
        scope=_listing(len(losses)),
    )


def _over_hull(
    pair: _PairWithPrior, listed: list[_ListedLoss], tol: float, run: Run
) -> RestrictedDeficiency:
    losses = [loss for loss, _ in listed if isinstance(loss, Loss)]
    if len(losses) < len(listed):
        raise ValueError(
            "hull=True needs matrices in losses. No mixture of proper losses has a larger gap than "
            "the best of them, so for those use hull=False."
        )
    axes = {f"losses[{i}]": actions_of(loss) for i, loss in enumerate(losses)}
    actions, orders = shared_axis(axes, "actions")
    vertices = np.array([loss.matrix[order] for loss, order in zip(losses, orders, strict=True)])
    shifted = _shifted(vertices)
    scale = float(shifted.max()) or 1.0
    problem = pair.reduced(actions.size * max(len(losses), len(pair.prior)))
    search = restricted.over_hull(problem, shifted / scale, tol=tol, clock=run)
    with run.interruptible():
        restricted.run(search)
    return pair.result(
        (search.lower, search.upper),
        scale,
        Loss(np.tensordot(search.best, vertices, 1), actions=actions, parameters=pair.parameters),
        weights=frozen(search.best),
        converged=search.gap <= tol,
        method=search.method,
        scope=f"the hull of {_listing(len(losses))}",
    )


def _over_actions(
    pair: _PairWithPrior, n_actions: int, tol: float, run: Run
) -> RestrictedDeficiency:
    needed = min(n_actions, pair.target.shape[0])  # The target takes one action at each outcome.
    search = restricted.over_actions(
        pair.reduced(needed * len(pair.prior)), needed, tol=tol, clock=run
    )
    with run.interruptible():
        restricted.run(search)
    return pair.result(
        (search.lower, search.upper),
        1.0,
        Loss(search.loss(search.best), parameters=pair.parameters),
        weights=None,
        converged=search.gap <= tol,
        method=search.method,
        scope=f"losses in [0, 1] with {n_actions} {'action' if n_actions == 1 else 'actions'}",
    )
