"""One hand as OpenSpiel holds it, and what each seat sees of it."""

from collections.abc import Sequence
from typing import Any

from harness.envs.games.game import SEATS, View
from harness.envs.games.open_spiel import state_after

ENGINE = "kuhn_poker"
CARDS = "JQK"
HIDDEN = "?"
DEALS = ("JQ", "JK", "QK", "QJ", "KJ", "KQ")
ACTIONS = PASS, BET = "<PASS>", "<BET>"


def state_of(deal: str, history: Sequence[str]) -> Any:
    return state_after(ENGINE, [*map(CARDS.index, deal), *map(ACTIONS.index, history)])


def view_of(deal: str, history: Sequence[str], seat: int) -> View:
    state = state_of(deal, history)
    chips = [1 + history[each::2].count(BET) for each in SEATS]
    is_showdown = state.is_terminal() and chips[0] == chips[1]
    return {
        "seat": seat,
        "cards": [deal[each] if each == seat or is_showdown else HIDDEN for each in SEATS],
        "chips": chips,
        "history": list(history),
        "returns": [round(each) for each in state.returns()] if state.is_terminal() else None,
    }


def deals_with(card: str, seat: int) -> list[str]:
    return [deal for deal in DEALS if deal[seat] == card]


def own_card(view: View) -> str:
    return str(view["cards"][view["seat"]])
