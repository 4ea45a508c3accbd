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
    page.get_by_role("button", name="Next").click()
    warnings = page.locator("table .badge")
    warnings.wait_for()
    assert run.end() == 0
    results, (line,) = saved_run(workdir / "results")
    assert warnings.all_inner_texts() == results["summary"]["vs_coin_dilemma_decision"]["marks"]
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


@pytest.mark.browser
def test_poker_is_played_in_a_players_words(play, open_page):
    run = play(*ONE_HAND, *AGAINST_BOB, links=2)
    page = open_page(run.seat.link)
    page.get_by_role("button", name="Check").click()
    run.seats["bob"].move(1)
    page.get_by_role("button", name="Call").wait_for()
    brief = page.locator(".brief")
    assert all(words in brief.inner_text() for words in ("You are player 0.", "you checked, then the other player bet"))
    assert brief.bounding_box()["y"] < 300
    page.get_by_role("button", name="Fold").click()
    page.get_by_text("You lost").wait_for()
    assert run.seats["bob"].until("scores")["scored_player"] == "ada"


@pytest.mark.browser
def test_every_action_of_hanabi_has_a_key_of_its_own(play, workdir, open_page):
    run = play("--tasks", "vs_hanabi_decision", "--limit", 1, "--set", "environment.seats=[model, careful]")
    page = open_page(run.seat.link)
    hint = page.locator("[data-choice*=color]").first
    assert hint.inner_text().split()[0] in ("Red", "Yellow", "Green", "White", "Blue")  # R is another action's key.
    expected = [hint.get_attribute("data-choice"), "(Discard 2)", "(Play 0)"]
    for number, key in enumerate([hint.get_attribute("data-key"), "e", "0"]):
        page.get_by_text(f"This is turn {2 * number + 1}.").wait_for()
        keys = page.eval_on_selector_all("[data-choice]", "buttons => buttons.map((button) => button.dataset.key)")
        assert (all(keys), len(set(keys))) == (True, len(run.seat.turn()["choices"]))
        with page.expect_response("**/move"):
            page.keyboard.press(key)
    assert played(workdir) == expected


@pytest.mark.browser
def test_exact_kuhn_poker_asks_for_no_json(play, workdir, open_page):
    run = play("--tasks", "vs_kuhn_poker_exact,vs_kuhn_poker_exact_mixed", "--limit", 1)
    page = open_page(run.seat.link)
    page.locator("[data-choice='<BET>']").wait_for()
    assert "JSON" not in page.inner_text("#turn")
    assert [run.seat.move(1) for _ in range(12)] == [200] * 12
    page.get_by_label("How often do you").fill("25")
    assert "JSON" not in page.inner_text("#turn")
    with page.expect_response("**/move"):
        page.keyboard.press("Enter")
    moves = ["101%", "often", '{"bet_probability": 0.25}', *["1/4"] * 10]
    assert ([run.seat.move(move) for move in moves], run.end()) == ([400] * 2 + [200] * 11, 0)
    assert [set(line["details"]["strategy"].values()) for line in saved_run(workdir / "results")[1]] == [{1}, {0.25}]
