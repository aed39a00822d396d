import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import transitions as tr
from transitions import mcf

X = np.array([[0.0, 1.0, 2.5], [3.0, 0.0, 0.5]])
V = np.array([[0.4, -0.7, -0.3], [-0.2, 0.1, 0.35]])


def test_moments_and_mgf_agree_with_quadrature(noise, rule):
    computed = np.array([noise.mean(X), noise.variance(X), *noise.log_mgf(V, X)])
    for (n, d), x in np.ndenumerate(X):
        t, p = rule(x, d)
        tilted = p * np.exp(V[n, d] * t)
        expected = p @ t, p @ (t - p @ t) ** 2, np.log(tilted.sum()), tilted @ t / tilted.sum()
        assert_allclose(computed[:, n, d], expected, atol=1e-10)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_copies_have_the_stated_moments(noise, form):
    copies = mcf.corrupt(form(X), noise, n_copies=40_000, rng=0)
    copies = (copies.toarray() if sparse.issparse(copies) else copies).reshape(-1, *X.shape)
    assert_allclose(copies.mean(axis=0), noise.mean(X), atol=0.08)
    assert_allclose(copies.var(axis=0), noise.variance(X), rtol=0.05, atol=1e-12)


def test_copies_stay_sparse_and_repeat_with_the_seed():
    first, second = (mcf.corrupt(sparse.csr_array(X), mcf.Poisson(), rng=3) for _ in range(2))
    assert sparse.issparse(first)
    assert_allclose(first.toarray(), second.toarray())


def test_blankout_far_out_in_both_tails():
    value, slope = mcf.Blankout(0.5).log_mgf([1, -1], 30_000)
    assert_allclose(value, [60_000 + np.log(0.5), np.log(0.5)])
    assert_allclose(slope, [60_000, 0])
    assert_allclose(mcf.Blankout([0, 0.5]).log_mgf(-1, 30_000)[0], [-30_000, np.log(0.5)])


def test_poisson_leaves_zero_alone_at_any_argument():
    assert mcf.Poisson().log_mgf(1000.0, 0.0) == (0, 0)


@pytest.mark.parametrize(
    ("kind", "level", "message"),
    [
        (mcf.Blankout, 1, r"q must be a number in \[0, 1\)"),
        (mcf.Blankout, [0.5, 1.0], r"q\[1\]"),
        (mcf.Blankout, "0.5", "q must"),
        (mcf.Blankout, [[0.5]], "vector"),
        (mcf.Gaussian, -1, "sigma"),
        (mcf.Laplace, np.nan, "scale"),
    ],
)
def test_bad_levels_are_refused(kind, level, message):
    with pytest.raises(ValueError, match=message):
        kind(level)


def test_a_refused_parameter_changes_nothing():
    noise = mcf.Blankout(0.2)
    with pytest.raises(ValueError, match="q must"):
        noise.set_params(rescale=False, q=1)
    assert clone(noise).get_params() == {"q": 0.2, "rescale": True}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_poisson_refuses_negative_features(form):
    with pytest.raises(ValueError, match="-2 in row 1, column 0"):
        tr.MCFClassifier(noise=mcf.Poisson()).fit(form([[1.0, 0], [-2, 3]]), [0, 1])
    with pytest.raises(ValueError, match="at least 0"):
        mcf.Poisson().sample([-1])


def test_levels_match_features_by_name_or_by_count():
    frame = pd.DataFrame(X, columns=list("abc"))
    shuffled = mcf.Blankout(pd.Series({"c": 0.9, "a": 0.1, "b": 0.5}))
    assert_allclose(tr.MCFRegressor(shuffled).fit(frame, [0, 1]).noise_.q, [0.1, 0.5, 0.9])
    with pytest.raises(ValueError, match="q of noise has nothing for the features"):
        mcf.corrupt(frame.rename(columns={"a": "z"}), shuffled)
    with pytest.raises(ValueError, match="X has 3 features"):
        mcf.corrupt(X, mcf.Gaussian([1, 2]))


def test_too_many_copies_are_refused():
    with pytest.raises(ValueError, match="fewer rows or copies"):
        mcf.corrupt(X, mcf.Poisson(), n_copies=10**9)
