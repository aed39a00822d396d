"""The ``transitions compare`` command."""

import io
import json
import sys

import numpy as np
import pytest

from transitions.cli import main

ERASED = "truth,yes,no,unsure\nyes,60,0,40\nno,0,60,40\n"
FLIPPED = "truth,no,yes\nno,90,10\nyes,10,90\n"


@pytest.fixture
def run(tmp_path, capsys):
    def call(*tables, options=("--inputs-on", "rows")):
        paths = [tmp_path / f"{i}.csv" for i in range(len(tables))]
        for path, text in zip(paths, tables, strict=True):
            if text is not None:
                path.write_text(text)
        return main(["compare", *map(str, paths), *options]), *capsys.readouterr()

    return call


def test_cifar10n(data, capsys):
    files = [str(data / f"cifar10n/confusion_{x}.csv") for x in ("worst", "aggregate")]
    assert main(["compare", "--inputs-on", "rows", *files]) == 0
    out = capsys.readouterr().out
    assert f"{files[0]} simulates {files[1]} with error 0.346587 " in out
    assert f"{files[1]} simulates {files[0]} with error 0 " in out
    assert f"{files[1]} dominates {files[0]}" in out


def test_text_gives_the_orientation_and_the_relation(run):
    status, out, err = run(ERASED, FLIPPED)
    assert (status, err) == (0, "")
    for words in ("2 inputs on rows, 3 outcomes", "0.100000", "0.060000", "incomparable"):
        assert words in out


def test_json_is_in_the_order_of_the_files(run):
    options = ["--inputs-on", "rows", "--prior", "uniform", "--json"]
    report = json.loads(run(ERASED, FLIPPED, ERASED, options=options)[1])
    expected = [[0, 0.1, 0], [0.06, 0, 0.06], [0, 0.1, 0]]
    np.testing.assert_allclose(report["deficiencies"], expected, atol=1e-8)
    assert report["prior"] == "uniform" and report["dominates"][0] == [True, False, True]


def test_a_name_beyond_the_terminals_encoding(tmp_path, monkeypatch):
    path = tmp_path / "节.csv"
    path.write_text(ERASED)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["compare", str(path), str(path), "--inputs-on", "rows"]) == 0
    assert rb"\u8282.csv" in sys.stdout.buffer.getvalue()


def test_probabilities_show_their_own_orientation(run):
    out = run("0.7,0.2\n0.3,0.8\n", "0.7,0.3\n0.2,0.8\n", options=[])[1]
    assert "inputs on columns" in out and "inputs on rows" in out and "equivalent" in out


@pytest.mark.parametrize(
    ("second", "options", "words"),
    [
        (FLIPPED, [], "inputs"),
        (None, ["--inputs-on", "rows"], "1.csv"),
        ("", ["--inputs-on", "rows"], "1.csv"),
        (FLIPPED.replace("\nyes", "\nmaybe"), ["--inputs-on", "rows"], "'maybe'"),
        (FLIPPED.replace("10,90", "-10,90"), ["--inputs-on", "rows"], "negative"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(run, second, options, words):
    status, out, err = run(ERASED, second, options=options)
    assert (status, out) == (2, "") and words in err and err.count("\n") == 1
