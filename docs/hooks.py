"""MkDocs hooks that make the pages' links work in the site as they do on GitHub.

The README becomes the home page. Any other file or folder that a page links to outside docs/ becomes a page in source/.
"""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
_LINK_TARGET = re.compile(r"(?<=\]\()(?!\w+:|/)[^)#\s]+")
_DOWNLOADS = {".gif", ".ipynb", ".jpg", ".jsonl", ".mp4", ".pdf", ".png", ".svg", ".zip"}
"""Files of these types are copied, and not shown as code."""


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README and all that the pages link to, and point the links at them."""
    waiting = [(file, DOCS / file.src_uri) for file in files.documentation_pages()]

    def add(path: Path) -> str:
        """Give the place of a file or a folder in the site, and add it if it isn't there yet."""
        if (path / "README.md").exists():
            path /= "README.md"
        uri = _uri(path)
        if not path.is_relative_to(DOCS) and files.get_file_from_path(uri) is None:
            content = path.read_bytes() if path.suffix in _DOWNLOADS else _markdown(path)
            files.append(file := File.generated(config, uri, content=content))
            if path.suffix == ".md":
                waiting.append((file, path))
        return uri

    def relink(file: File, origin: Path) -> None:
        def target(link: re.Match[str]) -> str:
            path = (origin.parent / unquote(link[0])).resolve()
            if not (path.exists() and path.is_relative_to(ROOT)):
                return link[0]  # MkDocs reports it.
            return quote(Path(os.path.relpath(add(path), Path(file.src_uri).parent)).as_posix())

        file.content_string = _LINK_TARGET.sub(target, file.content_string)

    add(ROOT)
    while waiting:
        relink(*waiting.pop())
    return files


def _uri(path: Path) -> str:
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    suffix = "" if path.suffix in {".md", *_DOWNLOADS} else ".md"
    return f"source/{path.relative_to(ROOT).as_posix()}{suffix}"


def _markdown(path: Path) -> str:
    """Give a page as it is, a source file as a block of code, and a folder as the names in it."""
    if path.suffix == ".md":
        return path.read_text("utf-8")
    if path.is_dir():
        names = (child.name + "/" * child.is_dir() for child in path.iterdir() if child.name != "__pycache__")
        text = "\n".join(sorted(names))
    else:
        text = path.read_text("utf-8").rstrip()
    head = "---\nsearch: {exclude: true}\nhide: [navigation, toc]\n---"
    return f"{head}\n# `{path.relative_to(ROOT).as_posix()}`\n\n``````{path.suffix[1:] or 'text'}\n{text}\n``````\n"
