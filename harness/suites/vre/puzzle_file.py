"""A puzzle file, and the document that a seed makes of it: two solved boards that are a fair test of its rule."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple, NotRequired, Self, TypedDict, TypeVar, cast

from cachetools import LRUCache

from harness.config.node import ConfigNode
from harness.config.schema import check_schema
from harness.config.templates import TemplateError, fill
from harness.config.yaml_file import load_yaml
from harness.media.cache import cached
from harness.suites.vre.board import ENGINES, Board, BoardDescription, PuzzleError
from harness.suites.vre.drawing import DRAW_VERSION, Aim, Draw, draw_puzzle, spec_for_test
from harness.suites.vre.expressions import HiddenValues
from harness.suites.vre.naive import BASIC_POLICIES, POLICIES, naive_scores
from harness.suites.vre.rule import PuzzleDefinition, PuzzleGame, RewardSource, Rule
from harness.suites.vre.solver import Solution
from harness.utils.hashing import derive_seed, digest

Phase = Literal["exploration", "test"]
PHASES: tuple[Phase, ...] = ("exploration", "test")

_NAIVE_PLAYS = 200

_Made = TypeVar("_Made")
_MADE: LRUCache[str, object] = LRUCache(1024)
"""Bounded, since training draws puzzles without end."""


class SolvedBoard(TypedDict):
    """One board of a document, with the results of the exact search."""

    board: BoardDescription
    actions: list[str]
    worst: int
    best: int
    """The highest total of any sequence, as `worst` is the lowest."""
    best_actions: list[str]
    chance: float
    """The expected score of random play."""
    naive: NotRequired[dict[str, float]]
    """The mean score of each policy that never explores. Documents from before version 3 lack it."""


class SolvedPuzzle(NamedTuple):
    """All that a seed decides of a document."""

    hidden: HiddenValues
    exploration: SolvedBoard
    test: SolvedBoard


class PuzzleDoc(TypedDict):
    """The document of one puzzle. Its keys up to `human_explorations` are those of VRE-Bench's data set."""

    id: int
    exploration_image: str
    """The name of a PNG of 512 by 512 pixels, which is drawn on first use and cached. So is `test_image`."""
    test_image: str
    exploration_image_description: str
    """A Python literal of all that the picture shows. So is `test_image_description`.

    `x` grows to the right and `y` downwards, from 0. A grid cell that isn't listed is a wall.
    """
    test_image_description: str
    hidden_rule: str
    """The rule in words, with this seed's hidden values."""
    layout: str
    control: str
    """`avatar`, `manipulation` or `selection`, depending on the engine."""
    reward_source: RewardSource
    hidden_info: list[str]
    """Any of `values`, `pairings` and `remapping`, or `["none"]`."""
    theme: str
    mechanics: list[str]
    human_difficulty: None
    """Only `harness export --format dataset` fills this and `human_explorations`."""
    human_explorations: None
    definition: PuzzleDefinition
    """The content of the puzzle's file."""
    hidden_values: HiddenValues
    exploration: SolvedBoard
    test: SolvedBoard
    reference_attempts: NotRequired[list[list[str]]]
    """With `guided: true`, this and `reference_difficulty` come from the reference learner."""
    reference_difficulty: NotRequired[float | None]


