"""What the site adds to Sphinx: pictures in Markdown, the gallery, the list of theorems, and
formulas without scripts."""

import base64
import itertools
import json
import re
import shutil
import textwrap
from pathlib import Path

import catalogue
from docutils import nodes
from latex2mathml.converter import convert

_PLOT = re.compile(r"^```\{plot\}\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def _plots(app, page, source):
    """matplotlib's directive writes reStructuredText, so a page in Markdown must hand it over."""

    numbers = itertools.count(1)  # Its own count starts anew in each block, and names collide.

    def wrapped(match):
        head = f".. plot::\n   :filename-prefix: {page}-{next(numbers)}"
        gap = "\n" if match[1].startswith(":") else "\n\n"  # The block's own options join ours.
        return f"```{{eval-rst}}\n{head}{gap}{textwrap.indent(match[1], '   ')}```"

    source[0] = _PLOT.sub(wrapped, source[0])


def _gallery(app):
    """Copy in the notebooks that the gallery lists, and make a card of each one's first picture."""
    docs = Path(app.srcdir)
    folder = docs / "notebooks"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(docs.parent / "notebooks", folder, ignore=shutil.ignore_patterns(".*"))
    cards = []
    for name in re.findall(r"^notebooks/(\w+)$", (docs / "gallery.md").read_text("utf-8"), re.M):
        cells = json.loads((folder / f"{name}.ipynb").read_text("utf-8"))["cells"]
        outputs = (out.get("data", {}) for cell in cells for out in cell.get("outputs", []))
        picture = next((data["image/png"] for data in outputs if "image/png" in data), None)
        if picture is None:
            raise ValueError(f"{name}.ipynb has no picture: execute it with the inline backend.")
        (folder / f"{name}.png").write_bytes(base64.b64decode("".join(picture)))
        link = f"notebooks/{name}.ipynb"
        cards.append(f"- ![](notebooks/{name}.png) []({link})")
    (folder / "cards.txt").write_text("\n".join(cards), "utf-8")


def _mathml(display):
    def visit(translator, node):
        formula = convert(node.astext().replace("{aligned}", "{align*}"), display=display)
        translator.body.append(
            f'<div class="math">{formula}</div>' if display == "block" else formula
        )
        raise nodes.SkipNode

    return visit, None


def setup(app):
    app.connect("builder-inited", _gallery)
    app.connect("source-read", _plots)
    app.connect("source-read", catalogue.insert)
    app.add_html_math_renderer("mathml", _mathml("inline"), _mathml("block"))
    return {"parallel_read_safe": True}
