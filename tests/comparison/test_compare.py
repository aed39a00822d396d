"""Many experiments at once."""

import pickle
import sys
import types
from fractions import Fraction

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import transitions as tr
from transitions import channels

ERASED = channels.erasure(2, Fraction(1, 2))
FAMILY = {
    "noisier": channels.symmetric(2, Fraction(3, 10)),
    "erased": ERASED,
    "perfect": channels.identity(2),
    "flipped": channels.symmetric(2, Fraction(1, 10)),
    "mirrored": channels.symmetric(2, Fraction(9, 10)),
}


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("prior", [None, "uniform", [1, 0]])
def test_blackwell_order_does_not_depend_on_the_prior(prior, exact):
    c = pickle.loads(pickle.dumps(tr.compare(FAMILY, prior, exact=exact)))
    assert c.classes == (("noisier",), ("erased",), ("perfect",), ("flipped", "mirrored"))
    assert set(c.hasse) == {
        ("perfect", "erased"),
        ("perfect", "flipped"),
        ("erased", "noisier"),
        ("flipped", "noisier"),
    }
    assert list(c.incomparable) == [("erased", "flipped"), ("erased", "mirrored")]
    for (a, b), witnesses in c.incomparable.items():
        for d, (worse, better) in zip(witnesses, [(a, b), (b, a)], strict=True):
            risks = [tr.bayes_risk(FAMILY[x], d.witness, d.prior) for x in (worse, better)]
            assert risks[0] > risks[1] + 1e-8
    relations = [c.relation("flipped", other) for other in ("noisier", "perfect", "mirrored")]
    assert relations == ["dominates", "dominated", "equivalent"]
    assert "flipped = mirrored" in repr(c)


def test_the_row_simulates_the_column():
    c = tr.compare(FAMILY, exact=True)
    assert c.deficiencies.loc["erased", "flipped"] == Fraction(3, 20)
    assert c.deficiencies.loc["flipped", "erased"] == Fraction(1, 20)
    assert c.to_identity.astype(float).tolist() == [0.3, 0.25, 0, 0.1, 0.1]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="dict"):
        tr.compare([ERASED, ERASED])
    with pytest.raises(ValueError, match="n_jobs"):
        tr.compare(FAMILY, n_jobs="all")
    with pytest.raises(ValueError, match="'three'"):
        tr.compare({"two": ERASED, "three": channels.identity(3)})
    with pytest.raises(ValueError, match="no experiment 'b'"):
        tr.compare({"a": ERASED}).relation("a", "b")


@pytest.mark.slow
def test_a_dask_cluster_gives_the_serial_result(random_pair, tmp_path):
    tables = {f"t{i}": random_pair(4 + 9 * i, 1, 5, seed=i)[0] for i in range(4)}
    serial = tr.compare(tables)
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
        remote = tr.compare(tables, n_jobs=-1)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2 and sum(executed.values()) > 0
    pd.testing.assert_frame_equal(remote.deficiencies, serial.deficiencies, atol=1e-8, rtol=0)
    assert remote.hasse == serial.hasse


@pytest.mark.parametrize("prior", [None, "uniform", [0, 0.5, 0.5]])
def test_many_small_tables_are_solved_together_with_the_same_answers(
    prior, random_pair, monkeypatch
):
    tables = {f"t{i}": tr.Transition(random_pair(3, 1, 3, seed=i)[0]) for i in range(2)}
    tables |= {f"noise {i}": channels.symmetric(3, i / 15) for i in range(8)}
    tables["large"] = random_pair(90, 1, 3)[0]
    together = tr.compare(tables, prior)
    monkeypatch.setattr("transitions.comparison._compare._MANY", np.inf)
    apart = tr.compare(tables, prior)
    assert together.results["t0", "t1"].method == "batch" != apart.results["t0", "t1"].method
    assert list(together.results) == list(apart.results)
    np.testing.assert_allclose(together.deficiencies, apart.deficiencies, atol=1e-8)
    np.testing.assert_allclose(together.to_identity, apart.to_identity, atol=1e-8)
    pd.testing.assert_frame_equal(together.dominance, apart.dominance)
    assert list(together.incomparable) == list(apart.incomparable)
    assert all(d.verify().lower > 1e-8 for pair in together.incomparable.values() for d in pair)


@pytest.mark.parametrize(("prior", "again"), [(None, 0), ("uniform", 9)])
def test_only_unsettled_pairs_go_to_the_workers_again(prior, again, monkeypatch):
    sent, delayed = [], joblib.delayed
    monkeypatch.setattr(joblib, "delayed", lambda f: sent.append(f.__name__) or delayed(f))
    c = tr.compare(FAMILY, prior)
    assert c.dominance.to_numpy().sum() - len(FAMILY) == 9
    assert (sent.count("solve"), sent.count("decide")) == (25, again)


def test_weaker_orders_are_asked_only_where_blackwell_fails(monkeypatch):
    asked = []

    def strongest(source, target, clock):
        asked.append(source)
        return "less noisy" if source == ERASED else "none"

    monkeypatch.setitem(
        sys.modules, "transitions.orders.strongest", types.SimpleNamespace(strongest=strongest)
    )
    tables = {name: FAMILY[name] for name in ("erased", "flipped", "noisier")}
    assert tr.compare(tables).orders is None and not asked
    c = tr.compare(tables, orders=True)
    assert c.orders.loc["erased"].tolist() == ["Blackwell", "less noisy", "Blackwell"]
    assert c.orders["erased"].tolist() == ["Blackwell", "none", "none"]
    assert len(asked) == 4 and "less noisy" in repr(c) and "less noisy" in c._repr_html_()
    with pytest.warns(tr.AccuracyWarning):
        late = tr.compare(tables, orders=True, time_limit=0)
    assert late.orders.loc["flipped", "noisier"] == "undecided"
    with pytest.raises(ValueError, match="orders"):
        tr.compare(tables, orders="no")


def test_bounds_that_are_apart_are_shown_as_bounds(random_pair):
    source, target = random_pair(30, 20, 6)
    with pytest.warns(tr.AccuracyWarning):
        c = tr.compare({"a": source, "b": target}, time_limit=0)
    d = c.results["a", "b"]
    assert d.lower == 0 < d.value
    cells = [text.get_text() for text in tr.plot.pairwise(c).texts]
    assert cells[1].startswith("≤") and float(cells[1][2:]) >= d.upper
    for view in (repr(c), c._repr_html_()):
        assert cells[1] in view and f"{d.value:.3f}"[:4] not in view.replace("≤ 0.", "")


@pytest.mark.slow
def test_close_models_are_not_equivalent():
    ends = (0, 0.003)
    c = tr.compare({"events": tr.models.poisson(1000, ends), "n": tr.models.binomial(1000, ends)})
    assert c.relation("events", "n") != "equivalent" and len(c.classes) == 2
    cells = [text.get_text() for text in tr.plot.pairwise(c).texts]
    for pair, truth in ((("events", "n"), 0.000339), (("n", "events"), 0.0000398)):
        d = c.results[pair]
        assert d.lower <= truth * 1.01 and truth * 0.99 <= d.upper
        assert f"{d.value:.6g}" not in repr(c) + c._repr_html_() + " ".join(cells)


def test_more_tosses_dominate_however_small_the_gap():
    c = tr.compare({n: channels.binomial(n, [0.1, 0.9]) for n in (100, 1000)})
    assert c.relation(100, 1000) == "dominated"
