"""The grid as a matrix of symbols, from its top row down."""

import re
from collections.abc import Mapping
from typing import Any

from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import grade_matrix

_EMPTY = "."
_SHARED_CELL = re.compile(r"\b\w{1,2}(?: ?\+ ?\w{1,2}\b)+")


class GridPercept:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        def written(x: int, y: int) -> str:
            symbols = sorted(_symbol(kind) for kind, cells in view["pieces"].items() if [x, y] in cells)
            return "+".join(symbols) or _EMPTY

        indices = range(view["size"])
        return {"grid": [[written(x, y) for x in indices] for y in reversed(indices)]}

    def blank(self, view: View) -> Mapping[str, Any]:
        return {"grid": [[_EMPTY] * view["size"]] * view["size"]}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        return grade_matrix(_in_order(answer.get("grid")), truth["grid"], background=[_EMPTY])


def _symbol(kind: str) -> str:
    """Its initials, such as RP for the red player."""
    return "".join(word[0] for word in kind.upper().split())


def _in_order(given: Any, depth: int = 2) -> Any:
    """The pieces of a shared cell may be written in any order."""
    if isinstance(given, str):
        return _SHARED_CELL.sub(lambda cell: "+".join(sorted(re.findall(r"\w+", cell[0].upper()))), given)
    return [_in_order(part, depth - 1) for part in given] if depth and isinstance(given, list) else given
