import pytest

pytestmark = pytest.mark.hf


@pytest.mark.parametrize(("prompt", "start"), [("assistant:", "<think>"), ("assistant:<think>\n", "")])
def test_a_stop_string_does_not_end_thinking(prompt, start):
    import torch

    from harness.models.hf.decoding import ReplyCollector
    from tests.models.tiny import byte_tokenizer

    tokenizer = byte_tokenizer()
    collector = ReplyCollector(tokenizer, (), ["\n"], [1], [99], [tokenizer.encode(prompt)])
    for token in tokenizer.encode(f"{start}A?\nNo.</think>\n\nB\nQ: next"):
        if collector(torch.tensor([[token]]), None).all():
            break
    (reply,) = collector.replies()
    assert (reply.answer, reply.truncated, reply.text.endswith("Q: next")) == ("B", False, False)
