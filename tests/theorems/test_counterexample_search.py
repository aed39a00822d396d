import functools
import math
import operator
import pickle
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, configuration
from hypothesis import strategies as st

import transitions as tr
from transitions.theorems import find_counterexample, strategies

search = functools.partial(find_counterexample, rng=0, time_limit=None)


def delta(E, F):
    return tr.deficiency(E, F).value


def symmetric(E, F):
    return delta(E, F) == delta(F, E)


def assert_small(found, denominator=4):
    for table in found.counterexample.values():
        assert max(table.shape) <= 3
        assert max(entry.denominator for entry in table.fractions.flat) <= denominator


def test_deficiency_is_not_symmetric():
    found = search(symmetric)
    assert found.exact and found.finished and not found.holds
    assert_small(found)
    E, F = found.counterexample.values()
    assert {tr.deficiency(*pair, exact=True).value for pair in [(E, F), (F, E)]} == {0, 0.5}
    assert "delta(E, F) == delta(F, E): False, with " in repr(found)


def test_blackwell_order_is_not_total():
    found = search(lambda E, F: tr.dominates(E, F) or tr.dominates(F, E))
    assert found.exact
    assert_small(found)
    E, F = found.counterexample.values()
    assert min(delta(E, F), delta(F, E)) > 0.01


def test_more_information_does_not_mean_lower_risk():
    def claim(E, F):
        loss = tr.Loss.zero_one(E.shape[1])
        assume(tr.mutual_information(E) > tr.mutual_information(F))
        return tr.bayes_risk(E, loss) <= tr.bayes_risk(F, loss)

    found = search(claim)
    assert not found.exact  # Logarithms are not rational.
    assert_small(found, denominator=27)
    E, F = found.counterexample.values()
    loss = tr.Loss.zero_one(E.shape[1])
    assert tr.mutual_information(E) > tr.mutual_information(F) + 1e-4
    assert tr.bayes_risk(E, loss, exact=True) > tr.bayes_risk(F, loss, exact=True)


@pytest.mark.slow
def test_nothing_against_the_triangle_inequality():
    found = search(lambda E, F, H: delta(E, H) <= delta(E, F) + delta(F, H), cases=150)
    assert found.holds and found.cases > 120 and not found.undecided
    assert repr(found).startswith(f"No counterexample in {found.cases} cases")


def doubled(E):
    """Half of each row, twice: an equivalent experiment."""
    return tr.mixture([E, E], [Fraction(1, 3), Fraction(2, 3)], revealed=True)


@pytest.mark.parametrize(
    "claim",
    [
        lambda E, L: tr.bayes_risk(E, L) == tr.bayes_risk(doubled(E), L),
        lambda E: bool(((E.matrix / 10 + E.matrix / 5) == 0.3 * E.matrix).all()),
        lambda E: tr.contraction(E) == tr.contraction(doubled(E)),
        lambda E, F: float(tr.deficiency(E, F)) >= float(tr.deficiency(doubled(E), F)),
    ],
)
def test_rationals_dismiss_rounding(claim):
    found = search(claim, cases=30)
    assert found.holds and found.rounding and not found.undecided


def information_gap(E):
    return tr.mutual_information(E) - tr.mutual_information(doubled(E))


def is_zero(value):
    return value == 0


class Lossless:
    def __call__(self, E):
        return self.is_at_most(information_gap(E), 0)

    def is_at_most(self, a, b):
        return a <= b


@pytest.mark.parametrize(
    "claim",
    [
        lambda E: information_gap(E) == 0,
        lambda E: not information_gap(E) > 0,
        lambda E: 0 <= information_gap(E) <= 0,
        lambda E: is_zero(information_gap(E)),
        lambda E: functools.cache(is_zero)(information_gap(E)),
        lambda E: all(is_zero(gap) for gap in [0.0, information_gap(E)]),
        lambda E: all(map(is_zero, [information_gap(E)])),
        lambda E: math.isclose(information_gap(E), 0),
        lambda E: np.array_equal([information_gap(E)], [0]),
        lambda E: operator.le(information_gap(E), 0),
        lambda E: (information_gap(E), 1) == (0, 1),
        lambda E: (np.array([information_gap(E), -1]) <= 0).all(),
        lambda E: information_gap(E) <= 0 or tr.contraction(E) > 2,  # a premise true by rounding
        lambda E: math.nan <= tr.contraction(E),
        functools.partial(lambda E, test: test(information_gap(E)), test=is_zero),
        Lossless(),
    ],
)
def test_a_close_call_in_floats_is_no_counterexample(claim):
    found = search(claim, cases=15)
    assert found.holds and found.undecided
    assert "too close to call" in repr(found)


def test_without_confirmation_rounding_gets_through_and_is_labelled():
    found = search(lambda E: information_gap(E) == 0, confirm=False)
    assert not found.holds and repr(found).startswith("Possible counterexample")


def test_a_claim_without_source_is_searched_only_on_request():
    claim = eval("lambda E: E.matrix[0, 0] < 1")
    with pytest.raises(ValueError, match="confirm=False"):
        search(claim)
    found = search(claim, confirm=False)
    assert found.counterexample["E"].matrix[0, 0] == 1 and not (found.confirmed or found.exact)


def test_a_close_call_that_does_not_matter_hides_nothing():
    found = search(lambda E: information_gap(E) <= 0 and tr.mutual_information(E) < 0.5)
    assert tr.mutual_information(found.counterexample["E"]) > 0.5 and not found.exact


