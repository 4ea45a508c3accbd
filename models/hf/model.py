"""`--model hf`: its settings, its identity, and which requests may share a batch."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness.api.errors import UsageError, unknown_name
from harness.api.extras import require
from harness.api.hashing import digest
from harness.api.messages import Reply, Request
from harness.api.model import Model
from harness.models.hf.checkpoint import Checkpoint, find_checkpoint

if TYPE_CHECKING:
    from harness.models.hf.engine import Engine

_GENERATION_KEYS = (
    "max_gen_toks",
    "until",
    "do_sample",
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repetition_penalty",
)


class HFModel(Model):
    schema = "hf"

    def __init__(
        self,
        *,
        pretrained: str,
        revision: str | int | None = None,
        dtype: str = "auto",
        device: str | None = None,
        batch_size: int = 1,
        processor_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        require("hf", "torch", "torchvision", "transformers", "accelerate")
        self.batch_size = batch_size
        self._pretrained = pretrained
        self._revision = None if revision is None else str(revision)
        self._dtype = dtype
        self._device = device
        self._processor_kwargs = dict(processor_kwargs or {})

    def identity(self) -> Mapping[str, Any]:
        """Device and batch size are left out, so that a run can be resumed on another machine."""
        checkpoint = self._checkpoint
        weights = (
            {"pretrained": checkpoint.source, "revision": checkpoint.commit}
            if checkpoint.commit
            else {"files_sha256": checkpoint.files_sha256}
        )
        return {"model": "hf", **weights, "dtype": self._dtype, "processor_kwargs": self._processor_kwargs}

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:
        for key in generation_kwargs.keys() - _GENERATION_KEYS:
            raise UsageError(f"generation_kwargs: {unknown_name('key for hf', key, _GENERATION_KEYS)}")

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        batches: dict[str, list[int]] = {}
        for position, request in enumerate(requests):
            # Some processors put images and videos under one key, where they would overwrite each other.
            kinds = sorted({type(part).__name__ for message in request.messages for part in message.parts})
            batches.setdefault(digest(kinds, dict(request.generation_kwargs)), []).append(position)
        for positions in batches.values():
            yield from self._generate_batch({position: requests[position] for position in positions})

    def _generate_batch(self, batch: Mapping[int, Request]) -> Iterator[tuple[int, Reply]]:
        engine = self._engine
        try:
            replies = engine.generate(list(batch.values()))
        except UsageError:
            raise
        except Exception as error:  # noqa: BLE001 (it fails this request, by name, and the run exits 1)
            replies = [Reply(error=f"{type(error).__name__}: {error}")]
        if len(replies) == len(batch):
            yield from zip(batch, replies, strict=True)
        else:  # Find the request at fault. Alone, they may also fit in memory.
            for position, request in batch.items():
                yield from self._generate_batch({position: request})

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return find_checkpoint(self._pretrained, self._revision)

    @cached_property
    def _engine(self) -> "Engine":
        """Loaded at the first request, so a finished run never imports torch."""
        from harness.models.hf.loading import load_engine

        return load_engine(self._checkpoint, self._dtype, self._device, self._processor_kwargs)
