"""Where the two discs are."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import nearness
from harness.envs.games.simple_push.rules import ROLES

_RADIUS, _OBJECT_RADIUS = 0.5, 0.1


class PushPercept:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        return {role: [round(part, 2) for part in view[role]["place"]] for role in ROLES}

    def blank(self, view: View) -> Mapping[str, Any]:
        return {role: [0, 0] for role in ROLES}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        def credit(radius: float) -> float:
            return fmean(nearness(answer.get(role), truth[role], radius) for role in ROLES)

        return Grade(credit(_RADIUS), credit(_OBJECT_RADIUS))
