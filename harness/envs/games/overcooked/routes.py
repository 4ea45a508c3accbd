"""How far a chef is from facing the cell that it wants to use."""

import math
from functools import lru_cache

from harness.envs.games.overcooked.kitchen import MOVES, Cell, Chef

Job = frozenset[Cell]


@lru_cache(maxsize=8192)
def steps_to(chef: Chef, job: Job, blocked: Cell | None = None) -> float:
    """Without entering `blocked`. Infinite if there is no way."""
    frontier, seen, steps = {chef}, {chef}, 0
    while frontier:
        if any(each.faced in job for each in frontier):
            return steps
        moved = {each.moved(move) for each in frontier for move in MOVES}
        frontier = {each for each in moved if each.cell != blocked} - seen
        seen |= frontier
        steps += 1
    return math.inf
