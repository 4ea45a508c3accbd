import json
import re
import shutil
from ast import literal_eval

import pytest
import yaml
from PIL import Image

from harness.config.schema import load_schema
from harness.suites.vre.board import COLOURS, DIRECTIONS, ENGINES, SHAPES
from harness.suites.vre.expressions import _SPECIAL_FORMS, AGGREGATES, OPERATORS
from harness.suites.vre.puzzle_file import PHASES
from harness.suites.vre.solver import Solution
from harness.suites.vre.source import PuzzleSource
from harness.utils.errors import SampleError, UsageError
from tests.suites.vre.support import IDS, TASK_FOLDER, game_of, shipped, shipped_source

PUZZLE = """\
id: 40
theme: pond
layout: geometric
mechanics: [parity]
hidden_rule: An odd number pays {{ hidden.prize }}.
engine: pick
max_actions: 2
board:
  arrangement: scatter
  places: 6
  pieces:
    - {count: 6, number: [1, 2, 3, 4, 6, 8]}
hidden:
  prize: {kind: values, from: [2, 3]}
reward_source: collect
rule:
  points:
    multiply: [hidden.prize, {mod: [here.number, 2]}]
"""


def own_puzzle(folder, text):
    (folder / "mine.yaml").write_text(text)
    return PuzzleSource(folder, path=".").doc(0)


def drawn(doc):
    return [doc["hidden_values"], doc["exploration"], doc["test"]]


def test_the_first_puzzles_cover_the_taxonomy():
    """So that a run with a small `--limit` is a fair sample."""
    docs = [shipped(puzzle_id) for puzzle_id in IDS]
    assert [doc["id"] for doc in docs] == list(IDS)
    assert len({doc["layout"] for doc in docs[:4]}) == 4
    assert {doc["control"] for doc in docs} == {"avatar", "manipulation", "selection"}
    assert {doc["reward_source"] for doc in docs} == {"collect", "condition", "differential"}
    assert {kind for doc in docs for kind in doc["hidden_info"]} == {"values", "pairings", "remapping", "none"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("puzzle_id", IDS)
def test_every_puzzle_is_a_fair_test(puzzle_id, seed):
    doc = json.loads(json.dumps(shipped(puzzle_id, seed), sort_keys=True))
    assert doc == shipped(puzzle_id, seed)
    exploration, test = (Solution(game_of(doc, phase)) for phase in ("exploration", "test"))
    assert doc["test"]["worst"] == test.worst < test.best == doc["test"]["best"]
    assert sum(test.game.play(doc["test"]["best_actions"])) == test.best
    assert doc["test"]["chance"] <= 0.5
    assert test.game.cases <= exploration.game.cases
    replay = doc["exploration"]["best_actions"]
    assert not set(replay) <= set(test.game.actions) or sum(test.game.play(replay)) < test.best
    for phase in ("exploration", "test"):
        assert literal_eval(doc[f"{phase}_image_description"]) == doc[phase]["board"]


@pytest.mark.slow
def test_a_seed_redraws_boards_and_hidden_values():
    pairs = [(shipped(puzzle_id), shipped(puzzle_id, seed=1)) for puzzle_id in IDS]
    assert all(first[phase]["board"] != second[phase]["board"] for first, second in pairs for phase in PHASES)
    assert any(first["hidden_values"] != second["hidden_values"] for first, second in pairs)


def test_a_puzzle_depends_on_neither_its_neighbours_nor_its_file_name_nor_the_order_of_its_keys(tmp_path):
    assert own_puzzle(tmp_path, yaml.safe_dump(shipped(7)["definition"], sort_keys=True)) == shipped(7)
    chosen = PuzzleSource(TASK_FOLDER, path="puzzles", ids=[9, 5])
    assert [chosen.doc(index) for index in range(len(chosen))] == [shipped(5), shipped(9)]


def test_a_users_puzzle_becomes_a_document(tmp_path):
    doc = own_puzzle(tmp_path, PUZZLE)
    prize = doc["hidden_values"]["prize"]
    assert (doc["hidden_rule"], doc["exploration"]["best"]) == (f"An odd number pays {prize}.", 2 * prize)
    assert (doc["control"], doc["hidden_info"], doc["human_difficulty"]) == ("selection", ["values"], None)


def test_the_example_in_the_manual_is_a_valid_puzzle(tmp_path, request):
    manual = (request.config.rootpath / "docs" / "puzzle-format.md").read_text()
    assert own_puzzle(tmp_path, re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])["id"] == 101


