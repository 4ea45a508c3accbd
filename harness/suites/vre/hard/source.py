"""`doc_source: {type: generated_puzzles}`: hidden-rule puzzles drawn from the grammar."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from harness.api.environment import Environment
from harness.api.source import Doc, Finding, RendererVersion, Source
from harness.suites.vre.board import Board
from harness.suites.vre.hard.checks import faults_in_play, faults_of, figures_of
from harness.suites.vre.hard.environment import GeneratedRuleEnvironment
from harness.suites.vre.hard.grammar import Split
from harness.suites.vre.hard.puzzles import GeneratedPuzzleDoc, generated_doc
from harness.suites.vre.puzzle_file import SolvedBoard
from harness.utils.errors import SampleError, unknown_name


class GeneratedPuzzleSource(Source):
    """Puzzles of one level, or of several in turn. Each is drawn when it is first needed, and cached."""

    schema = "generated_puzzles"
    is_seeded = True
    generates_media = True

    def __init__(
        self, folder: Path, *, level: int | Sequence[int], split: Split = "test", count: int = 100, seed: int = 0
    ) -> None:
        self._levels = [level] if isinstance(level, int) else level
        self._split = self.disjoint_split = split
        self._count = count
        self._seed = seed

    def __len__(self) -> int:
        return self._count

    def doc(self, index: int) -> GeneratedPuzzleDoc:
        return generated_doc(self._seed, self._split, self._levels[index % len(self._levels)], index)

    def problem_identity(self, doc: Doc) -> Doc:
        return {"rule": sorted(clause["words"] for clause in doc["clauses"])}

    def check(self, index: int, new_environment: Callable[[], Environment]) -> Finding:
        doc = self.doc(index)
        faults = list(faults_of(doc))
        if isinstance(new_environment(), GeneratedRuleEnvironment):  # Any other task may do as it likes with them.
            faults += faults_in_play(doc, new_environment)
        hint = "This is a bug in harness: please report it, with the doc_source."
        return Finding(figures_of(doc), [f"Puzzle {doc['id']}: {fault} {hint}" for fault in faults])

    def locate(self, doc: Doc, value: Any) -> Path:
        from harness.renderers.puzzles.picture import render_board

        boards = _boards_by_image(cast("GeneratedPuzzleDoc", doc))
        if not isinstance(value, str) or value not in boards:
            raise SampleError(f"Puzzle {doc['id']}: {unknown_name('picture', value, boards)}")
        return render_board(Board.from_description(boards[value]["board"]), doc["theme"])

    def renderer_version(self) -> RendererVersion:
        from harness.renderers.puzzles.picture import DRAWING_VERSION

        return RendererVersion(current=DRAWING_VERSION)

    def media_names(self, doc: Doc) -> Sequence[str]:
        return list(_boards_by_image(cast("GeneratedPuzzleDoc", doc)))

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, object]:
        return {"puzzles.json": list(docs)}


def _boards_by_image(doc: GeneratedPuzzleDoc) -> dict[str, SolvedBoard]:
    return {doc["exploration_image"]: doc["exploration"], **{test["image"]: test["solved"] for test in doc["tests"]}}
