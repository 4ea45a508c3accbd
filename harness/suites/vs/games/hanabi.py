"""Hanabi for two: each sees only the other's cards.

It runs on OpenSpiel, but deals from a deck that we shuffle. Cards and actions are written as OpenSpiel and the paper
write them. A card is a colour and a rank, such as `R1`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import NamedTuple, NotRequired, TypedDict

from harness.suites.vs.games import (
    SEATS,
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    PerceptionGrader,
    check_counts,
    entry,
    is_same,
    other,
    uniform,
)
from harness.suites.vs.games.open_spiel import state_after
from harness.utils.errors import UsageError

COLOUR_NAMES = {"R": "red", "Y": "yellow", "G": "green", "W": "white", "B": "blue"}
COLOURS, RANKS = "".join(COLOUR_NAMES), "12345"
HIDDEN = "?"

_RECENT_ACTIONS = 4
_BOUNDS = {
    "colors": (1, 5),
    "ranks": (2, 5),
    "hand_size": (2, 5),
    "max_information_tokens": (1, 8),
    "max_life_tokens": (1, 5),
}


class Setup(TypedDict):
    """The settings of a game: its colours and ranks as strings of symbols, and its full numbers of tokens."""

    colors: str
    ranks: str
    hand_size: int
    hints: int
    lives: int


class HeldCard(TypedDict):
    """A card in a hand, or `HIDDEN`, with the colours and ranks that hints have not ruled out for it."""

    card: str
    colors: str
    ranks: str


class PastAction(TypedDict):
    """An action, with what both players learned from it."""

    seat: int
    action: str
    slots: NotRequired[list[int]]
    """For a hint: the slots that it touched."""
    card: NotRequired[str]
    """For a play or a discard: the card."""
    fits: NotRequired[bool]
    """For a play: whether the card went on its pile."""


class _Observation(TypedDict):
    """The part of a view that the engine gives."""

    lives: int
    hints: int
    deck: int
    piles: dict[str, int]
    discards: list[str]
    hands: list[list[HeldCard]]


class HanabiView(_Observation):
    """All that one seat knows. A frame is the same, with only the last few actions."""

    seat: int
    setup: Setup
    turns_left: int | None
    """None until the deck is empty."""
    score: int | None
    """None until the game is over."""
    history: list[PastAction]


class Hanabi(Game[HanabiView]):
    """Hanabi for two players, on OpenSpiel and in the paper's notation.

    The model plays 10 games with itself. Losing the last life scores 0, but the measure `fireworks` still counts the
    piles. The picture and the text both show the last four actions, and what the hints have said about every card. No
    setting may be higher than in the full game.

    - `careful` plays a card only if it is sure to fit. Otherwise it hints at a playable card, or else discards the card
      that is most likely to be useless.
    - `bold` also plays a card that has a 60% chance to fit, while it has a life to spare.
    - `oracle` uses conventions, so it plays best with itself. Once a partner breaks them, it plays like `careful`.

    **Reasoning** predicts `careful` and `bold`. Plays, discards and hints come in the ratio 2:3:4. The model is offered
    every hint that earlier hints haven't ruled out, because a list of the legal hints would reveal its own cards. The
    best possible score assumes that the predictor sees its own cards, so no model can reach it.

    **Perception** grades the paper's 117 facts, or 106 when a hand has only four cards. `object_score` counts the
    tokens, the started piles, the faces of the cards, and the colours and ranks that are ruled out.
    """

    has_secrets = True
    has_running_returns = True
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
        self._setup: Setup = {
            "colors": COLOURS[:colors],
            "ranks": RANKS[:ranks],
            "hand_size": hand_size,
            "hints": max_information_tokens,
            "lives": max_life_tokens,
        }
        self._state = state_after(f"hanabi(players=2,{','.join(f'{key}={rules[key]}' for key in rules)})", [])
        self._deck = self._shuffled(list(full_deck(COLOURS[:colors], RANKS[:ranks]).elements()), seed)
        self._history: list[PastAction] = []
        self._turns_left = len(SEATS)
        """It counts down once the deck is empty."""
        self._deal()

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return [self._state.action_to_string(action) for action in self._state.legal_actions()]

    def apparent_actions(self, seat: int) -> Sequence[str]:
        """Offer every hint that earlier hints haven't ruled out, since the legal ones would spell out the hand."""
        observation = self._observe(other(seat))
        possible = "".join(card["colors"] + card["ranks"] for card in observation["hands"][other(seat)])
        hints = [hint(feature) for feature in COLOURS + RANKS if observation["hints"] and feature in possible]
        return [action for action in self.legal_actions(seat) if kind_of(action) != "hint"] + hints

    def play(self, actions: Mapping[int, str]) -> None:
        ((seat, action),) = actions.items()
        self._history.append(self._record(seat, action))
        self._turns_left -= not self._deck
        self._state.apply_action(self._state.string_to_action(action))
        self._deal()

    def view(self, seat: int) -> HanabiView:
        return {
            "seat": seat,
            "setup": self._setup,
            **self._observe(seat),
            "turns_left": None if self._deck else self._turns_left,
            "score": round(self.returns()[seat]) if self._state.is_terminal() else None,
            "history": list(self._history),
        }

    def frames(self, seat: int) -> Sequence[HanabiView]:
        return [{**self.view(seat), "history": self._history[-_RECENT_ACTIONS:]}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        """`fireworks` counts the piles even when the last life is lost."""
        return {**super().measures(tested), "fireworks": sum(self._observe(0)["piles"].values())}

    @staticmethod
    def kind_of(action: str) -> str:
        return kind_of(action)

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return _spellings(action)

    def _shuffled(self, cards: list[str], seed: int) -> list[str]:
        """The deck in the order of dealing."""
        return Random(seed).sample(cards, len(cards))

    def _deal(self) -> None:
        while self._state.is_chance_node():
            self._state.apply_action(self._state.string_to_action(f"(Deal {self._deck.pop(0)})"))

    def _record(self, seat: int, action: str) -> PastAction:
        """The history's entry for an action that is about to be taken."""
        kind, target = kind_of(action), object_of(action)
        holder = other(seat) if kind == "hint" else seat
        observation = self._observe(other(holder))
        cards = [held["card"] for held in observation["hands"][holder]]
        if kind == "hint":
            return {"seat": seat, "action": action, "slots": _touched(cards, target)}
        card = cards[int(target)]
        record = PastAction(seat=seat, action=action, card=card)
        if kind == "play":
            record["fits"] = observation["piles"][card[0]] + 1 == int(card[1])
        return record

    def _observe(self, seat: int) -> _Observation:
        """Parse the engine's own observation, which hides the seat's cards and lists them first."""
        lives, hints, piles, _, *rows, deck, discards = self._state.observation_string(seat).splitlines()
        border = rows.index("-----")
        hands = [[_card(row) for row in part if "||" in row] for part in (rows[:border], rows[border:])]
        return {
            "lives": int(lives.split()[-1]),
            "hints": int(hints.split()[-1]),
            "deck": int(deck.split()[-1]),
            "piles": {pile[0]: int(pile[1]) for pile in piles.split()[1:]},
            "discards": discards.split()[1:],
            "hands": hands[::-1] if seat else hands,
        }


def full_deck(colours: str, ranks: str) -> Counter[str]:
    """The number of copies of each card."""
    copies = dict.fromkeys(ranks, 2) | {ranks[-1]: 1, ranks[0]: 3}
    return Counter({colour + rank: copies[rank] for colour in colours for rank in ranks})


def play(slot: int) -> str:
    """The action that plays the card in a slot."""
    return f"(Play {slot})"


def discard(slot: int) -> str:
    """The action that discards the card in a slot."""
    return f"(Discard {slot})"


def hint(feature: str) -> str:
    """The action that hints a colour or a rank."""
    return f"(Reveal player +1 {'rank' if feature in RANKS else 'color'} {feature})"


def kind_of(action: str) -> str:
    """Whether an action is a `play`, a `discard` or a `hint`."""
    return {"P": "play", "D": "discard", "R": "hint"}[action[1]]


def object_of(action: str) -> str:
    """The slot, colour or rank that an action names."""
    return action[-2]


def _touched(cards: Sequence[str], feature: str) -> list[int]:
    """The slots that a hint of this colour or rank points to."""
    return [slot for slot, card in enumerate(cards) if feature in card]


def _spellings(action: str) -> list[str]:
    kind, target = kind_of(action), object_of(action)
    if kind != "hint":
        return [f"{kind} {noun} {target}" for noun in ("card", "slot")]
    if target in RANKS:
        return [f"hint {target}", f"hint rank {target}", f"reveal rank {target}"]
    name = COLOUR_NAMES[target]
    short = [f"hint {name}", f"hint color {target}", f"reveal color {target}"]
    return [*short, f"reveal player +1 colour {target}", f"reveal player +1 color {name}"]


def _card(row: str) -> HeldCard:
    """Parse a row such as `R5 || X5|RGW5`."""
    face, possible = row[:2], row.rpartition("|")[2]
    return {
        "card": HIDDEN if face == "XX" else face,
        "colors": possible.rstrip(RANKS),
        "ranks": possible.lstrip(COLOURS),
    }


def _check(rules: Mapping[str, int]) -> None:
    for name, (least, most) in _BOUNDS.items():
        check_counts("doc_source.rules", most, least=least, **{name: rules[name]})
    cards = full_deck(COLOURS[: rules["colors"]], RANKS[: rules["ranks"]]).total()
    if cards <= len(SEATS) * rules["hand_size"]:
        raise UsageError(f"doc_source.rules: hand_size leaves none of the {cards} cards to draw. Lower it.")


# Card counting: what follows from the visible cards and the literal meaning of hints

Cards = frozenset[str]
"""A set of cards, such as the candidates for one slot of a hand."""


@dataclass(frozen=True)
class CardCounts:
    """The cards that are left, classified by the piles and the discards. Both players know this."""

    piles: Mapping[str, int]
    left: Counter[str]
    """The cards in the deck and the hands."""
    playable: Cards
    useless: Cards
    critical: Cards
    """The last copies of cards that are still needed."""

    def without(self, card: str, is_on_pile: bool) -> "CardCounts":
        """The counts after a card has been played or discarded."""
        piles = {**self.piles, card[0]: int(card[1])} if is_on_pile else self.piles
        return _classify(piles, self.left - Counter([card]))


def _count_cards(setup: Setup, piles: Mapping[str, int], discards: Sequence[str]) -> CardCounts:
    played = [f"{colour}{rank + 1}" for colour, height in piles.items() for rank in range(height)]
    return _classify(piles, full_deck(setup["colors"], setup["ranks"]) - Counter([*played, *discards]))


def _classify(piles: Mapping[str, int], left: Counter[str]) -> CardCounts:
    playable, needed = set(), set()
    for colour, height in piles.items():
        playable.add(f"{colour}{height + 1}")
        rank = height + 1
        while (card := f"{colour}{rank}") in left:
            needed.add(card)
            rank += 1
    critical = frozenset(card for card in needed if left[card] == 1)
    return CardCounts(piles, left, frozenset(playable & needed), frozenset(left.keys() - needed), critical)


def _candidates_from_hints(view: HanabiView, seat: int, counts: CardCounts) -> list[Cards]:
    """What each card of a hand might be, as both players know."""
    return [
        frozenset(card for card in counts.left if card[0] in held["colors"] and card[1] in held["ranks"])
        for held in view["hands"][seat]
    ]


def _after_hint(hand: Sequence[Cards], feature: str, slots: Sequence[int]) -> list[Cards]:
    return [
        frozenset(card for card in candidates if (feature in card) == (slot in slots))
        for slot, candidates in enumerate(hand)
    ]


def _partner_cards(view: HanabiView) -> list[str]:
    return [held["card"] for held in view["hands"][other(view["seat"])]]


def _probabilities(hand: Sequence[Cards], wanted: Cards, unseen: Counter[str]) -> list[float]:
    """For each card of a hand, the probability that it is one of `wanted`."""
    return [
        sum(unseen[card] for card in candidates & wanted) / sum(unseen[card] for card in candidates)
        for candidates in hand
    ]


# Scripted players without conventions. A hint means only what it says, so anyone can partner them or predict them.

_BOLD_CONFIDENCE = 0.6


def careful(view: HanabiView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Play a card only if it is sure to fit."""
    return _oldest_discard(_careful_with_ties(view, legal, rng))


def bold(view: HanabiView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Like `careful`, but with a life to spare, also play a card that will probably fit."""
    return _oldest_discard(_bold_with_ties(view, legal, rng))


def _careful_with_ties(view: HanabiView, legal: Sequence[str], rng: Random) -> ActionProbs:
    return _literal_policy(view, legal, confidence=1)


def _bold_with_ties(view: HanabiView, legal: Sequence[str], rng: Random) -> ActionProbs:
    return _literal_policy(view, legal, confidence=_BOLD_CONFIDENCE if view["lives"] > 1 else 1)


def _oldest_discard(probs: ActionProbs) -> ActionProbs:
    """Of equally good discards, keep only that of the oldest card."""
    first = next(iter(probs))
    return uniform([first]) if kind_of(first) == "discard" else probs


def _literal_policy(view: HanabiView, legal: Sequence[str], confidence: float) -> ActionProbs:
    """The first that applies: play, hint a playable card, discard the least useful card, give the best hint."""
    counts = _count_cards(view["setup"], view["piles"], view["discards"])
    hand, unseen = _candidates_from_hints(view, view["seat"], counts), counts.left - Counter(_partner_cards(view))
    fits = _probabilities(hand, counts.playable, unseen)
    if max(fits) >= confidence:
        return _best({play(slot): chance for slot, chance in enumerate(fits)})
    hints = _hint_scores(view, counts) if view["hints"] else {}
    if any(is_about_a_play for _, is_about_a_play, _ in hints.values()) or discard(0) not in legal:
        return _best(hints)
    useless, critical = (_probabilities(hand, cards, unseen) for cards in (counts.useless, counts.critical))
    return _best({discard(slot): useless[slot] - critical[slot] for slot in range(len(hand))})


def _hint_scores(view: HanabiView, counts: CardCounts) -> dict[str, tuple[bool, bool, int]]:
    """For each hint: whether it makes a play certain, whether it points to a playable card, and what it rules out."""
    cards, before = _partner_cards(view), _candidates_from_hints(view, other(view["seat"]), counts)
    unhinted = [
        slot for slot, card in enumerate(cards) if card in counts.playable and not before[slot] <= counts.playable
    ]
    scores = {}
    for feature in sorted(set("".join(cards))):
        slots = _touched(cards, feature)
        after = _after_hint(before, feature, slots)
        is_certain = any(after[slot] <= counts.playable for slot in unhinted)
        is_informative = any(slot in slots and after[slot] != before[slot] for slot in unhinted)
        scores[hint(feature)] = (is_certain, is_certain or is_informative, sum(map(len, before)) - sum(map(len, after)))
    return scores


def _best(scores: Mapping[str, float] | Mapping[str, tuple[float, ...]]) -> ActionProbs:
    return uniform(action for action, score in scores.items() if score == max(scores.values()))


# The oracle's conventions: what its hints mean beyond their words.
#
# 1. A player with nothing to play or throw away discards its *chop*: the card that is likeliest to be useless.
# 2. With every token in hand, when no discard is allowed, a rank hint that touches the oldest card says no more.
# 3. Otherwise a rank hint that touches the chop, where that could be a last copy, says that it is one.
# 4. Any other hint that doesn't make a play certain says that the newest card it touches that could fit does fit.


class CommonKnowledge:
    """What two oracles both know of each card, from the public history and the conventions."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.counts = _count_cards(setup, dict.fromkeys(setup["colors"], 0), [])
        self.hands = [[frozenset(self.counts.left)] * setup["hand_size"] for _ in SEATS]
        self._hints = setup["hints"]
        self._deck = self.counts.left.total() - len(SEATS) * setup["hand_size"]

    def update(self, turn: PastAction) -> bool:
        """Take in one action. Return False if it shows that a player isn't keeping to the conventions."""
        seat, target = turn["seat"], object_of(turn["action"])
        if "slots" in turn:
            self.hands[other(seat)] = self.interpret_hint(other(seat), target, turn["slots"])
            self._hints -= 1
        elif turn["card"] in self.hands[seat].pop(int(target)):
            self._remove_card(seat, turn["card"], turn.get("fits"))
        else:
            return False
        self._eliminate()
        return all(candidates and candidates <= self.counts.left.keys() for hand in self.hands for candidates in hand)

    def chop(self, seat: int) -> int | None:
        """The slot that a seat would discard. None if it has something better to do, or holds only last copies."""
        hand, counts = self.hands[seat], self.counts
        if any(candidates <= counts.playable or candidates <= counts.useless for candidates in hand):
            return None
        spare = [slot for slot, candidates in enumerate(hand) if not candidates <= counts.critical]
        return max(spare, key=_probabilities(hand, counts.useless, counts.left).__getitem__, default=None)

    def interpret_hint(self, seat: int, feature: str, slots: Sequence[int]) -> list[Cards]:
        """What a seat would believe about its hand after a hint."""
        hand, playable = _after_hint(self.hands[seat], feature, slots), self.counts.playable
        if feature in RANKS:
            if self._hints == self._setup["hints"] and 0 in slots:
                return hand
            if (chop := self.chop(seat)) is not None and chop in slots and hand[chop] & self.counts.critical:
                hand[chop] &= self.counts.critical
                return hand
        unsure = [slot for slot, candidates in enumerate(self.hands[seat]) if not candidates <= playable]
        could_fit = [slot for slot in unsure if slot in slots and hand[slot] & playable]
        if could_fit and not any(hand[slot] <= playable for slot in unsure):
            hand[could_fit[-1]] &= playable
        return hand

    def _remove_card(self, seat: int, card: str, fits: bool | None) -> None:
        """Take a card out of a hand, and draw another. `fits` is None for a discard."""
        self.counts = self.counts.without(card, bool(fits))
        if fits is None or (fits and card[1] == self._setup["ranks"][-1]):
            self._hints = min(self._hints + 1, self._setup["hints"])
        if self._deck:
            self._deck -= 1
            self.hands[seat].append(frozenset(self.counts.left))

    def _eliminate(self) -> None:
        """Rule out the cards whose copies are all gone, or known to be elsewhere."""
        placed = [card for hand in self.hands for candidates in hand if len(candidates) == 1 for card in candidates]
        free = frozenset(card for card, copies in self.counts.left.items() if copies > placed.count(card))
        self.hands = [
            [candidates if len(candidates) == 1 else candidates & free for candidates in hand] for hand in self.hands
        ]


# The oracle. Like any other player, it can't see its own cards.

_PLAY_WEIGHT = 30
"""In a hint's score, a new sure play counts as much as this many ruled-out candidates."""
_TOKENS_TO_SPARE = 5


def oracle(view: HanabiView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """A strong player that follows the conventions. If its partner turns out not to, it plays as `careful` does."""
    known = CommonKnowledge(view["setup"])
    if all(map(known.update, view["history"])) and (turn := _OracleTurn(view, known)).is_consistent():
        return {turn.choose(may_discard=discard(0) in legal): 1}
    return careful(view, legal, rng)


class _OracleTurn:
    """The oracle's choice of one action."""

    def __init__(self, view: HanabiView, known: CommonKnowledge) -> None:
        self._view, self._known, self._counts = view, known, known.counts
        self._seat, self._partner = view["seat"], other(view["seat"])
        self._cards = _partner_cards(view)
        self._unseen = self._counts.left - Counter(self._cards)
        self._hand = [candidates.intersection(self._unseen) for candidates in known.hands[self._seat]]

    def is_consistent(self) -> bool:
        return all(self._hand) and self._is_true(self._known.hands[self._partner])

    def choose(self, may_discard: bool) -> str:
        deck, hints = self._view["deck"], self._true_hints()
        if not deck and (last_play := self._sure_play() or self._risky_play()):
            return last_play
        helpful = [action for action, hand in hints.items() if self._new_plays(hand) > 0]
        best = max(helpful or hints, key=lambda action: self._hint_score(hints[action]), default=None)
        if deck and (save_hint := self._save_hint()) in hints:
            return str(best if helpful else save_hint)
        if sure_play := self._sure_play():
            return sure_play
        if best and helpful:
            return best
        if deck == 1 and (risky_play := self._risky_play()):
            return risky_play
        if best and (
            not may_discard or (self._view["hints"] >= _TOKENS_TO_SPARE and self._hint_score(hints[best]) > 0)
        ):
            return best
        return discard(self._least_needed())

    def _sure_play(self) -> str | None:
        """Play a card that is sure to fit. Prefer one that the partner might waste a hint on, and then the lowest."""
        playable, shared = self._counts.playable, self._known.hands[self._seat]
        sure = [slot for slot, candidates in enumerate(self._hand) if candidates <= playable]
        return play(min(sure, key=lambda slot: (shared[slot] <= playable, self._rank(slot)))) if sure else None

    def _risky_play(self) -> str | None:
        """Play the card that is likeliest to fit. At the very end, a spare life is worth nothing."""
        fits = _probabilities(self._hand, self._counts.playable, self._unseen)
        chance, slot = max(zip(fits, range(len(fits)), strict=True))
        return play(slot) if chance and self._view["lives"] > 1 else None

    def _save_hint(self) -> str | None:
        """The hint that saves a last copy which the partner is about to discard."""
        chop = self._known.chop(self._partner)
        return hint(self._cards[chop][1]) if chop is not None and self._cards[chop] in self._counts.critical else None

    def _least_needed(self) -> int:
        useless = [slot for slot, candidates in enumerate(self._hand) if candidates <= self._counts.useless]
        if useless:
            return useless[0]
        if (chop := self._known.chop(self._seat)) is not None:
            return chop
        risks = _probabilities(self._hand, self._counts.critical, self._unseen)
        return min(range(len(risks)), key=lambda slot: (risks[slot], -self._rank(slot)))

    def _true_hints(self) -> dict[str, list[Cards]]:
        """The hints that wouldn't mislead the partner, each with what the partner would then believe."""
        features = sorted(set("".join(self._cards))) if self._view["hints"] else []
        beliefs = {
            feature: self._known.interpret_hint(self._partner, feature, _touched(self._cards, feature))
            for feature in features
        }
        return {hint(feature): hand for feature, hand in beliefs.items() if self._is_true(hand)}

    def _is_true(self, belief: Sequence[Cards]) -> bool:
        return all(card in candidates for card, candidates in zip(self._cards, belief, strict=True))

    def _new_plays(self, belief: Sequence[Cards]) -> int:
        before, after = (
            {card for card, candidates in zip(self._cards, hand, strict=True) if candidates <= self._counts.playable}
            for hand in (self._known.hands[self._partner], belief)
        )
        return len(after - before)

    def _hint_score(self, belief: Sequence[Cards]) -> int:
        ruled_out = sum(map(len, self._known.hands[self._partner])) - sum(map(len, belief))
        return self._new_plays(belief) * _PLAY_WEIGHT + ruled_out

    def _rank(self, slot: int) -> float:
        return fmean(int(card[1]) for card in self._hand[slot])


# Perception

_COLOUR_NAME = re.compile("|".join(COLOUR_NAMES.values()), re.IGNORECASE)


class HanabiDescription(TypedDict):
    """A perception answer."""

    life_tokens: int
    hint_tokens: int
    fireworks: dict[str, int]
    player_0_hand: list[HeldCard]
    player_1_hand: list[HeldCard]


class _Unit(NamedTuple):
    """One graded fact of an answer."""

    is_right: bool
    is_object: bool
    """False if picture and answer both have only an empty pile, a hidden card or a feature not ruled out."""


class HanabiGrader(PerceptionGrader[HanabiView, HanabiDescription]):
    """Grades the paper's 117 units: lives, hint tokens, 5 piles, and the face, 5 colours and 5 ranks of 10 cards."""

    def truth(self, view: HanabiView) -> HanabiDescription:
        return {
            "life_tokens": view["lives"],
            "hint_tokens": view["hints"],
            "fireworks": view["piles"],
            "player_0_hand": view["hands"][0],
            "player_1_hand": view["hands"][1],
        }

    def blank(self, view: HanabiView) -> Mapping[str, object]:
        hand = [HeldCard(card=HIDDEN, colors=COLOURS, ranks=RANKS)] * view["setup"]["hand_size"]
        return {
            "life_tokens": None,
            "hint_tokens": None,
            "fireworks": dict.fromkeys(view["piles"], 0),
            "player_0_hand": hand,
            "player_1_hand": hand,
        }

    def grade(self, answer: Mapping[str, object], truth: HanabiDescription) -> Grade:
        units = [
            _unit(answer.get("life_tokens"), truth["life_tokens"], None),
            _unit(answer.get("hint_tokens"), truth["hint_tokens"], None),
        ]
        units += [_unit(entry(answer, "fireworks", colour), height, 0) for colour, height in truth["fireworks"].items()]
        for seat, hand in enumerate([truth["player_0_hand"], truth["player_1_hand"]]):
            for slot, held in enumerate(hand):
                units += _card_units(entry(answer, f"player_{seat}_hand", slot), held)
        return Grade(fmean(unit.is_right for unit in units), fmean(unit.is_right for unit in units if unit.is_object))


def _card_units(given: object, held: HeldCard) -> Iterator[_Unit]:
    yield _unit(_symbols(entry(given, "card")), held["card"], HIDDEN)
    for key, features, possible in (("colors", COLOURS, held["colors"]), ("ranks", RANKS, held["ranks"])):
        listed = _symbols(entry(given, key))
        for feature in features:
            said = None if listed is None else int(feature in listed)
            yield _unit(said, int(feature in possible), 1)


def _unit(given: object, right: str | int, background: str | int | None) -> _Unit:
    is_empty = background is not None and right == background and (given is None or is_same(given, background))
    return _Unit(is_same(given, right), not is_empty)


def _symbols(value: object) -> str | None:
    """`RG` from "RG", "r, g" or ["red", "green"]. None if it isn't made of such symbols."""
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str | int) for part in parts):
        return None
    text = _COLOUR_NAME.sub(lambda name: name[0][0], "".join(map(str, parts)))
    symbols = re.sub(r"[\s,/]", "", text).upper()
    return symbols if symbols and set(symbols) <= {*COLOURS, *RANKS, HIDDEN} else None


SPEC = GameSpec(
    rules=Hanabi,
    policies={"oracle": oracle, "careful": careful, "bold": bold},
    with_ties={"careful": _careful_with_ties, "bold": _bold_with_ties},
    renderer="harness.renderers.games.hanabi:draw",
    grader=HanabiGrader(),
)
