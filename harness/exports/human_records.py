"""What people did on a task's puzzles, from their saved runs."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from harness.api.errors import UsageError
from harness.api.hashing import digest
from harness.api.source import Doc
from harness.run.person import HUMAN
from harness.run.saved import SavedRun, blaming
from harness.run.survey import is_outline, results_files
from harness.run.task import Task

BINS = 5

logger = logging.getLogger(__name__)


class Record(NamedTuple):
    """One person's play of one puzzle."""

    attempts: list[dict[str, Any]]
    mean_score: float


Records = Mapping[int, Mapping[str, Record]]
"""By the puzzle's id, and by participant."""


def read_records(path: Path, task: Task, docs: Sequence[Doc]) -> Records:
    """Each person's first finished play of these very puzzles: in any later one they knew the rule."""
    files = [each for each in results_files(path) if not is_outline(each)] if path.is_dir() else [path]
    runs = [run for run in map(SavedRun.open, files) if run.results["model_source"] == HUMAN and task.name in run.tasks]
    ids = {digest(dict(doc)): doc["id"] for doc in docs}
    records: dict[int, dict[str, Record]] = {}
    for run in sorted(runs, key=lambda run: run.results["date"]):
        if run.spec(task.name).data["environment"] != task.spec.data["environment"]:
            logger.warning("Left out %s, which was played with other `environment` settings.", run.path)
            continue
        with blaming(run.path):
            participant = run.results["model_identity"]["participant"]
            for line in run.scored_lines(task.name, task.filters[0]).values():
                if line["doc_hash"] in ids:
                    records.setdefault(ids[line["doc_hash"]], {}).setdefault(participant, _record(line["details"]))
    if not records:
        raise UsageError(
            f"{path}: No person has finished one of these puzzles of {task.name} there. Give the --output_path of "
            f"`harness play --tasks {task.name}` and the same --set, or leave out RUN."
        )
    return records


def difficulties(records: Records) -> dict[int, int]:
    """From 1 for the fifth of the played puzzles with the highest mean scores, to 5. Ties go by id."""
    means = {puzzle: fmean(each.mean_score for each in people.values()) for puzzle, people in records.items()}
    ranked = sorted(means, key=lambda puzzle: (-means[puzzle], puzzle))
    return {puzzle: 1 + BINS * rank // len(ranked) for rank, puzzle in enumerate(ranked)}


def _record(details: Mapping[str, Any]) -> Record:
    attempts = [{"actions": each["actions"], "rewards": each["points"], "infos": []} for each in details["attempts"]]
    return Record(attempts, fmean(details["checkpoint_scores"]))
