import io
import json
import shutil
from dataclasses import asdict

import numpy as np
import PIL.Image
import pytest

from harness import simple_evaluate
from harness.media.frames import load_frames
from harness.results.comparison import Comparison
from harness.results.saved import SavedRun
from harness.utils.hashing import file_digest
from tests.support import CHOICE_FILTER, quiz_rows, write_task
from tests.web.view.support import media_of, named, viewing


def test_filters_and_pages(viewer):
    def listed(**query):
        found = viewer.api("samples", run=viewer.run_id("Faulty"), task="quiz", **query)
        return [row["doc"] for row in found["rows"]]

    kinds = {show: listed(show=show) for show in ("wrong", "unparsed", "truncated", "failed", "illegal")}
    assert kinds == {"wrong": [1, 2, 3], "unparsed": [2], "truncated": [3], "failed": [4], "illegal": []}
    assert listed(page=1) + listed(page=2) == list(range(30))
    assert (listed(page=99), listed(page=-1)) == (listed(page=2), listed(page=1))


def test_a_sample_has_its_prompt_thinking_and_answer(viewer):
    sample = viewer.sample("Faulty", "quiz", doc=1)
    (request,) = sample["requests"]
    assert request["messages"][0]["parts"][0]["text"] == "Question 1?\n(A) red\n(B) green\n(C) blue"
    assert request["reply"]["pieces"] == ["<think>Green?</think>", "A", ""]
    assert (request["reply"]["reasoning"], sample["answer"], sample["target"]) == ("Red is likelier.", "A", "B")


def test_odd_documents_and_several_filters(workdir):
    raw = {"name": "raw", "filter": [{"function": "take_first"}]}
    task = write_task(workdir, quiz_rows(2), filter_list=[*CHOICE_FILTER, raw])
    simple_evaluate(named("Odd", "\ud800 Answer: A"), tasks=[task])
    (path,) = workdir.glob("results/*/samples_*")
    path.write_text(path.read_text().replace('"answer": 0', '"answer": NaN'))
    with viewing(workdir) as viewer:
        assert viewer.api("samples", run=viewer.run_id("Odd"), task="quiz")["counts"]["all"] == 2
        sample = viewer.sample("Odd", "quiz")
    assert {line["name"]: line["answer"] for line in sample["filters"]} == {"choice": "A", "raw": "\ud800 Answer: A"}
    assert sample["document"]["answer"] == "NaN"


def test_what_is_not_there_is_said(viewer):
    run = viewer.run_id("Good")
    assert "no longer" in viewer.api("samples", 400, run="gone", task="quiz")["detail"]
    assert "no task" in viewer.api("samples", 400, run=run, task="../quiz")["detail"]
    assert "Unknown filter" in viewer.api("samples", 400, run=run, task="quiz", show="odd")["detail"]
    assert "no document 30" in viewer.api("sample", 400, run=run, task="quiz", doc=30)["detail"]


def test_a_damaged_line_is_missed_and_the_others_open(runs, workdir):
    shutil.copytree(runs / "Lazy", workdir / "Lazy")
    (path,) = workdir.glob("Lazy/samples_*")
    with viewing(workdir) as viewer:
        place = {"run": viewer.run_id("Lazy"), "task": "quiz"}
        assert "problem" not in viewer.api("samples", **place)
        path.write_bytes(path.read_bytes()[50:])
        assert "has 29 scored samples, but the run had 30" in viewer.api("samples", **place)["problem"]
        assert viewer.api("sample", **place, doc=29)["target"] == "C"
        viewer.api("compare", 400, a=place["run"], b=place["run"])


def test_a_bug_of_ours_is_not_blamed_on_the_file(viewer, monkeypatch):
    query = f"run={viewer.run_id('Good')}&task=quiz&doc=0"
    monkeypatch.setattr("harness.web.view.samples.answer_bounds", lambda *_: {}["a slip"])
    answer = viewer.get(f"api/sample?{query}")
    assert (answer.status, b"Restore the file" in answer.body) == (500, False)


