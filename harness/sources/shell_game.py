"""`doc_source: {type: shell_game}`: seeded games of cups or cards, rendered when they are first needed."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from harness.api.errors import UsageError
from harness.api.registry import RENDERERS
from harness.api.source import Doc
from harness.envs.shell_game.dealing import deal
from harness.envs.shell_game.motion import clip_of
from harness.envs.shell_game.plan import Game, Plan
from harness.sources.shell_game_records import doc_of, metadata_record, plan_of, question_record


class ShellGameSource:
    schema = "shell_game"

    def __init__(
        self,
        folder: Path,
        game: Game,
        count: int = 50,
        seed: int = 0,
        objects: int = 3,
        swaps: int = 5,
        quality: str = "fast",
    ) -> None:
        self._game = game
        self._count = count
        self._seed = seed
        self._objects = objects
        self._swaps = swaps
        self._quality = quality

    def __len__(self) -> int:
        return self._count

    def doc(self, index: int) -> Doc:
        return doc_of(self._plans[index], index)

    def locate(self, doc: Doc, value: Any) -> Path:
        if value != doc["video"]:
            raise UsageError(f"A shell game has no medium {value!r}, only its video. Use `doc_to_video: video`.")
        path: Path = self._renderer.video(clip_of(plan_of(doc)))
        return path

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        self._renderer.check(clip_of(plan_of(doc)) for doc in docs)

    def media_names(self, doc: Doc) -> Sequence[str]:
        return [doc["video"]]

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, Any]:
        return {
            f"{self._game}.json": [metadata_record(doc) for doc in docs],
            "QA.json": [question_record(doc, question) for doc, question in zip(docs, questions, strict=True)],
        }

    @cached_property
    def _plans(self) -> list[Plan]:
        return list(islice(deal(self._game, self._objects, self._swaps, self._seed), self._count))

    @cached_property
    def _renderer(self) -> Any:
        return RENDERERS.get("shell_game")(self._quality)
