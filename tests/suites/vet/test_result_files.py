"""VET-Bench's result files: scoring them, and writing them."""

import json

import pytest

from harness import simple_evaluate
from harness.api import Reply, Usage
from tests.suites.vet.support import (
    CUP_QUESTION,
    PERCEPTION_OPTIONS,
    PERCEPTION_QUESTION,
    SGCOT_QUESTION,
    annotation,
    card_record,
    cup_record,
    result_record,
    write,
    write_set,
)
from tests.support import Scripted, saved_run, write_task, write_video

CARD_QUESTION = CUP_QUESTION.replace("Which cup contains the ball", "Where is the Queen of Hearts")
COUNTS = ("score", "ci95", "n", "distinct", "p_value", "errors", "unparsed", "truncated")


def scripted(*replies):
    left = iter(replies)
    return Scripted(lambda request: next(left), name="replies")


def test_a_models_files_are_one_run_and_a_failure_is_no_answer(cli, workdir):
    replies = {3: "Error: 429, so (B)", 1: "\x1b[2J$\\boxed{B}$", 9: "No idea.", 2: None}
    write(
        workdir / "theirs/cup/seer.json", [result_record(cup_record(number), text) for number, text in replies.items()]
    )
    write(workdir / "theirs/card/seer.json", [result_record(card_record(), "Left", question=CARD_QUESTION, answer="A")])
    write(workdir / "theirs/viewer.json", {"not": "results"})
    run = cli("score", "theirs", "--details")
    results, _ = saved_run(workdir / "results")
    cups = results["summary"]["vet_cup_published"]
    assert (run.status, cups["score"], cups["n"], cups["errors"], cups["unparsed"]) == (1, 0.5, 2, 2, 1)
    assert results["summary"]["vet_published"]["score"] == pytest.approx(2 / 3)
    rows = [[cell.strip() for cell in line.split("|")[2:7]] for line in run.out.splitlines() if "cup_00" in line]
    assert rows == [
        ["0", "cup_001.mp4", "B", "B", "right"],
        ["1", "cup_002.mp4", "", "", "failed"],
        ["2", "cup_003.mp4", "", "", "failed"],
        ["8", "cup_009.mp4", "B", "[invalid]", "wrong, unparsed"],
    ]
    assert "\x1b" not in run.out


@pytest.mark.parametrize(
    ("options", "response"),
    [
        (["Left", "Right"], "Answer: right."),
        (
            [f"{place} from left" for place in ("First", "Second", "Third", "Fourth", "Fifth")],
            "It is the fifth from left.",
        ),
    ],
)
def test_options_come_from_the_question(cli, workdir, options, response):
    cups = len(options)
    question = "\n".join(["Which cup?", *(f"({'ABCDE'[index]}) {text}" for index, text in enumerate(options))])
    write(workdir / "r.json", [result_record(cup_record(swaps=[(1, cups)], cups=cups), response, question=question)])
    assert cli("score", "r.json").status == 0
    assert saved_run(workdir / "results")[0]["summary"][f"vet_objects_published_{cups}"]["score"] == 1


def test_a_question_without_options_needs_the_number_of_objects(cli, workdir):
    write(workdir / "r.json", [result_record(cup_record(), "Answer: right.", question=SGCOT_QUESTION, answer="B")])
    assert "--set doc_source.objects=N" in cli("score", "r.json").err
    for objects, score in (2, 1), (3, 0):
        assert cli("score", "r.json", "--set", f"doc_source.objects={objects}").status == 0
        assert saved_run(workdir / "results")[1][0]["exact_match"] == score


def test_tracks_are_analysed_with_the_videos_own_metadata(cli, workdir):
    record = cup_record(start=1, swaps=[(1, 3), (2, 3)])
    stays_right = '<tracks coords="0.0 1 218 520;2.0 1 218 520;4.0 1 775 520;6.0 1 775 520">cup</tracks> Answer: right.'
    write(workdir / "run/r.json", [result_record(record, stays_right, question=SGCOT_QUESTION)])
    write(workdir / "clone/vetbench/cup/cup.json", [record])
    assert "lost at swap 2 (6 s)" in cli("score", "run", "--details", "--set", "doc_source.path=clone").out
    write(workdir / "run/cup.json", [record])
    assert "lost: 1 at swap 2" in cli("score", "run/r.json").out

    write(workdir / "run/cup.json", [cup_record()])
    beside = cli("score", "run/r.json", "--set", "doc_source.objects=3")
    assert (beside.status, "Continuing without" in beside.err, "lost" in beside.out) == (0, True, False)
    assert cli("score", "run/r.json", "--set", "doc_source.path=run/cup.json").status == 2


