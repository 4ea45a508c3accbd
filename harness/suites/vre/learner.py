"""The reference learner, which shows that a puzzle can be learned, and how many attempts that takes.

It starts from the true rule and its mutants as candidates. Its attempts rule candidates out, until those that are left
agree on how to play the test. A *rival* is a candidate that would play the test differently from the true rule: none
of its best test sequences is best under the true rule. A puzzle needs 20 rivals that behave differently.

The candidates are made with a fixed seed:

- Near mutants, up to 300, have other hidden values or one change. A change replaces a constant, word, trait, place or
  operator, exchanges arguments, negates or drops a part, uses another reward source, or pays for only one colour,
  shape or size. All that are well typed become candidates.
- Far mutants add a condition, a weight or a step to another place, or make two changes. Up to 600 are tried, until
  there are enough rivals. Those that are rivals become candidates.

The learner gets the candidates shuffled and unlabelled, and sees only the points of its own attempts. Of six random
attempts, it makes the one that best splits the remaining candidates. When none splits them, or after six attempts, it
looks for a test sequence that is best under all of them. If there is none, it searches for an attempt that separates
two of them. It must find that sequence within 10 attempts, in each of five runs. Most mutants share the true hidden
values, which hints at where to look. So it must also succeed in five runs whose candidates differ only in those values.
"""

import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, takewhile
from random import Random
from statistics import fmean
from typing import TypedDict

from harness.media.cache import cached
from harness.suites.vre.board import Board, PuzzleError
from harness.suites.vre.clauses import MutantGame
from harness.suites.vre.mutations import Mutants, Variant
from harness.suites.vre.puzzle_file import PHASES, PuzzleDoc, once_per_process
from harness.suites.vre.rule import PuzzleGame, Rule, State
from harness.suites.vre.solver import MAX_MOVES, Solution, common_best_sequence
from harness.utils.hashing import derive_seed

LEARNER_VERSION = 5
"""Raise this when a change to the mutations or the learner changes a study: the cache holds earlier ones."""
MAX_ATTEMPTS = 10
MIN_RIVALS = 20

_MOST_NEAR, _MOST_FAR = 300, 600
_RUNS = 5
"""Runs of the learner. A single run is too noisy to measure difficulty."""
_OPEN_ATTEMPTS = 6
"""After this many attempts, the learner only tries what matters for the test."""
_OPTIONS = 6
"""The number of random attempts from which each real one is chosen."""
_PANEL = 20
"""The number of candidates on which those are compared."""
_PROBES = 3
_BEAM = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Study:
    """The reference learner's findings about one puzzle."""

    moves: int
    """The size of the exact search of the test board."""
    candidates: int
    rivals: int
    """A lower bound: only those are counted for which a short search finds proof."""
    attempts: list[list[str]]
    """The attempts of the learner's longest run."""
    answer: list[str] | None
    """That run's sequence for the test, or None unless it is a best one."""
    difficulty: float | None
    """The mean number of attempts in a run, or None if one failed."""
    confusable: str | None = None
    """If a run failed, how a remaining candidate differs from the truth."""
    ran_out: bool = False
    """Whether that run used up its attempts, rather than finding no attempt that could decide."""

    @property
    def passes(self) -> bool:
        return self.confusable is None and self.rivals >= MIN_RIVALS


class Guidance(TypedDict):
    """The keys that `guided: true` adds to a document."""

    reference_attempts: list[list[str]]
    reference_difficulty: float | None
    """None if the seed drew boards on which the learner's attempts don't settle the test."""


@dataclass(eq=False)
class Candidate:
    """One rule that the learner considers, played on each of the two boards."""

    exploration: PuzzleGame
    test: PuzzleGame

    @cached_property
    def solution(self) -> Solution | None:
        """The solution of the test board, or None if the search is too large."""
        with suppress(PuzzleError):
            return Solution(self.test)
        return None


@dataclass(frozen=True)
class LearnerRun:
    """One run of the learner: its attempts, its answer, and the candidates that are left."""

    attempts: list[list[str]]
    answer: list[str] | None
    """A test sequence that is best under every candidate that is left, or None if they still disagree."""
    left: list[Candidate]


def study_of(doc: PuzzleDoc) -> Study:
    """The study of a document. It is never cached on disk, where it could outlive the code that it checked."""
    exploration, test = (Board.from_description(doc[phase]["board"]) for phase in PHASES)
    truth, rng = Variant(doc["definition"], doc["hidden_values"]), Random(derive_seed("learner", doc["id"]))
    return once_per_process(["study", study_recipe(doc)], lambda: _study(truth, exploration, test, rng))


