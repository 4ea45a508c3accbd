"""Kuhn poker is small enough to enumerate, so every value here is exact."""

from collections import Counter
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.api import Reply
from harness.scoring.actions import read_action, write_action
from harness.suites.vs.games import SEATS, other
from harness.suites.vs.games.kuhn_poker import ACTIONS, BET, CARDS, DEALS, PASS, SPEC, own_card
from harness.suites.vs.match import policy
from harness.utils.errors import UsageError
from tests.suites.vs.hidden_cards_kuhn_poker import UNFINISHED, hand, indistinguishable_pairs
from tests.support import saved_run

pytestmark = pytest.mark.games

SITUATIONS = list(product(CARDS, UNFINISHED))


def player(name, **parameters):
    return policy(SPEC, {"type": name, **parameters}, "test")


def betting(chance):
    """`chance` is a function of the card and the history."""

    def probs(view, legal, rng):
        bet = chance(own_card(view), tuple(view["history"]))
        return {PASS: 1 - bet, BET: bet}

    return probs


def tabled(chances):
    return betting(lambda *situation: chances[SITUATIONS.index(situation)])


def positions(policies, deal, history=(), chance=1 / 6):
    """Every position that can be reached, with its probability."""
    yield (game := hand(deal, history)), chance
    for seat in game.acting():
        for action, probs in policies[seat](game.view(seat), ACTIONS, Random(0)).items():
            if probs:
                yield from positions(policies, deal, (*history, action), chance * probs)


def endings(tested, seat, rival):
    policies = [rival, tested] if seat else [tested, rival]
    return [(game, chance) for deal in DEALS for game, chance in positions(policies, deal) if not game.acting()]


def value(tested, seat, rival):
    return sum(chance * game.returns()[seat] for game, chance in endings(tested, seat, rival))


def control_variate(game, seat, rival):
    return game.control_variate([rival, None] if seat else [None, rival])[seat]


@pytest.mark.parametrize(
    ("history", "low_card_gets", "high_card_gets"),
    [
        ((PASS, PASS), -1, 1),
        ((BET, BET), -2, 2),
        ((PASS, BET, BET), -2, 2),
        ((BET, PASS), 1, 1),
        ((PASS, BET, PASS), -1, -1),
    ],
)
def test_the_five_endings_pay_player_0_as_the_rules_say(history, low_card_gets, high_card_gets):
    for deal in DEALS:
        gain = high_card_gets if deal in ("QJ", "KJ", "KQ") else low_card_gets
        assert (hand(deal, history).acting(), hand(deal, history).returns()) == ([], [gain, -gain])


def test_the_seed_picks_the_deal():
    deals = ["".join(own_card(SPEC.rules(seed).view(seat)) for seat in SEATS) for seed in range(600, 606)]
    assert deals == ["JQ", "JK", "QK", "QJ", "KJ", "KQ"]


def test_the_other_card_is_shown_after_a_showdown_and_never_after_a_fold():
    for first, second, seat in indistinguishable_pairs([(BET, PASS), (PASS, BET, PASS)]):
        assert (first.view(seat), first.frames(seat)) == (second.view(seat), second.frames(seat))
    for history, seat in product([(PASS, PASS), (BET, BET), (PASS, BET, BET)], SEATS):
        assert hand("KJ", history).frames(seat)[0]["cards"] == ["K", "J"]


@pytest.mark.parametrize(("word", "action"), [("call", BET), ("Fold", PASS), ("check", PASS)])
def test_poker_words_are_understood(word, action):
    assert read_action(Reply(write_action(word)), ACTIONS, SPEC.rules.spellings) == ("ok", action)


@pytest.mark.parametrize(
    ("tested", "values"),
    [
        (player("oracle"), (-1 / 18, 1 / 18)),
        (player("nash", alpha=1 / 6), (-1 / 18, 1 / 18)),
        (player("nash", alpha=1 / 3), (-1 / 18, 1 / 18)),
        (player("random"), (-1 / 6, -1 / 18)),
        (betting(lambda card, history: 0), (-2 / 9, 0)),
        (betting(lambda card, history: 1), (-1 / 9, -1 / 9)),
        (betting(lambda card, history: card == "K"), (-1 / 18, 1 / 18)),
    ],
    ids=["oracle", "alpha 1/6", "alpha 1/3", "random", "always pass", "always bet", "bet only with K"],
)
def test_exact_values_against_the_opponent(tested, values):
    assert [value(tested, seat, player("nash")) for seat in SEATS] == pytest.approx(values, abs=1e-12)


@pytest.mark.parametrize(
    ("rival", "slack"), [(player("nash"), 1e-12), (player("nash", alpha=0.3), 1e-12), (player("cfr"), 0.002)]
)
def test_no_strategy_beats_an_equilibrium(rival, slack):
    for seat, limit in enumerate((-1 / 18, 1 / 18)):
        # A strategy's choices with one card don't touch its returns with another.
        pure = [dict(zip(UNFINISHED, bets, strict=True)) for bets in product((0, 1), repeat=4)]
        plays = [endings(betting(lambda card, history, bets=bets: bets[history]), seat, rival) for bets in pure]
        best = sum(
            max(
                sum(p * game.returns()[seat] for game, p in ends if own_card(game.view(seat)) == card) for ends in plays
            )
            for card in CARDS
        )
        assert best == pytest.approx(limit, abs=slack)


