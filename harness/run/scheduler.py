"""The one loop: it keeps enough episodes alive to fill the model's batches."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from harness.api.messages import Reply
from harness.run.episode import Episode, Exchange

Pending = tuple[Episode, Exchange]


class Player(Protocol):
    batch_size: int

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        """The reply, if it can be had without asking a model."""

    def ask(self, batch: Sequence[Pending]) -> Iterable[tuple[int, Reply]]:
        """One reply for each position in `batch`, in any order."""


def play(episodes: Iterable[Episode], player: Player) -> Iterator[Episode]:
    """Yield each episode when it has ended or failed. An episode starts only when a batch has room for it."""
    unstarted = iter(episodes)
    answered: deque[Episode] = deque()
    pending: deque[Pending] = deque()
    while True:
        while answered or len(pending) < player.batch_size:
            episode = answered.popleft() if answered else next(unstarted, None)
            if episode is None:
                break
            if unanswered := _next_unanswered(episode, player):
                pending.extend((episode, exchange) for exchange in unanswered)
            else:
                yield episode
        if not pending:
            return
        batch = [pending.popleft() for _ in range(min(player.batch_size, len(pending)))]
        for position, reply in player.ask(batch):
            episode, exchange = batch[position]
            exchange.reply = reply
            if not episode.is_waiting:
                answered.append(episode)


def _next_unanswered(episode: Episode, player: Player) -> list[Exchange]:
    """Advance as far as recalled replies go."""
    while exchanges := episode.advance():
        for exchange in exchanges:
            exchange.reply = player.recall(episode, exchange)
        if episode.is_waiting:
            break
    return [exchange for exchange in exchanges if exchange.reply is None]
