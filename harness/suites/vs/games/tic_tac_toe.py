"""Tic-tac-toe, on OpenSpiel. It is the smallest game, and has no perception track."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from random import Random
from typing import Any, TypedDict

from harness.suites.vs.games import ActionProbs, Game, GameSpec, uniform
from harness.suites.vs.games.open_spiel import HistoryView, state_after, tree_search

ENGINE = "tic_tac_toe"
MARKS = "XO"

_VALUE_CACHE: dict[str, float] = {}


class TicTacToeFrame(TypedDict):
    """The board, as three rows such as `X.O`."""

    board: list[str]


class TicTacToeView(TicTacToeFrame, HistoryView):
    """The board, and the seat's own mark."""

    mark: str


class TicTacToe(Game[TicTacToeView]):
    """Tic-tac-toe, on OpenSpiel. It has only a decision task.

    The model plays 10 games against `minimax`, from both seats. A score of 1 means a draw in every game. The exact
    return of random play, found by enumeration, is -0.873.

    - `minimax`, which is also the `oracle`, picks at random among the perfect moves. The tests play every line to show
      that it never loses.
    - `mcts` is a weaker opponent, which can be beaten. It has the same parameters as in `breakthrough`.
    """

    def __init__(self, seed: int) -> None:
        self._state = state_after(ENGINE, [])

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return [_label(self._state, action) for action in self._state.legal_actions()]

    def play(self, actions: Mapping[int, str]) -> None:
        (action,) = actions.values()
        self._state.apply_action(self._state.string_to_action(action.lower()))

    def view(self, seat: int) -> TicTacToeView:
        return {"mark": MARKS[seat], "board": str(self._state).upper().split(), "history": self._state.history()}

    def frames(self, seat: int) -> Sequence[TicTacToeFrame]:
        return [{"board": self.view(seat)["board"]}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return [action[1:]]


def minimax(view: TicTacToeView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Perfect play, with equal probabilities for all the best moves."""
    state = state_after(ENGINE, view["history"])
    sign = 1 - 2 * state.current_player()
    values = {action: sign * _value(state.child(action)) for action in state.legal_actions()}
    return uniform(_label(state, action) for action, value in values.items() if value == max(values.values()))


def _label(state: Any, action: int) -> str:
    return str(state.action_to_string(action)).upper()


def _value(state: Any) -> float:
    """The return of X, with perfect play from this state."""
    if state.is_terminal():
        return float(state.returns()[0])
    if (board := str(state)) not in _VALUE_CACHE:
        best = min if state.current_player() else max
        _VALUE_CACHE[board] = best(_value(state.child(action)) for action in state.legal_actions())
    return _VALUE_CACHE[board]


SPEC = GameSpec(
    rules=TicTacToe,
    policies={"oracle": minimax, "minimax": minimax, "mcts": partial(tree_search, ENGINE)},
    renderer="harness.renderers.games.tic_tac_toe:draw",
)
