"""Intervals and verdicts from samples, against experiments whose deficiency is known."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transitions as tr
from transitions import channels as C

CLASSES = np.arange(3)


def counted(table, **options):
    return tr.Transition.from_counts(table, inputs_on="rows", margins=False, **options)


def drawn(rng, T, size, **options):
    return counted(rng.multinomial(size, np.asarray(T).T), **options)


def misses(intervals, truth):
    """The share of the intervals whose lower end misses, and whose upper end does."""
    lower, upper = np.array(intervals).T
    return np.mean(lower > truth + 1e-9), np.mean(upper < truth - 1e-9)


@pytest.mark.parametrize("paired", [True, False])
def test_a_certificate_is_not_believed_on_the_items_that_it_was_fitted_to(paired):
    """With 100 classes of 20 items, two samples of pure noise look far apart."""
    rng, truth = np.random.default_rng(0), np.arange(100).repeat(20)
    models = tr.from_predictions(truth, {name: rng.integers(12, size=2000) for name in "ab"})
    a, b = (T if paired else counted(T.counts.T) for T in models.values())
    d = tr.deficiency(a, b, "uniform", tol=1e-3)
    assert d.value > 0.2 and d.confidence_interval().lower == 0
    # Nor is a garbling believed, though names for the items fit any truth.
    names = tr.Transition.from_samples(np.arange(180) % 3, np.arange(180) + 3)
    d = tr.deficiency(names, C.identity(3), "uniform")
    assert d.value < 1e-8 and d.confidence_interval().upper >= 2 / 3


@pytest.mark.parametrize("prior", [None, "uniform"])
@pytest.mark.parametrize(("sizes", "smoothing"), [([1, 30], 0), ([40, 400], 20), ([2000] * 2, 0)])
def test_separate_tables_are_covered(prior, sizes, smoothing):
    # Columns near one half vary most, so this is where the interval has least to spare.
    source, target, rng = np.full((2, 2), 0.5), [[0.9, 0.3], [0.1, 0.7]], np.random.default_rng(0)
    pairs = (
        (drawn(rng, source, sizes), drawn(rng, target, sizes[::-1], smoothing=smoothing))
        for _ in range(8)
    )
    found = [tr.deficiency(*pair, prior).confidence_interval(0.5) for pair in pairs]
    assert max(misses(found, 0.3)) <= 0.25
    assert sizes[0] < 2000 or np.ptp(found, axis=1).max() < 0.08


@pytest.mark.parametrize("prior", [None, [0.3, 0.7]])
@pytest.mark.parametrize("size", [2000, pytest.param(40_000, marks=pytest.mark.slow)])
def test_scores_are_covered_on_any_scale_and_in_either_direction(prior, size):
    rng, y = np.random.default_rng(1), np.arange(size) % 2
    weak, strong = rng.normal(y), -np.exp(rng.normal(2 * y))
    edges = np.r_[-np.inf, np.linspace(-5, 7, 2000), np.inf]
    exact = [np.diff(stats.norm.cdf(edges[:, None], [0, mean]), axis=0) for mean in (1, 2)]
    truth = tr.deficiency(*exact, prior).value
    a, b = tr.from_predictions(y, {"weak": weak, "strong": strong}).values()
    lower, upper = tr.deficiency(a, b, prior).confidence_interval()
    assert lower < truth < upper < lower + 7 / size**0.5
    lower, upper = tr.deficiency(b, a, prior).confidence_interval()
    assert lower == 0 and upper < 0.02
    known = tr.deficiency(a, tr.Transition(exact[1]), prior).confidence_interval()
    assert known.lower < truth < known.upper < known.lower + 7 / size**0.5


@pytest.mark.parametrize("seed", range(5))
def test_a_table_of_scores_has_the_risk_of_the_best_threshold(seed):
    rng, y = np.random.default_rng(seed), np.arange(30) % 2
    scores = rng.normal(0, 1 + 2 * y).round(1)
    T = tr.from_predictions(y, {"s": scores})["s"]
    rules = [sign * scores >= sign * cut for cut in [-99, *scores, 99] for sign in (1, -1)]
    for weight in (0.1, 0.4, 0.5, 0.8):
        best = min(weight * r[y == 0].mean() + (1 - weight) * (~r[y == 1]).mean() for r in rules)
        assert tr.bayes_risk(T, 1 - np.eye(2), [weight, 1 - weight]) == pytest.approx(best)


def test_probabilities_are_ahead_of_their_top_class():
    rng = np.random.default_rng(0)
    P = rng.dirichlet([0.2] * 3, 6000)
    y = (P.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)
    timid = P**0.1 / (P**0.1).sum(axis=1, keepdims=True)
    models = tr.from_predictions(y, {"all": P, "timid": timid, "top": P.argmax(axis=1)})
    c = tr.compare(models, "observed")
    assert set(c.hasse) == {("all", "top"), ("timid", "top")}
    assert c.intervals.loc[("all", "top"), "upper"] < 0.01 and "top class and confidence" in repr(c)


@pytest.mark.parametrize(
    ("predictions", "words"),
    [
        ({"e": np.arange(24.0).reshape(6, 4)}, "Embeddings"),
        ({"p": np.full((6, 2), 0.5)}, "2 classes .*, but the truth has 3"),
        ({"s": np.linspace(0, 1, 6)}, "only two classes"),
        ({"a": [0, 1]}, "'a' has 2 entries, but truth has 6"),
        ({"a": pd.Series([0, 1, 2] * 2)[::-1]}, "another order"),
        ([0, 1, 2] * 2, "dict"),
    ],
)
def test_predictions_that_cannot_be_read(predictions, words):
    with pytest.raises(ValueError, match=words):
        tr.from_predictions(pd.Series([0, 1, 2] * 2), predictions)


def test_answers_in_a_code_of_their_own_have_a_gap_and_no_accuracy():
    ranking = tr.compare(tr.from_predictions([0, 1] * 9, {"signs": [-1, 1] * 9})).ranking
    assert ranking.loc["signs", ["to_identity", "accuracy"]].tolist() == [0, None]


def test_probabilities_that_are_mostly_0_or_1_are_scores():
    table = tr.from_predictions([0, 1] * 20, {"p": [0.4, 0.6, *[0, 1] * 19]})["p"]
    assert table.outputs == ("rest", ">= 0.6")


def test_two_samples_of_one_classifier_are_undecided():
    rng = np.random.default_rng(0)
    for _ in range(3):
        c = tr.compare({name: drawn(rng, C.symmetric(3, 0.1), 200) for name in "ab"})
        assert c.relation("a", "b") == "undecided" and not c.hasse and not c.incomparable


def test_two_items_are_ahead_of_nothing():
    tables = {"two": counted([[1, 0], [0, 1]]), "many": counted([[990, 10], [10, 990]])}
    c = tr.compare(tables)
    assert c.relation("two", "many") == "undecided" and not c.dominance.loc["two", "many"]
    assert c.to_identity_intervals.loc["two", "upper"] >= 0.5
    assert tr.compare(tables, confidence=None).relation("two", "many") == "dominates"
    with pytest.raises(ValueError, match="confidence=None"):
        tr.compare(tables, orders=True)


def test_each_verdict_and_the_decision_behind_it():
    tables = {
        "erased": counted([[5000, 0, 5000], [0, 5000, 5000]], inputs=["ill", "well"]),
        "flipped": counted([[9000, 1000], [1000, 9000]]),
        "known": C.symmetric(2, 0.3),
    }
    c = pickle.loads(pickle.dumps(tr.compare(tables, "uniform")))
    relations = [c.relation(*pair) for pair in itertools.permutations(tables, 2)]
    assert relations == ["incomparable", "ahead", "incomparable", "ahead", "behind", "behind"]
    assert c.hasse == (("erased", "known"), ("flipped", "known"))
    # Naming the class, one errs on 10% of the items and the other on half of the erased half.
    assert "saves 0.150 per item in naming the class" in c.explain("erased", "flipped")
    # At costs 1 and 0.1, one risks (0.1 × 0.5) / 2 and the other (0.1 × 0.9 + 0.1 × 0.1) / 2.
    assert "saves 0.0250 per item in telling 'ill' from 'well'" in c.explain("erased", "flipped")


def test_the_observed_prior_is_the_share_of_each_counted_class():
    a = counted([[8, 2], [10, 20]], inputs=["x", "y"])
    b = counted([[5, 25], [9, 1]], inputs=["y", "x"])
    assert list(tr.deficiency(a, b, "observed").prior) == [0.25, 0.75]
    with pytest.raises(ValueError, match="no experiment has any"):
        tr.deficiency(C.identity(2), C.identity(2), "observed")


def paired(seed=0, size=600):
    """Two models, of which the second is the first with a few more mistakes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=size)
    first = C.symmetric(3, 0.3).sample(y, rng=rng)
    return y, {"a": first, "b": np.where(rng.random(size) < 0.1, (y + 1) % 3, first)}


