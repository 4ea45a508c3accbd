"""Calls to a model that are under way."""

import logging
from collections.abc import Callable, Iterable
from queue import SimpleQueue
from threading import Thread
from typing import Generic, TypeVar

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

logger = logging.getLogger(__name__)


class Calls(Generic[Batch, Answer]):
    """Up to `limit` at a time, each on a thread. With a limit of 1 there is no thread, so Ctrl-C reaches the model."""

    def __init__(self, ask: Callable[[Batch], Iterable[Answer]], limit: int, cancel: Callable[[], None]) -> None:
        self._ask = ask
        self._limit = limit
        self._cancel = cancel
        self._running = 0
        self._threads: list[Thread] = []
        self._finished: SimpleQueue[list[Answer] | BaseException] = SimpleQueue()

    @property
    def has_room(self) -> bool:
        return self._running < self._limit

    @property
    def is_idle(self) -> bool:
        return self._running == 0

    def start(self, batch: Batch) -> None:
        if self._limit == 1:
            self._finished.put(list(self._ask(batch)))
        else:
            # Not a pool: Python joins those at exit, and a second Ctrl-C must be able to leave.
            self._threads = [
                *filter(Thread.is_alive, self._threads),
                Thread(target=self._call, args=[batch], daemon=True),
            ]
            self._threads[-1].start()
        self._running += 1

    def collect(self, wait: bool) -> list[Answer]:
        """The answers of the calls that have ended, after waiting for one if told to. Raises what a call raised."""
        answers: list[Answer] = []
        while wait or not self._finished.empty():
            result, wait = self._finished.get(), False
            self._running -= 1
            if isinstance(result, BaseException):
                raise result
            answers += result
        return answers

    def close(self) -> None:
        """Let the calls that are out come back: they are paid for, and journal their replies as they arrive."""
        if self._running > self._finished.qsize():
            self._cancel()
            logger.info("Waiting for the requests that were already sent. Ctrl-C abandons them.")
        for thread in filter(Thread.is_alive, self._threads):
            thread.join()

    def _call(self, batch: Batch) -> None:
        try:
            self._finished.put(list(self._ask(batch)))
        except BaseException as error:  # noqa: BLE001 (raised again on the main thread)
            self._finished.put(error)
