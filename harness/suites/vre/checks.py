"""The checks that `harness validate` makes of puzzle files, with messages for their authors.

A puzzle must have correct bounds, be learnable, differ from the others in its folder, and not leak its rule.

- Bounds: the search must agree with brute force on the test board. Sequences are cut to a length that allows at most
  1,100 of them. The oracle must score 1.
- Novelty: no two rules may be the same apart from constants, the names of variables, and the order of effects and of
  commutative arguments. Reading `colour` in place of `shape` is no difference. Neither is another engine, board, reward
  source or remapping. At most three rules may have the same skeleton, which is the tree with only its operators.
- Leaks: the task is played twice with the same replies, good and malformed, under the true rule and under another.
  Apart from the points, every word, every picture's bytes and its file name must be the same. The text of
  `hidden_rule` must not be sent. A task with `given: rule` is exempt.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, product, repeat, zip_longest
from random import Random

from harness.api.environment import Environment, Outcome, Turn
from harness.api.messages import Reply, Text
from harness.suites.vre.clauses import unneeded_clauses
from harness.suites.vre.drawing import MAX_CHANCE
from harness.suites.vre.learner import MAX_ATTEMPTS, MIN_RIVALS, study_of, study_recipe
from harness.suites.vre.mutations import MOST_WITH_ONE_SKELETON, shape_of, skeleton_of
from harness.suites.vre.puzzle_file import PuzzleDoc, PuzzleFile, SolvedBoard, game_of, once_per_process
from harness.suites.vre.rule import PuzzleDefinition, PuzzleGame, RewardSource
from harness.suites.vre.solver import Solution
from harness.suites.vre.stored_boards import draw
from harness.utils.errors import UsageError

_MOST_SEQUENCES = 1100
_RANDOM_ATTEMPTS = 4
_SALTS_TRIED = 4
_WORDS_QUOTED = 8
_TOKEN = re.compile(r"[-+]?\d+|[^\s\d]+?(?=[-+]?\d|\s|$)")
_TOO_MUCH_TO_TRY = "Hide less, or raise max_actions so that an attempt shows more."
_NO_EVIDENCE = "Make every board show the difference, with `require` or other pieces."


def figures_of(doc: PuzzleDoc) -> dict[str, str]:
    """A puzzle's row in the table that `harness validate` prints.

    - Candidates: the rules that the learner starts with.
    - Rivals: a lower bound, since each is proved by a short search, and far mutants stop at 20.
    - Attempts: those of the learner's longest run with all candidates.
    - Difficulty: the mean number of attempts, in whichever of its two sets of five runs needed more.
    - Chance and Naive: the expected scores of random and naive play on the test board.
    - Unneeded clauses: those that the test board doesn't need, apart from the file's `redundant_clauses`.
    - Moves searched: the size of the test board's search.
    """
    found = study_of(doc)
    return {
        "Puzzle": str(doc["id"]),
        "Candidates": str(found.candidates),
        "Rivals": str(found.rivals),
        "Attempts": str(len(found.attempts)),
        "Difficulty": "-" if found.difficulty is None else f"{found.difficulty:.1f}",
        "Chance": f"{doc['test']['chance']:.2f}",
        "Naive": f"{max(doc['test']['naive'].values()):.2f}",
        "Unneeded clauses": str(len(unneeded_in(doc))),
        "Moves searched": f"{found.moves:,}",
    }


def unneeded_in(doc: PuzzleDoc) -> list[str]:
    """The keys of the clauses that a player can do without on a document's test board."""
    return unneeded_clauses(doc["definition"], doc["hidden_values"], Solution(game_of(doc, "test")))


def faults_of(file: PuzzleFile, seed: int) -> Iterator[str]:
    """The faults of one file that can be found without the other puzzles or the task's environment."""
    doc = draw(file, seed)
    for fault in once_per_process(["bounds", study_recipe(doc)], lambda: list(faults_of_bounds(doc))):
        yield file.settings.describe([], f"{fault} This is a bug in harness: please report it, with this file.")
    for name in file.definition.get("hidden", {}):
        if f"hidden.{name}" not in file.definition["hidden_rule"]:
            problem = f"This text never mentions hidden.{name}, so `vre_told` wouldn't tell the whole rule. Add it."
            yield file.settings.describe(["hidden_rule"], problem)
    found = study_of(doc)
    if found.rivals < MIN_RIVALS:
        problem = f"{found.candidates} candidate rules give {found.rivals} rivals, and {MIN_RIVALS} are needed."
        hint = "Let more of the board matter, with too few actions to take it all, so that the player must choose."
    elif found.confusable is not None:
        why = f"{MAX_ATTEMPTS} attempts don't" if found.ran_out else "No attempt can"
        problem = f"{why} tell this rule from one that plays the test differently, in which {found.confusable}."
        hint = _TOO_MUCH_TO_TRY if found.ran_out else _NO_EVIDENCE
    else:
        return
    if (salt := _passing_salt(file, seed)) is not None:
        hint = f"Add the line `salt: {salt}`, which draws boards that pass. Or {hint[0].lower()}{hint[1:]}"
    yield file.settings.describe(["rule"], f"{problem} {hint}")


