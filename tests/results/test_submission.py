import json

import pytest

from harness import simple_evaluate
from harness.api import Reply, UsageError
from harness.results.tables import report
from tests.support import Scripted, saved_run, table_rows, text_of, write_task

ROWS = [
    {"id": f"q{n}", "clip": f"v{n // 2}", "number": str(n), "question": f"{n}?", "options": ["red", "green", "blue"]}
    for n in range(4)
]
BY_ID = {"file": "answers.json", "id": "id", "value": "{{ prediction }}"}


def write_test_set(folder, rows=ROWS, keys=None, **submission):
    settings = {key: value for key, value in (BY_ID | submission).items() if value is not None}
    return write_task(folder, rows, **{"doc_to_target": None, "submission": settings} | (keys or {}))


def run(workdir, replies=("B", "blue", "(A)", "Answer: B"), **arguments):
    model = Scripted(lambda request: replies[int(text_of(request)[0])])
    return simple_evaluate(model, tasks="quiz", include_path=workdir, **arguments)


def submitted(folder):
    (path,) = folder.glob("*/submissions/*/*")
    return path.name, json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"q0": "B", "q1": "C", "q2": "A", "q3": "B"}),
        ({"id": "{{ number | int }}", "value": "{{ prediction_index }}"}, {"0": 1, "1": 2, "2": 0, "3": 1}),
        (
            {"id": None, "value": {"question_id": "{{ id }}", "option": "{{ prediction }}"}},
            [{"question_id": f"q{n}", "option": letter} for n, letter in enumerate("BCAB")],
        ),
        (
            {"id": None, "group_by": "clip", "value": {"id": "{{ number | int }}", "answer": "{{ prediction_text }}"}},
            {
                "v0": [{"id": 0, "answer": "green"}, {"id": 1, "answer": "blue"}],
                "v1": [{"id": 2, "answer": "red"}, {"id": 3, "answer": "green"}],
            },
        ),
    ],
)
def test_the_shapes_that_servers_take(workdir, settings, expected):
    write_test_set(workdir, **settings)
    results = run(workdir)
    assert submitted(workdir / "results") == ("answers.json", expected)
    assert (results["summary"]["quiz"]["score"], results["summary"]["quiz"]["incomplete"]) == (None, False)
    (row,) = table_rows(text := report(results))
    assert (row["Value"], row["95% CI"], row["Chance"], row["n"]) == ("-", "-", "-", "4")
    assert results["submissions"]["quiz"]["file"] in text


def test_nothing_is_guessed_and_every_gap_is_counted(workdir):
    write_test_set(workdir, [*ROWS, ROWS[0] | {"id": "q4"}])
    results = run(workdir, ["B", "No idea.", Reply("A", finish_reason="length"), Reply(error="down")], limit=4)
    assert submitted(workdir / "results") == ("incomplete_answers.json", {"q0": "B"})
    assert "1 of 5 documents: 2 unparsed, left out; 1 failed, left out; 1 not asked, left out." in report(results)


def test_a_filters_fallback_is_no_answer(workdir):
    steps = [{"function": "regex", "regex_pattern": r"\d+", "fallback": "0"}, {"function": "take_first"}]
    keys = {"doc_to_choice": None, "filter_list": [{"name": "digits", "filter": steps}]}
    write_test_set(workdir, ROWS[:2], keys, unparsed=-1)
    assert "1 unparsed, written as `submission.unparsed`" in report(run(workdir, ["It is 12.", "Many."]))
    assert submitted(workdir / "results") == ("answers.json", {"q0": "12", "q1": -1})


def test_an_option_keeps_its_place_in_the_data(workdir):
    keys = {"choices": {"drop_empty": True}}
    value = ["{{ prediction }}", "{{ prediction_index }}"]
    write_test_set(workdir, [ROWS[0] | {"options": ["red", "", "blue"]}], keys, value=value)
    run(workdir, ["B"])
    assert submitted(workdir / "results")[1] == {"q0": ["C", 2]}


def test_options_and_open_questions_in_one_file(workdir):
    steps = [{"function": "choice", "when": "{{ id in ['q0', 'q3'] }}"}, {"function": "take_first"}]
    keys = {"doc_to_text": "question", "filter_list": [{"name": "answer", "filter": steps}]}
    write_test_set(workdir, [ROWS[0], ROWS[1] | {"options": []}, *ROWS[2:]], keys, unparsed="")
    run(workdir, ["B", "4.5 m", "blue", "No idea."])
    assert submitted(workdir / "results")[1] == {"q0": "B", "q1": "4.5 m", "q2": "C", "q3": ""}


def test_a_task_with_targets_is_scored_too(workdir):
    write_test_set(workdir, [row | {"answer": 1} for row in ROWS], {"doc_to_target": "answer"})
    assert run(workdir)["summary"]["quiz"]["score"] == 0.5
    assert submitted(workdir / "results")[1]["q1"] == "C"


def test_scoring_again_writes_it_again(workdir, cli):
    write_test_set(workdir)
    run(workdir, ["A", "B", "C", "?"])
    done = cli("score", "results", "--output_path", "again", "--set", "submission.unparsed=none given")
    assert done.status == 0
    assert submitted(workdir / "again")[1] == {"q0": "A", "q1": "B", "q2": "C", "q3": "none given"}
    assert saved_run(workdir / "again")[0]["summary"]["quiz"]["score"] is None
    assert "same id" in cli("score", "results", "--set", "submission.id=clip").err
    assert "has no targets" in cli("compare", "results", "again").err


def test_a_saved_report_has_its_samples(workdir, cli):
    write_test_set(workdir)
    run(workdir)
    assert cli("view", "results", "--html", "report.html").status == 0
    assert "Answer: B" in (workdir / "report.html").read_text(encoding="utf-8")


def test_validate_and_the_baselines(workdir, cli):
    path = write_test_set(workdir)
    checked = cli("validate", "--tasks", path)
    assert (checked.status, checked.err) == (0, "")
    assert "the oracle has no answers" in cli("run", "--tasks", path, "--model", "oracle").out
    assert not list(workdir.glob("results/*/submissions"))
    assert cli("run", "--tasks", path, "--model", "random").status == 0
    assert set(submitted(workdir / "results")[1].values()) <= set("ABC")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"file": name}, "with no folder") for name in ("../a.json", "/a.json", "a\\b.json", "a.json\n", "a.csv")),
        ({"id": "clip"}, "same id.*document 1 and 1 more"),
        ({"id": "idd"}, "Did you mean 'id'"),
        ({"id": "options"}, "a text or a whole number"),
        ({"group_by": "clip"}, "Give id for one entry"),
        ({"value": "{{ question }}"}, "leaves out the model's answer"),
        ({"value": "{{ prediction_idx }}"}, "prediction_index"),
        ({"unparsed": "{{ prediction }}"}, "submission.unparsed"),
        ({"keys": {"metric_list": [{"metric": "exact_match"}]}}, "nothing is scored"),
        ({"keys": {"choices": {"rotate": True}}}, "one answer to each question"),
    ],
)
def test_a_wrong_setting_stops_the_run_before_a_request(workdir, settings, message):
    write_test_set(workdir, **settings)
    with pytest.raises(UsageError, match=message):
        simple_evaluate(model := Scripted(), tasks="quiz", include_path=workdir)
    assert not model.requests
