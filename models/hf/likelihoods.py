"""The log-likelihoods of a request's continuations. Text alone is tokenized and scored as lm-eval does it."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from harness.api.messages import Continuations, Reply, Request, Text, Usage
from harness.models.hf.inputs import ContextFitter, Conversation, PromptEncoder, PromptTooLongError
from harness.models.hf.settings import HFOptions
from harness.models.hf.text import encode_text, start_token
from harness.utils.errors import Notices, SampleError

Prefill = Callable[[Any], tuple[torch.Tensor, Any]]
"""Reads one prompt. Gives the logits of the token after it, and its keys and values."""

_Score = tuple[float, bool]
_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "mm_token_type_ids", "cross_attention_mask")
"""The outputs of a processor that have an entry for each token."""


class _Tokens(NamedTuple):
    """A context and one continuation of it."""

    context: tuple[int, ...]
    continuation: tuple[int, ...]

    @property
    def read(self) -> tuple[int, ...]:
        """What the model reads. Options of one token all have the same."""
        return self.context + self.continuation[:-1]


@dataclass(frozen=True)
class ContinuationScorer:
    """Answers requests that have `continuations`."""

    model: Any
    base: Any
    """The transformers model inside peft's wrapper, or else `model` itself."""
    encoder: PromptEncoder
    fitter: ContextFitter
    options: HFOptions

    def replies(self, requests: Sequence[Request], prefill: Prefill) -> list[Reply]:
        """Answer requests that all have media, or that all have none."""
        if all(isinstance(part, Text) for message in requests[0].messages for part in message.parts):
            return self._of_texts(requests)
        return [self._with_media(request, prefill) for request in requests]

    def _of_texts(self, requests: Sequence[Request]) -> list[Reply]:
        """Each pass reads as many sequences as there are requests, so the batch size means what it does in lm-eval."""
        asked = [[self._fitted(tokens) for tokens in self._text_tokens(request)] for request in requests]
        by_input: dict[tuple[int, ...], list[_Tokens]] = {}
        for tokens in (tokens for own in asked for tokens in own):
            by_input.setdefault(tokens.read, []).append(tokens)
        inputs, scores = sorted(by_input, key=len, reverse=True), {}
        for start in range(0, len(inputs), len(requests)):
            rows = inputs[start : start + len(requests)]
            first = min(len(tokens.context) for row in rows for tokens in by_input[row]) - 1
            for row, logits in zip(rows, self._logits(rows, first), strict=True):
                for tokens in by_input[row]:
                    own = logits[len(tokens.context) - 1 - first : len(row) - first]
                    scores[tokens] = _score(own, tokens.continuation)
        return [
            _reply([scores[tokens] for tokens in own], len(own[0].context), [tokens.continuation for tokens in own])
            for own in asked
        ]

    def _text_tokens(self, request: Request) -> Iterator[_Tokens]:
        conversation, has_template = Conversation.of(request), self.options.apply_chat_template
        context = self.encoder.chat_text(conversation) if has_template else conversation.plain_text
        for text in _texts(request.continuations, is_after_template=bool(has_template)):
            yield _split(self.encoder.tokenizer, context, text)

    def _fitted(self, tokens: _Tokens) -> _Tokens:
        holds = self.fitter.context
        if (excess := len(tokens.read) - holds) <= 0:
            return tokens
        if self.options.too_long != "truncate" or excess >= len(tokens.context):
            hint = "Use fewer examples, or cut its start off as lm-eval does, with too_long=truncate in --model_args."
            raise PromptTooLongError(
                f"The text has {len(tokens.read):,} tokens, and the model's context holds {holds:,}. "
                f"{hint if excess < len(tokens.context) else 'The text to score is too long by itself.'}"
            )
        self._notices.warn_once(
            "cut", f"Some texts are truncated at the start, to fit the context of {holds:,} tokens."
        )
        return tokens._replace(context=tokens.context[excess:])

    def _logits(self, rows: Sequence[tuple[int, ...]], first: int) -> torch.Tensor:
        """The logits from place `first` on. No token attends to the padding on its right, so that needs no mask."""
        tokens = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(self.model.device)
        kept = tokens.shape[1] - first
        # The logits of a whole long prompt would take more memory than the model.
        only_kept = (
            {"logits_to_keep": kept} if "logits_to_keep" in inspect.signature(self.base.forward).parameters else {}
        )
        output = self.model(input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False, **only_kept)
        logits: torch.Tensor = output.logits[:, -kept:]
        return logits

    def _with_media(self, request: Request, prefill: Prefill) -> Reply:
        """The prompt and its media are read once. Each continuation goes on from a copy of their keys and values."""
        ending, space = self.encoder.reply_start
        texts = _texts(request.continuations, is_after_template=True)
        split = [_split(self.encoder.tokenizer, ending, text if text[:1].isspace() else space + text) for text in texts]
        options = [tokens.continuation for tokens in split]
        longest = max(map(len, options))
        prompt = self.fitter.fit(replace(request, generation_kwargs={"max_gen_toks": longest}))
        if prompt.budget < longest:
            raise PromptTooLongError(
                f"The prompt has {prompt.length:,} tokens and the text to score {longest:,}, and the model's context "
                f"holds {self.fitter.context:,}. Send fewer frames, or smaller images with processor_kwargs."
            )
        # The white space that ends the template is now part of each continuation.
        length = prompt.length - (len(encode_text(self.encoder.tokenizer, ending)) - len(split[0].context))
        inputs = {key: value[:, :length] if key in _BY_TOKEN else value for key, value in prompt.inputs.items()}
        first, cache = prefill(inputs)
        scores = [_score(torch.cat([first, *self._after(cache, option[:-1])]), option) for option in options]
        videos = tuple(clip.delivery() for clip in prompt.conversation.clips)
        return replace(_reply(scores, length, options), videos=videos)

    def _after(self, cache: Any, tokens: Sequence[int]) -> Iterator[torch.Tensor]:
        """The logits of each of `tokens`, read after the prompt that `cache` holds."""
        if tokens:
            own = deepcopy(cache)
            output = self.model(input_ids=torch.tensor([tokens], device=self.model.device), cache=own, use_cache=True)
            if own.get_seq_length() != cache.get_seq_length() + len(tokens):  # Or it would score without the prompt.
                raise SampleError(
                    "This model's code ignores the cache of its prompt, so it can't score several tokens."
                )
            yield output.logits[0].to(self.model.device)

    @cached_property
    def _notices(self) -> Notices:
        return Notices()