def test_side_by_side_is_what_compare_gives(viewer, runs):
    found = viewer.api("compare", a=viewer.run_id("Lazy"), b=viewer.run_id("Faulty"))
    expected = Comparison(SavedRun.open(runs / "Lazy"), SavedRun.open(runs / "Faulty"))
    assert found["differences"][0]["change"] == json.loads(json.dumps(asdict(expected.differences[0].change)))
    assert found["warnings"] == expected.warnings != []
    differing = [row["a"]["doc"] for row in found["differing"]["rows"]]
    assert differing == [3, *(doc for doc in range(5, 30) if doc % 3)]


def test_the_frames_are_those_that_the_model_says_it_got(viewer, runs):
    (video,) = media_of(viewer.sample("Slipping", "vet_cup"))
    assert (video["times"], video["sampled"]) == (list(range(13)), 26)
    third = load_frames(runs.parent / "cups.mp4", [60])[0]
    assert np.array_equal(PIL.Image.open(io.BytesIO(viewer.get(f"{video['url']}&frame=2").body)), third)
    sheet = PIL.Image.open(io.BytesIO(viewer.get(video["sheets"][0]).body))
    assert sheet.getpixel((sheet.width // 4, sheet.height // 4))[0] == pytest.approx(third[0, 0, 0], abs=2)
    assert viewer.get(f"{video['url']}&frame=13").status == 400
    assert len(viewer.get(video["url"], Range="bytes=0-9").body) == 10


@pytest.fixture
def copied(runs, workdir):
    """Gives the shell game's run again, with its video part changed."""

    def copy(**changes):
        shutil.copytree(runs / "Slipping", workdir / "Slipping")
        (path,) = workdir.glob("Slipping/samples_*")
        line = json.loads(path.read_bytes())
        line["requests"][0]["messages"][0]["parts"][0] |= changes
        path.write_text(json.dumps(line))
        return viewing(workdir)

    return copy


@pytest.mark.parametrize("kind", ["video", "image"])
@pytest.mark.parametrize("knows_digest", [False, True])
def test_a_samples_file_cannot_expose_another_file(copied, workdir, kind, knows_digest):
    (private := workdir / "notes.txt").write_text("private words")
    with copied(type=kind, path=str(private), sha256=file_digest(private) if knows_digest else "0" * 64) as viewer:
        answer = viewer.get(f"media?run={viewer.run_id('Slipping', 'vet_cup')}&task=vet_cup&doc=0&request=0&part=0")
    assert (answer.status, b"private words" in answer.body) == (400, False)


def test_a_moved_file_is_found_by_its_digest_and_a_changed_one_is_missing(copied, runs, workdir):
    (workdir / "clips").mkdir()
    moved = shutil.copy(runs.parent / "cups.mp4", workdir / "clips")
    with copied(path=r"C:\elsewhere\clips\cups.mp4") as viewer:
        (video,) = media_of(viewer.sample("Slipping", "vet_cup"))
        assert viewer.get(video["url"]).status == 200
        shutil.copy(runs.parent / "quiz.jsonl", moved)
        assert viewer.get(video["url"]).status == 400
        assert media_of(viewer.sample("Slipping", "vet_cup"))[0]["url"] is None


def test_a_score_that_is_no_mean_is_listed_but_not_paired(cli, workdir):
    task = write_task(workdir, metric_list=[{"metric": "exact_match", "aggregation": "median"}])
    for answer in "AB":
        simple_evaluate(named(answer, answer), tasks=[task])
    assert "exact_match is not a mean" in cli("compare", "results/A", "results/B").err
    with viewing(workdir) as viewer:
        assert viewer.api("samples", run=viewer.run_id("A"), task="quiz")["counts"]["wrong"] == 2
