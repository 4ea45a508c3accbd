"""Caches that spare a model from processing the same picture, or the same start of a prompt, twice.

There are three: of resized frames, of the vision encoder's features, and of the keys and values of prompt prefixes.
"""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import torch
from cachetools import LRUCache
from transformers import BatchFeature, DynamicCache
from transformers.cache_utils import DynamicLayer
from transformers.modeling_outputs import BaseModelOutputWithPast
from transformers.utils import ModelOutput

from harness.models.hf.pictures import LAYOUTS, Picture
from harness.models.hf.settings import CacheSupport

_BLOCK_TOKENS = 32
"""Keys and values are cached in blocks of this many tokens, which conversations and their branches share."""
# After a prefix, attention needs a mask, and then computes the half that it would otherwise skip. So a short prefix is
# not worth using, and the rest is read in chunks, each of which wastes only its own corner.
_MIN_REUSED_SHARE = 1 / 8
_CHUNK_TOKENS = 512
_VALUES_A_PASS_ON_CPU = 2**20
"""About one picture of 512 by 512. A CPU gains nothing from more, and loses time on the memory of their activations."""


class TensorCache:
    """A least-recently-used cache of tensors, with a capacity in bytes."""

    def __init__(self, capacity: float) -> None:
        # The whole storage counts, since a view holds on to it.
        self._tensors = LRUCache[bytes, torch.Tensor](capacity, lambda tensor: tensor.untyped_storage().nbytes())

    def get(self, key: bytes) -> torch.Tensor | None:
        return self._tensors.get(key)

    def put(self, key: bytes, tensor: torch.Tensor) -> None:
        with suppress(ValueError):  # It alone is larger than the capacity.
            self._tensors[key] = tensor

    def clear(self) -> None:
        self._tensors.clear()


class Caches:
    """The caches of one model, which share `gigabytes` of memory."""

    def __init__(self, model: Any, processor: Any, caching: CacheSupport, gigabytes: float) -> None:
        """`model` is the transformers model, not peft's wrapper around it."""
        # Three separate stores, or one long prompt would push out features that cost far more to compute.
        self._frames, self._features, self._prefixes = (TensorCache(gigabytes * 1e9 * share / 8) for share in (1, 2, 5))
        self._language_model = model.get_decoder()
        self._video_processor = processor.video_processor if caching.resizes_slowly else None
        self.vision = VisionCache(model.base_model, caching, self._features)

    def resizing(self) -> AbstractContextManager[None]:
        """Route the video processor through its cache, within the block."""
        if (videos := self._video_processor) is None:
            return nullcontext()
        return patched(videos, "resize", _cached_resize(videos.resize, self._frames))

    def reading(self) -> AbstractContextManager[None]:
        """Route the language model through its cache, within the block. It must be given one prompt at a time."""
        return patched(self._language_model, "forward", _PrefixCache(self._language_model.forward, self._prefixes))

    def clear(self) -> None:
        for store in (self._frames, self._features, self._prefixes):
            store.clear()


def why_uncacheable(model: Any, caching: CacheSupport) -> str | None:
    """Why the caches are unsafe for this model although they were tested on its family, or None if they are safe."""
    text = model.config.get_text_config()
    if not type(model).__module__.startswith("transformers.models."):
        return "it runs its own code"
    # `generate` never complains of this argument, so a model that didn't take it would answer without its pictures.
    if "mm_encoder_outputs" not in inspect.signature(type(model).forward).parameters:
        return "this version of transformers doesn't accept precomputed image features"
    if text.model_type != caching.language_model:
        return f"its language model is {text.model_type}, not {caching.language_model}"
    if "longrope" in str(getattr(text, "rope_parameters", None)):
        return "its positions are scaled by the prompt's length"
    if any(type(layer) is not DynamicLayer for layer in DynamicCache(config=text).layers):
        return "its attention has a sliding window"
    if len({parameter.device for parameter in model.parameters()}) > 1:
        return "it is spread over several devices"
    # Activated LoRA, for one, turns on at a place that depends on the tokens after it.
    configs = getattr(model, "peft_config", {}).values()
    is_unusual = any(config.peft_type != "LORA" or config.layer_replication for config in configs)
    if is_unusual or any(getattr(module, "lora_variant", None) for module in model.modules()):
        return "its adapter is not plain LoRA"
    return None


