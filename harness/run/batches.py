"""`--batch_api`: getting the replies of single-turn tasks from a provider's batch API, before the episodes are played.

The replies go into the journal under their usual keys, and the episodes then find them there.
"""

import logging
import math
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from harness.api.messages import Reply, Request
from harness.api.model import Baseline, Model
from harness.config.run import RunConfig
from harness.models.api import batches as api
from harness.models.api.base import ApiModel
from harness.models.api.batches import BatchLine, BatchModel, BatchTooLargeError, EndedBatch, UnreachableError
from harness.results.samples import describe_reply
from harness.run.batch_records import FORMAT_VERSION, BatchedRequest, BatchRecord, BatchRecords
from harness.run.cache_marks import batch_marks
from harness.run.journal import Journal, JournalPlace
from harness.run.order import TaskDoc, by_video
from harness.run.players import ModelPlayer, episode_key, exchange_key, request_label, with_hash
from harness.run.store import RunStore
from harness.task.episode import Episode
from harness.task.task import Task
from harness.utils.errors import Notices, UsageError
from harness.utils.hashing import digest

FIRST_POLL_SECONDS = 1.0
MAX_POLL_SECONDS = 60.0
SETTLE_SECONDS = 60.0
"""How long a submission must be missing from the provider's list before it counts as never received."""

_SETTLED_AGE_SECONDS = 3600
_MAX_LOST_SUBMISSIONS = 3
_REPLIES_TO_JUDGE_COST = 10

logger = logging.getLogger(__name__)


def is_batched(task: Task) -> bool:
    """Whether `--batch_api` applies to a task. Batches go through the journal, so it must be one that resumes."""
    return task.is_single_turn and task.config.resume


def pending_requests(journal_folder: Path | None, identity: object) -> list[BatchedRequest]:
    """The requests of a model's batches that haven't been collected."""
    records = BatchRecords(journal_folder).read(digest(identity)) if journal_folder else ()
    return [request for record in records for request in record["requests"]]


def warn_of_uncollected(batches: Collection[str]) -> None:
    """Name the batches that a command leaves behind, if there are any."""
    if batches:
        logger.warning(
            "These batches are still at the provider, and will be billed unless you cancel them there: %s. Run the "
            "command again to collect the replies.",
            ", ".join(batches),
        )


def check_batch_api(settings: RunConfig, model: Model | Baseline, tasks: Sequence[Task], *, warns: bool) -> None:
    """Raise `UsageError` if `--batch_api` can't be honoured, and say which requests it doesn't apply to."""
    if not settings.batch_api:
        return
    if not isinstance(model, ApiModel):
        if warns:
            logger.warning("--batch_api is ignored for %s, which is not an API model.", settings.model_name)
        return
    if not (isinstance(model, BatchModel) and model.has_batch_api):
        raise UsageError(
            f"--batch_api works with OpenAI's, Anthropic's and Google's own APIs, and {settings.model_name} is served "
            "elsewhere. Remove it, to pay the usual price."
        )
    if settings.output_path is None:
        raise UsageError("batch_api needs an output_path, or a run that stops would lose its batches.")
    if warns and (direct := [task.name for task in tasks if not is_batched(task)]):
        logger.warning("These tasks can't be batched, and are asked directly at the usual price: %s", ", ".join(direct))


@dataclass
class _Missing:
    """A request of this run that has no reply."""

    request: Request
    place: JournalPlace


@dataclass
class _OpenBatch:
    record: BatchRecord
    is_inherited: bool
    """Whether an earlier command submitted it."""
    ahead: int = 0
    """How many batches were open when it was submitted."""
    first_missed: float | None = None
    """When it was first looked for in vain."""