def test_an_interval_depends_on_the_items_and_not_on_their_order():
    y, answers = paired()
    order = np.random.default_rng(0).permutation(len(y))

    def interval(a, b, **options):
        return tr.deficiency(b, a, "uniform").confidence_interval(**options)

    a, b = tr.from_predictions(y, answers).values()
    found = interval(a, b)
    shuffled = tr.from_predictions(y[order], {name: x[order] for name, x in answers.items()})
    apart = (tr.from_predictions(y, {name: x})[name] for name, x in answers.items())
    assert found == interval(*shuffled.values()) == interval(*apart) != interval(a, b, rng=1)
    assert found == interval(tr.Transition(a, inputs=[2, 0, 1]), b)
    moved = interval(tr.Transition(a, outputs=[2, 0, 1]), b)
    assert moved == pytest.approx(found, abs=0.01)
    separate = interval(counted(a.counts.T), counted(b.counts.T))
    assert found.lower > 0 == separate.lower


def test_restricting_keeps_the_items_of_the_classes_that_are_left():
    y, answers = paired(size=3000)
    a, b = (T.restrict([2, 0]) for T in tr.from_predictions(y, answers).values())
    d = tr.deficiency(b, a, "observed")
    lower, upper = d.confidence_interval()
    assert d.prior[0] == np.mean(y[y != 1] == 2) and 0 < lower < d.value < upper < 0.2


