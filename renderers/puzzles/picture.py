"""The picture of a board."""

import cmath
import math
from pathlib import Path

from PIL import Image

from harness.envs.puzzles.board import Board
from harness.media.cache import cached
from harness.renderers.puzzles.canvas import Canvas, Point
from harness.renderers.puzzles.geometry import Geometry
from harness.renderers.puzzles.ground import draw_ground
from harness.renderers.puzzles.palette import INK, PAPER
from harness.renderers.puzzles.pieces import draw_pawn, draw_piece
from harness.renderers.puzzles.themes import THEMES, Theme, backdrop

DRAWING_VERSION = 6
"""Raise it with any change to the pixels, so that cached pictures are drawn again."""

_HEADROOM_IN_A_ROW = 210
_TAG_SIDES = [cmath.rect(1, math.radians(degrees)) for degrees in (225, 315, 135, 180, 270, 0, 90)]
"""In order of preference. The lower right is kept for a piece's number."""
_ENOUGH_CLEARANCE = math.radians(35)


def render_board(board: Board, theme: str) -> Path:
    """A PNG of 512 by 512 pixels in the cache, drawn now if it isn't there."""
    recipe = {"version": DRAWING_VERSION, "board": board.describe(), "theme": theme}
    return cached("puzzles", recipe, ".png", lambda path: _draw(board, THEMES[theme]).save(path))


def _draw(board: Board, theme: Theme) -> Image.Image:
    canvas, geometry = backdrop(theme), Geometry.of(board)
    draw_ground(canvas, board, geometry, theme)
    radius, in_cells = geometry.radius, board.arrangement == "grid"
    headroom = _HEADROOM_IN_A_ROW if board.arrangement == "row" else radius
    for index, (place, piece) in enumerate(zip(board.places, board.pieces, strict=True)):
        centre, is_tall = geometry.centre(place), piece.level is not None and headroom > radius
        if not (in_cells or is_tall):
            canvas.disc(centre + 3j, radius, "#00000030")
            canvas.disc(centre, radius, PAPER, theme.line)
        draw_piece(canvas, piece, centre, radius, headroom)
        if index == board.start:
            draw_pawn(canvas, centre, radius)
        if not in_cells:
            offset = -0.82j * headroom if is_tall else (radius + 4) * _clear_side(board, index)
            _name_tag(canvas, place.name, centre + offset)
    return canvas.finish()


def _clear_side(board: Board, index: int) -> Point:
    """The direction from a place in which a tag hides none of its links, to the upper left if that is free."""
    spots = [complex(place.x, place.y) for place in board.places]
    ends = [(link.source, link.target) for link in board.links]
    headings = [spots[other] - spots[index] for pair in ends if index in pair for other in pair if other != index]

    def clearance(side: Point) -> float:
        return min([_ENOUGH_CLEARANCE, *(abs(cmath.phase(heading / side)) for heading in headings)])

    return max(_TAG_SIDES, key=clearance)


def _name_tag(canvas: Canvas, name: str, centre: Point) -> None:
    canvas.disc(centre, 13, INK, PAPER, 1.5)
    canvas.text(centre, name, 17, PAPER)
