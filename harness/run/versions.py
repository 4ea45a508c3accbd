"""What a run was made with."""

import sys
from collections.abc import Iterator, Mapping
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


@cache
def package_versions() -> Mapping[str, str]:
    return {name: found.version for name in _RECORDED_PACKAGES for found in metadata.distributions(name=name)}


@cache
def software_digest() -> str:
    """It changes with any edit to harness or its tasks, and with the libraries that play and draw games."""
    own = [folder_digest(Path(str(files(package)))) for package in _OWN_PACKAGES]
    return digest(own, package_versions(), np.__version__, sys.version)


def folder_digest(folder: Path) -> str:
    return digest([[str(path), file_digest(path)] for path in _code_files(folder)])


def _code_files(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*.*")) if path.suffix.lower() in _CODE_SUFFIXES and path.is_file())
