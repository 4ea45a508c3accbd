"""What an expression can read: its names when it is compiled, and their values when it runs."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from harness.api.errors import unknown_name
from harness.envs.puzzles.board import Board, Link
from harness.envs.puzzles.engines import Pieces
from harness.envs.puzzles.errors import KeyPath, PuzzleError
from harness.envs.puzzles.operators import PIECE_TRAITS, PLACE_TRAITS, WORDS, Type


@dataclass(slots=True)
class Scope:
    board: Board
    memory: tuple[Any, ...]
    pieces: Pieces
    here: int | None = None
    previous: int | None = None
    link: Link | None = None
    direction: str | None = None
    used_links: frozenset[Link] = frozenset()
    each: int | None = None
    outer: int | None = None
    cases: list[Hashable] = field(default_factory=list)
    """The hidden entries read and the branches taken so far."""


class Term(NamedTuple):
    """A compiled expression."""

    type: Type
    evaluate: Callable[[Scope], Any]


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    context: frozenset[str]
    """Which of the fields of `Scope`, from `here` on, have a meaning."""
    traits: frozenset[str]
    """The traits that the board's pieces have. A rule can't depend on what isn't in the picture."""
    link_traits: frozenset[str]
    memory: Mapping[str, Type]
    hidden: Mapping[str, Any]

    def resolve(self, name: str, path: KeyPath) -> Term:
        terms = self._terms()
        if name not in terms:
            raise PuzzleError(path, unknown_name("name", name, terms))
        return terms[name]

    def trait(self, place: Term, trait: object, path: KeyPath) -> Term:
        known = [*self.traits, *PLACE_TRAITS]
        if not isinstance(trait, str) or trait not in known:
            raise PuzzleError(path, unknown_name("trait", trait, known))
        return _trait_of(place.evaluate, trait)

    def _terms(self) -> dict[str, Term]:
        terms = {word: constant(word) for word in WORDS}
        terms["places"] = Term("set of places", lambda scope: range(len(scope.pieces)))
        for name in self.context & {"here", "previous", "start", "each", "outer"}:
            place = terms[name] = Term("place", attrgetter("board.start" if name == "start" else name))
            terms |= {f"{name}.{trait}": _trait_of(place.evaluate, trait) for trait in (*self.traits, *PLACE_TRAITS)}
        if "link" in self.context:
            terms |= {
                f"link.{trait}": Term(PIECE_TRAITS[trait], attrgetter(f"link.{trait}")) for trait in self.link_traits
            }
            terms["link.used"] = Term("condition", lambda scope: scope.link in scope.used_links)
        if "direction" in self.context:
            terms["direction"] = Term("direction", attrgetter("direction"))
        for slot, (name, kind) in enumerate(self.memory.items()):
            terms[f"memory.{name}"] = _remembered(slot, kind)
        return terms | {f"hidden.{name}": constant(value) for name, value in self.hidden.items() if not is_table(value)}


def is_table(secret: object) -> bool:
    return isinstance(secret, Mapping)


def type_of(value: bool | int | str | None) -> Type:
    if isinstance(value, str):
        return WORDS[value]
    if isinstance(value, bool):
        return "condition"
    return "null" if value is None else "number"


def constant(value: bool | int | str | None) -> Term:
    return Term(type_of(value), lambda _: value)


def _remembered(slot: int, kind: Type) -> Term:
    return Term(kind, lambda scope: scope.memory[slot])


def _trait_of(find: Callable[[Scope], int | None], trait: str) -> Term:
    if trait in PLACE_TRAITS:
        measure = PLACE_TRAITS[trait]
        return Term("number", lambda scope: None if (place := find(scope)) is None else measure(scope.board, place))
    read = attrgetter(trait)
    return Term(
        PIECE_TRAITS[trait], lambda scope: None if (place := find(scope)) is None else read(scope.pieces[place])
    )
