"""Seats at the two-player games."""

import json

import pytest
from PIL import ImageChops

from harness.api import Reply
from harness.api.registry import MODELS
from harness.renderers.games import draw
from harness.suites.vs.match import new_game
from tests.models.api.providers import Compatible
from tests.models.api.server import KEY, Answer, Server
from tests.run.test_moved_rows import drop_doc_hashes
from tests.support import Scripted, saved_run, write_yaml
from tests.web.play.support import decoded, forgive, parts_of, words_in

pytestmark = pytest.mark.games

KUHN = "vs_kuhn_poker_decision"
AGAINST_BOB = ("--set", "environment.seats=[model, {model: human, model_args: {participant: bob}}]")
ONE_HAND = ("--tasks", KUHN, "--limit", 1)
PASS, BET = 0, 1


def pixels(url):
    return decoded(url).tobytes()


def journal(workdir):
    files = sorted(workdir.glob("results/*/journal/*.jsonl"))
    return [json.loads(line) for path in files for line in path.read_text().splitlines()]


def played(workdir):
    return [json.loads(entry["reply"]["text"])["action"] for entry in journal(workdir)]


@pytest.mark.slow
@pytest.mark.browser
def test_two_browsers_play_a_hand_through_a_reload_a_restart_and_a_double_click(play, workdir, open_page):
    run = play(*ONE_HAND, *AGAINST_BOB, links=2)
    ada, bob = (open_page(run.seats[name].link, profile=number) for number, name in enumerate(("ada", "bob")))
    bob.get_by_text("Waiting for ada").wait_for()
    ada.get_by_role("button", name="Check").dblclick()
    bob.get_by_text("player 0 chose <PASS>").wait_for()
    bob.reload()
    bob.get_by_text("player 0 chose <PASS>").wait_for()
    bob.keyboard.press("2")
    ada.get_by_text("then player 1 chose <BET>").wait_for()

    ada.once("dialog", lambda dialog: dialog.accept())
    ada.get_by_role("button", name="Stop").click()
    for page in (ada, bob):
        page.get_by_text("Stopped").wait_for()
    assert run.end() == 1
    run = play(*ONE_HAND, *AGAINST_BOB, links=2)
    ada.locator("#turn:enabled").get_by_role("button", name="Call").click()
    shown = []
    for page in (ada, bob):
        shown.append(float(page.locator(".verdict").first.inner_text().replace("\u2212", "-")))
        page.keyboard.press("Enter")
        page.get_by_text("All done").wait_for()
        forgive(page, "net::ERR_")
    assert run.end() == 0
    details = saved_run(workdir / "results")[1][0]["details"]
    assert details["moves"] == [["<PASS>", None], [None, "<BET>"], ["<BET>", None]]
    assert shown == details["returns"]


@pytest.mark.browser
def test_a_move_that_comes_too_early_is_sent_again_and_a_double_click_does_not_reach_the_next_turn(
    play, workdir, open_page
):
    run = play("--tasks", "vs_hanabi_decision", "--limit", 1, "--set", "environment.seats=[model, careful]")
    page = open_page(run.seat.link)
    page.route("**/move", lambda route: route.fulfill(status=409), times=1)  # As from a server that is starting.
    page.click("[data-choice='(Play 0)']")
    page.get_by_text("This is turn 3").first.wait_for()
    page.hover("[data-choice='(Play 0)']")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.click("[data-choice='(Play 1)']")
    page.get_by_text("This is turn 5").first.wait_for()
    assert played(workdir) == ["(Play 0)", "(Play 1)"]
    forgive(page, "409")


def test_a_link_gets_its_own_view_and_nothing_of_the_other_card(play, workdir):
    run = play(*ONE_HAND, "--set", "environment.seats=[model, model]", links=2)
    first, second = run.seats["ada, seat 0"], run.seats["ada, seat 1"]
    opening = first.turn()
    assert (second.call("state")[1]["turn"], second.move(BET, opening)) == (None, 409)
    first.move(BET)
    answer = second.turn()
    waiting = first.until("waiting")
    assert waiting["turn"] is None
    second.move(PASS)
    endings = [seat.until("ending")["ending"] for seat in (first, second)]
    assert run.end() == 0

    game = new_game(saved_run(workdir / "results")[1][0]["doc"])
    for seat, turn, action in ((0, opening, "<BET>"), (1, answer, "<PASS>")):
        assert [pixels(part["url"]) for part in parts_of(turn, "image")] == [
            draw("kuhn_poker", game.frames(seat)[-1]).tobytes()
        ]
        game.play({seat: action})
        if seat == 0:
            (seen,) = parts_of(waiting["waiting"]["view"], "image")
            assert pixels(seen["url"]) == draw("kuhn_poker", game.frames(0)[-1]).tobytes()
    for seat, ending in enumerate(endings):
        assert pixels(ending["picture"]) == draw("kuhn_poker", game.frames(seat)[-1]).tobytes()
        assert (ending["own"], ending["other"]) == [(1, -1), (-1, 1)][seat]


