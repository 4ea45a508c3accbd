"""What a model is asked, what it replies, and how its answer is told from its thinking.

`harness.media` is imported only where it is used, so that importing `harness.api` loads neither NumPy nor Pillow.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    import PIL.Image
    from numpy.typing import NDArray

    from harness.media.sampling import Sampling

TagPairs = Sequence[Sequence[str]]
"""Each pair is an opening tag and its closing tag."""

THINKING_TAGS: TagPairs = (
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("\u25c1think\u25b7", "\u25c1/think\u25b7"),  # Kimi-VL
    ("[THINK]", "[/THINK]"),  # Magistral
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),  # Command A
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel>thought", "<channel|>"),  # Gemma 4
)
"""The tags that always mark thinking, also as <THINK> or <Think>. `generation_kwargs.thinking_tags` adds others."""

_TAGS_IN_EACH_CASE = dict.fromkeys(
    (case(opening), case(closing))
    for case in (str, str.lower, str.upper, str.title)
    for opening, closing in THINKING_TAGS
)
_ANY_TAG = re.compile("|".join(re.escape(tag) for pair in _TAGS_IN_EACH_CASE for tag in pair))
_ONLY_CLOSING_MARKS = re.compile(r"(?:[\s`]|</\w+>|<\|\w+\|>)*+")


@dataclass(frozen=True)
class Text:
    """The text part of a message."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Image:
    """The image part of a message: a file, and the SHA-256 of its content."""

    path: Path
    sha256: str

    def load(self) -> "PIL.Image.Image":
        """The picture, upright and in RGB."""
        from harness.media.image import load_image

        return load_image(self.path)


@dataclass(frozen=True, kw_only=True)
class Video:
    """The video part of a message: a file, and the frames that the task sampled from it.

    A model that passes on anything other than these frames says so in `Reply.videos`.
    """

    path: Path
    sha256: str
    indices: tuple[int, ...]
    times: tuple[float, ...]
    """Seconds from the start of the clip, one for each of `indices`."""
    duration: float
    fps: float
    """The task's rate or, if a cap on frames decided, the mean rate of `times`."""
    scaled_to: tuple[int, int] | None = None
    """The width and height of the frames, if the task's pixel budget makes them smaller than the file's."""
    decoder: Literal["pyav", "decord"] = "pyav"
    subtitles: Literal["before", "between", "missing"] | None = None
    """Set if the task chose subtitles by these frames, so a model must pass on exactly these.

    The subtitles are ordinary texts of the message. With "between", this part is one stretch of the video's frames.
    """
    subtitles_hash: str | None = None
    """A digest of all the video's subtitles, shown or not. It is saved for rankings, and is no part of a request."""

    def load(self) -> "NDArray[np.uint8]":
        """The sampled frames, upright, as an array of (frame, row, column, RGB)."""
        from harness.media.frames import load_frames

        return load_frames(self.path, self.indices, self.scaled_to, self.decoder)


Part = Text | Image | Video
Role = Literal["system", "user", "assistant"]
Content: TypeAlias = "Part | str | PIL.Image.Image | NDArray[np.uint8]"


@dataclass(frozen=True, init=False)
class Message:
    """One message of a conversation, as in `Message("user", [picture, "Which way?"])`.

    Give it one part or several. A str becomes a `Text`. A Pillow image becomes an `Image`, whose file is in the cache.
    So does a NumPy array of uint8, with the shape (height, width) or (height, width, channels).
    """

    role: Role
    parts: tuple[Part, ...]

    def __init__(self, role: Role, parts: "Content | Iterable[Content]") -> None:
        # An array is one picture. A mapping or a set is left for `as_part` to refuse.
        is_one = isinstance(parts, str | bytes | Mapping | AbstractSet) or hasattr(parts, "__array__")
        several = parts if isinstance(parts, Iterable) and not is_one else [parts]
        object.__setattr__(self, "role", role)
        object.__setattr__(self, "parts", tuple(map(as_part, several)))


