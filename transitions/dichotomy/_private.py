"""The locally private mechanism that comes closest to a target."""

import math
from dataclasses import dataclass
from typing import Any

from lp.dichotomy import privacy
from transitions.core import (
    TOLERANCE,
    AccuracyWarning,
    Certified,
    Run,
    Transition,
    TransitionLike,
    as_prior,
    as_transition,
    check_number,
    check_size,
    describe,
    inputs_of,
    outputs_of,
    refuse_symbols,
    trusted,
    warn,
)
from transitions.dichotomy._dichotomy import Dichotomy

_MOST_ENTRIES = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class PrivateSimulation(Certified):
    """A private mechanism, whose error ``upper`` is within the bounds of the least there is."""

    lower: float
    upper: float
    mechanism: Transition
    target: Transition
    epsilon: float
    weighted: bool
    converged: bool
    _proof: privacy.Multipliers

    def _recomputed(self) -> tuple[float, float, float]:
        """From the multipliers, and from the mechanism, which must be private."""
        M, F = self.mechanism.matrix, self.target.matrix
        if not privacy.is_private(M, self.epsilon):
            raise ValueError(f"The mechanism is not private at ε = {self.epsilon:g}.")
        upper = privacy.error(M, F, self._proof.prior if self.weighted else None)
        lower = min(privacy.least_error(F, self.epsilon, self._proof), upper)
        return lower, upper, 1e-12

    def _text(self) -> str:
        form = "weighted by the prior" if self.weighted else "worst case"
        headline = self._headline("Deficiency", form)
        return f"{headline} of the best locally private mechanism at epsilon {self.epsilon:g}"

    def _repr_html_(self) -> str:
        return self._view({"Mechanism (parameters on columns)": self.mechanism.to_frame()})


def private_simulation(
    target: TransitionLike,
    epsilon: float,
    prior: Any = None,
    *,
    time_limit: float | None = None,
    progress: bool = True,
) -> PrivateSimulation:
    """The ε-locally private mechanism that is least deficient to ``target``.

    Garbling keeps a mechanism private, so this is the private one that is nearest to the target
    in total variation: one linear program.

    Parameters
    ----------
    target : Transition
        With any number of parameters, and up to 200,000 entries.
    epsilon : float
        No outcome may be over e^ε times as likely under one parameter as under another.
    prior : None, "uniform", vector, Series or dict
        None is the worst case.
    time_limit : float, optional
        Seconds. When they run out, or on Ctrl-C, the mechanism is still private, and the bounds
        are wider, with ``converged=False`` and an :class:`AccuracyWarning`.
    progress : bool
        Show on stderr that a long solve goes on.

    Returns
    -------
    PrivateSimulation
        ``mechanism`` is a Transition with the target's labels, which meets the constraint as it
        stands. ``upper`` is its error, ``lower`` is a bound for every private mechanism, and
        ``value`` lies between them. ``verify()`` checks all three claims.

    Examples
    --------
    >>> import transitions as tr
    >>> tr.private_simulation(tr.channels.binomial(2, [0.1, 0.5, 0.9]), epsilon=1)
    Deficiency 0.210532 (worst case) of the best locally private mechanism at epsilon 1
    """
    if isinstance(target, Dichotomy):
        raise ValueError(
            "target must be a Transition. On two parameters, randomized response dominates every "
            "private mechanism: use deficiency(channels.randomized_response(2, epsilon), target)."
        )
    with Run("private_simulation", time_limit, progress) as run:
        target = as_transition(target, "target")
        if target.free_symbols:
            refuse_symbols(target.free_symbols)
        epsilon = check_number(epsilon, "epsilon", 0, math.inf, "[]")
        weights = None if prior is None else as_prior(prior, inputs_of(target))
        check_size(math.prod(target.shape), "The mechanism", "Merge outcomes first.", _MOST_ENTRIES)
        F = target.matrix
        M, proof = privacy.solve(F, epsilon, weights, run)
    upper = privacy.error(M, F, weights)
    lower = min(privacy.least_error(F, epsilon, proof), upper)
    if not (converged := upper - lower <= TOLERANCE):
        warn(
            f"{run.cause}: the least deficiency is {describe(lower, upper)}. The mechanism is "
            "private, and its error is the upper bound.",
            AccuracyWarning,
        )
    mechanism = trusted(M, inputs_of(target), outputs_of(target))
    weighted = weights is not None
    return PrivateSimulation(lower, upper, mechanism, target, epsilon, weighted, converged, proof)