def test_all_that_a_seat_is_sent_is_the_same_whatever_the_other_holds(play, workdir):
    """Six deals, in which it holds one of three cards. They come in no telling order."""
    run = play(
        "--tasks",
        KUHN,
        "--limit",
        6,
        "--set",
        "doc_source.both_seats=false",
        "--set",
        "environment.seats=[model, random]",
    )
    asked = []
    for _ in range(6):
        state = run.seat.until("turn")
        turn = state["turn"]
        assert state.keys() == {
            "title",
            "has_free_play",
            "status",
            "ending",
            "task",
            "finished",
            "total",
            "version",
            "turn",
        }
        asked.append(json.dumps({**turn, "id": None}))
        run.seat.move(BET, turn)
    assert run.end() == 0
    assert len(set(asked)) == 3
    order = [entry["doc_id"] for entry in journal(workdir)]
    assert order != sorted(order) == list(range(6))


def test_a_move_against_one_opponent_is_not_replayed_against_another(play):
    run = play(*ONE_HAND)
    assert (run.seat.move(BET), run.end()) == (200, 0)
    assert "No one has acted" in words_in(play(*ONE_HAND, *AGAINST_BOB, links=2).seat.turn())


def test_two_seats_that_move_at_once_are_asked_at_once_and_a_lone_move_survives(play):
    flags = ("--tasks", "vs_coin_dilemma_decision", "--limit", 2, *AGAINST_BOB)
    run = play(*flags, links=2)
    ada, bob = run.seats.values()
    waiting = ada.turn()
    assert bob.move(0) == 200
    ada.stop()
    run.end()
    play(*flags, links=2)
    assert (ada.turn(), bob.call("state")[1]["turn"], ada.move(0)) == (waiting, None, 200)
    assert all("this is step 2" in words_in(seat.turn()) for seat in (ada, bob))


def test_an_experiment_file_seats_two_people(play, workdir):
    game = {"num_episodes": 1, "agents": [{"type": "human_agent:0"}, {"type": "human_agent:1"}]}
    experiment = {"experiment": {"name": "mine"}, "environment": [{"kuhn_poker": game}]}
    run = play("--config", write_yaml(workdir / "exp.yaml", experiment), "--port", 0, command=["play"], links=2)
    assert [run.seats[name].move(BET) for name in ("player_0", "player_1")] == [200, 200]
    assert (run.end(), saved_run(workdir / "results")[0]["model_name"]) == (0, "human@player_0")


def test_an_experiment_file_makes_a_person_the_opponent_of_the_model_under_test(play, workdir):
    agents = [{"type": "human_agent:0"}, {"type": "prompt_agent"}]
    experiment = {"experiment": {"num_episodes": 1}, "environment": "kuhn_poker", "agents": agents}
    run = play("--config", write_yaml(workdir / "exp.yaml", experiment), "--model", "oracle", command=["run"])
    assert len(parts_of(run.seats["player_0"].turn(), "image")) == 1
    run.seat.move(BET)
    ending = run.seat.until("ending")["ending"]
    assert run.end() == 0
    results, (line,) = saved_run(workdir / "results")
    assert (results["model_name"], line["return"]) == ("oracle", ending["other"])


def test_reasoning_is_answered_by_a_button_and_tells_nothing(play, workdir):
    run = play("--tasks", "vs_kuhn_poker_reasoning", "--limit", 1)
    assert (run.seat.move(BET), run.end()) == (200, 0)
    assert saved_run(workdir / "results")[1][0]["filtered_resps"] == ["<BET>"]
    assert "accepted" not in words_in(run.seat.heard)


class Failing(Scripted):
    def __init__(self):
        super().__init__(Reply(error="The key sk-123 was refused."))


