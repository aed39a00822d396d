"""The direction of imports, what an import loads, and the API page."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import transitions as tr

ROOT = Path(__file__).parent.parent

# Each package, and all that it imports. A package of ``transitions`` may also use any of ``lp``.
GRAPH = {
    "lp.deficiency": "lp.numerics",
    "lp.dichotomy": "lp.deficiency lp.numerics",
    "lp.evidence": "lp.deficiency lp.numerics",
    "lp.features": "lp.deficiency lp.numerics",
    "lp.labels": "lp.deficiency lp.numerics",
    "lp.minimax": "lp.deficiency lp.numerics",
    "lp.models": "lp.numerics",
    "lp.numerics": "",
    "lp.orders": "lp.deficiency lp.numerics",
    "lp.parametric": "lp.deficiency lp.numerics",
    "lp.restricted": "lp.deficiency lp.minimax lp.numerics",
    "certificates": "comparison core io models",
    "cli": "comparison core io transitions",
    "comparison": "core io orders",
    "core": "",
    "dichotomy": "comparison core",
    "features": "comparison core learning",
    "io": "core",
    "labels": "core learning",
    "learning": "core",
    "mcf": "core learning",
    "mean": "core labels learning",
    "models": "comparison core io",
    "orders": "core",
    "pacbayes": "core labels learning",
    "plot": "comparison core dichotomy features labels models",
    "theorems": "comparison core labels transitions",
}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = [p for top in ("lp", "transitions") for p in sorted((ROOT / top).rglob("*.py*"))]
FILES = [path for path in FILES if path.suffix in (".py", ".pyi")]
MODULES = {name_of(path) for path in FILES}


def imports(text, package):
    """Each module and name that the text imports, inside functions too."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join([*base, *filter(None, [node.module])])
            yield from ((module, alias.name) for alias in node.names)


def imports_of(path):
    return imports(path.read_text("utf-8"), path.relative_to(ROOT).parts[:-1])


# A name that a package loads on first use is an import of the module that defines it.
LAZY = {
    (name_of(path), name): module
    for path in FILES
    if path.suffix == ".pyi"
    for module, name in imports_of(path)
}


def home(module, name):
    if f"{module}.{name}" in MODULES:
        return f"{module}.{name}"
    return home(LAZY[module, name], name) if (module, name) in LAZY else module


EDGES = {
    name_of(path): {home(*x) for x in imports_of(path)} & MODULES - {name_of(path)}
    for path in FILES
    if path.suffix == ".py"
}


def package_of(module):
    return ".".join(module.split(".")[:2]).removeprefix("transitions.")


def test_an_import_inside_a_function_is_seen():
    text = "def f():\n    from ..core import channels"
    assert list(imports(text, ("transitions", "io"))) == [("transitions.core", "channels")]


def test_the_graph_between_packages():
    found = {}
    for module, imported in EDGES.items():
        others = {package_of(x) for x in imported} - {package_of(module)}
        if module.startswith("transitions."):
            others = {x for x in others if not x.startswith("lp")}
        if "." in module:
            found.setdefault(package_of(module), set()).update(others)
    assert found == {package: set(imported.split()) for package, imported in GRAPH.items()}
    graphlib.TopologicalSorter(found).prepare()


def test_no_circle_between_modules():
    graphlib.TopologicalSorter(EDGES).prepare()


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
