"""Caches that spare a model from processing the same picture, or the same start of a prompt, twice.

There are three: of resized frames, of the vision encoder's features, and of the keys and values of prompt prefixes.
"""

import hashlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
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

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Route the language model and the video processor through the caches, within the block."""
        with ExitStack() as stack:
            language, videos = self._language_model, self._video_processor
            stack.enter_context(patched(language, "forward", _PrefixCache(language.forward, self._prefixes)))
            if videos is not None:
                stack.enter_context(patched(videos, "resize", _cached_resize(videos.resize, self._frames)))
            yield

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
    if len({parameter.device for parameter in model.parameters()}) > 1:
        return "it is spread over several devices"
    # Activated LoRA, for one, turns on at a place that depends on the tokens after it.
    configs = getattr(model, "peft_config", {}).values()
    is_unusual = any(config.peft_type != "LORA" or config.layer_replication for config in configs)
    if is_unusual or any(getattr(module, "lora_variant", None) for module in model.modules()):
        return "its adapter is not plain LoRA"
    return None


@contextmanager
def patched(owner: object, method: str, replacement: object) -> Iterator[None]:
    """Replace a method of one object within the block. The same model may be trained or saved afterwards."""
    own = vars(owner)
    previous, own[method] = own.get(method), replacement
    try:
        yield
    finally:
        del own[method]
        if previous:
            own[method] = previous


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
            for key, features in zip(new, self._computed(list(new.values())), strict=True):
                known[key] = features
                self.store.put(key, features)
        return [known[key] for key in keys]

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
class _PromptRow:
    """One prompt of a call of the language model, without its padding."""

    call: _ForwardArguments
    row: int

    @property
    def length(self) -> int:
        if (mask := self.call.get("attention_mask")) is None:
            return int(self.call["inputs_embeds"].shape[1])
        return int((mask[self.row] if mask.ndim == 2 else mask[self.row, 0, -1]).sum())

    def arguments(self, start: int, end: int) -> _ForwardArguments:
        """The arguments that read the tokens from `start` to `end`, once those before them are in the cache."""
        rows, width, _ = self.call["inputs_embeds"].shape
        padding = width - self.length
        row, tokens = slice(self.row, self.row + 1), slice(padding + start, padding + end)
        positions, mask = self.call["position_ids"], self.call.get("attention_mask")
        arguments: _ForwardArguments = {
            **self.call,
            "inputs_embeds": self.call["inputs_embeds"][row, tokens],
            "position_ids": positions.expand(*positions.shape[:-2], rows, width)[..., row, tokens],
            "attention_mask": None if mask is None or mask.ndim == 2 else mask[row, :, tokens, padding : tokens.stop],
        }
        if (visual := self.call.get("visual_pos_masks")) is not None:
            first = int(visual[: self.row].sum() + visual[row, : tokens.start].sum())
            own = slice(first, first + int(visual[row, tokens].sum()))
            arguments["visual_pos_masks"] = visual[row, tokens]
            arguments["deepstack_visual_embeds"] = [level[own] for level in self.call["deepstack_visual_embeds"]]
        return arguments

    def keys(self) -> list[bytes]:
        """For each whole block, a digest of all that its keys and values depend on."""
        whole = self.arguments(0, self.length)
        embeddings, positions = whole["inputs_embeds"][0].cpu(), whole["position_ids"].cpu()
        key, keys = b"", []
        # Molmo2's pictures attend to later pictures, so nothing matches unless all up to the last of them does.
        if (mask := whole["attention_mask"]) is not None and len(ahead := mask[0, 0].triu(1).any(dim=0).nonzero()):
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
        rows, width, _ = call["inputs_embeds"].shape
        # One by one, since each has its own prefix. That also spends nothing on padding.
        states, caches = zip(*(self._read(_PromptRow(call, row)) for row in range(rows)), strict=True)
        for layer in range(len(caches[0].layers)):
            layers = [cache.layers.pop(0) for cache in caches]
            keys = torch.cat([_padded(cached.keys, width) for cached in layers])
            values = torch.cat([_padded(cached.values, width) for cached in layers])
            call["cache"].update(keys, values, layer)
        last_states: Any = torch.cat(states)
        return BaseModelOutputWithPast(last_hidden_state=last_states, cache=call["cache"])

    def _read(self, row: _PromptRow) -> tuple[torch.Tensor, Any]:
        """Read one prompt. Gives its last token's hidden state, and the keys and values of all its tokens."""
        keys, length = row.keys(), row.length
        cache = self._cached_prefix(keys[: (length - 1) // _BLOCK_TOKENS], length)
        known = cache.get_seq_length()
        has_own_mask = row.arguments(0, 1)["attention_mask"] is not None
        chunk = _CHUNK_TOKENS if known and not has_own_mask else length
        for start in range(known, length, chunk):
            output = self.forward(**{**row.arguments(start, min(start + chunk, length)), "cache": cache})
        self._save_blocks(keys, cache)
        return output.last_hidden_state[:, -1:].clone(), cache

    def _cached_prefix(self, keys: list[bytes], length: int) -> Any:
        cache, blocks = DynamicCache(), []
        for key in keys:
            if (block := self.store.get(key)) is None:
                break
            blocks.append(block)
        if len(blocks) * _BLOCK_TOKENS >= length * _MIN_REUSED_SHARE:
            tensors = torch.cat(blocks, dim=-2)
            for layer in range(len(tensors) // 2):
                cache.update(tensors[2 * layer], tensors[2 * layer + 1], layer)
        return cache

    def _save_blocks(self, keys: list[bytes], cache: Any) -> None:
        tensors = [
            tensor.split(_BLOCK_TOKENS, dim=-2) for layer in cache.layers for tensor in (layer.keys, layer.values)
        ]
        # Last block first, so that it is evicted first: a block is useless without those before it.
        for place, key in reversed(list(enumerate(keys))):
            if self.store.get(key) is None:
                self.store.put(key, torch.stack([blocks[place] for blocks in tensors]))


def _is_plain_prefill(call: _ForwardArguments) -> bool:
    """Whether this call reads a whole prompt, with no sliding window, custom cache or weighted mask."""
    cache: Any = call.get("cache")
    mask = call.get("attention_mask")
    return (
        type(cache) is DynamicCache
        and cache.get_seq_length() == 0
        and all(type(layer) is DynamicLayer for layer in cache.layers)
        and call.get("position_ids") is not None
        and (mask is None or (isinstance(mask, torch.Tensor) and not mask.is_floating_point()))
    )


def _padded(tensor: torch.Tensor, width: int) -> torch.Tensor:
    return torch.nn.functional.pad(tensor, (0, 0, width - tensor.shape[-2], 0))


def _content_key(*tensors: torch.Tensor, after: bytes = b"") -> bytes:
    """The SHA-256 of `tensors`, chained to the key `after`."""
    key = hashlib.sha256(after)
    for tensor in tensors:
        key.update(f"{tensor.dtype}{tuple(tensor.shape)}".encode())
        key.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return key.digest()
