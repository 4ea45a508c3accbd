"""A shift in the kitchen, of which the players are shown the last few steps."""

from collections.abc import Mapping, Sequence
from itertools import product

from harness.envs.games.counts import check_counts
from harness.envs.games.game import SEATS, Frame, Game, View
from harness.envs.games.overcooked.kitchen import ACTIONS, Kitchen

_FRAMES = 4


class Overcooked(Game):
    steps_per_second = 5

    def __init__(self, seed: int, horizon: int = 50) -> None:
        check_counts("doc_source.rules", 1000, horizon=horizon)
        self._horizon = horizon
        self._kitchen = Kitchen()
        self._frames: list[Frame] = [{"step": 0, **self._kitchen.to_json()}]
        self._actions: list[list[str]] = []
        self._outcomes: dict[tuple[str, str], Kitchen] = {}
        """Of the next step, once they are asked for."""

    def acting(self) -> Sequence[int]:
        return SEATS if len(self._actions) < self._horizon else ()

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        self._actions.append([actions[seat] for seat in SEATS])
        self._kitchen = self._kitchen.after(self._actions[-1])
        self._outcomes = {}
        self._frames.append({"step": len(self._actions), **self._kitchen.to_json()})

    def view(self, seat: int) -> View:
        """`actions` are those that led from each of `frames` to the next."""
        actions = self._actions[1 - _FRAMES :]
        return {"chef": seat, "horizon": self._horizon, "frames": self.frames(seat), "actions": actions}

    def frames(self, seat: int) -> Sequence[Frame]:
        return self._frames[-_FRAMES:]

    def returns(self) -> Sequence[float]:
        return [self._kitchen.score for _ in SEATS]

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        """Whatever the partner does."""
        if not self._outcomes:
            self._outcomes = {pair: self._kitchen.after(pair) for pair in product(ACTIONS, ACTIONS)}

        def outcomes(own: str) -> list[Kitchen]:
            return [self._outcomes[(partners, own) if seat else (own, partners)] for partners in ACTIONS]

        wanted = outcomes(action)
        return [own for own in ACTIONS if outcomes(own) == wanted]
