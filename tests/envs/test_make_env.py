"""`make_env` as a Gymnasium user meets it."""

import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from harness import make_env
from harness.api import Reply, SampleError, UsageError
from harness.envs.draws import Draws
from harness.suites.vet.documents import plan_of
from harness.suites.vet.motion import image_tracks
from harness.suites.vet.source import ShellGameSource
from harness.suites.vet.track_format import Point, write_tracks
from tests.support import write_task, write_video
from tests.test_docs import blocks

GAME = "vs_tic_tac_toe_decision"


@pytest.fixture
def quiz(workdir):
    return lambda **keys: make_env(write_task(workdir, **keys), split="test")


def first_step(env, reply):
    env.reset(seed=0)
    return env.step(reply)


@pytest.mark.parametrize(
    "task", [pytest.param(GAME, marks=pytest.mark.games), pytest.param("vre_hard", marks=pytest.mark.slow)]
)
@pytest.mark.filterwarnings("error:.*WARN.*")
def test_gymnasiums_own_checker_passes(task):
    check_env(make_env(task), skip_render_check=True)


@pytest.mark.games
def test_the_manuals_examples(capsys):
    exec("".join(blocks("environments.md", "python")), {})
    assert capsys.readouterr().out.strip() in blocks("environments.md", "python")[0]


@pytest.mark.games
@pytest.mark.slow
def test_it_needs_no_torch_and_writes_no_results(workdir):
    code = blocks("environments.md", "python")[0] + "import sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert list(workdir.iterdir()) == []


def test_it_works_in_a_vector_environment(workdir):
    path = write_task(workdir)
    envs = gymnasium.vector.SyncVectorEnv([lambda: make_env(path, split="test")] * 3)
    observations, _ = envs.reset(seed=0)
    assert [messages[0]["content"][0]["text"][:10] for messages in observations] == [f"Question {n}" for n in range(3)]
    assert envs.step(("A", "B", "A"))[1].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("reply", "parts"),
    [
        ("A", {"outcome": 1, "format": 1}),
        ("B", {"outcome": 0, "format": 1}),
        ("", {"outcome": 0, "format": 0}),
        ("<think>B</think>A", {"outcome": 1, "format": 1}),
        ("Answer: B END Answer: A", {"outcome": 0, "format": 1}),
        (Reply("A", finish_reason="length"), {"outcome": 0, "format": 0}),
        (Reply("A END and on", finish_reason="length"), {"outcome": 1, "format": 1}),
    ],
)
def test_a_reply_is_read_as_in_a_run(quiz, reply, parts):
    messages, reward, terminated, truncated, info = first_step(quiz(generation_kwargs={"until": ["END"]}), reply)
    assert (messages, reward, terminated, truncated) == ([], parts["outcome"], True, False)
    assert info["reward_parts"] == parts


def test_a_video_comes_as_its_sampled_frames_with_their_times(quiz, workdir):
    write_video(workdir / "clip.mp4", frames=20)
    rows = [{"question": "Which?", "options": ["a", "b"], "answer": 0, "clip": "clip.mp4"}]
    (message,), _ = quiz(rows=rows, doc_to_video="clip", video={"fps": 1, "pick": "nearest"}).reset(seed=0)
    labels, frames = message["content"][0:4:2], message["content"][1:4:2]
    assert [part["text"] for part in labels] == ["Frame at 0.00 s:", "Frame at 1.00 s:"]
    assert [round(part["image"].getpixel((0, 0))[0] / 8) for part in frames] == [0, 10]


def test_the_track_error_is_small_only_for_the_whole_true_track(workdir, monkeypatch):
    clip = write_video(workdir / "clip.mp4")
    monkeypatch.setattr(ShellGameSource, "locate", lambda *_: clip)
    env, plan = make_env("vet_cup", prompt="sgcot"), plan_of(Draws("vet_cup").episode(0).doc)
    times = [step / 2 for step in range(25)]

    def error(target, points=25):
        track = [
            Point(time, 1, round(x), round(y))
            for time, (x, y) in zip(times, image_tracks(plan, times)[target], strict=True)
        ]
        return first_step(env, write_tracks("cup", track[:points]))[4]["reward_parts"]["track_error"]

    assert error(plan.start) < 0.001
    assert error(plan.start, points=1) > 0.05
    assert error((plan.start + 1) % 3) > 0.2
    assert first_step(env, "Answer: left.")[4]["reward_parts"] == {
        "outcome": plan.answer == 0,
        "format": 1,
        "track_error": 1,
    }


def test_misuse_is_explained(quiz):
    env = quiz()
    with pytest.raises(UsageError, match=r"Call reset\(\) first"):
        env.step("A")
    with pytest.raises(UsageError, match="text of a reply, not a int"):
        first_step(env, 0)
    env.step("A")
    with pytest.raises(UsageError, match="episode is over"):
        env.step("A")


def test_a_missing_picture_is_an_error_and_no_reward(quiz):
    env = quiz(rows=[{"question": "?", "options": ["a", "b"], "answer": 0, "file": "gone.png"}], doc_to_image="file")
    with pytest.raises(SampleError, match=r"Document 0 of quiz: .*gone\.png"):
        env.reset()


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("vet", {}, "several tasks"),
        ("vet_cpu", {}, "vet_cup"),
        ("vet_cup", {"split": "eval"}, "split"),
        ("vet_cup", {"promt": "sgcot"}, "prompt"),
        ("vet_cup", {"prompt": "sgcott"}, "sgcot"),
        ("vet_cup", {"metric": "return"}, "exact_match"),
        pytest.param(
            GAME,
            {"set": {"environment.seats": ["model", {"model": "oracle"}]}},
            "asks another model",
            marks=pytest.mark.games,
        ),
        pytest.param(
            GAME, {"set": {"environment.seats": ["random", "random"]}}, "before its first turn", marks=pytest.mark.games
        ),
    ],
)
def test_what_cannot_be_stepped_is_refused(task, arguments, message):
    with pytest.raises(UsageError, match=message):
        make_env(task, **arguments).reset()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metric_list": [{"metric": "exact_match", "aggregation": "median"}]}, "not a mean"),
        ({"output_type": "loglikelihood", "filter_list": None, "doc_to_choice": None}, "log-likelihoods"),
    ],
)
def test_a_task_without_a_number_for_each_reply_is_refused(quiz, keys, message):
    with pytest.raises(UsageError, match=message):
        quiz(**keys)
