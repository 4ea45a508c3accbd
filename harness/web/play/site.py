"""The site on which people play: a secret link for each seat, and the routes behind it."""

import asyncio
import secrets
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from pydantic import StrictInt, StringConstraints, ValidationError
from tqdm import tqdm

from harness.api.registry import SCREENS
from harness.config.run import RunConfig
from harness.media.cache import cache_path, cached
from harness.utils.errors import UsageError
from harness.utils.files import atomic_path, json_bytes, user_path
from harness.web.page import Page, load_extensions
from harness.web.play.screen import FreePlay, Screen
from harness.web.play.seating import Seat
from harness.web.play.session import Session, StaleTurnError
from harness.web.server import Server, make_app

_PAGE_FILES = Path(__file__).with_name("page")
_CACHE_FOLDER = "links"
_USUAL_PORT = 8710
_LONGEST_ANSWER = 20_000
_LONG_POLL_SECONDS = 20
_SECONDS_BETWEEN_CHECKS = 0.02
_SECONDS_TO_SAY_GOODBYE = 3
_NO_STORE = {"Cache-Control": "no-store"}


class Site:
    """The server of `harness play` and the session behind each of its links, for the length of a `with` block."""

    def __init__(
        self, settings: RunConfig, stop: Callable[[], None], take_partner: Callable[[], None] = lambda: None
    ) -> None:
        """`stop` and `take_partner` are what the buttons for them do."""
        self.sessions: dict[Seat, Session] = {}
        self._links = _Links(settings)
        self._by_token: dict[str, Session] = {}
        # All of them, since a page that stays open may next be served another run's tasks.
        self._screens = load_extensions(SCREENS, Screen)
        self._app = _make_play_app(Page(_PAGE_FILES, self._screens, "screen"), self._by_token, stop)
        self._app.state.take_partner = take_partner
        self.server = Server(self._app, settings.host, settings.port, usual_port=self._links.last_port())

    def add_session(self, seat: Seat, title: str, free_play_screen: type[Screen] | None) -> Session:
        """Open a session for a seat, and print its link. The link appears nowhere else."""
        token = self._links.token(seat)
        self.sessions[seat] = self._by_token[token] = Session(title, free_play_screen)
        self._links.save_port(self.server.port)
        tqdm.write(f"{title}: {self.server.url}/seat/{token}")
        sys.stdout.flush()
        return self.sessions[seat]

    def add_free_play(self) -> None:
        """Open a session with no tasks, for the first registered screen that has free play."""
        screen = next((screen for screen in self._screens.values() if screen.free_play), None)
        if screen is None:
            raise UsageError("No installed benchmark has free play. Add --tasks.")
        self.add_session(Seat(""), "Free play", screen)

    def __enter__(self) -> Self:
        self.server.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        # Open pages get a moment to learn how the run ended.
        deadline = time.monotonic() + _SECONDS_TO_SAY_GOODBYE
        with suppress(KeyboardInterrupt):
            while any(session.is_behind for session in self.sessions.values()) and time.monotonic() < deadline:
                time.sleep(_SECONDS_BETWEEN_CHECKS)
        self._app.state.is_closing = True
        self.server.__exit__()
        for session in self.sessions.values():
            if session.free_play:
                session.free_play.close()


class _Links:
    """The tokens and the port that make links outlast a restart. They are in the cache, since results get shared.

    A token has 128 random bits, and only its user can read the file.
    """

    def __init__(self, settings: RunConfig) -> None:
        # The runs that one user saves in one folder under one name share their links.
        self._scope = [str(Path.home()), str(user_path(settings.output_path or "").resolve()), settings.model_name]
        self._port_file = cache_path(_CACHE_FOLDER, self._scope, ".port")

    def token(self, seat: Seat) -> str:
        return cached(_CACHE_FOLDER, [*self._scope, *seat], ".token", _write_token).read_text()

    def last_port(self) -> int:
        try:
            return int(self._port_file.read_text())
        except (OSError, ValueError):
            return _USUAL_PORT

    def save_port(self, port: int) -> None:
        with atomic_path(self._port_file) as scratch:
            scratch.write_text(str(port))


def _write_token(path: Path) -> None:
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(secrets.token_hex(16))


