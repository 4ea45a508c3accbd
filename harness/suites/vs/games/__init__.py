"""The interface of a two-player game. Each module in this folder implements it, and so can another package.

A game is a `GameSpec` in the `GAMES` registry: a `Game` with the rules, scripted players, a drawing function and,
for the perception track, a `PerceptionGrader`. This is the only module that a game's author has to import.
See "Adding a game" in docs/games.md.
"""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from harness.utils.errors import UsageError
from harness.utils.hashing import code_digest

SEATS = (0, 1)

View = Mapping[str, object]
"""All that one seat may know, as JSON. Prompts and scripted players get nothing else. Each game has its own keys."""

Frame = Mapping[str, object]
"""What one picture shows, as JSON. Each game has its own keys."""

Matrix = list[list[str]]
"""A board as rows of symbols."""

ViewT = TypeVar("ViewT", bound=View)
TruthT = TypeVar("TruthT", bound=Mapping[str, object])

ActionProbs = Mapping[str, float]
"""The probability of each action that may be chosen."""

Policy = Callable[[ViewT, Sequence[str], Random], ActionProbs]
"""A scripted player, as `policy(view, legal_actions, rng)`.

It keeps no state. It uses `rng` only if it can't give exact probabilities, as in a tree search.
"""


class Game(ABC, Generic[ViewT]):
    """The base class of a game's rules. An instance is one game in progress.

    An action is its label, such as `<UP>`.
    """

    built_in_seats: ClassVar[tuple[int, ...]] = ()
    """Seats that the engine itself plays. They never act, and can't be given to anyone else."""
    has_secrets: ClassVar[bool] = False
    """Whether one seat sees what the other must not."""
    has_running_returns: ClassVar[bool] = False
    """Whether `returns` also gives the totals so far during the game. If not, all reward comes with the last step."""
    steps_per_second: ClassVar[float] = 2
    """The speed of its animations."""

    @abstractmethod
    def __init__(self, seed: int) -> None:
        """Start a game, with all its randomness from `seed`. Episodes get consecutive seeds below 2**31.

        Any further keyword parameters can be set in `doc_source.rules`.
        """

    @abstractmethod
    def acting(self) -> Sequence[int]:
        """The seats that must act now. Empty once the game is over."""

    @abstractmethod
    def legal_actions(self, seat: int) -> Sequence[str]:
        """The actions that an acting seat may choose from."""

    @abstractmethod
    def play(self, actions: Mapping[int, str]) -> None:
        """Take one step, given a legal action for each acting seat."""

    @abstractmethod
    def view(self, seat: int) -> ViewT:
        """What a seat knows now, whether or not it is acting. Later play must not change the returned value."""

    @abstractmethod
    def returns(self) -> Sequence[float]:
        """Each seat's total reward, once the game is over."""

    def frames(self, seat: int) -> Sequence[Frame]:
        """The pictures that a seat is shown, oldest first."""
        return [self.view(seat)]

    def final_frame(self, seat: int) -> Frame:
        """The picture that shows a person how the game ended."""
        return self.frames(seat)[-1]

    def measures(self, tested: Sequence[int]) -> Mapping[str, float]:
        """The results of the seats under test, once the game is over: `return`, and any other figures to report."""
        return {"return": fmean(self.returns()[seat] for seat in tested)}

    def control_variate(self, policies: Sequence[Policy[ViewT] | None]) -> Sequence[float]:
        """The part of each seat's return that was due to chance. `policies` has None for a seat that isn't scripted.

        It is subtracted from the return to reduce variance, so its mean must be 0 against any play.
        """
        return (0.0, 0.0)

    def apparent_actions(self, seat: int) -> Sequence[str]:
        """The actions of `seat` that look legal to the other seat. The true list might give a secret away."""
        return self.legal_actions(seat)

    def same_effect(self, seat: int, action: str) -> Sequence[str]:
        """The legal actions that would do just what this one does, itself included."""
        return [action]

    @staticmethod
    def kind_of(action: str) -> str:
        """The class of an action, by which `doc_source.balance` balances samples."""
        return action

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        """Other ways to write an action. Case, spaces and punctuation never matter."""
        return ()


class Grade(NamedTuple):
    """The two scores of a perception answer, each from 0 to 1."""

    score: float
    """The paper's partial credit."""
    object_score: float
    """Credit for the things that are there, and none for the empty space between them."""


class PerceptionGrader(ABC, Generic[ViewT, TruthT]):
    """The base class of a game's perception question. An answer is a JSON object that describes one picture."""

    def frame(self, shown: Frame) -> Frame:
        """The frame to ask about, given the newest one that a player would be shown."""
        return shown

    @abstractmethod
    def truth(self, view: ViewT) -> TruthT:
        """The right answer. All of it must be visible in the picture."""

    @abstractmethod
    def blank(self, view: ViewT) -> Mapping[str, object]:
        """An answer with the right keys that says nothing about this picture. Its score is the chance level."""

    @abstractmethod
    def grade(self, answer: Mapping[str, object], truth: TruthT) -> Grade:
        """Score a model's answer, which may lack keys, and whose values may be any JSON."""


