"""`harness threshold`, on shell games that are told in words, so that nothing is rendered."""

import json
import re
from collections import Counter
from dataclasses import replace

import pytest

from harness import simple_evaluate
from harness.api import Reply, UsageError
from harness.cli.threshold import parse_levels
from harness.config.node import ConfigNode, Place
from harness.config.run import RunConfig
from harness.config.schema import check_schema, load_schema
from harness.results.runs import open_runs
from harness.results.saved import SavedRun
from harness.results.threshold import LevelRecord, ThresholdResult, finding
from harness.run.threshold import ThresholdSearch
from tests.models.api.providers import PROVIDERS
from tests.models.api.server import KEY as API_KEY
from tests.models.api.server import Answer, Server
from tests.support import CHOICE_FILTER, Scripted, quiz_rows, text_of, write_task, write_video, write_yaml

KEY = "doc_source.swaps"
SEARCH = ("threshold", "--tasks", "told.yaml", "--key", KEY)


@pytest.fixture(autouse=True)
def told(workdir):
    spec = {
        "task": "told",
        "doc_source": {"type": "shell_game", "game": "cup", "count": 40},
        "doc_to_text": "{{ swaps | length }} swaps from {{ start }}: {{ swaps }}. It ends at {{ options[0] }}? "
        "Hint {{ answer }}.\n{{ options | lettered }}",
        "doc_to_choice": "options",
        "doc_to_target": "answer",
        "filter_list": CHOICE_FILTER,
    }
    write_yaml(workdir / "told.yaml", spec)


def answer(prompt, capacity):
    """Right up to `capacity` swaps, and always A after that."""
    swaps, hint = re.search(r"(\d+) swaps from .* Hint (\w+)", prompt).groups()
    return hint if int(swaps) <= capacity else "A"


def player(capacity, **keys):
    return Scripted(lambda request: answer(text_of(request), capacity), **keys)


def search(model, levels=range(9), episodes=96, key=KEY, tasks="told.yaml", **flags):
    settings = replace(RunConfig.check({"tasks": [str(tasks)], **flags}), instance=model)
    return ThresholdSearch(settings, key, list(levels), episodes).run()


def played(result):
    return {level["level"]: level for level in result["levels"] if "summary" in level}


@pytest.mark.slow
def test_a_search_finds_a_capacity_and_saves_ordinary_runs():
    model = player(4, batch_size=8)
    result, _, folder = search(model)
    assert (result["verdict"], result["ending"], result["incomplete"]) == ("within", "settled", False)
    assert result["easier_end"] < 4.5 < result["harder_end"] <= result["easier_end"] + 1
    assert {len(batch) for batch in model.batches} == {8}
    assert result["asked"] == len(model.requests) < 96
    saved = json.loads((folder / "threshold.json").read_bytes())
    check_schema(ConfigNode(saved, {(): Place("threshold.json")}), "threshold")
    assert saved == result
    assert (folder / "threshold.png").read_bytes().startswith(b"\x89PNG")
    run = SavedRun.open(folder / played(result)[4]["results"])
    assert {len(sample["doc"]["swaps"]) for sample in run.episodes("told").values()} == {4}
    assert len(open_runs(folder)) == len(played(result))

    # Its replies serve an ordinary run, even though they were sampled.
    count = len(model.requests)
    simple_evaluate(model, tasks=["told.yaml"], set={KEY: 4}, limit=8, output_path=folder.parent / "run.json")
    assert len(model.requests) == count


def test_the_types_have_the_keys_of_the_schema():
    schema = load_schema("threshold")
    for record, part in ((ThresholdResult, schema), (LevelRecord, schema["$defs"]["level"])):
        assert record.__annotations__.keys() == part["properties"].keys()
        assert record.__required_keys__ == set(part["required"])


@pytest.mark.slow
def test_an_interrupted_search_asks_nothing_twice_and_a_larger_budget_goes_on():
    whole, _, _ = search(player(4), output_path="whole")

    def interrupt(request):
        if len(first.requests) == 13:
            raise KeyboardInterrupt
        return answer(text_of(request), 4)

    with pytest.raises(KeyboardInterrupt):
        search(first := Scripted(interrupt))
    short, _, _ = search(player(4, batch_size=3), episodes=20)
    assert (short["ending"], short["asked"]) == ("episodes", 20 - 12)
    resumed, _, _ = search(player(4))
    assert resumed["asked"] == whole["asked"] - 20
    assert (resumed["rounds"], resumed["threshold"]) == (whole["rounds"], whole["threshold"])
    assert search(player(4))[0]["asked"] == 0


@pytest.mark.slow
def test_fresh_voids_the_levels_that_an_interrupted_search_has_not_reached():
    search(player(4), episodes=24)
    search(player(4), episodes=8, fresh=True)
    assert search(player(4), episodes=24)[0]["asked"] == 16


def test_a_repeated_question_counts_once():
    result, _, _ = search(player(0), levels=range(2))
    easiest = played(result)[0]
    assert (easiest["summary"]["n"], easiest["observations"]) == (8, 3)


