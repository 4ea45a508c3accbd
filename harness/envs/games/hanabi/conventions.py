"""What the oracle's hints mean beyond their words, and so what two oracles both know of each card.

1. A player with nothing to play or throw away discards its *chop*: the card that is likeliest to be useless.
2. With every token in hand, when no discard is allowed, a rank hint that touches the oldest card says no more.
3. Otherwise a rank hint that touches the chop, where that could be a last copy, says that it is one.
4. Any other hint that doesn't make a play certain says that the newest card it touches that could fit does fit.
"""

from collections.abc import Sequence

from harness.envs.games.game import SEATS, View, other
from harness.envs.games.hanabi.counting import Cards, after_hint, board_of, chances
from harness.envs.games.hanabi.notation import RANKS, object_of


class Understanding:
    """Built from the public history alone."""

    def __init__(self, setup: View) -> None:
        self._setup = setup
        self.board = board_of(setup, dict.fromkeys(setup["colors"], 0), [])
        self.hands = [[frozenset(self.board.left)] * setup["hand_size"] for _ in SEATS]
        self._hints: int = setup["hints"]
        self._deck: int = self.board.left.total() - len(SEATS) * setup["hand_size"]

    def follow(self, turn: View) -> bool:
        """False if this turn shows that someone isn't keeping to the conventions."""
        seat, target = turn["seat"], object_of(turn["action"])
        if "slots" in turn:
            self.hands[other(seat)] = self.meaning(other(seat), target, turn["slots"])
            self._hints -= 1
        elif turn["card"] in self.hands[seat].pop(int(target)):
            self._lose(seat, turn["card"], turn.get("fits"))
        else:
            return False
        self._eliminate()
        return all(might and might <= self.board.left.keys() for hand in self.hands for might in hand)

    def chop(self, seat: int) -> int | None:
        """None if the seat has something better to do, or holds only last copies."""
        hand, board = self.hands[seat], self.board
        if any(might <= board.playable or might <= board.useless for might in hand):
            return None
        spare = [slot for slot, might in enumerate(hand) if not might <= board.critical]
        return max(spare, key=chances(hand, board.useless, board.left).__getitem__, default=None)

    def meaning(self, seat: int, feature: str, slots: Sequence[int]) -> list[Cards]:
        """What a seat would make of its hand after a hint."""
        hand, playable = after_hint(self.hands[seat], feature, slots), self.board.playable
        if feature in RANKS:
            if self._hints == self._setup["hints"] and 0 in slots:
                return hand
            if (chop := self.chop(seat)) is not None and chop in slots and hand[chop] & self.board.critical:
                hand[chop] &= self.board.critical
                return hand
        unsure = [slot for slot, might in enumerate(self.hands[seat]) if not might <= playable]
        hopeful = [slot for slot in unsure if slot in slots and hand[slot] & playable]
        if hopeful and not any(hand[slot] <= playable for slot in unsure):
            hand[hopeful[-1]] &= playable
        return hand

    def _lose(self, seat: int, card: str, fits: bool | None) -> None:
        """`fits` is None for a discard."""
        self.board = self.board.without(card, bool(fits))
        if fits is None or (fits and card[1] == self._setup["ranks"][-1]):
            self._hints = min(self._hints + 1, self._setup["hints"])
        if self._deck:
            self._deck -= 1
            self.hands[seat].append(frozenset(self.board.left))

    def _eliminate(self) -> None:
        """A card can't be one whose copies are all gone, or known to be elsewhere."""
        placed = [card for hand in self.hands for might in hand if len(might) == 1 for card in might]
        free = frozenset(card for card, copies in self.board.left.items() if copies > placed.count(card))
        self.hands = [[might if len(might) == 1 else might & free for might in hand] for hand in self.hands]
