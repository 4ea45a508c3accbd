"""docs/reference says what the code and the schemas say, and they describe all that users see."""

import pytest
from markdown_it import MarkdownIt

from harness.api.registry import ANALYSES, FILTERS, GAMES, METRICS
from tests.reference import cli, python, registries, schemas
from tests.reference.catalogue import PAGE as CATALOGUE
from tests.reference.markdown import FOLDER, prose
from tests.reference.pages import pages

FORMATS_OF_OTHER_PROJECTS = {
    *("perception_test_annotations", "vetbench_metadata", "vetbench_question", "vetbench_result"),
    *("vsbench_experiment", "vsbench_row"),
}


def test_the_pages_are_current():
    saved = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.md") if path != CATALOGUE}
    current = pages()
    stale = [name for name in sorted(saved | current) if saved.get(name) != current.get(name)]
    assert stale == [], "Run `make reference`."


def test_every_flag_has_help():
    arguments = [(parser.prog, action) for parser in cli.commands() for action in cli.flags(parser)]
    assert {action.dest for _, action in arguments} >= {"tasks", "levels", "data_only"}
    assert [(command, action.dest) for command, action in arguments if not action.help] == []


@pytest.mark.parametrize("name", sorted(set(schemas.names()) - FORMATS_OF_OTHER_PROJECTS))
def test_every_key_has_a_description(name):
    keys = list(schemas.keys(schemas.load(name)))
    assert keys
    assert [key.path for key in keys if not key.description] == []


def descriptions(node):
    """Yield each description in a schema, except those of keys that it refuses."""
    if isinstance(node, dict) and node.get("not") != {}:
        yield from [node["description"]] if isinstance(node.get("description"), str) else []
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from descriptions(child)


def test_every_description_is_on_a_page():
    shown = " ".join(word for name in schemas.names() for word in schemas.schema_page(name).split())
    written = [text for name in (*schemas.names(), "api") for text in descriptions(schemas.read(name))]
    assert [text for text in written if " ".join(prose(text).split()) not in shown] == []


def test_every_public_name_and_registered_entry_has_a_docstring():
    definitions = [python.find(path) for path in python.public_names()]
    for registry in (ANALYSES, FILTERS, GAMES, METRICS):
        definitions += registries.definitions(registry).values()
    assert [definition.path for definition in definitions if not definition.docstring] == []


def test_keys_are_found_in_lists_mappings_and_alternatives():
    count = {"type": ["integer", "null"], "minimum": 1, "maximum": 7, "default": 3, "description": "How many."}
    row = {"type": "object", "properties": {"count": count, "old": {"not": {}}}, "required": ["count"]}
    schema = {
        "properties": {
            "rows": {"type": "array", "items": row},
            "named": {"type": "object", "additionalProperties": {"anyOf": [row, {"enum": ["all", None]}]}},
        }
    }
    assert [(key.path, key.facts, key.description) for key in schemas.keys(schema)] == [
        ("rows", "list of mappings", ""),
        ("rows[].count", "required; integer (1 to 7) or null; default `3`", "How many."),
        ("named", "mapping of values (mapping, or `all` or `null`)", ""),
        ("named.NAME.count", "integer (1 to 7) or null; default `3`", "How many."),
    ]


def test_a_key_that_refers_to_another_file_has_that_files_facts():
    timeout = next(key for key in schemas.keys(schemas.load("openai")) if key.path == "timeout")
    assert "default `1200`" in timeout.facts


def test_a_description_may_hold_lists_tables_and_code():
    table, code = "| a | b |\n|---|---|\n| 1 | 2 |", "```yaml\nkeys:\n- <a>\n```"
    written = f"Values:\n- one\n- two\n\nRows:\n{table}\n\n{code}"
    assert prose(written) == f"Values:\n\n- one\n- two\n\nRows:\n\n{table}\n\n{code}"


@pytest.mark.parametrize("text", ["<image 2> or <tracks>", "videos*.zip or clips*.tar", "a/*/b and c/*/d"])
def test_signs_in_a_description_stay_text(text):
    (paragraph,) = MarkdownIt().parseInline(prose(f"{text} `{text}`"))
    assert [(token.type, token.content) for token in paragraph.children] == [
        ("text", f"{text} "),
        ("code_inline", text),
    ]
