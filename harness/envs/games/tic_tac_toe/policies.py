"""Perfect play, and the paper's opponent."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any

from harness.envs.games.game import Odds, View, evenly
from harness.envs.games.open_spiel import state_after, tree_search
from harness.envs.games.tic_tac_toe.rules import ENGINE, label

mcts = partial(tree_search, ENGINE)

_values: dict[str, float] = {}


def minimax(view: View, legal: Sequence[str], rng: Random) -> Odds:
    state = state_after(ENGINE, view["history"])
    sign = 1 - 2 * state.current_player()
    values = {action: sign * _value(state.child(action)) for action in state.legal_actions()}
    return evenly(label(state, action) for action, value in values.items() if value == max(values.values()))


def _value(state: Any) -> float:
    """To X, with perfect play from here."""
    if state.is_terminal():
        return float(state.returns()[0])
    if (board := str(state)) not in _values:
        best = min if state.current_player() else max
        _values[board] = best(_value(state.child(action)) for action in state.legal_actions())
    return _values[board]