def guidance(doc: PuzzleDoc) -> Guidance:
    """The learner's attempts and difficulty for a document, from the cache if they are there."""

    def made() -> str:
        found = study_of(doc)
        return json.dumps({"reference_attempts": found.attempts, "reference_difficulty": found.difficulty})

    path = cached("puzzle_guidance", study_recipe(doc), ".json", lambda scratch: scratch.write_text(made()))
    fields: Guidance = json.loads(path.read_text())
    if fields["reference_difficulty"] is None:
        logger.warning(
            "Puzzle %d: The reference learner's attempts don't reveal enough to solve the test. "
            "Run `harness validate` for details.",
            doc["id"],
        )
    return fields


def study_recipe(doc: PuzzleDoc) -> list[object]:
    """All that decides a document's study, as a cache key."""
    return [LEARNER_VERSION, doc["definition"], doc["hidden_values"], *(doc[phase] for phase in PHASES)]


def _study(truth: Variant, exploration: Board, test: Board, rng: Random) -> Study:
    """The candidates are every near mutant, and far ones until there are enough rivals on the test board."""

    def candidate_of(rule: Rule) -> Candidate:
        return Candidate(MutantGame(rule, exploration), MutantGame(rule, test))

    true = candidate_of(Rule(truth.definition, truth.hidden))
    solution = true.solution = Solution(true.test)
    variants, rivals, mutants = {true: truth}, Rivals(solution, rng), Mutants(truth, rng)
    for variant, rule in islice(mutants.near(), _MOST_NEAR):
        variants[candidate := candidate_of(rule)] = variant
        rivals.consider(candidate.test)
    for variant, rule in takewhile(lambda _: rivals.count < MIN_RIVALS, islice(mutants.far(), _MOST_FAR)):
        if rivals.consider((candidate := candidate_of(rule)).test):
            variants[candidate] = variant
    # Most mutants share the true hidden values, which hints at where to look. Among other draws alone, nothing does.
    redrawn = [candidate for candidate, variant in variants.items() if variant.definition is truth.definition]
    batches = [
        [learn(candidates, true.exploration.play, rng) for _ in range(_RUNS)]
        for candidates in (list(variants), redrawn)
    ]

    def is_right(run: LearnerRun) -> bool:
        return run.answer is not None and sum(true.test.play(run.answer)) == solution.best

    longest = max(batches[0], key=lambda run: len(run.attempts))
    found = Study(
        moves=solution.size,
        candidates=len(variants),
        rivals=rivals.count,
        attempts=longest.attempts,
        answer=longest.answer if is_right(longest) else None,
        difficulty=max(fmean(len(run.attempts) for run in batch) for batch in batches),
    )
    for run in chain(*batches):
        if not is_right(run):
            misleading = _most_misleading([candidate for candidate in variants if candidate in run.left], solution)
            return replace(
                found,
                difficulty=None,
                confusable=", and then ".join(variants[misleading].changes),
                ran_out=len(run.attempts) == MAX_ATTEMPTS,
            )
    return found


def _most_misleading(remaining: list[Candidate], truth: Solution) -> Candidate:
    """The first that shares no best test sequence with the truth, or else the first that rejects the usual one."""

    def agreement(candidate: Candidate) -> tuple[bool, bool]:
        if (solution := candidate.solution) is None:
            return False, True
        return truth.shares_a_best_sequence(solution), sum(candidate.test.play(truth.best_sequence())) == solution.best

    return min(remaining, key=agreement)


def learn(candidates: Sequence[Candidate], attempt: Callable[[Sequence[str]], list[int]], rng: Random) -> LearnerRun:
    """Make attempts until the remaining candidates agree on the test, or no attempt can help.

    All that the learner knows of the true rule is the points that `attempt` gives on the exploration board.
    """
    left = rng.sample(candidates, len(candidates))
    attempts: list[list[str]] = []
    while True:
        actions = _most_informative(left, rng) if len(attempts) < _OPEN_ATTEMPTS else None
        if actions is None:
            answer, disputing = _agree(left)
            if answer is None and len(attempts) < MAX_ATTEMPTS:
                actions = _deciding(disputing, left, rng)
            if actions is None and not attempts:  # Even with nothing to find out, it looks once.
                actions = random_attempt(left[0].exploration, rng)
            if actions is None:
                return LearnerRun(attempts, answer, left)
        attempts.append(actions)
        points = attempt(actions)
        left = [candidate for candidate in left if candidate.exploration.play(actions) == points]


