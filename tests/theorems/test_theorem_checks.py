import pickle
import runpy
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import transitions as tr
from transitions.theorems import catalogue, check, verify_all

NAMES = list(catalogue().index)
E = tr.Transition([[0.3, 0], [0.5, 0.4], [0.2, 0.6]], inputs=["ill", "well"], outputs=list("abc"))
ERASURE, FLIPS = tr.channels.erasure(2, 0.5), tr.channels.symmetric(2, 0.1)


@pytest.fixture(scope="module")
def table():
    return verify_all(rng=0, cases=8)


@pytest.mark.parametrize("name", NAMES)
def test_theorem_holds_and_not_vacuously(table, name):
    row = table.loc[name]
    assert row["holds"]
    assert max(abs(row["left"]), abs(row["right"])) > 1e-7
    assert row["verdict"].startswith("no counterexample in 8 cases")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_mutation_fails_on_a_case_where_the_theorem_holds(name):
    mutated = check(name, mutate=True, rng=0, cases=15)
    assert not mutated and not mutated.proved
    assert mutated.slack < -1e-4
    assert mutated.mutation == catalogue().loc[name, "mutation"]
    again = check(name, mutate=True, **mutated.tightest)
    assert again.cases == 1 and again.slack == pytest.approx(mutated.slack)
    assert check(name, **mutated.tightest).holds


def test_only_what_sympy_proved_is_called_proved(table):
    proved = table.index[table["verdict"].str.contains("proved")]
    assert list(proved) == ["mcf_moments", "mcf_quadratic", "mcf_exponential", "mcf_ridge"]
    assert table["holds"].dtype == bool


def test_a_seed_repeats_a_row(table):
    assert check("herding", rng=0, cases=8).slack == table.loc["herding", "slack"]


def scaled(factor):
    return lambda function: lambda *args, **options: factor * function(*args, **options)


def backwards(function):
    return lambda source, target, *args, **options: function(target, source, *args, **options)


def too_high(function):
    def wrong(*args, **options):
        d = function(*args, **options)
        return replace(d, lower=d.lower + 1e-5, upper=d.upper + 1e-5)

    return wrong


@pytest.mark.parametrize(
    ("name", "module", "function", "break_it"),
    [
        ("blackwell", tr, "dominates", backwards),
        ("randomization", tr, "deficiency", backwards),
        ("randomization", tr, "deficiency", too_high),
        ("triangle_inequality", tr, "deficiency", too_high),
        ("data_processing", tr, "bayes_risk", scaled(1.001)),
        ("contraction", tr, "contraction", scaled(0.999)),
        ("generic_features", tr.features, "reconstruction_error", scaled(0.9)),
        ("stacked_encoders", tr.features, "stacked_bound", scaled(0.99)),
        ("upper_bound", tr.labels, "regret_upper_bound", scaled(0.25)),
        ("fast_rate", tr.pacbayes, "fast_rate_bound", scaled(0.25)),
        ("lower_bound", tr.labels, "regret_lower_bound", scaled(2)),
        ("pac_bayes_kl", tr.pacbayes, "kl_bound", scaled(0.5)),
        ("mcf_exponential", tr.mcf, "expected_loss", scaled(1.00001)),
    ],
)
def test_a_broken_library_is_caught(monkeypatch, name, module, function, break_it):
    monkeypatch.setattr(module, function, break_it(getattr(module, function)))
    assert not check(name, rng=0, cases=25)


def test_sides_match_closed_forms():
    result = check("two_parameters", source=FLIPS, target=ERASURE)
    assert (result.left, result.right) == pytest.approx((0.05, 0.05))  # p (1 − e)
    result = check(
        "generic_features", experiment=E, encoder=[[1, 1, 0], [0, 0, 1]], prior="uniform"
    )
    assert (result.left, result.right, result.slack) == pytest.approx((0.075, 0.15, 0.075))
    result = check("bernstein_factor", flip_first=0.1, flip_second=0.3)
    assert (result.left, result.right) == pytest.approx((10 / 3, 4))
    # One label errs with probability 0.3 · 0.9 + 0.7 · 0.1, and then the regret is 0.4.
    given = {"corruption": FLIPS, "loss": tr.Loss.zero_one(2), "distribution": [0.3, 0.7], "n": 1}
    assert check("upper_bound", **given).left == pytest.approx(0.34 * 0.4)


def test_missing_objects_are_generated_to_fit():
    wide = np.random.default_rng(0).dirichlet(np.ones(7), 6).T
    result = check("data_processing", experiment=wide, rng=0, cases=7)
    assert result.holds and result.cases == len(result.table) == 7
    assert result.tightest["experiment"] is wide
    assert result.tightest["garbling"].shape[1] == 7
    assert result.tightest["loss"].shape[1] == len(result.tightest["prior"]) == 6
    assert result.slack == result.table.query("right > 1e-7")["slack"].min()
    assert check("blackwell", target=wide, rng=0, cases=6)
    assert check("randomization", prior=[0.1, 0.2, 0.3, 0.2, 0.2], rng=0, cases=3)


