"""A sample's target and answer in forms that the page can draw: spans of a video, and places in a picture."""

import io
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

import PIL.Image

from harness.api.records import ImageRecord, SampleRecord, VideoRecord
from harness.config.conditions import applies
from harness.config.node import ConfigNode
from harness.media.masks import image_size
from harness.results.samples import restore_reply
from harness.scoring.points import ImagePoint, molmo2_place
from harness.scoring.regions import MASK_FILES, Boxes, Mask, PointInBox, PointInMask, Region, RegionMetric, RowMedia
from harness.scoring.spans import read_span
from harness.utils.errors import HarnessError, UsageError
from harness.web.page import data_url
from harness.web.view.literals import read_collection

_REGION_METRICS: dict[str, type[RegionMetric]] = {"point_in_box": PointInBox, "point_in_mask": PointInMask}
_REGION_OPTIONS = ("scale", "box", "size")
_MASK_SIZE = (1024, 1024)


class SpanOverlay(TypedDict):
    """Spans as [start, end] in seconds. Any of the `targets` is right."""

    answer: list[float] | None
    targets: list[list[float]]
    why_undrawn: str | None


class PointOverlay(TypedDict):
    """A point as [x, y] and boxes as [left, top, right, bottom], in fractions of the picture's width and height."""

    answer: list[float] | None
    boxes: list[list[float]]
    mask: str | None
    """The data URL of a picture that is opaque where a point is right."""
    on: Literal["image", "video"] | None
    """The kind of medium to draw on. None if nothing can be drawn."""
    index: int
    """Which of the request's media of that kind it is, counting back from the last, which is -1."""
    time: float | None
    """For a video, the second at which the reply points."""
    why_undrawn: str | None
    """A sentence on what is left out."""


@dataclass(frozen=True)
class QuestionMedia:
    """The pictures and videos of a question's request. Those of any few-shot examples come first."""

    parts: Sequence[ImageRecord | VideoRecord]
    examples: int
    locate: Callable[[ImageRecord], Path | None]
    """Finds the file that has a record's digest."""

    @property
    def pictures(self) -> list[ImageRecord]:
        return [part for part in self.parts if part["type"] == "image"]

    @property
    def videos(self) -> list[VideoRecord]:
        """One for each file, since subtitles between its frames cut a video into several parts."""
        return list({part["sha256"]: part for part in self.parts if part["type"] == "video"}.values())

    def is_single(self, media: Sequence[object]) -> bool:
        """Whether just one of these belongs to the question itself."""
        return 0 < len(media) <= 1 + self.examples


def target_value(sample: SampleRecord) -> object:
    """The target. A list or a mapping was saved as Python prints it, and is read back unless it is a column's text."""
    text = sample["target"]
    return text if text in sample["doc"].values() else read_collection(text)


def span_overlay(sample: SampleRecord, spec: ConfigNode, media: QuestionMedia) -> SpanOverlay | None:
    """None unless the metric `iou` scored this sample. `spec` is its task's config."""
    if not _metric_entry(sample, spec, ["iou"]):
        return None
    answer, *targets = map(read_span, [_answer(sample), *_targets(sample)])
    why = "the task doesn't say which video they belong to" if media.videos else "the question has no video"
    return {
        "answer": answer and list(map(float, answer)),
        "targets": [list(map(float, one)) for one in targets if one],
        "why_undrawn": None if media.is_single(media.videos) else f"The spans aren't drawn: {why}.",
    }


def point_overlay(sample: SampleRecord, spec: ConfigNode, media: QuestionMedia) -> PointOverlay | None:
    """None unless the answer or the target is a place in a picture."""
    point, entry = ImagePoint.from_text(_answer(sample)), _metric_entry(sample, spec, _REGION_METRICS)
    if not (point or entry):
        return None
    if len(media.pictures) not in (1, 1 + media.examples):
        return _where_the_reply_says(sample, point, media)
    if not (path := media.locate(media.pictures[-1])):
        return _undrawn("the picture's file is missing")
    try:
        region = _region(sample, entry, path, media) if entry else Boxes(lambda: image_size(path), [])
        corners = region.corners if isinstance(region, Boxes) else []
        why = (
            "a file of its mask is missing or has changed"
            if MASK_FILES in sample["details"]
            else "the run didn't record it"
        )
        is_drawn = not entry or corners or isinstance(region, Mask)
        return {
            "answer": point and _fractions(region, point),
            "boxes": [_fractions(region, low) + _fractions(region, high) for low, high in corners],
            "mask": _mask_url(region) if isinstance(region, Mask) else None,
            "on": "image",
            "index": -1,
            "time": None,
            "why_undrawn": None if is_drawn else f"The target isn't drawn: {why}.",
        }
    except HarnessError:
        return _undrawn("the picture's size is unknown")


