"""JSON messages between two ranks, through a pair of queues in a `torch.distributed` store.

The store doesn't tell one client that another has died, so each side also sends a heartbeat.
"""

import json
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from harness.utils.errors import HarnessError

if TYPE_CHECKING:
    from torch._C._distributed_c10d import Store as TorchStore

SILENT_SECONDS = 20
"""A rank that is silent for this long counts as dead. torchrun gives the others 30 s to stop before it kills them."""

_PART_BYTES = 2**22  # The store drops a connection that sends more than 8 MB at once.
# The first byte of an item in a queue says what it is.
_HEARTBEAT, _FIRST_PART, _NEXT_PART, _END = b"h", b"f", b"n", b"e"


class RankLostError(HarnessError):
    """Another process of the run has stopped, or can't be reached."""


class Channel:
    """One rank's end of the two queues."""

    def __init__(self, store: "TorchStore", rank: int, peer: int) -> None:
        self.peer = peer
        self._store, self._rank = store, rank
        self._inbox, self._outbox = f"{peer}>{rank}", f"{rank}>{peer}"
        self._messages: SimpleQueue[bytes | None] = SimpleQueue()
        self._silent_seconds = 0
        self._sending, self._is_over = Lock(), Event()
        # A blocking pop holds its connection, so it gets one of its own.
        self._threads = [Thread(target=self._listen, args=[store.clone()], daemon=True)]
        self._threads += [Thread(target=self._beat, daemon=True)]
        for thread in self._threads:
            thread.start()

    def send(self, message: object) -> None:
        """Send without waiting. If the peer is lost, the next `receive` says so."""
        line = json.dumps(message).encode() + b"\n"
        with self._sending:
            for start in range(0, len(line), _PART_BYTES):
                self._push(self._outbox, (_NEXT_PART if start else _FIRST_PART) + line[start : start + _PART_BYTES])

    def receive(self) -> Any:
        """Wait for the next message, for as long as the peer lives."""
        if (line := self._messages.get()) is None:
            self._messages.put(None)
            raise RankLostError(f"Rank {self._rank} lost rank {self.peer}. Run the command again to resume.")
        return json.loads(line)

    def close(self) -> None:
        """Wait until the peer has taken every message, since the store may end with this process."""
        self._push(self._outbox, _END)
        self._is_over.wait()
        for thread in self._threads:
            thread.join(timeout=1)

    def _listen(self, store: "TorchStore") -> None:
        line = b""
        with suppress(RuntimeError):  # The store has gone.
            while (item := store.queue_pop(self._inbox)) != _END:
                self._silent_seconds = 0
                if item != _HEARTBEAT:
                    line = (line if item.startswith(_NEXT_PART) else b"") + item[1:]
                    if line.endswith(b"\n"):
                        self._messages.put(line)
        self._end()

    def _beat(self) -> None:
        # Beats are counted, not timed, so a job that was suspended as a whole goes on.
        while not self._is_over.wait(1):
            self._push(self._outbox, _HEARTBEAT)
            self._silent_seconds += 1
            if self._silent_seconds > SILENT_SECONDS:
                self._push(self._inbox, _END)  # Wakes the listener.
                self._end()

    def _end(self) -> None:
        self._push(self._outbox, _END)
        self._is_over.set()
        self._messages.put(None)

    def _push(self, queue: str, item: bytes) -> None:
        if not self._is_over.is_set():
            with suppress(RuntimeError):  # The listener meets the same fault, and ends the channel.
                self._store.queue_push(queue, item)
