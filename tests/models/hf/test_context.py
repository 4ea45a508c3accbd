"""Prompts that are too long."""

import re

import numpy as np
import pytest

from tests.models.hf.support import FAMILIES, ask, load, plain, prompt_for, request, spying, with_context

pytestmark = [pytest.mark.hf, pytest.mark.slow]

CONTEXT = 640
TIMES = [index / 8 for index in range(100)]


@pytest.fixture
def small(checkpoint, tmp_path):
    return lambda family, **options: load(with_context(checkpoint(family), CONTEXT, tmp_path / family), **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_thinning_is_even_and_leaves_room_for_the_reply(small, clip, family):
    video = clip(TIMES)
    (reply,) = ask(small(family), request(video, "What happens?", max_gen_toks=2048))
    (sent,) = reply.videos
    assert 0.75 * CONTEXT < reply.usage.input_tokens <= CONTEXT * 7 / 8
    assert (sent.times[0], sent.times[-1]) == (0, TIMES[-1])
    assert set(sent.times) < set(video.times)
    assert np.ptp(np.diff(sent.times)) <= 1 / 8
    assert sent.fps == pytest.approx((len(sent.times) - 1) / TIMES[-1], abs=0.001)


def test_the_recorded_frames_are_the_ones_sent_and_the_text_is_whole(small, clip):
    model, video = plain(small("molmo2")), clip([index / 2 for index in range(100)])
    with spying(model) as calls:
        (reply,) = ask(model, request(video, "Which cup?"))
    prompt = prompt_for(model, request(video, "Which cup?"))
    times = reply.videos[0].times
    assert tuple(map(float, re.findall(r"([\d.]+) <frame_start>", prompt))) == times
    assert prompt.endswith("Which cup?<|end|>assistant:")
    greys = (calls[0]["pixel_values_videos"].mean(dim=(1, 2)) + 1) * 127.5
    assert greys.tolist() == pytest.approx([16 * time % 256 for time in times], abs=3)


def test_thinning_is_the_same_in_a_batch_and_warns_once(small, clip, caplog):
    model = small("molmo2")
    requests = [request(clip(TIMES), "Hi"), request(clip(TIMES), "Hi " * 90), request(clip([0, 1, 2]), "Hi")]
    with spying(model) as calls:
        together = ask(plain(model), *requests)
    assert [len(call["input_ids"]) for call in calls] == [3]
    assert together == ask(model, *requests) == [ask(model, one)[0] for one in requests]
    assert len(together[0].videos[0].times) > len(together[1].videos[0].times) > len(together[2].videos[0].times) == 3
    assert caplog.text.count("Reducing 100 frames") == 1


def test_two_videos_are_thinned_alike(small, clip):
    (reply,) = ask(small("qwen3_vl"), request(clip(TIMES), "or", clip(TIMES[:50])))
    long, short = (sent.times for sent in reply.videos)
    assert (long[-1], short[-1]) == (TIMES[-1], TIMES[49])
    assert len(long) == pytest.approx(2 * len(short), abs=1)
    assert len(long) < 100


def test_thinning_can_be_refused(small, clip):
    long, short = ask(small("molmo2", too_long="refuse"), request(clip(TIMES), "Hi"), request(clip([0, 1]), "Hi"))
    assert f"context holds {CONTEXT}" in long.error
    assert (long.refused, short.refused, short.error) == (True, False, None)


def test_an_unreadable_file_is_no_refusal(small, clip):
    video = clip([0, 1])
    video.path.write_bytes(b"no longer a video")
    (reply,) = ask(small("molmo2"), request(video, "Hi"))
    assert reply.error
    assert not reply.refused


def test_a_prompt_that_thinning_cannot_save_fails_alone_and_a_full_context_truncates(small, clip):
    requests = [request(clip(TIMES), "x" * CONTEXT), request("x" * CONTEXT), request("x" * 620), request("x")]
    with_video, long, full, short = ask(small("llava"), *requests)
    assert all(f"context holds {CONTEXT}" in reply.error for reply in (with_video, long))
    assert [reply.refused for reply in (with_video, long, full, short)] == [True, True, False, False]
    assert (full.finish_reason, full.usage.input_tokens + full.usage.output_tokens) == ("length", CONTEXT)
    assert short.error is None
