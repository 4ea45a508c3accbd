"""The one loop: it keeps enough episodes alive to fill the model's batches and connections."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Protocol

from harness.api.messages import Reply
from harness.run.calls import Calls
from harness.run.episode import Episode, Exchange

Pending = tuple[Episode, Exchange]


class Player(Protocol):
    batch_size: int
    num_concurrent: int

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        """The reply, if it can be had without asking a model."""

    def may_ask(self) -> bool: ...

    def ask(self, batch: Sequence[Pending]) -> Iterable[tuple[Pending, Reply]]:
        """One reply for each of `batch`, in any order. Up to `num_concurrent` threads call this at a time."""

    def cancel(self) -> None: ...


def play(episodes: Iterable[Episode], player: Player) -> Generator[Episode, None, None]:
    """Yield each episode when it has ended or failed. One that needs a reply which may not be asked for is dropped.

    An episode starts only when the next batch has room for it, so its media are made while earlier requests are out.
    """
    unstarted = iter(episodes)
    answered: deque[Episode] = deque()
    pending: deque[Pending] = deque()
    with closing(Calls(player.ask, player.num_concurrent, player.cancel)) as calls:
        while True:
            yield from _fill(pending, answered, unstarted, player)
            if not pending and calls.is_idle:
                return
            if can_start := bool(pending) and calls.has_room:
                batch = [pending.popleft() for _ in range(min(player.batch_size, len(pending)))]
                if player.may_ask():
                    calls.start(batch)
            for (episode, exchange), reply in calls.collect(wait=not can_start):
                exchange.reply = reply
                if not episode.is_waiting:
                    answered.append(episode)


def _fill(
    pending: deque[Pending], answered: deque[Episode], unstarted: Iterator[Episode], player: Player
) -> Iterator[Episode]:
    """Advance the answered episodes, and start new ones until a batch is full. Yields those that end."""
    while answered or len(pending) < player.batch_size:
        episode = answered.popleft() if answered else next(unstarted, None)
        if episode is None:
            return
        while exchanges := episode.advance():
            for exchange in exchanges:
                exchange.reply = player.recall(episode, exchange)
            if episode.is_waiting:
                pending.extend((episode, exchange) for exchange in exchanges if exchange.reply is None)
                break
        else:
            yield episode
