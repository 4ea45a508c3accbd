"""The rows of one of VS-Bench's Parquet files as documents. Their pictures go to the cache."""

import base64
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import PIL.Image

from harness.api.errors import UsageError
from harness.api.source import Doc
from harness.media.cache import cache_path, cached
from harness.sources.missing_files import LFS_CURE, is_lfs_pointer
from harness.spec.located import Located, Place
from harness.spec.schema import check_schema

_BATCH_ROWS = 8
_BUFFER_BYTES = 2**20
_KIND, _SUFFIX = "vsbench", ".png"
_CURE = "Download it again."


def read_docs(path: Path, game: str, track: str) -> Iterator[Doc]:
    answers = ["label"] if track == "perception" else ["next_legal_actions", "next_action"]
    for number, raw in enumerate(_rows(path, ["prompt", *answers])):
        parsed = {key: _parsed(raw[key]) for key in answers}
        row = Located({"prompt": raw["prompt"], **parsed}, {(): Place(f"{path}, row {number}")})
        check_schema(row, "vsbench_row")
        prompt = row.data["prompt"]
        yield {
            "game": game,
            "row": number,
            "system": prompt["system"],
            "observation": prompt["observation"],
            "instructions": prompt["action"],
            "pictures": [] if track == "text_reasoning" else _store_pictures(row),
            **(_label(row) if track == "perception" else _actions(row)),
        }


def picture_path(sha256: str) -> Path:
    return cache_path(_KIND, sha256, _SUFFIX)


def _rows(path: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    """A few at a time, since a row holds its pictures."""
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        with path.open("rb") as file:
            if is_lfs_pointer(file.read(_BUFFER_BYTES)):
                raise UsageError(f"{path}: This is a Git LFS pointer, not the data. {LFS_CURE}")
            table = pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            if missing := [name for name in columns if name not in table.schema_arrow.names]:
                raise UsageError(
                    f"{path}: It has no column {', '.join(missing)}, but {', '.join(table.schema_arrow.names)}. "
                    "Only VS-Bench's published layout can be scored. Check doc_source.path and doc_source.track."
                )
            for batch in table.iter_batches(_BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise UsageError(f"{path}: Can't read this file ({str(error).rstrip('.')}). {_CURE}") from error


def _parsed(value: Any) -> Any:
    """A column may hold JSON as text."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)
    return value


def _actions(row: Located) -> Doc:
    labels = {int(key): label for key, label in row.data["next_legal_actions"].items()}
    accepted = (labels[key] for key in row.data["next_action"] if key in labels)
    return {"actions": list(dict.fromkeys(labels.values())), "accepted": list(dict.fromkeys(accepted))}


def _label(row: Located) -> Doc:
    try:
        json.dumps(row.data["label"], allow_nan=False)
    except (TypeError, ValueError) as error:
        raise row.error(["label"], f"Expected plain text and numbers ({error}). {_CURE}") from error
    return {"label": row.data["label"]}


def _store_pictures(row: Located) -> list[str]:
    place = ("prompt", "image_path")
    encoded = row.get(place)
    if not encoded or not isinstance(encoded, list):
        raise row.error(place, "Expected a list of PNG pictures in base64. Check doc_source.path and doc_source.track.")
    try:
        return [_store(base64.b64decode(text)) for text in encoded]
    except (OSError, ValueError, TypeError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise row.error(place, f"This is not a whole PNG picture in base64. {_CURE}") from error


def _store(content: bytes) -> str:
    def write(path: Path) -> None:
        PIL.Image.open(BytesIO(content), formats=["PNG"]).verify()
        path.write_bytes(content)

    sha256 = hashlib.sha256(content).hexdigest()
    cached(_KIND, sha256, _SUFFIX, write)
    return sha256
