"""A shallow search that follows captures and threats to their end, and values pawns, ground and the home row."""

from collections.abc import Sequence
from random import Random

from harness.envs.games.breakthrough.bitboard import BOARD, ROWS, WIN, after_each, is_lost, successors, turned
from harness.envs.games.game import Odds, View, evenly

_DEPTH = 3
_PAWN_BY_ROW = (30, 20, 22, 25, 29, 35, 40)
_WORTH = list(zip(ROWS, _PAWN_BY_ROW, strict=False))
_UNREACHABLE = 2 * WIN


def oracle(view: View, legal: Sequence[str], rng: Random) -> Odds:
    values, best = {}, -_UNREACHABLE
    for move, position in after_each(view, legal).items():
        # The window ends just below the best so far, so that a tie is exact.
        values[move] = -_value(position, _DEPTH - 1, -_UNREACHABLE, 1 - best)
        best = max(best, values[move])
    return evenly(move for move, value in values.items() if value == best)


def _value(position: int, depth: int, alpha: int, beta: int) -> int:
    if is_lost(position):
        return -WIN - depth
    if position & ROWS[-2]:
        return WIN + depth - 1
    theirs = position >> 64
    if intruders := theirs & ROWS[1]:
        best, onto = -WIN - depth + 2, intruders
    elif depth > 0:
        best, onto = -_UNREACHABLE, BOARD
    else:
        best, onto = _worth(position) - _worth(turned(position)), theirs
    if best < beta:
        for each in successors(position, onto):
            best = max(best, -_value(each, depth - 1, -beta, -max(alpha, best)))
            if best >= beta:
                break
    return best


def _worth(position: int) -> int:
    """Of the mover's pawns."""
    return sum([(position & row).bit_count() * worth for row, worth in _WORTH])
