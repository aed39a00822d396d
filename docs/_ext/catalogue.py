"""The list of theorems, written into its page from their statements when the site is built."""

import inspect
import re

from transitions.theorems._statements import TOPICS, theorems_of

MARK = "<!-- catalogue -->"


def _escaped(text):
    return re.sub(r"([\\|*_<`$\[])", r"\\\1", text)


def markdown():
    """A section for each topic, with its module's docstring and a row for each theorem."""
    lines = []
    for title, topic in TOPICS.items():
        lines += [f"### {title}", "", inspect.getdoc(topic), ""]
        lines += ["| Name and objects | Statement | Mutation |", "|---|---|---|"]
        for each in theorems_of(topic):
            name = f"`{each.name}`: {_escaped(', '.join(each.inputs))}"
            lines.append(f"| {name} | {_escaped(each.statement)} | {_escaped(each.mutation)} |")
        lines.append("")
    return "\n".join(lines)


def insert(app, page, source):
    if MARK in source[0]:
        for topic in TOPICS.values():
            app.env.note_dependency(topic.__file__)
        source[0] = source[0].replace(MARK, markdown())
