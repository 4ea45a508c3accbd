import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.api import Reply
from harness.scoring.actions import read_action, read_object
from harness.suites.vs.games import nearness

MOVES = ["<STAY>", "<UP>", "<DOWN>"]
SQUARES = ["a2a3", "a2b3", "b2b3"]
CARDS = ["(Play 0)", "(Play 1)", "(Reveal player +1 rank 1)"]


@pytest.mark.parametrize(
    ("legal", "text", "expected"),
    [
        (MOVES, '```json\n{"action": "<UP>"}\n```', "<UP>"),
        (MOVES, '{"action": "up"}', "<UP>"),
        (MOVES, "{'Action': '<DOWN>'}", "<DOWN>"),
        (MOVES, '{\n  "action": <DOWN>\n}', "<DOWN>"),
        (MOVES, 'First {"action": "<UP>"}, but on reflection {"action": "<DOWN>"}', "<DOWN>"),
        (MOVES, '<think>{"action": "<UP>"}</think>stay', "<STAY>"),
        (MOVES, '{"action": "<UP>"}\nThat beats <DOWN>.', "<UP>"),
        (MOVES, 'The form is {"action": "..."}.\nAction: down', "<DOWN>"),
        (MOVES, "Not <UP>.\n**Final action:** <DOWN>", "<DOWN>"),
        (MOVES, "$\\boxed{\\text{UP}}$", "<UP>"),
        (MOVES, "$\\boxed{\\bf{UP}}$", "<UP>"),
        (MOVES, "The ball is high.\nI choose <UP>.", "<UP>"),
        (MOVES, 'Draft: {"action": "<UP>"}\nWait, that misses.\n\n**Final answer:** <DOWN>', "<DOWN>"),
        (MOVES, '{"action": "<UP>"}\nFinal answer: see above', "<UP>"),
        (MOVES, '{"action": "<UP>", "alternatives": [{"action": "<DOWN>"}]}', "<UP>"),
        (MOVES, "- Action: <UP>\n- It misses.\n- Action: <STAY>\n- It misses.\nSo I choose <DOWN>.", "<DOWN>"),
        (MOVES, "Move: <UP> looks tempting.\n$\\boxed{\\texttt{DOWN}}$", "<DOWN>"),
        (MOVES, "Action: <DOWN> (to meet the ball)\nReason: it beats <UP>.", "<DOWN>"),
        (MOVES, "<DOWN>\n\nThis is better than <UP>.", "<DOWN>"),
        (MOVES, "The best move is **<UP>**, to stay level.", "<UP>"),
        (MOVES, '{"action": "<UP>"}\nFinal answer: <DOWN>, since <UP> is not safe.', "<DOWN>"),
        (MOVES, "Since the ball is level, the other will probably <STAY>.", "<STAY>"),
        (MOVES, "<answer>UP</answer>", "<UP>"),
        (MOVES, '{"action": "\\u003cUP\\u003e"}', "<UP>"),
        (MOVES, '{"action": "&lt;UP&gt;"}', "<UP>"),
        (SQUARES, '{"action": "a2b3*"}', "a2b3"),
        (SQUARES, '{"action": "A2-B3"}', "a2b3"),
        (["X(0,1)", "X(1,0)"], '{"action": "X(0, 1)"}', "X(0,1)"),
        (CARDS, '{"action": "Play 1"}', "(Play 1)"),
        (CARDS, '{"action": "reveal player 1 rank 1"}', "(Reveal player +1 rank 1)"),
    ],
)
def test_ordinary_ways_to_give_an_action(legal, text, expected):
    assert read_action(Reply(text), legal) == ("ok", expected)


@pytest.mark.parametrize(
    ("legal", "text", "verdict"),
    [
        (SQUARES, '{"action": "a2"}', "illegal"),
        (SQUARES, '{"action": "a2a3"} No, wait. {"action": "a2a4"}', "illegal"),
        (SQUARES, '{"action": "a2a3 or a2b3"}', "illegal"),
        (SQUARES, '{"action": ""}', "unparsed"),
        (CARDS, '{"action": "(Play -1)"}', "illegal"),
        (CARDS, '{"action": "(Play 10)"}', "illegal"),
        (CARDS, '{"action": 1}', "illegal"),
        (MOVES, "", "unparsed"),
        (MOVES, "I give up", "unparsed"),
        (MOVES, "I shouldn't go <UP>", "unparsed"),
        (MOVES, "<UP>, <DOWN>", "unparsed"),
        (MOVES, "- <STAY>\n- <UP>\n- <DOWN>", "unparsed"),
        (MOVES, "<UP> would be a mistake.", "unparsed"),
        (MOVES, "They will play <UP>, so I go down.", "unparsed"),
        (MOVES, "Action: <UP>\nIt misses.\nAction: <STAY>\nIt misses too, which leaves going down.", "unparsed"),
        (["<PASS>", "<BET>"], "Player 0 chose <BET>, and I fold.", "unparsed"),
    ],
)
def test_nothing_is_guessed(legal, text, verdict):
    assert read_action(Reply(text), legal).verdict == verdict


@given(st.text(), st.sampled_from(MOVES))
def test_the_last_statement_wins_whatever_came_before(text, action):
    assert read_action(Reply(f"{text}\n{json.dumps({'action': action})}"), MOVES) == ("ok", action)


@given(st.lists(st.sampled_from([*MOVES, *'{}":\n ', "action", "Action", "\\boxed"])).map("".join))
def test_an_action_that_is_read_is_legal_and_was_written(text):
    verdict, action = read_action(Reply(text), MOVES)
    assert verdict != "ok" or (action in MOVES and action in text)


@pytest.mark.parametrize(
    "text",
    [
        '{"board": [1, 2]}',
        'With {braces} and one { left open:\n```json\n{"Board": [1, 2], "note": "x"}\n```\nDone {}',
        "{'board': (1, 2),}",
        '{"board": [0]} Rather:\n{"board": [\n 1, // the "top" row\n 2, /* the rest */ ], # done\n"x": null,}',
        '{"board": [0]} Correction: {"board": [1, 2]}',
        '{"answer": {"board": [1, 2]}}',
    ],
)
def test_ordinary_ways_to_give_an_object(text):
    assert read_object(text, ["board"]) == {"board": [1, 2]}


@pytest.mark.parametrize(
    "text",
    ["", "{}", '{"board": NaN}', '{"board": 1e999}', '{"board": ' + "[" * 5000 + "]" * 5000 + "}", "{" * 10**5],
    ids=lambda text: text[:16],
)
def test_what_is_no_object(text):
    assert read_object(text, ["board"]) is None


@given(st.text('/#*,]\\"\n x'))
def test_what_looks_like_a_comment_in_a_string_stays(text):
    assert read_object(json.dumps({"board": text}), ["board"]) == {"board": text}


def test_a_point_may_name_its_axes():
    assert [nearness(given, [3, 40], 10) for given in ({"y": 40, "X": 3}, {"x": 40, "y": 3}, {"x": 3})] == [1, 0, 0]


def test_a_reply_is_never_run(tmp_path):
    assert read_object(f"{{'board': open({str(tmp_path / 'made')!r}, 'w')}}", ["board"]) is None
    assert not list(tmp_path.iterdir())


def test_an_empty_reply_does_not_choose_an_action_without_words():
    read = [read_action(Reply(text), ["<", ">"]) for text in ("", "?", '{"action": "<"}')]
    assert read == [("unparsed", None), ("unparsed", None), ("ok", "<")]
