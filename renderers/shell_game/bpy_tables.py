"""Inside Blender: the table tops. Each pattern gives the factors of its colour."""

from collections.abc import Callable
from math import radians
from typing import Any

from .bpy_materials import Colour, Graph, grey

_POOL_REACH = {"cup": (24, 32), "card": (21, 18)}


class _Top(Graph):
    def __init__(self, angle: float) -> None:
        super().__init__()
        self._place = self.node("NewGeometry")["Position"]
        self._turned = self.node("VectorRotate", {"Vector": self._place, "Angle": radians(angle)})[0]

    def position(self, x_scale: float, y_scale: float, offset: Any = (0, 0, 0)) -> Any:
        """Along and across the pattern."""
        inputs = {0: self._turned, 1: (x_scale, y_scale, 0), 2: offset}
        return self.node("VectorMath", inputs, operation="MULTIPLY_ADD")[0]

    def pieces(self, length: float, width: float, gap: float) -> Any:
        """Boards or tiles: a random shade for each, and where the joints are."""
        layout = {"Vector": self.position(1, 1, (500, 3.1, 0)), "Scale": 1, "Brick Width": length, "Row Height": width}
        shades = {"Color1": (0, 0, 0, 1), "Color2": (1, 1, 1, 1), "Mortar Size": gap, "Mortar Smooth": 1}
        return self.node("TexBrick", {**layout, **shades}, offset=0)

    def pool_of_light(self, x_reach: float, y_reach: float) -> Any:
        """White at the table's centre and darker towards the edges of the picture."""
        offset = self.product(self._place, (1 / x_reach, 1 / y_reach, 0))
        distance = self.node("VectorMath", {0: offset}, operation="LENGTH")["Value"]
        return self.ramp(distance, *((step / 8, grey(1 - 0.62 * (step / 8) ** 2)) for step in range(9)))


def table_top(pattern: str, colour: Colour, angle: float, game: str, scale: float) -> Any:
    top = _Top(angle)
    x_reach, y_reach = _POOL_REACH[game]
    return top.matte(top.product(*_PATTERNS[pattern](top, colour), top.pool_of_light(x_reach * scale, y_reach * scale)))


def _wood(top: _Top, colour: Colour) -> list[Any]:
    board, joint = top.pieces(1000, 7.4, gap=0.06)
    own_grain = top.product(board, (37, 91, 0))
    figure = top.noise(top.position(0.035, 0.55, own_grain), detail=4, distortion=1.1)
    pores = top.noise(top.position(0.22, 6, own_grain), detail=1)
    dark, pale = (_shade(colour, oak, (0.46, 0.28, 0.135)) for oak in ((0.33, 0.18, 0.08), (0.53, 0.345, 0.18)))
    return [
        top.ramp(figure, (0.25, dark), (0.5, colour), (0.75, pale)),
        top.ramp(pores, (0.25, grey(0.85)), (0.55, grey(1))),
        top.ramp(board, (0, grey(0.86)), (1, grey(1))),
        top.ramp(joint, (0, grey(1)), (1, grey(0.4))),
    ]


def _felt(top: _Top, colour: Colour) -> list[Any]:
    dark = _shade(colour, (0.016, 0.18, 0.062), (0.02, 0.225, 0.08))
    return [
        top.ramp(top.noise(top.position(0.5, 0.5), 3), (0, dark), (1, colour)),
        top.ramp(top.noise(top.position(6, 6), 1), (0.2, grey(0.84)), (0.8, grey(1))),
    ]


def _stone(top: _Top, colour: Colour) -> list[Any]:
    veins = top.noise(top.position(0.045, 0.11), detail=6, distortion=1.4)
    return [
        top.ramp(veins, (0.44, colour), (0.5, _shade(colour, grey(0.68))), (0.53, colour)),
        top.ramp(top.noise(top.position(0.3, 0.3), 4), (0.3, grey(0.86)), (0.7, grey(1))),
    ]


def _tiles(top: _Top, colour: Colour) -> list[Any]:
    tile, joint = top.pieces(5.3, 5.3, gap=0.12)
    return [
        top.ramp(tile, (0, _shade(colour, grey(0.8))), (1, colour)),
        top.ramp(top.noise(top.position(0.8, 0.8), 3), (0.3, grey(0.88)), (0.7, grey(1))),
        top.ramp(joint, (0, grey(1)), (1, grey(0.45))),
    ]


def _shade(colour: Colour, part: Colour, whole: Colour = (1, 1, 1)) -> Colour:
    """What is to `colour` as `part` is to `whole`."""
    red, green, blue = (own * share / full for own, share, full in zip(colour, part, whole, strict=True))
    return red, green, blue


_PATTERNS: dict[str, Callable[[_Top, Colour], list[Any]]] = {
    "wood": _wood,
    "felt": _felt,
    "stone": _stone,
    "tiles": _tiles,
}
