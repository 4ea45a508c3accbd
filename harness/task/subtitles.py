"""Subtitles: reading their files, and showing those that belong to a video's sampled frames.

They become ordinary texts of the message, so every model gets them and the samples record them. `Video.subtitles`
tells a model that it must not send other frames.
"""

import html
import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from harness.api.messages import Part, Text, Video
from harness.api.source import Doc
from harness.config.fields import seconds
from harness.config.node import ConfigNode
from harness.config.task import SubtitlesConfig
from harness.config.templates import TemplateError, evaluate, fill
from harness.config.text_file import read_text
from harness.media.files import MediaNotFoundError, check_file
from harness.utils.errors import Notices, SampleError, UsageError, unknown_name
from harness.utils.hashing import digest

MAX_BYTES = 2**24
SUFFIXES = (".srt", ".vtt", ".json")

_SHORTEST_CUE_BETWEEN = 1.0
"""Between the frames, a shorter cue counts as this many seconds long. That is LongVideoBench's rule."""

_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[,.]\d{1,9})?"
_TIMING = re.compile(rf"({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_LIKE_A_TIMING = re.compile(r"-?\d+:\d+\S*\s*[-\u2013\u2014]+>")
_STYLING = re.compile(
    r"</?(?:[biusvc]|font|lang|ruby|rt)(?:[\s.][^<>]{0,200})?>|<[\d:.]{5,16}>|\{\\[^{}]{0,200}\}", re.I
)
_JSON_SHAPES = '{"timestamp": [1.5, 3], "text": "..."} or {"start": "0:00:01.5", "end": "0:00:03", "line": "..."}'

Locate = Callable[[Doc, object], Path]

_notices = Notices()


class Cue(NamedTuple):
    """One subtitle, with its times in seconds."""

    start: float
    end: float
    """Infinite if the file leaves it open."""
    text: str


@dataclass(frozen=True)
class Subtitles:
    """A task's `subtitles` key, applied to its documents."""

    settings: SubtitlesConfig
    spec: ConfigNode
    locate: Locate | None = None

    def parts(self, doc: Doc, video: Video, clip_start: float) -> list[Part]:
        """The video and its subtitles, in the order shown. Its times count from `clip_start` in its file."""
        name, shift = self._file_name(doc), self._offset(doc) + clip_start
        heading, if_missing = self._text("heading", doc), self._text("if_missing", doc)
        if self.locate is None or not video.times:  # A dry run opens no media.
            return [video]
        above = [_lines([heading.removesuffix("\n")])] if heading else []
        if not (written := self._cues(self.locate, doc, name)):
            return [replace(video, subtitles="missing"), *([*above, _lines([if_missing])] if if_missing else [])]
        video = replace(video, subtitles_hash=digest([(f"{start:f} {end:f}", text) for start, end, text in written]))
        cues = [Cue(round(start - shift, 6), round(end - shift, 6), text) for start, end, text in written]
        if self.settings.get("place") == "between":
            parts = list(between_frames(replace(video, subtitles="between"), cues))
            return [*above, *parts] if parts[1:] else parts
        shown = [cue.text for cue in cues if _has_frame(video.times, cue.start, cue.end)]
        return [replace(video, subtitles="before"), *([*above, _lines(shown)] if shown else [])]

    def _cues(self, locate: Locate, doc: Doc, name: str) -> Sequence[Cue]:
        """The cues of the file. A file that is absent or empty has none, which the task must allow."""
        try:
            path = locate(doc, name) if name else None
        except MediaNotFoundError:
            path = None
        if path and path.exists():
            cues, problem = read_cues(path), f"{path}: There are no subtitles in this file."
        else:
            cues, problem = [], f"{path or name}: No such subtitle file." if name else "No subtitle file is named."
        if not cues:
            if "if_missing" not in self.settings:
                raise SampleError(f'{problem} If some videos have none, add if_missing: "" to subtitles.')
            # Said at once, since a wrong folder would otherwise show only after the whole run is paid for.
            topic = self.spec.describe(["subtitles", "file"], "")
            _notices.warn_once(
                topic, f"{topic}: {problem} Such questions are asked without subtitles, and the results say how many."
            )
        return cues

    def _file_name(self, doc: Doc) -> str:
        name = str(self._read("file", self.settings["file"], doc) or "").strip()
        if name and not name.lower().endswith(SUFFIXES):
            problem = f"Expected the name of a file that ends in {', '.join(SUFFIXES)}, not {name[:80]!r}."
            raise self.spec.error(["subtitles", "file"], problem)
        return name

    def _offset(self, doc: Doc) -> float:
        given = self.settings.get("offset", 0)
        try:
            return _signed_seconds(self._read("offset", given, doc) if isinstance(given, str) else given) or 0
        except ValueError as error:
            raise self.spec.error(["subtitles", "offset"], str(error)) from error

    def _text(self, key: Literal["heading", "if_missing"], doc: Doc) -> str:
        return str(self._render(key, self.settings.get(key, ""), doc, fill))

    def _read(self, key: str, source: str, doc: Doc) -> object:
        if source in doc:
            return doc[source]
        if source.isidentifier():
            raise self.spec.error(["subtitles", key], unknown_name("column", source, doc))
        return self._render(key, source, doc, evaluate)

    def _render(self, key: str, template: str, doc: Doc, render: Callable[[str, Doc], object]) -> object:
        try:
            return render(template, doc)
        except TemplateError as error:
            raise self.spec.error(["subtitles", key], str(error)) from error


def between_frames(video: Video, cues: Sequence[Cue]) -> Iterator[Part]:
    """Cut the video into stretches of frames, with each cue after the last frame at or before its middle."""
    placed, position = [], 0
    for start, given_end, text in cues:
        end = max(start, video.duration) if math.isinf(given_end) else given_end
        middle = (start + end) / 2
        half = _SHORTEST_CUE_BETWEEN / 2
        if _has_frame(video.times, min(start, middle - half), max(end, middle + half)):
            position = max(position, bisect_right(video.times, middle))  # Overlapping cues keep their order.
            placed.append((position, text))
    shown = 0
    for position, group in groupby(placed, key=lambda item: item[0]):
        if position:
            yield replace(video, indices=video.indices[shown:position], times=video.times[shown:position])
        yield _lines([text for _, text in group])
        shown = position
    if shown < len(video.times):
        yield replace(video, indices=video.indices[shown:], times=video.times[shown:])


def read_cues(path: Path) -> Sequence[Cue]:
    """The cues of an SRT, WebVTT or JSON file, by their starts. A bad file raises `SampleError`."""
    status = check_file(path, "subtitle file")
    return _read_cues(path, (status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=16)  # A video often has several questions.
def _read_cues(path: Path, version: tuple[int, int]) -> Sequence[Cue]:
    try:
        text = read_text(path, MAX_BYTES, "Check that it holds only subtitles.")
    except UsageError as error:  # One video's file shouldn't stop a run.
        raise SampleError(str(error)) from error
    cues = _json_cues(path, text) if path.suffix.lower() == ".json" else _timed_blocks(path, text)
    return sorted((cue for cue in cues if cue.text), key=lambda cue: cue.start)


def _timed_blocks(path: Path, text: str) -> Iterator[Cue]:
    """SRT and WebVTT. Only the lines with times are trusted, since real files skip numbers and blank lines."""
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text.replace("\ufeff", ""))]
    is_vtt = text.lstrip().startswith("WEBVTT")
    starts = [number for number, line in enumerate(lines) if _LIKE_A_TIMING.match(line)]
    if not starts and text.strip() and not is_vtt:
        raise SampleError(f"{path}: No line has times, such as 00:00:01,500 --> 00:00:03,000. Is it a subtitle file?")
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        if not (timing := _TIMING.fullmatch(lines[start])):
            raise SampleError(f"{path}:{start + 1}: Expected times such as 00:00:01,500 --> 00:00:03,000.")
        body = lines[start + 1 : stop]
        if is_vtt:  # After a blank line come comments, and the next cue's name.
            body = body[: body.index("")] if "" in body else body
        elif stop is not None and body[1:] and body[-1].isdecimal():  # The next cue's number.
            body = body[:-1]
        words = _STYLING.sub("", " ".join(body))
        begin, end = (_clock_seconds(time) for time in timing.groups())
        yield Cue(begin, end, " ".join((html.unescape(words) if is_vtt else words).split()))


