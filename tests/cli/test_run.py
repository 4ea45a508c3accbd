import pytest

from harness.config.catalog import Catalog
from harness.config.overrides import Overrides
from harness.models import OracleBaseline
from harness.suites.vet.source import ShellGameSource
from harness.task.task import Task
from tests.support import quiz_rows, saved_run, table_rows, write_task, write_video, write_yaml


def test_the_table_shows_interval_chance_and_counts(cli, workdir):
    write_task(workdir)
    done = cli("run", "--tasks", "quiz", "--include_path", ".", "--model", "oracle", "--log_samples")
    assert done.status == 0
    (row,) = table_rows(done.out)
    assert (row["Tasks"], row["Value"], row["95% CI"], row["Chance"]) == ("quiz", "1.000", "0.510 to 1.000", "0.333")
    assert (row["n"], row["Unparsed"], row["Truncated"], row["Failed"]) == ("4", "0", "0", "0")
    assert "4/4" in done.err


@pytest.mark.slow
@pytest.mark.blender
def test_the_oracle_solves_the_main_tasks(cli, workdir):
    assert cli("run", "--tasks", "vet,vre", "--model", "oracle", "--limit", "2").status == 0
    summary = saved_run(workdir / "results")[0]["summary"]
    assert summary.keys() == {"vet", "vet_cup", "vet_card", "vre"}
    assert {(task["score"], task["unparsed"], task["illegal"]) for task in summary.values()} == {(1, 0, 0)}


@pytest.mark.slow
@pytest.mark.games
def test_and_every_other_that_needs_no_outside_data(cli, workdir, monkeypatch):
    """One clip stands in for the videos, whose scenes would take Blender a quarter of an hour."""
    clip = write_video(workdir / "clip.mp4")
    monkeypatch.setattr(ShellGameSource, "locate", lambda *_: clip)
    monkeypatch.setattr(ShellGameSource, "check_renderer", lambda *_: None)
    names = [name for name, spec in Catalog.load().tasks.items() if not Task(spec, Overrides()).needs_outside_data]
    assert cli("run", "--tasks", *names, "--model", "oracle", "--limit", "2").status == 0
    summary = saved_run(workdir / "results")[0]["summary"]
    assert summary.keys() >= {"vet_balls", "vet_swaps_start", "vet_card_no_video", "vre_guided", "vs_hanabi_decision"}
    assert {(task["unparsed"], task["illegal"]) for task in summary.values()} == {(0, 0)}
    # A game's 1 is a mean over many episodes, and may be the paper's oracle's.
    returns = [summary.pop(name)["score"] for name in list(summary) if name.endswith("_decision")]
    assert returns == pytest.approx([1] * len(returns), abs=0.25)
    assert {task["score"] for task in summary.values()} == {1}


def test_bad_videos_fail_by_name_and_the_rest_go_on(cli, workdir):
    write_video(workdir / "good.mp4")
    (workdir / "corrupt.mp4").write_bytes(b"\0" * 999)
    names = ["corrupt.mp4", "good.mp4", "missing.mp4", None]
    rows = [row | {"video": name} for row, name in zip(quiz_rows(4), names, strict=True)]
    done = cli("run", "--tasks", write_task(workdir, rows, doc_to_video="video"), "--model", "oracle")
    assert done.status == 1
    assert "corrupt.mp4: Not a video" in done.err
    assert "missing.mp4: No such video" in done.err
    (row,) = table_rows(done.out)
    assert (row["Tasks"], row["Value"], row["n"], row["Failed"]) == ("quiz (incomplete)", "1.000", "1", "3")


def test_flags_replace_the_values_of_a_config_file(cli, workdir):
    write_yaml(workdir / "run.yaml", {"tasks": [str(write_task(workdir))], "model": "random", "limit": 3, "seed": 5})
    assert cli("--config", "run.yaml", "-L", "2", "--gen_kwargs", "max_tokens=3", "until=[a,b]").status == 0
    results = saved_run(workdir / "results")[0]
    assert (results["model_name"], results["config"]["seed"], results["summary"]["quiz"]["n"]) == ("random", 5, 2)
    assert results["configs"]["quiz"]["generation_kwargs"] == {
        "max_gen_toks": 3,
        "until": ["a", "b"],
        "do_sample": False,
    }


def test_ctrl_c_ends_quietly(cli, workdir, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(OracleBaseline, "reply", interrupt)
    done = cli("run", "--tasks", write_task(workdir), "--model", "oracle")
    assert (done.status, done.out) == (130, "")
    assert "the same command resumes from here" in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu", "Did you mean 'run'"),
        ("run", "No tasks were given"),
        ("run --tasks vet_cpu", "Did you mean 'vet_cup'"),
        ("run --tasks vre --limt 2", "Did you mean '--limit'"),
        ("run --tasks vre --limit 0", "--limit"),
        ("run --tasks vre --batch_size 0", "--batch_size"),
        ("run --tasks vre --model oracel", "Did you mean 'oracle'"),
        ("run --tasks vre --model random --model_args seed=1", "random takes none"),
        ("run --tasks vre --model_args pretrianed=x", "Did you mean 'pretrained'"),
        ("run --tasks vre --model_args pretrained=x,dtype=bfloat", "Did you mean 'bfloat16'"),
        ("run --tasks vre --model_args pretrained=x,processor_kwargs={fps:2}", "Use --video_args"),
        ("run --tasks vet_cup --video_args fsp=2", "--video_args: video.fsp: Unknown key 'fsp'. Did you mean 'fps'"),
        ("run --tasks vre --gen_kwargs max_gen_tok=2", "Did you mean 'max_gen_toks'"),
        ("run --tasks vre --gen_kwargs max_gen_toks=many", "Expected a whole number"),
        ("run --tasks vet_cup --set doc_source.cont=2", "--set: cont: Unknown key 'cont'. Did you mean 'count'"),
        ("run --tasks vet_cup --set doc_source", "Expected key.path=value"),
        ("run --tasks vet_cup --set filter_list.3.name=x", "filter_list has no entry 3"),
        ("run --tasks vet_cup --prompt defualt", "Did you mean 'default'"),
        ("run --tasks vre --include_path nowhere", "nowhere: No such folder"),
        ("run --tasks vre --model qwen3 --limit 1", "Did you mean 'qwen'"),
        ("run --config nowhere.yaml", "nowhere.yaml: Can't read"),
    ],
)
def test_a_wrong_call_gets_a_suggestion_and_writes_nothing(cli, workdir, arguments, message):
    done = cli(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert list(workdir.iterdir()) == []


def test_a_wrong_argument_in_a_preset_file_names_that_file(cli, workdir):
    write_yaml(workdir / "mine.yaml", {"model": "hf", "model_args": {"pretrained": "x", "dtyp": "float32"}})
    assert "mine.yaml: dtyp: Unknown key 'dtyp'" in cli("run", "--tasks", "vre", "--model", "mine.yaml").err
