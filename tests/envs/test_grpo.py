"""Tasks as TRL's data set and reward functions."""

import json
import pickle
import re
import shlex
import subprocess
import sys
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pytest

import harness
from harness.api import UsageError
from harness.envs.draws import Draws
from harness.envs.rollout import Rollout
from tests.support import Scripted, quiz_rows, saved_run, text_of, write_task, write_video, write_yaml

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
BARS = EXAMPLES / "grpo/tallest_bar.yaml"
FEW = {"doc_source.count": 5}


def rows_of(dataset, count=None):
    return list(islice(dataset, count))


def score(reward, rows, completions, **more):
    return reward(completions=completions, **{key: [row[key] for row in rows] for key in rows[0]}, **more)


def scores_of_run(task, model, **flags):
    (samples,) = harness.simple_evaluate(model, tasks=[task], output_path=None, **flags)["samples"].values()
    return [sample[sample["metrics"][0]] for sample in samples]


def trainable(folder, rows, **keys):
    """A task that evaluates the first of `rows`, and trains on the others."""
    files = {"data_files": {"test": "first.jsonl", "train": f"{keys.get('name', 'quiz')}.jsonl"}}
    (folder / "first.jsonl").write_text(json.dumps(rows[0]))
    return write_task(folder, rows, dataset_kwargs=files, training_split="train", **keys)


@pytest.fixture
def clips(tmp_path):
    write_video(tmp_path / "clip.mp4", frames=10)
    return trainable(tmp_path, quiz_rows(4), name="clips", doc_to_video="clip.mp4", video={"fps": 2, "pick": "nearest"})


def test_rows_never_end_and_hold_only_the_prompt_and_where_it_came_from():
    rows = rows_of(harness.GRPOTasks(BARS, set=FEW).dataset(), 12)
    assert len({row["images"][0].tobytes() for row in rows}) == 12
    assert rows[0].keys() == {"prompt", "images", "task", "split", "draw", "doc_hash"}
    question = {"type": "text", "text": "Which bar is the tallest? From the left, they are A B C D."}
    assert all(row["prompt"] == [{"role": "user", "content": [{"type": "image"}, question]}] for row in rows)


