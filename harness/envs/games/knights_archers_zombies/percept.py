"""Where the players and the zombies are, under the published keys."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from harness.envs.games.game import Frame, Grade, View
from harness.envs.games.grading import is_same, nearness
from harness.envs.games.knights_archers_zombies.field import HEIGHT, WIDTH, Point

_RADIUS, _OBJECT_RADIUS = 100, 32
_PLAYERS = ("Archer", "Knight")
_WEIGHTS = (0.2, 0.2, 0.2, 0.4)


class FieldPercept:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        players = {key: view[key.lower()]["place"] for key in _PLAYERS}
        return {**players, "Zombies_count": len(view["zombies"]), "Zombies": view["zombies"]}

    def blank(self, view: View) -> Mapping[str, Any]:
        return {**{key: [WIDTH // 2, HEIGHT // 2] for key in _PLAYERS}, "Zombies_count": 0, "Zombies": []}

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        """A zombie that is missed and one that is made up cost the same."""

        def players(radius: float) -> list[float]:
            return [nearness(_unwrapped(answer.get(key)), truth[key], radius) for key in _PLAYERS]

        listed = answer.get("Zombies")
        given, right = listed if isinstance(listed, list) else [], truth["Zombies"]
        most = max(len(given), len(right))
        zombies = _matched(given, right, _RADIUS) / most if most else float(listed == [])
        count = is_same(answer.get("Zombies_count"), len(right))
        return Grade(
            fmean([*players(_RADIUS), count, zombies], _WEIGHTS),
            (sum(players(_OBJECT_RADIUS)) + _matched(given, right, _OBJECT_RADIUS)) / (len(_PLAYERS) + most),
        )


def _unwrapped(place: Any) -> Any:
    """The published labels put a player's place in a list of its own."""
    return place[0] if isinstance(place, list) and len(place) == 1 else place


def _matched(given: Sequence[Any], right: Sequence[Point], radius: float) -> float:
    """The total credit of the best pairing."""
    if not given or not right:
        return 0.0
    from scipy.optimize import linear_sum_assignment

    credit = [[nearness(guess, place, radius) for place in right] for guess in given]
    return float(sum(credit[row][column] for row, column in zip(*linear_sum_assignment(credit, True), strict=True)))
