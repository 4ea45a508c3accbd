"""Finding the table of a data set among its files, so that nothing else of it is downloaded.

Left to itself, `datasets` takes the commonest kind of file for the data, which may be the videos.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from harness.config.node import listed
from harness.config.task import TaskConfig
from harness.data.hub import HubError, is_bookkeeping
from harness.data.local_files import scored_split
from harness.data.repository import (
    HubRepository,
    LocalRepository,
    Repository,
    lfs_problem,
    media_repository,
    table_repository,
)
from harness.media.archives import normalised
from harness.utils.errors import UsageError, unknown_name

FORMATS = {".parquet": "parquet", ".arrow": "arrow", ".jsonl": "json", ".json": "json", ".csv": "csv", ".tsv": "csv"}
"""In order of preference, where a data set has several."""
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev"},
    "test": {"test", "testing", "eval", "evaluation"},
}
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_NAME_THE_TABLE = "Name the table's file, as in dataset_kwargs: {data_files: {test: questions.json}}."

logger = logging.getLogger(__name__)


def with_local_table(config: TaskConfig) -> TaskConfig:
    """The same task, but with its scored split as local files, which are downloaded now if need be.

    This is done for a task with `media`, and for JSON files that `data_files` names on the Hub. Any other task
    is left to `datasets`, and is returned as it is.
    """
    named = str((config.dataset_kwargs or {}).get("data_files", ""))
    is_wanted = (config.media is not None or re.search(r"\.jsonl?\b(?!\.)", named)) and "://" not in named
    if not is_wanted or (repository := table_repository(config)) is None:
        return config
    if isinstance(repository, LocalRepository):
        is_saved = repository.get("dataset_dict.json") is not None  # By `save_to_disk`.
        if is_saved or (config.media is None and "key_columns" not in (config.dataset_kwargs or {})):
            return config
    options, paths = _table(config, repository)
    options = {key: value for key, value in options.items() if key not in ("data_dir", "revision", "token")}
    options["data_files"] = {scored_split(config).name: [str(path.absolute()) for path in paths]}
    spec = config.spec.without("dataset_name")
    spec = spec.replace(("dataset_path",), FORMATS[_suffix(paths[0].name)], spec.place("dataset_path"))
    return TaskConfig.from_spec(spec.replace(("dataset_kwargs",), options, spec.place("dataset_kwargs")))


def _table(config: TaskConfig, repository: Repository) -> tuple[dict[str, Any], list[Path]]:
    """Read from `media.path` if that is a clone. Under another name it may be of another set, so it comes last."""
    media = config.media or {}
    if not (isinstance(repository, HubRepository) and media.get("path")):
        return _table_in(config, repository)
    if any(media.get(key, own) != own for key, own in [("repo", repository.name), ("revision", repository.revision)]):
        return _table_in(config, repository)
    copy = media_repository(config)
    if Path(copy.name).resolve().name == PurePosixPath(repository.name).name:
        with suppress(UsageError):
            return _table_in(config, copy)
    try:
        return _table_in(config, repository)
    except HubError:
        with suppress(UsageError):
            options, paths = _table_in(config, copy)
            logger.warning("Can't get %s from the Hub, so its table is assumed to be %s.", repository.name, paths[0])
            return options, paths
        raise


def _table_in(config: TaskConfig, repository: Repository) -> tuple[dict[str, Any], list[Path]]:
    """The options that read the table, and its files."""
    given: dict[str, Any] = dict(config.dataset_kwargs or {})
    options = given if "data_files" in given else _from_card(config, repository) | given
    files = [repository.files[name] for name in _table_names(config, repository, options)]
    if pointer := next(filter(None, map(lfs_problem, files)), None):
        raise UsageError(pointer)
    return options, [file.path() for file in files]


def _from_card(config: TaskConfig, repository: Repository) -> dict[str, Any]:
    """The options of `load_dataset` that the data set's card gives for the task's `dataset_name`."""
    card = repository.get("README.md")
    text = card.path().read_text("utf-8-sig", errors="replace") if card else ""
    try:
        header = re.match(r"\s*---\s*\n(.*?)\n---", text, re.DOTALL)
        entries = (yaml.safe_load(header[1] if header else "") or {}).get("configs") or [{"config_name": "default"}]
        configs = {str(entry["config_name"]): dict(entry) for entry in entries}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        problem = f"Can't read the `configs` in the README.md of {repository.name}."
        raise config.spec.error(["dataset_path"], f"{problem} {_NAME_THE_TABLE}") from error
    defaults = [
        name for name, entry in configs.items() if entry.get("default") or name == "default" or len(configs) == 1
    ]
    if (name := config.dataset_name or next(iter(defaults), None)) is None:
        raise config.spec.error(["dataset_path"], f"Add dataset_name, with one of: {', '.join(configs)}.")
    if name not in configs:
        raise config.spec.error(["dataset_name"], unknown_name("configuration", name, configs))
    keys = ("data_files", "data_dir", "field", "sep", "delimiter", "encoding")
    return {key: value for key, value in configs[name].items() if key in keys}


def _table_names(config: TaskConfig, repository: Repository, options: Mapping[str, Any]) -> list[str]:
    """The files of the scored split, in the order in which `datasets` reads them."""
    split, folder = scored_split(config), options.get("data_dir") or "."

    def matching(pattern: object) -> list[str]:
        regex = _glob_regex(normalised(f"{folder}/{pattern}"))
        return sorted(name for name in repository.files if regex.fullmatch(name) and _suffix(name) in FORMATS)

    if "data_files" in options:
        patterns = _by_split(options["data_files"])
        if split.name not in patterns:
            raise config.spec.error([split.key], unknown_name("split", split.name, patterns))
        found = {str(pattern): matching(pattern) for pattern in patterns[split.name]}
        if not (found and all(found.values())):
            absent = next((pattern for pattern, names in found.items() if not names), "")
            problem = unknown_name("table", absent, matching("**"), _NAME_THE_TABLE)
            raise config.spec.error(["dataset_kwargs", "data_files"], f"In {repository.name}: {problem}")
        return _of_one_format(name for names in found.values() for name in names)
    tables = [name for name in matching("**") if not is_bookkeeping(PurePosixPath(name))]
    words = {name: set(re.findall("[a-z]+", name.lower())) for name in tables}
    own = [name for name in tables if words[name] & _SPLIT_WORDS.get(split.name, {split.name})]
    if split.name == "train" and not any(named & known for named in words.values() for known in _SPLIT_WORDS.values()):
        own = tables
    if not own:
        problem = f"{repository.name} has no table of the split {split.name!r}."
        raise config.spec.error([split.key], f"{problem} {_NAME_THE_TABLE}")
    return _of_one_format(own)


def _by_split(data_files: Any) -> dict[str, list[Any]]:
    """`data_files` is patterns of the split train, a mapping, or in a card a list of {split, path}."""
    if isinstance(data_files, Mapping):
        return {str(split): listed(patterns) for split, patterns in data_files.items()}
    if all(isinstance(entry, Mapping) for entry in listed(data_files)):
        return {str(entry.get("split")): listed(entry.get("path")) for entry in data_files}
    return {"train": listed(data_files)}


def _of_one_format(names: Iterable[str]) -> list[str]:
    formats = {name: FORMATS[_suffix(name)] for name in names}
    best = next(kind for kind in FORMATS.values() if kind in formats.values())
    return [name for name, kind in formats.items() if kind == best]


def _glob_regex(pattern: str) -> re.Pattern[str]:
    """Unlike in `fnmatch`, one * stays within a folder."""
    pieces = re.findall(r"\*\*/?|\[[\w-]+\]|.", pattern)
    return re.compile("".join(_GLOB.get(piece) or (piece if piece[1:] else re.escape(piece)) for piece in pieces))


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