def test_the_reward_is_for_the_picture_in_the_row_even_after_a_shuffle():
    tasks = harness.GRPOTasks(BARS, set=FEW)
    rows = rows_of(tasks.dataset().shuffle(seed=0, buffer_size=20), 8)
    assert [row["draw"] for row in rows] != list(range(8))
    seen = [np.asarray(row["images"][0]).any(axis=2).sum(axis=0).argmax() // 8 for row in rows]
    assert score(tasks.reward(), rows, ["ABCD"[bar] for bar in seen]) == [1] * 8
    assert score(tasks.reward(), rows, ["BCDA"[bar] for bar in seen]) == [0] * 8


def test_a_shuffle_draws_only_the_pictures_that_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    rows_of(harness.GRPOTasks(BARS, set=FEW).dataset().shuffle(seed=0), 2)
    assert 2 <= len(list(tmp_path.rglob("*.png"))) <= 3


def test_a_video_is_frames_after_their_times(clips):
    (row,) = rows_of(harness.GRPOTasks(clips).dataset(), 1)
    texts = [part.get("text") for part in row["prompt"][0]["content"]]
    assert texts[:4] == ["Frame at 0.00 s:", None, "Frame at 0.50 s:", None]
    assert [round(np.asarray(frame).mean() / 8) for frame in row["images"][:2]] == [0, 5]
    assert texts.count(None) == len(row["images"])


def test_rewards_equal_the_scores_of_a_run(tmp_path):
    replies = ["A", "<think>A?</think> B", "<think>It is C", "", "It is green.\nOr blue", "B\nC"]
    task = write_task(tmp_path, quiz_rows(6), generation_kwargs={"until": ["\n"]})
    tasks = harness.GRPOTasks(task)
    rows = rows_of(tasks.dataset("test"))
    assert rows[0]["prompt"] == [{"role": "user", "content": "Question 0?\n(A) red\n(B) green\n(C) blue"}]
    stopped = Scripted(lambda request: replies[int(text_of(request)[9])].split("\n")[0])
    chats = [[{"role": "assistant", "content": reply}] for reply in replies]
    assert score(tasks.reward(), rows, replies) == scores_of_run(task, stopped) == [1, 1, 0, 0, 1, 0]
    assert score(tasks.reward(), rows, chats) == [1, 1, 0, 0, 1, 0]
    assert score(tasks.reward("format"), rows, chats) == [1, 1, 0, 0, 1, 1]


def test_mixed_tasks_take_turns_and_keep_out_each_others_evaluation(tmp_path):
    rows = quiz_rows(4)
    first, other = trainable(tmp_path, rows), write_task(tmp_path, rows[1:3], name="other")
    both = write_yaml(tmp_path / "both.yaml", {"include": "quiz.yaml", "task": "both", "test_split": "train"})
    mixed = rows_of(harness.GRPOTasks([first, BARS]).dataset(), 4)
    assert [(row["task"], len(row["images"])) for row in mixed] == [("quiz", 0), ("example_tallest_bar", 1)] * 2
    assert len(rows_of(harness.GRPOTasks([first, other]).dataset("test"))) == 3
    with pytest.raises(UsageError, match="Every document of this split is evaluated"):
        harness.GRPOTasks([first, both]).dataset()


def test_a_row_of_other_settings_is_refused():
    rows = rows_of(harness.GRPOTasks(BARS, set=FEW).dataset(), 1)
    for other in (harness.GRPOTasks(BARS, set=FEW, seed=5), harness.GRPOTasks(EXAMPLES / "yes_no.yaml")):
        with pytest.raises(UsageError, match="from other settings or data"):
            score(other.reward(), rows, ["A"])


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: harness.GRPOTasks("vre"), "several turns.*make_env"),
        (lambda: harness.GRPOTasks([]), "at least one task"),
        (lambda: harness.GRPOTasks(BARS, split="test"), "Give it to the data set"),
        (lambda: harness.GRPOTasks(BARS, "org/model"), "processor or a tokenizer, not a str"),
        (lambda: harness.GRPOTasks(BARS).reward("outcom"), "outcome"),
        (lambda: harness.GRPOTasks(BARS).dataset("tset"), "test"),
        (lambda: harness.GRPOTasks(BARS, set=FEW | {"repeats": 3}).dataset(), '3 replies.*"repeats": 1'),
        (lambda: harness.GRPOTasks(EXAMPLES / "rotation.yaml").dataset("test"), '4 replies.*"choices.rotate": False'),
        (lambda: harness.GRPOTasks(EXAMPLES / "yes_no.yaml").dataset(), "none to train on"),
        (lambda: harness.GRPOTasks(EXAMPLES / "option_probabilities.yaml"), "log-likelihoods"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_at_once(make, problem):
    with pytest.raises(UsageError, match=problem):
        make()


def test_tokens_without_a_processor_are_refused():
    tasks = harness.GRPOTasks(BARS, set=FEW)
    with pytest.raises(UsageError, match="cut off"):
        score(tasks.reward(), rows_of(tasks.dataset(), 1), ["A"], completion_ids=[[1]])


@pytest.mark.slow
def test_pickles_work_in_a_process_without_torch():
    tasks = harness.GRPOTasks(BARS, set=FEW)
    program = """
import os, pickle, sys
os.environ["USE_TORCH"] = "0"  # As if `datasets` had found none.
reward = pickle.load(sys.stdin.buffer)
import harness
row = next(iter(pickle.loads(pickle.dumps(harness.GRPOTasks(sys.argv[1], set={"doc_source.count": 5}).dataset()))))
print(reward.__name__, sorted(reward(completions=list("ABCD"), **{key: [value] * 4 for key, value in row.items()})))
print("torch" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", program, BARS], input=pickle.dumps(tasks.reward()), capture_output=True
    )
    assert done.stdout.decode() == "outcome [0.0, 0.0, 0.0, 1.0]\nFalse\n", done.stderr.decode()


@pytest.mark.slow
@pytest.mark.blender
def test_the_track_error_is_a_reward_of_its_own(tmp_path):
    settings = {"set": {"doc_source.count": 1}, "prompt": "sgcot"}
    tasks = harness.GRPOTasks("vet_cup_mini", **settings)
    rows = rows_of(tasks.dataset("test")) * 2
    oracle = Rollout(Draws("vet_cup_mini", {"split": "test", **settings}).episode(0)).oracle_reply()
    still = '<tracks coords="0.0 1 500 500">cup</tracks> ' + oracle
    assert score(tasks.reward(), rows, [oracle, still]) == [1, 1]
    without, poor = score(tasks.reward("track_error"), rows, [oracle, still])
    assert 0 < poor < without == 1


@pytest.mark.slow
@pytest.mark.hf
@pytest.mark.parametrize("opening", ["", "[THINK]"])
@pytest.mark.parametrize("until", [[], ["\n"]])
def test_tokens_get_the_score_that_the_hf_wrapper_gives_them(tmp_path, opening, until):
    import torch

    from harness.models.hf.decoding import ReplyCollector
    from tests.models.tiny import byte_tokenizer

    tokenizer = byte_tokenizer("[THINK]", "[/THINK]", "<|turn|>")
    tokenizer.chat_template = f"{{{{ messages[0].content }}}}{opening}"
    ends, rng, count, task_cap = tokenizer.encode("<|end|><|turn|>"), Random(0), 60, 6
    completions, replies = [], []
    for number in range(count):
        pieces = rng.choices(["ABC"[number % 3]] * 3 + ["B", " ", "\n", "[THINK]", "[/THINK]"], k=rng.randrange(8))
        ids = [*tokenizer.encode("".join(pieces)), rng.choice(ends)][: (trainer_cap := rng.choice([3, 8]))]
        collector = ReplyCollector(
            tokenizer, ends, until, [1], [min(trainer_cap, task_cap)], [tokenizer.encode(opening)]
        )
        for token in ids:
            collector(torch.tensor([[token]]), None)
        completions.append(ids)
        replies += collector.replies()
    task = write_task(tmp_path, quiz_rows(count), generation_kwargs={"until": until, "max_gen_toks": task_cap})
    expected = scores_of_run(task, Scripted(lambda request: replies[int(re.search(r"\d+", text_of(request))[0])]))
    assert 5 < sum(expected) < count - 5
    assert sum(reply.truncated for reply in replies) > 5

    tasks = harness.GRPOTasks(task, tokenizer, end_tokens=ends)
    texts = tokenizer.batch_decode(completions, skip_special_tokens=True)
    reward = pickle.loads(pickle.dumps(tasks.reward()))
    assert score(reward, rows_of(tasks.dataset("test")), texts, completion_ids=completions) == expected

    by_default = harness.GRPOTasks(task, tokenizer)
    ids = [tokenizer.encode(text) for text in ("A<|end|>", "A<|turn|>", "A")]
    assert score(by_default.reward(), rows_of(tasks.dataset("test"), 1) * 3, ["A"] * 3, completion_ids=ids) == [1, 1, 0]


@pytest.mark.slow
@pytest.mark.hf
@pytest.mark.parametrize("family", ["qwen3_vl", "llama"])
def test_the_real_trainer_takes_pictures_frames_and_text(tmp_path, clips, family):
    from transformers import AutoProcessor
    from trl import GRPOConfig, GRPOTrainer

    from tests.models import tiny

    model = str(getattr(tiny, f"save_{family}")(tmp_path / "model"))
    processor, text = AutoProcessor.from_pretrained(model), trainable(tmp_path, quiz_rows(4))
    names, seen = [text] if family == "llama" else [text, clips, BARS], []
    tasks = harness.GRPOTasks(names, processor)

    def spy(prompts, images, **_):
        seen.extend(map(len, images))
        return [None] * len(prompts)

    config = GRPOConfig(
        tmp_path / "trained",
        max_steps=2,
        max_completion_length=3,
        per_device_train_batch_size=6,
        num_generations=2,
        shuffle_dataset=family == "llama",
        generation_kwargs={"suppress_tokens": processor.tokenizer.all_special_ids if family != "llama" else None},
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
    )
    rewards = [tasks.reward(), tasks.reward("format"), spy]
    trainer = GRPOTrainer(model, rewards, config, tasks.dataset(), processing_class=processor)
    trainer.train()
    assert seen == ([0] * 12 if family == "llama" else [0, 0, 3, 3, 1, 1] * 2)
    log = trainer.state.log_history[-1]
    # A random model's replies run into the cap.
    assert (log["completions/clipped_ratio"], log["rewards/outcome/mean"], log["rewards/format/mean"]) == (1, 0, 0)


@pytest.mark.slow
@pytest.mark.hf
def test_the_commands_of_the_manual_for_a_few_steps(cli, workdir, monkeypatch):
    import runpy

    (workdir / "examples").symlink_to(EXAMPLES)
    page = (ROOT / "docs/reinforcement-learning.md").read_text()
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "harness":
            assert cli(*arguments, "--limit", 8).status == 0
        else:
            monkeypatch.setattr(sys, "argv", arguments + ["--steps", "10"] * arguments[0].endswith("train.py"))
            script = runpy.run_path(arguments[0], run_name="__main__")
    assert script["trainer"].state.global_step == 10
    outcome, readable = script["log"].iloc[-1]
    assert 0 <= outcome < readable < 1
    before, after = (workdir / f"results/grpo/{name}/model.safetensors" for name in ("blank", "trained"))
    assert before.read_bytes() != after.read_bytes()
    assert after.with_name("reward.png").exists()
    assert saved_run(workdir / "results")[0]["summary"]["example_tallest_bar"]["n"] == 8
