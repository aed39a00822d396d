"""Check with numpydoc that every public callable lists its parameters and what it returns."""

import inspect
import re
import sys
from pathlib import Path
from pkgutil import resolve_name

from numpydoc.validate import validate

# No docstring; parameters missing, unknown or out of order; no Returns.
CHECKS = {"GL08", "PR01", "PR02", "PR03", "RT01"}


def public_names():
    """What the API page shows, with the methods that this library gives its classes."""
    page = Path("docs/api.rst").read_text(encoding="utf-8")
    names = [f"transitions.{x}" for x in re.findall(r"auto(?:class|function):: (\w+)", page)]
    for module in re.findall(r"automodule:: (\S+)", page):
        names += [f"{module}.{name}" for name in resolve_name(module).__all__]
    for name in names:
        value = resolve_name(name)
        if inspect.isfunction(value) or inspect.isclass(value):
            yield name, value
        for member, method in inspect.getmembers(value if inspect.isclass(value) else None):
            ours = getattr(method, "__module__", None) or ""
            public = inspect.isroutine(method) and member[0] != "_"
            # An override without a docstring shows that of its base class, which is checked there.
            inherited = public and method.__doc__ is None and inspect.getdoc(method)
            if public and ours.startswith("transitions") and not inherited:
                yield f"{name}.{member}", method


def faults():
    for name, value in public_names():
        # A result is made by the library, and lists Attributes in place of Parameters.
        if (
            inspect.isclass(value)
            and "Attributes\n" in value.__doc__
            and "Parameters\n" not in value.__doc__
        ):
            continue
        for code, message in validate(name)["errors"]:
            if code in CHECKS:
                yield f"{name}: {code} {message}"


sys.exit("\n".join(faults()) or None)
