"""`--model hf`. Its identity and its checks need no torch, which is imported at the first request."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from harness.media.sampling import VideoSettings
from harness.models.continuous import Batcher, ContinuousModel
from harness.models.hf.checkpoint import CheckpointIdentity, Weights, find_weights
from harness.models.hf.settings import HFOptions, OptionsIdentity
from harness.utils.errors import UsageError, require, unknown_name

if TYPE_CHECKING:
    from harness.models.hf.engine import HFEngine
    from harness.models.tokens import TokenCounter

_GENERATION_KEYS = (
    "max_gen_toks",
    "until",
    "stop_after",
    "thinking_tags",
    "do_sample",
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repetition_penalty",
)


class HFIdentity(CheckpointIdentity, OptionsIdentity):
    """The weights and options of a local model. They key the journal, so a change here orphans journals."""

    model: Literal["hf"]
    peft: CheckpointIdentity | None


class HFModel(ContinuousModel):
    """A vision-language or causal language model of transformers on this machine, with or without a LoRA adapter."""

    schema = "hf"
    is_local = True
    gives_loglikelihoods = True

    def __init__(
        self,
        *,
        pretrained: str,
        revision: str | int | None = None,
        peft: str | None = None,
        batch_size: int | Literal["auto"] | None = None,
        **options: Any,
    ) -> None:
        """`options` are the fields of `HFOptions`."""
        self._batch_size = batch_size
        self.name = pretrained
        self._revision = None if revision is None else str(revision)
        self._peft = peft
        self._options = HFOptions(**options)
        require("hf", "torch", "torchvision", "transformers", "accelerate", "cachetools")
        if self._options.load_in_4bit:
            require("hf", "bitsandbytes")
        if self._options.device and self._options.device_map:
            raise UsageError("--model_args: device_map chooses the devices. Remove either it or --device.")

    @property
    def batch_size(self) -> int:
        """What a subclass with a `generate` of its own gets at once. With `auto`, that is one request."""
        return self._batch_size if isinstance(self._batch_size, int) else 1

    @batch_size.setter
    def batch_size(self, size: int | Literal["auto"]) -> None:
        self._batch_size = size

    @property
    def is_text_only(self) -> bool:
        return self._weights.base.is_text_only()

    def identity(self) -> HFIdentity:
        base, adapter = self._weights.base, self._weights.adapter
        return {
            "model": "hf",
            **base.identity(),
            "peft": adapter.identity() if adapter else None,
            **self._options.identity(),
        }

    def trained_prompt(self) -> str | None:
        return self._trained_prompt

    def video_defaults(self) -> VideoSettings:
        return self._weights.base.family().video

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        for key in generation_kwargs.keys() - _GENERATION_KEYS:
            raise UsageError(f"generation_kwargs: {unknown_name('key for hf', key, _GENERATION_KEYS)}")

    def is_deterministic(self, generation_kwargs: Mapping[str, Any]) -> bool:
        return not generation_kwargs["do_sample"]

    def token_counter(self) -> "TokenCounter":
        """Counts tokens for a dry run, with the processor alone."""
        from harness.models.hf.tokens import load_counter

        return load_counter(self._weights.base, self._options)

    def new_batcher(self, size: int | None = None) -> Batcher:
        from harness.models.hf.batching import HFBatcher

        return HFBatcher(self._engine, self._batch_size, size)

    @cached_property
    def _weights(self) -> Weights:
        weights = find_weights(self.name, self._revision, self._peft)
        if weights.adapter:
            require("hf", "peft")
        return weights

    @cached_property
    def _trained_prompt(self) -> str | None:
        """Cached, so that its warning is given once."""
        return self._weights.trained_prompt()

    @cached_property
    def _engine(self) -> "HFEngine":
        """Loaded at the first request, so rerunning a finished run never imports torch."""
        from harness.models.hf.loading import load_engine

        return load_engine(self._weights, self._options)
