"""Whole runs from the command line."""

import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness.config.presets import load_presets, retirement_notice
from tests.models.api.server import KEY, Answer, Response, error
from tests.models.api.support import WIRE_FORMATS, ask, create, preset_of
from tests.support import quiz_rows, write_task, write_video

pytestmark = pytest.mark.api

API_PRESETS = [name for name, preset in load_presets().items() if preset.model != "hf"]
MANUAL = Path(__file__).parents[3] / "docs/apis.md"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """Three questions on a clip, whose answers are A, B and C, with the shipped tasks' rate and cap."""
    folder = tmp_path_factory.mktemp("task")
    write_video(folder / "clip.mp4", frames=40)
    rows = [row | {"video": "clip.mp4"} for row in quiz_rows(3)]
    return write_task(folder, rows, doc_to_video="video", video={"fps": 8}, generation_kwargs={"max_gen_toks": 2048})


@pytest.fixture
def run(cli, task, workdir):
    def call(name, server, arguments=""):
        model = "" if "model" in preset_of(name).model_args else "model=some-model,"
        done = cli("run", "-t", task, "-M", name, "-a", f"{model}base_url={server.base_url},{arguments}")
        if files := sorted(workdir.glob("results/*/results_*.json")):
            done.summary = json.loads(files[-1].read_text())["summary"]["quiz"]
        return done

    return call


@pytest.mark.slow
@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini", *API_PRESETS])
def test_every_name_keeps_its_providers_rules(run, serve, name):
    done = run(name, server := serve(name))
    assert (done.status, server.refusals, len(server.calls)) == (0, [], 3), done.err
    assert done.summary["score"] == pytest.approx(1 / 3)
    assert server.provider.seen[-1].startswith("Question")


@pytest.mark.parametrize("name", ["o3", "claude-3-7-sonnet", "gemini-2.5-pro", "qvq-max", "Kimi-K2.5"])
def test_a_reasoning_alias_lifts_the_tasks_cap(run, serve, name):
    run(name, server := serve(name))
    (cap,) = re.findall(rb'"max\w*[tT]okens": ?(\d+)', server.calls[0].content)
    assert int(cap) >= 8192


def test_empty_replies_are_counted_in_the_summary(run, serve):
    server = serve("openai", Answer(None, thinking="B", ending="length"), Answer(None, thinking="B"), Answer(""))
    done = run("openai", server)
    assert [done.summary[key] for key in ("score", "n", "truncated", "unparsed")] == [0, 3, 1, 2]
    assert (done.status, len(server.calls)) == (0, 3)


@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_failures_are_not_scored_and_are_asked_again(run, serve, name):
    server = serve(name, Answer())
    server.usual = error(500, "The answer is B.")
    done = run(name, server, "max_retries=1")
    assert (done.status, done.summary["n"], done.summary["errors"], len(server.calls)) == (1, 1, 2, 5)
    server.usual = Answer()
    done = run(name, server)
    assert (done.status, done.summary["n"], len(server.calls)) == (0, 3, 7)


def test_a_bad_key_ends_the_run_at_once(run, serve):
    done = run("openai", server := serve("openai"), "api_key=wrong-key,num_concurrent=1")
    assert (done.status, len(server.calls)) == (2, 1)
    assert "Check the key" in done.err
    assert "wrong-key" not in done.err


@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_an_echoed_key_appears_nowhere(run, serve, workdir, name):
    long_echo = error(400, "x" * 762 + KEY * 20)
    server = serve(name, error(500, KEY), error(429, KEY), long_echo, Answer(KEY, thinking=KEY))
    done = run(name, server, f"api_key={KEY},num_concurrent=1")
    written = [path.read_text() for path in workdir.rglob("*") if path.is_file()]
    assert "[hidden]" in done.err
    assert [text for text in (done.out, done.err, *written) if KEY[:5] in text] == []


@pytest.mark.slow
def test_a_finished_run_imports_no_sdk(run, serve, task):
    run("gpt-4.1", server := serve("gpt-4.1"))
    program = (
        f"import harness, sys; harness.simple_evaluate('gpt-4.1', 'base_url={server.base_url}', {str(task)!r}); "
        "print({'httpx2', 'openai', 'anthropic', 'google.genai'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout.splitlines()[-1:], len(server.calls)) == (["set()"], 3), done.stderr


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("openai", "num_concurent=4", "Did you mean 'num_concurrent'"),
        ("openai", "num_concurrent=2.0", "whole number"),
        ("openai", "input_price=1", "output_price"),
        ("openai", "api_key=123456789", "in quotes"),
        ("openai", f"api_key_env={KEY}", "name of a variable"),
        ("openai", "extra_body={max_tokens:5}", "max_gen_toks"),
        ("openai", "extra_body={messages:[]}", "sets this field itself"),
        ("gemini", "extra_body={generationConfig:{temperature:1}}", "--gen_kwargs"),
        ("anthropic", "video_mode=native", "Unknown key 'video_mode'"),
    ],
)
def test_wrong_arguments_are_refused_before_any_request(run, serve, name, arguments, complaint):
    done = run(name, server := serve(name), arguments)
    assert (done.status, server.calls) == (2, [])
    assert complaint in done.err
    assert not re.search(f"{KEY}|123456789", done.err)


