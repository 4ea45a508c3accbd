"""What every game must do. A game with secrets also has `hidden_cards_<game>.py` beside this file."""

import json
import random
from functools import cache
from hashlib import sha256
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.api import EnvContext, Image, Reply
from harness.api.registry import GAMES
from harness.config.templates import fill
from harness.renderers.games import draw
from harness.scoring.actions import read_action, write_action
from harness.suites.vs.games import SEATS, other
from harness.suites.vs.prompts import GamePromptBuilder


def picture_part(doc, frame):
    return Image(path=Path(), sha256=sha256(draw(doc["game"], frame).tobytes()).hexdigest())


pytestmark = pytest.mark.games
every_game = pytest.mark.parametrize("name", GAMES.names())

WITHOUT_CHANCE = {"breakthrough", "overcooked", "tic_tac_toe"}
MOST_STEPS = 1000
CONTEXT = EnvContext(fill=fill, image=picture_part, video=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=12,
)


def snapshot(game):
    return {
        "acting": list(game.acting()),
        "legal": {seat: list(game.legal_actions(seat)) for seat in game.acting()},
        "apparent": {seat: list(game.apparent_actions(seat)) for seat in game.acting()},
        "views": [game.view(seat) for seat in SEATS],
        "frames": [game.frames(seat) for seat in SEATS],
    }


def steps(game, seed):
    """Random play. A snapshot is also kept as text, to show that later play leaves it alone."""
    rng = Random(seed)
    for _ in range(MOST_STEPS + 1):
        yield (state := snapshot(game)), json.dumps(state["views"] + state["frames"], allow_nan=False)
        if not game.acting():
            return
        game.play({seat: rng.choice(game.legal_actions(seat)) for seat in game.acting()})
    pytest.fail("The game doesn't end.")


@cache
def played(name, seed=0):
    game = GAMES.get(name).rules(seed)
    return game, list(steps(game, seed))


