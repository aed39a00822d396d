"""The direction of imports, what an import loads, and the API page."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import transitions as tr

ROOT = Path(__file__).parent.parent
LEAVES = {"theorems", "plot", "cli"}
TOPICS = {"comparison", "features", "labels", "mcf", "mean", "pacbayes"}
TOPICS |= {"dichotomy", "models", "orders"}


def imported_parts(path):
    """The parts of ``transitions`` that a file imports; "" stands for the whole package."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            names = [[*base, *module, alias.name] for alias in node.names]
        else:
            continue
        yield from ("".join(name[1:2]) for name in names if name[0] == "transitions")


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("lp", set()),
        ("transitions/core", {"core"}),
        *((f"transitions/{topic}", {"core", *TOPICS}) for topic in sorted(TOPICS)),
    ],
)
def test_imports_point_one_way(folder, allowed):
    paths = [path for pattern in ("*.py", "*.pyi") for path in (ROOT / folder).rglob(pattern)]
    found = {(path.name, part) for path in paths for part in imported_parts(path)}
    assert paths and bool(found) == bool(allowed)
    assert not {(name, part) for name, part in found if part not in allowed}


def test_every_part_has_a_place_in_that_order():
    parts = {path.stem for path in (ROOT / "transitions").glob("[a-z]*")} - {"py"}
    assert parts == {"core", *TOPICS, *LEAVES}


def test_a_deficiency_loads_no_heavy_library():
    code = """import sys, transitions as tr
tr.deficiency(tr.channels.symmetric(3, 0.2), tr.channels.erasure(3, 0.5))
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"cvxpy", "sympy", "sklearn", "hypothesis", "matplotlib"} & set(loaded)


def test_the_api_page_lists_the_top_level_names():
    page = (ROOT / "docs/api.rst").read_text(encoding="utf-8")
    listed = re.findall(r"^\.\. auto\w+:: (?:transitions\.)?(\w+)$", page, flags=re.MULTILINE)
    assert sorted(listed) == sorted(tr.__all__)
