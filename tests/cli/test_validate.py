"""Tasks broken as contributors break them. One call must tell every fault, and nothing else."""

import re
import shutil

import pytest

from harness.cli.main import main
from harness.config.catalog import Catalog, load_with_includes
from harness.config.overrides import Overrides
from harness.task.task import Task
from tests.support import quiz_rows, write_task, write_yaml

TASK, DATA = "broken.yaml", "questions.csv"
CHOICE = "[{function: choice}, {function: take_first}]"
OPTIONS = '["{{ a }}", "{{ b }}", "{{ c }}", "{{ d }}"]'

# Changes to the files of `harness new`, and for each line of the answer: text on the line it blames, and its words.
BROKEN = {
    "a misspelt key, template, filter and metric": (
        {
            "doc_to_video": "doc_to_vidoe",
            "{{ question }}": "{{ questoin }}",
            "function: choice": "function: choise",
            "exact_match": "exactmatch",
        },
        [
            ("doc_to_vidoe", "Did you mean 'doc_to_video'"),
            ("choise", "Did you mean 'choice'"),
            ("exactmatch", "Did you mean 'exact_match'"),
            ("doc_to_text", "Did you mean 'question'.*document 0 and 3 more, at questions.csv:2, 3, 4 "),
        ],
    ),
    "a misspelt key whose value is wrong too": (
        {"doc_to_target: answer": "doc_to_taget: anwser"},
        [("doc_to_taget", "Did you mean 'doc_to_target'"), ("doc_to_taget", "Did you mean 'answer'")],
    ),
    "two misspelt variables in one template": (
        {"{{ question }}": "{{ qestion }} {{ hint }}"},
        [
            ("doc_to_text", "'qestion'. Did you mean 'question'"),
            ("doc_to_text", "'hint'. Choose from: a, answer, b, c, choices, d, question,"),
        ],
    ),
    "every key of one row": (
        {"media/2.mp4,Which way does the ball move?,left,right,up,down,B": "media/9.mp4,,left,right,up,down,E"},
        [
            ("doc_to_text", "is empty. Fill it in.*Empty here: question.*questions.csv:3\\)"),
            ("doc_to_video", "9.mp4: No such video.*questions.csv:3\\)"),
            ("doc_to_target", "'E' is not.*'down'.*questions.csv:3\\)"),
        ],
    ),
    "paths without their folder or suffix": (
        {"media/1.mp4": "1.mp4", "media/4.mp4": "media/4"},
        [
            ("doc_to_video", "Did you mean 'media/1.mp4'.*questions.csv:2"),
            ("doc_to_video", "Did you mean 'media/4.mp4'.*questions.csv:5"),
        ],
    ),
    "a file that is no video, under a title and a blank line": (
        {"video,question": "My questions\n\nvideo,question", "media/3.mp4": DATA},
        [("doc_to_video", "Not a video.*document 2, at questions.csv:6")],
    ),
    "a row after a filter": (
        {"test_split: test": "test_split: test\ndoc_filter: \"{{ answer != 'A' }}\"", "down,D": "down,sideways"},
        [("doc_to_target", "'sideways'.*document 2, at questions.csv:5")],
    ),
    "a row after a cell of two lines": (
        {"1.mp4,Which way does the ball move?": '1.mp4,"Look.\nWhich way?"', "down,D": "down,F"},
        [("doc_to_target", "'F'.*at questions.csv row 4")],
    ),
    "answers from 1, and a cap in words": (
        {",A\n": ",1\n", ",B\n": ",2\n", ",C\n": ",3\n", ",D\n": ",4\n", "1024": "many"},
        [("many", "Expected a whole number"), ("doc_to_target", "target: index_from_1")],
    ),
    "an unclosed tag and an unknown Jinja filter": (
        {
            "{{ question }}": "{{ question }",
            '"{{ b }}"': '"{{ b | trimm }}"',
            "doc_to_video: video": "doc_to_video: clip",
        },
        [
            ("doc_to_text", "Close each {{ with }}"),
            ("trimm", "Did you mean 'trim'"),
            ("doc_to_video", "Unknown column 'clip'"),
        ],
    ),
    "the metrics of multiple_choice without that output type": (
        {"metric: exact_match": "metric: acc\n  - metric: acc_norm"},
        [
            ("metric: acc", "`acc` needs `output_type: multiple_choice`.*exact_match"),
            ("acc_norm", "'acc_norm'.*exact_match"),
        ],
    ),
    "an lmms-eval task": (
        {"doc_to_video: video": "doc_to_visual: !function utils.visual"},
        [("", "docs/porting.md"), ("doc_to_visual", "doc_to_video")],
    ),
    "functions of a missing file": (
        {
            "doc_to_video: video": "doc_to_movies: !function utils.visual",
            "doc_to_target: answer": "doc_to_target: !function utils.target",
        },
        [
            ("doc_to_movies", "Did you mean .*'doc_to_video'"),
            ("doc_to_movies", "Put utils.py beside"),
            ("doc_to_target", "Put utils.py beside"),
        ],
    ),
    "lists without their dashes": (
        {"  - metric:": "  metric:", CHOICE: "choice"},
        [("filter: choice", "Start each item with a dash"), ("metric_list", "Start each item with a dash")],
    ),
    "two wrong steps and two wrong options": (
        {
            CHOICE: '\n      - {function: regex, regex_pattern: "(A"}\n      - {function: takefirst}',
            "metric: exact_match": "metric: exact_match\n    ignorecase: true\n    strip: true",
        },
        [
            ('"(A"', "filter.0: Wrong options for regex"),
            ("takefirst", "filter.1.function: .*'take_first'"),
            ("ignorecase", "Did you mean 'ignore_case'"),
            ("strip", "Choose from"),
        ],
    ),
    "settings of other tools": (
        {"max_frames: 32": "num_frames: 32", "fps: 2": "fps: 0", "max_gen_toks: 1024": "temprature: 0"},
        [
            ("num_frames", "Did you mean 'max_frames'"),
            ("fps: 0", "minimum of 0"),
            ("temprature", "Did you mean 'temperature'"),
        ],
    ),
    "a missing data file, and a bad metric": (
        {"test: questions.csv": "test: question.csv", "exact_match": "accuracy"},
        [("accuracy", "Unknown metric.*exact_match"), ("question.csv", "No such file.*Did you mean 'questions.csv'")],
    ),
    "no split": (
        {"test_split: test\n": "", "function: choice": "function: mcq"},
        [("task:", "Name the split"), ("mcq", "Unknown filter.*choice"), (None, "The documents were not checked")],
    ),
    "no name": (
        {"task: broken": "name: broken", "down,C": "down,"},
        [
            ("name: broken", "Unknown key 'name'. Remove it"),
            ("name: broken", "Add the missing key 'task'"),
            ("doc_to_target", "Fill it in.*questions.csv:4"),
        ],
    ),
    "a missing include": (
        {"test_split: test": "include: _base.yaml", "drop_empty": "drop_emtpy"},
        [("include:", "No such file"), ("drop_emtpy", "Did you mean 'drop_empty'")],
    ),
    "options that are no list, and a breakdown that is no column": (
        {OPTIONS: "a", "test_split: test": "test_split: test\nbreakdowns: [category]"},
        [("breakdowns", "Unknown column 'category'"), ("doc_to_choice", "Expected a list.*not 'left'")],
    ),
    "too many marks, and too many examples": (
        {"{{ question }}": "<video> <video> {{ question }}", "test_split: test": "test_split: test\nnum_fewshot: 8"},
        [("num_fewshot", "only 3 examples"), ("doc_to_text", "2 <video> marks for 1")],
    ),
    "a metric that brings its own aggregation, beside an error": (
        {"exact_match": "bleu", "drop_empty": "drop_emtpy"},
        [("drop_emtpy", "Did you mean 'drop_empty'")],
    ),
    "the right option twice, beside an error": (
        {"left,right,up,down,A": "left,left,up,down,A", "media/2.mp4": "media/two.mp4"},
        [("doc_to_choice", "The right option is there twice"), ("doc_to_video", "No such video")],
    ),
    "an unquoted template": (
        {"doc_to_target: answer": "doc_to_target: {{ answer }}"},
        [("doc_to_target", "quote it")],
    ),
    "a filter that loses every answer, beside an error": (
        {CHOICE: "[{function: regex, regex_pattern: '[0-9]+'}]", "media/1.mp4": "media/one.mp4"},
        [
            *[("filter_list", f"target '{way}' is changed by the filters") for way in ("left", "right", "up", "down")],
            ("doc_to_video", "No such video"),
        ],
    ),
}


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    assert main(["new", "broken", "--output_path", str(folder)]) == 0
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("case", BROKEN)
def test_one_call_tells_every_fault_with_its_line_and_hint(cli, workdir, starter, case):
    changes, expected = BROKEN[case]
    shutil.copytree(starter, workdir, dirs_exist_ok=True)
    for old, new in changes.items():
        (path,) = (path for path in (workdir / TASK, workdir / DATA) if old in path.read_text())
        path.write_text(path.read_text().replace(old, new))
    done = cli("validate", "--tasks", TASK)
    told = [line for line in done.err.splitlines() if "Add the choice filter" not in line]
    assert (done.status, len(told)) == (2, len(expected)), done.err
    lines = ["" if line.startswith("#") else line for line in (workdir / TASK).read_text().splitlines()]
    for blamed, words in expected:
        line = next(f":{number}" for number, text in enumerate(lines, 1) if blamed in text) if blamed else ""
        assert re.search(f"{TASK}{line}: .*{words}", done.err)


