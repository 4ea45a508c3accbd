import os
import shutil
import time
from importlib.resources import files
from types import SimpleNamespace

import PIL.Image
import pytest

from harness import simple_evaluate
from harness.run import evaluate, finished, versions
from harness.run.episode import Episode
from tests.support import Scripted, write_task

SETTINGS = {"doc_source.path": "puzzles", "analyses": []}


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
    results = simple_evaluate(model, tasks="vre", **{"set": SETTINGS} | arguments)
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


def test_a_picture_that_has_changed_is_asked_about_again(started, workdir):
    run(Scripted())
    for path in (workdir / "cache" / "puzzles").iterdir():
        PIL.Image.new("RGB", (8, 8)).save(path)
    run(model := Scripted())
    assert model.requests


def test_the_order_of_a_tasks_keys_counts(started):
    def column(*order):
        columns = dict.fromkeys(order, "{{ 1 }}") | {"second": "{{ first | default(0) }}"}
        return run(Scripted(), set=SETTINGS | {"derived_columns": columns})["samples"]["vre"][0]["doc"]["second"]

    assert (column("first", "second"), column("second", "first")) == (1, 0)


def test_the_folders_beside_the_puzzles_do_not_count(started):
    run(Scripted(), output_path="puzzles/results")
    started.clear()
    run(Scripted(), output_path="puzzles/results")
    assert started == []


@pytest.mark.parametrize("edited_during", ["the first run", "the second run"])
def test_a_process_whose_software_was_edited_neither_leaves_nor_trusts_a_note(
    started, workdir, monkeypatch, edited_during
):
    def edit_during(moment):
        """The other run is by a process that started after the edit."""
        monkeypatch.setattr(versions, "_IMPORTED_AT", time.time() - 1)
        os.utime(template, (time.time() if moment == edited_during else 0,) * 2)

    class Editing(Scripted):
        def generate(self, requests):
            edit_during("the first run")
            return super().generate(requests)

    (template := workdir / "rules.jinja").touch()
    monkeypatch.setattr(versions, "_own_files", lambda: [template])
    monkeypatch.setattr(finished, "software_digest", lambda: "as at first")
    os.utime(template, (0, 0))
    run(Editing())
    edit_during("the second run")
    started.clear()
    run(model := Editing())
    assert started
    assert model.requests == []


@pytest.mark.games
def test_a_question_about_a_games_document_has_no_recording(started, workdir):
    source = {"type": "game_episodes", "game": "kuhn_poker", "count": 1}
    task = {"task": "which", "doc_source": source, "doc_to_text": "Which game?", "doc_to_target": "game"}
    assert simple_evaluate(Scripted("kuhn_poker"), tasks=[task])["summary"]["which"]["score"] == 1
    assert list(workdir.glob("results/*/episodes")) == []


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
