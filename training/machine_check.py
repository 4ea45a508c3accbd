"""Telling a machine that it is too small, before the weights are downloaded."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]
import torch
from transformers import AutoModelForImageTextToText

from harness.api.errors import UsageError
from harness.models.hf.checkpoint import Checkpoint
from harness.models.hf.loading import LANGUAGE_LAYERS, load_config
from harness.models.hf.options import Options
from harness.training.network import compute_dtype
from harness.training.recipe import Recipe

SMALL_MODEL_COMMAND = (
    "accelerate launch training/sgcoot.py --base_model HuggingFaceTB/SmolVLM2-256M-Video-Instruct "
    "--output_dir SmolVLM2-SGCoT"
)

_GIB = 2**30
_NF4_BYTES = 0.52  # With its scales.
_WORKING_SHARE = 0.25  # For the adapter, its optimizer and the activations of a text-only sample.
_COPIES_IF_ALL_ARE_TRAINED = 6  # The weights, AdamW's two moments, and the gradients, thrice while they are pooled.
_MOST_PARAMETERS_ON_A_CPU = 3e9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Size(NamedTuple):
    """Numbers of parameters."""

    language_layers: int
    total: int
    bytes_each: int = 2
    """In the files that are downloaded."""


KNOWN_SIZES = {"allenai/Molmo2-8B": Size(6_946_071_552, 8_661_703_120)}
"""The default model is judged before the Hub is asked anything."""


def measure(base: Checkpoint) -> Size:
    """From its config alone."""
    config = load_config(base, Options())
    bytes_each = getattr(config.dtype, "itemsize", 2)
    with torch.device("meta"):
        try:
            model = AutoModelForImageTextToText.from_config(config)
        except ValueError as error:
            raise UsageError(f"{base.source} is not an image-text-to-text model. Name another --base_model.") from error
    in_layers = sum(weight.numel() for name, weight in model.named_parameters() if re.match(LANGUAGE_LAYERS, name))
    return Size(in_layers, model.num_parameters(), bytes_each)


def check_device(size: Size, recipe: Recipe, device: torch.device) -> None:
    width = getattr(torch, compute_dtype(recipe, device)).itemsize
    weights = size.language_layers * (_NF4_BYTES if recipe.load_in_4bit else width)
    weights += (size.total - size.language_layers) * width
    copies = 1 if recipe.lora_rank else _COPIES_IF_ALL_ARE_TRAINED
    needed, free = weights * (copies + _WORKING_SHARE), _free_memory(device)
    if needed > free:
        where = "GPU memory" if device.type == "cuda" else "memory"
        raise _too_small(recipe, f"It needs about {needed / _GIB:.1f} GiB of {where}, and {free / _GIB:.1f} are free")
    if device.type == "cpu" and size.total > _MOST_PARAMETERS_ON_A_CPU:
        raise _too_small(
            recipe, f"There is no GPU, and a CPU is too slow for {size.total / 1e9:.1f} billion parameters"
        )


def check_disk(size: Size, recipe: Recipe, base: Checkpoint) -> None:
    if not base.commit:
        return
    needed = size.bytes_each * size.total - sum(path.stat().st_size for path in base.folder.glob("*.safetensors"))
    if needed > (free := shutil.disk_usage(base.folder).free):
        lack = f"The download is at least {needed / _GIB:.1f} GiB, and the disk of HF_HOME has {free / _GIB:.1f} free"
        raise _too_small(recipe, lack)


def _free_memory(device: torch.device) -> float:
    """For each process."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # There is no such file, or it says "max".
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    return float(free / int(os.environ.get("LOCAL_WORLD_SIZE", "1")))


def _too_small(recipe: Recipe, reason: str) -> UsageError:
    return UsageError(
        f"This machine is too small to train {recipe.base_model}. {reason}. No weights were downloaded.\n"
        f"Try a small model:\n    {SMALL_MODEL_COMMAND}\nOr, to go on regardless, add --skip_machine_check."
    )
