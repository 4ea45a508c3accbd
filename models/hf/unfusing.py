"""Rewriting a LoRA that was trained on fused modules, for the split ones that transformers has now.

A LoRA adds B @ A to a weight. Splitting that weight by its output rows splits B by the same rows and leaves A whole, so
the result is exact.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from peft.tuners.tuners_utils import check_target_module_exists
from peft.utils.other import get_pattern_key

from harness.models.hf.families import FusedLayout

_PEFT_PREFIX = "base_model.model."

_Successors = Mapping[str, Mapping[str, int]]
"""By the full name of an old module: the full names of its successors, with the number of rows that each takes."""


def unfuse(
    config: Any, tensors: dict[str, torch.Tensor], model: Any, layout: FusedLayout
) -> tuple[Any, dict[str, torch.Tensor]]:
    """The adapter's config and tensors under today's names. What has no successor keeps its name."""
    successors = _successors(model, layout)
    if not any(_module_of(key) in successors for key in tensors):
        return config, tensors
    if config.init_lora_weights not in (True, False, "gaussian"):
        raise ValueError(
            f"init_lora_weights={config.init_lora_weights!r} changes the fused weights, and can't be split."
        )
    split = dict(piece for key, tensor in tensors.items() for piece in _split(key, tensor, successors))
    return _retarget(config, successors), split


def _successors(model: Any, layout: FusedLayout) -> _Successors:
    layers = dict(model.named_modules()).get(layout.new_layers, ())  # Remote code still has the old modules.
    return {
        f"{layout.old_layers}.{number}.{old}": {
            f"{layout.new_layers}.{number}.{new}": layer.get_submodule(new).out_features for new in parts
        }
        for number, layer in enumerate(layers)
        for old, parts in layout.modules.items()
    }


def _module_of(key: str) -> str:
    return key.removeprefix(_PEFT_PREFIX).partition(".lora_")[0]


def _split(key: str, tensor: torch.Tensor, successors: _Successors) -> Iterator[tuple[str, torch.Tensor]]:
    old = _module_of(key)
    rows = successors.get(old)
    if rows is None:
        yield key, tensor
    else:
        pieces = [tensor] * len(rows) if ".lora_A." in key else tensor.split(list(rows.values()))
        yield from zip((key.replace(old, new) for new in rows), pieces, strict=True)


def _retarget(config: Any, successors: _Successors) -> Any:
    """Name each target in full: a bare `q_proj` would also match in the vision tower."""
    targets = {new: old for old, rows in successors.items() if check_target_module_exists(config, old) for new in rows}

    def by_target(patterns: Mapping[str, int]) -> dict[str, int]:
        keys = {new: get_pattern_key(list(patterns), old) for new, old in targets.items()}
        return {new: patterns[key] for new, key in keys.items() if key in patterns}

    return replace(
        config,
        target_modules=list(targets),
        exclude_modules=None,
        layers_to_transform=None,
        layers_pattern=None,
        rank_pattern=by_target(config.rank_pattern),
        alpha_pattern=by_target(config.alpha_pattern),
    )
