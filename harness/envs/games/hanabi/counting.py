"""What follows from the cards in sight and the plain meaning of hints."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.envs.games.game import View, other
from harness.envs.games.hanabi.notation import full_deck

Cards = frozenset[str]
"""What one card might be, or a class of cards."""


@dataclass(frozen=True)
class Board:
    """The piles and the discards, which both players see."""

    piles: Mapping[str, int]
    left: Counter[str]
    """The cards in the deck and the hands."""
    playable: Cards
    useless: Cards
    critical: Cards
    """The last copies of cards that are still needed."""

    def without(self, card: str, is_on_pile: bool) -> "Board":
        piles = {**self.piles, card[0]: int(card[1])} if is_on_pile else self.piles
        return _board(piles, self.left - Counter([card]))


def board_of(setup: View, piles: Mapping[str, int], discards: Sequence[str]) -> Board:
    played = [f"{colour}{rank + 1}" for colour, height in piles.items() for rank in range(height)]
    return _board(piles, full_deck(setup["colors"], setup["ranks"]) - Counter([*played, *discards]))


def _board(piles: Mapping[str, int], left: Counter[str]) -> Board:
    playable, needed = set(), set()
    for colour, height in piles.items():
        playable.add(f"{colour}{height + 1}")
        rank = height + 1
        while (card := f"{colour}{rank}") in left:
            needed.add(card)
            rank += 1
    critical = frozenset(card for card in needed if left[card] == 1)
    return Board(piles, left, frozenset(playable & needed), frozenset(left.keys() - needed), critical)


def as_hinted(view: View, seat: int, board: Board) -> list[Cards]:
    """What each card of a hand might be, as both players know."""
    return [
        frozenset(card for card in board.left if card[0] in held["colors"] and card[1] in held["ranks"])
        for held in view["hands"][seat]
    ]


def after_hint(hand: Sequence[Cards], feature: str, slots: Sequence[int]) -> list[Cards]:
    return [
        frozenset(card for card in might if (feature in card) == (slot in slots)) for slot, might in enumerate(hand)
    ]


def partner_cards(view: View) -> list[str]:
    return [held["card"] for held in view["hands"][other(view["seat"])]]


def chances(hand: Sequence[Cards], wanted: Cards, unseen: Counter[str]) -> list[float]:
    """That each card is one of `wanted`."""
    return [sum(unseen[card] for card in might & wanted) / sum(unseen[card] for card in might) for might in hand]
