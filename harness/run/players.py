"""Who answers the scheduler: a model behind its journal, or a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from harness.api.errors import HarnessError, UsageError
from harness.api.hashing import digest
from harness.api.messages import Reply
from harness.api.model import Baseline, Model
from harness.run.calls import Pending, Player
from harness.run.episode import Episode, Exchange
from harness.run.ledger import Books
from harness.run.records import describe_messages, describe_reply, restore_reply
from harness.run.task import Task


class BaselinePlayer:
    """Never journaled: its replies cost nothing, and depend on hidden state that a journal key doesn't cover."""

    batch_size = num_concurrent = 1

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        return self._reply(episode, exchange)

    def may_ask(self) -> bool:
        return True

    def ask(self, batch: Sequence[Pending]) -> Iterator[tuple[Pending, Reply]]:
        return ((pending, self._reply(*pending)) for pending in batch)

    def cancel(self) -> bool:
        """Nothing is ever under way."""
        return False

    def _reply(self, episode: Episode, exchange: Exchange) -> Reply:
        return Reply(self._baseline.reply(episode.environment, exchange.turn, Random(exchange.request.seed)))


class ModelPlayer:
    def __init__(self, model: Model, identity: object, books: Books) -> None:
        self.batch_size, self.num_concurrent = model.batch_size, model.num_concurrent
        if not all(isinstance(number, int) and number >= 1 for number in (self.batch_size, self.num_concurrent)):
            raise UsageError(f"{type(model).__name__}: batch_size and num_concurrent must be whole numbers from 1.")
        self._model = model
        self._identity = identity
        self._books = books

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        saved = self._books.recall(*self._keys(episode, exchange))
        return None if saved is None else restore_reply(saved)

    def may_ask(self) -> bool:
        return self._books.may_ask()

    def ask(self, batch: Sequence[Pending]) -> Iterator[tuple[Pending, Reply]]:
        unanswered = set(range(len(batch)))
        for position, reply in self._model.generate([exchange.request for _, exchange in batch]):
            if position not in unanswered or not isinstance(reply, Reply):
                raise self._broken_protocol()
            unanswered.remove(position)
            self._record(self._keys(*batch[position]), *batch[position], reply)
            yield batch[position], reply
        if unanswered:
            raise self._broken_protocol()

    def cancel(self) -> bool:
        self._model.cancel()
        return True

    def _record(self, keys: tuple[str, str], episode: Episode, exchange: Exchange, reply: Reply) -> None:
        task = episode.task
        label = {"task": task.name, "doc_id": episode.doc_id, **exchange.place, "settings": task.settings_key}
        self._books.record(*keys, describe_reply(reply), label)

    def _keys(self, episode: Episode, exchange: Exchange) -> tuple[str, str]:
        request = exchange.request
        messages = describe_messages(request.messages, with_paths=False)
        of_request = request_key(exchange.place, messages, request.generation_kwargs)
        return episode_key(self._identity, episode.task, episode.doc_id, episode.seed), of_request

    def _broken_protocol(self) -> HarnessError:
        name = type(self._model).__name__
        return HarnessError(f"{name}.generate must yield (position, Reply(text)) exactly once for each request.")


def player_for(model: Model | Baseline, identity: object, books: Books) -> Player:
    return BaselinePlayer(model) if isinstance(model, Baseline) else ModelPlayer(model, identity, books)


def episode_key(identity: object, task: Task, doc_id: int, seed: int) -> str:
    return digest(identity, seed, task.name, doc_id)


def request_key(place: Mapping[str, object], messages: Sequence[object], settings: Mapping[str, object]) -> str:
    """`messages` are described without paths, and `settings` are the `generation_kwargs`."""
    return digest(place, messages, dict(settings))
