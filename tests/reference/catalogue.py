"""The page that lists the shipped tasks."""

import os
from collections import defaultdict
from pathlib import Path

from harness.config.node import listed
from harness.config.overrides import Overrides
from harness.task.task import Task
from tests.reference.markdown import FOLDER, page

PAGE = FOLDER / "catalogue.md"
INTRODUCTION = """`harness ls` also lists tasks that are newer than this page.
`harness show --tasks NAME` prints a task's prompt.

Size is the number of documents. A sweep is a group with one task for each value, named like `vet_swaps_2`.
For a puzzle or a game, Input is the name of its environment."""
TASK_HEADER = "| Task | Sweeps over | Input | Data | Size | Score | `--prompt` |\n|---|---|---|---|--:|---|---|"
GROUP_HEADER = "| Group | Members |\n|---|---|"


def rows(catalog):
    """By name. A sweep has one row for all its tasks."""
    sweeps = {name: spec for name, spec in catalog.groups.items() if "matrix" in spec.data}
    points = {name for spec in sweeps.values() for name in spec.data["task"]}
    found = {name: task_row(name, spec, [spec]) for name, spec in catalog.tasks.items() if name not in points}
    for name, spec in catalog.groups.items():
        members = listed(spec.data["task"])
        if name in sweeps:
            found[name] = task_row(name, spec, [catalog.tasks[member] for member in members])
        else:
            names = (
                member.get("group") or member["task"] if isinstance(member, dict) else member for member in members
            )
            found[name] = f"| {link(name, spec)} | {', '.join(names)} |"
    return found


def task_row(name, spec, points):
    axes = "; ".join(
        f"{axis.rpartition('.')[2]}: {', '.join(map(str, labels))}"
        for axis, labels in spec.data.get("matrix", {}).items()
    )
    columns = zip(*(facts(Task(point, Overrides())) for point in points), strict=True)
    return f"| {' | '.join([link(name, spec), axes, *(' or '.join(dict.fromkeys(column)) for column in columns)])} |"


def facts(task):
    data = task.spec.data
    medium = next((kind for kind in ("video", "image") if f"doc_to_{kind}" in data), "text")
    source = task.spec.get(("doc_source", "type")) or data["dataset_path"]
    return (
        medium if task.is_question else data["environment"]["type"],
        f"{source} (not shipped)" if task.needs_outside_data else source,
        "" if task.needs_outside_data else str(task.spec.get(("doc_source", "count")) or len(task.source)),
        task.metrics[0].name,
        ", ".join(data.get("prompts", {})) or "none",
    )


def link(name, spec):
    return f"[{name}]({Path(os.path.relpath(spec.place().origin, PAGE.parent)).as_posix().replace(' ', '%20')})"


def catalogue_page(catalog):
    specs, tables = catalog.tasks | catalog.groups, defaultdict(lambda: defaultdict(list))
    for name, row in sorted(rows(catalog).items()):
        spec = specs[name]
        folder = Path(spec.place().origin).resolve().relative_to(PAGE.resolve().parents[2] / "tasks").parts[0]
        tables[folder][GROUP_HEADER if "group" in spec.data and "matrix" not in spec.data else TASK_HEADER].append(row)
    sections = []
    for folder, own in sorted(tables.items()):
        sections.append(f"## {folder}")
        sections += ["\n".join([header, *own[header]]) for header in (TASK_HEADER, GROUP_HEADER) if header in own]
    return page("Shipped tasks", "tasks/", INTRODUCTION, *sections)
