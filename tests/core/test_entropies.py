import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import transitions as tr

E = np.array([[0.5, 0.1, 0], [0.3, 0.2, 0.6], [0.2, 0.7, 0.4], [0, 0, 0]])
PRIOR = np.array([0.2, 0.5, 0.3])
SCORES = {
    "log": lambda q: -np.log(q),
    "brier": lambda q: ((q[..., None, :] - np.eye(3)) ** 2).sum(axis=-1),
}


@pytest.mark.parametrize("name", SCORES)
def test_a_proper_risk_is_that_of_all_forecasts_as_actions(name):
    grid = np.array([(a, b, 300 - a - b) for a in range(301) for b in range(301 - a)]) / 300
    listed = tr.bayes_risk(E, SCORES[name](grid.clip(1e-12)), PRIOR)
    assert 0 <= listed - tr.bayes_risk(E, name, PRIOR) < 2e-5


def test_log_risk_is_what_the_information_leaves():
    left = stats.entropy(PRIOR) - tr.mutual_information(E, PRIOR)
    for loss in ("log", stats.entropy, lambda p: -(p * np.log(p)).sum()):
        assert tr.bayes_risk(E, loss, PRIOR) == pytest.approx(left)
    assert tr.bayes_risk(E, lambda p: -sum(x * math.log(x) for x in p), PRIOR) == pytest.approx(
        left
    )
    assert tr.bayes_risk(E, "zero_one", PRIOR) == tr.bayes_risk(E, tr.Loss.zero_one(3), PRIOR)


def test_exact_risks():
    erased = tr.channels.erasure(3, Fraction(1, 4))
    assert tr.bayes_risk(erased, "brier", exact=True) == Fraction(1, 6)
    assert tr.bayes_risk(erased, lambda p: 1 - max(p), exact=True) == Fraction(1, 6)
    for loss in ("log", lambda p: math.sqrt(p[0] * p[1])):
        with pytest.raises(ValueError, match="exact=False"):
            tr.bayes_risk(erased, loss, exact=True)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hinge", '"log", "brier"'),
        (lambda p: p @ p, "not concave"),
        (lambda p: p, "one number"),
        (lambda y, p: 0, "one posterior"),
        (lambda p: math.nan, "must be finite"),
    ],
)
def test_what_is_no_entropy_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        tr.bayes_risk(E, loss)


@pytest.mark.parametrize(
    ("name", "entropy"), [("log", stats.entropy), ("brier", lambda p: 1 - p @ p)]
)
def test_rules_announce_posteriors(name, entropy):
    decision = tr.bayes_rule(E, name, PRIOR)
    forecasts = decision.rule.matrix.T
    assert forecasts == pytest.approx(tr.Transition(E).posterior(PRIOR).matrix.T)
    assert decision.risks == pytest.approx((SCORES[name](forecasts.clip(1e-99)) * E).sum(axis=0))
    assert tr.bayes_rule(E, entropy, PRIOR).risks == pytest.approx(decision.risks, abs=1e-6)

    def risk(v):
        return -tr.bayes_risk(E, name, np.exp([*v, 0]) / np.exp([*v, 0]).sum())

    hardest = -optimize.minimize(risk, [0, 0], method="Nelder-Mead", tol=1e-6).fun
    assert tr.minimax_risk(E, name) == pytest.approx(hardest, abs=1e-7)
    assert tr.minimax_risk(E, entropy) == pytest.approx(hardest, abs=1e-4)


def test_a_kinked_entropy_gives_its_minimax_risk_or_is_refused():
    def error(p):
        return 1 - p.max()

    assert tr.minimax_risk([[1, 0.5], [0, 0.5]], error) == pytest.approx(1 / 3, abs=1e-5)
    with pytest.raises(ValueError, match="as a matrix"):
        tr.minimax_risk([[0.9, 0.6, 0.5, 0.2], [0.1, 0.4, 0.5, 0.8]], error)


@pytest.mark.parametrize(
    ("name", "f"),
    [
        ("kl", lambda t: t * math.log(t)),
        ("tv", lambda t: abs(t - 1) / 2),
        ("hellinger", lambda t: (np.sqrt(t) - 1) ** 2),
        ("chi2", lambda t: (t - 1) ** 2),
    ],
)
def test_named_divergences_are_those_of_their_functions(name, f):
    table = tr.divergence(tr.Transition(E, inputs=list("abc")), name)
    assert list(table.index) == list(table.columns) == list("abc")
    assert table.to_numpy() == pytest.approx(tr.divergence(E, f).to_numpy())
    assert table.loc["c", "a"] == pytest.approx(0.5 * f(1e-30) + 0.3 * f(2) + 0.2 * f(2))
    assert math.isinf(table.loc["a", "c"]) == (name in ("kl", "chi2"))


def test_limits_at_zeros():
    pairs = list(itertools.product(E.T[:, :3], repeat=2))
    known = {
        lambda t: -math.log(t): lambda p, q: stats.entropy(q, p),
        lambda t: (t - 1) ** 2 / (t + 1): lambda p, q: np.nansum((p - q) ** 2 / (p + q + 1e-99)),
        lambda t: 1 - t**0.99: lambda p, q: 1 - p**0.99 @ q**0.01,
        lambda t: max(t - 2, 0): lambda p, q: np.maximum(p - 2 * q, 0).sum(),
    }
    for f, formula in known.items():
        assert tr.divergence(E, f).to_numpy().ravel() == pytest.approx([formula(*x) for x in pairs])
    with pytest.raises(ValueError, match="do not settle"):
        tr.divergence(E, lambda t: (t + 9) * math.log(math.log(t + 9)))
    with pytest.raises(ValueError, match="not convex"):
        tr.divergence(E, math.log)


def test_close_distributions_keep_their_digits():
    close = [[0.5, 0.5 + 2**-30], [0.5, 0.5 - 2**-30]]
    for name, factor in {"kl": 2, "hellinger": 1, "chi2": 4}.items():
        assert tr.divergence(close, name).iloc[1, 0] * 2**60 == pytest.approx(factor, rel=1e-5)


@pytest.mark.parametrize(
    ("loss", "scale", "published"),
    [
        ("brier", 0.5, [0.073, 0.053, 0.035, 0.052]),
        ("log", 1, [0.191, 0.135, 0.085, 0.128]),
        ("zero_one", 1, [0.102, 0.078, 0.036, 0.071]),
    ],
)
def test_the_discrimination_of_solar_flare_forecasts(data, loss, scale, published):
    days = pd.read_csv(data / "solar_flares" / "c1.csv")
    names = ["NOAA", "SIDC", "ASSA", "MCSTAT"]
    models = tr.from_predictions(days["y"], {name: days[name] for name in names})
    blind = tr.bayes_risk([[1, 1]], loss, [1 - days["y"].mean(), days["y"].mean()])
    falls = [blind - tr.bayes_risk(models[name], loss, "observed") for name in names]
    assert list(np.round(scale * np.array(falls), 3)) == published


def test_the_best_forecast_of_the_next_outcome_is_the_predictive():
    decision = tr.pacbayes.predictive_decision([[0.2, 0.9], [0.8, 0.1]], [0], "log")
    assert decision.action == pytest.approx([17 / 22, 5 / 22])
    assert decision.risk == pytest.approx(stats.entropy([17, 5]))