@contextmanager
def patched(owner: object, name: str, replacement: object) -> Iterator[None]:
    """Replace an attribute of one object within the block. The same model may be trained or saved afterwards."""
    own = vars(owner)
    previous, own[name] = own.get(name), replacement
    try:
        yield
    finally:
        del own[name]
        if previous:
            own[name] = previous


@dataclass(frozen=True)
class VisionCache:
    """Runs the vision encoder once for each distinct picture.

    The key is what the encoder would be given, so a frame's size, its crop and the frame that it is paired with count.
    """

    model: Any
    caching: CacheSupport
    store: TensorCache

    def encode(self, inputs: Mapping[str, torch.Tensor]) -> Mapping[str, object]:
        """The processor's output, with features in place of its pixels."""
        rest, pictures = dict(inputs), defaultdict(list)
        for modality, picture in LAYOUTS[self.caching.pictures](rest):
            pictures[modality].append(picture)
        if not pictures:
            return dict(inputs)
        encoded = {modality: self._joined(self._features(group)) for modality, group in pictures.items()}
        return {**rest, "mm_encoder_outputs": encoded}

    def _features(self, pictures: Sequence[Picture]) -> list[torch.Tensor]:
        keys = [_content_key(*picture.values()) for picture in pictures]
        known = {key: features for key in keys if (features := self.store.get(key)) is not None}
        if new := {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in known}:
            computed = (features for group in self._groups(list(new.values())) for features in self._computed(group))
            for key, features in zip(new, computed, strict=True):
                known[key] = features
                self.store.put(key, features)
        return [known[key] for key in keys]

    def _groups(self, pictures: Sequence[Picture]) -> Iterator[Sequence[Picture]]:
        size = len(pictures)
        if self.model.device.type == "cpu":
            size = max(_VALUES_A_PASS_ON_CPU // pictures[0]["pixel_values"].numel(), 1)
        return (pictures[start : start + size] for start in range(0, len(pictures), size))

    def _computed(self, pictures: Sequence[Picture]) -> list[torch.Tensor]:
        """Encode pictures. Each gives a tensor of (level, token, width), and only Qwen3-VL has more than one level."""
        batch = BatchFeature({name: torch.cat([picture[name] for picture in pictures]) for name in pictures[0]})
        output = self.model.get_image_features(**batch.to(self.model.device, dtype=self.model.dtype), return_dict=True)
        return [
            torch.stack(levels)
            for levels in zip(output.pooler_output, *output.get("deepstack_features", ()), strict=True)
        ]

    def _joined(self, features: Sequence[torch.Tensor]) -> Any:
        top, *deeper = (list(level) for level in zip(*features, strict=True))
        pooled = torch.stack(top) if self.caching.stacks_features else top
        return ModelOutput(pooler_output=pooled, deepstack_features=deeper)


def _cached_resize(resize: Callable[..., torch.Tensor], store: TensorCache) -> Callable[..., torch.Tensor]:
    """A video processor's `resize` that resizes each distinct frame once."""

    def resize_frames(videos: torch.Tensor, **settings: Any) -> torch.Tensor:
        resized = []
        for frame in videos.flatten(0, 1):
            key = _content_key(frame, after=repr(settings).encode())
            if (known := store.get(key)) is None:
                store.put(key, known := resize(frame[None, None], **settings)[0, 0])
            resized.append(known)
        return torch.stack(resized).view(*videos.shape[:2], *resized[0].shape)

    return resize_frames


class _ForwardArguments(TypedDict, total=False):
    """The arguments of a language model's `forward` that the prefix cache reads. Others are passed on unchanged."""

    inputs_embeds: torch.Tensor
    position_ids: torch.Tensor
    attention_mask: torch.Tensor | None
    cache: Any
    visual_pos_masks: torch.Tensor | None
    deepstack_visual_embeds: list[torch.Tensor]


@dataclass(frozen=True)
class _Prompt:
    """A call of the language model that reads one whole prompt."""

    call: _ForwardArguments

    @property
    def length(self) -> int:
        return int(self.call["inputs_embeds"].shape[1])

    @property
    def mask(self) -> torch.Tensor | None:
        """The family's own mask, if it isn't simply causal."""
        mask = self.call.get("attention_mask")
        return None if mask is None or mask.ndim == 2 else mask

    def arguments(self, start: int, end: int) -> _ForwardArguments:
        """The arguments that read the tokens from `start` to `end`, once those before them are in the cache."""
        arguments: _ForwardArguments = {
            **self.call,
            "inputs_embeds": self.call["inputs_embeds"][:, start:end],
            "position_ids": self.call["position_ids"][..., start:end],
            "attention_mask": None if self.mask is None else self.mask[:, :, start:end, :end],
        }
        if (visual := self.call.get("visual_pos_masks")) is not None:
            own = slice(int(visual[:, :start].sum()), int(visual[:, :end].sum()))
            arguments["visual_pos_masks"] = visual[:, start:end]
            arguments["deepstack_visual_embeds"] = [level[own] for level in self.call["deepstack_visual_embeds"]]
        return arguments

    def keys(self) -> list[bytes]:
        """For each whole block, a digest of all that its keys and values depend on."""
        embeddings, positions = self.call["inputs_embeds"][0].cpu(), self.call["position_ids"].cpu()
        key, keys = b"", []
        # Molmo2's pictures attend to later pictures, so nothing matches unless all up to the last of them does.
        if self.mask is not None and len(ahead := self.mask[0, 0].triu(1).any(dim=0).nonzero()):
            end = int(ahead[-1]) + 1
            key = _content_key(ahead, embeddings[:end], positions[..., :end])
        for end in range(_BLOCK_TOKENS, len(embeddings) + 1, _BLOCK_TOKENS):
            block = slice(end - _BLOCK_TOKENS, end)
            key = _content_key(embeddings[block], positions[..., block], after=key)
            keys.append(key)
        return keys


@dataclass(frozen=True)
class _PrefixCache:
    """A stand-in for the language model's `forward` that reads a prompt only from where it departs from earlier ones.

    Prompts are compared as the language model gets them: as embeddings and positions, with the pictures' features
    filled in. So equal placeholder tokens for different pictures never match.
    """

    forward: Callable[..., Any]
    store: TensorCache

    def __call__(self, **call: Unpack[_ForwardArguments]) -> Any:
        if not _is_plain_prefill(call):
            return self.forward(**call)
        prompt, cache = _Prompt(call), call["cache"]
        keys = prompt.keys()
        self._load_blocks(keys[: (prompt.length - 1) // _BLOCK_TOKENS], prompt.length, cache)
        known = cache.get_seq_length()
        chunk = _CHUNK_TOKENS if known and prompt.mask is None else prompt.length
        for start in range(known, prompt.length, chunk):
            output = self.forward(**prompt.arguments(start, min(start + chunk, prompt.length)))
        self._save_blocks(keys, cache)
        return BaseModelOutputWithPast(last_hidden_state=output.last_hidden_state[:, -1:].clone(), cache=cache)

    def _load_blocks(self, keys: list[bytes], length: int, cache: Any) -> None:
        blocks = []
        for key in keys:
            if (block := self.store.get(key)) is None:
                break
            blocks.append(block)
        if len(blocks) * _BLOCK_TOKENS >= length * _MIN_REUSED_SHARE:
            tensors = torch.cat(blocks, dim=-2)
            for layer in range(len(tensors) // 2):
                cache.update(tensors[2 * layer], tensors[2 * layer + 1], layer)

    def _save_blocks(self, keys: list[bytes], cache: Any) -> None:
        tensors = [
            tensor.split(_BLOCK_TOKENS, dim=-2) for layer in cache.layers for tensor in (layer.keys, layer.values)
        ]
        # Last block first, so that it is evicted first: a block is useless without those before it.
        for place, key in reversed(list(enumerate(keys))):
            if self.store.get(key) is None:
                self.store.put(key, torch.stack([blocks[place] for blocks in tensors]))


def _is_plain_prefill(call: _ForwardArguments) -> bool:
    """Whether this call reads a whole prompt, with no custom cache or weighted mask."""
    cache: Any = call.get("cache")
    mask = call.get("attention_mask")
    return (
        type(cache) is DynamicCache
        and cache.get_seq_length() == 0
        and call.get("position_ids") is not None
        and (mask is None or (isinstance(mask, torch.Tensor) and not mask.is_floating_point()))
    )


def _content_key(*tensors: torch.Tensor, after: bytes = b"") -> bytes:
    """The SHA-256 of `tensors`, chained to the key `after`."""
    key = hashlib.sha256(after)
    for tensor in tensors:
        key.update(f"{tensor.dtype}{tuple(tensor.shape)}".encode())
        key.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return key.digest()
