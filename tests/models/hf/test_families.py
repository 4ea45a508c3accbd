"""What holds for every family, on its real processor and model classes."""

import re
import shutil
from dataclasses import replace

import pytest

from harness.api import Delivery, Message, Text
from tests.models.hf.support import FAMILIES, ask, call_for, edit_json, load, plain, prompt_for, request, spying

pytestmark = [pytest.mark.hf, pytest.mark.slow]

TIMES = [0, 0.2, 7, 9, 61.5, 62.5]
LISTED = ["0.00", "0.20", "7.00", "9.00", "61.50", "62.50"]
STAMPS = {
    "molmo2": (r"([\d.]+) <frame_start>", ["0.0", "0.2", "7.0", "9.0", "61.5", "62.5"]),
    "qwen3_vl": (r"<([\d.]+) seconds>", ["0.1", "8.0", "62.0"]),  # The middle of each pair.
    "glm46v": (r"([\d.]+) seconds", ["0.0", "7.0", "61.5"]),  # The start of each pair.
    "smolvlm": (r"Frame from (\S+):", ["00:00", "00:00", "00:07", "00:09", "01:01", "01:02"]),
    "perception_lm": (r"(\d+\.\d\d)[,.]", LISTED),
    "internvl": (r"(\d+\.\d\d)[,.]", LISTED),
    "llava": (r"at (\S+) s:<image>", LISTED),
}

every_family = pytest.mark.parametrize("family", FAMILIES)


@every_family
def test_frames_arrive_with_their_true_times(tiny_model, clip, family):
    pattern, stamps = STAMPS[family]
    prompt = prompt_for(tiny_model(family), request(clip(TIMES), "What happens?"))
    assert re.findall(pattern, prompt) == stamps
    assert ("at these times" in prompt) == (stamps == LISTED and family != "llava")


@every_family
def test_a_long_and_a_short_clip_of_eight_frames_differ_in_time(tiny_model, clip, family):
    long, short = (clip([index * step for index in range(8)]) for step in (8.5, 0.85))
    assert prompt_for(tiny_model(family), request(long, "Hi")) != prompt_for(tiny_model(family), request(short, "Hi"))


@every_family
def test_no_processor_samples_again(tiny_model, clip, family):
    """70 frames at 10 fps are above each family's own rate, and above the 64 frames of Molmo2 and SmolVLM2."""
    video = clip([index / 10 for index in range(70)])
    pattern, stamps = STAMPS[family]
    prompt = prompt_for(tiny_model(family), request(video, "Hi"))
    assert len(re.findall(pattern, prompt)) == 70 * len(stamps) // len(TIMES)


@every_family
def test_each_frame_changes_what_the_model_computes(tiny_model, clip, family):
    whole = clip(range(25))
    video = replace(whole, indices=whole.indices[:5], times=whole.times[:5])
    logits = call_for(tiny_model(family), request(video, "Hi"))["logits"]
    for place in range(5):
        swapped = replace(video, indices=(*video.indices[:place], 24, *video.indices[place + 1 :]))
        assert not call_for(tiny_model(family), request(swapped, "Hi"))["logits"].equal(logits)


@every_family
def test_an_image_beside_a_video_is_seen_or_the_request_fails(tiny_model, picture, clip, family):
    red, blue = (request(picture(colour), clip([0, 1]), "Hi") for colour in ("red", "blue"))
    if family in ("molmo2", "glm46v", "smolvlm"):
        assert ask(tiny_model(family), red)[0].error
    else:
        assert not call_for(tiny_model(family), red)["logits"].equal(call_for(tiny_model(family), blue)["logits"])


@every_family
def test_the_reply_records_the_frames_that_the_task_sampled(tiny_model, clip, family):
    video = clip([index / 2 for index in range(121)], fps=2, max_frames=32)
    (reply,) = ask(tiny_model(family), request(video, "Hi"))
    assert reply.videos == (Delivery(mode="frames", fps=video.fps, times=video.times),)
    assert (len(video.times), video.times[-1]) == (32, 60)


