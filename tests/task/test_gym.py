"""Real Gymnasium environments, wrapped by YAML alone."""

from statistics import fmean

import gymnasium
import numpy as np
import pytest

from harness import check_environment, simple_evaluate
from harness.api import Image, UsageError
from tests.support import Scripted, text_of, write_yaml
from tests.test_docs import blocks

pytestmark = pytest.mark.games  # Their pictures need pygame.

LAKE = {"id": "FrozenLake-v1", "actions": ["left", "down", "right", "up"], "kwargs": {"is_slippery": False}}
POLE = {"id": "CartPole-v1", "actions": ["left", "right"]}


@pytest.fixture
def task(workdir):
    def write(settings, count=1, **changes):
        environment = {"type": "gymnasium", "instructions": "Win.", "max_steps": 8, **settings, **changes}
        spec = {"task": "gym", "doc_source": {"type": "seeds", "count": count}, "environment": environment}
        return write_yaml(workdir / "gym.yaml", spec)

    return write


def samples(path, model):
    return simple_evaluate(model, tasks=[path], output_path=None)["samples"]["gym"]


def test_the_model_gets_gymnasiums_pictures_in_a_window_and_its_reward(task):
    path = ["down", "down", "right", "right", "down", "right"]
    replies = (f'I must avoid the holes. {{"action": "{move}"}}' for move in path)
    (sample,) = samples(task(LAKE), model := Scripted(lambda request: next(replies)))
    assert (sample["return"], sample["steps"], sample["details"]["terminated"]) == (1, 6, True)

    env = gymnasium.make("FrozenLake-v1", render_mode="rgb_array", is_slippery=False)
    env.reset(seed=sample["doc"]["seed"])
    frames = []
    for move, request in zip(path, model.requests, strict=True):
        frames.append(env.render())
        shown = [part.load() for part in request.messages[0].parts if isinstance(part, Image)]
        assert np.array_equal(shown, frames[-3:])
        env.step(LAKE["actions"].index(move))
    assert text_of(model.requests[3]) == (
        "Win.\n\nStep 2:\n\nYou chose down. Reward: 0.\n\nStep 3:\n\nYou chose right. Reward: 0.\n\n"
        'Now, step 4 of at most 8:\n\nChoose one action: left, down, right, up.\nEnd your reply with {"action": "..."}'
    )


@pytest.mark.slow
def test_the_return_is_gymnasiums_own_for_the_same_seed_and_actions(task):
    for sample in samples(
        task(POLE, count=2, max_steps=30, history=0, actions={"push": 1, "pull": 0}), Scripted("push")
    ):
        env, rewards, is_over = gymnasium.make("CartPole-v1"), [], False
        env.reset(seed=sample["doc"]["seed"])
        while not is_over:
            _, reward, is_over, _, _ = env.step(1)
            rewards.append(reward)
        assert sample["return"] == sum(rewards) < 30


def test_a_bad_reply_plays_at_random_and_is_counted(task):
    (sample,) = samples(task({"id": "CliffWalking-v1", "actions": list("nesw")}, max_steps=3), model := Scripted("?"))
    assert [request["verdict"] for request in sample["requests"]] == ["unparsed"] * 3
    assert sample["return"] <= -3
    assert f"so {sample['details']['actions'][0]} was chosen at random" in text_of(model.requests[1])


@pytest.mark.slow
def test_chance_is_the_return_of_random_play(task):
    """On the map "SG", one of four moves wins, and the others stay. So two steps win with 1 - (3/4)^2."""
    settings = {**LAKE, "kwargs": {"is_slippery": False, "desc": ["SG"]}, "max_steps": 2}
    chances = [sample["chance"] for sample in samples(task(settings, count=4, chance_episodes=200), "random")]
    assert fmean(chances) == pytest.approx(7 / 16, abs=0.05)
    assert samples(task(settings, chance_episodes=0), "random")[0]["chance"] is None


def test_it_says_that_it_has_no_oracle(task, cli):
    done = cli("run", "--tasks", task(LAKE), "--model", "oracle")
    assert (done.status, "This task has no oracle" in done.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{**LAKE, "kwargs": {}}, POLE], ids=["slippery lake", "pole"])
def test_it_conforms_and_resumes(task, settings):
    check_environment(path := task(settings, count=2))
    first, again = (simple_evaluate(model := Scripted("left"), tasks=[path]) for _ in range(2))
    assert (again["samples"], model.requests) == (first["samples"], [])


@pytest.mark.slow
def test_the_manuals_example(cli, workdir):
    (workdir / "lake.yaml").write_text(blocks("extending.md", "yaml")[1])
    runs = [
        cli(*command, "--tasks", "lake.yaml", "--limit", 1) for command in (["validate"], ["run", "--model", "random"])
    ]
    assert [done.status for done in runs] == [0, 0]


def test_a_function_may_make_it(task):
    path = task({**POLE, "id": "MAKE"}, kwargs={"id": "gymnasium.envs:CartPole-v1"}, max_steps=2)
    path.write_text(path.read_text().replace("MAKE", "!function gymnasium.make"))
    assert samples(path, "random")[0]["return"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": "CartPol-v1"}, "Did you mean: `CartPole`"),
        ({"id": "this:CartPole-v1"}, "names a module runs its code"),
        ({"id": "Pendulum-v1"}, "only Discrete ones"),
        ({"actions": ["a", "b", "c"]}, "It has 2 actions, and `actions` names 3"),
        ({"actions": {"a": 0, "b": 2}}, "Give a number from 0 to 1"),
        ({"actions": ["go left", "Go-left"]}, "A reply can't choose the action 'go left'"),
        ({"actions": ["go", "**"]}, "A reply can't choose the action '.."),
        ({"kwargs": {"speed": 2}}, "unexpected keyword argument 'speed'"),
        ({"kwargs": {"render_mode": "human"}}, "always rgb_array"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_request(task, changes, message):
    with pytest.raises(UsageError, match=rf"gym.yaml:\d+: .*{message}"):
        samples(task(POLE, **changes), model := Scripted())
    assert model.requests == []
