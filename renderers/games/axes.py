"""Labelled axes, and the arrows that are drawn between them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from PIL import Image

from harness.renderers.games.sheet import INK, MUTED, Box, Point, Sheet

_TICK, _LABEL_SIZE = 6, 15


@dataclass(frozen=True)
class Axes:
    box: Box
    """In the picture."""
    span: Box
    """The coordinates at the same four sides."""

    def at(self, x: float, y: float) -> Point:
        (left, top, right, bottom), (x0, y0, x1, y1) = self.box, self.span
        return left + (x - x0) / (x1 - x0) * (right - left), top + (y - y0) / (y1 - y0) * (bottom - top)

    def draw(self, sheet: Sheet, xs: Iterable[float], ys: Iterable[float], grid: str | None = None) -> None:
        """x is labelled below the box and y on its left. `grid` is the colour of lines across it."""
        left, top, right, bottom = self.box
        for value in xs:
            x = self.at(value, 0)[0]
            if grid:
                sheet.line([(x, top), (x, bottom)], grid, 1)
            sheet.line([(x, bottom), (x, bottom + _TICK)], MUTED, 1.4)
            sheet.text((x, bottom + _TICK + 11), f"{value:g}", _LABEL_SIZE)
        for value in ys:
            y = self.at(0, value)[1]
            if grid:
                sheet.line([(left, y), (right, y)], grid, 1)
            sheet.line([(left - _TICK, y), (left, y)], MUTED, 1.4)
            sheet.text((left - _TICK - 4, y), f"{value:g}", _LABEL_SIZE, anchor="rm")
        sheet.box((left - 1, top - 1, right + 1, bottom + 1), None, MUTED, 1.4)
        sheet.text(((left + right) / 2, bottom + 38), "x", 18, INK, bold=True)
        sheet.text((left - 48, (top + bottom) / 2), "y", 18, INK, bold=True)


def draw_arrow(sheet: Sheet, tail: Point, tip: Point, colour: str, width: float, head: float) -> None:
    length = math.dist(tail, tip)
    along_x, along_y = ((end - start) / length * head for start, end in zip(tail, tip, strict=True))
    x, y = tip[0] - along_x, tip[1] - along_y
    sheet.line([tail, (x, y)], colour, width)
    sheet.polygon([tip, (x - along_y / 2, y + along_x / 2), (x + along_y / 2, y - along_x / 2)], colour)


def stamp_arrow(picture: Image.Image, tail: Point, tip: Point, colour: str, width: float, head: int) -> None:
    left, top = (math.floor(min(ends)) - head for ends in zip(tail, tip, strict=True))
    right, bottom = (math.ceil(max(ends)) + head for ends in zip(tail, tip, strict=True))
    sheet = Sheet(right - left, bottom - top)
    draw_arrow(sheet, (tail[0] - left, tail[1] - top), (tip[0] - left, tip[1] - top), colour, width, head)
    piece = sheet.finish()
    picture.paste(piece, (left, top), piece)
