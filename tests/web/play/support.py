"""A running `harness play`, and a player without a browser, who keeps all that the server sends."""

import base64
import http.client
import io
import json
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

import PIL.Image

from harness.cli.parser import parse_command
from tests.web.patience import PATIENCE


class Seat:
    def __init__(self, link):
        self.link = link
        self.heard = []

    def call(self, path, body=None, headers=None):
        """The status, and the content. With a body it is a POST."""
        parts = urlsplit(self.link)
        connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
        try:
            path = path if path.startswith("/") else f"{parts.path}/{path}"
            headers = {"Content-Type": "application/json", **(headers or {})}
            connection.request(
                "GET" if body is None else "POST", path, (body is not None and json.dumps(body)) or None, headers
            )
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        if response.headers.get_content_type() == "application/json":
            self.heard.append(content := json.loads(content))
        return response.status, content

    def until(self, *keys):
        """The first state in which one of `keys` is set."""
        state = self.call("state")[1]
        while not any(map(state.get, keys)):
            assert state["status"] not in ("finished", "stopped"), state
            state = self.call(f"state?after={state['version']}")[1] or state
        return state

    def turn(self):
        return self.until("turn")["turn"]

    def move(self, move, turn=None):
        return self.call(f"turns/{(turn or self.turn())['id']}/move", {"move": move})[0]

    def watch(self, to_the_end=True):
        path = f"turns/{self.turn()['id']}/videos/0"
        status, video = self.call(f"{path}/start", {})
        if to_the_end:
            self.call(f"{path}/end", {})
        return video if status == 200 else None

    def stop(self):
        self.call("stop", {})


class Playing:
    """A command on a thread of this process, and a `Seat` for each link that it prints."""

    def __init__(self, arguments, links, monkeypatch):
        name, flags = parse_command([str(argument) for argument in arguments])
        command = import_module(f"harness.cli.{name}").command
        self.status, printed = Future(), SimpleQueue()
        # capsys can lose what another thread writes while it is being read.
        monkeypatch.setattr("harness.web.play.site.tqdm", SimpleNamespace(write=printed.put))
        self.status.add_done_callback(lambda _: printed.put(None))
        Thread(target=self._run, args=(command, flags), daemon=True).start()
        self.seats = {}
        for _ in range(links):
            line = printed.get(timeout=PATIENCE)
            assert line, self.status.result()
            name, link = line.split(": ")
            self.seats[name] = Seat(link)
        self.seat = next(iter(self.seats.values()))

    def end(self):
        """The exit status. The server stays until every seat has looked at how things ended."""
        deadline = time.monotonic() + PATIENCE
        while wait([self.status], timeout=0.05).not_done and time.monotonic() < deadline:
            for seat in self.seats.values():
                with suppress(OSError, http.client.HTTPException):
                    seat.call("state")
        return self.status.result(0)

    def _run(self, command, flags):
        try:
            self.status.set_result(command(flags))
        except BaseException as error:  # noqa: BLE001 (raised again in the test)
            self.status.set_exception(error)


def decoded(url):
    return PIL.Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def parts_of(turn, kind):
    return [part for message in turn["messages"] for part in message["parts"] if part["type"] == kind]


def words_in(content):
    """All the text of some JSON, less its pictures and random names."""
    if isinstance(content, dict):
        return " ".join(f"{key} {words_in(value)}" for key, value in content.items() if key not in ("id", "version"))
    if isinstance(content, list):
        return " ".join(map(words_in, content))
    return "" if str(content).startswith("data:image/") else str(content)


def forgive(page, words):
    """Take the errors that a test has provoked out of a page's problems."""
    page.problems[:] = [problem for problem in page.problems if words not in problem]