def test_many_faults_of_one_key_hide_none_of_another(cli, workdir):
    rows = [row | {"video": f"{number}.mp4"} for number, row in enumerate(quiz_rows(40))]
    rows[-1]["answer"] = "purple"
    err = cli("validate", "--tasks", write_task(workdir, rows, doc_to_video="video")).err
    assert err.count("No such video") == 10
    assert "... and 30 more in doc_to_video. (quiz, document 10 and 29 more, at quiz.jsonl:11, 12, 13 ...)" in err
    assert re.search(r"'purple'.*at quiz.jsonl:40\)", err)


def test_rows_are_counted_within_their_own_file_also_by_run(cli, workdir):
    write_task(workdir, [*quiz_rows(1), quiz_rows(1)[0] | {"answer": "pink"}], name="second")
    task = write_task(workdir, dataset_kwargs={"data_files": {"test": ["quiz.jsonl", "second.jsonl"]}})
    assert "document 5, at second.jsonl:2)" in cli("validate", "--tasks", task).err
    assert "document 5, at second.jsonl:2)" in cli("run", "--tasks", task, "--model", "oracle").err


@pytest.mark.parametrize("wanted", [["."], ["one.yaml", "three.yaml,two.yaml", "fine.yaml"]])
def test_a_file_that_cannot_be_read_hides_no_other(cli, workdir, wanted):
    write_task(workdir, name="one", repeats=0)
    write_task(workdir, name="two", doc_to_target="anwser")
    write_task(workdir, name="fine")
    (workdir / "three.yaml").write_text("task: [")
    done = cli("validate", "--tasks", *wanted)
    assert (done.status, done.out) == (2, "fine: 4 documents are fine.\n")
    assert sorted(re.findall(r"(\w+)\.yaml:\d+: ", done.err)) == ["one", "three", "two"]


