"""The state behind one person's link: the turn that waits for them, and how the run stands."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Literal, NotRequired, TypedDict

from harness.api.messages import Delivery, Reply
from harness.utils.errors import UsageError
from harness.utils.hashing import digest
from harness.web.play.endings import TaskEnding
from harness.web.play.screen import Move, Screen, TurnContent

Status = Literal["preparing", "playing", "finished", "stopped", "restarting"]


class VideoState(TypedDict):
    """Whether a video of a turn may be watched, and its last frame if it has been started."""

    may_watch: bool
    plays_once: bool
    last_frame: str | None


class VideoFrames(TypedDict):
    """The frames of a video as data URLs, and their times in seconds."""

    frames: list[str]
    times: Sequence[float]


class TurnState(TurnContent):
    """A waiting turn, as the page gets it."""

    id: str
    videos: list[VideoState]
    is_single_turn: bool
    """If so, a second click is a slip, and never the next move."""


class EndingState(TaskEnding):
    """An ending, as the page gets it. The page remembers the `id` of the last one that was read."""

    id: str


class PartnerOffer(TypedDict):
    """How to play with a built-in partner: by a flag or, if it suits every task of the run, by a button."""

    flag: str
    has_button: bool


class WaitingState(TypedDict):
    """Whom a seat waits for, and what it sees meanwhile."""

    id: str
    awaited: list[str]
    absent: list[str]
    """Those of them who have not opened their links."""
    view: TurnContent | None
    partner: PartnerOffer | None


@dataclass(frozen=True)
class Waiting:
    """A seat's wait for others. `awaited` has the session of each by name, or None for a model."""

    awaited: "Mapping[str, Session | None]"
    view: TurnContent | None
    partner: PartnerOffer | None

    def state(self) -> WaitingState:
        """The wait as the page gets it. A partner who has arrived can't be replaced."""
        absent = [name for name, session in self.awaited.items() if session and not session.is_opened]
        partner = self.partner if absent else None
        return {
            "id": digest(self.view),
            "awaited": list(self.awaited),
            "absent": absent,
            "view": self.view,
            "partner": partner,
        }


class TaskScore(TypedDict):
    """A task's first score, as the results file holds it."""

    task: str
    metric: str
    score: float | None
    chance: float | None
    marks: list[str]
    """The reasons to take it with care."""


class RunProgress(TypedDict):
    """How the run stands. `finished` and `total` count episodes. Free play alone has only a status."""

    status: Status
    task: NotRequired[str | None]
    finished: NotRequired[int]
    total: NotRequired[int]
    scores: NotRequired[list[TaskScore]]
    scored_player: NotRequired[str | None]
    """Whose scores they are, or None if they are this person's. Both keys come when the run is finished."""


class FreePlayOffer(TypedDict):
    """Whether a link has free play, and the `kind` of the screen that draws it."""

    has_free_play: bool
    free_play_kind: NotRequired[str]


class CurrentWait(TypedDict, total=False):
    """The key that the state has only while the seat waits for another."""

    waiting: WaitingState


class SessionState(RunProgress, FreePlayOffer, CurrentWait):
    """All that the page shows."""

    title: str
    version: str
    turn: TurnState | None
    ending: EndingState | None


class StaleTurnError(Exception):
    """The turn has been played, from this tab or another."""


@dataclass(kw_only=True, eq=False)
class PendingTurn:
    """A turn that waits for a person's move."""

    id: str
    """The same after a restart. A move names it, and so can't land on another turn."""
    screen: Screen
    content: TurnContent
    viewings: list[int]
    """How often each video has been started."""
    seen_through: list[bool]
    """Whether each video has been watched to its end."""
    save_viewings: Callable[[Reply], None]
    save_reply: Callable[[Reply], None]
    """Both return once the journal has it."""
    reply: Reply | None = None
    is_settled: Event = field(default_factory=Event)
    """Set when the turn is answered, or the run is stopped."""

    def state(self) -> TurnState:
        """The turn as the page gets it."""
        videos = [
            VideoState(
                may_watch=self._may_watch(number),
                plays_once=self.screen.shows_videos_once,
                last_frame=frames[-1] if self.viewings[number] else None,
            )
            for number, frames in enumerate(self.screen.frames)
        ]
        return {
            **self.content,
            "id": self.id,
            "videos": videos,
            "is_single_turn": self.screen.episode.task.is_single_turn,
        }

    def watch(self, number: int) -> VideoFrames:
        """Record a viewing of a video, and only then return its frames."""
        self._check_video(number)
        if not self._may_watch(number):
            raise UsageError("This video is shown once, and you have seen it.")
        self.viewings[number] += 1
        self._save_viewings()
        return {"frames": self.screen.frames[number], "times": self.screen.videos[number].times}

    def note_seen_through(self, number: int) -> None:
        """Record that a video has been watched to its end."""
        self._check_video(number)
        if self.viewings[number] and not self.seen_through[number]:
            self.seen_through[number] = True
            self._save_viewings()

    def answer(self, move: Move) -> None:
        """Save `move` as the reply. Raises `UsageError` if it isn't allowed."""
        screen = self.screen
        if any(len(frames) > 1 and not count for frames, count in zip(screen.frames, self.viewings, strict=True)):
            raise UsageError("Watch the video first.")
        reply = Reply(
            screen.reply_for(move),
            videos=tuple(Delivery(mode="frames", fps=video.fps, times=video.times) for video in screen.videos),
            details={"viewings": self.viewings} if any(self.viewings) else {},
        )
        self.save_reply(reply)
        self.reply = reply
        self.is_settled.set()

    def _may_watch(self, number: int) -> bool:
        """A viewing that a reload cut short may be started again."""
        return not (self.screen.shows_videos_once and self.seen_through[number])

    def _check_video(self, number: int) -> None:
        if not 0 <= number < len(self.viewings):
            raise UsageError(f"This turn has no video {number}.")

    def _save_viewings(self) -> None:
        self.save_viewings(Reply(details={"viewings": self.viewings, "seen_through": self.seen_through}))


