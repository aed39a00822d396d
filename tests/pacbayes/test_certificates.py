import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats
from sklearn.datasets import load_digits

import transitions as tr
from transitions import pacbayes

C = tr.channels
FLIPS = C.binary_flips(0.1, 0.3)
SOURCES = {"expert": C.identity(2), "crowd": FLIPS, "lazy": C.erasure(2, 0.5)}


def test_one_model_pays_for_delta_alone():
    y, guesses = np.zeros(200, int), np.arange(200) < 20
    q = pacbayes.certify(y, guesses, C.identity(2)).bound
    assert 200 * stats.entropy([0.1, 0.9], [q, 1 - q]) == pytest.approx(np.log(20))
    assert stats.beta.ppf(0.95, 21, 180) < q < pacbayes.kl_bound(0.1, kl=0, n=200, delta=0.05)
    assert pacbayes.certify(y, y, C.identity(2)).bound == pytest.approx(1 - 0.05 ** (1 / 200))


def test_sources_cover_the_risk_even_if_they_depend_on_the_sample():
    rng, limits = np.random.default_rng(0), []
    for _ in range(60):
        x = rng.random(1000)
        y = (x > 0.3).astype(int)
        sources = np.where(x < 0.4, "crowd", rng.choice(["expert", "lazy"], len(x)))
        for name, T in SOURCES.items():
            y[sources == name] = T.sample(y[sources == name], rng=rng)
        limits.append(pacbayes.certify(y, x > 0.45, SOURCES, sources=sources, delta=0.2))
    assert np.mean([c.bound < 0.15 for c in limits]) <= 0.2
    assert np.mean([c.bound for c in limits]) < 0.25
    assert np.mean([c.empirical_risk for c in limits]) == pytest.approx(0.15, abs=0.01)


def test_sources_match_by_label_and_may_have_their_own_reconstruction():
    T = tr.Transition(FLIPS, inputs=["a", "b"], outputs=["a", "b"])
    y, guesses, sources = list("aab") * 100, list("aabbab") * 50, [0, 1] * 150
    one = pacbayes.certify(y, guesses, T).bound
    both = {1: T.restrict(["b", "a"]), 0: T}
    own = {0: np.linalg.inv(T.matrix)}
    two = pacbayes.certify(y, guesses, both, sources=sources).bound
    assert one == pytest.approx(two) and one < 0.6
    assert pacbayes.certify(
        y, guesses, {0: T, 1: T}, sources=sources, reconstruction=own
    ).bound == pytest.approx(one)
    with pytest.raises(ValueError, match="sources must give"):
        pacbayes.certify(y, guesses, both)


def test_a_source_that_cannot_be_undone_is_named_and_counts_as_wrong():
    y, sources = np.arange(100) % 2, ["coin"] * 10 + ["expert"] * 90
    corruptions = {"expert": C.identity(2), "coin": C.symmetric(2, 0.5)}
    with pytest.warns(tr.AccuracyWarning, match="'coin'"):
        assert pacbayes.certify(y, y, corruptions, sources=sources).empirical_risk == pytest.approx(
            0.1
        )


def test_many_partial_labels():
    T, y = C.partial_labels(12, 0.1), np.arange(6000) % 12
    assert pacbayes.certify(T.sample(y, rng=0), y, T).bound < 0.2


def test_distributions_keep_their_labels():
    model = tr.Transition([[0.9, 0.2], [0.1, 0.8]], outputs=["x", "y"])
    predictive = pacbayes.predictive_decision(model, ["x"], 1 - np.eye(2)).predictive
    for p in predictive, model @ [9 / 11, 2 / 11]:
        assert pacbayes.kl_divergence(p, {"y": p[1], "x": p[0]}) == pytest.approx(0, abs=1e-12)
    for keys in ["a", "b"], [0, 1], [1, 0]:
        p, q = dict(zip(keys, [0.9, 0.1], strict=True)), {keys[1]: 0.1, keys[0]: 0.9}
        assert pacbayes.kl_divergence(p, q) == 0
        assert (
            pacbayes.kl_divergence(pacbayes.gibbs_posterior([1, 1], n=1, beta=1, prior=p), q)
            < 1e-12
        )
        certificate = pacbayes.certify([0], [[0, 1]], FLIPS, prior=p, posterior=q)
        assert certificate.kl == pacbayes.kl_divergence(certificate.posterior, q) == 0


