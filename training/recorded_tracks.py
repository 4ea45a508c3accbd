"""The tracks that a model really wrote, from the files of a run or from VET-Bench's result files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.games import is_ours
from harness.api.errors import UsageError
from harness.api.messages import without_thinking
from harness.run.saved import SavedRun
from harness.scoring.tracks import Point, read_elements
from harness.sources.json_file import read_json_rows
from harness.sources.shell_game_records import plan_of
from harness.spec.located import Located, Place
from harness.spec.schema import check_schema
from harness.training.games import Shuffle, shuffle_of


@dataclass(frozen=True)
class RecordedTrack:
    game: str
    points: list[Point]
    is_from_evaluation: bool
    """Only a video of ours can be known not to be."""


def read_tracks(path: Path, evaluated: Collection[Shuffle]) -> list[RecordedTrack]:
    """Those of replies that follow one object through a shell game."""
    tracks = []
    for number, (doc, reply) in enumerate(_replies(path), start=1):
        elements = [element for element in read_elements(without_thinking(reply)) if element.kind == "tracks"]
        if elements and len(by_object := elements[-1].tracks()) == 1:
            try:
                is_free = is_ours(doc) and shuffle_of(plan_of(doc)) not in evaluated
            except (KeyError, TypeError) as error:
                raise UsageError(f"{path}: Record {number} has a damaged document. Restore the file.") from error
            game = doc.get("task") or ("cup" if "cup" in str(doc.get("question")) else "card")
            tracks.append(RecordedTrack(game, next(iter(by_object.values())), not is_free))
    if not tracks:
        raise UsageError(
            f"{path}: No reply in it has a <tracks> element. Give a run that was made with --prompt sgcot."
        )
    return tracks


def _replies(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each with its document."""
    if not path.exists():
        raise UsageError(f"{path}: There is no such file. Give a samples, results or VET-Bench result file.")
    rows = [] if path.is_dir() else read_json_rows(path, None)
    if path.is_dir() or (len(rows) == 1 and "summary" in rows[0]):
        run = SavedRun.open(path)
        rows = [line for task in run.tasks for line in run.episodes(task).values()]
    for number, row in enumerate(rows, start=1):
        is_sample = "doc" in row
        check_schema(
            Located(row, {(): Place(f"{path}, record {number}")}), "sample" if is_sample else "vetbench_result"
        )
        if is_sample:
            yield from ((row["doc"], texts[0]) for texts in row.get("resps", [])[:1] if texts)
        else:
            yield row, row["response"] or ""