def test_claims_on_entropies_and_contraction():
    assert search(lambda E: tr.bayes_risk(E, "brier") <= tr.bayes_risk(E, "zero_one")).exact
    assert search(lambda E: tr.contraction(E, divergence="kl") <= tr.contraction(E), cases=30).holds
    assert not search(lambda E: tr.contraction(E, divergence="kl") == tr.contraction(E)).holds


def test_rationals_confirm_a_tie_and_a_tiny_margin():
    assert search(lambda E: tr.bayes_risk(E, tr.Loss.zero_one(E.shape[1])) < 1 / 2).exact
    assert search(lambda E: tr.contraction(E) <= 1 - 1e-12).exact


@pytest.mark.parametrize(
    "claim",
    [
        lambda E: np.linalg.matrix_rank(E) == 1,
        lambda E: np.allclose(E, E.matrix[:, :1]),
        lambda E: max([E.replicate(0), E], key=tr.mutual_information) is not E,
        lambda E: np.exp(E.matrix).max() < 2,
        lambda E: bool(
            tr.labels.immunity(
                tr.Loss.zero_one(2), E.restrict([0, 1]), reconstruction=np.ones((2, E.shape[0]))
            )
        ),
        lambda E: Fraction(tr.mutual_information(E)) < Fraction(1, 2),
    ],
)
def test_floats_are_never_called_exact(claim):
    found = search(claim)
    assert not found.holds and not found.exact


def test_two_lambdas_on_a_line_and_a_closure():
    limit = 0.5
    low, high = (lambda E: tr.contraction(E) < limit), (lambda E: tr.contraction(E) > limit)
    assert search(low).comparisons[0].startswith("tr.contraction(E) < limit")
    assert search(high).comparisons[0].startswith("tr.contraction(E) > limit")


def test_fixed_arguments_strategies_defaults_and_max_size():
    mine = tr.channels.symmetric(5, 0.3)

    def claim(E, F, n, prior, scale=2):
        return scale * tr.bayes_risk(E, 1 - np.eye(5), prior) >= n * 1e-3 * F.shape[0]

    found = search(claim, E=mine, n=st.integers(0, 10**4))
    assert found.counterexample["E"] is mine and list(found.counterexample) == [
        "E",
        "F",
        "n",
        "prior",
    ]
    assert found.counterexample["F"].shape == (2, 5)
    assert search(lambda E: E.shape[0] < 5, cases=30).holds
    assert search(lambda E: E.shape[0] < 5, max_size=6).counterexample["E"].shape == (5, 2)


def test_repeated_cases_count_once():
    assert search(lambda prior: True, prior=strategies.priors(size=1)).cases == 1


def test_a_seed_repeats_the_search_and_global_state_is_left_alone():
    state, home = random.getstate(), configuration.storage_directory("x")
    first, second = (search(lambda E: E.matrix.min() < 0.3) for _ in range(2))
    assert (first.cases, first.counterexample) == (second.cases, second.counterexample)
    after = configuration.storage_directory("x")
    assert random.getstate() == state and getattr(home, "path", home) == getattr(
        after, "path", after
    )


def test_time_limit():
    found = search(lambda E: True, time_limit=0)
    assert not found.finished and found.cases == 1 and "time ran out" in repr(found)


def test_an_error_in_the_claim_comes_with_its_case():
    with pytest.raises(ZeroDivisionError) as caught:
        search(lambda E: 1 / tr.contraction(E) > 0)
    assert "E =" in "".join(caught.value.__notes__)


def flaky(E, calls=[]):  # noqa: B006
    calls.append(E)
    return len(calls) % 2 == 0


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("E == F", {}, "must be a function"),
        (lambda: True, {}, "no argument to search over"),
        (lambda *E: True, {}, "by name"),
        (lambda E: True, {"F": strategies.priors()}, "no argument 'F'"),
        (lambda E: None, {}, "must return True or False"),
        (lambda E: E.matrix >= 0, {}, r"\.all\(\)"),
        (lambda E: tr.deficiency(E, E) == tr.deficiency(E, E), {}, r"Compare their \.value"),
        (lambda E: assume(False), {"cases": 2}, "No case met the premises"),
        (lambda E: True, {"max_size": 1000}, "max_size"),
        (lambda E: True, {"tol": -1}, "tol"),
        (flaky, {}, "false, and then true"),
    ],
)
def test_bad_input(claim, options, message):
    with pytest.raises(ValueError, match=message):
        search(claim, **options)


def test_views_and_pickling():
    mine = tr.Transition([[1, 0], [0, 1]], inputs=["<b>x</b>", "y"])
    found = search(lambda E, pair: tr.contraction(E) < 1, E=mine, pair=strategies.garbled_pairs())
    page = pickle.loads(pickle.dumps(found))._repr_html_()
    assert "<b>" not in page and "tr.contraction(E) &lt; 1" in page and "pair[1]" in page
    with pytest.raises(TypeError, match="holds"):
        bool(found)


@pytest.mark.slow
def test_it_needs_no_pytest_and_leaves_no_files(tmp_path):
    script = """
import sys, transitions as tr
found = tr.theorems.find_counterexample(lambda E, F: tr.dominates(E, F))
print(found.exact, "pytest" in sys.modules)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout == "True False\n", run.stderr
    assert not list(tmp_path.iterdir())
