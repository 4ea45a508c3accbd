"""Rows that real annotation files hold: one option, repeated or empty options, and lines after the options."""

import pytest

from harness import simple_evaluate
from harness.api import UsageError
from harness.config.options import split_question, target_options
from tests.support import Scripted, text_of, write_task

IN_QUESTION = {"doc_to_text": "question", "doc_to_choice": "question", "choices": {"lettered": True}}


def score(folder, model, rows, **keys):
    return simple_evaluate(model, tasks=[write_task(folder, rows, **keys)], output_path=None)["summary"]["quiz"]


def row(options, answer):
    return {"question": "Which?", "options": options, "answer": answer}


@pytest.mark.parametrize("target", ["two", "C", 1])
def test_either_copy_of_the_right_option_is_accepted(tmp_path, target):
    rows, keys = (
        [row(["five", "two", "two", "nine"], target)],
        {"choices": {"target": "index"} if target == 1 else None},
    )
    found = [score(tmp_path, Scripted(letter), rows, **keys) for letter in [*"ABCD", "two"]]
    assert ([summary["score"] for summary in found], found[0]["chance"]) == ([0, 1, 1, 0, 1], 0.5)


@pytest.mark.parametrize("options", [["<image>", "<image>"], ["", ""]])
def test_options_that_are_shown_as_pictures_are_not_copies(options):
    assert target_options("B", options, None) == [1]


def test_each_kind_of_odd_row_gets_one_warning_in_a_run(tmp_path, caplog):
    odd = {
        "only one option": row(["x1"], "x1"),
        "A wrong option is there twice": row(["x1", "y1", "y1"], "x1"),
        "The right option is there twice": row(["x1", "y1", "y1"], "y1"),
        "An option is empty": row(["x1", "", "y1"], "y1"),
        "The right option is empty": row(["x1", "", "y1"], ""),
        "so it is read as 'Lifting the box'": row(["Dropping the box", "Lifting the box"], "Lifting a heavy box"),
    }
    summary = score(tmp_path, "oracle", [row(["x1", "y1"], "y1"), *[*odd.values()] * 3], choices={"target": "text"})
    assert (summary["n"], summary["score"]) == (19, 1)
    assert len(caplog.messages) == len(odd)
    for kind, message in zip(odd, caplog.messages, strict=True):
        assert kind in message
        assert "and 2 more, at quiz.jsonl:" in message


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("dark red", ["red", "blue"]),
        ("not turning left", ["turning left", "sitting down"]),
        ("turning left then right", ["turning left", "sitting down"]),
        ("the dog chases the cat", ["the cat chases the dog", "they sleep"]),
        ("almost falling down", ["falling down", "sitting still"]),
        ("fewer than five people", ["five people", "nobody there"]),
        ("moving from left", ["moving left", "standing still"]),
        ("jumping up twice", ["jumping up", "standing still"]),
        ("big red ball", ["big ball", "red ball"]),
    ],
)
def test_a_target_that_says_something_else_is_still_an_error(target, options):
    with pytest.raises(ValueError, match="The target"):
        target_options(target, options, "text")


@pytest.mark.parametrize(("target", "way"), [(None, "text"), ("", "letter")])
def test_a_missing_target_is_not_the_empty_option(tmp_path, target, way):
    with pytest.raises(UsageError, match="The target is empty"):
        score(tmp_path, "oracle", [row(["x", ""], target)], choices={"target": way})


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Next?\nOptions:\n(A) It stops", ("Next?\nOptions:", ("It stops",), "")),
        ("Next?\r\nOption A: It stops\r\nBe brief.", ("Next?", ("It stops",), "Be brief.")),
        ("Why?\n(A) x\n(B) y\n\nPick (A) or (B).\nBest: (", ("Why?", ("x", "y"), "Pick (A) or (B).\nBest: (")),
        ("Why?\n(A) x\n(B) \nBe brief.", ("Why?", ("x", ""), "Be brief.")),
        ("Why?\nA.\nx\nB.\ny\nBe brief.", ("Why?", ("x", "y"), "Be brief.")),
    ],
)
def test_the_parts_of_a_question(text, parts):
    assert split_question(text) == parts


@pytest.mark.parametrize(
    "text", ["Why?\nA. x\n(B) y", "Why?\n(A) x\n(C) y", "Why?\nA. x\nB y", "Q: Why?\nA:", "Is (A) up?"]
)
def test_badly_written_options_are_not_taken_for_one(text):
    with pytest.raises(ValueError, match="Expected options"):
        split_question(text)


def test_one_option_in_the_question_counts_from_0(tmp_path):
    rows = [{"question": "Next?\n(A) x", "answer": 0}, {"question": "Next?\n(A) x\n(B) y", "answer": 1}]
    assert score(tmp_path, Scripted("A"), rows, **IN_QUESTION)["score"] == 0.5


def test_a_template_can_keep_the_lines_after_the_options(tmp_path):
    rows, model = [{"question": "Watch.\nA. x\nB. y\nWhich fits?", "answer": "A"}], Scripted()
    keys = {"doc_to_text": "{{ stem }}\n{{ choices | lettered }}\n{{ after_options }}"}
    score(tmp_path, model, rows, **IN_QUESTION | keys | {"choices": {"lettered": True, "rotate": True}})
    assert text_of(model.requests[1]) == "Watch.\n(A) y\n(B) x\nWhich fits?"