@every_family
def test_a_clip_of_one_frame(tiny_model, clip, family):
    (reply,) = ask(tiny_model(family), request(clip([0]), "Hi"))
    assert (reply.error, reply.videos[0].times) == (None, (0,))


@every_family
def test_a_batch_equals_single_calls(tiny_model, picture, clip, family):
    import torch

    backwards = replace(clip([0, 2, 5]), indices=(2, 1, 0))
    requests = [
        request(picture("red"), "Describe it."),
        request(picture("blue"), "and", picture("green"), "Compare the two pictures, in as much detail as you can."),
        request(clip([0, 1, 3]), "What happens?"),
        request(backwards, "What happens in this somewhat longer video?"),
        request("Count to ten, slowly, and then tell me a story."),
        request("Hello"),
    ]
    model = plain(tiny_model(family))
    with spying(model) as single_calls:
        alone = [ask(model, one)[0] for one in requests]
    with spying(model) as batches:
        assert ask(model, *requests) == alone
    assert [reply.error for reply in alone] == [None] * 6
    assert [len(call["input_ids"]) for call in batches] == [2, 2, 2]
    assert all(call["attention_mask"][:, -1].all() and not call["attention_mask"][:, 0].all() for call in batches)
    logits = [torch.cat([call["steps"][0] for call in calls]) for calls in (batches, single_calls)]
    torch.testing.assert_close(*logits, atol=1e-3, rtol=1e-3)


@every_family
def test_media_of_different_shapes_give_the_replies_of_single_calls(tiny_model, picture, clip, family):
    requests = [request(clip([0, 1]), "Hi"), request(clip([0, 1, 2, 4, 8]), "Hi")]
    requests += [request(picture("red", (64, 64)), "Hi"), request(picture("blue", (200, 90)), "Hi")]
    alone = [ask(tiny_model(family), one)[0] for one in requests]
    assert [reply.error for reply in alone] == [None] * 4
    assert ask(tiny_model(family), *requests) == alone


@pytest.mark.parametrize(
    ("family", "opening"),
    [
        ("molmo2", "user: Be brief.\n\nHi"),
        ("perception_lm", "Be brief.\n\nHi"),
        ("qwen3_vl", "system: Be brief.<|end|>user: "),
    ],
)
def test_the_system_message_arrives(tiny_model, picture, family, opening):
    system = Message("system", (Text("Be brief."),))
    assert opening in prompt_for(tiny_model(family), request(picture("red"), "Hi", before=[system]))


def test_molmo2s_frames_are_normalised_even_if_its_checkpoint_does_not_say_so(checkpoint, clip, tmp_path):
    def forget(config):
        del config["video_processor"]["do_rescale"], config["video_processor"]["do_normalize"]

    copy = shutil.copytree(checkpoint("molmo2"), tmp_path / "copy")
    edit_json(copy / "processor_config.json", forget)
    black = call_for(load(copy, cache_gb=0), request(clip([0]), "Hi"))["pixel_values_videos"]
    assert black.unique().tolist() == [-1]


def test_a_family_that_is_told_only_a_rate_gets_the_true_one(clip):
    import transformers

    from harness.models.hf.inputs import Conversation, PromptEncoder
    from harness.models.hf.settings import Family
    from tests.models.tiny import byte_tokenizer, chat_template

    processor = transformers.Qwen2_5_VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(),
        video_processor=transformers.Qwen2VLVideoProcessor(),
        tokenizer=byte_tokenizer(image_token="<image>", video_token="<video>"),
        chat_template=chat_template("<image>", "<video>"),
    )
    inputs = PromptEncoder(processor, {}, Family()).encode([Conversation.of(request(clip([0, 5, 10, 15])))])
    assert inputs["second_per_grid_ts"].tolist() == [pytest.approx(10)]  # From one pair of frames to the next.
    assert "at these times" not in processor.decode(inputs["input_ids"][0])
