"""Sphinx settings."""

from importlib import metadata

import transitions

project = "markov-transitions"
release = metadata.version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]

html_theme = "furo"
html_title = project
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# MathJax would otherwise split a formula across the lines of a narrow table cell.
mathjax4_config = {"output": {"linebreaks": {"inline": False}}}

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
# Types are prose ("array, shape (n, k)"), and not names to be linked.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"


def _skip(app, what, name, member, skip, options):
    """List a name once, at the top level if it is there, and leave out scikit-learn's routing."""
    topic = app.env.current_document.autodoc_module != "transitions"
    repeated = what == "module" and topic and getattr(transitions, name, None) is member
    return True if repeated or name.endswith("_request") else None


def setup(app):
    app.connect("autodoc-skip-member", _skip)