def _passing_salt(file: PuzzleFile, seed: int) -> int | None:
    first = file.definition.get("salt", 0) + 1
    for salt in range(first, first + _SALTS_TRIED):
        with suppress(UsageError):
            if study_of(draw(file.with_salt(salt), seed)).passes:
                return salt
    return None


class FolderShapes:
    """The outlines of a folder's rules, for finding puzzles that repeat an idea.

    A file that fails its schema is left out, since its own check reports it.
    """

    def __init__(self, files: Sequence[PuzzleFile]) -> None:
        self._trees: list[tuple[PuzzleFile, str, str]] = []
        for file in files:
            with suppress(UsageError):
                rule = file.definition["rule"]
                self._trees.append((file, shape_of(rule), skeleton_of(rule)))

    def faults_of(self, file: PuzzleFile) -> Iterator[str]:
        """The faults of a file whose rule is too like those of other files."""
        for _, shape, skeleton in (tree for tree in self._trees if tree[0] is file):
            others = [tree for tree in self._trees if tree[0] is not file]
            if same := [other for other, its_shape, _ in others if its_shape == shape]:
                problem = f"Colours, names and numbers aside, this is the rule of {_listed(same)}."
                yield file.settings.describe(["rule"], f"{problem} Change one of the rules.")
            alike = [other for other, _, its_skeleton in others if its_skeleton == skeleton]
            if len(alike) >= MOST_WITH_ONE_SKELETON:
                problem = f"This has the operators of {_listed(alike)}: {skeleton}."
                yield file.settings.describe(
                    ["rule"], f"{problem} At most {MOST_WITH_ONE_SKELETON} may share them. Change one of the rules."
                )


def _listed(files: Sequence[PuzzleFile]) -> str:
    return ", ".join(str(file.settings.place("rule")) for file in files)


def faults_of_bounds(doc: PuzzleDoc) -> Iterator[str]:
    """The faults in a document's bounds, found by plain play. Drawing a puzzle should rule out every one."""
    test, limit = doc["test"], doc["definition"]["max_actions"]
    game = _test_game(doc, limit)
    if test["worst"] >= test["best"]:
        yield "The bounds of the test board don't differ."
    if sum(game.play(test["best_actions"])) != test["best"]:
        yield "The best sequence doesn't earn the best total."
    if test["chance"] > MAX_CHANCE:
        yield f"Random play scores {test['chance']:.2f}, which is over {MAX_CHANCE}."
    replay = doc["exploration"]["best_actions"]
    if set(replay) <= set(game.actions) and sum(game.play(replay)) >= test["best"]:
        yield "The best exploration sequence is best on the test board too."
    length = max(length for length in range(1, limit + 1) if len(game.actions) ** length <= _MOST_SEQUENCES)
    short = Solution(_test_game(doc, length))
    worst, best, random_total = brute_force(short.game)
    is_inside = test["worst"] <= worst and best <= test["best"]
    if not is_inside or (short.worst, short.best, short.random_total) != (worst, best, random_total):
        yield f"The search and brute force disagree on sequences of up to {length} actions."


def brute_force(game: PuzzleGame) -> tuple[int, int, Fraction]:
    """The worst and the best total of any sequence, and the mean of those of full length."""
    plays = [game.play(actions) for actions in product(game.actions, repeat=game.rule.max_actions)]
    totals = {sum(points[:length]) for points in plays for length in range(1, len(points) + 1)}
    return min(totals), max(totals), Fraction(sum(map(sum, plays)), len(plays))


def _test_game(doc: PuzzleDoc, max_actions: int) -> PuzzleGame:
    return game_of({**doc, "definition": {**doc["definition"], "max_actions": max_actions}}, "test")


