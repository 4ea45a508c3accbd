"""The checks of puzzle files, worded for their authors, and what the reference learner adds to a document."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from harness.api.errors import UsageError
from harness.api.hashing import derive_seed
from harness.api.source import Doc
from harness.envs.puzzles.board import Board
from harness.envs.puzzles.bounds import faults_of_bounds
from harness.envs.puzzles.learner import MAX_ATTEMPTS
from harness.envs.puzzles.mutations import Variant
from harness.envs.puzzles.rivals import MIN_RIVALS, VERSION, Study, study
from harness.envs.puzzles.shapes import MOST_WITH_ONE_SKELETON, shape_of, skeleton_of
from harness.media.cache import cached
from harness.sources.puzzle_file import PHASES, PuzzleFile, once_per_process

logger = logging.getLogger(__name__)

_SALTS_TRIED = 4
_TOO_MUCH_TO_TRY = "Hide less, or raise max_actions so that an attempt shows more."
_NO_EVIDENCE = "Make every board show the difference, with `require` or other pieces."


def study_of(doc: Doc) -> Study:
    """Never read from the disk, where a result could outlive the code that it checked."""
    exploration, test = (Board.from_description(doc[phase]["board"]) for phase in PHASES)
    truth, rng = Variant(doc["definition"], doc["hidden_values"]), Random(derive_seed("learner", doc["id"]))
    return once_per_process(["study", _recipe(doc)], lambda: study(truth, exploration, test, rng))


def guidance(doc: Doc) -> dict[str, Any]:
    """The difficulty is None where a seed draws boards on which the learner's attempts don't settle the test."""

    def made() -> str:
        found = study_of(doc)
        return json.dumps({"reference_attempts": found.attempts, "reference_difficulty": found.difficulty})

    path = cached("puzzle_guidance", _recipe(doc), ".json", lambda scratch: scratch.write_text(made()))
    fields: dict[str, Any] = json.loads(path.read_text())
    if fields["reference_difficulty"] is None:
        logger.warning("Puzzle %d: The reference attempts don't settle the test. Run harness validate.", doc["id"])
    return fields


def _recipe(doc: Doc) -> list[Any]:
    return [VERSION, doc["definition"], doc["hidden_values"], *(doc[phase] for phase in PHASES)]


def figures_of(doc: Doc) -> dict[str, str]:
    found = study_of(doc)
    return {
        "Puzzle": str(doc["id"]),
        "Candidates": str(found.candidates),
        "Rivals": str(found.rivals),
        "Attempts": str(len(found.attempts)),
        "Difficulty": "-" if found.difficulty is None else f"{found.difficulty:.1f}",
        "Chance": f"{doc['test']['chance']:.2f}",
        "Moves searched": f"{found.moves:,}",
    }


def faults_of(file: PuzzleFile, seed: int) -> Iterator[str]:
    """Those that need neither the other puzzles nor the task's environment."""
    doc = file.draw(seed)
    for fault in once_per_process(["bounds", _recipe(doc)], lambda: list(faults_of_bounds(doc))):
        yield file.settings.describe([], f"{fault} This is a bug in harness: please report it, with this file.")
    for name in file.definition.get("hidden", {}):
        if f"hidden.{name}" not in file.definition["hidden_rule"]:
            problem = f"It never reads hidden.{name}, so `vre_told` wouldn't tell the whole rule. Write it in."
            yield file.settings.describe(["hidden_rule"], problem)
    found = study_of(doc)
    if found.rivals < MIN_RIVALS:
        problem = f"{found.candidates} candidate rules give {found.rivals} rivals, and {MIN_RIVALS} are needed."
        cure = "Let more of the board matter, with too few actions to take it all, so that the player must choose."
    elif found.confusable is not None:
        why = f"{MAX_ATTEMPTS} attempts don't" if found.ran_out else "No attempt can"
        problem = f"{why} tell this rule from one that plays the test differently, in which {found.confusable}."
        cure = _TOO_MUCH_TO_TRY if found.ran_out else _NO_EVIDENCE
    else:
        return
    if (salt := _passing_salt(file, seed)) is not None:
        cure = f"Add the line `salt: {salt}`, which draws boards that pass. Or {cure[0].lower()}{cure[1:]}"
    yield file.settings.describe(["rule"], f"{problem} {cure}")


def _passing_salt(file: PuzzleFile, seed: int) -> int | None:
    first = file.definition.get("salt", 0) + 1
    for salt in range(first, first + _SALTS_TRIED):
        with suppress(UsageError):
            if study_of(file.with_salt(salt).draw(seed)).passes:
                return salt
    return None


class FolderShapes:
    """The rule trees of a folder. A file that fails its schema is left out, since its own check reports it."""

    def __init__(self, files: Sequence[PuzzleFile]) -> None:
        self._trees: list[tuple[PuzzleFile, str, str]] = []
        for file in files:
            with suppress(UsageError):
                rule = file.definition["rule"]
                self._trees.append((file, shape_of(rule), skeleton_of(rule)))

    def faults_of(self, file: PuzzleFile) -> Iterator[str]:
        for _, shape, skeleton in (tree for tree in self._trees if tree[0] is file):
            others = [tree for tree in self._trees if tree[0] is not file]
            if same := [other for other, its_shape, _ in others if its_shape == shape]:
                problem = f"Colours, names and numbers aside, this is the rule of {_listed(same)}."
                yield file.settings.describe(["rule"], f"{problem} Give one of them another idea.")
            alike = [other for other, _, its_skeleton in others if its_skeleton == skeleton]
            if len(alike) >= MOST_WITH_ONE_SKELETON:
                problem = f"This has the operators of {_listed(alike)}: {skeleton}."
                yield file.settings.describe(
                    ["rule"], f"{problem} At most {MOST_WITH_ONE_SKELETON} may share them. Give one another idea."
                )


def _listed(files: Sequence[PuzzleFile]) -> str:
    return ", ".join(str(file.settings.place("rule")) for file in files)
