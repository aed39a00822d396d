"""Every example that the first release printed still runs."""

import ast
import doctest
import io
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASE = "588e098"


def released_examples():
    """The text of each page, and of each module's docstrings, that has an example."""
    command = ["git", "archive", RELEASE, "README.md", "docs", "transitions"]
    try:
        archive = subprocess.check_output(command, cwd=Path(__file__).parent.parent)
    except (OSError, subprocess.CalledProcessError):
        return [pytest.param([], marks=pytest.mark.skip(reason="needs the git history"))]
    found = []
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            text = tar.extractfile(member).read().decode() if member.isfile() else ""
            if ">>> " in text:
                texts = [text] if member.name.endswith(".md") else docstrings(text)
                found.append(pytest.param(texts, id=member.name))
    return found


def docstrings(source):
    kinds = ast.Module, ast.ClassDef, ast.FunctionDef
    holders = (node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds))
    return list(filter(None, map(ast.get_docstring, holders)))


class AnyWording(doctest.OutputChecker):
    """Printed text may improve, but an example may raise only where it did."""

    def check_output(self, want, got, flags):
        return True


@pytest.mark.slow
@pytest.mark.filterwarnings("default:The source dominates.*false exactly")  # as one example is
@pytest.mark.parametrize("texts", released_examples())
def test_it_still_runs(texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DebugRunner(AnyWording())
    for text in texts:
        runner.run(doctest.DocTestParser().get_doctest(text, {}, "released", None, 0))
    assert runner.tries and not runner.failures
