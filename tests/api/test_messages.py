import pytest

from harness.api.messages import before_stop, opens_thinking


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("A\nQ: next", "A"),
        ("A", None),
        ("<think>one\ntwo", None),
        ("A\nor B</think>\n\nA\nQ: next", "A\nor B</think>\n\nA"),
        ("hm</think>\n\n", None),
    ],
)
def test_stop_strings_apply_to_the_answer_alone(text, cut):
    assert before_stop(text, ["\n"]) == cut


def test_a_template_may_open_the_thinking():
    assert [opens_thinking(end) for end in ("assistant\n<think>\n", "<think></think>", "assistant:")] == [
        "<think>",
        "",
        "",
    ]
