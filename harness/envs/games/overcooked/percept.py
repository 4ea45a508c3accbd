"""The kitchen as a matrix."""

from collections.abc import Mapping
from typing import Any

from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import grade_matrix
from harness.envs.games.overcooked.kitchen import LAYOUT, TILES

_CHEFS = "BG"
_LADEN_COUNTER = "L"


class KitchenPercept:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        frame, grid = view["frames"][-1], [list(row) for row in LAYOUT]
        for symbol, chef in zip(_CHEFS, frame["chefs"], strict=True):
            grid[chef["y"]][chef["x"]] = symbol
        for counter in frame["counters"]:
            grid[counter["y"]][counter["x"]] = _LADEN_COUNTER
        return {"grid": grid}

    def blank(self, view: View) -> Mapping[str, Any]:
        """The furniture, which is the same in every picture."""
        return {"grid": [list(row) for row in LAYOUT]}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        return grade_matrix(answer.get("grid"), truth["grid"], set(TILES.values()))
