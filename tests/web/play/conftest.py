import re
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from http.client import HTTPException
from importlib import import_module
from threading import Thread

import pytest

from harness.cli.parser import parse_command
from harness.sources import puzzles
from harness.spec import catalog
from tests.web.play.kit import Seat

# These tests start many runs, and change no task file between them.
READ_ONCE = {
    "harness.spec.catalog.load_with_includes": cache(catalog.load_with_includes),
    "harness.sources.puzzles._read_folder": cache(puzzles._read_folder),
}


class Playing:
    """A command on a thread of this process, and a `Seat` for each link that it prints."""

    def __init__(self, arguments, links, capsys):
        flags = parse_command([str(each) for each in arguments])
        command = import_module(f"harness.cli.{flags.pop('command')}").command
        self.status, self.out, self._capsys = Future(), "", capsys
        capsys.readouterr()
        Thread(target=self._run, args=(command, flags), daemon=True).start()
        while len(found := re.findall(r"(.+): (http://\S+)\n", self.out)) < links:
            assert not self.status.done(), self.status.result()
            time.sleep(0.02)
            self.out += capsys.readouterr().out
        self.seats = {name: Seat(link) for name, link in found}
        self.seat = self.seats[found[0][0]]

    def end(self):
        """The exit status. The server stays until every seat has looked at how things ended."""
        deadline = time.monotonic() + 120
        while wait([self.status], timeout=0.05).not_done and time.monotonic() < deadline:
            for seat in self.seats.values():
                with suppress(OSError, HTTPException):
                    seat.call("state")
        return self.status.result(0)

    def _run(self, command, flags):
        try:
            self.status.set_result(command(flags))
        except BaseException as error:  # noqa: BLE001 (raised again in the test)
            self.status.set_exception(error)


@pytest.fixture
def play(workdir, capsys, monkeypatch):
    """`play(*flags)` starts `harness play` as ada, on a free port."""
    monkeypatch.setattr("harness.web.play.links._USUAL_PORT", 0)
    monkeypatch.setattr("harness.web.play.site._SECONDS_TO_SAY_GOODBYE", 60)
    monkeypatch.setattr("harness.run.evaluate.plots", lambda _: ())
    for name, reader in READ_ONCE.items():
        monkeypatch.setattr(name, reader)
    started = []

    def start(*flags, links=1, command=("play", "--participant", "ada")):
        started.append(Playing([*command, *flags], links, capsys))
        return started[-1]

    yield start
    for each in started:
        if not each.status.done():
            with suppress(OSError):
                each.seat.stop()
            each.end()
