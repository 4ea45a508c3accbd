"""Several processes as one run, over the `torch.distributed` store that their launcher provides.

The ranks take their episodes from one queue in that store. Rank 0 keeps the `RunStore` and writes the files, and the
others call it through the store, so machines need no shared disk. There are no collectives, which hang on a dead rank.
"""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from harness.api.records import ReplyRecord
from harness.run.channel import Channel, RankLostError
from harness.run.journal import Journal, RequestLabel
from harness.run.store import RunStore, is_worth_keeping
from harness.utils.errors import HarnessError, UsageError, require

if TYPE_CHECKING:
    from torch._C._distributed_c10d import Store as TorchStore

JOIN_SECONDS = 600

_RANK_VARIABLES = (("RANK", "WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
_REMOTE_CALLS = (
    *("episode_ids", "knows", "find", "recall", "may_ask", "record", "finish"),
    *("find_identical", "claim", "release"),
)
_GOODBYE = "goodbye"
_JOINS = count()

Work = list[tuple[str, int]]
"""An item of the queue: the task's name and the document's id of each episode that one rank is to play."""

logger = logging.getLogger(__name__)


@dataclass
class Ranks:
    """This process's rank in a run. Rank 0 has a channel to each of the others."""

    rank: int = 0
    size: int = 1
    runs_begun: int = 0
    """The runs of a study share the channels. They stay in step as long as every rank begins each run."""
    _store: "TorchStore" = field(init=False, repr=False, compare=False)
    _channels: dict[int, Channel] = field(default_factory=dict)
    _servers: list[Thread] = field(default_factory=list)

    @classmethod
    def join(cls) -> "Ranks":
        """Wait for the other processes, if a launcher started several."""
        for rank_variable, size_variable in _RANK_VARIABLES:
            if rank_variable in os.environ and int(os.environ.get(size_variable, "1")) > 1:
                ranks = cls(int(os.environ[rank_variable]), int(os.environ[size_variable]))
                require("hf", "torch")
                try:
                    ranks._connect()
                except (OSError, RuntimeError, ValueError) as error:
                    raise UsageError(
                        f"Rank {ranks.rank} of {ranks.size} can't reach the others: {error}\nCheck that all were "
                        f"started and may connect to the main machine. To run alone, unset {size_variable}."
                    ) from error
                return ranks
        return cls()

    def agree(self, fingerprint: str) -> None:
        """Make sure that every rank is ready for the same run."""
        try:
            self._send(fingerprint)
            others = self._receive()
        except RankLostError as error:
            raise UsageError("Another process stopped before the run began. See its output.") from error
        if set(others) - {fingerprint}:
            raise UsageError("The processes differ in command, task files, model or version. Give them all the same.")

    def any(self, is_true: bool) -> bool:
        """Between runs: wait for every rank, and tell whether any of them gave True."""
        try:
            if self.rank > 0:
                self._send(is_true)
                return any(self._receive())
            self._send(is_true := any([is_true, *self._receive()]))
        except RankLostError as error:
            raise UsageError("Another process has stopped. See its output, and run the command again.") from error
        return is_true

    def serve(self, store: RunStore, work: Iterable[Work]) -> None:
        """On rank 0: fill the queue, and then answer the others' calls until each is done or dead."""
        self.runs_begun += 1
        try:
            # The answers go over this same connection, so no rank finds the queue before it is full.
            for item in work:
                self._store.queue_push(self._queue, json.dumps(item))
        finally:
            self._servers = [
                Thread(target=_serve, args=(channel, store), daemon=True) for channel in self._channels.values()
            ]
            for server in self._servers:
                server.start()

    def take(self) -> Iterator[Work]:
        """Take the queue's items one at a time. No other rank gets those."""
        from torch.distributed import DistError, QueueEmptyError

        try:
            while True:
                yield json.loads(self._store.queue_pop(self._queue, block=False))
        except QueueEmptyError:
            return
        except DistError as error:
            raise RankLostError(f"Rank {self.rank} lost the launcher. Run the command again to resume.") from error

    def wait(self) -> None:
        """On rank 0: wait until every other rank is done or dead."""
        for server in self._servers:
            server.join()

    def remote_store(self, journal_folder: Path | None) -> "RemoteStore":
        """On the other ranks: a proxy of rank 0's store."""
        self.runs_begun += 1
        return RemoteStore(self._channels[0], journal_folder)

    def leave(self) -> None:
        """Tell rank 0 that the silence which follows is no crash."""
        self._send([0, _GOODBYE, []])

    def close(self) -> None:
        """Close the channels."""
        for channel in self._channels.values():
            channel.close()

    @property
    def _queue(self) -> str:
        return f"work/{self.runs_begun}"

    def _send(self, message: object) -> None:
        for channel in self._channels.values():
            channel.send(message)

    def _receive(self) -> list[Any]:
        return [channel.receive() for channel in self._channels.values()]

    def _connect(self) -> None:
        from torch.distributed import PrefixStore, rendezvous  # type: ignore[attr-defined]

        store, _, _ = next(rendezvous("env://", self.rank, self.size, timeout=timedelta(seconds=JOIN_SECONDS)))
        # Unique to this call, since the launcher's store outlives restarts, and a script may evaluate twice.
        self._store = PrefixStore(f"harness/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{next(_JOINS)}", store)
        self._store.set(f"joined/{self.rank}", "")
        self._store.wait([f"joined/{rank}" for rank in range(self.size)])
        peers = range(1, self.size) if self.rank == 0 else [0]
        self._channels = {peer: Channel(self._store, self.rank, peer) for peer in peers}


class RemoteStore:
    """The `Store` of a rank other than 0. If rank 0 is lost, the replies that still arrive are journaled here."""

    def __init__(self, channel: Channel, journal_folder: Path | None) -> None:
        self._channel = channel
        self._journal_folder = journal_folder
        self._call_ids = count()
        self._calling, self._saving = Lock(), Lock()

    def __getattr__(self, name: str) -> Any:
        if name not in _REMOTE_CALLS:
            raise AttributeError(name)
        return partial(self._call, name)

    def release(self, request_hashes: list[str]) -> None:
        with suppress(RankLostError):
            self._call("release", request_hashes)

    def record(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        """Losing rank 0 raises nothing here, so that the rest of a batch is saved too. The next other call raises."""
        try:
            self._call("record", episode_key, request_key, reply, label)
        # A launcher that sees rank 0 die interrupts the others, perhaps while they wait for its answer.
        except (RankLostError, KeyboardInterrupt) as error:
            if self._journal_folder and is_worth_keeping(reply):
                with self._saving:
                    self._own_journal.append(episode_key, request_key, reply, label)
            if isinstance(error, KeyboardInterrupt):
                raise

    @cached_property
    def _own_journal(self) -> Journal:
        logger.warning(
            "Rank 0 hasn't confirmed this rank's last replies, so they go to a new file in %s. If rank 0 has another "
            "disk, copy that file to its journal folder, under the next free number.",
            self._journal_folder,
        )
        return Journal(self._journal_folder)

    def _call(self, name: str, *arguments: object) -> Any:
        with self._calling:
            self._channel.send([call_id := next(self._call_ids), name, arguments])
            while (answer := self._channel.receive())["id"] != call_id:
                pass  # It answers a call that Ctrl-C interrupted.
        if "error" in answer:
            raise UsageError(answer["error"])
        return answer["result"]


def _serve(channel: Channel, store: RunStore) -> None:
    calls = {name: getattr(store, name) for name in _REMOTE_CALLS}
    claims: set[str] = set()
    try:
        while (call := channel.receive())[1] != _GOODBYE:
            call_id, name, arguments = call
            try:
                result = calls[name](*arguments)
            except HarnessError as error:
                channel.send({"id": call_id, "error": str(error)})
                continue
            if name == "claim" and result:
                claims.add(arguments[0])
            elif name == "release":
                claims.difference_update(arguments[0])
            channel.send({"id": call_id, "result": result})
    except RankLostError:
        logger.error("Rank %d stopped early. Its replies are kept.", channel.peer)
    except BaseException:
        channel.close()  # Or that rank would wait for its answer forever.
        raise
    finally:
        store.release(list(claims))  # Or the other ranks would wait for them forever.