@pytest.mark.slow
def test_frame_rates_that_pick_the_same_frames_both_get_the_scores(workdir):
    write_video(workdir / "clip.mp4", frames=10, fps=10)
    task = write_task(workdir, [{**row, "clip": "clip.mp4"} for row in quiz_rows(6)], doc_to_video="clip")
    result, _, _ = search(Scripted("A"), levels=[40, 20], key="video.fps", tasks=task)
    assert [level["summary"]["n"] for level in result["levels"]] == [6, 6]
    assert [level["observations"] for level in result["levels"]] == [6, 6]
    assert result["dispersion"] > 1


def test_a_perfect_player_has_no_threshold_where_the_levels_ask_the_same():
    result, _, _ = search(player(99), levels=[1, 2, 3, 4], key="doc_source.speed", episodes=48)
    assert (result["verdict"], result["threshold"]) == ("above", None)


def test_a_failed_request_is_no_wrong_answer():
    def flaky(request):
        return Reply(error="Down.") if len(model.requests) % 4 == 0 else answer(text_of(request), 99)

    result, _, _ = search(model := Scripted(flaky), levels=[5, 6], episodes=16)
    assert (result["verdict"], result["incomplete"]) == ("above", True)
    assert {level["summary"]["score"] for level in played(result).values()} == {1}
    assert sum(level["observations"] for level in result["levels"]) == 12
    down, _, _ = search(Scripted(Reply(error="Down."), name="down"), levels=[5, 6])
    assert (down["verdict"], down["ending"], down["asked"]) == ("unknown", "failures", 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("capacity", "levels", "words"),
    [
        (99, range(3, 8), "Above the range"),
        (-1, range(3, 8), "At chance throughout"),
        (5, range(9, 2, -1), "the score rises from doc_source.swaps = 9 to 3"),
    ],
)
def test_a_threshold_that_is_not_in_the_range_is_said_plainly(capacity, levels, words):
    result, _, _ = search(player(capacity), levels)
    assert result["threshold"] is None
    assert words in finding(result)


@pytest.mark.slow
@pytest.mark.api
def test_the_command_keeps_to_max_cost_and_resumes_on_a_real_server(cli, workdir, monkeypatch):
    provider = PROVIDERS["https://api.openai.com/v1"]()
    server = Server(provider, [])
    server.usual = lambda _, call: Answer(answer(call.content.decode(), 4))
    monkeypatch.setenv(provider.key_variable, API_KEY)
    arguments = f"model=toy,base_url={server.url}{provider.path},num_concurrent=1,input_price=1000,output_price=1000"
    command = (*SEARCH, "--levels", "0..8", "--model", "openai", "--model_args", arguments)
    try:
        assert "108 episodes" in cli(*command, "--dry_run").out
        assert not server.calls
        cli(*command, "--episodes", 1)
        (path,) = workdir.rglob("threshold.json")
        each = json.loads(path.read_bytes())["spent"]
        stopped = cli(*command, "--max_cost", 10.5 * each)
        assert (stopped.status, len(server.calls)) == (1, 12)
        assert "Stopped at --max_cost" in stopped.err
        done = cli(*command)
    finally:
        server.stop()
    assert done.status == 0
    assert "The score falls halfway to chance at doc_source.swaps = 4." in done.out
    assert max(Counter(call.content for call in server.calls).values()) == 1
    assert cli("run", *command[1:3], *command[7:], "--limit", 2).status == 0
    assert len(open_runs("results")) == 1
    assert SavedRun.open(workdir / "results/toy").results["config"]["limit"] == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--key", "doc_source.swap"), "Did you mean 'swaps'"),
        (("--key", "doc_source.swaps=3"), "Its values go in --levels"),
        (("--key", "metadata.level"), "changes no request"),
        (("--levels", "1,1.5"), "With doc_source.swaps=1.5"),
        (("--set", f"{KEY}=2"), "The search chooses"),
        (("--key", "generation_kwargs.max_gen_toks", "--gen_kwargs", "max_gen_toks=9"), "Another flag replaces"),
        (("--tasks", "vet_swaps"), "A search takes one task"),
        (("--episodes", "0"), "--episodes"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_written(cli, workdir, arguments, words):
    refused = cli(*SEARCH, "--levels", "1..2", "--model", "oracle", *arguments)
    assert (refused.status, words in refused.err) == (2, True), refused.err
    assert not (workdir / "results").exists()


def test_levels_are_read_exactly():
    assert parse_levels("0..2, 4,8") == [0, 1, 2, 4, 8]
    assert repr(parse_levels("1.3..0.9:0.1")) == "[1.3, 1.2, 1.1, 1, 0.9]"
    for text in ("", "3", "1,1", "1,3,2", "0..5:2", "0..5:0", "0...5", "0-5", "nan,1", "0..999999999999"):
        with pytest.raises(UsageError, match="--levels"):
            parse_levels(text)
