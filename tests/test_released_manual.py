"""Every example that the last release printed still runs, and still gives its numbers."""

import ast
import doctest
import io
import math
import re
import subprocess
import tarfile
from fractions import Fraction
from pathlib import Path

import pytest

RELEASE = "a2024d3"
ROOT = Path(__file__).parent.parent

# For each page or module, a piece of each example whose result has changed, with the heading of
# the changelog's entry that says why.
COUNTED, ADVICE = "Comparisons of counted tables", "Advice on labels and features"
DEFAULTS = "Defaults of the estimators"
EXCUSED = {
    "docs/comparing.md": {"to_identity_intervals": COUNTED},
    "docs/labels.md": {"labels.difficulty(": ADVICE, "labels.buy_labels(": ADVICE},
    "docs/mcf.md": {"MCFClassifier(noise=Gain(0.3))": DEFAULTS},
    "docs/mean.md": {"gamma_scores_": DEFAULTS},
    "docs/tables.md": {"test.to_csv(": "Files"},
    "transitions/comparison/_results.py": {"confidence_interval()": COUNTED},
    "transitions/labels/_difficulty.py": {"labels.difficulty(": ADVICE},
    "transitions/labels/_purchase.py": {"labels.buy_labels(": ADVICE},
    "transitions/orders/_information.py": {"erasure(2, 0.35)": "Verdicts"},
}


def released_examples():
    """The text of each page, and of each module's docstrings, that has an example."""
    command = ["git", "archive", RELEASE, "README.md", "docs", "transitions"]
    try:
        archive = subprocess.check_output(command, cwd=ROOT)
    except (OSError, subprocess.CalledProcessError):
        return [pytest.param("", [], marks=pytest.mark.skip(reason="needs the git history"))]
    found = []
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            is_text = member.name.endswith((".md", ".py"))
            text = tar.extractfile(member).read().decode() if is_text else ""
            if ">>> " in text:
                texts = [text] if member.name.endswith(".md") else docstrings(text)
                found.append(pytest.param(member.name, texts, id=member.name))
    return found


def docstrings(source):
    kinds = ast.Module, ast.ClassDef, ast.FunctionDef
    holders = (node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds))
    return list(filter(None, map(ast.get_docstring, holders)))


def values(text):
    return re.findall(r"\b(?:True|False|None)\b|-?\d+(?:/\d+|\.?\d*(?:e[-+]?\d+)?)", text)


def agree(old, new):
    """Whether two printed values are the same, to the digits that the old one showed."""
    if old == new or old[0].isalpha() or new[0].isalpha():
        return old == new
    places = len(old.partition(".")[2]) if "." in old and "e" not in old else math.inf
    return abs(Fraction(old) - Fraction(new)) <= 10.0**-places + 1e-12


class SameValues(doctest.OutputChecker):
    """Printed text may improve and say more, but it must hold the old values, in order."""

    def check_output(self, want, got, flags):
        remaining = iter(values(got))
        return all(any(agree(old, new) for new in remaining) for old in values(want))


class Differences(doctest.DocTestRunner):
    def __init__(self):
        super().__init__(SameValues())
        self.changed = {}

    def report_failure(self, out, test, example, got):
        self.changed[example.source] = f"{example.want} became {got}"

    def report_unexpected_exception(self, out, test, example, exc_info):
        self.changed[example.source] = repr(exc_info[1])


def test_the_comparison_can_fail():
    same = SameValues().check_output
    assert same("0.15 True", "Now 0.1504, of 3: True", 0)
    assert not same("0.15", "0.17", 0) and not same("True", "None", 0) and not same("1/3", "0.3", 0)


def test_the_changelog_explains_each_excuse():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert all(f"# {heading}\n" in changelog for x in EXCUSED.values() for heading in x.values())


@pytest.mark.slow
@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(("name", "texts"), released_examples())
def test_it_still_gives_its_numbers(name, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    runner, excused = Differences(), EXCUSED.get(name, {})
    for text in texts:
        runner.run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert runner.tries
    assert not {
        source: change
        for source, change in runner.changed.items()
        if not any(piece in source for piece in excused)
    }
