"""What a question asks, read from its words."""

import re
from dataclasses import dataclass
from typing import Literal

from PIL import ImageColor

_STEM = re.compile(r"\b(?P<target>ball|queen of hearts)s?\b[^.?]* at the (?P<moment>end|beginning) of the video", re.I)
_OPTION = re.compile(r"^\(([A-Z])\) (.+?)\s*$", re.MULTILINE)
_BALL_AND_PLACE = re.compile(r"(\w+): ([^,]+)")
_TRACK = re.compile(r"Track (the .+?) and answer")
_SIDES = {2: ("left", "right"), 3: ("left", "middle", "right")}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh")


class CannotTellError(Exception):
    """Its message is the reason, which must name no option."""


@dataclass(frozen=True, kw_only=True)
class Question:
    target: Literal["ball", "queen"]
    about_the_end: bool
    colours: tuple[tuple[int, ...], ...]
    """Of the balls, if the options place several."""
    letters: dict[tuple[str, ...], str]
    """Each option's letter, by the place that it gives each target."""
    objects: int | None
    """How many, if the options tell."""
    track_label: str | None
    """What to call the track, if one is asked for."""


def read_question(text: str) -> Question:
    if not (stem := _STEM.search(text)):
        raise CannotTellError("this isn't a question that I know")
    options = {letter: _places_by_colour(label.lower()) for letter, label in _OPTION.findall(text)}
    colours = list(next(iter(options.values()), {}))
    places = {place for option in options.values() for place in option.values()}
    is_uniform = all(list(option) == colours for option in options.values())
    if options and not (is_uniform and places == set(place_names(len(places)))):
        raise CannotTellError("these aren't options that I know")
    track = _TRACK.search(text)
    return Question(
        target="ball" if stem["target"].lower() == "ball" else "queen",
        about_the_end=stem["moment"].lower() == "end",
        colours=tuple(ImageColor.getrgb(colour) for colour in colours if colour),
        letters={tuple(option.values()): letter for letter, option in options.items()},
        objects=len(places) or None,
        track_label=track[1] if track else None,
    )


def place_names(count: int) -> tuple[str, ...]:
    return _SIDES.get(count) or tuple(f"{ordinal} from left" for ordinal in _ORDINALS[:count])


def _places_by_colour(label: str) -> dict[str, str]:
    """From "red: left, blue: right", or from a bare place."""
    places = dict(_BALL_AND_PLACE.findall(label))
    return places if places and places.keys() <= ImageColor.colormap.keys() else {"": label}
