"""A baseline's saved prompt never mentions a picture that it lacks."""

from pathlib import Path

import pytest

from harness import simple_evaluate
from harness.suites.vs.decision import DecisionEnvironment
from tests.support import saved_run

pytestmark = pytest.mark.games

OWN_WORDING = {"environment.templates": {"rules": "Look at the picture."}}


@pytest.mark.parametrize(
    ("model", "task", "changes", "is_drawn"),
    [
        ("oracle", "vs_kuhn_poker_decision", {}, False),
        ("random", "vs_hanabi_decision", {}, False),
        ("random", "vs_kuhn_poker_reasoning", {}, False),
        ("oracle", "vs_kuhn_poker_exact", {}, False),
        ("oracle", "vs_kuhn_poker_perception", {}, True),
        ("random", "vs_kuhn_poker_decision", OWN_WORDING, True),
    ],
)
def test_a_picture_is_mentioned_only_if_it_was_drawn(model, task, changes, is_drawn):
    (sample,) = simple_evaluate(model, tasks=task, limit=1, set=changes, output_path=None)["samples"][task]
    assert sample["requests"]
    for request in sample["requests"]:
        parts = [part for message in request["messages"] for part in message["parts"]]
        assert any("picture" in part.get("text", "") for part in parts) == is_drawn
        assert any(Path(part["path"]).is_file() for part in parts if part["type"] == "image") == is_drawn


@pytest.mark.slow
def test_a_run_that_left_its_pictures_out_is_still_scored_and_repeated(cli, workdir, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(DecisionEnvironment, "baseline_settings", {"pictures": False})
        assert cli("run", "--tasks", "vs_kuhn_poker_decision", "--model", "oracle", "--limit", 1).status == 0
    (results,) = workdir.glob("results/*/results_*.json")
    for folder, command in {"scored": ["score", results], "repeated": ["run", "--config", results]}.items():
        assert cli(*command, "--output_path", folder).status == 0
        assert saved_run(workdir / folder)[0]["summary"] == saved_run(workdir / "results")[0]["summary"]
