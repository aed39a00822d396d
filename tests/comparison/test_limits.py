"""Time limits, Ctrl-C, forks and refusals, in the solvers that are hardest to stop."""

import itertools
import os
import subprocess
import sys
import threading
from fractions import Fraction

import numpy as np
import pytest

import lp.deficiency
import transitions as tr
from lp.deficiency import Search, exact
from lp.numerics.clock import Clock
from lp.numerics.threads import awaited
from lp.numerics.types import OutOfTime
from transitions.core import Run, _exact, _run

CHANCES = [Fraction(1, 3), Fraction(1, 2), Fraction(5, 7)]


class Countdown(Clock):
    """A clock that runs out when it has been read so many times."""

    def __init__(self, readings):
        super().__init__()
        self.readings = readings

    @property
    def time_left(self):
        self.readings -= 1
        return np.inf if self.readings > 0 else 0.0


@pytest.mark.parametrize("method", ["interior_point", "smoothed", "aggregated", "exchange"])
def test_bounds_are_valid_wherever_time_runs_out(method, random_pair):
    E, F = random_pair(*((12, 10, 60) if method == "exchange" else (400, 12, 4)))
    truth = lp.deficiency.solve(E, F, None)
    for readings in (2, 3, 5, 10, 30, 100):
        search = Search(E, F, None, clock=Countdown(readings))
        lp.deficiency.run(search, method)
        assert search.lower <= truth.upper and truth.lower <= search.upper
        assert search.clock.readings > -10


@pytest.mark.parametrize("k", [2, 3])
def test_exact_bounds_are_valid_wherever_time_runs_out(k):
    E, F = (tr.channels.binomial(n, CHANCES[:k]).fractions for n in (12, 13))
    truth, gaps = lp.deficiency.solve(E, F, None, tol=0), set()
    for readings in (2, 4, 8, 16, 64, 256, 1024):
        search = lp.deficiency.solve(E, F, None, tol=0, clock=Countdown(readings))
        assert search.lower <= truth.lower == truth.upper <= search.upper
        assert isinstance(search.upper, Fraction)
        gaps.add(search.gap)
    assert len(gaps) > 1


def test_work_that_overruns_is_left_behind():
    release = threading.Event()
    with pytest.raises(OutOfTime):
        awaited(release.wait, Clock(0))
    release.set()
    assert awaited(lambda: 7, Clock()) == 7


def test_ctrl_c_is_heard_while_highs_runs(monkeypatch, random_pair, certified):
    def press(self, steps=0, gap=None):
        if gap is None:  # Only the waiting thread ticks so.
            raise KeyboardInterrupt

    monkeypatch.setattr(Run, "tick", press)
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", 0)
    before = set(threading.enumerate())
    with pytest.warns(tr.AccuracyWarning, match="Interrupted"):
        d = tr.deficiency(*random_pair(150, 150, 10), method="highs")
    assert certified(d, gap=1) and d.method == "trivial"
    for thread in set(threading.enumerate()) - before:
        thread.join()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_highs_works_after_a_fork():
    code = """import multiprocessing, numpy as np, transitions as tr
from lp.numerics import highs
rng = np.random.default_rng(0)
E, F = (rng.dirichlet(np.ones(8), 5).T for _ in "EF")
def work(_):
    d = tr.restricted_deficiency(E, F, n_actions=2)
    return d.method, round(d.value, 7), round(tr.deficiency(E, F, method="highs").value, 7)
highs.load(np.ones(1), np.ones((1, 1)), (1, 2), threads=4).run()
here = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work, [0]).get(100) == here and here[0] == "mixed_integer"
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("HIGHS", {"nonsense": 1}, "nonsense"),
        ("CLARABEL", {"nonsense": 1}, "unrecognized solver setting"),
        ("SCS", {"max_iters": -1}, "max_iters"),
        ("SCIPY", {"scipy_options": {"method": "nonsense"}}, "nonsense"),
        ("HIGHS", ["verbose"], "dict"),
    ],
)
@pytest.mark.parametrize("limit", [None, 100])
def test_refused_solver_options_are_named(solver, options, message, limit, random_pair):
    with pytest.raises(ValueError, match=f"solver_options.*{message}"):
        tr.deficiency(
            *random_pair(3, 4, 3),
            method="cvxpy",
            solver=solver,
            solver_options=options,
            time_limit=limit,
        )


@pytest.mark.parametrize("solver", ["CLARABEL", "HIGHS", "OSQP", "SCIPY", "SCS"])
def test_every_solver_takes_a_time_limit(solver, random_pair, plain_program):
    pair, options = random_pair(3, 4, 3), {"verbose": False}
    d = tr.deficiency(
        *pair, method="cvxpy", solver=solver, solver_options=options, tol=1e-3, time_limit=100
    )
    assert d.value == pytest.approx(plain_program(*pair), abs=1e-3)


def test_a_solver_that_stops_early_leaves_valid_bounds(random_pair, certified):
    with pytest.warns(tr.AccuracyWarning, match="no closer"):
        d = tr.deficiency(
            *random_pair(9, 9, 4), method="cvxpy", solver="SCS", solver_options={"max_iters": 2}
        )
    certified(d, gap=1)


def test_exact_problems_are_refused_before_any_fraction_is_made(monkeypatch):
    counts = np.random.default_rng(0).integers(1, 100, (300_000, 3))
    many, few = (tr.Transition.from_counts(x, inputs_on="columns") for x in (counts, counts[:5]))
    pairs = [(many, few), [tr.channels.binomial(n, CHANCES) for n in (2000, 2001)]]
    monkeypatch.setattr(_exact.Deferred, "get", None)
    for pair, call in itertools.product(pairs, [tr.deficiency, tr.dominates, tr.le_cam_distance]):
        with pytest.raises(tr.TooLargeError, match="floating point"):
            call(*pair, exact=True)


@pytest.mark.slow
def test_highs_works_in_a_thread_that_outlives_the_main_one():
    code = """import threading, numpy as np, transitions as tr
E, F = (np.random.default_rng(n).dirichlet(np.ones(n), 15).T for n in (40, 41))
def work():
    threading.main_thread().join()
    print(*(round(tr.deficiency(E, F, method=x).value, 7) for x in ("highs", "interior_point")))
threading.Thread(target=work).start()
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    first, second = ended.stdout.split() or pytest.fail(ended.stderr)
    assert first == second


def test_a_rounded_solution_is_cut_down_to_the_size_of_a_vertex():
    E, F = (tr.channels.binomial(n, CHANCES).fractions for n in (40, 41))
    search, rows = Search(E, F, None, tol=0), len(E) + F.size + 3
    blurred = np.random.default_rng(0).random((42, 41)) / 1000 + np.eye(42, 41)
    exact._offer_rounded(search, blurred.ravel(), np.zeros(rows))  # as when time runs out
    assert search.upper < 0.2 and len(search.garbling.values) <= rows + len(E)