@dataclass(frozen=True)
class Continuations:
    """The texts whose log-likelihoods a request asks for. Each is scored by itself, as what follows the messages."""

    texts: tuple[str, ...]
    delimiter: str = ""
    """The start of each text that only separates it from the prompt. After a chat template, it is left out."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that a model gets for one reply. It never holds the answer or any other hidden state."""

    messages: tuple[Message, ...]
    generation_kwargs: Mapping[str, Any]
    """Always has `max_gen_toks` (None for no cap), `until` and `do_sample`. The rest is the model's to interpret.

    `before_stop` applies `until` and, where a task has them, `stop_after` and `thinking_tags`.
    """
    seed: int
    """The sampling seed. It depends on `--seed` and the request's place in its episode, not on the order of calls."""
    cache_marks: tuple[int, ...] = field(default=(), compare=False)
    """The lengths of the prefixes that other requests share, in parts from the start of the first message.

    They are a hint for prompt caching, and must not change the reply.
    """
    continuations: Continuations | None = None
    """If set, generate nothing, and answer with `Reply.from_loglikelihoods`. See `Model.gives_loglikelihoods`."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """The tokens that one reply used, and their cost."""

    input_tokens: int
    output_tokens: int
    """These include the thinking."""
    cost: float | None = None
    """In US dollars, if the model has a price."""
    cache_read_tokens: int = 0
    """Those of `input_tokens` that the provider read from its prompt cache."""
    cache_write_tokens: int = 0
    """Those of `input_tokens` that the provider wrote to its prompt cache."""


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A record of how a video reached the model."""

    mode: Literal["frames", "native"]
    """As frames with their times, or as a file that the provider samples."""
    fps: float | None
    """None if the provider chooses, and doesn't say."""
    times: tuple[float, ...] | None = None
    """The frames that were really sent, after any thinning."""


@dataclass(frozen=True)
class Reply:
    """A model's response to a request or, if `error` is set, the reason that there is none."""

    text: str = ""
    reasoning: str = ""
    """Thinking that the model returned apart from `text`."""
    finish_reason: Literal["stop", "length"] = "stop"
    usage: Usage | None = None
    error: str | None = None
    videos: tuple[Delivery, ...] = ()
    """One for each video of the request."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON for the samples file, such as the provider's own finish reason."""
    refused: bool = False
    """The request was turned down for its content or its length, and would be again. `error` says why.

    `--on_refusal` decides whether its sample fails or counts as wrong.
    """
    thinking_tags: TagPairs = field(default_factory=list)
    """Tags that mark thinking in `text`, besides the usual ones. A run copies them from the request."""

    def __post_init__(self) -> None:
        if not (isinstance(self.text, str) and isinstance(self.error, str | None)):
            raise TypeError("A Reply's text is a str, and its error a str or None.")
        if self.finish_reason not in ("stop", "length"):  # Any other word for a cut reply would get it scored.
            raise ValueError(f"A Reply's finish_reason is 'stop' or 'length', not {self.finish_reason!r}.")
        if self.refused and self.error is None:
            raise ValueError("A refused Reply needs an error that says why.")

    @classmethod
    def from_loglikelihoods(cls, scores: Iterable[tuple[float, bool]], usage: Usage | None = None) -> Self:
        """The reply to `Request.continuations`. For each text, give lm-eval's pair `(log-likelihood, is_greedy)`."""
        return cls(json.dumps([[float(value), bool(is_greedy)] for value, is_greedy in scores]), usage=usage)

    @property
    def truncated(self) -> bool:
        """Whether the reply was cut off at the token limit."""
        return self.finish_reason == "length"

    @property
    def answer(self) -> str:
        """The text without its thinking."""
        return without_thinking(self.text, self.thinking_tags)


def as_part(content: object) -> Part:
    """The message part for a text or a picture. Raises `TypeError` or `ValueError` for anything else."""
    if isinstance(content, Part):
        return content
    if isinstance(content, str):
        return Text(content)
    import numpy as np
    import PIL.Image

    from harness.media.image import image_file
    from harness.utils.hashing import file_digest

    if not isinstance(content, PIL.Image.Image | np.ndarray):
        kinds = "a str, a Pillow image, a NumPy array, or a Text, Image or Video of harness.api"
        hint = " Open a file with PIL.Image.open." if isinstance(content, os.PathLike | bytes) else ""
        raise TypeError(f"A part of a message is {kinds}, not {type(content).__name__}.{hint}")
    path = image_file(content)
    return Image(path=path, sha256=file_digest(path))


