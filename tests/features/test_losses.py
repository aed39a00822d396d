"""Features for given losses, the bottleneck, and features without labels."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

import transitions as tr
from transitions import features as ft


def test_the_bottleneck_picks_the_other_partition(example):
    found = ft.information_bottleneck(example, 2)
    assert found.groups == ((1,), (2, 3)) and found.optimal
    kept = found.encoder @ example
    assert tr.deficiency(kept, example, "uniform").value == pytest.approx(0.11)
    assert tr.bayes_risk(kept, tr.Loss.zero_one(2)) == pytest.approx(0.35)
    lost = tr.mutual_information(example) - tr.mutual_information(kept)
    assert found.value == pytest.approx(lost) == ft.feature_gap(example, found.encoder, "log")


@pytest.mark.parametrize("n_losses", [1, 3])
def test_the_largest_gap_is_least_over_all_partitions(draw, every_partition, n_losses):
    E, prior = draw(n_losses, 7, 4)
    rng = np.random.default_rng(0)
    losses = [rng.normal(size=(5 + i, 4)) for i in range(n_losses)]

    def gaps(T):
        return [tr.bayes_risk(T @ E, L, prior) - tr.bayes_risk(E, L, prior) for L in losses]

    found = ft.features_for_losses(E, 2, losses, prior)
    assert found.gaps == pytest.approx(gaps(found.encoder.matrix))
    assert found.value == pytest.approx(min(max(gaps(T)) for T in every_partition(7, 2)))
    assert found.gaps[0] == pytest.approx(ft.feature_gap(E, found.encoder, losses[0], prior))


@pytest.mark.parametrize("seed", range(3))
def test_features_for_one_loss_amount_to_the_best_choice_of_actions(draw, seed):
    E, prior = draw(seed, 60, 6)
    L = np.random.default_rng(seed).random((9, 6))
    best = min(tr.bayes_risk(E, L[[*kept]], prior) for kept in itertools.combinations(range(9), 3))
    found = ft.features_for_losses(E, 3, L.tolist(), prior, rng=0)
    assert found.value == pytest.approx(best - tr.bayes_risk(E, L, prior))
    assert ft.features_for_losses(E, 9, L, prior, rng=0).value < 1e-12


def test_the_bottleneck_of_two_classes_matches_the_best_thresholds(draw):
    E, prior = draw(0, 25, 2)
    E = E[np.argsort(E[:, 0] / E[:, 1])]
    thresholds = itertools.combinations(range(1, 25), 2)
    best = max(tr.mutual_information(np.add.reduceat(E, [0, *at]), prior) for at in thresholds)
    found = ft.information_bottleneck(E, 3, prior, rng=0)
    assert tr.mutual_information(found.encoder @ E, prior) == pytest.approx(best)


def test_beta_trades_compression_for_information(draw):
    E, prior = draw(2, 8, 3)

    def objective(T, beta):
        return tr.mutual_information(T, E @ prior) + beta * ft.feature_gap(E, T, "log", prior)

    def soft(beta):
        return ft.information_bottleneck(E, 3, prior, beta=beta)

    hard, T = ft.information_bottleneck(E, 3, prior), soft(6).encoder.matrix
    assert soft(0.5).value == pytest.approx(tr.mutual_information(E, prior))
    assert soft(1e6).value == pytest.approx(hard.value)
    nearby = [0.999 * T + 0.001 * draw(seed, 3, 8)[0] for seed in range(10)]
    assert objective(T, 6) < min(objective(other, 6) for other in [hard.encoder, *nearby])


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(2, 7), st.integers(1, 4))
def test_the_chain_of_bounds(draw, plain_deficiency, seed, n, z):
    (E, prior), T, S = draw(seed, n, 3), draw(seed + 1, z, n)[0], draw(seed + 2, 2, z)[0]
    q = E @ prior
    error = ft.reconstruction_error(T, q)
    assert error == pytest.approx(plain_deficiency(T, np.eye(n), q), abs=1e-7)
    assert plain_deficiency(T, E, prior) - 1e-7 <= error <= ft.entropy_bound(T, q) + 1e-12
    equivocation = entropy(q) - tr.mutual_information(T, q)
    assert ft.entropy_bound(T, q) == pytest.approx(1 - np.exp(-equivocation))
    stacked = ft.stacked_bound([T, S], q)
    assert stacked == pytest.approx(error + ft.reconstruction_error(S, T @ q))
    assert ft.reconstruction_error(S @ T, q) <= stacked + 1e-12


def test_generic_features_have_the_least_reconstruction_error(draw, every_partition):
    q = draw(0, 6, 1)[0][:, 0]
    rivals = [*every_partition(6, 3), *(draw(seed, 3, 6)[0] for seed in range(20))]
    least = min(ft.reconstruction_error(T, q) for T in rivals)
    assert ft.reconstruction_error(ft.generic_features(q, 3), q) == pytest.approx(least)
    encoder = ft.generic_features({"a": 0.2, "b": 0.5, "c": 0.3}, 2)
    assert ft.reconstruction_error(encoder, {"c": 0.3, "b": 0.5, "a": 0.2}) == pytest.approx(0.2)


def test_stacked_layers_match_by_label():
    first = tr.Transition([[1, 0, 0], [0, 1, 0], [0, 0, 1]], outputs=[*"abc"])
    second = tr.Transition([[1, 1, 0], [0, 0, 1]], inputs=[*"cba"])
    assert ft.stacked_bound([first, second], [0.1, 0.2, 0.7]) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda E: ft.feature_gap(E, np.eye(3), "hinge"), "loss"),
        (lambda E: ft.feature_gap(E, np.eye(2), "log"), "inputs of encoder"),
        (lambda E: ft.features_for_losses(E, 2, []), "losses"),
        (lambda E: ft.features_for_losses(E, 2, [np.eye(2), np.eye(3)]), r"losses\[1\]"),
        (lambda E: ft.information_bottleneck(E, 2, beta=-1), "beta"),
        (lambda E: ft.reconstruction_error(E, [0.5, 0.6]), "marginal"),
        (lambda E: ft.stacked_bound([]), "encoders"),
        (lambda E: ft.stacked_bound([E, E]), r"encoders\[1\]"),
        (lambda E: ft.generic_features("uniform", 2), "marginal"),
    ],
)
def test_bad_arguments(example, call, message):
    with pytest.raises(ValueError, match=message):
        call(example)


def test_log_loss_mixes_with_loss_matrices(example):
    found = tr.features.features_for_losses(example, 2, ["log", 10 * (1 - np.eye(2))])
    lost = tr.mutual_information(example) - tr.mutual_information(found.encoder @ example)
    assert found.groups == ((1, 2), (3,)) and found.gaps == pytest.approx([lost, 0])
    assert tr.features.features_for_losses(example, 2, "log").groups == ((1,), (2, 3))
