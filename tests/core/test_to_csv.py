"""What ``to_csv`` writes is read back as it was, and a spreadsheet runs none of it."""

import csv
import datetime
import io
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

import transitions as tr
from transitions.core import inputs_of, outputs_of, resolution

pytestmark = pytest.mark.filterwarnings("error")

C = tr.channels
RANDOM = np.random.default_rng(0).dirichlet(np.full(40, 0.05), size=7).T
ODD = ["1", 1, "=1+1", "NA", "Total", "a, b", "", " x", "-2", -2, "@x", "a;=1", "it's", "\t=\r\n"]
ODD += [0.5, False, "False", Fraction(1, 3), ("=a", (Fraction(1, 2),), None), (), "e\u0301", "#"]
COUNTED = tr.Transition.from_counts(
    [[9, 1, 0], [4, 16, 2]],
    inputs_on="rows",
    inputs=pd.Index(["ill", "well"], name="truth"),
    outputs=["+", 1, (0, "a")],
)


def saved(T, folder):
    T.to_csv(path := folder / "T.csv")
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(path.read_text("utf-8")), delimiter=delimiter):
            assert not [x for x in row if x.lstrip().startswith(("=", "+", "@"))]
            assert all(x[1].isdigit() for x in row if x.startswith("-"))
    return tr.read_csv(path)


@pytest.mark.parametrize(
    "T",
    [
        COUNTED,
        tr.Transition(RANDOM),
        tr.Transition(RANDOM.astype(np.float32)),
        tr.Transition([[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.2, 0.1, 0.7]]),
        tr.Transition([[1.0, 0.0], [0.0, 1.0]], inputs=pd.Index([1, 0], name="=a;=b\\c")),
        tr.Transition([[1]]),
        tr.Transition([[0.2], [0.8]], outputs=["tn", "All"]),
        tr.Transition.from_counts([[2, 1, 3], [1, 2, 3]], inputs_on="rows", margins=False),
        tr.Transition(C.identity(len(ODD)), inputs=ODD, outputs=ODD[::-1]),
        C.uninformative(3),
        C.erasure(2, Fraction(1, 2)),
        C.symmetric(2, Fraction(1, 7)).replicate(200),
        C.partial_labels(["a", "b", "c"], 0.3),
        C.discretised(stats.norm, [0, 0.5], [0, 1]),
    ],
)
def test_a_transition_comes_back(T, tmp_path):
    back = saved(T, tmp_path)
    assert back == T and back.is_exact == T.is_exact and resolution(back) == resolution(T)
    assert_array_equal(back.counts, T.counts)
    for axis in (inputs_of, outputs_of):
        assert (axis(back), axis(back).loose) == (axis(T), axis(T).loose)
    assert list(map(type, back.inputs or ())) == list(map(type, T.inputs or ()))


@pytest.mark.slow
@given(st.lists(st.text(), min_size=2, max_size=2, unique=True), st.text())
def test_any_text_is_a_label(tmp_path_factory, labels, name):
    T = tr.Transition(np.eye(2), inputs=pd.Index(labels, object, name=name), outputs=labels)
    back = saved(T, tmp_path_factory.getbasetemp())
    assert back == T and inputs_of(back) == inputs_of(T)


def test_smoothed_counts_come_back_as_their_fractions(tmp_path):
    T = tr.Transition.from_counts([[3, 0], [0, 0]], inputs_on="rows", smoothing=1)
    assert saved(T, tmp_path).fractions[0].tolist() == [Fraction(4, 5), Fraction(1, 2)]


def test_version_1_is_still_read():
    folder = Path(__file__).with_name("tables")
    back = tr.read_csv(folder / "saved_1_counts.csv")
    assert back == COUNTED and "truth →" in repr(back)
    assert_array_equal(back.counts, COUNTED.counts)
    assert tr.read_csv(folder / "saved_1_fractions.csv").fractions[1, 0] == Fraction(2, 3)
    assert tr.read_csv(folder / "saved_1_floats.csv").matrix.tolist() == [[0.1, 1e-20], [0.9, 1]]


def test_what_cannot_be_held_leaves_the_file_alone(tmp_path):
    import sympy

    (path := tmp_path / "T.csv").write_text("before")
    dated = tr.Transition([[1]], inputs=[datetime.date(2020, 1, 1)])
    for T, words in ((dated, "label datetime.date"), (C.symmetric(2, sympy.Symbol("t")), "subs")):
        with pytest.raises(ValueError, match=words):
            T.to_csv(path)
    assert path.read_text() == "before"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("transitions-csv 2 floats,a\nx,1.0", "Upgrade"),
        ("transitions-csv 1 floats,a\nx,0.5", "sum to 1"),
        ("transitions-csv 1 floats,a,b\nx,1.0", "line 2 has 2 cell"),
        ("transitions-csv 1 fractions,a\nx,02-Jan", "line 2, column 2"),
        ("transitions-csv 1 counts,a,a\nx,1,2", "repeats 'a'"),
        ("transitions-csv 1 counts,(len('a'))\nx,1", "not as to_csv writes"),
    ],
)
def test_a_damaged_file_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        tr.read_csv(io.StringIO(text))
