"""A player without a browser, who keeps all that the server sends."""

import base64
import http.client
import io
import json
from urllib.parse import urlsplit

import PIL.Image

from tests.web.patience import PATIENCE

KUHN = "vs_kuhn_poker_decision"
AGAINST_BOB = ("--set", "environment.seats=[model, {model: human, model_args: {participant: bob}}]")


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
        status, film = self.call(f"{path}/start", {})
        if to_the_end:
            self.call(f"{path}/end", {})
        return film if status == 200 else None

    def stop(self):
        self.call("stop", {})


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
