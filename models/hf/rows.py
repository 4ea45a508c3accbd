"""Replies in progress, and the step that extends all of them at once.

The rows of a step share each pass over the weights, but each attends to keys and values of its own. So nothing is
padded, and a row joins or leaves without a copy. transformers' own continuous batching takes no pictures.

A step also checks each row's draft: a guess that a reply which is repeating itself will go on doing so (n-gram
speculative decoding). A drafted token is kept only if the model chooses it too. Small models often loop up to the cap.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AttentionInterface, LogitsProcessorList

from harness.models.hf.caches import patched

_ATTENTION = "harness_rows"
_SPARE_TOKENS = 256
"""Keys and values are copied only once in this many tokens. transformers copies them for every token."""
_NGRAM = 4
_LONGEST_DRAFT = 32


class Drafter:
    """Predicts that a reply's last few tokens will be followed by what followed them last time."""

    def __init__(self) -> None:
        self._tokens: list[int] = []
        self._followers: dict[tuple[int, ...], int] = {}
        self._source: int | None = None
        """The place of the token that is predicted to come again."""
        self._streak = 0

    def add(self, token: int) -> None:
        is_hit = self._source is not None and self._tokens[self._source] == token
        self._streak = self._streak + 1 if is_hit else 0
        self._tokens.append(token)
        ngram = tuple(self._tokens[-_NGRAM:])
        self._source = self._source + 1 if is_hit and self._source is not None else self._followers.get(ngram)
        self._followers[ngram] = len(self._tokens)

    def draft(self) -> list[int]:
        """Half as many tokens as were predicted rightly in a row, so that a wrong draft wastes little."""
        cycle = self._tokens[self._source :]
        return [cycle[place % len(cycle)] for place in range(min(self._streak // 2, _LONGEST_DRAFT))]


class Row:
    """The state of one reply. It reads its prompt when it is made, as the `custom_generate` of a model's `generate`."""

    def __init__(
        self, model: Any, input_ids: torch.Tensor, logits_processor: LogitsProcessorList, **arguments: Any
    ) -> None:
        """`generate` has prepared the family's positions and masks, and the checkpoint's logits processors."""
        del arguments["stopping_criteria"]
        self._max_length: int = arguments.pop("generation_config").max_length
        inputs = model.prepare_inputs_for_generation(input_ids, is_first_iteration=True, **arguments)
        output = model(**inputs, return_dict=True)
        self.tokens = input_ids
        self.position: torch.Tensor = arguments["position_ids"][..., -1:]
        """That of the last token."""
        self.draft: list[int] = []
        self.logits: torch.Tensor = output.logits[0, -1:]
        """For what follows the last token, and each token of the draft."""
        self._drafter = Drafter()
        self._processors = logits_processor
        self._layers = [(layer.keys, layer.values) for layer in output.cache.layers]

    @property
    def bytes_per_token(self) -> int:
        return sum(tensor[:, :, 0].nbytes for layer in self._layers for tensor in layer)

    def new_draft(self) -> list[int]:
        """It ends at the reply's cap. One position past the context would rescale dynamic RoPE for the whole step."""
        return self._drafter.draft()[: self._max_length - self.tokens.shape[1] - 1]

    def extend(self) -> Iterator[torch.Tensor]:
        """Append the tokens that `logits` call for, until one departs from the draft. Yields `tokens` after each."""
        for logits, drafted in zip(self.logits.split(1), [*self.draft, None], strict=True):
            token = self._processors(self.tokens, logits.to(torch.float32, copy=True)).argmax(dim=-1, keepdim=True)
            self.tokens, self.position = torch.cat([self.tokens, token], dim=1), self.position + 1
            self._drafter.add(chosen := int(token))
            yield self.tokens
            if chosen != drafted:
                return

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        """Attend from the last token and the draft. Their keys and values overwrite those of any rejected draft."""
        start, (_, heads, count, width) = self.tokens.shape[1] - 1, query.shape
        if self._layers[layer][0].shape[2] < start + count:
            keys, values = (torch.nn.functional.pad(full, (0, 0, 0, _SPARE_TOKENS)) for full in self._layers[layer])
            self._layers[layer] = keys, values
        keys, values = (tensor[:, :, : start + count] for tensor in self._layers[layer])
        keys[:, :, start:], values[:, :, start:] = key, value
        # The heads that share a key are given as more queries of one head, so that it is read once.
        group, mask = heads // key.shape[1], None
        if count > 1:
            mask = query.new_ones(count, start + count, dtype=torch.bool).tril(start).repeat(group, 1)
        grouped = query.reshape(1, -1, group * count, width)
        output = torch.nn.functional.scaled_dot_product_attention(grouped, keys, values, mask, scale=scale)
        return output.reshape(1, heads, count, -1)


@torch.inference_mode()
def step(model: Any, rows: Sequence[Row], may_draft: bool) -> None:
    """Read the last token and the draft of each row, all as one sequence, and set the row's `logits`."""
    tokens, positions = [], []
    for row in rows:
        row.draft = row.new_draft() if may_draft else []
        tokens += [row.tokens[:, -1:], row.tokens.new_tensor([row.draft])]
        positions += [row.position + offset for offset in range(1 + len(row.draft))]
    with patched(model.get_decoder().config, "_attn_implementation_internal", _ATTENTION):
        output = model(
            input_ids=torch.cat(tokens, dim=-1), position_ids=torch.cat(positions, dim=-1), use_cache=False, rows=rows
        )
    for row, logits in zip(rows, output.logits[0].split(_counts(rows)), strict=True):
        row.logits = logits


def _counts(rows: Sequence[Row]) -> list[int]:
    return [1 + len(row.draft) for row in rows]


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    rows: Sequence[Row],
    scaling: float | None = None,
    **_: object,
) -> tuple[torch.Tensor, None]:
    by_row = zip(rows, *(tensor.split(_counts(rows), dim=2) for tensor in (query, key, value)), strict=True)
    outputs = [row.attend(module.layer_idx, *own, scaling) for row, *own in by_row]
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register(_ATTENTION, _attend)
