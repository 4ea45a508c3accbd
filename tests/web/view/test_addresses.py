"""An address shows what it names, or says why it can't."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import simple_evaluate
from harness.api import Reply
from harness.utils.hashing import digest
from tests.support import write_task
from tests.web.view.support import named, number_of, right, samples_address, viewing, visit

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = [pytest.mark.slow, pytest.mark.browser]

WAITING_RUN = """
import sys
from harness import simple_evaluate
from tests.web.view.support import named, number_of, right

def reply(request):
    if number_of(request) in (1, 3):
        input()
    return right(request)

simple_evaluate(named("Live", reply), tasks=[sys.argv[1]], output_path=sys.argv[2])
"""


def test_a_killed_run_is_said_to_have_stopped_and_the_resumed_one_follows(workdir, open_page):
    def looking(request):
        expect(page.locator("main")).to_contain_text("The run of Live stopped. This one resumed it.")
        expect(page.locator(".summary")).to_contain_text("running: 3 of 4")
        return right(request)

    task, root = write_task(workdir), Path(__file__).parents[3]
    command = [sys.executable, "-c", WAITING_RUN, task, workdir / "results"]
    with viewing(workdir) as viewer, subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, cwd=root) as run:
        try:
            page = open_page(f"{viewer.url}/#samples")
            expect(page.locator(".summary")).to_contain_text("running: 1 of 4")
            run.stdin.write(b"\n")
            expect(page.locator(".summary")).to_contain_text("running: 3 of 4")
        finally:
            run.kill()
        expect(page.locator("main")).to_have_text(
            re.compile("^The run of Live has stopped. It was last seen at 3 of 4")
        )
        simple_evaluate(named("Live", looking), tasks=[task])
        expect(page.locator(".list .id")).to_have_count(4)
        expect(page.locator(".summary")).not_to_contain_text("running")
        assert f"run={viewer.run_id('Live')}" in page.url
        page.goto("about:blank")


@pytest.mark.parametrize("first", ["failed", "complete"])
def test_a_model_that_runs_again_has_one_row(workdir, open_page, first):
    def looking(request):
        if number_of(request) == 3:
            page = open_page(f"{viewer.url}/#leaderboard?task=quiz")
            expect(page.locator("#status")).to_have_text("1 running")
            expect(page.locator(".board td.model")).to_have_text(["Liverunning: 3 of 4" if fails else "Live"])
            page.goto("about:blank")
            seen.append(request)
        return right(request)

    task, fails, seen = write_task(workdir), first == "failed", []
    before = named("Live", lambda request: Reply(error="No.") if fails and number_of(request) == 3 else right(request))
    simple_evaluate(before, tasks=[task])
    with viewing(workdir) as viewer:
        simple_evaluate(named("Live", looking), tasks=[task], fresh=not fails)
    assert seen


def test_a_bookmark_shows_its_own_runs_under_any_folder(runs, viewer, workdir, open_page):
    ids = {label: viewer.run_id(label) for label in ("Lazy", "Faulty")}
    dates = {run["label"]: run["date"] for run in viewer.api("overview")["runs"]}
    released = {label: digest(label, dates[label])[:12] for label in ids}  # As made when `results` was served.
    for label in ids:
        shutil.copytree(runs / label, workdir / "results" / label)
    shutil.copytree(runs / "Lazy", workdir / "spare/Lazy")
    with viewing(workdir) as above:
        assert len({run["id"] for run in above.api("overview")["runs"]}) == 3
        assert above.api("sample", run=released["Lazy"], task="quiz", doc=0)["answer"] == "A"
        for known in (ids, released):
            page = open_page(f"{above.url}/#compare?a={known['Lazy']}&b={known['Faulty']}")
            expect(page.locator("h3 .name")).to_have_text(["Lazy (results)", "Faulty"])
            assert page.url.endswith(f"a={ids['Lazy']}&b={ids['Faulty']}")
            page.goto("about:blank")


def test_what_an_address_names_and_is_not_there_is_said(viewer, open_page):
    good, lazy = viewer.run_id("Good"), viewer.run_id("Lazy")
    page = open_page(viewer.url)
    for address, text in {
        f"compare?a={good}&b=0123": "has no run 0123",
        "samples?run=4567": "has no run 4567",
        f"samples?run={good}&task=vre": "This run of Good has no task vre",
        f"compare?a={good}&b={lazy}&task=vre": "no comparison of vre",
        "leaderboard?task=gone": "No run here has gone",
        "nowhere": "no screen called nowhere",
        f"samples?run={good}&task=quiz&doc=30": "no document 30 of quiz",
        f"samples?run={good}&task=quiz&show=odd": "Unknown filter",
    }.items():
        visit(page, address)
        expect(page.locator("main .notice")).to_contain_text(text)
        assert page.locator(".sample, .board").count() == 0
    page.problems[:] = [problem for problem in page.problems if "status of 400" not in problem]


def test_results_without_their_samples_say_so(runs, workdir, open_page):
    for label in ("Lazy", "Good"):
        shutil.copytree(runs / label, workdir / label, ignore=shutil.ignore_patterns("samples_*"))
    with viewing(workdir) as viewer:
        page = open_page(viewer.url)
        expect(page.locator("table.grid")).to_contain_text("not tested against the best")
        for address in (samples_address(viewer, "Lazy", "quiz") + "&doc=1", "compare"):
            visit(page, address)
            expect(page.locator("main")).to_have_attribute("data-screen", re.search(r"\w+", address)[0])
            expect(page.locator("main .notice")).to_have_text(re.compile(r"samples_quiz.*Keep a run's files together"))
        page.goto("about:blank")
    page.problems[:] = [problem for problem in page.problems if "status of 400" not in problem]


def test_arrow_keys_need_no_focus_and_the_step_is_in_the_address(viewer, open_page):
    page = open_page(f"{viewer.url}/{samples_address(viewer, 'random', 'vre')}")
    title = page.locator(".sample h2")
    expect(title).to_have_text("Attempt 1")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(title).to_have_text("Attempt 2")
    assert page.url.endswith("&doc=0&step=2")
    page.reload()
    expect(title).to_have_text("Attempt 2")
    expect(page.locator(".facts")).not_to_contain_text("['")
    visit(page, samples_address(viewer, "random", "vre") + "&step=999")
    expect(page.locator(".sample .notice")).to_contain_text("no step 999")

    visit(page, "compare?a={0}&b={0}&task=vre&doc=0&step_b=2".format(viewer.run_id("random", "vre")))
    expect(title).to_have_text(["Attempt 1", "Attempt 2"])
    page.keyboard.press("ArrowLeft")
    expect(title).to_have_text(["Attempt 1", "Attempt 1"])
    assert "step_b=1" in page.url
