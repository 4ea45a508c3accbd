"""A sample's target and answer in forms that the page can draw: spans of a video, and places in a picture."""

import ast
import io
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import PIL.Image

from harness.api.records import SampleRecord
from harness.config.conditions import applies
from harness.config.node import ConfigNode
from harness.media.masks import image_size
from harness.scoring.points import ImagePoint
from harness.scoring.regions import Boxes, Mask, PointInBox, PointInMask, Region, RegionMetric, RowMedia
from harness.scoring.spans import read_span
from harness.utils.errors import HarnessError, UsageError
from harness.web.page import data_url

_REGION_METRICS: dict[str, type[RegionMetric]] = {"point_in_box": PointInBox, "point_in_mask": PointInMask}
_REGION_OPTIONS = ("scale", "box", "size")
_MASK_SIZE = (1024, 1024)


class SpanOverlay(TypedDict):
    """Spans as [start, end] in seconds. Any of the `targets` is right."""

    answer: list[float] | None
    targets: list[list[float]]


class PointOverlay(TypedDict):
    """A point as [x, y] and boxes as [left, top, right, bottom], in fractions of the picture's width and height."""

    answer: list[float] | None
    boxes: list[list[float]]
    mask: str | None
    """The data URL of a picture that is opaque where a point is right."""


def target_value(sample: SampleRecord) -> object:
    """The target. A list or a mapping was saved as Python prints it, and is read back unless it is a column's text."""
    text = sample["target"]
    if text.startswith(("[", "{")) and text not in sample["doc"].values():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if str(value := ast.literal_eval(text)) == text and isinstance(value, list | dict):
                return value
    return text


def span_overlay(sample: SampleRecord, spec: ConfigNode) -> SpanOverlay | None:
    """None unless the metric `iou` scored this sample. `spec` is its task's config."""
    if not _metric_entry(sample, spec, ["iou"]):
        return None
    answer, *targets = map(read_span, [_answer(sample), *_targets(sample)])
    return {"answer": answer and list(map(float, answer)), "targets": [list(map(float, one)) for one in targets if one]}


def point_overlay(sample: SampleRecord, spec: ConfigNode, picture: Callable[[], Path | None]) -> PointOverlay | None:
    """None unless the answer or the target is a place in the question's one picture, whose file `picture` finds."""
    point, entry = ImagePoint.from_text(_answer(sample)), _metric_entry(sample, spec, _REGION_METRICS)
    if not (point or entry) or not (path := picture()):
        return None
    try:
        region = _region(sample, entry, path) if entry else Boxes(lambda: image_size(path), [])
        corners = region.corners if isinstance(region, Boxes) else []
        return {
            "answer": point and _fractions(region, point),
            "boxes": [_fractions(region, low) + _fractions(region, high) for low, high in corners],
            "mask": _mask_url(region) if isinstance(region, Mask) else None,
        }
    except HarnessError:  # The picture's size is unknown.
        return None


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


def _region(sample: SampleRecord, entry: ConfigNode, picture: Path) -> Region:
    """The target, as its metric reads it. It is empty for a mask in a file, since no digest vouches for that file."""

    def locate(value: object) -> Path:
        if value is not picture:
            raise UsageError("Only the question's picture is opened.")
        return picture

    media = RowMedia(sample["doc"], lambda: [picture], locate)
    options = {key: entry.data[key] for key in _REGION_OPTIONS if key in entry.data}
    with suppress(UsageError, TypeError, ValueError):  # A user's own metric may have this name, and other options.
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
