"""The base class of models that batch continuously: they start a new request as soon as another one ends."""

import sys
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

from harness.api.messages import Reply, Request
from harness.api.model import Model


class Batcher(Protocol):
    """One caller's requests in progress."""

    def advance(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Work until a request ends or another could start. Yield `(position in requests, reply)` for any that ended.

        Give the others again, with any new ones behind them. The work on a request that is left out is dropped.
        """

    @property
    def wanted(self) -> int:
        """How many requests the next call should get, counting those in progress."""


class ContinuousModel(Model):
    """A model that a run asks through a `Batcher`, so that no episode waits for another's long reply."""

    @abstractmethod
    def new_batcher(self, size: int | None = None) -> Batcher:
        """Load the model. The batcher works on at most `size` requests at once, or on the model's own number."""

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        yield from self._batcher.advance([])  # Drops whatever an interrupted call left half done.
        unanswered = list(range(len(requests)))
        while given := list(unanswered):
            for place, reply in self._batcher.advance([requests[position] for position in given]):
                unanswered.remove(given[place])
                yield given[place], reply

    @cached_property
    def _batcher(self) -> Batcher:
        """The caller of `generate` has already chosen how many requests to give."""
        return self.new_batcher(sys.maxsize)
