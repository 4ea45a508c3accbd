"""The boards of the shipped puzzles, which a long search found once, and the variations that other seeds make of them.

A variation is used only if it passes the checks that the stored boards pass, so those hold at every seed: the learner
passes, and every clause that the stored board needs is still needed. Naive play may score at most 0.025 more than on
the stored board, or 0.12 if that is more. If five variations fail, the stored boards are used.

`benchmarks/puzzle_boards.py` writes the file, and continues the search. A copy of a puzzle keeps its stored boards
until an edit changes its play.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import TypedDict

from harness.suites.vre.board import Board, BoardDescription, PuzzleError
from harness.suites.vre.board_edits import reflected
from harness.suites.vre.clauses import unneeded_clauses
from harness.suites.vre.drawing import Aim, Draw, draw_puzzle
from harness.suites.vre.expressions import HiddenValues
from harness.suites.vre.learner import LEARNER_VERSION, study_of
from harness.suites.vre.puzzle_file import PHASES, PuzzleDoc, PuzzleFile, SolvedPuzzle, solved_puzzle
from harness.suites.vre.rule import PuzzleDefinition, PuzzleGame, Rule
from harness.suites.vre.solver import Solution
from harness.utils.hashing import derive_seed, digest

STORE = Path(str(files("harness.tasks"))) / "vre" / "boards.jsonl"

_NAIVE_SLACK = 0.025
_LOWEST_CAP = 0.12
_VARIATIONS = ((True, True), (True, True), (False, True), (False, False), (False, False))
"""In the order tried: whether the hidden values are new, and whether the stored test board is reflected."""
_EFFORT = 8_000
_CHANGES = 4
_LABELS = ("theme", "layout", "mechanics", "hidden_rule")


class StoredBoards(TypedDict):
    """One line of the file."""

    id: int
    key: str
    """The `key_of` the puzzle's definition. A puzzle that has been edited no longer matches, and is drawn afresh."""
    hidden: HiddenValues
    exploration: BoardDescription
    test: BoardDescription


def key_of(definition: PuzzleDefinition) -> str:
    """A digest of all in a puzzle's file that affects play."""
    return digest({key: value for key, value in definition.items() if key not in _LABELS})[:16]


@cache
def stored_boards() -> Mapping[str, StoredBoards]:
    """The lines of the file, by key."""
    return {line["key"]: line for line in map(json.loads, STORE.read_text().splitlines())}


def has_stored_boards(file: PuzzleFile) -> bool:
    return key_of(file.definition) in stored_boards()


def draw(file: PuzzleFile, seed: int) -> PuzzleDoc:
    """The document for a seed. Raises `UsageError`, naming the key at fault, if no fair puzzle can be drawn."""
    definition = file.definition
    if (stored := stored_boards().get(key_of(definition))) is None:
        return file.draw_afresh(seed)
    if seed == 0:
        return file.cached_document(stored, lambda: solved_puzzle(draw_of(definition, stored)))
    return file.cached_document([stored, seed, LEARNER_VERSION], lambda: _varied(file, stored, seed))


def draw_of(definition: PuzzleDefinition, stored: StoredBoards) -> Draw:
    """Solve the stored boards. No bound or score is stored."""
    rule = Rule(definition, stored["hidden"])
    exploration, test = (Solution(PuzzleGame(rule, Board.from_description(stored[phase]))) for phase in PHASES)
    return Draw(hidden=stored["hidden"], exploration=exploration, test=test)


def naive_cap(doc: PuzzleDoc) -> float:
    """The most that naive play can score on a shipped puzzle at any seed, from its document at seed 0."""
    return max(_LOWEST_CAP, max(doc["test"]["naive"].values()) + _NAIVE_SLACK)


def _varied(file: PuzzleFile, stored: StoredBoards, seed: int) -> SolvedPuzzle:
    """A new exploration board and a changed test board, or the stored ones if no variation passes."""
    definition, original = file.definition, draw_of(file.definition, stored)
    cap, unneeded = naive_cap(draw(file, 0)), set(unneeded_clauses(definition, original.hidden, original.test))
    board, rng = original.test.game.board, Random(derive_seed("puzzle", seed, file.id))
    for has_new_hidden, is_reflected in _VARIATIONS:
        start = reflected(board, rng) if is_reflected else board
        aim = Aim(start=start, naive=cap - _NAIVE_SLACK, effort=_EFFORT, fresh_share=0, min_changes=_CHANGES)
        with suppress(PuzzleError):
            drawn = draw_puzzle(definition, rng, aim, None if has_new_hidden else original.hidden)
            solved = solved_puzzle(drawn)
            if (
                max(solved.test["naive"].values()) <= cap
                and unneeded.issuperset(unneeded_clauses(definition, drawn.hidden, drawn.test))
                and study_of(file.document(solved)).passes
            ):
                return solved
    return solved_puzzle(original)
