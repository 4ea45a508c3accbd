"""`--batch_api`, from the command line to the real SDKs and back. What counts is what the provider would bill."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.api import UsageError
from harness.models.api import batches as api
from harness.run import batches
from harness.run.journal import Journal
from tests.models.api.batch_providers import BATCH_APIS, Batch, right_answer
from tests.models.api.providers import _camel_case, demand
from tests.models.api.server import KEY, PATIENCE, Answer, Server, error
from tests.support import quiz_rows, saved_run, write_task, write_video

pytestmark = pytest.mark.api

every_provider = pytest.mark.parametrize(
    "name", ["openai", *(pytest.param(name, marks=pytest.mark.slow) for name in ("anthropic", "gemini"))]
)
SAMPLED = ("--gen_kwargs", "do_sample=true,temperature=1")


@pytest.fixture
def start(monkeypatch, cli, workdir):
    """A provider with a batch API, and the command that asks it six questions."""
    monkeypatch.setattr(batches, "FIRST_POLL_SECONDS", 0.001)
    monkeypatch.setattr(batches, "SETTLE_SECONDS", 0.01)
    servers = []

    def call(name="openai", rows=None, arguments="", **keys):
        provider = BATCH_APIS[name]()
        monkeypatch.setenv(provider.key_variable, KEY)
        servers.append(server := Server(provider, []))
        task = write_task(workdir, rows or quiz_rows(6), **keys)
        model_args = f"model=some-model,base_url={server.url}{provider.path},max_retries=1,{arguments}"
        provider.command = ["run", "-t", str(task), "-M", name, "-a", model_args]

        def run(*flags):
            done = cli(*provider.command, *flags)
            if done.status in (0, 1):
                done.results, done.samples = saved_run(workdir / "results")
                done.summary = done.results["summary"]["quiz"]
            return done

        provider.run = run
        provider.records = lambda: list(workdir.glob("results/*/journal/batches/*"))
        return provider

    yield call
    for server in servers:
        server.stop()


def assert_paid_once(provider, done, count=6, billed=None):
    assert (done.status, done.summary["score"], done.summary["n"]) == (0, 1, count), done.err
    assert (len(provider.billed), provider.direct_calls, provider.records()) == (billed or count, [], [])


def leave_pending(provider, monkeypatch, *flags):
    """Press Ctrl-C while the run waits for its batch."""

    def interrupt(seconds):
        raise KeyboardInterrupt

    provider.is_held = True
    with monkeypatch.context() as patch:
        patch.setattr(batches, "time", SimpleNamespace(**vars(batches.time) | {"sleep": interrupt}))
        done = provider.run("--batch_api", *flags)
    provider.is_held = False
    assert done.status == 130
    warnings = "".join(line for line in done.err.splitlines() if "billed unless you cancel them there" in line)
    assert provider.batches
    assert all(batch.id in warnings for batch in provider.batches)


@every_provider
def test_a_batch_makes_the_requests_and_the_journal_of_a_direct_run(start, workdir, name):
    write_video(workdir / "clip.mp4", frames=10)
    extra = "extra_body={generationConfig:{thinkingConfig:{thinkingBudget:5}}}" if name == "gemini" else ""
    rows = [row | {"video": "clip.mp4"} for row in quiz_rows(6)]
    settings = {"max_gen_toks": 64, "until": ["\n"], "do_sample": True, "temperature": 0.5}
    arguments = f"{extra}{'' if extra else 'cache_marks=false'}"
    provider = start(name, rows, arguments, doc_to_video="video", video={"fps": 2}, generation_kwargs=settings)
    provider.answer = lambda body: Answer(f"{right_answer(body).text}\nOr not.")

    def journal(number):
        lines = map(json.loads, next(workdir.glob(f"results/*/journal/{number:06d}.jsonl")).read_text().splitlines())
        return {(line["episode"], line["request"]): line for line in lines if "reply" in line}

    assert_paid_once(provider, provider.run("--batch_api"))
    assert_paid_once(provider, provider.run())
    assert provider.run("--fresh").status == 0
    assert (provider.run("--batch_api").status, len(provider.batches)) == (0, 1)

    def bodies(sent):
        return sorted(json.dumps(_camel_case(body) | {"stream": None}, sort_keys=True) for body in sent)

    assert bodies(provider.billed) == bodies(call.body for call in provider.direct_calls)
    batched = journal(1)
    assert {line["reply"]["details"].pop("batch")[-2:] for line in batched.values()} == {"b0"}
    assert batched == journal(2)


@every_provider
def test_errors_fail_their_own_samples_and_only_those_are_asked_again(start, name):
    provider = start(name)

    def answer(body):
        demand("Question 1" not in str(body), "Internal error.", 500)
        demand("Question 2" not in str(body), "The prompt is too long.")
        return Answer(ending="filtered") if "Question 3" in str(body) else right_answer(body)

    provider.answer = answer
    done = provider.run("--batch_api", "--on_refusal", "wrong")
    assert (done.status, done.summary["n"], done.summary["score"], provider.direct_calls) == (1, 5, 3 / 5, [])
    assert [sample["doc_id"] for sample in done.samples if "Internal error" in str(sample["error"])] == [1]
    provider.answer = right_answer
    done = provider.run("--batch_api", "--on_refusal", "wrong")
    assert (done.status, done.summary["score"], len(provider.batches[1].bodies)) == (0, 4 / 6, 1)


@pytest.mark.parametrize(
    ("name", "ending", "answered"),
    [
        ("openai", "expired", 4),
        ("openai", "failed", 0),
        ("anthropic", "cancelled", 2),
        ("gemini", "cancelled", 2),
        ("gemini", "expired", 0),
    ],
)
@pytest.mark.slow
def test_a_batch_that_ends_early_keeps_its_replies(start, name, ending, answered):
    provider = start(name)
    provider.ending, provider.answered = ending, answered
    done = provider.run("--batch_api")
    assert (done.status, done.summary["n"], done.summary["errors"]) == (1, answered, 6 - answered)
    assert (len(provider.batches), provider.direct_calls, provider.records()) == (1, [], [])
    assert (provider.run().summary["score"], len(provider.direct_calls)) == (1, 6 - answered)


@pytest.mark.parametrize("flags", [(), ("--batch_api",), ("--batch_api", "--fresh"), ("--seed", "1")])
def test_a_later_run_collects_a_pending_batch(start, monkeypatch, flags):
    leave_pending(provider := start(), monkeypatch)
    assert KEY not in provider.records()[0].read_text()
    assert_paid_once(provider, provider.run(*flags))


@pytest.mark.slow
def test_a_smaller_run_keeps_all_of_a_batch_and_a_larger_one_adds_the_rest(start, monkeypatch):
    leave_pending(provider := start(), monkeypatch, "--limit", "4", *SAMPLED)
    assert provider.run("--limit", "1", *SAMPLED).status == 0
    assert_paid_once(provider, provider.run("--batch_api", *SAMPLED))


@pytest.mark.slow
def test_a_batch_of_other_requests_is_not_waited_for_and_not_lost(start, monkeypatch):
    leave_pending(provider := start(), monkeypatch)
    provider.is_held = True
    assert (provider.run(*SAMPLED).status, len(provider.records())) == (0, 1)
    provider.is_held = False
    assert (provider.run(*SAMPLED).status, provider.records()) == (0, [])
    assert (provider.run().summary["score"], len(provider.direct_calls)) == (1, 6)


@pytest.mark.slow
def test_what_an_earlier_runs_batch_left_unanswered_is_asked_again(start, monkeypatch):
    leave_pending(provider := start(), monkeypatch)
    provider.ending, provider.answered = "expired", 4
    assert (provider.run().summary["n"], len(provider.direct_calls)) == (6, 2)


@pytest.mark.slow
def test_a_run_that_stopped_while_collecting_journals_each_reply_once(start, monkeypatch, workdir):
    provider, append, written = start(), Journal.append, []

    def append_two(journal, *line):
        if len(written) == 2:
            raise KeyboardInterrupt
        written.append(append(journal, *line))

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", append_two)
        assert provider.run("--batch_api").status == 130
    assert_paid_once(provider, provider.run("--batch_api"))
    assert sum(len(path.read_text().splitlines()) for path in workdir.glob("results/*/journal/*.jsonl")) == 6


@every_provider
@pytest.mark.parametrize("moment", ["before_create", "after_create"])
def test_a_submission_without_a_clear_answer_is_looked_for_before_it_is_repeated(start, name, moment):
    provider, faults = start(name), [error(504, "Gateway timeout.")]
    body = {"model": "some-model", "messages": [], "max_tokens": 1}

    def fail_once(call):
        if faults:  # Meanwhile, colleagues submit batches of the same size.
            provider.batches += [Batch(f"other{n}", {f"x{m}": body for m in range(6)}) for n in range(3)]
            return faults.pop()
        return None

    setattr(provider, moment, fail_once)
    provider.answer = lambda sent: Answer() if sent == body else right_answer(sent)
    done = provider.run("--batch_api")
    provider.batches = [batch for batch in provider.batches if not batch.id.startswith("other")]
    assert_paid_once(provider, done)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (error(400, "This model has no batches."), "This model has no batches"),
        (error(400, "Billing hard limit reached."), "credit or quota"),
        (error(429, "Too many."), "is not accepting batches now"),
        (error(500, "Down."), "3 batches never reached"),
    ],
)
@pytest.mark.slow
def test_a_provider_that_takes_no_batch_stops_the_run(start, fault, words):
    provider = start()
    provider.before_create = lambda call: fault
    done = provider.run("--batch_api")
    assert (done.status, provider.records(), provider.direct_calls) == (2, [], [])
    assert words in done.err


@pytest.mark.slow
def test_an_outage_is_waited_out_and_a_missing_batch_is_never_given_up_unasked(start, monkeypatch):
    leave_pending(provider := start(), monkeypatch)
    provider.on_poll = lambda call: error(404, "No such batch.")
    done = provider.run("--batch_api")
    assert (done.status, len(provider.batches)) == (2, 1)
    assert provider.records()[0].name in done.err
    faults = [error(503)] * 5
    provider.on_poll = lambda call: faults.pop() if faults else None
    assert_paid_once(provider, provider.run("--batch_api"))


@pytest.mark.slow
def test_a_damaged_record_stops_the_run_before_it_pays_again(start, monkeypatch):
    leave_pending(provider := start(), monkeypatch)
    (record,) = provider.records()
    record.write_text(record.read_text()[:-9])
    done = provider.run()
    assert (done.status, provider.direct_calls) == (2, [])
    assert f"{record.name}: This record of a batch is damaged" in done.err


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("openai", "MAX_BATCH_REQUESTS"),
        ("openai", "MAX_BATCH_BYTES"),
        ("openai", "most_waiting"),
        ("gemini", "most_waiting"),
        ("anthropic", "most_bytes"),
    ],
)
@pytest.mark.slow
def test_batches_are_split_to_fit_limits(start, monkeypatch, name, limit):
    provider = start(name)
    monkeypatch.setattr(api if limit.isupper() else provider, limit, 800 if "bytes" in limit.lower() else 2)
    assert_paid_once(provider, provider.run("--batch_api"))
    assert sum(batch.ending == "completed" for batch in provider.batches) > 1
    assert limit != "MAX_BATCH_BYTES" or all(len(file) <= 800 for file in provider.files.values())


def test_max_cost_limits_what_is_submitted(start):
    """A reply costs $0.02, and one that ran to the cap would cost $0.04."""
    provider = start(rows=quiz_rows(40), arguments="input_price=0,output_price=1000")
    done = provider.run("--batch_api", "--max_cost", "0.59", "--gen_kwargs", "max_gen_toks=40")
    assert (done.status, done.summary["n"], done.results["spent"]) == (1, 30, pytest.approx(0.6))
    assert ([len(batch.bodies) for batch in provider.batches], provider.direct_calls) == ([15, 15], [])


def test_identical_greedy_requests_are_sent_once_and_fail_together(start):
    provider = start(rows=quiz_rows(3) * 2)
    provider.answer = lambda body: demand("Question 1" not in str(body), "No.") or right_answer(body)
    done = provider.run("--batch_api")
    assert (done.summary["n"], done.summary["errors"], len(provider.billed), provider.direct_calls) == (4, 2, 3, [])


def test_a_model_that_forbids_temperature_0_is_asked_again_without_it(start):
    provider = start(rows=quiz_rows(3) * 2)
    provider.direct.takes_temperature = False
    done = provider.run("--batch_api")
    assert (done.summary["score"], [len(batch.bodies) for batch in provider.batches]) == (1, [3, 6])
    assert provider.direct_calls == []


@pytest.mark.slow
@pytest.mark.games
def test_a_task_with_several_turns_is_asked_directly(start):
    provider = start()
    provider.answer = lambda body: right_answer(body) if "Question 0" in str(body) else Answer("STOP")
    done = provider.run("--batch_api", "--tasks", "vre_told_text,vs_coin_dilemma_reasoning", "--limit", "1")
    assert done.status == 0, done.err
    assert "asked directly at the usual price: vre_" in done.err
    assert (len(provider.billed), len(provider.direct_calls)) == (2, 1)


@pytest.mark.slow
def test_a_model_without_a_batch_api_pays_nothing(start, serve, cli, workdir):
    task = write_task(workdir)
    done = cli("run", "-t", task, "-M", "qwen", "-a", "model=qwen3.7-plus,api_key=dummy-key", "--batch_api")
    assert (done.status, "served elsewhere" in done.err) == (2, True)
    server = serve("vllm")
    done = cli("run", "-t", task, "-M", "vllm", "-a", f"model=m,base_url={server.base_url}", "--batch_api")
    assert (done.status, [call.path for call in server.calls]) == (2, ["/v1/files"])
    assert "remove --batch_api" in done.err
    done = cli("run", "-t", task, "-M", "oracle", "--batch_api")
    assert (done.status, "--batch_api is ignored" in done.err) == (0, True)
    with pytest.raises(UsageError, match="needs an output_path"):
        harness.simple_evaluate(
            "openai", f"model=m,base_url={server.base_url}", [task], batch_api=True, output_path=None
        )


@given(st.dictionaries(st.text(min_size=1), st.text(), min_size=1), st.data())
def test_results_are_read_whole_or_not_at_all(texts, data):
    lines = [json.dumps({"key": key, "text": text}, ensure_ascii=False).encode() for key, text in texts.items()]
    read = api.result_lines(b"\n".join([b"{damaged", *lines]), "key")
    assert {key: line["text"] for key, line in read.items()} == texts
    with pytest.raises(ValueError):  # noqa: PT011 (JSON's or Unicode's)
        api.result_lines(b"\n".join(lines)[: -data.draw(st.integers(1, len(lines[-1]) - 1))], "key")


def launch(provider, **environment):
    command = [sys.executable, "-m", "harness", *provider.command, "--batch_api"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=os.environ | environment, text=True, **output)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "moment"),
    [("openai", "after_create"), ("anthropic", "after_create"), ("gemini", "on_poll")],
)
def test_a_killed_run_neither_loses_its_batch_nor_pays_twice(start, name, moment):
    provider = start(name)

    def kill(call):
        process.kill()
        process.wait()
        return error(500)

    setattr(provider, moment, kill)
    process = launch(provider)
    process.communicate(timeout=3 * PATIENCE)
    assert process.returncode == -signal.SIGKILL
    assert (json.loads(provider.records()[0].read_text())["id"] is None) == (moment != "on_poll")
    setattr(provider, moment, lambda call: None)
    assert_paid_once(provider, provider.run("--batch_api"))


@pytest.mark.slow
def test_a_duplicate_run_waits_for_the_batch_of_the_first(start):
    provider, submitted = start(), threading.Event()
    provider.is_held, provider.after_create = True, lambda call: submitted.set()
    first = launch(provider)
    assert submitted.wait(3 * PATIENCE)
    second = launch(provider)
    assert any("Another run is making the same requests" in line for line in second.stdout)
    provider.is_held = False
    for process in (first, second):
        output, _ = process.communicate(timeout=3 * PATIENCE)
        assert process.returncode == 0, output
    assert_paid_once(provider, provider.run())


@pytest.mark.slow
@pytest.mark.hf
def test_under_a_launcher_there_is_one_batch(start):
    provider = start()
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    for process in [launch(provider, RANK=str(rank), **shared) for rank in range(2)]:
        output, _ = process.communicate(timeout=6 * PATIENCE)
        assert process.returncode == 0, output
    assert len(provider.batches) == 1
    assert_paid_once(provider, provider.run())
