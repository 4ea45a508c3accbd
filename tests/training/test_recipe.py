import sys
from dataclasses import fields
from importlib.metadata import packages_distributions

import pytest

from harness.api import UsageError
from harness.config.schema import load_schema
from harness.training.recipe import SHIPPED, Recipe
from tests.support import write_yaml
from tests.training.support import SCRIPT, recipe


def test_the_default_is_the_papers():
    paper = {"base_model": "allenai/Molmo2-8B", "samples": {"vet_cup": 200, "vet_card": 100}, "video": None}
    paper |= {"load_in_4bit": True, "lora_rank": 16, "lora_alpha": 16, "lora_dropout": 0, "end_token": False}
    paper |= {"epochs": 1, "batch_size": 4, "learning_rate": 0.0001, "schedule": "cosine", "warmup": 0.03}
    paper |= {"weight_decay": 0.01, "max_grad_norm": 1, "seed": 42, "output_dir": "Molmo2-SGCoT"}
    assert {key: recipe().settings()[key] for key in paper} == paper


def test_the_schema_and_the_class_have_the_same_keys():
    assert {field.name for field in fields(Recipe)} - {"spec"} == load_schema("recipe")["properties"].keys()


def test_the_papers_revision_stays_with_its_model():
    assert [name for name in SHIPPED if recipe(name).revision] == ["sgcot"]
    assert recipe(base_model="other/model").revision is None
    assert recipe(base_model="other/model", revision="v2").revision == "v2"


def test_flags_come_before_a_file_whose_paths_start_beside_it(workdir):
    path = write_yaml(workdir / "recipes/mine.yaml", {"data": "rows.jsonl", "epochs": 3, "seed": 1, "base_model": "b"})
    (workdir / "recipes/b").mkdir()
    mine = recipe(str(path), seed=2)
    assert (mine.epochs, mine.seed, mine.lora_rank) == (3, 2, 16)
    assert (mine.data, mine.base_model) == (str(workdir / "recipes/rows.jsonl"), str(workdir / "recipes/b"))


def test_a_file_comes_before_those_it_includes(workdir):
    write_yaml(workdir / "shared/base.yaml", {"data": "rows.jsonl", "epochs": 3, "seed": 1})
    mine = recipe(str(write_yaml(workdir / "mine.yaml", {"include": "shared/base.yaml", "seed": 2})))
    assert (mine.epochs, mine.seed, mine.data) == (3, 2, str(workdir / "shared/rows.jsonl"))


def test_a_mistake_in_a_file_is_named_by_its_line(workdir):
    with pytest.raises(UsageError, match=r"mine.yaml:2: learning_rat: .* Did you mean 'learning_rate'"):
        recipe(str(write_yaml(workdir / "mine.yaml", {"epochs": 3, "learning_rat": 1})))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--recipe", "sgcoot"], "Did you mean 'sgcot'"),
        (["--max_steps", "many"], "--max_steps: max_steps: Expected a whole number or null"),
        (["--reply", "{{ trak }}"], "--reply: reply: Unknown variable 'trak'"),
        (["--reply", "{{ track }}"], "It has no text to train"),
        (["--lora_rank", "null"], "Quantised weights can't be trained"),
        (["--lora_rank", "null", "--load_in_4bit", "false", "--dtype", "bfloat16"], "round small updates away"),
        (["--vision_learning_rate", "1e-5"], "leaves the vision layers frozen"),
        (["--lora_rank", "null", "--load_in_4bit", "false", "--kl_weight", "1"], "This needs an adapter"),
        (["--text_share", "0.5"], "every sample is text only already"),
        (["--max_clock_start", "5", "--data", "b.jsonl"], "which `data` replaces"),
        (["--task_overrides", "{doc_source.scene:[1,2],doc_source.varied:true}"], "Remove it, or `scene`"),
        (["--prompt", "sgcut"], "Did you mean 'sgcot'"),
        (["--samples", "{vre:3}"], "vre is not a generated shell game"),
        (["--samples", "{vet:3}"], "vet stands for several tasks"),
        (["--task_overrides", "{doc_to_target:0}"], "vet_cup doesn't ask where one object ends"),
        (["--task_overrides", "{doc_source.swaps:0}"], "vet_cup has too few different shuffles"),
        (["--arcs", "a.json", "--data", "b.jsonl"], "Remove one of the two"),
        (["--arcs", "a.json", "--recipe", "tracking"], "isn't the video's own"),
    ],
)
def test_a_wrong_flag_is_refused_and_nothing_is_written(script, workdir, flags, message):
    run = script("--data_only", *flags)
    assert (run.status, list(workdir.iterdir())) == (2, [])
    assert message in run.err


def test_no_file_beside_the_script_hides_a_package():
    """The script's folder leads sys.path."""
    names = {path.stem for path in SCRIPT.parent.iterdir()} - {"__init__", "__pycache__"}
    assert names.isdisjoint({*sys.stdlib_module_names, *packages_distributions()})
