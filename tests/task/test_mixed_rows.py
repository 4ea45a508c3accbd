"""`when` and `name`: filters and metrics that are chosen by row, and one metric at several settings."""

import pytest

from harness import simple_evaluate
from harness.api import UsageError
from tests.support import Scripted, saved_run, text_of, write_task

ROWS = [
    {"kind": "choice", "question": "Which?", "options": ["red", "green", "blue", "grey"], "answer": "B"},
    {"kind": "number", "question": "How far?", "options": None, "answer": "2.0"},
    {"kind": "span", "question": "When?", "options": [], "answer": "[2, 6]"},
    {"kind": "letters", "question": "In which order?", "options": ["sit", "stand", "run"], "answer": "['B', 'A', 'C']"},
    {"kind": "text", "question": "Where?", "options": [], "answer": "['Tampa', 'Florida']"},
]
METRICS = {"number": "mean_relative_accuracy", "span": "iou", "text": "open_match"}
REPLIES = {"Which?": "green", "How far?": "2.5 m", "When?": "3 - 6", "In which order?": "B", "Where?": "In Florida."}


def when(kind):
    return {"when": f"{{{{ kind == '{kind}' }}}}"}


def mixed(folder, rows=ROWS, **keys):
    steps = [{"function": kind, **when(kind)} for kind in ("choice", "number", "span", "letters")]
    metrics = [{"name": "score", "metric": metric, **when(kind)} for kind, metric in METRICS.items()]
    spec = {
        "doc_to_text": "{{ question }}\n{{ choices | lettered }}",
        "filter_list": [{"name": "answer", "filter": steps}],
        "metric_list": [*metrics, {"name": "score", "metric": "exact_match"}],
        "breakdowns": ["kind"],
    }
    return write_task(folder, rows, **spec | keys)


def run(model, task, **flags):
    return simple_evaluate(model, tasks=[task], **{"output_path": None} | flags)


def scripted():
    return Scripted(lambda request: REPLIES[text_of(request).partition("\n")[0]])


def test_each_row_gets_its_own_filter_and_metric_and_scores_the_same_again(cli, workdir):
    samples = run(scripted(), mixed(workdir), output_path="run")["samples"]["quiz"]
    assert [sample["score"] for sample in samples] == [1, 0.6, 0.75, 0, 1]
    assert [sample["filtered_resps"][0] for sample in samples] == ["B", "2.5", "[3, 6]", "B", "In Florida."]
    assert cli("score", "run", "-o", "again").status == 0
    assert saved_run(workdir / "again")[1] == saved_run(workdir / "run")[1]


@pytest.mark.parametrize("choices", [None, {"rotate": True}])
def test_the_oracle_gets_1_and_validate_has_nothing_to_say(cli, workdir, choices):
    task = mixed(workdir, choices=choices)
    summary = run("oracle", task)["summary"]["quiz"]
    assert (summary["score"], summary["unparsed"], summary["requests"]) == (1, 0, 8 if choices else 5)
    done = cli("validate", "--tasks", task)
    assert (done.status, "warning" in done.err) == (0, False)


@pytest.mark.slow
def test_chance_is_stated_only_where_random_play_has_one(tmp_path):
    results = run("random", mixed(tmp_path, [ROWS[0], ROWS[3]] * 150 + ROWS))
    kinds = results["breakdowns"]["quiz"]["kind"]
    assert (results["summary"]["quiz"]["chance"], kinds["number"]["chance"], kinds["number"]["score"]) == (
        None,
        None,
        0,
    )
    for kind, chance in {"choice": 1 / 4, "letters": 1 / 6}.items():
        assert (kinds[kind]["chance"], kinds[kind]["score"]) == (pytest.approx(chance), pytest.approx(chance, abs=0.09))


