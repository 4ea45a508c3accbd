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


def test_stop_after_ends_each_row_at_its_own_match_outside_thinking():
    import torch

    from harness.models.hf.decoding import ReplyCollector
    from tests.models.tiny import byte_tokenizer

    tokenizer = byte_tokenizer()
    wanted = ["A: left.", "<think>A: no.</think>A: right."]
    collector = ReplyCollector(tokenizer, (), [], [1, 1], [99, 99], [[], []], r"A: \w+\.")
    rows = torch.tensor([tokenizer.encode(text.ljust(40, "x")) for text in wanted])
    running = sum(~collector(rows[:, :length], None) for length in range(1, 41))
    assert (running + 1).tolist() == [len(text) for text in wanted]
    assert [(reply.text, reply.finish_reason) for reply in collector.replies()] == [(text, "stop") for text in wanted]


@pytest.mark.parametrize(("prompt", "start"), [("assistant:", "<plan>"), ("assistant:<plan>\n", "")])
def test_a_stop_string_does_not_end_thinking_in_added_tags(prompt, start):
    import torch

    from harness.models.hf.decoding import ReplyCollector
    from tests.models.tiny import byte_tokenizer

    tokenizer = byte_tokenizer()
    collector = ReplyCollector(
        tokenizer, (), ["\n"], [1], [99], [tokenizer.encode(prompt)], None, [["<plan>", "</plan>"]]
    )
    for token in tokenizer.encode(f"{start}A?\nNo.</plan>\nB\nQ: next"):
        if collector(torch.tensor([[token]]), None).all():
            break
    assert [reply.text for reply in collector.replies()] == [f"{start}A?\nNo.</plan>\nB"]