def faults_in_play(doc: PuzzleDoc, new_environment: Callable[[], Environment]) -> Iterator[str]:
    """The faults found in the task's environment: the oracle must score 1, and no prompt may leak the rule."""
    oracle = new_environment()
    _, outcome = _play(oracle, doc, lambda turn: Reply(text=oracle.oracle_reply(turn)))
    if (score := outcome.scores[0].metrics["final_score"]) != 1:
        yield f"The oracle scores {score:g}, not 1."
    if outcome.details["given"] != "rule" and (leaked := leak(doc, new_environment)):
        yield f"The model is sent something that depends on the rule: {leaked!r}. Take it out."


def leak(doc: PuzzleDoc, new_environment: Callable[[], Environment]) -> str | None:
    """The first thing, points apart, that would read otherwise if the same boards had another rule."""
    altered, rng = _under_another_rule(doc), Random(0)
    actions, limit = doc["exploration"]["actions"], doc["definition"]["max_actions"]
    attempts = [doc["exploration"]["best_actions"], *(rng.choices(actions, k=limit) for _ in range(_RANDOM_ATTEMPTS))]
    malformed = [Reply(text=""), _reply(["?!"]), _reply(actions[:1] * (limit + 1)), Reply(finish_reason="length")]

    def sent(version: PuzzleDoc) -> list[str]:
        script = chain(map(_reply, attempts), malformed, repeat(Reply(text="STOP")))
        in_tests = _reply(doc["test"]["best_actions"])
        return _play(new_environment(), version, lambda turn: in_tests if turn.branch == "test" else next(script))[0]

    truly_sent = sent(doc)
    played = [*attempts, *doc.get("reference_attempts", ())]
    points = set(zip(_points(doc, played), _points(altered, played), strict=True))
    for ours, theirs in dict.fromkeys(zip_longest(truly_sent, sent(altered), fillvalue="")):
        words = _TOKEN.findall(ours)
        for index, (word, other) in enumerate(zip_longest(words, _TOKEN.findall(theirs), fillvalue="")):
            if word != other and (word.removeprefix("+"), other.removeprefix("+")) not in points:
                return " ".join(words[max(0, index - _WORDS_QUOTED // 2) :][:_WORDS_QUOTED])
    # Fixed text reads the same under any rule.
    return doc["hidden_rule"] if any(doc["hidden_rule"] in text for text in truly_sent) else None


def _under_another_rule(doc: PuzzleDoc) -> PuzzleDoc:
    """The same boards, engine, theme and limit. All else that a document knows is different."""
    reward_source: RewardSource = "collect" if doc["reward_source"] == "condition" else "condition"
    board = doc["definition"]["board"].copy()
    board.pop("require", None)
    definition: PuzzleDefinition = {
        **doc["definition"],
        "hidden_rule": "Another rule.",
        "layout": "other",
        "mechanics": ["other"],
        "reward_source": reward_source,
        "hidden": {},
        "rule": {"points": 707},
        "board": board,
    }

    def with_other_bounds(solved: SolvedBoard) -> SolvedBoard:
        return {**solved, "worst": -9001, "best": 9002, "best_actions": [], "chance": 0.9003}

    return {
        **doc,
        "hidden_rule": definition["hidden_rule"],
        "layout": definition["layout"],
        "mechanics": definition["mechanics"],
        "reward_source": reward_source,
        "hidden_info": ["other"],
        "hidden_values": {},
        "definition": definition,
        "exploration": with_other_bounds(doc["exploration"]),
        "test": with_other_bounds(doc["test"]),
    }


def _points(doc: PuzzleDoc, attempts: Sequence[Sequence[str]]) -> list[str]:
    """Every number that the player may be told."""
    game = game_of(doc, "exploration")
    return [str(number) for points in map(game.play, attempts) for number in (*points, sum(points))]


def _play(environment: Environment, doc: PuzzleDoc, reply_to: Callable[[Turn], Reply]) -> tuple[list[str], Outcome]:
    """Play an episode, and list every part of every request. A picture is listed by its name and its digest."""
    environment.reset(doc, 0)
    sent = []
    while turns := environment.turns():
        parts = [part for turn in turns for message in turn.messages for part in message.parts]
        sent += [part.text if isinstance(part, Text) else f"{part.path.name} {part.sha256}" for part in parts]
        environment.step([reply_to(turn) for turn in turns])
    return sent, environment.outcome()


def _reply(actions: Sequence[str]) -> Reply:
    return Reply(text=f"ACTIONS: {', '.join(actions)}")
