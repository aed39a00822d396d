"""Files for Lean, and what Lean makes of them."""

import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import transitions as tr
from transitions.cli import main

SAMPLES = Path(__file__).parent / "samples"
STANDARD = {"propext", "Classical.choice", "Quot.sound"}
SOURCE = tr.Transition.from_counts([[5, 2, 1], [2, 4, 9]], inputs_on="columns")
TARGET = tr.Transition.from_counts([[7, 1, 0], [1, 5, 2], [1, 0, 5]], inputs_on="columns")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "Proof.lean"


@pytest.fixture
def proved(tmp_path):
    """Whether Lean proves each file's claim from its three standard axioms.

    The files are checked in one run, which proves the shared theorem once.
    """
    if not (lean := shutil.which("lean")):
        pytest.skip("Lean is not on the PATH")

    def run(text, *others):
        for i, other in enumerate(others):
            own = re.findall(r"(?s)/-! ## The c.*?(?=/-! ## The proof|\Z)", other)
            text += f"\nnamespace Other{i}\n{''.join(own)}\nend Other{i}\n"
        (path := tmp_path / "All.lean").write_text(text, encoding="utf-8")
        done = subprocess.run([lean, path], capture_output=True, encoding="utf-8")
        found = re.findall(r"claim' depends on axioms: \[(.*?)\]", done.stdout, re.DOTALL)
        verdicts = [set(re.split(r",\s+", axioms)) <= STANDARD for axioms in found]
        assert (done.returncode == 0) == all(verdicts), done.stdout[:2000]
        return verdicts

    return run


def written(d, file):
    d.to_lean(file)
    return file.read_text(encoding="utf-8")


def with_bounds(text, lower, upper):
    return re.sub(r"(def Claim .*?) \(.*", rf"\1 ({lower}) ({upper})", text)


def with_table(text, name, T):
    rows = ", ".join(f"[{', '.join(map(str, row))}]" for row in T)
    return re.sub(rf"(?s){name} := table .*?\]\]", f"{name} := table [{rows}]", text)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [None, [Fraction(1, 5), Fraction(1, 2), Fraction(3, 10)]])
def test_lean_accepts_an_exact_result_and_nothing_past_it(file, proved, prior):
    d, step = tr.deficiency(SOURCE, TARGET, prior, exact=True), Fraction(1, 10**30)
    text, blind = written(d, file), np.full((3, 3), Fraction(1, 3))
    false = [
        with_bounds(text, d.value + step, 1),
        with_bounds(text, 0, d.value - step),
        with_table(text, "target", blind),
        with_table(text, "source", SOURCE.fractions * [[1], [Fraction(1, 2)]]),
    ]
    assert proved(text, with_bounds(text, 0, 1), *false) == [True, True] + [False] * 4


@pytest.mark.slow
def test_lean_accepts_a_dominance_floats_and_a_certificate_file(file, proved):
    dominance = written(tr.deficiency(SOURCE.replicate(2), SOURCE, exact=True), file)
    assert "experiments (0) (0)" in dominance
    rng = np.random.default_rng(0)
    long = written(tr.deficiency(rng.dirichlet(np.ones(35), 2).T, np.eye(2), "uniform"), file)
    assert main(["verify", str(SAMPLES / "certificate_2_finite.json"), "--lean", str(file)]) == 0
    false = (
        with_bounds(dominance, "1e-99", 1),
        with_table(dominance, "target", np.eye(2, 3, 0, int)),
    )
    assert proved(dominance, long, file.read_text("utf-8"), *false) == [True] * 3 + [False] * 2


@pytest.mark.slow
def test_lean_on_cifar10n(data, file, proved):
    paths = (data / f"cifar10n/confusion_{x}.csv" for x in ("worst", "aggregate"))
    text = written(tr.deficiency(*(tr.read_csv(x, inputs_on="rows") for x in paths)), file)
    assert "(0.34658" in text
    # Moving one probability of the target leaves it no experiment.
    changed = re.sub(r"(target := table \[\s+\[)[0-9/]+", r"\g<1>1", text)
    assert proved(text, with_bounds(text, "0.3466", 1), changed) == [True, False, False]


def test_labels_stay_in_comments(file):
    def code(labels):
        pair = (tr.Transition(T, inputs=labels) for T in (SOURCE, TARGET))
        lines = written(tr.deficiency(*pair, exact=True), file).splitlines()
        return [line for line in lines if not line.startswith("-- Parameters: ")]

    assert code(["\naxiom x : False", "-/ /- \r#exit", "\u2028\u202e\x00"]) == code(list("abc"))


def test_the_claim_does_not_mention_the_certificate(file):
    text = written(tr.deficiency(SOURCE, TARGET, "uniform"), file)
    statement = text[: text.index("## The proof")]
    assert "def Claim" in statement and "certificate" not in statement.lower()
    assert not re.search("sorry|native_decide|import|^axiom", text, re.MULTILINE)


def test_refusals(file):
    rng = np.random.default_rng(0)
    for n, m in (101, 2), (80, 80):
        d = tr.deficiency(*(rng.dirichlet(np.ones(size), 2).T for size in (n, m)))
        with pytest.raises(tr.TooLargeError, match="too many for Lean"):
            d.to_lean(file)
    assert not file.exists()


def test_the_command(file, tmp_path, capsys):
    models, saved = str(SAMPLES / "certificate_2_polynomial.json"), tmp_path / "proof.json"
    assert main(["verify", models]) == 0
    assert "polynomials of θ in [0, 1]" in capsys.readouterr().out
    assert main(["verify", models, "--lean", str(file)]) == 2 and not file.exists()
    assert "finite experiments only" in capsys.readouterr().err

    (d := tr.deficiency(SOURCE, TARGET)).save(saved)
    assert main(["verify", str(saved), "--lean", str(saved)]) == 2
    assert main(["verify", str(saved), "--lean", str(file)]) == 0
    assert file.read_text(encoding="utf-8") == written(d, tmp_path / "Direct.lean")