def _most_informative(left: Sequence[Candidate], rng: Random) -> list[str] | None:
    """Of a few random attempts, the one that should leave the fewest candidates, unless none would rule any out."""
    panel = [candidate.exploration for candidate in left[:_PANEL]]
    options = [random_attempt(rng.choice(panel), rng) for _ in range(_OPTIONS)]
    outcomes = [Counter(tuple(game.play(actions)) for game in panel) for actions in options]
    pairs_left_together = [sum(count**2 for count in outcome.values()) for outcome in outcomes]
    best = pairs_left_together.index(min(pairs_left_together))
    return options[best] if len(outcomes[best]) > 1 else None


def _deciding(disputing: Sequence[Candidate], left: Sequence[Candidate], rng: Random) -> list[str] | None:
    """An attempt that is sure to rule out a candidate, and one of the dispute if it can. None if there is none."""
    *others, last = disputing
    for other in dict.fromkeys([*others, *left]):
        if other is not last and (opening := separating_sequence(last.exploration, other.exploration)):
            return random_attempt(last.exploration, rng, opening)
    return None


def _agree(candidates: Sequence[Candidate]) -> tuple[list[str] | None, list[Candidate]]:
    """A test sequence that is best for all, or else a few that have none in common. Few are solved in that case."""
    solved: list[Candidate] = []
    solutions: list[Solution] = []
    answer = None
    while unsatisfied := next((candidate for candidate in candidates if not _is_best(answer, candidate)), None):
        solved.append(unsatisfied)
        if unsatisfied.solution is None:
            return None, solved
        solutions.append(unsatisfied.solution)
        if (answer := common_best_sequence(solutions)) is None:
            return None, solved
    return answer, []


def _is_best(actions: Sequence[str] | None, candidate: Candidate) -> bool:
    if actions is None or candidate.solution is None:
        return False
    return sum(candidate.test.play(actions)) == candidate.solution.best


def separating_sequence(first: PuzzleGame, second: PuzzleGame) -> list[str] | None:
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


def random_attempt(game: PuzzleGame, rng: Random, opening: Sequence[str] = ()) -> list[str]:
    """A random attempt that starts with `opening`. It prefers actions that change the state or earn points."""
    state, sequence = game.start, list[str]()
    for step in range(game.rule.max_actions):
        for action in opening[step : step + 1] or rng.sample(game.actions, len(game.actions)):
            after, points = game.act(state, action)
            if points or after != state:
                break
        state = after
        sequence.append(action)
    return sequence


class Rivals:
    """A counter of rivals: games in which no best sequence is best under the true rule too.

    Rivals that behave alike count once.
    """

    def __init__(self, truth: Solution, rng: Random) -> None:
        self.count = 0
        self._truth = truth
        self._probes = [truth.best_sequence(), *(random_attempt(truth.game, rng) for _ in range(_PROBES))]
        self._by_points: dict[str, list[tuple[PuzzleGame, list[str]]]] = {}

    def consider(self, game: PuzzleGame) -> bool:
        """Count a game if a short search proves that it is a rival, and return whether it does."""
        proof = _sequence_over(sum(game.play(self._probes[0])), game)  # Quick, and most mutants end here.
        if proof and sum(game.play(proof)) <= (to_beat := _most_for_a_true_best(self._truth, game)):
            proof = _sequence_over(to_beat, game)
        if proof is None:
            return False
        similar = self._by_points.setdefault(str([game.play(probe) for probe in self._probes]), [])
        if all(any(game.play(actions) != other.play(actions) for actions in (proof, its)) for other, its in similar):
            similar.append((game, proof))
            self.count += 1
        return True


def _sequence_over(to_beat: int, game: PuzzleGame) -> list[str] | None:
    """A sequence with a higher total, if a beam search finds one."""
    beam, actions = {game.start: (0, list[str]())}, game.actions
    for _ in range(game.rule.max_actions):
        onwards: dict[State, tuple[int, list[str]]] = {}
        for state, (total, path) in sorted(beam.items(), key=lambda entry: -entry[1][0])[:_BEAM]:
            for action in actions:
                after, points = game.act(state, action)
                if total + points > to_beat:
                    return [*path, action]
                if (points or after != state) and (after not in onwards or onwards[after][0] < total + points):
                    onwards[after] = total + points, [*path, action]
        beam = onwards
    return None


def _most_for_a_true_best(truth: Solution, game: PuzzleGame) -> int:
    totals, finished = {(0, game.start): 0}, []
    for left in range(game.rule.max_actions, 0, -1):
        onwards: dict[tuple[int, State], int] = {}
        for (true_state, state), total in totals.items():
            for action, true_after in truth.best_moves(true_state, left).items():
                after, points = game.act(state, action)
                onwards[true_after, after] = max(total + points, onwards.get((true_after, after), total + points))
        totals = onwards
        finished += [total for (true_state, _), total in totals.items() if truth.may_stop(true_state, left - 1)]
    return max(finished)
