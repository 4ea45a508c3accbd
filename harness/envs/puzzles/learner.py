"""The reference learner: it tells candidate rules apart by experiment, until they agree on how to play the test."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from random import Random

from harness.envs.puzzles.errors import PuzzleError
from harness.envs.puzzles.game import Game
from harness.envs.puzzles.search import MAX_MOVES, Solution, common_best_sequence

MAX_ATTEMPTS = 10
_OPEN_ATTEMPTS = 6
"""After these, it only tries what bears on the test."""
_OPTIONS = 6
"""Random attempts that are weighed before each one is made."""
_PANEL = 20
"""Candidates on which they are weighed."""


@dataclass(eq=False)
class Candidate:
    """What one rule would do on each of the two boards."""

    exploration: Game
    test: Game

    @cached_property
    def solution(self) -> Solution | None:
        """Of the test board. None if the search is too large."""
        with suppress(PuzzleError):
            return Solution(self.test)
        return None


@dataclass(frozen=True)
class Lesson:
    attempts: list[list[str]]
    answer: list[str] | None
    """A test sequence that is best under every candidate that is left, or None if they still disagree."""
    left: list[Candidate]


def learn(candidates: Sequence[Candidate], attempt: Callable[[Sequence[str]], list[int]], rng: Random) -> Lesson:
    """All that the learner knows of the true rule is the points that `attempt` gives on the exploration board."""
    left = rng.sample(candidates, len(candidates))
    attempts: list[list[str]] = []
    while True:
        actions = _most_telling(left, rng) if len(attempts) < _OPEN_ATTEMPTS else None
        if actions is None:
            answer, disputing = _agree(left)
            if answer is None and len(attempts) < MAX_ATTEMPTS:
                actions = _deciding(disputing, left, rng)
            if actions is None and not attempts:  # Even with nothing to find out, it looks once.
                actions = wander(left[0].exploration, rng)
            if actions is None:
                return Lesson(attempts, answer, left)
        attempts.append(actions)
        points = attempt(actions)
        left = [candidate for candidate in left if candidate.exploration.play(actions) == points]


def _most_telling(left: Sequence[Candidate], rng: Random) -> list[str] | None:
    """Of a few random attempts, the one that should leave the fewest candidates, unless none would rule any out."""
    panel = [candidate.exploration for candidate in left[:_PANEL]]
    options = [wander(rng.choice(panel), rng) for _ in range(_OPTIONS)]
    outcomes = [Counter(tuple(game.play(actions)) for game in panel) for actions in options]
    pairs_left_together = [sum(count**2 for count in outcome.values()) for outcome in outcomes]
    best = pairs_left_together.index(min(pairs_left_together))
    return options[best] if len(outcomes[best]) > 1 else None


def _deciding(disputing: Sequence[Candidate], left: Sequence[Candidate], rng: Random) -> list[str] | None:
    """An attempt that is sure to rule out a candidate, and one of the dispute if it can. None if there is none."""
    *others, last = disputing
    for other in dict.fromkeys([*others, *left]):
        if other is not last and (opening := separating_sequence(last.exploration, other.exploration)):
            return wander(last.exploration, rng, opening)
    return None


def _agree(candidates: Sequence[Candidate]) -> tuple[list[str] | None, list[Candidate]]:
    """A test sequence that is best for all, or else a few that have none in common. Few are solved in that case."""
    heard: list[Candidate] = []
    solutions: list[Solution] = []
    answer = None
    while objector := next((candidate for candidate in candidates if not _is_best(answer, candidate)), None):
        heard.append(objector)
        if objector.solution is None:
            return None, heard
        solutions.append(objector.solution)
        if (answer := common_best_sequence(solutions)) is None:
            return None, heard
    return answer, []


def _is_best(actions: Sequence[str] | None, candidate: Candidate) -> bool:
    if actions is None or candidate.solution is None:
        return False
    return sum(candidate.test.play(actions)) == candidate.solution.best


def separating_sequence(first: Game, second: Game) -> list[str] | None:
    """A shortest sequence for which two games give different points. Gives up after `MAX_MOVES` moves."""
    actions = first.actions
    paths: dict[tuple[object, object], list[str]] = {(first.start, second.start): []}
    queue = [(first.start, second.start)]
    for mine, theirs in queue:
        path = paths[mine, theirs]
        for action in actions:
            (my_next, my_points), (their_next, their_points) = first.act(mine, action), second.act(theirs, action)
            if my_points != their_points:
                return [*path, action]
            has_room = len(path) + 1 < first.rule.max_actions and len(queue) * len(actions) < MAX_MOVES
            if has_room and (my_next, their_next) not in paths:
                paths[my_next, their_next] = [*path, action]
                queue.append((my_next, their_next))
    return None


def wander(game: Game, rng: Random, opening: Sequence[str] = ()) -> list[str]:
    """`opening`, filled up to full length with random actions that do something, where there are any."""
    state, sequence = game.start, list[str]()
    for step in range(game.rule.max_actions):
        for action in opening[step : step + 1] or rng.sample(game.actions, len(game.actions)):
            after, points = game.act(state, action)
            if points or after != state:
                break
        state = after
        sequence.append(action)
    return sequence
