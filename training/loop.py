"""The training steps and the held-out check, on one process or several.

A step depends only on the recipe and its own number. It is the same after a resume, and with any number of processes,
unless dropout is drawn for a micro-batch of several samples.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from random import Random
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from tqdm import tqdm
from transformers import get_scheduler

from harness.models.hf.machine import choose_device
from harness.training.chats import TrainingSample
from harness.training.masking import EncodedSample, SampleEncoder, batch_logits
from harness.training.optimizer import Optimizers
from harness.training.recipe import Recipe
from harness.training.record import HeldOutScores
from harness.utils.errors import UsageError
from harness.utils.hashing import derive_seed

_MOST_ENCODED_BYTES = 2**30
_BATCHES_SORTED_TOGETHER = 8
_SCHEDULES = {"cosine": "cosine", "linear": "linear", "constant": "constant_with_warmup"}

_Item = TypeVar("_Item")


class DistributedState:
    """The processes of one `accelerate launch`. Each holds the whole model, and takes a part of every batch."""

    def __init__(self) -> None:
        self._state = PartialState(cpu=choose_device(None).type == "cpu")
        self.device: torch.device = self._state.device
        self.size: int = self._state.num_processes
        self.is_main: bool = self._state.is_main_process
        """Only the main process writes files and shows progress."""

    def shard(self, items: Sequence[_Item]) -> Sequence[_Item]:
        """This process's part of `items`, which may be empty."""
        return items[self._state.process_index :: self.size]

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        """The sum of `values` over all processes, each of which must call this."""
        values = values.to(self.device)
        if self.size > 1:
            torch.distributed.all_reduce(values)
        return values

    def destroy(self) -> None:
        """Leave the process group."""
        self._state.destroy_process_group()


