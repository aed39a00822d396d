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
        *(
            (f"transitions/{topic}", {"core", "io", "learning", *TOPICS})
            for topic in sorted(TOPICS)
        ),
    ],
)
def test_imports_point_one_way(folder, allowed):
    paths = [path for pattern in ("*.py", "*.pyi") for path in (ROOT / folder).rglob(pattern)]
    found = {(path.name, part) for path in paths for part in imported_parts(path)}
    assert paths and bool(found) == bool(allowed)
    assert not {(name, part) for name, part in found if part not in allowed}


def private(name):
    return name.startswith("_") and not name.endswith("__")


PARTS = {
    path.stem: [ast.parse(p.read_text("utf-8")) for p in ([*path.rglob("*.py")] or [path])]
    for path in [ROOT / "lp", *(ROOT / "transitions").glob("[a-z]*")]
    if path.suffix != ".typed"
}


def foreign_attributes(trees):
    """Underscore attributes that are read from another object, and that the package never sets."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    own |= {getattr(node, "attr", None) or getattr(node, "id", None) for node in stored}
    read = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) != "self"
    }
    documented = {"_fields", "_replace", "_asdict", "_getframe"}  # by the standard library
    return set(filter(private, read)) - own - documented


def test_no_package_reads_anothers_underscore_attributes():
    assert foreign_attributes([ast.parse("T._in.size + self._mine")]) == {"_in"}
    assert not {part: x for part, trees in PARTS.items() if (x := foreign_attributes(trees))}


@pytest.mark.parametrize("part", PARTS)
def test_no_package_imports_anothers_underscore_modules(part):
    imports = [n for tree in PARTS[part] for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    paths = [
        [*(node.module or "").split("."), alias.name] for node in imports for alias in node.names
    ]
    foreign = [path for path in paths if path[0] == "transitions" and path[1] != part]
    assert not [".".join(path) for path in foreign if any(map(private, path))]


def test_every_part_has_a_place_in_that_order():
    parts = {path.stem for path in (ROOT / "transitions").glob("[a-z]*")} - {"py"}
    assert parts == {"core", "io", "learning", *TOPICS, *LEAVES}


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
