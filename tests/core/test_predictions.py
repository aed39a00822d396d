"""A list of samples gives the tables that pandas counts."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import transitions as tr

pytestmark = pytest.mark.filterwarnings("error::transitions.OrientationWarning")

TABLES = Path(__file__).with_name("tables")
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
        (FRAME.to_csv(index_label="id"), r"'id' \(identifiers"),
        (FRAME.assign(f=[f"{i}.png" for i in range(60)]).to_csv(index=False), "'f' .ident"),
        (FRAME.assign(p=FRAME["a"] / 4).to_csv(index=False), r"'p' \(scores"),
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
    with pytest.warns(tr.OrientationWarning, match="no answer from 'b' in 2 row"):
        a, b = read("y,a,b\n0,0,0.0\n0,7,\n1,1,1.0\n1,1,NA\n10,1,10").values()
    assert a.inputs == b.inputs == (0, 1, 10)
    assert a.outputs == b.outputs == (0, 1, 10, 7, "missing")
    assert_array_equal(b.counts[-1], [1, 1, 0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y,a\n0,no\n0,no\n1,yes\n1,no", "most of 'a' is no class"),
        ("y,a\ncat,cat\nCat,cat\ndog,dog", "differ only in case"),
        ("y,a\n0,0\n1,1\n#DIV/0!,1", "among numbers"),
        ("y,a\nEU,EU\nNA,NA", "'NA'.*taken as a class"),
    ],
)
def test_odd_labels_are_kept_with_a_warning(text, words):
    with pytest.warns(tr.OrientationWarning, match=words):
        assert read(text)["a"].counts.sum() == text.count("\n")


def test_a_class_whose_counts_are_zero():
    text = "y,a,n\np,p,5\nq,q,4\nr,p,0"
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
        (TEXT + "1,1", {}, "line 62 has 2 cell"),
        (TEXT.replace("b", "a"), {}, "repeats 'a'"),
        ("y,a\n", {}, "no rows"),
        ("y,p\n0,0.3\n1,0.8", {}, "no column of answers"),
        ("y,a,n\n1,1,85\n2,1,3", {}, 'count="n"'),
        ("y,a,n\n1,1,85\n2,1,", {"count": "n"}, "line 3, column 3 is empty"),
        ("y,a,n\n1,1,85\n2,1,-3", {"count": "n"}, "negative"),
    ],
)
def test_a_mistake_is_named(text, options, words):
    with pytest.raises(ValueError, match=words):
        read(text, **options)
