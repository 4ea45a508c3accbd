import shutil
from importlib.resources import files
from types import SimpleNamespace

import pytest

from harness import simple_evaluate
from harness.run import evaluate, finished
from harness.run.episode import Episode
from tests.support import Scripted, write_task


@pytest.fixture
def started(workdir, monkeypatch):
    """The documents whose episodes were begun, rehearsals included."""
    monkeypatch.setenv("HARNESS_CACHE", str(workdir / "cache"))
    (workdir / "puzzles").mkdir()
    shutil.copy(min((files("harness.tasks") / "vre" / "puzzles").glob("*.yaml")), workdir / "puzzles")
    doc_ids, begin = [], Episode.__init__

    def noting(episode, task, doc_id, *rest, **keys):
        doc_ids.append(doc_id)
        begin(episode, task, doc_id, *rest, **keys)

    monkeypatch.setattr(Episode, "__init__", noting)
    return doc_ids


def run(model, **arguments):
    results = simple_evaluate(model, tasks="vre", **{"set": {"doc_source.path": "puzzles", "analyses": []}} | arguments)
    return {key: value for key, value in results.items() if key not in ("date", "total_evaluation_time_seconds")}


def test_a_finished_episode_is_not_played_again(started):
    first = run(Scripted())
    started.clear()
    assert run(model := Scripted()) == run(Scripted()) == first
    assert (started, model.requests) == ([], [])


def edit_puzzle(workdir, _):
    with next((workdir / "puzzles").iterdir()).open("a") as file:
        file.write("# edited\n")


def edit_samples(workdir, _):
    path = next(workdir.glob("results/*/samples_*"))
    path.write_text(path.read_text().replace('"final_score": ', '"final_score": 1, "was": '))


def remove_pictures(workdir, _):
    shutil.rmtree(workdir / "cache" / "puzzles")


def upgrade(_, monkeypatch):
    monkeypatch.setattr(finished, "software_digest", lambda: "another")


@pytest.mark.parametrize("change", [edit_puzzle, edit_samples, remove_pictures, upgrade])
def test_after_any_change_it_is_played_from_the_journal(started, workdir, monkeypatch, change):
    first = run(Scripted())
    change(workdir, monkeypatch)
    started.clear()
    assert run(model := Scripted()) == first
    assert started
    assert model.requests == []


def test_the_journal_has_the_last_word(started, workdir):
    run(Scripted("first"))
    path = next(workdir.glob("results/*/journal/*"))
    path.write_text(path.read_text().replace("first", "other"))
    assert run(Scripted("other"))["samples"]["vre"][0]["resps"][0] == ["other"]
    assert run(Scripted("fresh"), fresh=True)["samples"]["vre"][0]["resps"][0] == ["fresh"]


@pytest.mark.games
def test_a_longer_run_of_a_game_plays_only_the_new_episodes(started):
    simple_evaluate(Scripted(), tasks="vs_kuhn_poker_decision", limit=2)
    started.clear()
    lines = simple_evaluate(Scripted(), tasks="vs_kuhn_poker_decision", limit=3)["samples"]
    assert set(started) == {2}
    assert lines == simple_evaluate(Scripted(), tasks="vs_kuhn_poker_decision", limit=3, output_path=None)["samples"]


def test_a_plot_is_drawn_again_only_if_the_results_or_its_file_have_changed(started, workdir, monkeypatch):
    def plots(results):
        drawn.append(results["summary"]["quiz"]["score"])
        yield "score", SimpleNamespace(savefig=lambda path: path.write_text(str(drawn[-1])))

    def newest_plot(reply):
        simple_evaluate(Scripted(reply), tasks=[task], fresh=True)
        return max(workdir.glob("results/*/plot_score_*.png"))

    drawn, task = [], write_task(workdir)
    monkeypatch.setattr(evaluate, "plots", plots)
    assert [newest_plot(reply).read_text() for reply in "AAB"] == ["0.5", "0.5", "0.25"]
    newest_plot("B").write_text("edited")
    assert newest_plot("B").read_text() == "0.25"
    assert drawn == [0.5, 0.25, 0.25]
