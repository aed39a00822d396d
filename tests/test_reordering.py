"""Reordering the labels of any labelled argument changes no answer."""

import inspect
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import transitions as tr
from transitions import features, labels, pacbayes

# Integers from 0 are the labels that are most easily taken for positions.
ALPHABETS = {"text": list("abcdef"), "integers": list(range(6))}


def objects(seed, alphabet, shuffle):
    """Labelled objects with values fixed by ``seed``, in an order that ``shuffle`` picks."""
    rng = np.random.default_rng(seed)

    def keys(size):
        return pd.Index(np.array(alphabet[:size]))

    def table(values):
        frame = pd.DataFrame(values, keys(len(values)), keys(values.shape[1]))
        return frame.iloc[shuffle(len(frame)), shuffle(frame.shape[1])]

    def stochastic(rows, columns, diagonal=0):
        counts = rng.integers(1, 30, (rows, columns)) + diagonal * np.eye(rows, columns, dtype=int)
        return tr.Transition.from_counts(table(counts), inputs_on="columns", margins=False)

    def distribution(size):
        series = pd.Series(rng.dirichlet(np.ones(size)), keys(size)).iloc[shuffle(size)]
        forms = series, series.to_dict(), tr.channels.identity(list(series.index)) @ series
        return forms[shuffle(3)[0]]

    return SimpleNamespace(
        E=stochastic(4, 3),
        F=stochastic(3, 3).to_frame(),
        G=stochastic(2, 4),
        H=stochastic(2, 2),
        flips=stochastic(2, 2, 200),
        exact=stochastic(2, 3),
        P=stochastic(3, 2),
        Q=stochastic(4, 2),
        T=stochastic(3, 3, 90),
        T2=stochastic(3, 3, 60),
        tall=stochastic(4, 3, 60),
        L=tr.Loss(table(rng.random((3, 3)))),
        L2=table(rng.random((3, 3))),
        L4=table(rng.random((2, 4))),
        prior=distribution(3),
        prior2=distribution(2),
        marginal=distribution(4),
        other=distribution(3),
        risks=pd.Series(rng.random(3), keys(3)).iloc[shuffle(3)],
        y=[alphabet[i] for i in rng.permutation(30) % 3],
        guesses=[alphabet[i] for i in rng.integers(3, size=30)],
        probabilities=pd.DataFrame(rng.dirichlet(np.ones(3), 30), columns=keys(3)).iloc[
            :, shuffle(3)
        ],
        X=rng.normal(size=(30, 2)),
        keys=alphabet[:3],
    )


def in_order(answer):
    """An answer as numbers, sorted by whatever labels it has."""
    if hasattr(answer, "to_frame") and not isinstance(answer, pd.Series):
        answer = answer.to_frame()
    if getattr(answer, "labels", None) is not None and isinstance(answer, np.ndarray):
        answer = pd.Series(np.asarray(answer), answer.labels)
    if isinstance(answer, pd.DataFrame):
        answer = answer.sort_index(axis=1)
    if isinstance(answer, pd.Series | pd.DataFrame):
        answer = answer.sort_index()
    return np.asarray(answer, dtype=float)


def passed_on(o):
    d = tr.deficiency(o.E, o.F)
    return tr.bayes_risk(o.E, d.witness, d.prior) - tr.bayes_risk(o.F, d.witness, d.prior)


def gradient(o):
    d = tr.deficiency(o.E, o.F, o.prior)
    change = (o.T.to_frame() - o.F).loc[list(d.target.outputs), list(d.target.inputs)]
    return (d.gradient()[1] * change.to_numpy()).sum()


