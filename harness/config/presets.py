"""Presets: named settings for a model wrapper. A provider is one, and an alias is one that builds on a provider.

The alias of a retired model stays, so that saved runs resume. `retirement_notice` names its successor.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from harness.api.registry import MODELS
from harness.config.generation import canonical_key
from harness.config.schema import check_schema
from harness.config.yaml_file import load_yaml
from harness.utils.errors import unknown_name
from harness.utils.files import user_path


@dataclass(frozen=True, kw_only=True)
class Preset:
    """A model wrapper with its arguments and generation settings, under a name that `--model` accepts."""

    name: str
    description: str = ""
    model: str
    """The name of the registered wrapper that runs it."""
    model_args: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Checked against the wrapper's schema only once the user's are laid over them. They may hold a key."""
    generation_kwargs: Mapping[str, object] = field(default_factory=dict)


def load_presets() -> Mapping[str, Preset]:
    """Load the shipped presets, by name."""
    return {path.stem: _load_shipped(path) for path in _shipped_files().values()}


def load_preset_file(path: str | Path) -> Preset:
    """Load the preset in a file, merged key by key over the one that it builds on."""
    path = user_path(path)
    spec = load_yaml(path)
    check_schema(spec, "preset")
    base_name = spec.data["model"].lower()
    if base_name in _shipped_files():
        base = _load_shipped(_shipped_files()[base_name])
    elif base_name in MODELS.names():
        base = Preset(name=base_name, model=base_name)
    else:
        raise spec.error(["model"], unknown_name("model", spec.data["model"], [*MODELS.names(), *load_presets()]))
    generation = {canonical_key(key): value for key, value in spec.data.get("generation_kwargs", {}).items()}
    return Preset(
        name=path.stem,
        description=spec.data.get("description", ""),
        model=base.model,
        model_args={**base.model_args, **spec.data.get("model_args", {})},
        generation_kwargs={**base.generation_kwargs, **generation},
    )


def retirement_notice(model_id: object) -> str:
    """Say that a provider has retired a model id, and name a successor. Any other id gives an empty text."""
    for ids, retirement in _RETIREMENTS.items():
        if model_id in ids:
            tense = "will be" if retirement.on and retirement.on > date.today() else "was"
            when = f" on {retirement.on}" if retirement.on else ""
            return (
                f"{model_id} {tense} retired by {retirement.by}{when}.{retirement.remark} "
                f"For a successor, use --model {retirement.successor}."
            )
    return ""


_load_shipped = cache(load_preset_file)


@cache
def _shipped_files() -> Mapping[str, Path]:
    """Find the shipped preset files, by lower-case name."""
    folder = Path(str(files("harness.models"))) / "presets"
    return dict(sorted((path.stem.lower(), path) for path in folder.glob("*.yaml")))


@dataclass(frozen=True)
class _Retirement:
    by: str
    successor: str
    """The alias to use instead."""
    on: date | None = None
    remark: str = ""


_RETIREMENTS = {
    ("o3", "o3-2025-04-16"): _Retirement("OpenAI", "gpt-6.2-sol", date(2026, 12, 11)),
    ("o4-mini", "o4-mini-2025-04-16"): _Retirement("OpenAI", "gpt-6-luna", date(2026, 10, 23)),
    ("gpt-4.1", "gpt-4.1-2025-04-14"): _Retirement("OpenAI", "gpt-6.2-sol", date(2027, 1, 14)),
    ("claude-3-7-sonnet-20250219", "claude-3-7-sonnet-latest"): _Retirement("Anthropic", "claude-sonnet-5-6"),
    ("gemini-2.5-pro",): _Retirement("Google", "gemini-4-carbon"),
    ("gemini-2.5-flash",): _Retirement("Google", "gemini-3.8-flash"),
    ("gemini-3-pro-preview",): _Retirement(
        "Google", "gemini-3.1-pro-preview", date(2026, 3, 9), " Requests with its id now go to another model."
    ),
    ("kimi-k2.5",): _Retirement("Moonshot", "kimi-k3"),
    ("meta-llama/Llama-3.2-90B-Vision-Instruct",): _Retirement(
        "vLLM", "Qwen2.5-VL-72B-Instruct", remark=" The last release that serves it is 0.10.2."
    ),
}
