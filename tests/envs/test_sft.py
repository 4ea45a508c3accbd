"""`harness export --format sft`: what the rows hold, and that TRL trains on them."""

import shutil

import numpy as np
import pyarrow.parquet
import pytest
from datasets import load_dataset

from harness import make_env, simple_evaluate
from harness.envs.demonstrations import demonstrate
from harness.envs.draws import Draws
from harness.envs.rollout import chat_messages
from harness.results.samples import sample_lines
from harness.suites.vet.documents import plan_of
from harness.task.dry_run import without_media
from harness.task.episode import Episode
from tests.envs.media_task import write_media_task
from tests.support import Scripted, write_task

GAME = "vs_tic_tac_toe_decision"
EASY_OPPONENT = {"environment.seats.1": "random"}


@pytest.fixture
def export(cli):
    return lambda tasks, *flags, to="demos": cli("export", "--format", "sft", "--tasks", tasks, "-o", to, *flags)


def rows_in(folder):
    return load_dataset(str(folder), split="train")


def reply_of(row):
    ((part,),) = (message["content"] for message in row["completion"])
    return part["text"]


def comparable(messages, images=()):
    """Each message's role, and its texts and pixels."""
    images = iter(images)

    def content(part):
        return part["text"] if part["type"] == "text" else np.asarray(part.get("image") or next(images)).tobytes()

    return [(message["role"], list(map(content, message["content"]))) for message in messages]


def played(name, number=0, **settings):
    """The demonstrations of an evaluation document, with stand-ins for its media, and its sample."""
    task = Draws(name, settings).task
    episode = Episode(task, number, 0, without_media(task.context))
    replies = [demonstration.reply for demonstration in demonstrate(episode)]
    return replies, sample_lines(episode)[0]


def test_a_prompt_is_what_a_run_sends_and_the_folder_can_move(export, workdir):
    task = write_media_task(workdir, description="Look closely.", repeats=2)
    assert export(task, "--limit", 3, "--video_args", "fps=2").status == 0
    settings = {"set": {"test_split": "train"}, "video_args": "fps=2", "output_path": None}
    simple_evaluate(model := Scripted(), tasks=[task], **settings)
    sent = [comparable(chat_messages(request.messages)) for request in model.requests]
    shutil.rmtree(workdir / "media")
    rows = rows_in((workdir / "demos").rename(workdir / "moved"))
    assert len(rows) == 3
    for row in rows:
        assert comparable(row["prompt"], row["images"]) in sent
        assert len(row["images"]) == 1 + 3
        assert (workdir / "moved" / row["videos"][0]["file"]).is_file()
    answers = {row["prompt"][-1]["content"][-1]["text"].partition("Train ")[2][0]: reply_of(row) for row in rows}
    assert answers == {"0": "A", "1": "B", "2": "C"}


@pytest.mark.games
@pytest.mark.slow
def test_a_game_gives_a_row_for_each_move_of_the_episodes_that_make_env_draws(export, workdir):
    assert export(GAME, "--limit", 2, "--seed", 5, "--set", "environment.seats.1=random").status == 0
    rows, env = rows_in(workdir / "demos"), make_env(GAME, seed=5, set=EASY_OPPONENT)
    for episode in range(2):
        (messages, _), is_over = env.reset(seed=episode), False
        for row in (row for row in rows if row["episode"] == episode):
            assert comparable(row["prompt"], row["images"]) == comparable(messages)
            assert reply_of(row) == env.oracle_reply()
            messages, _, is_over, _, _ = env.step(reply_of(row))
        assert is_over


def test_there_are_any_number_of_rows_and_few_are_held_at_once(export, workdir, monkeypatch):
    monkeypatch.setattr("harness.envs.sft._BUFFERED_BYTES", 2000)
    assert "rows 60" in export("vet_hard_as_text", "--limit", 60).err
    file = pyarrow.parquet.ParquetFile(workdir / "demos/data/train-00000.parquet")
    assert file.metadata.num_rows == 60
    assert max(file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)) < 8


@pytest.mark.slow
def test_tasks_that_are_exported_together_leave_out_each_others_documents():
    def shuffle(doc):
        plan = plan_of(doc)
        return plan.start, *map(frozenset, plan.swaps)

    cups, cards = Draws.of_each(["vet_cup,vet_card"], {})
    evaluated = {shuffle(cards.task.source.doc(index)) for index in cards.task.doc_ids()}
    assert evaluated.isdisjoint(shuffle(cups.episode(number).doc) for number in range(100))
    alone = Draws("vet_cup")
    assert not evaluated.isdisjoint(shuffle(alone.episode(number).doc) for number in range(100))


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("vet_cup", {}),
        ("vet_card", {}),
        ("vet_cup", {"doc_source.objects": 5}),
        ("vet_hard_moved_ball", {}),
        ("vet_hard_camera", {}),
    ],
)
def test_with_sgcot_a_reply_is_the_true_track_and_then_the_answer(task, changes):
    (reply,), sample = played(task, 1, prompt="sgcot", set={"doc_source.count": 2, **changes})
    track = sample["analyses"]["tracks"]
    assert reply.startswith("<tracks ")
    assert "</tracks> Answer: " in reply
    assert (sample["exact_match"], track["lost_at_swap"]) == (1, None)
    assert track["position_error"] < 1


