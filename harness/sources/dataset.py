"""Documents from anything that `datasets` loads."""

import hashlib
import math
from glob import escape, glob
from pathlib import Path
from typing import Any

from harness.api.errors import SampleError, unknown_name
from harness.api.source import Doc
from harness.media.cache import cached
from harness.sources.csv_file import csv_options, tidy_rows
from harness.spec.located import KeyPath, Located

_FILE_FORMATS = {"arrow", "csv", "imagefolder", "json", "parquet", "text", "videofolder", "webdataset"}


class DatasetSource:
    def __init__(self, spec: Located) -> None:
        self._folder = spec.place("dataset_kwargs" if "dataset_kwargs" in spec.data else "dataset_path").folder
        split = _load_split(spec)
        _leave_media_encoded(split.info.features)
        self._rows = tidy_rows(split) if spec.data["dataset_path"] == "csv" else split

    def __len__(self) -> int:
        return len(self._rows)

    def doc(self, index: int) -> Doc:
        return {column: _as_json(value) for column, value in self._rows[index].items()}

    def locate(self, doc: Doc, value: Any) -> Path:
        if not isinstance(value, str) or not value.strip():
            raise SampleError(f"Expected the path of an image or video, not {value!r}. Fill it in.")
        path = self._folder / value
        return path if path.exists() else self._folder / Path(value.strip().replace("\\", "/")).expanduser()


def _load_split(spec: Located) -> Any:
    import datasets

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # Or reading a local CSV file would call a web service.
    path = spec.data["dataset_path"]
    options = dict(spec.data.get("dataset_kwargs") or {})
    if path not in _FILE_FORMATS and (local := spec.place("dataset_path").folder / path).is_dir():
        path = str(local)
    if path in _FILE_FORMATS:
        options |= _local_files(spec, options)
    split_key = "test_split" if spec.data.get("test_split") else "validation_split"
    try:
        splits = datasets.load_dataset(path, spec.data.get("dataset_name"), **options)
    except Exception as error:  # Each format and file system has exceptions of its own.
        cause = error.__cause__ or error
        files = f" from {options['data_files']}" if "data_files" in options else ""
        cure = "Save it as UTF-8." if isinstance(cause, UnicodeError) else "Check that it is whole and has rows."
        reason = str(cause).strip().rstrip(".") or type(cause).__name__
        raise spec.error(["dataset_path"], f"Can't load the data set{files}: {reason}. {cure}") from error
    if not isinstance(splits, dict):
        raise spec.error(["dataset_kwargs"], "Remove `split`, and name the split with test_split.")
    if spec.data[split_key] not in splits:
        raise spec.error([split_key], unknown_name("split", spec.data[split_key], map(str, splits)))
    return splits[spec.data[split_key]]


def _local_files(spec: Located, options: dict[str, Any]) -> dict[str, Any]:
    """Options that make relative paths start at the task's file."""
    found: list[Path] = []

    def resolve(value: Any, keys: KeyPath) -> Any:
        if isinstance(value, dict):
            return {split: resolve(item, (*keys, split)) for split, item in value.items()}
        if isinstance(value, list):
            return [resolve(item, (*keys, index)) for index, item in enumerate(value)]
        if "://" in str(value):
            return value
        folder = spec.place(*keys).folder / (options.get("data_dir", "") if "data_files" in keys else "")
        given = Path(str(value).replace("\\", "/")).expanduser()
        pattern = escape(str(folder / given)) if (folder / given).exists() else str(escape(str(folder)) / given)
        matches = sorted(glob(pattern, recursive=True))  # noqa: PTH207 (Path.glob refuses absolute patterns)
        if not matches:
            raise spec.error(keys, f"No such file: {folder / given}. Relative paths start at the task's file.")
        found.extend(map(Path, matches))
        return pattern if "data_files" in keys else matches[0]

    key = "data_files" if "data_files" in options else "data_dir"
    if key not in options:
        raise spec.error(["dataset_path"], "Name the files, as in dataset_kwargs: {data_files: {test: clips.csv}}.")
    resolved = {"data_dir": None, key: resolve(options[key], ("dataset_kwargs", key))}
    if spec.data["dataset_path"] == "csv":
        return csv_options([path for path in found if path.is_file()], options) | resolved
    return resolved


def _leave_media_encoded(feature: Any) -> None:
    """harness decodes them itself, and only for the documents that are played."""
    if isinstance(feature, dict | list):
        for child in feature.values() if isinstance(feature, dict) else feature:
            _leave_media_encoded(child)
    elif hasattr(feature, "feature"):
        _leave_media_encoded(feature.feature)
    elif type(feature).__name__ in ("Audio", "Image", "Pdf", "Video"):
        feature.decode = False


def _as_json(value: Any) -> Any:
    """Embedded media become files in the cache, and their paths stand in the document."""
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        return _as_json(value["bytes"]) if value["bytes"] else value["path"]
    if isinstance(value, bytes):
        return str(cached("embedded", hashlib.sha256(value).hexdigest(), "", lambda path: path.write_bytes(value)))
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
