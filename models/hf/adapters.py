"""Attaching a LoRA adapter: all of it, or the run stops. peft itself would only warn, and the base would be scored."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from safetensors.torch import load_file

from harness.api.errors import UsageError
from harness.models.hf.checkpoint import Checkpoint
from harness.models.hf.families import Family
from harness.models.hf.unfusing import unfuse

_WEIGHTS = "adapter_model.safetensors"


class Adapter:
    """Read before the base model, so that a bad adapter is refused ahead of the long download."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._source = checkpoint.source
        kind = checkpoint.adapter_config().get("peft_type")
        if kind != "LORA":
            raise UsageError(f"{self._source} is a {kind} adapter, and only LoRA is supported. Merge it into its base.")
        try:
            self._config = LoraConfig.from_pretrained(str(checkpoint.folder))
            self._tensors = load_file(_weights_file(checkpoint))
        except Exception as error:  # Each of peft, the Hub and safetensors has exceptions of its own.
            raise UsageError(
                f"Can't read the adapter {self._source}: {error}\n"
                f"Save or download it again. Its weights must be in {_WEIGHTS}, since the older format is a pickle."
            ) from error

    def attach(self, model: Any, family: Family) -> Any:
        config, tensors = self._config, self._tensors
        config.base_model_name_or_path = None  # Or peft warns whenever the base has moved.
        try:
            if family.fused_layout:
                config, tensors = unfuse(config, tensors, model, family.fused_layout)
            adapted = get_peft_model(model, config)
            report: Any = set_peft_model_state_dict(adapted, tensors)
        except (KeyError, RuntimeError, ValueError) as error:
            raise self._misfit(" ".join(str(error).split())[:400]) from error
        if unused := report.unexpected_keys:
            raise self._misfit(f"{len(unused)} of its weights have no place there, such as {min(unused)}.")
        if missing := [key for key in report.missing_keys if _is_adapters(key)]:
            raise self._misfit(f"It lacks {len(missing)} of the weights that its config names, such as {min(missing)}.")
        if any(weight.is_meta for name, weight in adapted.named_parameters() if _is_adapters(name)):
            raise UsageError(
                f"The adapter {self._source} can't attach to layers that device_map put off the GPUs. "
                "Use load_in_4bit=true or more GPUs."
            )
        return adapted

    def _misfit(self, reason: str) -> UsageError:
        return UsageError(
            f"The adapter {self._source} doesn't fit its base model. {reason}\n"
            "Check that it is whole, and that this is the model it was trained on."
        )


def _is_adapters(weight_name: str) -> bool:
    return ".lora_" in weight_name or ".trainable_tokens_delta" in weight_name


def _weights_file(checkpoint: Checkpoint) -> Path:
    if checkpoint.commit:
        return Path(hf_hub_download(checkpoint.source, _WEIGHTS, revision=checkpoint.commit))
    return checkpoint.folder / _WEIGHTS
