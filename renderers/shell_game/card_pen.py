"""Drawing on a card that is 100 units wide and 140 long."""

from collections.abc import Sequence
from math import cos, sin, tau

from PIL import Image, ImageDraw, ImageFont

WIDTH, LENGTH = 100, 140
PAPER, BLACK, RED, BLUE, GOLD = "#f7f4ec", "#17171c", "#cf1524", "#1d3f8f", "#e9b52c"

_PIXELS_PER_UNIT = 8
_LINE = 0.7
_AROUND = [tau * step / 72 for step in range(72)]
_HEART = [
    (sin(at) ** 3 * 0.47, -(13 * cos(at) - 5 * cos(2 * at) - 2 * cos(3 * at) - cos(4 * at) + 2.5) / 29)
    for at in _AROUND
]
_DIAMOND = [(0.4 * cos(at) * abs(cos(at)) ** 1.25, 0.54 * sin(at) * abs(sin(at)) ** 1.25) for at in _AROUND]
_STEM = [(-0.03, 0), (0.03, 0), (0.06, 0.34), (0.18, 0.52), (-0.18, 0.52), (-0.06, 0.34)]
_LEAVES = [
    [(x + 0.235 * cos(at), y + 0.235 * sin(at)) for at in _AROUND] for x, y in ((0, -0.27), (-0.24, 0.1), (0.24, 0.1))
]
_SUIT_SHAPES = {
    "♥": [_HEART],
    "♦": [_DIAMOND],
    "♠": [[(x, -0.84 * y - 0.1) for x, y in _HEART], _STEM],
    "♣": [*_LEAVES, [(0, -0.2), (0.2, 0.1), (-0.2, 0.1)], _STEM],
}

Point = tuple[float, float]


def suit_colour(suit: str) -> str:
    return RED if suit in "♥♦" else BLACK


class Pen:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (WIDTH * _PIXELS_PER_UNIT, LENGTH * _PIXELS_PER_UNIT), PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def shape(self, points: Sequence[Point], fill: str | None, outline: str | None = None) -> None:
        if fill:
            self._draw.polygon(_pixels(points), fill)
        if outline:
            self.line([*points, *points[:2]], outline)

    def oval(self, centre: Point, across: float, down: float, fill: str | None, outline: str | None = None) -> None:
        self.shape([(centre[0] + across * cos(at), centre[1] + down * sin(at)) for at in _AROUND], fill, outline)

    def line(self, points: Sequence[Point], colour: str, width: float = _LINE) -> None:
        self._draw.line(_pixels(points), colour, round(width * _PIXELS_PER_UNIT), joint="curve")

    def pip(self, suit: str, centre: Point, size: float, colour: str | None = None) -> None:
        """A negative size turns it upside down."""
        for shape in _SUIT_SHAPES[suit]:
            self.shape([(centre[0] + x * size, centre[1] + y * size) for x, y in shape], colour or suit_colour(suit))

    def text(self, text: str, centre: Point, size: float, colour: str) -> None:
        """In the font that comes inside Pillow, made bold."""
        font = ImageFont.load_default(size * _PIXELS_PER_UNIT)
        self._draw.text(_pixels([centre])[0], text, colour, font, anchor="mm", stroke_width=round(size / 4))

    def repeat_upside_down(self) -> None:
        """Make the lower half a turned copy of the upper."""
        width, height = self.image.size
        self.image.paste(self.image.crop((0, 0, width, height // 2)).rotate(180), (0, height // 2))


def _pixels(points: Sequence[Point]) -> list[Point]:
    return [(x * _PIXELS_PER_UNIT, y * _PIXELS_PER_UNIT) for x, y in points]
