"""The types of the rule language, and the operators that are plain functions of their arguments."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from harness.envs.puzzles import spatial
from harness.envs.puzzles.board import COLOURS, DIRECTIONS, SHAPES, Board
from harness.envs.puzzles.engines import CLOCKWISE

Type = Literal["number", "condition", "colour", "shape", "direction", "place", "set of places", "null"]

WORDS: Mapping[str, Type] = {
    **dict.fromkeys(COLOURS, "colour"),
    **dict.fromkeys(SHAPES, "shape"),
    **dict.fromkeys(DIRECTIONS, "direction"),
}
PIECE_TRAITS: Mapping[str, Type] = {
    "shape": "shape",
    "colour": "colour",
    "size": "number",
    "number": "number",
    "facing": "direction",
    "level": "number",
    "lit": "condition",
    "mark": "number",
    "collected": "condition",
}
PLACE_TRAITS: Mapping[str, Callable[[Board, int], int]] = {
    "x": lambda board, place: board.places[place].x,
    "y": lambda board, place: board.places[place].y,
    "frames": lambda board, place: sum(frame.holds(board.places[place]) for frame in board.frames),
}


class Operator(NamedTuple):
    takes: tuple[Type, ...]
    gives: Type
    apply: Callable[..., Any]
    """Called with the board and then the arguments, none of which is null."""


def _of_numbers(function: Callable[[int, int], Any], gives: Type = "number") -> Operator:
    return Operator(("number", "number"), gives, lambda _, first, second: function(first, second))


def _of_offsets(measure: Callable[[int, int], int]) -> Operator:
    def apply(board: Board, first: int, second: int) -> int:
        a, b = board.places[first], board.places[second]
        return measure(abs(a.x - b.x), abs(a.y - b.y))

    return Operator(("place", "place"), "number", apply)


def _shared_frames(board: Board, first: int, second: int) -> int:
    return sum(frame.holds(board.places[first]) and frame.holds(board.places[second]) for frame in board.frames)


def _of_link(trait: str) -> Operator:
    def apply(board: Board, source: int, target: int) -> Any:
        link = board.exits[source].get(target)
        return None if link is None else getattr(link, trait)

    return Operator(("place", "place"), PIECE_TRAITS[trait], apply)


OPERATORS: Mapping[str, Operator] = {
    "add": _of_numbers(operator.add),
    "subtract": _of_numbers(operator.sub),
    "multiply": _of_numbers(operator.mul),
    "mod": _of_numbers(lambda number, divisor: number % divisor if divisor else None),
    "difference": _of_numbers(lambda first, second: abs(first - second)),
    "min": _of_numbers(min),
    "max": _of_numbers(max),
    "less": _of_numbers(operator.lt, "condition"),
    "at_most": _of_numbers(operator.le, "condition"),
    "distance": _of_offsets(operator.add),
    "squared_distance": _of_offsets(lambda across, down: across**2 + down**2),
    "hops": Operator(("place", "place"), "number", lambda board, first, second: board.hops[first].get(second)),
    "shared_frames": Operator(("place", "place"), "number", _shared_frames),
    "neighbours": Operator(("place",), "set of places", lambda board, place: tuple(board.exits[place])),
    "next_to": Operator(("place", "direction"), "place", Board.next_to),
    "link_colour": _of_link("colour"),
    "link_number": _of_link("number"),
    "region": Operator(("place", "set of places"), "set of places", spatial.region),
    "ahead": Operator(("place", "direction"), "set of places", spatial.ahead),
    "between": Operator(("place", "place"), "set of places", spatial.between),
    "heading": Operator(("place", "place"), "direction", spatial.heading),
    "bend": Operator(("place", "place", "place"), "number", spatial.bend),
    "mirror": Operator(("place",), "place", spatial.mirror),
    "opposite": Operator(("place",), "place", spatial.opposite),
    "clockwise": Operator(("direction",), "direction", lambda _, direction: CLOCKWISE[direction]),
}


class Aggregate(NamedTuple):
    """An operator that evaluates its second argument on each place of its first."""

    takes: Type
    gives: Type
    combine: Callable[[Mapping[int, Any]], Any]
    """Called with the value on each place, less those that are null."""


def _where(holds: Mapping[int, bool]) -> Sequence[int]:
    return [place for place in holds if holds[place]]


AGGREGATES: Mapping[str, Aggregate] = {
    "where": Aggregate("condition", "set of places", _where),
    "first": Aggregate("condition", "place", lambda holds: next(iter(_where(holds)), None)),
    "count": Aggregate("condition", "number", lambda holds: sum(holds.values())),
    "sum": Aggregate("number", "number", lambda values: sum(values.values())),
    "least": Aggregate("number", "number", lambda values: min(values.values(), default=None)),
    "most": Aggregate("number", "number", lambda values: max(values.values(), default=None)),
}
