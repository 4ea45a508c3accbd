"""Plain-spoken players: a hint means only what it says, so anyone can partner them or foresee them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from harness.envs.games.game import Odds, View, evenly, other
from harness.envs.games.hanabi.counting import Board, after_hint, as_hinted, board_of, chances, partner_cards
from harness.envs.games.hanabi.notation import discard, hint, play, touched

_WORTH_A_LIFE = 0.6


def careful(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """It plays only a card that is sure to fit."""
    return _plainly(view, legal, confidence=1)


def bold(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """While it has a life to spare, it also plays a card that will probably fit."""
    return _plainly(view, legal, confidence=_WORTH_A_LIFE if view["lives"] > 1 else 1)


def _plainly(view: View, legal: Sequence[str], confidence: float) -> Odds:
    """Play; else tell of a playable card; else discard the card that is likeliest to be useless; else tell the most."""
    board = board_of(view["setup"], view["piles"], view["discards"])
    hand, unseen = as_hinted(view, view["seat"], board), board.left - Counter(partner_cards(view))
    fits = chances(hand, board.playable, unseen)
    if max(fits) >= confidence:
        return _best({play(slot): chance for slot, chance in enumerate(fits)})
    hints = _hint_merits(view, board) if view["hints"] else {}
    if any(is_about_a_play for _, is_about_a_play, _ in hints.values()) or discard(0) not in legal:
        return _best(hints)
    useless, critical = (chances(hand, cards, unseen) for cards in (board.useless, board.critical))
    return _best({discard(slot): (useless[slot] - critical[slot], -slot) for slot in range(len(hand))})


def _hint_merits(view: View, board: Board) -> dict[str, tuple[bool, bool, int]]:
    """Whether it makes a play certain, whether it points to a playable card anew, and how much it rules out."""
    cards, before = partner_cards(view), as_hinted(view, other(view["seat"]), board)
    untold = [slot for slot, card in enumerate(cards) if card in board.playable and not before[slot] <= board.playable]
    merits = {}
    for feature in sorted(set("".join(cards))):
        slots = touched(cards, feature)
        after = after_hint(before, feature, slots)
        is_certain = any(after[slot] <= board.playable for slot in untold)
        is_news = any(slot in slots and after[slot] != before[slot] for slot in untold)
        merits[hint(feature)] = (is_certain, is_certain or is_news, sum(map(len, before)) - sum(map(len, after)))
    return merits


def _best(merits: Mapping[str, Any]) -> Odds:
    return evenly(action for action, merit in merits.items() if merit == max(merits.values()))
