import json
from collections import Counter
from random import Random
from statistics import fmean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.api import EnvContext, Reply
from harness.config.templates import fill
from harness.scoring.actions import read_action, write_action
from harness.suites.vs.games import SEATS, other
from harness.suites.vs.games.hanabi import (
    COLOURS,
    RANKS,
    SPEC,
    CommonKnowledge,
    Hanabi,
    discard,
    full_deck,
    hint,
    kind_of,
    play,
)
from harness.suites.vs.match import Match, policy
from harness.suites.vs.prompts import GamePromptBuilder
from harness.utils.errors import UsageError
from tests.suites.vs.hidden_cards_hanabi import Stacked

pytestmark = pytest.mark.games

TOP = ["R1", "R2", "Y3", "G4", "B5", "R3", "R4", "R5", "W1", "B1", "G1", "G2", "G3"]


def after(*actions, **rules):
    return Stacked(TOP, actions, **rules)


def faces(game, seat):
    return [held["card"] for held in game.view(other(seat))["hands"][seat]]


def match_of(players, seed, **rules):
    return Match(Hanabi(seed, **rules), [policy(SPEC, player, "test") for player in players], seed)


def choice(name, game):
    (seat,) = game.acting()
    return set(SPEC.policies[name](game.view(seat), game.legal_actions(seat), Random(0)))


def test_the_opening_has_no_discard_and_only_hints_that_touch_a_card():
    game = after()
    view = game.view(0)
    assert (game.acting(), view["lives"], view["hints"], view["deck"]) == ([0], 3, 8, 40)
    assert [held["card"] for hand in view["hands"] for held in hand] == [*"?????", *TOP[5:10]]
    assert game.legal_actions(0) == [
        *(f"(Play {slot})" for slot in range(5)),
        *(f"(Reveal player +1 color {colour})" for colour in "RWB"),
        *(f"(Reveal player +1 rank {rank})" for rank in "1345"),
    ]


def test_a_play_that_fits_builds_a_firework_and_the_new_card_goes_last():
    game = after(play(0))
    assert faces(game, 0) == ["R2", "Y3", "G4", "B5", "G1"]
    assert (game.view(0)["piles"]["R"], game.view(0)["lives"], game.view(0)["deck"]) == (1, 3, 39)
    assert game.view(0)["history"] == [{"seat": 0, "action": "(Play 0)", "card": "R1", "fits": True}]


def test_a_hint_costs_a_token_and_tells_of_every_card_and_a_discard_wins_it_back():
    view = after(hint("R")).view(1)
    assert [held["colors"] for held in view["hands"][1]] == ["R", "R", "R", "YGWB", "YGWB"]
    assert (view["hints"], view["history"][0]["slots"]) == (7, [0, 1, 2])
    view = after(hint("R"), discard(3)).view(1)
    assert (view["hints"], view["discards"]) == (8, ["W1"])


def test_without_a_token_there_is_no_hint():
    game = after(hint("R"), max_information_tokens=1)
    assert {kind_of(action) for action in [*game.legal_actions(1), *game.apparent_actions(1)]} == {"play", "discard"}


def test_finishing_a_firework_wins_back_a_token():
    actions = [play(0), hint("2"), play(0), play(0), hint("4"), play(0), hint("5"), play(0)]
    before, then = after(*actions[:-1]).view(0), after(*actions).view(0)
    assert (before["hints"], then["hints"], then["piles"]["R"]) == (5, 6, 5)


def test_losing_the_last_life_scores_0_but_the_fireworks_are_still_counted():
    game = after(play(0), play(2), play(1), play(0))
    assert (game.acting(), game.returns(), game.view(0)["discards"]) == ([], [0, 0], ["R5", "Y3", "R3"])
    assert game.measures(SEATS) == {"return": 0, "fireworks": 1}


def test_the_game_ends_when_every_firework_is_finished():
    game = Stacked(["R1", "R3", "R2", "R1"], [play(0)] * 3, colors=1, ranks=3, hand_size=2)
    assert (game.acting(), game.returns(), game.view(0)["score"]) == ([], [3, 3], 3)


def test_each_player_has_one_turn_after_the_last_draw():
    match, turns_left = match_of(["careful", "careful"], 0), []
    while match.game.acting():
        match.step({})
        turns_left += [view["turns_left"]] if not (view := match.game.view(0))["deck"] else []
    assert turns_left == [2, 1, 0]
    assert match.game.returns() == [sum(view["piles"].values())] * 2


def test_the_partners_hints_are_offered_unless_earlier_hints_rule_them_out():
    assert after(play(0)).apparent_actions(1) == [*map(play, range(5)), *map(hint, COLOURS + RANKS)]
    told = Stacked(["Y1", "Y1", "Y2", "Y3", "Y4", "R1", "R1", "R2", "R3", "R4"], [hint("R"), hint("Y")])
    assert [action for action in told.apparent_actions(0) if kind_of(action) == "hint"] == [*map(hint, "R" + RANKS)]


@pytest.mark.parametrize(
    ("words", "reading"),
    [
        ("hint red", ("ok", hint("R"))),
        ("Reveal player +1 colour W", ("ok", hint("W"))),
        ("reveal rank 3", ("ok", hint("3"))),
        ("play card 2", ("ok", play(2))),
        ("Play -1", ("illegal", "Play -1")),
        ("hint green", ("illegal", "hint green")),
    ],
)
def test_other_ways_to_write_an_action(words, reading):
    assert read_action(Reply(write_action(words)), after().legal_actions(0), Hanabi.spellings) == reading


@pytest.mark.parametrize("rules", [{"colors": 6}, {"ranks": "5"}, {"hand_size": 5, "colors": 1}])
def test_bad_rules_are_named(rules):
    with pytest.raises(UsageError, match=f"doc_source.rules: {next(iter(rules))}"):
        Hanabi(0, **rules)


