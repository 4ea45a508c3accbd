"""Breakthrough: a race of pawns to the far side of the board. It runs on OpenSpiel."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from random import Random
from typing import TypedDict

from harness.suites.vs.games import (
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    Matrix,
    PerceptionGrader,
    check_counts,
    grade_matrix,
    uniform,
)
from harness.suites.vs.games.open_spiel import HistoryView, state_after, tree_search

ENGINE = "breakthrough"
COLOURS = ("black", "white")
FILES = "abcdefgh"
SIZE = len(FILES)
EMPTY = "."


class BreakthroughFrame(TypedDict):
    """The board, as rows of `b`, `w` and `.`, from rank 8 down."""

    board: list[str]


class BreakthroughView(BreakthroughFrame, HistoryView):
    """The board, and the seat's own colour."""

    colour: str


class Breakthrough(Game[BreakthroughView]):
    """Breakthrough on an 8 by 8 board, on OpenSpiel.

    The model plays 20 games against `mcts`, 10 from each seat. A move is written `a7a6`. The forms `a7-a6`, `a7xb6` and
    `a7 to a6` are read too.

    - `mcts` is OpenSpiel's C++ tree search, with a new seed for each move. Its defaults are `uct_c` 2,
      `max_simulations` 100 and `rollout_count` 10.
    - `alpha_beta` searches to a `depth` (default 5) with the paper's evaluation. It picks at random among tied moves.
    - `oracle` looks 3 plies ahead, and then follows captures and threats to their end.

    **Reasoning** predicts `alpha_beta` at the paper's six pairs of depths. Most positions have several best moves.

    **Perception** shows random play, and asks for the board as a matrix.
    """

    def __init__(self, seed: int) -> None:
        self._state = state_after(ENGINE, [])

    def acting(self) -> Sequence[int]:
        return [] if self._state.is_terminal() else [self._state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(self._moves())

    def play(self, actions: Mapping[int, str]) -> None:
        (action,) = actions.values()
        self._state.apply_action(self._moves()[action])

    def view(self, seat: int) -> BreakthroughView:
        return {"colour": COLOURS[seat], "board": self._board(), "history": self._state.history()}

    def frames(self, seat: int) -> Sequence[BreakthroughFrame]:
        return [{"board": self._board()}]

    def returns(self) -> Sequence[float]:
        return list(self._state.returns())

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return [action[:2] + link + action[2:] for link in ("x", " x ", "-", " to ")]

    def _moves(self) -> dict[str, int]:
        """OpenSpiel's actions by label. Its star on a capture is left off, as in the paper."""
        return {self._state.action_to_string(action).rstrip("*"): action for action in self._state.legal_actions()}

    def _board(self) -> list[str]:
        return [line[1:] for line in str(self._state).splitlines()[:SIZE]]


# Bitboards: positions as integers, for searching many times faster than through OpenSpiel's states.
#
# The low 64 bits are the pawns of the player to move, and the high 64 the other's. A square is 8 x row + file, with
# rows counted from the mover's home. Reversing all 16 bytes then both swaps the players and turns the board over.

BOARD = 2**64 - 1
ROWS = [0xFF << 8 * row for row in range(SIZE)]
WIN = 10_000
"""The value of a win, which is above any evaluation."""

_NOT_FILE_A, _NOT_FILE_H = 0xFEFEFEFEFEFEFEFE, 0x7F7F7F7F7F7F7F7F


def positions_after(view: BreakthroughView, legal: Sequence[str]) -> dict[str, int]:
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
    """The positions after each move that ends on `onto`: captures first, and the furthest forward first."""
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


def _attacks(mine: int) -> int:
    return (mine & _NOT_FILE_A) << 7 | (mine & _NOT_FILE_H) << 9


def is_lost(position: int) -> bool:
    """Whether the player to move has already lost."""
    return bool(position >> 64 & ROWS[0]) or not position & BOARD


def flipped(position: int) -> int:
    """The position as the other player sees it."""
    return int.from_bytes(position.to_bytes(16, "little"), "big")


def _after(position: int, start: int, end: int) -> int:
    return flipped((position ^ start ^ end) & ~(end << 64))


# The paper's scripted player. A position's value is the mover's furthest row minus the other's. Sooner wins are better.

_MAX_DEPTH = 8
_GOAL = len(ROWS) - 1


def alpha_beta(view: BreakthroughView, legal: Sequence[str], rng: Random, depth: int = 5) -> ActionProbs:
    """A search to a fixed depth, with equal probabilities for all the best moves.

    The evaluation takes few values, so it finds the best one by null-window searches at rising thresholds.
    """
    check_counts("alpha_beta", _MAX_DEPTH, depth=depth)
    positions = positions_after(view, legal)
    thresholds = [*range(-WIN - depth, -WIN + 1), *range(-_GOAL, _GOAL + 1), *range(WIN, WIN + depth + 1)]
    best, low, high = list(legal), 0, len(thresholds) - 1
    # The first two thresholds are next to a shallow search's value, which is seldom far out.
    shallow = max(-_value_now(position) for position in positions.values()) - 1 + depth % 2
    trial, tried = thresholds.index(max(-_GOAL, min(shallow, _GOAL))), 0
    while low < high and len(best) > 1:
        transpositions: dict[int, bool] = {}
        if passing := [
            move for move in best if not _reaches(positions[move], depth - 1, 1 - thresholds[trial], transpositions)
        ]:
            best, low = passing, trial
        else:
            high = trial - 1
        tried += 1
        trial = (low + 1 if passing else high) if tried < 3 else (low + high + 1) // 2
    return uniform(best)


def _reaches(position: int, depth: int, threshold: int, transpositions: dict[int, bool]) -> bool:
    """Whether the mover can force a value of at least `threshold`: alpha-beta with a null window."""
    mine, theirs = position & BOARD, position >> 64
    if not mine or theirs & ROWS[0]:
        return -WIN - depth >= threshold
    my_row, their_row = _my_row(mine), _their_row(theirs)
    if depth == 0:
        return my_row - their_row >= threshold
    # Nothing of its own can be in the way of the leading pawn, so it can always step diagonally.
    if my_row == _GOAL - 1:
        return WIN + depth - 1 >= threshold
    if depth == 1:
        return my_row + 1 - their_row >= threshold or _last_capture_reaches(mine, theirs, threshold)
    onto = BOARD
    if depth == 2 and threshold >= my_row - their_row:
        # The other player will gain a row, so only a capture or a new furthest row can keep up.
        onto = theirs | ROWS[my_row + 1]
    key = position << 4 | depth
    if key not in transpositions:
        transpositions[key] = not all(
            _reaches(child, depth - 1, 1 - threshold, transpositions) for child in successors(position, onto)
        )
    return transpositions[key]


def _last_capture_reaches(mine: int, theirs: int, threshold: int) -> bool:
    """On the last ply, the one move that can beat advancing is to take the other player's leading pawn."""
    leader = theirs & -theirs
    if not leader & _attacks(mine):
        return False
    return (WIN if leader == theirs else _my_row(mine | leader) - _their_row(theirs ^ leader)) >= threshold


def _value_now(position: int) -> int:
    return _my_row(position & BOARD) - _their_row(position >> 64)


def _my_row(mine: int) -> int:
    return (mine.bit_length() - 1) >> 3


def _their_row(theirs: int) -> int:
    return _GOAL - (((theirs & -theirs).bit_length() - 1) >> 3)


# The oracle

_ORACLE_DEPTH = 3
_PAWN_BY_ROW = (30, 20, 22, 25, 29, 35, 40)
_ROW_VALUES = list(zip(ROWS, _PAWN_BY_ROW, strict=False))
_INFINITY = 2 * WIN


def oracle(view: BreakthroughView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """A shallow search that follows captures and threats to their end. It values pawns, advance and the home row."""
    values, best = {}, -_INFINITY
    for move, position in positions_after(view, legal).items():
        # The window ends just below the best so far, so that a tie is exact.
        values[move] = -_value(position, _ORACLE_DEPTH - 1, -_INFINITY, 1 - best)
        best = max(best, values[move])
    return uniform(move for move, value in values.items() if value == best)


def _value(position: int, depth: int, alpha: int, beta: int) -> int:
    """Negamax with alpha-beta pruning, and a quiescence search below depth 0."""
    if is_lost(position):
        return -WIN - depth
    if position & ROWS[-2]:
        return WIN + depth - 1
    theirs = position >> 64
    if intruders := theirs & ROWS[1]:
        best, onto = -WIN - depth + 2, intruders
    elif depth > 0:
        best, onto = -_INFINITY, BOARD
    else:
        best, onto = _material(position) - _material(flipped(position)), theirs
    if best < beta:
        for child in successors(position, onto):
            best = max(best, -_value(child, depth - 1, -beta, -max(alpha, best)))
            if best >= beta:
                break
    return best


def _material(position: int) -> int:
    """The total value of the mover's pawns."""
    return sum([(position & row).bit_count() * value for row, value in _ROW_VALUES])


# Perception


class BreakthroughGrader(PerceptionGrader[BreakthroughView, dict[str, Matrix]]):
    """Grades the board as a matrix."""

    def truth(self, view: BreakthroughView) -> dict[str, Matrix]:
        return {"board": [list(rank) for rank in view["board"]]}

    def blank(self, view: BreakthroughView) -> Mapping[str, object]:
        return {"board": [[EMPTY] * SIZE] * SIZE}

    def grade(self, answer: Mapping[str, object], truth: dict[str, Matrix]) -> Grade:
        return grade_matrix(answer.get("board"), truth["board"], {EMPTY})


SPEC = GameSpec(
    rules=Breakthrough,
    policies={"oracle": oracle, "alpha_beta": alpha_beta, "mcts": partial(tree_search, ENGINE)},
    renderer="harness.renderers.games.breakthrough:draw",
    grader=BreakthroughGrader(),
)
