"""The metrics `point_in_box` and `point_in_mask`, whose targets are regions of a picture."""

import ast
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from random import Random
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness.api.records import ImageRecord
from harness.api.source import Doc
from harness.config.templates import as_list, evaluate
from harness.media.masks import decode_rle, image_size, load_mask
from harness.scoring.filters import INVALID, Answer
from harness.scoring.points import CoordinateScale, ImagePoint, Unit
from harness.utils.errors import UsageError
from harness.utils.hashing import file_digest

Size = tuple[int, int]
"""A width and a height, in pixels."""

MASK_FILES = "mask_files"
"""The key of a sample's details that has an `ImageRecord` for each file of its mask."""

NEEDS_POINT_FILTER = (
    "A point metric needs the `point` filter as the last step that extracts the answer. Add that filter, with its "
    "scale."
)

_NUMBER = re.compile(r"-?(?:\d{1,9}(?:\.\d{0,30})?|\.\d{1,30})(?:e-\d\d?)?")


@dataclass(frozen=True)
class RowMedia:
    """A document, with the means to open its files."""

    doc: Doc
    images: Callable[[], Sequence[object]]
    """Gives the values of `doc_to_image`."""
    locate: Callable[[object], Path]


@dataclass(frozen=True)
class Region(ABC):
    """The part of one picture in which a point is right."""

    find_size: Callable[[], Size | None]

    @cached_property
    def size(self) -> Size | None:
        return self.find_size()

    @abstractmethod
    def contains(self, point: ImagePoint) -> bool:
        """Tell whether a point is right."""

    @abstractmethod
    def inner_point(self) -> ImagePoint | None:
        """Give a right point, or None if the region is empty."""

    @abstractmethod
    def share(self) -> float | None:
        """Give the share of the picture that it covers, or None if that isn't known."""

    def details(self) -> dict[str, object]:
        """Give what a sample must record, besides its target, for the region to be drawn later."""
        return {}

    def random_point(self, unit: Unit, rng: Random) -> ImagePoint | None:
        """Draw a point evenly from the picture. None if that needs its size, which isn't known."""
        point = ImagePoint(Fraction(rng.random()), Fraction(rng.random()), "fraction")
        return None if unit == "pixels" and self.size is None else self.convert(point, unit)

    def convert(self, point: ImagePoint, unit: Unit) -> ImagePoint:
        """Give the same point in another unit."""
        if point.unit == unit:
            return point
        if self.size is None:
            hint = 'Give the metric size: "{{ [width, height] }}", or the question one doc_to_image.'
            raise UsageError(f"Pixels can't be compared with another scale without the picture's size. {hint}")
        width, height = (Fraction(side) ** (1 if unit == "pixels" else -1) for side in self.size)
        return ImagePoint(point.x * width, point.y * height, unit)


@dataclass(frozen=True)
class Boxes(Region):
    """A region that is made of boxes."""

    corners: Sequence[tuple[ImagePoint, ImagePoint]]
    """The top left and the bottom right of each box. Its edges count as inside."""

    def contains(self, point: ImagePoint) -> bool:
        x, y, _ = self.convert(point, self.corners[0][0].unit)
        return any(low.x <= x <= high.x and low.y <= y <= high.y for low, high in self.corners)

    def inner_point(self) -> ImagePoint | None:
        centres = [ImagePoint((low.x + high.x) / 2, (low.y + high.y) / 2, low.unit) for low, high in self._visible]
        return next(iter(centres), None)

    def share(self) -> float | None:
        """The boxes' edges cut the picture into cells, so that an overlap counts once."""
        if (limit := self._far_corner) is None:
            return None
        corners = [corner for box in self._visible for corner in box]
        xs, ys = sorted({corner.x for corner in corners}), sorted({corner.y for corner in corners})
        cells = product(pairwise(xs), pairwise(ys))
        area = sum(
            (right - left) * (bottom - top)
            for (left, right), (top, bottom) in cells
            if self.contains(ImagePoint((left + right) / 2, (top + bottom) / 2, limit.unit))
        )
        return float(area / (limit.x * limit.y))

    @cached_property
    def _far_corner(self) -> ImagePoint | None:
        unit = self.corners[0][0].unit
        is_known = unit == "fraction" or self.size is not None
        return self.convert(ImagePoint(Fraction(1), Fraction(1), "fraction"), unit) if is_known else None

    @cached_property
    def _visible(self) -> list[tuple[ImagePoint, ImagePoint]]:
        """The part of each box that is in the picture."""
        boxes = []
        for low, high in self.corners:
            limit, zero = self._far_corner or high, Fraction(0)
            start = ImagePoint(max(low.x, zero), max(low.y, zero), low.unit)
            end = ImagePoint(min(high.x, limit.x), min(high.y, limit.y), low.unit)
            if start.x <= end.x and start.y <= end.y:
                boxes.append((start, end))
        return boxes


