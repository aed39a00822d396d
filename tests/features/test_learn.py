import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config

import transitions as tr
from transitions.features import feature_curve, fewest_features


def planted(rng, n, z=5, k=4):
    """n shuffled outcomes that split the z values of a sufficient statistic."""
    labels = rng.permutation(n) % z
    split = np.eye(z)[labels] * rng.random((n, 1))
    return split / split.sum(axis=0) @ rng.dirichlet(np.ones(z), size=k).T


def test_the_example(example):
    partition = tr.learn_features(example, 2, deterministic=True)
    assert partition.value == pytest.approx(0.075, abs=1e-8)
    assert partition.groups == ((1, 2), (3,)) and partition.optimal and partition.encoder.is_exact
    stochastic = tr.learn_features(example, 2, rng=0)
    assert stochastic.value <= 0.070 and not stochastic.optimal
    assert "local optimum" in repr(stochastic)


@pytest.mark.parametrize("seed", range(20))
def test_a_planted_sufficient_statistic_is_found(seed):
    E = planted(np.random.default_rng(seed), int(np.linspace(40, 500, 20)[seed]))
    features = tr.learn_features(E, 5, rng=seed)
    assert features.value <= 1e-7 and features.optimal
    assert np.allclose(features.decoder @ features.encoder @ E, E, rtol=0, atol=1e-7)


@pytest.mark.parametrize(("n", "deterministic"), [(40, False), (300, False), (60, True)])
def test_a_nearly_sufficient_statistic_is_found(n, deterministic):
    rng = np.random.default_rng(n)
    E = planted(rng, n) * (1 + 1e-5 * rng.random((n, 4)))
    options = {"deterministic": deterministic, "n_restarts": 2, "rng": 0}
    assert tr.learn_features(E / E.sum(axis=0), 5, **options).value <= 1e-5


def test_merging_copes_with_more_outcomes_than_it_can_pair():
    rng = np.random.default_rng(0)
    E = planted(rng, 2100, 3, 2) * (1 + 1e-6 * rng.random((2100, 2)))
    options = {"init": "merging", "method": "alternating", "max_rounds": 0, "rng": 0}
    assert tr.learn_features(E / E.sum(axis=0), 3, progress=False, **options).value <= 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_small_cases_against_brute_force(draw, every_partition, plain_deficiency, seed):
    n, z = 5 + seed % 2, 2 + seed // 4
    E, prior = draw(seed, n, 2 + seed % 3)
    best = min(plain_deficiency(T, E, prior) for T in every_partition(n, z))
    assert tr.learn_features(E, z, prior, rng=seed).value <= best + 1e-8
    for method in ("auto", "exhaustive"):
        found = tr.learn_features(E, z, prior, deterministic=True, method=method, rng=seed)
        assert found.value == pytest.approx(best, abs=1e-7) and found.optimal


def test_local_search_over_partitions_reaches_the_exhaustive_optimum(draw):
    E, prior = draw(0, 12, 4)
    local = tr.learn_features(E, 3, prior, deterministic=True, rng=0)
    best = tr.learn_features(E, 3, prior, deterministic=True, method="exhaustive", rng=0)
    assert best.optimal and not local.optimal
    assert local.value == pytest.approx(best.value, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "z", "target"),
    [
        ("miller_nicely/snr_minus6db.csv", 4, 0.3026),
        ("miller_nicely/snr_0db.csv", 6, 0.3720),
        ("cifar10n/confusion_worst.csv", 4, 0.2953),
    ],
)
def test_real_tables(data, file, z, target):
    E = tr.read_csv(data / file, inputs_on="rows")
    assert (
        tr.learn_features(E, z, rng=2).value <= target
    )  # At 0 dB a warm start fails on this seed.


@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.integers(1, 9),
    st.integers(1, 4),
    st.integers(1, 4),
    st.sampled_from([{}, {"deterministic": True}, {"method": "alternating"}]),
)
def test_what_a_result_promises(plain_deficiency, seed, n, k, z, options):
    rng = np.random.default_rng(seed)
    counts = rng.integers(4, size=(n, k))  # so with zeros and ties
    counts[0] += 1
    weights = rng.integers(3, size=k) + np.eye(k)[0]
    E, prior = counts / counts.sum(axis=0), weights / weights.sum()
    f = tr.learn_features(tr.Transition(E), z, prior, n_restarts=2, rng=rng, **options)
    features = f.encoder @ tr.Transition(E)

    def gap(loss):
        return tr.bayes_risk(features, loss, prior) - tr.bayes_risk(tr.Transition(E), loss, prior)

    assert f.encoder.shape == f.decoder.shape[::-1] == (min(z, n), n)
    assert (np.diff(f.history) <= 0).all() and f.history[-1] == f.value == float(f)
    value = pytest.approx(f.value, abs=1e-7)
    assert tr.deficiency(features, tr.Transition(E), prior).value == value
    assert plain_deficiency(f.encoder.matrix, E, prior) == value
    assert np.abs(f.decoder.matrix @ features.matrix - E).sum(axis=0) @ prior / 2 == value
    assert gap(f.witness) == value and 0 <= f.witness.matrix.min() <= f.witness.matrix.max() <= 1
    assert max(gap(rng.beta(0.3, 0.3, (4, k))) for _ in range(10)) <= f.value + 1e-8


