"""The example notebook runs from top to bottom."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples/quickstart.ipynb"
CODE_CELLS = [cell for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"] if cell["cell_type"] == "code"]


def test_it_is_stored_without_outputs():
    assert {(len(cell["outputs"]), cell["execution_count"]) for cell in CODE_CELLS} == {(0, None)}


def test_it_compares_three_models_and_plays_a_puzzle(workdir, capsys):
    names = {}
    for number, cell in enumerate(CODE_CELLS, 1):
        exec(compile("".join(cell["source"]), f"code cell {number}", "exec"), names)
    random, own, oracle = (names[f"{model}_run"]["summary"]["vre"] for model in ("random", "own", "oracle"))
    assert [(run["n"], run["unparsed"], run["illegal"]) for run in (random, own, oracle)] == [(3, 0, 0)] * 3
    assert max(random["score"], own["score"]) < oracle["score"] == 1
    printed = capsys.readouterr().out
    assert all(f"|{model}" in printed for model in ("random", "FirstActions", "oracle"))
    assert printed.endswith("(reward 1.0)\n")
