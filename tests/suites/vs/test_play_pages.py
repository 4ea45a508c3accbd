"""The games as a player meets them in the browser: input, waiting, and wording."""

from threading import Event

import pytest

from harness.api.registry import MODELS
from harness.suites.vs.games.atari_pong import STAY, TOP, AtariPong, run
from tests.suites.vs.test_screens import AGAINST_BOB, ONE_HAND, played
from tests.support import Scripted, saved_run
from tests.web.patience import PATIENCE
from tests.web.play.support import forgive, parts_of, words_in

pytestmark = [pytest.mark.games, pytest.mark.slow]


@pytest.mark.browser
def test_every_quick_click_and_key_is_a_move_and_a_held_key_repeats(play, workdir, open_page):
    page = open_page(play("--tasks", "vs_atari_pong_decision", "--limit", 1).seat.link)

    def reach(step):
        page.locator("#turn:not(.made)").get_by_text(f"Steps played so far: {step}.").first.wait_for()

    page.hover("[data-choice='<UP>']")
    for count in range(1, 7):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
    page.keyboard.press("Space")
    page.mouse.down()  # The next turns replace the button meanwhile.
    reach(7)
    page.mouse.up()
    for step in (8, 9):
        reach(step)
        page.keyboard.down("ArrowDown")  # The second time, it is a repeat.
    reach(10)
    page.keyboard.up("ArrowDown")
    assert played(workdir) == [*["<UP>"] * 6, "<STAY>", "<UP>", "<DOWN>", "<DOWN>"]


def test_the_last_picture_of_pong_shows_the_last_point():
    def score_in(frame):
        return [box for box in frame["boxes"] if box[3] < TOP - 10]

    was_late = []
    for seed in range(4):
        game = AtariPong(seed, winning_score=1)
        while game.acting():
            game.play({0: STAY})
        settled = score_in(run(game._state, [0] * 10).screen)
        assert score_in(game.final_frame(0)) == settled
        was_late.append(score_in(game.frames(0)[-1]) != settled)
    assert any(was_late)


@pytest.mark.browser
def test_a_waiting_player_sees_who_is_awaited_and_the_board_as_it_is(play, open_page):
    run = play("--tasks", "vs_tic_tac_toe_decision", "--limit", 1, *AGAINST_BOB, links=2)
    page = open_page(run.seat.link)
    page.click("[data-choice='X(1,1)']")
    page.get_by_text("Waiting for bob. Their link has not been opened yet.").wait_for()
    assert (page.inner_text("#partner"), run.seat.call("partner", {})[0]) == ("", 400)
    (board,) = parts_of(run.seats["bob"].turn(), "image")
    for _ in range(2):
        page.get_by_text("Waiting for bob", exact=True).wait_for()
        assert page.get_attribute(".stage img", "src") == board["url"]
        page.reload()


@pytest.mark.browser
def test_a_player_alone_gets_a_built_in_partner_and_the_results_say_so(play, workdir, open_page):
    run = play("--tasks", "vs_coin_dilemma_decision", "--limit", 1, "--set", "doc_source.rules.max_steps=2", links=2)
    page = open_page(run.seat.link)
    page.click("[data-choice='<UP>']")
    page.get_by_text("Waiting for ada, seat 1").wait_for()
    page.get_by_role("button", name="Play with the built-in partner").click()
    page.locator("#who").get_by_text("ada", exact=True).wait_for()
    page.locator("#turn:not(.made)").wait_for()
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    page.locator(".ending").wait_for()
    assert run.end() == 0
    results, (line,) = saved_run(workdir / "results")
    assert results["config"]["set"]["environment.seats"] == line["details"]["players"] == ["model", "oracle"]
    assert [move[0] for move in line["details"]["moves"]] == ["<LEFT>"] * 2
    forgive(page, "net::ERR_")


def test_a_partner_who_has_arrived_is_not_replaced(play):
    run = play("--tasks", "vs_coin_dilemma_decision", "--limit", 1, links=2)
    first, second = run.seats.values()
    first.move(0)
    assert first.until("waiting")["waiting"]["partner"]["flag"] == "--set 'environment.seats=[model, oracle]'"
    second.turn()
    assert (first.until("waiting")["waiting"]["partner"], first.call("partner", {})[0]) == (None, 400)


class Thinking(Scripted):
    may_answer = Event()

    def __init__(self):
        super().__init__('{"action": "<BET>"}')

    def generate(self, requests):
        self.may_answer.wait(PATIENCE)
        return super().generate(requests)


def test_while_a_model_thinks_a_text_player_gets_the_position_as_text(play, monkeypatch):
    monkeypatch.setitem(MODELS.built_in, "thinking", f"{__name__}:Thinking")
    seats = "environment.seats=[{model: thinking}, model]"
    run = play(*ONE_HAND, "--set", seats, "--set", "environment.observation=text")
    waiting = run.seat.until("waiting")["waiting"]
    Thinking.may_answer.set()
    assert (waiting["awaited"], parts_of(waiting["view"], "image")) == (["the model"], [])
    assert "Player 0's card is face down" in words_in(waiting["view"])