def test_a_result_file_of_the_perception_test(cli, workdir):
    asked = {"question": PERCEPTION_QUESTION, "options": PERCEPTION_OPTIONS, "ground_truth_index": 1, "num_of_cups": 3}
    items = [
        asked | {"video_id": "video_496", "num_of_swaps": 5, "response": "It is under the first object from the left."},
        asked | {"video_id": "video_66", "num_of_swaps": 0, "response": "\\boxed{A}"},
    ]
    write(
        workdir / "r.json",
        {"model": "seer", "total": 2, "correct": 0, "results": [item | {"correct": False} for item in items]},
    )
    run = cli("score", "r.json")
    assert "by num_of_swaps: 0 0.000 (n=1), 5 1.000 (n=1)" in run.out
    assert "In 1 items, the file's `correct`" in run.err
    results, lines = saved_run(workdir / "results")
    assert (list(results["summary"]), [line["doc_id"] for line in lines]) == (["vet_perception_filtered"], [0, 2])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ([], "Expected a VET-Bench result file"),
        ([result_record(cup_record(), "A"), 7], "record 2: Expected a mapping"),
        ([result_record(cup_record(), "A", answer="Left")], "record 1: answer: Expected a capital letter"),
        ([result_record(cup_record(), "A")] * 2, "cup_001.mp4 is answered twice"),
        ([result_record(cup_record(), "A"), result_record(cup_record(2), "A", model="other")], "several models"),
        (
            [result_record(cup_record(), "A"), result_record(card_record(), "A", question=CARD_QUESTION, answer="A")],
            "cups and cards",
        ),
    ],
)
def test_a_damaged_result_file(cli, workdir, content, problem):
    run = cli("score", write(workdir / "r.json", content))
    assert (run.status, problem in run.err, (workdir / "results").exists()) == (2, True, False)


@pytest.mark.parametrize("prompt", ["default", "sgcot"])
def test_an_export_scores_as_its_run_did(cli, workdir, prompt):
    write_set(workdir / "set", [cup_record(number, start=1 + number % 2, swaps=[]) for number in range(1, 7)])
    model = scripted(
        *("Middle", Reply("\\boxed{A}", finish_reason="length"), Reply(error="Overloaded")),
        *("<think>\\boxed{C}</think>\\boxed{A}", "Error: none. The answer is B.", "Hm."),
    )
    settings = {"set": {"doc_source.path": str(workdir / "set")}, "prompt": prompt}
    results = simple_evaluate(model, tasks="vet_cup_published", **settings)
    assert cli("export", "results", "--format", "vetbench", "-o", "out").status == 0
    records = json.loads((workdir / "out/vet_cup_published/Scripted.json").read_bytes())
    assert [record["response"] for record in records[1:4]] == ["", "Error: Overloaded", "\\boxed{A}"]
    assert records[0].keys() - {"harness"} == result_record(cup_record(), "").keys()
    assert cli("score", "out", "-o", "again").status == 1
    before, after = (run["summary"]["vet_cup_published"] for run in (results, saved_run(workdir / "again")[0]))
    assert [after[key] for key in COUNTS] == [before[key] for key in COUNTS]
    assert [after[key] for key in ("score", "distinct", "errors", "unparsed", "truncated")] == [0.6, 2, 1, 1, 1]


def test_an_export_of_the_perception_test(cli, workdir):
    write(workdir / "mc_question_test.json", {name: annotation() for name in ("video_496", "video_781")})
    write_video(workdir / "video_496.mp4", frames=2)
    write_video(workdir / "video_781.mp4", frames=3)
    settings = {"set": {"doc_source.path": str(workdir)}, "limit": 2}
    results = simple_evaluate(scripted("B", "C"), tasks="vet_perception_strict", **settings)
    assert cli("export", "results", "--format", "vetbench", "-o", "out").status == 0
    content = json.loads((workdir / "out/vet_perception_strict/Scripted.json").read_bytes())
    assert content["accuracy"] == 50
    assert content["accuracy_by_num_of_swaps"]["5"] == {"total": 1, "correct": 1, "accuracy": 100}
    # The first release wrote a fraction.
    write(workdir / "old/Scripted.json", content | {"accuracy": 0.5})
    for export in ("out", "old"):
        assert cli("score", export, "-o", f"{export}_again").status == 0
        assert saved_run(workdir / f"{export}_again")[0]["summary"] == results["summary"]


@pytest.mark.parametrize("error", [None, "Overloaded"])
def test_a_run_that_was_cut_short_is_not_exported_as_a_smaller_set(cli, workdir, error):
    model = Scripted(Reply("A", error=error, usage=Usage(input_tokens=1, output_tokens=1, cost=1)))
    model.has_price = True
    settings = {"doc_source.path": str(write_set(workdir / "set", [cup_record(number) for number in (1, 2, 3)]))}
    simple_evaluate(model, tasks="vet_cup_published", set=settings, max_cost=1)
    assert "were never sent" in cli("export", "results", "--format", "vetbench", "-o", "out").err
    assert cli("score", "results", "-o", "again").status == 1


def test_an_export_says_what_the_format_cant_hold(cli, workdir):
    simple_evaluate(Scripted(), tasks=[write_task(workdir)], output_path="quiz")
    run = cli("export", "quiz", "--format", "vetbench", "-o", "out")
    assert (run.status, "quiz is left out" in run.err, (workdir / "out").exists()) == (2, True, False)
    assert "takes one run and no other option" in cli("export", "--format", "vetbench", "-o", "out").err

    first_letter = [
        {"name": "first", "filter": [{"function": "regex", "regex_pattern": "(B)"}, {"function": "choice"}]}
    ]
    settings = {"doc_source.path": str(write_set(workdir / "set", [cup_record()])), "filter_list": first_letter}
    simple_evaluate(Scripted("Not B. Answer: C"), tasks="vet_cup_published", set=settings)
    assert "1 items will get a different score" in cli("export", "results", "--format", "vetbench", "-o", "out").err
