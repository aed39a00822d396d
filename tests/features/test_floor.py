import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import transitions as tr


def rise(features, E, prior):
    """Of the witness's Bayes risk, when only the best few of its actions are kept."""
    costs = (features.floor_witness.matrix * prior) @ np.asarray(E).T
    sets = itertools.combinations(costs, min(features.n_features, len(costs)))
    return min(np.min(rows, axis=0).sum() for rows in sets) - costs.min(axis=0).sum()


def test_the_example(example):
    features = tr.learn_features(example, 2, rng=0)
    assert features.floor == pytest.approx(0.0506, abs=1e-3) and not features.optimal
    assert features.verify() == pytest.approx((features.floor, features.value), abs=1e-8)
    assert f"floor={features.floor:.6g}" in repr(features)
    with pytest.raises(ValueError, match="The certificate proves"):
        replace(features, floor=0.06).verify()
    with pytest.raises(ValueError, match="not that of the encoder"):
        replace(features, encoder=tr.Transition(np.eye(2)[:, [0, 1, 1]])).verify()


@pytest.mark.parametrize("seed", range(8))
def test_no_encoder_is_below_it(draw, every_partition, plain_deficiency, seed):
    rng = np.random.default_rng(seed)
    (E, prior), z = draw(seed, 5, 2 + seed % 3), 2 + seed % 2
    features = tr.learn_features(E, z, prior, n_restarts=2, rng=0)
    stochastic = (rng.dirichlet(np.full(z, 0.3), 5).T for _ in range(15))
    rivals = [features.encoder.matrix, *every_partition(5, z), *stochastic]
    proved = rise(features, E, prior)
    assert 0 < features.floor <= proved + 1e-12
    assert proved <= min(plain_deficiency(T, E, prior) for T in rivals) + 1e-9


def test_multipliers_prove_it_where_the_sets_are_many(draw):
    E, prior = draw(0, 90, 4)
    E, prior = np.vstack([np.zeros(4), E]), np.r_[0, prior[1:] / prior[1:].sum()]
    features = tr.learn_features(E, 3, prior, n_restarts=2, rng=0)
    assert features.floor_multipliers.shape == (91,)
    assert features.value / 3 < features.verify().lower <= rise(features, E, prior) + 1e-12


@pytest.mark.parametrize(("k", "z"), [(4, 2), (20, 5), (7, 1)])
def test_optimal_where_the_two_meet(k, z):
    features = tr.learn_features(tr.channels.identity(k), z, rng=0)
    assert features.optimal and features.floor == pytest.approx(1 - z / k, abs=1e-8)


def test_a_curve_shows_its_floors(example):
    curve = tr.features.feature_curve(example, deterministic=True)
    assert curve.floors == pytest.approx([0.2, 0.0508, 0], abs=1e-4)
    assert list(curve.to_frame()["floor"]) == list(curve.floors)
    assert list(tr.plot.feature_curve(curve).lines[1].get_ydata()) == list(curve.floors)


@pytest.mark.parametrize(
    ("table", "z", "floor"),
    [
        ("miller_nicely/snr_minus6db.csv", 4, 0.2633),
        ("miller_nicely/snr_0db.csv", 6, 0.3542),
        pytest.param("cifar10n/confusion_worst.csv", 4, 0.2803, marks=pytest.mark.slow),
    ],
)
def test_real_tables(data, table, z, floor):
    features = tr.learn_features(tr.read_csv(data / table, inputs_on="rows"), z, rng=0)
    assert features.verify().lower == pytest.approx(floor, abs=1e-3)


@pytest.mark.parametrize(
    ("loss", "entropy"),
    [
        ("log", lambda p: special.entr(p).sum(axis=-1)),
        (lambda p: np.sqrt(p[0] * p[1]), lambda p: np.sqrt(p.prod(axis=-1))),
        ([[0, 5], [1, 1], [3, 0]], lambda p: (p @ [[0, 1, 3], [5, 1, 0]]).min(axis=-1)),
    ],
)
def test_two_parameters_are_solved_exactly(draw, loss, entropy):
    (E, prior), n = draw(1, 200, 2), 200
    P = (E * prior)[np.argsort(E[:, 0] / E[:, 1])]
    cost = np.full((n + 1, n + 1), np.inf)
    for start in range(n):
        block = P[start:].cumsum(axis=0)
        cost[start, start + 1 :] = block.sum(axis=1) * entropy(block / block.sum(axis=1)[:, None])
    least = cost[0]
    for _ in range(15):
        least = (least[:, None] + cost).min(axis=0)
    found = tr.features.features_for_losses(E, 16, loss, prior)
    assert found.optimal
    assert found.value == pytest.approx(least[n] - cost.diagonal(1).sum(), abs=1e-13)
    if loss == "log":
        bottleneck = tr.features.information_bottleneck(E, 16, prior)
        assert bottleneck.optimal and bottleneck.groups == found.groups


def test_an_entropy_sees_the_parameters_that_the_prior_rules_out(draw):
    E, prior = draw(2, 30, 3)[0], [0.3, 0, 0.7]
    found = tr.features.features_for_losses(E, 3, [lambda p: min(p[0], 2 * p[2]), "brier"], prior)
    risks = [tr.bayes_risk(x, "brier", prior) for x in (found.encoder @ E, E)]
    assert found.gaps[1] == pytest.approx(risks[0] - risks[1])
