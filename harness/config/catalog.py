"""Finding task and group files, merging their includes, and expanding a `matrix` into its tasks."""

import logging
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from harness.config.arguments import parse_value
from harness.config.generation import setting_path
from harness.config.node import ConfigNode, Issue, Place, issues_of, listed
from harness.config.text_file import no_such_file
from harness.config.yaml_file import load_yaml
from harness.utils.errors import UsageError, unknown_name
from harness.utils.files import user_path

MAX_INCLUDE_DEPTH = 16
YAML_SUFFIXES = (".yaml", ".yml")
NO_TASKS_FILE = "NO_TASKS.txt"
"""A subfolder with a file of this name is not searched. Reading many YAML files of data would slow every command."""

MAX_MATRIX_TASKS = 256
SWEEP_KEYS = ("matrix", "aggregate_metric_list", "axis_labels", "group_version")
"""The keys of a task file that belong to the group of its sweep, and not to the tasks."""
SAME_AS = ("metadata", "matrix_same_as")
"""Where a point of a sweep keeps its `same_as`."""

_GROUP_KEYS = ("about", "aggregate_metric_list", "axis_labels", "metadata")
_MATRIX_FORMS = "Expected a list of values for this key, or named points such as {slow: {video.fps: 2}}."

logger = logging.getLogger(__name__)


@dataclass
class Catalog:
    """The specs of all known tasks and groups, by name.

    A spec is checked against its schema only when it is selected, so one bad file stops no other task.
    """

    tasks: dict[str, ConfigNode] = field(default_factory=dict)
    groups: dict[str, ConfigNode] = field(default_factory=dict)
    problems: list[Issue] = field(default_factory=list)
    """The errors of files that couldn't be read."""
    unread: list[Path] = field(default_factory=list)
    """Those files, in the same order."""

    @classmethod
    def load(cls, include_path: Iterable[str | Path] = ()) -> "Catalog":
        """Load the shipped specs, then those in each folder of `include_path`. A later one overrides an earlier one."""
        catalog = cls()
        catalog.add_folder(Path(str(files("harness.tasks"))))
        for folder in include_path:
            catalog.add_folder(user_path(folder))
        return catalog

    @property
    def tags(self) -> dict[str, list[str]]:
        """The names of the tasks that have each tag."""
        tagged: dict[str, list[str]] = {}
        for name, spec in sorted(self.tasks.items()):
            for tag in listed(spec.data.get("tag", [])):
                tagged.setdefault(str(tag), []).append(name)
        return tagged

    def add_folder(self, folder: Path) -> list[str]:
        """Add every task and group under `folder`, and give their names."""
        if not folder.is_dir():
            raise UsageError(f"{folder}: No such folder. --include_path takes a folder of task files.")
        found: dict[str, ConfigNode] = {}
        load = cache(_load_file)  # Many files include the same few.
        for path in _yaml_files(folder):
            try:
                spec = merge_includes(load(path), load)
                named = {spec_name(defined): defined for defined in _expanded(spec)}
            except UsageError as error:
                self.problems.append(issues_of(error)[0])
                self.unread.append(path)
                continue
            if taken := [name for name in named if name in found]:
                logger.warning("%s is ignored: %s already defines %r.", path, found[taken[0]].place(), taken[0])
            else:
                found |= named
        return [self._add(spec) for spec in found.values()]

    def add(self, spec: ConfigNode) -> str:
        """Add a task or a group, and give its name."""
        spec_name(spec)
        return [self._add(defined) for defined in _expanded(spec)][-1]

    def _add(self, spec: ConfigNode) -> str:
        name = spec_name(spec)
        earlier = self.tasks.pop(name, None) or self.groups.pop(name, None)
        if earlier and not earlier.is_same(spec):
            logger.warning("%s overrides %r of %s.", spec.place(), name, earlier.place())
        (self.groups if "group" in spec.data else self.tasks)[name] = spec
        return name


def warn_of_skipped(problems: Iterable[Issue]) -> None:
    """Log a warning for each file that couldn't be read."""
    for problem in problems:
        logger.warning("Skipped a file that can't be read: %s", problem)


def spec_name(spec: ConfigNode) -> str:
    """Give the name of a task or a group. Raise `UsageError` if it has none."""
    key = "group" if "group" in spec.data else "task"
    if not isinstance(spec.data.get(key), str):
        raise spec.error([key], "Expected a name. A task has `task: its_name`, and a group has `group: its_name`.")
    return str(spec.data[key])


def load_with_includes(path: Path) -> ConfigNode:
    """Read a task file, and merge the files that it includes."""
    return merge_includes(_load_file(path))


def _load_file(path: Path) -> ConfigNode:
    return load_yaml(path, may_name_functions=True)


def merge_includes(spec: ConfigNode, load: Callable[[Path], ConfigNode] = _load_file) -> ConfigNode:
    """Merge into `spec` the files that it includes.

    As in lm-eval, the merge is shallow: later includes replace the keys of earlier ones, and the spec's own come last.
    `about` is not inherited, since it would describe another task.
    """
    merged: dict[Path, ConfigNode] = {}

    def merge(own: ConfigNode, chain: tuple[Path, ...]) -> ConfigNode:
        result = own.without("include")
        for include in reversed(listed(own.data.get("include", []))):
            if not isinstance(include, str) or "\0" in include:
                raise own.error(["include"], "Expected a path or a list of paths.")
            path = (own.place("include").folder / include.replace("\\", "/")).resolve()
            if not path.is_file():
                raise own.error(["include"], no_such_file(path, "The path starts at the including file."))
            if path in chain:
                raise own.error(["include"], f"{path.name} ends up including itself. Remove one of the includes.")
            if len(chain) >= MAX_INCLUDE_DEPTH:
                raise own.error(["include"], f"Includes go more than {MAX_INCLUDE_DEPTH} files deep. Merge some.")
            if path not in merged:
                merged[path] = merge(load(path), (*chain, path))
            result = result.over(merged[path].without("about"))
        return result

    return merge(spec, ())


