"""`--dry_run`, and what a run says of its requests and its spending. Each estimate is held against a real run."""

import logging

import pytest

from harness import simple_evaluate
from harness.api import Reply, Usage, UsageError
from harness.api.messages import open_video
from harness.config.run import RunConfig
from harness.run import scripted_play
from harness.task.task import build_tasks
from tests.support import Scripted, quiz_rows, table_rows, write_task, write_yaml


class Greedy(Scripted):
    def is_deterministic(self, generation_kwargs):
        return True


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("A dry run connected."))
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("A dry run looked a host up."))


def files(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def dry(model, tasks, **flags):
    return simple_evaluate(model, tasks=tasks, dry_run=True, **flags)["total"]


@pytest.mark.api
def test_a_dry_run_needs_no_key_and_writes_nothing(cli, workdir, monkeypatch, no_network):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    task = write_task(workdir, generation_kwargs={"max_gen_toks": 1000})
    before = files(workdir)
    done = cli("run", "-t", task, "-M", "gpt-4.1", "--dry_run", "--max_cost", 0.01)
    quiz, total = table_rows(done.out)
    assert (done.status, quiz["Requests"], total["Output tokens"], files(workdir)) == (0, "4", "4-4k", before)
    assert total["Cost"].endswith("-$0.03")
    assert "$2 in and $8 out" in done.out
    assert "--max_cost 0.01 may be too low" in done.out
    whole, batched = (dry("gpt-4.1", [task], batch_api=batch)["cost"] for batch in (False, True))
    assert batched == pytest.approx([amount / 2 for amount in whole])

    study = {"tasks": str(task), "models": ["gpt-4.1", "gpt-6-luna"], "replicates": 2}
    planned = cli("run", "--config", write_yaml(workdir / "study.yaml", study), "--dry_run")
    # Only the second model samples, so only it is asked again.
    assert [row["Requests"] for row in table_rows(planned.out.partition("All runs")[2])] == ["4", "0", "4", "4", "12"]
    assert not (workdir / "results").exists()


def test_a_resumed_run_counts_only_what_is_missing(workdir):
    task, model = write_task(workdir, quiz_rows(10)), Greedy(Reply("A", usage=Usage(input_tokens=9, output_tokens=40)))
    simple_evaluate(model, tasks=[task], limit=3)
    before = files(workdir)

    def counts(**flags):
        total = dry(model, [task], **flags)
        return total["saved"], *total["requests"]

    assert counts() == counts(seed=1) == (3, 7, 7)
    assert counts(fresh=True) == counts(gen_kwargs="max_gen_toks=5") == (0, 10, 10)
    assert (len(model.requests), files(workdir)) == (3, before)
    rest = dry(model, [task])
    assert (rest["output_tokens"], rest["cost"]) == ((7 * 20, 7 * 80), None)


@pytest.mark.slow
def test_a_puzzle_is_replayed_up_to_where_it_stopped_and_the_range_holds_the_rest(workdir):
    model = Scripted("No idea.")
    simple_evaluate(model, tasks="vre", limit=1, output_path=None)
    whole = dry(model, "vre", limit=1)
    assert whole["requests"] == (3, len(model.requests))

    replies = iter([Reply("No idea.")] * 4)
    simple_evaluate(Scripted(lambda _: next(replies, Reply(error="Down."))), tasks="vre", limit=1)
    rest = dry(model, "vre", limit=1)
    assert (rest["saved"], rest["requests"].high) == (4, len(model.requests) - 4)


@pytest.mark.parametrize(("rows", "expected"), [(quiz_rows(60), 60), (quiz_rows(2) * 30, 2)])
def test_a_sample_is_scaled_up_unless_its_requests_repeat(workdir, monkeypatch, rows, expected):
    monkeypatch.setattr(scripted_play, "_SAMPLE_OF_STORED_DOCUMENTS", 20)
    task, model = write_task(workdir, rows), Greedy()
    estimated = dry(model, [task])["requests"]
    simple_evaluate(model, tasks=[task], output_path=None)
    assert (*estimated, len(model.requests)) == (expected,) * 3


@pytest.mark.api
@pytest.mark.games
def test_another_models_seat_is_counted_at_its_own_price(workdir, no_network):
    arguments = {"model": "rival", "base_url": "http://127.0.0.1:1", "input_price": 10**6, "output_price": 0}
    rival = {"model": "openai", "model_args": arguments}
    total = dry("random", "vs_kuhn_poker_decision", limit=1, set={"environment.seats": ["model", rival]})
    assert total["requests"].low >= 1
    assert total["cost"] == pytest.approx(total["input_tokens"])


@pytest.mark.api
def test_frames_beyond_a_providers_limit_are_noted_without_rendering(workdir, no_network, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(workdir / "cache"))
    for frames, is_noted in ((100, False), (101, True)):
        flags = {"limit": 1, "video_args": {"fps": 30, "max_frames": frames}, "dry_run": True}
        notes = simple_evaluate("claude-sonnet-5-6", tasks="vet_cup", **flags)["notes"]
        assert any("over max_images" in note for note in notes) == is_noted
    assert not list(workdir.rglob("*.mp4"))


def test_a_missing_picture_is_noted(workdir):
    task = write_task(workdir, [row | {"image": "lost.png"} for row in quiz_rows(2)], doc_to_image="image")
    notes = simple_evaluate(Scripted(), tasks=[task], dry_run=True)["notes"]
    assert [note for note in notes if note.startswith("quiz: Some episodes will fail") and "lost.png" in note]


@pytest.mark.slow
@pytest.mark.blender
def test_a_planned_video_has_the_frames_of_the_rendered_one():
    changes = {"doc_source.resolution": [96, 64], "doc_source.fps": 7}
    settings = RunConfig.check({"tasks": "vet_cup_mini", "set": changes})
    (task,) = build_tasks(settings.select(), settings.overrides)
    doc = task.source.doc(0)
    planned = task.source.planned_video(doc, task.sampling)
    real = open_video(task.source.locate(doc, doc["video"]), task.sampling)
    assert (planned.indices, planned.size) == (real.indices, real.load().shape[2:0:-1])
    assert planned.duration == pytest.approx(real.duration, abs=0.01)
    assert task.source.planned_video(doc, task.sampling) is None


def test_a_run_states_its_requests_first_and_its_spending_last(workdir, caplog, capsys):
    caplog.set_level(logging.INFO, "harness")
    model = Scripted(Reply("A", usage=Usage(input_tokens=600, output_tokens=2, cost=0.001)))
    model.has_price, task = True, write_task(workdir)
    simple_evaluate(model, tasks=[task], limit=3)
    simple_evaluate(model, tasks=[task])
    simple_evaluate(model, tasks="vre", limit=2, max_cost=0)
    assert [line for line in caplog.messages if line.startswith(("Expecting", "Made"))] == [
        "Expecting at most 3 requests in 3 episodes.",
        "Made 3 requests (1,800 tokens in, 6 out) for $0.0030.",
        "Expecting 1 to 4 requests: the journal has replies for 3 of 4 episodes.",
        "Made 1 request (600 tokens in, 2 out) for $0.0010. Reused 3 saved replies.",
        "Expecting about 30 requests in 2 episodes.",
        "Made 0 requests.",
    ]
    assert "$0.0030, requests: 3 asked" in capsys.readouterr().err


def test_max_cost_stops_at_a_reply_of_unknown_cost_and_keeps_it(workdir):
    model, task = Scripted(Reply("A", details={"cost_unknown": True})), write_task(workdir)
    model.has_price = True
    with pytest.raises(UsageError, match="no token counts"):
        simple_evaluate(model, tasks=[task], max_cost=1)
    simple_evaluate(model, tasks=[task])
    assert len(model.requests) == 4