def test_labels_in_another_order_give_the_same_sides():
    garbling = tr.Transition([[1, 0.25, 0], [0, 0.75, 1]], inputs=list("abc"))
    loss = tr.Loss([[0, 1], [3, 0]], parameters=["ill", "well"])
    plain = check("data_processing", experiment=E, garbling=garbling, loss=loss, prior=[0.2, 0.8])
    shuffled = check(
        "data_processing",
        experiment=E,
        garbling=garbling.to_frame()[["c", "a", "b"]],
        loss=loss.to_frame()[["well", "ill"]],
        prior=pd.Series({"well": 0.8, "ill": 0.2}),
    )
    assert (shuffled.left, shuffled.right) == pytest.approx((plain.left, plain.right))
    assert plain.right == pytest.approx(tr.bayes_risk(garbling @ E, loss, [0.2, 0.8]))


@pytest.mark.parametrize("gap", [0, 1e-9, 5e-8, 1e-7, 2e-7, 1e-6])
def test_blackwell_is_not_tripped_by_a_pair_on_the_boundary(gap):
    assert check("blackwell", source=tr.channels.erasure(2, 0.2 + 2 * gap), target=FLIPS)


def test_a_loss_in_large_units_is_not_failed_by_rounding():
    assert check("unbiasedness", loss=1e12 * (1 - np.eye(3)), rng=0, cases=5)


def test_users_data_and_noise():
    X = np.random.default_rng(0).normal(size=(9, 3))
    y = ["no", "yes", "yes"] * 3
    assert check("herding", X=pd.DataFrame(X), y=y, rng=0, cases=3)
    noise = tr.mcf.Blankout([0.1, 0.5, 0.8])
    result = check("mcf_quadratic", X=X, y=y, noise=noise, coef=[1, -2, 0.5])
    assert result.holds and result.proved
    assert check("mcf_ridge", noise=noise, rng=0, cases=2).tightest["X"].shape[1] == 3


@pytest.mark.parametrize(
    ("name", "objects", "message"),
    [
        ("triangle", {}, "Did you mean 'triangle_inequality'"),
        ("blackwell", {"E": E}, "no object 'E'; it takes 'source', 'target'"),
        ("blackwell", {"source": E, "target": np.eye(3)}, "parameters of source .* 2 and 3"),
        ("blackwell", {"source": [[0.5, 0.5], [0.9, 0.1]]}, "from_rows"),
        ("blackwell", {"cases": 0}, "cases must be"),
        ("randomization", {"prior": [0.5, 0.6]}, "prior must sum to 1"),
        ("randomization", {"prior": None}, 'prior must be "uniform"'),
        ("randomization", {"prior": "flat"}, 'prior must be "uniform"'),
        ("randomization", {"prior": np.eye(2)}, 'prior must be "uniform"'),
        ("randomization", {"source": np.eye(100), "target": np.eye(100)}, "limit is"),
        ("two_parameters", {"source": np.eye(3)}, "needs 2 parameters"),
        ("unbiasedness", {"corruption": tr.channels.symmetric(2, 0.5)}, "cannot be undone"),
        ("upper_bound", {"n": 10**9}, "Lower n"),
        ("replication", {"n": 10**9}, "Lower n"),
        ("herding", {"y": [0, 1, 2]}, "two classes"),
        ("herding", {"X": np.eye(3), "y": [0, 1]}, "samples and the entries of y must match"),
        ("unhinged_immunity", {"rate": 0.5}, "rate must be"),
        ("mcf_quadratic", {"noise": "blankout"}, "noise must be"),
        ("mcf_quadratic", {"noise": tr.mcf.Poisson(), "X": -np.eye(2)}, "at least 0"),
        ("mcf_quadratic", {"noise": tr.mcf.Gaussian([1, 2]), "X": np.eye(3)}, "entries of noise"),
        ("mcf_quadratic", {"X": np.eye(50)}, "fewer features"),
        ("mcf_exponential", {"noise": tr.mcf.Laplace(1), "coef": [1, 1]}, "does not settle"),
    ],
)
def test_bad_input(name, objects, message):
    with pytest.raises(ValueError, match=message):
        check(name, **objects)


def test_views_and_pickling():
    source = tr.Transition([[Fraction(1, 3), 1], [Fraction(2, 3), 0]], inputs=["<b>x</b>", "$a_"])
    result = pickle.loads(pickle.dumps(check("blackwell", source=source, rng=0, cases=2)))
    assert repr(result).startswith("blackwell: no counterexample in 2 cases\nstatement: The target")
    page = result._repr_html_()
    assert "<b>" not in page and "&lt;b&gt;x" in page and "2/3" in page


def test_the_manual_lists_every_theorem():
    docs = Path(__file__).parents[2] / "docs"
    extension = runpy.run_path(str(docs / "_ext" / "catalogue.py"))
    assert extension["MARK"] in (docs / "theorems.md").read_text(encoding="utf-8")
    tables = extension["markdown"]().replace("\\", "")
    for name, row in catalogue().iterrows():
        assert (
            f"| `{name}`: {', '.join(row.objects)} | {row.statement} | {row.mutation} |" in tables
        )