CALLS = {
    "Transition": lambda o: [
        *in_order(o.G @ o.E).flat,
        *in_order(o.G @ (o.E @ o.prior)),
        *in_order(o.E.posterior(o.prior)).flat,
        tr.mutual_information(o.E.joint(o.F), o.prior),
    ],
    "Loss": lambda o: tr.Loss(o.L, parameters=o.keys),
    "mixture": lambda o: tr.mixture([o.F, o.T], [0.3, 0.7]),
    "bayes_risk": passed_on,
    "bayes_rule": lambda o: tr.bayes_rule(o.E, o.L, o.prior).risks,
    "minimax_risk": lambda o: tr.minimax_risk(o.E, o.L2),
    "minimax_rule": lambda o: tr.bayes_risk(
        o.F, o.L2, tr.minimax_rule(o.T, 1 - np.eye(3)[np.argsort(o.T.inputs)].T).prior
    ),
    "mutual_information": lambda o: tr.mutual_information(o.G, o.E @ o.prior),
    "deficiency": lambda o: [
        tr.deficiency(o.E, o.F, o.prior).value,
        tr.deficiency(o.exact, o.T, exact=True).value,
        gradient(o),
    ],
    "deficiencies": lambda o: tr.deficiencies([o.E, o.F, o.T], [o.F, o.T, o.T2], o.prior).value,
    "deficiency_formula": lambda o: formula(o),
    "le_cam_distance": lambda o: tr.le_cam_distance(o.E, o.F, o.prior).value,
    "dominates": lambda o: [
        tr.dominates(o.E, (o.G @ o.E).restrict(o.keys)),
        tr.dominates(o.F, o.T),
    ],
    "compare": lambda o: tr.compare({"e": o.E, "f": o.F, "t": o.T}, o.prior).deficiencies,
    "restricted_deficiency": lambda o: (
        tr.restricted_deficiency(o.F, o.T, o.prior, losses=[o.L, o.L2], hull=True).risk_gap
    ),
    "Dichotomy": lambda o: (
        tr.deficiency(tr.Dichotomy(o.P).joint(tr.Dichotomy(o.H)), tr.Dichotomy(o.Q), o.prior2).value
    ),
    "copies_needed": lambda o: tr.copies_needed(o.P, o.Q, 1),
    "dominance_ratio": lambda o: tr.dominance_ratio(o.P, o.Q),
    "private_simulation": lambda o: tr.private_simulation(o.T, 0.5, o.prior).value,
    "orders.less_noisy": lambda o: [
        tr.orders.less_noisy(*x).holds for x in ((o.T, o.F), (o.F, o.T))
    ],
    "orders.more_capable": lambda o: [
        tr.orders.more_capable(*x).holds for x in ((o.T, o.F), (o.F, o.T))
    ],
    "orders.input_degraded": lambda o: tr.orders.input_degraded(o.T, o.T @ o.F).holds,
    "orders.includes": lambda o: tr.orders.includes(o.T, o.F).holds,
    "orders.kl_deficiency": lambda o: tr.orders.kl_deficiency(o.F, o.T, o.prior).value,
    "learn_features": lambda o: tr.learn_features(o.E, 2, o.prior, deterministic=True).value,
    "features.feature_curve": lambda o: (
        features.feature_curve(o.E, 2, o.prior, deterministic=True).values
    ),
    "features.fewest_features": lambda o: (
        features.fewest_features(o.E, 0.05, o.prior, deterministic=True).value
    ),
    "features.features_for_losses": lambda o: (
        features.features_for_losses(o.E, 2, [o.L, o.L2], o.prior, rng=0).value
    ),
    "features.information_bottleneck": lambda o: (
        features.information_bottleneck(o.E, 1, o.prior, rng=0).value
    ),
    "features.feature_gap": lambda o: features.feature_gap(o.E, o.G, o.L, o.prior),
    "features.generic_features": lambda o: features.reconstruction_error(
        features.generic_features(o.marginal, 2), o.marginal
    ),
    "features.reconstruction_error": lambda o: features.reconstruction_error(o.G, o.E @ o.prior),
    "features.entropy_bound": lambda o: features.entropy_bound(o.G, o.marginal),
    "features.stacked_bound": lambda o: features.stacked_bound([o.G, o.H], o.marginal),
    "contraction": lambda o: tr.contraction(o.E),
    "divergence": lambda o: tr.divergence(o.E, "kl"),
    "labels.immune_losses": lambda o: sorted(map(len, labels.immune_losses([o.T]))),
    "reconstruction": lambda o: pd.DataFrame(
        tr.reconstruction(o.tall, method="least_variance", prior=o.prior),
        o.tall.inputs,
        o.tall.outputs,
    ),
    "corrected_loss": lambda o: tr.corrected_loss(
        o.L, o.tall, method="least_variance", prior=o.prior
    ),
    "estimate_corruption": lambda o: tr.estimate_corruption(o.y, o.probabilities),
    "NoiseCorrectedClassifier": lambda o: (
        tr.NoiseCorrectedClassifier(o.T, tol=1e-10).fit(o.X, o.y).predict_proba(o.X)
    ),
    "MeanClassifier": lambda o: (
        tr.MeanClassifier(corruption=o.T).fit(o.X, o.y).decision_function(o.X)
    ),
    "labels.bernstein_factor": lambda o: labels.bernstein_factor(o.T, loss=o.L),
    "labels.buy_labels": lambda o: (
        labels.buy_labels({"a": o.T, "b": o.T2}, {"b": 2, "a": 3}, 50, loss=o.L).information
    ),
    "labels.clean_accuracy": lambda o: labels.clean_accuracy(
        o.y, o.guesses, {0: o.T, 1: o.T2}, sources=[0, 1] * 15
    ),
    "labels.clean_accuracy_scorer": lambda o: labels.clean_accuracy_scorer(o.T)(
        tr.MeanClassifier(corruption=o.T2).fit(o.X, o.y), o.X, o.y
    ),
    "labels.corrected_targets": lambda o: labels.corrected_targets(o.y, o.T)[
        :, np.argsort(o.T.inputs)
    ],
    "labels.difficulty": lambda o: labels.difficulty(o.tall, loss=o.L).loss_bound,
    "labels.immunity": lambda o: labels.immunity(o.L, [o.T, o.T2]).scales,
    "labels.misspecification_bound": lambda o: labels.misspecification_bound(o.T, o.T2, loss=o.L),
    "labels.regret_lower_bound": lambda o: labels.regret_lower_bound(
        o.T, 1, loss=o.L, experiment=o.F
    ),
    "labels.regret_upper_bound": lambda o: labels.regret_upper_bound(o.tall, 9, loss=o.L),
    "labels.likelihoods": lambda o: labels.likelihoods(o.y, o.T)[:, np.argsort(o.T.inputs)],
    "labels.posterior": lambda o: np.sort(labels.posterior(o.y, o.probabilities, o.T)),
    "labels.prevalence": lambda o: labels.prevalence(o.y, o.T).estimate,
    "mean.mmd": lambda o: tr.mean.mmd(o.X, o.keys[:2] * 15, corruption=o.flips),
    "pacbayes.annealed_risk": lambda o: pacbayes.annealed_risk(o.L, o.prior, o.other, beta=0.5),
    "pacbayes.bayes_posterior": lambda o: pacbayes.bayes_posterior(o.E, o.y, prior=o.prior),
    "pacbayes.gibbs_posterior": lambda o: pacbayes.gibbs_posterior(
        o.risks, n=5, beta=1, prior=o.prior
    ),
    "pacbayes.kl_divergence": lambda o: pacbayes.kl_divergence(o.prior, o.other),
    "pacbayes.predictive_decision": lambda o: (
        pacbayes.predictive_decision(o.E, o.y, o.L4, prior=o.prior).risk
    ),
    "pacbayes.certify": lambda o: pacbayes.certify(o.y, o.guesses, o.T, loss=o.L).empirical_risk,
    "pacbayes.certify_linear": lambda o: (
        pacbayes.certify_linear(o.X, o.keys[:2] * 15, o.flips).bound
    ),
    "theorems.check": lambda o: (
        tr.theorems.check(
            "data_processing", experiment=o.E, garbling=o.G, loss=o.L, prior=o.prior
        ).slack
    ),
}


