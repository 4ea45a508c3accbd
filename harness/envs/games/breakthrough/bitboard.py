"""Positions as integers, for searching many times faster than through OpenSpiel's states.

The low 64 bits are the pawns of the player to move, and the high 64 the other's. A square is 8 x row + file, with
rows counted from the mover's home. Reversing all 16 bytes then both swaps the players and turns the board over.
"""

from collections.abc import Iterator, Sequence

from harness.envs.games.breakthrough.rules import COLOURS, EMPTY, FILES, SIZE
from harness.envs.games.game import View

BOARD = 2**64 - 1
ROWS = [0xFF << 8 * row for row in range(SIZE)]
WIN = 10_000
"""More than any evaluation."""

_NOT_FILE_A, _NOT_FILE_H = 0xFEFEFEFEFEFEFEFE, 0x7F7F7F7F7F7F7F7F


def after_each(view: View, legal: Sequence[str]) -> dict[str, int]:
    """The position that each move leaves to the other player."""
    is_black = view["colour"] == COLOURS[0]
    marks = "".join(view["board"] if is_black else reversed(view["board"]))
    position = sum(
        1 << (square if mark == view["colour"][0] else square + 64)
        for square, mark in enumerate(marks)
        if mark != EMPTY
    )

    def bit(name: str) -> int:
        rank = int(name[1])
        return 1 << 8 * (SIZE - rank if is_black else rank - 1) + FILES.index(name[0])

    return {move: _after(position, bit(move[:2]), bit(move[2:])) for move in legal}


def successors(position: int, onto: int = BOARD) -> Iterator[int]:
    """After each move that ends on `onto`: captures first, and the furthest forward first."""
    mine, theirs = position & BOARD, position >> 64
    left, right, free = (mine & _NOT_FILE_A) << 7, (mine & _NOT_FILE_H) << 9, onto & ~(mine | theirs)
    ahead = mine << 8 & free
    diagonal = left | right
    for ends in (diagonal & theirs & onto, diagonal & free | ahead):
        while ends:
            end = 1 << ends.bit_length() - 1
            ends ^= end
            if end & left:
                yield _after(position, end >> 7, end)
            if end & right:
                yield _after(position, end >> 9, end)
            if end & ahead:
                yield _after(position, end >> 8, end)


def attacks(mine: int) -> int:
    return (mine & _NOT_FILE_A) << 7 | (mine & _NOT_FILE_H) << 9


def is_lost(position: int) -> bool:
    return bool(position >> 64 & ROWS[0]) or not position & BOARD


def turned(position: int) -> int:
    """As the other player sees it."""
    return int.from_bytes(position.to_bytes(16, "little"), "big")


def _after(position: int, start: int, end: int) -> int:
    return turned((position ^ start ^ end) & ~(end << 64))