def _make_play_app(page: Page, sessions: Mapping[str, Session], stop: Callable[[], None]) -> FastAPI:
    """`sessions` are by token. Everything but scripts and styles is behind a token."""
    app = make_app(page.folder, page.extension_files)
    app.state.page, app.state.sessions, app.state.stop, app.state.is_closing = page, sessions, stop, False
    app.include_router(_routes)
    app.add_api_route("/", lambda: PlainTextResponse("Open the whole link that `harness play` printed for you."))
    app.add_exception_handler(StaleTurnError, lambda *_: JSONResponse({"detail": "That turn is over."}, 409))
    refusal = {"detail": f"That isn't what the page sends. An answer may have up to {_LONGEST_ANSWER:,} characters."}
    for error in (RequestValidationError, ValidationError):
        app.add_exception_handler(error, lambda *_: JSONResponse(refusal, 422))
    return app


async def _session(request: Request, token: str) -> Session:
    sessions: Mapping[str, Session] = request.app.state.sessions
    for known, session in list(sessions.items()):
        if secrets.compare_digest(known.encode(), token.encode(errors="replace")):
            return session
    raise HTTPException(404, "This link is not one of this run's. Use the link that `harness play` printed.")


_Session = Annotated[Session, Depends(_session)]


async def _free_play(session: _Session) -> FreePlay:
    if session.free_play is None:
        raise HTTPException(404, "This run's tasks have no free play. For that, start `harness play` without --tasks.")
    return session.free_play


_FreePlay = Annotated[FreePlay, Depends(_free_play)]
_Move = Annotated[
    StrictInt | Annotated[str, StringConstraints(max_length=_LONGEST_ANSWER)] | list[str], Body(embed=True)
]
_routes = APIRouter(prefix="/seat/{token}", dependencies=[Depends(_session)])


@_routes.get("")
def _page(request: Request) -> Response:
    return HTMLResponse(request.app.state.page.html(root="/"))


@_routes.get("/state")
async def _state(request: Request, session: _Session, after: str = "") -> Response:
    """A long poll: it answers when the state's version differs from `after`, or with null after a while."""
    deadline = time.monotonic() + _LONG_POLL_SECONDS
    while session.version == after:
        if time.monotonic() > deadline or request.app.state.is_closing:
            return _json(None)
        await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
    was_opened = session.is_opened
    state = await run_in_threadpool(session.state)
    for other in [] if was_opened else list(request.app.state.sessions.values()):
        if other is not session:
            await run_in_threadpool(other.refresh)
    return _json(state)


@_routes.post("/turns/{turn}/move")
def _move(session: _Session, turn: str, move: _Move) -> None:
    session.move(turn, move)


@_routes.post("/turns/{turn}/videos/{video}/start")
def _start_video(session: _Session, turn: str, video: int) -> Response:
    return _json(session.watch(turn, video))


@_routes.post("/turns/{turn}/videos/{video}/end")
def _end_video(session: _Session, turn: str, video: int) -> None:
    session.note_seen_through(turn, video)


@_routes.post("/stop")
def _stop(request: Request) -> None:
    request.app.state.stop()


@_routes.post("/partner")
def _take_partner(request: Request, session: _Session) -> None:
    if not session.may_take_partner:
        raise UsageError("A built-in partner can only take a seat whose link nobody has opened.")
    request.app.state.take_partner()


@_routes.post("/free")
def _start_round(free_play: _FreePlay, settings: dict[str, object]) -> Response:
    return _json(free_play.start(settings))


@_routes.get("/free/{round_id}")
def _round_progress(free_play: _FreePlay, round_id: str) -> Response:
    return _json(free_play.progress(round_id))


@_routes.get("/free/{round_id}/file")
def _round_file(free_play: _FreePlay, round_id: str) -> Response:
    return FileResponse(free_play.file(round_id), headers=_NO_STORE)


@_routes.post("/free/{round_id}/move")
def _round_move(free_play: _FreePlay, round_id: str, move: Annotated[StrictInt, Body(embed=True)]) -> Response:
    return _json(free_play.move(round_id, move))


def _json(content: object) -> Response:
    return Response(json_bytes(content), media_type="application/json", headers=_NO_STORE)
