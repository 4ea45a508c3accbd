"""A judge behind a real SDK: what it costs, what a kill loses, and where its key goes."""

import re
import subprocess
import sys
import threading

import pytest

from tests.models.api.batch_providers import BATCH_APIS
from tests.models.api.server import KEY, PATIENCE, Answer, Server, error
from tests.support import quiz_rows, saved_run, write_task, write_yaml

pytestmark = pytest.mark.api

PRICES = "input_price=1000,output_price=0"  # Each request costs $1.
JUDGE = {"reads": "all", "prompt": "{{ question }}\n{{ reply }}\n{{ choices | lettered }}"}


def verdict(server, call):
    return Answer(f"{re.search('verdict-.{6}', call.content.decode())[0]}: A")


@pytest.fixture
def servers(serve, workdir):
    """The model's server and the judge's, which have the flags that name them."""
    write_task(workdir, quiz_rows(6), judge=JUDGE)
    model, judge = serve("openai"), serve("anthropic")
    judge.usual = verdict
    model.flags = ["run", "-t", "quiz.yaml", "-M", "openai", "-a", f"model=m,base_url={model.base_url},{PRICES}"]
    pairs = f"model=j,base_url={judge.base_url},api_key={KEY},num_concurrent=1,max_retries=0,{PRICES}".split(",")
    judge.flags = ["--set=judge.model=anthropic", *(f"--set=judge.model_args.{pair}" for pair in pairs)]
    return model, judge


@pytest.mark.slow
def test_the_judges_cost_is_estimated_capped_and_shown_apart(servers, cli, workdir):
    model, judge = servers
    assert "The judge accounts for 6 of the requests and $" in cli(*model.flags, *judge.flags, "--dry_run").out
    assert model.calls == judge.calls == []
    assert cli(*model.flags, *judge.flags, "--limit", 3).status == 0
    assert cli(*model.flags, *judge.flags, "--set=judge.gen_kwargs.max_gen_toks=99", "-L3", "--max_cost=2").status == 1
    assert (len(model.calls), len(judge.calls)) == (3, 5)
    assert "3 of 3 replies were decided by the judge j; 3,000 tokens in" in cli(*model.flags, *judge.flags, "-L3").out
    results, _ = saved_run(workdir / "results")
    assert (results["usage"]["quiz"]["cost"], results["judges"]["quiz"]["usage"]["cost"], results["spent"]) == (3, 3, 0)


@pytest.mark.slow
def test_scoring_again_keeps_to_max_cost_and_saves_no_key(servers, cli, workdir):
    model, judge = servers
    judge.script.append(error(500, f"The key {KEY} broke it."))
    assert cli(*model.flags, *judge.flags).status == 1
    again = ["score", "results", *judge.flags, "--set=judge.prompt=Read {{ reply }} for {{ question }}", "-o", "again"]
    assert (cli(*again, "--max_cost=2").status, len(judge.calls)) == (1, 8)
    assert (cli(*again).status, len(judge.calls), len(model.calls)) == (0, 12, 6)
    assert saved_run(workdir / "again")[0]["spent"] == 4
    assert not [path for path in workdir.rglob("*.json*") if KEY in path.read_text()]


def test_a_saved_file_does_not_choose_the_judges_host(servers, cli, workdir):
    model, judge = servers
    assert cli(*model.flags, *judge.flags, "-L1").status == 0
    for named in ([], ["--set=judge.model=anthropic"]):
        done = cli("score", "results", *named, "--set=judge.prompt=Read {{ reply }}")
        assert (done.status, "judge.model" in done.err) == (2, True)
    assert len(judge.calls) == 1


@pytest.mark.slow
def test_a_study_names_one_judge_for_all_its_models(servers, cli, workdir):
    model, judge = servers
    arguments = {"model": "j", "base_url": judge.base_url}
    models = [{"model": "openai", "model_args": {"model": name, "base_url": model.base_url}} for name in "ab"]
    study = {"tasks": "quiz.yaml", "models": models, "set": {"judge.model": "anthropic", "judge.model_args": arguments}}
    assert cli("run", "--config", write_yaml(workdir / "study.yaml", study)).status == 0
    assert (len(model.calls), len(judge.calls)) == (12, 6)  # Both say the same, so each verdict is asked for once.


@pytest.mark.slow
def test_batch_api_batches_the_model_and_asks_the_judge_directly(servers, cli, workdir, monkeypatch):
    monkeypatch.setattr("harness.run.batches.FIRST_POLL_SECONDS", 0.001)
    _, judge = servers
    batching = Server(provider := BATCH_APIS["openai"](), [])
    try:
        flags = ["-M", "openai", "-a", f"model=m,base_url={batching.url}{provider.path}", "--batch_api"]
        done = cli("run", "-t", "quiz.yaml", *flags, *judge.flags)
    finally:
        batching.stop()
    assert (done.status, len(judge.calls)) == (0, 6)
    assert "A judge is asked directly" in done.err
    assert not any(call.path.endswith("/chat/completions") for call in batching.calls)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "score"])
def test_a_kill_loses_no_verdict(servers, cli, command):
    model, judge = servers
    flags, reached = [*model.flags, *judge.flags], threading.Event()
    if command == "score":
        assert cli(*model.flags, "--set=judge.reads=unparsed").status == 0
        flags = ["score", "results", *judge.flags, "--set=judge.reads=all", "-o", "again"]

    def stall(server, call):
        reached.set()
        server.over.wait(PATIENCE)

    judge.script.extend([verdict, verdict, verdict, stall])
    with subprocess.Popen([sys.executable, "-m", "harness", *flags], stderr=subprocess.DEVNULL) as process:
        was_reached = reached.wait(3 * PATIENCE)
        process.kill()
    assert was_reached
    assert (cli(*flags).status, len(judge.calls)) == (0, 7)
    asked = len(model.calls)
    assert (cli(*flags).status, len(judge.calls), len(model.calls)) == (0, 7, asked)
