"""How many requests may be out at once, and whether any more may go."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.api.errors import UsageError
from harness.models.api.failures import RateLimitError, RequestError


class Gate:
    """Shared by a model's threads. Like TCP's window, it halves under a rate limit, and grows by one each round."""

    def __init__(self, widest: int) -> None:
        self.is_closed = False
        self._widest = widest
        self._width = float(widest)
        self._passing = 0
        self._narrowings = 0
        self._held_until = -math.inf
        self._fault: str | None = None
        self._changed = threading.Condition()

    @contextmanager
    def passage(self) -> Iterator[None]:
        """Wait for room for one attempt, and learn from how it ends."""
        with self._changed:
            self._wait(lambda: self._held_until if self._passing < int(self._width) else math.inf)
            self._passing += 1
            narrowings = self._narrowings
        try:
            yield
        except RateLimitError as error:
            self._narrow(narrowings, error.retry_after or 0)
            raise
        else:
            with self._changed:
                self._width = min(self._widest, self._width + 1 / int(self._width))
        finally:
            with self._changed:
                self._passing -= 1
                self._changed.notify_all()

    def sleep(self, seconds: float) -> None:
        """Like `passage`, it raises as soon as the gate is closed."""
        end = time.monotonic() + seconds
        with self._changed:
            self._wait(lambda: end)

    def close(self, fault: str | None = None) -> None:
        """Let nothing more through. With a `fault`, callers stop the run. Without one, their requests fail."""
        with self._changed:
            self.is_closed = True
            self._fault = self._fault or fault
            self._changed.notify_all()

    def _narrow(self, narrowings_at_start: int, hold: float) -> None:
        with self._changed:
            # A limit is the account's, so the wait is everyone's.
            self._held_until = max(self._held_until, time.monotonic() + hold)
            # Requests that set out together are refused together. That is one sign, not many.
            if narrowings_at_start == self._narrowings:
                self._narrowings += 1
                self._width = max(1.0, min(self._width, self._passing) / 2)

    def _wait(self, until: Callable[[], float]) -> None:
        while not self.is_closed:
            if (left := until() - time.monotonic()) <= 0:
                return
            self._changed.wait(None if left == math.inf else left)
        raise UsageError(self._fault) if self._fault else RequestError("The run stopped before this request was sent.")
