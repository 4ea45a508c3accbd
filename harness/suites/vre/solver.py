"""Exact search: the best, the worst and the average total of a game, by dynamic programming over its states."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from harness.suites.vre.board import PuzzleError
from harness.suites.vre.rule import PuzzleGame

MAX_MOVES = 100_000

_Moves = dict[str, tuple[int, int]]
"""For each action from one state, the number of the next state and the points."""


class Solution:
    """The result of searching every sequence of 1 to `max_actions` actions of a game."""

    def __init__(self, game: PuzzleGame) -> None:
        self.game = game
        self._moves, reached = _explore(game)
        limit, choices = game.rule.max_actions, len(game.actions)
        self.size = len(self._moves) * choices
        """How many moves were searched."""

        # By [actions left][state]. A player may stop at any time, so best is at least 0 and worst at most 0.
        nothing = [0] * reached[limit]
        self._best, worst = [nothing], [nothing]
        summed = nothing  # The totals of all sequences that use every action left, added up.
        for left in range(1, limit + 1):
            layer = [moves.values() for moves in self._moves[: reached[limit - left]]]
            sequences = choices ** (left - 1)
            self._best.append([max(0, *_totals(moves, self._best[-1])) for moves in layer])
            worst.append([min(0, *_totals(moves, worst[-1])) for moves in layer])
            summed = [sum(points * sequences + summed[after] for after, points in moves) for moves in layer]

        # The first action is the only one that can't be declined.
        self.best = max(_totals(self._moves[0].values(), self._best[limit - 1]))
        self.worst = min(_totals(self._moves[0].values(), worst[limit - 1]))
        self.random_total = Fraction(summed[0], choices**limit)
        """The expected total of `max_actions` actions, each drawn uniformly."""

    @property
    def chance(self) -> float:
        """The expected score of random play. The bounds must differ."""
        return float((self.random_total - self.worst) / (self.best - self.worst))

    @property
    def live_moves(self) -> int:
        """How many of the moves searched change the state. The others cost almost no time."""
        return sum(after != state for state, moves in enumerate(self._moves) for after, _ in moves.values())

    def score(self, total: float) -> float:
        """A total as a share of the way from the worst to the best. The bounds must differ."""
        return (total - self.worst) / (self.best - self.worst)

    def total(self, actions: Sequence[str]) -> int:
        """The total of a sequence, read from the search."""
        state = total = 0
        for action in actions:
            state, points = self._moves[state][action]
            total += points
        return total

    def mean_total_in(self, other: "Solution") -> float:
        """The expected total in another game of a player who draws each action from `best_moves` of this one.

        The player uses the fewest actions that reach the best total. If nothing can be gained, it uses them all.
        """
        limit = self.game.rule.max_actions
        length = next(left for left, best in enumerate(self._best) if best[0] == self.best) if self.best > 0 else limit
        shares, total = {(0, 0): 1.0}, 0.0
        for left in range(length, 0, -1):
            onwards: defaultdict[tuple[int, int], float] = defaultdict(float)
            for (state, other_state), share in shares.items():
                moves = self.best_moves(state, left) or {action: move[0] for action, move in self._moves[state].items()}
                for action, after in moves.items():
                    other_after, points = other._moves[other_state][action]
                    onwards[after, other_after] += share / len(moves)
                    total += points * share / len(moves)
            shares = onwards
        return total

    def best_sequence(self) -> list[str]:
        """One of the shortest best sequences. The best total must be positive."""
        length = next(left for left, best in enumerate(self._best) if best[0] == self.best)
        state, sequence = 0, []
        for left in range(length, 0, -1):
            action, state = next(iter(self.best_moves(state, left).items()))
            sequence.append(action)
        return sequence

    def shares_a_best_sequence(self, other: "Solution") -> bool:
        """Whether one sequence is best in both games."""
        return common_best_sequence([self, other]) is not None

    def best_moves(self, state: int, left: int) -> dict[str, int]:
        """The actions that keep the best total within reach, and where they lead. The start is state 0."""
        wanted = self.best if left == self.game.rule.max_actions else self._best[left][state]
        return {
            action: after
            for action, (after, points) in self._moves[state].items()
            if points + self._best[left - 1][after] == wanted
        }

    def may_stop(self, state: int, left: int) -> bool:
        """Whether there is nothing more to gain."""
        return self._best[left][state] == 0


def common_best_sequence(solutions: Sequence[Solution]) -> list[str] | None:
    """One of the shortest sequences that are best in every game, if there are any."""
    paths: dict[tuple[int, ...], list[str]] = {(0,) * len(solutions): []}
    for left in range(solutions[0].game.rule.max_actions, 0, -1):
        longer = {}
        for states, path in paths.items():
            moves = [solution.best_moves(state, left) for solution, state in zip(solutions, states, strict=True)]
            for action in moves[0]:
                if all(action in options for options in moves):
                    longer[tuple(options[action] for options in moves)] = [*path, action]
        paths = longer
        for states, path in paths.items():
            if all(solution.may_stop(state, left - 1) for solution, state in zip(solutions, states, strict=True)):
                return path
    return None


def _totals(moves: Iterable[tuple[int, int]], onwards: Sequence[int]) -> list[int]:
    return [points + onwards[after] for after, points in moves]


def _explore(game: PuzzleGame) -> tuple[list[_Moves], list[int]]:
    """The moves from each state, numbered breadth first, and how many states 0, 1, 2... actions can reach."""
    actions, limit = game.actions, game.rule.max_actions
    numbers, reached = {game.start: 0}, [1]
    moves: list[_Moves] = []
    for depth in range(limit):
        if len(numbers) * len(actions) > MAX_MOVES:
            raise PuzzleError(
                ("max_actions",),
                f"The exact search is too large: {depth} of {limit} actions already reach {len(numbers):,} states, "
                f"which have {len(numbers) * len(actions):,} moves, and the limit is {MAX_MOVES:,}. Lower max_actions "
                f"to {depth}, shrink the board, or keep fewer values in `memory`.",
            )
        for state in list(numbers)[len(moves) :]:
            results = {action: game.act(state, action) for action in actions}
            moves.append(
                {
                    action: (numbers.setdefault(after, len(numbers)), points)
                    for action, (after, points) in results.items()
                }
            )
        reached.append(len(numbers))
    return moves, reached
