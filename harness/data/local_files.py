"""The `data_files` of a task: finding them, and reading plain CSV and JSON files without `datasets`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from glob import escape, glob
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes

from harness.api.source import Doc
from harness.config.node import ConfigNode, KeyPath, listed, texts_in
from harness.config.task import TaskConfig, Trait, keys_with
from harness.config.text_file import EncodingError, no_such_file
from harness.data.csv_file import DIALECT_OPTIONS, VALUE_OPTIONS, convert_cells, read_csv_rows
from harness.data.json_file import json_rows
from harness.data.keyed_rows import keyed_rows, rows_by_id
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import written_path
from harness.utils.sequences import LazySequence

_PLAIN_OPTIONS = {"csv": {"sep", "delimiter", *DIALECT_OPTIONS, *VALUE_OPTIONS}, "json": {"field", "key_columns"}}
_LOADING_OPTIONS = {
    *("cache_dir", "download_mode", "keep_in_memory", "num_proc", "revision", "save_infos", "storage_options", "token"),
    *("trust_remote_code", "verification_mode", "block_size", "chunksize", "engine", "memory_map", "use_threads"),
}
"""They say how `datasets` fetches and stores files, and not what the files mean."""
_PLAIN_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"}


class Split(NamedTuple):
    """The name of a split, and the task key that gives it."""

    key: str
    name: str


class Table(LazySequence[Doc]):
    """Rows that all have every column, as None where they had no value.

    It keeps a list for each column, since a dict for each row would take more memory than short values do.
    """

    def __init__(self, rows: Iterable[Doc]) -> None:
        columns: dict[str, list[object]] = {}
        count = 0
        for row in rows:
            columns |= {name: [None] * count for name in row if name not in columns}
            for name, values in columns.items():
                values.append(row.get(name))
            count += 1
        super().__init__(partial(_row, columns), count)


def scored_split(config: TaskConfig) -> Split:
    """Find the split to score: `test_split`, or else `validation_split`."""
    if config.test_split:
        return Split("test_split", config.test_split)
    return Split("validation_split", config.validation_split or "")


def find_data_files(config: TaskConfig) -> dict[str, list[Path | str]]:
    """List the files of each split, with patterns expanded. URLs stay text."""
    spec, options = config.spec, config.dataset_kwargs or {}

    def find(value: object, keys: KeyPath) -> list[Path | str]:
        if "://" in str(value):
            return [str(value)]
        if re.search(r"[\0-\x1f]", str(value)):
            raise spec.error(keys, f"In double quotes a backslash is an escape, which makes this {value!r}. Use /.")
        folder = written_path(spec.place(*keys).folder, options.get("data_dir") or "")
        if (given := written_path(folder, str(value))).is_file():
            return [given]
        pattern = written_path(Path(escape(str(folder))), str(value))
        matches = glob(str(pattern), recursive=True)  # noqa: PTH207 (may be absolute)
        if not (paths := sorted(path for path in map(Path, matches) if path.is_file())):
            raise spec.error(keys, no_such_file(given, "Relative paths start at the task's file."))
        return [*paths]

    given = options["data_files"]
    return {
        split: [path for value in listed(values) for path in find(value, ("dataset_kwargs", "data_files", split))]
        for split, values in (given if isinstance(given, dict) else {"train": given}).items()
    }


def read_plain_rows(config: TaskConfig) -> Table | None:
    """Read the scored split, and give every row every column. None if the files or their options need `datasets`."""
    kind, options = config.dataset_path, config.dataset_kwargs or {}
    rows = _plain_rows(config, kind) if kind in _PLAIN_OPTIONS and "data_files" in options else None
    if rows is None and "key_columns" in options:
        problem = (
            "key_columns needs uncompressed JSON files in data_files, and no other option but `field` and `encoding`."
        )
        raise config.spec.error(["dataset_kwargs", "key_columns"], problem)
    return rows


def _plain_rows(config: TaskConfig, kind: str) -> Table | None:
    options = config.dataset_kwargs or {}
    splits, split = find_data_files(config), scored_split(config)
    if split.name not in splits:
        raise config.spec.error([split.key], unknown_name("split", split.name, splits))
    files = splits[split.name]
    paths = [path for path in files if isinstance(path, Path) and path.suffix.lower() in _PLAIN_SUFFIXES]
    delimiter = options.get("delimiter") or options.get("sep")
    other_options = options.keys() - {"data_files", "data_dir", "encoding"} - _PLAIN_OPTIONS[kind] - _LOADING_OPTIONS
    if paths != files or other_options or (delimiter and not re.fullmatch(r'[^"\r\n]', str(delimiter))):
        return None
    try:
        return Table(row for path in paths for row in _read_file(config, path, delimiter and str(delimiter)))
    except EncodingError as error:
        raise UsageError(f"{error} Or name its encoding in dataset_kwargs, such as encoding: cp1251.") from error


def columns_read(spec: ConfigNode) -> set[str]:
    """Find the columns that a task reads: the variables of its templates, and the names that its keys give."""
    names = set()
    for key, value in spec.data.items():
        for _, text in texts_in(value):
            if "{{" in text or "{%" in text:
                names |= _variables(text)
            elif key in keys_with(Trait.COLUMN) or (key == "doc_to_choice" and text is value):
                names.add(text)
    return names


def target_columns(spec: ConfigNode) -> set[str]:
    """Find the columns that `doc_to_target` reads."""
    return columns_read(spec.without(*spec.data.keys() - {"doc_to_target"}))


def _row(columns: Mapping[str, Sequence[object]], index: int) -> Doc:
    return {name: values[index] for name, values in columns.items()}


def _variables(template: str) -> set[str]:
    """The variables that a template reads and doesn't set itself, as a loop does."""
    with suppress(TemplateSyntaxError, RecursionError):  # Reported when it is compiled.
        names = list(Environment().parse(template).find_all(nodes.Name))
        return {name.name for name in names} - {name.name for name in names if name.ctx != "load"}
    return set()


def _read_file(config: TaskConfig, path: Path, delimiter: str | None) -> Iterable[Doc]:
    options, wanted = config.dataset_kwargs or {}, columns_read(config.spec)
    if config.dataset_path == "json":
        records = json_rows(path, options.get("field"), wanted, options.get("encoding"))
        if key_columns := options.get("key_columns"):
            return keyed_rows(path, list(records), key_columns)
        if len(firsts := list(islice(records, 2))) > 1 or config.process_docs:  # That may unpack one object itself.
            return chain(firsts, records)
        return rows_by_id(path, firsts, wanted)
    rows = read_csv_rows(path, delimiter, options.get("encoding"), wanted, options, target_columns(config.spec))
    convert_cells(rows, options, config.doc_to_target)
    return rows
