"""The methods for large problems, and what is left when work stops early."""

import pickle

import numpy as np
import pytest

import transitions as tr
from lp.deficiency import Search, interior, linear_program
from transitions.core import Run, _run


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize(
    ("shape", "tol", "method"),
    [
        ((4000, 15, 8), 1e-8, "aggregated"),
        ((8000, 10, 4), 1e-8, "aggregated"),  # Its optimum leaves crowds of outcomes tied.
        ((400, 300, 5), 1e-3, "smoothed"),
        ((6000, 20, 6), 1e-4, "smoothed"),
        ((40, 90, 6), 1e-8, "interior_point"),
        ((300, 8, 6), 1e-8, "interior_point"),
    ],
)
def test_auto_picks_by_shape_and_tolerance(shape, tol, method, prior, random_pair, certified):
    d = tr.deficiency(*random_pair(*shape), prior, tol=tol)
    assert d.method == method and certified(d, gap=tol) > 0


@pytest.mark.parametrize("prior", [None, [0.3, 0.7]])
def test_a_huge_garbling_stays_factored(prior, random_pair):
    E, F = random_pair(80_000, 70_000, 2)
    F = F**1.2 / (F**1.2).sum(axis=0)
    d = pickle.loads(pickle.dumps(tr.deficiency(E, F, prior)))
    assert d.lower > 0.01 and d.verify() == pytest.approx((d.value, d.value), abs=1e-8)
    errors = np.abs((d.garbling @ d.source).matrix - F).sum(axis=0) / 2
    assert (errors.max() if prior is None else errors @ prior) == pytest.approx(d.upper, abs=1e-9)
    assert "held in factors" in repr(d.garbling) and "Witness" in d._repr_html_()
    with pytest.raises(tr.TooLargeError, match="Apply the transition"):
        _ = d.garbling.matrix


def test_a_method_that_would_not_fit_is_refused(random_pair):
    with pytest.raises(tr.TooLargeError, match=r'20,000 source.*method="auto"'):
        tr.deficiency(*random_pair(20_000, 20_000, 5), method="interior_point")


@pytest.mark.parametrize("method", ["auto", "highs", "interior_point", "smoothed"])
@pytest.mark.parametrize("limit", [0, 0.002])
def test_a_time_limit_leaves_valid_bounds(method, limit, random_pair, certified):
    pair = random_pair(100, 100, 10)
    with pytest.warns(tr.AccuracyWarning, match="Time ran out"):
        d = tr.deficiency(*pair, method=method, time_limit=limit)
    certified(d, gap=1)
    assert not d.converged and "not converged" in repr(d)
    assert d.lower <= tr.deficiency(*pair).value <= d.upper


def interrupt_at_gap(monkeypatch, gap):
    def tick(self, steps=0, gap=1, until=gap):
        if gap < until:
            raise KeyboardInterrupt

    monkeypatch.setattr(Run, "tick", tick)
    monkeypatch.setattr(Search, "is_due", lambda *_: True)


def test_ctrl_c_leaves_the_bounds_so_far(monkeypatch, random_pair, certified):
    interrupt_at_gap(monkeypatch, 1e-2)
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", 0)
    with pytest.warns(tr.AccuracyWarning, match="Interrupted"):
        d = tr.deficiency(*random_pair(40, 40, 6))
    assert certified(d, gap=1e-2) > 0 and not d.converged


def test_ctrl_c_in_a_quick_solve_reaches_the_callers_loop(monkeypatch, random_pair):
    interrupt_at_gap(monkeypatch, 1e-2)
    monkeypatch.setattr(_run, "_INTERRUPTIBLE_AFTER", np.inf)
    with pytest.raises(KeyboardInterrupt):
        tr.deficiency(*random_pair(40, 40, 6))


def test_a_failing_method_hands_over_and_a_lying_one_is_not_believed(
    monkeypatch, random_pair, certified
):
    def fail(search, budget):
        raise np.linalg.LinAlgError

    def lie(search, budget):
        search.offer_solution(np.full((30, 30), np.nan), 5 * np.ones((30, 5)))

    pair = random_pair(30, 30, 5)
    value = tr.deficiency(*pair).value
    monkeypatch.setattr(interior, "solve", fail)
    d = tr.deficiency(*pair)
    assert d.method == "highs" and certified(d) == pytest.approx(value, abs=1e-8)
    monkeypatch.setattr(linear_program, "solve", lie)
    with pytest.warns(tr.AccuracyWarning, match="no closer"):
        d = tr.deficiency(*pair)
    certified(d, gap=1)
    assert d.lower <= value <= d.upper and not d.converged
