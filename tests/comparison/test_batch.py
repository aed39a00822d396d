"""Stacks of deficiencies, against scipy, closed forms and the single solver."""

import pickle
import tracemalloc
from fractions import Fraction

import joblib
import numpy as np
import pandas as pd
import pytest
import sympy
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import lp.deficiency.batch
import transitions as tr
from transitions import channels


def stack(shape, n, k, seed=0, concentration=1.0):
    draws = np.random.default_rng(seed).dirichlet(np.full(n, concentration), (*shape, k))
    return np.swapaxes(draws, -1, -2)


def unit(X):
    X = np.array(X, dtype=float)
    X[..., 0, :] += X.sum(axis=-2) == 0
    return X / X.sum(axis=-2, keepdims=True)


def methods(b):
    return {d.method for d in b}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "sizes", [(2, 2, 2), (3, 4, 3), (6, 5, 4), (9, 2, 3), (1, 3, 2), (3, 1, 2), (3, 2, 1)]
)
def test_values_are_those_of_scipy(sizes, weighted, plain_program, certified):
    n, m, k = sizes
    E, F = stack((12,), n, k), stack((12,), m, k, seed=1)
    priors = stack((12,), k, 1, seed=2)[..., 0] if weighted else None
    b = tr.deficiencies(E, F, priors)
    assert len(b) == 12 and b.converged.all() and methods(b) == {"batch"}
    for i, d in enumerate(b):
        expected = plain_program(E[i], F[i], priors[i] if weighted else None)
        assert certified(d) == b.value[i] == pytest.approx(expected, abs=1e-8)
        assert (d.lower, d.upper, d.weighted) == (b.lower[i], b.upper[i], weighted)
    np.testing.assert_allclose(b.verify(), [b.lower, b.upper], atol=1e-14)


def test_a_degenerate_sweep_has_its_closed_form():
    e, p = np.linspace(0, 1, 41), np.linspace(0, 0.5, 41)
    erased = np.array([channels.erasure(2, x).matrix for x in e])
    flipped = np.array([channels.symmetric(2, x).matrix for x in p])
    there, back = tr.deficiencies(erased[:, None], flipped), tr.deficiencies(flipped, flipped[0])
    np.testing.assert_allclose(there.value, np.maximum(e[:, None] / 2 - p, 0), atol=1e-12)
    np.testing.assert_allclose(back.value, p, atol=1e-12)
    assert (there.value[e[:, None] / 2 <= p] == 0).all()
    assert there[30, 8].value == pytest.approx(0.275) and there[-1][0].value == pytest.approx(0.5)
    np.testing.assert_array_equal(there[3].verify().upper, there.verify().upper[3])
    assert there[there.value > 0.49].shape == (1,)
    assert repr(there) == "Deficiencies of shape (41, 41), from 0 to 0.5"


DEGENERATE = {
    "zeros": lambda E, F, G: (unit(E * (E > 0.3)), unit(F * (F > 0.3))),
    "ties": lambda E, F, G: (unit(np.round(2 * E)), unit(np.round(2 * F))),
    "useless source": lambda E, F, G: (E[:, [0] * E.shape[1]], F),
    "useless target": lambda E, F, G: (E, F[:, [0] * E.shape[1]]),
    "dominance": lambda E, F, G: (E, G @ E),
    "near dominance": lambda E, F, G: (E, (1 - 1e-7) * G @ E + 1e-7 * F),
    "tiny": lambda E, F, G: tuple(unit(np.where(X > 0.3, X, 1e-300)) for X in (E, F)),
    "many scales": lambda E, F, G: (unit(E**20), unit(F**20)),
}


@given(st.tuples(*[st.integers(1, 5)] * 3), st.integers(0, 2**16), st.booleans())
def test_degenerate_members_agree_with_single_solves(certified, sizes, seed, weighted):
    n, m, k = sizes
    parts = stack((), n, k, seed), stack((), m, k, seed + 1), stack((), m, n, seed + 2, 0.3)
    E, F = map(np.array, zip(*(make(*parts) for make in DEGENERATE.values()), strict=True))
    prior = unit(np.round(3 * stack((), k, 1, seed + 3)))[:, 0] if weighted else None
    b = tr.deficiencies(E, F, prior)
    assert "batch" in methods(b)
    for d in b:
        assert certified(d) == pytest.approx(
            tr.deficiency(d.source, d.target, prior).value, abs=1e-8
        )


def test_a_member_that_overflows_spoils_no_other(monkeypatch, certified):
    E, F = stack((40,), 4, 3), stack((40,), 3, 3, seed=1)
    clean, minimise = tr.deficiencies(E, F), lp.deficiency.batch.minimise

    def spoiled(T):
        T[2, :, 7], T[:, 1, 9] = np.nan, 1e308
        return minimise(T)

    monkeypatch.setattr(lp.deficiency.batch, "minimise", spoiled)
    b = tr.deficiencies(E, F)
    alone = [i for i, d in enumerate(b) if d.method != "batch"]
    assert 7 in alone and set(alone) <= {7, 9}
    np.testing.assert_array_equal(np.delete(b.value, alone), np.delete(clean.value, alone))
    assert certified(b[7]) == pytest.approx(clean.value[7], abs=1e-8)
    b.verify()


