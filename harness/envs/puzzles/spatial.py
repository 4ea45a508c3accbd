"""Lines, angles, symmetry and regions on a board. Places are given and returned by index."""

from collections.abc import Collection
from math import gcd

from harness.envs.puzzles.board import DIRECTIONS, Board


def mirror(board: Board, place: int) -> int | None:
    _, x, y = board.places[place]
    return board.place_at.get((board.width - 1 - x, y))


def opposite(board: Board, place: int) -> int | None:
    _, x, y = board.places[place]
    return board.place_at.get((board.width - 1 - x, board.height - 1 - y))


def ahead(board: Board, place: int, direction: str) -> list[int]:
    """The places straight on from one, nearest first. A gap in a grid is a wall, which ends the view."""
    (_, x, y), (right, down) = board.places[place], DIRECTIONS[direction]
    seen = []
    for steps in range(1, max(board.width, board.height)):
        if (other := board.place_at.get((x + steps * right, y + steps * down))) is not None:
            seen.append(other)
        elif board.arrangement == "grid":
            break
    return seen


def between(board: Board, first: int, second: int) -> list[int]:
    """The places exactly on the straight line from one to another, in that order, without its ends."""
    (_, x, y), (right, down) = board.places[first], _offset(board, first, second)
    parts = gcd(right, down)
    points = ((x + part * right // parts, y + part * down // parts) for part in range(1, parts))
    return [board.place_at[point] for point in points if point in board.place_at]


def heading(board: Board, first: int, second: int) -> str | None:
    """The direction nearest to that of the line from one place to another, or None if two are equally near."""
    right, down = _offset(board, first, second)
    if abs(right) == abs(down):
        return None
    if abs(right) > abs(down):
        return "right" if right > 0 else "left"
    return "down" if down > 0 else "up"


def bend(board: Board, first: int, middle: int, last: int) -> int:
    """1 if the way through three places bends right, -1 if it bends left, and 0 if they are in line."""
    (right, down), (then_right, then_down) = _offset(board, first, middle), _offset(board, middle, last)
    cross = right * then_down - down * then_right
    return (cross > 0) - (cross < 0)


def region(board: Board, origin: int, within: Collection[int]) -> list[int]:
    """A place, and then all that links lead to from it without leaving `within`, nearest first."""
    reached = [origin]
    for place in reached:  # The list grows as it is read.
        reached.extend(other for other in board.exits[place] if other in within and other not in reached)
    return reached


def _offset(board: Board, first: int, second: int) -> tuple[int, int]:
    a, b = board.places[first], board.places[second]
    return b.x - a.x, b.y - a.y
