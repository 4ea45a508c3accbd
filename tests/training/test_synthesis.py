import re
import subprocess
import sys
from collections import Counter
from itertools import islice
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.suites.vet.generation import generate_plans
from harness.suites.vet.motion import image_tracks
from harness.suites.vet.plan import shuffle_of
from harness.training.chats import as_jsonl
from harness.training.games import Dealer
from harness.training.synthesis import prepare_data
from harness.training.tracks import track_text, true_trajectory
from tests.training.support import SCRIPT, points_of, recipe, rows_of, slots_of, text_in

GRAMMAR = re.compile(
    r'<tracks coords="(\d+\.\d 1 \d{3} \d{3};){24}12\.0 1 \d{3} \d{3}">'
    r"(the cup that contains the ball|the Queen of Hearts)</tracks> Answer: (left|middle|right)\."
)
PROMPTS = {
    "the cup that contains the ball": (
        "Track the cup that contains the ball and answer which cup contains the ball at the end of the video."
    ),
    "the Queen of Hearts": "Track the Queen of Hearts and answer where is the Queen of Hearts at the end of the video.",
}


@pytest.fixture(scope="module")
def data():
    return prepare_data(recipe())


@pytest.mark.slow
def test_data_only_writes_the_papers_rows_without_torch(workdir, data):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", SCRIPT, "--data_only"], capture_output=True, text=True, check=True
    )
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)
    assert [path.name for path in (workdir / "Molmo2-SGCoT").iterdir()] == ["train.jsonl"]
    path = workdir / "Molmo2-SGCoT/train.jsonl"
    assert path.read_bytes() == as_jsonl(data.training)
    labels = []
    for user, assistant in rows_of(path):
        labels.append(GRAMMAR.fullmatch(text_in(assistant))[2])
        assert user == {"role": "user", "content": [{"type": "text", "text": PROMPTS[labels[-1]]}]}
        assert [point.key for point in points_of(text_in(assistant))] == [half / 2 for half in range(25)]
    assert Counter(labels) == dict(zip(PROMPTS, (200, 100), strict=True))
    assert len(set(labels[:10])) == len(set(labels[-10:])) == 2


def test_answers_are_balanced_and_follow_from_the_track(data):
    for samples in (data.training, data.held_out):
        answers = [GRAMMAR.fullmatch(sample.reply)[3] for sample in samples]
        assert answers == [("left", "middle", "right")[slots_of(sample.reply)[-1]] for sample in samples]
        assert set(Counter(answers).values()) == {len(samples) // 3}


def test_evaluation_training_and_held_out_samples_share_no_path(data):
    plans = [plan for game in ("cup", "card") for plan in islice(generate_plans(game, 3, 5, 0), 50)]
    evaluated = {tuple(plan.slots_after(done)[plan.start] for done in range(6)) for plan in plans}
    training, held_out = ({slots_of(sample.reply) for sample in part} for part in (data.training, data.held_out))
    assert len(training | held_out | evaluated) == len(training) + len(held_out) + len(evaluated)
    assert len(training) > 240


def test_the_seed_decides_the_samples_and_their_number_leaves_the_held_out_alone(data):
    fewer = {"vet_cup": 20, "vet_card": 10}
    assert prepare_data(recipe(samples=fewer)).held_out == data.held_out
    assert prepare_data(recipe(samples=fewer, seed=1)).held_out != data.held_out


def test_track_points_keeps_the_ends_of_training_tracks_and_leaves_the_held_out_whole():
    few = {"samples": {"vet_cup": 4, "vet_card": 2}, "held_out": 3}
    whole, cut = (prepare_data(recipe(**few, track_points=lengths)) for lengths in (None, [1, 3, 99]))
    assert cut.held_out == whole.held_out
    for short, long, length in zip(cut.training, whole.training, [1, 3, 25] * 2, strict=True):
        assert points_of(short.reply) == points_of(long.reply)[-length:]
        assert (short.prompt, short.reply.partition('">')[2]) == (long.prompt, long.reply.partition('">')[2])


@settings(max_examples=25)
@given(st.sampled_from(["cup", "card"]), st.integers(2, 5), st.integers(0, 6), st.integers(0, 50), st.integers(0, 99))
def test_a_track_is_the_true_one_to_within_the_jitter(game, objects, swaps, jitter, seed):
    plan, rng = next(generate_plans(game, objects, swaps, seed)), Random(seed)
    points = points_of(track_text(plan, true_trajectory(plan, rng), jitter, rng))
    true = image_tracks(plan, [point.key for point in points])[plan.start]
    error = abs(np.array([(point.x, point.y) for point in points]) - true).max()
    assert jitter / 4 <= error <= jitter + 0.5


@pytest.mark.parametrize(("overrides", "swaps", "seed"), [({"swaps": 4}, 4, 0), ({"seed": 3}, 5, 3)])
def test_the_games_of_the_printed_evaluation_command_are_left_out_too(overrides, swaps, seed):
    dealer = Dealer(recipe(task_overrides={f"doc_source.{key}": value for key, value in overrides.items()}))
    trained = {shuffle_of(game.plan) for game in dealer.deal("training", {"vet_cup": 200})}
    assert trained.isdisjoint(map(shuffle_of, islice(generate_plans("cup", 3, swaps, seed), 50)))
