"""The kitchen from above, under the step and the score, with a legend beside it."""

from functools import cache

from PIL import Image

from harness.envs.games.game import SEATS, Frame
from harness.envs.games.overcooked.kitchen import (
    COOKING_TIME,
    DISH,
    DISHES,
    HEADINGS,
    LAYOUT,
    ONION,
    ONIONS,
    POT,
    SOUP,
    THIN_SOUP,
    TILES,
    WINDOW,
)
from harness.renderers.games.overcooked_art import CELL, chef, item, pot, tile
from harness.renderers.games.sheet import INK, MUTED, PAPER, RULE, Point, Sheet, stamp, write

_LEFT, _TOP = 14, 50
_RIGHT, _BOTTOM = _LEFT + len(LAYOUT[0]) * CELL, _TOP + len(LAYOUT) * CELL
_LEGEND, _WIDTH = _RIGHT + 18, _RIGHT + 290
_STATIONS = {ONIONS: "onion supply", DISHES: "dish supply", POT: "pot", WINDOW: "window"}


def draw(frame: Frame) -> Image.Image:
    picture = _ground().copy()
    write(picture, (_LEFT, _TOP / 2), f"Step {frame['step']}", 26, align="l", bold=True)
    write(picture, (_RIGHT, _TOP / 2), f"Score {frame['score']}", 22, MUTED, align="r")
    timer = "ready" if frame["cooked"] == COOKING_TIME else f"{frame['cooked']}/{COOKING_TIME}"
    stamp(picture, pot(frame["onions"], timer if frame["cooked"] else ""), _middle(LAYOUT[0].index(POT), 0))
    for counter in frame["counters"]:
        stamp(picture, item(counter["holds"]), _middle(counter["x"], counter["y"]))
    for seat, each in enumerate(frame["chefs"]):
        stamp(picture, chef(seat, each["facing"], each["holds"]), _middle(each["x"], each["y"]))
    return picture


def _middle(x: int, y: int) -> Point:
    return _LEFT + (x + 0.5) * CELL, _TOP + (y + 0.5) * CELL


@cache
def _ground() -> Image.Image:
    sheet = Sheet(_WIDTH, _BOTTOM + _LEFT, PAPER)
    sheet.box((_LEFT - 2, _TOP - 2, _RIGHT + 2, _BOTTOM + 2), INK)
    sheet.box((_LEGEND, _LEFT, _WIDTH - _LEFT, _BOTTOM + 2), "white", RULE, 1, radius=8)
    picture = sheet.finish()
    for cell, kind in TILES.items():
        stamp(picture, tile(kind), _middle(*cell))
    _add_legend(picture)
    return picture


def _add_legend(picture: Image.Image) -> None:
    middle = (_LEGEND + _WIDTH - _LEFT) / 2
    write(picture, (middle, 32), "Legend", 17, bold=True)
    things = [(name, tile(kind).reduce(2)) for kind, name in _STATIONS.items()]
    things += [(name, item(name)) for name in (ONION, DISH, SOUP, THIN_SOUP)]
    for index, (name, icon) in enumerate(things):
        x, y = _LEGEND + (34, 182)[index // 4], 74 + 52 * (index % 4)
        stamp(picture, icon, (x, y))
        for line, word in enumerate(words := name.split()):
            write(picture, (x + 30, y + 16 * line - 8 * (len(words) - 1)), word, 14, align="l")
    for seat in SEATS:
        y = 274 + 82 * seat
        write(picture, (middle, y), f"chef {seat} ({('blue', 'green')[seat]}), facing", 14, bold=True)
        for index, facing in enumerate(HEADINGS):
            x = round(middle + 60 * (index - 1.5))
            stamp(picture, chef(seat, facing, None).reduce(2), (x, y + 34))
            write(picture, (x, y + 64), facing, 13, MUTED)