def test_the_text_has_the_last_four_actions_as_the_picture_does():
    game = after(hint("1"), hint("R"), play(0), play(2), discard(1))
    context, doc = EnvContext(fill=fill, image=None, video=None), {"game": "hanabi"}
    text = GamePromptBuilder().render(context, doc, "text", seat=1, other=0, view=game.view(1))
    assert [turn["action"] for turn in game.frames(1)[0]["history"]] == [hint("R"), play(0), play(2), discard(1)]
    assert hint("1") not in text
    assert (
        "- You: (Reveal player +1 color R), which pointed to slots 0, 1\n"
        "- Your partner: (Play 0), which was R1 and fitted\n"
        "- You: (Play 2), which was R5 and cost a life\n"
        "- Your partner: (Discard 1), which was Y3\n"
    ) in text


PLAYERS = st.fixed_dictionaries({"type": st.sampled_from(list(SPEC.policies)), "noise": st.sampled_from([0, 0.2, 1])})
RULES = st.fixed_dictionaries(
    {
        "colors": st.integers(2, 3),
        "ranks": st.integers(3, 5),
        "hand_size": st.integers(2, 5),
        "max_information_tokens": st.integers(1, 8),
        "max_life_tokens": st.integers(1, 5),
    }
)


@settings(max_examples=25)
@given(seed=st.integers(0, 2**30), players=st.tuples(PLAYERS, PLAYERS), rules=RULES)
@example(seed=0, players=("oracle", "bold"), rules={})
def test_with_any_partner_no_card_is_lost_and_no_hint_lies(seed, players, rules):
    match = match_of(players, seed, **rules)
    while (game := match.game).acting():
        (seat,), (_, actions) = game.acting(), match.choose()
        assert actions[seat] in game.legal_actions(seat)
        assert set(game.legal_actions(seat)) <= set(game.apparent_actions(seat))
        match.play(actions)
        view = game.view(0)
        held = [card for holder in SEATS for card in game.view(other(holder))["hands"][holder]]
        built = [f"{colour}{rank + 1}" for colour, height in view["piles"].items() for rank in range(height)]
        out = Counter([*built, *view["discards"], *(slot["card"] for slot in held)])
        deck = full_deck(view["setup"]["colors"], view["setup"]["ranks"])
        assert out <= deck
        assert (deck - out).total() == view["deck"]
        assert all(slot["card"][0] in slot["colors"] and slot["card"][1] in slot["ranks"] for slot in held)
        misplays = sum(turn.get("fits") is False for turn in view["history"])
        assert view["lives"] == view["setup"]["lives"] - misplays


def test_two_oracles_score_over_20_and_never_mislead_each_other():
    scores = []
    for seed in range(4):
        (match := match_of(["oracle", "oracle"], seed)).play_on()
        view = match.game.view(0)
        assert all(map(CommonKnowledge(view["setup"]).update, view["history"]))
        scores.append(view["score"])
    assert fmean(scores) > 20


def test_only_the_oracle_reads_more_into_a_hint_than_it_says():
    game = after(hint("B"))
    assert choice("oracle", game) == {play(4)}
    assert play(4) not in choice("careful", game) | choice("bold", game)


def test_the_oracle_stops_trusting_a_partner_who_misled_it():
    game = after(hint("R"), play(2), hint("B"))
    assert game.view(1)["lives"] == 2
    assert choice("oracle", game) == choice("careful", game) != {play(3)}


def test_the_plain_players_differ_in_the_risks_they_take():
    assert choice("careful", after()) == choice("bold", after()) == {hint("1")}
    likely = [play(0), hint("2"), hint("1")]
    assert choice("bold", after(*likely)) == {play(3), play(4)}
    assert {kind_of(action) for action in choice("careful", after(*likely))} == {"hint"}
    assert choice("bold", after(*likely, max_life_tokens=1)) == choice("careful", after(*likely))


class TestPerception:
    """Player 1's view has 2 counts, 2 piles, 5 faces and 14 features ruled out: 23 objects."""

    @pytest.fixture
    def view(self):
        return after(play(0), play(3), hint("R")).view(1)

    def grade(self, view, change):
        truth = SPEC.grader.truth(view)
        answer = json.loads(json.dumps(truth))
        change(answer)
        return SPEC.grader.grade(answer, truth)

    @pytest.mark.parametrize(
        ("change", "wrong", "objects"),
        [
            (lambda answer: answer.update(life_tokens=1), 1, 22 / 23),
            (lambda answer: answer["fireworks"].update(B=2), 1, 23 / 24),
            (lambda answer: answer["player_0_hand"][0].update(card="R3"), 1, 22 / 23),
            (lambda answer: answer["player_1_hand"][0].update(colors="RY", ranks="1234"), 2, 22 / 24),
            (lambda answer: answer["player_1_hand"].pop(), 11, 22 / 23),
            (lambda answer: answer["player_0_hand"][0].update(card="red 2", ranks=12345), 0, 1),
            (lambda answer: answer["player_1_hand"][4].update(colors=["yellow", "g", "W", "Blue"]), 0, 1),
        ],
    )
    def test_each_of_117_units_counts_alike(self, view, change, wrong, objects):
        assert self.grade(view, change) == pytest.approx((1 - wrong / 117, objects))

    def test_a_blank_earns_much_of_the_score_and_none_for_objects(self, view):
        assert SPEC.grader.grade(SPEC.grader.blank(view), SPEC.grader.truth(view)) == pytest.approx((94 / 117, 0))
        assert SPEC.grader.grade({}, SPEC.grader.truth(view)) == (0, 0)