def expand_matrix(spec: ConfigNode) -> list[ConfigNode]:
    """Expand a sweep into a task for each point, with the last axis changing fastest, and then their group."""
    if "group" in spec.data:
        raise spec.error(
            ["matrix"], "`matrix` turns a task into a sweep, so a group can't have it. Move it to a task's file."
        )
    if not isinstance(spec.data["matrix"], dict) or not spec.data["matrix"]:
        raise spec.error(["matrix"], "Expected keys and their values, such as {video.fps: [1, 2, 4]}.")
    axes = {str(axis): _matrix_points(spec, axis) for axis in spec.data["matrix"]}
    if (size := math.prod(map(len, axes.values()))) > MAX_MATRIX_TASKS:
        raise spec.error(["matrix"], f"It makes {size:,} tasks, and the limit is {MAX_MATRIX_TASKS}. Split the sweep.")
    tasks = [_task_at(spec, points) for points in product(*axes.values())]
    names = [task.data["task"] for task in tasks]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise spec.error(["matrix"], f"Two points would both be named {repeated[0]}. Remove or rename one.")
    _check_axis_labels(spec, axes)
    group: dict[str, object] = {
        "group": spec.data["task"],
        "task": names,
        "matrix": {axis: [point.label for point in points] for axis, points in axes.items()},
        **{key: spec.data[key] for key in _GROUP_KEYS if key in spec.data},
        **({"group_alias": spec.data["task_alias"]} if "task_alias" in spec.data else {}),
    }
    node = ConfigNode(group, spec.places)
    if "group_version" in spec.data:
        node = node.replace(("metadata", "version"), spec.data["group_version"], spec.place("group_version"))
    return [*tasks, node]


def _check_axis_labels(spec: ConfigNode, axes: Collection[str]) -> None:
    """A file that includes a sweep and replaces its `matrix` still has its labels, which is no error."""
    labels = spec.data.get("axis_labels")
    for axis in labels if isinstance(labels, dict) else ():
        if axis not in axes and spec.place("axis_labels").origin == spec.place("matrix").origin:
            raise spec.error(["axis_labels", axis], unknown_name("axis", str(axis), axes))


def check_point(spec: ConfigNode) -> None:
    """Refuse a task of a sweep if a flag has replaced a swept value, since its name and plot would then be wrong."""
    for key in spec.data.keys() & SWEEP_KEYS:
        raise spec.error([key], "This key goes in a file that has `task` and `matrix` at its top. Move or remove it.")
    point = spec.data.get("metadata", {}).get("matrix_point", {})
    for dotted, value in point.items():
        if spec.get(setting_path(dotted)) != value:
            problem = (
                f"{spec.data['task']} is a point of a sweep that fixes this key at {value}. To change the key, choose "
                "another task."
            )
            raise spec.error(setting_path(dotted), problem)


def _expanded(spec: ConfigNode) -> list[ConfigNode]:
    """List the tasks and groups that a file defines. A fragment for `include` defines none."""
    if not {"task", "group"} & spec.data.keys():
        return []
    spec_name(spec)
    return expand_matrix(spec) if "matrix" in spec.data else [spec]


def _yaml_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if entry.is_dir() and not entry.is_symlink():
            if not (entry / NO_TASKS_FILE).exists():
                yield from _yaml_files(entry)
        elif entry.suffix.lower() in YAML_SUFFIXES:
            yield entry


class _MatrixPoint(NamedTuple):
    label: str | float
    settings: dict[str, object]
    """By dotted key path."""
    place: Place


def _matrix_points(spec: ConfigNode, axis: Any) -> list[_MatrixPoint]:
    given = spec.data["matrix"][axis]
    if isinstance(given, list):
        points = [_MatrixPoint(value, {axis: value}, spec.place("matrix", axis)) for value in given]
    elif isinstance(given, dict):
        points = [
            _MatrixPoint(_point_label(key), settings, spec.place("matrix", axis, key))
            for key, settings in given.items()
        ]
    else:
        points = []
    if not points or not all(
        isinstance(point.label, str | int | float) and isinstance(point.settings, dict) for point in points
    ):
        raise spec.error(["matrix", axis], _MATRIX_FORMS)
    return points


def _point_label(key: Any) -> Any:
    """Read a point's name as a number if it is one, so that plots can place it on an axis."""
    value = parse_value(key) if str(key).replace(".", "", 1).isdecimal() else key
    return value if str(value) == key else key


def _task_at(spec: ConfigNode, points: tuple[_MatrixPoint, ...]) -> ConfigNode:
    task = spec.without(*SWEEP_KEYS, "task_alias")
    if isinstance(about := spec.data.get("about"), str):
        labels = zip(spec.data["matrix"], points, strict=True)
        where = ", ".join(f"{str(axis).rpartition('.')[2]} {point.label}" for axis, point in labels)
        task = task.replace(("about",), f"{about} ({where})", spec.place("about"))
    named_after = {}
    for point in points:
        for dotted, value in point.settings.items():
            path = SAME_AS if dotted == "same_as" else setting_path(str(dotted))
            task = task.replace(path, value, point.place)
            if str(value) == str(point.label) and dotted != "same_as":
                named_after[str(dotted)] = value
    name = "_".join([spec.data["task"], *(str(point.label) for point in points)])
    task = task.replace(("metadata", "matrix_point"), named_after, spec.place("matrix"))
    return task.replace(("task",), name, spec.place("task"))
