"""A transformers model that is already in memory, and that its owner may go on training."""

import copy
import hashlib
import json
import random
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from transformers import PreTrainedModel, PreTrainedTokenizerBase, ProcessorMixin

from harness.config.node import ConfigNode, Place
from harness.config.schema import check_schema
from harness.media.sampling import VideoSettings
from harness.models.hf.checkpoint import CheckpointIdentity
from harness.models.hf.engine import HFEngine
from harness.models.hf.loading import build_engine, media_encoder, text_encoder
from harness.models.hf.model import HFIdentity, HFModel
from harness.models.hf.settings import find_family, is_text_only
from harness.models.hf.tokens import ProcessorCounter
from harness.utils.errors import UsageError
from harness.utils.hashing import digest

_OPTIONS = ("apply_chat_template", "batch_size", "cache_gb", "processor_kwargs", "too_long")
_LIBRARIES = {"accelerate", "bitsandbytes", "peft", "timm", "torch", "transformers", "transformers_modules"}
# These change no reply. Some differ between the processes of one run, which must agree on the identity.
_IGNORED_SETTINGS = {
    *("training", "gradient_checkpointing", "use_cache", "hf_device_map", "name_or_path", "_name_or_path"),
    *("base_model_name_or_path", "transformers_version", "_is_hf_initialized", "_kernels_mode"),
    "support_avx512bf16_for_cpu",
}
_HASHING_THREADS = 4


