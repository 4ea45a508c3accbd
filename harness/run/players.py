"""Who answers the scheduler: a model behind its journal, or a baseline."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

from harness.api.errors import HarnessError, UsageError
from harness.api.hashing import digest
from harness.api.messages import Reply
from harness.api.model import Baseline, Model
from harness.run.episode import Episode, Exchange
from harness.run.journal import Journal
from harness.run.samples import describe_messages
from harness.run.scheduler import Pending
from harness.run.task import Task


class BaselinePlayer:
    """Never journaled: its replies cost nothing, and depend on hidden state that a journal key doesn't cover."""

    batch_size = 1

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline

    def recall(self, episode: Episode, exchange: Exchange) -> Reply:
        return Reply(self._baseline.reply(episode.environment, exchange.turn, Random(exchange.request.seed)))

    def ask(self, batch: Sequence[Pending]) -> Iterator[tuple[int, Reply]]:
        return enumerate(self.recall(*pending) for pending in batch)


class ModelPlayer:
    def __init__(self, model: Model, identity: object, journal: Journal, show: Callable[[str], object]) -> None:
        """`show` is told how many requests were asked, and how many resumed from the journal."""
        if not (isinstance(model.batch_size, int) and model.batch_size >= 1):
            raise UsageError(f"{type(model).__name__}.batch_size must be a whole number of at least 1.")
        self.batch_size = model.batch_size
        self._model = model
        self._identity = digest(identity)
        self._journal = journal
        self._show = show
        self._tally: Counter[str] = Counter()

    def forget(self, episodes: Iterable[tuple[Task, int]], seed: int) -> None:
        """Start these episodes anew, in this run and in any that resumes it."""
        self._journal.forget(self._episode_key(task, doc_id, seed) for task, doc_id in episodes)

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        reply = self._journal.find(*self._keys(episode, exchange))
        if reply is not None:
            self._count("resumed")
        return reply

    def ask(self, batch: Sequence[Pending]) -> Iterator[tuple[int, Reply]]:
        unanswered = set(range(len(batch)))
        for position, reply in self._model.generate([exchange.request for _, exchange in batch]):
            if position not in unanswered or not isinstance(reply, Reply) or not isinstance(reply.text, str):
                raise self._broken_protocol()
            unanswered.remove(position)
            episode, exchange = batch[position]
            if reply.error is None:
                label = {"task": episode.task.name, "doc_id": episode.doc_id, **exchange.place}
                self._journal.append(*self._keys(episode, exchange), reply, label)
            self._count("asked")
            yield position, reply
        if unanswered:
            raise self._broken_protocol()

    def _count(self, kind: str) -> None:
        self._tally[kind] += 1
        self._show(", ".join(f"{number} {name}" for name, number in self._tally.items()))

    def _keys(self, episode: Episode, exchange: Exchange) -> tuple[str, str]:
        request = exchange.request
        messages = describe_messages(request.messages, with_paths=False)
        request_key = digest(exchange.place, messages, dict(request.generation_kwargs))
        return self._episode_key(episode.task, episode.doc_id, episode.seed), request_key

    def _episode_key(self, task: Task, doc_id: int, seed: int) -> str:
        """The settings keep `--fresh` from discarding the replies of runs that differ in them."""
        settings = [task.prompt, dict(task.generation_kwargs), vars(task.sampling)]
        return digest(self._identity, seed, task.name, doc_id, settings)

    def _broken_protocol(self) -> HarnessError:
        name = type(self._model).__name__
        return HarnessError(f"{name}.generate must yield (position, Reply(text)) exactly once for each request.")
