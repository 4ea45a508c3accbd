"""The pages of a folder that has one of each kind of result."""

import base64
import io
import json
import re
import shutil

import PIL.Image
import pytest

from harness.results.grid import score_grid
from harness.results.tables import number
from harness.results.threshold import finding
from harness.web.view.literals import without_literals
from tests.web.view.study import BOARD, COINS, make_study
from tests.web.view.support import viewing, visit

expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.games]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def study(folder):
    with viewing(folder) as client:
        yield client


def ids(study, model, task):
    """The newest first."""
    runs = (run for run in study.api("overview")["runs"] if run["label"].startswith(model))
    return [run["id"] for run in runs if run["tasks"][0]["name"] == task]


def samples(study, model, task, doc=0):
    return f"#samples?run={ids(study, model, task)[0]}&doc={doc}"


def place(inner, outer):
    """An element's left, top, right and bottom, as fractions of another."""
    box, whole = inner.bounding_box(), outer.bounding_box()
    left, top = (box["x"] - whole["x"]) / whole["width"], (box["y"] - whole["y"]) / whole["height"]
    return [left, top, left + box["width"] / whole["width"], top + box["height"] / whole["height"]]


def test_the_first_screen_has_the_exported_table_and_leads_to_the_replicates(study, folder, open_page):
    grid = score_grid(folder, ["quiz"])
    cells = {row.label: grid.cell(row, grid.columns[0]) for row in grid.rows}
    page = open_page(study.url)
    table = page.locator("table.grid")
    expect(table.locator("tbody th")).to_have_text(["Close", "Seer", "Strong", "Weak", "oracle", "random", "chance"])
    assert table.locator("thead a").all_inner_texts()[:4] == ["boxes", "judged", "masks", "quiz"]
    for label, cell in cells.items():
        shown = table.get_by_role("row", name=label).locator("td").nth(3)
        expect(shown).to_have_text(f"{number(cell.mean)}{' to '.join(map(number, cell.ci95))}3 replicates")
        assert shown.locator("strong").count() == (label in ("Strong", "Close"))
    table.get_by_role("link", name="quiz").click()
    replicates = page.get_by_role("region", name="Mean over replicates")
    expect(replicates.get_by_role("row", name="Weak")).to_contain_text(", ".join(map(number, cells["Weak"].replicates)))
    expect(replicates.locator("line.replicate")).to_have_count(12)


def test_the_first_screen_shows_its_means_before_the_samples_are_read(study, open_page):
    page, held = open_page(f"{study.url}/#runs"), []
    page.route(tested := re.compile("api/grid(?!.*quick)"), lambda route: held.append(route))
    page.locator("table.runs").wait_for()
    page.evaluate("() => { location.hash = 'leaderboard'; dispatchEvent(new Event('hashchange')) }")  # Two builds.
    card = page.get_by_role("region", name="Models by benchmark")
    expect(card).to_contain_text("still being read")
    expect(card.get_by_role("row", name="Weak").locator("td").nth(3)).to_have_text(
        re.compile(r"^0\.\d{3}3 replicates$")
    )
    assert card.locator("strong").count() == 0
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    page.unroute(tested)
    expect(card.locator("strong")).to_have_count(2)
    assert len(held) == 1


def test_a_judges_verdict_stands_under_the_reply(study, open_page):
    page = open_page(study.url)
    for doc, verdict in enumerate(["verdict: correct", "verdict: incorrect", "no verdict"]):
        visit(page, samples(study, "Seer", "judged", doc))
        expect(page.locator(".judgement .badge").first).to_have_text(verdict)
    expect(page.locator(".reply pre")).to_have_text(["Crimson", "No idea."])
    expect(page.locator(".summary")).to_contain_text("2 of 2 replies were decided by the judge grader")
    expect(page.get_by_role("link", name="judged 3")).to_be_visible()
    assert page.locator(".stepper").count() == 0


