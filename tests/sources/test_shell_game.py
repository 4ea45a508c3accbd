import json
from importlib.resources import files
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from harness.api.errors import UsageError
from harness.api.hashing import digest
from harness.api.source import GeneratedSource
from harness.envs.shell_game.dealing import deal
from harness.envs.shell_game.plan import Plan, Swap
from harness.sources.shell_game import ShellGameSource
from harness.sources.shell_game_records import doc_of, plan_of
from harness.spec.schema import load_schema
from harness.spec.templates import fill

SCHEMA = load_schema(ShellGameSource.schema)
VIDEO = {"fps": 30, "resolution": {"width": 640, "height": 480}}


def within_bounds(name):
    return st.integers(SCHEMA["properties"][name]["minimum"], SCHEMA["properties"][name]["maximum"])


def docs(game, **parameters):
    source = ShellGameSource(Path(), game, **parameters)
    return [source.doc(index) for index in range(len(source))]


def task_file(name):
    return yaml.safe_load((files("harness.tasks") / "vet" / f"{name}.yaml").read_bytes())


@pytest.mark.parametrize(("task", "expected"), [("vet_cup", "ecde6de612034a96"), ("vet_card", "884d2efc156e00a6")])
def test_the_shipped_sets_do_not_change(task, expected):
    """Published scores stand on these games. Whoever changes them must raise the tasks' `metadata.version`."""
    parameters = task_file(task)["doc_source"]
    del parameters["type"]
    assert digest(docs(**parameters))[:16] == expected


def test_a_document_depends_on_neither_count_nor_quality_nor_order():
    source = ShellGameSource(Path(), "card", count=3, quality="full")
    assert isinstance(source, GeneratedSource)
    assert [source.doc(index) for index in (2, 1, 0)] == docs("card")[2::-1]


def test_the_schemas_defaults_are_the_real_ones():
    defaults = {name: rule["default"] for name, rule in SCHEMA["properties"].items() if name != "game"}
    assert docs("cup", **defaults) == docs("cup")


@pytest.mark.parametrize("wrong", [{"game": "cups"}, {"objects": 8}, {"swaps": -1}, {"count": 0}, {"cups": 3}])
def test_the_schema_refuses_what_cannot_be_made(wrong):
    validator = Draft202012Validator(SCHEMA)
    assert validator.is_valid({"game": "cup"})
    assert not validator.is_valid({"game": "cup", **wrong})


@given(st.sampled_from(["cup", "card"]), within_bounds("objects"), within_bounds("swaps"), within_bounds("seed"))
def test_a_document_holds_its_whole_plan_and_agrees_with_itself(game, objects, swaps, seed):
    (doc,) = json.loads(json.dumps(docs(game, count=1, objects=objects, swaps=swaps, seed=seed)))
    assert plan_of(doc) == next(deal(game, objects, swaps, seed))
    assert (len(doc["options"]), len(doc["intermediate"])) == (objects, swaps)
    last = [doc["initial"], *doc["intermediate"]][-1]
    if game == "cup":
        position = last.index(str(doc["start"])) + 1
        assert doc["ground_truth"]["cup"] == position
    else:
        (position,) = (card["position"] for card in last if card["card"] == "Q♥")
        assert doc["ground_truth"] == last
    assert doc["answer"] == "ABCDEFG"[position - 1]


def test_cup_metadata_has_the_published_shape():
    doc = doc_of(Plan("cup", 3, start=1, swaps=(Swap(0, 1), Swap(2, 0))), index=11)
    shared = {"video": "cup_012.mp4", **VIDEO, "total_frames": 192, "task": "cup"}
    truth = {"ground_truth": {"color": "Red", "cup": 3}}
    settings = {"num_cups": 3, "swap_count": 2, "swaps_per_second": 0.5, "interval_ms": 0}
    assert ShellGameSource(Path(), "cup").metadata_files([doc], ["Which?"]) == {
        "cup.json": [{**shared, **truth, "game_settings": settings, "initial": "123", "intermediate": ["213", "312"]}],
        "QA.json": [{**shared, **truth, "question": "Which?", "answer": "C"}],
    }


def test_card_metadata_has_the_published_shape():
    def row(*positions):
        return [{"card": card, "position": at} for card, at in zip(("10♦", "Q♥", "A♠"), positions, strict=True)]

    doc = doc_of(Plan("card", 3, 1, (Swap(0, 1), Swap(2, 0)), ("10♦", "Q♥", "A♠")), index=0)
    shared = {"video": "card_001.mp4", **VIDEO, "total_frames": 177, "task": "card", "ground_truth": row(2, 3, 1)}
    settings = {"num_cards": 3, "swap_count": 2, "swap_duration_ms": 2000}
    moves = {"initial": row(1, 2, 3), "intermediate": [row(2, 1, 3), row(2, 3, 1)]}
    assert ShellGameSource(Path(), "card").metadata_files([doc], ["Where?"]) == {
        "card.json": [{**shared, "game_settings": settings, **moves}],
        "QA.json": [{**shared, "question": "Where?", "answer": "C"}],
    }


FOUR = "(A) First from left\n(B) Second from left\n(C) Third from left\n(D) Fourth from left"


@pytest.mark.parametrize(
    ("game", "stem"),
    [
        ("cup", "Which cup contains the ball at the end of the video?"),
        ("card", "Where is the Queen of Hearts at the end of the video?"),
    ],
)
@pytest.mark.parametrize(
    ("objects", "options", "letters"),
    [
        (2, "(A) Left\n(B) Right", "A or B"),
        (3, "(A) Left\n(B) Middle\n(C) Right", "A, B, or C"),
        (4, FOUR, "A, B, C, or D"),
        (5, f"{FOUR}\n(E) Fifth from left", "A, B, C, etc."),
    ],
)
def test_the_question_is_the_published_one(game, stem, objects, options, letters):
    question = fill(task_file("_question")["doc_to_text"], docs(game, count=1, objects=objects)[0])
    assert question == f"{stem}\n{options}\nOutput your final answer ({letters}) in the format: $\\boxed{{<option>}}$."


def test_only_the_video_can_be_located():
    source = ShellGameSource(Path(), "cup")
    assert source.media_names(source.doc(0)) == ["cup_001.mp4"]
    with pytest.raises(UsageError, match="doc_to_video: video"):
        source.locate(source.doc(0), "cup_002.mp4")
