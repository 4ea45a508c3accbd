"""The shell game, on the first scene of vet_cup."""

import json
import zipfile

import pytest

from harness.envs.shell_game.dealing import deal
from harness.envs.shell_game.tracks import slot_positions
from harness.web.play.shell_game import hidden, table
from tests.support import saved_run
from tests.web.play.kit import words_in

ONE_VIDEO = ("--tasks", "vet_cup", "--limit", 1, "--video_args", "max_frames=3")
ORDER = {"game": "cup", "objects": 3, "swaps": 0, "speed": 1}


@pytest.mark.parametrize(("game", "objects"), [("cup", 2), ("cup", 7), ("card", 5)])
def test_outlines_hold_their_objects_and_the_reveal_is_at_the_answer(game, objects):
    plan = next(deal(game, objects, swaps=4, seed=0))
    for outline, centre in zip(table(plan)["outlines"], slot_positions(plan) * plan.resolution / 1000, strict=True):
        assert all(min(axis) < at < max(axis) for axis, at in zip(zip(*outline, strict=True), centre, strict=True))
    assert [thing["slot"] for thing in hidden(plan) if thing.get("face", "Q♥") == "Q♥"] == [plan.answer]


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


@pytest.mark.blender
def test_neither_a_control_nor_a_video_that_comes_again_is_revealed(play):
    run = play("--tasks", "vet_cup_last_frame,vet_cup,vet_cup_no_video", *ONE_VIDEO[2:])
    run.seat.move(0)
    assert run.seat.until("turn")["ending"] is None
    run.seat.watch()
    run.seat.move(0)
    assert run.seat.until("turn")["ending"]["kind"] == "untold"
    assert "data:image" not in json.dumps(run.seat.turn())


@pytest.mark.blender
@pytest.mark.browser
def test_start_watch_click_and_see_the_reveal(play, workdir, open_page):
    run = play(*ONE_VIDEO, "--set", "doc_source.swaps=0")
    run.seat.turn()  # The scene may have to be rendered.
    page = open_page(run.seat.link)
    assert page.get_by_role("button", name="Middle").is_disabled()
    page.get_by_role("button", name="Start").click()
    with page.expect_response("**/end"):
        page.locator("polygon.place").first.wait_for()
    page.reload()
    page.locator("polygon.place").nth(2).wait_for()
    assert page.locator(".stage ~ .row button, .curtain").count() == 0
    page.locator("polygon.place").nth(2).click()
    verdict = page.inner_text(".verdict")
    run.end()
    (line,) = saved_run(workdir / "results")[1]
    assert (line["filtered_resps"], verdict == "Correct") == (["C"], line["exact_match"] == 1)


@pytest.mark.blender
@pytest.mark.browser
def test_free_play_is_unscored_and_exports_a_bounded_batch(play, workdir, open_page):
    run = play("--tasks", "vet_cup_no_video", "--limit", 1)
    for change in ({"batch": 51}, {"batch": 0}, {"objects": 8}, {"swaps": 21}, {"speed": 0}):
        assert run.seat.call("free", ORDER | change)[0] == 400
    page = open_page(f"{run.seat.link}#free")
    page.set_default_timeout(300_000)  # The scene may have to be rendered.
    page.get_by_label("Swaps").fill("0")
    page.get_by_role("button", name="New round").click()
    page.get_by_role("button", name="Start").click()
    page.locator("polygon.place").first.click()
    assert "You chose Left" in page.locator("section:has(.verdict)").inner_text()

    page.get_by_label("Videos, up to 50").fill("2")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export a zip").click()
    with zipfile.ZipFile(download.value.path()) as batch:
        assert set(batch.namelist()) == {"manifest.json", "cup.json", "QA.json", "cup_001.mp4", "cup_002.mp4"}
        settings = json.loads(batch.read("manifest.json"))["settings"]
    assert (settings["swaps"], settings["seed"] >= 2**20) == (0, True)
    assert not list(workdir.glob("results/*/journal/*"))
