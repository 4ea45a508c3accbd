"""Generating shell games for training, in the style of a task but distinct from those used in evaluation."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, islice
from typing import Literal

from harness.api.source import Doc
from harness.config.node import ConfigNode
from harness.config.overrides import Overrides
from harness.config.selection import Selection, select
from harness.data.documents import unwrapped
from harness.media.sampling import VideoSettings
from harness.suites.vet.documents import plan_of
from harness.suites.vet.plan import Plan, Shuffle, Split, shuffle_of
from harness.suites.vet.source import ShellGameSource
from harness.task.task import Task
from harness.training.recipe import Recipe
from harness.utils.hashing import derive_seed

EVALUATION_TASKS = ("vet_cup", "vet_card")

Purpose = Literal["training", "the held-out check"]

_GAMES_PER_SEED = 1000
_SPLITS: dict[Purpose, Split] = {"training": "train", "the held-out check": "validation"}


@dataclass(frozen=True)
class DealtGame:
    """One generated shell game."""

    task: Task
    """Its task, with the recipe's changes."""
    doc: Doc

    @property
    def plan(self) -> Plan:
        return plan_of(self.doc)


class Dealer:
    """Generates the shell games that a recipe asks for, leaving out every shuffle that evaluation uses."""

    def __init__(self, recipe: Recipe, video_defaults: VideoSettings | None = None) -> None:
        self._recipe = recipe
        self._video_defaults = video_defaults or {}
        selection = select([*EVALUATION_TASKS, *recipe.samples])
        self._specs = {name: self._only_task(Selection(selection.catalog), name) for name in recipe.samples}
        evaluated = [Task(spec, Overrides()) for spec in selection.tasks.values()]
        overrides = Overrides(assignments=recipe.task_overrides, video_defaults=self._video_defaults)
        overridden = {name: Task(spec, overrides) for name, spec in self._specs.items()}
        evaluated += overridden.values()
        for task in evaluated:
            if not isinstance(unwrapped(task.source), ShellGameSource):
                raise recipe.error(
                    "samples", f"{task.name} is not a generated shell game. Name a task such as vet_cup."
                )
        self._picks = {name: task.sampling.pick for name, task in overridden.items()}
        self._is_split = {name for name, task in overridden.items() if task.spec.get(("doc_source", "split"))}
        self.evaluated = {shuffle_of(plan_of(task.source.doc(n))) for task in evaluated for n in task.doc_ids()}
        """The shuffles of `EVALUATION_TASKS`, and of the recipe's tasks both as written and with its overrides."""

    def deal(self, purpose: Purpose, counts: Mapping[str, int], avoid: Collection[Shuffle] = ()) -> list[DealtGame]:
        """Generate `counts[name]` games of each task. The answers are balanced: their counts differ by at most one."""
        games: list[DealtGame] = []
        for name, wanted in counts.items():
            games += islice(self._balanced_games(name, purpose, {*self.evaluated, *avoid}, first=len(games)), wanted)
        return games

    def _balanced_games(
        self, name: str, purpose: Purpose, taken: Collection[Shuffle], first: int
    ) -> Iterator[DealtGame]:
        waiting: dict[int, deque[DealtGame]] = defaultdict(deque)
        turn = first
        for number in count():
            task, turn_before = self._task(name, purpose, number), turn
            for game in (DealtGame(task, task.source.doc(index)) for index in task.doc_ids()):
                if shuffle_of(plan := game.plan) not in taken:
                    waiting[plan.answer].append(game)
                while queue := waiting[turn % plan.objects]:
                    yield queue.popleft()
                    turn += 1
            if turn == turn_before:
                raise self._recipe.error(
                    "samples",
                    f"{name} has too few different shuffles to leave some for {purpose}, once those of evaluation are "
                    "set aside. Use more swaps or objects, or a smaller held_out.",
                )

    def _task(self, name: str, purpose: Purpose, number: int) -> Task:
        recipe = self._recipe
        seed = derive_seed(recipe.seed, purpose, number) % 2**32
        assignments = {**recipe.task_overrides, "doc_source.seed": seed, "doc_source.count": _GAMES_PER_SEED}
        if name in self._is_split:
            assignments["doc_source.split"] = _SPLITS[purpose]
        if recipe.video:
            # The recipe replaces the task's rate and cap. The task's `pick` stays, as it will in evaluation.
            assignments["video"] = {"pick": self._picks[name], **recipe.video}
        overrides = Overrides(prompt=recipe.prompt, assignments=assignments, video_defaults=self._video_defaults)
        overrides.check_prompt([self._specs[name]])
        return Task(self._specs[name], overrides)

    def _only_task(self, selection: Selection, name: str) -> ConfigNode:
        selection.add(name)
        first, *others = selection.tasks
        if others:
            raise self._recipe.error("samples", f"{name} stands for several tasks. Name each, such as {first}.")
        return selection.tasks[first]
