"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: str | Path) -> Path:
    """With `~` expanded where it can be. `Path.expanduser` raises for a name such as `~$clips.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