@dataclass(frozen=True, kw_only=True)
class GameSpec(Generic[ViewT]):
    """An entry of the `GAMES` registry: all that the three tracks need to know about a game."""

    rules: type[Game[ViewT]]
    policies: Mapping[str, Callable[..., ActionProbs]]
    """The scripted players by name. Each is a `Policy`, and may take keyword parameters too.

    One must be `oracle`. Every game also has `random`.
    """
    with_ties: Mapping[str, Callable[..., ActionProbs]] = field(default_factory=dict)
    """For each player that breaks ties by a fixed rule, a policy that gives all the tied actions instead."""
    renderer: str
    """The function from a frame to a Pillow image, as `module:function`. It is imported when a picture is needed."""
    grader: PerceptionGrader[ViewT, Any] | None = None
    """Without one, the game has no perception track."""
    forecast: Callable[[ViewT, Sequence[Policy[ViewT]]], ActionProbs] | None = None
    """For a game with secrets: the other seat's action probabilities, given only a view and each seat's policy."""
    templates: Traversable | None = None
    """A folder of Jinja templates. It is searched after `tasks/vs/<game>` and before `tasks/vs`."""

    def code_digests(self) -> list[str]:
        """Digests of the modules in the folder of its rules, and in this folder, for use in cache keys."""
        return [code_digest(Path(inspect.getfile(cls)).parent) for cls in (self.rules, Game)]


def uniform(actions: Iterable[str]) -> ActionProbs:
    """Equal probabilities for the distinct actions."""
    distinct = dict.fromkeys(actions)
    return dict.fromkeys(distinct, 1 / len(distinct))


def other(seat: int) -> int:
    """The other seat."""
    return 1 - seat


def check_counts(origin: str, most: int, *, least: int = 1, **counts: object) -> None:
    """Raise `UsageError` unless each parameter is a whole number in range. `origin` starts the message."""
    for name, count in counts.items():
        if type(count) is not int or not least <= count <= most:
            raise UsageError(f"{origin}: {name} is {count!r}. Set it to a whole number from {least} to {most:,}.")


# Partial credit, for graders to use. These functions accept any JSON as the model's answer.


def entry(answer: Any, *path: str | int) -> Any:
    """The value at `path`, or None. The case of keys doesn't matter."""
    for key in path:
        if isinstance(key, str) and isinstance(answer, Mapping):
            answer = next((value for name, value in answer.items() if name.casefold() == key.casefold()), None)
        elif isinstance(key, int) and isinstance(answer, list) and key < len(answer):
            answer = answer[key]
        else:
            return None
    return answer


def number(value: Any) -> float | None:
    """The finite number that a value is or spells, or None."""
    try:
        parsed = None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if parsed is not None and math.isfinite(parsed) else None


def is_same(given: object, right: str | float) -> bool:
    """Whether an answer is the right text, in any case, or the right number."""
    if isinstance(right, str):
        return isinstance(given, str | int) and str(given).strip().casefold() == right.casefold()
    return number(given) == right


def nearness(given: object, right: Sequence[float], radius: float) -> float:
    """Credit for a point: 1 within `radius`, falling linearly to 0 at twice that. The paper doesn't give its decay."""
    if isinstance(given, Mapping):
        given = [entry(given, axis) for axis in "xy"]
    place = [number(part) for part in given] if isinstance(given, list) else [number(given)]
    known = [part for part in place if part is not None]
    if not len(known) == len(place) == len(right):
        return 0.0
    return min(1.0, max(0.0, 2 - math.dist(known, right) / radius))


def grade_matrix(given: object, right: Sequence[Sequence[str]], background: Collection[str]) -> Grade:
    """The share of right cells. `object_score` leaves out the cells that are `background` in both matrices."""
    rows = [_cells(entry(given, y), len(row)) for y, row in enumerate(right)]
    cells = [(entry(rows[y], x), symbol) for y, row in enumerate(right) for x, symbol in enumerate(row)]
    objects = [
        (cell, symbol)
        for cell, symbol in cells
        if symbol not in background or not (cell is None or any(is_same(cell, empty) for empty in background))
    ]
    return Grade(*(sum(is_same(*pair) for pair in part) / len(part) if part else 1.0 for part in (cells, objects)))


def _cells(row: Any, width: int) -> Any:
    """The cells of a row, which may be written as one string, with or without spaces."""
    if not isinstance(row, str):
        return row
    words = row.replace(",", " ").split()
    return words if len(words) == width else list("".join(words))
