"""For every shipped generated task, stepping it and running it give the same prompts and the same score."""

import json
from random import Random

import pytest

from harness import make_env, simple_evaluate
from harness.api import Text
from harness.config.catalog import Catalog
from harness.config.overrides import Overrides
from harness.suites.vet.source import ShellGameSource
from harness.task.task import Task
from tests.support import Scripted, saved_run, write_video

TASKS = [
    name
    for name, spec in Catalog.load([]).tasks.items()
    if "doc_source" in spec.data and not Task(spec, Overrides()).needs_outside_data
]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", frames=20)


def some_reply(env, info, rng):
    """Good, poor and unreadable replies, so that scores vary and retries happen."""
    if (roll := rng.random()) < 0.55:
        return env.oracle_reply()
    if roll < 0.9:
        return json.dumps({"action": rng.choice(info["actions"])}) if info["actions"] else rng.choice("ABC")
    return "I don't know."


@pytest.mark.slow
@pytest.mark.games
@pytest.mark.parametrize("task", TASKS)
def test_the_total_reward_is_the_score_of_a_run_with_the_same_replies(task, workdir, clip, monkeypatch):
    # No reward depends on pixels, and Blender would take an hour over all these scenes.
    monkeypatch.setattr(ShellGameSource, "locate", lambda *_: clip)
    monkeypatch.setattr(ShellGameSource, "check_renderer", lambda *_: None)
    env, rng, replies, totals = make_env(task, split="test", seed=5), Random(task), {}, []
    for number in range(1 if task.endswith("_decision") else min(2, env.num_documents)):
        (messages, info), total, terminated = env.reset(seed=number), 0, False
        while not terminated:
            texts = (part.get("text", "") for message in messages for part in message["content"])
            prompt = "".join(text for text in texts if not text.startswith("Frame at "))
            messages, reward, terminated, _, info = env.step(replies.setdefault(prompt, some_reply(env, info, rng)))
            total += reward
        totals.append(total)

    def same_reply(request):
        parts = (part for message in request.messages for part in message.parts)
        return replies["".join(part.text for part in parts if isinstance(part, Text))]

    results = simple_evaluate(Scripted(same_reply), tasks=[task], limit=len(totals), seed=5)
    _, samples = saved_run(workdir / "results")
    assert totals == [sample[sample["metrics"][0]] for sample in samples]
    assert sum(totals) / len(totals) == pytest.approx(results["summary"][task]["score"])
