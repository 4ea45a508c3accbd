"""Whether the frames that a model got were dense enough to follow the swaps."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, floor
from typing import NotRequired, TypedDict

from harness.api.analysis import Analysis
from harness.api.records import DeliveryRecord, RequestRecord, SampleRecord, VideoRecord
from harness.api.source import Doc
from harness.media.sampling import Sampling
from harness.suites.vet.documents import plan_with_same_timing
from harness.suites.vet.motion import longest_safe_gap

_ROUNDING = 0.1
"""How far before its frame a stored time may lie, in frames. Some files count in whole milliseconds."""


class FrameRateFinding(TypedDict):
    """How far apart one sample's frames were, and how far apart they may be. Gaps are in seconds."""

    longest_gap: float | None
    """None if the provider chose the frames and didn't say which."""
    safe_gap: float
    is_sparse: bool | None
    fps_needed: int | None
    """None if even all the frames of the video are too few."""
    ignores: NotRequired[str]
    """What the video has that `safe_gap` doesn't allow for, such as "the screen"."""


class FrameRateSummary(TypedDict):
    """How many of a task's videos were sampled too sparsely or at an unknown rate, and the worst of their figures."""

    videos: int
    sparse: int
    unknown: int
    longest_gap: float | None
    safe_gap: float
    fps_needed: int | None
    ignores: NotRequired[str]


class FrameRateAnalysis(Analysis[FrameRateFinding, FrameRateSummary]):
    """Checks that a model got enough frames of a shell game to follow the swaps.

    Let d be an object's largest move between two frames, and Δ the smallest distance between two objects, both measured
    on the table. The frames are enough if 2d < Δ. That needs these frame rates, multiplied by `doc_source.speed`:

    | Objects | 2 | 3 | 4 | 5 | 6 | 7 |
    |---|--:|--:|--:|--:|--:|--:|
    | Cups | 3 | 4 | 5 | 7 | 10 | 13 |
    | Cards | 3 | 4 | 5 | 7 | 9 | 10 |

    The table assumes evenly spaced frames. Frames sampled from a file are a whole number of frames apart, so a run may
    ask for a little more.

    Before the first request, the analysis checks the task's sampling. Afterwards it checks the frames that the model
    really got. The result is marked `sparse frames` if any video had too few, and `frame rate unknown` if a provider
    chose the frames without saying which.

    It doesn't allow for a moving camera or a screen. For published videos, it assumes 2 seconds per swap and our
    geometry, which matches theirs for three objects.
    """

    def describe(self, sample: SampleRecord) -> FrameRateFinding | None:
        gaps = [gap for request in sample["requests"] for gap in _gaps(request, sample["doc"].get("fps", 1))]
        known = [gap for gap in gaps if gap is not None]
        return _judge(sample["doc"], max(known, default=None)) if gaps else None

    def summarise(self, findings: Sequence[FrameRateFinding]) -> FrameRateSummary:
        rates = [finding["fps_needed"] for finding in findings]
        summary: FrameRateSummary = {
            "videos": len(findings),
            "sparse": sum(finding["is_sparse"] is True for finding in findings),
            "unknown": sum(finding["is_sparse"] is None for finding in findings),
            "longest_gap": max(filter(None, (finding["longest_gap"] for finding in findings)), default=None),
            "safe_gap": min(finding["safe_gap"] for finding in findings),
            "fps_needed": None if None in rates else max(filter(None, rates)),
        }
        if ignores := findings[0].get("ignores"):
            summary["ignores"] = ignores
        return summary

    def notes(self, summary: FrameRateSummary) -> Iterable[str]:
        if summary["sparse"]:
            gaps = f"up to {summary['longest_gap']:.3g} s, and must be under {summary['safe_gap']:.3g} s"
            yield f"in {summary['sparse']} of {summary['videos']} videos, the gaps between frames are {gaps}"
        if summary["unknown"]:
            yield f"the provider chose the frames of {summary['unknown']} of {summary['videos']} videos"
        if "ignores" in summary and not self.mark(summary):
            yield f"the frames are dense enough for the swaps alone, but that check ignores {summary['ignores']}"
        yield from self.advice(summary)

    def advice(self, summary: FrameRateSummary) -> Iterable[str]:
        if summary["sparse"]:
            yield _warning(summary)
        elif summary["unknown"]:
            hint = _hint(summary, "`--model_args video_mode=frames`")
            yield f"The provider chose the frames, which may be too few to follow these swaps. {hint}"

    def mark(self, summary: FrameRateSummary) -> str | None:
        return "sparse frames" if summary["sparse"] else "frame rate unknown" if summary["unknown"] else None

    def warning(self, doc: Doc, sampling: Sampling) -> str | None:
        if not {"fps", "total_frames"} <= doc.keys():
            return None
        times = [index / doc["fps"] for index in range(doc["total_frames"])]
        finding = _judge(doc, _longest_gap([times[index] for index in sampling.choose(times)], times[-1]))
        return _warning(finding) if finding and finding["is_sparse"] else None


