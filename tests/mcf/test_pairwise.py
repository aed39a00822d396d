from functools import reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from scipy.special import logsumexp

import transitions as tr
from transitions import mcf
from transitions.mcf import _mgf

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])

# Class 2 has only a row of zeros, class 3 has no row, and class 1 lacks a feature.
X, Y = np.array([[0.0, 1, 2], [2, 0, 0.5], [0, 0, 0], [2, 1, 0]]), np.array([0, 1, 2, 0])
THETA = np.random.default_rng(0).uniform(-0.15, 0.15, (4, 4))
OPTIONS = {"sample_weight": [1.0, 2.0, 0.5, 1.5], "bound": "pairwise"}


def pairwise(data, theta, noise):
    return mcf.expected_loss(data, Y, theta[:, :3], theta[:, 3], noise=noise, **OPTIONS)


@forms
def test_it_agrees_with_quadrature_and_lies_above_the_expected_loss(noise, rule, form):
    exact = bound = 0
    for row, label, weight in zip(X, Y, OPTIONS["sample_weight"], strict=True):
        values, masses = zip(*(rule(x, d) for d, x in enumerate(row)), strict=True)
        grid = np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, 3)
        p, scores = reduce(np.multiply.outer, masses).ravel(), grid @ THETA[:, :3].T + THETA[:, 3]
        losses = logsumexp(scores, axis=1) - scores[:, label]
        exact, bound = exact + weight * p @ losses, bound + weight * np.log(p @ np.exp(losses))
    assert pairwise(form(X), THETA, noise) == pytest.approx(bound, rel=1e-9)
    assert bound >= exact - 1e-12


@forms
def test_its_gradient_matches_differences(noise, form):
    parts = mcf.expected_loss_gradient(
        form(X), Y, THETA[:, :3], THETA[:, 3], noise=noise, **OPTIONS
    )
    slopes = optimize.approx_fprime(THETA.ravel(), lambda t: pairwise(X, t.reshape(4, 4), noise))
    assert_allclose(np.column_stack(parts).ravel(), slopes, atol=2e-6)


def test_it_ignores_what_all_classes_share_and_is_the_binary_bound_without_a_third(noise):
    assert pairwise(X, THETA + THETA[1], noise) == pytest.approx(pairwise(X, THETA, noise))
    W, y = THETA[:3, :3], Y % 2
    three = mcf.expected_loss(X, y, W, [0, 0, -800], noise=noise, bound="pairwise")
    assert three == pytest.approx(mcf.expected_loss(X, y, W[1] - W[0], noise=noise))


@forms
@pytest.mark.parametrize("scale", [1, 5000])
def test_the_fit_minimises_it(counts, noise, form, scale):
    X, y = counts(4)
    X, weights = X * scale, np.arange(len(y)) % 3
    model = tr.MCFClassifier(noise=noise, alpha=0.3, tol=1e-13, bound="pairwise")
    model.fit(form(X), y, weights)
    on_coef, on_b = mcf.expected_loss_gradient(
        X, y, model.coef_, model.intercept_, noise=noise, sample_weight=weights, bound="pairwise"
    )
    assert max(abs(on_coef + 0.6 * model.coef_).max() / scale, abs(on_b).max()) < 2e-4


def test_the_search_uses_it(counts):
    options = {"tol": 1e-12, "bound": "pairwise"}
    search = tr.MCFClassifierCV(noises=[mcf.Blankout(0.7)], alphas=[2], cv=2, **options)
    alone = tr.MCFClassifier(noise=mcf.Blankout(0.7), alpha=2, **options).fit(*counts(3))
    assert_allclose(search.fit(*counts(3)).coef_, alone.coef_, atol=1e-9)
    assert (
        abs(alone.coef_ - alone.set_params(bound="multinomial").fit(*counts(3)).coef_).max() > 0.05
    )


@pytest.mark.slow
def test_sympy_proves_it_for_every_noise(noise):
    checks = mcf.verify(noise, bound="pairwise").to_frame().query("name == 'pairwise bound'")
    assert checks[["kind", "holds"]].values.tolist() == [["symbolic", True], ["numeric", True]]


def test_the_check_fails_for_a_wrong_formula_and_for_wrong_code(monkeypatch):
    class Mistaken(mcf.Blankout):
        def law(self):
            return mcf.Law(**vars(super().law()) | {"mgf": "q + (1 - q)*exp(v*x)"})

    def failed(noise):
        failures = mcf.verify(noise, bound="pairwise").failures
        return [check.kind for check in failures if check.name == "pairwise bound"]

    assert failed(Mistaken(0.3)) == ["symbolic"]
    monkeypatch.setattr(_mgf._Class, "arguments", lambda self, W: W[self.columns])
    assert failed(mcf.Blankout(0.3)) == ["numeric"]


@pytest.mark.slow
def test_newsgroups(data):
    X = sparse.csr_array(sparse.load_npz(data / "newsgroups20/X.npz"))
    labels = pd.read_csv(data / "newsgroups20/labels.csv")
    y, test = labels["label"].to_numpy(), (labels["split"] == "test").to_numpy()
    model = tr.MCFClassifier(noise=mcf.Blankout(0.7), alpha=5, tol=1e-4, bound="pairwise")
    assert model.fit(X[~test], y[~test]).score(X[test], y[test]) >= 0.825