def formula(o):
    import sympy

    t = sympy.Symbol("t")
    f = tr.deficiency_formula(tr.channels.erasure(o.keys, t) @ o.T, o.exact, (t, 0, 1))
    return f.formula.subs(t, Fraction(9, 10))


@pytest.mark.filterwarnings("error::transitions.OrientationWarning")
@pytest.mark.parametrize("alphabet", ["text", "integers"])
@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=3, phases=[Phase.generate])  # A seed has no simpler form.
@given(seed=st.integers(0, 2**32))
def test_reordering_changes_no_answer(name, alphabet, seed):
    plain = objects(seed, ALPHABETS[alphabet], np.arange)
    shuffled = objects(seed, ALPHABETS[alphabet], np.random.default_rng(seed).permutation)
    assert_allclose(in_order(CALLS[name](shuffled)), in_order(CALLS[name](plain)), atol=1e-6)


def test_every_function_with_a_labelled_argument_is_tried():
    takes_labels = {
        "source",
        "target",
        "sources",
        "experiment",
        "corruption",
        "corruptions",
        "prior",
        "marginal",
        "encoder",
        "encoders",
    }
    expected = set()
    for prefix in ("", "features.", "labels.", "mean.", "orders.", "pacbayes."):
        module = getattr(tr, prefix[:-1]) if prefix else tr
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) or hasattr(value, "fit"):
                repeated = prefix and getattr(tr, name, None) is value
                if not repeated and takes_labels & set(inspect.signature(value).parameters):
                    expected.add(prefix + name)
    assert len(expected) > 40 and not expected - CALLS.keys()
