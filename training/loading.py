"""Loading the model to train, and checking beforehand that this machine is large enough for it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from harness.models.hf.checkpoint import Checkpoint, Weights
from harness.models.hf.loading import load_config, load_engine
from harness.models.hf.machine import (
    GIB,
    ParameterCount,
    count_parameters,
    device_memory,
    disk_shortage,
    has_bfloat16,
    weight_files,
)
from harness.models.hf.settings import LANGUAGE_LAYERS, HFOptions, OptionError
from harness.training.chats import TrainingSample
from harness.training.masking import SampleEncoder
from harness.training.recipe import Recipe
from harness.utils.errors import UsageError, unknown_name

SMALL_MODEL_COMMAND = "accelerate launch training/sgcoot.py --recipe smolvlm2"

_WORKING_SHARE = 0.25  # For the adapter, its optimizer and the activations of a text-only sample.
_COPIES_IF_ALL_ARE_TRAINED = 6  # The weights, AdamW's two moments, and the gradients, thrice while they are summed.
_MAX_PARAMETERS_ON_CPU = 3e9

KNOWN_SIZES = {"allenai/Molmo2-8B": ParameterCount(6_945_767_424, 8_661_703_120)}
"""With this, the default model is checked before the Hub is asked anything."""


def load_for_training(
    base: Checkpoint, recipe: Recipe, device: torch.device, samples: Sequence[TrainingSample] = ()
) -> tuple[Any, SampleEncoder]:
    """Load the base and make it trainable: with a new LoRA adapter in its language model, or else as a whole.

    It is loaded as `--model hf` loads it, so that the adapter meets the same modules and tokens in evaluation.
    """
    options = HFOptions(
        dtype=compute_dtype(recipe, device),
        load_in_4bit=recipe.load_in_4bit,
        processor_kwargs=recipe.processor_kwargs,
        cache_gb=0,
        device=str(device),
        skip_machine_check=True,  # `check_base` has made a stricter one.
    )
    try:
        engine = load_engine(Weights(base), options)
    except OptionError as error:  # In training, each option is a flag of its own.
        raise UsageError(f"--{error.option}: {error.problem}") from error
    for module in engine.model.modules():
        # On some CPUs bitsandbytes would repack a layer at its first evaluation, into a form that it can't train.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    encoder = SampleEncoder(engine.encoder, recipe, engine.fitter.context)
    tokens = encoder.tokens_of_trained_part(samples) if recipe.token_learning_rate else None
    rank = recipe.lora_rank
    model = _with_adapter(engine.model, base, recipe, rank, tokens) if rank else engine.model.requires_grad_()
    if recipe.gradient_checkpointing:
        engine.model.activation_checkpointing_enable()
        engine.model.disable_input_require_grads()  # Or gradients would be taken back through the frozen vision tower.
    return model, encoder


def save_merged(base: Checkpoint, adapter: Checkpoint, folder: Path) -> None:
    """Merge an adapter into its unquantised base and save the result, which is how the paper evaluates its adapter."""
    engine = load_engine(Weights(base, adapter), HFOptions(device="cpu", skip_machine_check=True))
    engine.model.merge_and_unload().save_pretrained(folder)
    engine.encoder.processor.save_pretrained(folder)


def compute_dtype(recipe: Recipe, device: torch.device) -> str:
    """The name of the dtype to train in. `auto` is bfloat16 for an adapter on a GPU that has it, or else float32."""
    if recipe.dtype != "auto":
        return recipe.dtype
    return "bfloat16" if has_bfloat16(device) and recipe.lora_rank else "float32"


def check_base(base: Checkpoint, recipe: Recipe, device: torch.device) -> None:
    """Raise `UsageError` if this machine's memory or disk is too small to train `base`."""
    wrong_kind = UsageError(f"{base.source} is not an image-text-to-text model. Name another --base_model.")
    if base.is_text_only():
        raise wrong_kind
    try:
        size = count_parameters(load_config(base, HFOptions()))
    except ValueError as error:
        raise wrong_kind from error
    check_device(size, recipe, device)
    if shortage := disk_shortage(base, weight_files(base)):
        raise _too_small(recipe, shortage)


def check_device(size: ParameterCount, recipe: Recipe, device: torch.device) -> None:
    """Raise `UsageError` if `device` has too little memory for a model of this size, or is a CPU and too slow."""
    weights = size.weight_bytes(getattr(torch, compute_dtype(recipe, device)), recipe.load_in_4bit)
    copies = 1 if recipe.lora_rank else _COPIES_IF_ALL_ARE_TRAINED
    needed, free = weights * (copies + _WORKING_SHARE), device_memory(device).free
    if needed > free:
        where = "GPU memory" if device.type == "cuda" else "memory"
        raise _too_small(recipe, f"It needs about {needed / GIB:.1f} GiB of {where}, and {free / GIB:.1f} are free")
    if device.type == "cpu" and size.total > _MAX_PARAMETERS_ON_CPU:
        raise _too_small(
            recipe, f"There is no GPU, and a CPU is too slow for {size.total / 1e9:.1f} billion parameters"
        )


def _with_adapter(model: Any, base: Checkpoint, recipe: Recipe, rank: int, tokens: list[int] | None) -> Any:
    linear = (name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear))
    known = {name.rpartition(".")[2] for name in linear if re.match(LANGUAGE_LAYERS, name)}
    for target in recipe.lora_targets:
        if target not in known:
            raise recipe.error("lora_targets", unknown_name(f"module of {base.source}", target, known))
    config = LoraConfig(
        r=rank,
        lora_alpha=recipe.lora_alpha,
        lora_dropout=recipe.lora_dropout,
        trainable_token_indices=tokens,
        # A bare `q_proj` would also match in the vision tower.
        target_modules=rf"{LANGUAGE_LAYERS}.*\.({'|'.join(recipe.lora_targets)})",
    )
    torch.manual_seed(recipe.seed)
    return get_peft_model(model, config, revision=base.commit)


def _too_small(recipe: Recipe, reason: str) -> UsageError:
    return UsageError(
        f"This machine is too small to train {recipe.base_model}. {reason}. No weights were downloaded.\n"
        f"Try a small model:\n    {SMALL_MODEL_COMMAND}\nOr, to go on regardless, add --skip_machine_check."
    )
