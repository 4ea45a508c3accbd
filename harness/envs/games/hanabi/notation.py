"""Cards and actions, as OpenSpiel and the paper write them. A card is a colour and a rank, such as `R1`."""

from collections import Counter
from collections.abc import Sequence

COLOUR_NAMES = {"R": "red", "Y": "yellow", "G": "green", "W": "white", "B": "blue"}
COLOURS, RANKS = "".join(COLOUR_NAMES), "12345"
HIDDEN = "?"


def full_deck(colours: str, ranks: str) -> Counter[str]:
    copies = dict.fromkeys(ranks, 2) | {ranks[-1]: 1, ranks[0]: 3}
    return Counter({colour + rank: copies[rank] for colour in colours for rank in ranks})


def play(slot: int) -> str:
    return f"(Play {slot})"


def discard(slot: int) -> str:
    return f"(Discard {slot})"


def hint(feature: str) -> str:
    """`feature` is a colour or a rank."""
    return f"(Reveal player +1 {'rank' if feature in RANKS else 'color'} {feature})"


def kind_of(action: str) -> str:
    return {"P": "play", "D": "discard", "R": "hint"}[action[1]]


def object_of(action: str) -> str:
    """Its slot, colour or rank."""
    return action[-2]


def touched(cards: Sequence[str], feature: str) -> list[int]:
    return [slot for slot, card in enumerate(cards) if feature in card]


def spellings(action: str) -> list[str]:
    kind, target = kind_of(action), object_of(action)
    if kind != "hint":
        return [f"{kind} {noun} {target}" for noun in ("card", "slot")]
    if target in RANKS:
        return [f"hint {target}", f"hint rank {target}", f"reveal rank {target}"]
    name = COLOUR_NAMES[target]
    short = [f"hint {name}", f"hint color {target}", f"reveal color {target}"]
    return [*short, f"reveal player +1 colour {target}", f"reveal player +1 color {name}"]
