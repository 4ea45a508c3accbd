from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from harness.api.messages import Message, Text, before_stop, open_image, opens_thinking


def test_a_message_takes_one_part_or_several():
    ways = ["Hi", ["Hi"], Text("Hi"), (Text("Hi"),), iter(["Hi"]), {1: "Hi"}.values()]
    assert {Message("user", parts) for parts in ways} == {Message(role="user", parts=(Text("Hi"),))}


@settings(max_examples=20)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2).map(lambda shape: (*shape, 3))))
def test_equal_pixels_make_the_same_part_however_they_are_given(pixels):
    (part,) = Message("user", pixels).parts
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    (tagged := PIL.Image.fromarray(pixels)).info["icc_profile"] = b"other"
    assert set(Message("user", [np.asfortranarray(pixels), opaque, PIL.Image.fromarray(pixels), tagged]).parts) == {
        part
    }
    assert (np.array_equal(part.load(), pixels), open_image(part.path)) == (True, part)


def test_a_picture_is_taken_as_it_is_shown_at_that_moment():
    grey = np.full((2, 3), 7, np.uint8)
    parts = Message("user", [grey, grey[..., None], grey.T, PIL.Image.new("RGBA", (3, 2))]).parts
    grey[:] = 0
    assert [part.load().getpixel((0, 0)) for part in parts] == [(7, 7, 7)] * 3 + [(255, 255, 255)]
    assert [part.load().size for part in parts] == [(3, 2), (3, 2), (2, 3), (3, 2)]


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (np.zeros((8, 8, 3)), "of uint8, not float64"),
        (np.zeros((3, 8, 8), np.uint8), r"not \(3, 8, 8\)"),
        (np.zeros((2, 8, 8, 3), np.uint8), "must have the shape"),
        (np.zeros((0, 8), np.uint8), "needs 1 to"),
        (PIL.Image.new("F", (8, 8)), "has no fixed range"),
        (Path("a.png"), "Open a file with PIL.Image.open"),
        ({"type": "text", "text": "Hi"}, "not dict"),
        ({"Hi", "Ho"}, "not set"),
        (None, "not NoneType"),
    ],
)
def test_anything_else_is_refused(part, message):
    for parts in (part, ["Hi", part]):
        with pytest.raises((TypeError, ValueError), match=message):
            Message("user", parts)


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
