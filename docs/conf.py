"""Sphinx settings."""

import sys
from pathlib import Path

import transitions

sys.path.append(str(Path(__file__).parent / "_ext"))

project = "markov-transitions"
release = transitions.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "matplotlib.sphinxext.plot_directive",
    "manual",
]
exclude_patterns = ["_build"]

html_theme = "furo"
html_title = project
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"  # Browsers draw it themselves, so it needs no network.

nb_execution_mode = "off"  # The notebooks are kept with their output, and CI runs them.
nb_merge_streams = True
plot_formats = [("png", 110)]
plot_include_source = True
plot_html_show_formats = plot_html_show_source_link = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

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
