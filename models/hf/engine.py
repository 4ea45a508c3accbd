"""One call of `generate` on a loaded model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from harness.api.errors import SampleError
from harness.api.messages import Reply, Request
from harness.models.hf.decoding import ReplyCollector, SeededSampler
from harness.models.hf.inputs import encode

_CONTEXT_IF_UNSTATED = 131_072


@dataclass(frozen=True)
class Engine:
    model: Any
    processor: Any
    processor_kwargs: Mapping[str, Any]

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        """The requests share their `generation_kwargs`. What those leave open comes from the checkpoint."""
        defaults = self.model.generation_config
        settings = {**defaults.to_dict(), **requests[0].generation_kwargs}
        inputs = encode(self.processor, requests, self.processor_kwargs)
        mask, tokens = inputs["attention_mask"], inputs["input_ids"]
        # Padding is masked from attention but not from a repetition penalty, so pad with a token that the row has.
        inputs["input_ids"] = torch.where(mask.bool(), tokens, tokens[:, -1:])
        lengths = mask.sum(dim=1).tolist()
        budgets = [self._budget(length, settings["max_gen_toks"]) for length in lengths]
        collector = ReplyCollector(self.processor.tokenizer, self._end_tokens(), settings["until"], lengths, budgets)
        samplers = [SeededSampler([request.seed for request in requests], settings)] if settings["do_sample"] else []
        with torch.inference_mode():
            self.model.generate(
                **inputs.to(self.model.device, dtype=self.model.dtype),
                do_sample=False,
                num_beams=1,
                max_new_tokens=max(budgets),
                repetition_penalty=float(settings.get("repetition_penalty") or 1),
                logits_processor=LogitsProcessorList(samplers),
                stopping_criteria=StoppingCriteriaList([collector]),
            )
        return collector.replies()

    def _budget(self, prompt_length: int, cap: int | None) -> int:
        """The token cap, or the room left in the context if that is less."""
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or _CONTEXT_IF_UNSTATED
        if prompt_length >= context:
            raise SampleError(
                f"The prompt has {prompt_length:,} tokens, and the model's context holds {context:,}. "
                "Send fewer frames with --video_args, or smaller images with processor_kwargs."
            )
        return min(context - prompt_length, cap or context)

    def _end_tokens(self) -> set[int]:
        declared = self.model.generation_config.eos_token_id
        tokens = {*(declared if isinstance(declared, list) else [declared]), self.processor.tokenizer.eos_token_id}
        return tokens - {None}
