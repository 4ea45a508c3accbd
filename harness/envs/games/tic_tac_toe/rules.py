"""The rules, through OpenSpiel."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.envs.games.game import Game, View
from harness.envs.games.open_spiel import state_after

ENGINE = "tic_tac_toe"
MARKS = "XO"


def label(state: Any, action: int) -> str:
    return str(state.action_to_string(action)).upper()


class TicTacToe(Game):
    def __init__(self, seed: int) -> None:
        self._state = state_after(ENGINE, [])

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return [label(self._state, action) for action in self._state.legal_actions()]

    def play(self, actions: Mapping[int, str]) -> None:
        (action,) = actions.values()
        self._state.apply_action(self._state.string_to_action(action.lower()))

    def view(self, seat: int) -> View:
        return {"mark": MARKS[seat], "board": str(self._state).upper().split(), "history": self._state.history()}

    def frames(self, seat: int) -> Sequence[View]:
        return [{"board": self.view(seat)["board"]}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return [action[1:]]
