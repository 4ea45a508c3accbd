"""Choosing each token and ending each reply. Both work row by row, so a reply never depends on its batch."""

from collections.abc import Collection, Sequence
from typing import Any, Required, TypedDict

import torch
from transformers import MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from harness.api.messages import Reply, TagPairs, Usage, before_stop, opens_thinking
from harness.utils.errors import SampleError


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


class DecodingSettings(TypedDict, total=False):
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


class SeededSampler:
    """A logits processor that samples each row's token with that row's own seed, so a batch can't change a reply.

    It leaves only the drawn token possible, which greedy search then picks.
    """

    def __init__(self, seeds: Sequence[int], settings: DecodingSettings) -> None:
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


def refuse_overflow(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """A logits processor. Greedy search takes NaN for token 0, which would pass for a reply."""
    if scores.isnan().any():
        raise SampleError("The model's logits are NaN. Try dtype=bfloat16 or float32 in --model_args.")
    return scores