class BatchRun:
    """Submits one run's missing requests, and collects them along with those that earlier runs left pending."""

    def __init__(
        self, model: BatchModel[Any], identity: object, settings: RunConfig, journal: Journal, store: RunStore
    ) -> None:
        assert journal.folder is not None
        self._model, self._identity, self._settings = model, identity, settings
        self._journal, self._store = journal, store
        self._records = BatchRecords(journal.folder)
        self._missing: dict[tuple[str, str], _Missing] = {}
        self._open: list[_OpenBatch] = []
        self._by_hash: dict[str, Reply] = {}
        """What each deterministic request got, which also settles the identical ones."""
        self._costs: dict[str, list[float]] = defaultdict(list)
        self._max_requests = api.MAX_BATCH_REQUESTS
        self._max_open = math.inf
        self._lost = 0
        self._is_ahead = False
        self._notices = Notices()

    def run(self, docs: Sequence[TaskDoc], new_episode: Callable[[Task, int], Episode]) -> None:
        """Return once no batch holds a request of `docs`, and with `--batch_api` once none is left to submit."""
        earlier = list(self._records.read(digest(self._identity)))
        if not (earlier or self._settings.batch_api):
            return
        episode_keys = self._find_missing(docs, new_episode)
        self._inherit(earlier, episode_keys)
        try:
            while True:
                if self._settings.batch_api:
                    self._submit_missing()
                if not self._open:
                    return
                self._wait_for_one()
        finally:
            warn_of_uncollected([_name(batch.record) for batch in self._open])

    def submit_ahead(self, docs: Sequence[TaskDoc], new_episode: Callable[[Task, int], Episode]) -> None:
        """Submit what `run` would, and wait for nothing. Raises `BatchTooLargeError` once the queue is full."""
        self._is_ahead = True
        self._find_missing(docs, new_episode)
        self._open = [_OpenBatch(record, is_inherited=True) for record in self._records.read(digest(self._identity))]
        try:
            self._submit_missing()
        finally:
            own = (batch.record for batch in self._open if not batch.is_inherited)
            self._journal.recent.batches.update({record["name"]: _name(record) for record in own})

    def _find_missing(self, docs: Sequence[TaskDoc], new_episode: Callable[[Task, int], Episode]) -> set[str]:
        """Note the requests that have no reply, and give the keys of all the episodes that can be batched."""
        docs = [task_doc for task_doc in docs if is_batched(task_doc[0])]
        player, keys = ModelPlayer(self._model, self._identity, self._store), set()
        for task_doc in tqdm(by_video(docs), desc="Preparing requests", total=len(docs), unit="episode", delay=2):
            episode = new_episode(*task_doc)
            keys.add(key := episode_key(self._identity, episode.task, episode.episode_id, episode.seed))
            for exchange in episode.advance():
                if exchange.turn.guest is None and not player.has_reply(episode, exchange):
                    place: JournalPlace = {
                        "episode": key,
                        "request": exchange_key(exchange),
                        "request_hash": player.request_hash(episode, exchange),
                        "label": request_label(episode, exchange),
                    }
                    self._missing[_keys(place)] = _Missing(exchange.request, place)
        if self._model.takes_cache_marks:
            requests = list(self._missing.values())
            for missing, marks in zip(requests, batch_marks([missing.request for missing in requests]), strict=True):
                missing.request = replace(missing.request, cache_marks=marks)
        return keys

    def _inherit(self, earlier: Iterable[BatchRecord], episode_keys: Collection[str]) -> None:
        """Take over the batches that hold a missing request. Collect others of these episodes only if they are done."""
        needed = {name for missing in self._missing.values() for name in _names(missing.place)}
        for record in earlier:
            batch = _OpenBatch(record, is_inherited=True)
            is_needed = any(name in needed for request in record["requests"] for name in _names(request))
            if record["name"] in self._journal.recent.batches:
                if is_needed:
                    del self._journal.recent.batches[record["name"]]
                    self._open.append(_OpenBatch(record, is_inherited=False, ahead=1))  # Other runs' may be ahead.
            elif is_needed:
                kept = ". --fresh keeps it, since its replies are new" if self._settings.fresh else ""
                logger.info("Collecting %s, with %d requests of an earlier run%s.", _name(record), record["size"], kept)
                self._open.append(batch)
            elif not any(request["episode"] in episode_keys for request in record["requests"]):
                tasks = ", ".join(dict.fromkeys(request["label"]["task"] for request in record["requests"]))
                logger.info("Another run's batch of %s is not collected yet: %s.", tasks, self._records.path(record))
            elif record["id"]:
                try:
                    self._poll(batch)
                except UsageError as error:
                    logger.warning("%s", error)

    def _submit_missing(self) -> None:
        """Submit batches until nothing is left, the provider's queue is full, or `--max_cost` is set aside."""
        # After a submission that got no clear answer, nothing more is sent until it is found.
        while len(self._open) < self._max_open and all(
            batch.record["id"] or batch.is_inherited for batch in self._open
        ):
            name = f"harness-{secrets.token_hex(8)}"
            requests, lines, cost = self._fill(name)
            if not lines:
                return
            if self._lost >= _MAX_LOST_SUBMISSIONS:
                raise UsageError(f"{self._lost} batches never reached the provider. Try later, or remove --batch_api.")
            self._submit(name, requests, lines, cost)

    def _fill(self, name: str) -> tuple[list[BatchedRequest], list[bytes], float]:
        """The requests of the next batch, their lines, and the dollars to set aside for them."""
        budget = self._store.budget_left() - sum(batch.record["reserved_cost"] for batch in self._open)
        requests: list[BatchedRequest] = []
        lines: list[bytes] = []
        size, cost = 0, 0.0
        for missing in self._unsent():
            if cost >= budget:
                self._notices.warn_once(
                    "budget",
                    "--max_cost can't cover every request at its highest cost, so they go in several rounds of "
                    "batches. Each round can take a day.",
                )
                break
            line = self._model.batch_line(missing.request, f"{name}-{len(lines)}")
            if not isinstance(line, BatchLine):
                self._deliver(missing.place, line)
                continue
            if (size := size + len(line.content)) > api.MAX_BATCH_BYTES:
                break
            requests.append({**missing.place, "sent": line.sent})
            lines.append(line.content)
            cost += self._highest_cost(missing) if self._model.has_price else 0
            if len(lines) == self._max_requests:
                break
        return requests, lines, cost

    def _unsent(self) -> Iterator[_Missing]:
        """The missing requests that are in no batch. Of identical deterministic ones, it gives only the first."""
        taken = {name for batch in self._open for request in batch.record["requests"] for name in _names(request)}
        for missing in list(self._missing.values()):
            place = missing.place
            if not self._model.is_deterministic(missing.request.generation_kwargs):  # Temperature 0 was turned down.
                place["request_hash"] = None
            if identical := self._by_hash.get(place["request_hash"] or ""):
                del self._missing[_keys(place)]
                if identical.error is not None:  # A reply is found by its hash, but a failure isn't.
                    self._store.hold(*_keys(place), describe_reply(replace(identical, usage=None)))
            elif taken.isdisjoint(_names(place)):
                taken.update(_names(place))
                yield missing

    def _highest_cost(self, missing: _Missing) -> float:
        """A reply that runs to the token cap or, once the task has enough replies, the dearest of those."""
        costs = self._costs[missing.place["label"]["task"]]
        return costs[0] if len(costs) >= _REPLIES_TO_JUDGE_COST else self._model.highest_batch_cost(missing.request)

    def _submit(self, name: str, requests: list[BatchedRequest], lines: Sequence[bytes], cost: float) -> None:
        try:
            handle = self._model.stage_batch(lines)
        except (UsageError, UnreachableError) as error:
            hint = "If this server has no batch API, remove --batch_api."
            raise UsageError(f"Couldn't prepare a batch. {error}\n{hint}") from None
        record: BatchRecord = {
            "format_version": FORMAT_VERSION,
            "name": name,
            "id": None,
            "handle": handle,
            "size": len(lines),
            "time": time.time(),
            "model": digest(self._identity),
            "reserved_cost": cost,
            "requests": requests,
        }
        self._records.save(record)
        self._open.append(batch := _OpenBatch(record, is_inherited=False, ahead=len(self._open)))
        try:
            record["id"] = self._model.create_batch(record, lines)
        except UnreachableError as error:
            logger.warning(
                "It is unclear whether a batch arrived, so harness will look for it before sending it again. %s", error
            )
        except BatchTooLargeError as error:
            self._close(batch)
            if self._is_ahead:
                raise
            self._make_room(batch, str(error))
        except UsageError as error:
            self._close(batch)
            raise UsageError(f"The provider rejected the batch. {error}") from None
        else:
            self._records.save(record)
            logger.info("Submitted %s, with %d requests. It can take a day.", _name(record), len(lines))

    def _make_room(self, batch: _OpenBatch, reason: str) -> None:
        """After a batch was turned down for its size: keep fewer open or, if it was the only one, send smaller ones."""
        self._max_open = min(self._max_open, max(batch.ahead, 1))
        if batch.ahead == 0:
            self._max_requests = batch.record["size"] // 2
        if self._max_requests == 0:
            raise UsageError(f"The provider is not accepting batches now. Try later, or remove --batch_api. {reason}")
        self._notices.warn_once("queue", f"Sending fewer requests at a time, to fit the provider's limit. {reason}")

    def _wait_for_one(self) -> None:
        pause, count = FIRST_POLL_SECONDS, len(self._open)
        while True:
            for batch in list(self._open):
                self._poll(batch)
            if len(self._open) < count:
                return
            if pause == FIRST_POLL_SECONDS:
                logger.info(
                    "Waiting for the provider. You may stop now, and repeat the command later to collect the batches."
                )
            time.sleep(pause)
            pause = min(1.5 * pause, MAX_POLL_SECONDS)

    def _poll(self, batch: _OpenBatch) -> None:
        record = batch.record
        try:
            batch_id = record["id"] or self._look_for(batch)
            ended = self._model.poll_batch(batch_id) if batch_id else None
        except UnreachableError as error:
            self._notices.warn_once("unreachable", f"Can't check on the batches. Still trying. {error}")
            return
        except UsageError as error:
            raise UsageError(
                f"Couldn't check on {_name(record)}. {error}\nUse a key of the account that submitted it. To abandon "
                f"the batch and pay again, delete {self._records.path(record)}."
            ) from None
        if batch_id and ended:
            self._collect(batch, batch_id, ended)

    def _look_for(self, batch: _OpenBatch) -> str | None:
        """The id of a batch that may or may not have arrived, if it is found. One that surely didn't is closed."""
        record, now = batch.record, time.monotonic()
        found = self._model.find_batch(record)
        if found.batch_id:
            record["id"] = found.batch_id
            self._records.save(record)
        elif found.is_final:
            batch.first_missed = batch.first_missed or now
            if now - batch.first_missed >= SETTLE_SECONDS or time.time() - record["time"] > _SETTLED_AGE_SECONDS:
                logger.info("The provider never received %s.", _name(record))
                self._close(batch)
                self._lost += not batch.is_inherited
        return found.batch_id

    def _collect(self, batch: _OpenBatch, batch_id: str, ended: EndedBatch) -> None:
        record = batch.record
        if ended.was_over_quota and not ended.results:
            self._close(batch)
            if not batch.is_inherited:
                self._make_room(batch, ended.status)
            return
        counts: Counter[bool] = Counter()
        for request in record["requests"]:
            if _keys(request) not in self._missing and self._journal.find(*_keys(request)):
                continue  # A run was killed while it collected this batch.
            if (reply := self._model.batch_reply(batch_id, ended, request["sent"])) is None:
                continue
            counts[reply.error is None] += 1
            if batch.is_inherited and reply.error is not None and not reply.refused:
                # As after any failure of an earlier run, it is asked again.
                if reply.usage:
                    self._store.record(*_keys(request), describe_reply(reply), request["label"])
            else:
                self._deliver(request, reply)
        self._close(batch)
        for costs in self._costs.values():
            costs.sort(reverse=True)
        logger.info(
            "Collected batch %s (%s): %d replies, %d failed.", batch_id, ended.status, counts[True], counts[False]
        )

    def _deliver(self, place: JournalPlace, reply: Reply) -> None:
        reply = with_hash(reply, hashed := place["request_hash"])
        self._store.record(*_keys(place), saved := describe_reply(reply), place["label"])
        self._store.hold(*_keys(place), saved)
        self._missing.pop(_keys(place), None)
        if hashed and (reply.error is not None or "request_hash" in reply.details):
            self._by_hash[hashed] = reply
        if reply.usage and reply.usage.cost:
            self._costs[place["label"]["task"]].append(reply.usage.cost)

    def _close(self, batch: _OpenBatch) -> None:
        self._records.delete(batch.record)
        self._open = [other for other in self._open if other is not batch]


def _keys(place: JournalPlace) -> tuple[str, str]:
    return place["episode"], place["request"]


def _names(place: JournalPlace) -> list[object]:
    """What makes two requests the same: their journal keys or, if they are deterministic, their content."""
    return [_keys(place), *filter(None, [place["request_hash"]])]


def _name(record: BatchRecord) -> str:
    return f"batch {record['id'] or record['name']}"
