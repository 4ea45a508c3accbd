"""What a person does on the page outlasts a network cut, a restart and a reload."""

import pytest

from tests.support import quiz_rows, saved_run, write_task
from tests.web.play.support import forgive

pytestmark = [pytest.mark.slow, pytest.mark.browser]

UNSAVED = "Your last move is not saved yet"


def answers(workdir):
    return [line["filtered_resps"][0] for line in saved_run(workdir / "results")[1]]


def test_a_move_outlasts_a_network_cut_a_reload_and_a_restart(play, workdir, open_page):
    flags = ("--tasks", write_task(workdir, quiz_rows(3)))
    run = play(*flags)
    page = open_page(run.seat.link)

    def move_during_a_cut(choice):
        page.route("**/move", lambda route: route.abort())
        page.click(f"[data-choice={choice}]")
        page.get_by_text(UNSAVED).wait_for()

    move_during_a_cut("blue")
    page.reload()
    page.get_by_text(UNSAVED).wait_for()
    page.unroute("**/move")
    page.get_by_text("Question 1?").wait_for()
    assert page.get_by_text(UNSAVED).count() == 0

    move_during_a_cut("red")
    run.seat.stop()
    assert run.end() == 1
    page.unroute("**/move")
    run = play(*flags)
    page.get_by_text("Question 2?").wait_for()
    page.click("[data-choice=green]")
    page.get_by_text("All done").wait_for()
    assert (run.end(), answers(workdir)) == (0, ["C", "A", "B"])
    forgive(page, "net::ERR_")
    forgive(page, "409")


def test_a_typed_answer_outlasts_a_reload_and_the_end_shows_the_score(play, workdir, open_page):
    rows = [{"question": f"Say {word}.", "word": word} for word in ("one", "two", "six")]
    keys = {"doc_to_choice": None, "doc_to_text": "question", "doc_to_target": "word", "filter_list": None}
    run = play("--tasks", write_task(workdir, rows, **keys))
    page = open_page(run.seat.link)
    page.get_by_label("Your answer").fill("one")
    page.reload()
    for word, typed in (("one", ""), ("two", "two"), ("six", "ten")):
        page.get_by_text(f"Say {word}.").wait_for()
        page.keyboard.type(typed)
        page.keyboard.press("Control+Enter")
    page.get_by_text("Your score").wait_for()
    assert (page.locator("td.number").first.inner_text(), run.end()) == ("0.667", 0)
    assert answers(workdir) == ["one", "two", "ten"]