def test_the_manuals_preset_file_runs(cli, serve, task, workdir):
    (workdir / "my_model.yaml").write_text(re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    server = serve("qwen")
    assert cli("run", "-t", task, "-M", "my_model.yaml", "-a", f"base_url={server.base_url}").status == 0
    assert server.calls[0].body["enable_thinking"]


@pytest.mark.slow
def test_ctrl_c_keeps_the_paid_replies_even_if_it_also_ends_the_pipe(run, serve, task):
    arrived, interrupted = threading.Semaphore(0), threading.Event()

    def slow(server, call):
        arrived.release()
        interrupted.wait(60)
        return server.provider.respond(call, Answer())

    server = serve("openai", slow, slow, slow)
    command = [
        sys.executable,
        "-m",
        "harness",
        "-t",
        task,
        "-M",
        "openai",
        "-a",
        f"model=some-model,base_url={server.base_url}",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert all(arrived.acquire(timeout=60) for _ in range(3))
    process.stdout.close()
    process.send_signal(signal.SIGINT)
    threading.Timer(0.5, interrupted.set).start()
    assert process.wait(60) == 130
    assert (run("openai", server).status, len(server.calls)) == (0, 3)


def test_max_cost_stops_the_command_and_it_resumes(cli, serve, task):
    server = serve("openai")
    arguments = f"model=some-model,base_url={server.base_url},num_concurrent=1,input_price=1,output_price=1"
    stopped = cli("run", "-t", task, "-M", "openai", "-a", arguments, "--max_cost", "1e-9")
    assert (stopped.status, len(server.calls), "Stopped at --max_cost" in stopped.err) == (1, 1, True)
    assert ("This run spent $0.0010 in total." in stopped.err, "spent" in stopped.out) == (True, False)
    assert (cli("run", "-t", task, "-M", "openai", "-a", arguments).status, len(server.calls)) == (0, 3)


def completion(**fields):
    return Response({"choices": [{"message": {"content": "B"}, "finish_reason": "stop"}], **fields})


def test_zero_token_counts_are_no_counts(run, serve):
    server = serve("openai", completion(usage={"prompt_tokens": 0, "completion_tokens": 0}))
    done = run("openai", server, "num_concurrent=1,input_price=1,output_price=1")
    assert (done.status, len(server.calls), "no token counts" in done.err) == (2, 1, True)


def test_a_key_echoed_in_the_details_is_hidden(connect):
    model, _ = connect("openai", completion(system_fingerprint=KEY))
    assert ask(model).details["system_fingerprint"] == "[hidden]"


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_the_sdks_header_variables_go_only_where_the_sdk_would_go(serve, monkeypatch, name):
    server = serve(name)
    monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", "X-Gateway: private")
    ask(create(name, base_url=server.base_url))
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.base_url)
    ask(create(name))
    assert [call.headers.get("X-Gateway") for call in server.calls] == [None, "private"]


def test_the_blank_line_after_thinking_is_no_stop(connect):
    model, _ = connect("qwen", Answer("\n\nA\nmore", thinking="hm"))
    assert ask(model, until=["\n"]).text == "A"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "successor"),
    [("o3", "gpt-6.2-sol"), ("claude-3-7-sonnet", "claude-sonnet-5-6"), ("gemini-2.5-pro", "gemini-4-carbon")],
)
def test_a_retired_alias_names_its_successor_and_its_finished_run_resumes(cli, run, serve, name, successor):
    hint = f"use --model {successor}."
    server = serve(name, error(404))
    stopped = run(name, server, "num_concurrent=1")
    assert (stopped.status, hint in stopped.err.partition("HTTP 404")[2]) == (2, True)
    assert run(name, server).status == 0
    server.usual = error(404)
    again = run(name, server)
    assert (again.status, again.err.count(hint), len(server.calls)) == (0, 1, 4)
    assert re.search(rf"\| *{name} .*was retired.*{hint}", cli("ls", "models").out)


def test_every_successor_is_an_alias_that_is_not_retired():
    notices = {name: retirement_notice(preset.model_args.get("model")) for name, preset in load_presets().items()}
    successors = {re.search(r"--model (\S+)\.$", notice)[1] for notice in notices.values() if notice}
    assert {notices[name] for name in successors} == {""}


@pytest.mark.parametrize("name", WIRE_FORMATS)
def test_another_model_than_the_one_asked_for_is_marked_also_on_resuming(cli, run, serve, workdir, name):
    server = serve(name)
    server.provider.served = "other-model"
    for _ in range(2):
        done = run(name, server)
        assert (done.status, done.err.count("served other-model"), len(server.calls)) == (0, 1, 3)
        assert done.summary["marks"] == ["other-model served for some-model"]
    results = json.loads(max(workdir.glob("results/*/results_*.json")).read_text())
    assert results["served_models"] == {"quiz": [{"model": "other-model", "seat": None, "replies": 3}]}
    assert "other-model served for some-model" in cli("score", workdir / "results/some-model").out


def test_a_snapshot_of_the_model_asked_for_is_not_marked(run, serve):
    server = serve("openai")
    server.provider.served = "Some-Model-2026-01-31"
    done = run("openai", server)
    assert (done.summary["marks"], "served" in done.err) == ([], False)
