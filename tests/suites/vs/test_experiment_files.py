"""`harness run --config` with VS-Bench's experiment files."""

import re
from functools import cache

import pytest

from harness.api import UsageError
from harness.config.catalog import Catalog
from harness.config.flags import settings_from
from harness.task.task import build_tasks
from tests.support import saved_run, write_yaml

ONE_GAME = """\
experiment:
  name: default
  seed: 3
  async_mode: true
  num_episodes: 4
  results_dir: out

environment: tic_tac_toe

agents:
  - type: prompt_agent
    params:
      model: gpt-4.1
      visual_obs: true
      max_errors: 20

  - type: mcts_agent
"""
SEVERAL_GAMES = """\
experiment:
  name: study
  async_mode: false
  results_dir: results_human
user_terminal_path: /shared/folder
environment:
  - simple_push:
      num_episodes: 5
      seed: 1
      agents:
        - type: human_agent:0
        - type: builtin_agent
  - coin_dilemma:
      num_episodes: 2
      seed: 7
      agents:
        - type: human_agent:1
        - type: human_agent:0
"""
OFFLINE = """\
experiment: {name: default, seed: 2, async_mode: true, results_dir: out, batch_size: 400}
agent:
  type: cot_agent
  params: {model: o3, visual_obs: false}
"""
PERSON_1 = {"model": "human", "model_args": {"participant": "player_1"}}

shipped = cache(Catalog.load)


@pytest.fixture(autouse=True)
def shipped_tasks_are_read_once(monkeypatch):
    monkeypatch.setattr(Catalog, "load", lambda _: Catalog(dict(shipped().tasks), dict(shipped().groups)))


@pytest.fixture
def translate(workdir):
    def call(content, **flags):
        path = workdir / "exp.yaml"
        path.write_text(content) if isinstance(content, str) else write_yaml(path, content)
        settings = settings_from({"config": "exp.yaml", **flags})
        return settings, {task.name: task.spec.data for task in build_tasks(settings.select(), settings.overrides)}

    return call


def agent(kind, **params):
    return {"type": kind if ":" in kind else f"{kind}_agent", "params": params or None}


def game(name, *agents):
    return {"experiment": {}, "environment": name, "agents": list(agents)}


def test_one_game(translate):
    settings, tasks = translate(ONE_GAME)
    assert [getattr(settings, key) for key in ("model", "seed", "output_path", "prompt")] == ["gpt-4.1", 3, "out", None]
    task = tasks["vs_tic_tac_toe_decision"]
    assert task["doc_source"].items() >= {"count": 4, "seed": 3, "both_seats": False}.items()
    assert (task["environment"]["seats"], task["metadata"]["experiment"]) == (["model", "mcts"], "default")


@pytest.mark.parametrize(
    ("content", "name", "prompt", "seats"),
    [
        (game("hanabi", agent("cot", model="o3"), agent("cot", model="O3")), "o3", "cot", ["model", "model"]),
        (game("kuhn_poker", agent("cfr", num_iterations=9), agent("prompt")), "gpt-4.1", None, ["nash", "model"]),
        (
            game("atari_pong", agent("prompt", visual_obs=False), agent("builtin")),
            "gpt-4.1",
            "text",
            ["model", "builtin"],
        ),
        (game("monster_hunt", agent("prompt"), agent("cot")), "gpt-4.1", "cot", [{"chain_of_thought": False}, "model"]),
        (game("overcooked", agent("human_agent:1"), agent("prompt")), "gpt-4.1", None, [PERSON_1, "model"]),
        (
            game("monster_hunt", agent("prompt", model="o3", visual_obs="no"), agent("cot")),
            "o3",
            "text",
            [
                "model",
                {
                    "model": "gpt-4.1",
                    "observation": "picture",
                    "chain_of_thought": True,
                    "gen_kwargs": {"max_gen_toks": 8192},
                },
            ],
        ),
        (
            game("monster_hunt", agent("prompt"), agent("cot", model="doubao-1-5-thinking-pro-m")),
            "gpt-4.1",
            None,
            ["model", {"model": "doubao-1-5-thinking-pro-m", "chain_of_thought": True, "gen_kwargs": {}}],
        ),
        (
            game("breakthrough", agent("random"), agent("mcts", uct_c=2.0, max_simulations=7, seed=1)),
            "random+mcts(max_simulations=7)",
            None,
            ["random", {"type": "mcts", "max_simulations": 7}],
        ),
    ],
)
def test_agents_become_seats(translate, content, name, prompt, seats):
    settings, tasks = translate(content)
    (task,) = tasks.values()
    assert (settings.model_name, settings.prompt, task["environment"]["seats"]) == (name, prompt, seats)


