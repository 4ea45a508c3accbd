"""Digests and seeds that are the same in every process.

Journal keys, cache keys and every generated document depend on them, so their results must never change.
"""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_as_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*values: object) -> str:
    """SHA-256 of JSON-like values, whatever the order of their keys."""
    return hashlib.sha256(_as_json(values).encode()).hexdigest()


def list_digest(items: Iterable[object], *values: object) -> str:
    """The same as `digest(list(items), *values)`, without keeping the items."""
    hashed = hashlib.sha256(b"[[")
    for position, item in enumerate(items):
        hashed.update(f"{',' * bool(position)}{_as_json(item)}".encode())
    hashed.update(_as_json([[], *values]).removeprefix("[[").encode())
    return hashed.hexdigest()


def file_digest(path: Path) -> str:
    """SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*values: object) -> int:
    """A 63-bit seed that depends on `values` and on nothing else."""
    return int(digest(*values)[:16], 16) >> 1


def replicate_seed(seed: int, replicate: int) -> int:
    """The seed that stands for `seed` in a replicate. It isn't `seed + replicate`, which a training set may use."""
    return derive_seed("replicate", seed, replicate) % 2**31 if replicate else seed


@cache
def code_digest(path: Path) -> str:
    """A digest of a module, or of the modules in a folder, so that nothing cached outlives the code that made it."""
    return digest([file_digest(module) for module in (sorted(path.glob("*.py")) if path.is_dir() else [path])])
