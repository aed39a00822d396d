import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import transitions as tr
from transitions import pacbayes

seeds = st.integers(0, 10**6)
MODEL = tr.Transition([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]])
FLIPS = tr.channels.binary_flips(0.1, 0.3)


@given(seeds)
def test_gibbs_minimises_the_annealed_bound(seed):
    rng = np.random.default_rng(seed)
    risks, (prior, other) = rng.normal(size=4), rng.dirichlet(np.ones(4), 2)

    def bound(Q):
        return pacbayes.annealed_bound(
            Q @ risks, kl=pacbayes.kl_divergence(Q, prior), n=5, beta=0.4
        )

    best = bound(pacbayes.gibbs_posterior(risks, n=5, beta=0.4, prior=prior))
    assert best == pytest.approx(-np.log(prior @ np.exp(-2 * risks)) / 2) and best <= bound(other)


def test_gibbs_with_log_loss_is_bayes():
    seen, prior = [0, 2, 2, 1, 2], [0.9, 0.1]
    expected = MODEL.replicate(5).posterior(prior).to_frame()[(1, 1, 3)].to_numpy()
    assert pacbayes.bayes_posterior(MODEL, seen, prior=prior) == pytest.approx(expected)
    log_loss = -np.log(MODEL.matrix[seen]).mean(axis=0)
    assert pacbayes.gibbs_posterior(log_loss, n=5, beta=1, prior=prior) == pytest.approx(expected)


def test_posteriors_at_the_extremes():
    gibbs = pacbayes.gibbs_posterior(
        [0, 5, math.inf, 6], n=10**9, beta=1e300, prior=[0, 0.2, 0.4, 0.4]
    )
    assert gibbs.tolist() == [0, 1, 0, 0]
    assert pacbayes.bayes_posterior(MODEL, [2] * 10**4).tolist() == [0, 1]
    assert pacbayes.bayes_posterior(MODEL, [], prior=[0.3, 0.7]) == pytest.approx([0.3, 0.7])
    assert pacbayes.kl_divergence([0.5, 0.5], [1, 0]) == math.inf
    assert pacbayes.kl_divergence({"a": 1, "b": 0}, {"b": 0, "a": 1}) == 0
    with pytest.raises(ValueError, match="probability 0"):
        pacbayes.bayes_posterior(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match=r"empirical_risks\[1\] is nan"):
        pacbayes.gibbs_posterior([0, math.nan], n=1, beta=1)


def test_annealed_risk_runs_from_the_mean_to_the_least_loss():
    values = [
        pacbayes.annealed_risk([[1, 3, -9]], [0.25, 0.75, 0], [1], beta=b) for b in (1e-14, 2, 1e9)
    ]
    assert values == pytest.approx([2.5, -math.log(math.exp(-2) / 4 + 0.75 * math.exp(-6)) / 2, 1])


@given(seeds, st.booleans())
def test_the_predictive_decision_attains_the_bayes_risk(seed, corrupt):
    rng = np.random.default_rng(seed)
    loss, prior = rng.random((4, 3)), rng.dirichlet([1, 1])
    T = tr.Transition(rng.dirichlet([1, 1], 3).T) if corrupt else None
    seen, risk = T @ MODEL if corrupt else MODEL, 0
    for pair in itertools.product(range(seen.shape[0]), repeat=2):
        action = pacbayes.predictive_decision(MODEL, pair, loss, prior=prior, corruption=T).action
        risk += (prior * seen.matrix[list(pair)].prod(axis=0)) @ (loss[action] @ MODEL.matrix)
    assert risk == pytest.approx(tr.bayes_risk(seen.replicate(2), loss @ MODEL.matrix, prior))


@pytest.mark.parametrize("bound", ["kl", "bounded_loss"])
def test_exact_failure_rate_of_the_certificate(bound):
    """The hypothesis always says 1, and the noise hides many of its errors."""
    n, delta, T = 80, 0.2, tr.channels.binary_flips(0.4, 0.05)
    limits = np.array(
        [
            pacbayes.certify(np.arange(n) < ones, [1] * n, T, delta=delta, bound=bound).bound
            for ones in range(n + 1)
        ]
    )
    width = (1 + 0.4 - 0.05) / (1 - 0.4 - 0.05)  # The corrected loss's range, over both actions.
    pinsker = width * math.sqrt(math.log(2 * n**0.5 / delta) / (2 * n))
    for risk in np.linspace(0.01, 0.99, 50):
        chances = stats.binom.pmf(np.arange(n + 1), n, (T @ [risk, 1 - risk])[1])
        assert chances @ (limits < risk) <= delta
        assert chances @ limits <= risk + pinsker


@pytest.mark.parametrize(
    "T", [FLIPS, tr.channels.erasure(2, 0.5), tr.channels.complementary_labels(2)]
)
def test_certificate_for_learned_thresholds(T):
    rng, thresholds = np.random.default_rng(0), np.linspace(0, 1, 21)
    risks = np.abs(thresholds - 0.32)
    for _ in range(10):
        x = rng.random(3000)
        noisy = T.sample((x > 0.32).astype(int), rng=rng)
        certificate = pacbayes.certify(noisy, x[:, None] > thresholds, T)
        assert certificate.posterior @ risks <= certificate.bound < 0.15


def test_certificate_without_noise_is_the_kl_bound():
    y, clean = list("ab") * 50, tr.channels.identity(["b", "a"])
    predictions = pd.DataFrame({"good": y, "bad": ["a"] * 100})
    certificate = pacbayes.certify(y, predictions, clean, posterior={"bad": 0.2, "good": 0.8})
    kl = stats.entropy([0.8, 0.2], [0.5, 0.5])
    assert float(certificate) == pytest.approx(pacbayes.kl_bound(0.1, kl=kl, n=100, delta=0.05))
    assert pacbayes.certify(y, predictions, clean, prior=[1, 0], posterior=[0, 1]).bound == 1
    assert repr(pickle.loads(pickle.dumps(certificate))) == repr(certificate)
    assert "0.95" in certificate._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0, 1, 1], FLIPS), "a row for each of the 2"),
        (([], [], FLIPS), "at least one"),
        (([0, 1], [0, 2], FLIPS), "predictions has 2"),
        (([0, 1], [0, 1], tr.channels.symmetric(2, 0.5)), "rank 1"),
    ],
)
def test_certificate_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        pacbayes.certify(*arguments)


def test_a_posterior_keeps_the_names_that_match_it_to_the_prior():
    prior = {"b": 0.99, "a": 0.01}
    model = tr.Transition([[0.9, 0.1], [0.1, 0.9]], inputs=["a", "b"])
    for posterior in (
        tr.pacbayes.gibbs_posterior({"a": 0.1, "b": 0.5}, n=100, beta=1, prior=prior),
        tr.pacbayes.bayes_posterior(model, [0] * 30, prior=prior),
        tr.pacbayes.predictive_decision(model, [0] * 30, 1 - np.eye(2), prior=prior).posterior,
    ):
        assert tr.pacbayes.kl_divergence(posterior, prior) == pytest.approx(np.log(100))


def test_predictions_that_could_be_classes_or_rows_are_refused():
    noise = tr.Transition([[0.9, 0.1], [0.1, 0.9]], inputs=[1, 0], outputs=[1, 0])
    y = np.arange(2000) % 2
    with pytest.raises(ValueError, match="actions of loss have no labels"):
        tr.pacbayes.certify(y, 1 - y, noise, loss=tr.Loss.zero_one(2))
    assert tr.pacbayes.certify(y, 1 - y, noise, loss=tr.Loss.zero_one(noise.inputs)).bound == 1
