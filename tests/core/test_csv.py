"""A file is read correctly, or refused with its name and the cause."""

import contextlib
import io
import unicodedata
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import transitions as tr
from transitions.io import read_oriented

pytestmark = pytest.mark.filterwarnings("error")

COUNTS = np.array([[1250, 31, 7, 12], [44, 2310, 18, 3], [9, 27, 1480, 66]])
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
INPUTS, OUTPUTS = ("café", "thé", "maté"), ("café", "thé", "maté", "rien")
FRAME = pd.DataFrame(COUNTS, pd.Index(INPUTS, name="vérité"), OUTPUTS)
TEXT = FRAME.to_csv(lineterminator="\n")
BARE = FRAME.to_csv(index=False, header=False, lineterminator="\n")
MARGINS = FRAME.assign(X=COUNTS.sum(axis=1))
MARGINS.loc["X"] = MARGINS.sum()


@pytest.fixture
def read(tmp_path):
    def read(content, inputs_on="rows", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tr.read_csv(path, inputs_on=inputs_on, **options)

    return read


SAVED = {
    "plain": TEXT,
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "aligned with spaces": TEXT.replace(",", "   "),
    "padded": TEXT.replace(",", " , "),
    "quoted": FRAME.to_csv(quoting=1),
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "title": "Tasting; June\n\n" + TEXT,
    "padded title": "Tasting,,,,\n,,,,\n,answer,,,\n" + TEXT,
    "excel's separator line": "sep=|\n" + TEXT.replace(",", "|"),
    "empty rows": TEXT.replace("\n", "\n\n") + ",,,,\n  \n",
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "labels last": FRAME.assign(truth=INPUTS).to_csv(index=False),
    "empty corner": TEXT.replace("vérité", ""),
    "no corner": TEXT.replace("vérité,", ""),
    "points": FRAME.astype(float).to_csv(),
    "decimal commas": FRAME.astype(float).to_csv(sep=";", decimal=","),
    "thousands and decimals": FRAME.map("{:,.1f}".format).to_csv(),
    "spaced thousands": FRAME.map(lambda n: f"{n:,}".replace(",", "\u202f")).to_csv(sep=";"),
    "totals": MARGINS.to_csv().replace("X", "Total"),
    "pandas margins": MARGINS.to_csv().replace("X", "All"),
    "totals first": MARGINS.iloc[[3, 0, 1, 2], [4, 0, 1, 2, 3]].to_csv().replace("X", "Sum"),
    "totals in another language": MARGINS.to_csv().replace("X", "Gesamt"),
    "totals on one side": MARGINS.iloc[:3].to_csv(),
    "remarks": "# classes: 1,2,3\n# made: today\n" + TEXT,
    "totals with no label": MARGINS.to_csv().replace("X", ""),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_count_table_however_it_is_saved(read, how):
    T = read(SAVED[how])
    assert (T.inputs, T.outputs) == (INPUTS, OUTPUTS)
    assert_array_equal(T.counts, COUNTS.T)
    assert T.fractions[1, 0] == Fraction(31, 1300)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("side", ["rows", "columns"])
@pytest.mark.parametrize("counts", [False, True])
def test_header_and_label_column_are_optional(header, index, side, counts):
    frame = FRAME if counts else FRAME.div(FRAME.sum(axis=1), axis=0).round(3)
    text = (frame if side == "rows" else frame.T).to_csv(header=header, index=index)
    if counts and not (header and index):
        with pytest.raises(ValueError, match="may be labels or data"):
            read_oriented(io.StringIO(text), side)
    given = {"header": header, "index": index} if counts else {}
    T, used, *_ = read_oriented(io.StringIO(text), side if counts else None, **given)
    assert used == side
    assert_allclose(T.matrix, SHARES.T, atol=1e-3)
    has_inputs, has_outputs = (index, header) if side == "rows" else (header, index)
    assert T.inputs == (INPUTS if has_inputs else None)
    assert T.outputs == (OUTPUTS if has_outputs else None)
    assert (T.counts is not None) == T.is_exact == counts


@pytest.mark.parametrize(
    ("text", "inputs", "outputs"),
    [
        ("true,1,2,3\n1,8,1,1\n2,2,5,3", (1, 2), (1, 2, 3)),
        (",0,1,2\n1,8,1,1\n0,2,5,3", (1, 0), (0, 1, 2)),
        ("chiffre,3,5,8\n3,8,1,1\n5,2,5,3", (3, 5), (3, 5, 8)),
        ("label,10,20,50\n0.25,8,1,1\n0.5,2,5,3", (0.25, 0.5), (10, 20, 50)),
        ("y,0,1,missing\n0,8,1,1\n1,2,5,3", ("0", "1"), ("0", "1", "missing")),
        ("state,00,01,10\n00,8,1,1\n01,2,5,3", ("00", "01"), ("00", "01", "10")),
        ("true,NA,None,nan\nNA,8,1,1\nNone,2,5,3", ("NA", "None"), ("NA", "None", "nan")),
        ('"","V1","V2","V3"\n"1",8,1,1\n"2",2,5,3', ("1", "2"), ("V1", "V2", "V3")),
        ('"V1" "V2" "V3"\n"1" 8 1 1\n"2" 2 5 3', ("1", "2"), ("V1", "V2", "V3")),
        ('"a" "b" "c"\n"ill" 8 1 1\n"well" 2 5 3', ("ill", "well"), ("a", "b", "c")),
        ("theta,a,b,c\n0.25,0.8,0.1,0.1\n0.75,0.2,0.5,0.3", ("0.25", "0.75"), ("a", "b", "c")),
        ("1,2,3\n1,8,1,1\n2,2,5,3", (1, 2), (1, 2, 3)),
        ("0,1,2\n0.8,0.1,0.1\n0.2,0.5,0.3", None, (0, 1, 2)),
        ("0,0.8,0.1,0.1\n1,0.2,0.5,0.3", (0, 1), None),
        ("p,a,b,c\n0.25,0.8,0.1,0.1\n0.75,0.2,0.5,0.3", ("0.25", "0.75"), ("a", "b", "c")),
        ("-1,0.8,0.1,0.1\n1,0.2,0.5,0.3", (-1, 1), None),
        ("true,8,1,1\nfalse,2,5,3", ("true", "false"), None),
        ("# a b c\n8.0e-01 1.0e-01 1.0e-01\n2.0e-01 5.0e-01 3.0e-01", None, ("a", "b", "c")),
        (',"a, b",c;d,e\nALL,8,1,1\nAML,2,5,3', ("ALL", "AML"), ("a, b", "c;d", "e")),
        ("80%;10 %;10%\n20,0%;50%;30%", None, None),
        ("0,8;0,1;0,1\n0,2;0,5;0,3", None, None),
        ("4/5,1/10,1/10\n1/5,1/2,3/10", None, None),
        ("0.4,0.05,0.05\n0.1,0.25,0.15", None, None),
        ("6,0.75,0.75\n1.5,3.75,2.25", None, None),
    ],
)
def test_labels_and_numbers_in_their_many_forms(read, text, inputs, outputs):
    T = read(text)
    assert (T.inputs, T.outputs) == (inputs, outputs)
    assert_allclose(T.matrix.T, [[0.8, 0.1, 0.1], [0.2, 0.5, 0.3]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "line 1 is not UTF-8.*CSV UTF-8"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (BARE.encode("utf-16-le"), "not UTF-8"),
        ("", "no table of numbers"),
        ("a,b,c\n", "no table of numbers"),
        (TEXT.replace("2310", ""), "line 3, column 3 is empty"),
        (TEXT.replace("2310", "n/a"), "line 3, column 3 has 'n/a'"),
        (TEXT.replace("2310", "-1"), "line 3, column 3 has '-1'.*negative"),
        (TEXT.replace("2310", "1e999"), "too large"),
        (TEXT.replace("2310", '"2,310"'), "line 3, column 3 has '2,310'.*thousands"),
        (TEXT.replace("2310", "2.310"), "'2.310'.*thousands"),
        (TEXT.replace("2310", "2,310"), "line 3 .* has 6 cell"),
        (TEXT.replace("2310", "23%"), "among percentages"),
        (TEXT.replace("2310", '"2310'), "line 3 .*quotation"),
        (TEXT.replace(",18,3", ""), "line 3 .* has 3 cell"),
        (TEXT.replace("\nmaté", "\nthé"), r"line 4 \('thé'\) repeats the label of line 3"),
        (TEXT.replace("rien", "thé"), "column 5 .* repeats"),
        (TEXT.replace("\nmaté", "\n"), "line 4 has no label"),
        (TEXT.replace(",rien", ""), "line 1 .* has 4 cell"),
        (FRAME.assign(note="ok").to_csv(), "line 2, column 6 has 'ok'.*column of notes"),
        ("n,a,b,truth\n17,9,1,a\n40,2,8,b", "line 2, column 4 has 'a'"),
        (TEXT + "Source: a survey", "line 5 .*Source"),
        (TEXT + "eau,0,0,0,0", "'eau'.*all zero.*smoothing"),
        (TEXT + "Total,1,2,3,4", "line 5 .*not the sum"),
        ("Exported,today\n" + TEXT, "line 1 .*Delete titles"),
        (MARGINS.to_csv(header=False, index=False), "line 4 is the sum"),
        (",a,b,c,N\nx,33,33,33,100\ny,70,20,10,100", "column 5 .*is the sum"),
        (",a,b\na,0.9,0.1\nb,0.3,0.7\nAll,0.6,0.4", "'All'.*not the sum"),
        (",a,b,rappel\na,9,1,0.4\nb,3,7,0.7", "'rappel'.*has decimals"),
        ("y,guess,count\n0,0,9\n0,1,1\n1,0,3\n1,1,7", "read_predictions"),
        (BARE.replace("1250", ""), "line 1, column 1 is empty"),
        (BARE.replace("1250", "NaN"), "line 1, column 1 has 'NaN'"),
        (BARE.replace("44", "NaN"), "line 2, column 1 has 'NaN'"),
        (BARE.replace("31,", "NaN,"), "line 1, column 2 has 'NaN'"),
        ("0,1,2,3\n" + BARE, r"line 1 \(0, 1, 2, 3\) may be labels or data"),
        ("0,1\n0.9,0.1\n0.2,0.8", "line 1 .*labels or data"),
        ("3,5,8\n9,1,0\n2,7,1\n0,3,7", "line 1 .*labels or data"),
        ("0,9,1\n1,3,7", "column 1 .*labels or data"),
        ("0,3,5\n3,9,1\n5,3,7", "labels or data"),
        ("dose,yes,no\n10,5,95\n20,30,70\n50,80,20", "column 1 .*labels or data"),
        ("disease,pos,neg\n1,90,12\n0,20,80", "column 1 .*labels or data"),
        ("year,pos,neg,none\n2020,9,31,4\n2019,20,8,1", "column 1 .*labels or data"),
        ("digit,three,eight\n8,91,12\n3,20,80", "column 1 .*labels or data"),
        ("dose,yes,no\n40,5,91\n20,30,70\n10,80,22", "column 1 .*labels or data"),
        ("dose,yes,no\n40,5,95\n7,30,70\n10,80,20", "column 1 .*labels or data"),
        ("status,1,0\nill,90,12\nwell,20,80", "line 1 .*labels or data"),
        ("truth,a,b,n\na,0.9,0.1,17\nb,0.2,0.8,20", "'n'.*complete shares"),
        ("truth,N,a,b\na,250,90,10\nb,31,20,80", "'N'.*complete shares"),
        (",a,b,Fehler\na,93,12,12\nb,7,81,7", "'Fehler'.*right or wrong"),
        (",a,b,% juste\na,93,12,89\nb,7,81,92", "'% juste'.*right or wrong"),
        (",a,b\na,0.9,0.1\nb,0.2,0.8\nOverall,0.55,0.45", "'Overall'.*summary"),
        (",truth,0,1\n0,0,90,10\n1,1,4,16", "'truth'.*row numbers"),
        ("film,1,2,3\nup,5,8,30\njaws,9,7,4", "line 1 .*labels or data"),
        ("true,1,2\n1,1,250,31\n2,44,2,310", "line 1 .* has 3 cell"),
        ("cat,,\ndog,8,2\nfox,1,7", "line 1|column 2"),
        ("0,9,0,1\n0,2,0,8", "'0,9'.*decimal comma"),
        ("10,85,12\n20,20,70", "column 1 .*index=True.*index=False"),
        ("7,3\n85,12\n20,70", "line 1 .*header=True.*header=False"),
        ("y,a,b\na,85,3\nb,2,47\n,,\naccuracy,0.9635,\nkappa,0.93,", "footer in.*'kappa'"),
        ("y,a,b\na,85,3\nb,2,47\nMCC,0.41,", "footer in line 4"),
        ("0,0\n0,0\n0,1\n1,1\n1,1\n2,2\n2,1", "no names.*read_predictions"),
        ("1,1,2\n1,2,2\n2,2,1\n2,2,2", "no names.*read_predictions"),
        ("pa_ra,pb_ra,pa_rb,pb_rb,Accuracy\n85,3,2,47,0.9635", "all the cells"),
        ("85,3,2,47", "all the cells"),
        (
            "model,pred_a_ref_a,pred_b_ref_a,pred_a_ref_b,pred_b_ref_b\nx,85,3,2,47\ny,80,8,1,48",
            "all the cells",
        ),
        ("0,9;0.1\n0,2;0,8", "one decimal mark"),
        ("0.9,0.1\n0.2,0.7\n0.5,0.5", "line 2 sums to 0.9"),
        ("9.0,0.1\n0.2,0.8", "line 1 sums to 9.1"),
        ("0.9,0.2\n0.1,0.8", 'it is the columns that sum to 1. Give inputs_on="columns"'),
        ("90.5,20\n9.5,80", "columns that sum to 100"),
    ],
)
def test_a_doubtful_file_is_refused_by_name_and_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*({message})"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "counts"),
    [
        ("0,1,2,3\n" + BARE, {"header": True, "index": False}, COUNTS),
        ("0,1,2,3\n" + BARE, {"header": False}, [[0, 1, 2, 3], *COUNTS]),
        (
            "dose,yes,no\n10,5,95\n20,30,70\n50,80,20",
            {"index": True},
            [[5, 95], [30, 70], [80, 20]],
        ),
        ("a,b,c\n1,90,12\n0,20,80", {"index": False}, [[1, 90, 12], [0, 20, 80]]),
        ("0,3,5\n3,9,1\n5,3,7", {"header": True, "index": True}, [[9, 1], [3, 7]]),
        (
            "0,3,5\n3,9,1\n5,3,7",
            {"header": False, "index": False},
            [[0, 3, 5], [3, 9, 1], [5, 3, 7]],
        ),
        ("status,1,0\nill,90,12\nwell,20,80", {"header": True}, [[90, 12], [20, 80]]),
        ("0,9,0,1\n0,2,0,8", {"decimal": ".", "index": False}, [[0, 9, 0, 1], [0, 2, 0, 8]]),
        (TEXT.replace(",", "|"), {"sep": "|"}, COUNTS),
        (TEXT.replace("2310", '"2,310"'), {"decimal": "."}, COUNTS),
        (TEXT.replace("2310", "2.310"), {"decimal": ","}, COUNTS),
        (TEXT.encode("cp1252"), {"encoding": "cp1252"}, COUNTS),
        (TEXT.encode("utf-16"), {"encoding": "utf-16"}, COUNTS),
        (MARGINS.to_csv(header=False, index=False), {"margins": True, "index": False}, COUNTS),
        (TEXT.replace("rien", "Total"), {"margins": False}, COUNTS),
        (TEXT + "eau,0,0,0,0", {"drop_empty": True}, COUNTS),
    ],
)
def test_an_option_settles_a_refusal(read, content, options, counts):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        read(content)
    assert_array_equal(read(content, **options).counts.T, counts)


@pytest.mark.parametrize(
    "options",
    [
        {"header": 0},
        {"index": "no"},
        {"sep": ";;"},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"encoding": None},
        {"smoothing": -1},
        {"drop_empty": "no"},
        {"drop_empty": True, "smoothing": 1},
    ],
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(TEXT, **options)


@pytest.mark.parametrize("text", [TEXT, "0.7,0.2,0.1\n0.1,0.7,0.2\n0.2,0.1,0.7"])
def test_orientation_is_asked_for_unless_one_side_sums_to_one(read, text):
    with pytest.raises(ValueError, match=r'inputs_on="rows" \(--inputs-on rows\)'):
        read(text, None)
    assert not np.array_equal(read(text, "rows").matrix, read(text, "columns").matrix)


def test_close_sums_outrank_rounded_ones():
    assert read_oriented(io.StringIO("0.91,0.10\n0.09,0.90"), None)[1] == "columns"


@pytest.mark.parametrize("form", ["%.2f", "%.4f", "%.3g", "%.8g"])
def test_rounded_probabilities(read, form):
    rows = np.random.default_rng(0).dirichlet(np.full(30, 0.2), size=7).astype(np.float32)
    T = read(pd.DataFrame(rows).to_csv(float_format=form), None)
    assert_allclose(T.matrix.T, rows, atol=0.03)
    assert_allclose(T.matrix.sum(axis=0), 1, atol=1e-15)


def test_an_outcome_that_is_half_of_every_row_is_not_a_total(read):
    half = tr.channels.erasure(2, 0.5).matrix
    assert_allclose(read("0.5,0,0.5\n0,0.5,0.5", None).matrix, half)
    assert_allclose(read(",a,b,erased\na,50,0,50\nb,0,50,50").matrix, half)


def test_ratios_and_zero_one_tables_are_exact_but_are_not_counts(read):
    for text, entry in (("1/3,2/3\n1,0", Fraction(1, 3)), ("0,1\n0,1\n1,0", 0)):
        T = read(text, None)
        assert T.fractions[0, 0] == entry
        assert T.counts is None


@pytest.mark.parametrize(
    "T",
    [
        tr.channels.erasure(3, 0.3),
        tr.channels.partial_labels(["a", "b", "c"], 0.3),
        tr.channels.binomial(3, [0, 0.3, 1]),
        tr.channels.uninformative(3),
        tr.Transition([[0.2], [0.8]], inputs=["only"], outputs=["a", "b"]),
        tr.Transition.from_counts(FRAME, inputs_on="rows"),
    ],
)
def test_a_saved_frame_reads_back(read, T):
    back = read(T.to_frame().to_csv(), None)
    assert_allclose(back.matrix, T.matrix)
    assert T.inputs in (None, back.inputs)
    assert T.outputs in (None, back.outputs)


def test_the_corner_names_the_axes(read):
    assert "truth → answer" in repr(read("truth \\ answer,a,b\na,9,1\nb,2,8"))


def test_numeric_classes_match_across_files_whose_labels_differ_in_type(read):
    plain, lossy = read("y,0,1\n0,9,1\n1,2,8"), read("y,0,1,missing\n1,0,6,4\n0,9,0,1")
    assert_allclose(plain.joint(lossy).matrix[0], [0.81, 0])


def test_bad_arguments(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: the file cannot be read"):
        tr.read_csv(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="inputs_on must be one of"):
        tr.read_csv(io.StringIO(TEXT), inputs_on="row")
    with pytest.raises(ValueError, match="binary mode"):
        tr.read_csv(io.BytesIO(b"1,2"))
    with pytest.raises(ValueError, match="path must be"):
        tr.read_csv(COUNTS)


CELLS = ["", "0", "1", "2", "7", "0.5", "0,5", "1.250", "1/2", "50%", "a", "true", "Total", '"']


@settings(max_examples=200)
@given(st.integers(1, 4), st.lists(st.sampled_from(CELLS), max_size=16), st.sampled_from(",;\t"))
def test_any_text_gives_a_transition_or_a_message(width, cells, separator):
    text = "\n".join(separator.join(cells[i : i + width]) for i in range(0, len(cells), width))
    with contextlib.suppress(ValueError):
        assert_allclose(tr.read_csv(io.StringIO(text), inputs_on="rows").matrix.sum(axis=0), 1)


def test_real_tables_agree_with_pandas(data):
    for path in [*data.glob("*/confusion*.csv"), *data.glob("miller_nicely/*.csv")]:
        frame = pd.read_csv(path, index_col=0)
        T = tr.read_csv(path, inputs_on="rows")
        assert_array_equal(T.counts.T, frame)
        assert (T.inputs, T.outputs) == (tuple(frame.index), tuple(frame.columns))
    path = data / "quantum_readout" / "ibmq_lima_5q.csv"
    T, side, *_ = read_oriented(path, None)
    assert side == "columns"
    assert_allclose(T.matrix, np.loadtxt(path, delimiter=","), atol=1e-12)