class LiveModel(HFModel):
    """A model and its processor, as they are now. It serves one evaluation, since its caches assume fixed weights."""

    def __init__(self, network: Any, processor: Any, name: str | None = None, **options: Any) -> None:
        self._network = extract_model_from_parallel(network, keep_torch_compile=False)
        self._base = self._network.get_base_model() if hasattr(self._network, "get_base_model") else self._network
        _check_objects(self._base, processor)
        if unused := sorted(options.keys() - _OPTIONS):
            raise UsageError(
                f"A model in memory runs as it is, so remove {', '.join(unused)}. It takes name, {', '.join(_OPTIONS)}."
            )
        self.name = str(name or self._base.name_or_path or type(self._base).__name__)
        check_schema(ConfigNode({"pretrained": self.name, **options}, {(): Place("model_args")}), self.schema)
        options.setdefault("batch_size", 1)  # The free memory may be a trainer's.
        super().__init__(pretrained=self.name, **options)
        self._processor = copy.deepcopy(processor)  # A fast tokenizer keeps the padding of its last call.
        self._family = find_family(self._base.config.model_type)
        new_encoder = text_encoder if self.is_text_only else media_encoder
        self._encoder = new_encoder(self._processor, self.name, self._family, self._options)
        self.own_code = sorted({origin for origin in _code(self._network) if origin.split(".")[0] not in _LIBRARIES})
        """The user's own modules, hooks and patches. The identity can't follow what they do."""

    @property
    def is_text_only(self) -> bool:
        return _is_text_only(self._base)

    def identity(self) -> HFIdentity:
        weights: CheckpointIdentity = {"weights_sha256": self._digest}
        return {
            "model": "hf",
            **weights,
            "peft": None,
            **self._options.identity(),
            "dtype": str(self._base.dtype).removeprefix("torch."),
        }

    def trained_prompt(self) -> None:
        return None

    def video_defaults(self) -> VideoSettings:
        return self._family.video

    def token_counter(self) -> ProcessorCounter:
        return ProcessorCounter(self.name, self._engine.encoder, self._engine.fitter)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Put the model in evaluation mode within the block. Then restore it, and the global random state."""
        devices = {weight.device for weight in self._network.parameters() if weight.device.type != "cpu"}
        with _keeping_random_state(devices), _keeping_modules(self._network):
            for module in self._network.eval().modules():
                # Or bitsandbytes would repack 4-bit weights for this CPU, which rounds their scales for good.
                if hasattr(module, "support_avx512bf16_for_cpu"):
                    module.support_avx512bf16_for_cpu = False
            yield

    @cached_property
    def _engine(self) -> HFEngine:
        # The caches skip calls that a hook may expect.
        return build_engine(self._network, self._base, self._encoder, self._options, may_cache=not self.own_code)

    @cached_property
    def _digest(self) -> str:
        """A digest of every weight, and of the settings that can change a reply without changing a weight."""
        network, device = self._network, self._base.device.type
        # Only the first has the scales of quantised weights, and only the second has buffers that aren't saved.
        state = {**network.state_dict(), **dict(network.named_buffers())}
        tensors = {name: value for name, value in state.items() if isinstance(value, torch.Tensor)}
        with ThreadPoolExecutor(_HASHING_THREADS) as threads:
            weights = dict(zip(tensors, threads.map(_tensor_digest, tensors.values()), strict=True))
        # A module's attributes say which adapters are on, for example, and at what scale.
        modules = {name: [type(module).__name__, _plain(vars(module))] for name, module in network.named_modules()}
        configs = [_plain(config.to_dict()) for config in (self._base.config, network.generation_config)]
        autocast = torch.is_autocast_enabled(device) and str(torch.get_autocast_dtype(device))
        has_mixed_precision = hasattr(network, "_original_forward")  # Set by accelerate.
        settings = [configs, autocast, has_mixed_precision, self.own_code]
        return digest(weights, modules, settings, _processor_settings(self._processor))


def _is_text_only(model: Any) -> bool:
    return is_text_only({**model.config.to_dict(), "architectures": [cls.__name__ for cls in type(model).__mro__]})


def _check_objects(model: Any, processor: Any) -> None:
    if not (isinstance(model, PreTrainedModel) and model.can_generate()):
        raise UsageError(
            f"A {type(model).__name__} isn't a transformers model that can generate. Load it with "
            "AutoModelForImageTextToText, or wrap it in a harness.api.Model."
        )
    if not isinstance(processor, PreTrainedTokenizerBase if _is_text_only(model) else ProcessorMixin):
        raise UsageError("A model in memory needs its processor. Give processor=AutoProcessor.from_pretrained(...).")
    is_sharded = any("FullyShardedDataParallel" in type(module).__name__ for module in model.modules())
    marks = ("ds_id", "device_mesh", "_fsdp_flattened")
    if is_sharded or any(
        weight.is_meta or any(hasattr(weight, mark) for mark in marks) for weight in model.parameters()
    ):
        raise UsageError(
            "This model's weights are sharded or offloaded, so they can't all be read here. Save it, and evaluate the "
            "folder with model_args={'pretrained': FOLDER}."
        )


def _code(network: Any) -> Iterator[str]:
    """The full name of each class, hook and replaced `forward` that runs in the model."""
    for module in network.modules():
        hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
        for code in filter(None, [type(module), vars(module).get("forward"), vars(module).get("generate"), *hooks]):
            code = getattr(code, "func", code)  # A partial.
            named = code if hasattr(code, "__qualname__") else type(code)
            # `functools.wraps` copies the name of the module, but not the globals.
            yield f"{getattr(named, '__globals__', {}).get('__name__', named.__module__)}.{named.__qualname__}"


def _tensor_digest(tensor: torch.Tensor) -> str:
    content = tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
    return f"{tensor.dtype}{tuple(tensor.shape)}{hashlib.sha256(content.data).hexdigest()}"


def _plain(value: Any) -> Any:
    """The numbers and texts in a value, as JSON. Any other object is left out."""
    if isinstance(value, Mapping):
        items = ((str(key), _plain(item)) for key, item in value.items() if key not in _IGNORED_SETTINGS)
        return {key: item for key, item in items if item is not None} or None
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in (sorted(value, key=str) if isinstance(value, set) else value)] or None
    return repr(value) if isinstance(value, str | int | float | Enum | torch.dtype) else None


def _processor_settings(processor: Any) -> list[object]:
    tokenizer = processor.tokenizer if (is_whole := isinstance(processor, ProcessorMixin)) else processor
    backend = getattr(tokenizer, "backend_tokenizer", None)
    # Each call sets its own padding and truncation.
    rules = json.loads(backend.to_str()) | {"padding": None, "truncation": None} if backend else tokenizer.get_vocab()
    return [
        _plain(json.loads(processor.to_json_string())) if is_whole else None,
        processor.chat_template,
        tokenizer.special_tokens_map,
        rules,
    ]


@contextmanager
def _keeping_modules(network: Any) -> Iterator[None]:
    """Restore each module's mode and attributes. Generating leaves position offsets, caches and hooks in them."""
    modules = [(module, module.training) for module in network.modules()]
    tables = [vars(module) for module, _ in modules]
    tables += [value for attributes in tables for value in attributes.values() if isinstance(value, dict)]
    saved = [dict(table) for table in tables]
    try:
        yield
    finally:
        for module, was_training in modules:  # Parents come first, and `train` also sets their children.
            if module.training != was_training:
                module.train(was_training)
        for table, content in zip(tables, saved, strict=True):
            for key in table.keys() - content.keys():
                del table[key]
            table.update(content)


@contextmanager
def _keeping_random_state(devices: set[torch.device]) -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices, device_type=next((device.type for device in devices), "cuda")):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
