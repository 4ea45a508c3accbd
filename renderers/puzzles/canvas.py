"""Antialiased drawing: Pillow draws hard edges, so draw large and shrink."""

import math
from collections.abc import Sequence
from functools import cache

from PIL import Image, ImageChops, ImageDraw, ImageFont

SIDE = 512
SCALE = 3

Point = complex
"""In pixels of the finished picture: `real` to the right and `imag` downwards."""
Outline = Sequence[Point]


class Canvas:
    def __init__(self, top: str, bottom: str) -> None:
        """Start with a gradient between two colours."""
        size = (SIDE * SCALE, SIDE * SCALE)
        fade = Image.linear_gradient("L").resize(size)
        self._image = Image.composite(Image.new("RGB", size, bottom), Image.new("RGB", size, top), fade)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def finish(self) -> Image.Image:
        return self._image.reduce(SCALE)

    def polygon(self, outline: Outline, fill: str | None, edge: str | None = None, width: float = 2) -> None:
        if fill:
            self._draw.polygon([_scaled(point) for point in outline], fill=fill)
        if edge:
            self.line([*outline, outline[0]], edge, width)

    def line(self, points: Outline, colour: str, width: float) -> None:
        """With round joints and ends."""
        self._draw.line([_scaled(point) for point in points], fill=colour, width=round(width * SCALE))
        for point in points:
            self.disc(point, width / 2 - 0.2, colour)

    def disc(self, centre: Point, radius: float, fill: str | None, edge: str | None = None, width: float = 2) -> None:
        reach = complex(radius, radius)
        box = (*_scaled(centre - reach), *_scaled(centre + reach))
        self._draw.ellipse(box, fill=fill, outline=edge, width=round(width * SCALE))

    def text(self, centre: Point, words: str, size: float, colour: str) -> None:
        font, bold = _font(round(size * SCALE)), round(size * SCALE / 36)
        left, top, right, bottom = font.getbbox(words)
        x, y = _scaled(centre)
        self._draw.text((x - (left + right) / 2, y - (top + bottom) / 2), words, colour, font, stroke_width=bold)

    def pattern(self, outline: Outline, marks: Sequence[Outline], colour: str) -> None:
        """Fill the parts of `marks` that lie inside `outline`."""
        xs, ys = zip(*map(_scaled, outline), strict=True)
        left, top = math.floor(min(xs)), math.floor(min(ys))
        size = (math.ceil(max(xs)) - left + 1, math.ceil(max(ys)) - top + 1)

        def mask(polygons: Sequence[Outline]) -> Image.Image:
            image = Image.new("L", size)
            draw = ImageDraw.Draw(image)
            for polygon in polygons:
                draw.polygon([(x - left, y - top) for x, y in map(_scaled, polygon)], fill=255)
            return image

        self._image.paste(colour, (left, top), ImageChops.darker(mask([outline]), mask(marks)))


def _scaled(point: Point) -> tuple[float, float]:
    return point.real * SCALE, point.imag * SCALE


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font that Pillow carries, so that pictures don't depend on the system's."""
    return ImageFont.load_default(size)
