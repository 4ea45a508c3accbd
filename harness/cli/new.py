"""`harness new`"""

import json
import os
import re
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from harness.api.errors import UsageError
from harness.api.paths import user_path
from harness.cli.starter_data import starter_data
from harness.spec.catalog import YAML_SUFFIXES, Catalog
from harness.spec.schema import load_schema
from harness.spec.templates import fill

_NEXT = """Wrote {task}, with example questions in {questions}. Put yours in their place. Next:

    harness validate --tasks {path}
    harness show --tasks {path}
    harness run --tasks {path} --model oracle

The oracle should score 1. For a real model, see `harness ls models`."""


def command(flags: dict[str, Any]) -> int:
    name, kind = flags["name"], flags.get("kind", "video")
    _check_name(name)
    folder = user_path(flags.get("output_path", Path("tasks", name)))
    if folder.suffix.lower() in YAML_SUFFIXES:
        raise UsageError(f"{folder} would be a folder, for the task's file and its data. Leave out {folder.suffix}.")
    task = folder / f"{name}.yaml"
    template = (files("harness.cli") / "starter.yaml.jinja").read_text("utf-8")
    text = fill(template, {"name": _as_yaml(name), "kind": kind, "schema": _schema_address(folder)})
    contents = {task: text.encode(), **{folder / path: content for path, content in starter_data(kind).items()}}
    if taken := [path for path in contents if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists, so nothing was written. Choose another name, or another --output_path.")
    _check_unused(name)
    _write(contents)
    print(_NEXT.format(task=task, questions=folder / "questions.csv", path=shlex.quote(str(task))))
    return 0


def _check_name(name: str) -> None:
    rule = load_schema("task")["properties"]["task"]
    if not re.fullmatch(rule["pattern"], name):
        raise UsageError(f"{name!r} can't name a task. {rule['errorMessage']}, such as my_clips. -o takes a folder.")


def _check_unused(name: str) -> None:
    catalog = Catalog.load()
    if name in {*catalog.tasks, *catalog.groups, *catalog.tags}:
        raise UsageError(f"{name!r} is taken: see `harness ls`. Choose another name.")


def _as_yaml(name: str) -> str:
    """A name such as 2024 or true needs quotes."""
    return name if not name[0].isdecimal() and yaml.safe_load(name) == name else json.dumps(name, ensure_ascii=False)


def _schema_address(folder: Path) -> str:
    """Relative inside a clone, so that it holds in every other clone."""
    schema = Path(str(files("harness.schemas") / "task_file.schema.json")).resolve()
    if folder.resolve().is_relative_to(schema.parents[1]):
        return quote(Path(os.path.relpath(schema, folder.resolve())).as_posix())
    return schema.as_uri()


def _write(contents: dict[Path, bytes]) -> None:
    """All or nothing, since a part would stand in the way of the next try."""
    written = []
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                written.append(path)
                file.write(content)
    except OSError as error:
        for path in written:
            path.unlink()
        raise UsageError(f"{error.filename or path}: {error.strerror}. Choose another --output_path.") from error
