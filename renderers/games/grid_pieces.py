"""The pieces of the grid games. Each kind has its own shape, and each colour its letter."""

from functools import cache

from PIL import Image

from harness.renderers.games.sheet import BLUE, GOLD, GREEN, INK, RED, Sheet

_SIDE = 100
_COLOURS = {"red": RED, "blue": BLUE}
_TINTS = {"red": "#f6c4c0", "blue": "#bcd3f7"}


@cache
def piece(kind: str, side: int) -> Image.Image:
    """`kind` is such as `monster` or `red coin`."""
    sheet = Sheet(_SIDE, _SIDE)
    match kind.split():
        case [colour, thing]:
            {"player": _player, "coin": _coin, "block": _block}[thing](sheet, colour)
        case _:
            {"monster": _monster, "apple": _apple}[kind](sheet)
    return sheet.finish().resize((side, side), Image.Resampling.LANCZOS)


def _player(sheet: Sheet, colour: str) -> None:
    fill = _COLOURS[colour]
    sheet.box((23, 41, 77, 92), fill, INK, 3, radius=17)
    sheet.disc((50, 27), 20, fill, INK, 3)
    for x in (43, 57):
        sheet.disc((x, 26), 3.5, "white")
    sheet.text((50, 68), colour[0].upper(), 34, "white", bold=True)


def _coin(sheet: Sheet, colour: str) -> None:
    sheet.disc((50, 50), 33, GOLD, "#9a7410", 2)
    sheet.disc((50, 50), 25, _COLOURS[colour])
    sheet.text((50, 50), colour[0].upper(), 32, "white", bold=True)


def _block(sheet: Sheet, colour: str) -> None:
    """It fills its cell and has its letter in the corners, so that a player on it hides neither."""
    sheet.box((3, 3, 97, 97), _TINTS[colour], _COLOURS[colour], 5, radius=6)
    for x in (18, 82):
        sheet.text((x, 20), colour[0].upper(), 22, _COLOURS[colour], bold=True)


def _monster(sheet: Sheet) -> None:
    sheet.box((17, 24, 83, 76), INK, radius=24)
    sheet.polygon([(17, 52), (83, 52), (83, 90), (72, 79), (61, 90), (50, 79), (39, 90), (28, 79), (17, 90)], INK)
    for side in (-1, 1):
        sheet.polygon([(50 + 12 * side, 28), (50 + 33 * side, 8), (50 + 30 * side, 42)], INK)
        sheet.polygon([(50 + 5 * side, 51), (50 + 24 * side, 39), (50 + 20 * side, 54)], GOLD)
    sheet.polygon([(34, 62), (66, 62), (61, 72), (55, 65), (50, 72), (45, 65), (39, 72)], "white")


def _apple(sheet: Sheet) -> None:
    sheet.line([(50, 36), (47, 16)], "#6b4a2b", 5)
    for left in (19, 39):
        sheet.oval((left, 29, left + 42, 86), GREEN)
    sheet.polygon([(51, 25), (58, 13), (74, 11), (67, 24)], "#1c6b3c")
    sheet.oval((28, 41, 36, 56), "#a9e3bf")
