"""Deadlines, progress bars and Ctrl-C."""

import io
import os
import pickle
import subprocess
import sys

import joblib
import pytest

import transitions as tr
from lp.deficiency import Search
from lp.numerics.clock import Clock
from transitions.core import Run, _run

PAIR = tr.channels.binomial(3, [0.1, 0.4, 0.8]), tr.channels.binomial(5, [0.1, 0.4, 0.8])


class Terminal(io.StringIO):
    def isatty(self):
        return True


def written(monkeypatch, stream, outer=True, inner=True):
    monkeypatch.setattr(_run, "_SHOWN_AFTER", 0)
    monkeypatch.setattr(sys, "stderr", stream)
    with Run("outer", None, outer), Run("inner", None, inner) as run:
        run.tick(gap=0.00123)
        if run._bar is not None:
            run._bar.refresh()
    return "" if stream is None else stream.getvalue()


def test_a_terminal_shows_the_gap(monkeypatch):
    assert "gap 1.2e-03" in written(monkeypatch, Terminal())


def test_logs_are_quiet_and_so_is_a_run_inside_a_quiet_one(monkeypatch):
    assert not written(monkeypatch, io.StringIO())
    assert not written(monkeypatch, None)
    assert not written(monkeypatch, Terminal(), inner=False)
    assert not written(monkeypatch, Terminal(), outer=False)


def test_tqdms_own_switch_and_a_narrow_encoding():
    code = """import transitions as tr
from transitions.core import _run
_run._SHOWN_AFTER, _run._is_watched = 0, lambda: True
T = tr.channels.symmetric(["α", "β", "猫"], 0.1)
print(T, tr.Loss.zero_one(T.inputs), tr.deficiency(T, T), tr.compare({"α": T, "β": T @ T}))"""
    settings = os.environ | {"TQDM_DISABLE": "1", "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"input -> output" in done.stdout


def test_a_share_ends_with_its_parent_and_a_copy_knows_the_deadline():
    clock = Clock(1000)
    half = clock.share(0.5)
    assert 400 < pickle.loads(pickle.dumps(half)).time_left <= 501
    clock.stop()
    assert half.time_left == 0 and Clock().share(0.5).time_left == float("inf")


def test_work_without_a_partial_answer():
    assert not list(Run("work", 0, False).each(range(3)))
    with pytest.raises(TimeoutError, match="time_limit"):
        list(Run("work", 0, False).each(range(3), whole=True))


def test_the_multiprocessing_backend():
    with joblib.parallel_config(backend="multiprocessing"):
        assert list(Run("work", None, False).map(pow, [(2, 3), (3, 2)], 2)) == [8, 9]


def test_ctrl_c_stops_both_directions(monkeypatch):
    calls = []

    def interrupt(*_):
        calls.append(1)
        raise KeyboardInterrupt

    truth = tr.le_cam_distance(*PAIR).value
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", 0)
    monkeypatch.setattr(Search, "offer_garbling", interrupt)
    with pytest.warns(tr.AccuracyWarning, match="Interrupted"):
        distance = tr.le_cam_distance(*PAIR)
    assert len(calls) == 1 and not distance.converged
    assert distance.verify().lower - 1e-8 <= truth <= distance.upper


def test_an_order_that_time_cuts_short_is_undecided():
    with pytest.warns(tr.AccuracyWarning, match="time_limit"):
        assert tr.dominates(*PAIR[::-1], time_limit=0) is None
    with pytest.warns(tr.AccuracyWarning):
        c = tr.compare(dict(zip("ab", PAIR, strict=True)), time_limit=0)
    assert c.relation("a", "b") == "undecided" and not c.incomparable and "Undecided" in repr(c)


@pytest.mark.parametrize("option", [{"progress": "no"}, {"time_limit": "1"}, {"exact": "no"}])
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        tr.dominates(*PAIR, **option)
