"""Whether a model gets the caches, and putting them in its way."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from harness.models.hf.families import Caching
from harness.models.hf.memory import Memory, replacing
from harness.models.hf.prefix_cache import PrefixCache
from harness.models.hf.vision_cache import VisionCache, resizing_once


class Caches:
    def __init__(self, model: Any, processor: Any, caching: Caching, gigabytes: float) -> None:
        """`model` is transformers' own, with any adapter inside it."""
        # Apart, or one long prompt would push out features that cost far more to compute.
        self._frames, self._features, self._prefixes = (Memory(gigabytes * 1e9 * share / 8) for share in (1, 2, 5))
        self._language_model = model.get_decoder()
        self._video_processor = processor.video_processor if caching.resizes_slowly else None
        self.vision = VisionCache(model.base_model, caching, self._features)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with ExitStack() as stack:
            language, videos = self._language_model, self._video_processor
            stack.enter_context(replacing(language, "forward", PrefixCache(language.forward, self._prefixes)))
            if videos is not None:
                stack.enter_context(replacing(videos, "resize", resizing_once(videos.resize, self._frames)))
            yield

    def clear(self) -> None:
        for memory in (self._frames, self._features, self._prefixes):
            memory.clear()


def obstacle(model: Any, caching: Caching) -> str | None:
    """What makes this model unlike the one of its family on which the caches are tested."""
    text = model.config.get_text_config()
    if not type(model).__module__.startswith("transformers.models."):
        return "it runs its own code"
    # `generate` never complains of this argument, so a model that didn't take it would answer without its pictures.
    if "mm_encoder_outputs" not in inspect.signature(type(model).forward).parameters:
        return "this version of transformers takes no ready features of pictures"
    if text.model_type != caching.language_model:
        return f"its language model is {text.model_type}, not {caching.language_model}"
    if "longrope" in str(getattr(text, "rope_parameters", None)):
        return "its positions are scaled by the prompt's length"
    if len({parameter.device for parameter in model.parameters()}) > 1:
        return "it is spread over several devices"
    # Activated LoRA, for one, turns on at a place that depends on the tokens after it.
    replicates = any(config.layer_replication for config in getattr(model, "peft_config", {}).values())
    if replicates or any(getattr(module, "lora_variant", None) for module in model.modules()):
        return "its adapter is not plain LoRA"
    return None
