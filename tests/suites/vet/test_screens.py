"""The shell game. The only video that is rendered is the first of vet_cup, which other tests need too."""

import json
import zipfile
from functools import cache
from threading import Event

import pytest

from harness.suites.vet.free_play import Rendering, RoundSettings
from harness.suites.vet.generation import generate_plans
from harness.suites.vet.motion import slot_positions
from harness.suites.vet.overlay import hidden, table
from harness.suites.vet.source import ShellGameSource
from tests.support import saved_run, write_video
from tests.web.patience import PATIENCE
from tests.web.play.support import words_in

ONE_VIDEO = ("--tasks", "vet_cup", "--limit", 1, "--video_args", "max_frames=3")
ROUND = {"game": "cup", "objects": 3, "swaps": 0, "speed": 1}
HURRY = "() => { const now = performance.now.bind(performance); performance.now = () => 100 * now() }"


@pytest.mark.parametrize(("game", "objects"), [("cup", 2), ("cup", 7), ("card", 5)])
def test_outlines_hold_their_objects_and_the_reveal_is_at_the_answer(game, objects):
    plan = next(generate_plans(game, objects, swaps=4, seed=0))
    for outline, centre in zip(table(plan)["outlines"], slot_positions(plan) * plan.resolution / 1000, strict=True):
        assert all(min(axis) < at < max(axis) for axis, at in zip(zip(*outline, strict=True), centre, strict=True))
    assert [thing["slot"] for thing in hidden(plan) if thing.get("face", "Q♥") == "Q♥"] == [plan.answer]


@pytest.mark.slow
@pytest.mark.blender
def test_a_video_is_seen_through_once_and_the_answer_comes_after_the_move(play, workdir):
    run = play(*ONE_VIDEO)
    assert run.seat.watch(to_the_end=False)
    assert run.seat.watch()
    run.seat.stop()
    run.end()
    sent = words_in(run.seat.heard)
    assert not any(secret in sent for secret in ("hidden", "accepted", "ground_truth", "swaps", "start", ".mp4"))

    run = play(*ONE_VIDEO)
    assert run.seat.watch() is None
    run.seat.move(0)
    ending = run.seat.until("ending")["ending"]
    run.end()
    (line,) = saved_run(workdir / "results")[1]
    assert [ball["slot"] + 1 for ball in ending["hidden"]] == [line["doc"]["ground_truth"]["cup"]]
    assert line["requests"][0]["reply"]["details"] == {"viewings": [2]}


@pytest.mark.slow
@pytest.mark.blender
def test_neither_a_control_nor_a_video_that_comes_again_is_revealed(play):
    run = play("--tasks", "vet_cup_last_frame,vet_cup,vet_cup_no_video", *ONE_VIDEO[2:])
    run.seat.move(0)
    assert run.seat.until("turn")["ending"] is None
    run.seat.watch()
    run.seat.move(0)
    assert run.seat.until("turn")["ending"]["kind"] == "untold"
    assert "data:image" not in json.dumps(run.seat.turn())
    run.seat.move(0)
    assert run.seat.until("ending")["ending"]["task"] == "vet_cup"


@pytest.mark.slow
@pytest.mark.blender
def test_options_in_another_order_are_not_laid_on_the_cups(play):
    run = play(*ONE_VIDEO, "--set", "doc_to_choice=[Right, Middle, Left]")
    run.seat.watch()
    assert (run.seat.turn()["table"], run.seat.move(0)) == (None, 200)
    assert run.seat.until("ending")["ending"]["are_slots"] is False


