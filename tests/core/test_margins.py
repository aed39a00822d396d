"""Confusion tables as they are published: with margins, footers, gaps and other layouts."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import transitions as tr

pytestmark = pytest.mark.filterwarnings("error")

TABLES = Path(__file__).with_name("tables")
TWO = [[85, 3], [2, 47]]
THREE = np.array([[45, 4, 1], [6, 70, 4], [2, 8, 60]])
FRAME = pd.DataFrame(THREE, list("abc"), list("abc"))
RIGHT, ACROSS, DOWN = np.diag(THREE), THREE.sum(axis=1), THREE.sum(axis=0)


def from_text(text, **options):
    return tr.read_csv(io.StringIO(text), inputs_on="rows", **options)


def from_frame(frame, **options):
    return tr.Transition.from_counts(frame, inputs_on="rows", **options)


@pytest.mark.parametrize(
    ("name", "side", "counts"),
    [
        ("four_cells", "rows", TWO),
        ("four_cells", None, TWO),
        ("accuracy_margins", "columns", THREE.T),
        ("totals_and_accuracies", "columns", THREE.T),
        ("recall_and_footer", "rows", TWO),
        ("default_header", "rows", TWO),
        ("comment_lines", "rows", TWO),
    ],
)
def test_published_layouts(name, side, counts):
    assert_array_equal(tr.read_csv(TABLES / f"{name}.csv", inputs_on=side).counts.T, counts)


@pytest.mark.parametrize(
    "text",
    [
        "TP,FN,FP,TN\n47,2,3,85",
        "model,tp,tn,fp,fn,accuracy\nfirst,47,85,3,2,0.96",
        "True positives,47\nFalse positives,3\nTrue negatives,85\nFalse negatives,2",
        ",a,b,recall\na,85,3,96.6%\nb,2,47,95.9%\nprecision,97.7%,94.0%,96.4%",
        ",a,b,x,y,z\na,85,3,0.98,0.97,88\nb,2,47,0.94,0.96,49\nkappa,0.92,,,,",
        ",a,b,UA\na,85,3,97\nb,2,47,96\nPA,98,94,96",
        ",a,b,%\na,85,3,97\nb,2,47,96\n%,98,94,",
        ",a,b,class.error\na,85,3,0.03409091\nb,2,47,0.04081633",
        ",a,b,n\na,85,3,88\nb,2,47,49\nn,87,50,137\noverall,,,96.35",
    ],
)
def test_their_relatives(text):
    assert_array_equal(from_text(text).counts.T, TWO)


def test_a_row_of_four_cells_for_each_model_is_refused():
    with pytest.raises(ValueError, match=r"2 tables \('first', 'second'\)"):
        tr.read_csv(TABLES / "four_cells_per_model.csv", inputs_on="rows")


def test_a_header_that_may_be_counts_is_refused_with_the_option():
    path = TABLES / "numeric_header.csv"
    with pytest.raises(ValueError, match="header=True"):
        tr.read_csv(path, inputs_on="rows")
    T = tr.read_csv(path, inputs_on="rows", header=True)
    assert (T.counts.T.tolist(), T.outputs) == (TWO, (1, 0))
    assert tr.read_csv(path, inputs_on="rows", header=False).shape == (2, 3)


@pytest.mark.parametrize(
    "text",
    [
        *((TABLES / f"{x}.csv").read_text() for x in ("long_list", "long_list_named", "pairs")),
        ",gold,guess\n0,1,1\n1,2,2\n2,1,2\n3,2,1",
        "obs,pred,n\n1,1,85\n1,2,3\n2,2,47",
        "y,model\ncat,cat\ndog,cat",
    ],
)
@pytest.mark.parametrize("side", ["rows", None])
def test_a_list_is_pointed_to_its_reader(text, side):
    with pytest.raises(ValueError, match="read_predictions"):
        tr.read_csv(io.StringIO(text), inputs_on=side)


def test_blanks_are_zero_where_the_sums_say_so():
    T = tr.read_csv(TABLES / "blank_zeros.csv")
    assert_allclose(T.matrix.T, [[0.8, 0.2, 0], [0.1, 0.7, 0.2], [0, 0.3, 0.7]])
    pivot = from_text("y,a,b,Summe\na,85,,85\nb,2,47,49\nSumme,87,47,134")
    assert_array_equal(pivot.counts.T, [[85, 0], [2, 47]])


def test_empty_classes_are_named_dropped_or_smoothed():
    text = (TABLES / "empty_class.csv").read_text()
    with pytest.raises(ValueError, match=r"'c', 'd0', .*'d11' .*--drop-empty.*--smoothing"):
        from_text(text + "".join(f"d{i},0,0,0\n" for i in range(12)))
    assert from_text(text, drop_empty=True).inputs == ("a", "b")
    assert_allclose(from_text(text, smoothing=1).matrix[0], [86 / 92, 3 / 52, 1 / 3])
    assert from_text("9,1,0\n0,0,0\n1,2,7", drop_empty=True).inputs == (0, 2)


@pytest.mark.parametrize("name", ["All", "Grand Total", "Gesamt", "__all__", "合计"])
def test_totals_are_known_whatever_their_name(name):
    x, y = (np.repeat(index.ravel(), THREE.ravel()) for index in np.indices((3, 3)))
    frame = pd.crosstab(x, y, margins=True, margins_name=name)
    for part in (frame, frame.iloc[:3], frame.iloc[:, :3], frame.iloc[::-1, ::-1]):
        for T in (from_frame(part), from_text(part.to_csv())):
            assert sorted(T.inputs) == sorted(T.outputs) == [0, 1, 2]
            assert_array_equal(
                tr.Transition(T, inputs=[0, 1, 2], outputs=[0, 1, 2]).counts.T, THREE
            )


def test_other_margins_of_pandas():
    x, y = (np.repeat(index.ravel(), THREE.ravel()) for index in np.indices((3, 3)))
    assert_array_equal(from_frame(pd.crosstab([x, x], [y, y], margins=True)).counts.T, THREE)
    with pytest.raises(ValueError, match=r"'All'.*does not add up"):
        from_frame(pd.crosstab(x, y, margins=True, normalize="index"))


def test_small_totals_with_their_usual_name():
    frame = pd.crosstab(np.r_[0, 0, 1], np.r_[0, 1, 1], margins=True)
    assert_array_equal(from_frame(frame).counts.T, [[1, 1], [0, 1]])


@pytest.mark.parametrize("scale", [1, 100])
def test_scores_follow_the_labels_and_not_the_order(scale):
    frame = FRAME.astype(float).assign(U=(scale * RIGHT / ACROSS).round(2))
    frame.loc["P"] = [*(scale * RIGHT / DOWN).round(2), 0]
    frame = frame[["c", "a", "b", "U"]]
    for T in (from_frame(frame), from_text(frame.to_csv())):
        assert_array_equal(T.counts.T, FRAME[["c", "a", "b"]])


@pytest.mark.parametrize("labels", [None, list("abc")])
def test_totals_that_may_be_chance_are_refused(labels):
    counts = [[2, 1, 3], [1, 2, 3], [3, 3, 6]]
    frame = pd.DataFrame(counts, labels, labels)
    with pytest.raises(ValueError, match="margins=True"):
        from_frame(frame)
    assert_array_equal(from_frame(frame, margins=False).counts.T, counts)
    assert_array_equal(from_frame(frame, margins=True).counts.T, [[2, 1], [1, 2]])


@pytest.mark.parametrize(
    "table",
    [
        [[1, 1], [1, 1]],
        [[8, 1, 1], [1, 8, 1]],
        pd.DataFrame([[40, 11, 7], [12, 50, 9], [52, 61, 16]], list("abc"), list("abc")),
        pd.DataFrame(97 * np.eye(3) + 1, list("abc"), list("abc")),
        pd.DataFrame(700 * np.eye(3) + 100, list("abc"), list("xyz")),
        pd.DataFrame([[45, 5, 50], [10, 30, 40]], list("ab"), ["a", "b", "abstain"]),
    ],
)
def test_data_is_left_alone(table):
    assert_array_equal(from_frame(table).counts.T, table)


def test_samples_have_no_margins():
    T = tr.Transition.from_samples(list("aabb"), ["x", "Total", "y", "Total"])
    assert T.outputs == ("Total", "x", "y")


@pytest.mark.parametrize(
    "text",
    [
        (TABLES / "accuracy_margins.csv").read_text().replace("85.7", "58.7"),
        ",a,b,c,G\na,45,4,1,50\nb,6,70,4,80\nc,2,8,60,71\nG,53,82,65,201",
    ],
)
def test_margins_with_a_slip_are_not_read_in_silence(text):
    with pytest.raises(ValueError, match="Delete every summary"):
        from_text(text)
