"""`doc_source: {type: puzzles}`: hidden-rule puzzles from a folder of YAML files."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

from harness.api.environment import Environment
from harness.api.source import Doc, Finding, RendererVersion, Source
from harness.config.catalog import YAML_SUFFIXES
from harness.suites.vre.board import Board
from harness.suites.vre.checks import FolderShapes, faults_in_play, faults_of, figures_of
from harness.suites.vre.environment import HiddenRuleEnvironment
from harness.suites.vre.learner import guidance
from harness.suites.vre.puzzle_file import PHASES, PuzzleDoc, PuzzleFile, image_name
from harness.suites.vre.stored_boards import draw, has_stored_boards
from harness.utils.errors import SampleError, UsageError, unknown_name
from harness.utils.files import written_path

logger = logging.getLogger(__name__)


class PuzzleSource(Source):
    """The puzzles of a folder, in order of id. Each is drawn from the seed and its file when it is first needed."""

    schema = "puzzle_source"
    is_seeded = True
    generates_media = True
    training_warning = (
        "Training puzzles have new boards, but the same rules as the evaluation, so its score no longer shows that a "
        "model can discover them. Train on vre_hard, whose training rules are held apart."
    )

    def __init__(
        self, folder: Path, *, path: str, seed: int = 0, ids: Sequence[int] | None = None, guided: bool = False
    ) -> None:
        location = written_path(folder, path)
        self._folder, unread = _read_folder(location)
        known = {file.id for file in self._folder}
        missing = sorted(set(ids or ()) - known)
        if unread and (missing or not ids):
            raise UsageError("\n".join(unread))
        if missing:
            raise UsageError(f"{location}: No puzzle has the id {missing[0]}. Choose `ids` from {sorted(known)}.")
        self._files = sorted((file for file in self._folder if file.id in (ids or known)), key=lambda file: file.id)
        for first, second in pairwise(self._files):
            if first.id == second.id:
                raise second.settings.error(["id"], f"{first.settings.place('id')} has this id too. Change one.")
        self._seed = seed
        self._guided = guided
        self._docs: dict[int, PuzzleDoc] = {}

    def __len__(self) -> int:
        return len(self._files)

    def doc(self, index: int) -> PuzzleDoc:
        if index not in self._docs:
            doc = draw(self._files[index], self._seed)
            self._docs[index] = {**doc, **guidance(doc)} if self._guided else doc
        return self._docs[index]

    def problem_identity(self, doc: Doc) -> Doc:
        return {"id": doc["id"], "board": doc["test"]["board"]}

    def check(self, index: int, new_environment: Callable[[], Environment]) -> Finding:
        file = self._files[index]
        figures: Mapping[str, str] = {}
        faults = list(self._shapes.faults_of(file))
        try:
            doc = draw(file, self._seed)
            figures = figures_of(doc)
            faults += faults_of(file, self._seed)
            if isinstance(new_environment(), HiddenRuleEnvironment):  # Any other task may do as it likes with them.
                in_play = faults_in_play(self.doc(index), new_environment)
                faults += [file.settings.describe([], fault) for fault in in_play]
        except UsageError as error:
            faults.append(str(error))
        return Finding(figures, faults)

    @cached_property
    def _shapes(self) -> FolderShapes:
        return FolderShapes(self._folder)

    def locate(self, doc: Doc, value: Any) -> Path:
        from harness.renderers.puzzles.picture import render_board

        puzzle = cast("PuzzleDoc", doc)
        for phase in PHASES:
            if value == image_name(puzzle, phase):
                return render_board(Board.from_description(puzzle[phase]["board"]), puzzle["theme"])
        raise SampleError(f"Puzzle {doc['id']}: {unknown_name('picture', value, self.media_names(doc))}")

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        """Only warn of boards that no learner has checked: Pillow draws the pictures, and every install has it."""
        if self._seed and not all(map(has_stored_boards, self._files)):
            logger.warning(
                "Some puzzles may be unlearnable at this seed. `harness validate --set doc_source.seed=%d` names them.",
                self._seed,
            )

    def renderer_version(self) -> RendererVersion:
        from harness.renderers.puzzles.picture import DRAWING_VERSION

        return RendererVersion(current=DRAWING_VERSION, first=6)

    def media_names(self, doc: Doc) -> Sequence[str]:
        return [image_name(cast("PuzzleDoc", doc), phase) for phase in PHASES]

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, object]:
        return {"puzzles.json": list(docs)}


def _read_folder(folder: Path) -> tuple[list[PuzzleFile], list[str]]:
    """The files, and the faults of those whose id can't be read."""
    try:
        paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in YAML_SUFFIXES]
    except OSError as error:
        raise UsageError(
            f"{folder}: Can't list this folder: {error.strerror}. Set `path` to a folder of puzzle files."
        ) from error
    files, unread = [], []
    for path in (path for path in paths if not path.name.startswith(".")):
        try:
            files.append(PuzzleFile.read(path))
        except UsageError as error:
            unread.append(str(error))
    if not files and not unread:
        raise UsageError(f"{folder}: There are no .yaml files here. Set `path` to a folder of puzzle files.")
    return files, unread
