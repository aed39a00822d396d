"""A deficiency with its certificate, and Le Cam's distance."""

from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from lp.deficiency import certificate
from lp.numerics.types import Array
from transitions.comparison import _sampling
from transitions.comparison._gradient import gradient
from transitions.core import (
    Bounded,
    Certified,
    Interval,
    Loss,
    Run,
    Seed,
    Transition,
    describe,
    inputs_of,
    is_sampled,
    operator_of,
)
from transitions.io.certificate_lean import save_lean
from transitions.io.certificate_writer import save_certificate

_SLACK = 1e-10  # between a bound and its recomputation, for rounding over millions of terms


@dataclass(frozen=True, eq=False, repr=False)
class Deficiency(Certified):
    """The error of simulating ``target`` from ``source``, and the proof of it.

    Numbers are floats, or Fractions if the call was exact. ``float(d)`` is ``d.value``.

    Attributes
    ----------
    lower, upper : float
        Bounds on the deficiency, computed from the certificate and not by the solver.
    garbling : Transition
        From the source's outcomes to the target's. Its error is ``upper``.
    witness : Loss
        A loss in [0, 1] for which, under ``prior``, the source risks ``lower`` more.
    prior : array
        The prior that was given or, in the worst case, a least favourable one. It carries the
        parameters' labels.
    weighted : bool
        Whether a prior was given.
    converged : bool
        Whether the bounds are as close as was asked for.
    method : str
        The last method to improve a bound.
    source, target : Transition
        The experiments, with their parameters in the order of ``prior``.
    """

    lower: Any
    upper: Any
    garbling: Transition
    witness: Loss
    prior: Array
    weighted: bool
    converged: bool
    method: str
    source: Transition
    target: Transition

    @property
    def l1(self) -> Any:
        """The value in the L1 norm: twice that in total variation."""
        return 2 * self.value

    def _recomputed(self) -> tuple[Any, Any, Any]:
        exact, slack = (True, 0) if isinstance(self.upper, Fraction) else (False, _SLACK)
        E, F, L = (
            x.fractions if exact else x.matrix for x in (self.source, self.target, self.witness)
        )
        G = self.garbling.fractions if exact else operator_of(self.garbling)
        if L.min() < 0 or L.max() > 1:
            raise ValueError("The witness is not a loss in [0, 1].")
        if not certificate.are_distributions(np.asarray(self.prior), slack):
            raise ValueError("The prior is not a distribution.")
        lower = max(certificate.risk_gap(E, F, L, self.prior), 0 * self.lower)
        upper = certificate.garbling_error(G, E, F, self.prior if self.weighted else None)
        return (lower, upper, slack) if exact else (float(lower), float(upper), slack)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the certificate as JSON, for :func:`load_certificate` and ``transitions verify``.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all.
        """
        save_certificate(self, path)

    def to_lean(self, path: str | PathLike[str]) -> None:
        """Write the bounds as a theorem, with its proof, in one file that needs only Lean 4.

        It claims that some garbling errs by at most ``upper``, and every one by at least ``lower``.
        The numbers are those that :meth:`save` writes.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced whole or not at all. Check it with ``lean FILE``.

        Raises
        ------
        TooLargeError
            If there are over 100 parameters, or outcomes on either side, or if the product of the
            three sizes is over 10,000.

        Examples
        --------
        >>> import pathlib, tempfile, transitions as tr
        >>> d = tr.deficiency([[1, 1]], [[1, 0], [0, 1]], exact=True)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     d.to_lean(path := pathlib.Path(folder, "Proof.lean"))
        ...     "WorstCaseBetween experiments (1/2) (1/2)" in path.read_text("utf-8")
        True
        """
        save_lean(self, path)

    def gradient(self) -> tuple[Array, Array]:
        """How the deficiency changes with each entry of the two experiments.

        At a kink it belongs to one of the pieces that meet there.

        Returns
        -------
        by_source, by_target : array
            In the shape and order of ``source.matrix`` and ``target.matrix`` of this result.
            Columns must keep their sums, so each is known up to a constant in a column.

        Raises
        ------
        ValueError
            If the result has not converged, since bounds that are apart do not fix a gradient.
        """
        return gradient(self)

    def confidence_interval(
        self, confidence: float = 0.95, *, method: str = "guaranteed", rng: Seed = None
    ) -> Interval:
        """Bounds on the deficiency of the experiments that the counts were drawn from.

        A certificate is found on some of the items and checked on the others. Tables from one call
        of :func:`from_predictions` are paired item by item, and others are taken to be
        counted on different items. An experiment that was not made from whole counts is taken as
        known; at least one must have been.

        Parameters
        ----------
        confidence : float
            The probability that the bounds hold.
        method : {"guaranteed", "posterior"}
            The first holds at every sample size, but is approximate if the items are in groups.
            The second is **not guaranteed**: its level is that of a Dirichlet posterior for each
            column.
        rng : int or Generator, optional
            Deals the items, or makes the posterior's draws. By default every call agrees.

        Returns
        -------
        Interval
            Within [0, 1]. It need not hold ``value``, which is biased upward.

        Examples
        --------
        >>> import transitions as tr
        >>> few = tr.Transition.from_counts([[5, 0], [0, 6]], inputs_on="rows")
        >>> d = tr.deficiency(few, tr.channels.identity(2))
        >>> d.value, d.confidence_interval()
        (0.0, Interval(lower=0.0, upper=0.5))
        """
        plan = _sampling.Plan.of(confidence, method, rng, "method")
        if not (is_sampled(self.source) or is_sampled(self.target)):
            raise ValueError(
                "Neither experiment has whole counts. Make them with from_predictions, "
                "Transition.from_counts or read_csv."
            )
        with Run("interval", None, progress=True) as run:
            return plan.interval(self, run)

    def _text(self) -> str:
        if self.upper == 0 and isinstance(self.upper, Fraction):
            verdict = "the source simulates the target"
        elif self.lower > 0:
            verdict = "the source cannot simulate the target with less error"
        elif self.upper == 0:
            verdict = "the source simulates the target to within rounding"
        else:
            verdict = "the source simulates the target to within this error"
        form = "weighted by the prior" if self.weighted else "worst case"
        notes = _sampling.readings(self.source, self.target)
        return f"{self._headline('Deficiency', '; '.join([form, *notes]))}: {verdict}"

    def _repr_html_(self) -> str:
        prior = pd.DataFrame([self.prior.astype(float)], ["prior"], inputs_of(self.source).index())
        tables = {"Witness loss (action by parameter)": self.witness.to_frame(), "Prior": prior}
        if np.prod(self.garbling.shape) <= 1_000_000:
            tables = {"Garbling (source outcomes on columns)": self.garbling.to_frame(), **tables}
        return self._view(tables, method=self.method)


@dataclass(frozen=True, eq=False, repr=False)
class LeCamDistance(Bounded):
    """The larger of the two deficiencies between experiments ``a`` and ``b``.

    Attributes
    ----------
    forward, backward : Deficiency
        Of ``a`` simulating ``b``, and of ``b`` simulating ``a``.
    """

    forward: Any
    backward: Any

    @property
    def value(self) -> Any:
        """The distance."""
        return max(self.forward.value, self.backward.value)

    @property
    def lower(self) -> Any:
        """A lower bound on it."""
        return max(self.forward.lower, self.backward.lower)

    @property
    def upper(self) -> Any:
        """An upper bound on it."""
        return max(self.forward.upper, self.backward.upper)

    @property
    def l1(self) -> Any:
        """The distance in the L1 norm."""
        return 2 * self.value

    @property
    def converged(self) -> bool:
        """Whether both directions converged."""
        return self.forward.converged and self.backward.converged

    def verify(self) -> Interval:
        """Check the certificates of both directions.

        Returns
        -------
        Interval
            The bounds that they prove.
        """
        return Interval(*map(max, self.forward.verify(), self.backward.verify()))

    def _text(self) -> str:
        there, back = (describe(d.lower, d.upper) for d in (self.forward, self.backward))
        proved = all(getattr(d, "proved", True) for d in (self.forward, self.backward))
        notes = [] if proved else ["not proved"]
        if isinstance(self.forward, Deficiency):
            notes += _sampling.readings(self.forward.source, self.forward.target)
        return (
            f"{self._headline('Le Cam distance', '; '.join(notes))}: "
            f"a simulates b with error {there}, and b simulates a with error {back}"
        )
