"""The order in which a run plays its documents. No result depends on it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, groupby

from harness.config.fields import Fields, VideoWindow
from harness.task.task import Task
from harness.utils.errors import HarnessError
from harness.utils.sequences import LazySequence

TaskDoc = tuple[Task, int]
"""A task and the id of a document."""

_LEAST_GROUPS_PER_RANK = 32


def all_docs(tasks: Sequence[Task], limit: float | None) -> Sequence[TaskDoc]:
    """The documents of one task after another."""
    starts = [0, *accumulate(len(task.doc_ids(limit)) for task in tasks)]

    def task_doc(position: int) -> TaskDoc:
        number = bisect_right(starts, position) - 1
        return tasks[number], position - starts[number]

    return LazySequence(task_doc, starts[-1])


def by_video(docs: Iterable[TaskDoc]) -> Iterator[TaskDoc]:
    """`docs` with each task's questions on one video moved up to the first of them, so that they share its frames."""
    return chain.from_iterable(_video_groups(docs))


def rank_groups(docs: Sequence[TaskDoc], ranks: int) -> Iterator[list[TaskDoc]]:
    """What a rank takes at a time: the questions on one video, unless so many would make the others wait for it."""
    most = max(1, len(docs) // (ranks * _LEAST_GROUPS_PER_RANK))
    return (group[start : start + most] for group in _video_groups(docs) for start in range(0, len(group), most))


def _video_groups(docs: Iterable[TaskDoc]) -> Iterator[list[TaskDoc]]:
    for task, task_docs in groupby(docs, lambda task_doc: task_doc[0]):
        if task.config.doc_to_video is None or task.is_seeded:
            yield from ([task_doc] for task_doc in task_docs)
            continue
        fields, groups = Fields(task.config), dict[int | None, list[TaskDoc]]()
        for _, doc_id in task_docs:
            key = None
            with suppress(HarnessError):  # The episode meets the same fault, and reports it.
                values = fields.media("doc_to_video", task.source.doc(doc_id))
                key = hash(repr([value.video if isinstance(value, VideoWindow) else value for value in values]))
            groups.setdefault(key, []).append((task, doc_id))
        yield from groups.values()
