"""The server, and the desk behind each link."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from tqdm import tqdm

from harness.run.settings import Settings
from harness.web.play.app import play_app
from harness.web.play.desk import Desk
from harness.web.play.links import Chair, Links
from harness.web.server import Server

_SECONDS_TO_SAY_GOODBYE = 3


class Site:
    def __init__(self, settings: Settings, stop: Callable[[], None]) -> None:
        """`stop` is what the button of that name does."""
        self.desks: dict[Chair, Desk] = {}
        self._links = Links(settings)
        self._by_token: dict[str, Desk] = {}
        self._app = play_app(self._by_token, stop)
        self.server = Server(self._app, settings["host"], settings["port"], usual_port=self._links.port)

    def add_desk(self, chair: Chair, title: str, has_free_play: bool) -> Desk:
        """Its link is printed, and appears nowhere else."""
        token = self._links.token(chair)
        self.desks[chair] = self._by_token[token] = Desk(title, has_free_play)
        self._links.keep_port(self.server.port)
        tqdm.write(f"{title}: {self.server.url}/seat/{token}")
        sys.stdout.flush()
        return self.desks[chair]

    def __enter__(self) -> Self:
        self.server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        """Open pages get a moment to learn how things ended."""
        deadline = time.monotonic() + _SECONDS_TO_SAY_GOODBYE
        with suppress(KeyboardInterrupt):
            while any(desk.is_behind for desk in self.desks.values()) and time.monotonic() < deadline:
                time.sleep(0.02)
        self._app.state.is_closing = True
        self.server.__exit__()
        for desk in self.desks.values():
            if desk.free_play:
                desk.free_play.close()
