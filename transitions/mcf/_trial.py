"""What sympy derives for a noise, held against the code that runs."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp
from scipy import sparse
from sklearn.linear_model import Ridge

from lp.numerics.types import Array
from transitions.mcf import _proofs
from transitions.mcf._derive import Expr, Variable, derivation, v
from transitions.mcf._distributions import Gaussian
from transitions.mcf._estimators import MCFRegressor
from transitions.mcf._losses import expected_loss
from transitions.mcf._noise import Noise, at_features, for_data, parameters
from transitions.mcf._proofs import Check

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


class Trial:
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
