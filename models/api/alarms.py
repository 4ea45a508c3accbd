"""Actions that are due at a deadline, unless they are cancelled first."""

import math
import threading
import time
from collections.abc import Callable

Action = Callable[[], None]


class Alarms:
    """One thread serves them all. A `threading.Timer` for each would cost as much as the request that it guards."""

    def __init__(self) -> None:
        self._deadlines: dict[Action, float] = {}
        self._wakes_at = math.inf
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def set(self, action: Action, deadline: float) -> None:
        """`deadline` is on the clock of `time.monotonic`."""
        with self._changed:
            self._deadlines[action] = deadline
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._watch, daemon=True)
                self._thread.start()
            if deadline < self._wakes_at:
                self._wakes_at = deadline
                self._changed.notify()

    def cancel(self, action: Action) -> None:
        """Once this returns, the action has either run or never will."""
        with self._changed:
            self._deadlines.pop(action, None)

    def _watch(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for action in [action for action, deadline in self._deadlines.items() if deadline <= now]:
                    del self._deadlines[action]
                    action()
                # An alarm that was cancelled still sets the time, so that the later ones needn't wake this thread.
                pending = [*self._deadlines.values(), self._wakes_at if self._wakes_at > now else math.inf]
                self._wakes_at = min(pending)
                self._changed.wait(min(self._wakes_at - now, threading.TIMEOUT_MAX))
