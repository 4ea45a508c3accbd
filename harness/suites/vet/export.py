"""`harness export --format vetbench`: a run as VET-Bench's result files, one for each task."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import TypedDict, cast

from harness.api.records import SampleRecord, metric_values
from harness.config.fields import Fields
from harness.config.flags import Flags
from harness.config.task import TaskConfig
from harness.results.output import folder_name
from harness.results.samples import restore_reply
from harness.results.saved import SavedRun
from harness.scoring.choice import read_choice
from harness.suites.vet.formats import ExportedFields, PerceptionResult, ResponseFields, ShellGameResult, VideoEntry
from harness.suites.vet.result_files import FAILURE_PREFIX
from harness.utils.errors import UsageError
from harness.utils.files import user_path, write_json

_SHELL_GAME_KEYS = ("video", "fps", "total_frames", "resolution")
_PERCEPTION_KEYS = ("video_id", "question_id", "question", "num_of_swaps", "num_of_cups")

logger = logging.getLogger(__name__)


class _Totals(TypedDict):
    """How many replies were scored and how many were right. The accuracy is in percent."""

    total: int
    correct: int
    accuracy: float | None


class _PerceptionFile(_Totals):
    """A result file for the Perception Test. One for the shell game is just a list of entries."""

    model: str
    accuracy_by_num_of_swaps: dict[str, _Totals]
    results: list[PerceptionResult]


def export(flags: Flags, folder: Path) -> Iterator[Path]:
    """Write a result file for each task of a run that VET-Bench's format can hold, and yield its path."""
    if flags.keys() != {"run"} or flags["run"] is None:
        raise UsageError(
            "--format vetbench takes one run and no other option: harness export RUN --format vetbench -o FOLDER."
        )
    run = SavedRun.open(user_path(flags["run"]))
    contents = {task: content for task in run.tasks if (content := _content(run, task))}
    if not contents:
        raise UsageError(f"{run.path}: It has no task that VET-Bench's format can hold. Export a run of `vet` tasks.")
    for task, content in contents.items():
        write_json(path := folder / folder_name(task) / f"{folder_name(run.results['model_name'])}.json", content)
        yield path


def _content(run: SavedRun, task: str) -> list[ShellGameResult] | _PerceptionFile | None:
    """The content of a task's file, or None if the format can't hold the task."""
    samples, spec, model = list(run.episodes(task).values()), run.spec(task), run.results["model_name"]
    is_perception = all(sample["doc"].keys() >= set(_PERCEPTION_KEYS) for sample in samples)
    is_shell_game = all(sample["doc"].keys() >= set(_SHELL_GAME_KEYS) for sample in samples)
    asks_once = (
        "doc_to_choice" in spec.data and spec.data.get("repeats", 1) == 1 and not spec.get(("choices", "rotate"))
    )
    if not (samples and asks_once and (is_perception or is_shell_game)):
        logger.warning("%s is left out: the format holds one reply to each question on a shell game.", task)
        return None
    fields = Fields(TaskConfig.from_spec(spec))
    if unlike := sum(_scores_otherwise(sample, fields, model) for sample in samples if sample["error"] is None):
        logger.warning(
            "%s: %d items will get a different score, as the file can't hold the task's filters or metric.",
            task,
            unlike,
        )
    if (summary := run.results["summary"][task])["incomplete"]:
        if len(samples) != summary.get("planned"):  # The file would pass for a whole set.
            raise UsageError(f"{run.path}: Some requests of {task} were never sent. Finish the run, and export that.")
        logger.warning("%s is incomplete. Its failed requests are marked as failed in the file.", task)
    if is_perception:
        return _perception_file(model, [_perception_entry(sample, fields, model) for sample in samples])
    return [_shell_game_entry(sample, fields, model) for sample in samples]


def _scores_otherwise(sample: SampleRecord, fields: Fields, model: str) -> bool:
    """Whether scoring the exported response would give another score than the run gave."""
    options, index = _options_and_target(sample, fields)
    is_right = read_choice(_response(sample, fields, model)["response"] or "", options) == ascii_uppercase[index]
    return bool(is_right != metric_values(sample)[sample["metrics"][0]])


def _options_and_target(sample: SampleRecord, fields: Fields) -> tuple[list[str], int]:
    options = fields.choices(sample["doc"])
    return options, fields.target_indices(sample["doc"], options)[0]


def _response(sample: SampleRecord, fields: Fields, model: str) -> ResponseFields:
    added: ExportedFields = {
        "task": fields.config.task,
        "doc_id": sample["doc_id"],
        "options": fields.choices(sample["doc"]),
        "cluster": sample.get("cluster"),
    }
    if sample["error"] is not None:
        return {"model": model, "response": FAILURE_PREFIX + sample["error"], "harness": added}
    saved = sample["requests"][0]["reply"]
    assert saved is not None  # Only an episode that failed lacks a reply.
    if (reply := restore_reply(saved)).truncated:
        # Any reader of the format would look for an answer in it, where we count it as wrong.
        response, added["truncated_text"] = "", reply.text
    else:
        response = f" {reply.answer}" if reply.answer.startswith(FAILURE_PREFIX) else reply.answer
    return {"model": model, "response": response, "harness": added}


def _shell_game_entry(sample: SampleRecord, fields: Fields, model: str) -> ShellGameResult:
    doc, (_, index) = sample["doc"], _options_and_target(sample, fields)
    about_video = cast(VideoEntry, {key: doc[key] for key in (*_SHELL_GAME_KEYS, "task_type") if key in doc})
    question, answer = fields.text(doc), ascii_uppercase[index]
    return {**about_video, "question": question, "answer": answer, **_response(sample, fields, model)}


def _perception_entry(sample: SampleRecord, fields: Fields, model: str) -> PerceptionResult:
    doc, (options, index) = sample["doc"], _options_and_target(sample, fields)
    response = _response(sample, fields, model)
    predicted = None if sample["error"] is not None else read_choice(response["response"] or "", options)
    return {
        "video_id": doc["video_id"],
        "question_id": doc["question_id"],
        "question": doc["question"],
        "num_of_swaps": doc["num_of_swaps"],
        "num_of_cups": doc["num_of_cups"],
        "options": options,
        "ground_truth_index": index,
        "ground_truth_letter": ascii_uppercase[index],
        "predicted": predicted,
        "correct": predicted == ascii_uppercase[index],
        **response,
    }


def _perception_file(model: str, entries: list[PerceptionResult]) -> _PerceptionFile:
    scored = [entry for entry in entries if not (entry["response"] or "").startswith(FAILURE_PREFIX)]
    counts = sorted({count for entry in scored if (count := entry["num_of_swaps"]) is not None})
    by_swaps = {str(count): _totals([entry for entry in scored if entry["num_of_swaps"] == count]) for count in counts}
    return {"model": model, **_totals(scored), "accuracy_by_num_of_swaps": by_swaps, "results": entries}


def _totals(entries: Sequence[PerceptionResult]) -> _Totals:
    correct = sum(entry["correct"] for entry in entries)
    percent = round(100 * correct / len(entries), 2) if entries else None
    return {"total": len(entries), "correct": correct, "accuracy": percent}
