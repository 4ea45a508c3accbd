"""The random parts of a puzzle: its boards and its hidden information."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random
from typing import Any

from harness.envs.puzzles.arrangements import ARRANGEMENTS, Spec
from harness.envs.puzzles.board import VISIBLE_TRAITS, Board, Frame, Link, Piece
from harness.envs.puzzles.errors import PuzzleError

_LINK_TRAITS = ("colour", "number")


def deal_board(spec: Spec, rng: Random, *, with_avatar: bool) -> Board:
    """A board from the `board` section of a puzzle. An avatar starts on an empty place."""
    board = ARRANGEMENTS[spec["arrangement"]](spec, rng)
    if spec.get("links") is False:
        board = replace(board, links=())
    link_spec = spec.get("links") or {}
    one_way = link_spec.get("one_way", False)
    groups = spec.get("pieces", [])
    pieces = [Piece(**traits) for group in groups for traits in _deal(group, VISIBLE_TRAITS, group["count"], rng)]
    free = list(range(len(board.places)))
    if len(pieces) > (room := len(free) - with_avatar):
        raise PuzzleError(
            ("board", "pieces"),
            f"There are {len(pieces)} pieces, and room for {room}{' beside the avatar' if with_avatar else ''}. "
            "Lower a count or enlarge the board.",
        )
    # One-way links lead away from the first place, so any other start would cut off part of the board.
    start = free.pop(0 if one_way else rng.randrange(len(free))) if with_avatar else None
    dealt = dict(zip(rng.sample(free, len(pieces)), pieces, strict=True))
    links = zip(board.links, _deal(link_spec, _LINK_TRAITS, len(board.links), rng), strict=True)
    return replace(
        board,
        pieces=tuple(dealt.get(place, Piece()) for place in range(len(board.places))),
        links=tuple(Link(link.source, link.target, **traits) for link, traits in links),
        one_way=one_way,
        frames=_deal_frames(spec.get("frames", 0), board, rng),
        start=start,
    )


def _deal(decks: Spec, traits: Sequence[str], count: int, rng: Random) -> list[dict[str, Any]]:
    """The traits of `count` things. The values in a trait's list are used as evenly as they can be."""
    things: list[dict[str, Any]] = [{} for _ in range(count)]
    for trait in traits:
        if trait in decks:
            deck = decks[trait] if isinstance(decks[trait], list) else [decks[trait]]
            values = list(islice(cycle(rng.sample(deck, len(deck))), count))
            for thing, value in zip(things, rng.sample(values, count), strict=True):
                thing[trait] = value
    return things


def _deal_frames(count: int, board: Board, rng: Random) -> tuple[Frame, ...]:
    """Frames whose sides all lie in different gaps of the lattice, so that no two lines merge in the picture."""
    across, down = (_spans(count, length, rng) for length in (board.width, board.height))
    return tuple(Frame(left, top, right, bottom) for (left, right), (top, bottom) in zip(across, down, strict=True))


def _spans(count: int, length: int, rng: Random) -> list[tuple[int, int]]:
    gaps = sorted(rng.sample(range(length + 1), 2 * count))
    opening, closing = rng.sample(gaps[:count], count), rng.sample(gaps[count:], count)
    return [(first, after_last - 1) for first, after_last in zip(opening, closing, strict=True)]


def deal_hidden(specs: Mapping[str, Spec], rng: Random) -> dict[str, Any]:
    """A value or a table for each entry of the `hidden` section. A table's keys are text, as in JSON."""
    return {name: _deal_secret(name, specs[name], rng) for name in sorted(specs)}


def _deal_secret(name: str, spec: Spec, rng: Random) -> Any:
    if "keys" not in spec:
        return rng.choice(spec["from"])
    keys, pool = spec["keys"], spec.get("from", spec["keys"])
    if len(pool) < len(keys):
        raise PuzzleError(("hidden", name, "from"), f"Give at least {len(keys)} values, one for each of the keys.")
    while True:  # The schema asks for two or more distinct keys, so at least a third of the draws succeed.
        table = dict(zip(keys, rng.sample(pool, len(keys)), strict=True))
        if spec["kind"] == "values" or all(key != value for key, value in table.items()):
            return {str(key): value for key, value in table.items()}
