"""`harness validate`"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.api.errors import UsageError
from harness.api.source import CheckedSource, GeneratedSource
from harness.cli.flags import settings_from
from harness.report.markdown import markdown_table
from harness.run.rehearsal import MOST_FAULTS, rehearse, without_media
from harness.run.task import Task, measures_of
from harness.spec.catalog import Catalog
from harness.spec.selection import Selection

logger = logging.getLogger(__name__)


def command(flags: dict[str, Any]) -> int:
    """Goes on after a fault, so that one call reports those of every task."""
    settings = settings_from(flags)
    faults: list[str] = []
    selections = [settings.select()] if "tasks" in flags else _everything(flags.get("include_path", []), faults)
    settings.overrides.check_prompt([spec for selection in selections for spec in selection.tasks.values()])
    played = []
    shown: set[str] = set()
    for selection in selections:
        tasks = {}
        for name, spec in selection.tasks.items():
            with _noting(faults):
                tasks[name] = task = Task(spec, settings.overrides)
                if "tasks" not in flags and task.needs_outside_data:
                    print(f"{name}: The spec is fine. Name it with --tasks to check its data too.")
                elif spec.data not in played:
                    played.append(spec.data)
                    _check(task, doc_ids := task.doc_ids(settings["limit"]), shown)
                    _play(task, doc_ids)
                    tried = len(doc_ids[: task.rehearsed_documents])
                    some = f"The openings of {tried} of its " if task.rehearsed_documents else ""
                    print(f"{name}: {some}{len(doc_ids)} documents are fine.")
        for group in selection.groups.values():
            if tasks.keys() >= set(group.tasks):
                with _noting(faults):
                    measures_of(group, tasks)
    if faults:
        raise UsageError("\n".join(dict.fromkeys(faults)))
    return 0


def _everything(include_path: list[str], faults: list[str]) -> list[Selection]:
    """Each name is selected alone, since two groups may hold one task with different settings."""
    catalog = Catalog.load(include_path)
    faults += catalog.problems
    selections = []
    for name in [*catalog.tasks, *catalog.groups]:
        with _noting(faults):
            selection = Selection(catalog)
            selection.add(name)
            selections.append(selection)
    return selections


def _check(task: Task, doc_ids: range, shown: set[str]) -> None:
    """The source's own checks. Tasks that share their documents show the table of figures once."""
    if not isinstance(task.source, CheckedSource):
        return
    findings = [task.source.check(doc_id, lambda: task.new_environment(task.stage)) for doc_id in doc_ids]
    if figures := [finding.figures for finding in findings if finding.figures]:
        table = markdown_table(list(figures[0]), [list(row.values()) for row in figures], left_aligned=1)
        if table not in shown:
            shown.add(table)
            print(table)
    if faults := [fault for finding in findings for fault in finding.faults]:
        raise UsageError("\n".join(faults))


def _play(task: Task, doc_ids: range) -> None:
    """The user's media files are opened. Generated ones aren't made."""
    stage = without_media(task.stage) if isinstance(task.source, GeneratedSource) else task.stage
    faults, unreachable = [], []
    for episode in rehearse(task, doc_ids, stage):
        if episode.outcome is None:
            faults.append(f"{episode.error} ({task.name}, document {episode.doc_id})")
        elif task.is_question and not (score := episode.outcome.scores[0]).metrics[task.metrics[0].name]:
            unreachable.append(f"document {episode.doc_id}: target {score.target!r}, extracted {score.extracted!r}")
    if unreachable:
        # Only a warning: a filter may expect a wording that the oracle doesn't know.
        logger.warning(
            "%s: The oracle's reply doesn't survive the filters in %d documents (%s). Check filter_list.",
            *(task.name, len(unreachable), unreachable[0]),
        )
    if faults:
        more = [f"... and {len(faults) - MOST_FAULTS} more."] if len(faults) > MOST_FAULTS else []
        raise UsageError("\n".join(faults[:MOST_FAULTS] + more))


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        faults.append(str(error))
