"""Tokenizing a training sample, and masking the loss to the trained part of its reply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from jinja2 import TemplateError
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchFeature

from harness.api.messages import Request
from harness.models.hf.inputs import Conversation, PromptEncoder
from harness.training.chats import TrainingSample, loss_start
from harness.training.recipe import Recipe
from harness.utils.errors import UsageError


@dataclass(frozen=True)
class EncodedSample:
    """A training sample as tokens."""

    inputs: Any
    """A batch of one: the prompt and the reply, without the last token, since nothing is predicted from it."""
    targets: torch.Tensor
    """The trained tokens. They are always the end of the reply."""
    given: int
    """The number of the reply's tokens that come before `targets`. The model is given them, with no loss."""

    @property
    def length(self) -> int:
        return int(self.inputs["input_ids"].shape[1])

    @property
    def media_shapes(self) -> frozenset[tuple[str, torch.Size]]:
        """Samples can share a forward pass if these are equal, since media are joined along their first axis."""
        return frozenset((key, value.shape[1:]) for key, value in self.inputs.items() if not _is_per_token(key))

    def logits(self, model: Any, with_given: bool = False) -> torch.Tensor:
        """The logits that predict `targets`, a row for each. `with_given` puts those of the given tokens first."""
        return batch_logits(model, [self], with_given)[0]

    def summed_loss(self, logits: torch.Tensor) -> torch.Tensor:
        """The cross-entropy of `targets`, summed over the tokens."""
        return torch.nn.functional.cross_entropy(logits, self.targets.to(logits.device), reduction="sum")


def batch_logits(model: Any, samples: Sequence[EncodedSample], with_given: bool = False) -> Sequence[torch.Tensor]:
    """Each sample's `logits`, from one forward pass. Those of the prompts are skipped, since rows are long."""
    inputs = {}
    for key in samples[0].inputs:
        values = [sample.inputs[key] for sample in samples]
        inputs[key] = pad_sequence([row for (row,) in values], True) if _is_per_token(key) else torch.cat(values)
    rows = torch.tensor([len(sample.targets) + sample.given * with_given for sample in samples])
    ends = torch.tensor([sample.length for sample in samples])
    places = torch.arange(int((ends - rows).min()), int(ends.max()))
    on_device = BatchFeature(inputs).to(model.device, dtype=model.dtype)
    logits = model(**on_device, logits_to_keep=len(places), use_cache=False).logits
    is_wanted = ((ends - rows)[:, None] <= places) & (places < ends[:, None])
    return list(logits[is_wanted].float().split(rows.tolist()))


@dataclass(frozen=True)
class SampleEncoder:
    """Tokenizes training samples, and decides which tokens of a reply are trained."""

    prompt_encoder: PromptEncoder
    recipe: Recipe
    context: int
    """The most tokens that the model takes."""

    @property
    def processor(self) -> Any:
        return self.prompt_encoder.processor

    def encode(self, sample: TrainingSample) -> EncodedSample:
        """Tokenize a sample: the prompt as `harness run` would send it, then the reply as if it were generated."""
        try:
            inputs = self.prompt_encoder.encode(
                [Conversation.of(Request(messages=sample.timed_prompt, generation_kwargs={}, seed=0))]
            )
        except TemplateError as error:
            raise UsageError(f"{sample.origin}: The model's chat template refuses it: {error}") from error
        given, trained = self.split(sample.reply, sample.is_demonstration)
        if not trained:
            raise UsageError(f"{sample.origin}: No whole token follows {self.recipe.loss_after!r}. Put a space there.")
        _append(inputs, [*given, *trained[:-1]])
        if (length := inputs["input_ids"].shape[1] + 1) > self.context:
            hint = "Sample fewer frames with --video" if sample.videos else "Shorten it"
            raise UsageError(
                f"{sample.origin}: It has {length:,} tokens, and the context holds {self.context:,}. {hint}."
            )
        return EncodedSample(inputs, torch.tensor(trained), len(given))

    def split(self, reply: str, is_demonstration: bool = False) -> tuple[list[int], list[int]]:
        """Split a reply into its given tokens and its trained ones. A token that spans the boundary is given."""
        tokenizer = self.processor.tokenizer
        encoding = tokenizer(self._gap + reply, add_special_tokens=False, return_offsets_mapping=True)
        start = 0 if is_demonstration else loss_start(reply, self.recipe.loss_after)
        boundary = len(self._gap) + start if start else 0
        given = sum(first < boundary for first, _ in encoding["offset_mapping"])
        ending = [tokenizer.eos_token_id] if self.recipe.end_token or is_demonstration else []
        return encoding["input_ids"][:given], encoding["input_ids"][given:] + ending

    def tokens_of_trained_part(self, samples: Iterable[TrainingSample]) -> list[int]:
        """The distinct tokens in the samples' trained parts, with the token that comes just before each part."""
        splits = (self.split(sample.reply, sample.is_demonstration) for sample in samples)
        return sorted({token for given, trained in splits for token in given[-1:] + trained})

    @cached_property
    def _gap(self) -> str:
        """What the chat template puts between its generation prompt and a reply, such as a space after `Assistant:`."""
        question, answer = (
            {"role": role, "content": [{"type": "text", "text": text}]}
            for role, text in (("user", "Question"), ("assistant", "Reply"))
        )
        prompt = self.processor.apply_chat_template([question], add_generation_prompt=True)
        whole = self.processor.apply_chat_template([question, answer])
        gap: str = whole.removeprefix(prompt).partition("Reply")[0]
        return gap if gap.isspace() else ""


def _is_per_token(key: str) -> bool:
    return key in ("input_ids", "attention_mask") or key.endswith("token_type_ids")


def _append(inputs: Any, tokens: Sequence[int]) -> None:
    """Append text tokens to a batch of one. Token type ids mark media, so the new ones are zero."""
    shape, added = inputs["input_ids"].shape, torch.tensor([tokens], dtype=torch.long)
    known = {"input_ids": added, "attention_mask": torch.ones_like(added)}
    for key, value in inputs.items():
        if key in known or (_is_per_token(key) and value.shape == shape):
            inputs[key] = torch.cat([value, known.get(key, torch.zeros_like(added)).to(value.dtype)], dim=1)
