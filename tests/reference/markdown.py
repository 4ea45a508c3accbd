"""Markdown that GitHub and MkDocs show alike."""

import json
import re
from inspect import cleandoc
from pathlib import Path
from textwrap import indent

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs/reference"

_CODE_BLOCK = re.compile(r"(```.*?```)", re.DOTALL)
_CODE_OR_SIGN = re.compile(r"`[^`]+`|<|(?<=[\w/])\*(?=[\w./])")
_TEXT_BEFORE_LIST = re.compile(r"^(?![-*] |\||\d+\. |\s).+\n(?=[-*] |\||1\. )", re.MULTILINE)


def prose(text):
    """Turn a description or a docstring into Markdown. Text such as <image 2> or videos*.zip stays as it is written."""
    parts = _CODE_BLOCK.split(cleandoc(text or ""))
    parts[::2] = (_TEXT_BEFORE_LIST.sub(r"\g<0>\n", _CODE_OR_SIGN.sub(_escaped, part)) for part in parts[::2])
    return "".join(parts)


def _escaped(match):
    return {"<": "&lt;", "*": r"\*"}.get(match[0], match[0])


def literal(value):
    """Write a value as a user would in YAML."""
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w.:/-]*", value)
    return f"`{value if is_word else json.dumps(value, ensure_ascii=False)}`"


def series(items, conjunction="or"):
    """Join items as in "a, b or c"."""
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def bullet(head, text):
    """Write one item of a list, with its text below its head. The text may have several paragraphs."""
    return "- " + indent(f"{head}<br>\n{text}" if text else head, "    ").lstrip()


def blocks(*parts):
    """Join the parts that aren't empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)


def page(title, source, *parts):
    """Write a whole page. `source` says where a contributor changes its text."""
    return blocks(f"<!-- `make reference` writes this page from {source}. -->", f"# {title}", *parts) + "\n"