def test_each_listed_game_has_its_own_agents_and_keeps_its_anchors(translate):
    settings, tasks = translate(SEVERAL_GAMES + "  - coin_dilemma: {agents: [type: human_agent:0, type: random_agent]}")
    assert (settings.model_name, settings.output_path) == ("human@player_0", "results_human")
    assert {
        name: (task["doc_source"]["count"], task["doc_source"]["seed"], task["environment"]["seats"])
        for name, task in tasks.items()
    } == {
        "vs_simple_push_decision": (5, 1, ["model", "builtin"]),
        "vs_coin_dilemma_decision": (2, 7, [PERSON_1, "model"]),
        "vs_coin_dilemma_decision_2": (10, 0, ["model", "random"]),
    }
    assert tasks["vs_coin_dilemma_decision"]["environment"]["anchors"]["measures"]["return"]["oracle"] == 27.9


def test_the_offline_form_takes_its_tasks_from_the_flag(translate):
    settings, tasks = translate(OFFLINE, tasks=["vs_monster_hunt_reasoning", "vs_published_text_hanabi"])
    assert [getattr(settings, key) for key in ("model", "prompt", "seed", "batch_size")] == ["o3", "text_cot", 2, None]
    own, published = (task["environment"] for task in tasks.values())
    assert (own["observation"], own["chain_of_thought"]) == ("text", True)
    assert published["closing_line"].startswith("Think step by step")


def test_flags_override_the_file(translate):
    flags = {"model": "o3", "seed": 9, "output_path": "mine", "prompt": "cot"}
    unknown_here = ONE_GAME.replace("gpt-4.1", "grok-4")
    settings, tasks = translate(unknown_here, tasks=["vs_breakthrough_decision"], set=["doc_source.count=2"], **flags)
    assert {key: getattr(settings, key) for key in flags} == flags
    assert tasks["vs_breakthrough_decision"]["doc_source"].items() >= {"count": 2, "both_seats": False}.items()

    settings, tasks = translate(SEVERAL_GAMES, tasks=["vs_simple_push_decision"], model="oracle")
    assert (settings.model_args, list(tasks)) == ({}, ["vs_simple_push_decision"])


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (ONE_GAME.replace("num_episodes", "episodes"), {}, ":5: experiment.episodes: Unknown key 'episodes'. Did you"),
        (ONE_GAME.replace("visual_obs", "visual"), {}, ":14: agents.0.params.visual: Unknown key"),
        (ONE_GAME.replace("tic_tac_toe", "atari_pong_multi"), {}, ":8: environment: Unknown value 'atari_pong_multi'"),
        (ONE_GAME.replace("gpt-4.1", "grok-4"), {}, ":13: params.model: Unknown model 'grok-4'"),
        (ONE_GAME.replace("mcts_agent", "human_agent"), {}, ":17: agents.1.type: Expected prompt_agent, cot_agent"),
        (ONE_GAME.replace("mcts", "cfr"), {}, ":17: type: cfr_agent can't take seat 1 of tic_tac_toe"),
        (ONE_GAME.replace("tic_tac_toe", "atari_pong"), {}, ":17: type: Only builtin_agent can take seat 1"),
        (ONE_GAME + "  - type: random_agent", {}, ":10: agents: Expected two agents"),
        (ONE_GAME + "agent: {type: cot_agent}", {}, ":8: environment: This doesn't go with a single `agent`"),
        (
            ONE_GAME,
            {"tasks": ["vs_hanabi_reasoning"]},
            ":10: agents: `agents` is for games, and vs_hanabi_reasoning is not a game",
        ),
        (game("hanabi", agent("random"), agent("random")), {"model": "o3"}, ":3: agents: No seat has a model"),
        (SEVERAL_GAMES.replace("human_agent:0", "cot_agent", 1), {}, ":16: agents: A run's results belong to one"),
        (SEVERAL_GAMES + "  - hanabi", {}, ":19: environment.2: Expected one game's name"),
        (SEVERAL_GAMES, {"tasks": ["vs_hanabi_decision"]}, ":6: environment: It doesn't list vs_hanabi_decision"),
        (OFFLINE, {}, ": It names no game or track. Add them, such as --tasks"),
        (OFFLINE, {"tasks": ["vs_published"]}, ":4: params.visual_obs: vs_published_hanabi has no text-only form"),
        ({"experiment": {}, "agent": agent("mcts")}, {}, ":3: type: mcts_agent only plays games"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and value.startswith(":") else "",
)
def test_a_fault_is_named_with_its_line(translate, content, flags, message):
    with pytest.raises(UsageError, match=re.escape(f"exp.yaml{message}")):
        translate(content, **flags)


@pytest.mark.games
def test_scripted_players_alone_are_scored_for_seat_0_under_their_names(cli, workdir):
    content = game("tic_tac_toe", agent("mcts"), agent("random")) | {
        "experiment": {"num_episodes": 2, "results_dir": "out"}
    }
    assert cli("run", "--config", write_yaml(workdir / "exp.yaml", content)).status == 0
    results, lines = saved_run(workdir / "out")
    assert results["model_name"] == "mcts+random"
    assert [(line["details"]["players"], line["details"]["tested"]) for line in lines] == [
        (["mcts", "random"], [0])
    ] * 2
