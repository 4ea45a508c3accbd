"""The state that all threads and processes of a run share: its journal, its spending and its finished samples."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from threading import Lock
from typing import Any, Protocol

from tqdm import tqdm

from harness.api.records import ReplyRecord, SampleRecord
from harness.results.sample_buffer import SampleBuffer
from harness.results.samples import is_reused
from harness.results.served_models import AskedModels
from harness.run.journal import Journal, RequestLabel
from harness.run.reuse import RequestContent
from harness.task.episode import OnRefusal
from harness.utils.errors import UsageError

logger = logging.getLogger(__name__)


class Store(Protocol):
    """The calls that any process makes to the `RunStore`. They pass JSON, so that it can be on another machine."""

    def episode_ids(self, task: str) -> list[tuple[int, int]]:
        """Pairs of a document's position and its episode id, where the two differ."""

    def knows(self, episode_key: str) -> bool:
        """Whether the journal has replies for this episode."""

    def find(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        """The reply to a request that a batch brought, or else the journaled one if it can be reused."""

    def recall(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        """`find` a reply, and count it as resumed if an earlier run got it."""

    def find_identical(self, content: RequestContent, episode_key: str, label: RequestLabel) -> ReplyRecord | None:
        """The reply that an identical deterministic request got, if it can be reused."""

    def claim(self, request_hash: str) -> bool:
        """Take the right to send a deterministic request. False while another thread or process has it."""

    def release(self, request_hashes: list[str]) -> None:
        """Give claims back."""

    def may_ask(self) -> bool:
        """False once the run is stopping or has reached `--max_cost`."""

    def record(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        """Count a reply, and return once it is on disk. A failure is journaled only if it is a refusal."""

    def finish(self, task: str, samples: list[SampleRecord]) -> None:
        """Keep the samples of an episode that has ended or failed."""


class RunStore:
    """The `Store` itself, on rank 0. It also shows the run's progress."""

    def __init__(
        self,
        journal: Journal,
        buffer: SampleBuffer | None,
        progress: "tqdm[Any]",
        *,
        asked_models: AskedModels,
        episode_ids: Mapping[str, Mapping[int, int]],
        max_cost: float | None,
        on_refusal: OnRefusal,
    ) -> None:
        """A dry run, which finishes no episode, has no `buffer`."""
        self.spent = 0.0
        self.is_stopping = False
        self._journal = journal
        self._asked_models = asked_models
        self._episode_ids = episode_ids
        self._max_cost = max_cost
        self._on_refusal = on_refusal
        self._progress = progress
        self._buffer = buffer
        self._tasks_with_refusals: set[str] = set()
        self._request_counts: Counter[str] = Counter()
        self._tokens: Counter[str] = Counter()
        self._claims: set[str] = set()
        self._held: dict[str, dict[str, ReplyRecord]] = {}
        self._lock = Lock()

    def episode_ids(self, task: str) -> list[tuple[int, int]]:
        return list(self._episode_ids[task].items())

    def knows(self, episode_key: str) -> bool:
        return episode_key in self._held or self._journal.knows(episode_key)

    def hold(self, episode_key: str, request_key: str, reply: ReplyRecord) -> None:
        """Keep a batch's reply or failure for its episode, which is played later."""
        self._held.setdefault(episode_key, {})[request_key] = reply

    def find(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        if held := self._held.get(episode_key, {}).get(request_key):
            return held
        reply = self._journal.find(episode_key, request_key)
        return None if reply is None or (reply.get("refused") and self._on_refusal == "fail") else reply

    def recall(self, episode_key: str, request_key: str) -> ReplyRecord | None:
        if (reply := self.find(episode_key, request_key)) and request_key not in self._held.get(episode_key, {}):
            with self._lock:
                self._count("resumed")
        return reply

    def find_identical(self, content: RequestContent, episode_key: str, label: RequestLabel) -> ReplyRecord | None:
        reply = self._journal.find_identical(content, episode_key, label)
        return None if reply is None or (reply.get("refused") and self._on_refusal == "fail") else reply

    def claim(self, request_hash: str) -> bool:
        with self._lock:
            is_free = request_hash not in self._claims
            self._claims.add(request_hash)
        return is_free

    def release(self, request_hashes: list[str]) -> None:
        with self._lock:
            self._claims.difference_update(request_hashes)

    def budget_left(self) -> float:
        """The dollars that `--max_cost` still allows."""
        return math.inf if self._max_cost is None else self._max_cost - self.spent

    def may_ask(self) -> bool:
        return not self.is_stopping and (self._max_cost is None or self.spent < self._max_cost)

    def record(self, episode_key: str, request_key: str, reply: ReplyRecord, label: RequestLabel) -> None:
        if is_reused(reply):
            self._journal.append(episode_key, request_key, reply, label)
            with self._lock:
                self._count("reused")
            return
        with self._lock:
            if usage := reply["usage"]:
                self.spent += usage.get("cost") or 0
                self._tokens.update(input=int(usage["input_tokens"] or 0), output=int(usage["output_tokens"] or 0))
        if is_worth_keeping(reply):
            self._journal.append(episode_key, request_key, reply, label)
        with self._lock:
            self._count("asked")
        if self._max_cost is not None and reply["details"].get("cost_unknown"):
            raise UsageError(
                "The server reports no token counts, so --max_cost can't be enforced. Remove the flag to continue."
            )

    @property
    def asked(self) -> int:
        """How many requests the run has sent so far."""
        return self._request_counts["asked"]

    def total(self) -> str:
        """A sentence on what the run has asked for and spent so far."""
        asked, counts = self.asked, self._request_counts
        tokens = f" ({self._tokens['input']:,} tokens in, {self._tokens['output']:,} out)" * bool(+self._tokens)
        cost = f" for {dollars(self.spent)}" if self.spent else ""
        reused = counts["resumed"] + counts["reused"]
        saved = f" Reused {reused:,} saved {'reply' if reused == 1 else 'replies'}." if reused else ""
        return f"Made {asked:,} request{'s' * (asked != 1)}{tokens}{cost}.{saved}"

    def finish(self, task: str, samples: list[SampleRecord]) -> None:
        if samples[0]["error"] is not None:
            logger.error("%s, document %d failed: %s", task, samples[0]["doc_id"], samples[0]["error"])
        with self._lock:
            self._asked_models.warn(task, samples[0])
            self._warn_of_refusal(task, samples[0])
            if self._buffer is not None:
                self._buffer.append(task, samples)
            self._progress.update()

    def _warn_of_refusal(self, task: str, sample: SampleRecord) -> None:
        """Show a task's first refusal. A limit that is too low refuses everything, and only the reason shows it."""
        refusals = (request["reply"] for request in sample["requests"] if request["verdict"] == "refused")
        reasons = (reply["error"] for reply in refusals if reply)
        if task not in self._tasks_with_refusals and (reason := next(filter(None, reasons), None)):
            self._tasks_with_refusals.add(task)
            logger.warning(
                "%s, document %d was refused: %s\nThis and any later refusal is scored as wrong.",
                task,
                sample["doc_id"],
                reason,
            )

    def _count(self, kind: str) -> None:
        self._request_counts[kind] += 1
        counts = ", ".join(f"{number} {name}" for name, number in self._request_counts.items())
        spent = f"{dollars(self.spent)}, " if self.spent else ""  # First, since a narrow terminal cuts the end.
        self._progress.set_postfix_str(f"{spent}requests: {counts}", refresh=False)
        self._progress.update(0)  # Redraws, but no faster than tqdm's usual pace.


def is_worth_keeping(reply: ReplyRecord) -> bool:
    """Whether a reply goes in the journal. A refusal by our own limits costs nothing, and would outlive them."""
    return reply["error"] is None or bool(reply.get("refused") and reply["details"].get("sent", True))


def dollars(amount: float) -> str:
    """An amount such as $1,234, $12.30 or $0.0042. One that isn't zero never looks like it."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.{4 if 0 < amount < 0.01 else 2 if amount < 1000 else 0}f}"
