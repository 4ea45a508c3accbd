"""The hidden-rule puzzles."""

import pytest

from tests.suites.vre.support import game_of, shipped
from tests.support import saved_run
from tests.web.play.support import parts_of, words_in

SWAPS = 6
"""The id of a puzzle whose actions name two places."""
FIRST = ("--tasks", "vre", "--limit", 1)


def test_points_are_told_and_the_rule_and_the_tests_only_at_the_end(play, workdir):
    doc, run = shipped(1), play(*FIRST)
    best = doc["exploration"]["best_actions"]
    assert [run.seat.move(move) for move in (["nowhere"], best * 2, "STOP", 0)] == [400] * 4
    for _ in range(2):
        assert len(parts_of(run.seat.turn(), "image")) == 1
        run.seat.move(best)
    assert (run.seat.turn()["is_test"], run.seat.move([])) == (True, 400)
    run.seat.move(doc["test"]["best_actions"])
    assert run.seat.turn()["attempts"] == [{"actions": best, "points": game_of(doc, "exploration").play(best)}] * 2
    run.seat.move([])
    last = run.seat.turn()
    sent = words_in(run.seat.heard)
    assert not any(secret in sent for secret in (doc["hidden_rule"], "hidden_values", "best", "worst", "definition"))
    run.seat.move(doc["test"]["best_actions"], last)
    assert run.seat.until("ending")["ending"]["rule"] == doc["hidden_rule"]
    assert run.end() == 0
    (line,) = saved_run(workdir / "results")[1]
    assert (line["mean_score"], line["details"]["stopped"]) == (1, True)


def test_the_rule_is_kept_back_while_a_later_task_has_the_same_puzzle(play):
    doc, run = shipped(1), play("--tasks", "vre,vre_text", "--limit", 1)
    run.seat.move([])
    run.seat.move(doc["test"]["best_actions"])
    turn = run.seat.turn()
    assert (run.seat.until("ending")["ending"]["kind"], parts_of(turn, "image")) == ("untold", [])
    assert doc["hidden_rule"] not in words_in(run.seat.heard)


@pytest.mark.browser
def test_an_attempt_is_built_by_clicks_and_keys_and_outlasts_a_reload(play, open_page):
    doc = shipped(SWAPS)
    first, second, *_ = doc["exploration"]["actions"]
    run = play("--tasks", "vre", "--set", f"doc_source.ids=[{doc['id']}]")
    page = open_page(run.seat.link)
    for place in reversed(first):
        page.click(f"[data-place={place}]")
    page.click(f"[data-choice={first}]")
    page.keyboard.press("Backspace")
    page.keyboard.type(f"?{second.lower()}")
    page.reload()
    page.get_by_text("Try actions to find the rule").wait_for()
    assert page.locator(".slot.filled").all_inner_texts() == [first, second]
    page.keyboard.press("Enter")
    page.get_by_text("Attempt 2 of 10").wait_for()
    shown = [int(text.replace("\u2212", "-")) for text in page.locator(".step b").all_inner_texts()]
    assert shown == game_of(doc, "exploration").play([first, second])