def test_spans_lie_along_the_video(study, open_page):
    page = open_page(f"{study.url}/{samples(study, 'Seer', 'when')}")
    expect(page.locator(".spans button")).to_have_count(3)
    drawn = [
        edge * 8 for bar in page.locator(".spans button").all() for edge in place(bar, page.locator(".spans"))[::2]
    ]
    assert drawn == pytest.approx([1, 4, 7, 8, 2, 6], abs=0.05)
    expect(page.locator(".facts")).to_contain_text("[1, 4], [7, 8]")
    page.get_by_role("button", name="answer: 2 to 6 s").click()
    assert page.locator("video").evaluate("video => video.currentTime") == 2


def test_a_point_and_its_target_lie_on_the_picture(study, open_page):
    page = open_page(f"{study.url}/{samples(study, 'Seer', 'boxes')}")
    picture = page.locator(".marked img")
    page.wait_for_function("() => document.querySelector('.marked img')?.naturalWidth")
    assert place(page.locator(".marked rect"), picture) == pytest.approx([0.1, 0.25, 0.4, 0.75], abs=0.01)
    left, top, right, bottom = place(page.locator(".marked circle"), picture)
    assert [(left + right) / 2, (top + bottom) / 2] == pytest.approx([0.25, 0.6], abs=0.01)
    visit(page, samples(study, "Seer", "masks"))
    expect(page.locator(".marked .mask")).to_be_visible()


def test_a_mask_in_a_file_is_drawn_unless_the_file_has_changed(study, open_page):
    page = open_page(f"{study.url}/{samples(study, 'Seer', 'masks', doc=1)}")
    drawn = page.locator(".marked .mask").evaluate("mask => mask.style.maskImage")
    mask = PIL.Image.open(io.BytesIO(base64.b64decode(drawn.split(",")[1].rstrip('")'))))
    assert (mask.getbbox(), page.locator(".undrawn").count()) == ((0, 100, 400, 200), 0)
    visit(page, samples(study, "Seer", "masks", doc=2))
    expect(page.locator(".undrawn")).to_contain_text("a file of its mask is missing or has changed")
    assert (page.locator(".marked .mask").count(), page.locator(".marked circle").count()) == (0, 1)


def test_a_point_lies_on_the_picture_or_at_the_time_that_the_reply_names(study, open_page):
    page = open_page(f"{study.url}/{samples(study, 'Seer', 'which_picture')}")
    expect(page.locator(".marked img")).to_have_attribute("alt", "scene.png")
    expect(page.locator(".undrawn")).to_have_text(re.compile("^The target isn't drawn: .* which picture"))
    visit(page, samples(study, "Seer", "which_time"))
    page.wait_for_function("() => document.querySelector('.marked video')?.currentTime === 2")
    left, top, right, bottom = place(point := page.locator(".marked circle"), page.locator("video"))
    assert [(left + right) / 2, (top + bottom) / 2] == pytest.approx([0.25, 0.6], abs=0.01)
    page.locator("video").evaluate("video => { video.currentTime = 5 }")
    expect(point).to_be_hidden()
    page.get_by_role("button", name="Go to 2 s").click()
    expect(point).to_be_visible()


def test_what_cannot_be_placed_is_said_not_to_be_drawn(study, open_page):
    page = open_page(study.url)
    for task, doc, words in [
        ("which_picture", 1, "The point and its target aren't drawn: the task doesn't say which picture"),
        ("which_time", 1, "The point and its target aren't drawn: the task doesn't say which moment"),
        ("without_video", 0, "The spans aren't drawn: the question has no video."),
    ]:
        visit(page, samples(study, "Seer", task, doc))
        expect(page.locator(".undrawn")).to_contain_text(words)
        assert page.locator(".marked, .spans").count() == 0


def test_a_breakdowns_values_are_shown_as_json_and_stay_as_they_were_saved(study, folder, open_page):
    page = open_page(f"{study.url}/#leaderboard?task=which_time")
    expect(page.locator(".chart text > title")).to_have_text(["false", "true", "none", '[true, "big"]'])
    saved = (json.loads(path.read_bytes())["breakdowns"] for path in folder.glob("*/results_*.json"))
    (breakdowns,) = (one["which_time"] for one in saved if "which_time" in one)
    assert {*breakdowns["hard"], *breakdowns["size"]} == {"True", "False", "None", "[True, 'big']"}
    assert without_literals(["True", "true", "[b'x']"]) == ["True", "true", "[b'x']"]


