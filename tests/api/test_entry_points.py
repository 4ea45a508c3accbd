import subprocess
import sys

import pytest

from tests.support import numbers_task, saved_run, write_yaml


@pytest.fixture
def harness(with_plugin, workdir):
    numbers_task(workdir, 4)
    game = {
        "doc_source": {"type": "numbers", "count": 3},
        "environment": {"type": "matching", "prompt": "{{ number }}"},
    }
    write_yaml(workdir / "game.yaml", {"task": "game", **game})

    def call(arguments):
        command = [sys.executable, "-m", "harness", *arguments.split()]
        return subprocess.run(command, env=with_plugin, capture_output=True, text=True)

    return call


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "scores"), [("parrot", [0.5, 1]), ("parrot -a suffix=!", [0, 0]), ("oracle", [1, 1])]
)
def test_a_package_adds_a_model_source_environment_filter_and_metric(harness, workdir, model, scores):
    done = harness(f"run --tasks numbers.yaml,game.yaml --model {model}")
    assert done.returncode == 0, done.stderr
    summary = saved_run(workdir / "results")[0]["summary"]
    assert [summary[task]["score"] for task in ("numbers", "game")] == scores
    assert summary["game"]["requests"] == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model parot", "Did you mean 'parrot'"),
        ("--model parrot -a sufix=x", "Did you mean 'suffix'"),
        ("--model parrot --batch_size auto", "Only hf takes auto"),
        ("--model broken", "can't be loaded from harness_toys:Missing"),
        ("--model parrot --set doc_source={type:numbers}", "Add the missing key 'count'"),
        ("--model parrot --set metric_list.0.tolerence=1", "Did you mean 'tolerance'"),
    ],
)
def test_their_settings_are_checked_like_ours(harness, arguments, message):
    done = harness(f"run --tasks numbers.yaml {arguments}")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert message in done.stderr


def test_ls_lists_added_models_beside_the_presets(harness):
    assert {"parrot", "hf", "qwen"} <= {line.split("|")[1].strip() for line in harness("ls models").stdout.splitlines()}


@pytest.mark.slow
def test_a_package_adds_an_analysis_and_an_exporter(harness, workdir):
    done = harness("run --tasks numbers.yaml --model parrot --set analyses=[lengths]")
    assert "numbers: the longest reply has 5 characters" in done.stdout, done.stderr
    assert harness("export results --format names -o out").stdout == "Wrote out/names.txt\n"
    assert (workdir / "out/names.txt").read_text() == "parrot"


@pytest.mark.slow
def test_a_package_keeps_a_name_that_became_built_in_later(workdir):
    (workdir / "boxes.py").write_text("def iou(answer, target, threshold):\n    return float(answer == target)\n")
    (metadata := workdir / "boxes-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: boxes\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[harness.metrics]\niou = boxes:iou\n")
    (workdir / "rows.jsonl").write_text('{"question": "Where?", "answer": ["left", "right"]}')
    task = {"task": "boxes", "dataset_path": "json", "dataset_kwargs": {"data_files": {"test": "rows.jsonl"}}}
    task |= {"test_split": "test", "doc_to_text": "question", "doc_to_target": "answer"}
    write_yaml(workdir / "boxes.yaml", task | {"metric_list": [{"metric": "iou", "threshold": 0.5}]})
    command = [sys.executable, "-m", "harness", "run", "--tasks", "boxes.yaml", "--model", "oracle"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "The metric 'iou' is boxes:iou" in done.stderr
    assert saved_run(workdir / "results")[0]["results"]["boxes"]["iou,none"] == 1
