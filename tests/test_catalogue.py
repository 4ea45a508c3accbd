import re

from harness.config.catalog import Catalog
from tests.reference.catalogue import PAGE, rows
from tests.support import write_task


def test_the_page_is_current_for_the_tasks_that_it_lists():
    """A new task needn't be on it yet, so that a pull request can hold that task alone."""
    on_page = {row[1]: row[0] for row in re.finditer(r"^\| \[(.+?)\].*", PAGE.read_text("utf-8"), re.MULTILINE)}
    current = rows(Catalog.load())
    assert on_page.keys() >= {"vet", "vet_cup", "vet_swaps", "vre"}
    assert on_page == {name: current.get(name) for name in on_page}, "Run `make reference`."


def test_a_sweep_is_one_row(tmp_path):
    write_task(tmp_path, matrix={"repeats": [1, 2]}, prompts={"short": {}})
    (catalog := Catalog()).add_folder(tmp_path)
    (row,) = rows(catalog).values()
    assert row.endswith("quiz.yaml) | repeats: 1, 2 | text | json | 4 | exact_match | short |")
