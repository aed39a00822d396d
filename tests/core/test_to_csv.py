"""What ``to_csv`` writes is read back as it was, and a spreadsheet runs none of it."""

import csv
import datetime
import io
import os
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
from transitions.core import inputs_of, is_sampled, outputs_of, resolution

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
        C.symmetric(COUNTED.outputs, 0.1) @ COUNTED,
        COUNTED.replicate(2),
        *(
            tr.Transition.from_counts([[5, 0], [0, 0]], inputs_on="rows", smoothing=x).restrict(
                [1, 0]
            )
            for x in (1, 0.1, Fraction(1, 3))
        ),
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
    assert is_sampled(back) == is_sampled(T)
    for axis in (inputs_of, is_sampled, outputs_of):
        assert axis(back) == axis(T)
    assert list(map(type, back.inputs or ())) == list(map(type, T.inputs or ()))


@pytest.mark.slow
@given(st.lists(st.text(), min_size=2, max_size=2, unique=True), st.text())
def test_any_text_is_a_label(tmp_path_factory, labels, name):
    T = tr.Transition(np.eye(2), inputs=pd.Index(labels, object, name=name), outputs=labels)
    back = saved(T, tmp_path_factory.getbasetemp())
    assert back == T and inputs_of(back) == inputs_of(T)


def test_sampling_is_remembered_through_symbols():
    import sympy

    t = sympy.Symbol("t")
    noise = C.symmetric(COUNTED.outputs, t)
    for derived in (
        noise @ COUNTED,
        (noise @ COUNTED).restrict(["ill"]),
        COUNTED.posterior([t, 1 - t]),
        tr.mixture([COUNTED, COUNTED], [t, 1 - t]),
    ):
        assert is_sampled(derived.subs({t: 0.25}))
    assert not is_sampled(noise.subs({t: 0.25}))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    T = tr.Transition.from_counts([[9, 31], [4, 250]], inputs_on="rows", outputs=["# end", "b"])
    T.to_csv(path := tmp_path / "T.csv")
    text = path.read_text()
    for length in range(len(text) - 1):
        with pytest.raises(ValueError):
            tr.read_csv(io.StringIO(text[:length]), inputs_on="columns")
    assert tr.read_csv(io.StringIO(text.replace("# end\n", "# end,,\r\n"))) == T


def test_version_2_is_still_read():
    folder = Path(__file__).with_name("tables")
    back = tr.read_csv(folder / "saved_2_counts.csv")
    assert back.counts.tolist() == [[5, 0], [0, 6]] and back.fractions[1, 0] == Fraction(1, 12)
    derived = tr.read_csv(folder / "saved_2_floats.csv")
    assert is_sampled(derived) and derived.matrix.tolist() == [[0.75, 0.25], [0.25, 0.75]]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), encoding="utf-8") as reader:
        COUNTED.to_csv(pipe)
        assert tr.read_csv(reader) == COUNTED and pipe.is_fifo()


def test_a_file_has_ordinary_rights_and_a_read_only_one_is_refused(tmp_path):
    (plain := tmp_path / "plain").write_text("before")
    COUNTED.to_csv(new := tmp_path / "new")
    assert new.stat().st_mode == plain.stat().st_mode
    plain.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        COUNTED.to_csv(plain)
    assert plain.read_text() == "before" and len(list(tmp_path.iterdir())) == 2


def test_version_1_is_still_read():
    folder = Path(__file__).with_name("tables")
    back = tr.read_csv(folder / "saved_1_counts.csv")
    assert back == COUNTED and "truth →" in repr(back)
    assert_array_equal(back.counts, COUNTED.counts)
    assert tr.read_csv(folder / "saved_1_bins.csv").outputs == (0, 1)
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
        ("transitions-csv 3 floats,a\nx,1.0", "Upgrade"),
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
