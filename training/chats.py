"""Training samples, and reading and writing them as chat-style JSONL."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.api.messages import Message, Part, Text, Video, open_video
from harness.config.text_file import read_text
from harness.data.json_file import JsonError, json_values, read_json_rows
from harness.media.sampling import Sampling, VideoSettings
from harness.training.recipe import Recipe
from harness.utils.errors import SampleError, UsageError
from harness.utils.files import json_bytes, written_path

MAX_BYTES = 2**28

_ROLES = ("system", "user", "assistant")
_MAX_PROBLEMS = 10
_LATEST_CLOCK_START = 3600
_EXAMPLE_ROW = '{"messages": [{"role": "user", "content": "..."}, {"role": "assistant", "content": "..."}]}'


@dataclass(frozen=True)
class TrainingSample:
    """A prompt and the reply that the model should learn to give."""

    prompt: tuple[Message, ...]
    reply: str
    origin: str
    """Where it came from, for error messages: a file and a line, or its number."""
    wrong_replies: tuple[str, ...] = ()
    """The same reply with each wrong option, if it was synthesised and holds an answer."""
    clock_start: float = 0
    """Seconds to add to the time of each frame."""
    is_demonstration: bool = False
    """If so, all of its reply and an end token are trained, whatever `loss_after` and `end_token` say."""

    @property
    def timed_prompt(self) -> tuple[Message, ...]:
        """The prompt with the times that the model is told."""

        def timed(part: Part) -> Part:
            if not isinstance(part, Video):
                return part
            return replace(part, times=tuple(self.clock_start + time for time in part.times))

        return tuple(replace(message, parts=tuple(map(timed, message.parts))) for message in self.prompt)

    @property
    def videos(self) -> list[Video]:
        return [part for message in self.prompt for part in message.parts if isinstance(part, Video)]


def loss_start(reply: str, loss_after: str | None) -> int | None:
    """The index at which the trained part of `reply` starts, or None if there is nothing to train."""
    before, mark, after = reply.rpartition(loss_after) if loss_after else ("", "", reply)
    return len(before + mark) if after.strip() and (mark or not loss_after) else None


def video_name(video: Video) -> str:
    """A video's path relative to the JSONL file. It is named by its content, so equal files mean equal data."""
    return f"videos/{video.sha256[:20]}{video.path.suffix}"


def as_jsonl(samples: Sequence[TrainingSample]) -> bytes:
    """The samples as the content of a JSONL file, one chat on each line."""

    def entry(part: Part) -> dict[str, str]:
        if isinstance(part, Video):
            return {"type": "video", "video": video_name(part)}
        assert isinstance(part, Text)
        return {"type": "text", "text": part.text}

    def row(sample: TrainingSample) -> dict[str, object]:
        chat = (*sample.prompt, Message("assistant", (Text(sample.reply),)))
        messages = [{"role": message.role, "content": list(map(entry, message.parts))} for message in chat]
        return {"messages": messages, **({"clock_start": sample.clock_start} if sample.clock_start else {})}

    return b"".join(json_bytes(row(sample)) + b"\n" for sample in samples)


def read_samples(path: Path, recipe: Recipe, video_defaults: VideoSettings | None = None) -> list[TrainingSample]:
    """Read a user's samples from a JSONL or JSON file. One `UsageError` lists the bad rows."""
    sampling = Sampling.from_settings(recipe.video, video_defaults) if recipe.video else None
    samples, problems = [], []
    for origin, rows in _rows(path):
        try:
            samples += [_sample(row, origin, path.parent, recipe, sampling) for row in rows]
        except JsonError as error:
            problems.append(f"{origin}: {error} Each line holds one whole row.")
        except (_RowError, SampleError) as error:
            problems.append(f"{origin}: {error}")
        if len(problems) == _MAX_PROBLEMS:
            break
    if problems or not samples:
        raise UsageError(
            "\n".join(problems) or f"{path}: There are no rows. Each line needs one such as {_EXAMPLE_ROW}."
        )
    return samples


def _rows(path: Path) -> Iterator[tuple[str, Iterable[Any]]]:
    """Each place in the file, with the rows there. A line is parsed only when its rows are iterated."""
    text = read_text(path, MAX_BYTES, "Use a part of it.")
    if re.match(r"\s*\[", text):
        return ((f"{path}, record {number}", [row]) for number, row in enumerate(read_json_rows(path, None), start=1))
    lines = re.split(r"\r\n|\r|\n", text)
    return ((f"{path}:{number}", json_values(line)) for number, line in enumerate(lines, start=1))


class _RowError(Exception):
    """A problem with one row, without its place."""


def _sample(row: Any, origin: str, folder: Path, recipe: Recipe, sampling: Sampling | None) -> TrainingSample:
    entries = row.get("messages") if isinstance(row, dict) else None
    if not isinstance(entries, list):
        raise _RowError(f"Expected a row such as {_EXAMPLE_ROW}.")
    messages = [_message(entry, folder, sampling) for entry in entries]
    if [message.role for message in messages[-2:]] != ["user", "assistant"]:
        raise _RowError("The messages must end with a user's and then the assistant's, which is the one trained.")
    texts = [part.text for part in messages[-1].parts if isinstance(part, Text)]
    if len(texts) != len(messages[-1].parts):
        raise _RowError("The assistant's reply can only be text. Move the video to the user's message.")
    if loss_start(reply := "".join(texts), recipe.loss_after) is None:
        after = f" after {recipe.loss_after!r}. Add it, or train whole replies with --loss_after null"
        raise _RowError(f"The reply has no text to train{after if recipe.loss_after else '. Remove the row'}.")
    clock_start = row.get("clock_start") or 0
    if type(clock_start) not in (int, float) or not 0 <= clock_start <= _LATEST_CLOCK_START:
        raise _RowError(f'"clock_start" is a number of seconds, from 0 to {_LATEST_CLOCK_START}.')
    return TrainingSample(tuple(messages[:-1]), reply, origin, clock_start=clock_start)


def _message(entry: Any, folder: Path, sampling: Sampling | None) -> Message:
    role: Any = str(entry.get("role")).strip().lower() if isinstance(entry, dict) else None
    if role not in _ROLES:
        raise _RowError(f'Each message needs a "role", one of {", ".join(_ROLES)}.')
    content = entry.get("content")
    items = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not isinstance(items, list) or not items:
        raise _RowError('Each message needs a "content": text, or a list of parts.')
    return Message(role, tuple(_part(item, folder, sampling) for item in items))


def _part(item: Any, folder: Path, sampling: Sampling | None) -> Part:
    kind = item.get("type") if isinstance(item, dict) else None
    if kind not in ("text", "video") or not isinstance(item.get(kind), str):
        raise _RowError('A part is {"type": "text", "text": "..."} or {"type": "video", "video": "a path"}.')
    if kind == "text":
        if any("\ud800" <= character <= "\udfff" for character in item["text"]):
            raise _RowError("The text has half of a surrogate pair, which no tokenizer takes. Remove it.")
        return Text(item["text"])
    if sampling is None:
        raise _RowError("It has a video, and the recipe is text only. Say how to sample it, as with --video {fps:8}.")
    path = written_path(folder, item["video"])
    if not path.is_file():
        raise _RowError(f"There is no video {path}. Relative paths start at this file.")
    return open_video(path, sampling)