@pytest.mark.slow
@pytest.mark.blender
@pytest.mark.browser
def test_start_watch_click_and_see_the_reveal(play, workdir, open_page):
    run = play(*ONE_VIDEO)
    page = open_page(run.seat.link)
    assert page.get_by_role("button", name="Middle").is_disabled()
    page.evaluate(HURRY)
    page.get_by_role("button", name="Start").click()
    with page.expect_response("**/end"):
        page.locator("polygon.place").first.wait_for()
    page.reload()
    page.locator("polygon.place").nth(2).wait_for()
    assert page.locator(".stage ~ .row button, .curtain").count() == 0
    page.locator("polygon.place").nth(2).click()
    verdict = page.inner_text(".verdict")
    assert page.locator(".mark:has(text)").count() == 1
    page.goto("about:blank")
    run.end()
    (line,) = saved_run(workdir / "results")[1]
    assert (line["filtered_resps"], verdict == "Correct") == (["C"], line["exact_match"] == 1)


@pytest.mark.browser
def test_a_solved_example_is_neither_clicked_nor_revealed(play, workdir, open_page, monkeypatch):
    asked = ShellGameSource(workdir, "cup").doc(0)
    whole = write_video(workdir / "asked.mp4", frames=asked["total_frames"], fps=asked["fps"])
    example = write_video(workdir / "example.mp4", frames=2)
    monkeypatch.setattr(ShellGameSource, "locate", lambda _, doc, __: whole if doc == asked else example)
    monkeypatch.setattr(ShellGameSource, "check_renderer", lambda *_: None)
    page = open_page(play(*ONE_VIDEO, "--num_fewshot", 1).seat.link)
    page.evaluate(HURRY)
    for stage in ("0", "1"):
        page.locator(f".stage >> nth={stage}").get_by_role("button", name="Start").click()
    page.locator("fieldset.stack:enabled").wait_for()
    assert [stage.locator(".place").count() for stage in page.locator(".stage").all()] == [0, 3]
    last_frame = page.get_by_alt_text("The last frame").last.get_attribute("src")
    page.keyboard.press("a")
    assert page.get_by_alt_text("The reveal").get_attribute("src") == last_frame


@pytest.fixture
def blank_videos(workdir, monkeypatch):
    """Shell games with no rendering."""

    @cache
    def video(frames):
        return write_video(workdir / f"{frames}.mp4", frames=frames, fps=30)

    monkeypatch.setattr(ShellGameSource, "locate", lambda _, doc, __: video(doc["total_frames"]))
    monkeypatch.setattr(ShellGameSource, "check_renderer", lambda *_: None)


def play_videos(seat, count):
    for _ in range(count):
        seat.watch()
        assert seat.move(0) == 200


@pytest.mark.slow
@pytest.mark.browser
def test_no_answer_is_shown_before_the_last_shell_game_of_the_run(play, workdir, open_page, blank_videos):
    """Two answers of a task would tell its third, and vet_cup has the answers of vet_hard_middle."""
    flags = ("--tasks", "vet_cup,vet_hard_middle", "--limit", 3, "--video_args", "max_frames=2")
    run = play(*flags)
    play_videos(run.seat, 2)
    run.seat.turn()
    run.seat.stop()
    assert (run.end(), "accepted" in words_in(run.seat.heard)) == (1, False)

    run = play(*flags)
    play_videos(run.seat, 3)
    page = open_page(run.seat.link)
    page.get_by_text("Its answer comes later").wait_for()
    run.seat.watch()
    assert "accepted" not in words_in(run.seat.heard)
    run.seat.move(0)
    verdicts = []
    for number, task in enumerate(["vet_cup"] * 3 + ["vet_hard_middle"] * 3, start=1):
        page.get_by_text(f"Answer {number} of 6: {task}").wait_for()
        verdicts.append(page.inner_text(".verdict"))
        page.keyboard.press("Enter")
    page.get_by_text("All done").wait_for()
    assert run.end() == 0
    assert verdicts.count("Correct") == sum(line["exact_match"] for line in saved_run(workdir / "results")[1]) == 2


def test_a_round_keeps_its_settings_and_never_gets_the_seed_of_a_scored_set(workdir):
    settings = Rendering(RoundSettings(**ROUND), workdir)._set.settings
    assert (settings["swaps"], settings["seed"] >= 2**20) == (0, True)


