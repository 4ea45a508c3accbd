"""A strong player, which counts on its partner knowing `conventions`. Like any other, it can't see its own cards."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from statistics import fmean

from harness.envs.games.game import Odds, View, other
from harness.envs.games.hanabi.conventions import Understanding
from harness.envs.games.hanabi.counting import Cards, chances, partner_cards
from harness.envs.games.hanabi.notation import discard, hint, play, touched
from harness.envs.games.hanabi.policies import careful

_CARDS_RULED_OUT_WORTH_A_PLAY = 30
_TOKENS_TO_SPARE = 5


def oracle(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """With a partner who turns out not to know the conventions, it plays as `careful` does."""
    known = Understanding(view["setup"])
    if all(map(known.follow, view["history"])) and (turn := _Turn(view, known)).is_consistent():
        return {turn.choose(may_discard=discard(0) in legal): 1}
    return careful(view, legal, rng)


class _Turn:
    def __init__(self, view: View, known: Understanding) -> None:
        self._view, self._known, self._board = view, known, known.board
        self._seat, self._partner = view["seat"], other(view["seat"])
        self._cards = partner_cards(view)
        self._unseen = self._board.left - Counter(self._cards)
        self._hand = [might.intersection(self._unseen) for might in known.hands[self._seat]]

    def is_consistent(self) -> bool:
        return all(self._hand) and self._is_true(self._known.hands[self._partner])

    def choose(self, may_discard: bool) -> str:
        deck, hints = self._view["deck"], self._true_hints()
        if not deck and (last_play := self._sure_play() or self._gamble()):
            return last_play
        helpful = [action for action, hand in hints.items() if self._new_plays(hand) > 0]
        best = max(helpful or hints, key=lambda action: self._merit(hints[action]), default=None)
        if deck and (warning := self._warning()) in hints:
            return str(best if helpful else warning)
        if sure_play := self._sure_play():
            return sure_play
        if best and helpful:
            return best
        if deck == 1 and (gamble := self._gamble()):
            return gamble
        if best and (not may_discard or (self._view["hints"] >= _TOKENS_TO_SPARE and self._merit(hints[best]) > 0)):
            return best
        return discard(self._least_needed())

    def _sure_play(self) -> str | None:
        """First one that the partner doesn't know I know of, and so might hint. Then the lowest."""
        playable, shared = self._board.playable, self._known.hands[self._seat]
        sure = [slot for slot, might in enumerate(self._hand) if might <= playable]
        return play(min(sure, key=lambda slot: (shared[slot] <= playable, self._rank(slot)))) if sure else None

    def _gamble(self) -> str | None:
        """At the very end, a spare life is worth nothing."""
        fits = chances(self._hand, self._board.playable, self._unseen)
        chance, slot = max(zip(fits, range(len(fits)), strict=True))
        return play(slot) if chance and self._view["lives"] > 1 else None

    def _warning(self) -> str | None:
        """The hint that saves a last copy which the partner is about to discard."""
        chop = self._known.chop(self._partner)
        return hint(self._cards[chop][1]) if chop is not None and self._cards[chop] in self._board.critical else None

    def _least_needed(self) -> int:
        useless = [slot for slot, might in enumerate(self._hand) if might <= self._board.useless]
        if useless:
            return useless[0]
        if (chop := self._known.chop(self._seat)) is not None:
            return chop
        risks = chances(self._hand, self._board.critical, self._unseen)
        return min(range(len(risks)), key=lambda slot: (risks[slot], -self._rank(slot)))

    def _true_hints(self) -> dict[str, list[Cards]]:
        """Those that wouldn't mislead the partner, each with what the partner would then believe."""
        features = sorted(set("".join(self._cards))) if self._view["hints"] else []
        beliefs = {each: self._known.meaning(self._partner, each, touched(self._cards, each)) for each in features}
        return {hint(feature): hand for feature, hand in beliefs.items() if self._is_true(hand)}

    def _is_true(self, belief: Sequence[Cards]) -> bool:
        return all(card in might for card, might in zip(self._cards, belief, strict=True))

    def _new_plays(self, belief: Sequence[Cards]) -> int:
        before, after = (
            {card for card, might in zip(self._cards, hand, strict=True) if might <= self._board.playable}
            for hand in (self._known.hands[self._partner], belief)
        )
        return len(after - before)

    def _merit(self, belief: Sequence[Cards]) -> int:
        ruled_out = sum(map(len, self._known.hands[self._partner])) - sum(map(len, belief))
        return self._new_plays(belief) * _CARDS_RULED_OUT_WORTH_A_PLAY + ruled_out

    def _rank(self, slot: int) -> float:
        return fmean(int(card[1]) for card in self._hand[slot])