def some_states(name, count=4):
    states = [state for state, _ in played(name)[1] if state["acting"]]
    return states[:: max(1, len(states) // count)]


def shown(name, track, observation, seat, view, frames, actions):
    doc = {"game": name, "rules": {}, "seed": 0}
    return GamePromptBuilder(observation=observation).messages(CONTEXT, doc, track, seat, view, frames, actions=actions)


@every_game
def test_it_ends_with_a_return_for_each_seat(name):
    game, _ = played(name)
    assert [np.isfinite(value) for value in game.returns()] == [True, True]
    assert "return" in game.measures([0])
    json.dumps([game.returns(), game.measures([0])])


@every_game
def test_a_seed_fixes_the_game_whatever_else_is_going_on(name):
    rules = GAMES.get(name).rules
    distraction, again = steps(rules(1), 1), []
    for _, text in steps(rules(0), 0):
        again.append(text)
        next(distraction, None)
        random.seed(len(again))
        np.random.seed(len(again))
    assert again == [text for _, text in played(name)[1]]


@pytest.mark.parametrize("name", sorted(set(GAMES.names()) - WITHOUT_CHANCE))
def test_the_seed_matters_where_there_is_chance(name):
    def opening(seed):
        return tuple(text for (_, text), _ in zip(steps(GAMES.get(name).rules(seed), 0), range(25), strict=False))

    assert len({opening(seed) for seed in range(3)}) > 1, "Use the seed, or add the game to WITHOUT_CHANCE."


@every_game
def test_views_are_plain_json_that_later_play_leaves_alone(name):
    for state, text in played(name)[1]:
        assert state["views"] + state["frames"] == json.loads(text)


@every_game
def test_every_legal_action_is_read_as_itself(name):
    rules = GAMES.get(name).rules
    for state in some_states(name):
        assert not set(state["acting"]) & set(rules.built_in_seats)
        for seat, legal in state["legal"].items():
            offered = state["apparent"][seat]
            assert legal
            assert len(set(legal)) == len(legal)
            assert set(legal) <= set(offered)
            for action in offered:
                for spelling in (action, action.lower(), *rules.spellings(action)):
                    assert read_action(Reply(write_action(spelling)), offered, rules.spellings) == ("ok", action)


@every_game
def test_actions_with_the_same_effect_have_it(name):
    rules, (first, *_) = GAMES.get(name).rules, some_states(name)

    def after(seat, action):
        game = rules(0)
        game.play({mover: action if mover == seat else legal[0] for mover, legal in first["legal"].items()})
        return draw(name, game.frames(seat)[-1]).tobytes()

    game = rules(0)
    for seat, legal in first["legal"].items():
        for action in legal:
            same = game.same_effect(seat, action)
            assert action in same
            assert set(same) <= set(legal)
            assert len(same) == 1 or len({after(seat, alike) for alike in same}) == 1


@every_game
def test_every_policy_gives_probabilities_on_legal_actions_from_the_view_alone(name):
    for policy in GAMES.get(name).policies.values():
        for state in some_states(name, count=2):
            for seat, legal in state["legal"].items():
                probs = policy(state["views"][seat], legal, Random(0))
                assert set(probs) <= set(legal)
                assert sum(probs.values()) == pytest.approx(1)
                assert probs == policy(json.loads(json.dumps(state["views"][seat])), legal, Random(0))


@every_game
def test_pictures_keep_a_modest_size(name):
    states = [*some_states(name), played(name)[1][-1][0]]
    pictures = [draw(name, frames[-1]) for state in states for frames in state["frames"]]
    ((mode, width, height),) = {(picture.mode, *picture.size) for picture in pictures}
    assert mode == "RGB"
    assert 300 <= min(width, height) <= max(width, height) <= 1280
    assert len({picture.tobytes() for picture in pictures}) > 1


@every_game
def test_the_text_tells_apart_whatever_the_picture_does(name):
    for before, after in pairwise(state for state, _ in played(name)[1][:12]):
        for seat in SEATS:
            pictures, texts = (
                [
                    shown(name, "decision", mode, seat, state["views"][seat], state["frames"][seat][-1:], [])[1]
                    for state in (before, after)
                ]
                for mode in ("picture", "text")
            )
            assert all(len(text.parts) == 1 for text in texts)
            assert pictures[0] == pictures[1] or texts[0] != texts[1]


@pytest.mark.parametrize("name", ["hanabi", "kuhn_poker"])
def test_no_hidden_card_shows_in_any_picture_or_text(name):
    """The two games of a pair differ only in cards that the seat can't see."""

    def seen(game, seat):
        actions = [
            game.legal_actions(mover) if mover == seat else game.apparent_actions(mover) for mover in game.acting()
        ]
        ways = [("decision", "picture"), ("decision", "text"), ("reasoning", "picture"), ("perception", "picture")]
        view, frames = game.view(seat), game.frames(seat)
        return view, [shown(name, *way, seat, view, frames, actions[0]) for way in ways]

    pairs = list(import_module(f"tests.suites.vs.hidden_cards_{name}").indistinguishable_pairs())
    assert {seat for _, _, seat in pairs} == set(SEATS)
    for first, second, seat in pairs:
        assert seen(first, seat) == seen(second, seat)
        assert seen(first, other(seat)) != seen(second, other(seat))


def test_every_game_with_secrets_has_indistinguishable_pairs():
    with_pairs = {path.stem.removeprefix("hidden_cards_") for path in Path(__file__).parent.glob("hidden_cards_*.py")}
    assert {name for name in GAMES.names() if GAMES.get(name).rules.has_secrets} == with_pairs


@pytest.mark.parametrize("name", [name for name in GAMES.names() if GAMES.get(name).grader])
class TestPerception:
    def test_the_truth_gets_full_marks_and_a_blank_gets_less(self, name):
        grader = GAMES.get(name).grader
        for view in (view for state in some_states(name) for view in state["views"]):
            truth = grader.truth(view)
            assert grader.grade(json.loads(json.dumps(truth)), truth) == pytest.approx((1, 1))
            assert grader.blank(view).keys() == truth.keys()
            blank = grader.grade(grader.blank(view), truth)
            assert blank.object_score <= blank.score < 1

    @settings(max_examples=25)
    @given(values=st.lists(JSON, min_size=1, max_size=4))
    def test_any_json_can_be_graded(self, name, values):
        grader = GAMES.get(name).grader
        truth = grader.truth(some_states(name)[-1]["views"][0])
        assert all(0 <= part <= 1 for part in grader.grade(dict(zip(truth, values, strict=False)), truth))
