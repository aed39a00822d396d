"""The verification of a noise: its proofs, then the trial of its code."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from transitions.core import Run, Shown, check_choice, refuse_masked
from transitions.mcf._derive import latex_lines
from transitions.mcf._distributions import Gaussian, as_noise
from transitions.mcf._noise import Noise
from transitions.mcf._objectives import BOUNDS
from transitions.mcf._proofs import Check, proofs
from transitions.mcf._trial import Trial


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """The outcome of :func:`verify`. It is true if all checks hold, and displays as LaTeX.

    Attributes
    ----------
    checks : tuple of Check
        The symbolic ones, then the numeric ones.
    """

    checks: tuple[Check, ...]

    @property
    def failures(self) -> tuple[Check, ...]:
        """The checks that do not hold."""
        return tuple(check for check in self.checks if not check.holds)

    @property
    def holds(self) -> bool:
        """Whether all the checks hold."""
        return not self.failures

    def to_frame(self) -> pd.DataFrame:
        """A row for each check.

        Returns
        -------
        DataFrame
            With the columns name, kind, holds and detail.
        """
        return pd.DataFrame(list(self.checks)).drop(columns="latex")

    def latex(self) -> str:
        """A line for each check, for LaTeX's maths mode.

        Returns
        -------
        str
            An ``aligned`` environment.
        """
        marks = {True: r"\checkmark", False: r"\textbf{fails}"}
        return latex_lines(
            *(rf"&{marks[c.holds]}\ \text{{{c.name}}} && {c.latex}" for c in self.checks)
        )

    def __bool__(self) -> bool:
        return self.holds

    def _text(self) -> str:
        failed = ", ".join(f"{check.name} ({check.kind})" for check in self.failures)
        outcome = f"failed: {failed}" if failed else f"all {len(self.checks)} checks hold"
        return f"Verification({outcome})"

    _repr_html_ = None  # type: ignore[assignment]  # A notebook would prefer it to the LaTeX.

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def verify(
    noise: Noise,
    *,
    values: ArrayLike | None = None,
    bound: str = "multinomial",
    time_limit: float | None = None,
    progress: bool = True,
) -> Verification:
    """Prove the formulas for a noise, and check the code against what was derived.

    From the noise's :class:`Law`, sympy proves its closed forms, the expected quadratic loss and
    its normal equations, the product form of the exponential loss, the concavity behind Jensen's
    bound and, for Gaussian noise, the equivalence with ridge regression. The derived expressions
    are then compared with the noise's four methods, with :func:`expected_loss` on dense and
    sparse data, and with :class:`MCFRegressor`.

    Parameters
    ----------
    noise : Noise
        One that has a ``law``. The proofs cover all values of its parameters. The numeric checks
        use those given; of a vector, the first and the last.
    values : list of float, optional
        The clean features for the numeric checks. By default 0, 0.5 and 3, with −1.5 if the
        noise takes negative features.
    bound : {"multinomial", "pairwise"}, default "multinomial"
        ``"pairwise"`` also proves that bound's formula for three classes, and checks its code.
    time_limit : float, optional
        Seconds, after which it raises TimeoutError. They are checked between sympy's calls.
    progress : bool, default True
        Count the checks on stderr once they have taken two seconds.

    Returns
    -------
    Verification
        True if all its ``checks`` hold.

    Examples
    --------
    >>> from transitions import mcf
    >>> mcf.verify(mcf.Blankout(0.3))
    Verification(all 17 checks hold)
    >>> class Mistaken(mcf.Poisson):
    ...     def variance(self, x):
    ...         return x**2
    >>> [check.name for check in mcf.verify(Mistaken()).failures]
    ['variance', 'quadratic loss', 'minimiser']
    """
    noise = as_noise(noise)
    check_choice(bound, "bound", BOUNDS)
    refuse_masked(values, "values")
    if values is None:
        values = [0, 0.5, 3] if noise.nonnegative else [-1.5, 0, 0.5, 3]
    clean = np.asarray(values)
    if clean.dtype.kind not in "iuf" or clean.ndim != 1 or not 2 <= len(clean) <= 10:
        raise ValueError(f"values must be a list of 2 to 10 numbers; got {values!r}.")
    if not np.isfinite(clean).all():
        raise ValueError(f"values must be finite; got {values!r}.")
    with Run("verify", time_limit, progress) as run:
        trial, pairwise = Trial(noise, clean.astype(float)), bound == "pairwise"
        checks = itertools.chain(
            proofs(trial.variable, isinstance(noise, Gaussian), pairwise),
            trial.moments(),
            trial.log_mgf(),
            trial.samples(),
            trial.losses(),
            trial.pairwise() if pairwise else (),
            trial.minimiser(),
        )
        return Verification(tuple(run.each(checks, whole=True)))