class TrainingLoop:
    """Takes steps on whichever of the model's weights require gradients."""

    def __init__(
        self,
        model: Any,
        encoder: SampleEncoder,
        samples: Sequence[TrainingSample],
        recipe: Recipe,
        processes: DistributedState,
    ) -> None:
        self._model = model
        self._encoder = encoder
        self._samples = samples
        self._recipe = recipe
        self._processes = processes
        self._optimizers = Optimizers(model, recipe)
        self._encoded: dict[int, EncodedSample] = {}
        self._encoded_bytes = 0
        self._batches = lru_cache(1)(self._batches_of_epoch)
        self._steps_per_epoch = math.ceil(len(samples) / recipe.batch_size)
        self.steps = recipe.max_steps or recipe.epochs * self._steps_per_epoch
        self._rate_factor = _schedule(recipe, self.steps)

    def step(self, number: int) -> float:
        """Take step `number`, counted from 0, and give the mean loss over the batch's trained tokens."""
        self._model.train()
        epoch, place = divmod(number, self._steps_per_epoch)
        loss_and_tokens = torch.zeros(2)
        for indices in _chunks(self._processes.shard(self._batches(epoch)[place]), self._recipe.micro_batch_size or 1):
            torch.manual_seed(derive_seed(self._recipe.seed, number, *indices))  # For dropout.
            for _, alike in groupby(map(self._encode, indices), key=lambda encoded: encoded.media_shapes):
                summed, penalty = self._loss_and_penalty(together := list(alike))
                (summed + penalty).backward()
                loss_and_tokens += torch.tensor([summed.item(), sum(len(encoded.targets) for encoded in together)])
        loss, tokens = self._processes.sum(loss_and_tokens).tolist()
        self._average_gradients(tokens)
        norm = torch.nn.utils.clip_grad_norm_(self._optimizers.weights.values(), self._recipe.max_grad_norm)
        if not math.isfinite(loss + norm.item()):
            raise UsageError(
                f"Training diverged at step {number + 1}: the loss or its gradient is not a number. "
                "Start again with a lower --learning_rate or with --dtype float32, in another --output_dir."
            )
        self._optimizers.step(self._rate_factor(number))
        return float(loss / tokens)

    def state(self) -> dict[str, torch.Tensor]:
        """The trained weights and the optimizers' state, as tensors for a checkpoint."""
        return self._optimizers.state()

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Load what `state` gave."""
        self._optimizers.restore(state)

    def _encode(self, index: int) -> EncodedSample:
        """Decoding a video can take longer than a small model's step, so samples are kept for the next epoch."""
        if index in self._encoded:
            return self._encoded[index]
        encoded = self._encoder.encode(self._samples[index])
        if self.steps > self._steps_per_epoch and self._encoded_bytes < _MOST_ENCODED_BYTES:
            self._encoded[index] = encoded
            self._encoded_bytes += sum(value.nbytes for value in encoded.inputs.values())
        return encoded

    def _loss_and_penalty(self, batch: Sequence[EncodedSample]) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The summed loss, and the KL penalty for departing from the base model in the replies' untrained parts."""
        kl_weight = self._recipe.kl_weight if any(encoded.given for encoded in batch) else None
        logits = batch_logits(self._model, batch, with_given=bool(kl_weight))
        losses = [
            encoded.summed_loss(rows[-len(encoded.targets) :]) for encoded, rows in zip(batch, logits, strict=True)
        ]
        if not kl_weight:
            return torch.stack(losses).sum(), 0.0
        with torch.no_grad(), self._model.disable_adapter():
            base_logits = batch_logits(self._model, batch, with_given=True)
        now, before = (
            torch.cat([rows[: encoded.given] for encoded, rows in zip(batch, source, strict=True)]).log_softmax(-1)
            for source in (logits, base_logits)
        )
        divergence = torch.nn.functional.kl_div(now, before, reduction="sum", log_target=True)
        return torch.stack(losses).sum(), kl_weight * divergence

    def _batches_of_epoch(self, epoch: int) -> list[Sequence[int]]:
        """The indices of each step's samples. Those that will be padded to one length are of similar lengths."""
        size, rng = self._recipe.batch_size, Random(derive_seed(self._recipe.seed, "order", epoch))
        order = list(range(len(self._samples)))
        rng.shuffle(order)
        if not self._recipe.micro_batch_size:
            return _chunks(order, size)
        pools = (sorted(pool, key=self._rough_length) for pool in _chunks(order, size * _BATCHES_SORTED_TOGETHER))
        batches = [batch for pool in pools for batch in _chunks(pool, size)]
        rng.shuffle(batches)
        return batches

    def _rough_length(self, index: int) -> tuple[int, int]:
        sample = self._samples[index]
        return sum(len(video.times) for video in sample.videos), len(sample.reply)

    def _average_gradients(self, tokens: float) -> None:
        """Sum the gradients of all processes, then divide by `tokens`. Processes hold unequal numbers of tokens."""
        weights = list(self._optimizers.weights.values())
        # A process that had no sample in this batch has no gradients.
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        averaged = self._processes.sum(torch.cat([gradient.flatten() for gradient in gradients])) / tokens
        for weight, gradient in zip(weights, averaged.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view_as(weight)


@torch.no_grad()
def score_held_out(
    model: Any, encoder: SampleEncoder, samples: Sequence[TrainingSample], processes: DistributedState, title: str
) -> HeldOutScores | None:
    """Score a model on samples that it was not trained on. None if there are no such samples.

    One forward pass for each is enough: greedy decoding writes the right tokens exactly if each is the likeliest.
    """
    if not samples:
        return None
    model.eval()
    sums = torch.zeros(4)
    for sample in tqdm(processes.shard(samples), title, unit="sample", disable=not processes.is_main):
        encoded = encoder.encode(sample)
        logits, targets = encoded.logits(model).cpu(), encoded.targets.tolist()
        is_exact = logits.argmax(dim=-1).tolist() == targets
        is_preferred = all(
            _prefers(logits, targets, encoder.split(wrong_reply)[1]) for wrong_reply in sample.wrong_replies
        )
        sums += torch.tensor([encoded.summed_loss(logits).item(), len(targets), is_exact, is_preferred])
    loss, tokens, exact, preferred = processes.sum(sums).tolist()
    has_options = all(sample.wrong_replies for sample in samples)
    return HeldOutScores(
        samples=len(samples), loss=loss / tokens, exact=int(exact), preferred=int(preferred) if has_options else None
    )


def _schedule(recipe: Recipe, steps: int) -> Callable[[int], float]:
    """The share of the peak rate at each step."""
    if steps == 1:  # A warm-up starts at zero, which would leave this run untrained.
        return lambda step: 1.0
    placeholder = torch.optim.SGD([torch.zeros(1)])
    scheduler = get_scheduler(_SCHEDULES[recipe.schedule], placeholder, math.ceil(steps * recipe.warmup), steps)
    share: Callable[[int], float] = scheduler.lr_lambdas[0]
    return share


def _chunks(items: Sequence[_Item], size: int) -> list[Sequence[_Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _prefers(logits: torch.Tensor, right: Sequence[int], wrong: Sequence[int]) -> bool:
    """Whether the right token is likelier than the wrong one, at the first place where two replies differ."""
    comparisons = (
        row[ours] > row[theirs] for row, ours, theirs in zip(logits, right, wrong, strict=False) if ours != theirs
    )
    return bool(next(comparisons, False))
