"""`harness tournament`, with models of known skill behind a real server."""

import json
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from random import Random
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from harness.api import Model, Reply
from harness.api.registry import MODELS, REFEREES
from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema, load_schema
from harness.results.runs import open_runs
from harness.results.saved import results_files
from harness.results.tournament import PairingRecord, PlayerRecord, TournamentResult
from harness.scoring.ratings import Rating
from harness.web.view.app import make_viewer_app
from harness.web.view.library import Library
from tests.models.api.providers import PROVIDERS
from tests.models.api.server import KEY, Answer, Server, error
from tests.support import table_rows, text_of, write_yaml

pytest.importorskip("pyspiel")

BOARD, POKER = "vs_tic_tac_toe_decision", "vs_kuhn_poker_decision"
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


@cache
def value(board, cell):
    """What a move is worth to the player who makes it."""
    board = board[:cell] + "XO"[board.count(".") % 2 == 0] + board[cell + 1 :]
    if any(board[a] == board[b] == board[c] != "." for a, b, c in LINES):
        return 1
    return -max((value(board, free) for free in range(9) if board[free] == "."), default=0)


def action(model, prompt, rng):
    """`best` plays well, `worst` tries to lose, `mute` names no action, and any other plays at random."""
    legal = re.search(r"The legal ones are:\n(.*)", prompt)[1].split(", ")
    if model == "mute":
        return "Hmm."
    if model not in ("best", "worst"):
        return rng.choice(legal)
    if card := re.search(r"Your card is (\w)", prompt):
        return "<BET>" if card[1] != "J" and model == "best" else "<PASS>"
    board = "".join(re.findall(r"^\d ([XO.] [XO.] [XO.])$", prompt, re.MULTILINE)).replace(" ", "")
    values = [value(board, cell) for cell in range(9) if board[cell] == "."]
    wanted = max(values) if model == "best" else min(values)
    return rng.choice([move for move, worth in zip(legal, values, strict=True) if worth == wanted])


def prompt_of(call):
    contents = (message["content"] for message in call.body["messages"])
    return "\n".join(text if isinstance(text, str) else "".join(p.get("text", "") for p in text) for text in contents)


@pytest.fixture
def arena(cli, workdir, monkeypatch):
    provider, rng = PROVIDERS["https://api.openai.com/v1"](), Random(0)
    server = Server(provider, [])
    server.usual = lambda _, call: Answer(json.dumps({"action": action(call.body["model"], prompt_of(call), rng)}))
    monkeypatch.setenv(provider.key_variable, KEY)

    def command(*models, tasks=(BOARD,), matches=2):
        entries = [
            {"model": "openai", "model_args": {"model": name}} if isinstance(name, str) else name for name in models
        ]
        address = {"base_url": server.url + provider.path, "num_concurrent": 1, "input_price": 100, "output_price": 100}
        study = {"tasks": list(tasks), "prompt": "text", "model_args": address, "models": entries}
        write_yaml(workdir / "study.yaml", study | {"gen_kwargs": {"temperature": 1}})
        return ["tournament", "--config", "study.yaml", "--matches", str(matches)]

    yield SimpleNamespace(server=server, command=command)
    server.stop()


def newest(workdir):
    return json.loads(max(workdir.glob("results/tournaments/*/tournament.json")).read_bytes())


def pairing(result, task, *players):
    (found,) = (one for one in result["pairings"] if (one["task"], set(one["players"])) == (task, set(players)))
    step = 1 if found["players"] == list(players) else -1
    return {key: field[::step] if isinstance(field, list) else field for key, field in found.items()}


def test_the_types_have_the_keys_of_the_schema():
    schema = load_schema("tournament")
    parts = {"player": PlayerRecord, "pairing": PairingRecord, "rating": Rating}
    for record, part in ((TournamentResult, schema), *((parts[name], schema["$defs"][name]) for name in parts)):
        assert record.__annotations__.keys() == part["properties"].keys() == set(part["required"])


