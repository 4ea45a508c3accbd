"""The games as a player meets them in the browser: input, waiting, and wording."""

import pytest

from harness.suites.vs.games.atari_pong import STAY, TOP, AtariPong, run
from tests.suites.vs.test_screens import played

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
