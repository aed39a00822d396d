"""Deficiency for a restricted class of losses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lp import restricted
from lp.deficiency import certificate
from lp.deficiency.search import ROUNDING
from lp.numerics.types import Array
from transitions.core import (
    TOLERANCE,
    AccuracyWarning,
    Axis,
    Bounded,
    Interval,
    Loss,
    LossLike,
    Run,
    Transition,
    TransitionLike,
    actions_of,
    aligned,
    as_loss,
    as_prior,
    check_integer,
    check_number,
    check_size,
    frozen,
    inputs_of,
    labelled,
    parameters_of,
    shared_axis,
    warn,
)

_LARGEST_PROGRAM = 5_000_000  # non-zero coefficients
_LARGEST_PAIR = 30_000_000  # source outcomes times target outcomes


@dataclass(frozen=True, eq=False, repr=False)
class RestrictedDeficiency(Bounded):
    """The most that the source risks beyond the target, over a class of losses.

    ``float(d)`` is ``d.value``.

    Attributes
    ----------
    lower, upper : float
        Bounds on the restricted deficiency. The witness proves ``lower``; ``upper`` is what the
        search left open.
    witness : Loss
        The maximising loss, or the best one found if the search did not converge.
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
        The last stage of the search that was needed.
    scope : str
        The class of losses, in words.
    source, target : Transition
        The experiments, with their parameters in the order of ``prior``.
    """

    lower: float
    upper: float
    witness: Loss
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

    def verify(self) -> Interval:
        """Recompute ``lower`` from the witness.

        Returns
        -------
        Interval
            With ``upper`` as it is, since there is no short proof of that to check.

        Raises
        ------
        ValueError
            If the witness does not attain ``lower``.
        """
        L = _shifted(self.witness.matrix)
        gap = certificate.risk_gap(self.source.matrix, self.target.matrix, L, self.prior)
        lower = max(float(gap), 0.0)
        if lower < self.lower - 1e-10 * np.abs(self.witness.matrix).max():
            raise ValueError(f"The witness proves {lower}, not {self.lower}.")
        return Interval(min(lower, self.upper), self.upper)

    def _text(self) -> str:
        return self._headline("Restricted deficiency", f"over {self.scope}")

    def _repr_html_(self) -> str:
        tables = {"Witness loss (action by parameter)": self.witness.to_frame()}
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
    losses : list of Loss or matrices, shape (actions, parameters), optional
        The class is these losses, in their own units.
    hull : bool
        The class is every mixture of ``losses``, which must then share their actions.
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
    pair = _Pair(source, target, as_prior(prior, parameters), parameters)
    if listed and not hull:
        return _over_list(pair, listed)
    with run:
        if hull:
            found = _over_hull(pair, listed, tol, run)
        else:
            found = _over_actions(pair, check_integer(n_actions, "n_actions"), tol, run)
    if not found.converged:
        warn(
            f"The search stopped with the restricted deficiency in [{found.lower:.6g}, "
            f"{found.upper:.6g}]. Give a longer time_limit or a looser tol.",
            AccuracyWarning,
        )
    return found


@dataclass(frozen=True)
class _Pair:
    source: Transition
    target: Transition
    prior: Array
    parameters: Axis  # with the losses' labels if the experiments have none

    def reduced(self, per_outcome: int) -> tuple[Array, Array, Array]:
        """The smallest equivalent problem, unless its program would be too large."""
        E, F = (Transition(x.matrix).reduce().matrix for x in (self.source, self.target))
        what, remedy = f"A search over {len(E):,} and {len(F):,} outcomes", "Merge outcomes first."
        check_size((len(E) + len(F)) * per_outcome, what, remedy, _LARGEST_PROGRAM)
        check_size(len(E) * len(F), what, remedy, _LARGEST_PAIR)
        return E, F, self.prior

    def result(
        self, bounds: tuple[float, float], scale: float, witness: Loss, **fields: Any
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


def _checked(losses: Any, parameters: Axis) -> tuple[Axis, list[Loss]]:
    if isinstance(losses, str | Mapping | pd.DataFrame) or not isinstance(losses, Iterable):
        raise ValueError(f"losses must be a list of losses; got a {type(losses).__name__}.")
    listed = []
    for i, loss in enumerate(losses):
        listed.append(as_loss(loss, parameters, f"losses[{i}]"))
        parameters = parameters_of(listed[-1])
    if not listed:
        raise ValueError("losses is empty: it needs at least one loss.")
    return parameters, listed


def _shifted(L: Array) -> Array:
    """With 0 as the least loss at each parameter, which changes no gap and spares rounding."""
    return L - L.min(axis=-2, keepdims=True)


def _listing(losses: list[Loss]) -> str:
    return f"{len(losses)} listed {'loss' if len(losses) == 1 else 'losses'}"


def _over_list(pair: _Pair, losses: list[Loss]) -> RestrictedDeficiency:
    E, F, matrices = pair.source.matrix, pair.target.matrix, [_shifted(x.matrix) for x in losses]
    gaps = [float(certificate.risk_gap(E, F, L, pair.prior)) for L in matrices]
    best = int(np.argmax(gaps))
    scale = float(matrices[best].max()) or 1.0
    return pair.result(
        (gaps[best] / scale, gaps[best] / scale),
        scale,
        losses[best],
        weights=frozen((np.arange(len(losses)) == best).astype(float)),
        converged=True,
        method="list",
        scope=_listing(losses),
    )


def _over_hull(pair: _Pair, losses: list[Loss], tol: float, run: Run) -> RestrictedDeficiency:
    axes = {f"losses[{i}]": actions_of(loss) for i, loss in enumerate(losses)}
    actions, orders = shared_axis(axes, "actions")
    vertices = np.array([loss.matrix[order] for loss, order in zip(losses, orders, strict=True)])
    shifted = _shifted(vertices)
    scale = float(shifted.max()) or 1.0
    problem = pair.reduced(actions.size * max(len(losses), len(pair.prior)))
    search = restricted.over_hull(*problem, shifted / scale, tol=tol, clock=run)
    with run.interruptible():
        restricted.run(search)
    return pair.result(
        (search.lower, search.upper),
        scale,
        Loss(
            np.tensordot(search.weights, vertices, 1), actions=actions, parameters=pair.parameters
        ),
        weights=frozen(search.weights),
        converged=search.converged,
        method=search.method,
        scope=f"the hull of {_listing(losses)}",
    )


def _over_actions(pair: _Pair, n_actions: int, tol: float, run: Run) -> RestrictedDeficiency:
    needed = min(n_actions, pair.target.shape[0])  # The target takes one action at each outcome.
    search = restricted.over_actions(
        *pair.reduced(needed * len(pair.prior)), needed, tol=tol, clock=run
    )
    with run.interruptible():
        restricted.run(search)
    return pair.result(
        (search.lower, search.upper),
        1.0,
        Loss(search.loss(search.weights), parameters=pair.parameters),
        weights=None,
        converged=search.converged,
        method=search.method,
        scope=f"losses in [0, 1] with {n_actions} {'action' if n_actions == 1 else 'actions'}",
    )
