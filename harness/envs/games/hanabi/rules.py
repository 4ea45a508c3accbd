"""The rules, through OpenSpiel. We shuffle the deck, and deal from it whenever the engine asks for a card."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from harness.api.errors import UsageError
from harness.envs.games.counts import check_counts
from harness.envs.games.game import SEATS, Game, View, other
from harness.envs.games.hanabi import notation
from harness.envs.games.hanabi.notation import COLOURS, HIDDEN, RANKS
from harness.envs.games.open_spiel import state_after

_RECENT_ACTIONS = 4
_BOUNDS = {
    "colors": (1, 5),
    "ranks": (2, 5),
    "hand_size": (2, 5),
    "max_information_tokens": (1, 8),
    "max_life_tokens": (1, 5),
}


class Hanabi(Game):
    has_secrets = True
    steps_per_second = 1

    def __init__(
        self,
        seed: int,
        colors: int = 5,
        ranks: int = 5,
        hand_size: int = 5,
        max_information_tokens: int = 8,
        max_life_tokens: int = 3,
    ) -> None:
        rules = dict(zip(_BOUNDS, (colors, ranks, hand_size, max_information_tokens, max_life_tokens), strict=True))
        _check(rules)
        self._setup = {
            "colors": COLOURS[:colors],
            "ranks": RANKS[:ranks],
            "hand_size": hand_size,
            "hints": max_information_tokens,
            "lives": max_life_tokens,
        }
        self._state = state_after(f"hanabi(players=2,{','.join(f'{key}={rules[key]}' for key in rules)})", [])
        self._deck = self._shuffled(list(notation.full_deck(COLOURS[:colors], RANKS[:ranks]).elements()), seed)
        self._history: list[dict[str, Any]] = []
        self._turns_left = len(SEATS)
        """They are counted once the deck is empty."""
        self._deal()

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return [self._state.action_to_string(action) for action in self._state.legal_actions()]

    def apparent_actions(self, seat: int) -> Sequence[str]:
        """With every hint that earlier hints haven't ruled out, since the legal ones would spell out the hand."""
        table = self._table(other(seat))
        possible = "".join(card["colors"] + card["ranks"] for card in table["hands"][other(seat)])
        hints = [notation.hint(feature) for feature in COLOURS + RANKS if table["hints"] and feature in possible]
        return [action for action in self.legal_actions(seat) if notation.kind_of(action) != "hint"] + hints

    def play(self, actions: Mapping[int, str]) -> None:
        ((seat, action),) = actions.items()
        self._history.append({"seat": seat, "action": action, **self._shown_by(seat, action)})
        self._turns_left -= not self._deck
        self._state.apply_action(self._state.string_to_action(action))
        self._deal()

    def view(self, seat: int) -> View:
        return {
            "seat": seat,
            "setup": self._setup,
            **self._table(seat),
            "turns_left": None if self._deck else self._turns_left,
            "score": round(self.returns()[seat]) if self._state.is_terminal() else None,
            "history": list(self._history),
        }

    def frames(self, seat: int) -> Sequence[View]:
        return [{**self.view(seat), "history": self._history[-_RECENT_ACTIONS:]}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        """`fireworks` counts the piles even when the last life is lost."""
        return {**super().measures(tested), "fireworks": sum(self._table(0)["piles"].values())}

    @staticmethod
    def kind_of(action: str) -> str:
        return notation.kind_of(action)

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return notation.spellings(action)

    def _shuffled(self, cards: list[str], seed: int) -> list[str]:
        """The top card first."""
        return Random(seed).sample(cards, len(cards))

    def _deal(self) -> None:
        while self._state.is_chance_node():
            self._state.apply_action(self._state.string_to_action(f"(Deal {self._deck.pop(0)})"))

    def _shown_by(self, seat: int, action: str) -> dict[str, Any]:
        """What both players learn from an action."""
        kind, target = notation.kind_of(action), notation.object_of(action)
        holder = other(seat) if kind == "hint" else seat
        table = self._table(other(holder))
        cards = [each["card"] for each in table["hands"][holder]]
        if kind == "hint":
            return {"slots": notation.touched(cards, target)}
        colour, rank = card = cards[int(target)]
        return {"card": card, **({"fits": table["piles"][colour] + 1 == int(rank)} if kind == "play" else {})}

    def _table(self, seat: int) -> dict[str, Any]:
        """From the engine's own observation, which hides the seat's cards and lists them first."""
        lives, hints, piles, _, *rows, deck, discards = self._state.observation_string(seat).splitlines()
        border = rows.index("-----")
        hands = [[_card(row) for row in part if "||" in row] for part in (rows[:border], rows[border:])]
        return {
            "lives": int(lives.split()[-1]),
            "hints": int(hints.split()[-1]),
            "deck": int(deck.split()[-1]),
            "piles": {colour: int(height) for colour, height in piles.split()[1:]},
            "discards": discards.split()[1:],
            "hands": hands[::-1] if seat else hands,
        }


def _card(row: str) -> dict[str, str]:
    """From a row such as `R5 || X5|RGW5`."""
    face, possible = row[:2], row.rpartition("|")[2]
    return {
        "card": HIDDEN if face == "XX" else face,
        "colors": possible.rstrip(RANKS),
        "ranks": possible.lstrip(COLOURS),
    }


def _check(rules: Mapping[str, int]) -> None:
    for name, (least, most) in _BOUNDS.items():
        check_counts("doc_source.rules", most, least=least, **{name: rules[name]})
    cards = notation.full_deck(COLOURS[: rules["colors"]], RANKS[: rules["ranks"]]).total()
    if cards <= len(SEATS) * rules["hand_size"]:
        raise UsageError(f"doc_source.rules: hand_size leaves none of the {cards} cards to draw. Lower it.")
