"""The weaker orders against known thresholds, mutual information and dit."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import transitions as tr
from transitions.core.channels import erasure, symmetric
from transitions.orders import includes, input_degraded, kl_deficiency, less_noisy, more_capable


def information(joint):
    """Between the rows and the columns, in nats."""
    joint = np.asarray(joint)
    return sum(map(stats.entropy, (joint.sum(axis=0), joint.sum(axis=1)))) - stats.entropy(
        joint.ravel()
    )


def pair(seed):
    """Two random tables, the second erased by a random share, so that some orders hold."""
    rng = np.random.default_rng(seed)
    k = 2 + seed % 2
    E, F = (rng.dirichlet(np.full(n, 0.5), k).T for n in rng.integers(k, k + 3, 2))
    kept = rng.choice([1, 0.5, 0.2, 0.05])
    return E, np.vstack([kept * F, np.full(k, 1 - kept)])


def capable_up_to(k, p):
    """Erasure keeps 1 − e of the entropy, so this is 1 less the largest share that noise keeps."""
    F = symmetric(k, p).matrix
    priors = [np.array(c) / 60 for c in itertools.product(range(60), repeat=k) if sum(c) == 60]
    return 1 - max(information(F * q) / stats.entropy(q) for q in priors)


@pytest.mark.parametrize(
    ("order", "k", "p", "threshold"),
    [
        (tr.dominates, 2, 0.1, 0.2),
        (less_noisy, 2, 0.1, 0.36),
        (less_noisy, 2, 0.3, 0.84),
        (more_capable, 2, 0.1, stats.entropy([0.1, 0.9], base=2)),
        (more_capable, 2, 0.3, stats.entropy([0.3, 0.7], base=2)),
        (tr.dominates, 3, 0.2, 0.3),
        (less_noisy, 3, 0.2, 1 - 0.7**2 / 0.9),
        (more_capable, 3, 0.2, capable_up_to(3, 0.2)),
    ],
)
def test_erasure_against_symmetric_noise(order, k, p, threshold):
    assert order(erasure(k, threshold - 0.005), symmetric(k, p))
    assert not order(erasure(k, threshold + 0.005), symmetric(k, p))


@pytest.mark.parametrize(("k", "e"), [(3, 0.46), (4, 0.40)])
def test_failures_that_a_local_search_misses(k, e):
    E, F = erasure(k, e), symmetric(k, 0.2)
    joint = less_noisy(E, F).witness.to_numpy()
    assert information(joint @ F.matrix.T) > information(joint @ E.matrix.T) + 1e-9


def test_each_order_implies_the_next_and_each_witness_holds():
    seen = set()
    pairs = [(erasure(2, e).matrix, symmetric(2, 0.1).matrix) for e in (0.3, 0.4)]
    for E, F in [*pairs, *map(pair, range(60))]:
        quieter, capable = less_noisy(E, F), more_capable(E, F)
        chain = tr.dominates(E, F), bool(quieter), bool(capable)
        assert chain == tuple(sorted(chain))
        seen.add(chain)
        quieter.verify(), capable.verify()
        priors = np.random.default_rng(0).dirichlet(np.full(2 * E.shape[1], 0.3), 20)
        for answer in (quieter, capable):
            if answer:
                joints = [q.reshape(2, -1) for q in priors]
                joints = joints if answer is quieter else [np.diag(q.sum(axis=0)) for q in joints]
                assert all(information(q @ F.T) <= information(q @ E.T) + 1e-6 for q in joints)
            else:
                q = answer.witness.to_numpy() if answer is quieter else np.diag(answer.witness)
                gap = information(q @ F.T) - information(q @ E.T)
                assert gap > 0 and gap == pytest.approx(answer.gap, abs=1e-12)
    assert len(seen) == 4


@pytest.mark.parametrize("order", [less_noisy, more_capable, includes])
def test_verify_refuses_evidence_for_another_pair(order):
    good, bad = symmetric(2, 0.1), symmetric(2, 0.3)
    for answer in (order(good, bad), order(bad, good)):
        with pytest.raises(ValueError, match="gap"):
            replace(answer, source=answer.target, target=answer.source).verify()


def test_an_undecided_order_is_no_bool():
    with pytest.warns(tr.AccuracyWarning, match="undecided"):
        answer = less_noisy(erasure(4, 0.37), symmetric(4, 0.2), time_limit=0)
    assert answer.holds is None
    with pytest.raises(ValueError, match="undecided"):
        bool(answer)


@pytest.mark.parametrize("seed", range(8))
def test_input_degraded_is_membership_of_the_hull(seed):
    rng = np.random.default_rng(seed)
    E, F = rng.dirichlet(np.full(3, 0.4), 5).T, rng.dirichlet(np.full(3, 6), 2).T
    inside = all(optimize.nnls(E, column)[1] < 1e-9 for column in F.T)
    answer = input_degraded(E, F)
    answer.verify()
    assert answer.holds is inside
    assert (kl_deficiency(E, F, side="input").upper <= 1e-8) is inside


@pytest.mark.parametrize("seed", range(8))
def test_includes_against_every_pair_of_maps(seed):
    rng = np.random.default_rng(seed)
    E, F = rng.dirichlet(np.full(3, 1), 2).T, rng.dirichlet(np.full(2, 2), 3).T
    codes = [
        (np.eye(2)[:, after] @ E[:, before]).ravel()
        for before in map(list, itertools.product(range(2), repeat=3))
        for after in map(list, itertools.product(range(2), repeat=3))
    ]
    answer = includes(E, F)
    answer.verify()
    assert answer.holds is bool(optimize.nnls(np.transpose(codes), F.ravel())[1] < 1e-9)


@pytest.mark.parametrize(("prior", "value"), [(None, 0.090315), ("uniform", 0.090070)])
def test_kl_reference_values(prior, value):
    d = kl_deficiency(*(tr.channels.binomial(n, [0.1, 0.5, 0.9]) for n in (1, 2)), prior)
    assert d.verify() == pytest.approx((value, value), abs=5e-7)


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize("seed", range(12))
def test_kl_deficiency_is_at_least_twice_the_square(seed, prior):
    E, F = pair(seed)
    d = kl_deficiency(E, F, prior)
    divergences = stats.entropy(F, d.garbling.matrix @ E)
    assert d.upper == pytest.approx(divergences.mean() if prior else divergences.max(), abs=1e-12)
    assert d.converged and d.upper >= 2 * tr.deficiency(E, F, prior).lower ** 2


def test_witnesses_follow_the_labels():
    E = pd.DataFrame([[0.9, 0.5, 0.5], [0.1, 0.5, 0.5]], columns=list("abc"))
    F = pd.DataFrame([[0.1, 0.5, 0.9], [0.9, 0.5, 0.1]], columns=list("cab"))
    prior = more_capable(E, F).witness
    assert tr.mutual_information(F, prior) > tr.mutual_information(E, prior) + 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: less_noisy(np.eye(2), np.eye(3)), "parameters"),
        (lambda: more_capable(np.eye(2), np.eye(2), tol=-1), "tol"),
        (lambda: less_noisy(np.eye(200), np.eye(200)), "limit"),
        (lambda: includes(np.eye(12), np.eye(12)), "limit"),
        (lambda: input_degraded(np.eye(2), np.eye(3)), "outputs"),
        (lambda: kl_deficiency(np.eye(2), np.eye(2), side="left"), "side"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.peer
@pytest.mark.parametrize("seed", range(6))
def test_agreement_with_dit(seed):
    dit = pytest.importorskip("dit.channelorder")
    E, F = pair(seed)
    assert less_noisy(E, F).holds == dit.is_less_noisy(E.T, F.T)
    assert more_capable(E, F).holds == dit.is_more_capable(E.T, F.T)
