"""Mixing the folders of `harness export --format sft` into a recipe."""

import json
import shutil

import pyarrow.parquet
import pytest

from harness import simple_evaluate
from harness.api import UsageError
from harness.results.samples import describe_without_paths
from harness.training.demonstrations import fingerprint, read_demonstrations
from harness.training.output_folder import OutputFolder
from harness.training.record import TrainingRecord
from tests.envs.media_task import write_media_task
from tests.support import Scripted
from tests.training.support import load_trainable, recipe, record_of, rows_of


@pytest.fixture
def demos(cli, workdir):
    assert cli("export", "--format", "sft", "--tasks", write_media_task(workdir), "-L", 3, "-o", "demos").status == 0
    return workdir / "demos"


def read(folder, video_defaults=None):
    return read_demonstrations(recipe(demonstrations=str(folder)), video_defaults)


def test_a_sample_has_the_messages_of_a_run_with_its_video_whole(demos):
    simple_evaluate(model := Scripted(), tasks=["quiz.yaml"], set={"test_split": "train"}, output_path=None)

    def described(messages):
        """A picture is stored anew, so its file has other bytes."""
        (message,) = describe_without_paths(messages)
        pixels = [part.load().tobytes() for part in messages[0].parts if hasattr(part, "load")]
        return json.dumps([part for part in message["parts"] if part["type"] != "image"]), *pixels

    samples = read(demos)
    assert {described(sample.prompt) for sample in samples} == {described(asked.messages) for asked in model.requests}
    assert sorted(sample.reply for sample in samples) == ["A", "B", "C"]


def test_a_video_is_sampled_with_the_base_models_defaults(demos):
    assert [len(read(demos, defaults)[0].videos[0].times) for defaults in (None, {"max_frames": 2})] == [4, 2]


def test_the_fingerprint_follows_the_rows_and_not_the_place(demos, workdir):
    samples = read(demos)
    assert fingerprint(read(demos.rename(workdir / "moved"))) == fingerprint(samples) != fingerprint(samples[1:])


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda folder, _: shutil.rmtree(folder), "There is no data/"),
        (lambda folder, _: shutil.rmtree(folder / "videos"), "Copy the whole folder"),
        (lambda _, file: file.write_bytes(file.read_bytes()[:-9]), "train-00000.parquet: Can't read"),
        (lambda _, file: pyarrow.parquet.write_table(pyarrow.table({"text": ["x"]}), file), "no column 'completion'"),
    ],
)
def test_a_damaged_folder_is_named(demos, damage, problem):
    damage(demos, demos / "data/train-00000.parquet")
    with pytest.raises(UsageError, match=problem):
        read(demos)


def test_a_run_from_before_this_key_is_still_the_same_run(workdir):
    settings = {key: value for key, value in recipe().settings().items() if key != "demonstrations"}
    record = TrainingRecord(recipe=settings, base={}, data_sha256="", samples=1, dtype="float32")
    (workdir / "Molmo2-SGCoT").mkdir()
    (workdir / "Molmo2-SGCoT/training.json").write_text(record.as_json())
    assert OutputFolder(recipe()).earlier_run() == record
    assert fingerprint([]) == b""


@pytest.mark.hf
@pytest.mark.slow
def test_the_rows_are_trained_whole_beside_the_recipes_own(script, cli, base, workdir):
    for name, keys in {"pictures": {"doc_to_video": None, "video": None}, "clips": {"doc_to_image": None}}.items():
        (workdir / name).mkdir()
        task = write_media_task(workdir / name, **keys)
        assert cli("export", "--format", "sft", "--tasks", task, "-L", 1, "-o", f"{name}/demos").status == 0
    flags = [
        "--base_model",
        base,
        "--samples",
        "{vet_cup:1}",
        "--held_out",
        0,
        "--batch_size",
        2,
        "--output_dir",
        "out",
    ]
    assert script(*flags, "--demonstrations", "[pictures/demos,clips/demos]").status == 0
    record = record_of(workdir / "out")
    assert (record["samples"], len(record["losses"]), len(rows_of(workdir / "out/train.jsonl"))) == (3, 2, 1)
    assert "clips/demos" in (workdir / "out/README.md").read_text()
    assert "the samples have changed" in script(*flags).err
    (workdir / "clips/demos").rename(workdir / "moved")
    assert script(*flags, "--demonstrations", "[pictures/demos,moved]").status == 0

    _, encoder = load_trainable(base)
    sample, tokenizer = read(workdir / "moved")[0], encoder.processor.tokenizer
    assert tokenizer.decode(encoder.encode(sample).targets).strip() == sample.reply + tokenizer.eos_token
