"""Rules that a player might believe in place of the true one: small changes to its tree and its hidden values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, permutations, product
from random import Random
from typing import Any

from harness.envs.puzzles.board import DIRECTIONS, VISIBLE_TRAITS
from harness.envs.puzzles.dealing import deal_hidden
from harness.envs.puzzles.errors import KeyPath, PuzzleError
from harness.envs.puzzles.operators import AGGREGATES, OPERATORS, PIECE_TRAITS, PLACE_TRAITS, WORDS
from harness.envs.puzzles.rule import Rule, names_in
from harness.envs.puzzles.trees import COMMUTATIVE, expressions_in, parts_of, replaced, written

_REWARD_SOURCES = ("collect", "condition", "differential")
_PLACES = ("here", "previous", "start", "each", "outer")
_HIDDEN_DRAWS = 40
_ROUNDS_OF_DOUBLES, _DOUBLES_AT_A_TIME = 4, 3
_SIGNATURES: Mapping[str, object] = {
    **{name: (operator.takes, operator.gives) for name, operator in OPERATORS.items()},
    **{name: (aggregate.takes, aggregate.gives) for name, aggregate in AGGREGATES.items()},
    **dict.fromkeys(("and", "or"), (("condition", "condition"), "condition")),
    "equal": (("number", "number"), "condition"),
}
"""Operators with the same signature can stand in for each other."""


@dataclass(frozen=True)
class Variant:
    """A puzzle's definition and hidden values, and how they differ from the true ones. It may not be well typed."""

    definition: Mapping[str, Any]
    hidden: Mapping[str, Any]
    changes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return written([self.definition["reward_source"], self.definition["rule"], self.hidden])

    def edited(self, path: KeyPath, value: Any, change: str) -> "Variant":
        return Variant(replaced(self.definition, path, value), self.hidden, (*self.changes, change))

    def with_expression(self, path: KeyPath, old: Any, new: Any) -> "Variant":
        path = ("rule", *path)
        return self.edited(path, new, f"{'.'.join(map(str, path))} is {written(new)} instead of {written(old)}")


class Mutants:
    """Each well-typed mutant of a rule comes once, in an order that `rng` decides."""

    def __init__(self, truth: Variant, rng: Random) -> None:
        self._truth, self._rng = truth, rng
        self._seen = {truth.text}
        self._singles: list[Variant] = []

    def near(self) -> Iterator[tuple[Variant, Rule]]:
        """Other hidden values, then one change to the rule."""
        yield from self._compiled(_other_secrets(self._truth, self._rng))
        yield from self._compiled(_other_rules(self._truth))

    def far(self) -> Iterator[tuple[Variant, Rule]]:
        """One addition to the rule, then a second change to those that came before."""
        yield from self._compiled(_longer_rules(self._truth))
        for first in self._shuffled(self._singles * _ROUNDS_OF_DOUBLES):
            yield from islice(self._compiled(_other_rules(first)), _DOUBLES_AT_A_TIME)

    def _compiled(self, variants: Iterable[Variant]) -> Iterator[tuple[Variant, Rule]]:
        for variant in self._shuffled(variants):
            if (text := variant.text) in self._seen:
                continue
            self._seen.add(text)
            try:
                rule = Rule(variant.definition, variant.hidden)
            except PuzzleError:
                continue
            if len(variant.changes) == 1:
                self._singles.append(variant)
            yield variant, rule

    def _shuffled(self, variants: Iterable[Variant]) -> list[Variant]:
        listed = list(variants)
        return self._rng.sample(listed, len(listed))


def _other_secrets(truth: Variant, rng: Random) -> Iterator[Variant]:
    specs = truth.definition.get("hidden", {})
    draws = [deal_hidden(specs, rng) for _ in range(_HIDDEN_DRAWS if specs else 0)]
    for name in sorted(specs):
        if specs[name]["kind"] == "remapping":
            draws.append({**truth.hidden, name: {key: key for key in truth.hidden[name]}})
        elif "keys" in specs[name]:  # The nearest misses, which a random draw of a large table never is.
            table = truth.hidden[name]
            pairs = combinations(sorted(table), 2)
            draws += [{**truth.hidden, name: table | {a: table[b], b: table[a]}} for a, b in pairs]
    for hidden in draws:
        yield Variant(truth.definition, hidden, (f"the hidden values are {written(hidden)}",))


def _other_rules(variant: Variant) -> Iterator[Variant]:
    definition = variant.definition
    rule, dealt = definition["rule"], _dealt(definition)
    names = sorted({*names_in(rule), *names_in(definition["board"]), *names_in(definition.get("hidden", {}))})
    for path, node in expressions_in(rule):
        yield from (variant.with_expression(path, node, other) for other in _stand_ins(node, names, dealt))
    for name, start in sorted(rule.get("memory", {}).items()):
        for other in [] if isinstance(start, Mapping) else _stand_ins(start, names, dealt):
            if not isinstance(other, Mapping):
                yield variant.edited(("rule", "memory", name), other, f"memory.{name} starts as {written(other)}")
    effects = rule.get("effects", [])
    for index, effect in enumerate(effects):
        others = effects[:index] + effects[index + 1 :]
        yield variant.edited(("rule", "effects"), others, f"rule.effects.{index} is left out")
        for target in _other_names(effect["set"], names, dealt):
            yield variant.edited(("rule", "effects", index, "set"), target, f"rule.effects.{index} sets {target}")
    for source in _REWARD_SOURCES:
        if source != definition["reward_source"]:
            yield variant.edited(("reward_source",), source, f"reward_source is {source}")
    for condition in _looks("here", dealt):
        only = {"if": [condition, rule["points"], 0]}
        yield variant.edited(("rule", "points"), only, f"points are paid only if {written(condition)}")


