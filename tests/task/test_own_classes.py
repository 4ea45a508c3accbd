"""A source and an environment that a task names with `!function`."""

import shutil
from typing import ClassVar, get_origin

import pytest

from harness import simple_evaluate
from harness.api import Environment, Source, UsageError
from harness.api.compat import adapted
from harness.results.comparability import are_comparable
from tests.support import Scripted, saved_run
from tests.task.test_conformance import MOVE, ORACLE, RESET, SOLVED, task_with


def run(path, model):
    return simple_evaluate(model, tasks=[path], output_path="run")


@pytest.mark.slow
def test_an_edit_changes_the_hash_and_the_ranking_but_asks_only_what_changed(workdir, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(workdir / "cache"))
    first = run(task_with(workdir), model := Scripted("left"))
    assert model.requests[0].messages[0].parts[0].load().size == (384, 64)
    shutil.rmtree(workdir / "cache")
    again = run(task_with(workdir), model := Scripted("left"))
    assert (again["task_hashes"], are_comparable(first, again, "mine")) == (first["task_hashes"], True)

    rescored = run(task_with(workdir, SOLVED, '{"solved": 0.25})]'), model)
    assert (rescored["summary"]["mine"]["score"], model.requests) == (0.25, [])
    assert (rescored["task_hashes"] == first["task_hashes"], are_comparable(first, rescored, "mine")) == (False, False)
    run(task_with(workdir, '{"seed": index}', '{"seed": index, "note": (1, 2)}'), model)
    assert model.requests == []

    run(task_with(workdir, '"red")', '"red" if self.steps else "blue")'), model)
    assert len(model.requests) == 3


def test_an_error_in_mid_run_names_its_line_and_loses_no_reply(workdir):
    path = task_with(workdir, MOVE, '{"left": -1, "right": 1}[action]')
    lines = (workdir / "mine.py").read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if "[action]" in text)
    with pytest.raises(UsageError, match=rf"mine.yaml:3: environment.type: .*KeyError\(None\) at \S+mine.py:{line}\.$"):
        run(path, model := Scripted("pass"))
    paid = len(model.requests)
    assert run(task_with(workdir), model)["summary"]["mine"]["requests"] == len(model.requests) > paid > 0


@pytest.mark.parametrize("command", [["validate"], pytest.param(["run", "--model", "oracle"], marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (RESET, "self.steps = = 0", "SyntaxError('invalid syntax')"),
        ("from random import Random", "from randon import Random", "No module named 'randon'"),
        (RESET, "self.steps = numpy.zeros(2).reshape(3)", "ValueError"),
        ("return 3", "return count", "NameError"),
    ],
)
def test_an_error_names_the_users_line(cli, workdir, command, old, new, message):
    done = cli(*command, "--tasks", task_with(workdir, old, new))
    lines = (workdir / "mine.py").read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if new in text)
    assert (done.status, message in done.err, f"{workdir / 'mine.py'}:{line}." in done.err) == (2, True, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("!function mine.Corridor", "Write `environment: {type: !function mine.Corridor}`"),
        ("{type: !function mine.Coridor}", "Did you mean 'Corridor'"),
        ("{type: !function mine.Corridor, lenght: 3}", "Did you mean 'length'"),
        ("{type: '!function mine.Corridor'}", "without quotes"),
        ("{type: !function mine.Corridor, length: !function mine.Seeds}", "not supported for this key"),
    ],
)
def test_a_wrong_task_file(cli, workdir, written, message):
    path = task_with(workdir)
    path.write_text(path.read_text().replace("{type: !function mine.Corridor}", written))
    done = cli("validate", "--tasks", path)
    assert (done.status, "mine.yaml:3: " in done.err, message in done.err) == (2, True, True)


def test_a_file_beside_it_is_not_imported_and_the_error_says_so(workdir):
    (workdir / "neighbour.py").touch()
    with pytest.raises(UsageError, match=r"Merge neighbour.py in, or add \S+ to PYTHONPATH"):
        run(task_with(workdir, RESET, "import neighbour"), "oracle")


@pytest.mark.slow
def test_saved_results_run_the_code_only_when_its_task_is_named(cli, workdir):
    before = run(path := task_with(workdir), Scripted("left"))
    assert "Scoring again would run !function mine.Corridor" in cli("score", "run", "-o", "again").err
    assert cli("score", "run", "-o", "again", "--set", f"functions_from={path}").status == 0
    after = saved_run(workdir / "again")[0]
    assert (after["summary"], after["task_hashes"]) == (before["summary"], before["task_hashes"])


@pytest.mark.slow
def test_an_environment_needs_no_oracle(cli, workdir):
    path = task_with(workdir, ORACLE, "return super().oracle_reply(turn)")
    assert "This task has no oracle." in cli("show", "--tasks", path).out
    assert "This task has no oracle" in cli("run", "--tasks", path, "--model", "oracle").err
    assert run(path, Scripted("left"))["summary"]["mine"]["n"] == 3


def test_a_question_may_have_a_source_of_its_own(workdir):
    path = task_with(workdir, '{"seed": index}', '{"seed": numpy.int64(index)}')
    path.write_text(
        "task: mine\ndoc_source: {type: !function mine.Seeds}\ndoc_to_text: Say {{ seed }}\ndoc_to_target: seed"
    )
    assert run(path, Scripted("1"))["summary"]["mine"]["score"] == pytest.approx(1 / 3)


def test_the_seeds_of_two_draws_differ(workdir):
    def seeds(seed):
        source = {"type": "seeds", "count": 50, "seed": seed}
        task = {"task": "mine", "doc_source": source, "doc_to_text": "Say {{ seed }}", "doc_to_target": "seed"}
        samples = simple_evaluate("oracle", tasks=[task], output_path=None)["samples"]["mine"]
        return {sample["doc"]["seed"] for sample in samples}

    assert len(seeds(0) | seeds(1)) == 100


@pytest.mark.parametrize("base", [Source, Environment])
def test_a_users_class_keeps_every_class_attribute(base):
    names = [name for name, kind in base.__annotations__.items() if get_origin(kind) is ClassVar]
    stand_in = adapted(type("Mine", (), dict.fromkeys(names, "own")), base)
    assert {getattr(stand_in, name, name) for name in names} == {"own"}


@pytest.mark.parametrize(
    ("found", "message"),
    [("Image.new('RGB', (8, 4))", None), ("numpy.zeros((4, 8, 3), 'uint8')", None), ("None", "`locate` must give")],
)
def test_a_source_may_give_a_picture_in_place_of_its_file(workdir, found, message):
    (workdir / "drawn.py").write_text(
        "import numpy\nfrom PIL import Image\nfrom harness.api import Source\n\n"
        "class Drawn(Source):\n"
        "    def __init__(self, folder): pass\n"
        "    def __len__(self): return 1\n"
        "    def doc(self, index): return {'image': 'a.png', 'answer': 'black'}\n"
        f"    def locate(self, doc, value): return {found}\n"
    )
    (path := workdir / "drawn.yaml").write_text(
        "task: drawn\ndoc_source: {type: !function drawn.Drawn}\n"
        "doc_to_image: image\ndoc_to_text: Which colour?\ndoc_to_target: answer\n"
    )
    if message:
        with pytest.raises(UsageError, match=rf"drawn.py:9: {message}"):
            run(path, Scripted("black"))
    else:
        run(path, model := Scripted("black"))
        assert model.requests[0].messages[0].parts[0].load().size == (8, 4)
