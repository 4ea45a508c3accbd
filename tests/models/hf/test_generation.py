"""Sampling, stopping, decoding, and running out of memory."""

import pytest

from tests.models.hf.support import ask, load, request, spying

pytestmark = pytest.mark.hf


@pytest.fixture
def saying(tiny_model):
    """A family's model, with its output layer overruled so that it says `text` and ends."""
    hooks = []

    def make(family, text):
        engine = tiny_model(family)._engine
        tokens = iter(engine.encoder.processor.tokenizer.encode(f"{text}<|end|>"))

        def overrule(module, inputs, logits):
            logits[..., next(tokens)] = 1e9

        hooks.append(engine.model.lm_head.register_forward_hook(overrule))
        return tiny_model(family)

    yield make
    for hook in hooks:
        hook.remove()


def with_memory_for(model, tokens):
    """Beyond so many tokens in one pass, the model asks torch's allocator for more than any machine has."""
    import torch

    def allocate(module, inputs):
        torch.empty(2**60 if inputs[0].numel() > tokens else 0, dtype=torch.uint8)

    model._engine.model.get_input_embeddings().register_forward_pre_hook(allocate)
    return model


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("molmo2", '<tracks coords="0.0 1 772 524;0.5 1 016 517">the cup , it \'s</tracks> Answer: left .'),
        ("glm46v", "<think>Maybe A.</think><|begin_of_box|>B<|end_of_box|>"),
    ],
)
def test_markup_survives_decoding(saying, family, text):
    (reply,) = ask(saying(family, text), request("Hi", max_gen_toks=200))
    assert (reply.text, reply.finish_reason) == (text, "stop")


@pytest.mark.parametrize(
    ("settings", "text", "finish_reason", "tokens"),
    [
        ({"max_gen_toks": 5}, "Once", "length", 5),
        ({"max_gen_toks": None}, "Once upon a time", "stop", 17),
        ({"max_gen_toks": 99, "until": ["never said", "n a t"]}, "Once upo", "stop", 13),
        ({"max_gen_toks": 99, "stop_after": r"u\w+n"}, "Once upon", "stop", 9),
        ({"max_gen_toks": 9, "stop_after": r"u\w+n"}, "Once upon", "stop", 9),
        ({"max_gen_toks": 8, "stop_after": r"u\w+n"}, "Once upo", "length", 8),
        ({"max_gen_toks": 99, "stop_after": "time", "until": [" a"]}, "Once upon", "stop", 11),
    ],
)
def test_the_token_cap_and_stop_strings(saying, settings, text, finish_reason, tokens):
    (reply,) = ask(saying("llava", "Once upon a time"), request("Hi", **settings))
    assert (reply.text, reply.finish_reason, reply.usage.output_tokens) == (text, finish_reason, tokens)


def test_sampling_and_penalties_depend_on_the_seed_and_not_on_the_batch(tiny_model):
    settings = {"do_sample": True, "temperature": 2, "top_k": 50, "top_p": 0.99, "repetition_penalty": 1.5}
    requests = [request(text, seed=seed, **settings) for seed, text in enumerate(["Hi", "Hi", "A longer prompt"])]
    alone = [ask(tiny_model("qwen3_vl"), one)[0] for one in requests]
    assert ask(tiny_model("qwen3_vl"), *requests) == alone
    assert alone[0].text != alone[1].text


def test_control_tokens_in_text_stay_text(tiny_model, picture):
    (plain,) = ask(tiny_model("llava"), request(picture("red"), "[image] [.end.]"))
    (marked,) = ask(tiny_model("llava"), request(picture("red"), "<image> <|end|>"))
    assert (marked.error, marked.usage.input_tokens) == (None, plain.usage.input_tokens)


def test_out_of_memory_halves_the_batch_for_good(checkpoint, tiny_model, caplog):
    model = with_memory_for(load(checkpoint("llava"), cache_gb=0), tokens=60)
    requests = [request(f"Count {number}") for number in range(8)]  # 24 tokens each.
    expected = ask(tiny_model("llava"), *requests)
    with spying(model) as calls:
        assert ask(model, *requests) == ask(model, *requests) == expected
    assert [len(call["input_ids"]) for call in calls] == [2] * 8
    assert [record.args for record in caplog.records if "out of memory" in record.message] == [(8, 4), (4, 2)]


@pytest.mark.slow
def test_a_request_that_does_not_fit_in_memory_fails_alone(checkpoint):
    model = with_memory_for(load(checkpoint("llava")), tokens=60)
    before, large, after = ask(model, request("a"), request("b" * 60), request("c"))
    assert (before.error, after.error) == (None, None)
    assert large.error.startswith("This request alone ran out of memory. Send fewer frames")
    assert not large.refused


@pytest.mark.slow
def test_an_overflow_fails_its_own_request_and_is_no_reply(checkpoint, picture):
    """The tiny Molmo2's features of a picture are too large for float16."""
    with_picture, text = ask(load(checkpoint("molmo2"), dtype="float16"), request(picture("red"), "a"), request("a"))
    assert (with_picture.error.startswith("The model's logits are NaN"), with_picture.refused) == (True, False)
    assert text.error is None
