"""What a question asks, read from its words."""

import re
from dataclasses import dataclass
from typing import Literal

from PIL import ImageColor

_TARGET = re.compile(
    r"(?:which cup contains the (?:(?P<colour>\w+) )?ball|where is the (?P<queen>queen of hearts))"
    r" at the (?P<moment>end|beginning) of the video",
    re.IGNORECASE,
)
_OPTION = re.compile(r"^\(([A-Z])\) (.+?)\s*$", re.MULTILINE)
_TRACK = re.compile(r"Track (the .+?) and answer")
_SIDES = {2: ("left", "right"), 3: ("left", "middle", "right")}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")

COUNTS = range(2, len(_ORDINALS) + 1)


class CannotTellError(Exception):
    """Its message is the reason, which must name no option."""


@dataclass(frozen=True, kw_only=True)
class Question:
    target: Literal["ball", "queen"]
    colour: tuple[int, ...] | None
    about_the_end: bool
    letters: dict[str, str]
    """The options' letters by the name of their place, if there are options."""
    track_label: str | None
    """What to call the track, if one is asked for."""


def read_question(text: str) -> Question:
    asked = _TARGET.search(text)
    if not asked or (asked["colour"] and asked["colour"].lower() not in ImageColor.colormap):
        raise CannotTellError("this isn't a question that I know")
    letters = {label.lower(): letter for letter, label in _OPTION.findall(text)}
    if letters and (len(letters) not in COUNTS or set(letters) != set(place_names(len(letters)))):
        raise CannotTellError("these aren't places that I know")
    track = _TRACK.search(text)
    return Question(
        target="queen" if asked["queen"] else "ball",
        colour=ImageColor.getrgb(asked["colour"]) if asked["colour"] else None,
        about_the_end=asked["moment"].lower() == "end",
        letters=letters,
        track_label=track[1] if track else None,
    )


def place_names(count: int) -> tuple[str, ...]:
    return _SIDES.get(count) or tuple(f"{ordinal} from left" for ordinal in _ORDINALS[:count])
