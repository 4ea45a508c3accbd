"""`harness validate` on puzzles. tests/cli runs it on all the shipped ones."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from harness.suites.vre.environment import HiddenRuleEnvironment
from harness.suites.vre.source import PuzzleSource
from harness.utils.hashing import digest
from tests.suites.vre.support import TASK_FOLDER, shipped
from tests.suites.vre.test_source import PUZZLE

# A board holds only some of the numbers, so the threshold can fall in a gap that exploring leaves.
THRESHOLD = """\
id: 1
theme: pond
layout: geometric
mechanics: [order]
hidden_rule: A number over {{ hidden.bar }} pays 3, and any other costs 2.
engine: pick
max_actions: 3
board:
  arrangement: scatter
  places: 6
  pieces:
    - {count: 6, number: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
hidden:
  bar: {kind: values, from: [5, 6, 7]}
reward_source: collect
rule:
  points:
    if: [{less: [hidden.bar, here.number]}, 3, -2]
"""


@pytest.fixture
def validate(cli, workdir):
    def call(*texts, ids=None, settings=()):
        for number, text in enumerate(texts, start=1):
            (workdir / f"{number}.yaml").write_text(re.sub(r"(?m)^id: \d+", f"id: {number}", text))
        settings = [f"doc_source.path={workdir}", *settings, *([f"doc_source.ids={ids}"] if ids else [])]
        return cli("validate", "--tasks", "vre", *(word for setting in settings for word in ("--set", setting)))

    return call


def with_points(points):
    return yaml.safe_dump(yaml.safe_load(PUZZLE) | {"rule": {"points": yaml.safe_load(points)}})


def test_a_good_puzzle_passes_and_its_figures_are_printed(validate):
    done = validate(PUZZLE)
    assert (done.status, done.err) == (0, "")
    header, _, row = (line.strip("|").split("|") for line in done.out.splitlines()[:3])
    figures = {name.strip(): float(cell) for name, cell in zip(header, row, strict=True)}
    assert figures["Candidates"] > figures["Rivals"] >= 20
    assert all(1 <= figures[name] <= 10 for name in ("Attempts", "Difficulty"))
    assert 0 < figures["Chance"] <= 0.5


def test_an_unlearnable_puzzle_fails_with_the_confusable_rule_and_a_salt_that_cures_it(validate):
    done = validate(THRESHOLD)
    assert done.status == 2
    assert re.search(r"1\.yaml:16: rule: No attempt can tell this rule from .* in which \w+", done.err)
    assert validate(THRESHOLD + re.search(r"`(salt: \d+)`", done.err)[1]).status == 0


def test_a_secret_that_takes_more_than_ten_attempts_to_find_fails(validate):
    needle = yaml.safe_load(THRESHOLD) | {"max_actions": 1, "hidden_rule": "One number pays."}
    numbers = list(range(0, 60, 3))
    needle["board"] |= {"places": 20, "pieces": [{"count": 20, "number": numbers}]}
    needle["hidden"] = {"bar": {"kind": "values", "from": numbers}}
    needle["rule"] = {"points": {"if": [{"equal": ["hidden.bar", "here.number"]}, 3, 0]}}
    assert "10 attempts don't tell this rule from one" in validate(yaml.safe_dump(needle)).err


def test_a_puzzle_with_few_rivals_fails(validate):
    tiny = yaml.safe_load(with_points("{multiply: [hidden.prize, here.number]}")) | {"max_actions": 1}
    tiny["board"] = {"arrangement": "row", "places": 2, "pieces": [{"count": 2, "number": [0, 1]}]}
    assert re.search(r"give \d+ rivals, and 20 are needed", validate(yaml.safe_dump(tiny)).err)


def test_a_recoloured_rule_is_refused_even_when_only_one_id_is_checked(validate):
    done = validate(PUZZLE, with_points("{multiply: [{mod: [here.number, 3]}, hidden.prize]}"), ids=[1])
    assert re.search(r"1\.yaml:16: rule: Colours, names and numbers aside, this is the rule of \S+2\.yaml", done.err)


def test_three_may_share_a_skeleton_and_four_may_not(validate):
    others = [with_points(f"{{multiply: [hidden.prize, {{mod: [here.{trait}, 2]}}]}}") for trait in ("x", "y", "mark")]
    assert validate(PUZZLE, *others[:2], ids=[1]).status == 0
    assert "points: multiply(_, mod(_, _)). At most 3" in validate(PUZZLE, *others, ids=[1]).err


def test_every_fault_is_reported_and_none_stops_the_check_of_other_ids(validate):
    texts = [PUZZLE, PUZZLE.replace("pond", "pnod"), with_points("{add: [hidden.prize, 1], less: here}")]
    done = validate(*texts)
    assert re.search(r"(?s)2\.yaml:2: theme.*3\.yaml:\d+: rule\.points", done.err)
    assert re.search(r"(?m)^\|1 ", done.out)
    assert validate(*texts, "id: [", ids=[1]).status == 0


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("introduction", lambda doc: doc["hidden_rule"]),
        ("introduction", lambda doc: doc["reward_source"]),
        ("feedback", lambda doc: doc["exploration"]["best"]),
        ("unknown_action", lambda doc: doc["hidden_values"]),
        ("too_many", lambda doc: doc["mechanics"]),
        ("test", lambda doc: doc["test"]["best_actions"]),
    ],
)
def test_a_prompt_that_gives_the_rule_away_is_caught(validate, monkeypatch, template, secret):
    say = HiddenRuleEnvironment._text

    def leaky(self, name, **particulars):
        return say(self, name, **particulars) + (f" Hint: {secret(self._doc)}" if name == template else "")

    monkeypatch.setattr(HiddenRuleEnvironment, "_text", leaky)
    assert re.search(r"1\.yaml: The model is sent something that depends on the rule: .*Hint", validate(PUZZLE).err)


def test_a_file_name_that_gives_the_rule_away_is_caught(validate, monkeypatch, tmp_path_factory):
    locate, folder = PuzzleSource.locate, tmp_path_factory.mktemp("pictures")

    def leaky(self, doc, value):
        (path := folder / f"{doc['mechanics'][0]}.png").write_bytes(locate(self, doc, value).read_bytes())
        return path

    monkeypatch.setattr(PuzzleSource, "locate", leaky)
    assert "depends on the rule: 'parity.png" in validate(PUZZLE).err


def test_an_oracle_that_falls_short_is_caught(validate, monkeypatch):
    monkeypatch.setattr(HiddenRuleEnvironment, "oracle_reply", lambda self, turn: "ACTIONS: A")
    assert re.search(r"The oracle scores [\d.]+, not 1", validate(PUZZLE).err)


def test_guidance_is_the_same_in_every_process_and_only_the_first_use_pays(tmp_path, monkeypatch):
    script = (
        "import json, pathlib, sys; from harness.suites.vre.source import PuzzleSource;"
        "print(json.dumps(PuzzleSource(pathlib.Path(sys.argv[1]), path='puzzles', ids=[5], guided=True).doc(0)))"
    )
    variables = os.environ | {"HARNESS_CACHE": str(tmp_path), "PYTHONHASHSEED": "7"}
    other = subprocess.run([sys.executable, "-c", script, TASK_FOLDER], env=variables, capture_output=True, check=True)
    doc = PuzzleSource(TASK_FOLDER, path="puzzles", ids=[5], guided=True).doc(0)
    assert doc == json.loads(other.stdout)
    assert doc.keys() - shipped(5).keys() == {"reference_attempts", "reference_difficulty"}
    assert all(1 <= count <= 10 for count in (doc["reference_difficulty"], len(doc["reference_attempts"])))

    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))
    monkeypatch.delattr("harness.suites.vre.learner.study_of")
    assert PuzzleSource(TASK_FOLDER, path="puzzles", ids=[5], guided=True).doc(0) == doc


def test_the_reference_attempts_have_not_changed():
    """A new operator can change them too. If that is meant, raise `rivals.VERSION` and the version of vre_guided."""
    source = PuzzleSource(TASK_FOLDER, path="puzzles", ids=[3, 5, 9], guided=True)
    assert digest([source.doc(index)["reference_attempts"] for index in range(3)])[:16] == "63ca8cc7e23674aa"


def test_guidance_warns_where_the_learner_fails(tmp_path, caplog):
    (tmp_path / "mine.yaml").write_text(THRESHOLD)
    doc = PuzzleSource(tmp_path, path=".", guided=True).doc(0)
    assert doc["reference_attempts"]
    assert doc["reference_difficulty"] is None
    assert "Puzzle 1: The reference learner's attempts don't reveal enough" in caplog.text


def test_a_rule_that_is_written_into_a_template_is_caught(validate):
    rules = " ".join(yaml.safe_load(PUZZLE)["hidden_rule"].replace("{{ hidden.prize }}", str(n)) for n in range(9))
    assert "depends on the rule" in validate(PUZZLE, settings=[f"environment.templates.attempt={rules}"]).err


def test_a_rule_in_words_must_hold_its_hidden_values(validate):
    assert (
        "hidden_rule: This text never mentions hidden.prize" in validate(PUZZLE.replace("{{ hidden.prize }}", "7")).err
    )


def test_another_seed_is_played_with_a_warning_unless_its_boards_were_checked(cli, workdir):
    (workdir / "1.yaml").write_text(PUZZLE)
    own, seed = f"--set=doc_source.path={workdir}", "--set=doc_source.seed=1"
    played = [cli("run", "-t", "vre", "-M", "oracle", "-L", 1, *flags) for flags in ([own], [own, seed], [seed])]
    assert [(run.status, "unlearnable" in run.err) for run in played] == [(0, False), (0, True), (0, False)]
