"""Which requests a local model works on together, and what happens when that fails or runs out of memory."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import torch
from accelerate.utils.memory import clear_device_cache

from harness.api.messages import Reply, Request, Text, Video
from harness.models.hf import rows
from harness.models.hf.engine import HFEngine, RunningRequest
from harness.models.hf.inputs import PromptTooLongError, TokenizedPrompt
from harness.models.hf.machine import is_out_of_memory, spare_memory
from harness.utils.errors import SampleError, UsageError

_AUTO_SIZE = 32
_AUTO_FIXED_SIZE_ON_CPU = 4
"""A fixed batch's memory isn't known beforehand, and on a CPU the system kills a process that takes too much."""
_PROMPT_TOKENS_A_STEP = 64
"""After starting a request, `auto` takes a step for this many of its tokens before it starts another.

So a batch grows only where writing replies takes longer than reading prompts. Elsewhere a batch would save little, and
its episodes would push each other's prompts out of the cache.
"""

_Answers = Iterator[tuple[int, Reply]]
_Result = TypeVar("_Result")

logger = logging.getLogger(__name__)


class _Failure(NamedTuple):
    reply: Reply
    is_out_of_memory: bool


class HFBatcher:
    """The `Batcher` of a local model. Only a model with the caches batches continuously. Others take fixed batches."""

    def __init__(self, engine: HFEngine, setting: int | Literal["auto"] | None, size: int | None = None) -> None:
        """`setting` is the user's batch size, and `size` overrides it."""
        self._engine = engine
        self._is_auto = size is None and not isinstance(setting, int)
        is_on_cpu = engine.model.device.type == "cpu"
        if isinstance(setting, int):
            self._size = self._fixed_size = setting
        elif setting == "auto":
            self._size, self._fixed_size = _AUTO_SIZE, _AUTO_FIXED_SIZE_ON_CPU if is_on_cpu else _AUTO_SIZE
        else:  # The default is `auto` only where that leaves the replies the same.
            is_exact = engine.model.dtype == torch.float32 and not getattr(engine.model, "is_quantized", False)
            self._size, self._fixed_size = _AUTO_SIZE if is_exact else 1, 1
        self._may_draft = self._size > 1  # Drafts change the rounding, as batches do.
        if size:
            self._size = self._fixed_size = size
        self._running: list[RunningRequest] = []
        self._steps_before_start = 0
        self._was_fixed = False
        # On a CPU the model already uses every core.
        self.prefetcher = None if is_on_cpu else ThreadPoolExecutor(1)
        self._prefetched: tuple[Request, Future[TokenizedPrompt]] | None = None

    @property
    def wanted(self) -> int:
        if self._was_fixed:  # Twice a batch, to choose among by length.
            return 2 * self._fixed_size - 1
        # One more at a time, so that a rank takes work from the others only as fast as it can start it.
        return min(len(self._running) + 1, self._size) + bool(self.prefetcher)

    def advance(self, requests: Sequence[Request]) -> _Answers:
        self._running = [running for running in self._running if running.request in requests]
        started = [running.request for running in self._running]
        waiting = [position for position, request in enumerate(requests) if request not in started]
        self._was_fixed = bool(waiting) and not self._can_join(requests[waiting[0]])
        if self._was_fixed:
            yield from self._answer(requests, _most_alike(requests, waiting)[: self._fixed_size])
            return
        if waiting and self._has_room():
            yield from self._start(requests, waiting)
        count = len(self._running)
        while len(self._running) == count > 0:
            yield from self._step(requests)
            self._steps_before_start -= 1
            if self._steps_before_start == 0:
                return

    def _can_join(self, request: Request) -> bool:
        return self._engine.caches is not None and not request.continuations

    def _has_room(self) -> bool:
        if len(self._running) >= self._size:
            return False
        if not (self._is_auto and self._running):
            return True
        if self._steps_before_start > 0:
            return False
        # The rest of the memory is for reading the next prompt.
        return 2 * sum(running.most_bytes for running in self._running) < spare_memory(self._engine.model.device)

    def _start(self, requests: Sequence[Request], waiting: Sequence[int]) -> _Answers:
        request, *following = (requests[position] for position in waiting[:2])
        started = _attempt(lambda: self._engine.start(self._prepared(request, following)))
        self._steps_before_start = 1
        if isinstance(started, _Failure):
            yield from self._recover(requests, [waiting[0]], started, len(self._running) + 1)
        else:
            self._running.append(started)
            if self._is_auto:
                self._steps_before_start += started.row.tokens.shape[1] // _PROMPT_TOKENS_A_STEP
            yield from self._extend(requests, [started])

    def _prepared(self, request: Request, following: Sequence[Request]) -> TokenizedPrompt:
        """The prompt of `request`. That of the request after it is then prepared while the model runs."""
        prefetched = self._end_prefetching()
        prompt = prefetched[1].result() if prefetched and prefetched[0] == request else self._engine.prepare(request)
        if self.prefetcher and following and self._can_join(following[0]):
            self._prefetched = following[0], self.prefetcher.submit(self._engine.prepare, following[0])
        return prompt

    def _end_prefetching(self) -> tuple[Request, Future[TokenizedPrompt]] | None:
        """A processor serves one thread at a time."""
        prefetched, self._prefetched = self._prefetched, None
        wait([prefetched[1]] if prefetched else [])
        return prefetched

    def _step(self, requests: Sequence[Request]) -> _Answers:
        failure = _attempt(partial(rows.step, self._engine.model, [one.row for one in self._running], self._may_draft))
        if failure is None:
            yield from self._extend(requests, list(self._running))
        else:
            positions = [requests.index(running.request) for running in self._running]
            self._running = []
            yield from self._recover(requests, positions, failure, len(positions))

    def _extend(self, requests: Sequence[Request], some: Sequence[RunningRequest]) -> _Answers:
        for running in some:
            if reply := _attempt(running.extend):
                self._running.remove(running)
                yield requests.index(running.request), reply.reply if isinstance(reply, _Failure) else reply

    def _recover(self, requests: Sequence[Request], positions: list[int], failure: _Failure, size: int) -> _Answers:
        """Starting or stepping these requests failed, in a batch of `size`. Those left unanswered start again."""
        if not failure.is_out_of_memory:
            yield from ((position, failure.reply) for position in positions)
        elif size > 1:
            self._halve(size)
        else:  # A request that fits in memory without the caches must not fail for their sake.
            assert self._engine.caches
            self._end_prefetching()
            self._engine.caches.clear()
            clear_device_cache(garbage_collection=True)
            yield from self._answer(requests, positions)

    def _answer(self, requests: Sequence[Request], batch: list[int]) -> _Answers:
        """Answer a fixed batch."""
        self._end_prefetching()
        replies = _attempt(partial(self._engine.answer, [requests[position] for position in batch]))
        if not isinstance(replies, _Failure):
            yield from zip(batch, replies, strict=True)
        elif replies.is_out_of_memory and (size := len(batch) + len(self._running)) > 1:
            self._running = []
            self._halve(size)
        elif len(batch) == 1:
            yield batch[0], replies.reply
        else:  # One request is at fault, or the processor can't stack media of different shapes.
            for position in batch:
                yield from self._answer(requests, [position])

    def _halve(self, size: int) -> None:
        self._size, self._fixed_size = min(self._size, size // 2), min(self._fixed_size, size // 2)
        logger.warning("A batch of %d ran out of memory. Continuing with batches of %d.", size, size // 2)


def _attempt(work: Callable[[], _Result]) -> _Result | _Failure:
    try:
        return work()
    except UsageError:
        raise
    except Exception as error:  # noqa: BLE001 (it fails a request, by name, and the run exits 1)
        reply = Reply(error=_describe(error), refused=isinstance(error, PromptTooLongError))
        failure = _Failure(reply, is_out_of_memory(error))
    # Only outside the handler has the traceback let go of the batch's tensors.
    clear_device_cache(garbage_collection=failure.is_out_of_memory)
    return failure


def _most_alike(requests: Sequence[Request], positions: Sequence[int]) -> list[int]:
    """Those of `positions` that can share a fixed batch with the first, with the nearest to it in length first."""

    def kind(request: Request) -> object:
        # Some processors put images and videos under one key, where they would overwrite each other.
        parts = {type(part) for message in request.messages for part in message.parts}
        return parts, request.generation_kwargs, request.continuations is None

    def distance(position: int) -> list[int]:
        return [abs(own - other) for own, other in zip(_length(requests[position]), _length(first), strict=True)]

    first = requests[positions[0]]
    return sorted((position for position in positions if kind(requests[position]) == kind(first)), key=distance)


def _length(request: Request) -> tuple[int, int]:
    """Its pictures and frames, and its characters."""
    parts = [part for message in request.messages for part in message.parts]
    pictures = sum(len(part.times) if isinstance(part, Video) else not isinstance(part, Text) for part in parts)
    return pictures, sum(len(part.text) for part in parts if isinstance(part, Text))


def _describe(error: Exception) -> str:
    if is_out_of_memory(error):
        return (
            "This request alone ran out of memory. Send fewer frames with --video_args, or give --model_args "
            f"dtype=bfloat16, load_in_4bit=true or device_map=auto. ({error})"
        )
    return str(error) if isinstance(error, SampleError) else f"{type(error).__name__}: {error}"
