"""Retrying failed requests, and limiting how many are in flight."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from harness.api.messages import Request
from harness.models.api.endpoint import Endpoint
from harness.models.api.errors import AccountError, RateLimitError, RequestError, TransientError
from harness.utils import event_loop
from harness.utils.errors import Notices, UsageError

FIRST_BACKOFF = 0.5
MAX_BACKOFF = 60.0
MAX_RETRY_AFTER = 900.0
"""In seconds. A provider that asks for a longer wait is out of quota for the hour or the day."""
FAIL_FAST_AFTER = 16
"""Once so many requests in a row have run out of retries, each gets one attempt, until one succeeds."""

_PREFIXES_KEPT = 4096
_STOPPED = "The run stopped before this request was sent."

Result = TypeVar("Result")


class Retrier:
    """Sends a request again after each transient error, with exponential backoff. A model has one."""

    def __init__(
        self, endpoint: Endpoint, notices: Notices, *, num_concurrent: int, max_retries: int, timeout: float
    ) -> None:
        self.limiter = ConcurrencyLimiter(num_concurrent)
        self._endpoint = endpoint
        self._notices = notices
        self._num_concurrent = num_concurrent
        self._max_retries = max_retries
        self._timeout = timeout
        self._given_up = 0
        self._jitter = random.Random()

    def reopen(self) -> None:
        """Allow requests again after a run was stopped, so that the model can serve another run."""
        if self.limiter.is_closed:
            self.limiter = ConcurrencyLimiter(self._num_concurrent)

    async def call(self, send: Callable[[], Awaitable[Result]]) -> Result:
        """Call `send` with retries. Raises `RequestError` if this request failed, and `UsageError` if all would."""
        limiter, backoff = self.limiter, FIRST_BACKOFF
        fails_fast = self._given_up >= FAIL_FAST_AFTER
        for _ in range(0 if fails_fast else self._max_retries):
            try:
                return await self._attempt(send, limiter)
            except TransientError as error:
                self._warn(error)
                await limiter.sleep(max(error.retry_after or 0, backoff * self._jitter.uniform(0.75, 1)))
                backoff = min(2 * backoff, MAX_BACKOFF)
        try:
            return await self._attempt(send, limiter)
        except TransientError as error:
            self._given_up += 1
            how = "at once, since every request is failing" if fails_fast else f"with max_retries={self._max_retries}"
            raise RequestError(f"Gave up {how}. {error}") from None

    async def call_once(self, send: Callable[[], Awaitable[Result]]) -> Result:
        """Call `send` without retries, for a call that must not take effect twice."""
        return await self._attempt(send, self.limiter)

    async def _attempt(self, send: Callable[[], Awaitable[Result]], limiter: "ConcurrencyLimiter") -> Result:
        from harness.models.api.transport import attempt

        async with limiter.acquire():
            try:
                with attempt(self._timeout):
                    result = await send()
                self._given_up = 0
                return result
            except AccountError as error:
                fault = f"{self._endpoint.explain(error)}\n{error.hint.format(key_origin=self._endpoint.key_origin)}"
            except TransientError as error:
                if (wait := error.retry_after or 0) <= MAX_RETRY_AFTER:
                    raise
                fault = f"{self._endpoint.explain(error)}\nIt asks for a wait of {wait:.0f} s. Resume the run later."
            limiter.close(fault)  # While the slot is still held, or the next request would be sent.
            raise UsageError(fault)

    def _warn(self, error: TransientError) -> None:
        if isinstance(error, RateLimitError):
            self._notices.warn_once("rate limit", f"Slowing down for a rate limit. {self._endpoint.explain(error)}")
        else:
            self._notices.warn_once(
                "retry", f"Retrying. Later errors are retried without a warning. {self._endpoint.explain(error)}"
            )


class CacheWriters:
    """Lets the first request with a marked prefix go alone. Requests that run together would each pay to write it."""

    def __init__(self) -> None:
        self._written: dict[int, asyncio.Event] = {}

    @asynccontextmanager
    async def taking_turns(self, request: Request) -> AsyncIterator[None]:
        """Wait for the earlier requests that write this one's prefixes, and make later ones wait for the block."""
        parts = tuple(part for message in request.messages for part in message.parts)
        prefixes, done = [hash(parts[:length]) for length in request.cache_marks], asyncio.Event()
        writers = [self._written.setdefault(prefix, done) for prefix in prefixes]
        while len(self._written) > _PREFIXES_KEPT:
            del self._written[next(iter(self._written))]
        try:
            for writer in writers:
                if writer is not done:
                    await writer.wait()
            yield
        finally:
            done.set()


class ConcurrencyLimiter:
    """Limits how many requests are in flight.

    Like TCP's congestion window, the limit halves at a rate limit, and grows by one for each round of successes.
    """

    def __init__(self, maximum: int) -> None:
        self.is_closed = False
        self._maximum = maximum
        self._limit = float(maximum)
        self._in_flight = 0
        self._reductions = 0
        self._paused_until = -math.inf
        self._fault: str | None = None
        self._queue = asyncio.Lock()
        """Only the first in line waits for `_changed`, so a freed slot wakes one request."""
        self._changed, self._closed = asyncio.Event(), asyncio.Event()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        """Wait for a free slot, hold it for one attempt, and adjust the limit by how the attempt ends."""
        async with self._queue:
            self.check_open()
            while (pause := self._paused_until - time.monotonic()) > 0 or self._in_flight >= int(self._limit):
                self._changed.clear()
                await self._wait(self._changed, pause if pause > 0 else None)
        self._in_flight += 1
        reductions = self._reductions
        try:
            yield
        except RateLimitError as error:
            self._reduce(reductions, error.retry_after or 0)
            raise
        else:
            self._limit = min(self._maximum, self._limit + 1 / int(self._limit))
        finally:
            self._in_flight -= 1
            self._changed.set()

    async def sleep(self, seconds: float) -> None:
        """Wait for `seconds`. Like `acquire`, this raises as soon as the limiter is closed."""
        await self._wait(self._closed, seconds)

    def close(self, fault: str | None = None) -> None:
        """Allow no more attempts. With a `fault`, callers stop the run. Without one, only their requests fail.

        Any thread may call this.
        """
        self._fault = self._fault or fault
        self.is_closed = True
        event_loop.call_soon(self._closed.set)
        event_loop.call_soon(self._changed.set)

    def check_open(self) -> None:
        """Raise if no more attempts are allowed."""
        if self.is_closed:
            raise UsageError(self._fault) if self._fault else RequestError(_STOPPED)

    def _reduce(self, reductions_at_start: int, pause: float) -> None:
        # A rate limit applies to the whole account, so every request waits.
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        # Requests that were sent together are refused together. Halve the limit once for all of them.
        if reductions_at_start == self._reductions:
            self._reductions += 1
            self._limit = max(1.0, min(self._limit, self._in_flight) / 2)

    async def _wait(self, event: asyncio.Event, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()
        self.check_open()
