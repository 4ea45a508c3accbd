"""`harness new`, and the schema that it points editors to."""

import json
import re
import shlex
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from harness.cli.new import _schema_address
from harness.config.schema import load_schema
from harness.config.yaml_file import load_yaml
from tests.support import saved_run

ROOT = Path(__file__).parents[2]
SCHEMA = ROOT / "schemas/task_file.schema.json"


@cache
def retrieve(address):
    return Resource.from_contents(json.loads(Path(url2pathname(urlsplit(address).path)).read_bytes()))


def flagged(content, address=None):
    """By a stock validator, which knows only how to read a file."""
    validator = Draft202012Validator({"$ref": address or SCHEMA.as_uri()}, registry=Registry(retrieve=retrieve))
    return [error.message for error in validator.iter_errors(content)]


@pytest.mark.parametrize(("name", "kind"), [("just_started", "video"), ("2024", "image"), ("no", "text")])
def test_the_commands_that_it_prints_work_at_once(cli, workdir, name, kind):
    made = cli("new", name, "--kind", kind, *(["-o", "my tâsks"] if kind == "image" else []))
    validated, shown, _ = runs = [cli(*shlex.split(line)) for line in re.findall(r"^ +harness (.*)", made.out, re.M)]
    assert ([run.status for run in runs], validated.err) == ([0, 0, 0], "")
    assert re.findall(r"^\[(video|image):", shown.out, re.M) == [kind] * (kind != "text")
    assert saved_run(workdir / "results")[0]["summary"][name]["score"] == 1
    (task,) = workdir.rglob("*.yaml")
    address = task.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert flagged(load_yaml(task).data, address) == []


def test_a_new_environment_validates_and_runs_at_once(cli, workdir):
    made = cli("new", "mine", "--kind", "environment")
    validated, shown, _ = runs = [cli(*shlex.split(line)) for line in re.findall(r"^ +harness (.*)", made.out, re.M)]
    assert ([run.status for run in runs], validated.err, "[image: " in shown.out) == ([0, 0, 0], "", True)
    assert cli("run", "--tasks", "tasks/mine", "--model", "random", "-o", "guesses").status == 0
    oracle, random = (saved_run(workdir / folder)[0]["summary"]["mine"] for folder in ("results", "guesses"))
    assert (oracle["score"], 0 < random["score"] < 1, random["unparsed"]) == (1, True, 0)
    assert flagged(load_yaml(workdir / "tasks/mine/mine.yaml", may_name_functions=True).data) == []


def test_in_a_clone_the_schemas_address_is_relative():
    assert _schema_address(ROOT / "tasks/my_clips") == "../../schemas/task_file.schema.json"


@pytest.mark.parametrize("taken", ["mine.yaml", "questions.csv", "media"])
def test_nothing_is_overwritten_or_left_half_made(cli, workdir, taken):
    (workdir / taken).write_text("precious")
    done = cli("new", "mine", "-o", ".")
    assert (done.status, taken in done.err) == (2, True)
    assert {path.name: path.read_text() for path in workdir.iterdir()} == {taken: "precious"}


@pytest.mark.parametrize("name", ["../up", "my clips", "", "a\n", "mine.yaml", "vet_cup", "vet"])
def test_a_name_that_is_wrong_or_taken_is_refused(cli, workdir, name):
    assert (cli("new", name).status, list(workdir.iterdir())) == (2, [])


def test_an_editor_flags_no_shipped_task_fragment_or_example():
    """Puzzles have a schema of their own, and the puzzles' templates are no part of a task."""
    paths = [path for folder in ("tasks", "examples") for path in (ROOT / folder).rglob("*.yaml")]
    paths = [path for path in paths if path.parent.name != "puzzles" and not path.match("vre/_*templates.yaml")]
    assert len(paths) > 50
    assert {path: found for path in paths if (found := flagged(load_yaml(path, may_name_functions=True).data))} == {}


@pytest.mark.parametrize(
    "content",
    [
        {"doc_to_vidoe": "video"},
        {"task": "a", "include": "b.yaml", "video": {"fps": "fast"}},
        {"task": "a", "doc_source": {"type": "shell_game"}, "doc_to_text": "question"},
        {"task": ["a", "b"], "include": "b.yaml"},
        {"group": "a", "task": ["b"], "aggregate_metric_list": [{"metrc": "exact_match"}]},
    ],
)
def test_an_editor_flags_what_is_wrong(content):
    assert flagged(content)


def test_the_editors_schema_has_every_key_and_rule_with_a_description():
    task, group, editors = map(load_schema, ("task", "group", "task_file"))
    assert editors["properties"].keys() == task["properties"].keys() | group["properties"].keys()
    assert len(editors["else"]["then"]["allOf"]) == len(task["allOf"])

    def undescribed(schema):
        for key, rule in schema.get("properties", {}).items():
            yield from [key] * ("description" not in rule) + list(undescribed(rule))
        for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("$defs", {}).values()):
            yield from undescribed(inner) if isinstance(inner, dict) else ()

    assert [*undescribed(task), *undescribed(group)] == []
