"""Documents from local files, or anything else that `datasets` loads."""

import hashlib
import math
import re
from glob import escape
from pathlib import Path
from typing import Any

from harness.api.errors import SampleError, unknown_name
from harness.api.paths import written_path
from harness.api.source import Doc
from harness.media.archive import media_file
from harness.media.cache import cached
from harness.sources.columns import aliases, columns_read
from harness.sources.csv_file import typed_column
from harness.sources.local_files import find_data_files, read_plain_rows
from harness.spec.located import Located

_FILE_FORMATS = {"arrow", "csv", "imagefolder", "json", "parquet", "text", "videofolder", "webdataset"}
# Providers and browsers go by a file's suffix, and embedded bytes often have no name.
_SUFFIXES = {
    rb"....ftypqt": ".mov",
    rb"....ftypavif": ".avif",
    rb"....ftyp": ".mp4",
    rb"\x1a\x45\xdf\xa3.{0,40}webm": ".webm",
    rb"\x1a\x45\xdf\xa3": ".mkv",
    rb"RIFF....AVI": ".avi",
    rb"RIFF....WEBP": ".webp",
    rb"GIF8": ".gif",
    rb"\x89PNG": ".png",
    rb"\xff\xd8\xff": ".jpg",
}


class DatasetSource:
    def __init__(self, spec: Located) -> None:
        self._folder = spec.place("dataset_kwargs" if "dataset_kwargs" in spec.data else "dataset_path").folder
        split_key = "test_split" if spec.data.get("test_split") else "validation_split"
        rows = read_plain_rows(spec, split_key)
        self._rows = _load_split(spec, split_key) if rows is None else rows
        self._aliases = aliases(columns_read(spec), self._rows[0] if len(self._rows) else ())

    def __len__(self) -> int:
        return len(self._rows)

    def doc(self, index: int) -> Doc:
        doc = {column: _as_json(value) for column, value in self._rows[index].items()}
        return doc | {alias: doc[column] for alias, column in self._aliases.items()}

    def locate(self, doc: Doc, value: Any) -> Path:
        if not isinstance(value, str) or not value.strip():
            raise SampleError(f"Expected the path of an image or video, not {value!r}. Fill it in.")
        return media_file(self._folder, value)


def _load_split(spec: Located, split_key: str) -> Any:
    import datasets

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # Or reading a local file would call a web service.
    path = spec.data["dataset_path"]
    options = dict(spec.data.get("dataset_kwargs") or {})
    target = spec.data.get("doc_to_target")
    # pandas would make 7 of the target 007, and nothing of NA.
    guards_target = path == "csv" and isinstance(target, str) and "features" not in options
    if guards_target:
        options["converters"] = {target: str}
    if path == "csv" and spec.get(("choices", "drop_empty")):  # Or the options None and NA would be dropped.
        options = {"keep_default_na": False, "na_values": [""]} | options
    is_saved = False
    if path in _FILE_FORMATS:
        options |= _local_options(spec, options)
    elif (local := written_path(spec.place("dataset_path").folder, path)).is_dir():
        path, is_saved = str(local), (local / datasets.config.DATASETDICT_JSON_FILENAME).is_file()
    try:
        name = spec.data.get("dataset_name")
        splits = datasets.load_from_disk(path) if is_saved else datasets.load_dataset(path, name, **options)
    except Exception as error:  # Each format and file system has exceptions of its own.
        cause = error.__cause__ or error
        files = f" from {options['data_files']}" if "data_files" in options else ""
        reason = str(cause).strip().rstrip(".") or type(cause).__name__
        raise spec.error(["dataset_path"], f"Can't load the data set{files}: {reason}.") from error
    if not isinstance(splits, datasets.DatasetDict):
        raise spec.error(["dataset_kwargs"], "Remove `split` and `streaming`. test_split names the split.")
    if spec.data[split_key] not in splits:
        raise spec.error([split_key], unknown_name("split", spec.data[split_key], map(str, splits)))
    split = splits[spec.data[split_key]]
    _leave_media_encoded(split.info.features)
    if guards_target and target in split.column_names:
        targets = typed_column([cell or None for cell in split[target]])
        return [row | {target: value} for row, value in zip(split.to_list(), targets, strict=True)]
    return split


def _local_options(spec: Located, options: dict[str, Any]) -> dict[str, Any]:
    """Options that make relative paths start at the task's file."""
    if "data_files" in options:
        splits = find_data_files(spec)
        patterns = {
            split: [escape(str(path)) if isinstance(path, Path) else path for path in paths]
            for split, paths in splits.items()
        }
        return {"data_dir": None, "data_files": patterns}
    if "data_dir" in options:
        return {"data_dir": str(written_path(spec.place("dataset_kwargs", "data_dir").folder, options["data_dir"]))}
    raise spec.error(["dataset_path"], "Name the files, as in dataset_kwargs: {data_files: {test: clips.csv}}.")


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
        suffix = next((suffix for start, suffix in _SUFFIXES.items() if re.match(start, value, re.DOTALL)), "")
        return str(cached("embedded", hashlib.sha256(value).hexdigest(), suffix, lambda path: path.write_bytes(value)))
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
