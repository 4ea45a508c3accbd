import ast

import datasets
import PIL.Image
import pytest

from tests.suites.vre.support import shipped, shipped_source

EXPORT = ("export", "--format", "dataset", "-o", "out")
CARD_FIELDS = """id exploration_image test_image exploration_image_description test_image_description hidden_rule layout
control reward_source hidden_info theme mechanics human_difficulty human_explorations"""


def test_datasets_loads_the_puzzles_with_the_fields_of_the_card(cli, workdir, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    assert cli(*EXPORT, "--tasks", "vre", "--limit", 1).status == 0
    assert len(datasets.load_dataset(str(workdir / "out"), split="test", cache_dir=workdir / "cache")) == 1
    assert cli(*EXPORT, "--tasks", "vre", "--limit", 2, "--set", "doc_source.seed=1").status == 0
    loaded = datasets.load_dataset(str(workdir / "out"), split="test", cache_dir=workdir / "cache")
    assert (len(loaded), loaded.column_names) == (2, CARD_FIELDS.split())
    row, doc = loaded[1], shipped(2, seed=1)
    assert ast.literal_eval(row["test_image_description"]) == doc["test"]["board"]
    for name in ("exploration_image", "test_image"):
        assert row.pop(name).tobytes() == PIL.Image.open(shipped_source(1).locate(doc, doc[name])).tobytes()
    assert row == {name: doc[name] for name in row} | {"human_difficulty": None, "human_explorations": []}
    assert "rewards" in repr(loaded.features["human_explorations"])
    card = (workdir / "out" / "README.md").read_text()
    assert all(words in card for words in ("not VRE-Bench's", "language model", "2 puzzles", "seed 1"))

    done = cli("validate", "--tasks", "vre_published_predict", "--set", f"doc_source.path={workdir}/out")
    assert "Expected the attempts of one annotator, but found nothing" in done.err


def test_someone_elses_readme_is_not_replaced(cli, workdir):
    (workdir / "out").mkdir()
    (workdir / "out" / "README.md").write_text("Mine")
    assert "would replace this file" in cli(*EXPORT, "--tasks", "vre").err
    assert [path.read_text() for path in (workdir / "out").iterdir()] == ["Mine"]


@pytest.mark.parametrize("arguments", [("--tasks", "vet_cup"), ("--tasks", "vre,vre_text"), ("results",), ()])
def test_only_one_task_of_puzzles_is_exported(cli, workdir, arguments):
    done = cli(*EXPORT, *arguments)
    assert (done.status, "--tasks" in done.err, (workdir / "out").exists()) == (2, True, False)