def _longer_rules(variant: Variant) -> Iterator[Variant]:
    """A short rule has few near misses, so these add to it: another place, a further condition, a weight."""
    dealt = _dealt(variant.definition)
    conditions = [look for owner in ("here", "each") for look in _looks(owner, dealt)]
    for path, node in expressions_in(variant.definition["rule"]):
        others: list[Any] = []
        if isinstance(node, str) and node in _PLACES:
            others = _places_from(node)
        elif isinstance(node, Mapping) or (isinstance(node, str) and "." in node):
            others = [{both: [node, condition]} for both in ("and", "or") for condition in conditions]
            others += [{"multiply": [node, f"here.{axis}"]} for axis in "xy"]
        if isinstance(node, Mapping):
            name, arguments = parts_of(node)
            if name in OPERATORS and OPERATORS[name].gives == "place":
                others += _places_from(arguments[0])
            if name == "count":
                weights = [f"each.{axis}" for axis in "xy"]
                weights += [{"subtract": [2, weight]} for weight in list(weights)]
                weights += [{"if": [condition, 1, -1]} for condition in _looks("each", dealt)]
                others += [{"sum": [{"where": arguments}, weight]} for weight in weights]
        yield from (variant.with_expression(path, node, other) for other in others)


def _places_from(place: Any) -> list[Any]:
    """Every place that one operator leads to."""
    choices = {"place": [place], "direction": list(DIRECTIONS)}
    return [
        {name: list(arguments)}
        for name, operator in OPERATORS.items()
        if operator.gives == "place"
        for arguments in product(*(choices.get(kind, []) for kind in operator.takes))
    ]


def _dealt(definition: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The values that each visible trait of the pieces can take."""
    dealt: dict[str, list[Any]] = {}
    for group in definition["board"].get("pieces", []):
        for trait in VISIBLE_TRAITS:
            if trait in group:
                values = group[trait] if isinstance(group[trait], list) else [group[trait]]
                dealt[trait] = list(dict.fromkeys([*dealt.get(trait, []), *values]))
    return dealt


def _looks(owner: str, dealt: Mapping[str, Sequence[Any]]) -> list[Any]:
    """Conditions on what catches the eye, whether or not the true rule reads it."""
    traits = [trait for trait in ("colour", "shape", "size") if len(dealt.get(trait, ())) > 1]
    return [{"equal": [f"{owner}.{trait}", value]} for trait in traits for value in dealt[trait]]


def _stand_ins(node: Any, names: Sequence[str], dealt: Mapping[str, Any]) -> Iterator[Any]:
    if isinstance(node, bool):
        yield not node
    elif isinstance(node, int):
        yield from (node + 1, node - 1, -node, 0)
    elif isinstance(node, str):
        yield from _other_names(node, names, dealt)
        # Of these, the compiler keeps what suits the name's type.
        yield from ({"not": node}, True, {"subtract": [0, node]}, {"add": [node, 1]}, 1) if "." in node else ()
    elif node is not None:
        yield from _other_calls(node, dealt)


def _other_names(name: str, names: Sequence[str], dealt: Mapping[str, Any]) -> list[str]:
    owner, _, field = name.rpartition(".")
    if name in WORDS:
        others = [word for word in (*names, *DIRECTIONS) if WORDS.get(word) == WORDS[name]]
    elif name in _PLACES:
        others = list(_PLACES)
    elif owner in ("memory", "hidden"):
        others = [other for other in names if other.startswith(("memory.", "hidden."))]
    else:
        traits = [trait for trait in (*dealt, *PLACE_TRAITS) if _type_of_trait(trait) == _type_of_trait(field)]
        others = [f"{owner}.{trait}" if owner else trait for trait in traits]
        others += [f"{place}.{field}" for place in _PLACES if owner]
    return [other for other in others if other != name]


def _type_of_trait(trait: str) -> str | None:
    return "number" if trait in PLACE_TRAITS else PIECE_TRAITS.get(trait)


def _other_calls(call: Mapping[str, Any], dealt: Mapping[str, Any]) -> Iterator[Any]:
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
        for old, new in permutations(dealt, 2):
            yield _with_trait(call, old, new)


def _with_trait(tree: Any, old: str, new: str) -> Any:
    """The same comparison, made of another trait."""
    if isinstance(tree, Mapping):
        return {name: _with_trait(arguments, old, new) for name, arguments in tree.items()}
    if isinstance(tree, list):
        return [_with_trait(branch, old, new) for branch in tree]
    return tree.removesuffix(old) + new if isinstance(tree, str) and tree.rpartition(".")[2] == old else tree