def test_long_conditions_stand_under_the_table_and_not_in_its_header(study, open_page):
    page = open_page(study.url)
    headers = page.locator("table.grid thead th", has_text=BOARD)
    expect(headers).to_have_count(2)
    numbers = [int(re.search(r"see note (\d+)", text)[1]) for text in headers.all_inner_texts()]
    notes = page.locator(".footnote").all_inner_texts()
    assert ["minimax" in notes[number - 1] for number in numbers].count(True) == 1
    assert page.locator("table.grid thead").bounding_box()["height"] < 100


def test_frames_that_no_model_got_are_not_said_to_have_reached_it(study, open_page):
    page = open_page(study.url)
    for model, doc, text in [
        ("Seer", 0, "What the model got64 frames"),
        ("Seer", 1, "What the task sampled64 frames. The request was never sent."),
        ("Seer", 2, "What the task sampled64 frames. The request failed"),
        ("oracle", 0, "What the task sampled32 frames. A baseline doesn't look at them."),
    ]:
        visit(page, samples(study, model, "when", doc))
        expect(page.locator(".frames")).to_contain_text(text)


def test_runs_are_told_apart_and_only_real_differences_are_warned_of(study, open_page):
    fast, slow = ids(study, "Seer", "when")
    page = open_page(f"{study.url}/#compare?a={slow}&b={fast}")
    expect(page.locator("option:checked")).to_contain_text(["Seer · video.fps 1 ·", "Seer · video.fps 8 ·"])
    expect(page.locator(".warnings")).to_contain_text("settings differ: {fps: 1} in A, {fps: 8} in B.")
    expect(page.locator(".warnings")).to_contain_text("The media of")
    for task, warnings in (("when", ["when: 2 documents are scored in only one run, and are left out."]), (BOARD, [])):
        visit(page, f"compare?a={ids(study, 'oracle', task)[0]}&b={ids(study, 'Seer', task)[0]}")
        expect(page.locator(".differences a")).to_have_text(task)
        expect(page.locator(".warnings > *")).to_have_text(warnings)


def test_no_number_reads_as_minus_zero(study, open_page):
    script = """async () => {
        const [{ score }, { signed }] = await Promise.all([import("./page/format.js"), import("./static/points.js")]);
        return [score(-1e-17), score(-0.0004, true), score(-0.002), signed(-0.001), signed(-0.5)];
    }"""
    assert open_page(study.url).evaluate(script) == ["0.000", "+0.000", "−0.002", "0", "−0.5"]  # noqa: RUF001
    assert number(-1e-17) == "0.000"


def test_each_step_of_a_game_has_its_points(study, open_page):
    details = study.api("sample", run=ids(study, "oracle", COINS)[0], task=COINS, doc=0)["details"]
    step, rewards = next((step, rewards) for step, rewards in enumerate(details["rewards"]) if any(rewards))
    assert step < len(details["moves"]) - 1
    page = open_page(f"{study.url}/{samples(study, 'oracle', COINS)}&step={2 * step + 1}")
    expect(page.locator(".reward")).to_have_text([f"{reward:+}" if reward else "0" for reward in rewards])

    details = study.api("sample", run=ids(study, "random", BOARD)[0], task=BOARD, doc=0)["details"]
    visit(page, samples(study, "random", BOARD))  # Two scripted players.
    expect(page.locator(".action")).to_have_text([action for move in details["moves"] for action in move if action])
    expect(page.locator(".reward.good")).to_have_text("+1")
    expect(page.locator(".stage img")).to_be_visible()


