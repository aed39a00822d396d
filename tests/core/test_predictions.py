"""A list of samples gives the tables that pandas counts."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import transitions as tr

pytestmark = pytest.mark.filterwarnings("error::transitions.OrientationWarning")

TABLES = Path(__file__).with_name("tables")
CASES = Path(__file__).with_name("predictions")
EXAMPLES = Path(__file__).parents[2] / "examples"
FRAME = pd.DataFrame(np.random.default_rng(0).integers(3, size=(60, 3)), columns=["y", "a", "b"])
TEXT = FRAME.to_csv(index=False, lineterminator="\n")


def read(text, truth="y", **options):
    return tr.read_predictions(io.StringIO(text), truth=truth, **options)


def check(tables):
    assert list(tables) == ["a", "b"]
    for name, T in tables.items():
        assert T.inputs == T.outputs == (0, 1, 2)
        assert_array_equal(T.counts.T, pd.crosstab(FRAME["y"], FRAME[name]))


@pytest.mark.parametrize(
    ("name", "truth", "count", "counts"),
    [
        ("long_list", "obs", "n", [[85, 3], [2, 47]]),
        ("long_list_named", "Reference", "Freq", [[85, 3], [2, 47]]),
        ("pairs", "gold", None, [[2, 1], [0, 2]]),
    ],
)
def test_lists_of_counts_and_of_pairs(name, truth, count, counts):
    (T,) = tr.read_predictions(TABLES / f"{name}.csv", truth=truth, count=count).values()
    assert_array_equal(T.counts.T, counts)


def test_the_example_gives_the_example_tables():
    tables = tr.read_predictions(EXAMPLES / "predictions.csv", truth="truth")
    assert list(tables) == ["naive_bayes", "neighbours"]
    for name, T in tables.items():
        table = tr.read_csv(EXAMPLES / f"{name}.csv", inputs_on="rows")
        assert tr.Transition(T, inputs=table.inputs, outputs=table.outputs) == table


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeffRun 4, June\n\n" + TEXT.replace("\n", ",,\r\n"),
        TEXT.replace(",", " "),
        FRAME.astype({"y": float}).to_csv(index=False, float_format="%.0E"),
        FRAME.astype({"a": float}).to_csv(index=False, sep="\t"),
        FRAME.astype({"y": float}).to_csv(index=False, sep=";", decimal=","),
        "# " + FRAME.astype(float).to_csv(index=False, float_format="%.18e"),
    ],
)
def test_however_it_is_saved(text):
    check(read(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FRAME.to_csv(), "saved index"),
        (FRAME.to_csv(index_label=False), "saved index"),
        (FRAME.to_csv(index_label="Unnamed: 0"), "saved index"),
        (FRAME.to_csv(index_label="id"), r"'id' \(by its name"),
        (FRAME.assign(f=[f"{i}.png" for i in range(60)]).to_csv(index=False), "'f' .not classes"),
        (FRAME.assign(p=FRAME["a"] / 4).to_csv(index=False), r"'p' \(not classes"),
        (FRAME.assign(note="").to_csv(index=False), r"'note' \(empty"),
        (TEXT + ",1,1\nNA,0,0\n", "2 row.*no 'y'.*line 62"),
    ],
)
def test_what_is_left_out_is_named(text, words):
    with pytest.warns(tr.OrientationWarning, match=words):
        check(read(text))


def test_chosen_columns_need_no_warning():
    check(read(FRAME.assign(fold="first").to_csv(), models=["a", "b"]))


def test_models_share_their_outcomes_and_a_blank_is_one():
    with pytest.warns(tr.OrientationWarning) as notes:
        a, b = read("y,a,b\n0,0,0.0\n0,7,\n1,1,1.0\n1,1,NA\n10,1,10", models=["a", "b"]).values()
    assert "7 from 'a' at line 3" in str(notes[0].message)
    assert "no answer from 'b' in 2 row" in str(notes[1].message)
    assert a.inputs == b.inputs == (0, 1, 10)
    assert a.outputs == b.outputs == (0, 1, 10, 7, "missing")
    assert_array_equal(b.counts[-1], [1, 1, 0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y,a\na,a\na,a\nA,A\nA,A", "'A' at line 4 and also 'a'.*kept apart|'a'.*kept apart"),
        ("y,a\nno,no\nyes,yes\nyse,yes", "'yse' at line 4: a class of one item"),
        ("y,a\nEU,EU\nNA,NA", "'NA'.*taken as a class"),
    ],
)
def test_odd_labels_are_kept_with_a_warning(text, words):
    with pytest.warns(tr.OrientationWarning, match=words):
        assert read(text)["a"].counts.sum() == text.count("\n")


def test_a_class_whose_counts_are_zero():
    text = "y,a,n\np,p,5\nq,q,4\nr,p,0\nr,q,0"
    with pytest.raises(ValueError, match=r"'r' are all zero.*drop_empty"):
        read(text, count="n")
    assert read(text, count="n", drop_empty=True)["a"].inputs == ("p", "q")
    assert read(text, count="n", smoothing=1)["a"].matrix[0, 0] == 6 / 8


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (TEXT, {"truth": "Y"}, "no column 'Y'.*'y', 'a', 'b'"),
        ("y true,a\n1,1", {}, "no column 'y'"),
        ("", {}, "no column 'y'"),
        (TEXT, {"count": "n"}, "no column 'n'"),
        (TEXT, {"count": "y"}, "different columns"),
        (TEXT, {"truth": 0}, "truth must be"),
        (TEXT, {"models": "a"}, "models must be"),
        (TEXT + TEXT, {}, "line 62 repeats the header"),
        (TEXT + "1,1", {}, "line 62 has fewer cells"),
        (TEXT.replace("b", "a"), {}, "repeats 'a'"),
        ("y,a\n", {}, "no rows"),
        ("y,a\n0,0\n#DIV/0!,1\n1,1", {}, "'#DIV/0!' at line 3"),
        (TEXT + "1,1,1,1", {}, "line 62 has more cells"),
        (TEXT + "1,1,1,1,1,1", {}, "line 62 has more cells"),
        (TEXT + '1,"1,1\n1,1,1', {}, "line 62 cannot be split"),
        ('y,a,note\n0,0,"two\nlines"\n\n1,1', {}, "line 5 has fewer"),
        ("y,a\n0,no\n0,no\n1,yes\n1,no", {}, "none of the columns 'a' holds the classes"),
        ("y,a\ncat,cat\ncat,cat\nCat,cat\ndog,dog", {}, "'Cat' at line 4, but elsewhere 'cat'"),
        ("y,p\n0,0.3\n1,\n1,0.8", {}, "nothing at line 3"),
        ("y,p\n0,0.3\n1,0.5\n2,0.8", {"models": ["p"]}, "only two classes"),
        ("y,a,g\n0,0,1\n1,1,", {"groups": "g"}, "'g' is empty at line 3"),
        ("y,a,n\n1,1,85\n2,1,0.5", {"count": "n"}, "line 3.*whole"),
        ("y;a;n\n1;1;85\n2;1;1.000", {"count": "n"}, "line 3.*thousands"),
        ("y,a,n\n1,1,85\n2,1,3", {}, 'count="n"'),
        ("y,a,n\n1,1,85\n2,1,", {"count": "n"}, "'n' is empty at line 3"),
        ("y,a,n\n1,1,85\n2,1,-3", {"count": "n"}, "negative"),
    ],
)
def test_a_mistake_is_named(text, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, **options)


def case(name, **options):
    return tr.read_predictions(CASES / f"{name}.csv", truth="truth", **options)


def both_ways(tables):
    a, b = tables.values()
    return sorted(round(tr.deficiency(*pair).value, 2) for pair in ((a, b), (b, a)))


def test_noise_is_a_score_and_is_ahead_of_nothing():
    tables = case("noise_as_scores", models=["model", "noise"])
    assert tr.bayes_risk(tables["noise"], 1 - np.eye(2), "uniform") > 0.25
    assert tr.compare(tables).relation("noise", "model") == "undecided"
    assert "read by thresholds" in repr(tr.deficiency(*tables.values()))


@pytest.mark.parametrize(
    ("name", "models", "words"),
    [
        ("features", ["first", "second"], "left out 'age', 'town'"),
        ("fold_and_correct", ["model"], "'fold'.*'correct' .whether 'model' is right"),
        ("stray_answer", ["first", "second"], "'yes.' from 'second' at line 12 as 'yes'"),
    ],
)
def test_only_what_looks_like_a_model_is_taken(name, models, words):
    with pytest.warns(tr.OrientationWarning, match=words) as notes:
        tables = case(name)
    assert list(tables) == models and len(notes) == 1
    assert len(models) == 1 or both_ways(tables) == [0, 0.17]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("row_per_model", "a row for each model and item"),
        ("stray_truth", r"'\*\*no\*\*' at line 11"),
        ("accuracy_footer", "line 22"),
    ],
)
def test_a_layout_that_would_be_misread_is_refused(name, words):
    with pytest.raises(ValueError, match=words):
        case(name)


def test_a_row_for_each_model_is_seen_under_any_name():
    long = FRAME.melt(id_vars="y", var_name="variable", value_name="said")
    with pytest.raises(ValueError, match="a row for each model"):
        read(long.to_csv(index=False))


def test_true_is_1_and_false_is_0():
    assert both_ways(case("booleans")) == [0, 0.17]
    assert both_ways({x: case(x)["model"] for x in ("one_model", "booleans_truth")}) == [0, 0.17]


def test_an_answer_in_another_spelling_is_its_class():
    with pytest.warns(tr.OrientationWarning, match="'Cat' from 'a' at line 2 as 'cat'"):
        table = read('y,a\ncat,Cat\ncat," cat"\ndog,dog')["a"]
    assert_array_equal(table.counts, [[2, 0], [0, 1]])


def test_a_perfect_model_is_not_the_marks_of_a_constant_one():
    frame = pd.DataFrame({"y": [0, 1, 1] * 10, "always": 1, "oracle": [0, 1, 1] * 10})
    assert list(read(frame.to_csv(index=False))) == ["always", "oracle"]


def test_a_huge_cell_is_read_and_never_quoted_whole():
    text = FRAME.assign(note=["x" * 140_000, *[""] * 59]).to_csv(index=False)
    check(read(text, models=["a", "b"]))
    with pytest.warns(tr.OrientationWarning) as notes:
        read(text, models=["note"])
    assert all(len(str(note.message)) < 300 for note in notes)


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"float_format": "%.15e"}])
@pytest.mark.parametrize("rows", [80, 2500])
def test_scores_and_groups_are_read_as_in_memory(form, rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    frame = pd.DataFrame({"y": y, "p": rng.beta(1 + y, 2), "site": rng.integers(20, size=rows)})
    found = read(frame.to_csv(index=False, **form), groups="site")["p"]
    assert found == tr.from_predictions(y, {"p": frame["p"]})["p"]
    assert "approximate" in repr(tr.compare({"p": found}))


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        (["net_dog", "net_ant", "net_cat"], "net"),
        (["P(dog)", "P(ant)", "P(cat)"], "P"),
        (["Dog prob", "Ant prob", "Cat prob"], "prob"),
        (["p2", "p0", "p1"], "p"),
        (["dog", "ant", "cat"], "probabilities"),
    ],
)
def test_a_block_of_probabilities_is_one_model(columns, name):
    rng = np.random.default_rng(0)
    P = rng.dirichlet([0.5] * 3, 400).round(4)
    y = np.array(["ant", "cat", "dog"])[(P + rng.random(P.shape) / 2).argmax(axis=1)]
    frame = pd.DataFrame(P[:, [2, 0, 1]], columns=columns)
    expected = tr.from_predictions(y, {name: P})
    assert read(frame.assign(y=y).to_csv(index=False)) == expected
    framed = tr.compare(tr.from_predictions(y, {name: frame}), confidence=None)
    assert framed.ranking.loc[name, "accuracy"] == np.mean(np.unique(y)[P.argmax(axis=1)] == y)


@pytest.mark.slow
def test_a_long_file_takes_little_memory(tmp_path):
    rng = np.random.default_rng(0)
    words = np.array(["cat", "dog", "horse"])[rng.integers(3, size=(300_000, 3))]
    pd.DataFrame(words, columns=["y", "a", "b"]).to_csv(path := tmp_path / "x.csv", index=False)
    tracemalloc.start()
    tr.read_predictions(path, truth="y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * path.stat().st_size