def _judge(doc: Doc, gap: float | None) -> FrameRateFinding | None:
    plan = plan_with_same_timing(doc)
    if plan is None or (safe_gap := longest_safe_gap(plan)) is None:
        return None
    rates = range(1, ceil(doc["fps"]) + 1)
    finding: FrameRateFinding = {
        "longest_gap": gap and round(gap, 4),
        "safe_gap": round(safe_gap, 4),
        "is_sparse": None if gap is None else gap >= safe_gap,
        "fps_needed": next((rate for rate in rates if _gap_at(rate, doc["fps"]) < safe_gap), None),
    }
    if ignored := ["the screen"] * plan.occluder + ["the moving camera"] * plan.moving_camera:
        finding["ignores"] = " and ".join(ignored)
    return finding


def _gaps(request: RequestRecord, video_fps: float) -> Iterable[float | None]:
    """The longest gap in each video, as the model says it was sent, or else as the task sampled it."""
    videos = [part for message in request["messages"] for part in message["parts"] if part["type"] == "video"]
    deliveries = request["reply"]["videos"] if request["reply"] else []
    for video, sent in zip(videos, deliveries or list(map(_as_sampled, videos)), strict=False):
        if sent["times"]:
            yield _longest_gap(
                [_frame_start(time, video_fps, video["duration"]) for time in sent["times"]], video["duration"]
            )
        else:
            yield _gap_at(sent["fps"], video_fps) if sent["fps"] else None


def _as_sampled(video: VideoRecord) -> DeliveryRecord:
    return {"mode": "frames", "fps": None, "times": video["times"]}


def _frame_start(time: float, video_fps: float, duration: float) -> float:
    """When the frame that is playing at `time` appeared. `pick: playing` sends times that aren't the frames' own."""
    return min(floor(time * video_fps + _ROUNDING), round(duration * video_fps) - 1) / video_fps


def _longest_gap(times: Sequence[float], duration: float) -> float:
    return max(after - before for before, after in pairwise([0, *times, duration]))


def _gap_at(rate: float, video_fps: float) -> float:
    """The longest gap when sampling at `rate`. Sampled frames are a whole number of the video's frames apart."""
    return ceil(video_fps / rate) / video_fps


def _warning(finding: FrameRateFinding | FrameRateSummary) -> str:
    hint = _hint(finding, f"`--video_args fps={finding['fps_needed']},max_frames=null`")
    return f"The frames are too far apart to follow these swaps. {hint}"


def _hint(finding: FrameRateFinding | FrameRateSummary, flag: str) -> str:
    if (fps_needed := finding["fps_needed"]) is None:
        return "Even all the frames of the video are too few. Use slower swaps, or a video with a higher frame rate."
    doubt = f" With {finding['ignores']}, it may need a higher rate." if "ignores" in finding else ""
    return f"The model needs at least {fps_needed} fps. Use {flag}.{doubt}"
