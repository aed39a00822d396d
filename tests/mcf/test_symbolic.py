import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
import sympy as sp

from transitions import mcf
from transitions.mcf import _objectives, _quadratic


def failed(noise):
    return {(check.kind, check.name) for check in mcf.verify(noise).failures}


def with_law(kind, **changes):
    return type("Changed", (kind,), {"law": lambda self: replace(kind.law(self), **changes)})


@pytest.mark.slow
def test_every_noise_is_verified(case, noise):
    result = mcf.verify(noise)
    assert result, result.failures
    proved = set(result.to_frame().query("kind == 'symbolic'")["name"])
    needed = {"quadratic loss", "normal equations", "exponential loss"}
    assert proved >= needed | {"concavity for Jensen's bound"}
    assert ("ridge regression" in proved) == (case == "gaussian")


def test_derivation_ignores_the_claimed_forms():
    derived = mcf.derive(with_law(mcf.Laplace, variance="7", mgf="1")(1.0))
    named = {symbol.name: symbol for symbol in derived.mgf.free_symbols}
    x, v, scale = named["x"], named["v"], named["scale"]
    assert derived.variance == 2 * scale**2
    assert sp.simplify(derived.mgf - sp.exp(v * x) / (1 - (scale * v) ** 2)) == 0
    inside = [bool(derived.domain.subs({scale: 2, v: at})) for at in (-0.6, -0.4, 0.4, 0.6)]
    assert inside == [False, True, True, False]


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"mean": "(1 - q)*x"}, {"mean", "quadratic loss", "normal equations"}),
        ({"variance": "x**2*q*(1 - q)"}, {"variance", "quadratic loss", "normal equations"}),
        ({"mgf": "q + (1 - q)*exp(v*x)"}, {"mgf", "exponential loss"}),
    ],
)
def test_a_wrong_formula_fails(change, names):
    assert failed(with_law(mcf.Blankout, **change)(0.3)) == {("symbolic", n) for n in names}


def test_a_density_that_does_not_sum_to_one_fails():
    assert ("symbolic", "total probability") in failed(with_law(mcf.Blankout, density="q")(0.3))


@pytest.mark.parametrize(
    ("method", "spoil", "name"),
    [
        ("mean", lambda right: right * 1.00001, "mean"),
        ("variance", lambda right: right * 1.00001, "variance"),
        ("log_mgf", lambda right: (right[0] * 1.00001, right[1]), "log-MGF"),
        ("log_mgf", lambda right: (right[0], right[1] * 1.00001), "log-MGF derivative"),
        ("sample", lambda right: right * 1.1, "samples"),
    ],
)
def test_wrong_code_fails(method, spoil, name):
    def spoilt(self, *arguments, **options):
        return spoil(getattr(mcf.Blankout, method)(self, *arguments, **options))

    failures = failed(type("Spoilt", (mcf.Blankout,), {method: spoilt})(0.3))
    assert ("numeric", name) in failures
    assert {kind for kind, _ in failures} == {"numeric"}


def test_code_that_ignores_the_domain_fails():
    class Unbounded(mcf.Laplace):
        def log_mgf(self, v, x):
            return v * x - np.log(abs(1 - (self.scale * v) ** 2)), super().log_mgf(v, x)[1]

    assert failed(Unbounded(0.5)) == {("numeric", "log-MGF")}


def test_the_checks_reach_the_code_that_estimators_run(monkeypatch):
    monkeypatch.setattr(_objectives._LogisticObjective, "cost", _objectives._Exponential.cost)
    monkeypatch.setattr(_quadratic, "_solve", lambda gram, right: right)
    assert failed(mcf.Blankout(0.3)) == {("numeric", "logistic loss"), ("numeric", "minimiser")}


@dataclass
class Defined(mcf.Poisson):
    """Only a definition."""

    value: str = "x + t"
    density: str = "1/2"
    support: str = "Interval(-1, 1)"

    def law(self):
        return mcf.Law(value=self.value, density=self.density, support=self.support)


@pytest.mark.parametrize(
    ("noise", "variance", "mgf"),
    [
        (Defined(), 1 / 3, np.exp(0.2) * np.sinh(0.1) / 0.1),
        (Defined("x*t", "exp(-t)", "Interval(0, oo)"), 4, 1 / 0.8),
        (Defined("x*t", "2**(-t - 1)", "Naturals0"), 8, 1 / (2 - np.exp(0.2))),
    ],
    ids=["uniform", "exponential", "geometric"],
)
def test_textbook_distributions(noise, variance, mgf):
    derived = mcf.derive(noise)
    at = {symbol: {"x": 2, "v": 0.1}[symbol.name] for symbol in derived.mgf.free_symbols}
    assert float(derived.variance.subs(at)) == pytest.approx(variance)
    assert float(derived.mgf.subs(at)) == pytest.approx(mgf)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        (Defined(value="x +"), "not in sympy's syntax"),
        (Defined(value="x + width*t"), "uses width"),
        (Defined(support="Integers"), "use Reals"),
        (Defined(density="1/t", support="Interval(0, 1)"), "no finite closed form"),
        (type("Lawless", (mcf.Poisson,), {"law": mcf.Noise.law})(), "no symbolic definition"),
    ],
)
def test_bad_laws_are_explained(noise, message):
    with pytest.raises(ValueError, match=message):
        mcf.derive(noise)


@pytest.mark.parametrize("values", [[1], ["a", "b"], [0, np.inf]])
def test_bad_values_are_refused(values):
    with pytest.raises(ValueError, match="values must"):
        mcf.verify(mcf.Poisson(), values=values)


def test_results_display_and_pickle():
    result = mcf.verify(with_law(mcf.Blankout, mean="2*x")(0.3))
    assert not result
    assert "mean (symbolic)" in repr(result)
    assert r"x \neq 2\,x" in result.latex()
    assert pickle.loads(pickle.dumps(result)) == result
    assert r"\operatorname{Var} \tilde x &= \sigma^{2}" in mcf.derive(mcf.Gaussian(1)).latex()
