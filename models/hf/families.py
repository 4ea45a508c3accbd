"""What sets a family of models apart. The data is in families.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import yaml


@dataclass(frozen=True, kw_only=True)
class FusedLayout:
    """The language model's modules as they were before transformers split them. Older adapters name these."""

    old_layers: str
    new_layers: str
    modules: Mapping[str, Sequence[str]]
    """Within a layer: each old module's successors, in the order of its output rows."""


@dataclass(frozen=True, kw_only=True)
class Family:
    system_role: bool = True
    """If false, the system message opens the first user message."""
    processor_kwargs: Mapping[str, Any] = field(default_factory=dict)
    """The user's own come before these."""
    fused_layout: FusedLayout | None = None


def find_family(model_type: str) -> Family:
    fields = yaml.safe_load(files(__package__).joinpath("families.yaml").read_bytes()).get(model_type, {})
    layout = fields.pop("fused_layout", None)
    return Family(**fields, fused_layout=layout and FusedLayout(**layout))
