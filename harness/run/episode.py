"""One document being played, and its transcript."""

from dataclasses import dataclass
from typing import Any

from harness.api.environment import Outcome, Stage, Turn, Verdict
from harness.api.errors import SampleError
from harness.api.hashing import derive_seed
from harness.api.messages import Reply, Request
from harness.run.task import Task
from harness.spec.fields import Fields


@dataclass
class Exchange:
    """A request and, in time, its reply and what the environment made of it."""

    turn: Turn
    request: Request
    reply: Reply | None = None
    verdict: Verdict | None = None

    @property
    def place(self) -> dict[str, Any]:
        return _place(self.turn)


class Episode:
    def __init__(self, task: Task, doc_id: int, seed: int, stage: Stage | None = None) -> None:
        self.task = task
        self.doc_id = doc_id
        self.seed = seed
        self.doc = task.source.doc(doc_id)
        # Read now, so that the rehearsal finds a fault in them before any reply is paid for.
        self.breakdowns, self.cluster = Fields(task.spec).breakdowns(self.doc), Fields(task.spec).cluster(self.doc)
        self.environment = task.new_environment(stage or task.stage, task.examples(doc_id))
        self.transcript: list[Exchange] = []
        self.outcome: Outcome | None = None
        self.error: str | None = None
        self._current: list[Exchange] = []

    @property
    def is_waiting(self) -> bool:
        return any(exchange.reply is None for exchange in self._current)

    def advance(self) -> list[Exchange]:
        """Start, or hand the replies to the environment. Gives the next requests: none once it has ended or failed."""
        replies = [exchange.reply for exchange in self._current if exchange.reply is not None]
        try:
            if not self.transcript:
                self.environment.reset(self.doc, derive_seed(self.seed, self.doc_id))
            elif errors := [reply.error for reply in replies if reply.error is not None]:
                raise SampleError(errors[0])
            else:
                for exchange, verdict in zip(self._current, self.environment.step(replies), strict=True):
                    exchange.verdict = verdict
            self._current = [Exchange(turn, self._request(turn)) for turn in self.environment.turns()]
            if not self._current:
                self.outcome = self.environment.outcome()
        except SampleError as error:
            self.error, self._current = str(error), []
        self.transcript += self._current
        return self._current

    def _request(self, turn: Turn) -> Request:
        # A seed for each request, not a running generator, which replies replayed from the journal would put off.
        seed = derive_seed(self.seed, self.task.name, self.doc_id, _place(turn))
        settings = self.task.guest_kwargs.get(turn.guest or "", self.task.generation_kwargs)
        return Request(messages=turn.messages, generation_kwargs=settings, seed=seed)


def _place(turn: Turn) -> dict[str, Any]:
    return {"seat": turn.seat, "step": turn.step, "branch": turn.branch, "retry": turn.retry, "repeat": turn.repeat}