def test_sampling_error_survives_every_operation(tmp_path):
    y, rng = np.arange(40) % 2, np.random.default_rng(0)
    few, score = tr.from_predictions(y, {"few": y, "score": rng.normal(5 * y)}).values()
    grouped = tr.from_predictions(y, {"g": y}, groups=np.arange(40) // 20)["g"]
    derived = [few.reduce(), C.identity(2) @ few, few.replicate(2), few.joint(C.erasure(2, 0.5))]
    for T in (score, grouped):
        T.to_csv(tmp_path / "table.csv")
        derived.append(tr.read_csv(tmp_path / "table.csv"))
    for T in derived:
        assert tr.deficiency(C.uninformative(2), T).confidence_interval() == (0, 1)
        assert (
            tr.compare({"T": T, "blind": C.uninformative(2)}).relation("T", "blind") == "undecided"
        )
    with pytest.raises(ValueError, match="counts"):
        tr.deficiency(C.identity(2), C.identity(2)).confidence_interval()


def test_copies_of_an_item_add_no_evidence_once_they_are_grouped():
    y, answers = paired(size=300)
    copies = {name: x.repeat(30) for name, x in answers.items()}

    def width(*arguments, **options):
        a, b = tr.from_predictions(*arguments, **options).values()
        return np.ptp(tr.deficiency(b, a, "uniform").confidence_interval())

    alone = width(y, answers)
    assert width(y.repeat(30), copies) < alone / 3
    assert 0.9 < width(y.repeat(30), copies, groups=np.arange(9000) // 30) / alone < 1.3


def test_no_time_leaves_intervals_that_claim_nothing():
    with pytest.warns(tr.AccuracyWarning):
        c = tr.compare(tr.from_predictions(*paired()), time_limit=0)
    assert c.intervals.to_numpy().tolist() == [[0, 1]] * 2 and "undecided" in repr(c)


@pytest.mark.slow
@pytest.mark.parametrize(("models", "lines"), [(5, 40), (8, 35)])
def test_the_report_fits_a_screen_and_escapes_names(models, lines):
    rng, y = np.random.default_rng(0), CLASSES.repeat(300)
    answers = {f"<b>{i}": C.symmetric(3, 0.08 * i).sample(y, rng=rng) for i in range(models)}
    c = tr.compare(tr.from_predictions(y, answers), "observed")
    assert len(repr(c).splitlines()) <= lines and list(c.ranking.index) == list(answers)
    assert "&lt;b&gt;0 is ahead of" in c._repr_html_() and "<b>" not in c._repr_html_()


@pytest.mark.slow
def test_real_probabilities_and_scores(data):
    z = np.load(data / "cifar10_probabilities/outputs.npz")
    votes = z["votes"] / z["votes"].sum(axis=1, keepdims=True)
    answers = {"votes": votes, "network": z["network"], "top": z["network"].argmax(axis=1)}
    c = tr.compare(tr.from_predictions(z["truth"], answers), "observed")
    assert {c.relation(*pair) for pair in itertools.combinations(answers, 2)} == {"ahead"}
    days = pd.read_csv(data / "solar_flares/c1.csv")
    days["noise"] = np.random.default_rng(0).random(len(days))
    c = tr.compare(tr.from_predictions(days["y"], days[["NOAA", "noise"]]), "observed")
    assert c.relation("NOAA", "noise") == "ahead"
