"""The page on the source texts names only what exists."""

import re
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import transitions as tr

ROOT = Path(__file__).parent.parent
LINES = (ROOT / "docs/sources.md").read_text(encoding="utf-8").splitlines()
TABLES = "\n".join(line for line in LINES if line.startswith("|"))


def test_names_tests_and_theorems_exist():
    quoted = set(re.findall(r"`([\w./]+)`", TABLES))
    tests = {name for name in quoted if name.endswith(".py")}
    assert tests and all((ROOT / "tests" / name).is_file() for name in tests)
    for name in quoted - tests:
        owner, _, last = f"tr.{name}".rpartition(".")
        found = attrgetter(owner)(SimpleNamespace(tr=tr))
        assert hasattr(found, last) or last in getattr(found, "__annotations__", ()), name
    theorems = set(re.findall(r'"(\w+)"', TABLES))
    assert theorems and theorems <= set(tr.theorems.catalogue().index)
