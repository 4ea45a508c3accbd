"""Real processes, started by `accelerate launch` or as it starts them."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter

import pytest

from tests.support import numbers_task, saved_run, write_yaml

pytestmark = [pytest.mark.hf, pytest.mark.slow]

PATIENCE = 300
STILL = {"type": "shell_game", "game": "card", "swaps": 0}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture
def launch(with_plugin, workdir):
    """Run the command as `size` processes, of which `odd_one` gets more arguments. Gives statuses and messages."""

    def call(size, *arguments, odd_one=(None,)):
        shared = {"WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "harness", "run", *arguments, *(odd_one[1:] if rank == odd_one[0] else ())],
                env=with_plugin | shared | {"RANK": str(rank)},
                stderr=subprocess.PIPE,
                text=True,
            )
            for rank in range(size)
        ]
        errors = [process.communicate(timeout=PATIENCE)[1] for process in processes]
        assert "Traceback" not in "".join(errors)
        return [process.returncode for process in processes], errors

    return call


def scores(folder):
    results, lines = saved_run(folder)
    return results["summary"], lines


def asked(workdir):
    return [line.split() for line in (workdir / "log").read_text().splitlines()]


def cued(*cues, **arguments):
    return ["-a", json.dumps({"log": "log", "cues": cues, **arguments})]


def test_accelerate_launch_gives_the_results_of_one_process(cli, workdir):
    from tests.models.tiny import save_llava

    arguments = ["run", "--tasks", "vre", "--limit", "3", "--set", "environment.checkpoints=[1]"]
    arguments += ["-a", f"pretrained={save_llava(workdir / 'tiny')}", "--gen_kwargs", "max_gen_toks=4,temperature=1"]
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launcher += ["--main_process_port", free_port(), "-m", "harness"]
    environment = os.environ | {"HARNESS_CACHE": str(workdir / "cold")}
    done = subprocess.run([*launcher, *arguments], env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("|vre"), done.stderr.count("Loading weights:   0%")) == (1, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_CACHE", environment["HARNESS_CACHE"])
        assert cli(*arguments, "-o", "alone").status == 0
    assert scores(workdir / "results") == scores(workdir / "alone")


def test_every_rank_finds_the_replies_of_moved_rows(launch, workdir):
    command = ["--tasks", numbers_task(workdir, 5), "--model", "parrot", "-a", "log=log"]
    assert launch(1, *command)[0] == [0]
    assert launch(2, *command, "--set", "doc_filter={{ number > 0 }}")[0] == [0, 0]
    assert (len(asked(workdir)), [line["episode_id"] for line in scores(workdir / "results")[1]]) == (5, [1, 2, 3, 4])


def test_each_document_is_played_once_even_if_a_rank_gets_none(launch, workdir):
    command = ["--tasks", numbers_task(workdir, 2), "--model", "parrot"]
    assert launch(3, *command, "-a", "log=log")[0] == [0, 0, 0]
    assert len(asked(workdir)) == 2
    launch(1, *command, "-o", "alone")
    assert scores(workdir / "results") == scores(workdir / "alone")


@pytest.mark.parametrize("slow", [0, 1])
def test_a_slow_rank_leaves_the_episodes_to_the_other(launch, workdir, slow):
    command = ["--tasks", numbers_task(workdir, 20), "--model", "parrot"]
    cues = [{"meet": 18 if rank == slow else 2} for rank in range(2)]
    assert launch(2, *command, *cued(*cues))[0] == [0, 0]
    shares = Counter(int(rank) for rank, _ in asked(workdir))
    assert (shares.total(), 1 <= shares[slow] <= 3) == (20, True)
    launch(1, *command, "-o", "alone")
    assert scores(workdir / "results") == scores(workdir / "alone")


def test_after_a_rank_is_killed_the_others_empty_the_queue_and_a_new_run_asks_only_for_the_rest(launch, workdir):
    command = ["--tasks", numbers_task(workdir, 9), "--model", "parrot"]
    statuses, errors = launch(2, *command, *cued({"meet": 4}, {"meet": 2, "die_after": 2}))
    assert statuses == [1, -9]
    assert "Rank 1 stopped early" in errors[0]
    summary = scores(workdir / "results")[0]["numbers"]
    assert (summary["n"], summary["incomplete"]) == (8, True)
    assert launch(1, *command, "-a", "log=log")[0] == [0]
    assert len(asked(workdir)) == 9 + 1  # The request that it died in had no reply.
    launch(1, *command, "-o", "alone")
    assert scores(workdir / "results") == scores(workdir / "alone")


@pytest.mark.parametrize("launcher", ["none", "torchrun"])
def test_replies_that_arrive_after_rank_0_is_killed_are_kept(launch, with_plugin, workdir, launcher):
    """Without torchrun the store dies with rank 0. With it the store lives on, and rank 1 is told to stop."""
    command = ["--tasks", numbers_task(workdir, 12), "--model", "parrot"]
    doomed = [*command, *cued({"meet": 4, "die_after": 0}, {"meet": 4, "delay": 3}, num_concurrent=2)]
    if launcher == "torchrun":
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc_per_node",
            "2",
            "--master_port",
            free_port(),
        ]
        torchrun += ["-m", "harness", "run", *doomed]
        error = subprocess.run(torchrun, env=with_plugin, capture_output=True, text=True, timeout=PATIENCE).stderr
    else:
        statuses, (_, error) = launch(2, *doomed)
        assert (statuses, "Rank 1 lost" in error) == ([-9, 2], True), error
    assert "hasn't confirmed this rank's last replies" in error
    assert launch(1, *command, "-a", "log=log")[0] == [0]
    times = Counter(seed for _, seed in asked(workdir))
    assert [times[seed] for rank, seed in asked(workdir) if rank == "1"] == [1, 1]
    launch(1, *command, "-o", "alone")
    assert scores(workdir / "results") == scores(workdir / "alone")


def test_ranks_that_differ_are_refused(launch, workdir):
    statuses, errors = launch(2, "--tasks", numbers_task(workdir, 2), "--model", "parrot", odd_one=(1, "--seed", "1"))
    assert statuses == [2, 2]
    assert "The processes differ" in errors[0]


@pytest.mark.blender
def test_two_runs_at_once_share_a_cold_cache_and_an_output_folder(with_plugin, workdir):
    cards = write_yaml(workdir / "cards.yaml", {"group": "cards", "task": [{"task": "vet_card", "doc_source": STILL}]})
    command = [sys.executable, "-m", "harness", "run", "--tasks", cards, "vre", "--limit", "2", "--model", "parrot"]
    environment = with_plugin | {"HARNESS_CACHE": str(workdir / "cold")}
    runs = [subprocess.Popen(command, env=environment) for _ in range(2)]
    assert [run.wait(PATIENCE) for run in runs] == [0, 0]
    for task in ("vet_card", "vre"):
        first, second = (path.read_bytes() for path in workdir.glob(f"results/parrot/samples_{task}_*"))
        assert first == second
    assert list((workdir / "cold").rglob(".partial*")) == []


def test_a_study_stays_in_step_when_a_model_fails_in_one_process(launch, workdir):
    def parrot(label, **arguments):
        return {"model": "parrot", "label": label, "model_args": {"suffix": f" {label}", "log": "log", **arguments}}

    models = [parrot("broken", cues=[{"meet": 2}, {"fail_after": 0}]), parrot("sound")]
    write_yaml(workdir / "study.yaml", {"tasks": str(numbers_task(workdir, 4)), "models": models, "replicates": 2})
    statuses, errors = launch(2, "--config", "study.yaml")
    assert statuses == [1, 0]
    assert ("broken failed: The run failed in another process" in errors[0], "Unfinished: broken." in errors[0]) == (
        True,
        True,
    )
    assert "broken failed: Out of memory." in errors[1]
    assert len(asked(workdir)) == 4 + 2 * 4
    results = saved_run(workdir / "results")[0]
    assert (results["label"], results["replicate"], results["summary"]["numbers"]["n"]) == ("sound", 1, 4)


def test_ranks_send_an_identical_deterministic_request_once(launch, workdir):
    command = ["--tasks", numbers_task(workdir, 6), "--set", "doc_to_text=Say {{ number // 4 }}", "--model", "parrot"]
    assert launch(2, *command, "-a", "log=log,greedy=true")[0] == [0, 0]
    assert (len(asked(workdir)), scores(workdir / "results")[0]["numbers"]["n"]) == (2, 6)
