"""The rules, through OpenSpiel."""

from collections.abc import Iterable, Mapping, Sequence

from harness.envs.games.game import Frame, Game, View
from harness.envs.games.open_spiel import state_after

ENGINE = "breakthrough"
COLOURS = ("black", "white")
FILES = "abcdefgh"
SIZE = len(FILES)
EMPTY = "."


class Breakthrough(Game):
    def __init__(self, seed: int) -> None:
        self._state = state_after(ENGINE, [])

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(self._moves())

    def play(self, actions: Mapping[int, str]) -> None:
        (action,) = actions.values()
        self._state.apply_action(self._moves()[action])

    def view(self, seat: int) -> View:
        return {"colour": COLOURS[seat], "board": self._board(), "history": self._state.history()}

    def frames(self, seat: int) -> Sequence[Frame]:
        return [{"board": self._board()}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return [action[:2] + link + action[2:] for link in ("x", " x ", "-", " to ")]

    def _moves(self) -> dict[str, int]:
        """OpenSpiel's star on a capture is left off, as in the paper."""
        return {self._state.action_to_string(action).rstrip("*"): action for action in self._state.legal_actions()}

    def _board(self) -> list[str]:
        """From rank 8 down."""
        return [line[1:] for line in str(self._state).splitlines()[:SIZE]]