@pytest.mark.parametrize("wanted", [["."], ["quiz", "--include_path", "."]])
def test_a_missing_include_hides_no_fault_however_the_file_is_reached(cli, workdir, wanted):
    write_task(workdir, include="_base.yaml", repeats=0)
    assert re.findall(r"quiz.yaml:\d+: (\w+): ", cli("validate", "--tasks", *wanted).err) == ["include", "repeats"]


def test_a_folder_without_a_task_is_not_taken_for_a_name(cli, workdir):
    write_task(workdir, task=None)
    assert "No YAML file in this folder has the key `task`" in cli("validate", "--tasks", ".").err


def test_only_a_marked_folder_is_left_out_of_the_catalogue(workdir, monkeypatch):
    for folder in ("puzzles", "vre/puzzles"):
        write_yaml(workdir / folder / "task.yaml", {"task": folder.replace("/", "_")})
    (workdir / "vre/puzzles/NO_TASKS.txt").touch()
    monkeypatch.setattr("harness.config.catalog.files", lambda package: workdir)
    assert list(Catalog.load().tasks) == ["puzzles"]


@pytest.mark.parametrize("matrix", [{"repeat": [1, 2]}, {"repeats": [0, 1]}])
def test_a_wrong_axis_of_a_sweep_is_one_fault(cli, workdir, matrix):
    done = cli("validate", "--tasks", write_task(workdir, matrix=matrix))
    assert (done.status, len(done.err.splitlines())) == (2, 1)


