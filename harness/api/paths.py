"""Paths as users type them."""

import os
import unicodedata
from pathlib import Path


def user_path(path: str | Path) -> Path:
    """With `~` expanded where it can be. `Path.expanduser` raises for a name such as `~$clips.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def written_path(folder: Path, text: str) -> Path:
    """What a path in a file leads to, even if it was written on Windows, or its accents were encoded by macOS."""
    tidy = text.strip().strip('"').replace("\\", "/")
    spellings = (text, tidy, unicodedata.normalize("NFC", tidy), unicodedata.normalize("NFD", tidy))
    paths = [folder / user_path(spelling) for spelling in spellings]
    # `Path.exists` raises for a name that is too long.
    return next(filter(os.path.exists, paths), paths[1])