class Session:
    """The state behind one link. The run's threads and the server's share it."""

    def __init__(self, title: str, free_play_screen: type[Screen] | None) -> None:
        """`free_play_screen` is the screen whose free play the link offers, if any."""
        self.free_play = free_play_screen.free_play() if free_play_screen and free_play_screen.free_play else None
        self.version = secrets.token_hex(8)
        """Changes with the state. It is random, because a counter would repeat itself after a restart."""
        self.title = title
        self._offer: FreePlayOffer = {"has_free_play": self.free_play is not None}
        if free_play_screen:
            self._offer["free_play_kind"] = free_play_screen.kind
        self._version_sent: str | None = None
        self._progress: RunProgress = {"status": "preparing"}
        self._ending: EndingState | None = None
        self._waiting: Waiting | None = None
        self._turns: list[PendingTurn] = []
        self._is_closed = False
        self._lock = Lock()

    @property
    def is_behind(self) -> bool:
        """Whether a page has been here, and hasn't fetched the newest state."""
        return self._version_sent not in (None, self.version)

    @property
    def is_opened(self) -> bool:
        """Whether a page has been here."""
        return self._version_sent is not None

    @property
    def may_take_partner(self) -> bool:
        """Whether the page has a button for a built-in partner."""
        offer = self._waiting and self._waiting.state()["partner"]
        return bool(offer and offer["has_button"])

    def state(self) -> SessionState:
        """The state to send to the page."""
        with self._lock:
            self._version_sent = self.version
            wait: CurrentWait = {"waiting": self._waiting.state()} if self._waiting else {}
            return {
                **wait,
                **self._progress,
                **self._offer,
                "title": self.title,
                "version": self.version,
                "turn": self._turns[0].state() if self._turns else None,
                "ending": self._ending,
            }

    def refresh(self) -> None:
        """Send the page its state again, since another session has changed."""
        with self._changing():
            pass

    def show_waiting(self, waiting: Waiting | None) -> None:
        """Show whom the seat waits for, until that or the run's progress changes."""
        with self._changing():
            self._waiting = waiting

    def show_progress(self, progress: RunProgress) -> None:
        """Show how the run stands."""
        with self._changing():
            self._progress = progress
            if progress["status"] != "playing":
                self._waiting = None

    def show_ending(self, ending: TaskEnding) -> None:
        """Show an episode's ending, until the person moves or watches a video."""
        with self._changing():
            self._ending = {**ending, "id": secrets.token_hex(8)}

    def ask(self, turn: PendingTurn) -> None:
        """Show a turn, and wait until it is answered or the session is closed."""
        with self._changing():
            if self._is_closed:
                return
            self._turns.append(turn)
        turn.is_settled.wait()

    def close(self) -> None:
        """Leave every waiting turn unanswered, and take no more."""
        with self._changing():
            self._is_closed = True
            while self._turns:
                self._turns.pop().is_settled.set()

    def move(self, turn_id: str, move: Move) -> None:
        """Answer the current turn. This and the next two raise `StaleTurnError` if `turn_id` names another."""
        with self._changing():
            self._current(turn_id).answer(move)
            self._turns.pop(0)
            self._ending = None

    def watch(self, turn_id: str, video: int) -> VideoFrames:
        """Start a video of the current turn."""
        with self._changing():
            self._ending = None
            return self._current(turn_id).watch(video)

    def note_seen_through(self, turn_id: str, video: int) -> None:
        """Record that a video of the current turn has been watched to its end."""
        with self._changing():
            self._current(turn_id).note_seen_through(video)

    def _current(self, turn_id: str) -> PendingTurn:
        if not self._turns or self._turns[0].id != turn_id:
            raise StaleTurnError
        return self._turns[0]

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self.version = secrets.token_hex(8)
