"""Each conformance check fails on an environment or a source that is broken in that one way."""

import re
from importlib.resources import files

import pytest

from harness import check_environment
from harness.api import UsageError
from harness.config.catalog import Catalog, load_with_includes
from harness.config.overrides import Overrides
from harness.task.conformance import check_conformance
from harness.task.task import Task
from tests.support import write_task

STARTER = (files("harness.cli") / "starter_environment.py.jinja").read_text()
SOURCE = """
class Seeds:
    def __init__(self, folder): ...

    def __len__(self):
        return 3

    def doc(self, index):
        return {"seed": index}
"""
TASK = "task: mine\ndoc_source: {type: !function mine.Seeds}\nenvironment: {type: !function mine.Corridor}\n"
READ = 'read_action(replies[0], ["left", "right"])'
MOVE = '{"left": -1, "right": 1}.get(action, 0)'
SOLVED = '{"solved": float(self.ball == self.goal)})]'
ORACLE = 'return "left" if self.goal < self.ball else "right"'
RESET = "self.steps = 0"
REPLAY = r"When document \d is played again with the same replies, "


def task_with(folder, *changes):
    code = f"import itertools, random, numpy\nCOUNT = itertools.count()\n{STARTER}{SOURCE}"
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert code.count(old) == 1
        code = code.replace(old, new)
    (folder / "mine.py").write_text(code)
    (path := folder / "mine.yaml").write_text(TASK)
    return path


