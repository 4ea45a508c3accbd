"""Comparing the track that a model wrote in its reply with the true track of the target."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NotRequired, Required, TypedDict

import numpy as np

from harness.api.analysis import Analysis
from harness.api.messages import Reply
from harness.api.records import SampleRecord
from harness.api.source import Doc
from harness.suites.vet.documents import asks_about_end, is_generated, known_plan
from harness.suites.vet.motion import image_tracks, slot_positions, swap_times
from harness.suites.vet.plan import Plan
from harness.suites.vet.track_format import Point, read_elements

# A point must be this close in time to the end of a swap to say where the model thinks the target then is.
_TOLERANCE_SECONDS = 0.5
# Where the slots of longer rows are in the published videos isn't known.
_MOST_PUBLISHED_OBJECTS = 3

_REWARD_SECONDS = 0.5
_POINTS_A_SECOND = 15
_MOST_POINTS = 3000


class TrackFinding(TypedDict, total=False):
    """How one reply's track compares with the true one. A reply without a track has only `points`, which is 0."""

    points: Required[int]
    position_error: float | None
    """The mean distance from the true track, on a scale of 1000. None for a published video."""
    lost_at_swap: int | None
    """How many swaps were finished when the track was first off the target. None is never."""
    lost_at_step: str
    """Only if the shuffle is more than one swap after another: the step that had just ended, such as "feint 2"."""
    lost_at_seconds: float | None
    answer_follows: bool | None
    """Whether the answer is the slot where the track ends.

    None if no answer was read, the end wasn't asked about, or the track stops while the camera moves.
    """


class TrackSummary(TypedDict):
    """Counts of a task's findings, and their mean position error."""

    tracks: int
    without_track: int
    position_error: float | None
    never_lost: int
    lost_at_swap: dict[str, int]
    """How many tracks were lost at each swap."""
    lost_at_step: NotRequired[dict[str, int]]
    answered: int
    answer_follows: int


class TrackOverlay(TypedDict):
    """The tracks that the viewer draws over a video. A point is [seconds, x, y], with x and y from 0 to 1000."""

    duration: float
    true: list[list[float]]
    others: list[list[list[float]]]
    """The true tracks of the other objects."""
    model: list[list[float]]
    swaps: list[tuple[float, float]]
    """The start and end of each step."""
    step_names: list[str]
    is_exact: bool
    """False for a published video, whose passing sides aren't known."""
    finding: Mapping[str, object] | None
    """The sample's `TrackFinding`, as it was saved."""