def check_ratings_and_thresholds(page, folder):
    saved = json.loads(next(folder.glob("tournaments/*/tournament.json")).read_bytes())
    page.get_by_role("link", name="Ratings").click()
    ratings = [str(round(player["overall"]["rating"])).replace("-", "\N{MINUS SIGN}") for player in saved["players"]]
    expect(page.get_by_role("region", name="Ratings").locator("td strong")).to_have_text(ratings)
    (pairing,) = (pairing for pairing in saved["pairings"] if pairing["players"][1] == "oracle")
    tally = "\N{EN DASH}".join(map(str, [pairing["wins"][0], pairing["draws"], pairing["wins"][1]]))
    expect(page.locator(".matrix").get_by_role("row", name="First move").locator("td").nth(1)).to_have_text(tally)

    saved = json.loads(next(folder.glob("*/threshold_*/threshold.json")).read_bytes())
    page.get_by_role("link", name="Thresholds").click()
    expect(page.locator(".search")).to_contain_text(finding(saved))
    expect(page.locator(".chart .marker")).to_have_count(sum("summary" in level for level in saved["levels"]))
    three, five = (float(page.locator(f".chart text:text-is('{level}')").get_attribute("x")) for level in (3, 5))
    drawn = float(page.locator("line.threshold").get_attribute("x1"))
    assert 3 + 2 * (drawn - three) / (five - three) == pytest.approx(saved["threshold"])


def test_ratings_and_thresholds_have_their_saved_figures(study, folder, open_page):
    page = open_page(study.url, width=390)
    check_ratings_and_thresholds(page, folder)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [run for run in study.api("overview")["runs"] if re.search("counter| vs ", run["label"])] == []


def test_the_samples_of_a_tournament_and_of_a_search_open_from_the_folder_above(study, open_page):
    page = open_page(f"{study.url}/#ratings")
    page.locator(".matrix").get_by_role("row", name="First move").get_by_role("link").first.click()
    expect(page.get_by_label("Run").locator("option:checked")).to_contain_text("First move vs oracle")
    expect(page.get_by_label("Run").locator("option")).to_have_count(3)
    expect(page.locator(".sample .reply")).to_contain_text('{"action"')

    visit(page, "thresholds")
    page.locator(".search").get_by_role("link", name="3", exact=True).click()
    expect(page.locator(".prompt pre")).to_have_text(re.compile("^3 "))
    other = page.get_by_label("Run").locator("option", has_text="doc_source.swaps 4").get_attribute("value")
    page.get_by_label("Run").select_option(other)
    page.reload()
    expect(page.locator(".prompt pre")).to_have_text(re.compile("^4 "))


def test_a_tournament_or_a_search_opens_from_any_folder_that_holds_it(folder):
    (tournament,), (search,) = folder.glob("tournaments/20*"), folder.glob("counter/threshold_*")
    for served, ranked, unranked in [(tournament.parent, 3, 3), (tournament, 0, 0), (search, 4, 4)]:
        with viewing(served) as viewer:
            found = viewer.api("overview")
        assert (len(found["runs"]), *map(len, found["unranked_runs"]), found["problems"]) == (ranked, unranked, [])


def test_a_report_has_them_all(cli, folder, study, workdir, open_page):
    cli("view", folder, "--html", "report.html")
    page = open_page((workdir / "report.html").as_uri())
    expect(page.locator("table.grid strong")).to_have_count(2)
    check_ratings_and_thresholds(page, folder)
    assert page.locator(".search a").count() == 0  # It doesn't hold their samples.
    visit(page, samples(study, "Seer", "masks", doc=1))
    expect(page.locator(".marked .mask")).to_be_visible()


def test_a_folder_without_runs_opens_at_its_tournament_and_names_a_damaged_search(folder, workdir, open_page):
    for name in ("tournaments", "counter"):
        shutil.copytree(folder / name, workdir / name)
    next(workdir.glob("counter/*/threshold.json")).write_text('{"format_version": 1}')
    with viewing(workdir) as viewer:
        page = open_page(viewer.url)
        expect(page.get_by_role("region", name="Ratings")).to_contain_text("First move")
        expect(page.locator("main .notice")).to_contain_text("threshold.json")
        page.goto("about:blank")
