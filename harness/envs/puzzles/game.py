"""A rule played on a board."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from harness.envs.puzzles.board import Board, Link
from harness.envs.puzzles.engines import Pieces, with_trait
from harness.envs.puzzles.errors import PuzzleError
from harness.envs.puzzles.rule import Rule
from harness.envs.puzzles.scope import Scope


class State(NamedTuple):
    memory: tuple[Any, ...]
    pieces: Pieces
    position: int | None
    used_links: frozenset[Link] = frozenset()


class Game:
    def __init__(self, rule: Rule, board: Board) -> None:
        self.rule = rule
        self.board = board
        self.start = State(rule.initial_memory, board.pieces, board.start)
        self.cases: set[Hashable] = set()
        """The branches of the rule and the hidden entries that play has met so far."""
        arguments = rule.engine.actions(board)
        if not arguments:
            raise PuzzleError(("engine",), "This engine acts on links, and the board has none. Change one of the two.")
        if strangers := sorted(rule.remapping.keys() - arguments.keys()):
            raise PuzzleError(("hidden",), f"{strangers[0]!r} is remapped, but it isn't an action on every board.")
        self._arguments = {action: arguments[rule.remapping.get(action, action)] for action in arguments}
        self._worths: dict[State, int] = {}

    @property
    def actions(self) -> list[str]:
        return list(self._arguments)

    def meets_requirement(self) -> bool:
        return self.rule.suits(self._at_rest(self.start))

    def play(self, actions: Sequence[str]) -> list[int]:
        """The points for each action of a sequence from the start."""
        state, points = self.start, []
        for action in actions:
            state, gained = self.act(state, action)
            points.append(gained)
        return points

    def act(self, state: State, action: str) -> tuple[State, int]:
        """The next state and the points. An action that can't be done changes nothing and pays nothing."""
        rule = self.rule
        move = rule.engine.move(self.board, state.pieces, state.position, self._arguments[action])
        if move is None:
            return state, 0
        scope = Scope(
            self.board,
            state.memory,
            state.pieces,
            move.here,
            move.previous,
            move.link,
            move.direction,
            state.used_links,
        )
        if not rule.allows(scope):
            self.cases.update(scope.cases)
            return state, 0
        scope.pieces = move.pieces
        points = 0
        if rule.reward_source == "condition":
            points = rule.points(scope)
        elif rule.reward_source == "collect" and not scope.pieces[move.here].collected:
            points = rule.points(scope)
            scope.pieces = with_trait(scope.pieces, move.here, "collected", True)
        for effect in rule.effects:
            effect(scope)
        self.cases.update(scope.cases)
        used_links = state.used_links | {move.link} if rule.keeps_links and move.link else state.used_links
        after = State(scope.memory, scope.pieces, scope.here if rule.keeps_position else None, used_links)
        if rule.reward_source == "differential":
            points = self._worth(after) - self._worth(state)
        return after, points

    def _at_rest(self, state: State) -> Scope:
        return Scope(self.board, state.memory, state.pieces, state.position)

    def _worth(self, state: State) -> int:
        worth = self._worths.get(state)
        if worth is None:
            scope = self._at_rest(state)
            worth = self._worths[state] = self.rule.points(scope)
            self.cases.update(scope.cases)
        return worth
