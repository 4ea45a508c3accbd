"""The players that answer the scheduler: a model with its journal, a baseline, or a person."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from random import Random
from typing import Any, Protocol, TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

from harness.api.compat import optional_method
from harness.api.messages import Reply, Request, may_be_cut_in_thinking, with_thinking_tags
from harness.api.model import Baseline, Model, Person
from harness.api.records import JsonObject, ReplyRecord, Results
from harness.config.run import RunConfig
from harness.models.api.base import ApiModel
from harness.models.continuous import Batcher, ContinuousModel
from harness.results.samples import describe_reply, describe_without_paths, restore_reply
from harness.run.journal import RequestLabel
from harness.run.other_models import OtherModels
from harness.run.reuse import RequestContent, request_hash, was_greedy
from harness.run.scheduler import Answer, Call, Pending, Player
from harness.run.store import RunStore, Store
from harness.task.episode import Episode, Exchange
from harness.task.judge import lacks_verdict
from harness.task.task import Task
from harness.utils.errors import HarnessError, UsageError
from harness.utils.event_loop import on_io_thread
from harness.utils.hashing import digest
from harness.utils.redaction import Secrets

_CLAIM_POLL_SECONDS = 0.02
_MOST_IDENTICAL_WAITING = 256

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class BaselinePlayer:
    """The player of a baseline.

    Its replies aren't journaled. They cost nothing, and depend on hidden state that a journal key doesn't cover.
    """

    batch_size = num_concurrent = 1

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        return self._reply(episode, exchange)

    def may_ask(self) -> bool:
        return True

    def ask(self, batch: Sequence[Pending]) -> Iterator[Answer]:
        return ((pending, self._reply(*pending)) for pending in batch)

    def cancel(self) -> bool:
        return False

    def _reply(self, episode: Episode, exchange: Exchange) -> Reply:
        return Reply(self._baseline.reply(episode.environment, exchange.turn, Random(exchange.request.seed)))


class ModelPlayer:
    """The player of a model. It recalls journaled replies, and journals each new one before the episode sees it.

    Of identical deterministic requests, only one is sent. The others get a copy of its reply.
    """

    def __init__(self, model: Model, identity: object, store: Store, secrets: Secrets | None = None) -> None:
        self.batch_size, self.num_concurrent = model.batch_size, model.num_concurrent
        if not all(isinstance(number, int) and number >= 1 for number in (self.batch_size, self.num_concurrent)):
            raise UsageError(f"{type(model).__name__}: batch_size and num_concurrent must be whole numbers from 1.")
        self._model = model
        self._identity = identity
        self._store = store
        self._secrets = secrets or Secrets({"model_identity": identity})
        self._is_cancelled = False
        self._is_deterministic = optional_method(Model.is_deterministic, model, {})

    def recall(self, episode: Episode, exchange: Exchange) -> Reply | None:
        if not episode.task.config.resume:
            return None
        if reply := _usable(self._store.recall(*self._keys(episode, exchange)), episode, exchange):
            return with_hash(reply, self.request_hash(episode, exchange))
        return self._reuse(episode, exchange)

    def has_reply(self, episode: Episode, exchange: Exchange) -> bool:
        """Whether `recall` would give a reply. This counts and writes nothing."""
        if not episode.task.config.resume:
            return False
        if _usable(self._store.find(*self._keys(episode, exchange)), episode, exchange):
            return True
        content = self._content(episode, exchange)
        return content is not None and self._identical(content, episode, exchange) is not None

    def request_hash(self, episode: Episode, exchange: Exchange) -> str | None:
        """What identical requests have in common, or None if this one isn't deterministic."""
        content = self._content(episode, exchange)
        return request_hash(content) if content else None

    def may_ask(self) -> bool:
        return self._store.may_ask()

    def ask(self, batch: Sequence[Pending]) -> Call:
        return self._ask_blocking(batch)

    def _ask_blocking(self, batch: Sequence[Pending]) -> Iterator[Answer]:
        waiting, may_send = list(batch), True
        while waiting:
            claimed: dict[str, Pending] = {}
            try:
                unsent, waiting = self._claim(waiting, claimed)
                for pending in claimed.values():
                    # The reply may have come since `recall` looked for it.
                    if reply := self._reuse(*pending):
                        yield pending, reply
                    else:
                        unsent.append(pending)
                if unsent and may_send:
                    yield from self._send(unsent)
            finally:
                if claimed:
                    self._store.release(list(claimed))
            if waiting and not claimed:
                time.sleep(_CLAIM_POLL_SECONDS)
            may_send = bool(waiting) and not self._is_cancelled and self.may_ask()

    def cancel(self) -> bool:
        self._is_cancelled = True
        self._model.cancel()
        return True

    def _claim(self, batch: Sequence[Pending], claimed: dict[str, Pending]) -> tuple[list[Pending], list[Pending]]:
        """Add to `claimed` what can be. Returns the sampled requests, and those that wait for an identical one."""
        sampled, waiting = [], []
        for pending in batch:
            if (hashed := self.request_hash(*pending)) is None:
                sampled.append(pending)
            elif hashed not in claimed and self._store.claim(hashed):
                claimed[hashed] = pending
            else:
                waiting.append(pending)
        return sampled, waiting

    def _send(self, batch: Sequence[Pending]) -> Iterator[Answer]:
        unanswered = set(range(len(batch)))
        for position, reply in self._model.generate([exchange.request for _, exchange in batch]):
            if position not in unanswered or not isinstance(reply, Reply):
                raise self._broken_protocol()
            unanswered.remove(position)
            yield batch[position], self._keep(*batch[position], reply)
        if unanswered:
            raise self._broken_protocol()

    def _keep(self, episode: Episode, exchange: Exchange, reply: Reply) -> Reply:
        """Journal a new reply, and return it as it was saved."""
        reply = with_hash(with_thinking_tags(reply, exchange.request), self.request_hash(episode, exchange))
        if reply.error is not None:
            reply = replace(reply, error=self._secrets.hide_in_error(reply.error))
        self._record(self._keys(episode, exchange), episode, exchange, reply)
        return reply

    def _content(self, episode: Episode, exchange: Exchange) -> RequestContent | None:
        request = exchange.request
        if not (episode.task.config.resume and self._is_deterministic(request.generation_kwargs)):
            return None
        return {
            "identity": self._identity,
            "messages": describe_without_paths(request.messages),
            "settings": _sent_settings(request),
            "repeat": exchange.turn.repeat,
        }

    def _reuse(self, episode: Episode, exchange: Exchange) -> Reply | None:
        """A copy of the reply to an identical request. It is journaled too, so that a resumed run finds the same."""
        if (content := self._content(episode, exchange)) is None:
            return None
        if (reply := self._identical(content, episode, exchange)) is None:
            return None
        reply = replace(reply, details={**reply.details, "request_hash": request_hash(content), "reused": True})
        self._record(self._keys(episode, exchange), episode, exchange, reply)
        return reply

    def _identical(self, content: RequestContent, episode: Episode, exchange: Exchange) -> Reply | None:
        key = episode_key(self._identity, episode.task, episode.episode_id, episode.seed)
        return _usable(self._store.find_identical(content, key, request_label(episode, exchange)), episode, exchange)

    def _record(self, keys: tuple[str, str], episode: Episode, exchange: Exchange, reply: Reply) -> None:
        self._store.record(*keys, describe_reply(reply), request_label(episode, exchange))

    def _keys(self, episode: Episode, exchange: Exchange) -> tuple[str, str]:
        return episode_key(self._identity, episode.task, episode.episode_id, episode.seed), exchange_key(exchange)

    def _broken_protocol(self) -> HarnessError:
        name = type(self._model).__name__
        return HarnessError(f"{name}.generate must yield (position, Reply(text)) exactly once for each request.")