@pytest.mark.slow
@pytest.mark.api
def test_a_killed_tournament_resumes_ranks_by_skill_and_plays_only_a_new_models_games(arena, cli, workdir):
    server, usual = arena.server, arena.server.usual
    command = arena.command("worst", "best", tasks=(BOARD, POKER))
    server.usual = lambda _, call: process.kill() if len(server.calls) == 30 else usual(server, call)
    process = subprocess.Popen([sys.executable, "-m", "harness", *command], stderr=subprocess.DEVNULL)
    assert process.wait(300) == -9
    server.usual = usual
    done = cli(*command)
    assert done.status == 0
    journaled = sum(len(path.read_bytes().splitlines()) for path in workdir.glob("results/tournaments/journal/*"))
    assert len(server.calls) == journaled + 1

    result = newest(workdir)
    check_schema(ConfigNode(result, {(): Place("tournament.json")}), "tournament")
    ratings = {player["name"]: player["overall"]["rating"] for player in result["players"]}
    assert ratings["worst"] < ratings["random"] == 0 < ratings["best"]
    assert pairing(result, BOARD, "best", "worst")["wins"] == [2, 0]
    assert pairing(result, BOARD, "best", "oracle")["draws"] == 2
    # Against a player who always passes, a bet wins a chip and a jack loses one: 8 - 4 in a match's 12 hands.
    assert pairing(result, POKER, "best", "worst")["returns"] == [8, -8]

    # The order of the models and their labels don't matter.
    server.calls.clear()
    renamed = {"model": "openai", "model_args": {"model": "best"}, "label": "zz"}
    assert cli(*arena.command(renamed, "worst", "other", {"model": "random"})).status == 0
    assert pairing(newest(workdir), BOARD, "zz", "worst")["moves"] == pairing(result, BOARD, "best", "worst")["moves"]
    asked = Counter(call.body["model"] for call in server.calls)
    for old, label in (("best", "zz"), ("worst", "worst")):
        assert 0 < asked[old] <= pairing(newest(workdir), BOARD, label, "other")["moves"][0]
    server.calls.clear()
    assert cli(*arena.command("other", "worst", "best")).status == 0
    assert not server.calls

    assert not list(results_files(workdir / "results"))
    overview = TestClient(make_viewer_app(Library(workdir / "results/tournaments")), base_url="http://127.0.0.1")
    listed = overview.get("/api/overview").json()
    assert not listed["problems"]
    assert any(run["label"].startswith("best vs oracle") for run in listed["runs"])


@pytest.mark.slow
@pytest.mark.api
def test_dry_run_and_max_cost_cover_the_whole_tournament(arena, cli, workdir):
    command, calls = arena.command("best", "worst"), arena.server.calls
    dry = cli(*command, "--dry_run", "--max_cost", 0.01)
    assert "--max_cost 0.01 is too low" in dry.out
    assert "--limit" not in dry.out
    assert not calls
    assert not (workdir / "results").exists()
    stopped = cli(*command, "--max_cost", 0.01)
    assert (stopped.status, len(calls)) == (1, 1)
    assert "Stopped at --max_cost" in stopped.err
    assert [player["overall"] for player in newest(workdir)["players"] if not player["is_fixed"]] == [None, None]
    each = newest(workdir)["spent"]
    assert cli(*command, "--max_cost", 49.5 * each).status == 1
    assert len(calls) == 51
    assert cli(*command).status == 0
    assert table_rows(cli(*command, "--dry_run").out)[-1]["Requests"] == "0"
    calls.clear()
    assert cli(*arena.command("best"), "--fresh").status == 0
    assert len(calls) > 20


@pytest.mark.slow
@pytest.mark.api
def test_a_failed_request_is_no_loss_and_an_illegal_move_is_no_forfeit(arena, cli, workdir):
    server, usual = arena.server, arena.server.usual

    def respond(_, call):
        if call.body["model"] == "locked":
            return error(401)
        return error(400) if len(server.calls) == 1 else usual(server, call)

    server.usual = respond
    command = arena.command("best", "locked", "mute")
    failed = cli(*command)
    result = newest(workdir)
    assert (failed.status, result["incomplete"]) == (1, True)
    first = pairing(result, BOARD, "best", "random")
    assert (first["missing"], first["wins"][1], first["wins"][0] + first["draws"]) == (1, 0, 1)
    assert pairing(result, BOARD, "best", "locked")["wins"] == [0, 0]
    assert result["players"][-1] == {"name": "locked", "is_fixed": False, "overall": None, "games": {}}
    muted = pairing(result, BOARD, "mute", "best")
    assert (muted["missing"], muted["fallbacks"]) == (0, [muted["moves"][0], 0])
    assert re.search(r"mute named no legal action for (\d+) of \1 moves.*mostly", failed.out)