def _json_cues(path: Path, text: str) -> Iterator[Cue]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SampleError(f"{path}: Not valid JSON ({error}). Correct or replace the file.") from error
    if not isinstance(entries, list):
        raise SampleError(f"{path}: Expected a list of subtitles, each as {_JSON_SHAPES}.")
    for number, entry in enumerate(entries, start=1):
        if (cue := _json_cue(entry)) is None:
            raise SampleError(f"{path}: Subtitle {number} can't be read. Write it as {_JSON_SHAPES}.")
        yield cue


def _json_cue(entry: object) -> Cue | None:
    match entry:
        case {"timestamp": [start, *rest], "text": str() | None as text} if len(rest) < 2:
            end = next(iter(rest), None)
        case {"start": start, "line": str() | None as text, **others} | {
            "start": start,
            "text": str() | None as text,
            **others,
        }:
            end = others.get("end")
        case _:
            return None
    try:
        start, end = _signed_seconds(start), _signed_seconds(end)
    except ValueError:
        return None
    return None if start is None else Cue(start, math.inf if end is None else end, " ".join((text or "").split()))


def _clock_seconds(time: str) -> float:
    return sum(float(field) * 60**power for power, field in enumerate(reversed(time.replace(",", ".").split(":"))))


def _signed_seconds(value: object) -> float | None:
    text = (f"{value:f}" if isinstance(value, float) else "" if value is None else str(value)).strip()
    size = seconds(text.removeprefix("-"))
    return -size if size and text.startswith("-") else size


def _has_frame(times: Sequence[float], start: float, end: float) -> bool:
    return bisect_left(times, start) < bisect_left(times, end)


def _lines(lines: Sequence[str]) -> Text:
    return Text("".join(f"{line}\n" for line in lines))
