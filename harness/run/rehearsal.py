"""Playing a task with the oracle and without media, to find its faults before a model is loaded or paid."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from harness.api.environment import Stage
from harness.api.errors import UsageError
from harness.api.messages import Image, Video
from harness.api.registry import MODELS
from harness.run.episode import Episode
from harness.run.players import BaselinePlayer
from harness.run.scheduler import play
from harness.run.task import Task

MOST_FAULTS = 10


def without_media(stage: Stage) -> Stage:
    return replace(
        stage,
        image=lambda doc, value: Image(path=Path(), sha256=""),
        video=lambda doc, value: Video(path=Path(), sha256="", indices=(), times=(), duration=0, fps=0),
    )


def rehearse(task: Task, doc_ids: Iterable[int], stage: Stage) -> Iterator[Episode]:
    """Yield the oracle's episodes, then raise one `UsageError` for all the documents that couldn't be played."""
    oracle = BaselinePlayer(MODELS.get("oracle")())
    doc_ids_by_fault: dict[str, list[int]] = {}
    for doc_id in doc_ids:
        try:
            yield from play([Episode(task, doc_id, seed=0, stage=stage)], oracle)
        except UsageError as error:
            doc_ids_by_fault.setdefault(str(error), []).append(doc_id)
            if len(doc_ids_by_fault) == MOST_FAULTS:
                break
    if doc_ids_by_fault:
        raise UsageError(
            "\n".join(
                f"{fault} ({task.name}, document {ids[0]}{f' and {len(ids) - 1} more' if ids[1:] else ''})"
                for fault, ids in doc_ids_by_fault.items()
            )
        )
