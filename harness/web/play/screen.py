"""The base class of screens, which show a turn to a person and turn their move into a reply."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import ClassVar, Literal, TypedDict

import PIL.Image

from harness.api.environment import Turn
from harness.api.messages import Image, Part, Text, Video
from harness.api.registry import SCREENS
from harness.task.episode import Episode
from harness.task.question import QuestionEnvironment
from harness.task.task import Task
from harness.utils.errors import UsageError
from harness.web.page import Extension, data_url, load_extension
from harness.web.play.seating import Seating

Move = int | str | list[str]
"""What a page sends to play a turn: the number of a choice, a typed answer, or a sequence of actions."""


class TextContent(TypedDict):
    """A text, as the page gets it."""

    type: Literal["text"]
    text: str


class ImageContent(TypedDict):
    """A picture, as the page gets it. Its URL holds the pixels, and no file name or metadata that could be a hint."""

    type: Literal["image"]
    url: str


class VideoContent(TypedDict):
    """A video, as the page gets it. The page asks for its frames by `number`, so that each viewing is recorded."""

    type: Literal["video"]
    number: int
    frames: int
    seconds: float


class MessageContent(TypedDict):
    """A message, as the page gets it."""

    role: str
    parts: list[TextContent | ImageContent | VideoContent]


class TurnContent(TypedDict):
    """A turn, as the page gets it. A screen may add keys for its own script."""

    kind: str
    messages: list[MessageContent]
    choices: Sequence[str]


class Ending(TypedDict):
    """What a person is told after an episode. A screen adds keys for its own script."""

    kind: str


class FreePlay(ABC):
    """The base class of unscored rounds, which a person sets up on the page. Each link has an instance of its own.

    Its methods answer the routes under /seat/TOKEN/free. They return JSON, and raise `UsageError` to refuse.
    """

    @abstractmethod
    def start(self, settings: Mapping[str, object]) -> Mapping[str, object]:
        """Start to make a round, and return its `progress`. May raise pydantic's `ValidationError`."""

    @abstractmethod
    def progress(self, round_id: str) -> Mapping[str, object]:
        """How far the making of a round has come."""

    @abstractmethod
    def file(self, round_id: str) -> Path:
        """The file that was made for a round."""

    @abstractmethod
    def move(self, round_id: str, move: int) -> Mapping[str, object]:
        """The outcome of a choice."""

    @abstractmethod
    def close(self) -> None:
        """Delete the files of its rounds."""


class Screen(Extension):
    """The base class of screens. It shows any turn: the messages, with buttons for the choices or a box to type in.

    Register a subclass in `harness.screens`, under the name of the environment type that it shows or, for question
    tasks, the doc_source type. To draw it differently, give it a `kind` and an `assets` folder. The page then loads
    `screen.js` and `screen.css` from that folder: see `page/screens.js`.
    """

    kind: ClassVar[str] = "question"
    """The name under which its script calls `register`."""
    shows_videos_once: ClassVar[bool] = False
    """Whether a video that has been watched to its end can't be watched again."""
    identifying_keys: ClassVar[Sequence[str]] = ()
    """The keys that identify a document across tasks. Its ending is held back if a later task has the same values."""
    has_balanced_answers: ClassVar[bool] = False
    """Whether some answers of a set tell the others. If so, endings wait for the run's last episode of this kind."""
    seating: ClassVar[type[Seating]] = Seating
    """Decides which person answers each turn."""
    free_play: ClassVar[type[FreePlay] | None] = None
    """Unscored rounds, offered beside its tasks."""

    def __init__(self, episode: Episode, turn: Turn) -> None:
        self.episode = episode
        self.turn = turn
        self.videos = [part for part in self._parts if isinstance(part, Video)]
        self.frames = [frame_urls(video) for video in self.videos]
        """For each video, the URL of each frame."""

    @classmethod
    def suits(cls, task: Task) -> bool:
        """Whether it can show this task, which is of its registered type. If not, the general screen does."""
        return True

    @classmethod
    def shuffles(cls, task: Task) -> bool:
        """Whether to play the task in random order. In a balanced set, the last answers could tell the next."""
        return False

    def content(self) -> TurnContent:
        """The JSON that the page draws. It must hold nothing that a model in this seat would not be told."""
        video_numbers = count()

        def describe(part: Part) -> Sequence[TextContent | ImageContent | VideoContent]:
            if isinstance(part, Text):
                return [TextContent(type="text", text=part.text)]
            if isinstance(part, Image):
                return [ImageContent(type="image", url=image_url(part))]
            if len(frames := self.frames[number := next(video_numbers)]) == 1 or part.subtitles == "between":
                return [ImageContent(type="image", url=frame) for frame in frames]
            return [VideoContent(type="video", number=number, frames=len(frames), seconds=part.duration)]

        return {
            "kind": self.kind,
            "messages": [
                {"role": message.role, "parts": [shown for part in message.parts for shown in describe(part)]}
                for message in self.turn.messages
            ],
            "choices": self.choices(),
        }

    def choices(self) -> Sequence[str]:
        """The labels of the buttons. A question's options count only if its text lists them, as a model needs too."""
        if not isinstance(environment := self.episode.environment, QuestionEnvironment):
            return self.turn.actions
        options = environment.options(self.turn)
        text = "".join(part.text for part in self._parts if isinstance(part, Text)).casefold()
        return options if all(option.casefold() in text for option in options) else ()

    def reply_for(self, move: Move) -> str:
        """The text with which a model would make `move`. Raises `UsageError` for a move that isn't offered."""
        environment = self.episode.environment
        if choices := self.choices():
            if not (isinstance(move, int) and 0 <= move < len(choices)):
                raise UsageError(f"Choose by a number from 0 to {len(choices) - 1}.")
            if isinstance(environment, QuestionEnvironment):
                return environment.say_option(self.turn, move)
            return choices[move]
        if not (isinstance(move, str) and move.strip()):
            raise UsageError("Type an answer.")
        return environment.say(self.turn, [move.strip()]) if isinstance(environment, QuestionEnvironment) else move

    @classmethod
    def waiting_turn(cls, episode: Episode, seat: str) -> Turn | None:
        """What a seat sees while another moves, as a turn with no actions. By default, its last turn stays up."""
        return None

    @classmethod
    def ending(cls, episode: Episode, seat: str) -> Ending | None:
        """What a seat is told after the episode. By default nothing, since later questions may share an answer."""
        return None

    @property
    def _parts(self) -> list[Part]:
        return [part for message in self.turn.messages for part in message.parts]


def screen_for(task: Task) -> type[Screen]:
    """The screen that is registered for the task's environment or source, or else the general one."""
    settings = task.config.environment or task.config.doc_source
    if settings is None or settings["type"] not in SCREENS.names():
        return Screen
    screen = load_extension(SCREENS, settings["type"], Screen)
    return screen if screen.suits(task) else Screen


def image_url(image: Image) -> str:
    """A picture as a data URL."""
    return _encode(image.load(), "png", compress_level=2)


def frame_urls(video: Video) -> list[str]:
    """The frames that the task sampled from a video, in its order, as data URLs."""
    return [_encode(PIL.Image.fromarray(pixels), "jpeg", quality=92, subsampling=0) for pixels in video.load()]


def _encode(image: PIL.Image.Image, image_format: str, **options: int) -> str:
    image.info.clear()
    image.save(file := io.BytesIO(), image_format, **options)
    return data_url(file.getvalue(), f"image/{image_format}")
