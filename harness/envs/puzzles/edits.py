"""What a mutation may put in place of an expression. Edits are offered freely: the compiler checks their types."""

from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import Any

from harness.envs.puzzles.board import DIRECTIONS, VISIBLE_TRAITS
from harness.envs.puzzles.operators import AGGREGATES, OPERATORS, PIECE_TRAITS, PLACE_TRAITS, WORDS
from harness.envs.puzzles.rule import names_in
from harness.envs.puzzles.trees import COMMUTATIVE, parts_of

_PLACES = ("here", "previous", "start", "each", "outer")
_SIGNATURES: Mapping[str, object] = {
    **{name: (operator.takes, operator.gives) for name, operator in OPERATORS.items()},
    **{name: (aggregate.takes, aggregate.gives) for name, aggregate in AGGREGATES.items()},
    **dict.fromkeys(("and", "or"), (("condition", "condition"), "condition")),
    "equal": (("number", "number"), "condition"),
}
"""Operators with the same signature can stand in for each other."""


class Edits:
    """They draw on the names and the traits that one puzzle uses."""

    def __init__(self, definition: Mapping[str, Any]) -> None:
        self._names = sorted(set(names_in([definition.get(key) for key in ("rule", "board", "hidden")])))
        self._dealt: dict[str, list[Any]] = {}
        for group, trait in product(definition["board"].get("pieces", []), VISIBLE_TRAITS):
            if trait in group:
                values = group[trait] if isinstance(group[trait], list) else [group[trait]]
                self._dealt[trait] = list(dict.fromkeys([*self._dealt.get(trait, []), *values]))

    def looks(self, owner: str) -> list[Any]:
        """Conditions on what catches the eye, whether or not the true rule reads it."""
        traits = [trait for trait in ("colour", "shape", "size") if len(self._dealt.get(trait, ())) > 1]
        return [{"equal": [f"{owner}.{trait}", value]} for trait in traits for value in self._dealt[trait]]

    def stand_ins(self, node: Any) -> Iterator[Any]:
        if isinstance(node, bool):
            yield not node
        elif isinstance(node, int):
            yield from (node + 1, node - 1, -node, 0)
        elif isinstance(node, str):
            yield from self.other_names(node)
            if "." in node:
                yield from ({"not": node}, True, {"subtract": [0, node]}, {"add": [node, 1]}, 1)
        elif node is not None:
            yield from self._other_calls(node)

    def other_names(self, name: str) -> list[str]:
        owner, _, field = name.rpartition(".")
        if name in WORDS:
            others = [word for word in (*self._names, *DIRECTIONS) if WORDS.get(word) == WORDS[name]]
        elif name in _PLACES:
            others = list(_PLACES)
        elif owner in ("memory", "hidden"):
            others = [other for other in self._names if other.startswith(("memory.", "hidden."))]
        else:
            traits = [trait for trait in (*self._dealt, *PLACE_TRAITS) if _type_of(trait) == _type_of(field)]
            others = [f"{owner}.{trait}" if owner else trait for trait in traits]
            others += [f"{place}.{field}" for place in _PLACES if owner]
        return [other for other in others if other != name]

    def _other_calls(self, call: Mapping[str, Any]) -> Iterator[Any]:
        name, arguments = parts_of(call)
        if name in _SIGNATURES:
            yield from ({other: arguments} for other in _SIGNATURES if _SIGNATURES[other] == _SIGNATURES[name])
        if name not in COMMUTATIVE and len(arguments) > 1:
            yield {name: [*arguments[:-2], arguments[-1], arguments[-2]]}
        yield from arguments
        if name in ("and", "or") and len(arguments) > 2:
            yield from ({name: arguments[:index] + arguments[index + 1 :]} for index in range(len(arguments)))
        yield from ({"not": call}, True, False, {"subtract": [0, call]}, {"add": [call, 1]})
        if name == "equal":
            yield from (_with_trait(call, old, new) for old, new in permutations(self._dealt, 2))

    def additions(self, node: Any) -> Iterator[Any]:
        """A short rule has few near misses, so these add to it: another place, a further condition, a weight."""
        if node in _PLACES:
            yield from _places_from(node)
        elif isinstance(node, Mapping) or (isinstance(node, str) and "." in node):
            conditions = [*self.looks("here"), *self.looks("each")]
            yield from ({both: [node, condition]} for both in ("and", "or") for condition in conditions)
            yield from ({"multiply": [node, f"here.{axis}"]} for axis in "xy")
        if isinstance(node, Mapping):
            name, arguments = parts_of(node)
            if name in OPERATORS and OPERATORS[name].gives == "place":
                yield from _places_from(arguments[0])
            if name == "count":
                by_place = ["each.x", "each.y", {"subtract": [2, "each.x"]}, {"subtract": [2, "each.y"]}]
                by_looks = [{"if": [condition, 1, -1]} for condition in self.looks("each")]
                yield from ({"sum": [{"where": arguments}, weight]} for weight in (*by_place, *by_looks))


def _type_of(trait: str) -> str | None:
    return "number" if trait in PLACE_TRAITS else PIECE_TRAITS.get(trait)


def _places_from(place: Any) -> list[Any]:
    """Every place that one operator leads to."""
    choices = {"place": [place], "direction": list(DIRECTIONS)}
    return [
        {name: list(arguments)}
        for name, operator in OPERATORS.items()
        if operator.gives == "place"
        for arguments in product(*(choices.get(kind, []) for kind in operator.takes))
    ]


def _with_trait(tree: Any, old: str, new: str) -> Any:
    """The same comparison, made of another trait."""
    if isinstance(tree, Mapping):
        return {name: _with_trait(arguments, old, new) for name, arguments in tree.items()}
    if isinstance(tree, list):
        return [_with_trait(branch, old, new) for branch in tree]
    return tree.removesuffix(old) + new if isinstance(tree, str) and tree.rpartition(".")[2] == old else tree