class TrackAnalysis(Analysis[TrackFinding, TrackSummary]):
    """Finds the swap at which a model lost the target of a shell game.

    It reads the last `<tracks>` or `<points>` element of the reply, in Molmo2's format. If several objects are tracked,
    it takes the one that starts nearest to the target. `<points>` count only if there is one point at each time. It
    ignores malformed frames, and points outside the picture or after the video's end.

    Each sample gets these findings:

    - `points`: the number of points in the track. It is 0 if the reply has no readable track.
    - `position_error`: the mean distance from the target's centre, with x and y from 0 to 1000.
    - `lost_at_swap`, `lost_at_seconds`: the first swap at whose end the track is nearer to another object, or has no
      point within 0.5 seconds. 0 is the start of the shuffle. Null means that the target was never lost.
    - `lost_at_step`: in harder games, the name of that step, such as `feint 2`. `lost_at_swap` then counts the swaps
      that were finished.
    - `answer_follows`: whether the answer is the position nearest to the track's last point. Null without an answer.

    Published videos need their metadata, and are assumed to have 2 seconds per swap and the published camera. The
    metadata don't say which object passed in front, so these videos have no `position_error`. There are no findings
    for published videos with more than three objects, or for games with several balls.
    """

    details_column = "Track"

    def describe(self, sample: SampleRecord) -> TrackFinding | None:
        doc = sample["doc"]
        if (plan := trackable_game(doc)) is None:
            return None
        duration = doc["total_frames"] / doc["fps"]
        if not (track := track_in(_first_reply(sample), plan, duration)):
            return {"points": 0}
        steps_done, lost_at_seconds = _first_loss(track, plan, by_slot=not is_generated(doc))
        last_slot = int(np.argmin(abs(slot_positions(plan)[:, 0] - track[-1].x)))
        # While a camera moves, the slots are elsewhere in the picture.
        ends_early = plan.moving_camera and track[-1].key < duration - 2 * _TOLERANCE_SECONDS
        chosen = sample["details"].get("chosen") if asks_about_end(doc) and not ends_early else None
        swaps_done = sum(len(step.pairs) for step in plan.steps[:steps_done] if step.kind == "swap")
        finding: TrackFinding = {
            "points": len(track),
            "position_error": _position_error(track, plan) if is_generated(doc) else None,
            "lost_at_swap": None if steps_done is None else swaps_done,
            "lost_at_seconds": lost_at_seconds,
            "answer_follows": None if chosen is None else chosen == last_slot,
        }
        if plan.script and steps_done is not None:
            finding["lost_at_step"] = [_swap_name(0), *step_names(plan)][steps_done]
        return finding

    def summarise(self, findings: Sequence[TrackFinding]) -> TrackSummary:
        tracked = [finding for finding in findings if finding["points"]]
        errors = [error for finding in tracked if (error := finding["position_error"]) is not None]
        losses = Counter(swap for finding in tracked if (swap := finding["lost_at_swap"]) is not None)
        answers = [follows for finding in tracked if (follows := finding["answer_follows"]) is not None]
        summary: TrackSummary = {
            "tracks": len(tracked),
            "without_track": len(findings) - len(tracked),
            "position_error": fmean(errors) if errors else None,
            "never_lost": len(tracked) - losses.total(),
            "lost_at_swap": {str(swap): count for swap, count in sorted(losses.items())},
            "answered": len(answers),
            "answer_follows": sum(answers),
        }
        if any("lost_at_step" in finding for finding in tracked):
            lost = sorted(
                (found["lost_at_swap"], _loss(found)) for found in tracked if found["lost_at_swap"] is not None
            )
            summary["lost_at_step"] = dict(Counter(name for _, name in lost))
        return summary

    def notes(self, summary: TrackSummary) -> Iterable[str]:
        if not summary["tracks"]:
            return
        facts = [f"{summary['never_lost']} of {summary['tracks']} tracks keep the target"]
        if summary["without_track"]:
            facts.append(f"{summary['without_track']} replies have no readable track")
        by_swap = {_swap_name(int(swap)): count for swap, count in summary["lost_at_swap"].items()}
        if losses := summary.get("lost_at_step", by_swap):
            facts.append(f"lost: {', '.join(f'{count} at {name}' for name, count in losses.items())}")
        if summary["position_error"] is not None:
            facts.append(f"mean position error {summary['position_error']:.1f} of 1000")
        if summary["answered"]:
            facts.append(f"{summary['answer_follows']} of {summary['answered']} answers follow from their track")
        yield "; ".join(facts)

    def reward_parts(self, doc: Doc, replies: Sequence[Reply]) -> Mapping[str, float]:
        """`track_error`: the mean distance from the true track, as a share of the picture. Without a track it is 1."""
        if (plan := trackable_game(doc)) is None or not is_generated(doc):
            return {}
        duration = doc["total_frames"] / doc["fps"]
        if not (track := track_in(replies[0].text, plan, duration)):
            return {"track_error": 1.0}
        # Measured throughout the video, or a track with only its easy first point would be perfect.
        times, (keys, _, xs, ys) = np.arange(0, duration, _REWARD_SECONDS), zip(*sorted(track), strict=True)
        written = np.column_stack([np.interp(times, keys, xs), np.interp(times, keys, ys)])
        error = np.linalg.norm(image_tracks(plan, times)[plan.start] - written, axis=1).mean()
        return {"track_error": min(float(error) / 1000, 1.0)}

    def details_cell(self, finding: TrackFinding) -> str:
        if not finding["points"]:
            return ""
        if finding["lost_at_swap"] is None:
            return "kept"
        return f"lost at {_loss(finding)} ({finding['lost_at_seconds']:g} s)"


