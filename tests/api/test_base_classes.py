"""Sources and environments of other packages: on the base classes, and as they were written for the first release."""

import json
import shlex
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pytest
from PIL import Image

from harness import simple_evaluate
from harness.api import Environment, Finding, Message, Outcome, Score, Source, Text, Turn
from harness.api.registry import ENVIRONMENTS, SOURCES
from tests.support import Scripted, saved_run, write_task, write_yaml
from tests.test_docs import blocks


@pytest.fixture
def install(workdir, monkeypatch):
    """Make entry points visible to this process, as an installed package does."""

    def forget():
        for registry in (SOURCES, ENVIRONMENTS):
            vars(registry).pop("_plugins", None)

    def call(groups):
        (info := workdir / "mine-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
        entries = (f"[{group}]\n{name} = {value}\n" for group in groups for name, value in groups[group].items())
        (info / "entry_points.txt").write_text("".join(entries))
        monkeypatch.syspath_prepend(workdir)
        forget()

    yield call
    forget()


@pytest.fixture
def task_of(install, workdir):
    def call(source, environment, **keys):
        groups = {"harness.sources": source, "harness.environments": environment}
        install({group: {"mine": f"{__name__}:{cls.__name__}"} for group, cls in groups.items()})
        spec = {"task": "mine", "doc_source": {"type": "mine"}, "environment": {"type": "mine"}}
        return write_yaml(workdir / "mine.yaml", spec | keys)

    return call


def test_the_manuals_example(cli, workdir):
    (workdir / "guessing.py").write_text(blocks("extending.md", "python")[0])
    (workdir / "guess.yaml").write_text(blocks("extending.md", "yaml")[0])
    runs = [cli(*shlex.split(line)[1:]) for line in blocks("extending.md", "sh")[0].splitlines()]
    exec(blocks("extending.md", "python")[1], names := {})
    names["test_guessing"]()
    assert [run.status for run in runs] == [0, 0]
    summary = saved_run(workdir / "results")[0]["summary"]["guess"]
    assert (summary["score"], summary["n"], summary["chance"]) == (1, 20, pytest.approx(0.3439))


class Digits:
    __slots__ = ("folder",)

    def __init__(self, folder):
        self.folder = folder

    def __len__(self):
        return 3

    def doc(self, index):
        return {"digit": index}

    def locate(self, doc, value):
        Image.new("L", (8, 8), doc["digit"]).save(path := Path(self.folder, "drawn.png"))
        return path


class Drawing:
    """Every optional method of a source."""

    __slots__ = ()
    needs_outside_data = True

    def check(self, index, new_environment):
        return Finding({"Metric": "echoed"}, [f"Digit {index} is odd."] if index % 2 else [])

    def check_renderer(self, docs): ...

    def media_names(self, doc):
        return [f"{doc['digit']}.png"]

    def metadata_files(self, docs, questions):
        return {"digits.json": [doc["digit"] for doc in docs]}

    def animations(self, doc, details):
        return {"film.png": self.locate(doc, "film")}


class Echo:
    """Seat 0 says the digit. So does seat 1, if another model has it."""

    __slots__ = ("digit", "said", "word")
    metrics = ("echoed",)
    seats = (None,)

    def __init__(self, stage, word="Say"):
        self.word = word

    def reset(self, doc, seed):
        self.digit, self.said = str(doc["digit"]), []

    def turns(self):
        messages = (Message("user", (Text(f"{self.word} {self.digit}"),)),)
        turns = [Turn(messages=messages, seat=str(seat), guest=name) for seat, name in enumerate(self.seats)]
        return [] if self.said else turns

    def step(self, replies):
        self.said = [reply.answer for reply in replies]
        return ["ok"] * len(replies)

    def outcome(self):
        return Outcome(scores=[Score(metrics={"echoed": self.said[0] == self.digit})], details={"moves": [self.said]})

    def oracle_reply(self, turn):
        return self.digit

    def random_reply(self, turn, rng):
        return "no idea"


class NewSource(Drawing, Digits, Source):
    generates_media = has_animations = True


class NewEnvironment(Echo, Environment):
    seats = (None, "rival")
    baseline_settings = {"word": "Repeat"}  # noqa: RUF012
    dry_run_documents = 2

    def __init__(self, stage, word="Say"):
        super().__init__(stage, word)
        self.other_models = {"rival": {"model": "random"}}


class Sealed(type):
    """Its classes can be neither changed nor subclassed."""

    def __init__(cls, name, bases, members):
        assert not any(isinstance(base, Sealed) for base in bases)

    def __setattr__(cls, name, value):
        raise TypeError(name)


class OldNames:
    __slots__ = ()
    seats = (None, "rival")
    for_baselines = {"word": "Repeat"}  # noqa: RUF012
    rehearsed_documents = 2


class SealedSource(Drawing, Digits, metaclass=Sealed):
    __slots__ = ()


class SealedEnvironment(OldNames, Echo, metaclass=Sealed):
    __slots__ = ("guests",)

    def __init__(self, stage, word="Say"):
        self.word, self.guests = word, {"rival": {"model": "random"}}


@dataclass(frozen=True)
class DataclassSource(Drawing, Digits, Source):
    folder: Path


@dataclass
class DataclassEnvironment(OldNames, Echo, Environment):
    stage: object
    word: str = "Say"

    def __post_init__(self):
        self.guests = {"rival": {"model": "random"}}


class OwnProtocol(Source, Protocol):
    def label(self) -> str: ...


class MixinLastSource(Digits, OwnProtocol, Drawing):
    pass


def source_factory(folder):
    return SealedSource(folder)


source_factory.needs_outside_data = True


@pytest.mark.parametrize(
    ("source", "environment", "keys"),
    [
        (NewSource, NewEnvironment, {}),
        (SealedSource, SealedEnvironment, {}),
        (SealedSource, NewEnvironment, {"derived_columns": {"twice": "{{ digit * 2 }}"}}),
        (DataclassSource, DataclassEnvironment, {}),
        (MixinLastSource, SealedEnvironment, {}),
        (source_factory, SealedEnvironment, {}),
    ],
)
def test_every_capability_is_used_however_the_class_is_written(task_of, cli, workdir, source, environment, keys):
    task = task_of(source, environment, **keys)
    assert SOURCES.get("mine").needs_outside_data

    refused = cli("validate", "--tasks", task)
    assert (refused.status, "Digit 1 is odd." in refused.err, "echoed" in refused.out) == (2, True, True)
    assert "The first turns of 1 of its 1 documents are fine." in cli("validate", "--tasks", task, "--limit", 1).out

    assert cli("render", "--tasks", task, "--output_path", "out").status == 0
    assert sorted(path.name for path in workdir.glob("out/**/*.png")) == ["0.png", "1.png", "2.png"]
    assert json.loads(next(workdir.glob("out/**/digits.json")).read_text()) == [0, 1, 2]

    assert cli("run", "--tasks", task, "--model", "oracle").status == 0
    results, lines = saved_run(workdir / "results")
    assert results["configs"]["mine"]["environment"]["word"] == "Repeat"
    assert [line["details"]["moves"] for line in lines] == [[[digit, "no idea"]] for digit in "012"]
    assert len(list(workdir.glob("results/*/episodes/mine/*/film.png"))) == 3


class PlainSource(Digits, Source):
    pass


class PlainEnvironment(Echo, Environment):
    pass


class OptedOutSource(Digits, Source):
    generates_media = has_animations = False
    check_renderer, media_names = Drawing.check_renderer, Drawing.media_names
    metadata_files, animations = Drawing.metadata_files, Drawing.animations


@pytest.mark.parametrize(
    ("source", "environment"), [(Digits, Echo), (PlainSource, PlainEnvironment), (OptedOutSource, Echo)]
)
def test_the_defaults(task_of, cli, workdir, source, environment):
    task = task_of(source, environment)
    assert not SOURCES.get("mine").needs_outside_data
    assert cli("validate", "--tasks", task).out == "mine: 3 documents are fine.\n"
    assert "nothing to render" in cli("render", "--tasks", task, "--output_path", "out").err
    assert cli("run", "--tasks", task, "--model", "oracle").status == 0
    assert saved_run(workdir / "results")[0]["summary"]["mine"]["score"] == 1
    assert not list(workdir.glob("results/*/episodes"))


def test_a_class_on_the_base_class_is_used_as_it_is(task_of, workdir):
    task_of(NewSource, PlainEnvironment)
    assert type(SOURCES.get("mine")(workdir)) is NewSource
    assert type(ENVIRONMENTS.get("mine")(None)) is PlainEnvironment


@dataclass
class Table(Digits, Source):
    """A default for `schema` in the base class would make this an invalid dataclass."""

    folder: Path
    schema: str
    table: str
    check: bool = False


def test_settings_may_have_the_names_of_members(task_of, cli):
    task = task_of(Table, Echo, doc_source={"type": "mine", "schema": "public", "table": "digits"})
    assert cli("validate", "--tasks", task).status == 0
    assert "Did you mean 'table'" in cli("validate", "--tasks", task, "--set", "doc_source.tabel=x").err


class Problems:
    def problem(self, index):
        return {"digit": index}


@dataclass
class ProblemSource(Digits, Source, Problems):
    folder: Path

    def doc(self, index):
        return self.problem(index)


@dataclass
class NamedSeats(Echo, Environment):
    stage: object
    seat_names: list
    greeting: str
    word: str = "Say"


def test_later_members_leave_everyday_names_free(task_of):
    """A member of a base class hides that of a later mixin, and becomes the default of a dataclass's field."""
    task = task_of(ProblemSource, NamedSeats)
    settings = {"environment.seat_names": ["Ann"], "environment.greeting": "Hi"}
    results = simple_evaluate("oracle", tasks=[task], set=settings, output_path=None)
    assert [line["doc"] for line in results["samples"]["mine"]] == [{"digit": index} for index in range(3)]


@pytest.mark.parametrize("own", [True, {"fps": 1}, staticmethod(lambda one, two: True)])
def test_a_model_may_have_the_names_of_later_members(workdir, own):
    names = ("is_deterministic", "video_defaults", "token_counter", "price", "is_local")
    model = type("Mine", (Scripted,), dict.fromkeys(names, own))()
    settings = {"tasks": [write_task(workdir)], "seed": 1, "output_path": None}
    assert simple_evaluate(model, **settings)["summary"]["quiz"]["n"] == len(model.requests) == 4


class Phases(Echo):
    def reset(self, doc, seed):
        super().reset(doc, seed)
        self.oracle_reply = lambda turn: "replaced"


def test_an_adapted_environment_still_acts_as_itself(task_of):
    task_of(Digits, Phases)
    environment = ENVIRONMENTS.get("mine")(None)
    environment.reset({"digit": 1}, 0)
    assert environment.oracle_reply(None) == "replaced"
    assert (isinstance(environment, Phases), environment.digit, deepcopy(environment).digit) == (True, "1", "1")


class Unscored(Environment):
    def __init__(self, stage): ...


@pytest.mark.parametrize("command", [["validate"], ["run", "--model", "oracle"]])
def test_an_environment_must_name_its_metrics(task_of, cli, command):
    done = cli(*command, "--tasks", task_of(Digits, Unscored))
    assert (done.status, "environment.type: Its class names no metrics." in done.err) == (2, True)


@pytest.mark.parametrize("registry", [SOURCES, ENVIRONMENTS], ids=["sources", "environments"])
def test_the_shipped_classes_are_on_the_base_classes(registry):
    assert [name for name in registry.built_in if registry.base not in registry.get(name).__mro__] == []