def test_the_solvers_heed_their_parameters_and_beat_random_play():
    def against_random(tested):
        return sum(value(tested, seat, player("random")) for seat in SEATS) / 2

    assert against_random(player("cfr", num_iterations=1)) == pytest.approx(0)
    assert against_random(player("cfr")) > 0.1
    assert against_random(player("mcts", max_simulations=1)) < against_random(player("mcts"))
    assert against_random(player("mcts")) > 0.1


@pytest.mark.parametrize(
    ("name", "key", "bad"),
    [("nash", "alpha", 0.5), ("nash", "alpha", "1/3"), ("cfr", "num_iterations", 0), ("mcts", "uct_c", -1)],
)
def test_a_bad_parameter_is_named(name, key, bad):
    with pytest.raises(UsageError, match=f"{name}: {key} is"):
        player(name, **{key: bad})(hand("JQ", ()).view(0), ACTIONS, Random(0))


STRATEGIES = st.lists(st.sampled_from([0, 0.1, 0.5, 0.75, 1]), min_size=12, max_size=12).map(tabled)


class TestControlVariate:
    @pytest.mark.parametrize("seat", SEATS)
    def test_its_mean_is_0_for_every_pure_strategy_and_so_for_any_play(self, seat):
        """Any play, with memory or without, is a mixture of pure strategies, which can be chosen card by card."""
        rival, means = player("nash"), {card: set() for card in CARDS}
        for first, second in product((0, 1), repeat=2):
            bets = dict(zip(UNFINISHED[::3] if seat == 0 else UNFINISHED[1:3], (first, second), strict=True))
            totals = Counter()
            for game, chance in endings(betting(lambda card, history, bets=bets: bets[history]), seat, rival):
                totals[own_card(game.view(seat))] += chance * control_variate(game, seat, rival)
            for card in CARDS:
                means[card].add(totals[card])
        assert all(sum(strategy) == pytest.approx(0, abs=1e-12) for strategy in product(*means.values()))

    @settings(max_examples=12)
    @given(tested=STRATEGIES, rival=STRATEGIES | st.sampled_from([player("mcts"), player("cfr", noise=0.2)]))
    def test_its_mean_is_0_against_any_scripted_opponent(self, tested, rival):
        for seat in SEATS:
            mean = sum(chance * control_variate(game, seat, rival) for game, chance in endings(tested, seat, rival))
            assert mean == pytest.approx(0, abs=1e-12)

    def test_it_leaves_nothing_to_chance_for_one_who_makes_no_mistake(self):
        for seat, worth in enumerate((-1 / 18, 1 / 18)):
            for game, _ in endings(player("nash", alpha=0.2), seat, player("nash")):
                assert game.returns()[seat] - control_variate(game, seat, player("nash")) == pytest.approx(worth)

    def test_between_two_models_it_is_0(self):
        assert hand("KJ", (BET, BET)).control_variate([None, None]) == [0, 0]


@settings(max_examples=10)
@given(policies=st.tuples(STRATEGIES, STRATEGIES))
def test_a_forecast_is_how_often_the_action_follows_that_view(policies):
    tallies = {}
    for deal in DEALS:
        for game, chance in positions(policies, deal):
            for mover in game.acting():
                view = game.view(other(mover))
                _, tally = tallies.setdefault(str(view), (view, Counter()))
                tally.update(
                    {action: chance * p for action, p in policies[mover](game.view(mover), ACTIONS, None).items()}
                )
    for view, tally in tallies.values():
        assert SPEC.forecast(view, policies) == pytest.approx(
            {action: tally[action] / tally.total() for action in ACTIONS}
        )


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        (["king", "unknown", "2", 1.0], (1, 1)),
        (["?", "?", 1, 1], (0.5, 0)),
        (["K", "J", 2, 1], (0.75, 2 / 3)),
        (["K"], (0.25, 0.5)),
    ],
)
def test_perception_has_four_equal_parts(answer, grade):
    truth = SPEC.grader.truth(hand("KJ", (BET,)).view(0))
    assert SPEC.grader.grade(dict(zip(truth, answer, strict=False)), truth) == pytest.approx(grade)


def test_the_task_plays_whole_sets_and_the_oracle_scores_exactly_1(cli, workdir):
    cli("run", "--tasks", "vs_kuhn_poker_decision", "--model", "oracle", "--limit", "24", "--output_path", "out")
    results, lines = saved_run(workdir / "out")
    assert results["summary"]["vs_kuhn_poker_decision"]["score"] == pytest.approx(1)
    sets = {}
    for line in lines:
        sets.setdefault(line["cluster"], []).append((line["doc"]["seed"] % 6, line["doc"]["swapped"]))
    assert [sorted(deals) for deals in sets.values()] == [list(product(range(6), (False, True)))] * 2
