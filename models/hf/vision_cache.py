"""Resizing and encoding each distinct picture once."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import BatchFeature
from transformers.utils import ModelOutput

from harness.models.hf.families import Caching
from harness.models.hf.memory import Memory, content_key
from harness.models.hf.pictures import LAYOUTS, Picture


@dataclass(frozen=True)
class VisionCache:
    """Keyed by what the encoder would be given, so a frame's size, crop and partner in time all count."""

    model: Any
    caching: Caching
    memory: Memory

    def encode(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The processor's output, with features in place of its pixels."""
        rest, pictures = dict(inputs), defaultdict(list)
        for modality, picture in LAYOUTS[self.caching.pictures](rest):
            pictures[modality].append(picture)
        if not pictures:
            return dict(inputs)
        encoded = {modality: self._joined(self._features(each)) for modality, each in pictures.items()}
        return {**rest, "mm_encoder_outputs": encoded}

    def _features(self, pictures: Sequence[Picture]) -> list[torch.Tensor]:
        keys = [content_key(*picture.values()) for picture in pictures]
        known = {key: features for key in keys if (features := self.memory.recall(key)) is not None}
        if new := {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in known}:
            for key, features in zip(new, self._computed(list(new.values())), strict=True):
                known[key] = features
                self.memory.keep(key, features)
        return [known[key] for key in keys]

    def _computed(self, pictures: Sequence[Picture]) -> list[torch.Tensor]:
        """For each picture, (level, token, width). Only Qwen3-VL has more than one level."""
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


def resizing_once(resize: Callable[..., torch.Tensor], memory: Memory) -> Callable[..., torch.Tensor]:
    """A video processor's `resize`, frame by frame."""

    def resize_frames(videos: torch.Tensor, **settings: Any) -> torch.Tensor:
        resized = []
        for frame in videos.flatten(0, 1):
            key = content_key(frame, after=repr(settings).encode())
            if (known := memory.recall(key)) is None:
                memory.keep(key, known := resize(frame[None, None], **settings)[0, 0])
            resized.append(known)
        return torch.stack(resized).view(*videos.shape[:2], *resized[0].shape)

    return resize_frames
