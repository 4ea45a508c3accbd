"""When a person is told how an episode ended: at once, or only when that can't help with a later episode."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.hashing import digest
from harness.web.play.screen import Ending, Screen
from harness.web.play.seating import Seat, Seating


class TaskEnding(Ending):
    """An ending, with the name of its task."""

    task: str


class Review(TaskEnding):
    """The endings that were held back, in playing order."""

    endings: list[TaskEnding]


class Endings:
    """The endings of a run. Episodes that could give each other's answers away form a group, which is told at once."""

    def __init__(
        self,
        episodes: Iterable[tuple[Task, int]],
        screens: Mapping[Task, type[Screen]],
        seatings: Mapping[Task, Seating],
    ) -> None:
        self._screens, self._seatings = screens, seatings
        self._groups = {(task, doc_id): self._group(task, doc_id) for task, doc_id in episodes}
        self._unfinished = Counter(self._groups.values())
        self._held: dict[str, list[tuple[Seat, Callable[[], TaskEnding | None]]]] = defaultdict(list)
        self._played_now: set[str] = set()
        """The groups that the journal did not replay whole."""

    def after(self, episode: Episode, is_live: bool) -> dict[Seat, TaskEnding]:
        """What to tell each seat now that `episode` has ended. It isn't live if the journal replayed it."""
        task, group = episode.task.name, self._groups[episode.task, episode.doc_id]
        people = list(self._seatings[episode.task].people(episode))
        if episode.error is not None:  # The message may name a file or a key, so only the terminal gets it.
            return {seat: {"kind": "failed", "task": task} for _, seat in people if is_live}
        # An ending may take a while to draw, and that of a replayed episode may never be shown.
        own = [(seat, cache(partial(self._ending, episode, seat_name))) for seat_name, seat in people]
        self._held[group] += own
        self._unfinished[group] -= 1
        if is_live:
            self._played_now.add(group)
        if self._unfinished[group]:
            return {seat: {"kind": "untold", "task": task} for seat, ending in own if is_live and ending()}
        held = self._held.pop(group)
        told: dict[Seat, list[TaskEnding]] = defaultdict(list)
        for seat, ending in held if group in self._played_now else ():
            if content := ending():
                told[seat].append(content)
        return {
            seat: Review(kind="review", task=task, endings=endings) if endings[1:] else endings[0]
            for seat, endings in told.items()
        }

    def _group(self, task: Task, doc_id: int) -> str:
        screen = self._screens[task]
        if screen.has_balanced_answers:
            return screen.kind
        if screen.identifying_keys:
            return digest([task.source.doc(doc_id).get(key) for key in screen.identifying_keys])
        return digest(task.name, doc_id)

    def _ending(self, episode: Episode, seat_name: str) -> TaskEnding | None:
        ending = self._screens[episode.task].ending(episode, seat_name)
        return None if ending is None else {**ending, "task": episode.task.name}
