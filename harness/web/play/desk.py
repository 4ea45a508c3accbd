"""All that one link shows. The run's threads change it, and the server's read it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from harness.web.play.asking import Asking
from harness.web.play.free_play import FreePlay
from harness.web.play.screen import Json, Move


class StaleTurnError(Exception):
    """The turn has been played, from this tab or another."""


class Desk:
    def __init__(self, title: str, has_free_play: bool) -> None:
        self.free_play = FreePlay() if has_free_play else None
        self.version = secrets.token_hex(8)
        """Changes with the state. It is no count, which would start again after a restart."""
        self._version_sent: str | None = None
        self._facts: Json = {"title": title, "has_free_play": has_free_play, "status": "preparing", "ending": None}
        self._askings: list[Asking] = []
        self._is_closed = False
        self._lock = Lock()

    @property
    def is_behind(self) -> bool:
        """Whether a page has been here, and hasn't fetched the newest state."""
        return self._version_sent not in (None, self.version)

    def state(self) -> Json:
        with self._lock:
            self._version_sent = self.version
            return {
                **self._facts,
                "version": self.version,
                "turn": self._askings[0].describe() if self._askings else None,
            }

    def tell(self, **facts: Any) -> None:
        with self._changing():
            self._facts |= facts

    def ask(self, asking: Asking) -> None:
        """Returns once it is answered, or the desk is closed."""
        with self._changing():
            if self._is_closed:
                return
            self._askings.append(asking)
        asking.is_settled.wait()

    def close(self) -> None:
        with self._changing():
            self._is_closed = True
            while self._askings:
                self._askings.pop().is_settled.set()

    def move(self, turn: str, move: Move) -> None:
        with self._changing():
            self._current(turn).answer(move)
            self._askings.pop(0)
            self._facts["ending"] = None

    def watch(self, turn: str, video: int) -> Json:
        with self._changing():
            self._facts["ending"] = None
            return self._current(turn).watch(video)

    def note_seen_through(self, turn: str, video: int) -> None:
        with self._changing():
            self._current(turn).note_seen_through(video)

    def _current(self, turn: str) -> Asking:
        if not self._askings or self._askings[0].id != turn:
            raise StaleTurnError
        return self._askings[0]

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self.version = secrets.token_hex(8)