def test_pictures_are_pngs_with_names_that_say_nothing():
    source = shipped_source()
    assert source.generates_media
    paths = [source.locate(doc, name) for doc in map(shipped, IDS) for name in source.media_names(doc)]
    assert len(set(paths)) == 2 * len(IDS)
    for path in paths:
        assert re.fullmatch(r"[0-9a-f]+\.png", path.name)
        with Image.open(path) as picture:
            assert (picture.format, picture.size, picture.info) == ("PNG", (512, 512), {})
    with pytest.raises(SampleError, match=r"Did you mean '001_test\.png'"):
        source.locate(shipped(1), "001_tst.png")


def test_the_schema_describes_every_operator():
    described = load_schema("puzzle")["properties"]["rule"]["properties"]["points"]["properties"]
    assert set(described) == {*OPERATORS, *AGGREGATES, *_SPECIAL_FORMS}


def test_the_schema_and_the_code_know_the_same_words():
    schema = load_schema("puzzle")
    listed = [schema["$defs"][name]["enum"] for name in ("colour", "shape", "direction")]
    assert [*listed, schema["properties"]["engine"]["enum"]] == [*map(list, (COLOURS, SHAPES, DIRECTIONS, ENGINES))]


@pytest.mark.parametrize(
    ("old", "new", "line", "problem"),
    [
        ("max_actions", "max_action", 7, "Did you mean 'max_actions'"),
        ("pond", "pnod", 2, "Did you mean 'pond'"),
        ("pays {{ hidden.prize", "pays {{ hidden.price", 5, "price"),
        ("engine: pick", "engine: turn", 6, "Give that trait"),
        ("engine: pick", "engine: swap", 6, "the board has none"),
        ("engine: pick", "engine: walk", 11, "6 pieces, and room for 5 beside the avatar"),
        ("places: 6", "places: 6\n  walls: 1", 11, "doesn't use this key"),
        ("scatter\n  places: 6", "grid\n  columns: 3\n  rows: 3\n  walls: 9", 12, "Leave at least 2"),
        ("count: 6,", "count: 6, colour: [blue, red],", 12, "Unknown value 'red'"),
        ("count: 6,", "count: 6, lit: true, shape: star,", 12, "drawn as one thing"),
        ("from: [2, 3]", "from: [2, blue]", 14, "all of one type"),
        ("from: [2, 3]}", "from: [2, 3]}\n  more: {kind: values, keys: [1, 2, 3], from: [4, 5]}", 15, "at least 3"),
        ("from: [2, 3]}", "from: [2, 3]}\n  idle: {kind: values, from: [4, 5]}", 15, "never reads hidden.idle"),
        ("from: [2, 3]}", "from: [2, 3]}\n  crossed: {kind: remapping, keys: [A, Z]}", 13, "'Z' is remapped"),
        ("here.number", "here.colour", 18, "Unknown name 'here.colour'"),
        ("count: 6", "count: 5", 17, "come out as null"),
        ("[1, 2, 3, 4, 6, 8]", "[2, 4]", 8, "every sequence had the same total"),
        ("[1, 2, 3, 4, 6, 8]", "[1, 3, 5, 7, 9, 2]", 8, "random play scored over 0.5"),
        ("places: 6", "places: 6\n  min_best: 7", 8, "best total was under 7"),
        ("places: 6", "places: 6\n  require: false", 8, "`require` didn't hold"),
    ],
)
def test_a_bad_file_names_its_line_and_the_cure(tmp_path, monkeypatch, old, new, line, problem):
    monkeypatch.setattr("harness.suites.vre.drawing._MAX_BOARDS", 20)
    with pytest.raises(UsageError, match=rf"mine\.yaml:{line}: .*{re.escape(problem)}"):
        own_puzzle(tmp_path, PUZZLE.replace(old, new))