def clouds(n, rng, offset=0.0, share=0.5):
    y = (rng.random(n) < share).astype(int)
    return rng.normal(size=(n, 4)) + np.outer(2 * y - 1, [1.5, 0.5, 0, 0]) + offset, y


def gibbs_error(c, X, y):
    spread = np.sqrt((X**2).sum(axis=1) + c.intercept_scale**2)
    return special.ndtr((1 - 2 * y) * (X @ c.coef + c.intercept) / spread).mean()


@pytest.mark.parametrize("T", [None, FLIPS, C.erasure(2, 0.5)])
def test_the_linear_certificate_covers_the_clean_error(T):
    rng = np.random.default_rng(0)
    test = clouds(20_000, rng, 1.0, 0.3)
    for _ in range(5):
        X, y = clouds(2000, rng, 1.0, 0.3)
        c = pacbayes.certify_linear(X, y if T is None else T.sample(y, rng=rng), T)
        assert gibbs_error(c, *test) <= c.bound < (0.16 if T is None else 0.32)
        assert np.mean(c.predict(test[0]) != test[1]) <= min(c.vote_bound, 0.09)


def test_the_linear_certificate_is_what_it_says_and_least():
    rng = np.random.default_rng(1)
    X, y = clouds(300, rng, np.array([3, 1, 0, 0]))
    c = pacbayes.certify_linear(X, y, delta=0.1)
    w = np.append(c.coef, c.intercept / c.intercept_scale)
    rows = np.c_[X, np.full(len(X), c.intercept_scale)]
    drawn = rng.normal(w, size=(20_000, 5)) @ rows.T > 0
    assert np.mean(drawn != y) == pytest.approx(c.empirical_risk, abs=1e-3)
    j = abs(np.log2(c.intercept_scale))

    def bound(w):
        risk = special.ndtr((1 - 2 * y) * (rows @ w) / np.linalg.norm(rows, axis=1)).mean()
        kl = w @ w / 2 + np.log(3 * (j + 1) * (j + 2))
        return pacbayes.kl_bound(risk, kl=kl, n=300, delta=0.1)

    assert bound(w) == pytest.approx(c.bound)
    assert optimize.minimize(bound, np.ones(5)).fun > c.bound - 1e-5


def test_the_linear_certificate_on_other_forms_of_the_same_digits():
    X, y = load_digits(return_X_y=True)
    names = np.where(y < 5, "low", "high")
    c = pacbayes.certify_linear(X, names)
    assert c.bound < 0.5
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 2**20))])
    for data in wide, X * 1e-200, X * 1e200:
        assert pacbayes.certify_linear(data, names).bound == pytest.approx(c.bound, abs=0.01)
    frame = pd.DataFrame(X)
    again = pickle.loads(pickle.dumps(pacbayes.certify_linear(frame, list(names))))
    assert again.predict(frame.iloc[:, ::-1]).tolist() == c.predict(X).tolist()


def test_the_linear_certificate_without_evidence():
    assert pacbayes.certify_linear(np.zeros((40, 2)), [0, 1] * 20).bound > 0.5
    assert pacbayes.certify_linear(np.eye(2), [0, 1]).bound > 0.9
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        c = pacbayes.certify_linear(*clouds(500, np.random.default_rng(0)), time_limit=0)
    assert c.bound > 0.5


@pytest.mark.parametrize(
    ("y", "corruption", "message"),
    [
        ([0, 1, 2], None, "two classes, but y has 3"),
        ([0, 1, 1], C.symmetric(3, 0.1), "corruption has 3"),
        ([0, 1], None, "3 are needed"),
        (["a", "b", np.nan], None, "missing"),
        (np.ma.masked_equal([0, 1, 1], 0), None, "masked"),
    ],
)
def test_linear_refusals(y, corruption, message):
    with pytest.raises(ValueError, match=message):
        pacbayes.certify_linear(np.eye(3), y, corruption)