def test_large_or_few_problems_go_to_the_single_solver(plain_program):
    for count, n in [(5, 20), (2, 3)]:
        E, F = stack((count,), n, 4), stack((), n, 4, seed=1)
        b = tr.deficiencies(E, F)
        assert "batch" not in methods(b)
        assert b.value[1] == pytest.approx(plain_program(E[1], F), abs=1e-8)
        b.verify()
    assert tr.deficiencies(E[0], F)[()].value == tr.deficiency(E[0], F).value


@pytest.mark.parametrize("part", [0, 1, 2])
def test_verify_finds_a_false_certificate(part):
    b = tr.deficiencies(stack((2, 5), 3, 3), np.eye(3))
    b._solver._chunks[0][1][part][..., 7] *= 0.5
    with pytest.raises(ValueError, match=r"problem \[1, 2\]"):
        b.verify()
    b[0].verify()


@pytest.mark.parametrize("prior", [None, "uniform", {"c": 0.2, "a": 0.7, "b": 0.1}])
def test_lists_match_labels_and_may_be_ragged(prior, certified):
    orders = ["abc", "cab", "bca"]
    sources = [
        tr.Transition(stack((), 2 + i % 2, 3, i), inputs=list(orders[i % 3])) for i in range(12)
    ]
    sources[5] = tr.Transition(stack((), 30, 3), inputs=list("cba")).to_frame()
    target = tr.Transition(stack((), 2, 3, 99), inputs=list("bac"), outputs=["yes", "no"])
    b = pickle.loads(pickle.dumps(tr.deficiencies(sources, target, prior)))
    for source, d in zip(sources, b, strict=True):
        single = tr.deficiency(source, target, prior)
        assert certified(d) == pytest.approx(single.value, abs=1e-8)
        assert d.prior.labels == d.witness.parameters == single.source.inputs
        assert d.garbling.outputs == ("yes", "no")
    assert b[0].method == "batch" != b[5].method


def test_nested_lists_make_a_grid_and_parameters_may_differ():
    erased = [[channels.erasure(2, Fraction(i, 4))] for i in range(5)]
    b = tr.deficiencies(erased, [channels.symmetric(2, p).matrix for p in (0, 0.1)])
    np.testing.assert_allclose(b.value, np.maximum(np.arange(5)[:, None] / 8 - [0, 0.1], 0))
    sizes = [2, 3, 4] * 5
    noisy, perfect = [channels.symmetric(k, 0.2) for k in sizes], map(channels.identity, sizes)
    np.testing.assert_allclose(tr.deficiencies(noisy, perfect, "uniform"), 0.2)


def test_stacks_of_priors_broadcast_and_match_labels(plain_program):
    E = tr.Transition(stack((), 3, 3), inputs=list("abc"))
    F, priors = stack((2, 1), 4, 3, seed=1), stack((), 3, 5, seed=2).T
    expected = [[plain_program(E.matrix, f[0], p) for p in priors] for f in F]
    frame = pd.DataFrame(priors, columns=list("abc"))[list("cab")]
    for prior in (priors, priors.tolist(), frame, frame.to_dict("records")):
        b = tr.deficiencies(E, F, prior)
        np.testing.assert_allclose(b.value, expected, atol=1e-8)
        assert b[1, 2].prior.labels == ("a", "b", "c")
    one = tr.deficiencies(E, F, frame.iloc[3])
    np.testing.assert_allclose(one.value[:, 0], np.array(expected)[:, 3], atol=1e-8)


def test_float32_is_renormalised_and_the_input_is_not_shared():
    E, F = stack((20,), 4, 3), stack((20,), 3, 3, seed=1)
    rough = E.astype(np.float32)
    b = tr.deficiencies(rough, F.tolist())
    np.testing.assert_array_equal(rough, E.astype(np.float32))
    rough[:] = 0
    np.testing.assert_allclose(b.value, tr.deficiencies(E, F).value, atol=1e-6)
    b.verify()
    assert not b.value.flags.writeable


@pytest.mark.parametrize("empty", [[], np.empty((0, 3, 2)), np.empty((4, 0, 3, 2))])
def test_an_empty_stack_has_an_empty_answer(empty):
    b = tr.deficiencies(empty, np.eye(2), "uniform")
    assert b.value.shape == b.verify().lower.shape == b.shape == (np.shape(empty)[:-2] or (0,))
    assert b.value.size == 0 and "shape" in repr(b)


@pytest.mark.parametrize("entry", [np.nan, np.inf, -0.2, 7.0, np.ma.masked])
def test_a_bad_table_is_named(entry):
    F = np.ma.array(stack((3, 4), 3, 2)) if entry is np.ma.masked else stack((3, 4), 3, 2)
    F[2, 1, 0, 1] = entry
    with pytest.raises(ValueError, match=r"targets\[2, 1\]"):
        tr.deficiencies(np.eye(2), F)
    with pytest.raises(ValueError, match=r"sources\[2\]"):
        tr.deficiencies([channels.identity(2), F[0, 0], F[2, 1]], np.eye(2))


