"""Drawing what lies under the pieces: cells, guides, frames and links."""

from itertools import cycle, pairwise, product
from string import ascii_uppercase

from harness.envs.puzzles.board import Board, Link
from harness.renderers.puzzles.canvas import SIDE, Canvas, Point
from harness.renderers.puzzles.geometry import Geometry
from harness.renderers.puzzles.outlines import box, placed
from harness.renderers.puzzles.palette import PAINTS, PAPER
from harness.renderers.puzzles.pieces import draw_number_plate
from harness.renderers.puzzles.themes import Theme

_ARROWHEAD = (0, -13 + 7j, -13 - 7j)


def draw_ground(canvas: Canvas, board: Board, geometry: Geometry, theme: Theme) -> None:
    if board.arrangement == "grid":
        _cells(canvas, board, geometry, theme)
        return
    if board.arrangement in ("scatter", "lattice"):
        _lattice(canvas, board, geometry, theme)
    if board.arrangement == "mirror":
        _dashed(canvas, complex(SIDE / 2, 26), complex(SIDE / 2, SIDE - 26), (9, 9), theme.line, 2)
    for frame in board.frames:
        corners = (
            geometry.point(frame.left - 0.5, frame.top - 0.5),
            geometry.point(frame.right + 0.5, frame.bottom + 0.5),
        )
        if board.arrangement == "lattice":  # A solid side would pass for a link.
            outline = box(*corners)
            canvas.polygon(outline, f"{theme.line}24")
            for start, end in pairwise([*outline, outline[0]]):
                _dashed(canvas, start, end, (6, 6), theme.line, 2)
        else:
            canvas.polygon(box(*corners, 14), f"{theme.line}1c", theme.line, 4)
    for link in board.links:
        _link(canvas, board, link, geometry, theme)


def _cells(canvas: Canvas, board: Board, geometry: Geometry, theme: Theme) -> None:
    reach = (geometry.radius - 2.5) * (1 + 1j)
    for x, y in product(range(board.width), range(board.height)):
        centre = geometry.point(x, y)
        cell = box(centre - reach, centre + reach, 7)
        if (x, y) in board.place_at:
            canvas.polygon(cell, PAPER, theme.line, 1.5)
        else:
            canvas.polygon(cell, theme.wall)
            _mortar(canvas, centre, reach.real)
    for x in range(board.width):
        canvas.text(geometry.point(x, -0.5) - 15j, ascii_uppercase[x], 19, theme.line)
    for y in range(board.height):
        canvas.text(geometry.point(-0.5, y) - 15, str(y + 1), 19, theme.line)


def _mortar(canvas: Canvas, centre: Point, half_side: float) -> None:
    courses = [(-1 + y * 1j, 1 + y * 1j) for y in (-0.5, 0, 0.5)]
    joints = [
        (complex(x, top), complex(x, top + 0.5))
        for top, xs in zip((-1, -0.5, 0, 0.5), cycle([(0,), (-0.5, 0.5)]))
        for x in xs
    ]
    for ends in (*courses, *joints):
        canvas.line(placed(ends, centre, half_side - 1), "#00000048", 2)


def _lattice(canvas: Canvas, board: Board, geometry: Geometry, theme: Theme) -> None:
    """Faint lines through the lattice's points, so that distances can be counted."""
    right, bottom = board.width - 1, board.height - 1
    for x in range(board.width):
        canvas.line([geometry.point(x, 0), geometry.point(x, bottom)], f"{theme.line}60", 1)
    for y in range(board.height):
        canvas.line([geometry.point(0, y), geometry.point(right, y)], f"{theme.line}60", 1)


def _link(canvas: Canvas, board: Board, link: Link, geometry: Geometry, theme: Theme) -> None:
    source, target = geometry.centre(board.places[link.source]), geometry.centre(board.places[link.target])
    heading = (target - source) / abs(target - source)
    tip = target - heading * (geometry.radius + 2)
    end = tip - 12 * heading if board.one_way else target
    colour = PAINTS[link.colour].fill if link.colour else theme.line
    if link.colour:
        canvas.line([source, end], f"{colour}38", 11)
        _dashed(canvas, source, end, PAINTS[link.colour].dashes, colour, 7)
    else:
        canvas.line([source, end], colour, 4)
    if board.one_way:
        canvas.polygon(placed(_ARROWHEAD, tip, heading), colour)
    if link.number is not None:
        draw_number_plate(canvas, link.number, (source + target) / 2, 11)


def _dashed(canvas: Canvas, start: Point, end: Point, dashes: tuple[float, ...], colour: str, width: float) -> None:
    length, drawn = abs(end - start), 0.0
    lengths = cycle(dashes or (length, 0))
    while drawn < length:
        dash, gap = next(lengths), next(lengths)
        ends = (drawn, min(drawn + dash, length))
        canvas.line([start + (end - start) * along / length for along in ends], colour, width)
        drawn += dash + gap
