"""The caches change nothing but the work: each request is also put to the same weights without them."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import PIL.Image
import pytest

from harness.api import Message, Text
from harness.api.messages import open_image
from tests.models.hf.support import FAMILIES, ask, edit_json, load, plain, request, spying

pytestmark = [pytest.mark.hf, pytest.mark.slow]

every_family = pytest.mark.parametrize("family", FAMILIES)
RULES = "Find the hidden rule of this board by experiment, and then score as many points as you can on another one. "


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    """Noise, so that a tile or a patch in the wrong place shows. The second differs from the first in one corner."""
    folder, rng = tmp_path_factory.mktemp("boards"), np.random.default_rng(0)
    first, third, tall = (rng.integers(256, size=(*size, 3), dtype=np.uint8) for size in [(64, 96), (64, 96), (96, 64)])
    second = first.copy()
    second[-24:, -40:] = 0
    for number, pixels in enumerate([first, second, third, tall]):
        PIL.Image.fromarray(pixels).save(folder / f"{number}.png")
    return [open_image(folder / f"{number}.png") for number in range(4)]


@dataclass
class Work:
    pixels: int = 0
    """Values given to the vision encoder."""
    tokens: int = 0
    """Of prompts, read by the language model."""


@contextmanager
def counting(model):
    from harness.models.hf.caches import patched

    work, network = Work(), model._engine.model
    inner = getattr(network, "get_base_model", lambda: network)().base_model
    encode = inner.get_image_features

    def count_pixels(pixel_values, **arguments):
        work.pixels += pixel_values.numel()
        return encode(pixel_values=pixel_values, **arguments)

    def count_tokens(_, inputs):
        rows, tokens, _ = inputs[0].shape
        work.tokens += rows * tokens if tokens > 1 else 0

    last_norm = network.get_decoder().norm
    with patched(inner, "get_image_features", count_pixels), last_norm.register_forward_pre_hook(count_tokens):
        yield work


def checked(model, *requests):
    """The work for these requests, whose replies and logits at every step are those of the plain path."""
    import torch

    requests = [replace(one, generation_kwargs={**one.generation_kwargs, "max_gen_toks": 3}) for one in requests]
    with spying(model) as calls, counting(model) as work:
        replies = ask(model, *requests)
    with spying(model) as expected_calls:
        expected = [reply for one in requests for reply in ask(plain(model), one)]
    assert replies == expected
    assert [reply.error for reply in replies] == [None] * len(requests)
    for call, expected_call in zip(calls, expected_calls, strict=True):
        torch.testing.assert_close(call["steps"], expected_call["steps"], atol=1e-3, rtol=1e-3)
    return work, sum(reply.usage.input_tokens for reply in replies)


def after(earlier, *parts):
    return request(*parts, before=(*earlier.messages, Message("assistant", (Text("ACTIONS: a, b"),))))


@every_family
def test_a_conversation_and_its_branches_are_read_once(checkpoint, boards, family):
    model, first = load(checkpoint(family)), request(boards[0], RULES * 2)
    second = after(first, "No points. " + RULES)
    work, known = checked(model, first)
    assert (work.pixels > 0, work.tokens) == (True, known)
    work, length = checked(model, second)
    assert (work.pixels, work.tokens < length - known + 48) == (0, True)
    known = length
    work, length = checked(model, after(second, "The test:", boards[2], RULES))
    assert work.pixels > 0
    # Molmo2's first picture sees the second, so all that was known changes.
    assert work.tokens == length if family == "molmo2" else work.tokens < length - known + 48
    work, length = checked(model, after(second, "One point."))
    assert (work.pixels, work.tokens < length - known + 48) == (0, True)
    assert checked(model, second)[0].tokens <= 32


@every_family
def test_equal_tokens_for_other_pictures_do_not_match(checkpoint, boards, family):
    model = load(checkpoint(family))
    pairs = [(0, 2), (1, 2), (0, 1), (2, 0), (2, 2)]
    done = [checked(model, request(RULES, boards[a], RULES, boards[b], RULES)) for a, b in pairs]
    assert [work.pixels > 0 for work, _ in done] == [True, True, False, False, False]
    assert all(work.tokens > len(RULES) for work, _ in done)


@every_family
def test_frames_are_encoded_once_wherever_they_stand(checkpoint, clip, family):
    model, whole = load(checkpoint(family)), clip(range(8))

    def work_for(*indices, step=1):
        times = tuple(place * step for place in range(len(indices)))
        return checked(model, request(replace(whole, indices=indices, times=times), RULES))[0]

    pair = work_for(0, 1).pixels
    assert work_for(2, 3, 2, 3, 0, 1).pixels == pair > 0
    assert work_for(0, 1, 2, 3, 2, 3).pixels == work_for(0, 1, 2, 3, 2, 3, step=2).pixels == 0
    assert (work_for(1, 0).pixels > 0) == (family in ("qwen3_vl", "glm46v"))  # These encode frames in pairs.


@every_family
def test_videos_that_part_at_their_last_frame(checkpoint, clip, family):
    model, whole = load(checkpoint(family)), clip(range(17))
    for last in (15, 16):
        work, length = checked(model, request(replace(whole, indices=(*range(15), last), times=whole.times[:16]), "Hi"))
    assert (work.tokens == length) == (family == "molmo2")  # Its earlier frames see the last.


@every_family
def test_each_row_of_a_batch_has_its_own_prefix_and_no_padding_is_read(checkpoint, boards, family):
    model = load(checkpoint(family))
    other = boards[2 if family == "perception_lm" else 3]
    known, unknown = request(boards[0], RULES * 2), request(other, "Hi")
    _, saved = checked(model, known)
    work, length = checked(model, unknown, after(known, RULES), after(known, boards[1], "Why?"))
    assert work.tokens < length - saved + 48


@pytest.mark.parametrize("family", ["qwen3_vl", "molmo2"])
def test_a_long_rest_with_pictures_in_it(checkpoint, boards, family):
    """It is read in pieces, the first of which ends within a picture."""
    model, first = load(checkpoint(family)), request(boards[0], RULES * 2)
    checked(model, first)
    later = [part for board in boards for part in (board, "and")] if family == "qwen3_vl" else []
    work, length = checked(model, after(first, RULES * 4, "." * 20, *later, RULES * 5))
    assert 1000 < work.tokens < length


def test_equal_embeddings_at_other_positions_do_not_match():
    import torch

    from harness.models.hf.caches import _Prompt

    call = {"inputs_embeds": torch.ones(1, 64, 4), "position_ids": torch.arange(64)[None]}
    moved = call | {"position_ids": torch.cat([torch.arange(40), torch.arange(41, 65)])[None]}
    assert [a == b for a, b in zip(_Prompt(call).keys(), _Prompt(moved).keys(), strict=True)] == [
        True,
        False,
    ]


def test_memory_is_bounded_and_the_start_of_a_prompt_is_forgotten_last(checkpoint, boards):
    model = load(checkpoint("smolvlm"), cache_gb=1e-4)  # Three blocks of keys and values.
    for board in boards * 2:
        checked(model, request(board, RULES * 2))
    work, length = checked(model, request(boards[-1], RULES * 2))
    assert length - work.tokens == 96
    caches = model._engine.caches
    kept = [tensor for memory in (caches._features, caches._prefixes) for tensor in memory._tensors.values()]
    assert 5e4 < sum(tensor.untyped_storage().nbytes() for tensor in kept) <= 1e5
    assert checked(load(checkpoint("smolvlm"), cache_gb=1e-9), request(boards[0], RULES))[0].pixels > 0


def test_smolvlm_resizes_a_frame_once(checkpoint, clip, monkeypatch):
    model, resized = load(checkpoint("smolvlm")), []
    ask(model, request(clip([0, 1]), "Hi"))
    videos = type(model._engine.encoder.processor.video_processor)
    resize = videos.resize
    monkeypatch.setattr(videos, "resize", lambda *given, **more: resized.append(given[1]) or resize(*given, **more))
    ask(model, request(replace(clip(range(8)), indices=(7, 5, 7, 5, 7, 5, 7, 7)), "Hi"))
    assert [frames.shape[:2] for frames in resized] == [(1, 1)] * 2


def test_a_request_that_fits_only_without_the_caches_is_answered(checkpoint, boards):
    model = load(checkpoint("llava"))
    (expected,) = ask(model, request(boards[0], RULES))
    prefixes = model._engine.caches._prefixes._tensors

    def allocate(*_):
        if prefixes:
            raise MemoryError

    model._engine.model.get_input_embeddings().register_forward_pre_hook(allocate)
    assert prefixes
    assert ask(model, request(boards[0], RULES)) == [expected]


def test_one_argument_turns_them_off_and_is_no_part_of_the_identity(checkpoint, boards):
    off, on = load(checkpoint("llava"), cache_gb=0), load(checkpoint("llava"))
    assert checked(off, request(boards[0], RULES)) == checked(off, request(boards[0], RULES))
    assert off.identity() == on.identity()
    assert set(on.identity()) == {
        *("model", "files_sha256", "peft", "dtype", "load_in_4bit", "trust_remote_code", "processor_kwargs", "too_long")
    }


@pytest.mark.parametrize(
    ("settings", "is_on"),
    [({}, True), ({"use_dora": True}, False), ({"alora_invocation_tokens": [5], "task_type": "CAUSAL_LM"}, False)],
)
def test_only_plain_lora_gets_them(checkpoint, boards, tmp_path, settings, is_on):
    import peft

    base = checkpoint("molmo2")
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, **settings)
    peft.get_peft_model(load(base)._engine.model, config).save_pretrained(tmp_path)
    model = load(base, peft=str(tmp_path))
    assert bool(model._engine.caches) == is_on
    if is_on:
        checked(model, first := request(boards[0], RULES))
        work, length = checked(model, after(first, "Again."))
        assert (work.pixels, work.tokens < length - 96) == (0, True)


def test_quantised_weights_get_them(checkpoint, boards):
    model, first = load(checkpoint("llava"), load_in_4bit=True), request(boards[0], RULES)
    checked(model, first)
    work, length = checked(model, after(first, "Again."))
    assert (work.pixels, work.tokens <= length - 96) == (0, True)


LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 150, "factor": 2.0}
LONG_ROPE |= {"short_factor": [1.0] * 8, "long_factor": [2.0] * 8}


@pytest.mark.parametrize(
    ("family", "change"),
    [
        ("llava", {"model_type": "mistral"}),
        ("llava", {"rope_parameters": LONG_ROPE}),
        ("internvl", {"use_sliding_window": True, "sliding_window": 40, "layer_types": ["sliding_attention"] * 2}),
    ],
)
def test_an_untested_kind_of_language_model_reads_every_prompt_whole(checkpoint, boards, tmp_path, family, change):
    copy = shutil.copytree(checkpoint(family), tmp_path / "copy")
    edit_json(copy / "config.json", lambda config: config["text_config"].update(change))
    model, first = load(copy), request(boards[0], RULES)
    checked(model, first)
    work, length = checked(model, after(first, RULES))
    assert work.tokens == length


@pytest.mark.parametrize("habit", [{"prefill_chunk_size": 50}, {"prompt_lookup_num_tokens": 3}, {"use_cache": False}])
def test_a_checkpoints_own_way_of_decoding_changes_nothing(checkpoint, tiny_model, boards, tmp_path, habit):
    copy = shutil.copytree(checkpoint("internvl"), tmp_path / "copy")
    edit_json(copy / "generation_config.json", lambda config: config.update(habit))
    model, first = load(copy), request(boards[0], RULES)
    assert ask(model, first) == ask(plain(model), first) == ask(plain(tiny_model("internvl")), first)
    work, length = checked(model, after(first, "Again."))
    assert work.tokens <= length - 96


def test_a_model_that_takes_no_ready_features_gets_its_pixels(checkpoint, tiny_model, monkeypatch):
    monkeypatch.setattr(type(tiny_model("llava")._engine.model), "forward", lambda self, pixel_values, **rest: None)
    assert load(checkpoint("llava"))._engine.caches is None


def test_every_family_that_gets_them_is_tested_here():
    from importlib.resources import files

    import yaml

    families = yaml.safe_load(files("harness.models.hf").joinpath("families.yaml").read_bytes())
    assert {name for name, fields in families.items() if "caching" in fields} == set(FAMILIES)
