"""Answering requests with a loaded model: as a fixed batch through `generate`, or a step at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import torch
from accelerate.utils.memory import clear_device_cache
from transformers import BatchFeature, LogitsProcessorList, StoppingCriteriaList

from harness.api.messages import Delivery, Reply, Request
from harness.models.hf.caches import Caches
from harness.models.hf.decoding import DecodingSettings, ReplyCollector, SeededSampler, refuse_overflow
from harness.models.hf.inputs import ContextFitter, PromptEncoder, TokenizedPrompt
from harness.models.hf.likelihoods import ContinuationScorer
from harness.models.hf.machine import is_out_of_memory
from harness.models.hf.rows import Row

_ENDING_TOKENS = 16
"""Enough of a prompt's end to see whether its template has opened the thinking."""
# These override the checkpoint's own settings. The caches need the prompt in one piece, and the sampler and the
# collector would miss tokens if a step gave several.
_ONE_TOKEN_A_STEP = {
    "do_sample": False,
    "num_beams": 1,
    "use_cache": True,
    **dict.fromkeys(("prefill_chunk_size", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp")),
}


@dataclass(frozen=True, eq=False)
class RunningRequest:
    """A request whose prompt has been read."""

    request: Request
    row: Row
    collector: ReplyCollector
    videos: tuple[Delivery, ...]
    most_bytes: int
    """What its keys and values take if the reply reaches its cap."""

    @torch.inference_mode()
    def extend(self) -> Reply | None:
        """Choose the next tokens. Returns the reply if one of them ends it."""
        if any(self.collector(tokens, None).all() for tokens in self.row.extend()):
            return replace(self.collector.replies()[0], videos=self.videos)
        return None


@dataclass(frozen=True)
class HFEngine:
    """A loaded model, with what it needs to turn requests into replies."""

    model: Any
    encoder: PromptEncoder
    fitter: ContextFitter
    scorer: ContinuationScorer
    caches: Caches | None = None

    @torch.inference_mode()
    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer requests that share their `generation_kwargs`, as one padded batch."""
        return self._score(requests) if requests[0].continuations else self._generate(requests)

    def prepare(self, request: Request) -> TokenizedPrompt:
        """Decode and tokenize a request for `start`. It doesn't use the model, so another thread may do it."""
        assert self.caches
        with self.caches.resizing():
            return self.fitter.fit(request)

    @torch.inference_mode()
    def start(self, prompt: TokenizedPrompt) -> RunningRequest:
        """Read a prompt, through the caches. Only a model that has them can go on with `rows.step`."""
        assert self.caches
        with self.caches.reading():
            row = self.model.generate(
                **self._on_device(prompt.inputs, self.caches),
                **self._decoding([prompt]),
                cache_implementation=None,
                custom_generate=Row,
            )
        most_bytes = row.bytes_per_token * (prompt.length + prompt.budget)
        return RunningRequest(prompt.request, row, self._collector([prompt]), _videos(prompt), most_bytes)

    def _generate(self, requests: Sequence[Request]) -> list[Reply]:
        prompts = [self.fitter.fit(request) for request in requests]
        # A row that has ended is still fed, and a table of learned positions, as GPT-2's, has none past the context.
        has_table = not getattr(self.model.config.get_text_config(), "rope_parameters", None)
        longest = max(prompt.length for prompt in prompts) + max(prompt.budget for prompt in prompts)
        if has_table and longest > self.fitter.context:
            return [reply for request in requests for reply in self._generate([request])]
        collector = self._collector(prompts)
        self.model.generate(
            **self._on_device(self._batch(prompts), None),
            **self._decoding(prompts),
            stopping_criteria=StoppingCriteriaList([collector]),
        )
        replies = zip(collector.replies(), prompts, strict=True)
        return [replace(reply, videos=_videos(prompt)) for reply, prompt in replies]

    def _score(self, requests: Sequence[Request]) -> list[Reply]:
        if self.caches:
            try:
                with self.caches.resizing(), self.caches.reading():
                    return self.scorer.replies(requests, partial(self._prefill, self.caches))
            except Exception as error:
                if len(requests) > 1 or not is_out_of_memory(error):
                    raise
            # A request that fits in memory without the caches must not fail for their sake.
            self.caches.clear()
            clear_device_cache(garbage_collection=True)
        return self.scorer.replies(requests, partial(self._prefill, None))

    def _prefill(self, caches: Caches | None, inputs: Any) -> tuple[torch.Tensor, Any]:
        """Read one prompt through `generate`, which knows each family's positions and masks."""
        output = self.model.generate(
            **self._on_device(inputs, caches),
            **_ONE_TOKEN_A_STEP,
            max_new_tokens=1,
            cache_implementation=None,  # A static cache would have no room for a continuation.
            output_logits=True,
            return_dict_in_generate=True,
        )
        return output.logits[0].to(self.model.device), output.cache

    def _settings(self, request: Request) -> DecodingSettings:
        return cast(DecodingSettings, {**self.model.generation_config.to_dict(), **request.generation_kwargs})

    def _decoding(self, prompts: Sequence[TokenizedPrompt]) -> dict[str, object]:
        """The arguments of `generate` that choose tokens."""
        settings, seeds = self._settings(prompts[0].request), [prompt.request.seed for prompt in prompts]
        samplers = [SeededSampler(seeds, settings)] if settings["do_sample"] else []
        return {
            **_ONE_TOKEN_A_STEP,
            "max_new_tokens": max(prompt.budget for prompt in prompts),
            "repetition_penalty": float(settings.get("repetition_penalty") or 1),
            "logits_processor": LogitsProcessorList([refuse_overflow, *samplers]),
        }

    def _collector(self, prompts: Sequence[TokenizedPrompt]) -> ReplyCollector:
        settings = self._settings(prompts[0].request)
        return ReplyCollector(
            self.encoder.tokenizer,
            self._end_tokens(),
            settings["until"],
            [prompt.length for prompt in prompts],
            [prompt.budget for prompt in prompts],
            [prompt.inputs["input_ids"][0, -_ENDING_TOKENS:].tolist() for prompt in prompts],
            settings.get("stop_after"),
            settings.get("thinking_tags", ()),
        )

    def _on_device(self, inputs: Any, caches: Caches | None) -> Any:
        encoded = BatchFeature(caches.vision.encode(inputs) if caches else dict(inputs))
        return encoded.to(self.model.device, dtype=self.model.dtype)

    def _batch(self, prompts: Sequence[TokenizedPrompt]) -> Any:
        if len(prompts) == 1:
            return prompts[0].inputs
        # Only the processor knows how its family's media are stacked, so it encodes them again.
        inputs = self.encoder.encode([prompt.conversation for prompt in prompts])
        mask, tokens = inputs["attention_mask"], inputs["input_ids"]
        # Padding is masked from attention but not from a repetition penalty, so pad with a token that the row has.
        inputs["input_ids"] = torch.where(mask.bool(), tokens, tokens[:, -1:])
        return inputs

    def _end_tokens(self) -> set[int]:
        declared = self.model.generation_config.eos_token_id
        own = self.encoder.tokenizer.eos_token_id
        return {*(declared if isinstance(declared, list) else [declared]), own} - {None}


def _videos(prompt: TokenizedPrompt) -> tuple[Delivery, ...]:
    return tuple(clip.delivery() for clip in prompt.conversation.clips)
