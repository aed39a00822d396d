"""The deficiency in Kullback–Leibler divergence."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lp.deficiency.certificate import are_distributions
from lp.deficiency.problem import Problem
from lp.numerics.types import Array
from lp.orders import kl
from transitions.core import (
    TOLERANCE,
    AccuracyWarning,
    Certified,
    Run,
    Transition,
    TransitionLike,
    aligned,
    as_prior,
    check_choice,
    check_number,
    check_size,
    describe,
    inputs_of,
    labelled,
    outputs_of,
    trusted,
    warn,
)
from transitions.orders._order import entries, on_shared_outputs

_MOST_ENTRIES = 10_000_000
_SLACK = 1e-11  # between a bound and its recomputation


@dataclass(frozen=True, eq=False, repr=False)
class KLDeficiency(Certified):
    """The divergence of ``target`` from its best simulation by ``source``, and the proof of it."""

    lower: float
    upper: float
    garbling: Transition
    witness: pd.DataFrame
    prior: Array
    weighted: bool
    side: str
    converged: bool
    source: Transition
    target: Transition

    def _recomputed(self) -> tuple[float, float, float]:
        E, F, G = self.source.matrix, self.target.matrix, self.garbling.matrix
        on_inputs, prior = self.side == "input", self.prior
        if not are_distributions(prior, _SLACK):
            raise ValueError("The prior is not a distribution.")
        lower = max(kl.lower_bound(E, F, entries(self.witness, F.shape), prior, on_inputs), 0.0)
        upper = kl.upper_bound(kl.simulated(E, G, on_inputs), F, prior if self.weighted else None)
        return lower, upper, _SLACK

    def _text(self) -> str:
        form = "weighted by the prior" if self.weighted else "worst case"
        name = "Input KL deficiency" if self.side == "input" else "KL deficiency"
        return self._headline(name, "nats", form)


def kl_deficiency(
    source: TransitionLike,
    target: TransitionLike,
    prior: Any = None,
    *,
    side: str = "output",
    tol: float = TOLERANCE,
    time_limit: float | None = None,
    progress: bool = True,
) -> KLDeficiency:
    r"""The least divergence, in nats, with which ``source`` can simulate ``target``.

    .. math:: \min_G \max_\theta \mathrm{KL}(F_\theta \,\|\, (G E)_\theta)

    over garblings G, or the average over θ if a prior is given. By Pinsker's inequality it is at
    least twice the square of the :func:`~transitions.deficiency`.

    Parameters
    ----------
    source, target : Transition
        On the same parameters or, for ``side="input"``, with the same outputs. The limit on their
        size allows 200 outcomes each with 40 parameters.
    prior : None, "uniform", vector, Series or dict
        Over the target's inputs. None is the worst case.
    side : {"output", "input"}
        Where G acts. "input" has EG in place of GE, and measures how far
        :func:`input_degraded` is from holding. It is infinite if the target gives an output that
        the source never does.
    tol : float
        The absolute gap between the bounds at which to stop.
    time_limit : float, optional
        Seconds, checked between iterations. When they run out, or on Ctrl-C, the bounds so far
        are returned with ``converged=False`` and an :class:`AccuracyWarning`.
    progress : bool
        Show the gap on stderr during a long solve.

    Returns
    -------
    KLDeficiency
        ``value``, ``lower``, ``upper`` and ``converged``. ``garbling`` is the G that attains
        ``upper``. ``witness``, a DataFrame of likelihood ratios in the target's shape, proves
        ``lower`` under ``prior``, which in the worst case is a least favourable one. ``verify()``
        recomputes both bounds.

    Examples
    --------
    >>> import transitions as tr
    >>> one, two = (tr.channels.binomial(n, [0.1, 0.5, 0.9]) for n in (1, 2))
    >>> round(tr.orders.kl_deficiency(one, two).value, 6)
    0.090315
    >>> tr.orders.kl_deficiency([[1], [0]], [[0.5], [0.5]], side="input")
    Input KL deficiency inf (nats, worst case)
    """
    check_choice(side, "side", ["output", "input"])
    tol = check_number(tol, "tol", 0, ends="()")
    with Run("KL deficiency", time_limit, progress) as run:
        if on_inputs := side == "input":
            source, target = on_shared_outputs(source, target)
            size = kl.entries(target.shape[1], *source.shape[::-1], coupled=False)
            sides = inputs_of(target), inputs_of(source)
        else:
            source, target = aligned({"source": source, "target": target})
            size = kl.entries(target.shape[0], *source.shape, coupled=True)
            sides = outputs_of(source), outputs_of(target)
        what = f"The KL deficiency, for the shapes {source.shape} and {target.shape},"
        check_size(size, what, "Merge outputs or drop inputs.", _MOST_ENTRIES)
        parameters = inputs_of(target)
        weights = None if prior is None else as_prior(prior, parameters)
        problem = Problem(source.matrix, target.matrix, weights)
        search = kl.DivergenceSearch(problem, on_inputs, tol=tol, clock=run)
        with run.interruptible():
            search.attempt("interior_point", kl.solve)
    lower, upper, (ratios, weights) = search.lower, search.upper, search.below
    if not search.converged:
        warn(
            f"{run.cause}: the KL deficiency is {describe(lower, upper)}, a gap of "
            f"{search.gap:.2g} where {tol:g} was asked for. The bounds are valid.",
            AccuracyWarning,
        )
    return KLDeficiency(
        lower=lower,
        upper=upper,
        garbling=trusted(search.above, *sides),
        witness=pd.DataFrame(ratios, outputs_of(target).index(), parameters.index()),
        prior=labelled(weights, parameters),
        weighted=prior is not None,
        side=side,
        converged=search.converged,
        source=source,
        target=target,
    )
