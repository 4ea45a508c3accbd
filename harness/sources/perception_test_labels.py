"""The Perception Test's annotations of its cup games, in the official files or in VET-Bench's."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from harness.api.errors import UsageError
from harness.api.source import Doc
from harness.sources.json_file import read_json
from harness.spec.located import Located, Place
from harness.spec.schema import check_schema

NO_CUT = -1

_QUESTION = re.compile(
    "Where is the hidden object at the end of the game from the person.s point of view".replace(" ", r"\s+")
)


def read_labels(paths: Iterable[Path], video_ids: Collection[str]) -> dict[str, Doc]:
    """The question and answer of each clip, from the first file that has both. `cut_frame` is None if unknown."""
    labels: dict[str, Doc] = {}
    for path in paths:
        for video_id, entry in _entries(path, video_ids).items():
            check_schema(annotation := Located({video_id: entry}, {(): Place(path)}), "perception_test_annotations")
            if video_id not in labels and (label := _label(annotation.at(video_id), video_id)):
                labels[video_id] = label
    return labels


def read_cuts(paths: Iterable[Path], video_ids: Collection[str]) -> dict[str, int]:
    cuts = {}
    for path in paths:
        for video_id, frame in _entries(path, video_ids).items():
            if type(frame) is not int or not (frame > 0 or frame == NO_CUT):
                raise UsageError(f"{path}: {video_id}: Expected a frame or {NO_CUT}, not {frame!r}. Restore the file.")
            cuts[video_id] = frame
    return cuts


def _entries(path: Path, video_ids: Collection[str]) -> dict[str, Any]:
    if not isinstance(content := read_json(path), dict):
        raise UsageError(f"{path}: Expected one object whose keys are video ids. Restore the file.")
    return {video_id: content[video_id] for video_id in video_ids if video_id in content}


def _label(annotation: Located, video_id: str) -> Doc | None:
    entry = annotation.data
    split = entry["metadata"].get("split")
    for asked in entry.get("mc_question", ()):
        answer = asked.get("answer", asked.get("answer_id"))
        if not _QUESTION.search(asked["question"]) or answer is None or answer < 0:
            continue
        if answer >= len(asked["options"]):
            raise annotation.error([], f"{video_id}: The answer, {answer}, is no 0-based option. Restore the file.")
        return {
            "split": split,
            "question_id": asked.get("id"),
            "question": asked["question"],
            "options": asked["options"],
            "answer": ascii_uppercase[answer],
            # The test split's videos come cut.
            "cut_frame": entry.get("cut_frame", NO_CUT if split == "test" else None),
        }
    return None