def test_a_later_metric_may_cover_only_some_rows(tmp_path):
    metrics = [{"metric": "exact_match"}, {"metric": "mean_relative_accuracy", **when("number")}]
    scores = run(scripted(), mixed(tmp_path, ROWS[:2], metric_list=metrics))["results"]["quiz"]
    assert (scores["exact_match,answer"], scores["mean_relative_accuracy,answer"]) == (0.5, 0.6)


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ([{"relative_tolerance": 0.05}, {"relative_tolerance": 0.5}], {"@0.05": 0, "@0.5": 1}),
        ([{}, {"tolerance": 1}], {"": 0, "@1": 1}),
        ([{"tolerance": 0.3}, {"relative_tolerance": 0.3}], {"@tolerance=0.3": 0, "@relative_tolerance=0.3": 1}),
        ([{"tolerance": 1}, {"name": "number_match_strict"}], {"": 1, "_strict": 0}),
    ],
)
def test_one_metric_at_several_settings(tmp_path, settings, values):
    task = mixed(tmp_path, ROWS[1:2], metric_list=[{"metric": "number_match", **options} for options in settings])
    (sample,) = run(scripted(), task)["samples"]["quiz"]
    assert {name.removeprefix("number_match"): sample[name] for name in sample["metrics"]} == values


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ([when("choice")], r"false here in every entry.*document 1 and 3 more"),
        ([{}, when("choice")], "listed twice"),
        ([{}, {}], "listed twice"),
        ([{"when": "kind"}], "when: This condition must give true or false"),
        ([{"when": "{{ knd == 1 }}"}], "when: .*Did you mean 'kind'"),
        ([{"when": "{{ kind"}], "when: Not a valid Jinja"),
        ([when("choice"), {"aggregation": "median"}], "Set aggregation in the first"),
        ([{"name": "doc_id"}], "can't hold a metric named"),
    ],
)
def test_faults_are_found_before_any_request(tmp_path, metrics, message):
    with pytest.raises(UsageError, match=rf"quiz\.yaml:\d+: .*{message}"):
        run(model := Scripted(), mixed(tmp_path, metric_list=[{"metric": "exact_match", **keys} for keys in metrics]))
    assert model.requests == []


def test_a_row_of_the_choice_filter_still_needs_options(tmp_path):
    with pytest.raises(UsageError, match="doc_to_choice: Expected a list"):
        run("oracle", mixed(tmp_path, [ROWS[0] | {"options": None}]))


def with_python(folder, code, lines):
    (folder / "own.py").write_text(code)
    task = write_task(folder)
    task.write_text(task.read_text() + lines)
    return task


def test_a_function_with_a_parameter_called_name_still_gets_it(tmp_path):
    code = "def size(references, predictions, name):\n    return len(name)\n"
    task = with_python(tmp_path, code, "metric_list: [{metric: !function own.size, name: abc}]\n")
    assert run("oracle", task)["results"]["quiz"]["size,choice"] == 3


def test_process_results_runs_once_for_each_document(tmp_path, capsys):
    code = "def score(doc, answers):\n    print('called')\n    return {'iou': 1}\n"
    task = with_python(tmp_path, code, "process_results: !function own.score\nmetric_list: [{metric: iou}]\n")
    run(Scripted(), task, output_path=tmp_path / "run")
    assert capsys.readouterr().out.count("called") == 4


def test_a_users_functions_keep_options_called_name_and_when(tmp_path):
    code = (
        "def gets(references, predictions, **options):\n"
        "    return float(options == {'name': 'x', 'when': 'late'} and predictions == ['early'])\n"
        "class Says:\n"
        "    def __init__(self, when): self.when = when\n"
        "    def apply(self, resps, docs): return [self.when for _ in resps]\n"
    )
    (tmp_path / "own.py").write_text(code)
    task = write_task(tmp_path, filter_list=None, doc_to_choice=None)
    task.write_text(
        f"{task.read_text()}metric_list: [{{metric: !function own.gets, name: x, when: late}}]\n"
        "filter_list: [{name: own, filter: [{function: !function own.Says, when: early}]}]\n"
    )
    assert run(Scripted(), task)["results"]["quiz"]["gets,own"] == 1


def test_a_number_that_answers_an_open_row_is_no_index(tmp_path):
    rows = [ROWS[0] | {"answer": "4"}, ROWS[1] | {"answer": "0"}]
    with pytest.raises(UsageError, match="No target is 0"):
        run("oracle", mixed(tmp_path, rows))
