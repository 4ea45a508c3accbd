"""JSON that is keyed by id, and lists of questions inside a row."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import simple_evaluate
from harness.api import UsageError
from harness.config.catalog import load_with_includes
from harness.config.overrides import Overrides
from harness.data.keyed_rows import keyed_rows
from harness.task.task import Task
from tests.support import quiz_rows, write_task

FIRST, SECOND, THIRD = quiz_rows(3)


def task_on(folder, content, options=None, **keys):
    (folder / "nested.json").write_text(json.dumps(content, indent=1))
    return write_task(folder, dataset_kwargs={"data_files": {"test": "nested.json"}, **(options or {})}, **keys)


def docs_of(path):
    source = Task(load_with_includes(path), Overrides()).source
    return [source.doc(index) for index in range(len(source))]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ({"7": FIRST, "2": SECOND}, {}, [FIRST | {"id": "7"}, SECOND | {"id": "2"}]),
        ({"7": FIRST | {"id": 1}}, {}, [FIRST | {"id": 1}]),
        (
            {"v": 1, "data": {"a": [FIRST, SECOND], "b": []}},
            {"field": "data"},
            [FIRST | {"id": "a"}, SECOND | {"id": "a"}],
        ),
        (
            {"v1": {"speed": [FIRST, SECOND]}, "v2": {"order": THIRD}},
            {"key_columns": ["video", "dim"]},
            [
                FIRST | {"video": "v1", "dim": "speed"},
                SECOND | {"video": "v1", "dim": "speed"},
                THIRD | {"video": "v2", "dim": "order"},
            ],
        ),
        ({"a": 0, "b": [1, 2]}, {"key_columns": ["uid"]}, [{"uid": "a", "value": 0}, {"uid": "b", "value": [1, 2]}]),
        ([{"7": FIRST | {"n": 7}}, {"8": SECOND}], {"key_columns": ["n"]}, [FIRST | {"n": 7}, SECOND | {"n": "8"}]),
    ],
)
def test_keys_become_columns(tmp_path, content, options, expected):
    assert docs_of(task_on(tmp_path, content, options)) == expected


def test_one_row_whose_columns_are_all_objects_stays_one_row(tmp_path):
    row = {"item": FIRST, "meta": {"question": "Unused?"}}
    keys = {"doc_to_text": "{{ item.question }}", "doc_to_choice": "{{ item.options }}", "doc_to_target": 0}
    assert docs_of(task_on(tmp_path, row, **keys)) == [row]


@pytest.mark.parametrize(
    ("content", "options", "keys", "message"),
    [
        ({"v": {"speed": [FIRST]}}, {}, {}, r"nested.json: The rows are under 2 levels.*key_columns: \[key_1, key_2\]"),
        ({"v": {"a": FIRST}, "w": 3}, {"key_columns": ["x", "y"]}, {}, "keyed by y under 'w', not 3"),
        ({"v": FIRST}, {"key_columns": ["answer"]}, {}, "under 'v' has its own 'answer'.*another name"),
        ([{"qa": [FIRST]}] * 2, {}, {"explode": "qas"}, "explode: Unknown column 'qas'. Did you mean 'qa'"),
        ([{"qa": [FIRST]}, {"qa": "none"}], {}, {"explode": "qa"}, r"Expected a list, not 'none'.*row 2"),
        ([{"qa": FIRST}], {}, {"explode": "qa"}, "Expected a list"),
    ],
)
def test_a_shape_that_does_not_fit_is_named(tmp_path, content, options, keys, message):
    with pytest.raises(UsageError, match=message):
        docs_of(task_on(tmp_path, content, options, **keys))


def test_key_columns_on_a_file_that_datasets_reads(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b"{}"))
    with pytest.raises(UsageError, match="key_columns: key_columns needs uncompressed JSON"):
        docs_of(write_task(tmp_path, dataset_kwargs={"data_files": {"test": "a.json.gz"}, "key_columns": ["id"]}))


@settings(max_examples=30, derandomize=True)
@given(st.dictionaries(st.text(max_size=2), st.dictionaries(st.text(max_size=2), st.lists(st.integers(), max_size=3))))
def test_every_row_is_read_once_and_in_order(tree):
    content = {a: {b: [{"n": n} for n in numbers] for b, numbers in inner.items()} for a, inner in tree.items()}
    expected = [{"a": a, "b": b, "n": n} for a in tree for b in tree[a] for n in tree[a][b]]
    assert keyed_rows("x.json", [content], ["a", "b"]) == expected


def test_explode_gives_each_item_the_rows_columns(tmp_path):
    rows = [{"v": "a", "qa": [FIRST, SECOND | {"v": "own", "hard": True}]}, {"v": "b", "qa": []}, {"v": "c"}]
    assert docs_of(write_task(tmp_path, rows, explode="qa")) == [
        FIRST | {"v": "a", "hard": None},
        SECOND | {"v": "own", "hard": True},
    ]


def test_exploded_texts_keep_the_name_of_their_column(tmp_path):
    docs = docs_of(write_task(tmp_path, [FIRST | {"question": ["One?", "Two?"]}], explode="question"))
    assert docs == [FIRST | {"question": "One?"}, FIRST | {"question": "Two?"}]


def test_exploded_rows_are_filtered_and_scored_and_their_errors_name_the_line(tmp_path):
    rows = [{"qa": [FIRST, SECOND | {"answer": "NA"}, SECOND]}, {"qa": [THIRD]}]
    keys = {"explode": "qa", "doc_filter": "{{ answer != 'NA' }}"}
    summary = simple_evaluate("oracle", tasks=[write_task(tmp_path, rows, **keys)], output_path=None)["summary"]["quiz"]
    assert (summary["n"], summary["score"]) == (3, 1)
    task = write_task(tmp_path, [*rows, {"qa": [FIRST | {"answer": "pink"}]}], **keys)
    with pytest.raises(UsageError, match=r"'pink'.*document 3, at quiz.jsonl:3"):
        simple_evaluate("oracle", tasks=[task], output_path=None)
