"""What is left of a rule tree when its particulars are set aside, to tell new ideas from recoloured ones."""

from collections.abc import Callable, Mapping
from typing import Any

from harness.envs.puzzles.operators import WORDS
from harness.envs.puzzles.trees import COMMUTATIVE

MOST_WITH_ONE_SKELETON = 3


def shape_of(rule: Mapping[str, Any]) -> str:
    """The tree without its constants and the names of its variables. A piece's colour and shape count as alike."""
    return _outline(rule, _role)


def skeleton_of(rule: Mapping[str, Any]) -> str:
    """The operators alone."""
    return _outline(rule, lambda _: "_")


def _outline(rule: Mapping[str, Any], leaf: Callable[[Any], str]) -> str:
    def of_parts(parts: Mapping[str, Any], *keys: str) -> str:
        return ", ".join(f"{key}: {_of_tree(parts[key], leaf)}" for key in keys if key in parts)

    effects = sorted(f"{{{of_parts(effect, 'for_each', 'when', 'set', 'to')}}}" for effect in rule.get("effects", []))
    return ", ".join([of_parts(rule, "allow", "points"), *effects])


def _of_tree(tree: Any, leaf: Callable[[Any], str]) -> str:
    if not isinstance(tree, Mapping):
        return leaf(tree)
    calls = []
    for name, arguments in tree.items():  # A neighbour's file may be at fault, and have several.
        parts = [_of_tree(argument, leaf) for argument in (arguments if isinstance(arguments, list) else [arguments])]
        calls.append(f"{name}({', '.join(sorted(parts) if name in COMMUTATIVE else parts)})")
    return " ".join(calls)


def _role(value: Any) -> str:
    if not isinstance(value, str) or value in WORDS or value.startswith("hidden."):
        return "constant"
    if value.startswith("memory."):
        return "memory"
    return value.replace("colour", "shape")