def _where_the_reply_says(sample: SampleRecord, point: ImagePoint | None, media: QuestionMedia) -> PointOverlay:
    """For a video or several pictures. A task can't say where its target lies in them, but Molmo2's markup does."""
    if not media.parts:
        return _undrawn("the question has no picture")
    pictures, videos, reply = media.pictures, media.videos, sample["requests"][0]["reply"]
    why = f"the task doesn't say which {'picture' if pictures else 'moment of the video'}"
    if not (point and reply) or (place := molmo2_place(restore_reply(reply).answer, point)) is None:
        return _undrawn(f"{why} they belong to")
    drawn: PointOverlay = {
        **_undrawn(why),
        "answer": [float(point.x), float(point.y)],
        "why_undrawn": f"The target isn't drawn: {why} it belongs to.",
    }
    if not videos and place in range(1, len(pictures) + 1):
        return {**drawn, "on": "image", "index": int(place) - 1 - len(pictures)}
    if not pictures and media.is_single(videos) and _shows(videos[-1], place):
        return {**drawn, "on": "video", "time": place}
    return _undrawn(f"{why} they belong to")


def _shows(video: VideoRecord, time: float) -> bool:
    """Whether a time that the model names is a time of the file. It isn't if the frames were shuffled."""
    return time <= video["duration"] and video["indices"] == sorted(video["indices"])


def _undrawn(reason: str) -> PointOverlay:
    why = f"The point and its target aren't drawn: {reason}."
    return {"answer": None, "boxes": [], "mask": None, "on": None, "index": -1, "time": None, "why_undrawn": why}


def _metric_entry(sample: SampleRecord, spec: ConfigNode, names: Collection[str]) -> ConfigNode | None:
    """The first entry of `metric_list` that has one of these metrics and applies to the sample."""
    if sample["error"] is not None:
        return None
    for index, entry in enumerate(spec.get(("metric_list",)) or []):
        with suppress(UsageError):
            if str(entry.get("metric")) in names and applies(spec, ("metric_list", index), sample["doc"]):
                return spec.at("metric_list", index)
    return None


def _answer(sample: SampleRecord) -> str:
    return str(next(iter(sample["filtered_resps"]), ""))


def _targets(sample: SampleRecord) -> list[str]:
    value = target_value(sample)
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else [sample["target"]]


def _region(sample: SampleRecord, entry: ConfigNode, picture: Path, question: QuestionMedia) -> Region:
    """The target, as its metric reads it. It is empty unless each file of a mask has the digest that the run saved."""
    masks = map(question.locate, sample["details"].get(MASK_FILES, ()))

    def locate(value: object) -> Path:
        if not (path := picture if value is picture else next(masks, None)):
            raise UsageError("Only a file with a saved digest is opened.")
        return path

    media = RowMedia(sample["doc"], lambda: [picture], locate)
    options = {key: entry.data[key] for key in _REGION_OPTIONS if key in entry.data}
    with suppress(UsageError, KeyError, TypeError, ValueError):  # A user's own metric may have this name.
        if region := _REGION_METRICS[entry.data["metric"]](**options).for_row(media, _targets(sample)).region:
            return region
    return Boxes(lambda: PointInMask(options.get("size")).find_size(media), [])


def _fractions(region: Region, point: ImagePoint) -> list[float]:
    x, y, _ = region.convert(point, "fraction")
    return [float(x), float(y)]


def _mask_url(mask: Mask) -> str:
    picture = PIL.Image.fromarray(mask.pixels)
    picture.thumbnail(_MASK_SIZE)
    picture.save(content := io.BytesIO(), "PNG", transparency=0)
    return data_url(content.getvalue(), "image/png")
