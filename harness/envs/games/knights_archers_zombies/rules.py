"""The paper's game on PettingZoo's engine: two players, a shared score, and an end when either is touched."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.envs.games.counts import check_counts
from harness.envs.games.game import SEATS, Frame, Game, View
from harness.envs.games.knights_archers_zombies.engine import new_engine
from harness.envs.games.knights_archers_zombies.field import bearing, walked

ROLES = ("archer", "knight")
ACTIONS = FORWARD, BACKWARD, LEFT, RIGHT, ATTACK, STAY = (
    "<FORWARD>",
    "<BACKWARD>",
    "<TURN_LEFT>",
    "<TURN_RIGHT>",
    "<ATTACK>",
    "<STAY>",
)
"""In the engine's order."""
STRIDES = {FORWARD: 1, BACKWARD: -1}

_ARCHER, _KNIGHT = SEATS
_STEPS_AN_ATTACK = (4, 7)


class KnightsArchersZombies(Game):
    steps_per_second = 10

    def __init__(self, seed: int, max_steps: int = 200, spawn_delay: int = 10, max_zombies: int = 10) -> None:
        check_counts("doc_source.rules", 10_000, max_steps=max_steps, spawn_delay=spawn_delay)
        check_counts("doc_source.rules", 100, max_zombies=max_zombies)
        self._settings = {"max_steps": max_steps, "spawn_delay": spawn_delay, "max_zombies": max_zombies}
        self._engine = new_engine(seed, max_cycles=max_steps, spawn_delay=spawn_delay, max_zombies=max_zombies)
        self._players = list(self._engine.agent_map.values())
        self._waits = [0, 0]
        """The steps before each can attack again."""
        self._kills = 0

    def acting(self) -> Sequence[int]:
        """The knight isn't asked during a swing, when nothing that it chose would count."""
        engine = self._engine
        if engine.game_over or engine.dead_agents or engine.frames >= engine.max_cycles:
            return []
        return [_ARCHER] if self._waits[_KNIGHT] else SEATS

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        for seat, player in enumerate(self._players):
            action = actions.get(seat, STAY)
            if self._is_idle(seat, action):
                action = STAY
            if action == ATTACK:
                # In v11 the bow reloads only while the archer keeps attacking. In the paper's v10, time is enough.
                player.timeout = None
                self._waits[seat] = _STEPS_AN_ATTACK[seat]
            self._waits[seat] = max(0, self._waits[seat] - 1)
            self._engine.step(ACTIONS.index(action))
        self._kills += sum(player.score for player in self._players)

    def view(self, seat: int) -> View:
        return {"role": ROLES[seat], **self._settings, **self.frames(seat)[0]}

    def frames(self, seat: int) -> Sequence[Frame]:
        archer, knight = self._players
        players = zip(ROLES, self._players, self._waits, strict=True)
        return [
            {
                "step": self._engine.frames,
                "kills": self._kills,
                **{role: {**_pose(player), "wait": wait} for role, player, wait in players},
                "zombies": [list(zombie.rect.center) for zombie in self._engine.zombie_list],
                "arrows": [_pose(arrow) for arrow in archer.weapons],
                "mace": next((list(mace.rect.center) for mace in knight.weapons), None),
            }
        ]

    def returns(self) -> Sequence[float]:
        return [self._kills, self._kills]

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        return [each for each in ACTIONS if self._is_idle(seat, each)] if self._is_idle(seat, action) else [action]

    @staticmethod
    def spellings(action: str) -> Sequence[str]:
        return {
            FORWARD: ["move forward"],
            BACKWARD: ["move backward", "back"],
            LEFT: ["left", "counterclockwise"],
            RIGHT: ["right", "clockwise"],
        }.get(action, [])

    def _is_idle(self, seat: int, action: str) -> bool:
        if action in STRIDES:
            pose = _pose(self._players[seat])
            return bool(walked(pose["place"], pose["heading"], STRIDES[action]) == pose["place"])
        return action == STAY or (action == ATTACK and self._waits[seat] > 0)


def _pose(sprite: Any) -> dict[str, Any]:
    return {"place": list(sprite.rect.center), "heading": round(bearing((0, 0), sprite.direction)) % 360}
