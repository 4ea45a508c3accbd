"""Loading a checkpoint's processor and weights, and refusing whatever would be silently ignored."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from accelerate import PartialState
from transformers import AutoModelForImageTextToText, AutoProcessor

from harness.api.errors import UsageError, unknown_name
from harness.models.hf.checkpoint import Checkpoint
from harness.models.hf.engine import Engine

logger = logging.getLogger(__name__)


def load_engine(checkpoint: Checkpoint, dtype: str, device: str | None, processor_kwargs: Mapping[str, Any]) -> Engine:
    place = _usable_device(device)
    processor = _load(AutoProcessor, checkpoint)
    if not hasattr(processor, "image_processor") or not processor.chat_template:
        raise UsageError(
            f"{checkpoint.source} has no image processor or no chat template. Use an instruction-tuned VLM."
        )
    _check_processor_kwargs(processor, processor_kwargs)
    logger.info("Loading %s on %s.", checkpoint.source, place)
    model, report = _load(
        AutoModelForImageTextToText,
        checkpoint,
        dtype=dtype,
        device_map={"": place},
        use_safetensors=True,  # The older format is a pickle.
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise UsageError(
            f"{checkpoint.source} lacks {len(missing)} of its model's weights, such as {missing[0]}, "
            "and they would be random. Save or download it again."
        )
    return Engine(model.eval(), processor, processor_kwargs)


def _load(auto_class: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    try:
        return auto_class.from_pretrained(
            checkpoint.source, revision=checkpoint.commit, trust_remote_code=False, **options
        )
    except Exception as error:  # Each model family and file format has exceptions of its own.
        reason = str(error).strip().partition("\n")[0][:400]
        raise UsageError(f"Can't load {checkpoint.source} as an image-text-to-text model: {reason}") from error


def _usable_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device(PartialState().device)
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"--device: Can't use {name!r}: {reason}\nLeave it out to use what there is.") from error


def _check_processor_kwargs(processor: Any, given: Mapping[str, Any]) -> None:
    """transformers only logs a key that it doesn't know."""
    declared = processor.valid_processor_kwargs.__annotations__
    tables = [declared["images_kwargs"], declared["videos_kwargs"], declared["text_kwargs"]]
    tables += [getattr(getattr(processor, part, None), "valid_kwargs", None) for part in processor.get_attributes()]
    known = {*declared, *(key for table in tables for key in getattr(table, "__annotations__", ()))}
    for key in given.keys() - known:
        raise UsageError(f"--model_args: processor_kwargs: {unknown_name('key', key, known)}")
