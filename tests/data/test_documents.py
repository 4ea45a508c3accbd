"""`doc_filter`, `derived_columns` and `process_docs` take nothing away from the source below them."""

from pathlib import Path

import pytest

from harness.api import Source
from harness.config.node import ConfigNode, Place
from harness.config.task import TaskConfig
from harness.config.yaml_file import load_yaml
from harness.data.documents import prepared, source_indices
from harness.suites.vet.plan import shuffle_of
from harness.training.games import Dealer
from tests.suites.vre.test_checks import THRESHOLD, validate  # noqa: F401
from tests.suites.vre.test_source import PUZZLE
from tests.training.support import recipe

DERIVED = "derived_columns.twice={{ id * 2 }}"


@pytest.mark.parametrize(
    ("setting", "status"), [(DERIVED, 2), ("doc_filter={{ id == 2 }}", 2), ("doc_filter={{ id == 1 }}", 0)]
)
def test_validate_makes_the_sources_own_checks_on_the_documents_that_are_kept(validate, setting, status):  # noqa: F811
    done = validate(PUZZLE, THRESHOLD, settings=[setting])
    assert (done.status, "2.yaml:16: rule: No attempt can tell" in done.err) == (status, status == 2)
    assert "Candidates" in done.out


class Plain(Source):
    def __len__(self):
        return 4

    def doc(self, index):
        return {"id": index}

    def locate(self, doc, value):
        return Path(value)


class Capable(Plain):
    generates_media = has_animations = True

    def animations(self, doc, details):
        return {"film": doc["id"]}


def test_a_filtered_source_has_each_capability_that_the_source_has_and_no_other():
    spec = ConfigNode({"doc_filter": "{{ id is odd }}"}, {(): Place("test")})
    config = TaskConfig.from_spec(spec)
    capable, plain = prepared(config, Capable()), prepared(config, Plain())
    assert (capable.generates_media, plain.generates_media) == (True, False)
    assert (capable.has_animations, plain.has_animations) == (True, False)
    assert capable.animations(capable.doc(1), {}) == {"film": 3}
    assert source_indices(capable, [0, 1]) == [1, 3]


def test_after_process_docs_any_document_of_the_source_may_be_in_use(tmp_path):
    (tmp_path / "mine.py").write_text("def last(docs):\n    return docs.select([3])\n")
    (tmp_path / "a.yaml").write_text("process_docs: !function mine.last")
    source = prepared(TaskConfig.from_spec(load_yaml(tmp_path / "a.yaml", may_name_functions=True)), Plain())
    assert (source.doc(0), list(source_indices(source, [0]))) == ({"id": 3}, [0, 1, 2, 3])


@pytest.mark.parametrize("source", [{}, {"doc_source.split": "test"}], ids=["by seed", "by split"])
def test_training_deals_the_same_games_with_a_derived_column(source):
    def dealt(overrides):
        games = Dealer(recipe(task_overrides=source | overrides)).deal("training", {"vet_cup": 6})
        return [shuffle_of(game.plan) for game in games]

    assert dealt({"derived_columns": {"name": "{{ video }}"}}) == dealt({})


def test_training_deals_only_the_games_that_a_filter_keeps():
    overrides = {"doc_source.swaps": [4, 5], "doc_filter": "{{ swaps | length == 4 }}"}
    games = Dealer(recipe(task_overrides=overrides)).deal("training", {"vet_cup": 6})
    assert [len(game.plan.swaps) for game in games] == [4] * 6


def test_a_filtered_render_is_a_part_of_the_whole_set(cli):
    command = ["render", "--tasks", "vre", "--set", "doc_source.ids=[1,2]", "--output_path", "out"]
    assert [cli(*command, *flags).status for flags in (["--set", "doc_filter={{ id == 2 }}"], [])] == [0, 0]
