"""Continuous batching gives the replies of transformers' `generate`, for one request after another."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from harness import simple_evaluate
from harness.api import Reply
from tests.models.hf.support import FAMILIES, ask, load, plain, request, spying
from tests.support import quiz_rows, saved_run, write_task

pytestmark = pytest.mark.hf


@pytest.fixture
def steps(monkeypatch):
    """The number of rows in each step."""
    from harness.models.hf import rows

    counts, step = [], rows.step
    monkeypatch.setattr(rows, "step", lambda *given: counts.append(len(given[1])) or step(*given))
    return counts


def alone(model, requests):
    return [reply for one in requests for reply in ask(plain(model), one)]


def drain(batcher, requests):
    """Ask as a run does. The replies are by position, in the order that they ended."""
    replies = {}
    while given := [position for position in range(len(requests)) if position not in replies][: batcher.wanted + 2]:
        replies |= {given[place]: reply for place, reply in batcher.advance([requests[at] for at in given])}
    return replies


def run(model, task, **settings):
    results = simple_evaluate(model, tasks=[task], gen_kwargs="max_gen_toks=6", output_path=None, **settings)
    assert results["failures"] == []
    return [
        exchange["reply"]
        for samples in results["samples"].values()
        for line in samples
        for exchange in line["requests"]
    ]


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_unlike_requests_share_steps_and_no_logit_changes(tiny_model, picture, clip, steps, family):
    import torch

    model = tiny_model(family)
    sampled = {"do_sample": True, "temperature": 2, "top_k": 50, "repetition_penalty": 1.5}
    requests = [
        request(picture("red"), "Describe it.", max_gen_toks=20),
        request(clip([0, 1, 3]), "What happens?", max_gen_toks=12, seed=1, **sampled),
        request("Hello", max_gen_toks=1),
        request(picture("blue"), "and", picture("green"), "Compare them.", max_gen_toks=9, repetition_penalty=2),
        request("Count to ten, slowly.", seed=2, **sampled),
    ]
    with spying(model) as calls:
        replies = ask(model, *requests)
    with spying(model) as expected_calls:
        assert replies == alone(model, requests)
    assert ([reply.error for reply in replies], max(steps) > 2) == ([None] * 5, True)
    for call, expected in zip(calls, expected_calls, strict=True):
        torch.testing.assert_close(call["steps"], expected["steps"], atol=2e-3, rtol=1e-3)


def test_a_new_request_takes_the_place_of_one_that_has_ended(tiny_model, steps):
    model = tiny_model("llava")
    requests = [request(f"Count {number}", max_gen_toks=4 if number else 30) for number in range(6)]
    replies = drain(model.new_batcher(2), requests)
    assert list(replies) == [1, 2, 3, 4, 5, 0]
    assert (len(steps), max(steps)) == (29, 2)  # The short ones took no step of their own.
    assert [replies[position] for position in range(6)] == alone(model, requests)


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_drafts_save_steps_and_change_no_logit_whether_right_or_wrong(tiny_model, picture, steps, family):
    """Each reply is made to loop, and to break off its loop now and then. Its logits are recorded before that."""
    import torch

    def looping(seed):
        rng, tokens = Random(seed), []
        while len(tokens) < 300:
            tokens += (rng.sample(range(40, 90), rng.randint(1, 6)) * 90)[: rng.randint(10, 90)]
        return tokens

    def forced(model, *requests):
        network, scripts = model._engine.model, iter(map(looping, range(2)))
        generate = network.generate

        def overruled(**arguments):
            script = iter(next(scripts))
            arguments["logits_processor"].append(
                lambda _, scores: scores.index_fill(1, torch.tensor(next(script)), 1e9)
            )
            return generate(**arguments)

        with patch.object(network, "generate", overruled), spying(model) as calls:
            replies = ask(model, *requests) if model._engine.caches else alone(model, requests)
        return replies, [call["steps"] for call in calls]

    model = tiny_model(family)
    requests = [request(picture("red"), "Describe it.", max_gen_toks=300), request("Hello", max_gen_toks=150)]
    (replies, logits), (expected, expected_logits) = forced(model, *requests), forced(plain(model), *requests)
    assert (replies, len(steps) < 200) == (expected, True)
    assert [reply.usage.output_tokens for reply in replies] == [300, 150]
    torch.testing.assert_close(logits, expected_logits, atol=2e-3, rtol=1e-3)


def test_a_draft_continues_a_loop_and_is_empty_without_one():
    from harness.models.hf.rows import Drafter

    rng = Random(0)
    for _ in range(200):
        start, cycle = rng.sample(range(100, 200), rng.randint(0, 20)), rng.sample(range(100), rng.randint(1, 40))
        tokens, drafter, length = start + cycle * 300, Drafter(), len(start) + len(cycle) + rng.randint(0, 100)
        for token in tokens[:length]:
            drafter.add(token)
        size = min(max(length - len(start) - len(cycle) - 4, 0) // 2, 32)
        assert drafter.draft() == tokens[length : length + size]


@pytest.mark.parametrize(
    ("options", "most_rows"),
    [({}, 4), ({"batch_size": 2}, 2), ({"dtype": "bfloat16"}, 1), ({"dtype": "bfloat16", "batch_size": "auto"}, 4)],
)
def test_auto_is_the_default_only_where_it_changes_no_reply(checkpoint, workdir, steps, options, most_rows):
    run(load(checkpoint("llava"), **options), write_task(workdir))
    assert max(steps) == most_rows


def test_auto_keeps_to_one_request_where_prompts_take_longer_than_replies(tiny_model, steps):
    for cap, most_rows in [(6, 1), (40, 3)]:
        drain(tiny_model("llava").new_batcher(), [request(letter * 640, max_gen_toks=cap) for letter in "abc"])
        assert max(steps) == most_rows


def test_auto_starts_no_request_that_could_fill_the_memory(checkpoint, workdir, steps, monkeypatch):
    """The machine has plenty, but the process is near the limit of its container."""
    from harness.models.hf import machine

    model = load(checkpoint("llava"))
    engine = model._engine
    one = engine.start(engine.prepare(request("Question 0?\nA. red\nB. green\nC. blue", max_gen_toks=6))).most_bytes
    monkeypatch.setattr(machine, "_cgroup_limits", lambda: [10**8 + 3 * one])
    monkeypatch.setattr(machine.psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=10**8))
    assert len(run(model, write_task(workdir))) == 4
    assert max(steps) == 2


@pytest.mark.slow
def test_episodes_play_side_by_side_with_the_same_samples(checkpoint, steps):
    settings = {"limit": 3, "set": {"environment.checkpoints": [1, 2]}}
    replies = run(load(checkpoint("llava"), batch_size=4), "vre", **settings)
    assert max(steps) >= 3
    assert replies == run(load(checkpoint("llava"), cache_gb=0), "vre", **settings)


def test_identical_requests_are_answered_once_and_hold_up_no_other(checkpoint, workdir, steps):
    model = load(checkpoint("llava"))
    with spying(model) as calls:
        replies = run(model, write_task(workdir, [row for row in quiz_rows(2) for _ in range(4)]))
    assert (len(calls), len(replies), max(steps)) == (2, 8, 2)
    assert [reply["text"] for reply in replies] == [replies[0]["text"]] * 4 + [replies[4]["text"]] * 4


def test_a_local_judge_works_beside_the_local_model(checkpoint, workdir):
    judge = {"reads": "all", "gen_kwargs": {"max_gen_toks": 3}}
    judge |= {"model": "hf", "model_args": {"pretrained": str(checkpoint("llava"))}}
    task = write_task(workdir, judge=judge | {"prompt": "{{ question }} {{ reply }} {{ choices | lettered }}"})
    simple_evaluate(load(checkpoint("llava")), tasks=[task], gen_kwargs={"stop_after": "(?s)."})
    journal = [json.loads(line) for path in workdir.rglob("journal/*.jsonl") for line in path.read_text().splitlines()]
    assert sorted(entry["reply"]["finish_reason"] for entry in journal) == ["length"] * 4 + ["stop"] * 4


def test_an_interrupted_run_keeps_the_replies_that_had_ended(checkpoint, cli, workdir, monkeypatch):
    from harness.models.hf import rows

    command = ["run", "--tasks", str(write_task(workdir, quiz_rows(8))), "--gen_kwargs", "max_gen_toks=4"]
    command += ["--model_args", f"pretrained={checkpoint('llava')}", "--batch_size", "auto"]
    step, remaining = rows.step, iter(range(5))

    def interrupted(*arguments):
        if next(remaining, None) is None:
            raise KeyboardInterrupt
        step(*arguments)

    with monkeypatch.context() as context:
        context.setattr(rows, "step", interrupted)
        assert cli(*command).status == 130
    (journal,) = workdir.glob("results/*/journal/*.jsonl")
    assert journal.read_text().count('"reply"') == 3
    assert cli(*command).status == cli(*command[:-1], "1", "--output_path", "single").status == 0
    assert saved_run(workdir / "results")[1] == saved_run(workdir / "single")[1]


def test_generate_starts_afresh_after_an_interrupt(checkpoint):
    from harness.models.hf.decoding import ReplyCollector

    model, one = load(checkpoint("llava")), request("Hello")
    with patch.object(ReplyCollector, "__call__", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        ask(model, one)
    assert ask(model, one) == alone(model, [one])


def test_a_size_of_1_can_be_set_later_and_turns_drafts_off(checkpoint, workdir):
    from harness.models.hf import rows

    model = load(checkpoint("llava"), batch_size=4)
    model.batch_size = 1
    with patch.object(rows, "step", wraps=rows.step) as step:
        run(model, write_task(workdir))
        ask(model, request("Hello"))
    assert {(len(call.args[1]), call.args[2]) for call in step.call_args_list} == {(1, False)}


def test_a_draft_ends_at_the_cap(tiny_model):
    engine = tiny_model("internvl")._engine
    row = engine.start(engine.prepare(request("Hello", max_gen_toks=5))).row
    for _ in range(50):
        row._drafter.add(7)
    assert row.new_draft() == [7] * 4


def test_a_replaced_generate_is_still_asked(checkpoint, workdir):
    model = load(checkpoint("llava"))
    model.generate = lambda requests: [(position, Reply("A")) for position in range(len(requests))]
    assert [reply["text"] for reply in run(model, write_task(workdir))] == ["A"] * 4


def test_a_step_that_runs_out_of_memory_halves_the_batch_and_loses_nothing(checkpoint, tiny_model, caplog):
    def allocate(module, inputs):
        if 3 < inputs[0].numel() < 10:  # Prompts are longer.
            raise MemoryError

    model = load(checkpoint("llava"))
    model._engine.model.get_input_embeddings().register_forward_pre_hook(allocate)
    requests = [request(f"Count {seed}", seed=seed, do_sample=True, temperature=1) for seed in range(6)]
    assert ask(model, *requests) == alone(tiny_model("llava"), requests)
    assert [record.args for record in caplog.records if "out of memory" in record.message] == [(4, 2)]


def test_the_next_prompt_is_prepared_on_another_thread(checkpoint, clip, monkeypatch):
    """As on a GPU. The last request is too long, so its error must cross over too."""
    from harness.models.hf.engine import HFEngine

    model, threads, prepare = load(checkpoint("smolvlm")), [], HFEngine.prepare
    monkeypatch.setattr(
        HFEngine, "prepare", lambda *given: threads.append(threading.current_thread()) or prepare(*given)
    )
    requests = [request(clip([0, 1]), "Hi"), request(clip([0, 2, 3]), "Hi"), request("Bye"), request("x" * 200_000)]
    batcher = model.new_batcher(2)
    with ThreadPoolExecutor(1) as batcher.prefetcher:
        replies = drain(batcher, requests)
    assert [thread is threading.current_thread() for thread in threads] == [True, False, False, False]
    assert [replies[position] for position in range(4)] == alone(model, requests)
    assert replies[3].refused


def test_fixed_batches_take_requests_of_like_length(tiny_model):
    model = plain(tiny_model("llava"))
    requests = [request(text * length) for text in "ab" for length in (1, 50)]
    with spying(model) as calls:
        replies = drain(model.new_batcher(2), requests)
    assert all(call["attention_mask"].all() for call in calls)
    assert list(replies) == [0, 2, 1, 3]