def test_a_model_in_the_other_seat_may_fail_and_its_words_stay_off_the_page(play, workdir, monkeypatch):
    monkeypatch.setitem(MODELS.built_in, "failing", f"{__name__}:Failing")
    run = play(*ONE_HAND, "--set", "environment.seats=[model, {model: failing}]")
    run.seat.move(BET)
    assert (run.seat.until("ending")["ending"]["kind"], run.end()) == ("failed", 1)
    assert "sk-123" in saved_run(workdir / "results")[0]["failures"][0]["error"]
    assert "sk-123" not in json.dumps(run.seat.heard)


@pytest.mark.api
def test_a_person_plays_a_model_behind_an_api_and_never_gets_its_thinking(play, workdir, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    provider = Server(Compatible(), [Answer('I hold a secret. {"action": "<BET>"}', thinking="It is a secret.")])
    arguments = {"base_url": f"{provider.url}/v1", "input_price": 2, "output_price": 8}
    seats = ["model", {"model": "gpt-4.1", "model_args": arguments}]
    try:
        run = play(*ONE_HAND, "--max_cost", 1, "--set", f"environment.seats={json.dumps(seats)}")
        run.seat.move(BET)
        assert (abs(run.seat.until("ending")["ending"]["own"]), run.end()) == (2, 0)
    finally:
        provider.stop()
    assert (len(provider.calls), saved_run(workdir / "results")[0]["spent"] > 0) == (1, True)
    assert "secret" not in words_in(run.seat.heard)


def corners_of(game, row, column):
    """Where a piece on that square is drawn, as shares of the picture's width and height."""
    side, mark = {"breakthrough": (8, "b"), "tic_tac_toe": (3, "X")}[game]
    empty = ["." * side] * side
    marked = [*empty[:row], ("." * column + mark).ljust(side, "."), *empty[row + 1 :]]
    without, with_piece = (draw(game, {"board": board}).convert("RGB") for board in (empty, marked))
    left, top, right, bottom = ImageChops.difference(without, with_piece).getbbox()
    return [(left / without.width, top / without.height), (right / without.width, bottom / without.height)]


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.parametrize(
    ("game", "squares", "action"), [("breakthrough", [(1, 6), (2, 7)], "g7h6"), ("tic_tac_toe", [(2, 0)], "X(2,0)")]
)
def test_a_board_is_clicked_where_its_pieces_are_drawn(play, workdir, open_page, game, squares, action):
    run = play("--tasks", f"vs_{game}_decision", "--limit", 1, "--set", "environment.seats=[model, random]")
    page = open_page(run.seat.link, width=390)
    page.wait_for_function("() => document.querySelector('.board img')?.naturalWidth")
    box = page.locator(".board img").bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    with page.expect_response("**/move"):
        for square in squares:
            corners = [
                [box["x"] + x * box["width"], box["y"] + y * box["height"]] for x, y in corners_of(game, *square)
            ]
            under = "corners => new Set(corners.map((at) => document.elementFromPoint(...at).closest('button'))).size"
            assert page.evaluate(under, corners) == 1
            page.mouse.click(*corners[0])
    assert played(workdir) == [action]


@pytest.mark.browser
def test_many_actions_are_grouped_and_fit_a_phone(play, workdir, open_page):
    run = play("--tasks", "vs_hanabi_decision", "--limit", 1, "--set", "environment.seats=[model, random]")
    page = open_page(run.seat.link, width=390)
    with page.expect_response("**/move"):
        page.click(".group:has-text('Play slot') button[title$='3)']")
    assert (page.evaluate("document.documentElement.scrollWidth"), played(workdir)) == (390, ["(Play 3)"])


def test_a_released_journal_resumes_without_drawing_games_to_look_for_its_moves(play, workdir, monkeypatch):
    run = play(*ONE_HAND)
    assert (run.seat.move(BET), run.end()) == (200, 0)
    drop_doc_hashes(workdir)
    monkeypatch.setattr("harness.run.job.exchange_key", lambda _: pytest.fail("A game was drawn in vain."))
    assert play(*ONE_HAND).end() == 0


def test_an_experiment_without_a_person_is_not_played(cli, workdir):
    experiment = {"experiment": {}, "environment": "kuhn_poker", "agents": [{"type": "random_agent"}] * 2}
    assert "No seat has a human player" in cli("play", "--config", write_yaml(workdir / "exp.yaml", experiment)).err
