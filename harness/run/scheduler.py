"""The one loop: it keeps enough episodes alive to fill the models' batches and connections."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, Protocol

from harness.api.messages import Reply
from harness.run.signals import deferring_hangup
from harness.task.episode import Episode, Exchange
from harness.utils import event_loop

Pending = tuple[Episode, Exchange]
"""A request that has no reply yet, and its episode."""
Answer = tuple[Pending, Reply | None]
"""With None, the request is still in progress, and comes first in its player's next batch."""
Call = Iterator[Answer] | Coroutine[Any, Any, list[Answer]]
"""Answers that are still to be asked for: an iterator that blocks, or a coroutine for the event loop."""

logger = logging.getLogger(__name__)


class Player(Protocol):
    """Whatever gives the scheduler its replies: a model, a baseline, a person or a saved run."""

    num_concurrent: int

    @property
    def batch_size(self) -> int:
        """The most requests that the next call of `ask` gets."""

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        """The reply, if it can be had without asking a model."""

    def may_ask(self) -> bool:
        """False once the run is stopping or has reached `--max_cost`."""

    def ask(self, batch: Sequence[Pending]) -> Call:
        """One answer for each of `batch`, in any order. Up to `num_concurrent` calls are open at a time."""

    def cancel(self) -> bool:
        """Tell the model that the run is stopping. Returns whether its open calls may still take a while."""


OtherPlayers = Mapping[tuple[str, str], Player]
"""The players of other models, by the task's name and the name in `Turn.guest`."""


def play(
    episodes: Iterable[Episode],
    player_under_test: Player,
    other_players: OtherPlayers | None = None,
    on_wait: Callable[[Episode], None] = lambda _: None,
) -> Generator[Episode, None, None]:
    """Yield each episode when it has ended or failed. One that needs a reply which may not be asked for is dropped.

    An episode starts only when the next batch has room for it, so its media are made while earlier requests are out.
    `on_wait` is called whenever the replies that an episode waits for have changed.
    """
    queues = _Queues(iter(episodes), player_under_test, other_players or {}, on_wait)
    with closing(_Calls()) as calls:
        while True:
            yield from queues.fill()
            if not any(queues.pending.values()) and calls.is_idle:
                return
            ready = [player for player, pending in queues.pending.items() if pending and calls.has_room(player)]
            # The others go first. What waits for a judge would else take the room of the model's next batch.
            for player in [other for other in ready if other is not player_under_test] or ready:
                batch = queues.next_batch(player)
                if player.may_ask():
                    calls.start(player, batch)
            answers = calls.collect(wait=not ready)
            queues.put_back([pending for pending, reply in answers if reply is None])
            for (episode, exchange), reply in answers:
                if reply is None:
                    continue
                exchange.reply = reply
                if episode.is_waiting:
                    on_wait(episode)
                else:
                    queues.answered.append(episode)


class _Queues:
    """The episodes under way: the requests that wait for each player, and the episodes that can go on."""

    def __init__(
        self,
        unstarted: Iterator[Episode],
        player_under_test: Player,
        other_players: OtherPlayers,
        on_wait: Callable[[Episode], None],
    ) -> None:
        self.answered: deque[Episode] = deque()
        self.pending: dict[Player, deque[Pending]] = {
            player: deque() for player in (player_under_test, *other_players.values())
        }
        self._unstarted = unstarted
        self._player_under_test = player_under_test
        self._other_players = other_players
        self._on_wait = on_wait

    def next_batch(self, player: Player) -> list[Pending]:
        pending = self.pending[player]
        return [pending.popleft() for _ in range(min(player.batch_size, len(pending)))]

    def put_back(self, batch: Sequence[Pending]) -> None:
        for pending in reversed(batch):
            self.pending[self._player(*pending)].appendleft(pending)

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
        """Play an episode as far as it goes without asking a model. Returns whether it has ended."""
        while exchanges := episode.advance():
            for exchange in exchanges:
                player = self._player(episode, exchange)
                exchange.reply = player.recall(episode, exchange)
                if exchange.reply is None:
                    self.pending[player].append((episode, exchange))
            if episode.is_waiting:
                self._on_wait(episode)
                return False
        return True

    def _player(self, episode: Episode, exchange: Exchange) -> Player:
        return self._other_players.get((episode.task.name, exchange.turn.guest or ""), self._player_under_test)


class _Calls:
    """The open calls to players.

    A coroutine runs on the event loop, and a call that blocks runs on a thread. If its player takes one call at a time,
    that is this thread, so that Ctrl-C reaches the model.
    """

    def __init__(self) -> None:
        self._running: Counter[Player] = Counter()
        self._uses_loop = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads: list[Thread] = []
        self._waiting: SimpleQueue[tuple[Player, Iterator[Answer]] | None] = SimpleQueue()
        self._finished: SimpleQueue[tuple[Player, list[Answer] | BaseException]] = SimpleQueue()

    def has_room(self, player: Player) -> bool:
        return self._running[player] < player.num_concurrent

    @property
    def is_idle(self) -> bool:
        return self._running.total() == 0

    def start(self, player: Player, batch: Sequence[Pending]) -> None:
        call = player.ask(batch)
        if isinstance(call, Coroutine):
            self._uses_loop = True
            event_loop.call_soon(partial(self._start_task, player, call))
        elif player.num_concurrent == 1:
            with deferring_hangup():
                self._finished.put((player, list(call)))
        else:
            if len(self._threads) <= self._running.total():
                # Not a ThreadPoolExecutor: Python joins those at exit, and a second Ctrl-C must be able to leave.
                self._threads.append(Thread(target=self._work, daemon=True))
                self._threads[-1].start()
            self._waiting.put((player, call))
        self._running[player] += 1

    def collect(self, wait: bool) -> list[Answer]:
        """The answers of the calls that have ended, after waiting for one if told to. Raises what a call raised."""
        answers: list[Answer] = []
        while wait or not self._finished.empty():
            (player, result), wait = self._finished.get(), False
            self._running[player] -= 1
            if isinstance(result, BaseException):
                raise result
            answers += result
        return answers

    def close(self) -> None:
        """Wait for the open calls. They are paid for, and journal their replies as they arrive."""
        for _ in self._threads:
            self._waiting.put(None)
        is_out = self._running.total() > self._finished.qsize()
        if is_out and [player for player in +self._running if player.cancel()]:
            logger.info("Waiting for the requests that were already sent. Ctrl-C abandons them.")
        with deferring_hangup():
            for thread in filter(Thread.is_alive, self._threads):
                thread.join()
            if self._uses_loop:
                event_loop.run(self._join_tasks())

    def _start_task(self, player: Player, call: Coroutine[Any, Any, list[Answer]]) -> None:
        async def finish() -> None:
            try:
                self._finished.put((player, await call))
            except BaseException as error:  # noqa: BLE001 (raised again on the main thread)
                self._finished.put((player, error))

        self._tasks.add(task := asyncio.create_task(finish()))
        task.add_done_callback(self._tasks.remove)

    async def _join_tasks(self) -> None:
        """Only the loop keeps `_tasks`, so a Ctrl-C at any point of `start` leaves out none."""
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _work(self) -> None:
        while call := self._waiting.get():
            self._call(*call)
            del call  # Or an idle thread would keep its last episodes alive.

    def _call(self, player: Player, call: Iterator[Answer]) -> None:
        try:
            self._finished.put((player, list(call)))
        except BaseException as error:  # noqa: BLE001 (raised again on the main thread)
            self._finished.put((player, error))
