"""Rules that a player might believe in place of the true one: small changes to its tree and its hidden values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, islice
from random import Random
from typing import Any

from harness.envs.puzzles.dealing import deal_hidden
from harness.envs.puzzles.edits import Edits
from harness.envs.puzzles.errors import KeyPath, PuzzleError
from harness.envs.puzzles.rule import Rule
from harness.envs.puzzles.trees import expressions_in, replaced, written

_REWARD_SOURCES = ("collect", "condition", "differential")
_SETTABLE = ("memory.", "here.", "previous.", "each.")
_HIDDEN_DRAWS = 40
_ROUNDS_OF_DOUBLES, _DOUBLES_AT_A_TIME = 4, 3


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
    rule, edits = variant.definition["rule"], Edits(variant.definition)
    for path, node in expressions_in(rule):
        yield from (variant.with_expression(path, node, other) for other in edits.stand_ins(node))
    for name, start in sorted(rule.get("memory", {}).items()):
        for other in () if isinstance(start, Mapping) else edits.stand_ins(start):
            yield variant.edited(("rule", "memory", name), other, f"memory.{name} starts as {written(other)}")
    effects = rule.get("effects", [])
    for index, effect in enumerate(effects):
        others = effects[:index] + effects[index + 1 :]
        yield variant.edited(("rule", "effects"), others, f"rule.effects.{index} is left out")
        for target in edits.other_names(effect["set"]):
            if target.startswith(_SETTABLE):
                yield variant.edited(("rule", "effects", index, "set"), target, f"rule.effects.{index} sets {target}")
    for source in _REWARD_SOURCES:
        if source != variant.definition["reward_source"]:
            yield variant.edited(("reward_source",), source, f"reward_source is {source}")
    for condition in edits.looks("here"):
        only = {"if": [condition, rule["points"], 0]}
        yield variant.edited(("rule", "points"), only, f"points are paid only if {written(condition)}")


def _longer_rules(variant: Variant) -> Iterator[Variant]:
    edits = Edits(variant.definition)
    for path, node in expressions_in(variant.definition["rule"]):
        yield from (variant.with_expression(path, node, other) for other in edits.additions(node))
