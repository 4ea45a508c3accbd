"""A turn that waits for a person's move."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from harness.api.errors import UsageError
from harness.api.messages import Delivery, Reply
from harness.web.play.screen import Json, Move, Screen


@dataclass(kw_only=True, eq=False)
class Asking:
    id: str
    """The same after a restart. A move names it, and so can't land on another turn."""
    screen: Screen
    content: Json
    viewings: list[int]
    """How often each video has been started."""
    seen_through: list[bool]
    keep_viewings: Callable[[Json], None]
    keep_reply: Callable[[Reply], None]
    """Both return once it is in the journal."""
    reply: Reply | None = None
    is_settled: Event = field(default_factory=Event)

    def describe(self) -> Json:
        videos = [
            {"may_watch": self._may_watch(number), "last_frame": film[-1] if self.viewings[number] else None}
            for number, film in enumerate(self.screen.films)
        ]
        return {"id": self.id, **self.content, "videos": videos}

    def watch(self, number: int) -> Json:
        """The viewing is on record before a frame is sent."""
        self._check_video(number)
        if not self._may_watch(number):
            raise UsageError("This video is shown once, and you have seen it.")
        self.viewings[number] += 1
        self._keep_viewings()
        return {"frames": self.screen.films[number], "times": self.screen.videos[number].times}

    def note_seen_through(self, number: int) -> None:
        self._check_video(number)
        if self.viewings[number] and not self.seen_through[number]:
            self.seen_through[number] = True
            self._keep_viewings()

    def answer(self, move: Move) -> None:
        screen = self.screen
        if any(len(film) > 1 and not count for film, count in zip(screen.films, self.viewings, strict=True)):
            raise UsageError("Watch the video first.")
        reply = Reply(
            screen.word(move),
            videos=tuple(Delivery(mode="frames", fps=video.fps, times=video.times) for video in screen.videos),
            details={"viewings": self.viewings} if any(self.viewings) else {},
        )
        self.keep_reply(reply)
        self.reply = reply
        self.is_settled.set()

    def _may_watch(self, number: int) -> bool:
        """A viewing that a reload cut short may be started again."""
        return not (self.screen.shows_videos_once and self.seen_through[number])

    def _check_video(self, number: int) -> None:
        if not 0 <= number < len(self.viewings):
            raise UsageError(f"This turn has no video {number}.")

    def _keep_viewings(self) -> None:
        self.keep_viewings({"viewings": self.viewings, "seen_through": self.seen_through})
