"""Markdown that GitHub and MkDocs show alike."""

import json
import re
from inspect import cleandoc
from textwrap import indent

_CODE = re.compile(r"(```.*?```|`[^`]+`)", re.DOTALL)
_LIST_AFTER_TEXT = re.compile(r"^((?![-*|] |\d+\. |\s).+\n)(?=[-*|] |1\. )", re.MULTILINE)


def prose(text):
    """Turn a description or a docstring into Markdown. Text such as <image 2> or videos*.zip stays as it is written."""
    parts = _CODE.split(cleandoc(text or ""))
    parts[::2] = (re.sub(r"(?<=[\w/])\*(?=[\w./])", r"\\*", part).replace("<", "&lt;") for part in parts[::2])
    return _LIST_AFTER_TEXT.sub(r"\1\n", "".join(parts))


def literal(value):
    """Write a value as a user would in YAML."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w.:/-]*", value)
    return f"`{value if is_word else json.dumps(value, ensure_ascii=False)}`"


def series(items, conjunction="or"):
    """Join items as in "a, b or c"."""
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def bullet(head, text):
    """Write one item of a list. The text may have several paragraphs."""
    return "- " + indent(f"{head}: {text}" if text else head, "    ").lstrip()


def blocks(*parts):
    """Join the parts that aren't empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)


def page(title, source, *parts):
    """Write a whole page. `source` says where a contributor changes its text."""
    return blocks(f"<!-- `make reference` writes this page from {source}. -->", f"# {title}", *parts) + "\n"
