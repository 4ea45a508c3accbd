"""Documents from local files, or anything else that `datasets` loads."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from glob import escape
from pathlib import Path
from typing import Any

from harness.api.source import Doc, Source
from harness.config.task import TaskConfig
from harness.data.csv_file import VALUE_OPTIONS, convert_cells, plain_name, spreadsheet_fault
from harness.data.downloads import locate
from harness.data.hub import gated_message
from harness.data.hub_tables import FORMATS, with_local_table
from harness.data.local_files import Table, columns_read, find_data_files, read_plain_rows, scored_split, target_columns
from harness.data.media_library import MediaLibrary
from harness.data.repository import FILE_FORMATS, HUB_ID
from harness.media.embedded import base64_file, embedded_file
from harness.utils.errors import SampleError, unknown_name
from harness.utils.files import written_path

_MAX_CSV_COLUMNS = 2**14

logger = logging.getLogger(__name__)


class DatasetSource(Source):
    """The scored split of a task's `dataset_path`. A column is also found under its name in another case or spacing."""

    def __init__(self, config: TaskConfig) -> None:
        spec = config.spec
        self._folder = spec.place("dataset_kwargs" if "dataset_kwargs" in spec.data else "dataset_path").folder
        _check_is_no_file(config)
        self.library = None if config.media is None else MediaLibrary(config)
        config = with_local_table(config)
        rows = read_plain_rows(config)
        self._rows = _load_split(config) if rows is None else rows
        self._aliases = _aliases(columns_read(spec), self._rows[0] if len(self._rows) else ())

    def __len__(self) -> int:
        return len(self._rows)

    def doc(self, index: int) -> Doc:
        doc = {column: _as_json(value) for column, value in self._rows[index].items()}
        return doc | {alias: doc[column] for alias, column in self._aliases.items()}

    def locate(self, doc: Doc, value: Any) -> Path:
        if not isinstance(value, str) or not value.strip():
            raise SampleError(f"Expected the path of an image or video, not {value!r}. Fill it in.")
        if embedded := base64_file(value):
            return embedded
        return locate(self.library, self._folder, value)


def _check_is_no_file(config: TaskConfig) -> None:
    """`datasets` would take a file's name for that of a data set on the Hub."""
    path = str(config.dataset_path)
    local, kind = written_path(config.spec.place("dataset_path").folder, path), FORMATS.get(Path(path).suffix.lower())
    if kind and not local.is_dir() and (local.is_file() or not HUB_ID.fullmatch(path)):
        fix = f"dataset_path: {kind}, and dataset_kwargs: {{data_files: {{{scored_split(config).name}: {path}}}}}"
        raise config.spec.error(
            ["dataset_path"], f"This key takes a format, a folder or a Hub id. For a file, write {fix}."
        )


def _aliases(wanted: Collection[str], columns: Collection[str]) -> dict[str, str]:
    """For each wanted name that is no column, the one column that differs from it only in case or spaces."""
    alike = {name: [other for other in columns if plain_name(other) == plain_name(name)] for name in sorted(wanted)}
    return {name: found[0] for name, found in alike.items() if len(found) == 1 and name not in columns}


def _load_split(config: TaskConfig) -> Any:
    """The rows as `datasets` loads them."""
    import datasets
    from huggingface_hub.errors import GatedRepoError

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # Or reading a local file would call a web service.
    spec, path, given = config.spec, str(config.dataset_path), config.dataset_kwargs or {}
    options: dict[str, Any] = _for_cells_as_text(given) if path == "csv" else dict(given)
    is_saved = False
    if path in FILE_FORMATS:
        options |= _local_options(config)
    elif (local := written_path(spec.place("dataset_path").folder, path)).is_dir():
        path, is_saved = str(local), (local / datasets.config.DATASETDICT_JSON_FILENAME).is_file()
    try:
        name = config.dataset_name
        splits = datasets.load_from_disk(path) if is_saved else datasets.load_dataset(path, name, **options)
    except Exception as error:  # Each format and file system has exceptions of its own.
        cause = error.__cause__ or error
        if any(isinstance(found, GatedRepoError) for found in (error, cause, cause.__cause__)):
            raise spec.error(["dataset_path"], gated_message(path)) from error
        files = f" from {options['data_files']}" if "data_files" in options else ""
        reason = str(cause).strip().rstrip(".") or type(cause).__name__
        raise spec.error(["dataset_path"], f"Can't load the data set{files}: {reason}.") from error
    if not isinstance(splits, datasets.DatasetDict):
        raise spec.error(["dataset_kwargs"], "Remove `split` and `streaming`. test_split names the split.")
    if (scored := scored_split(config)).name not in splits:
        raise spec.error([scored.key], unknown_name("split", scored.name, map(str, splits)))
    split = splits[scored.name]
    _leave_media_encoded(split.info.features)
    if path == "json":
        problem = "`datasets` reads these files, and may change a value: 3 to 3.0, or a date's text to a time."
        hint = "To keep values as written, use local, uncompressed .json or .jsonl files, and no option but `field`."
        logger.warning(spec.describe(["dataset_kwargs"], f"{problem} {hint}"))
    return _csv_rows(config, split) if path == "csv" else split


def _for_cells_as_text(options: Mapping[str, object]) -> dict[str, object]:
    """Options that keep pandas from turning 007 into 7, and NA into a missing value."""
    # Converters by position suit only the default engine, and no named index. `datasets` makes a column of one anyway.
    left_out = {*VALUE_OPTIONS, "engine", *(() if options.get("index_col") is False else ["index_col"])}
    kept = {key: value for key, value in options.items() if key not in left_out}
    return {"skipinitialspace": True, **kept, "converters": dict.fromkeys(range(_MAX_CSV_COLUMNS), str)}


def _csv_rows(config: TaskConfig, split: Any) -> Sequence[Doc]:
    """The rows that `datasets` split into cells of text, with the values that a plain CSV file would give."""
    spec, options = config.spec, config.dataset_kwargs or {}
    if "__index_level_0__" in split.column_names and "index_col" not in options:
        problem = "The rows have more cells than the header, so the columns would shift."
        raise spec.error(["dataset_kwargs"], f"{problem} Quote cells that hold the delimiter, or add index_col: false.")
    rows = [{name.strip(): str(cell or "") for name, cell in row.items()} for row in split.to_list()]
    rows = [row for row in rows if any(map(str.strip, row.values()))]
    if fault := spreadsheet_fault(rows, target_columns(spec), options):
        raise spec.error(["dataset_kwargs"], f"Row {fault.row + 1}: {fault.problem}")
    convert_cells(rows, options, config.doc_to_target)
    return Table(rows)


def _local_options(config: TaskConfig) -> dict[str, object]:
    """Options that make relative paths start at the task's file."""
    spec, options = config.spec, config.dataset_kwargs or {}
    if "data_files" in options:
        splits = find_data_files(config)
        patterns = {
            split: [escape(str(path)) if isinstance(path, Path) else path for path in paths]
            for split, paths in splits.items()
        }
        return {"data_dir": None, "data_files": patterns}
    if "data_dir" in options:
        return {"data_dir": str(written_path(spec.place("dataset_kwargs", "data_dir").folder, options["data_dir"]))}
    raise spec.error(["dataset_path"], "Name the files, as in dataset_kwargs: {data_files: {test: clips.csv}}.")


def _leave_media_encoded(feature: Any) -> None:
    """The harness decodes media itself, and only for the documents that are played."""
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
        return str(embedded_file(value))
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