def open_image(path: Path) -> Image:
    """The message part for an image file. Raises `SampleError` unless the file decodes."""
    from harness.media.image import verify_image

    return Image(path=path, sha256=verify_image(path))


def open_video(path: Path, sampling: "Sampling", start: float | None = None, end: float | None = None) -> Video:
    """The message part for a video file, with the frames that `sampling` chooses. A bad file raises `SampleError`.

    With `start` or `end`, in seconds, the part's file is a copy of that window, so that no model can be sent more.
    """
    from harness.media.frame_folder import folder_video
    from harness.media.video import sample_video

    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        path = folder_video(path, sampling.folder_fps)
    sampled = sample_video(path, sampling, start, end)
    return Video(
        path=sampled.path,
        sha256=sampled.timeline.sha256,
        indices=sampled.indices,
        times=sampled.times,
        duration=sampled.timeline.duration,
        fps=sampling.rate(sampled.timeline.times),
        scaled_to=sampled.scaled_to,
        decoder=sampling.decoder,
    )


def answer_bounds(text: str, thinking_tags: TagPairs = ()) -> tuple[int, int]:
    """The start and end of the answer: after the last thinking or, if nothing is there, before the first.

    A tag may lack its partner: chat templates often supply the opening tag, and a cut reply has no closing one.
    """
    pairs = (*(_TAGS_IN_EACH_CASE if _ANY_TAG.search(text) else ()), *thinking_tags)
    start = max((text.rindex(closing) + len(closing) for _, closing in pairs if closing in text), default=0)
    if start and _ONLY_CLOSING_MARKS.fullmatch(text, start):
        first = min(
            (text.index(tag), is_closing) for pair in pairs for is_closing, tag in enumerate(pair) if tag in text
        )
        return (start, start) if first[1] else (0, first[0])
    start = len(text) - len(text[start:].lstrip()) if start else 0
    return start, min((end for opening, _ in pairs if (end := text.find(opening, start)) >= 0), default=len(text))


def without_thinking(text: str, thinking_tags: TagPairs = ()) -> str:
    """The answer within `text`. `thinking_tags` count as well as `THINKING_TAGS`."""
    start, end = answer_bounds(text, thinking_tags)
    return text[start:end]


def before_stop(
    text: str, until: Sequence[str], stop_after: str | None = None, thinking_tags: TagPairs = ()
) -> str | None:
    """`text` up to the first stop in its answer, or None if there is none. Stops inside thinking don't count.

    A string of `until` is left out, and a match of the regular expression `stop_after` is kept.
    """
    start, end = answer_bounds(text, thinking_tags)
    answer = text[start:end]
    if not answer.strip() and end < len(text):  # A line break before the thinking ends nothing.
        return None
    ends = [answer.index(stop) for stop in until if stop in answer]
    if stop_after and (match := re.search(stop_after, answer)):
        ends.append(match.end())
    return text[: start + min(ends)] if ends else None


def opens_thinking(prompt: str, thinking_tags: TagPairs = ()) -> str:
    """The opening tag of thinking with which a chat template ended `prompt`, or "" if there is none."""
    ending = prompt.rstrip().removesuffix("<|message|>")
    return next((tag for tag, _ in (*_TAGS_IN_EACH_CASE, *thinking_tags) if ending.endswith(tag)), "")


def with_thinking_tags(reply: Reply, request: Request) -> Reply:
    """The reply, to be read with the thinking tags that its request adds."""
    tags = request.generation_kwargs.get("thinking_tags")
    return replace(reply, thinking_tags=tags) if tags else reply


def may_be_cut_in_thinking(saved: Reply, request: Request) -> bool:
    """Whether a stop rule may have ended a saved reply inside thinking whose tags were added only later."""
    settings, known = request.generation_kwargs, [*map(tuple, (*THINKING_TAGS, *saved.thinking_tags))]
    added = [pair for pair in settings.get("thinking_tags", ()) if tuple(pair) not in known]
    could_stop = (settings.get("until") or settings.get("stop_after")) and not saved.truncated and saved.error is None
    return bool(added and could_stop) and not any(closing in saved.text for _, closing in added)