@pytest.mark.slow
@pytest.mark.blender
@pytest.mark.browser
def test_free_play_is_unscored_and_exports_a_bounded_batch(play, workdir, open_page, monkeypatch):
    monkeypatch.setattr("harness.suites.vet.free_play._SEEDS", [0])
    run = play("--tasks", "vet_cup_no_video", "--limit", 1)
    for change in ({"batch": 51}, {"batch": 0}, {"objects": 8}, {"swaps": 21}, {"speed": 0}):
        assert run.seat.call("free", ROUND | change)[0] == 400
    assert run.seat.call("free", ROUND | {"game": "dice"})[0] == 422
    page = open_page(f"{run.seat.link}#free")
    page.get_by_label("Swaps").fill("0")
    page.route("**/free", lambda route: route.fulfill(json={"error": route.request.post_data}), times=1)
    page.get_by_role("button", name="New round").click()
    assert json.loads(page.locator("#problem:visible").inner_text()) == ROUND

    page.get_by_label("Swaps").fill("5")
    page.get_by_role("button", name="New round").click()
    page.wait_for_function("() => document.querySelector('video')?.duration")
    page.evaluate("() => { const video = document.querySelector('video'); video.currentTime = video.duration - 0.2 }")
    page.get_by_role("button", name="Start").click()
    page.locator("polygon.place").first.click()
    assert "You chose Left" in page.locator("section:has(.verdict)").inner_text()

    page.get_by_label("Videos, up to 50").fill("1")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export a zip").click()
    with zipfile.ZipFile(download.value.path()) as batch:
        assert set(batch.namelist()) == {"manifest.json", "cup.json", "QA.json", "cup_001.mp4"}
        settings = json.loads(batch.read("manifest.json"))["settings"]
    assert (settings["game"], settings["count"]) == ("cup", 1)
    assert not list(workdir.glob("results/*/journal/*"))


@pytest.mark.slow
@pytest.mark.browser
def test_an_export_outlasts_a_reload_and_cards_are_played_meanwhile(play, open_page, blank_videos, monkeypatch):
    locate, may_finish, made = ShellGameSource.locate, Event(), []

    def slow_cups(source, doc, name):
        if doc["task"] == "cup":
            made.append(name)
            may_finish.wait(PATIENCE)
        return locate(source, doc, name)

    run = play("--tasks", "vet_cup_no_video", "--limit", 1)
    monkeypatch.setattr(ShellGameSource, "locate", slow_cups)
    page = open_page(f"{run.seat.link}#free")
    for count in ("50", "2"):
        page.get_by_label("Videos, up to 50").fill(count)
        page.get_by_role("button", name="Export a zip").click()
        page.get_by_text(f"0 of {count} rendered").wait_for()
        page.reload()
        page.get_by_text(f"0 of {count} rendered").wait_for()

    page.get_by_label("Game").select_option("card")
    page.get_by_role("button", name="New round").click()
    page.get_by_text("Follow the Queen of Hearts.").wait_for()
    page.locator("video").dispatch_event("ended")
    page.get_by_text("Where is the Queen of Hearts now?").wait_for()

    with page.expect_download() as download:
        may_finish.set()
    with zipfile.ZipFile(download.value.path()) as batch:
        assert (download.value.suggested_filename, "cup_002.mp4" in batch.namelist()) == ("vet_cup.zip", True)
    assert set(made) == {"cup_001.mp4", "cup_002.mp4"}
    page.reload()
    page.get_by_text("Download 2 videos").wait_for()


@pytest.mark.slow
@pytest.mark.browser
def test_the_text_control_leaves_off_the_lines_that_its_buttons_replace(play, open_page):
    page = open_page(play("--tasks", "vet_hard_as_text", "--limit", 1).seat.link)
    assert page.inner_text("#turn .prose").endswith("Which cup contains the ball at the end?")