class ApiPlayer(ModelPlayer):
    """The player of an API model, whose requests wait on the event loop. Threads write its replies."""

    _model: ApiModel[Any]

    def __init__(self, model: ApiModel[Any], identity: object, store: Store, secrets: Secrets | None = None) -> None:
        super().__init__(model, identity, store, secrets)
        self._identical_requests: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        """They queue here, by their hash, so that at most one of them polls the store."""

    async def ask(self, batch: Sequence[Pending]) -> list[Answer]:
        return [(pending, reply) for pending in batch if (reply := await self._answer(*pending))]

    async def _answer(self, episode: Episode, exchange: Exchange) -> Reply | None:
        """None if the run stopped, or reached `--max_cost`, while this request waited for an identical one."""
        if (content := self._content(episode, exchange)) is None:
            return await on_io_thread(self._keep, episode, exchange, await self._model.answer(exchange.request))
        hashed = request_hash(content)
        has_waited = hashed in self._identical_requests
        async with self._identical_requests.setdefault(hashed, asyncio.Lock()):
            while not await self._without_writing(self._store.claim, hashed):
                has_waited = True
                await asyncio.sleep(_CLAIM_POLL_SECONDS)
            try:
                # The reply may have come since `recall` looked for it.
                is_saved = await self._without_writing(self._identical, content, episode, exchange)
                if is_saved and (reply := await on_io_thread(self._reuse, episode, exchange)):
                    return reply
                if has_waited and (self._is_cancelled or not await self._without_writing(self.may_ask)):
                    return None
                return await on_io_thread(self._keep, episode, exchange, await self._model.answer(exchange.request))
            finally:
                await self._without_writing(self._store.release, [hashed])

    async def _without_writing(self, call: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        """Such a call waits only if the store is another rank's. Otherwise it costs less than a thread's turn."""
        return call(*arguments) if isinstance(self._store, RunStore) else await on_io_thread(call, *arguments)


class ContinuousPlayer(ModelPlayer):
    """The player of a model that batches continuously. A call ends when another request could start.

    It claims nothing in the store: two ranks may then answer identical requests at the same time, which costs no money.
    """

    _model: ContinuousModel

    def __init__(self, model: ContinuousModel, identity: object, store: Store, secrets: Secrets | None = None) -> None:
        super().__init__(model, identity, store, secrets)
        self._batcher: Batcher | None = None
        self._given: dict[str | int, Pending] = {}
        """What the batcher has, by the hash of each deterministic request and the `id` of any other."""
        self._identical_count = 0

    def ask(self, batch: Sequence[Pending]) -> Iterator[Answer]:
        known, identical = {id(exchange) for _, exchange in self._given.values()}, []
        for pending in batch:
            if id(pending[1]) in known:
                continue
            if (key := self.request_hash(*pending) or id(pending[1])) in self._given:
                identical.append(pending)
            elif reply := self._reuse(*pending):  # It may have come since `recall` looked for it.
                yield pending, reply
            else:
                self._given[key] = pending
        # Identical requests only wait, so others are fetched in their place before the model goes on.
        if self._given and not self._identical_count < len(identical) <= _MOST_IDENTICAL_WAITING:
            self._batcher = self._batcher or self._model.new_batcher()
            keys = list(self._given)
            for position, reply in self._batcher.advance([exchange.request for _, exchange in self._given.values()]):
                pending = self._given.pop(keys[position])
                yield pending, self._keep(*pending, reply)
        self._identical_count = len(identical)
        if self._batcher:
            self.batch_size = max(self._batcher.wanted, len(self._given)) + len(identical)
        yield from ((pending, None) for pending in (*self._given.values(), *identical))


class HumanRun(Protocol):
    """A run with people in it. It chooses the order of the episodes, and plays them one at a time."""

    def player_for(self, model: Model | Baseline, identity: object) -> Player:
        """The player of a person, a model or a baseline."""

    def play(self, play_one: Callable[[tuple[Task, int]], Sequence[Episode]], save: Callable[[Episode], None]) -> None:
        """Call `play_one` for each task and document, and `save` for each episode that it returns."""

    def show_waiting(self, episode: Episode) -> None:
        """Tell the people in an episode whose reply it waits for."""

    def show_results(self, results: Results) -> None:
        """Show the scores, if every episode was played."""


class RestartRequestedError(UsageError):
    """A player has asked for other settings, with which `harness run` starts again."""

    def __init__(self, message: str, settings: RunConfig) -> None:
        super().__init__(message)
        self.settings = settings


class InteractivePerson(Person):
    """A person with a way to be asked. The model `human`, in `harness.web.play`, asks through the browser."""

    @abstractmethod
    def open_run(
        self,
        model: Model | Baseline,
        other_models: OtherModels,
        episodes: Sequence[tuple[Task, int]],
        settings: RunConfig,
        store: RunStore,
    ) -> AbstractContextManager[HumanRun]:
        """Open the run for all its people. `model` is the one under test, which need not be a person."""


def player_for(model: Model | Baseline, identity: object, store: Store, secrets: Secrets | None = None) -> Player:
    """The player that suits a model or a baseline."""
    if isinstance(model, Baseline):
        return BaselinePlayer(model)
    # A subclass with a `generate` of its own must still be asked through it.
    if isinstance(model, ApiModel) and type(model).generate is ApiModel.generate:
        return ApiPlayer(model, identity, store, secrets)
    if isinstance(model, ContinuousModel) and model.generate == ContinuousModel.generate.__get__(model):
        return ContinuousPlayer(model, identity, store, secrets)
    return ModelPlayer(model, identity, store, secrets)


def episode_key(identity: object, task: Task, episode_id: int, seed: int) -> str:
    """The journal's key of one model's part in an episode."""
    return digest(identity, seed, task.name, episode_id)


def exchange_key(exchange: Exchange) -> str:
    """The journal's key of a request within its episode."""
    return digest(exchange.place, describe_without_paths(exchange.request.messages), _sent_settings(exchange.request))


def request_label(episode: Episode, exchange: Exchange) -> RequestLabel:
    """What the journal says of a request, beside its keys and its reply."""
    return {
        "task": episode.task.name,
        **episode.ids,
        **exchange.place,
        "doc_hash": episode.doc_hash,
        "settings": episode.task.settings_key,
    }


def _sent_settings(request: Request) -> JsonObject:
    """All that a request holds beside its messages. Thinking tags say how to read a reply, and aren't sent."""
    if request.continuations:
        return {"continuations": list(request.continuations.texts), "delimiter": request.continuations.delimiter}
    return {key: value for key, value in request.generation_kwargs.items() if key != "thinking_tags"}


def _usable(saved: ReplyRecord | None, episode: Episode, exchange: Exchange) -> Reply | None:
    if saved is None or may_be_cut_in_thinking(reply := restore_reply(saved), exchange.request):
        return None
    reply = replace(reply, thinking_tags=exchange.request.generation_kwargs.get("thinking_tags", []))
    return None if lacks_verdict(episode.environment, exchange.turn, reply) else reply


def with_hash(reply: Reply, hashed: str | None) -> Reply:
    """The reply with its request's hash, if it may answer identical requests."""
    is_answer = reply.error is None or reply.refused
    if hashed is None or not is_answer or not was_greedy(reply.details):
        return reply
    return replace(reply, details={**reply.details, "request_hash": hashed})
