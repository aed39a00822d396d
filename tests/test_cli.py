"""The ``transitions`` command."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import transitions as tr
from transitions.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
ERASED = "truth,yes,no,unsure\nyes,60,0,40\nno,0,60,40\n"
FLIPPED = "truth,no,yes\nno,90,10\nyes,10,90\n"


@pytest.fixture
def run(tmp_path, capsys):
    def call(*tables, options=("--inputs-on", "rows")):
        paths = [tmp_path / f"{i}.csv" for i in range(len(tables))]
        for path, text in zip(paths, tables, strict=True):
            if text is not None:
                path.write_text(text, "utf-8")
        return main(["compare", *map(str, paths), *options]), *capsys.readouterr()

    return call


def test_cifar10n(data, capsys):
    files = [str(data / f"cifar10n/confusion_{x}.csv") for x in ("worst", "aggregate")]
    assert main(["compare", "--inputs-on", "rows", *files]) == 0
    out = capsys.readouterr().out
    assert "aggregate.csv is ahead of" in out and "by 0.347 [" in out


def test_the_example(capsys):
    command = ["compare", str(EXAMPLES / "predictions.csv"), "--truth", "truth"]
    assert main(command) == 0
    out = capsys.readouterr().out
    for words in ("1,797 items", "96.3%", "neighbours is ahead of naive_bayes", "guaranteed"):
        assert words in out
    main([*command, "--json"])
    report = json.loads(capsys.readouterr().out)
    lower, upper = report["intervals"][0][1]
    assert upper - 0.11 < lower < 0.16 < upper and report["guaranteed"]
    assert (report["prior"], report["relations"][1][0]) == ("observed", "ahead")
    assert report["ranking"] == ["neighbours", "naive_bayes"] and report["items"] == [1797] * 2


def test_counts_get_verdicts_that_follow_the_evidence(run):
    status, out, err = run(ERASED, FLIPPED)
    assert (status, err) == (0, "") and "2 inputs on rows, 3 outcomes" in out
    assert "undecided: the first may win by up to" in out and "different items" in out
    out = run(ERASED, FLIPPED, options=["--inputs-on", "rows", "--interval", "none"])[1]
    for words in ("with error 0.1\n", "with error 0.06\n", "incomparable"):
        assert words in out


def test_one_model_gets_its_table_and_its_distance_from_perfect(run):
    status, out, _ = run("y,m\n" + "a,a\n" * 8 + "a,b\n" * 2 + "b,b\n" * 10, options=["--truth=y"])
    assert status == 0 and "90.0%     0.100 [" in out and "2 inputs on columns" in out


@pytest.mark.slow
def test_scores_groups_and_a_picture(run, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{i % 2},{rng.beta(1 + 4 * (i % 2), 3):.3f},{rng.random():.3f},{i // 4}"
        for i in range(400)
    ]
    text, picture = "\n".join(["y,$good,noise,site", *rows]), tmp_path / "gaps.png"
    out = run(text, options=["--truth", "y", "--groups", "site", "--plot", str(picture)])[1]
    for words in ("in 100 groups", "$good is ahead of noise", "approximate", "thresholds"):
        assert words in out
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert run(text, options=["--truth", "y", "--plot", str(tmp_path / "gaps.csv")])[0] == 2


def test_json_is_in_the_order_of_the_files(run):
    options = ["--inputs-on", "rows", "--prior", "uniform", "--interval", "none", "--json"]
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


def test_predictions(run):
    listed = ",y,good,coin,n\n0,a,a,a,45\n1,a,a,b,45\n2,b,b,a,45\n3,b,b,b,45\n"
    status, out, err = run(listed, options=["--truth", "y", "--count", "n"])
    assert status == 0 and "good is ahead of coin by 0.500" in out
    assert err.startswith("transitions: warning: ") and "saved index" in err
    assert err.count("\n") == 1
    options = ["--truth", "y", "--model", "coin", "--model", "good", "--json"]
    report = json.loads(run(listed, options=options)[1])
    assert report["names"] == ["coin", "good"] and report["relations"][1][0] == "undecided"


def test_the_readers_options_are_flags(run):
    options = ["--inputs-on", "rows", "--header", "--sep", "tab", "--decimal", ","]
    status, out, err = run(*["1\t0\n1.085\t3\n2\t47\n"] * 2, options=options)
    assert (status, err) == (0, "") and "2 inputs on rows" in out


def test_a_class_that_is_empty_in_one_table_is_dropped_from_all(run):
    tables = "9,1,0\n0,0,0\n1,2,7\n", "0,0,0\n5,5,1\n0,1,9\n"
    assert "--drop-empty" in run(*tables)[2]
    out = run(*tables, options=["--inputs-on", "rows", "--no-header", "--drop-empty"])[1]
    assert out.count("1 inputs on rows, 3 outcomes; left out the class 1, the class 0") == 2
    assert "3 inputs" in run(*tables, options=["--inputs-on", "rows", "--smoothing", "1"])[1]


def test_margins_that_were_left_out_are_named(run):
    out = run(ERASED, "y,yes,no,Summe\nyes,85,3,88\nno,2,47,49\n")[1]
    assert "2 outcomes; left out column 4 ('Summe')" in out


def test_posterior_intervals_repeat_and_say_what_they_are(run):
    def report(*more):
        return json.loads(run(ERASED, FLIPPED, options=["--inputs-on", "rows", "--json", *more])[1])

    wide, narrow = report(), report("--interval", "posterior")
    assert (wide["guaranteed"], narrow["guaranteed"]) == (True, False)
    assert narrow["intervals"][0][1][1] > 0.1
    assert narrow == report("--interval", "posterior") != report("--interval=posterior", "--seed=1")
    out = run(ERASED, FLIPPED, options=["--inputs-on", "rows", "--interval", "posterior"])[1]
    assert "not guaranteed" in out


def test_no_time_leaves_bounds_and_an_undecided_order(run):
    rng = np.random.default_rng(0)
    E = rng.dirichlet(np.ones(30), size=6).T
    tables = [E, rng.dirichlet(np.full(20, 0.1), size=30).T @ E]
    texts = ["\n".join(",".join(map(repr, row)) for row in x.tolist()) for x in tables]
    status, out, err = run(*texts, options=["--time-limit", "0"])
    assert status == 0 and "undecided" in out and "with error at most" in out
    assert err and all(line.startswith("transitions: warning: ") for line in err.splitlines())


def test_a_terminal_obeys_no_label(run):
    listed = 'y,a\x1b[2J,"b\n\u202ec"\n0,0,0\n1,1,0\n'
    out = run(listed, options=["--truth", "y", "--encoding", "utf-8"])[1]
    assert "a [2J and b  c" in out and "\x1b" not in out and "\u202e" not in out


def test_verify(tmp_path, capsys):
    path = tmp_path / "proof.json"
    tr.deficiency([[1, 1]], [[1, 0], [0, 1]], exact=True).save(path)
    assert main(["verify", str(path)]) == 0
    assert "at least 1/2 and at most 1/2" in capsys.readouterr().out
    path.write_text(json.dumps(json.loads(path.read_text()) | {"upper": "1/3"}))
    for bad in (path, tmp_path / "absent.json"):
        assert main(["verify", str(bad)]) == 2
        out, err = capsys.readouterr()
        assert not out and bad.name in err and err.count("\n") == 1


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"{tr.__version__}\n"


def test_a_closed_pipe_gets_no_traceback(tmp_path):
    (path := tmp_path / "table.csv").write_text(ERASED)
    code = "import sys; from transitions.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "compare", path, path, "--inputs-on", "rows"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
