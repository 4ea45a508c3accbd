"""The grid games: a numbered board, and beside it the step, the tally of events and a key to the pieces."""

from functools import cache

from PIL import Image

from harness.envs.games.game import Frame
from harness.envs.games.grids.board import PLAYERS, Cell
from harness.renderers.games.grid_pieces import piece
from harness.renderers.games.sheet import BLUE, INK, MUTED, PAPER, RED, RULE, Point, Sheet, stamp, write

_WIDTH, _HEIGHT = 896, 504
_LEFT, _TOP, _SIDE = 56, 16, 440
_PANEL, _RED_COLUMN, _BLUE_COLUMN, _COUNT_COLUMN, _RIGHT = 516, 756, 800, 852, 880
_HEADING, _FIRST_ROW, _ROW, _KEY = 80, 116, 34, 352

_Payoffs = tuple[tuple[str, int, int], ...]


def draw(frame: Frame) -> Image.Image:
    size, pieces, events = frame["size"], frame["pieces"], frame["events"]
    picture = _ground(size, tuple(sorted(pieces, key=_key_order)), tuple(tuple(event[:3]) for event in events)).copy()
    side = _SIDE // size
    for kind in sorted(pieces.keys() - PLAYERS):
        for cell in pieces[kind]:
            stamp(picture, piece(kind, side), _middle(cell, size))
    are_together = pieces[PLAYERS[0]] == pieces[PLAYERS[1]]
    for kind, shift in zip(PLAYERS, (-0.23, 0.23), strict=True):
        x, y = _middle(pieces[kind][0], size)
        scale, x = (0.76, x + shift * side) if are_together else (0.9, x)
        stamp(picture, piece(kind, round(side * scale)), (x, y))
    is_over = frame["step"] == frame["horizon"]
    title = "Game over" if is_over else f"Step {frame['step'] + 1} of {frame['horizon']}"
    write(picture, (_PANEL, 34), title, 26, align="l", bold=True)
    for row, (*_, count) in enumerate(events):
        write(picture, (_COUNT_COLUMN, _row(row)), str(count), 18, bold=True)
    for column, score, colour in zip((_RED_COLUMN, _BLUE_COLUMN), frame["scores"], (RED, BLUE), strict=True):
        write(picture, (column, _row(len(events)) + 4), str(score), 18, colour, bold=True)
    return picture


def _key_order(kind: str) -> tuple[bool, bool, str]:
    return kind not in PLAYERS, not kind.startswith("red"), kind


def _middle(cell: Cell, size: int) -> Point:
    return _LEFT + (cell[0] + 0.5) * _SIDE / size, _TOP + _SIDE - (cell[1] + 0.5) * _SIDE / size


def _row(index: int) -> int:
    return _FIRST_ROW + index * _ROW


@cache
def _ground(size: int, kinds: tuple[str, ...], payoffs: _Payoffs) -> Image.Image:
    sheet = Sheet(_WIDTH, _HEIGHT, PAPER)
    _draw_board(sheet, size)
    _draw_table(sheet, payoffs)
    places = [(_PANEL + 24 + index % 2 * 184, _KEY + 24 + index // 2 * 58) for index in range(len(kinds))]
    for kind, (x, y) in zip(kinds, places, strict=True):
        sheet.text((x + 32, y), kind, 18, anchor="lm")
    ground = sheet.finish()
    for kind, place in zip(kinds, places, strict=True):
        stamp(ground, piece(kind, 48), place)
    return ground


def _draw_board(sheet: Sheet, size: int) -> None:
    right, bottom = _LEFT + _SIDE, _TOP + _SIDE
    sheet.box((_LEFT, _TOP, right, bottom), "white")
    for index in range(size):
        offset = index * _SIDE / size
        sheet.line([(_LEFT + offset, _TOP), (_LEFT + offset, bottom)], MUTED, 1.5)
        sheet.line([(_LEFT, _TOP + offset), (right, _TOP + offset)], MUTED, 1.5)
        x, y = _middle((index, index), size)
        sheet.text((x, bottom + 22), f"x={index}", 19, MUTED)
        sheet.text((_LEFT / 2, y), f"y={index}", 19, MUTED)
    sheet.box((_LEFT - 2, _TOP - 2, right + 2, bottom + 2), None, INK, 3)


def _draw_table(sheet: Sheet, payoffs: _Payoffs) -> None:
    sheet.text((_PANEL, _HEADING), "Event", 17, MUTED, "lm")
    for column, name, colour in (
        (_RED_COLUMN, "Red", RED),
        (_BLUE_COLUMN, "Blue", BLUE),
        (_COUNT_COLUMN, "Times", MUTED),
    ):
        sheet.text((column, _HEADING), name, 17, colour)
    for row, (event, *pays) in enumerate(payoffs):
        sheet.text((_PANEL, _row(row)), event.capitalize(), 16, anchor="lm")
        for column, points in zip((_RED_COLUMN, _BLUE_COLUMN), pays, strict=True):
            sheet.text((column, _row(row)), f"{points:+}" if points else "0", 18, INK if points else MUTED)
    total = _row(len(payoffs)) + 4
    sheet.text((_PANEL, total), "Score so far", 17, anchor="lm", bold=True)
    for y in (_HEADING + 17, total - 19):
        sheet.line([(_PANEL, y), (_RIGHT, y)], RULE)
