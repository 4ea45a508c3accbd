"""Unscored rounds of the shell game, and batches of it as a zip."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Literal, TypedDict

from pydantic import TypeAdapter

from harness.config.run import RunConfig
from harness.run.render import MediaSet, write_zip
from harness.suites.vet.documents import plan_of
from harness.suites.vet.overlay import HiddenBall, HiddenFace, TableOutlines, hidden, table
from harness.task.task import build_tasks
from harness.utils.errors import HarnessError, UsageError
from harness.web.play.screen import FreePlay

_LARGEST_BATCH = 50
_LAST_EXPORT = "export"
"""The id by which a page that has just loaded asks for the newest batch."""

# The seed is random, so that nobody can export the answers of a set that they are being scored on.
_SEEDS = range(2**20, 2**32)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoundSettings:
    """What the page asks for: one round to play, or a batch of videos."""

    game: Literal["cup", "card"]
    objects: int
    swaps: int
    speed: float
    batch: int | None = None
    """How many videos to export. None for a round to play."""


class RoundProgress(TypedDict):
    """How many of a round's videos are made, with what the page needs to ask about the first."""

    id: str
    game: str
    made: int
    total: int
    is_ready: bool
    error: str | None
    choices: list[str]
    table: TableOutlines


class RoundOutcome(TypedDict):
    """The right answer of a round, and what to draw over its last frame."""

    chosen: int
    accepted: list[int]
    hidden: list[HiddenFace | HiddenBall]
    are_slots: bool


class Rendering:
    """The videos of one round or batch, which a thread renders."""

    def __init__(self, settings: RoundSettings, zip_path: Path) -> None:
        """Raises `UsageError` for settings that the shell game doesn't allow."""
        if settings.batch is not None and not 1 <= settings.batch <= _LARGEST_BATCH:
            raise UsageError(f"A batch has 1 to {_LARGEST_BATCH} videos. For more, use `harness render`.")
        count = settings.batch or 1
        source = {"objects": settings.objects, "swaps": settings.swaps, "speed": settings.speed, "count": count}
        changes = {f"doc_source.{key}": value for key, value in (source | {"seed": secrets.choice(_SEEDS)}).items()}
        config = RunConfig.check({"tasks": f"vet_{settings.game}", "set": changes})
        (task,) = build_tasks(config.select(), config.overrides)
        self.id = secrets.token_hex(8)
        self._set = MediaSet(task, None)
        self._zip_path = None if settings.batch is None else zip_path
        self._made: list[Path] = []
        self._file: Path | None = None
        self._error: str | None = None
        self._is_replaced = False
        self._thread: Thread | None = None

    def start(self, replacing: "Rendering | None") -> None:
        """Start to render. The rendering that it replaces first finishes its current video, and then stops."""
        if replacing:
            replacing._is_replaced = True
        self._thread = Thread(target=self._render, args=[replacing and replacing._thread], daemon=True)
        self._thread.start()

    def progress(self) -> RoundProgress:
        """How far the rendering has come."""
        doc = self._set.docs[0]
        return {
            "id": self.id,
            "game": doc["task"],
            "made": len(self._made),
            "total": len(self._set.docs),
            "is_ready": self._file is not None,
            "error": self._error,
            "choices": doc["options"],
            "table": table(plan_of(doc)),
        }

    def file(self) -> Path:
        """The video of a round, or the zip of a batch."""
        if self._file is None:
            raise UsageError("It isn't rendered yet.")
        return self._file

    def reveal(self, chosen: int) -> RoundOutcome:
        """The outcome of choosing this slot."""
        plan = plan_of(self._set.docs[0])
        return {"chosen": chosen, "accepted": [plan.answer], "hidden": hidden(plan), "are_slots": True}

    def _render(self, earlier: Thread | None) -> None:
        if earlier:
            earlier.join()
        try:
            self._set.check_renderer(self._set.media)
            for name in self._set.media:
                if self._is_replaced:
                    return
                self._made.append(self._set.make(name))
            if self._zip_path:
                write_zip(self._zip_path, self._set.zip_entries(self._set.media))
            self._file = self._zip_path or self._made[0]
        except (HarnessError, OSError) as error:
            logger.error("Free play: %s", error)
        finally:
            if self._file is None:
                self._error = "The videos couldn't be rendered. The terminal that runs `harness play` says why."


class ShellGameFreePlay(FreePlay):
    """Free play for one link. It keeps the newest round and the newest batch, which render side by side."""

    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="harness-play-")
        self._newest: dict[str, Rendering] = {}
        self._lock = Lock()

    def start(self, settings: Mapping[str, object]) -> RoundProgress:
        checked = TypeAdapter(RoundSettings).validate_python(settings)
        rendering = Rendering(checked, Path(self._scratch.name, "batch.zip"))
        kind = "round" if checked.batch is None else _LAST_EXPORT
        with self._lock:
            rendering.start(replacing=self._newest.get(kind))
            self._newest[kind] = rendering
        return rendering.progress()

    def progress(self, round_id: str) -> Mapping[str, object]:
        if round_id == _LAST_EXPORT:
            return self._newest[_LAST_EXPORT].progress() if _LAST_EXPORT in self._newest else {}
        return self._rendering(round_id).progress()

    def file(self, round_id: str) -> Path:
        return self._rendering(round_id).file()

    def move(self, round_id: str, move: int) -> RoundOutcome:
        return self._rendering(round_id).reveal(move)

    def close(self) -> None:
        self._scratch.cleanup()

    def _rendering(self, round_id: str) -> Rendering:
        for rendering in list(self._newest.values()):
            if rendering.id == round_id:
                return rendering
        raise UsageError("A newer round or export has replaced that one.")
