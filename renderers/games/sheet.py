"""The pen and colours that the games share.

Pillow draws hard edges, so a sheet is drawn large and shrunk. That is too slow for a whole picture at every step:
draw the ground and each piece once, in a cached function, and `stamp` the pieces on a copy of the ground.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

INK, MUTED, PAPER, RULE = "#1d2330", "#5d6675", "#f8f7f3", "#c9ccd2"
RED, BLUE, GREEN, GOLD = "#d6453d", "#2f6fd6", "#2e9e5b", "#e8b323"

_SCALE = 3

Point = tuple[float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class Sheet:
    def __init__(self, width: int, height: int, colour: str | None = None) -> None:
        """Without a colour it is clear, for a piece."""
        self._image = Image.new("RGB" if colour else "RGBA", (width * _SCALE, height * _SCALE), colour or 0)
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        return self._image.reduce(_SCALE)

    def box(self, box: Box, fill: str | None, edge: str | None = None, width: float = 2, radius: float = 0) -> None:
        self._draw.rounded_rectangle(_scaled(box), radius * _SCALE, fill, edge, round(width * _SCALE))

    def disc(self, centre: Point, radius: float, fill: str | None, edge: str | None = None, width: float = 2) -> None:
        self.oval(_around(centre, radius), fill, edge, width)

    def oval(self, box: Box, fill: str | None, edge: str | None = None, width: float = 2) -> None:
        self._draw.ellipse(_scaled(box), fill, edge, round(width * _SCALE))

    def wedge(self, centre: Point, radius: float, start: float, end: float, fill: str) -> None:
        """Angles are in degrees, clockwise from three o'clock."""
        self._draw.pieslice(_scaled(_around(centre, radius)), start, end, fill)

    def polygon(self, points: Sequence[Point], fill: str, edge: str | None = None, width: float = 2) -> None:
        self._draw.polygon([each for point in points for each in _scaled(point)], fill)
        if edge:
            self.line([*points, points[0]], edge, width)

    def line(self, points: Sequence[Point], colour: str, width: float = 2) -> None:
        """With round joints and ends."""
        self._draw.line([each for point in points for each in _scaled(point)], colour, round(width * _SCALE))
        for point in points if width > 2 else ():
            self.disc(point, width / 2 - 0.2, colour)

    def text(
        self, at: Point, words: str, size: float, colour: str = INK, anchor: str = "mm", bold: bool = False
    ) -> None:
        """`anchor` is Pillow's: `mm` for the middle, `lm` for the left."""
        weight = round(size * _SCALE / 36) if bold else 0
        font = _font(size * _SCALE)
        self._draw.text((at[0] * _SCALE, at[1] * _SCALE), words, colour, font, anchor, stroke_width=weight)


def stamp(picture: Image.Image, piece: Image.Image, centre: Point) -> None:
    corner = (round(centre[0] - piece.width / 2), round(centre[1] - piece.height / 2))
    picture.paste(piece, corner, piece if piece.mode == "RGBA" else None)


def write(
    picture: Image.Image, at: Point, words: str, size: float, colour: str = INK, align: str = "m", bold: bool = False
) -> None:
    """Text that changes from step to step. `at` is its left, middle or right, as `align` is l, m or r."""
    piece = _lettering(words, size, colour, bold)
    stamp(picture, piece, (at[0] + {"l": 1, "m": 0, "r": -1}[align] * (piece.width / 2 - 2), at[1]))


@lru_cache(maxsize=2048)
def _lettering(words: str, size: float, colour: str, bold: bool) -> Image.Image:
    width, height = round(_font(size * _SCALE).getlength(words) / _SCALE) + 4, round(size * 1.5)
    sheet = Sheet(width, height)
    sheet.text((width / 2, height / 2), words, size, colour, bold=bold)
    return sheet.finish()


def _around(centre: Point, radius: float) -> Box:
    return centre[0] - radius, centre[1] - radius, centre[0] + radius, centre[1] + radius


def _scaled(numbers: Sequence[float]) -> list[float]:
    return [number * _SCALE for number in numbers]


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font that Pillow carries, so that pictures don't depend on the system's."""
    return ImageFont.load_default(size)
