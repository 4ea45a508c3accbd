"""Playing a puzzle in its task's environment, to see that the oracle scores 1 and that nothing gives the rule away."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat, zip_longest
from random import Random

from harness.api.environment import Environment, Outcome, Turn
from harness.api.messages import Reply, Text
from harness.api.source import Doc
from harness.envs.puzzles.board import Board
from harness.envs.puzzles.game import Game
from harness.envs.puzzles.rule import Rule

_TOKEN = re.compile(r"[-+]?\d+|[^\s\d]+?(?=[-+]?\d|\s|$)")
_RANDOM_ATTEMPTS = 4
_WORDS_QUOTED = 8


def faults_in_play(doc: Doc, new_environment: Callable[[], Environment]) -> Iterator[str]:
    oracle = new_environment()
    _, outcome = _play(oracle, doc, lambda turn: Reply(text=oracle.oracle_reply(turn)))
    if (score := outcome.scores[0].metrics["final_score"]) != 1:
        yield f"The oracle scores {score:g}, not 1."
    if outcome.details["given"] != "rule" and (leak := _leak(doc, new_environment)):
        yield f"The model is sent something that depends on the rule: {leak!r}. Take it out."


def _leak(doc: Doc, new_environment: Callable[[], Environment]) -> str | None:
    """The first thing, points apart, that would read otherwise if the same boards had another rule."""
    twin, rng = _under_another_rule(doc), Random(0)
    actions, limit = doc["exploration"]["actions"], doc["definition"]["max_actions"]
    attempts = [doc["exploration"]["best_actions"], *(rng.choices(actions, k=limit) for _ in range(_RANDOM_ATTEMPTS))]
    spoilt = [Reply(text=""), _reply(["?!"]), _reply(actions[:1] * (limit + 1)), Reply(finish_reason="length")]

    def sent(version: Doc) -> list[str]:
        script = chain(map(_reply, attempts), spoilt, repeat(Reply(text="STOP")))
        in_tests = _reply(doc["test"]["best_actions"])
        return _play(new_environment(), version, lambda turn: in_tests if turn.branch == "test" else next(script))[0]

    truly_sent = sent(doc)
    played = [*attempts, *doc.get("reference_attempts", ())]
    points = set(zip(_points(doc, played), _points(twin, played), strict=True))
    for ours, theirs in dict.fromkeys(zip_longest(truly_sent, sent(twin), fillvalue="")):
        words = _TOKEN.findall(ours)
        for index, (word, other) in enumerate(zip_longest(words, _TOKEN.findall(theirs), fillvalue="")):
            if word != other and (word.removeprefix("+"), other.removeprefix("+")) not in points:
                return " ".join(words[max(0, index - _WORDS_QUOTED // 2) :][:_WORDS_QUOTED])
    # Fixed wording reads the same under any rule.
    return doc["hidden_rule"] if any(doc["hidden_rule"] in text for text in truly_sent) else None


def _under_another_rule(doc: Doc) -> Doc:
    """The same boards, engine, theme and limit. All else that a document knows is different."""
    labels = {
        "hidden_rule": "Another rule.",
        "layout": "other",
        "mechanics": ["other"],
        "reward_source": "collect" if doc["reward_source"] == "condition" else "condition",
    }
    bounds = {"worst": -9001, "best": 9002, "best_actions": [], "chance": 0.9003}
    return {
        **doc,
        **labels,
        "hidden_info": ["other"],
        "hidden_values": {},
        "definition": {**doc["definition"], **labels, "hidden": {}, "rule": {"points": 707}}
        | {"board": {key: value for key, value in doc["definition"]["board"].items() if key != "require"}},
        **{phase: {**doc[phase], **bounds} for phase in ("exploration", "test")},
    }


def _points(doc: Doc, attempts: Sequence[Sequence[str]]) -> list[str]:
    """Every number that the player may be told."""
    game = Game(Rule(doc["definition"], doc["hidden_values"]), Board.from_description(doc["exploration"]["board"]))
    return [str(number) for points in map(game.play, attempts) for number in (*points, sum(points))]


def _play(environment: Environment, doc: Doc, reply_to: Callable[[Turn], Reply]) -> tuple[list[str], Outcome]:
    """Also gives every part of every request. A picture stands as its file's name and the digest of its bytes."""
    environment.reset(doc, 0)
    sent = []
    while turns := environment.turns():
        parts = [part for turn in turns for message in turn.messages for part in message.parts]
        sent += [part.text if isinstance(part, Text) else f"{part.path.name} {part.sha256}" for part in parts]
        environment.step([reply_to(turn) for turn in turns])
    return sent, environment.outcome()


def _reply(actions: Sequence[str]) -> Reply:
    return Reply(text=f"ACTIONS: {', '.join(actions)}")