def test_without_sgcot_a_reply_is_the_answer_alone():
    (reply,), sample = played("vet_cup")
    assert ("<tracks" in reply, sample["exact_match"]) == (False, 1)


@pytest.mark.slow
def test_a_puzzle_is_explored_by_the_learner_and_tested_only_after_that():
    replies, sample = played(
        "vre", set={"doc_source.ids": [1], "doc_source.guided": True, "environment.checkpoints": [1, 10]}
    )
    attempts, details = sample["doc"]["reference_attempts"], sample["details"]
    assert len(attempts) > 1
    assert len(details["tests"]) == 2
    final = details["tests"][-1]
    written = [f"ACTIONS: {', '.join(actions)}" for actions in (*attempts, final["actions"])]
    assert replies == [*written[:-1], "STOP", written[-1]]
    assert final["score"] == 1


@pytest.mark.parametrize("task", ["vre_guided", "vre_told"])
@pytest.mark.slow
def test_a_puzzle_that_is_not_explored_has_only_its_test(task):
    replies, sample = played(task, set={"doc_source.ids": [1]})
    assert (len(replies), sample["final_score"]) == (1, 1)


@pytest.mark.slow
def test_a_generated_puzzle_leaves_out_the_tests_that_the_learner_cannot_solve_yet():
    replies, sample = played("vre_hard", set={"environment.checkpoints": [1, 9]})
    attempts = [f"ACTIONS: {', '.join(actions)}" for actions in sample["doc"]["reference_attempts"]]
    assert replies[:-2] == attempts
    assert [reply[:3] for reply in replies[-2:]] == ["ACT", "Q1:"]
    assert sample["final_score"] == 1


def test_a_reply_that_the_task_would_cut_is_left_out(export, workdir):
    rows = [{"question": "Two lines?", "answer": "one\ntwo"}, {"question": "One line?", "answer": "one"}]
    keys = {
        "doc_to_text": "question",
        "doc_to_choice": None,
        "filter_list": None,
        "generation_kwargs": {"until": ["\n"]},
    }
    assert "Left out the reply 'one\\ntwo'" in export(write_media_task(workdir, rows, **keys), "--limit", 2).err
    assert list(map(reply_of, rows_in(workdir / "demos"))) == ["one"]


def test_a_failure_midway_leaves_nothing(export, workdir):
    task = write_media_task(workdir)
    (workdir / "media/2.png").write_text("damaged")
    before, done = set(workdir.iterdir()), export(f"vet_hard_as_text,{task}", "--limit", 3)
    assert done.status != 0
    assert "2.png" in done.err
    assert "rows 3" in done.err
    assert set(workdir.iterdir()) == before


def test_only_an_empty_folder_is_replaced(export, workdir):
    (workdir / "demos").mkdir()
    assert export("vet_hard_as_text", "--limit", 1).status == 0
    assert "is not empty, or can't be replaced" in export("vet_hard_as_text", "--limit", 2).err
    assert len(rows_in(workdir / "demos")) == 1


def test_a_new_export_in_the_same_place_is_not_hidden_by_the_cache_of_datasets(export, workdir):
    for count in (1, 2):
        assert export("vet_hard_as_text", "--limit", count).status == 0
        assert len(rows_in(workdir / "demos")) == count
        shutil.rmtree(workdir / "demos")


@pytest.mark.parametrize(
    ("task", "flags", "problem"),
    [
        ("vet_cup_last_frame", [], "is a control, which hides"),
        ("vet_cup_no_video", [], "neither the video nor the swaps"),
        ("quiz.yaml", [], "training_split"),
        ("vet_cup", ["--num_fewshot", 1], "doesn't take --num_fewshot"),
        ("vet_cup", ["--limit", 0], "limit"),
        ("vet_cup", ["--prompt", "sgcoot"], "sgcot"),
        ("vet_cup", ["--exclude", "vet_crad"], "vet_card"),
        ("vet_cup", ["results"], "reads no run"),
    ],
)
def test_what_cannot_be_exported_is_refused(export, workdir, task, flags, problem):
    write_task(workdir)
    done = export(task, *flags)
    assert (done.status, (workdir / "demos").exists()) == (2, False)
    assert problem in done.err


@pytest.mark.hf
@pytest.mark.games
@pytest.mark.slow
def test_trl_trains_the_replies_and_nothing_else(export, workdir):
    from trl import SFTConfig, SFTTrainer

    from tests.models.tiny import save_smolvlm

    assert export(f"vs_kuhn_poker_decision,{write_media_task(workdir)}", "--limit", 2).status == 0
    rows = rows_in((workdir / "demos").rename(workdir / "moved"))
    options = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "logging_steps": 1}
    config = SFTConfig(
        "out", max_length=None, max_steps=2, learning_rate=1e-2, per_device_train_batch_size=8, **options
    )
    trainer = SFTTrainer(str(save_smolvlm(workdir / "model")), config, train_dataset=rows)
    batch = trainer.data_collator(list(rows))
    for row, labels in zip(rows, batch["labels"], strict=True):
        assert trainer.processing_class.decode(labels[labels != -100]).strip().startswith(f"{reply_of(row)}<|end|>")
    assert "pixel_values" in batch
    trainer.train()
    first, second = (entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    assert second < first
