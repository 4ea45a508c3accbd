"""`--model tracker`: a classical tracker, which shows that a shell game can be solved from the frames that are sent."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

from harness.api.messages import Delivery, Reply, Request, Text, Video
from harness.api.model import Model
from harness.suites.vet.track_format import SCALE, Point, write_tracks
from harness.suites.vet.tracker_vision import CannotTellError, Query, TrackedTarget, find_targets, place_names
from harness.utils.errors import SampleError

VERSION = 1
"""Raise it whenever a change can alter a reply."""

_TRACK_STEP = 0.5
_STEM = re.compile(r"\b(?P<target>ball|queen of hearts)s?\b[^.?]* at the (?P<moment>end|beginning) of the video", re.I)
_OPTION = re.compile(r"^\(([A-Z])\) (.+?)\s*$", re.MULTILINE)
_BALL_AND_PLACE = re.compile(r"(\w+): ([^,]+)")
_TRACK = re.compile(r"Track (the .+?) and answer")


class TrackerModel(Model):
    """A model that answers from the sampled frames, their times and the text of the question, and nothing else.

    It answers with a boxed letter or, to the `sgcot` prompt, with a track at steps of 0.5 seconds. Without a video, a
    sight of the target or a question that it knows, it says that it can't tell. That reply is scored as unparsed.
    """

    def identity(self) -> Mapping[str, str | int]:
        return {"name": "tracker", "version": VERSION}

    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[int, Reply]]:
        return enumerate(map(_reply, requests))


@dataclass(frozen=True, kw_only=True)
class TrackerQuestion(Query):
    """A question as the tracker reads it: what to look for, and how to answer."""

    letters: dict[tuple[str, ...], str]
    """Each option's letter, by the place that it gives each target."""
    track_label: str | None
    """What to call the track, if one is asked for."""


def read_question(text: str) -> TrackerQuestion:
    """Parse the text of a question. Raises `CannotTellError` unless it is about a shell game."""
    if not (stem := _STEM.search(text)):
        raise CannotTellError("this isn't a question that I know")
    options = {letter: _places_by_colour(label.lower()) for letter, label in _OPTION.findall(text)}
    colours = list(next(iter(options.values()), {}))
    places = {place for option in options.values() for place in option.values()}
    is_uniform = all(list(option) == colours for option in options.values())
    if options and not (is_uniform and places == set(place_names(len(places)))):
        raise CannotTellError("these aren't options that I know")
    track = _TRACK.search(text)
    return TrackerQuestion(
        target="ball" if stem["target"].lower() == "ball" else "queen",
        about_the_end=stem["moment"].lower() == "end",
        colours=tuple(ImageColor.getrgb(colour) for colour in colours if colour),
        letters={tuple(option.values()): letter for letter, option in options.items()},
        objects=len(places) or None,
        track_label=track[1] if track else None,
    )


def _reply(request: Request) -> Reply:
    parts = [part for message in request.messages for part in message.parts]
    videos = [part for part in parts if isinstance(part, Video)]
    try:
        text = _answer("\n".join(part.text for part in parts if isinstance(part, Text)), videos)
    except CannotTellError as reason:
        text = f"I can't tell: {reason}."
    except SampleError as error:
        return Reply(error=str(error))
    return Reply(text, videos=tuple(Delivery(mode="frames", fps=video.fps, times=video.times) for video in videos))


def _answer(text: str, videos: Sequence[Video]) -> str:
    question = read_question(text)
    if len(videos) != 1:
        raise CannotTellError("I need exactly one video")
    (video,) = videos
    if len(video.times) == 1 and (video.times[0] == 0) == question.about_the_end:
        raise CannotTellError("my only frame is from another moment")
    targets = find_targets(video.load(), question)
    if question.letters:
        if not (letter := question.letters.get(tuple(target.place for target in targets))):
            raise CannotTellError("what I see isn't among the options")
        return f"$\\boxed{{{letter}}}$"
    (target,) = targets
    track = f"{_track(question.track_label, target, video.times)} " if question.track_label else ""
    return f"{track}Answer: {target.place}."


def _track(label: str, target: TrackedTarget, times: Sequence[float]) -> str:
    ticks = _TRACK_STEP * np.arange(np.ceil(times[0] / _TRACK_STEP), times[-1] // _TRACK_STEP + 1)
    ticks = ticks if len(ticks) else np.array(times[-1:])
    xs, ys = (np.rint(SCALE * np.interp(ticks, times, axis)).astype(int).tolist() for axis in target.path.T)
    return write_tracks(label, (Point(tick, 1, x, y) for tick, x, y in zip(ticks.tolist(), xs, ys, strict=True)))


def _places_by_colour(label: str) -> dict[str, str]:
    """Parse an option such as "red: left, blue: right". A bare place gets the colour ""."""
    places = dict(_BALL_AND_PLACE.findall(label))
    return places if places and places.keys() <= ImageColor.colormap.keys() else {"": label}