def _texts(continuations: Continuations | None, *, is_after_template: bool) -> list[str]:
    assert continuations
    return [text.removeprefix(continuations.delimiter if is_after_template else "") for text in continuations.texts]


def _split(tokenizer: Any, context: str, text: str) -> _Tokens:
    """Tokenize the two as one text, so that a word keeps the space before it. That space counts as continuation."""
    if context:
        head = encode_text(tokenizer, context.rstrip())
        tail = encode_text(tokenizer, context + text)[len(head) :]
    else:
        head, tail = [], tokenizer.encode(text, add_special_tokens=False)
    if not head:
        head = [start_token(tokenizer)]
        tail = tail[1:] if tail[:1] == head else tail
    if not tail:
        raise SampleError(
            f"{text!r:.200} adds no token to the prompt, so it has no probability. Put a space before it."
        )
    return _Tokens(tuple(head), tuple(tail))


def _score(logits: torch.Tensor, tokens: Sequence[int]) -> _Score:
    """`logits` has a row for each of `tokens`. The sum is in float32, whatever the model computes in."""
    if max(tokens) >= logits.shape[-1]:
        raise SampleError("A text to score has a control token that the model can't write. Remove it.")
    log_probabilities, wanted = logits.float().log_softmax(dim=-1), torch.tensor(tokens, device=logits.device)
    total = float(log_probabilities.gather(1, wanted[:, None]).sum())
    if not math.isfinite(total):
        raise SampleError(f"The model gave a log-likelihood of {total}. Try dtype=bfloat16 or float32 in --model_args.")
    return total, bool((logits.argmax(dim=-1) == wanted).all())


def _reply(scores: Sequence[_Score], prompt_length: int, continuations: Sequence[Sequence[int]]) -> Reply:
    usage = Usage(input_tokens=prompt_length + sum(map(len, continuations)), output_tokens=0)
    return Reply.from_loglikelihoods(scores, usage)