@dataclass(frozen=True)
class Mask(Region):
    """A region that is given pixel by pixel."""

    pixels: NDArray[np.bool_]
    files: Sequence[Path] = ()

    @cached_property
    def size(self) -> Size:
        return self.find_size() or (self.pixels.shape[1], self.pixels.shape[0])

    def contains(self, point: ImagePoint) -> bool:
        x, y, _ = self.convert(point, "fraction")
        height, width = self.pixels.shape
        return max(x, y) <= 1 and bool(self.pixels[min(int(y * height), height - 1), min(int(x * width), width - 1)])

    def inner_point(self) -> ImagePoint | None:
        if not (inside := np.flatnonzero(self.pixels)).size:
            return None
        height, width = self.pixels.shape
        row, column = divmod(int(inside[inside.size // 2]), width)
        return ImagePoint(Fraction(2 * column + 1, 2 * width), Fraction(2 * row + 1, 2 * height), "fraction")

    def share(self) -> float:
        return float(self.pixels.mean())

    def details(self) -> dict[str, object]:
        records = [ImageRecord(type="image", sha256=file_digest(path), path=str(path)) for path in self.files]
        return {MASK_FILES: records} if records else {}


class RegionMetric(ABC):
    """The base class of the metrics that give 1 if the answer is a point in the target's region."""

    def __init__(self, size: str | Sequence[int] | None = None) -> None:
        """`size` gives the picture's width and height, as in `"{{ [w, h] }}"`.

        By default they are read from the question's one image. Chance is the share of the picture that is correct.
        `harness score` opens no pictures or masks. To score points again, repeat `harness run`, which reuses the
        replies.
        """
        self._size = size
        self.region: Region | None = None

    def __call__(self, answer: Answer, targets: Sequence[str]) -> float:
        assert self.region is not None
        if (point := ImagePoint.from_text(answer.text)) is None and answer.text != INVALID:
            raise UsageError(NEEDS_POINT_FILTER)
        return float(point is not None and self.region.contains(point))

    def for_row(self, media: RowMedia, targets: Sequence[str]) -> Self:
        """Give a copy that scores one document. Its targets together are the region."""
        bound = copy(self)
        try:
            bound.region = self._read(media, targets, lambda: self.find_size(media))
        except ValueError as error:
            target = targets[0] if len(targets) == 1 else list(targets)
            raise UsageError(f"The target {target!r} {error}. Correct it, or doc_to_target.") from error
        return bound

    @abstractmethod
    def _read(self, media: RowMedia, targets: Sequence[str], find_size: Callable[[], Size | None]) -> Region:
        """Raises `ValueError` with the rest of a sentence that starts with the target."""

    def find_size(self, media: RowMedia) -> Size | None:
        """Give the width and the height of a document's picture, or None if they aren't known."""
        if self._size is None:
            return image_size(media.locate(images[0])) if len(images := media.images()) == 1 else None
        given = evaluate(self._size, media.doc) if isinstance(self._size, str) else self._size
        sides = _numbers(given)
        if len(sides) != 2 or min(sides) < 1:
            raise UsageError(f'size: Expected a width and a height, as "{{{{ [w, h] }}}}" gives, not {given!r}.')
        return int(sides[0]), int(sides[1])


class PointInBox(RegionMetric):
    """Give 1 if the point is in the target's box, `[left, top, right, bottom]`.

    With `box: xywh`, a box is `[left, top, width, height]`. `scale` is the range of the target's numbers: `pixels`,
    `1`, `100` or `1000`. A list of boxes holds the accepted ones.

    See `point_in_mask` for the setting `size`, the chance level, and how to score a run again.
    """

    def __init__(self, scale: object, box: str = "xyxy", size: str | Sequence[int] | None = None) -> None:
        if box not in ("xyxy", "xywh"):
            raise ValueError(f"box is xyxy or xywh, not {box!r}")
        super().__init__(size)
        self._scale, self._has_sizes = CoordinateScale.named(scale), box == "xywh"

    def _read(self, media: RowMedia, targets: Sequence[str], find_size: Callable[[], Size | None]) -> Region:
        return Boxes(find_size, list(map(self._corners, targets)))

    def _corners(self, target: str) -> tuple[ImagePoint, ImagePoint]:
        if len(numbers := _numbers(target)) != 4:
            raise ValueError("is not a box of four numbers, such as [10, 20, 110, 90]")
        left, top, right, bottom = (number / self._scale.full for number in numbers)
        if self._has_sizes:
            right, bottom = left + right, top + bottom
        if right < left or bottom < top:
            raise ValueError("ends before it starts. For a width and a height, give the metric box: xywh")
        return ImagePoint(left, top, self._scale.unit), ImagePoint(right, bottom, self._scale.unit)


class PointInMask(RegionMetric):
    """Give 1 if the point is in the target's mask, which is a picture file or COCO's run-length encoding.

    The mask of a picture with transparency is its opaque part. Otherwise it is all that isn't black. A list of masks
    holds the accepted ones.
    """

    def _read(self, media: RowMedia, targets: Sequence[str], find_size: Callable[[], Size | None]) -> Region:
        values = [_parsed(target) for target in targets]
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        encoded = [item for item in items if isinstance(item, Mapping) and "counts" in item]
        files = [media.locate(item) for item in items if item not in encoded]
        masks = [*map(decode_rle, encoded), *map(load_mask, files)]
        if len({mask.shape for mask in masks}) != 1:
            raise ValueError("has no mask, or masks of different sizes")
        return Mask(find_size, np.logical_or.reduce(masks), files)


def _parsed(target: str) -> object:
    """A mapping or a list reaches a metric as its text, in JSON or as Python prints it."""
    for parse in (json.loads, ast.literal_eval) if target.lstrip().startswith(("{", "[")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(target.strip())
    return target.strip()


def _numbers(value: object) -> list[Fraction]:
    """The numbers of a list, or of a text such as "(1, 2)" or "1 2". Empty if anything else is among them."""
    items = [str(item) for item in as_list(value) or str(value).strip(" ()[]").replace(",", " ").split()]
    return list(map(Fraction, items)) if all(map(_NUMBER.fullmatch, items)) else []
