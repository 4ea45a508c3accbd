"""Drawing what stands on a place, within `radius` of its centre."""

from harness.envs.puzzles.board import DIRECTIONS, FULL_LEVEL, Piece
from harness.renderers.puzzles.canvas import Canvas, Point
from harness.renderers.puzzles.outlines import ARROW, BULB, PAWN, SHAPE_HOLES, SHAPE_OUTLINES, arc, box, placed
from harness.renderers.puzzles.palette import INK, PAINTS, PAPER, paint

_SCALE_OF_SIZE = {None: 0.7, 1: 0.42, 2: 0.59, 3: 0.78}
_UNLIT = "#4a5163"
_RAYS = "#c77700"


def draw_piece(canvas: Canvas, piece: Piece, centre: Point, radius: float, headroom: float) -> None:
    """A tank may reach `headroom` above and below the centre."""
    share = _SCALE_OF_SIZE[piece.size]
    scale = radius * share
    if piece.level is not None:
        _tank(canvas, piece.level, piece.colour, centre, complex(radius, headroom) * share)
    elif piece.lit is not None:
        _lamp(canvas, piece.lit, piece.colour, centre, scale)
    elif piece.facing is not None:
        paint(canvas, placed(ARROW, centre, scale * complex(*DIRECTIONS[piece.facing])), piece.colour)
    elif piece.shape or piece.colour or piece.size:
        shape = piece.shape or "circle"
        paint(canvas, placed(SHAPE_OUTLINES[shape], centre, scale), piece.colour)
        if shape in SHAPE_HOLES:
            canvas.polygon(placed(SHAPE_HOLES[shape], centre, scale), PAPER, INK, 1.5)

    if piece.visible().keys() == {"number"}:
        canvas.text(centre, str(piece.number), 1.1 * radius, INK)
    elif piece.number is not None:
        # Beside a tall tank, it would pass for the number of a link.
        is_tall = piece.level is not None and headroom > radius
        offset = 0.92j * headroom if is_tall else radius * (0.55 + 0.55j)
        draw_number_plate(canvas, piece.number, centre + offset, max(11, 0.33 * radius))


def draw_pawn(canvas: Canvas, centre: Point, radius: float) -> None:
    canvas.polygon(placed(PAWN, centre, 0.72 * radius), "#000000", "#000000", 1.5)


def draw_number_plate(canvas: Canvas, number: int, centre: Point, half_side: float) -> None:
    reach = half_side * (1 + 1j)
    canvas.polygon(box(centre - reach, centre + reach, half_side / 3), PAPER, INK, 1.5)
    canvas.text(centre, str(number), 1.45 * half_side, INK)


def _lamp(canvas: Canvas, is_lit: bool, colour: str | None, centre: Point, scale: float) -> None:
    centre += 0.1j * scale
    canvas.polygon(placed(box(-0.25 + 0.55j, 0.25 + 0.95j, 0.1), centre, scale), "#aab0bd", INK)
    bulb = placed(BULB, centre, scale)
    if colour:
        paint(canvas, bulb, colour)
    else:
        canvas.polygon(bulb, PAINTS["yellow"].fill if is_lit else _UNLIT, INK)
    if is_lit:
        for direction in arc(0, scale, 150, 390, 6):
            canvas.line([centre - 0.15j * scale + direction * reach for reach in (0.84, 1.08)], _RAYS, 2.5)


def _tank(canvas: Canvas, level: int, colour: str | None, centre: Point, reach: Point) -> None:
    glass = box(centre - reach, centre + reach)
    canvas.polygon(glass, PAPER)
    left_foot, unit = centre - reach.conjugate(), -2j * reach.imag / FULL_LEVEL
    if level:
        paint(canvas, box(left_foot + level * unit, centre + reach), colour)
    for mark in range(1, FULL_LEVEL):
        left = left_foot + mark * unit
        canvas.line([left, left + 2 * reach.real * (1 if mark < level else 0.3)], INK, 2)
    canvas.polygon(glass, None, INK, 3)
    if colour:  # The stand shows the colour of a tank that is empty. It is narrow, so as not to count as a unit.
        stand = [-0.45, 0.45, 1.1 + 1j, -1.1 + 1j]
        paint(canvas, placed(stand, centre + 1j * (reach.imag + 1.5), max(15, 0.16 * reach.imag)), colour)