def test_a_rule_that_the_same_sequence_always_solves_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.suites.vre.drawing._MAX_BOARDS", 20)
    by_position = PUZZLE.replace("scatter", "row").replace(
        "{mod: [here.number, 2]}", "{max: [0, {subtract: [here.x, 3]}]}"
    )
    with pytest.raises(UsageError, match="one sequence was best on both boards"):
        own_puzzle(tmp_path, by_position)


def test_the_test_board_holds_no_kind_of_piece_that_exploring_could_not_price(tmp_path):
    definition = yaml.safe_load(PUZZLE) | {
        "hidden_rule": "Each number has a price.",
        "hidden": {"price": {"kind": "values", "keys": [1, 2, 3, 4, 6, 8], "from": [0, 1, 2, 4, 8, 16]}},
        "rule": {"points": {"lookup": ["hidden.price", "here.number"]}},
    }
    definition["board"] |= {"places": 5, "pieces": [{"count": 5, "number": [1, 2, 3, 4, 6, 8]}]}
    for puzzle_id in range(1, 6):
        doc = own_puzzle(tmp_path, yaml.safe_dump(definition | {"id": puzzle_id}))
        seen, needed = (
            {place["number"] for place in doc[phase]["board"]["places"]} for phase in ("exploration", "test")
        )
        assert needed <= seen


def test_a_wrong_folder_or_id_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Can't list this folder"):
        PuzzleSource(tmp_path, path="nowhere")
    with pytest.raises(UsageError, match=r"no \.yaml files"):
        PuzzleSource(tmp_path, path=".")
    own_puzzle(tmp_path, PUZZLE)
    with pytest.raises(UsageError, match=r"No puzzle has the id 3\. .*\[40\]"):
        PuzzleSource(tmp_path, path=".", ids=[3])
    shutil.copy(tmp_path / "mine.yaml", tmp_path / "other.yml")
    with pytest.raises(UsageError, match=r"other\.yml:1: id: .*mine\.yaml:1 has this id too"):
        PuzzleSource(tmp_path, path=".")


def test_the_test_board_may_have_its_own_section(tmp_path):
    sparser = "test_board:\n  places: 12\n  pieces: [{count: 12, number: [1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 4, 6]}]\n"
    doc = own_puzzle(tmp_path, PUZZLE + sparser)
    assert [len(doc[phase]["board"]["places"]) for phase in ("exploration", "test")] == [6, 12]
    for line, problem in (("places: 21", "20"), ("places: 5", "room for 5"), ("place: 7", "'places'")):
        with pytest.raises(UsageError, match=rf"mine\.yaml:19: .*{problem}"):
            own_puzzle(tmp_path, f"{PUZZLE}test_board: {{{line}}}")


def test_a_salt_redraws_one_puzzle(tmp_path):
    plain = drawn(own_puzzle(tmp_path, PUZZLE))
    assert drawn(own_puzzle(tmp_path, f"{PUZZLE}salt: 0")) == plain
    assert drawn(own_puzzle(tmp_path, f"{PUZZLE}salt: 1")) != plain
    with pytest.raises(UsageError, match=r"mine\.yaml:19: salt: .*(whole number|integer)"):
        own_puzzle(tmp_path, f"{PUZZLE}salt: some")


def test_a_broken_file_stops_only_what_needs_it(tmp_path):
    expected = own_puzzle(tmp_path, PUZZLE)
    (tmp_path / "misspelt.yaml").write_text(PUZZLE.replace("id: 40", "id: 41").replace("pond", "pnod"))
    source = PuzzleSource(tmp_path, path=".")
    assert (len(source), source.doc(0)) == (2, expected)
    with pytest.raises(UsageError, match=r"misspelt\.yaml:2"):
        source.doc(1)
    (tmp_path / "torn.yaml").write_text("id: [")
    (tmp_path / "unnumbered.yaml").write_text(PUZZLE.replace("id: 40", "id: forty"))
    assert PuzzleSource(tmp_path, path=".", ids=[40]).doc(0) == expected
    for ids in (None, [42]):
        with pytest.raises(UsageError, match=r"(?s)torn\.yaml.*unnumbered\.yaml:1: id"):
            PuzzleSource(tmp_path, path=".", ids=ids)
