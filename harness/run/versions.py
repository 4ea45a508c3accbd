"""What a run was made with."""

import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

import numpy as np

from harness.api.hashing import digest, file_digest

_RECORDED_PACKAGES = (
    *("visual-harness", "lm-eval", "av", "bpy", "pillow", "torch", "transformers", "peft"),
    *("open_spiel", "ale-py", "pettingzoo", "mpe2"),
)
_OWN_PACKAGES = ("harness", "harness.renderers", "harness.tasks")
_CODE_SUFFIXES = (".py", ".yaml", ".yml", ".jinja", ".json")
_IMPORTED_AT = time.time()


@cache
def package_versions() -> Mapping[str, str]:
    return {name: found.version for name in _RECORDED_PACKAGES for found in metadata.distributions(name=name)}


@cache
def software_digest() -> str:
    """It changes with any edit to harness or its tasks, and with the libraries that play and draw games."""
    return digest(code_files_digest(_own_files()), package_versions(), np.__version__, sys.version)


def was_edited_since_import() -> bool:
    """Then this process may run a mix of old and new files, which no digest describes."""
    try:
        return any(_IMPORTED_AT <= path.stat().st_mtime <= time.time() for path in _own_files() if _is_code(path))
    except OSError:
        return True


def code_files_digest(paths: Iterable[Path]) -> str:
    return digest([[str(path), file_digest(path)] for path in sorted(paths) if _is_code(path)])


def _own_files() -> Iterator[Path]:
    return (path for package in _OWN_PACKAGES for path in Path(str(files(package))).rglob("*.*"))


def _is_code(path: Path) -> bool:
    return path.suffix.lower() in _CODE_SUFFIXES and path.is_file()
