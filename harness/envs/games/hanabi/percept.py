"""The paper's 117 units: lives, hint tokens, five piles, and for ten cards the face, five colours and five ranks."""

import re
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from harness.envs.games.game import SEATS, Frame, Grade, View
from harness.envs.games.grading import entry, is_same
from harness.envs.games.hanabi.notation import COLOUR_NAMES, COLOURS, HIDDEN, RANKS

_HANDS = [f"player_{seat}_hand" for seat in SEATS]
_FEATURES = {"colors": COLOURS, "ranks": RANKS}
_COLOUR_NAME = re.compile("|".join(COLOUR_NAMES.values()), re.IGNORECASE)


class _Unit(NamedTuple):
    is_right: bool
    is_object: bool
    """False where picture and answer have no more than an empty pile, a back, or a feature not ruled out."""


class Table:
    def frame(self, shown: Frame) -> Frame:
        return shown

    def truth(self, view: View) -> Mapping[str, Any]:
        counts = {"life_tokens": view["lives"], "hint_tokens": view["hints"], "fireworks": view["piles"]}
        return counts | dict(zip(_HANDS, view["hands"], strict=True))

    def blank(self, view: View) -> Mapping[str, Any]:
        hand = [{"card": HIDDEN, **_FEATURES}] * view["setup"]["hand_size"]
        return self.truth({"lives": None, "hints": None, "piles": dict.fromkeys(view["piles"], 0), "hands": [hand] * 2})

    def grade(self, answer: Mapping[str, Any], truth: Mapping[str, Any]) -> Grade:
        units = [_unit(answer.get(key), truth[key], None) for key in ("life_tokens", "hint_tokens")]
        units += [_unit(entry(answer, "fireworks", colour), height, 0) for colour, height in truth["fireworks"].items()]
        for key in _HANDS:
            for slot, held in enumerate(truth[key]):
                units += _card_units(entry(answer, key, slot), held)
        return Grade(fmean(unit.is_right for unit in units), fmean(unit.is_right for unit in units if unit.is_object))


def _card_units(given: Any, held: Mapping[str, str]) -> Iterator[_Unit]:
    yield _unit(_symbols(entry(given, "card")), held["card"], HIDDEN)
    for key, features in _FEATURES.items():
        listed = _symbols(entry(given, key))
        for feature in features:
            said = None if listed is None else int(feature in listed)
            yield _unit(said, int(feature in held[key]), 1)


def _unit(given: Any, right: str | int, background: str | int | None) -> _Unit:
    is_empty = background is not None and right == background and (given is None or is_same(given, background))
    return _Unit(is_same(given, right), not is_empty)


def _symbols(value: Any) -> str | None:
    """`RG` from "RG", "r, g" or ["red", "green"]. None if it isn't made of such symbols."""
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str | int) for part in parts):
        return None
    text = _COLOUR_NAME.sub(lambda name: name[0][0], "".join(map(str, parts)))
    symbols = re.sub(r"[\s,/]", "", text).upper()
    return symbols if symbols and set(symbols) <= {*COLOURS, *RANKS, HIDDEN} else None
