"""The board as a matrix."""

from collections.abc import Mapping
from typing import Any

from harness.envs.games.breakthrough.rules import EMPTY, SIZE
from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import grade_matrix


class BoardPercept:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        return {"board": [list(rank) for rank in view["board"]]}

    def blank(self, view: View) -> Mapping[str, Any]:
        return {"board": [[EMPTY] * SIZE] * SIZE}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        return grade_matrix(answer.get("board"), truth["board"], {EMPTY})