BROKEN = {
    "unseeded": (('Random(doc["seed"])', "Random(next(COUNT))"), f"{REPLAY}the turn at step 0 differs"),
    "global generator": (
        (RESET, f'{RESET}; random.seed(doc["seed"])', "right.", 'right." + str(random.random()) + "'),
        f"{REPLAY}the turn",
    ),
    "state on the class": ((RESET, "Corridor.steps = 0", "self.steps += 1", "Corridor.steps += 1"), REPLAY),
    "an oracle that plays": ((ORACLE, f"self.length += 1; {ORACLE}"), f"{REPLAY}the turn at step 1 differs"),
    "a seed that it disowns": (('Random(doc["seed"])', "Random(seed)"), "With uses_seed = False"),
    "unsteady verdicts": (("[verdict]", '[verdict + "!" * next(COUNT)]'), f"{REPLAY}its verdicts"),
    "unsteady outcome": ((SOLVED, SOLVED + ', details={"n": next(COUNT)}'), f"{REPLAY}its outcome differs in details"),
    "no turn": (("if self.ball == self.goal or", "if True or"), "ended before its first turn"),
    "a bare turn": (("return [Turn(", "return (Turn(", '"right"))]', '"right")))'), "must give a list of Turn"),
    "a bare message": (("(message,)", "(message)"), "each Turn a list of Message"),
    "a wrong role": (('"user"', '"human"'), "one of the roles system, user, assistant, not 'human'"),
    "an unknown guest": (("step=self.steps", 'step=self.steps, guest="rival"'), "one of `other_models`, not 'rival'"),
    "NumPy's step": (("step=self.steps", "step=numpy.int64(self.steps)"), "plain str and int"),
    "uncounted steps": (("step=self.steps, ", ""), "Two turns have the same seat and step"),
    "a bare verdict": (("[verdict]", "verdict"), r"mine.py:\d+: `step` must give a list with one verdict"),
    "two verdicts": (("[verdict]", "[verdict] * 2"), "one verdict for each reply"),
    "empty replies": ((READ, '"ok", (replies[0].text + " x" * bool(replies[0].text)).split()[0]'), "with empty"),
    "garbage": (
        (MOVE, f"{MOVE} + 0 * (replies[0].text.isdigit() and int(replies[0].text))"),
        r"failed: ValueError.* at \S+mine.py:\d+. .*garbage.*after the reply '\u00b2'",
    ),
    "a failed sample": (
        ("Outcome, Score", "Outcome, SampleError, Score", READ, f"{READ}\n        if not action: raise SampleError()"),
        "The sample failed",
    ),
    "the oracle's wording": ((ORACLE, 'return "west"'), "calls 'west' unparsed, but `oracle_reply` must"),
    "random's wording": (("rng.choice(turn.actions)", '"Action: up"'), "illegal, but `random_reply` must"),
    "a number as a reply": ((ORACLE, "return 1"), "`oracle_reply` must give the text of a reply, not 1"),
    "a bare score": ((f"Outcome(scores=[Score(metrics={SOLVED})", "1.0"), r"must give Outcome\(scores"),
    "unnamed metrics": ((SOLVED, "[1.0])]"), "its metrics as a dict"),
    "a missing metric": (('("solved",)', '("solved", "steps")'), "the metric 'steps' as a finite float, not None"),
    "a metric that is NaN": (("float(self.ball == self.goal)", "numpy.nan"), "'solved' as a finite float, not nan"),
    "a missing comma": (('("solved",)', '("solved")'), "Its class names no metrics"),
    "chance in words": ((SOLVED, SOLVED + ', chance="half"'), "`chance` as a finite float"),
    "unsaved details": ((SOLVED, SOLVED + ', details={"seen": {1}}'), "details that can be saved as JSON"),
    "a changed document": ((RESET, f'{RESET}; doc["seen"] = True'), "The episode changed its document"),
    "a missing method": (("def random_reply", "def other"), r"must define `random_reply\(self, turn, rng\)`"),
    "other parameters": (("reset(self, doc, seed)", "reset(self, doc)"), r"must define `reset\(self, doc, seed\)`"),
    "no constructor": (("def __init__(self, context,", "def other(self,"), r"`__init__\(self, context\)`"),
    "a wrong part": (("[picture, ", "[picture.tobytes(), "), r"A part of a message is .* at \S+mine.py:\d+"),
    "unsteady documents": (('{"seed": index}', '{"seed": next(COUNT)}'), "Document 2 changes when it is read again"),
    "a bare document": (('{"seed": index}', "index"), "doc_source.type: .*`doc` must give a dict, not 0"),
    "an unsaved document": (('{"seed": index}', '{"seed": {index}}'), "a set can't be saved as JSON"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_class_fails(tmp_path, name):
    changes, message = BROKEN[name]
    with pytest.raises(UsageError, match=rf"mine.yaml:[23]: .*{message}"):
        check_conformance(Task(load_with_includes(task_with(tmp_path, *changes)), Overrides()), range(3))


def test_an_episode_that_bad_replies_never_end_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.task.checked.MOST_STEPS", 20)
    with pytest.raises(UsageError, match=r"hasn't ended after 20 steps.*with empty replies"):
        check_environment(task_with(tmp_path, " or self.steps == self.length", ""))


@pytest.mark.parametrize("changes", [(), ("def oracle_reply", "def other")], ids=["whole", "without an oracle"])
def test_a_sound_one_passes(cli, workdir, changes):
    check_environment(path := task_with(workdir, *changes), set={"environment.length": 3})
    assert cli("validate", "--tasks", path).out == "mine: 3 documents are fine.\n"


def test_validate_makes_the_same_checks(cli, workdir):
    changes, message = BROKEN["unseeded"]
    done = cli("validate", "--tasks", task_with(workdir, *changes))
    assert (done.status, bool(re.search(message, done.err))) == (2, True)


def test_a_task_with_nothing_to_check_does_not_pass(tmp_path):
    with pytest.raises(UsageError, match="has no `environment` or `doc_source`"):
        check_environment(write_task(tmp_path))
    with pytest.raises(UsageError, match="1 or more documents"):
        check_environment(task_with(tmp_path), limit=0)


SHIPPED = {
    "selftest": "selftest",
    "hidden_rule": "vre",
    "generated_rule": "vre_hard",
    "game_decision": "vs_kuhn_poker_decision",
    "game_reasoning": "vs_kuhn_poker_reasoning",
    "game_perception_combined": "vs_kuhn_poker_perception",
    "kuhn_exact": "vs_kuhn_poker_exact",
}


@pytest.mark.slow
@pytest.mark.games
@pytest.mark.parametrize("kind", SHIPPED)
def test_the_shipped_environments_pass(kind):
    assert Catalog.load().tasks[SHIPPED[kind]].get(("environment", "type")) == kind
    check_environment(SHIPPED[kind], limit=1)
