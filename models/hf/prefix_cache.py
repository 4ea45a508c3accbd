"""Reading a prompt from where it departs from earlier ones.

Prompts are compared as the language model gets them: as embeddings and positions, with the pictures' features filled
in. So equal placeholder tokens for different pictures never match.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer
from transformers.modeling_outputs import BaseModelOutputWithPast

from harness.models.hf.memory import Memory, content_key

_BLOCK = 32
"""Keys and values are kept for runs of so many tokens, which conversations and their branches share."""
# After a prefix, attention needs a mask, and then computes the half that it would otherwise skip. So a short prefix is
# not worth using, and the rest is read in pieces, each of which wastes only its own corner.
_LEAST_SHARE_WORTH_REUSING = 1 / 8
_PIECE = 512


@dataclass(frozen=True)
class _Row:
    """One prompt of a call of the language model, without its padding."""

    call: Mapping[str, Any]
    row: int

    @property
    def length(self) -> int:
        if (mask := self.call.get("attention_mask")) is None:
            return int(self.call["inputs_embeds"].shape[1])
        return int((mask[self.row] if mask.ndim == 2 else mask[self.row, 0, -1]).sum())

    def arguments(self, start: int, end: int) -> dict[str, Any]:
        """The call that reads these tokens, once those before them are in the cache."""
        rows, width, _ = self.call["inputs_embeds"].shape
        padding = width - self.length
        row, tokens = slice(self.row, self.row + 1), slice(padding + start, padding + end)
        positions, mask = self.call["position_ids"], self.call.get("attention_mask")
        arguments = {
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
            key = content_key(ahead, embeddings[:end], positions[..., :end])
        for end in range(_BLOCK, len(embeddings) + 1, _BLOCK):
            key = content_key(embeddings[end - _BLOCK : end], positions[..., end - _BLOCK : end], after=key)
            keys.append(key)
        return keys


@dataclass(frozen=True)
class PrefixCache:
    """Stands in for the language model's `forward` during `generate`."""

    forward: Callable[..., Any]
    memory: Memory

    def __call__(self, **call: Any) -> Any:
        if not _is_plain_prefill(call):
            return self.forward(**call)
        rows, width, _ = call["inputs_embeds"].shape
        # One by one, since each has its own prefix. That also spends nothing on padding.
        states, caches = zip(*(self._read(_Row(call, row)) for row in range(rows)), strict=True)
        for layer in range(len(caches[0].layers)):
            layers = [cache.layers.pop(0) for cache in caches]
            keys = torch.cat([_padded(each.keys, width) for each in layers])
            values = torch.cat([_padded(each.values, width) for each in layers])
            call["cache"].update(keys, values, layer)
        last_states: Any = torch.cat(states)
        return BaseModelOutputWithPast(last_hidden_state=last_states, cache=call["cache"])

    def _read(self, row: _Row) -> tuple[torch.Tensor, Any]:
        """The last token's state, and the keys and values of all."""
        keys, length = row.keys(), row.length
        cache = self._recall(keys[: (length - 1) // _BLOCK], length)
        known = cache.get_seq_length()
        has_own_mask = row.arguments(0, 1)["attention_mask"] is not None
        piece = _PIECE if known and not has_own_mask else length
        for start in range(known, length, piece):
            output = self.forward(**{**row.arguments(start, min(start + piece, length)), "cache": cache})
        self._keep(keys, cache)
        return output.last_hidden_state[:, -1:].clone(), cache

    def _recall(self, keys: list[bytes], length: int) -> Any:
        cache, blocks = DynamicCache(), []
        for key in keys:
            if (block := self.memory.recall(key)) is None:
                break
            blocks.append(block)
        if len(blocks) * _BLOCK >= length * _LEAST_SHARE_WORTH_REUSING:
            tensors = torch.cat(blocks, dim=-2)
            for layer in range(len(tensors) // 2):
                cache.update(tensors[2 * layer], tensors[2 * layer + 1], layer)
        return cache

    def _keep(self, keys: list[bytes], cache: Any) -> None:
        tensors = [tensor.split(_BLOCK, dim=-2) for layer in cache.layers for tensor in (layer.keys, layer.values)]
        # From the end, which is then forgotten first: a block is of no use without those before it.
        for place, key in reversed(list(enumerate(keys))):
            if self.memory.recall(key) is None:
                self.memory.keep(key, torch.stack([blocks[place] for blocks in tensors]))


def _is_plain_prefill(call: Mapping[str, Any]) -> bool:
    """Not a later step, nor a checkpoint that asks for a sliding window, a cache of its own or a mask of weights."""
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
