"""`harness validate`: report every issue of every task in one call."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from harness.config.catalog import YAML_SUFFIXES, Catalog, merge_includes, warn_of_skipped
from harness.config.flags import Flags, settings_from
from harness.config.functions import import_functions
from harness.config.node import ConfigError, ConfigNode, Issue, issues_of
from harness.config.overrides import Overrides
from harness.config.selection import NO_TASKS, Selection, entries_of
from harness.config.yaml_file import load_yaml
from harness.data.documents import source_indices, unwrapped
from harness.results.tables import markdown_table
from harness.task.builder import TaskBuilder
from harness.task.conformance import DOCUMENTS, check_conformance
from harness.task.dry_run import dry_run
from harness.task.prefetch import prefetch
from harness.task.task import Task, check_group, leave_out_points_without_data
from harness.utils.errors import UsageError
from harness.utils.files import user_path

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Check the tasks of `--tasks`, or else all tasks."""
    settings = settings_from(flags)
    validation = _Validation(settings.overrides, settings.limit, opens_outside_data="tasks" in flags)
    catalog = Catalog.load(flags.get("include_path", []))
    selections = validation.select(catalog, flags["tasks"]) if "tasks" in flags else validation.select_all(catalog)
    validation.check_unread_files(catalog)
    if specs := [spec for selection in selections for spec in selection.tasks.values()]:
        with validation.collect():
            settings.overrides.check_prompt(specs)
    for selection in selections:
        tasks = {name: task for name, spec in selection.tasks.items() if (task := validation.check_task(spec))}
        for group in selection.groups.values():
            if tasks.keys() >= set(group.tasks):
                with validation.collect():
                    check_group(group, tasks)
    if validation.issues:
        raise ConfigError(*validation.issues)
    return 0


class _Validation:
    def __init__(self, overrides: Overrides, limit: float | None, opens_outside_data: bool) -> None:
        self.issues: list[Issue] = []
        self._overrides, self._limit, self._opens_outside_data = overrides, limit, opens_outside_data
        self._checked: list[tuple[ConfigNode, Task | None]] = []
        self._printed_tables: set[str] = set()

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self.issues += issues_of(error)

    def select_all(self, catalog: Catalog) -> list[Selection]:
        """Select each name alone, since two groups may hold one task with different settings."""
        self.issues += catalog.problems
        selections = []
        for name in [*catalog.tasks, *catalog.groups]:
            with self.collect():
                (selection := Selection(catalog)).add(name)
                selections.append(selection)
        return selections

    def select(self, catalog: Catalog, wanted: list[str]) -> list[Selection]:
        selection = Selection(catalog)
        for entry in entries_of(wanted):
            known, path = len(catalog.problems), user_path(str(entry))
            try:
                selection.add(entry)
            except UsageError as error:
                is_folder = len(catalog.problems) > known
                self.issues += issues_of(error) if is_folder else self._issues_of_file(path, issues_of(error))
                for name in catalog.add_folder(path) if is_folder else ():  # Its other files are still checked.
                    with self.collect():
                        selection.add(name)
        if not (selection.tasks or self.issues):
            raise UsageError(NO_TASKS)
        with suppress(UsageError):  # `check_task` reports the issues of a point's settings.
            leave_out_points_without_data(selection, self._overrides)
        return [selection]

    def check_unread_files(self, catalog: Catalog) -> None:
        """Look for more issues in the unreadable files that were reported. Only warn of the others."""
        for path, problem in dict(zip(catalog.unread, catalog.problems, strict=True)).items():
            if problem in self.issues:
                self.issues += self._issues_of_file(path, [problem])
        warn_of_skipped(problem for problem in catalog.problems if problem not in self.issues)

    def check_task(self, spec: ConfigNode) -> Task | None:
        """Check a task once, however often it is selected. None if its settings have issues."""
        for earlier, task in self._checked:
            if earlier.is_same(spec):
                return task
        sound = None
        with self.collect():
            task = Task(spec, self._overrides, strict=False)
            sound = None if task.builder.issues else task
            self.issues += self._issues_of_task(task)
        self._checked.append((spec, sound))
        return sound

    def _issues_of_file(self, path: Path, known: list[Issue]) -> list[Issue]:
        """A task file that can't be selected, as when it lacks its name or an include, may have other issues too."""
        with suppress(UsageError):
            own = load_yaml(path, may_name_functions=True) if path.suffix.lower() in YAML_SUFFIXES else None
            if own and own.data and not own.data.keys() & {"group", "matrix"}:
                try:
                    spec = merge_includes(own)
                except UsageError:
                    builder = TaskBuilder(own.without("include"), self._overrides)
                    with builder.collect():
                        import_functions(builder.sound_config().spec)
                    # An issue of the whole file, such as a missing key, may be mended by the include.
                    return [*known, *(issue for issue in builder.issues if issue.path)]
                if (task := Task(spec, self._overrides, strict=False)).builder.issues:
                    return self._issues_of_task(task)
        return known

    def _issues_of_task(self, task: Task) -> list[Issue]:
        builder = task.builder
        if builder.issues and not task.is_question:
            return builder.issues
        if not builder.can_load_documents:
            note = "The documents were not checked. First correct the keys that load them."
            return [*builder.issues, task.spec.issue([], note)]
        if task.needs_outside_data and not self._opens_outside_data:
            if not builder.issues:
                print(f"{task.name}: The YAML is fine. Name the task with --tasks to check its data too.")
            return builder.issues
        try:
            doc_ids = task.doc_ids(self._limit)
            if not builder.issues:
                self._check_source(task, doc_ids)
                # Before the dry run, which would never finish an endless episode.
                first = doc_ids[: task.dry_run_documents][:DOCUMENTS]
                check_conformance(task, first, only_openings=task.dry_run_documents is not None)
                if task.config.media is not None:
                    dry_run(task, doc_ids)  # Its issues show without a download.
                    prefetch((task, doc_id) for doc_id in doc_ids)
            dry_run(task, doc_ids, thorough=True)
        except UsageError as error:
            return [*builder.issues, *issues_of(error)]
        self._warn_of_variants(task)
        some = f"The first turns of {len(doc_ids[: task.dry_run_documents])} of its " if task.dry_run_documents else ""
        print(f"{task.name}: {some}{len(doc_ids)} documents are fine.")
        return []

    def _check_source(self, task: Task, doc_ids: Sequence[int]) -> None:
        """Run the source's own checks. Tasks that share their documents show the table of figures once."""
        source, indices = unwrapped(task.source), source_indices(task.source, doc_ids)
        findings = [source.check(index, lambda: task.new_environment(task.context)) for index in indices]
        if figures := [finding.figures for finding in findings if finding.figures]:
            table = markdown_table(list(figures[0]), [list(row.values()) for row in figures], left_aligned=1)
            if table not in self._printed_tables:
                self._printed_tables.add(table)
                print(table)
        if faults := [fault for finding in findings for fault in finding.faults]:
            raise ConfigError(*map(Issue, faults))

    def _warn_of_variants(self, task: Task) -> None:
        """Try a question's other prompts on its first document. The task runs without them, so they only warn."""
        for name in task.config.prompts if task.is_question and not self._overrides.prompt else ():
            try:
                variant = Task(task.written_spec, replace(self._overrides, prompt=name))
                variant.source = task.source
                dry_run(variant, [0])
            except UsageError as error:
                logger.warning("With --prompt %s: %s", name, error)
