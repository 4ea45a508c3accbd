"""The two-player games in the viewer."""

import shutil

import pytest

from harness import simple_evaluate
from harness.api.registry import GAMES
from harness.suites.vs.games import SEATS
from harness.suites.vs.match import BUILT_IN, Match, seat_policies
from harness.web.view.benchmarks import published
from tests.web.view.support import media_of, named, viewing

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_papers_figures_stand_beside_their_tasks():
    assert {"label": "o3", "score": 0.618} in published("vs_kuhn_poker_decision")["rows"]


@pytest.mark.browser
@pytest.mark.games
def test_a_game_is_stepped_through_from_its_own_folder(workdir, open_page, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(workdir / "cache"))
    task, weak = "vs_tic_tac_toe_decision", {"environment.retries": 0}
    (line,) = simple_evaluate(named("Mute", "No."), tasks=task, limit=1, set=weak)["samples"][task]
    shutil.rmtree(workdir / "cache")
    (animation,) = workdir.glob("results/Mute/episodes/*/*/animation.gif")
    shutil.copy(animation, workdir / "other.gif")
    animation.with_name("animation_link.gif").symlink_to(workdir / "other.gif")
    with viewing(workdir / "results") as viewer:
        sample = viewer.sample("Mute", task)
        assert [viewer.get(link["url"]).body for link in sample["animations"]] == [animation.read_bytes()]
        assert viewer.get(media_of(sample, request=1)[0]["url"]).status == 200
        (chart,) = viewer.api("overview")["charts"]
        assert (chart["title"], chart["categories"]) == ("Decision-making", ["tic tac toe"])
        page = open_page(f"{viewer.url}/#samples")
        page.get_by_role("button", name="Next step").click()
        expect(page.locator(".action").first).to_have_text(line["details"]["moves"][2][0])
        expect(page.get_by_text("made for the model")).to_have_count(1)
        page.goto("about:blank")


@pytest.mark.slow
@pytest.mark.games
@pytest.mark.parametrize("name", GAMES.names())
def test_a_seats_rewards_sum_to_its_return(name):
    spec = GAMES.get(name)
    players = [BUILT_IN if seat in spec.rules.built_in_seats else "random" for seat in SEATS]
    match = Match(spec.rules(0), seat_policies(spec, players, "seats"), seed=0)
    match.play_on()
    assert len(match.rewards) == len(match.moves)
    assert [sum(rewards) for rewards in zip(*match.rewards, strict=True)] == pytest.approx(match.game.returns())
