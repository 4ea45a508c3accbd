"""Hidden-rule puzzles from a folder of YAML files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import SampleError, UsageError, unknown_name
from harness.api.paths import user_path
from harness.api.registry import RENDERERS
from harness.api.source import Doc
from harness.envs.puzzles.board import Board
from harness.sources.puzzle_file import PHASES, PuzzleFile


class PuzzleSource:
    """The puzzles in order of id. Each is drawn from the seed and its own file, when it is first asked for."""

    schema = "puzzle_source"

    def __init__(self, folder: Path, *, path: str, seed: int = 0, ids: Sequence[int] | None = None) -> None:
        location = folder / user_path(path)
        files = _read_folder(location)
        if missing := sorted(set(ids or ()) - files.keys()):
            raise UsageError(f"{location}: No puzzle has the id {missing[0]}. Choose `ids` from {sorted(files)}.")
        self._files = [files[puzzle_id] for puzzle_id in sorted(ids or files)]
        self._seed = seed
        self._docs: dict[int, Doc] = {}

    def __len__(self) -> int:
        return len(self._files)

    def doc(self, index: int) -> Doc:
        if index not in self._docs:
            self._docs[index] = self._files[index].draw(self._seed)
        return self._docs[index]

    def locate(self, doc: Doc, value: Any) -> Path:
        for phase in PHASES:
            if value == doc[f"{phase}_image"]:
                picture: Path = RENDERERS.get("puzzle")(Board.from_description(doc[phase]["board"]), doc["theme"])
                return picture
        raise SampleError(f"Puzzle {doc['id']}: {unknown_name('picture', value, self.media_names(doc))}")

    def check_renderer(self, docs: Sequence[Doc]) -> None:
        """Pillow draws the pictures, and every install has it."""

    def media_names(self, doc: Doc) -> Sequence[str]:
        return [doc[f"{phase}_image"] for phase in PHASES]

    def metadata_files(self, docs: Sequence[Doc], questions: Sequence[str | None]) -> Mapping[str, Any]:
        return {"puzzles.json": list(docs)}


def _read_folder(folder: Path) -> dict[int, PuzzleFile]:
    try:
        paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in (".yaml", ".yml")]
    except OSError as error:
        raise UsageError(
            f"{folder}: Can't list this folder: {error.strerror}. Set `path` to a folder of puzzle files."
        ) from error
    files: dict[int, PuzzleFile] = {}
    for file in (PuzzleFile.read(path) for path in paths if not path.name.startswith(".")):
        if file.id in files:
            raise file.settings.error(["id"], f"{files[file.id].settings.place('id')} has this id too. Change one.")
        files[file.id] = file
    if not files:
        raise UsageError(f"{folder}: There are no .yaml files here. Set `path` to a folder of puzzle files.")
    return files
