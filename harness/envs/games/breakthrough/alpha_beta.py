"""The paper's searcher. A position is worth the mover's furthest row less the other's, and a sooner win is better."""

from collections.abc import Sequence
from random import Random

from harness.envs.games.breakthrough.bitboard import BOARD, ROWS, WIN, after_each, attacks, successors
from harness.envs.games.counts import check_counts
from harness.envs.games.game import Odds, View, evenly

_DEEPEST = 8
_GOAL = len(ROWS) - 1


def alpha_beta(view: View, legal: Sequence[str], rng: Random, depth: int = 5) -> Odds:
    """Even odds on all the best moves. The evaluation takes few values, so it raises a bar until none clears it."""
    check_counts("alpha_beta", _DEEPEST, depth=depth)
    positions = after_each(view, legal)
    bars = [*range(-WIN - depth, -WIN + 1), *range(-_GOAL, _GOAL + 1), *range(WIN, WIN + depth + 1)]
    best, low, high = list(legal), 0, len(bars) - 1
    # The first two bars are next to a shallow search's value, which is seldom far out.
    shallow = max(-_value_now(each) for each in positions.values()) - 1 + depth % 2
    trial, tried = bars.index(max(-_GOAL, min(shallow, _GOAL))), 0
    while low < high and len(best) > 1:
        known: dict[int, bool] = {}
        if clear := [move for move in best if not _reaches(positions[move], depth - 1, 1 - bars[trial], known)]:
            best, low = clear, trial
        else:
            high = trial - 1
        tried += 1
        trial = (low + 1 if clear else high) if tried < 3 else (low + high + 1) // 2
    return evenly(best)


def _reaches(position: int, depth: int, bar: int, known: dict[int, bool]) -> bool:
    """Whether the mover can force a value of `bar` or more: alpha-beta with a null window."""
    mine, theirs = position & BOARD, position >> 64
    if not mine or theirs & ROWS[0]:
        return -WIN - depth >= bar
    my_row, their_row = _my_row(mine), _their_row(theirs)
    if depth == 0:
        return my_row - their_row >= bar
    # Nothing of its own can be in the way of the leading pawn, so it can always step diagonally.
    if my_row == _GOAL - 1:
        return WIN + depth - 1 >= bar
    if depth == 1:
        return my_row + 1 - their_row >= bar or _last_capture_reaches(mine, theirs, bar)
    onto = BOARD
    if depth == 2 and bar >= my_row - their_row:
        # The other player will gain a row, so only a capture or a new furthest row can keep up.
        onto = theirs | ROWS[my_row + 1]
    key = position << 4 | depth
    if key not in known:
        known[key] = not all(_reaches(each, depth - 1, 1 - bar, known) for each in successors(position, onto))
    return known[key]


def _last_capture_reaches(mine: int, theirs: int, bar: int) -> bool:
    """On the last ply, the one move that can beat advancing is to take the other player's leading pawn."""
    leader = theirs & -theirs
    if not leader & attacks(mine):
        return False
    return (WIN if leader == theirs else _my_row(mine | leader) - _their_row(theirs ^ leader)) >= bar


def _value_now(position: int) -> int:
    return _my_row(position & BOARD) - _their_row(position >> 64)


def _my_row(mine: int) -> int:
    return (mine.bit_length() - 1) >> 3


def _their_row(theirs: int) -> int:
    return _GOAL - (((theirs & -theirs).bit_length() - 1) >> 3)
