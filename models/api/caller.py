"""Attempts at one request, until it is answered or hopeless."""

import random
from collections.abc import Callable
from typing import TypeVar

from harness.api.errors import UsageError
from harness.models.api.endpoint import Endpoint
from harness.models.api.failures import AccountError, RateLimitError, RequestError, TransientError
from harness.models.api.gate import Gate
from harness.models.api.notices import Notices

FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 60.0
LONGEST_RETRY_AFTER = 900.0
"""Seconds. A provider that asks for more is out of quota for the hour or the day."""
HOPELESS_AFTER = 16
"""Once so many requests in a row have run out of retries, each gets one attempt, until one succeeds."""

Result = TypeVar("Result")


class Caller:
    def __init__(
        self, endpoint: Endpoint, notices: Notices, *, num_concurrent: int, max_retries: int, timeout: float
    ) -> None:
        self.gate = Gate(num_concurrent)
        self._endpoint = endpoint
        self._notices = notices
        self._num_concurrent = num_concurrent
        self._max_retries = max_retries
        self._timeout = timeout
        self._given_up = 0
        self._jitter = random.Random()

    def reopen(self) -> None:
        """A model that was stopped may serve another run."""
        if self.gate.is_closed:
            self.gate = Gate(self._num_concurrent)

    def call(self, send: Callable[[], Result]) -> Result:
        """Raises `RequestError` if this request failed, and `UsageError` if all would."""
        gate, backoff = self.gate, FIRST_BACKOFF
        is_hopeless = self._given_up >= HOPELESS_AFTER
        for _ in range(0 if is_hopeless else self._max_retries):
            try:
                return self._attempt(send, gate)
            except TransientError as error:
                self._announce(error)
                gate.sleep(max(error.retry_after or 0, backoff * self._jitter.uniform(0.75, 1)))
                backoff = min(2 * backoff, LONGEST_BACKOFF)
        try:
            return self._attempt(send, gate)
        except TransientError as error:
            self._given_up += 1
            how = "at once, since every request is failing" if is_hopeless else f"with max_retries={self._max_retries}"
            raise RequestError(f"Gave up {how}. {error}") from None

    def _attempt(self, send: Callable[[], Result], gate: Gate) -> Result:
        from harness.models.api.transport import attempt

        with gate.passage():
            try:
                with attempt(self._timeout):
                    result = send()
                self._given_up = 0
                return result
            except AccountError as error:
                fault = f"{self._endpoint.explain(error)}\n{error.cure.format(key_origin=self._endpoint.key_origin)}"
            except TransientError as error:
                if (wait := error.retry_after or 0) <= LONGEST_RETRY_AFTER:
                    raise
                fault = f"{self._endpoint.explain(error)}\nIt asks for a wait of {wait:.0f} s. Resume the run later."
            gate.close(fault)  # Before the passage ends, or the next request would slip through.
            raise UsageError(fault)

    def _announce(self, error: TransientError) -> None:
        if isinstance(error, RateLimitError):
            self._notices.warn_once("rate limit", f"Slowing down for a rate limit. {self._endpoint.explain(error)}")
        else:
            self._notices.warn_once("retry", f"Retrying, as with any later fault. {self._endpoint.explain(error)}")
