"""The tracks in training replies: the target's true trajectory, or one joined from pieces of a model's own tracks."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from harness.api.messages import without_thinking
from harness.api.source import Doc
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema
from harness.data.json_file import read_json_rows
from harness.results.saved import SavedRun
from harness.suites.vet.demonstration import LABELS, STEP, point_times
from harness.suites.vet.documents import is_generated, is_intact, plan_of
from harness.suites.vet.motion import image_tracks, slot_positions, swap_start
from harness.suites.vet.plan import Plan, Shuffle, shuffle_of
from harness.suites.vet.track_format import SCALE, Point, read_elements, write_tracks
from harness.training.recipe import Recipe
from harness.utils.errors import UsageError

_JITTER_AT_REST = 3 / 5

Trajectory = NDArray[np.float64]
"""An x and a y, from 0 to 1000, for each of a plan's `point_times`."""

Tracer = Callable[[Plan, Random], Trajectory]
"""A function that gives the target's trajectory in a plan."""

_TOLERANCE = 0.3
"""How far along the row a piece may stray from the true track, in slots. Under a half, so it ends in the right one."""

logger = logging.getLogger(__name__)


def true_trajectory(plan: Plan, rng: Random) -> Trajectory:
    """The `Tracer` that gives the target's exact trajectory."""
    return np.asarray(image_tracks(plan, point_times(plan))[plan.start])


def track_text(
    plan: Plan, trajectory: Trajectory, jitter: int, rng: Random, clock_start: float = 0, last: int | None = None
) -> str:
    """The `<tracks>` element, with each coordinate off by up to `jitter` and the clock starting at `clock_start`.

    With `last`, only so many points from the end are written.
    """
    points = []
    for number, (time, place) in enumerate(zip(point_times(plan), trajectory, strict=True)):
        is_at_rest = np.allclose(place, trajectory[max(number - 1, 0)], atol=1)
        reach = round(jitter * _JITTER_AT_REST) if is_at_rest else jitter
        x, y = (min(max(round(value) + rng.randint(-reach, reach), 0), SCALE) for value in place)
        points.append(Point(clock_start + time, 1, x, y))
    return write_tracks(LABELS[plan.game], points[-last:] if last else points)


class Arcs:
    """Trajectories joined from pieces of a model's recorded tracks, so that training sees what it will write."""

    def __init__(self, recipe: Recipe, evaluated: Collection[Shuffle]) -> None:
        self._recipe = recipe
        tracks = [track for path in recipe.arcs for track in read_tracks(Path(path), evaluated)]
        self._tracks = [track for track in tracks if recipe.allow_evaluation_arcs or not track.is_from_evaluation]
        if not self._tracks:
            raise recipe.error(
                "arcs",
                "These tracks are all of evaluation videos, so later scores would be tainted. Record others, with "
                "`harness run --prompt sgcot --set doc_source.seed=1`, or insist with --allow_evaluation_arcs.",
            )
        if left_out := len(tracks) - len(self._tracks):
            logger.warning("Left out %d of %d tracks, whose shuffles are also in an evaluation.", left_out, len(tracks))
        self._pieces: dict[tuple[str, range], list[Trajectory]] = {}

    def trajectory(self, plan: Plan, rng: Random) -> Trajectory:
        """A `Tracer`. The opening and each swap get a piece that moves as the target does, on whichever side."""
        trajectory = true_trajectory(plan, rng)
        reach = _TOLERANCE * np.diff(slot_positions(plan)[:, 0]).min()
        opening, *swaps = spans = _spans(plan, len(trajectory))
        for done, span in enumerate(spans):
            alike = [other for other in swaps if len(other) == len(span)] if done else [opening]
            true_xs = trajectory[span, 0]
            fitting = [piece for piece in self._cut(plan, alike) if np.all(abs(piece[:, 0] - true_xs) <= reach)]
            if not fitting:
                raise self._recipe.error("arcs", _missing_piece_message(plan, done))
            trajectory[span] = rng.choice(fitting)
        trajectory[spans[-1].stop :] = trajectory[spans[-1].stop - 1]
        return trajectory

    def _cut(self, plan: Plan, spans: Sequence[range]) -> list[Trajectory]:
        """The pieces that the spans cut from every track that has all their points."""
        for span in spans:
            if (plan.game, span) not in self._pieces:
                tracks = (track.points for track in self._tracks if track.game == plan.game)
                cut = ([(point.x, point.y) for point in track if point.key / STEP in span] for track in tracks)
                pieces = [np.array(piece, float).reshape(-1, 2) for piece in cut if len(piece) == len(span)]
                self._pieces[plan.game, span] = pieces
        return [piece for span in spans for piece in self._pieces[plan.game, span]]


@dataclass(frozen=True)
class RecordedTrack:
    """A track that a model wrote, in a run or in a VET-Bench result file."""

    game: str
    points: list[Point]
    is_from_evaluation: bool
    """True for every video that harness didn't generate, since its shuffle can't be checked."""


def read_tracks(path: Path, evaluated: Collection[Shuffle]) -> list[RecordedTrack]:
    """Read the tracks of the replies that follow one object through a shell game."""
    tracks = []
    for number, (doc, reply) in enumerate(_replies(path), start=1):
        elements = [element for element in read_elements(without_thinking(reply)) if element.kind == "tracks"]
        if elements and len(by_object := elements[-1].tracks()) == 1:
            if is_generated(doc) and not is_intact(doc):
                raise UsageError(f"{path}: Record {number} has a damaged document. Restore the file.")
            is_free = is_generated(doc) and shuffle_of(plan_of(doc)) not in evaluated
            game = doc.get("task") or ("cup" if "cup" in str(doc.get("question")) else "card")
            tracks.append(RecordedTrack(game, next(iter(by_object.values())), not is_free))
    if not tracks:
        raise UsageError(
            f"{path}: No reply in it has a <tracks> element. Give a run that was made with --prompt sgcot."
        )
    return tracks


def _replies(path: Path) -> Iterator[tuple[Doc, str]]:
    """Each document of a run or a result file, with the text of its reply."""
    if not path.exists():
        raise UsageError(f"{path}: There is no such file. Give a samples, results or VET-Bench result file.")
    rows: Sequence[Doc] = [] if path.is_dir() else read_json_rows(path, None)
    if path.is_dir() or (len(rows) == 1 and "summary" in rows[0]):
        run = SavedRun.open(path)
        rows = [line for task in run.tasks for line in run.episodes(task).values()]
    for number, row in enumerate(rows, start=1):
        is_sample = "doc" in row
        check_schema(
            ConfigNode(dict(row), {(): Place(f"{path}, record {number}")}), "sample" if is_sample else "vetbench_result"
        )
        if is_sample:
            yield from ((row["doc"], texts[0]) for texts in row.get("resps", [])[:1] if texts)
        else:
            yield row, row["response"] or ""


def _spans(plan: Plan, points: int) -> list[range]:
    """The indices of the points in the opening, and in each swap."""
    ends = (round(swap_start(plan, swap) / 1000 / STEP) + 1 for swap in range(len(plan.steps) + 1))
    return [range(start, min(end, points)) for start, end in pairwise([0, *ends])]


def _missing_piece_message(plan: Plan, done: int) -> str:
    before, after = (plan.targets_after(steps)[0] + 1 for steps in (max(done - 1, 0), done))
    move = f"goes from slot {before} to slot {after}" if before != after else f"rests in slot {after}"
    return (
        f"No track has a {plan.game} that {move if done else f'starts in slot {after}'}. "
        f"Give more tracks of this game, or leave it out of `samples`."
    )