def test_other_mistakes_are_named():
    E, two = stack((5,), 4, 3), channels.identity(2)
    symbolic = channels.symmetric(2, sympy.Symbol("t"))
    for arguments, message in [
        ((E, E[:4]), r"sources \(5,\) and targets \(4,\)"),
        ((E, two), "parameters of sources .* 3 and 2"),
        (([two, channels.identity(3)], two), r"sources\[1\]"),
        ((E.mT, E.mT), "swapaxes"),
        ((E, E, [[1, 0, 0]] * 4 + [[1, 1, 0]]), r"prior\[4\] must sum to 1"),
        ((E, E, np.full((5, 2), 0.5)), "prior's last axis"),
        (([symbolic, two], two), r"sources\[0\].*symbol t"),
        (([[two], [two, two]], two), r"sources\[1\] must be a list of 1"),
        (({"a": two}, two), r"list\(sources.values\(\)\)"),
        ((np.empty((2, 0, 2)), two), "empty"),
        ((E, None), "targets must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            tr.deficiencies(*arguments)
    for option in ("tol", "n_jobs", "time_limit", "progress"):
        with pytest.raises(ValueError, match=option):
            tr.deficiencies(E, E, **{option: "no"})
    with pytest.raises(tr.TooLargeError, match="1,000,000,000,000 problems"):
        tr.deficiencies(np.broadcast_to(E[0], (10**6, 10**6, 4, 3)), E[1])


def test_orientation_is_in_doubt_only_if_every_table_allows_both():
    cycle = np.array([[0.7, 0, 0.3], [0.3, 0.7, 0], [0, 0.3, 0.7]])
    with pytest.raises(ValueError, match=r"sources\[1\] sum to 1"):
        tr.deficiencies([np.eye(3), cycle], np.eye(3))
    assert tr.deficiencies([cycle, stack((), 3, 3)], np.eye(3)).value[0] == pytest.approx(0.3)


@pytest.mark.parametrize("n", [3, 30])
def test_bounds_are_valid_when_time_runs_out(n):
    E, F = stack((9,), n, 3), stack((9,), n, 3, seed=1)
    with pytest.warns(tr.AccuracyWarning, match=r"Time ran out.* 9 of 9 .* \[0\]"):
        b = tr.deficiencies(E, F, time_limit=0)
    assert not b.converged.any() and not b[4].converged and "9 not converged" in repr(b)
    for lower, upper in (b[4].verify(), b[4:5].verify()):
        assert lower <= tr.deficiency(E[4], F[4]).value <= upper


def test_an_interrupt_keeps_the_chunks_that_are_done(monkeypatch):
    solve, calls = lp.deficiency.batch.solve, iter([True, False])

    def interrupted(*arrays):
        if next(calls):
            return solve(*arrays)
        raise KeyboardInterrupt

    monkeypatch.setattr(lp.deficiency.batch, "solve", interrupted)
    monkeypatch.setattr(lp.deficiency.batch, "chunk_size", lambda *sizes: 10)
    monkeypatch.setattr("transitions.core._run._INTERRUPTIBLE_AFTER", 0)
    with pytest.warns(tr.AccuracyWarning, match="Interrupted"):
        b = tr.deficiencies(stack((30,), 3, 3), np.eye(3))
    assert b.converged.tolist() == [True] * 10 + [False] * 20
    assert b.value.tolist()[10:] == [None] * 20 and "0.5" not in str(b[10:]) + str(b[10:].value)
    assert np.array(b[:10]) == pytest.approx(b.upper[:10])
    with pytest.raises(ValueError, match="only bounds"):
        np.array(b)
    b.verify()


def test_a_broadcast_is_not_written_out():
    E, F = stack((200, 1), 30, 3), stack((200,), 2, 3, seed=1)
    tracemalloc.start()
    with pytest.warns(tr.AccuracyWarning):
        tr.deficiencies(np.broadcast_to(E, (200, 200, 30, 3)), F, time_limit=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * E.nbytes / 3


@pytest.fixture
def mixed(monkeypatch):
    """Several chunks and one problem for the single solver, with the serial values."""
    monkeypatch.setattr(lp.deficiency.batch, "chunk_size", lambda *sizes: 10)
    arguments = [*stack((40,), 3, 3), stack((), 40, 3)], stack((), 4, 3, seed=1)
    return arguments, tr.deficiencies(*arguments).value


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_other_backends_give_the_serial_result(mixed, backend):
    with joblib.parallel_config(backend=backend):
        b = tr.deficiencies(*mixed[0], n_jobs=2)
    np.testing.assert_allclose(b.verify().upper, mixed[1], atol=1e-8)


@pytest.mark.slow
def test_chunks_run_on_a_dask_cluster(mixed, tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        b = tr.deficiencies(*mixed[0], n_jobs=-1, time_limit=600)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) > 1
    np.testing.assert_allclose(b.verify().upper, mixed[1], atol=1e-8)
