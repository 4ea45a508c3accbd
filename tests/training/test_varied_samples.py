"""The recipe keys that vary the training samples: text_share, max_clock_start and round_to."""

import pytest

from harness.training.chats import as_jsonl, read_samples
from harness.training.output_folder import OutputFolder
from harness.training.synthesis import prepare_data
from tests.training.support import points_of, recipe

FEW = {"samples": {"vet_cup_mini": 8}, "held_out": 2}


def test_rounded_coordinates_are_the_nearest_multiples():
    exact, rounded = (prepare_data(recipe(**FEW, jitter=0, round_to=step)).training for step in (None, 100))
    for one, other in zip(exact, rounded, strict=True):
        for true, point in zip(points_of(one.reply), points_of(other.reply), strict=True):
            assert point.x % 100 == point.y % 100 == 0
            assert max(abs(point.x - true.x), abs(point.y - true.y)) <= 50


@pytest.mark.slow
@pytest.mark.blender
def test_frames_and_points_share_a_late_clock_which_is_saved_and_spares_the_held_out(workdir):
    varied = recipe(**FEW, video={"fps": 4}, text_share=0.25, max_clock_start=10)
    data = prepare_data(varied)
    assert [len(sample.videos) for sample in data.training] == [0, 0, 1, 1, 1, 1, 1, 1]
    assert [(len(sample.videos), points_of(sample.reply)[0].key) for sample in data.held_out] == [(1, 0)] * 2
    read_back = read_samples(OutputFolder(varied).write_data(data.training), varied)
    assert as_jsonl(read_back) == as_jsonl(data.training)
    starts = set()
    for sample in read_back[2:]:
        times = sample.timed_prompt[0].parts[0].times
        assert list(times[::2]) == [point.key for point in points_of(sample.reply)]
        starts.add(times[0])
    assert len(starts) > 2
    assert max(starts) <= 10