def test_an_aggregation_is_tried_on_the_oracles_scores(cli, workdir):
    (workdir / "utils.py").write_text("def total(values): return values.sum()")
    task = write_task(workdir)
    task.write_text(task.read_text() + "metric_list: [{metric: exact_match, aggregation: !function utils.total}]")
    done = cli("validate", "--tasks", task)
    assert (done.status, "utils.total failed: AttributeError" in done.err) == (0, True)


def test_a_fault_in_an_included_file_is_blamed_there_once(cli, workdir):
    write_task(workdir, name="_base", task=None, repeats="two")
    for name in ("one", "two"):
        write_yaml(workdir / f"{name}.yaml", {"include": "_base.yaml", "task": name})
    assert re.fullmatch(r"error: \S*_base.yaml:\d+: repeats: .*\n", cli("validate", "--tasks", ".").err)


def test_a_group_tells_every_unknown_member_and_its_tasks_faults(cli, workdir):
    write_task(workdir, repeats=0)
    write_yaml(workdir / "suite.yaml", {"group": "suite", "task": ["vet_cpu", "quiz", "vet_crad"]})
    err = cli("validate", "--tasks", "suite", "--include_path", ".").err
    assert re.findall(r"(\w+\.yaml:\d+): ", err) == ["suite.yaml:3", "suite.yaml:5", "quiz.yaml:17"]


def test_a_data_set_of_the_hub_is_fetched_only_when_it_is_named(workdir):
    spec = load_with_includes(write_task(workdir, dataset_path="some-lab/clips", dataset_kwargs=None))
    assert Task(spec, Overrides()).needs_outside_data
    (workdir / "some-lab/clips").mkdir(parents=True)
    assert not Task(spec, Overrides()).needs_outside_data


def test_a_stateful_task_tells_all_its_faults(cli):
    changes = ["doc_source.sed=1", "environment.checkpoint=[1]", "metric_list.0.metric=mean", "analyses=[lerning]"]
    err = cli("validate", "--tasks", "vre", *(f"--set={change}" for change in changes)).err
    assert all(f"Did you mean {meant!r}" in err for meant in ("seed", "checkpoints", "learning"))
    assert "Unknown metric 'mean'" in err


def test_a_broken_variant_is_a_warning_until_it_is_chosen(cli, workdir):
    task = write_task(workdir, prompts={"short": {"doc_to_text": "{{ questoin }}"}})
    runs = [cli("validate", "--tasks", task, *flags) for flags in ([], ["--prompt", "short"])]
    assert [(run.status, "Did you mean 'question'" in run.err) for run in runs] == [(0, True), (2, True)]