@pytest.mark.parametrize("deterministic", [False, True])
def test_many_outcomes_improve_on_their_starts(draw, plain_deficiency, deterministic):
    E, prior = draw(0, 130, 8)
    f = tr.learn_features(E, 5, prior, deterministic=deterministic, n_restarts=2, rng=0)
    assert f.value == pytest.approx(plain_deficiency(f.encoder.matrix, E, prior), abs=1e-7)
    assert f.value < f.history[0] - 1e-3 and f.encoder.is_exact == deterministic


@pytest.mark.parametrize("method", ["auto", "alternating", "cvxpy"])
def test_an_own_encoder_is_matched_by_label_and_improved(example, method):
    start = tr.Transition([[0, 1, 0], [1, 0, 1]], inputs=[2, 1, 3])
    f = tr.learn_features(example, 2, init=start, method=method, rng=0)
    assert f.history[0] == pytest.approx(0.11, abs=1e-6) and f.value <= 0.11 + 1e-8


@pytest.mark.parametrize("init", ["merging", "clustering", "random"])
def test_each_start_finds_well_separated_groups(init):
    E = np.array([[9, 1], [1, 9], [8, 1], [1, 7], [10, 1], [2, 19]]) / [31, 38]
    f = tr.learn_features(E, 2, init=init, method="alternating", n_restarts=4, rng=0)
    assert f.groups == ((0, 2, 4), (1, 3, 5))


@pytest.mark.parametrize("method", ["auto", "alternating"])
def test_workers_do_not_change_the_result(draw, method):
    E, prior = draw(0, 12, 3)
    options = {"method": method, "n_restarts": 3, "rng": 5}
    with parallel_config("threading"):
        shared = tr.learn_features(E, 3, prior, n_jobs=2, **options)
    assert shared.encoder == tr.learn_features(E, 3, prior, **options).encoder


def test_labels_pickling_and_views():
    frame = pd.DataFrame(
        [[0.3, 0, 1], [0.5, 0.4, 0], [0.2, 0.6, 0], [0, 0, 0]], ["<b>", "b", "c", "d"], [*"xyz"]
    )
    f = tr.learn_features(frame, 2, {"z": 0, "y": 0.5, "x": 0.5}, deterministic=True)
    assert f.groups == (("<b>", "b", "d"), ("c",)) and f.value == pytest.approx(0.075)
    assert f.decoder.outputs == f.encoder.inputs and f.witness.parameters == ("x", "y", "z")
    assert f.prior.tolist() == [0.5, 0.5, 0]
    assert "<b>" not in f._repr_html_() and "&lt;b&gt;" in f._repr_html_()
    assert pickle.loads(pickle.dumps(f)).decoder == f.decoder


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features": 0}, "n_features"),
        ({"n_features": 2.5}, "n_features"),
        ({"prior": None}, "prior"),
        ({"method": "best"}, "method"),
        ({"method": "exhaustive"}, "deterministic=True"),
        ({"method": "cvxpy", "deterministic": True}, "deterministic=False"),
        ({"deterministic": "no"}, "deterministic"),
        ({"init": "kmeans"}, "init"),
        ({"init": np.eye(3)}, "init has 3 features"),
        ({"init": np.eye(2)}, "inputs of init"),
        ({"init": np.full((2, 3), 0.5), "deterministic": True}, "init is stochastic"),
        ({"init": "random", "n_restarts": 0}, "n_restarts"),
        ({"max_rounds": -1}, "max_rounds"),
        ({"tol": np.nan}, "tol"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments(example, options, message):
    with pytest.raises(ValueError, match=message):
        tr.learn_features(example, **{"n_features": 2, **options})


@pytest.mark.parametrize(
    ("n", "z", "options"),
    [
        (30, 4, {"method": "exhaustive", "deterministic": True}),
        (2000, 4, {"method": "cvxpy"}),
        (4000, 3000, {}),
    ],
)
def test_problems_past_the_limits_are_refused(draw, n, z, options):
    with pytest.raises(tr.TooLargeError):
        tr.learn_features(draw(0, n, 3)[0], z, **options)


@pytest.mark.parametrize("deterministic", [False, True])
def test_the_curve_falls_to_zero(draw, plain_deficiency, deterministic):
    E, prior = draw(1, 5, 3)
    E = np.vstack([E, E[:2]]) / (1 + E[:2].sum(axis=0))
    options = {"deterministic": deterministic, "n_restarts": 1, "rng": 0}
    curve = feature_curve(E, prior=prior, **options)
    assert curve.n_features.tolist() == [f.n_features for f in curve.features] == [*range(1, 8)]
    assert (np.diff(curve.values) <= 0).all() and curve.values[3] > 1e-4 > curve.values[4]
    exact = [plain_deficiency(f.encoder.matrix, E, prior) for f in curve.features]
    assert curve.to_frame()["deficiency"].tolist() == pytest.approx(exact, abs=1e-7)
    for tolerance, fewest in ((1, 1), (curve.values[1:3].mean(), 3), (0, 5)):
        assert curve.fewest(tolerance).n_features == fewest
        assert fewest_features(E, tolerance, prior, **options).n_features == fewest


def test_a_curve_that_ends_too_soon_says_so(example):
    with pytest.raises(ValueError, match="Raise max_features"):
        feature_curve(example, 1).fewest(0.1)
    with pytest.raises(ValueError, match="tolerance"):
        fewest_features(example, -1)
