"""The one loop: it keeps enough episodes alive to fill the models' batches and connections."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing

from harness.run.calls import Calls, Pending, Player
from harness.run.episode import Episode

GuestPlayers = Mapping[tuple[str, str], Player]
"""By the task's name and the guest's."""


def play(
    episodes: Iterable[Episode], host: Player, guests: GuestPlayers | None = None
) -> Generator[Episode, None, None]:
    """Yield each episode when it has ended or failed. One that needs a reply which may not be asked for is dropped.

    An episode starts only when the next batch has room for it, so its media are made while earlier requests are out.
    """
    queues = _Queues(iter(episodes), host, guests or {})
    with closing(Calls()) as calls:
        while True:
            yield from queues.fill()
            if not any(queues.pending.values()) and calls.is_idle:
                return
            ready = [player for player, pending in queues.pending.items() if pending and calls.has_room(player)]
            for player in ready:
                batch = queues.next_batch(player)
                if player.may_ask():
                    calls.start(player, batch)
            for (episode, exchange), reply in calls.collect(wait=not ready):
                exchange.reply = reply
                if not episode.is_waiting:
                    queues.answered.append(episode)


class _Queues:
    def __init__(self, unstarted: Iterator[Episode], host: Player, guests: GuestPlayers) -> None:
        self.answered: deque[Episode] = deque()
        self.pending: dict[Player, deque[Pending]] = {player: deque() for player in (host, *guests.values())}
        self._unstarted = unstarted
        self._host = host
        self._guests = guests

    def next_batch(self, player: Player) -> list[Pending]:
        pending = self.pending[player]
        return [pending.popleft() for _ in range(min(player.batch_size, len(pending)))]

    def fill(self) -> Iterator[Episode]:
        """Advance the answered episodes, and start new ones until the batches could be full. Yields those that end."""
        room = sum(player.batch_size for player in self.pending)
        while self.answered or sum(map(len, self.pending.values())) < room:
            episode = self.answered.popleft() if self.answered else next(self._unstarted, None)
            if episode is None:
                return
            if self._advance(episode):
                yield episode

    def _advance(self, episode: Episode) -> bool:
        """As far as it goes without asking. Whether it has ended."""
        while exchanges := episode.advance():
            for exchange in exchanges:
                player = self._guests.get((episode.task.name, exchange.turn.guest or ""), self._host)
                exchange.reply = player.recall(episode, exchange)
                if exchange.reply is None:
                    self.pending[player].append((episode, exchange))
            if episode.is_waiting:
                return False
        return True
