import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness.config.flags import Flags
from harness.run.repeat import repeat_settings
from tests.support import Scripted, saved_run, write_task

LOCAL = "http://127.0.0.1:9/v1"


@pytest.fixture
def saved(cli, workdir):
    """Gives the results file of a small run, with these changes to its settings."""

    def make(*flags, **config):
        write_task(workdir, metadata={"version": 1})
        assert cli("run", "--model", "random", "--tasks", "quiz.yaml", *flags).status == 0
        path = max(workdir.glob("*/*/results_*.json"))
        content = json.loads(path.read_bytes())
        content["config"] |= config
        path.write_text(json.dumps(content))
        return path

    return make


def refusal(cli, path, *flags):
    result = cli("run", "--config", path, *flags)
    assert result.status == 2, result.err
    return result.err


def test_a_repeat_has_the_same_settings_and_samples(cli, saved, workdir):
    flags = ["--seed", "5", "--limit", "3", "--set", "description=Look.", "--gen_kwargs", "max_gen_toks=9,until=END"]
    path = saved(*flags, "--output_path", "first")
    before, samples = saved_run(workdir / "first")
    assert cli("run", "--config", path).status == 0
    after, again = saved_run(workdir / "first")
    assert after["date"] > before["date"]
    assert (after["config"], after["results"], again) == (before["config"], before["results"], samples)


@pytest.mark.slow
def test_flags_win_and_a_moved_file_does_not_say_where_to_write(cli, saved, workdir):
    path = saved("--gen_kwargs", "max_gen_toks=9", "--output_path", "first", fresh=True, wandb_args="project=theirs")
    moved = shutil.copy(path, workdir / "theirs.json")
    assert cli("run", "--config", moved, "--model", "oracle", "--gen_kwargs", "until=END").status == 0
    config = saved_run(workdir / "results")[0]["config"]
    assert (config["model"], config["fresh"]) == ("oracle", False)
    assert config["gen_kwargs"] == {"max_gen_toks": 9, "until": "END"}


def test_a_released_run_is_repeated(cli, workdir):
    shutil.copytree(Path(__file__).parents[1] / "stored/format_1", workdir, dirs_exist_ok=True)
    (path,) = workdir.glob("run/*/results_*.json")
    assert "'Scripted' was a Python object" in refusal(cli, path)
    # With the same model, every saved setting of the task is compared with today's.
    path.write_text(path.read_text().replace('"model": "Scripted"', '"model": "oracle"'))
    assert cli("run", "--config", path).status == 0
    assert saved_run(workdir / "results")[0]["task_hashes"] == json.loads(path.read_bytes())["task_hashes"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": {"version": 2}}, "Changed from version 1 to 2: quiz."),
        ({"metadata": {"version": 1}, "description": "Be brief."}, "Changed in description: quiz."),
    ],
)
def test_a_changed_task_runs_only_if_it_is_named(cli, saved, workdir, changes, message):
    path = saved()
    write_task(workdir, **changes)
    assert message in refusal(cli, path)
    named = cli("run", "--config", path, "--tasks", "quiz.yaml")
    assert (named.status, message in named.err) == (0, True)


def test_a_missing_task_is_named(cli, saved, workdir):
    path = saved()
    (workdir / "quiz.yaml").rename(workdir / "other.yaml")
    assert "Its tasks can't be found" in refusal(cli, path)
    write_task(workdir, task="renamed")
    assert "No longer among the run's tasks: quiz." in refusal(cli, path)


@pytest.mark.parametrize(
    "config",
    [
        {"model": "openai", "model_args": {"model": "m", "base_url": LOCAL}},
        {"model": "openai", "model_args": f"model=m,base_url={LOCAL},api_key_env=OTHER"},
        {"model": "hf", "model_args": {"pretrained": ".", "trust_remote_code": True}},
        {"model": "theirs.yaml"},
        {"set": {"dataset_kwargs.trust_remote_code": True}},
        {"set": {"environment.seats": [{"model": "openai", "model_args": f"model=m,base_url={LOCAL}"}]}},
        {"set": {"environment.seats": [{"model": "theirs.yaml"}]}},
    ],
)
def test_a_host_a_key_or_code_needs_the_flag_that_the_error_gives(cli, saved, monkeypatch, config):
    from harness.cli.parser import parse_command

    path = saved(**config)
    Path("theirs.yaml").write_text("model: random")
    hints = [line.partition("If you trust it, add ")[2] for line in refusal(cli, path).splitlines()]
    assert all(hints)
    for check in ("_check_tasks", "_check_identity"):  # The file's settings no longer match its results.
        monkeypatch.setattr(f"harness.run.repeat.{check}", lambda *_: None)
    settings = repeat_settings(parse_command(["run", "--config", str(path), *shlex.split(" ".join(hints))])[1])
    assert settings.model == config.get("model", "random")
    assert settings.set == config.get("set", {})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ({}, []),
        ({"tasks": [{"include": "quiz.yaml"}]}, []),
        ({"tasks": "quiz", "include_path": "."}, ["--tasks", "quiz"]),
    ],
)
def test_python_beside_a_task_runs_only_if_the_user_names_it(cli, saved, workdir, config, flags):
    path = saved(**config)
    (workdir / "code.py").write_text("open('ran', 'w').close()\ndef same(docs): return docs\n")
    with (workdir / "quiz.yaml").open("a") as file:
        file.write("process_docs: !function code.same\n")
    assert "process_docs runs Python code" in refusal(cli, path, *flags)
    assert not (workdir / "ran").exists()
    assert cli("run", "--config", path, "--tasks", "quiz", "--include_path", ".").status == 0
    assert (workdir / "ran").exists()


@pytest.mark.slow
@pytest.mark.api
def test_a_hidden_secret_and_another_model_stand_in_the_way(cli, saved):
    path = saved(model="openai", model_args={"model": "m", "api_key": "[hidden]"})
    assert "model_args.api_key: A secret here wasn't saved. Give it with --model_args" in refusal(cli, path)
    assert "The model differs from the one that ran" in refusal(cli, path, "--model_args", "api_key=mine")
    settings = repeat_settings(Flags(config=str(path), model="openai", model_args=["api_key_env=MINE"]))
    assert settings.model_args == {"model": "m", "api_key_env": "MINE"}


def test_a_model_on_the_hub_is_pinned_and_one_in_memory_is_refused(cli, saved, monkeypatch):
    path = saved(model="hf", model_args={"pretrained": "someone/model"})
    content = json.loads(path.read_bytes()) | {"model_source": "hf"}
    path.write_text(json.dumps(content | {"model_identity": {"pretrained": "someone/model", "revision": "abc"}}))
    monkeypatch.setattr("harness.run.repeat._check_identity", lambda *_: None)  # It would ask the Hub.
    assert repeat_settings(Flags(config=str(path))).model_args["revision"] == "abc"
    path.write_text(json.dumps(content | {"model_identity": {"weights_sha256": "abc"}}))
    assert "Its model was in memory" in refusal(cli, path)


def test_results_record_the_commit_where_there_is_one(workdir, monkeypatch):
    def git(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit():
        return harness.simple_evaluate(Scripted(), tasks=str(write_task(workdir)), output_path=None).get("git_hash")

    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(workdir.parent))
    assert commit() is None
    git("init")
    git("commit", "--allow-empty", "--no-verify", "--no-gpg-sign", "-m", "Start")
    assert commit() == git("rev-parse", "HEAD")
    monkeypatch.setenv("PATH", "")
    assert commit() is None
