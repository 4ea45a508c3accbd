"""Walking and editing the expression trees of a puzzle's `rule` section, as they were written in YAML."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.envs.puzzles.errors import KeyPath

COMMUTATIVE = frozenset(
    {"add", "multiply", "difference", "min", "max", "equal", "and", "or"}
    | {"distance", "squared_distance", "hops", "shared_frames", "between"}
)


def parts_of(call: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The operator of a call, and its arguments."""
    [(name, arguments)] = call.items()
    return name, arguments if isinstance(arguments, list) else [arguments]


def expressions_in(rule: Mapping[str, Any]) -> Iterator[tuple[KeyPath, Any]]:
    """Every expression of a rule and every part of one, with its path."""
    for key in ("allow", "points"):
        if key in rule:
            yield from _nodes(rule[key], (key,))
    for index, effect in enumerate(rule.get("effects", [])):
        for key in ("for_each", "when", "to"):
            if key in effect:
                yield from _nodes(effect[key], ("effects", index, key))


def _nodes(tree: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    yield path, tree
    if isinstance(tree, Mapping):
        name, arguments = parts_of(tree)
        for index, argument in enumerate(arguments):
            yield from _nodes(argument, (*path, name, index) if isinstance(tree[name], list) else (*path, name))


def replaced(tree: Any, path: KeyPath, value: Any) -> Any:
    """A copy with `value` at `path`."""
    if not path:
        return value
    copy = tree.copy()
    copy[path[0]] = replaced(tree[path[0]], path[1:], value) if path[1:] else value
    return copy


def written(tree: Any) -> str:
    """A tree on one line, as a puzzle's file would have it."""
    if isinstance(tree, Mapping):
        return "{" + ", ".join(f"{key}: {written(tree[key])}" for key in sorted(tree)) + "}"
    if isinstance(tree, list):
        return f"[{', '.join(map(written, tree))}]"
    return "null" if tree is None else str(tree).lower() if isinstance(tree, bool) else str(tree)
