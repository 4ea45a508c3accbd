"""Where the paddles and the ball are, and the score."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from harness.envs.games.atari_pong.screen import BOTTOM, TOP, WIDTH
from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import is_same, nearness

_RADIUS, _OBJECT_RADIUS = 10, 4
_PADDLES, _SCORES = ("left_paddle_y", "right_paddle_y"), ("left_score", "right_score")
_WEIGHTS = {**dict.fromkeys(_PADDLES, 0.2), "ball": 0.4, **dict.fromkeys(_SCORES, 0.1)}


class PongPercept:
    def frame(self, shown: Frame) -> Frame:
        return {**shown, "axes": True}

    def truth(self, view: View) -> Mapping[str, Any]:
        seen, sides = view["sights"][-1], ("left", "right")
        return {
            **{f"{side}_paddle_y": seen[side] and fmean(seen[side]) for side in sides},
            "ball": seen["ball"],
            **{f"{side}_score": view["points"][side] for side in sides},
        }

    def blank(self, view: View) -> Mapping[str, Any]:
        middle = (TOP + BOTTOM) // 2
        return {**dict.fromkeys(_PADDLES, middle), "ball": [WIDTH // 2, middle], **dict.fromkeys(_SCORES, 0)}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        def credit(key: str, radius: float) -> float:
            if truth[key] is None:
                return float(key in answer and answer[key] is None)
            if key in _SCORES:
                return float(is_same(answer.get(key), truth[key]))
            return nearness(answer.get(key), truth[key] if key == "ball" else [truth[key]], radius)

        objects = [key for key in (*_PADDLES, "ball") if truth[key] is not None or answer.get(key) is not None]
        return Grade(
            fmean([credit(key, _RADIUS) for key in _WEIGHTS], list(_WEIGHTS.values())),
            fmean([credit(key, _OBJECT_RADIUS) for key in objects], [_WEIGHTS[key] for key in objects]),
        )