class Local(Model):
    """Plays the first legal action, and counts the objects that had to load their weights."""

    is_local = True
    loaded = ()

    def __init__(self, model):
        self.name, self.asked = model, []

    def identity(self):
        return {"name": self.name}

    def is_deterministic(self, generation_kwargs):
        return True

    def generate(self, requests):
        Local.loaded += (self,) * (not self.asked)
        self.asked += requests
        for position, request in enumerate(requests):
            move = re.search(r"The legal ones are:\n(\S+\))", text_of(request))[1]
            yield position, Reply(json.dumps({"action": move}))


@pytest.mark.slow
def test_local_models_load_once_keep_their_own_prompts_and_count_repeats_once(cli, workdir, monkeypatch):
    monkeypatch.setitem(MODELS.built_in, "local", f"{__name__}:Local")
    monkeypatch.setattr(Local, "loaded", ())
    prompts = {"a": "text_cot", "b": "default", "c": "text"}
    models = [{"model": "local", "model_args": {"model": name}, "prompt": prompt} for name, prompt in prompts.items()]
    write_yaml(workdir / "study.yaml", {"models": models})
    done = cli("tournament", "--config", "study.yaml", "--tasks", BOARD, "--matches", 2)
    assert [model.name for model in Local.loaded] == ["a", "b", "c"]
    for model, wanted in zip(Local.loaded, [(8192, True, 1), (1024, False, 2), (1024, False, 1)], strict=True):
        assert {
            (asked.generation_kwargs["max_gen_toks"], "step by step" in text_of(asked), len(asked.messages[-1].parts))
            for asked in model.asked
        } == {wanted}
        assert len({asked.messages for asked in model.asked}) == len(model.asked)
    repeated = pairing(newest(workdir), BOARD, "a", "b")
    assert (repeated["draws"], repeated["distinct"]) == (2, 1)
    assert "had exactly the same moves as an earlier one" in done.out
    assert len(open_runs(workdir / "results/tournaments")) == 12


@pytest.mark.slow
def test_two_entries_of_one_local_model_share_its_weights(cli, workdir, monkeypatch):
    monkeypatch.setitem(MODELS.built_in, "local", f"{__name__}:Local")
    monkeypatch.setattr(Local, "loaded", ())
    models = [{"model": "local", "prompt": prompt} for prompt in ("text", "text_cot")]
    write_yaml(workdir / "study.yaml", {"models": models, "model_args": {"model": "a"}})
    assert cli("tournament", "--config", "study.yaml", "--tasks", BOARD, "--matches", 2).status == 0
    (model,) = Local.loaded
    assert {asked.generation_kwargs["max_gen_toks"] for asked in model.asked} == {1024, 8192}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Name the players"),
        (["--models", "random,oracle"], "isn't a baseline"),
        (["--models", "human"], "People can't play"),
        (["--models", "hf", "--matches", 1], "--matches"),
        (["--models", "hf", "--tasks", "vs_atari_pong_decision"], "controls the left paddle"),
        (["--models", "hf", "--tasks", "vs_hanabi_decision"], "zero-sum"),
        (["--models", "hf", "--tasks", "vs_kuhn_poker_reasoning"], f"Give --tasks some of {BOARD}"),
        (["--models", "hf", "--set", "environment.seats.1=mcts"], "The tournament chooses"),
        (["--models", "hf", "--set", "doc_source.rules.size=4"], "usual rules"),
        (["--models", "hf", "-o", "run.json"], "Give a folder"),
    ],
)
def test_a_wrong_call_is_refused(cli, arguments, words):
    refused = cli("tournament", *arguments)
    assert refused.status == 2
    assert words in refused.err


def test_without_a_suite_of_games_the_command_says_so(cli, monkeypatch):
    monkeypatch.delitem(REFEREES.built_in, "game_decision")
    refused = cli("tournament", "--models", "hf")
    assert refused.status == 2
    assert "no installed suite has any" in refused.err
