"""The verification of a noise: its proofs, then the trial of its code."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.linear_model import Ridge

from lp.numerics.types import Array
from transitions.core import Run, Shown, check_choice, refuse_masked
from transitions.mcf import _proofs
from transitions.mcf._derive import Expr, Variable, derivation, latex_lines, v
from transitions.mcf._distributions import Gaussian, as_noise
from transitions.mcf._estimators import MCFRegressor
from transitions.mcf._losses import expected_loss
from transitions.mcf._noise import Noise, at_features, for_data, parameters
from transitions.mcf._objectives import BOUNDS
from transitions.mcf._proofs import Check, proofs

_TOLERANCE = 1e-8
_DRAWS, _STANDARD_ERRORS = 50_000, 8


def _evaluate(expression: Expr, point: dict[Expr, Any], domain: Expr = sp.true) -> float:
    # With 100 digits, 1e-30 for 0 gives the limit where a formula is 0/0.
    numbers = {symbol: sp.Float(float(value) or 1e-30, 100) for symbol, value in point.items()}
    if not domain.xreplace(numbers):
        return np.inf
    return complex(expression.xreplace(numbers)).real


def _agreement(name: str, pairs: list[tuple[Any, Any]], tolerance: float = _TOLERANCE) -> Check:
    """Compare pairs of a derived and a computed number: relatively, or absolutely below 1."""
    derived, computed = np.array([np.hstack(pair) for pair in pairs], dtype=float).T
    with np.errstate(invalid="ignore"):
        errors = abs(derived - computed) / np.maximum(abs(derived), 1)
    errors = np.where(derived == computed, 0, np.nan_to_num(errors, nan=np.inf))
    worst = errors.argmax()
    holds = bool(errors[worst] <= tolerance)
    detail = f"derived {derived[worst]:.9g}, but the code gives {computed[worst]:.9g}"
    detail = f"the code agrees at {len(pairs)} points" if holds else detail
    return Check(name, "numeric", holds, detail, rf"\text{{{detail}}}")


class _Trial:
    """A noise on two features, with every pair of the clean values as a row of X."""

    def __init__(self, noise: Noise, values: Array) -> None:
        self.variable = Variable.of(noise)
        self.derived = derivation(self.variable)
        self.X = np.array(list(itertools.product(values, repeat=2)))
        self.noise = for_data(at_features(noise, np.array([0, -1])), self.X)
        self.values, self.y = values, np.where(np.arange(len(self.X)) % 3 == 1, -1.0, 1.0)

    def feature(self, d: int, x: float) -> dict[Expr, Any]:
        given = parameters(self.noise) | {"x": x}
        return {s: np.broadcast_to(given[s.name], 2)[d] for s in self.variable.symbols}

    def rows(self) -> Iterator[dict[Expr, Any]]:
        names = [_proofs.indexed(self.variable, d) for d in range(2)]
        for row, y in zip(self.X, self.y, strict=True):
            features = (self.feature(d, x).items() for d, x in enumerate(row))
            point = {names[d][s]: value for d, items in enumerate(features) for s, value in items}
            yield point | {_proofs.y: y}

    def entries(self) -> Iterator[tuple[Noise, Array, dict[Expr, Any]]]:
        """For each feature and clean value: its noise, the value, and the symbols' values."""
        for d, x in itertools.product(range(2), self.values):
            yield at_features(self.noise, np.array([d])), np.array([x]), self.feature(d, x)

    def moments(self) -> Iterator[Check]:
        for name in ("mean", "variance"):
            derived = getattr(self.derived, name)
            pairs = [(_evaluate(derived, at), getattr(n, name)(x)) for n, x, at in self.entries()]
            yield _agreement(name, pairs)

    def _spread(self, point: dict[Expr, Any]) -> float:
        variance = _evaluate(self.derived.variance, point)
        return np.sqrt(variance) if variance > 1e-12 else 1.0

    def log_mgf(self) -> Iterator[Check]:
        mgf, values, slopes = self.derived.mgf, [], []
        log_mgf, slope = sp.log(mgf), mgf.diff(v) / mgf
        # The outer arguments reach past the end of a bounded domain.
        for (noise, x, point), size in itertools.product(self.entries(), (-3, -0.3, 0.25, 3)):
            at = point | {v: size / self._spread(point)}
            with np.errstate(all="ignore"):
                computed = noise.log_mgf(np.array([at[v]]), x)
            values.append((_evaluate(log_mgf, at, self.derived.domain), computed[0]))
            if np.isfinite(values[-1][0]):
                slopes.append((_evaluate(slope, at), computed[1]))
        yield _agreement("log-MGF", values)
        yield _agreement("log-MGF derivative", slopes)

    def samples(self) -> Iterator[Check]:
        """The first two central moments of draws, scaled so that a draw's variance is at most 1."""
        X, centre = sp.Dummy(real=True), sp.Dummy(real=True)
        fourth = self.variable.expectation((X - centre) ** 4, X)[0].subs(centre, self.derived.mean)
        rng, pairs = np.random.default_rng(0), []
        for noise, x, point in self.entries():
            draws = noise.sample(np.tile(x, (_DRAWS, 1)), rng=rng)
            deviations, spread = draws - _evaluate(self.derived.mean, point), self._spread(point)
            unit = np.sqrt(max(_evaluate(fourth, point), spread**4))
            variance = _evaluate(self.derived.variance, point)
            pairs.append((0, deviations.mean() / spread))
            pairs.append((variance / unit, np.mean(deviations**2) / unit))
        yield _agreement("samples", pairs, _STANDARD_ERRORS / np.sqrt(_DRAWS))

    def _size(self) -> float:
        """Weights divided by this stay inside the domain of the moment-generating function."""
        return max(np.sqrt(np.max(self.noise.mean(self.X) ** 2 + self.noise.variance(self.X))), 1)

    def losses(self) -> Iterator[Check]:
        coef, intercept = np.array([0.4, -0.3]) / self._size(), 0.2
        model = dict(zip((*_proofs.w, _proofs.b), (*coef, intercept), strict=True))
        exponential, domain = _proofs.exponential_loss(self.variable)
        for loss, expression, where in (
            ("quadratic", _proofs.quadratic_loss(self.variable), sp.true),
            ("exponential", exponential, domain),
            ("logistic", sp.log(1 + exponential), domain),
        ):
            total = sum(_evaluate(expression, row | model, where) for row in self.rows())
            computed = (
                expected_loss(X, self.y, coef, intercept, loss=loss, noise=self.noise)
                for X in (self.X, sparse.csr_array(self.X))
            )
            yield _agreement(f"{loss} loss", [(total, value) for value in computed])

    def pairwise(self) -> Iterator[Check]:
        W = np.array([[0.2, -0.1], [-0.2, 0.05], [0.1, 0.2]]) / self._size()
        b, y = np.array([0.2, -0.1, 0.4]), np.arange(len(self.X)) % 3
        (odds, domain), total = _proofs.pairwise_odds(self.variable), 0.0
        for row, label in zip(self.rows(), y, strict=True):
            rivals = np.arange(3) != label
            apart = *(W[rivals] - W[label]).flat, *(b[rivals] - b[label])
            model = dict(zip((*_proofs.U, *_proofs.c), apart, strict=True))
            total += _evaluate(sp.log(sum(odds)), row | model, domain)
        computed = (
            expected_loss(X, y, W, b, noise=self.noise, bound="pairwise")
            for X in (self.X, sparse.csr_array(self.X))
        )
        yield _agreement("pairwise bound", [(total, value) for value in computed])

    def minimiser(self) -> Iterator[Check]:
        theta, alpha = (*_proofs.w, _proofs.b), 0.5
        gradient = [_proofs.quadratic_loss(self.variable).diff(symbol) / 2 for symbol in theta]
        A, c = sp.linear_eq_to_matrix([sp.expand(entry) for entry in gradient], theta)
        system = np.sum([[_evaluate(e, row) for e in A.row_join(c)] for row in self.rows()], axis=0)
        system = system.reshape(3, 4)
        best = np.linalg.solve(system[:, :3] + np.diag([alpha, alpha, 0]), system[:, 3])
        model = MCFRegressor(self.noise, alpha).fit(self.X, self.y)
        yield _agreement(
            "minimiser", list(zip(best, [*model.coef_, model.intercept_], strict=True))
        )

        if isinstance(self.noise, Gaussian):
            # Ridge has one penalty, so each feature is put in units in which its own is 1.
            units = np.sqrt(alpha + len(self.X) * np.square(self.noise.sigma))
            ridge = Ridge(1.0).fit(self.X / units, self.y)
            pairs = list(zip(ridge.coef_ / units, model.coef_, strict=True))
            yield _agreement("ridge regression", pairs)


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
        trial, pairwise = _Trial(noise, clean.astype(float)), bound == "pairwise"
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
