import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest

from harness import simple_evaluate
from harness.web.view import report
from harness.web.view.report import scrubber
from tests.support import quiz_rows, write_task
from tests.web.view.support import HOSTILE, named, number_of, right, samples_address, viewing, visit

expect = pytest.importorskip("playwright.sync_api").expect

WITHOUT_SUITES = """
import sys
import harness.suites
harness.suites.__path__ = []
from harness.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.browser
def test_from_the_leaderboard_to_why_a_model_failed(viewer, open_page):
    page = open_page(viewer.url)
    page.get_by_role("row", name="Faulty").get_by_title("1 unparsed, 1 truncated").click()
    expect(page.locator(".reply pre")).to_have_text(HOSTILE)
    assert (page.title(), page.locator("main img").count()) == ("harness view", 0)
    page.get_by_role("link", name="failed 1").click()
    expect(page.locator(".sample")).to_contain_text("Not scored. HTTP 500")

    pair = {"a": viewer.run_id("Good"), "b": viewer.run_id("Faulty")}
    found = viewer.api("compare", **pair)
    warnings = [*(f"{task}: Only one run has it." for task in "abcd"), *found["warnings"]]
    page.route("**/api/compare?*", lambda route: route.fulfill(json=found | {"warnings": warnings}), times=1)
    visit(page, f"#compare?{urlencode(pair)}")
    expect(page.locator(".warnings > *")).to_have_text([*found["warnings"], "4 tasks: Only one run has it."])
    expect(page.locator(".pair .id")).to_have_text(["#1", "#2", "#3"])
    expect(page.locator(".reply pre")).to_have_text(["B", "<think>Green?</think>A"])

    page.set_viewport_size({"width": 390, "height": 800})
    for screen, landmark in [("plots", ".chart .marker"), ("leaderboard", ".board"), ("runs", ".runs")]:
        visit(page, screen)
        expect(page.locator(landmark).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.slow
@pytest.mark.browser
def test_an_open_page_follows_a_run(workdir, open_page):
    def looking(request):
        if number_of(request) == 2:
            expect(page.locator(".summary")).to_contain_text("running: 2 of 4")
            page.locator(".sample").evaluate("card => { card.id = 'same' }")
        return right(request)

    with viewing(workdir) as viewer:
        page = open_page(f"{viewer.url}/#samples")
        expect(page.locator("main")).to_contain_text("No runs here yet")
        simple_evaluate(named("Live", looking), tasks=[write_task(workdir)])
        expect(page.locator(".list .id")).to_have_count(4)
        expect(page.locator("#same")).to_be_visible()
        page.goto("about:blank")


@pytest.mark.browser
def test_the_report_works_alone(cli, runs, viewer, workdir, open_page):
    assert "at most 25 for each run and task" in cli("view", runs, "--html", "out/report.html").out
    text = (workdir / "out/report.html").read_text()
    assert [word for word in (str(runs.parent), runs.parent.name, "private.example") if word in text] == []
    page = open_page((workdir / "out/report.html").as_uri())
    asked = []
    page.on("request", listener := lambda request: asked.append(request.url))
    expect(page.get_by_role("region", name="quiz")).to_contain_text("Faulty")
    visit(page, samples_address(viewer, "Faulty", "quiz") + "&show=unparsed")
    expect(page.locator(".reply pre")).to_have_text(HOSTILE)
    visit(page, samples_address(viewer, "Faulty", "quiz"))
    expect(page.locator(".list")).to_contain_text("1 more isn't in this report")
    visit(page, f"#compare?a={viewer.run_id('Good')}&b={viewer.run_id('Faulty')}")
    expect(page.locator(".pair")).to_have_count(3)
    visit(page, f"#compare?a={viewer.run_id('Lazy')}&b={viewer.run_id('Faulty')}")
    expect(page.locator(".pair")).to_have_count(18)
    page.locator(".pair").last.click()  # Neither run's first 25 samples have it.
    expect(page.locator(".sample h1")).to_have_text(["Document 29"] * 2)
    page.remove_listener("request", listener)
    assert [url for url in asked if not url.startswith("data:")] == []


@pytest.mark.browser
def test_the_runs_of_an_absent_suite_open_with_the_general_panels(runs, viewer, workdir, open_page):
    subprocess.run([sys.executable, "-c", WITHOUT_SUITES, "view", runs, "--html", "report.html"], check=True)
    page = open_page((workdir / "report.html").as_uri())
    expect(page.get_by_role("region", name="vet_cup")).to_contain_text("Slipping")
    assert page.locator(".published").count() == 0
    visit(page, samples_address(viewer, "Slipping", "vet_cup"))
    expect(page.locator("video[controls]")).to_be_visible()
    expect(page.locator(".frame")).to_have_count(13)
    visit(page, samples_address(viewer, "random", "vre"))
    expect(page.locator(".sample h2")).to_contain_text("Request 1")
    visit(page, "plots")
    expect(page.locator(".plots h2")).to_have_text(["Sweeps", "Failure steps and other contrasts"])


def test_the_report_keeps_within_its_bounds(cli, runs, workdir, monkeypatch):
    monkeypatch.setattr(report, "MOST_TEXT_BYTES", 100_000)
    monkeypatch.setattr(report, "MOST_MEDIA_BYTES", 60_000)
    out = cli("view", runs, "--html", "report.html").out
    data = json.loads(re.search('id="report">(.*)</script>', (workdir / "report.html").read_text())[1])
    assert f"and {len(data['samples'])} of the 105 samples" in out
    assert 50_000 < len(json.dumps([data["samples"], data["comparisons"]], separators=",:")) < 105_000
    assert sum(map(len, data["files"].values())) <= 60_000


@pytest.mark.slow
@pytest.mark.browser
def test_a_full_report_lists_only_what_it_can_open_and_leaves_text_alone(cli, workdir, open_page, monkeypatch):
    task = write_task(workdir, quiz_rows(30), doc_to_text="{{ question }} What is 6 /2/3?")
    for model in (named("Good", right), named("Lazy", "A")):
        simple_evaluate(model, tasks=[task])
    monkeypatch.setattr(report, "MOST_TEXT_BYTES", 40_000)
    cli("view", "results", "--html", "report.html")
    page = open_page((workdir / "report.html").as_uri() + "#compare")
    expect(page.locator(".prompt").first).to_contain_text("What is 6 /2/3?")
    listed = page.locator(".pair .id").all_inner_texts()
    assert 1 < len(listed) < 20
    expect(page.locator("main")).to_contain_text(f"they differ, from A to B, of which this report lists {len(listed)}")
    page.locator(".pair").last.click()
    expect(page.locator(".sample h1")).to_have_text([listed[-1].replace("#", "Document ")] * 2)


def test_paths_and_secrets_are_scrubbed(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")
    scrub = scrubber([Path("/srv/my runs")])
    private = ["/srv/my runs/a/b.json: no", "see /home/ann/x.mp4", r"at C:\Users\ann\x.mp4", "key sk-0123456789abcdef"]
    assert scrub(private) == ["…/b.json: no", "see …/x.mp4", "at …/x.mp4", "key [hidden]"]
    innocent = ["</think>a/b/c", "1/2/3", "org/model", "https://arxiv.org/abs/1", "media?run=1&task=a"]
    innocent += ["6 /2/3", "6 /2/3.5", "5 mg /kg/day.", "Run /usr/bin/env", "s = /ab/g", "(/a/b/c)"]
    assert scrub(innocent) == innocent
    paths = ["/mnt/ann/clips", "Open /mnt/ann/x.mp4.", "in /srv/ann/x", "in ~/ann/x", {"error": "No /mnt/ann/x here"}]
    assert scrub(paths) == ["…/clips", "Open …/x.mp4.", "in …/x", "in …/x", {"error": "No …/x here"}]
    labels = [{"label": f"/runs/{name}/final"} for name in "aba"]
    assert [row["label"] for row in scrub(labels)] == ["…/final", "…/final (2)", "…/final"]