def tracks_of(sample: SampleRecord) -> TrackOverlay | None:
    """The true tracks of a sample's game and the model's track, or None unless the true ones are known."""
    doc = sample["doc"]
    if (plan := trackable_game(doc)) is None:
        return None
    duration = doc["total_frames"] / doc["fps"]
    times = np.linspace(0, duration, min(round(duration * _POINTS_A_SECOND), _MOST_POINTS) + 1)
    paths = [np.column_stack([times, path]).round(2).tolist() for path in image_tracks(plan, times)]
    return {
        "duration": duration,
        "true": paths.pop(plan.start),
        "others": paths,
        "model": [[point.key, point.x, point.y] for point in track_in(_first_reply(sample), plan, duration)],
        "swaps": swap_times(plan),
        "step_names": step_names(plan),
        "is_exact": is_generated(doc),
        "finding": sample.get("analyses", {}).get("tracks"),
    }


def step_names(plan: Plan) -> list[str]:
    """What to call each step. Swaps are numbered as in the document's `swaps`, and feints apart from them."""
    names, swaps, feints = [], itertools.count(1), itertools.count(1)
    for step in plan.steps:
        if step.kind == "swap":
            numbers = [str(next(swaps)) for _ in step.pairs]
            names.append(f"swap{'s' * (len(numbers) > 1)} {'+'.join(numbers)}")
        else:
            names.append(f"feint {next(feints)}" if step.kind == "feint" else step.kind.replace("_", " "))
    return names


def trackable_game(doc: Doc) -> Plan | None:
    """The document's game, if it has one target whose true track is known."""
    plan = known_plan(doc)
    if plan is None or plan.other_balls or not (is_generated(doc) or plan.objects <= _MOST_PUBLISHED_OBJECTS):
        return None
    return plan


def track_in(text: str, plan: Plan, duration: float) -> list[Point]:
    """The target's track in the last element of a reply. Of several, the one that starts nearest to it is taken."""
    *_, element = None, *read_elements(text)
    if element is None:
        return []
    if element.kind == "tracks":
        tracks = list(element.tracks().values())
    else:  # Points have no identity, so they make a track only if there is one at a time.
        tracks = [sorted(element.points)] * (len({point.key for point in element.points}) == len(element.points))
    within = filter(None, ([point for point in track if point.key <= duration] for track in tracks))
    start = slot_positions(plan)[plan.start, 0]
    return min(within, key=lambda track: abs(track[0].x - start), default=[])


def _swap_name(swap: int) -> str:
    return f"swap {swap}" if swap else "the start"


def _loss(finding: TrackFinding) -> str:
    return finding.get("lost_at_step") or _swap_name(finding["lost_at_swap"] or 0)


def _first_reply(sample: SampleRecord) -> str:
    reply = sample["requests"][0]["reply"] if sample["requests"] else None
    return reply["text"] if reply else ""


def _position_error(track: Sequence[Point], plan: Plan) -> float:
    true = image_tracks(plan, [point.key for point in track])[plan.start]
    return float(np.linalg.norm(true - [(point.x, point.y) for point in track], axis=1).mean())


def _first_loss(track: Sequence[Point], plan: Plan, by_slot: bool) -> tuple[int | None, float | None]:
    """The first step at whose end the track is on another object or has no point, and when. Step 0 is the start."""
    spans = swap_times(plan)
    moments = [spans[0][0], *(end for _, end in spans)] if spans else [track[-1].key]
    for step, moment in enumerate(moments):
        point = min(track, key=lambda point: abs(point.key - moment))
        if abs(point.key - moment) > _TOLERANCE_SECONDS:
            return step, moment
        offsets = image_tracks(plan, [point.key])[:, 0] - (point.x, point.y)
        # Which object passed in front isn't published, and only y depends on that.
        if np.argmin(abs(offsets[:, 0]) if by_slot else np.linalg.norm(offsets, axis=1)) != plan.start:
            return step, point.key
    return None, None
