"""Answers that are a point of a picture: the filter that reads one, and the form in which samples keep it."""

import json
import re
from fractions import Fraction
from typing import Literal, NamedTuple

from harness.scoring.answers import REFUSAL, answer_text, read_stated
from harness.scoring.filters import AnswerFilter
from harness.scoring.numbers import written

Unit = Literal["pixels", "fraction"]
"""A fraction is of the picture's width or height."""

_N = r"(-?(?:\d{1,9}(?:\.\d{1,20})?|\.\d{1,20}))(?!\.?\d)"
_MOLMO2 = re.compile(r'<points\b[^<>]*?\bcoords="([^"]*)"[^<>]*>')
_MOLMO2_POINT = re.compile(r"([\d.]+) \d+ (\d{3,4}) (\d{3,4})")  # The picture's number or the time, an id, x and y
_X, _Y = (rf"""\b{axis}\d{{0,2}}["']? ?[=:] ?["']?{_N}["']?""" for axis in "xy")
_NAMED = re.compile(rf"(?i){_X}[\s,;]*(?:and )?[\"']?{_Y}")
_NAMED_Y_FIRST = re.compile(rf"(?i){_Y}[\s,;]*(?:and )?[\"']?{_X}")
_PAIR = re.compile(rf"[\[(]\s*{_N}\s*,\s*{_N}\s*[\])]|<point>\s*{_N}[,\s]+{_N}\s*</point>|\A\s*{_N}[,\s]+{_N}[\s.]*\Z")
_SCALE_NOTE = re.compile(r"(?i)\b(?:range|scale|normali[sz]ed|in|within)(?: of| to)? \[0, ?10{0,3}\]")
_DENIED = re.compile(r"(?i)(?:\bnot|n't)[^.,;\n#]{0,40}#")


class ImagePoint(NamedTuple):
    """A place in a picture, measured from its top left corner."""

    x: Fraction
    y: Fraction
    unit: Unit

    def __str__(self) -> str:
        return f'{{"x": {written(self.x)}, "y": {written(self.y)}, "unit": "{self.unit}"}}'

    @classmethod
    def from_text(cls, text: str) -> "ImagePoint | None":
        """Read back what `str` wrote. Any other text gives None."""
        if not re.fullmatch(r'\{"x": [\d.]+, "y": [\d.]+, "unit": "(?:pixels|fraction)"\}', text):
            return None
        return cls(**json.loads(text, parse_int=Fraction, parse_float=Fraction))


class CoordinateScale(NamedTuple):
    """How a task writes coordinates: in pixels, or from 0 to `full`."""

    unit: Unit
    full: int

    @classmethod
    def named(cls, scale: object) -> "CoordinateScale":
        """Read the option `scale`. Raises `ValueError` for a wrong one."""
        if scale == "pixels":
            return cls("pixels", 1)
        if str(scale).removeprefix("0-") not in ("1", "100", "1000"):
            raise ValueError(f"scale is pixels, 1, 100 or 1000, not {scale!r}")
        return cls("fraction", int(str(scale).removeprefix("0-")))

    def point(self, x: str, y: str) -> ImagePoint | None:
        """Give the point with these coordinates, or None if they aren't on this scale."""
        point = ImagePoint(Fraction(x) / self.full, Fraction(y) / self.full, self.unit)
        return None if min(point.x, point.y) < 0 or (self.unit == "fraction" and max(point.x, point.y) > 1) else point


_MOLMO2_SCALE = CoordinateScale("fraction", 1000)


def molmo2_place(reply: str, point: ImagePoint) -> float | None:
    """Give the picture's number or the video's time that Molmo2's markup has for `point`, if it has just one."""
    marked = filter(None, (_MOLMO2_POINT.fullmatch(coords.strip()) for coords in _MOLMO2.findall(reply)))
    places = {found[1] for found in marked if _MOLMO2_SCALE.point(found[2], found[3]) == point}
    return float(place) if len(places) == 1 and re.fullmatch(_N, place := places.pop()) else None


class PointFilter(AnswerFilter):
    """The filter `point`, which reads one point and writes it as `{"x": 0.25, "y": 0.5, "unit": "fraction"}`.

    It reads `(250, 500)`, `x=250, y=500`, Qwen's `point_2d` and Molmo's tags. A reply with several points is unparsed,
    unless the last is a conclusion ("So ...").

    `scale` is the range of the reply's numbers: `pixels`, `1`, `100` or `1000`. A point outside it is unparsed. With
    `pixels`, the unit is "pixels", and these are the original picture's, not a resized copy's. Molmo2's `coords` are
    always read out of 1000. Use `order: yx` if bare pairs give y first.
    """

    def __init__(self, scale: object, order: str = "xy") -> None:
        if order not in ("xy", "yx"):
            raise ValueError(f"order is xy or yx, not {order!r}")
        self.scale, self._step = CoordinateScale.named(scale), 1 if order == "xy" else -1

    def read(self, reply: str) -> str | None:
        return None if (point := read_stated(answer_text(reply), self._points)) is None else str(point)

    def write(self, point: ImagePoint) -> str:
        """Make a reply that gives a point, which is in this filter's unit."""
        pair = [written(round(value * self.scale.full, 6)) for value in (point.x, point.y)]
        return f"({', '.join(pair[:: self._step])})"

    def _points(self, text: str) -> set[ImagePoint | None]:
        points: set[ImagePoint | None] = set()
        for coords in _MOLMO2.findall(text):  # This markup has a scale of its own.
            found = _MOLMO2_POINT.fullmatch(coords.strip())
            points.add(found and _MOLMO2_SCALE.point(found[2], found[3]))
        pairs = _NAMED.findall(text) or [pair[::-1] for pair in _NAMED_Y_FIRST.findall(text)]
        unnamed = [tuple(filter(None, groups)) for groups in _PAIR.findall(_SCALE_NOTE.sub("", text))]
        points |= {self.scale.point(*pair) for pair in [*pairs, *(pair[:: self._step] for pair in unnamed)]}
        is_doubted = REFUSAL.search(text) or _DENIED.search(_NAMED.sub("#", _PAIR.sub("#", text)))
        return {None} if points and is_doubted else points
