"""`make_pettingzoo_env` as a PettingZoo user meets it."""

import json
from statistics import fmean

import pytest

import harness
from harness.api import UsageError

pytestmark = pytest.mark.games


def play(env, reply):
    env.reset(seed=0)
    totals = dict.fromkeys(env.possible_agents, 0)
    for agent in env.agent_iter():
        _, reward, terminated, _, info = env.last()
        totals[agent] += reward
        env.step(None if terminated else reply(info))
    return list(totals.values())


@pytest.mark.parametrize("game", ["tic_tac_toe", "kuhn_poker", pytest.param("coin_dilemma", marks=pytest.mark.slow)])
def test_pettingzoos_own_checkers_pass(game):
    from pettingzoo.test import api_test, seed_test

    api_test(harness.make_pettingzoo_env(f"vs_{game}_decision"), num_cycles=10)
    seed_test(lambda: harness.make_pettingzoo_env(f"vs_{game}_decision"), num_cycles=4)


def test_each_agent_gets_its_own_points():
    env = harness.make_pettingzoo_env("vs_tic_tac_toe_decision", metric="return")
    assert play(env, lambda info: json.dumps({"action": info["actions"][0]})) == [1, -1]


@pytest.mark.parametrize("game", ["kuhn_poker", pytest.param("coin_dilemma", marks=pytest.mark.slow)])
def test_the_agents_mean_is_the_score_of_a_run_with_the_model_in_both_seats(workdir, game):
    task, both = f"vs_{game}_decision", {"environment.seats": ["model", "model"]}
    env = harness.make_pettingzoo_env(task, split="test")
    results = harness.simple_evaluate("oracle", tasks=[task], limit=1, set=both)
    assert fmean(play(env, lambda _: env.oracle_reply())) == pytest.approx(results["summary"][task]["score"])


def test_an_agent_never_sees_the_other_seats_turn():
    env = harness.make_pettingzoo_env("vs_kuhn_poker_decision")
    env.reset(seed=0)
    assert env.observe("player_0")["messages"]
    assert (env.observe("player_1"), env.infos["player_1"]) == ({"messages": []}, {})


@pytest.mark.parametrize(
    ("task", "message"), [("vre", "Use make_env"), ("vs_atari_pong_decision", "game's own player")]
)
def test_a_task_with_one_seat_is_refused(task, message):
    with pytest.raises(UsageError, match=message):
        harness.make_pettingzoo_env(task).reset()