@dataclass(frozen=True)
class PuzzleFile:
    """One YAML file of a puzzle.

    Its schema is checked on first use, so that a run of two puzzles doesn't pay for a hundred.
    """

    settings: ConfigNode

    @classmethod
    def read(cls, path: Path) -> Self:
        settings = load_yaml(path)
        if type(settings.data.get("id")) is not int:
            check_schema(settings, "puzzle")
        return cls(settings)

    @property
    def id(self) -> int:
        return int(self.settings.data["id"])

    @cached_property
    def definition(self) -> PuzzleDefinition:
        check_schema(self.settings, "puzzle")
        definition = cast("PuzzleDefinition", self.settings.data)
        if "test_board" in definition:
            place = self.settings.place("test_board")
            check_schema(self.settings.replace(("board",), spec_for_test(definition), place), "puzzle")
        return definition

    def with_salt(self, salt: int) -> "PuzzleFile":
        """A copy with another `salt`, which draws other boards and hidden values."""
        return PuzzleFile(self.settings.replace(("salt",), salt, self.settings.place()))

    def draw_afresh(self, seed: int) -> PuzzleDoc:
        """The document for a seed, from this file alone. Raises `UsageError` if no fair puzzle can be drawn."""
        salt = [self.definition["salt"]] if self.definition.get("salt") else []
        rng = Random(derive_seed("puzzle", seed, self.id, *salt))
        return self.cached_document(seed, lambda: solved_puzzle(draw_puzzle(self.definition, rng, Aim())))

    def cached_document(self, recipe: object, make: Callable[[], SolvedPuzzle]) -> PuzzleDoc:
        """The document with the boards from `make`, which the JSON-like `recipe` and this file decide."""
        recipe = [DRAW_VERSION, self.definition, recipe]

        def read() -> PuzzleDoc:
            try:
                path = cached("puzzles", recipe, ".json", lambda scratch: scratch.write_text(json.dumps(make())))
            except PuzzleError as error:
                raise self.settings.error(error.path, str(error)) from error
            return self.document(SolvedPuzzle(*json.loads(path.read_text())))

        return once_per_process(["draw", recipe], read)

    def document(self, solved: SolvedPuzzle) -> PuzzleDoc:
        """The document with these boards."""
        definition, (hidden, exploration, test) = self.definition, solved
        try:
            hidden_rule = fill(definition["hidden_rule"], {"hidden": hidden})
        except TemplateError as error:
            raise self.settings.error(["hidden_rule"], str(error)) from error
        hidden_kinds: set[str] = {entry["kind"] for entry in definition.get("hidden", {}).values()}
        return {
            "id": self.id,
            "exploration_image": f"{self.id:03}_exploration.png",
            "test_image": f"{self.id:03}_test.png",
            "exploration_image_description": repr(exploration["board"]),
            "test_image_description": repr(test["board"]),
            "hidden_rule": hidden_rule.strip(),
            "layout": definition["layout"],
            "control": ENGINES[definition["engine"]].control,
            "reward_source": definition["reward_source"],
            "hidden_info": sorted(hidden_kinds or {"none"}),
            "theme": definition["theme"],
            "mechanics": definition["mechanics"],
            "human_difficulty": None,
            "human_explorations": None,
            "definition": definition,
            "hidden_values": hidden,
            "exploration": exploration,
            "test": test,
        }


def game_of(doc: PuzzleDoc, phase: Phase) -> PuzzleGame:
    """The document's rule on one of its boards."""
    return PuzzleGame(Rule(doc["definition"], doc["hidden_values"]), Board.from_description(doc[phase]["board"]))


def image_name(doc: PuzzleDoc, phase: Phase) -> str:
    """The file name of the picture of one of the document's boards."""
    return doc["test_image"] if phase == "test" else doc["exploration_image"]


def once_per_process(recipe: object, make: Callable[[], _Made]) -> _Made:
    """The result of `make`, computed once for each JSON-like `recipe`. The tasks of a command often share puzzles."""
    if (key := digest(recipe)) not in _MADE:
        _MADE[key] = make()
    return cast("_Made", _MADE[key])


def solved_puzzle(draw: Draw) -> SolvedPuzzle:
    """A draw as a document holds it. Naive play never meets the exploration board."""
    return SolvedPuzzle(draw.hidden, solved_board(draw.exploration, ()), solved_board(draw.test, POLICIES))


def solved_board(solution: Solution, policies: Collection[str] = BASIC_POLICIES) -> SolvedBoard:
    """A board as a document holds it, with the scores of these naive policies. Its bounds must differ."""
    naive = naive_scores(solution, Random(0), _NAIVE_PLAYS, policies)
    return {
        "board": solution.game.board.describe(),
        "actions": solution.game.actions,
        "worst": solution.worst,
        "best": solution.best,
        "best_actions": solution.best_sequence(),
        "chance": solution.chance,
        "naive": {name: round(score, 6) for name, score in naive.items()},
    }
