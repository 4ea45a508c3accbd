"""Answering requests with a loaded model: batching, sampling and stopping.

Sampling and stopping work row by row, so a reply never depends on the rest of its batch.
"""

import logging
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Required, TypedDict, cast

import torch
from accelerate.utils.memory import clear_device_cache
from transformers import (
    BatchFeature,
    LogitsProcessorList,
    MinPLogitsWarper,
    StoppingCriteriaList,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from harness.api.messages import Reply, Request, TagPairs, Usage, before_stop, opens_thinking
from harness.models.hf.caches import Caches
from harness.models.hf.inputs import ContextFitter, PromptEncoder, PromptTooLongError, TokenizedPrompt
from harness.models.hf.likelihoods import ContinuationScorer
from harness.models.hf.machine import is_out_of_memory
from harness.utils.errors import SampleError, UsageError
from harness.utils.hashing import digest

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

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HFEngine:
    """A loaded model, with what it needs to turn a batch of requests into replies."""

    model: Any
    encoder: PromptEncoder
    fitter: ContextFitter
    scorer: ContinuationScorer
    caches: Caches | None = None

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer requests that share their `generation_kwargs`. The checkpoint supplies any other setting."""
        if self.caches:
            try:
                with self.caches.in_use():
                    return self._generate(requests, self.caches)
            except Exception as error:
                if len(requests) > 1 or not is_out_of_memory(error):
                    raise
            # A request that fits in memory without the caches must not fail for their sake.
            self.caches.clear()
            clear_device_cache(garbage_collection=True)
        return self._generate(requests, None)

    def _generate(self, requests: Sequence[Request], caches: Caches | None) -> list[Reply]:
        if requests[0].continuations:
            with torch.inference_mode():
                return self.scorer.replies(requests, partial(self._prefill, caches))
        settings = cast(_DecodingSettings, {**self.model.generation_config.to_dict(), **requests[0].generation_kwargs})
        prompts = [self.fitter.fit(request) for request in requests]
        lengths, budgets = [prompt.length for prompt in prompts], [prompt.budget for prompt in prompts]
        # A row that has ended is still fed, and a table of learned positions, as GPT-2's, has none past the context.
        has_table = not getattr(self.model.config.get_text_config(), "rope_parameters", None)
        if has_table and max(lengths) + max(budgets) > self.fitter.context:
            return [reply for request in requests for reply in self._generate([request], caches)]
        tokenizer = self.encoder.tokenizer
        endings = [prompt.inputs["input_ids"][0, -_ENDING_TOKENS:].tolist() for prompt in prompts]
        collector = ReplyCollector(
            tokenizer,
            self._end_tokens(),
            settings["until"],
            lengths,
            budgets,
            endings,
            settings.get("stop_after"),
            settings.get("thinking_tags", ()),
        )
        samplers = [_SeededSampler([request.seed for request in requests], settings)] if settings["do_sample"] else []
        with torch.inference_mode():
            self.model.generate(
                **self._on_device(self._batch(prompts), caches),
                **_ONE_TOKEN_A_STEP,
                max_new_tokens=max(budgets),
                repetition_penalty=float(settings.get("repetition_penalty") or 1),
                logits_processor=LogitsProcessorList([_refuse_overflow, *samplers]),
                stopping_criteria=StoppingCriteriaList([collector]),
            )
        return [
            replace(reply, videos=tuple(clip.delivery() for clip in prompt.conversation.clips))
            for reply, prompt in zip(collector.replies(), prompts, strict=True)
        ]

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


class Batcher:
    """Groups requests into batches, and splits a batch that fails or runs out of memory."""

    def __init__(self, generate: Callable[[Sequence[Request]], list[Reply]]) -> None:
        self._generate = generate
        self._max_batch_size: int | None = None

    def replies(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Yield `(position in requests, reply)` for each request, batch by batch."""
        batches = deque(_compatible(requests))
        while batches:
            batch = batches.popleft()
            if self._max_batch_size and len(batch) > self._max_batch_size:
                batches.extendleft([batch[self._max_batch_size :], batch[: self._max_batch_size]])
                continue
            try:
                replies = self._generate([requests[position] for position in batch])
            except UsageError:
                raise
            except Exception as error:  # noqa: BLE001 (it fails this request, by name, and the run exits 1)
                failure = Reply(error=_describe(error), refused=isinstance(error, PromptTooLongError))
                out_of_memory = is_out_of_memory(error)
            else:
                yield from zip(batch, replies, strict=True)
                continue
            # Only outside the handler has the traceback let go of the batch's tensors.
            clear_device_cache(garbage_collection=out_of_memory)
            if len(batch) == 1:
                yield batch[0], failure
            elif out_of_memory:
                self._max_batch_size = len(batch) // 2
                logger.warning(
                    "A batch of %d ran out of memory. Continuing with batches of %d.", len(batch), self._max_batch_size
                )
                batches.appendleft(batch)
            else:  # One request is at fault, or the processor can't stack media of different shapes.
                batches.extendleft([position] for position in reversed(batch))


class ReplyCollector:
    """A stopping criterion that ends each row at an end token, a stop rule or its own token budget."""

    def __init__(
        self,
        tokenizer: Any,
        end_tokens: Collection[int],
        until: Sequence[str],
        prompt_lengths: Sequence[int],
        budgets: Sequence[int],
        prompt_endings: Sequence[Sequence[int]],
        stop_after: str | None = None,
        thinking_tags: TagPairs = (),
    ) -> None:
        self._tokenizer = tokenizer
        self._end_tokens = end_tokens
        self._until = until
        self._stop_after = stop_after
        self._thinking_tags = thinking_tags
        self._prompt_lengths = prompt_lengths
        self._budgets = budgets
        self._openings = [opens_thinking(self._decode(ending), thinking_tags) for ending in prompt_endings]
        self._rows: list[list[int]] = [[] for _ in budgets]
        self._stopped: dict[int, bool] = {}  # By row: whether it ended by itself, not by its budget.
        # A token holds at least one byte, so a stop string lies within this many.
        self._window = max((len(stop.encode()) for stop in until), default=0) + 2

    def __call__(self, input_ids: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
        for row, token in enumerate(input_ids[:, -1].tolist()):
            if row in self._stopped:
                continue
            tokens = self._rows[row]
            tokens.append(token)
            tail = self._decode(tokens[-self._window :]) if self._until else ""
            may_stop = self._stop_after is not None or any(stop in tail for stop in self._until)
            ended = token in self._end_tokens or (may_stop and self._before_stop(row) is not None)
            if ended or len(tokens) >= self._budgets[row]:
                self._stopped[row] = ended
        return torch.tensor([row in self._stopped for row in range(len(self._rows))], device=input_ids.device)

    def replies(self) -> list[Reply]:
        """The reply of each row, once `generate` has returned."""
        return [
            Reply(
                self._text(row),
                finish_reason="stop" if self._stopped.get(row) else "length",
                usage=Usage(input_tokens=self._prompt_lengths[row], output_tokens=len(tokens)),
            )
            for row, tokens in enumerate(self._rows)
        ]

    def _text(self, row: int) -> str:
        cut = self._before_stop(row)
        return (self._written(row) if cut is None else cut).strip()

    def _before_stop(self, row: int) -> str | None:
        cut = before_stop(self._openings[row] + self._written(row), self._until, self._stop_after, self._thinking_tags)
        return cut and cut.removeprefix(self._openings[row])

    def _written(self, row: int) -> str:
        return self._decode([token for token in self._rows[row] if token not in self._end_tokens])

    def _decode(self, tokens: Sequence[int]) -> str:
        """Decode with the special tokens: families mark thinking, boxed answers and points with them."""
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False)
        return text


class _DecodingSettings(TypedDict, total=False):
    """A request's `generation_kwargs`, over the checkpoint's own generation config."""

    until: Required[Sequence[str]]
    stop_after: str | None
    thinking_tags: TagPairs
    do_sample: Required[bool]
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None


class _SeededSampler:
    """A logits processor that samples each row's token with that row's own seed, so a batch can't change a reply.

    It leaves only the drawn token possible, which greedy search then picks.
    """

    def __init__(self, seeds: Sequence[int], settings: _DecodingSettings) -> None:
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self._warpers = []
        if temperature := settings.get("temperature"):
            self._warpers.append(TemperatureLogitsWarper(float(temperature)))
        if top_k := settings.get("top_k"):
            self._warpers.append(TopKLogitsWarper(top_k))
        if top_p := settings.get("top_p"):
            self._warpers.append(TopPLogitsWarper(float(top_p)))
        if min_p := settings.get("min_p"):
            self._warpers.append(MinPLogitsWarper(float(min_p)))

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for warper in self._warpers:
            scores = warper(input_ids, scores)
        rows = zip(scores.softmax(dim=-1).cpu(), self._generators, strict=True)
        tokens = torch.stack([torch.multinomial(row, 1, generator=generator) for row, generator in rows])
        return torch.full_like(scores, -torch.inf).scatter(1, tokens.to(scores.device), 0.0)


def _refuse_overflow(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """A logits processor. Greedy search takes NaN for token 0, which would pass for a reply."""
    if scores.isnan().any():
        raise SampleError("The model's logits are NaN. Try dtype=bfloat16 or float32 in --model_args.")
    return scores


def _compatible(requests: Sequence[Request]) -> list[list[int]]:
    """The positions of the requests, grouped by which of them can share a batch."""
    batches: dict[str, list[int]] = {}
    for position, request in enumerate(requests):
        # Some processors put images and videos under one key, where they would overwrite each other.
        kinds = sorted({type(part).__name__ for message in request.messages for part in message.parts})
        key = digest(kinds, dict(request.generation_kwargs), request.continuations is None)
        batches.setdefault(key, []).append(position)
    return list(batches.values())


def _describe(error: Exception) -> str:
    if is_out_of_memory(error):
        return (
            "This request alone ran out of memory. Send fewer frames with --video_args, or give --model_args "
            f"dtype=bfloat16, load_in_4bit=true or device_map=auto. ({error})"
        )
    return str(error) if isinstance(error, SampleError) else f"{type(error).__name__}: {error}"
