from pathlib import Path

import pytest

from harness.api import UsageError
from harness.api.registry import MODELS
from harness.config.node import ConfigNode, Place
from harness.config.presets import load_preset_file, load_presets
from harness.config.schema import check_schema
from tests.support import write_yaml

ROOT = Path(__file__).parents[2]
PROVIDERS = {"qwen", "doubao", "kimi", "glm", "ernie", "xai", "openrouter", "vllm", "llamacpp"}


def test_no_name_hides_another():
    names = [*(path.stem for path in ROOT.glob("models/presets/*")), *MODELS.built_in]
    assert len({name.lower() for name in names}) == len(load_presets()) + len(MODELS.built_in) == len(names)


@pytest.mark.parametrize("name", load_presets())
def test_a_shipped_preset_is_complete_and_documented(name):
    preset = load_presets()[name]
    arguments = {**preset.model_args, **({"model": "any"} if name in PROVIDERS else {})}
    check_schema(ConfigNode(arguments, {(): Place(name)}), preset.model)
    assert preset.description
    assert f"`{name}`" in (ROOT / "docs/apis.md").read_text()


def test_a_file_is_laid_over_its_base_key_by_key(tmp_path):
    content = {
        "model": "QVQ-Max",
        "model_args": {"stream": False, "api_key": "dummy123"},
        "generation_kwargs": {"max_tokens": 99},
    }
    preset = load_preset_file(write_yaml(tmp_path / "mine.v2.yaml", content))
    assert (preset.name, preset.model) == ("mine.v2", "openai")
    assert (
        preset.model_args
        == {**load_presets()["qwen"].model_args, "model": "qvq-max-2025-03-25"} | content["model_args"]
    )
    assert preset.generation_kwargs == {"max_gen_toks": 99, "do_sample": True}
    assert "dummy123" not in repr(preset)


def test_a_file_may_share_its_bases_name(tmp_path):
    preset = load_preset_file(write_yaml(tmp_path / "vllm.yaml", {"model": "vllm"}))
    assert preset.model_args == load_presets()["vllm"].model_args


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"model": "qwn"}, r"mine.yaml:1: model: .*Did you mean 'qwen'"),
        ({"description": "Mine"}, "missing key 'model'"),
        ({"model": "openai", "model_arg": {}}, "mine.yaml:2: .*Did you mean 'model_args'"),
        ({"model": "openai", "model_args": "model=x"}, "Expected a mapping"),
        ({"model": "openai", "generation_kwargs": {"max_gen_toks": 9.0}}, "mine.yaml:3: .*whole number"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        load_preset_file(write_yaml(tmp_path / "mine.yaml", content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.yaml"):
        load_preset_file(tmp_path / "gone.yaml")
