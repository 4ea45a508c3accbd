"""Numbered episodes of a task: those of its evaluation, or an endless series for training that has none of those."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal, TypedDict, get_args

from cachetools import LRUCache

from harness.api.source import Doc
from harness.config.node import ConfigNode, listed
from harness.config.overrides import Overrides
from harness.config.run import RunConfig
from harness.config.selection import Selection, entries_of
from harness.data.documents import unwrapped
from harness.media.embedded import document_digest
from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.errors import UsageError, some_names, unknown_name
from harness.utils.hashing import derive_seed

Split = Literal["train", "test"]

_ATTEMPTS = 200
"""A draw gives up after this many documents in a row that are in the evaluation."""
_KEPT_TASKS = 32

logger = logging.getLogger(__name__)


class DrawSettings(TypedDict, total=False):
    """Which episodes of a task are drawn. All but `split` and `exclude` are as in `simple_evaluate`."""

    split: Split
    """With "test", draw `n` is document `n` as `harness run` plays it. The default, "train", never gives those."""
    seed: int
    set: Mapping[str, object]
    prompt: str
    video_args: str | Mapping[str, object]
    include_path: str | Path | Sequence[str | Path]
    exclude: Sequence[str]
    """Other tasks or groups whose documents training must leave out too."""


@dataclass(frozen=True)
class Draws:
    """Makes episode number `n` of a task, in any order. The same settings always give the same episodes."""

    name: str | Path | Sequence[str]
    settings: DrawSettings = field(default_factory=DrawSettings)
    member: str | None = None
    """The task to draw from, if `name` stands for several. Training leaves out the documents of them all."""

    @classmethod
    def of_each(cls, names: Sequence[str], settings: DrawSettings) -> list["Draws"]:
        """The draws of each task that `names` stand for, as in `--tasks`."""
        return [cls(names, settings, member) for member in cls(names, settings)._selection.tasks]

    def __post_init__(self) -> None:
        if unknown := self.settings.keys() - DrawSettings.__annotations__.keys():
            raise UsageError(unknown_name("argument", min(unknown), DrawSettings.__annotations__))
        if self.split not in get_args(Split):
            raise UsageError(f"split: {unknown_name('split', self.split, get_args(Split))}")

    def __reduce__(self) -> tuple[type["Draws"], tuple[object, ...]]:
        """Only the settings are pickled. Another process builds the task again."""
        return Draws, (self.name, self.settings, self.member)

    @property
    def split(self) -> Split:
        return self.settings.get("split", "train")

    @cached_property
    def task(self) -> Task:
        """The task as `harness run` would evaluate it with these settings."""
        name, *others = [self.member] if self.member else self._selection.tasks
        if others:
            raise UsageError(f"{self.name} stands for several tasks. Name one of {some_names([name, *others])}.")
        return Task(self._selection.tasks[name], self._run.overrides)

    def episode(self, number: int) -> Episode:
        """Draw an episode, which has not started yet. A split with a last document starts again after it."""
        if self.split == "test":
            return Episode(self.task, number % len(self.task.doc_ids()), self._run.seed)
        seed = derive_seed("training", self._run.seed, number)
        if self.task.is_seeded:
            return Episode(*self._generated(number), seed)
        task, doc_ids = self._training_rows
        return Episode(task, doc_ids[number % len(doc_ids)], seed)

    def _generated(self, number: int) -> tuple[Task, int]:
        """Take the task's documents at one new seed after another, so that training has the evaluation's mix."""
        series, index = divmod(number, len(self.task.doc_ids()))
        for attempt in range(_ATTEMPTS):
            task = self._at_seed(derive_seed("training", self._run.seed, series, attempt) % 2**32)
            doc_id = index % len(task.doc_ids())
            if not self._shows_evaluated(task, doc_id):
                return task, doc_id
        raise UsageError(
            f"{self.task.name} has so few different documents that its evaluation leaves none for training. "
            'Make the task larger with `set`, or step its evaluation documents with split="test".'
        )

    def _at_seed(self, seed: int) -> Task:
        if seed not in self._tasks_by_seed:
            split = {"doc_source.split": "train"} if _disjoint_split(self.task) else {}
            self._tasks_by_seed[seed] = self._changed({"doc_source.seed": seed, **split})
        return self._tasks_by_seed[seed]

    @cached_property
    def _tasks_by_seed(self) -> LRUCache[int, Task]:
        if warning := unwrapped(self.task.source).training_warning:
            logger.warning("%s: %s", self.task.name, warning)
        return LRUCache(_KEPT_TASKS)

    @cached_property
    def _training_rows(self) -> tuple[Task, list[int]]:
        """The task on its `training_split`, and the documents of that which aren't evaluated, shuffled."""
        if (split := self.task.config.training_split) is None:
            raise UsageError(
                f"{self.task.name} has only its evaluation documents, so there are none to train on. Give it a "
                '`training_split` or a seeded `doc_source`, or step those documents with split="test".'
            )
        task = self._changed({"test_split": split})
        doc_ids = [doc_id for doc_id in task.doc_ids() if not self._shows_evaluated(task, doc_id)]
        if not doc_ids:
            examples = ", or has an example that is. Name another split here or in `fewshot_split`."
            problem = "Every document of this split is evaluated"
            raise task.spec.error(
                ["training_split"], problem + (examples if task.num_fewshot else ". Name another split.")
            )
        Random(self._run.seed).shuffle(doc_ids)
        return task, doc_ids

    def _shows_evaluated(self, task: Task, doc_id: int) -> bool:
        """Whether a document is evaluated, or one of its few-shot examples, which come with their answers."""
        # Examples that are written by hand need not have the form of a generated document.
        are_written = task.is_seeded and "samples" in task.config.fewshot_config
        shown = [task.source.doc(doc_id), *([] if are_written else task.examples(doc_id))]
        return any(_problem(task, doc) in self._evaluated for doc in shown)

    @cached_property
    def _evaluated(self) -> set[str]:
        """The problems of the task, of those that are drawn with it, and of `exclude`."""
        others = Selection(self._selection.catalog)
        for name in entries_of(listed(self.settings.get("exclude", []))):
            others.add(name)
        members = (task for spec in self._selection.tasks.values() for task in self._changed_and_as_written(spec))
        tasks = [task for task in members if task.name == self.task.name or task.source_type is self.task.source_type]
        tasks += [Task(spec, Overrides()) for spec in others.tasks.values()]
        # Generating a split's documents can take minutes, and `train` has none of them anyway.
        apart = self.task.source_type if _disjoint_split(self.task) else None
        shared = (task for task in tasks if task.source_type is not apart or _disjoint_split(task) in (None, "train"))
        return {_problem(task, task.source.doc(doc_id)) for task in shared for doc_id in task.doc_ids()}

    def _changed_and_as_written(self, spec: ConfigNode) -> Iterator[Task]:
        overrides = self._run.overrides
        yield (task := self.task if spec is self.task.written_spec else Task(spec, overrides))
        keys = overrides.assignments.keys()
        # If `set` names another table, the one that the task names may not be there to read.
        is_other_split = "test_split" in keys and not any(key.startswith("dataset_") for key in keys)
        if is_other_split or (task.is_seeded and keys):
            yield Task(spec, Overrides())

    @cached_property
    def _run(self) -> RunConfig:
        flags = {name: value for name, value in self.settings.items() if name not in ("split", "exclude")}
        return RunConfig.check({"model": "random", "tasks": listed(self.name), **flags})

    @cached_property
    def _selection(self) -> Selection:
        return self._run.select()

    def _changed(self, assignments: Mapping[str, object]) -> Task:
        overrides = self._run.overrides
        return Task(self.task.written_spec, replace(overrides, assignments={**overrides.assignments, **assignments}))


def _problem(task: Task, doc: Doc) -> str:
    return document_digest(unwrapped(task.source).problem_identity(doc))


def _disjoint_split(task: Task) -> str | None:
    return unwrapped(task.source).disjoint_split
